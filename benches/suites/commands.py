"""Wall time and peak memory of each command, from its file to its report, at three sizes.

    python benches/commands.py [PATTERN]

The inputs are simulated, and every other option is at its default.
"""

import multiprocessing
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from study import write_survey


def write_blobs(folder, rows):
    import polars as pl

    import datasets

    pl.DataFrame(datasets.blobs(rows, 10).round(4)).write_csv(folder / "in.csv")


def write_counties(folder, count):
    import rates

    rates.counties(count).write_csv(folder / "in.csv")


def write_ages(folder, count):
    import rates

    rates.age_groups(count).write_csv(folder / "in.csv")


TRENDS = "trends in.csv --x year --count cases --population population --by county"

COMMANDS = [
    ("study", "study study.toml", write_survey, "people", (500, 5_000, 50_000, 1_000_000)),
    ("cluster", "cluster in.csv --k 4", write_blobs, "rows", (50, 5_000, 50_000)),
    ("cluster --k auto", "cluster in.csv --k auto", write_blobs, "rows", (50, 5_000, 50_000)),
    (
        "cluster --method kmeans",
        "cluster in.csv --k 4 --method kmeans",
        write_blobs,
        "rows",
        (50, 50_000, 500_000),
    ),
    ("distances", "distances in.csv", write_blobs, "rows", (30, 300, 3_000)),
    ("trends", TRENDS, write_counties, "counties", (1, 50, 500, 3_000)),
    ("trends --group", f"{TRENDS} --group age", write_ages, "counties", (1, 5, 50)),
]


def run(arguments, folder):
    """Seconds, and peak resident bytes."""
    command = [sys.executable, "-m", "cohortree", *arguments.split(), "--out", "results"]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--quiet"], cwd=folder, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments}: {errors.decode()}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main():
    pattern = sys.argv[1] if sys.argv[1:] else ""
    print("| Command | Input | Time | Peak memory |\n|---|---|---|---|")
    for name, arguments, write, unit, sizes in COMMANDS:
        for size in (size for size in sizes if re.search(pattern, f"{name} {size}")):
            with TemporaryDirectory() as folder:
                # In a process of its own, because a child's peak memory starts from its parent's.
                writer = multiprocessing.Process(target=write, args=(Path(folder), size))
                writer.start()
                writer.join()
                seconds, peak = run(arguments, folder)
            cells = [f"`{name}`", f"{size:,} {unit}", f"{seconds:.1f} s", f"{peak / 1e6:,.0f} MB"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
