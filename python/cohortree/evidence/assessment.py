"""The nulls and the stability checks for any clustering."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass

import polars as pl

from cohortree.cluster import Tree
from cohortree.errors import count
from cohortree.evidence import tables
from cohortree.evidence.checks import affordable_replicates, replicate_count, run_checks
from cohortree.evidence.results import trial_of
from cohortree.partition import Partition

_USUAL_SECONDS, _MOST_SECONDS = 4.0, 10.0


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """How far to believe a clustering. The result of `assess`.

    Attributes:
        structure: For each cut, the variance explained against each null, with p.
        stability: For each cut, its agreement with other seeds and with resamples.
        clusters: Each cluster's Jaccard stability, beside that of null clusters.
        certainty: For each row of the input, how often resamples keep it in its cluster.
        replicates: How many were run of each null and of the bootstrap.
    """

    structure: pl.DataFrame
    stability: pl.DataFrame
    clusters: pl.DataFrame
    certainty: pl.DataFrame
    replicates: int

    def findings(self) -> list[str]:
        """What holds up and what does not, in plain sentences."""
        from cohortree.report.evidence.verdicts import verdicts

        return [verdict.text for verdict in verdicts(self.structure, self.clusters)]

    def __repr__(self) -> str:
        lines = [f"Assessment, from {count(self.replicates, 'replicate')}", *self.findings()]
        return "\n  ".join(lines)

    def _repr_html_(self) -> str:
        from cohortree.report.notebook import card

        return card(self, self.findings(), self.structure)


def assess(
    result: Tree | Partition,
    k: int | Iterable[int] | None = None,
    *,
    replicates: int | None = None,
    min_size: float | None = None,
    shuffle: bool = True,
    seed: int = 0,
    executor: Executor | None = None,
) -> Assessment:
    """Test a clustering against two nulls, and measure how stable its clusters are.

    Args:
        result: A tree, or a partition such as `kmeans` gives.
        k: Where to cut a tree: a count or several. The smallest is the primary test.
        replicates: How many of each null and of the bootstrap. Default: 200, or fewer for large
            data, with a notice.
        min_size: As in `Tree.cut`.
        shuffle: Whether to run the first null, which asks only if the columns go together.
        seed: For the draws.
        executor: Runs the replicates, with the same results as this process would give.
    """
    asked = None if replicates is None else replicate_count(replicates)
    trial, places = trial_of(result, k, min_size, seed)
    if asked is None:
        asked = affordable_replicates(trial, _USUAL_SECONDS, _MOST_SECONDS)
    checks = run_checks(trial, asked, executor, shuffle=shuffle)

    return Assessment(
        tables.structure_table(checks),
        tables.stability_table(checks),
        tables.cluster_stability(checks),
        tables.certainty(checks).select(pl.all().gather(places)),
        asked,
    )
