"""How a result was clustered, as plain data that the engine reads."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

from cohortree import _core
from cohortree.cluster import Tree
from cohortree.cluster.arrays import Floats
from cohortree.cluster.features import Features
from cohortree.cluster.linking import is_squared
from cohortree.cluster.methods import DEFAULT_BETA
from cohortree.cluster.metrics import Metric
from cohortree.cluster.pairs import condensed_distances
from cohortree.partition import Partition, centers, division, medoids

_EUCLIDEAN = Metric("euclidean")
_FOR_AMOUNTS = ("chi_square", "phi_square", "braycurtis", "canberra")
_NANOSECONDS_A_PAIR = {"ward": 0.04, "single": 0.02, "centroid": 0.05, "median": 0.05, "diana": 0.8}
_STARTS = {
    "divisive": division.DEFAULT_STARTS,
    "kmeans": centers.DEFAULT_STARTS,
    "kmedians": centers.DEFAULT_STARTS,
    "kmedoids": medoids.DEFAULT_STARTS,
}


@dataclass(frozen=True, eq=False)
class Procedure:
    """A method, its measure and the cuts that are wanted.

    Attributes:
        cuts: The numbers of clusters, ascending.
        kinds: The kind of each clustered column.
        distances: The condensed matrix, if there are no rows that the engine could measure.
        squared: Whether the distances are already the squares that the method works on.
        given_starts: The starts of a search, if they are not the method's default.
    """

    method: str
    cuts: tuple[int, ...]
    min_size: float = 0.0
    metric: Metric = _EUCLIDEAN
    column_weights: list[float] | None = None
    kinds: list[str] = field(default_factory=list)
    distances: Floats | None = None
    beta: float = DEFAULT_BETA
    squared: bool = False
    given_starts: int | None = None
    sample: int = medoids.DEFAULT_SAMPLE

    @classmethod
    def of(cls, result: Tree | Partition, cuts: tuple[int, ...], min_size: float | None) -> Self:
        source = result.source
        made = cls(
            result.method, cuts, min_size or 0.0, given_starts=getattr(result, "starts", None)
        )
        if isinstance(result, Partition):
            made = replace(made, sample=result.settings.get("sample") or made.sample)
        else:
            beta = made.beta if result.beta is None else result.beta
            squared = is_squared(source, result.method, result.treat_as)
            made = replace(made, beta=beta, squared=squared)
        if not isinstance(source, Features):
            return replace(made, distances=source.condensed)
        if source.needs_matrix:
            return replace(made, distances=condensed_distances(source.unchanged()))
        weights = source.column_weights
        return replace(
            made,
            metric=source.metric,
            column_weights=None if weights is None else weights.tolist(),
            kinds=[column.kind for column in source.recipe.columns if source.unit == "row"],
        )

    @property
    def measure(self) -> _core.Measure:
        return _core.Measure(
            self.metric.kernel,
            p=self.metric.p or 2.0,
            r=self.metric.r or 2.0,
            column_weights=self.column_weights,
            asymmetric=[kind == "asymmetric" for kind in self.kinds],
        )

    @property
    def is_category(self) -> list[bool]:
        return [kind != "numeric" for kind in self.kinds]

    @property
    def starts(self) -> int:
        return self.given_starts or _STARTS.get(self.method, 1)

    @property
    def passes(self) -> int:
        return medoids.MAX_ITER if self.method == "kmedoids" else centers.MAX_ITER

    @property
    def takes_negatives(self) -> bool:
        return self.metric.name not in _FOR_AMOUNTS

    def as_ward(self) -> Self:
        """Ward's method on the same columns and cuts."""
        return replace(self, method="ward", metric=_EUCLIDEAN, squared=False)

    def seconds(self, distinct: int, columns: int) -> float:
        """Roughly how long one clustering keeps a core busy. A formula, so that results repeat."""
        values, pairs = distinct * (columns + 8), distinct**2 * (columns + 8)
        if self.method == "divisive":
            work = 30 * values * math.log2(2 * self.cuts[-1])
        elif self.method in ("kmeans", "kmedians"):
            slowness = 3 if self.method == "kmeans" else 25
            work = slowness * values * self.starts * sum(k + 8 for k in self.cuts)
        elif self.method == "kmedoids":
            work = 0.03 * pairs * min(1, self.sample / distinct) ** 2 * self.starts * len(self.cuts)
        elif self.method == "twostep":
            work = 500 * values + 1e6 * columns
        else:
            work = 40 * values + pairs * _NANOSECONDS_A_PAIR.get(self.method, 0.2)
        return 1e-4 + 1e-9 * work
