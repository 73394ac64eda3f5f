"""Joinpoint trends, beside an enumeration of every placement in batched NumPy.

NCI's program runs only on Windows, and no other package does its exact search at speed.
"""

from functools import cache, partial
from itertools import combinations

import numpy as np
import scipy.special  # noqa: F401 - loaded on first use, which is not what is being timed

import rates
from cohortree import cluster_trends, joinpoint
from harness import Case

YEARS, MOST = 47, 5
BATCH = 20_000
OPTIONS = {"by": "county", "max_joinpoints": MOST}
LEAST_SQUARES = {"like_nci": True, "intervals": "parametric"}


@cache
def placements(joinpoints):
    free = np.array(list(combinations(range(YEARS - 2 - 2 * joinpoints), joinpoints)))
    return free + 2 + 2 * np.arange(joinpoints)


def enumerate_series(cases):
    """The least sum of squares for 0 to 5 joinpoints, from the Gram matrix of all the hinges."""
    x, root = np.arange(YEARS), np.sqrt(cases)[:, None]
    line = np.linalg.qr(root * np.vander(x, 2))[0]
    columns = root * np.column_stack([np.maximum(x[:, None] - x, 0), np.log(cases)])
    columns -= line @ (line.T @ columns)
    gram = columns.T @ columns

    def explained(knots):
        pulls = gram[knots, -1]
        changes = np.linalg.solve(gram[knots[:, :, None], knots[:, None, :]], pulls[..., None])
        return np.einsum("ij,ij->i", changes[..., 0], pulls).max()

    best = [
        max(explained(knots[start : start + BATCH]) for start in range(0, len(knots), BATCH))
        for knots in map(placements, range(1, MOST + 1))
    ]
    return gram[-1, -1] - np.array([0, *best])


def enumerate_table(table, count=None):
    series = table["cases"].to_numpy().reshape(-1, YEARS)[:count]
    return np.concatenate([enumerate_series(cases) for cases in series])


def prepared(make, *arguments):
    for joinpoints in range(1, MOST + 1):
        placements(joinpoints)
    return make(*arguments)


def sums_of_squares(result):
    return result if isinstance(result, np.ndarray) else result.models["sse"].to_numpy()


def series(count, goal):
    return Case(
        f"joinpoint, {count:,} series of {YEARS} years",
        partial(prepared, rates.counties, count),
        partial(joinpoint, **OPTIONS | (LEAST_SQUARES if goal else {})),
        {"NumPy enumeration": enumerate_table} if goal else {},
        sums_of_squares,
        partial(np.allclose, rtol=1e-7),
        goal,
    )


def beside_series(name, data, ours, count):
    """Work that the enumeration cannot do, so only its time for `count` series is compared."""
    peers = {f"NumPy enumeration, {count} series": partial(enumerate_table, count=count)}
    return Case(name, data, ours, peers, type, lambda *_: True, goal=1)


CASES = [
    series(1, 2),
    series(200, 2000),
    series(3000, None),
    beside_series(
        f"clustering 19 groups x {YEARS} years",
        partial(prepared, rates.age_groups),
        partial(cluster_trends, max_joinpoints=MOST),
        2,
    ),
    beside_series(
        "permutation selection, 5 series",
        partial(prepared, rates.counties, 25),
        lambda table: joinpoint(table.head(5 * YEARS), select="permutation", **OPTIONS),
        25,
    ),
    Case(
        "200 series, empirical intervals",
        partial(rates.counties, 200),
        partial(joinpoint, **OPTIONS | {"intervals": "empirical"}),
    ),
    Case(
        f"comparing 10 series of {YEARS} years in pairs",
        partial(rates.counties, 10),
        partial(joinpoint, compare="county"),
    ),
    Case(
        "permutation selection, 120 observations",
        partial(rates.counties, 1, 120),
        partial(joinpoint, select="permutation"),
    ),
    Case(
        "clustering 100 counties",
        partial(rates.age_groups, 100),
        partial(cluster_trends, **OPTIONS),
    ),
]
