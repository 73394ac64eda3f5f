"""Every way to cluster a table, by name, and how to repeat one on other rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any, Self

import numpy as np

from cohortree.arguments import Vocabulary
from cohortree.cluster.arrays import Places
from cohortree.cluster.features import Features, TableOptions
from cohortree.cluster.linking import linkage
from cohortree.cluster.measuring import Distances
from cohortree.cluster.methods import METHODS, method_names
from cohortree.cluster.tree import Tree
from cohortree.errors import InputError
from cohortree.partition.centers import kmeans, kmedians
from cohortree.partition.division import DividedTree, divide
from cohortree.partition.medoids import kmedoids
from cohortree.partition.result import Partition
from cohortree.partition.two_step import twostep

PARTITIONS: dict[str, Callable[..., Partition]] = {
    "kmeans": kmeans,
    "kmedians": kmedians,
    "kmedoids": kmedoids,
    "twostep": twostep,
}
_FUNCTIONS: dict[str, Callable[..., object]] = {"divisive": divide, **PARTITIONS}
_OWN = {"divisive": "divide", "kmeans": "", "kmedians": "", "kmedoids": "pam", "twostep": ""}
_NAMES = Vocabulary("method", dict.fromkeys(METHODS, "") | _OWN, {})


def parse_method(given: object) -> str:
    """The name of a linkage, of a partition method, or "divisive"."""
    try:
        return method_names[given]
    except InputError as error:
        if str(error).startswith("Cannot use"):
            raise
    return _NAMES[given]


def require_options(method: str | None, options: dict[str, Any]) -> None:
    """Refuse an option that only other methods have, and say which."""
    own = signature(_FUNCTIONS.get(method or "", linkage)).parameters
    for name in sorted(options.keys() - own.keys() - TableOptions.__optional_keys__):
        takers = [other for other, call in _FUNCTIONS.items() if name in signature(call).parameters]
        where = ", ".join(takers) or "the linkage methods"
        raise InputError(f"`{name}` is for {where}, not for {method or 'the default method'}.")


def fit(
    data: object, method: str | None, k: int | None, options: dict[str, Any]
) -> Tree | Partition:
    """A partition into `k` clusters, or a tree that can be cut there."""
    if method in PARTITIONS:
        return PARTITIONS[method](data, k, **options)
    return divide(data, k, **options) if method == "divisive" else linkage(data, method, **options)


@dataclass(frozen=True)
class Procedure:
    """What made a result, apart from its rows and its number of clusters."""

    method: str
    options: dict[str, Any]

    @classmethod
    def of(cls, result: Tree | Partition) -> Self:
        options: dict[str, Any]
        if isinstance(result, DividedTree):
            options = {"starts": result.starts, "seed": result.seed}
        elif isinstance(result, Tree):
            options = {"beta": result.beta, "treat_as": result.treat_as, "seed": result.seed}
        else:
            options = {name: value for name, value in result.settings.items() if value is not None}
            if (
                "groups" in options
                or options.get("exclude")
                or not isinstance(options.get("init", ""), str)
            ):
                raise InputError(
                    "This start fixes the number of clusters, so no other can be tried."
                )
            options.pop("k", None)
        return cls(result.method, options)

    def fit(self, source: Features | Distances, k: int) -> Tree | Partition:
        return fit(source, self.method, k, self.options)

    def clusters(self, source: Features | Distances, counts: Sequence[int]) -> Iterator[Places]:
        """The rows' clusters, from 0, at each count."""
        if self.method in PARTITIONS:
            return (clusters_of(self.fit(source, k), k) for k in counts)
        tree = self.fit(source, max(counts))
        return (clusters_of(tree, k) for k in counts)


def clusters_of(result: Tree | Partition, k: int) -> Places:
    if isinstance(result, Partition):
        return result.assigned.astype(np.intp)
    return result.cut(k, ties="ignore").drop_nulls().to_numpy().astype(np.intp) - 1
