"""Each cluster against everybody, and the risk score that follows."""

import polars as pl

from cohortree.errors import InputError
from cohortree.risk.clusters import cluster_paths, cut_sizes
from cohortree.risk.coding import Cohort
from cohortree.risk.sentences import describe_clusters
from cohortree.risk.statistics import (
    chi2_against_overall,
    chi2_log10_p,
    chi2_p,
    has_sparse_expectation,
    ordered_sum,
)


def profile_clusters(cohort: Cohort, cuts: pl.DataFrame) -> pl.DataFrame:
    """The prevalence of each factor and exposure level in each cluster, against everybody's.

    Args:
        cohort: The coded people.
        cuts: Their cluster numbers, a column for each cut. Any grouping will do.
    """
    if cuts.height != len(cohort):
        raise InputError(f"There are {len(cohort):,} people but {cuts.height:,} cluster numbers.")
    marking = cohort.plan.marking
    size, prevalence, overall, ratio = map(pl.col, ("size", "prevalence", "overall", "ratio"))
    everybody = ("k", "item")
    # Rounded, so that a ratio of exactly the least one is marked whichever way it was computed.
    far_enough = pl.max_horizontal(ratio, 1 / ratio).round(12) >= marking.least_ratio
    return (
        _totals(cohort, cuts)
        .join(_items(cohort), on="item")
        .with_columns(
            prevalence=pl.col("people") / size,
            overall=pl.col("people").sum().over(everybody) / len(cohort),
            mean=(pl.col("sum") / pl.col("measured")).fill_nan(None),
            overall_mean=(ordered_sum(pl.col("sum")) / pl.col("measured").sum())
            .over(everybody)
            .fill_nan(None),
        )
        .with_columns(
            chi2=chi2_against_overall(size, prevalence, overall), ratio=prevalence / overall
        )
        .with_columns(p=chi2_p(pl.col("chi2")), log10_p=chi2_log10_p(pl.col("chi2")))
        .with_columns(
            marked=(pl.col("p") < marking.level) & far_enough,
            sparse=has_sparse_expectation(size, overall),
        )
        .sort("k", "cluster", "item")
        .select(
            *("k", "cluster", "factor", "prevalence", "overall", "chi2", "p", "log10_p", "ratio"),
            *("marked", "sparse", "people", "size", "mean", "overall_mean"),
            *("label", "level", "scored", "clustered"),
        )
    )


def score_clusters(profiles: pl.DataFrame, cuts: pl.DataFrame) -> pl.DataFrame:
    """Each cluster's path, size, risk score, mean count of scored factors, and description.

    The score is the sum of prevalence ratios over the scored factors that are marked and raised.
    """
    raised = pl.col("scored") & pl.col("marked") & (pl.col("ratio") > 1)
    scores = profiles.group_by("k", "cluster").agg(
        pl.col("size").first(),
        # Rounded, so that scores that are equal on paper fall into the same risk category.
        risk_score=ordered_sum(pl.col("ratio").filter(raised)).round(10),
        mean_factors=pl.col("people").filter("scored").sum() / pl.col("size").first(),
        raised_factors=raised.sum().cast(pl.Int64),
    )
    return (
        cluster_paths(cuts)
        .join(scores, on=["k", "cluster"])
        .join(describe_clusters(profiles), on=["k", "cluster"])
        .with_columns(share=pl.col("size") / cuts.height)
        .select(
            *("k", "cluster", "path", "size", "risk_score"),
            *("mean_factors", "raised_factors", "share", "parent", "description"),
        )
        .sort("k", "cluster")
    )


def _items(cohort: Cohort) -> pl.DataFrame:
    """What each indicator is, by its position."""
    plan, clustered = cohort.plan, cohort.clustering_weights
    items: list[tuple[str, str, str | None, bool]] = [
        (name, plan.label_of(name), None, factor.scored) for name, factor in plan.factors.items()
    ]
    if levels := cohort.levels:
        items += [(levels.column(n), f"{levels.title}: {n}", n, False) for n in levels.names]
    return pl.DataFrame(
        [(position, *item, item[0] in clustered) for position, item in enumerate(items)],
        schema={"item": int, "factor": str, "label": str, "level": str}
        | {"scored": bool, "clustered": bool},
        orient="row",
    )


def _totals(cohort: Cohort, cuts: pl.DataFrame) -> pl.DataFrame:
    """Counts and sums by cut, cluster and indicator.

    People are added up once, into the cells that no cut divides, and each cut adds up its cells.
    Columns go by position here, so that no name of the user's can clash with one of ours.
    """
    cut_columns = [f"cut{position}" for position in range(cuts.width)]
    columns = dict(zip(cut_columns, cuts, strict=True))
    totals = []
    for item, indicator in enumerate(cohort.indicators):
        columns[f"is{item}"] = indicator
        total = {"people": pl.col(f"is{item}").sum(), "sum": pl.lit(0.0), "measured": pl.lit(0)}
        if indicator.name in cohort.quantities.columns:
            columns[f"raw{item}"] = cohort.quantities.get_column(indicator.name)
            raw = pl.col(f"raw{item}")
            total |= {"sum": ordered_sum(raw), "measured": raw.count()}
        totals.append({name: value.alias(f"{name}{item}") for name, value in total.items()})

    cells = (
        pl.DataFrame(columns)
        .group_by(cut_columns)
        .agg(pl.len().alias("size"), *(value for total in totals for value in total.values()))
    )
    kinds = {"people": pl.Int64, "sum": pl.Float64, "measured": pl.Int64}
    long = pl.concat(
        cells.select(
            *cut_columns,
            pl.col("size").cast(pl.Int64),
            *(pl.col(f"{name}{item}").cast(kind).alias(name) for name, kind in kinds.items()),
            item=pl.lit(item, pl.Int64),
        )
        for item in range(len(totals))
    )
    return pl.concat(
        long.group_by("item", cluster=pl.col(column).cast(pl.Int64))
        .agg(pl.col("size", "people", "measured").sum(), ordered_sum(pl.col("sum")))
        .with_columns(k=pl.lit(k, pl.Int64))
        for k, column in zip(cut_sizes(cells[cut_columns]), cut_columns, strict=True)
    )
