"""Alpha against a fixed hull, beside HiGHS. Times are for one state, and the baselines solve the first few."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.baselines import alpha_column_generation, alpha_linprog, coordinates
from benchmarks.harness import Row, main, milliseconds
from sepcat.arrays import ComplexArray
from sepcat.hulls.hull import Hull, warm_up
from sepcat.states.algebra import dagger, min_pt_eigenvalue, product_kets, projector, with_white_noise
from sepcat.states.dims import Dims
from sepcat.states.sampling import gaussian, random_states

BASELINES = {"column generation": alpha_column_generation, "linprog": alpha_linprog}


def states(kind: str, dims: Dims, count: int) -> ComplexArray:
    if kind == "rank 2":
        factors = gaussian(np.random.default_rng(2), count, dims.n, 2)
        return factors @ dagger(factors) / np.linalg.norm(factors, axis=(1, 2), keepdims=True) ** 2
    rhos = random_states(dims, count, 2, ppt=kind == "PPT")
    if kind == "PPT boundary":
        least = np.minimum(np.linalg.eigvalsh(rhos)[:, 0], min_pt_eigenvalue(rhos, dims))
        return with_white_noise(rhos, 1 / (1 - dims.n * least))
    return rhos.real.astype(complex) if kind == "real" else rhos


def against_highs(
    kind: str, dims: Dims, points: int, count: int, samples: dict[str, int], one_at_a_time: bool = False
) -> list[Row]:
    """`samples` says how many of the states each baseline solves. Ours goes through `Hull.alpha`, which validates."""
    hull, rhos = Hull.random(dims, points, seed=1), states(kind, dims, count)
    alphas = hull.solve(rhos).alpha
    work: Callable[[], object] = (lambda: list(map(hull.alpha, rhos))) if one_at_a_time else (lambda: hull.alpha(rhos))
    ours = milliseconds(work) / count
    columns = coordinates(projector(product_kets(hull.kets_a, hull.kets_b)))

    def row(baseline: str, sample: int) -> Row:
        found: list[float] = []
        targets = coordinates(rhos[:sample])
        theirs = milliseconds(lambda: found.extend(BASELINES[baseline](columns, target) for target in targets)) / sample
        return {
            "job": f"alpha, {'one state' if one_at_a_time else 'batch'}, {kind}",
            "shape": f"{dims}, m = {points:,}",
            "ours_ms": ours,
            "baseline": baseline,
            "baseline_ms": theirs,
            "ratio": theirs / ours,
            "largest difference": f"{np.abs(found / alphas[:sample] - 1).max():.0e}",
        }

    return [row(*pair) for pair in samples.items()]


def after_growth(kind: str, dims: Dims, points: int, count: int) -> Row:
    rhos, grown = states(kind, dims, count), Hull.random(dims, points + points // 10, seed=1)
    start = Hull.random(dims, points, seed=1).solve(rhos)
    again, afresh = grown.solve(rhos, start), grown.solve(rhos)
    ours, theirs = (milliseconds(lambda known=known: grown.solve(rhos, known), 2) / count for known in (start, None))
    return {
        "job": f"alpha after growing by 10%, {kind}",
        "shape": f"{dims}, m = {points:,}",
        "ours_ms": ours,
        "baseline": "ours from scratch",
        "baseline_ms": theirs,
        "ratio": theirs / ours,
        "largest difference": f"{np.abs(again.alpha / afresh.alpha - 1).max():.0e}",
    }


def share_of_peak(dims: Dims, points: int, count: int) -> Row:
    """The least work that proves an alpha is one pass over the hull, at 2 D operations a point."""
    matrix = np.ones((1024, 1024), np.float32)
    peak = 2 * 1024**3 / milliseconds(lambda: matrix @ matrix, 5) / 1e6
    hull, rhos = Hull.random(dims, points, seed=1), states("PPT", dims, count)
    solved = hull.solve(rhos)
    work = 2 * (dims.n**2 - 1) * points * count / 1e6
    whole = milliseconds(lambda: hull.solve(rhos))
    # An optimal start needs no pass if it is known to be priced, and exactly one if not.
    unpriced = replace(solved, priced=np.zeros(count, bool))
    one, none = (milliseconds(lambda start=start: hull.solve(rhos, start), 3) for start in (unpriced, solved))
    return {
        "shape": f"{dims}, m = {points:,}",
        "ours_ms": whole / count,
        "float32 matrix product, GFLOP/s": peak,
        "pricing pass, % of that": 100 * work / (one - none) / peak,
        "whole solve counted as one pass, %": 100 * work / whole / peak,
    }


def run(quick: bool) -> list[Row]:
    warm_up()
    qubits, qutrits = Dims(2, 2), Dims(3, 3)
    scale, large = (1, 10_000) if quick else (5, 100_000)

    def generation(sample: int) -> dict[str, int]:
        return {"column generation": sample * scale}

    rows = [
        *against_highs("PPT", qutrits, large, 40 * scale, generation(4) | {"linprog": 2}),
        *against_highs("random", qubits, 10_000, 2000 * scale, generation(40) | {"linprog": 4 * scale}),
        *against_highs("PPT", qutrits, large, 10 * scale, generation(2), one_at_a_time=True),
        *against_highs("random", qubits, 10_000, 100 * scale, generation(20), one_at_a_time=True),
    ]
    for dims, count in ((Dims(2, 3), 200), (Dims(2, 4), 50), (Dims(3, 4), 10)):
        rows += against_highs("random", dims, 10_000, count * scale, generation(count // 10))
    rows += against_highs("random", Dims(4, 4), 10_000, 2 * scale, {"column generation": 1 if quick else 2})
    for kind in ("rank 2", "real", "PPT boundary"):
        rows += against_highs(kind, qubits, 10_000, 500 * scale, generation(20))
        rows += against_highs(kind, qutrits, 10_000, 20 * scale, generation(2))
    rows += [after_growth("random", qubits, 10_000, 1000 * scale), after_growth("PPT", qutrits, large, 20 * scale)]
    return [*rows, *(share_of_peak(qutrits, points, 10 * scale) for points in sorted({100_000, 10 * large}))]


if __name__ == "__main__":
    main(run)
