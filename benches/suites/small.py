"""Small tables, where a call's overhead counts. The aim is to be within 0.2 ms of the peer."""

from dataclasses import replace

import fastcluster
import polars as pl

import datasets as data
from suites import partition
from suites.distances import case
from suites.linkage import precomputed, rows

METHODS = ("ward", "average", "centroid", "single")


def from_frame(count):
    return replace(
        rows("ward", "a Polars frame", data.blobs, count, 10),
        data=lambda: pl.DataFrame(data.blobs(count, 10)),
        peers={"fastcluster": lambda frame: fastcluster.linkage_vector(frame.to_numpy(), "ward")},
    )


CASES = [
    replace(entry, allowance=2e-4)
    for count in (50, 500)
    for entry in (
        *(rows(method, "blobs", data.blobs, count, 10) for method in METHODS),
        from_frame(count),
        *(precomputed(method, count) for method in METHODS),
        case("euclidean", data.blobs, count, 10, None),
        partition.same_steps(data.blobs, count, 4, 3),
        partition.medoids(data.blobs, count, 4, 3, None, seeds=[0]),
        partition.silhouettes(count, 4, 3),
    )
]
