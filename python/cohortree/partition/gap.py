"""The gap statistic (Tibshirani, Walther and Hastie 2001)."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from cohortree import runtime
from cohortree.cluster.arrays import Floats, content_order, with_fixed_signs
from cohortree.cluster.features import Features
from cohortree.partition.methods import Procedure
from cohortree.partition.result import Partition
from cohortree.partition.squares import Squares, coordinates_of

ROWS = 1000
"""A larger table is represented by a sample of this size."""


def has_gap(source: object) -> bool:
    """Whether rows spread evenly over a box are a fair comparison for these."""
    if not isinstance(source, Features) or source.has_gaps:
        return False
    return source.metric.depends_on_units or source.metric.kernel == "euclidean"


def gaps(
    table: Features, procedure: Procedure, counts: Sequence[int], references: int, seed: int
) -> tuple[Floats, Floats]:
    """For each count, how much lower the log of the loss is than for rows spread evenly
    over the table's principal axes, and the standard error of that.
    """
    values = table.values[content_order(table.values)].astype(np.float64)
    values = values - values.mean(axis=0)
    unit = np.abs(values).max() or 1.0
    axes = with_fixed_signs(np.linalg.svd(values / unit, full_matrices=False)[2])
    scores, random = np.einsum("ij,kj->ik", values / unit, axes), np.random.default_rng(seed)

    def logs(rows: Features) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(_losses(rows, procedure, counts))

    observed, drawn = logs(table.with_values(table.values.astype(np.float64) / unit)), []
    for done in range(references):
        runtime.report_progress("Gap statistic", done / references)
        even = random.uniform(scores.min(axis=0), scores.max(axis=0), scores.shape)
        with runtime.settings(progress=lambda *_: None):
            drawn.append(logs(table.with_values(np.einsum("ik,kj->ij", even, axes, order="C"))))
    with np.errstate(invalid="ignore"):
        return np.mean(drawn, axis=0) - observed, np.std(drawn, axis=0) * math.sqrt(
            1 + 1 / references
        )


def _losses(rows: Features, procedure: Procedure, counts: Sequence[int]) -> list[float]:
    # Their best partition can have a poor sum of squares, which would pass for a lack of clusters.
    if procedure.method in ("kmedians", "kmedoids"):
        return [cast(Partition, procedure.fit(rows, k)).loss for k in counts]
    points = coordinates_of(rows)
    assert points is not None
    found = (Squares.of(points, codes, None) for codes in procedure.clusters(rows, counts))
    return [squares.within.sum() for squares in found]
