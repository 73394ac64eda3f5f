"""The plan's clustering method, run on 0/1 rows."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree import partition
from cohortree.cluster import Tree, linkage
from cohortree.cluster.arrays import Floats
from cohortree.cluster.methods import DEFAULT_BETA, GEOMETRIC
from cohortree.cluster.metrics import parse_metric
from cohortree.errors import InputError, count
from cohortree.evidence.procedure import Procedure
from cohortree.partition import Partition
from cohortree.partition.methods import PARTITIONS
from cohortree.risk.sections import Clustering

Fit = Tree | tuple[Partition, ...]
"""A tree, or else a partition for each cut."""


def cluster_rows(
    settings: Clustering,
    rows: NDArray[np.uint8],
    column_weights: list[float],
    weights: Floats | None,
) -> Fit:
    options: dict[str, Any] = {"weights": weights, "seed": settings.seed}
    if any(weight != 1 for weight in column_weights):
        options["column_weights"] = column_weights
    if settings.method != "twostep":
        options["metric"] = settings.metric
    if settings.method == "divisive":
        return partition.divide(rows, settings.cuts[-1], **options)
    if settings.is_tree:
        return linkage(rows, settings.method, beta=settings.beta, **options)
    _require_patterns(settings, pl.DataFrame(rows, orient="row").n_unique())
    return tuple(PARTITIONS[settings.method](rows, k, **options) for k in settings.cuts)


def cut_fit(settings: Clustering, fit: Fit) -> pl.DataFrame:
    if not isinstance(fit, Tree):
        for k, found in zip(settings.cuts, fit, strict=True):
            if found.k != k:
                raise InputError(f"{settings.method} found only {found.k} of {k} clusters.")
        return pl.DataFrame({f"k{found.k}": found.labels for found in fit})
    _require_patterns(settings, fit.n_distinct)
    return fit.cut(settings.cuts, min_size=settings.min_size, ties="ignore")


def procedure_for(settings: Clustering, column_weights: list[float]) -> Procedure:
    """What `cluster_rows` and `cut_fit` do, in the form that replicates take."""
    metric = parse_metric(settings.metric)
    return Procedure(
        settings.method,
        settings.cuts,
        settings.min_size or 0,
        metric,
        column_weights,
        ["binary"] * len(column_weights),
        beta=DEFAULT_BETA if settings.beta is None else settings.beta,
        squared=settings.method in GEOMETRIC and metric.geometry == "sqeuclidean",
    )


def _require_patterns(settings: Clustering, distinct: int) -> None:
    if settings.cuts[-1] > distinct:
        raise InputError(
            f"{settings.cuts[-1]} clusters are more than the "
            f"{count(distinct, 'distinct pattern')} of factors in those analysed."
        )
