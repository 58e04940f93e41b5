"""Two cores against one through the command line, on jobs of about a minute, where starting up counts for little."""

import shutil
import tempfile
from contextlib import chdir
from dataclasses import replace

from benchmarks.harness import Row, main
from benchmarks.running import command
from benchmarks.throughput import LARGE


def run(quick: bool) -> list[Row]:
    rows = []
    for case in (replace(each, states=each.states // 10 if quick else each.states * 5 // 2) for each in LARGE):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            case.prepared("one.db").close()
            shutil.copy("one.db", "two.db")
            one = command(case.line, "one.db", one_core=True).seconds
            two = command(f"{case.line} --processes 2", "two.db").seconds
        rows.append({"job": str(case), "one_core_s": one, "two_cores_s": two, "ratio": one / two})
    return rows


if __name__ == "__main__":
    main(run)
