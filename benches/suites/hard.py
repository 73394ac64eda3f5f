"""Trees of inputs that defeat the usual shortcuts. None may be slower than its peer."""

import datasets as data
from suites.linkage import METHODS, rows

INPUTS = [
    ("a chain", data.chain, 8_000, 1, True),
    ("a hub", data.hub, 1_000, 1_000, False),
    ("equal distances", data.identity, 1_000, 1_000, True),
    ("heavy tails", data.heavy_tails, 8_000, 10, False),
    ("uneven rows", data.uneven_rows, 2_000, 1_000, False),
    ("ratings", data.ratings, 8_000, 8, True),
    ("one Gaussian", data.gaussian, 5_000, 50, False),
]

CASES = [
    rows(method, title, make, *shape, goal=1, tied=tied)
    for title, make, *shape, tied in INPUTS
    for method in METHODS
]
