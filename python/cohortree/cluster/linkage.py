"""Hierarchical clustering of a table's rows."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from cohortree import _core, runtime
from cohortree.cluster.arguments import one_of, whole_number
from cohortree.cluster.features import features, notify_if_one_column_dominates
from cohortree.cluster.tree import Tree

METHODS = ("ward",)
METRICS = ("euclidean", "mean_euclidean")


def linkage(
    data: object,
    method: str = "ward",
    metric: str = "euclidean",
    *,
    columns: Sequence[str] | None = None,
    weights: str | ArrayLike | None = None,
    column_weights: Mapping[str, float] | ArrayLike | None = None,
    seed: int = 0,
) -> Tree:
    """Cluster the rows of a table into a tree.

    Args:
        data: A Polars or pandas frame, an Arrow table, a NumPy array or a file's path.
        method: How the distance between two clusters is measured.
        metric: How the distance between two rows is measured.
        columns: The columns to cluster on. Default: all.
        weights: How many times each row counts: a column's name, or one number a row.
        column_weights: How many times each column counts: one number a column, or some by name.
        seed: Settles ties. Another seed gives another of the valid trees.
    """
    method, metric = one_of(method, "method", METHODS), one_of(metric, "metric", METRICS)
    seed = whole_number(seed, "seed", 0, 2**64 - 1)
    table = features(data, columns, weights, column_weights)
    notify_if_one_column_dominates(table)
    by_column = table.column_weights
    factors = None if by_column is None else np.sqrt(by_column).tolist()
    fields = _core.ward(runtime.job("Clustering"), table.values, table.weights, factors, seed)
    if metric == "mean_euclidean":
        # Applied to the finished tree, since rounding could otherwise settle a tie.
        fields["heights"] /= np.sqrt(len(table.columns) if by_column is None else by_column.sum())
    return Tree(
        **fields,
        method=method,
        metric=metric,
        seed=seed,
        columns=table.columns,
        weights=table.weights,
        used=table.used,
    )
