"""Trees of inputs that defeat the usual shortcuts. None may be slower than its peer."""

from dataclasses import replace

import datasets as data
from suites.linkage import METHODS, rows

INPUTS = [
    ("a chain", data.chain, 6_000, 2, True),
    ("a hub", data.hub, 1_000, 1_000, False),
    ("equal distances", data.identity, 1_000, 1_000, True),
    ("heavy tails", data.heavy_tails, 6_000, 10, False),
    ("uneven rows", data.uneven_rows, 2_000, 1_000, False),
    ("ratings", data.ratings, 6_000, 8, True),
    ("one Gaussian", data.gaussian, 5_000, 50, False),
    ("uneven clusters", data.uneven_clusters, 6_000, 5, False),
    ("sorted rows", data.sorted_rows, 6_000, 3, False),
    ("column-major float32", data.column_major_float32, 6_000, 20, False),
    ("handwritten digits", data.digits, True),
]

CASES = [
    replace(rows(method, title, make, *shape, goal=1, tied=tied), patience=0.1)
    for title, make, *shape, tied in INPUTS
    for method in METHODS
]
