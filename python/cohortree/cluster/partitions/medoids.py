"""k-medoids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from cohortree import _core
from cohortree.base import count, notify, option
from cohortree.base.arguments import listing_options, whole_number
from cohortree.base.arrays import row_numbers
from cohortree.cluster.assigners import Medoids
from cohortree.cluster.method import Method, Native, parse_k, parse_starts, register
from cohortree.cluster.partitions.result import Partition, numbered
from cohortree.features.cleaning import cleaned
from cohortree.features.distances import Distances
from cohortree.features.measured import Measured
from cohortree.features.preparation import TableOptions
from cohortree.features.rows import names_of_rows
from cohortree.features.sources import Features, Source
from cohortree.features.tables import DataTable, FrameTable, as_table
from cohortree.features.units import in_table_units

DEFAULT_STARTS = 8
DEFAULT_SAMPLE = 20_000
MAX_ITER = 100


@listing_options
def kmedoids(
    data: object,
    k: int | None = None,
    metric: str | None = None,
    *,
    starts: int | None = None,
    sample: int | None = None,
    max_iter: int | None = None,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Partition:
    """Partition the rows around k of themselves. The loss is the sum of the distances to those.

    Each start swaps medoids for other rows until no swap lowers the loss, as PAM does.

    Args:
        data: Any table, or `Distances`.
        k: The number of clusters.
        metric: Any of `cluster.METRICS`. Default: "euclidean", or "mixed" with categories.
        starts: How many random starts. Default: 8.
        sample: With more distinct rows than this, the starts search a sample of this size,
            and the best go on with the most central of all the rows. Default: 20,000.
        max_iter: The most sweeps over the rows. Default: 100.
        seed: For the starts and the sample.
        options: See `TableOptions`.

    Returns:
        The partition, with its `labels`, `medoids` and `loss`.

    Examples:
        >>> import cohortree as ct
        >>> from cohortree import examples
        >>> towns = examples.towns()
        >>> sorted(ct.kmedoids(towns, 3).labels.unique_counts())
        [16, 20, 24]
    """
    how = KMedoidsMethod(metric=metric, starts=starts, sample=sample, max_iter=max_iter, seed=seed)
    fit: Partition = how.run(data, k, **options)
    return fit


@register
@dataclass(frozen=True, kw_only=True, eq=False)
class KMedoidsMethod(Method):
    name: str = "kmedoids"
    starts: int | None = None
    sample: int | None = None
    max_iter: int | None = None

    aliases, title, _public = "pam", "k-medoids", "ct.kmedoids"
    loss_terms, centers_name = "distances", "Medoids"

    def run(self, data: object, k: int | None = None, **options: Unpack[TableOptions]) -> Any:
        """The medoids are then shown as the table has them."""
        table = data if isinstance(data, Distances) else as_table(data)
        return next(self._fits(self._prepare(table, options), [k], table))

    def fit(self, source: Source, k: int | None) -> Partition:
        return next(self._fits(source, [k]))

    def _fits(
        self, source: Source, counts: Sequence[int | None], table: object = None
    ) -> Iterator[Partition]:
        """The searches for all counts share their distances."""
        points, native = Measured.of(source), self._native(source)
        parsed = [parse_k(k, source.n_rows) for k in counts]
        search = {"starts": native.starts, "sweeps": native.passes, "sample": native.sample}
        for found in points.run(_core.medoids, "Clustering", parsed, seed=self.seed, **search):
            yield self._partition(source, points, found, table)

    def _partition(
        self, source: Source, points: Measured, found: dict[str, Any], table: object
    ) -> Partition:
        k, native = len(found["rows"]), self._native(source)
        if found["sample"] and self.sample is None:
            notify(
                f"The medoids were sought in a sample of {found['sample']:,} rows, and then among "
                f"the most central of all. {option('sample')} sets the size."
            )
        if not found["converged"]:
            notify(
                f"kmedoids stopped after {count(native.passes, 'sweep')}, before the medoids had "
                f"settled. Raise {option('max_iter')}."
            )
        rows = points.positions(found["rows"])
        numbers = row_numbers(source.used, source.n_rows)[rows]
        assigner, centers = None, dict[str, Any](medoid=names_of_rows(source.row_names, numbers))
        if isinstance(source, Features) and source.unit == "row":
            assigner = Medoids(source.values[rows].astype(np.float64), numbered(k))
            if isinstance(table, DataTable):
                read = {c.name: c.cleaning for c in source.recipe.columns if c.cleaning}
                table = cleaned(table, read)
                column = table.frame.get_column if isinstance(table, FrameTable) else table.numbers
                places = numbers - 1
                centers = {name: column(name)[places] for name in source.recipe.names}
            else:
                centers = in_table_units(assigner.references, source)
        return Partition(
            self,
            source,
            assigned=points.in_input_order(found["labels"]),
            assigner=assigner,
            center_values=centers,
            sizes=found["sizes"],
            losses=found["losses"] / source.divisor,
            converged=found["converged"],
            iterations=found["passes"],
            ends=found["ends"] / source.divisor,
            starts_at_best=int((found["ends"] <= found["ends"].min() * (1 + 1e-9)).sum()),
            sample=found["sample"],
            medoids=tuple((numbers - 1).tolist()),
        )

    def _native(self, source: Source | None) -> Native:
        size, sweeps, most = self.sample, self.max_iter, 2**31 - 1
        return Native(
            "medoids",
            starts=parse_starts(self.starts, DEFAULT_STARTS),
            passes=MAX_ITER if sweeps is None else whole_number(sweeps, "max_iter", 1, most),
            sample=DEFAULT_SAMPLE if size is None else whole_number(size, "sample", 2, most),
        )

    def _nanoseconds(self, rows: int, columns: int, cuts: Sequence[int]) -> float:
        native = self._native(None)
        return 0.03 * min(rows, native.sample) ** 2 * (columns + 8) * native.starts * len(cuts)
