"""The methods that only R's `cluster` package has. Needs `Rscript`."""

import subprocess
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import fastcluster
import numpy as np
import polars as pl

import datasets as data
from cohortree import linkage
from harness import Case, Elsewhere
from suites.linkage import heights

SCRIPT = """
library(cluster)
x <- read.csv("in.csv", stringsAsFactors = TRUE)
seconds <- system.time(result <- {call})[["elapsed"]]
writeBin(c(seconds, as.vector(result)), "out.bin")
"""


def in_r(call, table):
    with TemporaryDirectory() as folder:
        pl.DataFrame(table).write_csv(Path(folder) / "in.csv")
        subprocess.run(["Rscript", "-e", SCRIPT.format(call=call)], cwd=folder, check=True)
        numbers = np.fromfile(Path(folder) / "out.bin")
    return Elsewhere(numbers[1:], numbers[0])


def daisy_then_fastcluster(table):
    daisy = in_r('daisy(x, "gower")', table)
    fastcluster.linkage(daisy.result.copy(), "average")  # Warms the memory, as a second run would.
    start = time.perf_counter()
    tree = fastcluster.linkage(daisy.result, "average", preserve_input=False)
    return Elsewhere(tree, daisy.seconds + time.perf_counter() - start)


def tree_case(method, call):
    return Case(
        f"{method}, 2,000 x 19, blobs",
        partial(data.blobs, 2_000, 19),
        partial(linkage, method=method),
        {f"R {call.split('(')[0]}": partial(in_r, f"{call}$height")},
        lambda result: np.sort(getattr(result, "heights", result)),
        goal=20,
    )


CASES = [
    tree_case("flexible", 'agnes(x, method = "flexible", par.method = 0.625)'),
    tree_case("diana", "diana(x)"),
    Case(
        "average, gower, 5,000 x 10, mixed",
        partial(data.mixed, 5_000),
        partial(linkage, method="average", metric="gower"),
        {"R daisy, then fastcluster": daisy_then_fastcluster},
        heights,
        goal=6,
    ),
]
