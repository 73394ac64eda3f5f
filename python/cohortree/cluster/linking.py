"""Hierarchical clustering of a table's rows, or of distances."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from cohortree import _core, runtime
from cohortree.arguments import given_options, one_of, parse_seed
from cohortree.cluster import checks, matrices, rows
from cohortree.cluster.arrays import (
    Floats,
    Mask,
    condensed_subset,
    content_order,
    row_numbers,
)
from cohortree.cluster.dendrogram import Dendrogram
from cohortree.cluster.features import Features, TableOptions, features
from cohortree.cluster.measuring import PRECOMPUTED, Distances
from cohortree.cluster.methods import GEOMETRIC, flexible_beta, method_names, not_euclidean
from cohortree.cluster.metrics import parse_metric
from cohortree.cluster.pairs import condensed_distances, undefined_distance
from cohortree.cluster.tree import Tree
from cohortree.errors import InputError

_STAGE = "Clustering"


def linkage(
    data: object,
    method: str | None = None,
    metric: str | None = None,
    *,
    beta: float | None = None,
    treat_as: str | None = None,
    ties: str = "hash",
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Tree:
    """Cluster the rows of a table into a tree.

    Args:
        data: A Polars or pandas frame, an Arrow table, a NumPy array, a path, or `Distances`.
        method: One of `cluster.METHODS`. Default: Ward's on a Euclidean metric, else average.
        metric: One of `cluster.METRICS`. Default: Euclidean, or Gower's if there are categories.
        beta: For the flexible method, from -1 to below 1. Default: -0.25.
        treat_as: Lets Ward, centroid and median take any metric. "euclidean" squares its
            distances, as SciPy does. "sqeuclidean" takes them for squares, as Stata and SPSS do.
        ties: "hash" settles ties by the rows' content, and "spss" by their order, as SPSS does.
        seed: For the hash. Another seed gives another of the valid trees.
        options: `columns`, `row_names`, `kinds`, `present`, `weights`, `column_weights`,
            `missing`, `transform`, `scale`, `scale_by`, `axis`, `p`, `r` and `as_rows`, which
            `distances` describes. `Distances` take only `weights` and `row_names`.
    """
    method = None if method is None else method_names[method]
    seed = parse_seed(seed)
    ties = one_of(ties, "tie rule", ("hash", "spss"))
    if isinstance(data, Distances):
        source, weights = from_distances(data, metric, given_options(options, TableOptions))
    else:
        source = features(data, metric, options)
        weights = source.weights
        if isinstance(data, np.ndarray) and not options.get("as_rows"):
            checks.notify_if_condensed(data)

    geometry = _geometry(source)
    method = method or ("ward" if geometry else "average")
    if treat_as is not None:
        treat_as = one_of(treat_as, "treat_as", ("euclidean", "sqeuclidean"))
        if method not in GEOMETRIC:
            raise InputError(f"treat_as is for ward, centroid and median, not for {method}.")
    elif method in GEOMETRIC and not geometry:
        _require_euclidean(source, method)
    beta = flexible_beta(method, beta)
    _refuse_unfit(method, ties, weights, source.used)

    settings = _settings(source, method, beta, treat_as, weights)
    fields = _link(source, method, settings | {"seed": seed, "spss_ties": ties == "spss"})
    if isinstance(source, Features):
        ceiling = source.metric.ceiling(source.width)
    else:
        ceiling = source.ceiling
    return Tree(
        **fields,
        method=method,
        metric=str(source.metric),
        beta=beta,
        treat_as=treat_as,
        tie_rule=ties,
        seed=seed,
        ceiling=ceiling,
        weights=weights,
        used=source.used,
        row_names=source.row_names,
        source=source,
    )


def reseeded(tree: Tree, seed: int) -> Dendrogram:
    """The tree that another seed gives."""
    settings = _settings(tree.source, tree.method, tree.beta, tree.treat_as, tree.weights)
    fields = _link(tree.source, tree.method, settings | {"seed": seed, "spss_ties": False})
    del fields["n_distinct"]
    return Dendrogram(**fields, weights=tree.weights)


def is_squared(source: Features | Distances, method: str, treat_as: str | None) -> bool:
    """Whether the distances are already the squares that the method works on."""
    return method in GEOMETRIC and (treat_as or _geometry(source)) == "sqeuclidean"


def _settings(
    source: Features | Distances,
    method: str,
    beta: float | None,
    treat_as: str | None,
    weights: Floats | None,
) -> dict[str, Any]:
    squared = is_squared(source, method, treat_as)
    return {"weights": weights, "squared": squared} | ({} if beta is None else {"beta": beta})


def _link(source: Features | Distances, method: str, settings: dict[str, Any]) -> dict[str, Any]:
    if isinstance(source, Features):
        return _link_rows(source, method, settings)
    return _link_matrix(source.condensed, method, settings)


def _geometry(source: Features | Distances) -> str | None:
    if isinstance(source, Features):
        return None if source.has_gaps else source.metric.geometry
    return None if source.metric == PRECOMPUTED else parse_metric(source.metric).geometry


def _require_euclidean(source: Features | Distances, method: str) -> None:
    if isinstance(source, Distances) and source.metric == PRECOMPUTED:
        if source.ceiling is not None or not matrices.looks_euclidean(source.condensed):
            raise not_euclidean(method, "those of this matrix")
    elif isinstance(source, Features) and source.metric.geometry:
        raise not_euclidean(method, "distances on the columns that each pair shares")
    else:
        raise not_euclidean(method, f"{source.metric} distances")


def _refuse_unfit(method: str, ties: str, weights: Floats | None, used: Mask | None) -> None:
    if method == "diana" and ties == "spss":
        raise InputError("SPSS has no divisive method, and so no tie rule for diana.")
    if method == "within" and weights is not None and weights.min() < 1:
        raise InputError(
            "The within method counts pairs of rows, so weights must be at least 1, but row "
            f"{row_numbers(used, len(weights))[weights.argmin()]:,} has {weights.min():g}."
        )


def _link_rows(table: Features, method: str, settings: dict[str, Any]) -> dict[str, Any]:
    kernel, squared = None, settings["squared"]
    if table.needs_matrix:
        fields = _link_with_gaps(table, method, settings)
    else:
        if method in GEOMETRIC and table.metric.geometry == (
            "sqeuclidean" if squared else "euclidean"
        ):
            # The same tree, by the engine's route that needs no matrix.
            kernel, settings = "euclidean", settings | {"squared": False}
        try:
            job = runtime.job(_STAGE)
            fields = _core.link(job, table.values, table.measure(kernel), method, **settings)
        except _core.UndefinedDistanceError as error:
            raise undefined_distance(table, *error.args) from None
    # Applied to the finished tree, since rounding could otherwise settle a tie.
    if (divisor := table.metric.divisor(table.width)) != 1:
        fields["heights"] /= np.sqrt(divisor) if squared else divisor
    return fields


def _link_with_gaps(table: Features, method: str, settings: dict[str, Any]) -> dict[str, Any]:
    if settings["spss_ties"]:
        return _link_matrix(condensed_distances(table), method, settings)
    # The engine sees only a matrix, so it is this order that frees the tree of the input's.
    order = content_order(table.values, table.weights)
    count, weights = len(order), None if table.weights is None else table.weights[order]
    condensed = condensed_subset(condensed_distances(table), order)
    fields = _link_matrix(condensed, method, settings | {"weights": weights})
    nodes = np.concatenate([order, np.arange(count, 2 * count - 1)]).astype(np.uint32)
    distinct = len(np.unique(np.nan_to_num(table.values, nan=np.inf), axis=0))
    renamed = {name: nodes[fields[name]] for name in ("children", "order")}
    return fields | renamed | {"n_distinct": distinct}


def _link_matrix(condensed: Floats, method: str, settings: dict[str, Any]) -> dict[str, Any]:
    try:
        return _core.link(runtime.job(_STAGE), condensed, None, method, **settings)
    except _core.UndefinedDistanceError as error:
        first, second = sorted(error.args)
        raise InputError(
            f"The distance between rows {first + 1:,} and {second + 1:,} must be finite and not "
            "negative."
        ) from None


def from_distances(
    given: Distances, metric: str | None, options: dict[str, Any]
) -> tuple[Features | Distances, Floats | None]:
    """The rows behind the distances if they are known, or else the matrix, with its weights."""
    for name in sorted(options.keys() - {"weights", "row_names"}):
        raise InputError(f"{name} cannot change distances that are already measured.")
    if metric not in (None, PRECOMPUTED) and (asked := str(parse_metric(metric))) != given.metric:
        if given.metric != PRECOMPUTED:
            raise InputError(f"These are {given.metric} distances, not {asked}.")
        given = replace(given, metric=asked)
    length = given.n_rows if given.used is None else len(given.used)
    names = matrices.given_names(options.get("row_names"), length) or given.row_names
    table, used, weights, kept = given.features, given.used, None, None
    if "weights" in options:
        blank = matrices.blank_table(length)
        weights = rows.row_weights(blank, options["weights"])
        weighty = rows.usable_rows(np.empty((length, 0)), (), weights, "drop", blank.where)
        if weighty is not None:
            kept = np.flatnonzero(weighty if used is None else weighty[used])
            used = weighty if used is None else weighty & used
        weights = weights if used is None else weights[used]
        if not len(weights):
            raise InputError("None of the rows that have distances has a weight above zero.")
    if table is None:
        condensed = given.condensed if kept is None else condensed_subset(given.condensed, kept)
        return replace(given, condensed=condensed, used=used, row_names=names), weights
    table = table.with_values(
        table.values if kept is None else table.values[kept],
        weights=table.weights if weights is None else weights,
        used=used,
        row_names=names,
        options={**table.options, **options},
    )
    return table, table.weights
