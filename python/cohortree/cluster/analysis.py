"""All that `cohortree cluster` works out for one file."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cohortree.cluster import styles
from cohortree.cluster.arguments import one_of
from cohortree.cluster.linking import linkage
from cohortree.cluster.profiles import AGREEMENT, Profile, profile
from cohortree.cluster.recipe import Recipe
from cohortree.cluster.source import Source
from cohortree.cluster.tree import Tree, beside
from cohortree.errors import CohortreeWarning, InputError

DEFAULT_COUNTS = range(2, 7)


@dataclass(frozen=True)
class Request:
    """What to make of the tree. The options are those of `Tree.cut` and `Tree.reordered`.

    Attributes:
        counts: The numbers of clusters to cut into. Default: `DEFAULT_COUNTS`.
        describe: Further columns to compare the clusters on.
    """

    counts: Sequence[int] = ()
    height: float | None = None
    min_size: float | None = None
    cut_ties: str = "notice"
    style: str | None = None
    order: str | None = None
    describe: Sequence[str] = ()
    agreement: float = AGREEMENT


@dataclass(frozen=True, eq=False)
class Analysis:
    """A file's clusters.

    Attributes:
        cuts: Each row's cluster at each cut, in columns such as `k3`.
        labels: The one of those cuts that is drawn and profiled.
        profile: How its clusters differ, if they are rows of a table.
    """

    source: Source
    request: Request
    tree: Tree
    cuts: pl.DataFrame
    labels: pl.Series
    profile: Profile | None

    @property
    def k(self) -> int:
        return _count(self.labels)

    def membership(self) -> pl.DataFrame:
        """The cuts beside the input's rows, or else beside the names of what was clustered."""
        return beside(self.source.table.frame if self.profile else self.tree.index(), self.cuts)

    @cached_property
    def sizes(self) -> pl.DataFrame:
        """How many rows each cluster of each cut has, and their total weight if any."""
        weights = self.tree.weights
        totals = [pl.len().alias("rows"), *([] if weights is None else [pl.sum("weight")])]
        return pl.concat(
            pl.DataFrame({"cluster": cut.drop_nulls(), "weight": weights})
            .group_by("cluster")
            .agg(totals)
            .sort("cluster")
            .select(pl.lit(cut.name).alias("cut"), pl.all())
            for cut in self.cuts
        )


def analyze(source: Source, request: Request, options: Mapping[str, Any]) -> Analysis:
    """Cluster a file, given the `options` of `linkage`. Numeric columns become z-scores."""
    if request.counts and request.height is not None:
        raise InputError("Give either `k` or `height`, not both.")
    if styles.parse_style(request.style) and request.order:
        raise InputError("A `style` has a leaf order of its own; drop `order`.")
    given: dict[str, Any] = {"scale": None if source.matrix else "auto", **options}
    tree = linkage(source.data(), **given)
    if request.order:
        tree = tree.reordered(one_of(request.order, "order", ["optimal"]))
    cuts = _cuts(tree, request)
    labels = max(cuts, key=lambda cut: _clearance(tree, cut, request))
    is_of_rows = tree.recipe and tree.unit == "row"
    if request.describe and not is_of_rows:
        raise InputError("`describe` is for clusters of a table's rows.")
    found = None
    if tree.recipe and is_of_rows:
        found = profile_clusters(source, tree.recipe, labels, request.describe, options)
    return Analysis(source, request, tree, cuts, labels, found)


def profile_clusters(
    source: Source,
    recipe: Recipe,
    labels: pl.Series,
    describe: Sequence[str],
    options: Mapping[str, Any],
) -> Profile:
    """Compare the clusters on the clustered columns, taken as they were for clustering."""
    table, weights = source.table, options.get("weights")
    are_whole = weights is None or not (table.numbers(table.match(weights)[0]) % 1 > 0).any()
    with warnings.catch_warnings():
        # Clustering has already told of the rows that it left out.
        warnings.simplefilter("ignore", CohortreeWarning)
        return profile(
            table,
            labels,
            columns=list(dict.fromkeys([*recipe.names, *table.match(describe)])),
            kinds={
                c.name: c.categories or () if c.kind == "ordinal" else c.kind
                for c in recipe.columns
            },
            present={c.name: c.present for c in recipe.columns if c.present} or None,
            weights=weights if are_whole else None,
            survey_weights=None if are_whole else weights,
            clustered=recipe.names,
        )


def _cuts(tree: Tree, request: Request) -> pl.DataFrame:
    how: dict[str, Any] = {"min_size": request.min_size, "style": request.style}
    how["ties"] = request.cut_ties
    if request.height is not None:
        return pl.DataFrame(tree.cut(height=request.height, **how))
    counts = request.counts
    if not counts:
        most = min(tree.n_distinct, tree.most_clusters(request.min_size))
        counts = [k for k in DEFAULT_COUNTS if k <= most] or [1]
    cuts = pl.DataFrame(tree.cut(counts, **how))
    if not cuts.width:
        raise InputError("Ties allow none of these cuts. Choose cut_ties='fewer' or 'more'.")
    return cuts


def _count(labels: pl.Series) -> int:
    return int(labels.drop_nulls().to_numpy().max())


def _clearance(tree: Tree, cut: pl.Series, request: Request) -> float:
    """The share of the next merge's height by which it clears the last merge that the cut keeps."""
    if request.height is not None or (k := _count(cut)) < 2:
        return 0.0
    kept = tree.n_leaves - tree.parts(k, None, request.min_size)
    below, above = np.max(tree.heights[:kept], initial=0), tree.heights[kept]
    # Rows that are merely distinct from each other clear a height of 0, but are no clusters.
    return float(1 - below / above) if below > 0 and above > 0 else 0.0
