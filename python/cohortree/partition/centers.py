"""k-means and k-medians."""

from typing import Any, Unpack

import numpy as np

from cohortree import _core, runtime
from cohortree.arguments import Vocabulary, flag, parse_seed, real_number, whole_number
from cohortree.cluster.arrays import Floats, Places, row_numbers
from cohortree.cluster.features import Features, TableOptions
from cohortree.cluster.tables import as_table
from cohortree.errors import InputError, count, notify
from cohortree.partition.inputs import coordinates, parse_k, parse_starts, without
from cohortree.partition.model import column_factors, stretched
from cohortree.partition.result import Partition
from cohortree.partition.units import in_table_units, prepared_centers

DEFAULT_STARTS = 10
MAX_ITER = 10_000
SPSS_MAX_ITER = 10

_RANDOM = {"k-means++": "spread", "krandom": "rows", "random": "places", "prandom": "groups"}
_ALIASES = {"k-means++": "plusplus", "spss": "quick_cluster", "firstk": "noinitial"}
_STARTS = Vocabulary(
    "start",
    dict.fromkeys([*_RANDOM, "firstk", "lastk", "everykth", "segments"], "") | _ALIASES,
    {"group": "give each row's group as `groups`"},
)
STARTS = _STARTS.names


def kmeans(
    data: object,
    k: int | None = None,
    *,
    init: object = None,
    groups: object = None,
    exclude: bool = False,
    starts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    metric: str | None = None,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Partition:
    """Partition the rows around k means. The loss is the sum of squared distances to them.

    By default each of several k-means++ starts is run until no row is nearer another center, and
    then until no single row's move lowers the loss. If the starts disagree, centers of the best are
    then moved about while that helps. Any other start gets only the first part.

    Args:
        data: A table of numbers and yes/no answers, as for `linkage`.
        k: The number of clusters, unless `init` or `groups` tells.
        init: "k-means++"; a table of centers in the data's units; "spss", for QUICK CLUSTER; or
            Stata's "krandom", "random", "prandom", "firstk", "lastk", "everykth" or "segments".
        groups: Or start from the means of these groups: a column's name, or one value a row.
        exclude: With "firstk" or "lastk", leave those rows out of the clustering.
        starts: How many random starts. Default: 10 for k-means++, and 1 for Stata's.
        max_iter: The most iterations of a start. Default: 10,000, or 10 for "spss".
        tol: Stop once no center moves more than this share of the least distance between the
            starting centers. Default: only when none moves.
        metric: "euclidean", or one that is Euclidean on prepared columns, such as "mahalanobis".
        seed: For the random starts.
        options: As for `linkage`.
    """
    search = {"init": init, "groups": groups, "exclude": exclude, "starts": starts, "seed": seed}
    search |= {"max_iter": max_iter, "tol": tol, "metric": metric}
    return _fit("kmeans", ("euclidean", "sqeuclidean"), data, k, search, options)


def kmedians(
    data: object,
    k: int | None = None,
    *,
    init: object = None,
    groups: object = None,
    exclude: bool = False,
    starts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    metric: str | None = None,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Partition:
    """Partition the rows around k medians. The loss is the sum of the distances to them.

    The metric is "cityblock", for which medians are the best centers, or "euclidean", which is
    Stata's default. The other arguments are as for `kmeans`.
    """
    search = {"init": init, "groups": groups, "exclude": exclude, "starts": starts, "seed": seed}
    search |= {"max_iter": max_iter, "tol": tol, "metric": metric}
    return _fit("kmedians", ("cityblock", "euclidean"), data, k, search, options)


def _fit(
    method: str,
    kernels: tuple[str, ...],
    data: object,
    k: int | None,
    search: dict[str, Any],
    options: TableOptions,
) -> Partition:
    init, groups = search["init"], search["groups"]
    if groups is not None:
        if init is not None:
            raise InputError("Give either `init` or `groups`, not both.")
        data = as_table(data)
        options = without(data, groups, options)
    elif init is None or isinstance(init, str):
        init = "k-means++" if init is None else _STARTS[init]
    name = init if isinstance(init, str) else None
    table = coordinates(data, method, search["metric"], kernels, options)
    engine = _limits(name, search)

    centers = None
    if groups is not None:
        centers = _group_centers(table, _given_groups(data, groups, table), method)
    elif name is None:
        centers = prepared_centers(init, table)
    if centers is not None and k is not None and k != len(centers):
        raise InputError(f"k is {k!r}, but the start has {count(len(centers), 'center')}.")
    k = parse_k(k if centers is None else len(centers), len(table.values))
    exclude = flag(search["exclude"], "exclude")
    if name in ("firstk", "lastk", "everykth", "segments"):
        table, centers = _by_position(table, name, k, method, exclude)
    elif exclude:
        raise InputError("exclude is for init='firstk' and init='lastk'.")

    is_cityblock = table.metric.kernel == "cityblock"
    factors = column_factors(table.recipe, is_cityblock) if table.unit == "row" else None
    if table.unit == "column" and table.column_weights is not None:
        factors = table.column_weights if is_cityblock else np.sqrt(table.column_weights)
    found = _core.partition_rows(
        runtime.job("Clustering"),
        stretched(table.values, factors),
        k,
        criterion="means"
        if method == "kmeans"
        else "medians"
        if is_cityblock
        else "euclidean_medians",
        start=_RANDOM.get(name or "", "far_apart"),
        centers=centers if centers is None or factors is None else centers * factors,
        weights=table.weights,
        **engine,
    )
    if not found["converged"]:
        notify(
            f"{method} stopped after {count(engine['passes'], 'iteration')}, before the clusters "
            "had settled. Raise `max_iter`."
        )
    settings = search | {
        "init": init,
        "metric": str(table.metric),
        "exclude": search["exclude"] or None,
    }
    if name not in _RANDOM:
        settings["seed"] = None
    return _partition(method, table, found, factors, settings)


def _limits(name: str | None, search: dict[str, Any]) -> dict[str, Any]:
    starts = parse_starts(search["starts"], DEFAULT_STARTS if name == "k-means++" else 1)
    if starts > 1 and name not in _RANDOM:
        raise InputError("This start is not random, so there can be only one. Drop `starts`.")
    passes = SPSS_MAX_ITER if name == "spss" else MAX_ITER
    if search["max_iter"] is not None:
        passes = whole_number(search["max_iter"], "max_iter", 1, 2**31 - 1)
    tolerance = 0.0 if search["tol"] is None else real_number(search["tol"], "tol")
    if not 0 <= tolerance <= 1:
        raise InputError(f"tol must be from 0 to 1, not {search['tol']!r}.")
    return {
        "starts": starts,
        "passes": passes,
        "tolerance": tolerance,
        "seed": parse_seed(search["seed"]),
    }


def _given_groups(data: object, groups: object, table: Features) -> Places:
    source, name = as_table(data).one_a_row(groups, "groups")
    places = source.categories(name).places
    if table.unit == "column":
        raise InputError("`groups` are of rows, so they cannot start clusters of columns.")
    places = places if table.used is None else places[table.used]
    if (places < 0).all():
        raise InputError("None of the rows in use has a group.")
    return places


def _by_position(
    table: Features, name: str, k: int, method: str, exclude: bool
) -> tuple[Features, Floats]:
    rows = len(table.values)
    if name in ("everykth", "segments"):
        if exclude:
            raise InputError("exclude is for init='firstk' and init='lastk'.")
        groups = np.arange(rows) % k if name == "everykth" else np.arange(rows) * k // rows
        return table, _group_centers(table, groups, method)
    chosen = slice(0, k) if name == "firstk" else slice(rows - k, rows)
    centers = table.values[chosen].astype(np.float64)
    if exclude:
        parse_k(k, rows - k)
        used = np.ones(rows, bool) if table.used is None else table.used.copy()
        used[row_numbers(table.used, rows)[chosen] - 1] = False
        rest = slice(k, rows) if name == "firstk" else slice(0, rows - k)
        weights = None if table.weights is None else table.weights[rest]
        table = table.with_values(table.values[rest], weights=weights, used=used)
    return table, centers


def _group_centers(table: Features, groups: Places, method: str) -> Floats:
    """Each group's mean or median, which is the center of a partition into one cluster."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    job, criterion = runtime.job("Clustering"), "means" if method == "kmeans" else "medians"

    def center(rows: Places) -> Floats:
        values, weights = table.values[rows], None if table.weights is None else table.weights[rows]
        first = values[:1].astype(np.float64)
        found = _core.partition_rows(
            job, values, 1, criterion=criterion, centers=first, weights=weights
        )
        return np.asarray(found["centers"])

    return np.array([center(rows) for rows in members if groups[rows[0]] >= 0])


def _partition(
    method: str,
    table: Features,
    found: dict[str, Any],
    factors: Floats | None,
    settings: dict[str, Any],
) -> Partition:
    k, divisor = len(found["sizes"]), table.metric.divisor(table.width)
    centers, initial = (
        found[name].reshape(-1, table.values.shape[1]) for name in ("centers", "initial")
    )
    if factors is not None:
        centers, initial = centers / factors, initial / factors
    details: dict[str, Any] = {}
    if len(initial):
        iteration, cluster = np.divmod(np.arange(len(found["history"])), k)
        history = {"iteration": iteration + 1, "cluster": cluster + 1, "change": found["history"]}
        details = {"initial_centers": in_table_units(initial, table), "history": history}
    unit = divisor**2 if method == "kmeans" else divisor
    return Partition(
        method,
        table,
        table.weights,
        settings,
        assigned=found["labels"],
        references=centers,
        center_values=in_table_units(centers, table),
        sizes=found["sizes"],
        losses=found["losses"] / unit,
        converged=found["converged"],
        iterations=found["passes"],
        ends=found["ends"] / unit,
        starts_at_best=found["reached"] if len(found["ends"]) else 1,
        sample=found["sample"],
        details=details,
    )
