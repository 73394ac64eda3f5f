"""All that it takes to give new rows their clusters, as plain data."""

from bisect import bisect, insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree import _core, runtime
from cohortree.cluster import checks, rows
from cohortree.cluster.arrays import Floats, Indexes, Mask, Values
from cohortree.cluster.features import Features
from cohortree.cluster.recipe import Recipe, encode
from cohortree.cluster.rows import in_place
from cohortree.cluster.tables import Table, as_table
from cohortree.errors import InputError, count, notify
from cohortree.io.names import listed
from cohortree.io.paths import PathLike
from cohortree.partition.ranges import Ranges, notify_if_far
from cohortree.partition.units import by_name

Rule = Literal["centroid", "medoid", "nearest", "splits", "likelihood"]
Variable = tuple[int, float, float]
"""A column's number of codes, or else 0 and its mean and standard deviation."""

_STAGE = "Assigning"
_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted clustering without its rows. `save` writes it as JSON, and `ct.load` reads it.

    Attributes:
        method: What made the clusters.
        rule: A row goes to the nearest of the `references`, which are centers ("centroid"), medoids
            ("medoid") or the clustered rows ("nearest"). Or it goes down the "splits" to the nearer
            side's mean, or by the log-"likelihood" distance to the clusters' summaries.
        recipe: The columns, and how they are coded and scaled.
        references: In the units that `recipe` gives.
        clusters: The cluster of each reference.
        shares: The share of the clustered rows in the residual group, and then in each cluster.
        sizes: For "splits", the weight of each reference.
        boundaries: For "splits", the first reference of each split's right side, from the top.
        variables: For "likelihood", what each column is.
        ranges: Each numeric column's least and greatest clustered value, in the table's units.
    """

    method: str
    rule: Rule
    recipe: Recipe
    references: Floats
    clusters: tuple[int, ...]
    shares: tuple[float, ...]
    sizes: tuple[float, ...] = ()
    boundaries: tuple[int, ...] = ()
    variables: tuple[Variable, ...] = ()
    ranges: Ranges = field(default_factory=dict)

    def __repr__(self) -> str:
        columns = count(len(self.recipe.columns), "column")
        return (
            f"<Model of {count(self.k, 'cluster')} on {columns}: {self.method}, rule {self.rule}>"
        )

    @property
    def k(self) -> int:
        return max(self.clusters)

    def predict(self, data: object) -> pl.Series:
        """Each row's cluster, or null if it lacks a value. Columns are matched by name."""
        return self.assign(data)["cluster"]

    def assign(self, data: object) -> pl.DataFrame:
        """Each row's `cluster`, and its `distance` to the reference that it went to."""
        table = by_name(as_table(data), self.recipe)
        if not table.n_rows:
            return pl.DataFrame(schema={"cluster": pl.Int32, "distance": pl.Float64})
        recipe = self.recipe
        values = recipe.prepare(encoded := encode(recipe.columns, table))
        takes_gaps = recipe.metric.name == "gower" and self.rule != "likelihood"
        policy = "pairwise" if takes_gaps else "drop"
        used = rows.usable_rows(values, recipe.names, None, policy, table.where)
        values = np.ascontiguousarray(values if used is None else values[used])
        _notify_of_new_categories(values, recipe, table)
        notify_if_far(encoded, recipe.names, self.ranges)
        clusters, distances = self.place(values, used)
        return pl.DataFrame(
            {"cluster": in_place(clusters, used), "distance": in_place(distances, used)}
        )

    def save(self, path: PathLike) -> None:
        """Write the model as JSON."""
        from cohortree.saving import save

        save(self, path)

    def place(self, values: Values, used: Mask | None) -> tuple[NDArray[np.int32], Floats]:
        """The clusters and distances of prepared rows, which are those `used` of some table."""
        job = runtime.job(_STAGE)
        if self.rule == "likelihood":
            codes = two_step_codes(values, self.recipe)
            found, distances = _core.likeliest_clusters(job, codes, self.variables, self.references)
        elif self.rule == "splits":
            found, distances = self._descend(values)
        elif self.recipe.metric.kernel in ("euclidean", "sqeuclidean", "cityblock"):
            found, distances = self._nearest_center(values, self.references)
        else:
            found, distances = self._nearest_reference(values, used)
        return np.array(self.clusters, np.int32)[found], distances

    def _nearest_center(self, values: Values, centers: Floats) -> tuple[Indexes, Floats]:
        recipe, kernel = self.recipe, self.recipe.metric.kernel
        factors = column_factors(recipe, kernel == "cityblock")
        found, distances = _core.nearest_centers(
            runtime.job(_STAGE),
            stretched(values, factors),
            np.ascontiguousarray(centers if factors is None else centers * factors),
            cityblock=kernel == "cityblock",
        )
        width = sum(recipe.column_weights or ()) or len(recipe.columns)
        distances /= recipe.metric.divisor(width)
        return found, distances**2 if kernel == "sqeuclidean" else distances

    def _descend(self, values: Values) -> tuple[Indexes, Floats]:
        # A row's place is the first reference of the branch that it has reached.
        places, distances = np.zeros(len(values), np.uint32), np.zeros(len(values))
        edges, sizes = [0, len(self.references)], np.array(self.sizes)
        members = {0: np.arange(len(values))}
        if not self.boundaries:
            return self._nearest_center(values, self.references)
        for middle in self.boundaries:
            after = bisect(edges, middle)
            sides = slice(edges[after - 1], middle), slice(middle, edges[after])
            insort(edges, middle)
            members[middle] = here = members[sides[0].start]
            if len(here):
                means = [
                    (self.references[side].T * (sizes[side] / sizes[side].sum())).sum(axis=1)
                    for side in sides
                ]
                right, distances[here] = self._nearest_center(values[here], np.array(means))
                members[sides[0].start], members[middle] = here[right == 0], here[right == 1]
                places[members[middle]] = middle
        return places, distances

    def _nearest_reference(self, values: Values, used: Mask | None) -> tuple[Indexes, Floats]:
        found, distances = np.empty(len(values), np.uint32), np.empty(len(values))
        for some, block in self.distance_blocks(values, used):
            found[some], distances[some] = block.argmin(axis=1), block.min(axis=1)
        return found, distances

    def distance_blocks(self, values: Values, used: Mask | None) -> Iterator[tuple[slice, Floats]]:
        """Runs of prepared rows, each with its distances to all the references."""
        recipe = self.recipe
        weights = None if recipe.column_weights is None else np.array(recipe.column_weights)
        table = Features(values, recipe, None, weights, used, None, False, {}, 0)
        checks.refuse_undefined_rows(values, recipe.metric, table.describe)
        step = max(64, _CELLS_AT_ONCE // len(self.references))
        for start in range(0, len(values), step):
            some, job = slice(start, start + step), runtime.job(_STAGE)
            try:
                block = _core.cross_distances(job, values[some], self.references, table.measure())
            except _core.UndefinedDistanceError as error:
                raise InputError(
                    f"There is no {recipe.metric} distance from "
                    f"{table.describe(start + error.args[0])} to one of the clusters."
                ) from None
            if (divisor := recipe.metric.divisor(table.width)) != 1:
                block /= divisor
            yield some, block


def require_predictable(source: object) -> Features:
    """The clustered table, unless it is one that new rows cannot be compared with."""
    if not isinstance(source, Features):
        raise InputError("These clusters came from a matrix, which says nothing of new rows.")
    if source.unit == "column":
        raise InputError("These are clusters of columns, to which no row can be assigned.")
    if source.needs_matrix:
        raise InputError(
            "Clusters made with missing='pairwise' take new rows only under the gower metric."
        )
    return source


def column_factors(recipe: Recipe, cityblock: bool = False) -> Floats | None:
    """What to multiply the columns by, so that each counts as many times as its weight."""
    if recipe.column_weights is None:
        return None
    weights = np.array(recipe.column_weights)
    return weights if cityblock else np.sqrt(weights)


def stretched(values: Values, factors: Floats | None) -> Values:
    return values if factors is None else values * factors


def two_step_codes(values: Values, recipe: Recipe) -> Floats:
    """Rows prepared for Gower's metric, with each category as a code from 0."""
    codes, scaling = values.astype(np.float64), recipe.scaling
    for at, column in enumerate(recipe.columns):
        if column.kind == "ordinal" and scaling:
            codes[:, at] = np.rint(codes[:, at] * scaling.divisors[at] + scaling.centers[at])
            # A constant column has lost its code, and any will do.
            codes[:, at] = np.maximum(codes[:, at], 1)
        codes[:, at] -= column.categories is not None
    return codes


def _notify_of_new_categories(values: Values, recipe: Recipe, table: Table) -> None:
    for column, codes in zip(recipe.columns, values.T, strict=True):
        if column.kind == "nominal" and (is_new := codes < 0).any():
            levels = table.categories(table.match(column.name)[0]).levels
            new = [levels[-int(code) - 1] for code in np.unique(codes[is_new])[::-1]]
            notify(
                f"Column {column.name!r} holds {listed(new)} in {count(int(is_new.sum()), 'row')}, "
                "which no clustered row did. Such a value is unlike every cluster."
            )
