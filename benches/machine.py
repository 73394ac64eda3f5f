"""The main kernels, as shares of this machine's matrix-product rate and memory bandwidth.

    python benches/machine.py

Each kernel is timed through its public call, and is credited only with the work named, so a share
is a lower bound.
"""

import timeit
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count

import numpy as np

import cohortree as ct
import datasets as data

ROWS = 8_000
PAIRS = ROWS * (ROWS - 1) // 2


def best(call):
    return min(timeit.repeat(call, number=1, repeat=5))


def product_rate(dtype):
    square = data.gaussian(3_000, 3_000).astype(dtype)
    return 2 * 3_000**3 / best(lambda: square @ square)


def bandwidth(work):
    """Bytes a second, with every core doing `work` on its part of a new array."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        return 8 * PAIRS / best(lambda: list(pool.map(*work())))


def main():
    wide, narrow = data.gaussian(ROWS, 128), data.gaussian(ROWS, 2)
    matrix = ct.Distances.from_condensed(ct.distances(data.gaussian(ROWS, 10)).condensed)
    single, double = product_rate(np.float32), product_rate(np.float64)
    writing = bandwidth(
        lambda: (lambda part: part.fill(1), np.array_split(np.empty(PAIRS), cpu_count()))
    )
    reading = bandwidth(lambda: (np.max, np.array_split(matrix.condensed, cpu_count())))
    kernels = [
        (
            "Ward, 128 Gaussian columns: its first search",
            4 * 128 * PAIRS,
            lambda: ct.linkage(wide),
            single,
            "GFLOP/s, float32 product",
        ),
        (
            "Single, 128 Gaussian columns: its first search",
            4 * 128 * PAIRS,
            lambda: ct.linkage(wide, "single"),
            single,
            "GFLOP/s, float32 product",
        ),
        (
            "Euclidean distances, 128 columns",
            3 * 128 * PAIRS,
            lambda: ct.distances(wide),
            double,
            "GFLOP/s, float64 product",
        ),
        (
            "Euclidean distances, 2 columns",
            8 * PAIRS,
            lambda: ct.distances(narrow),
            writing,
            "GB/s, writing new memory",
        ),
        (
            "Single from a matrix: one of its passes",
            8 * PAIRS,
            lambda: ct.linkage(matrix, "single"),
            reading,
            "GB/s, reading",
        ),
    ]
    print("| Kernel | Rate | The machine's | Share |\n|---|---|---|---|")
    for name, work, call, limit, unit in kernels:
        rate = work / best(call)
        print(f"| {name} | {rate / 1e9:.0f} | {limit / 1e9:.0f} {unit} | {rate / limit:.0%} |")


if __name__ == "__main__":
    main()
