"""A hierarchy of clusters, with what it was built from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree import _core, runtime
from cohortree.arguments import is_several, one_of, real_number
from cohortree.cluster import cuts, exports, styles
from cohortree.cluster.arrays import Floats, Indexes, Mask, Places, row_numbers
from cohortree.cluster.dendrogram import Dendrogram
from cohortree.cluster.features import Features
from cohortree.cluster.measuring import Distances
from cohortree.cluster.methods import METHODS
from cohortree.cluster.pairs import condensed_distances
from cohortree.cluster.recipe import Recipe
from cohortree.cluster.rows import beside, in_place, names_of_rows, row_index
from cohortree.cluster.tables import FrameTable, as_table
from cohortree.errors import InputError, TooLargeError, count
from cohortree.io import as_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cohortree.partition.model import Model


# Building the tree again takes a moment at most, up to this many leaves.
_MOST_RESEEDED, _OTHER_SEEDS = 5000, 4


class CutOptions(TypedDict, total=False):
    """The options that `Tree.cut` describes."""

    height: float | None
    min_size: float | None
    ties: str
    style: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Dendrogram):
    """The result of `linkage`.

    The clustered rows are its leaves, numbered from 0 in the input's order. Step `i` joins two
    nodes into node `n_leaves + i`. A `style` is "scipy", "stata" or "spss".
    """

    n_distinct: int
    method: str
    metric: str
    beta: float | None
    treat_as: str | None
    tie_rule: str
    seed: int
    ceiling: float | None
    """If the metric is a similarity s, the c for which its distance is c - s."""
    used: Mask | None
    """Which rows of the input are leaves, or None if all are."""
    row_names: tuple[str, ...] | None
    """A name for each row of the input."""
    source: Features | Distances
    """The prepared rows, or else the matrix, that the tree was built from."""

    def __repr__(self) -> str:
        notes = [f"{self.n_distinct:,} distinct"]
        if self.used is not None:
            notes.append(f"{len(self.used) - self.n_leaves:,} left out")
        leaves = f"{count(self.n_leaves, 'row')} ({', '.join(notes)})"
        if self.unit == "column":
            leaves = count(self.n_leaves, "column")
        elif self.columns:
            leaves += f" on {count(len(self.columns), 'column')}"
        choices = [f"{self.method} linkage", f"{self.metric} distance"]
        if self.recipe and self.recipe.scale:
            choices.append(f"scale {self.recipe.scale} by {self.recipe.scale_by}")
        if reversals := len(self.reversals):
            choices.append(count(reversals, "reversal"))
        return f"<Tree of {leaves}: {', '.join(choices)}>"

    def _repr_html_(self) -> str:
        from cohortree.report.cluster import plots

        return plots.notebook_card(self)

    @property
    def recipe(self) -> Recipe | None:
        """The columns' kinds, coding and scaling, if the tree came from a table."""
        return self.source.recipe if isinstance(self.source, Features) else None

    @property
    def unit(self) -> str:
        """What each leaf is in the input: a "row" or a "column"."""
        return self.source.unit if isinstance(self.source, Features) else "row"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.recipe.names if self.recipe else ()

    @property
    def names(self) -> list[str]:
        """The name of each leaf, or else its row's number in the input, from 1."""
        return names_of_rows(self.row_names, self._row_numbers())

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments with which `linkage` builds this tree, those that it chose among them."""
        arguments: dict[str, Any] = {"method": self.method, "metric": self.metric}
        if isinstance(self.source, Features):
            arguments |= self.source.options
        elif self.weights is not None:
            arguments["weights"] = self._in_place(self.weights).to_numpy()
        arguments |= {"beta": self.beta, "treat_as": self.treat_as}
        arguments |= {"ties": "spss"} if self.tie_rule == "spss" else {"seed": self.seed}
        return {name: value for name, value in arguments.items() if value is not None}

    @cached_property
    def alternatives(self) -> tuple[Dendrogram, ...]:
        """The trees of a few other seeds, if this one is small and shows signs of ties.

        A tie deep inside one cluster can change the merges above it, which only a new tree shows.
        """
        from cohortree.cluster.linking import reseeded

        # Single linkage's clusters at a height are the same however its ties fall.
        if self.n_leaves > _MOST_RESEEDED or self.method == "single" or self.method not in METHODS:
            return ()
        has_ties = len(self.ties) or (np.diff(self.heights[self.heights > 0]) == 0).any()
        if not has_ties or (isinstance(self.source, Features) and self.source.has_changed):
            return ()
        return tuple(reseeded(self, self.seed ^ step) for step in range(1, _OTHER_SEEDS + 1))

    @overload
    def cut(self, k: int | None = None, **options: Unpack[CutOptions]) -> pl.Series: ...
    @overload
    def cut(self, k: Iterable[int], **options: Unpack[CutOptions]) -> pl.DataFrame: ...
    def cut(
        self,
        k: int | Iterable[int] | None = None,
        *,
        height: float | None = None,
        min_size: float | None = None,
        ties: str = "notice",
        style: str | None = None,
    ) -> pl.Series | pl.DataFrame:
        """Each row's cluster, numbered from 1 left to right; null for rows that were left out.

        Args:
            k: Give exactly this many clusters. Several counts give a frame, a column for each.
            height: Or keep the merges at or below this height.
            min_size: Smaller clusters form the residual group 0, which does not count toward `k`.
            ties: "notice" says when ties decided the cut, and "ignore" does not. Where merges of
                one height allow no cut at `k`, "error" refuses, "skip" leaves that count out,
                and "fewer" and "more" take the nearest count that they do allow.
            style: Number the clusters, and read `height`, as that program does.
        """
        if (k is None) == (height is None):
            raise InputError("Give either k or height, such as cut(3) or cut(height=2.5).")
        policy, style = one_of(ties, "tie policy", cuts.TIE_POLICIES), styles.parse_style(style)
        sequence = styles.numbering(style, self.method, self)

        def column(wanted: Any, policy: str) -> pl.Series | None:
            parts = self.parts(wanted, height, min_size, style)
            if (settled := cuts.settle_ties(self, parts, wanted or parts, policy)) is None:
                return None
            labels = cuts.labels(self, settled, min_size, sequence)
            return self._in_place(labels).alias(f"k{wanted or labels.max()}")

        if is_several(k):
            found = (column(wanted, policy) for wanted in k)
            return pl.DataFrame({labels.name: labels for labels in found if labels is not None})
        labels = column(k, "error" if policy == "skip" else policy)
        assert labels is not None
        return labels

    def membership(
        self,
        k: int | Iterable[int] | None = None,
        data: object = None,
        **options: Unpack[CutOptions],
    ) -> pl.DataFrame:
        """The cuts, beside the table `data` or else beside each row's number and name.

        A cut whose name the table already uses gets a suffix, as in `k3_2`.
        """
        frame = self.index()
        if data is not None:
            table = as_table(data)
            frame = table.frame if isinstance(table, FrameTable) else as_frame(np.asanyarray(data))
        return beside(frame, pl.DataFrame(self.cut(k, **options)))

    def index(self) -> pl.DataFrame:
        """The number of each row of the input, and its name if it has one."""
        length = self.n_leaves if self.used is None else len(self.used)
        return row_index(self.row_names, length)

    def most_clusters(self, min_size: float | None = None) -> int:
        """The largest `k` that a cut with this `min_size` can have."""
        return int(cuts.clusters_by_parts(self, min_size).max())

    def parts(
        self, k: object, height: object, min_size: float | None, style: str | None = None
    ) -> int:
        """How many branches a cut leaves, those below `min_size` among them."""
        if height is None:
            return cuts.parts_for_count(self, k, min_size)
        sign = -1 if styles.shows_similarities(style, self.method, self.ceiling) else 1
        level = sign * real_number(height, "height")
        return cuts.parts_at_height(sign * self.heights_as(style), level)

    def names_of(self, leaves: Indexes) -> list[str]:
        """The `names` of some leaves."""
        return names_of_rows(self.row_names, self._row_numbers()[leaves])

    def model(
        self, k: int | None = None, *, rule: str | None = None, **options: Unpack[CutOptions]
    ) -> "Model":
        """A rule that gives new rows a cluster of this cut. It need not reproduce the cut.

        Args:
            k: The cut, as for `cut`.
            rule: A row goes to the nearest "centroid", the nearest "medoid", or the cluster of the
                "nearest" clustered row; or it goes down the "splits", each time to the nearer mean.
                Default: "splits" for `divide`, "nearest" for single linkage, and otherwise
                "centroid" if the metric is Euclidean, or else "medoid".
            options: As for `cut`.
        """
        from cohortree.partition.tree_models import tree_model

        return tree_model(self, k, rule, dict(options))

    def predict(
        self,
        data: object,
        k: int | None = None,
        *,
        rule: str | None = None,
        **options: Unpack[CutOptions],
    ) -> pl.Series:
        """The cluster of each new row, by the rule of `model`."""
        return self.model(k, rule=rule, **options).predict(data)

    def cut_height(self, k: int, min_size: float | None = None) -> float:
        """The height of the highest merge that the cut into `k` clusters keeps."""
        kept = self.n_leaves - cuts.parts_for_count(self, k, min_size)
        return float(self.heights[:kept].max(initial=0))

    def is_tied(self, k: int, min_size: float | None = None) -> bool:
        """Whether a tie put some rows on one side of the cut rather than the other."""
        return cuts.tie_at(self, cuts.parts_for_count(self, k, min_size)) is not None

    def heights_as(self, style: str | None) -> Floats:
        """Each step's height as that program states it."""
        return styles.heights(styles.parse_style(style), self.method, self.ceiling, self.heights)

    def reordered(self, order: str) -> Self:
        """The same tree with its leaves laid out in a style, or in the "optimal" order.

        The optimal order has the least sum of distances between neighboring leaves.
        """
        if (order := one_of(order, "order", ("optimal", *styles.STYLES))) != "optimal":
            return self.flipped(styles.flips(order, self.method, self))
        if self.n_leaves < 3:
            return self
        # The engine would refuse too, but only once the distances had been worked out.
        if self.n_leaves > (most := _core.MAX_ORDERED_LEAVES):
            raise TooLargeError(
                f"Leaves can be ordered for {most:,} rows at most, and the tree has "
                f"{self.n_leaves:,}. Keep its usual order."
            )
        _core.check_memory(20 * self.n_leaves**2, "Ordering the leaves")
        job = runtime.job("Ordering the leaves")
        return self.flipped(_core.optimal_flips(job, self._condensed(), self.children))

    def schedule(self, style: str | None = None) -> pl.DataFrame:
        """The steps in SPSS's columns, with coefficients in a style. Rows count from 1."""
        return exports.schedule(self, self.heights_as(style), self._row_numbers())

    def leaves(self, style: str | None = None) -> pl.DataFrame:
        """The leaves from left to right, with the stage and height that join each to the next."""
        tree = self if styles.parse_style(style) is None else self.reordered(str(style))
        return exports.leaves(tree, self.heights_as(style), self._row_numbers(), self.names)

    def to_newick(self) -> str:
        """The tree in the Newick format, which phylogenetic programs read."""
        return exports.newick(self, self.names)

    def cophenetic(self) -> Distances:
        """For each pair of rows, the height at which they first share a cluster."""
        job = runtime.job("Measuring cophenetic distances")
        condensed = _core.cophenetic(job, self.order, self.splits, self.heights)
        return Distances(condensed, row_names=self.row_names, used=self.used)

    def cophenetic_correlation(self) -> float:
        """How well the tree keeps the distances, as Pearson's r. NaN if either has no spread."""
        source, job = self.source, runtime.job("Comparing the tree with the distances")
        shape = self.order, self.splits, self.heights, self.weights
        if isinstance(source, Features) and not source.needs_matrix:
            values = source.unchanged().values
            return _core.cophenetic_correlation(job, values, source.measure(), *shape)
        return _core.cophenetic_correlation(job, self._condensed(), None, *shape)

    def plot(
        self,
        k: int | None = None,
        *,
        height: float | None = None,
        min_size: float | None = None,
        style: str | None = None,
        orientation: str = "vertical",
        max_leaves: int | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the dendrogram. Its tips stand at 0, 1, 2, ... and its merges at their heights.

        Args:
            k: Color and number the clusters of this cut, and draw its line.
            height: Or those of the cut at this height.
            min_size: As for `cut`. The residual group is gray.
            style: Take the heights, the leaves' order and the numbers from that program.
            orientation: "vertical" has the leaves below, and "horizontal" on the left.
            max_leaves: Show only so many of the top branches. Default: all the leaves if their
                labels fit, and otherwise 40.
            ax: The matplotlib axes to draw on. Default: a new figure's.
        """
        from cohortree.report.cluster import plots

        return plots.plot_dendrogram(self, k, height, min_size, style, orientation, max_leaves, ax)

    def plot_icicle(
        self,
        k: int | None = None,
        *,
        height: float | None = None,
        min_size: float | None = None,
        style: str | None = None,
        max_leaves: int | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw who is with whom at each number of clusters. The options are those of `plot`."""
        from cohortree.report.cluster import plots

        return plots.plot_icicle(self, k, height, min_size, style, max_leaves, ax)

    def plot_heat_map(
        self,
        k: int | None = None,
        *,
        height: float | None = None,
        min_size: float | None = None,
        style: str | None = None,
        cluster_columns: bool = True,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the values that were clustered, beside this tree and below one of the columns.

        `cluster_columns=False` keeps the columns in their order. The rest is as for `plot`.
        """
        from cohortree.report.cluster import plots

        return plots.plot_heat_map(self, k, height, min_size, style, cluster_columns, ax)

    def _condensed(self) -> Floats:
        if isinstance(self.source, Distances):
            return self.source.condensed
        return condensed_distances(self.source.unchanged())

    def _row_numbers(self) -> Places:
        return row_numbers(self.used, self.n_leaves)

    def _in_place(self, by_leaf: NDArray[Any]) -> pl.Series:
        return in_place(by_leaf, self.used)
