"""Any data as a source to cluster, and a source as the engine takes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from cohortree import _core
from cohortree.base import InputError, runtime
from cohortree.base.arguments import given_options
from cohortree.base.arrays import (
    Floats,
    Indexes,
    Places,
    Values,
    condensed_subset,
    content_order,
    weights_at,
)
from cohortree.features import matrices, rows
from cohortree.features.distances import Distances
from cohortree.features.layouts import kind_of_list
from cohortree.features.metrics import parse_metric
from cohortree.features.pairs import condensed_distances, undefined_distance
from cohortree.features.preparation import TableOptions, features
from cohortree.features.sources import PRECOMPUTED, Features, Matrix, Source
from cohortree.features.tables import as_table

_Found = TypeVar("_Found")


def matrix_reader(kind: str) -> Callable[..., Distances]:
    """What reads a table of "distances" or of "similarities"."""
    return Distances.from_square if kind == "distances" else Distances.from_similarities


def source_of(data: object, metric: str | None, options: TableOptions) -> Source:
    if not isinstance(data, Distances):
        data = as_table(data)
        is_bare = metric is None and all(value is None for value in options.values())
        if is_bare and (kind := kind_of_list(data)):
            data = matrix_reader(kind)(data)
    if isinstance(data, Distances):
        return _from_distances(data, metric, given_options(options, TableOptions))
    return features(data, metric, options)


def condensed_of(source: Source) -> Floats:
    """The engine's distances, before any constant divisor."""
    if isinstance(source, Matrix):
        return source.condensed
    return condensed_distances(source.unchanged())


@dataclass(frozen=True, eq=False)
class Measured:
    """Rows under any measure, as the engine takes them: a table and its measure, or a matrix.

    Attributes:
        order: Which row each of the engine's is, if they are not in the input's order.
    """

    source: Source
    values: Values
    measure: _core.Measure | None
    order: Places | None = None

    @classmethod
    def of(cls, source: Source, kernel: str | None = None, *, in_order: bool = False) -> Self:
        if isinstance(source, Features) and not source.needs_matrix:
            return cls(source, source.values, source.measure(kernel))
        if isinstance(source, Matrix) or in_order:
            return cls(source, condensed_of(source), None)
        # The engine sees only a matrix, so it is this order that frees it of the input's.
        order = content_order(source.values, source.weights)
        return cls(source, condensed_subset(condensed_of(source), order), None, order)

    @property
    def weights(self) -> Floats | None:
        weights = self.source.weights
        return weights if self.order is None else weights_at(weights, self.order)

    def positions(self, engine_rows: Indexes) -> Places:
        return engine_rows.astype(np.intp) if self.order is None else self.order[engine_rows]

    def in_input_order(self, by_row: NDArray[Any]) -> NDArray[Any]:
        return by_row if self.order is None else by_row[np.argsort(self.order)]

    def run(self, kernel: Callable[..., _Found], stage: str, *more: Any, **options: Any) -> _Found:
        """Call the engine, and name a pair of rows that it finds to have no distance."""
        try:
            job = runtime.job(stage)
            return kernel(job, self.values, self.measure, *more, weights=self.weights, **options)
        except _core.UndefinedDistanceError as error:
            first, second = sorted(self.positions(np.array(error.args)).tolist())
            if isinstance(self.source, Features):
                raise undefined_distance(self.source, first, second) from None
            raise InputError(
                f"The distance between rows {first + 1:,} and {second + 1:,} must be finite and "
                "not negative."
            ) from None

    def silhouettes(self, codes: Places) -> Floats:
        """Each row's silhouette width. `codes` may have a column for each of several partitions."""
        ordered = codes if self.order is None else codes[self.order]
        each = [np.unique(own, return_inverse=True)[1] for own in np.atleast_2d(ordered.T)]
        labels = np.concatenate(each).astype(np.uint32)
        source = self.source
        if source.sampling and source.weights is not None:
            # The engine takes a weight above 1 for copies of the row, which lie at distance 0.
            self = replace(
                self, source=replace(source, weights=source.weights / source.weights.max())
            )
        widths = self.run(_core.silhouette, "Measuring silhouettes", labels)[0]
        return self.in_input_order(widths.reshape(codes.T.shape).T)


def _from_distances(given: Distances, metric: str | None, options: dict[str, Any]) -> Source:
    """The rows behind the distances if they are known, or else the matrix."""
    for name in sorted(options.keys() - {"weights", "row_names"}):
        raise InputError(f"{name} cannot change distances that are already measured.").about(name)
    if metric not in (None, PRECOMPUTED) and (asked := str(parse_metric(metric))) != given.metric:
        if given.metric != PRECOMPUTED:
            raise InputError(f"These are {given.metric} distances, not {asked}.").about("metric")
        given = replace(given, metric=asked)

    length = given.n_rows if given.used is None else len(given.used)
    names = matrices.given_names(options.get("row_names"), length) or given.row_names
    source: Source = Matrix(given.condensed, given.metric, given.ceiling, names, given.used)
    if table := given.features:
        source = replace(table, row_names=names, options={**table.options, **options})
    if "weights" not in options:
        return source
    if source.design:
        raise InputError("These distances have a survey's weights already.").about("weights")
    blank, used = matrices.blank_table(length), source.used
    weights = rows.row_weights(blank, options["weights"])
    weighty = rows.usable_rows(np.empty((length, 0)), (), weights, "drop", blank.where)
    weights = weights if used is None else weights[used]
    if weighty is None:
        return replace(source, weights=weights)
    if not len(kept := np.flatnonzero(weights > 0)):
        raise InputError("None of the rows that have distances has a weight above zero.")
    return source.take(kept, weights[kept], weighty if used is None else weighty & used)
