"""A hierarchy of clusters, and its cuts."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree.cluster.arguments import one_of, whole_number
from cohortree.errors import InputError, count, notify

Indexes = NDArray[np.uint32]


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """The result of `linkage`.

    The clustered rows are its leaves, numbered from 0 in the input's order. Step `i` joins two
    nodes into node `n_leaves + i`.
    """

    children: Indexes
    """Each step's left and right node."""
    heights: NDArray[np.float64]
    """Each step's height, on SciPy's scale."""
    sizes: Indexes
    """How many leaves each step's cluster holds."""
    order: Indexes
    """The leaves from left to right."""
    splits: Indexes
    """The place in `order` where each step's right branch begins."""
    ties: Indexes
    """Each step that a tie decided, and the place in `order` of a cluster that lost the tie."""
    n_distinct: int
    method: str
    metric: str
    seed: int
    columns: tuple[str, ...]
    weights: NDArray[np.float64] | None
    """Each leaf's frequency, if any were given."""
    used: NDArray[np.bool_] | None
    """Which rows of the input are leaves, or None if all are."""

    def __post_init__(self) -> None:
        for array in (self.children, self.heights, self.sizes, self.order, self.splits, self.ties):
            array.flags.writeable = False

    def __repr__(self) -> str:
        left_out = "" if self.used is None else f", {len(self.used) - self.n_leaves:,} left out"
        return (
            f"<Tree of {count(self.n_leaves, 'row')} ({self.n_distinct:,} distinct{left_out}) on "
            f"{count(len(self.columns), 'column')}: {self.method} linkage, {self.metric} distance>"
        )

    @property
    def n_leaves(self) -> int:
        return len(self.order)

    def cut(
        self,
        k: int | None = None,
        *,
        height: float | None = None,
        min_size: float | None = None,
        ties: str = "notice",
    ) -> pl.Series:
        """Each row's cluster, numbered from 1 left to right; null for rows that were left out.

        Args:
            k: Give exactly this many clusters.
            height: Or keep the merges at or below this height.
            min_size: Smaller clusters form the residual group 0, which does not count toward `k`.
            ties: "notice" says when ties decided the cut; "ignore" does not.
        """
        if (k is None) == (height is None):
            raise InputError("Give either k or height, such as cut(3) or cut(height=2.5).")
        ties = one_of(ties, "tie policy", ("notice", "ignore"))
        parts = self._parts_at(height) if k is None else self._parts_for(k, min_size)
        if ties == "notice" and (reason := self._tie_at(parts)):
            notify(f"Ties decided the cut at {count(k or parts, 'cluster')}: {reason}.")

        edges = self._edges(parts)
        is_cluster = np.diff(self._weight_before()[edges]) >= _least_size(min_size)
        numbers = np.cumsum(is_cluster, dtype=np.int32) * is_cluster
        labels = np.empty(self.n_leaves, np.int32)
        labels[self.order] = np.repeat(numbers, np.diff(edges))
        name = f"k{is_cluster.sum()}"
        if self.used is None:
            return pl.Series(name, labels)
        in_place = np.zeros(len(self.used), np.int32)
        in_place[self.used] = labels
        return pl.Series(name, in_place).scatter(np.flatnonzero(~self.used), None)

    def cut_height(self, k: int, min_size: float | None = None) -> float:
        """The height of the highest merge that the cut into `k` clusters keeps."""
        kept = self.n_leaves - self._parts_for(k, min_size)
        return float(self.heights[kept - 1]) if kept else 0.0

    def is_tied(self, k: int, min_size: float | None = None) -> bool:
        """Whether a tie put some rows on one side of the cut rather than the other."""
        return self._tie_at(self._parts_for(k, min_size)) is not None

    def to_scipy(self) -> NDArray[np.float64]:
        """The linkage matrix that `scipy.cluster.hierarchy` takes, over the clustered rows."""
        matrix = np.empty((len(self.heights), 4))
        np.minimum(*self.children.T, out=matrix[:, 0])
        np.maximum(*self.children.T, out=matrix[:, 1])
        matrix[:, 2], matrix[:, 3] = self.heights, self.sizes
        return matrix

    def _parts_at(self, height: object) -> int:
        if not isinstance(height, Real) or math.isnan(height):
            raise InputError(f"height must be a number, not {height!r}.")
        return self.n_leaves - int(np.searchsorted(self.heights, float(height), side="right"))

    def _parts_for(self, k: int, min_size: float | None) -> int:
        """Into how many parts the tree must be cut for `k` of them to be large enough."""
        k = whole_number(k, "k", 1, self.n_leaves)
        if min_size is None:
            return k
        leaves = np.concatenate([np.ones(self.n_leaves, np.uint32), self.sizes])[self.children]
        before = self._weight_before()
        left = before[self.splits] - before[self.splits - leaves[:, 0]]
        right = before[self.splits + leaves[:, 1]] - before[self.splits]
        least = _least_size(min_size)
        gained = (left >= least).astype(int) + (right >= least) - (left + right >= least)
        large = np.cumsum(np.concatenate([[before[-1] >= least], gained[::-1]]))
        if large.max() < k:
            raise InputError(
                f"No cut gives {count(k, 'cluster')} of at least {min_size:,}; "
                f"the most is {large.max():,}. Lower k or min_size."
            )
        return int(np.argmax(large == k)) + 1

    def _edges(self, parts: int) -> NDArray[np.int64]:
        """The places in `order` where parts begin, and then the end."""
        inner = np.sort(self.splits[self.n_leaves - parts :])
        return np.concatenate([[0], inner, [self.n_leaves]])

    def _weight_before(self) -> NDArray[np.float64]:
        """The total weight to the left of each place in `order`, and then the whole weight."""
        if self.weights is None:
            return np.arange(self.n_leaves + 1.0)
        return np.concatenate([[0.0], np.cumsum(self.weights[self.order])])

    def _tie_at(self, parts: int) -> str | None:
        kept = self.n_leaves - parts
        if 0 < kept < len(self.heights) and (level := self.heights[kept]) == self.heights[kept - 1]:
            more = self.n_leaves - np.searchsorted(self.heights, level, side="left")
            fewer = self.n_leaves - np.searchsorted(self.heights, level, side="right")
            return f"merges at one height lead from {more:,} clusters straight to {fewer:,}"
        steps, rivals = self.ties[self.ties[:, 0] < kept].T
        part_of = self._edges(parts).searchsorted
        crossing = (part_of(self.splits[steps], "right") != part_of(rivals, "right")).sum()
        if crossing:
            return (
                f"{count(crossing, 'merge')} could as well have gone to another of the clusters, "
                "so another seed may give other clusters"
            )
        return None


def _least_size(min_size: object) -> float:
    if min_size is None:
        return 0.0
    if not isinstance(min_size, Real) or not float(min_size) >= 0:
        raise InputError(f"min_size must be a number that is not negative, not {min_size!r}.")
    return float(min_size)
