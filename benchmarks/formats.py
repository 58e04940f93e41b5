"""Validation beside a plain NumPy check, and each file format's time and peak memory as the stack grows."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, main, milliseconds
from sepcat.arrays import ComplexArray
from sepcat.formats.options import EXPORT_FORMATS
from sepcat.formats.reading import read_states
from sepcat.formats.writing import write_states
from sepcat.states.algebra import dagger
from sepcat.states.intake import as_states
from sepcat.states.sampling import gaussian

CHUNK = 5000


def draw(count: int, size: int) -> ComplexArray:
    factors = gaussian(np.random.default_rng(0), count, size, size)
    rho = factors @ dagger(factors)
    return rho / np.einsum("kii->k", rho).real[:, None, None]


def plain_check(rho: ComplexArray) -> bool:
    """What users write by hand. It neither looks for rounding nor repairs anything."""
    is_positive = np.linalg.eigvalsh(rho).min() > -1e-10
    return all([is_positive, np.allclose(rho, dagger(rho)), np.allclose(np.einsum("...ii", rho), 1)])


def validation_row(job: str, rho: ComplexArray, repeats: int) -> Row:
    dims = (int(rho.shape[-1] ** 0.5),) * 2
    ours, plain = milliseconds(lambda: as_states(rho, dims), repeats), milliseconds(lambda: plain_check(rho), repeats)
    shape = f"{dims[0]}x{dims[1]}"
    return {
        "job": job,
        "shape": shape,
        "ours_ms": ours,
        "baseline": "NumPy",
        "baseline_ms": plain,
        "ratio": plain / ours,
    }


def measure(action: str, path: str, count: str) -> None:
    """Runs in a process of its own, so that the peak memory is this job's."""
    batch = as_states(draw(CHUNK, 4))[0]
    columns = {"dataset": ["sampled"] * CHUNK, "verdict": ["entangled"] * CHUNK, "alpha": np.linspace(0, 2, CHUNK)}
    start = time.perf_counter()
    if action == "write":
        write_states(path, [(batch, columns)] * (int(count) // CHUNK))
    else:
        assert sum(map(len, read_states(path))) == int(count)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    if (status := Path("/proc/self/status")).exists():  # There, ru_maxrss starts from the parent's peak.
        peak = int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    print(json.dumps({f"{action}_us_a_state": 1e6 * seconds / int(count), f"{action}_peak_mib": peak}))


def file_row(suffix: str, count: int) -> Row:
    row: Row = {"job": f"export and read .{suffix}", "shape": "2x2", "states": count}
    script = "import sys; from benchmarks.formats import measure; measure(*sys.argv[1:])"
    with tempfile.TemporaryDirectory() as folder:
        for action in ("write", "read"):
            command = [sys.executable, "-c", script, action, f"{folder}/states.{suffix}", str(count)]
            row |= json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
    return row


def run(quick: bool) -> list[Row]:
    count = 20_000 if quick else 200_000
    rows = [validation_row("validate one state", draw(1, size)[0], 500) for size in (4, 9)]
    for size in (4, 9):
        rows.append(validation_row(f"validate {count:,} states", draw(count, size), 1))
        rows.append(validation_row(f"validate {count:,} rounded states", draw(count, size).round(4), 1))
    counts = (20_000,) if quick else (100_000, 1_000_000)
    return rows + [file_row(suffix, count) for suffix in EXPORT_FORMATS for count in counts]


if __name__ == "__main__":
    main(run)
