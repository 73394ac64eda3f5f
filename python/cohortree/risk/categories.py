"""Risk categories: whole clusters grouped by score, and how the exposure spreads over them."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree.risk.loading import PlanLike, load_plan
from cohortree.risk.plan import Categories

FIXED = "fixed"
"""The scheme that cuts at the plan's own scores. The others are named as "3 groups"."""

_CATEGORY = ("k", "scheme", "category")


def categorize_clusters(plan: PlanLike, clusters: pl.DataFrame) -> pl.DataFrame:
    """Each cluster's risk category, from 1 for the lowest scores, under each scheme at each cut.

    Clusters with equal scores stay together, so a cut with fewer distinct scores than a scheme
    has groups does not get that scheme.
    """
    settings = load_plan(plan).categories
    rows = []
    for (k,), cut in clusters.group_by("k", maintain_order=True):
        for scheme, categories in _schemes(cut, settings):
            members = cut.select("cluster", "size", "risk_score", "mean_factors").iter_rows()
            rows += [(k, scheme, int(c), *row) for c, row in zip(categories, members, strict=True)]
    schema = {"k": int, "scheme": str, "category": int, "cluster": int, "size": int}
    return pl.DataFrame(rows, schema | {"risk_score": float, "mean_factors": float}, orient="row")


def summarize_categories(categorized: pl.DataFrame) -> pl.DataFrame:
    """Each category's range of scores, its size, and its people's mean count of factors."""
    size = pl.col("size")
    return (
        _in_category_order(categorized)
        .group_by(_CATEGORY, maintain_order=True)
        .agg(
            size.sum(),
            lowest_score=pl.col("risk_score").min(),
            highest_score=pl.col("risk_score").max(),
            clusters=pl.len().cast(pl.Int64),
            mean_factors=(pl.col("mean_factors") * size).round().sum() / size.sum(),
        )
        .with_columns(share=size / size.sum().over("k", "scheme"))
    )


def exposure_by_category(categorized: pl.DataFrame, profiles: pl.DataFrame) -> pl.DataFrame:
    """The share of each exposure level's people that falls in each risk category."""
    levels = profiles.drop_nulls("level").select("k", "cluster", "level", "people")
    people = pl.col("people")
    return (
        _in_category_order(categorized)
        .join(levels, on=["k", "cluster"], maintain_order="left_right")
        .group_by(*_CATEGORY, "level", maintain_order=True)
        .agg(people.sum())
        .with_columns(
            share=people / people.sum().over("k", "scheme", "level"),
            share_of_category=people / people.sum().over(_CATEGORY),
        )
    )


def scheme_name(groups: int) -> str:
    """The name of the scheme with this many groups of near-equal size."""
    return f"{groups} groups"


def equal_groups(sizes: Sequence[int], groups: int) -> NDArray[np.intp]:
    """Number consecutive blocks 1 to `groups`, so that the groups' totals are most nearly equal.

    It minimizes the sum of squared totals exactly, by dynamic programming over the boundaries.
    """
    ends = np.concatenate([[0], np.cumsum(sizes, dtype=np.float64)])
    totals = ends[np.newaxis, :] - ends[:, np.newaxis]
    costs = np.where(totals > 0, totals**2, np.inf)
    best, starts = costs[0], []
    for _ in range(groups - 1):
        candidates = best[:, np.newaxis] + costs
        starts.append(candidates.argmin(axis=0))
        best = candidates.min(axis=0)
    boundaries = [len(sizes)]
    for start in reversed(starts):
        boundaries.insert(0, int(start[boundaries[0]]))
    return np.searchsorted(boundaries, np.arange(len(sizes)), side="right") + 1


def _schemes(cut: pl.DataFrame, settings: Categories) -> Iterator[tuple[str, NDArray[np.intp]]]:
    scores = cut["risk_score"].to_numpy()
    distinct, block = np.unique(scores, return_inverse=True)
    sizes = np.bincount(block, weights=cut["size"].to_numpy()).tolist()
    for groups in settings.counts:
        if groups <= len(distinct):
            yield scheme_name(groups), equal_groups(sizes, groups)[block]
    if settings.score_cuts:
        yield FIXED, np.searchsorted(settings.score_cuts, scores, side="right") + 1


def _in_category_order(categorized: pl.DataFrame) -> pl.DataFrame:
    """The rows by category, with cuts and schemes in the order that they came in."""
    scheme_start = pl.col("index").min().over("k", "scheme")
    return categorized.with_row_index().sort(scheme_start, "category", "cluster")
