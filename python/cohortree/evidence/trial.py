"""A clustering in the form that the engine can repeat, and the outcomes of repeating it."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree import _core, runtime
from cohortree.cluster.arrays import Floats, Indexes, Places, Values
from cohortree.errors import InputError
from cohortree.evidence.design import Design
from cohortree.evidence.procedure import Procedure
from cohortree.executors import gather

Draw = Literal["observed", "repeat", "reseed", "resample", "shuffle", "continuum"]

_MOST_TASKS = 64
_FEWEST_IN_TASK = 5


@dataclass(frozen=True, eq=False)
class Trial:
    """Rows, in an order that depends only on what they hold, with their clusters.

    Attributes:
        values: Doubles or bytes. An unordered category has a 0/1 column for each level.
        blocks: The columns, with those that belong to one variable together.
        sources: For each clustered column: its position, the column of the clustered table that it
            adds to, and its multiplier, which turns a level's 1 into the level's code.
        column_weights: Each column's weight in the variance explained.
        weights: How many times each row counts in the clustering.
        labels: A row for each of the procedure's cuts.
        design: Shapes the resamples and weighs the totals.
        tally: "totals" sums each column in each cluster, and "tests" adds Rao-Scott statistics.
    """

    values: Values
    blocks: list[list[int]]
    sources: list[tuple[int, int, float]]
    column_weights: Floats
    weights: Floats | None
    procedure: Procedure
    labels: NDArray[np.uint16]
    seed: int
    design: Design | None = None
    tally: Literal["nothing", "totals", "tests"] = "nothing"

    @property
    def cuts(self) -> tuple[int, ...]:
        return self.procedure.cuts

    @cached_property
    def patterns(self) -> Places:
        """For each row, the first that is the same in the clustered columns."""
        clustered = pl.DataFrame(
            self.values[:, [source[0] for source in self.sources]], orient="row"
        )
        first = clustered.with_row_index().select(pl.col("index").min().over(clustered.columns))
        return first.to_series().to_numpy().astype(np.intp)

    @property
    def distinct(self) -> int:
        return int((self.patterns == np.arange(len(self.values))).sum())

    def run(
        self,
        draw: Draw,
        count: int = 1,
        *,
        stage: str = "Clustering",
        population: object = None,
        executor: Executor | None = None,
    ) -> "Outcomes":
        """Replicates 0 to `count` - 1, with the same bits here or on any executor."""
        cells = sum(k + 1 for k in self.cuts) * (
            2 if self.tally == "nothing" else 2 * self.values.shape[1] + 3
        )
        _core.check_memory(24.0 * count * cells, f"the results of {count:,} replicates")
        if executor is None:
            batches = [_batch(self, draw, population, 0, count, stage)]
        else:
            step = max(_FEWEST_IN_TASK, -(-count // _MOST_TASKS))
            spans = pairwise([*range(0, count, step), count])
            tasks = [(self, draw, population, *span) for span in spans]
            batches = gather(executor, _batch_on_one_thread, tasks, stage)
        return Outcomes.joined(batches, self.cuts, count)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Replicates, a row for each. What is by cluster has labels 0 to k of each cut in turn.

    Attributes:
        explained: The share of variance explained, by cut.
        agreement: The adjusted Rand index, by cut, against the clusters that `jaccard` is of.
        jaccard: How well each of the trial's clusters is found again. For null data, how well each
            null cluster is found again in a resample, or NaN if that data was not resampled.
        sizes: The rows in each of the replicate's clusters.
        totals: By cluster, the weighted total of each column and then of the weights.
        statistics: By cluster and column, Rao and Scott's F.
        drawn: How many of the resamples hold each row.
        kept: By cut, in how many of those the row is in the cluster that best matches its own.
    """

    cuts: tuple[int, ...]
    explained: Floats
    agreement: Floats
    jaccard: Floats
    sizes: Floats
    totals: Floats
    statistics: Floats
    drawn: Indexes
    kept: Indexes

    @classmethod
    def joined(cls, batches: list[dict[str, Floats]], cuts: tuple[int, ...], count: int) -> Self:
        def stacked(name: str, *shape: int) -> Floats:
            flat = np.concatenate([batch[name] for batch in batches])
            return flat.reshape(count, *shape, len(flat) // (count * max(shape, default=1)))

        def added(name: str) -> Indexes:
            return np.add.reduce([batch[name] for batch in batches], dtype=np.uint32)  # type: ignore[no-any-return]

        clusters, drawn = sum(k + 1 for k in cuts), added("drawn")
        return cls(
            cuts,
            explained=stacked("explained"),
            agreement=stacked("agreement"),
            jaccard=stacked("jaccard"),
            sizes=stacked("sizes"),
            totals=stacked("totals", clusters),
            statistics=stacked("statistics", clusters),
            drawn=drawn,
            kept=added("kept").reshape(len(cuts), len(drawn)),
        )

    def clusters(self, k: int) -> slice:
        """Where the clusters of one cut are."""
        start = sum(cut + 1 for cut in self.cuts if cut < k)
        return slice(start, start + k + 1)


def _batch(
    trial: Trial, draw: Draw, population: object, start: int, stop: int, stage: str = "Clustering"
) -> dict[str, Floats]:
    try:
        return _core.replicate(runtime.job(stage), trial, draw, population, start, stop)
    except _core.UndefinedDistanceError:
        raise NoDistanceError(
            "Two of the rows drawn have no distance under this measure."
        ) from None


def _batch_on_one_thread(
    trial: Trial, draw: Draw, population: object, start: int, stop: int
) -> dict[str, Floats]:
    """The executor decides how many tasks share a machine's cores."""
    with runtime.settings(threads=1):
        return _batch(trial, draw, population, start, stop)


class NoDistanceError(InputError):
    """Null data can hold rows that the real data lacks, such as a row of zeros under cosine."""
