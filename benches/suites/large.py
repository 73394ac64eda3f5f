"""Exact trees of tables that the peers would take minutes or hours over, or could not hold."""

from dataclasses import replace

import datasets as data
from suites.linkage import rows

CASES = [
    replace(rows(method, "blobs", data.blobs, count, columns, metric=metric), peers={})
    for method, metric, count, columns in [
        ("ward", "euclidean", 1_000_000, 2),
        ("ward", "euclidean", 200_000, 10),
        ("single", "euclidean", 1_000_000, 2),
        ("average", "euclidean", 50_000, 10),
        ("average", "cosine", 50_000, 128),
    ]
]
