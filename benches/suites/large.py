"""Exact trees of tables that the peers would take hours over, or could not hold."""

from dataclasses import replace

import datasets as data
from suites.linkage import rows

CASES = [
    replace(rows(method, "blobs", data.blobs, *shape), peers={})
    for method, *shape in [("ward", 1_000_000, 2), ("ward", 500_000, 10), ("average", 100_000, 10)]
]
