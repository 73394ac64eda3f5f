"""Each command, from the start of Python to its last file, on small, usual and large inputs.

The inputs are simulated, and every option that is not named is at its default.
"""

import os
import subprocess
import sys
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Case, Elsewhere

TRENDS = "trends in.csv --x year --count cases --population population --by county"


def write_blobs(folder, rows):
    import polars as pl

    import datasets

    pl.DataFrame(datasets.blobs(rows, 10).round(4)).write_csv(folder / "in.csv")


def write_blobs_and_model(folder, rows):
    import cohortree as ct

    write_blobs(folder, rows)
    ct.kmeans(ct.read(folder / "in.csv").head(500), 4).save(folder / "model.json")


def write_survey(folder, people):
    import surveys

    surveys.write(folder, people)


def write_counties(folder, count):
    import rates

    rates.counties(count).write_csv(folder / "in.csv")


def write_ages(folder, count):
    import rates

    rates.age_groups(count).write_csv(folder / "in.csv")


def written(write, size):
    """In a process of its own, because a child's peak memory starts from its parent's."""
    folder = TemporaryDirectory()
    writer = get_context("spawn").Process(target=write, args=(Path(folder.name), size))
    writer.start()
    writer.join()
    return folder


def run(arguments, folder):
    command = [sys.executable, "-m", "cohortree", *arguments.split(), "--quiet"]
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, "--out", out], cwd=folder.name, stderr=subprocess.PIPE
        ) as process:
            errors = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{arguments}: {errors.decode()}")
    return Elsewhere(None, seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


COMMANDS = [
    ("study", "study study.toml", write_survey, "people", (500, 5_000, 50_000, 1_000_000)),
    ("cluster --k 4", "cluster in.csv --k 4", write_blobs, "rows", (50, 5_000, 50_000)),
    ("cluster --k auto", "cluster in.csv --k auto", write_blobs, "rows", (50, 5_000, 50_000)),
    (
        "cluster --method kmeans",
        "cluster in.csv --k 4 --method kmeans",
        write_blobs,
        "rows",
        (50, 50_000, 500_000),
    ),
    ("assign", "assign model.json in.csv", write_blobs_and_model, "rows", (50, 50_000, 500_000)),
    ("distances", "distances in.csv", write_blobs, "rows", (30, 300, 3_000)),
    ("trends", TRENDS, write_counties, "counties", (1, 50, 500, 3_000)),
    ("trends --group", f"{TRENDS} --group age", write_ages, "counties", (1, 5, 50)),
]

CASES = [
    Case(f"`{name}`, {unit}: {size:,}", partial(written, write, size), partial(run, arguments))
    for name, arguments, write, unit, sizes in COMMANDS
    for size in sizes
]
