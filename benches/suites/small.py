"""Small tables, where a call's overhead counts. The aim is to be within 0.2 ms of the peer."""

import datasets as data
from suites.distances import case
from suites.linkage import precomputed, rows

METHODS = ("ward", "average", "centroid", "single")

CASES = [
    entry
    for count in (50, 150, 500)
    for entry in (
        *(rows(method, "blobs", data.blobs, count, 10) for method in METHODS),
        *(precomputed(method, count) for method in METHODS),
        case("euclidean", data.blobs, count, 10, None),
    )
]
