"""Each command, from the start of Python to its last file, at a usual size and ten times that.

The inputs are simulated, and every option that is not named is at its default. If
COHORTREE_BASELINE names a folder in which another version is installed, that version is the peer
of the cases that have a goal. The goals are against the release at commit fe24a35.
"""

import os
import shlex
import subprocess
import sys
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Case, Elsewhere

BASELINE = os.environ.get("COHORTREE_BASELINE")
TRENDS = "trends in.csv --x year --count cases --population population --by county"


def write_blobs(folder, rows, columns=10):
    import polars as pl

    import datasets

    pl.DataFrame(datasets.blobs(rows, columns).round(4)).write_csv(folder / "in.csv")


def write_mixed(folder, rows):
    import datasets

    datasets.mixed(rows).write_csv(folder / "in.csv", float_precision=4)


def write_blobs_and_model(folder, rows):
    import cohortree as ct

    write_blobs(folder, rows)
    ct.kmeans(ct.read(folder / "in.csv").head(500), 4).save(folder / "model.json")


def write_survey(folder, people):
    import surveys

    surveys.write(folder, people)


def write_transport(folder, people):
    import surveys

    surveys.write_transport(folder / "in.xpt", people)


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


def run(arguments, folder, cpu=False, **environment):
    """`folder` is where the command runs, as `written` gives it."""
    command = [sys.executable, "-m", "cohortree", *shlex.split(arguments), "--quiet"]
    # An installed package has its bytecode, so the first run may store it.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, "--out", Path(out, "results")],
            cwd=folder.name,
            env=environment,
            stderr=subprocess.PIPE,
        ) as process:
            errors = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - start
    if status:
        raise RuntimeError(f"{arguments}: {errors.decode()}")
    return Elsewhere(None, seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def baseline(call, name="the baseline"):
    return {name: partial(call, PYTHONPATH=BASELINE)} if BASELINE else {}


def both_succeed(*_):
    """Reports differ between versions, and `run` raises if either fails."""
    return True


def with_goal(name, arguments, write, size, goal, cpu=True):
    call = partial(run, arguments, cpu=cpu)
    return Case(
        f"{name}{', CPU time' if cpu else ''}",
        partial(written, write, size),
        call,
        baseline(call),
        agree=both_succeed,
        goal=goal,
    )


SIX_COLUMNS = ",".join(f"column_{at}" for at in range(6))
GOALS = [
    with_goal("`cluster --k 3` on 60 rows", "cluster in.csv --k 3", write_blobs, 60, 2, cpu=False),
    with_goal(
        "`cluster --method kmedoids` on 50,000 mixed rows",
        "cluster in.csv --method kmedoids",
        write_mixed,
        50_000,
        10,
    ),
    with_goal(
        "`cluster --excel` on 6 columns of 40,000 x 350",
        f"cluster in.csv --k 4 --columns {SIX_COLUMNS} --excel",
        partial(write_blobs, columns=350),
        40_000,
        10,
    ),
    with_goal(
        "`study` on 400,000 people with a design", "study study.toml", write_survey, 400_000, 4
    ),
]

COMMANDS = [
    ("study", "study study.toml", write_survey, "people", (5_000, 50_000, 1_000_000)),
    (
        "study --method classes",
        "study study.toml --method classes",
        write_survey,
        "people",
        (5_000, 50_000),
    ),
    # The goal at the larger size is to stay under 1 GB.
    ("init", "init in.xpt", write_transport, "rows of 350 columns", (40_000, 400_000)),
    ("cluster --k auto", "cluster in.csv --k auto", write_blobs, "rows", (5_000, 50_000)),
    (
        "cluster --method kmeans",
        "cluster in.csv --k 4 --method kmeans",
        write_blobs,
        "rows",
        (50_000, 500_000),
    ),
    ("assign", "assign model.json in.csv", write_blobs_and_model, "rows", (50_000, 500_000)),
    ("distances", "distances in.csv", write_blobs, "rows", (300, 3_000)),
    ("trends", TRENDS, write_counties, "counties", (50, 500)),
    ("trends --group", f"{TRENDS} --group age", write_ages, "counties", (5, 50)),
]

CASES = GOALS + [
    Case(f"`{name}`, {unit}: {size:,}", partial(written, write, size), partial(run, arguments))
    for name, arguments, write, unit, sizes in COMMANDS
    for size in sizes
]
