"""The whole study: each step in turn."""

from concurrent.futures import Executor
from typing import Any

import polars as pl

from cohortree.errors import PlanError
from cohortree.evidence.checks import replicate_count
from cohortree.io.paths import STDIN
from cohortree.notices import collecting
from cohortree.risk.adjustment import adjust_contrasts
from cohortree.risk.categories import (
    categorize_clusters,
    exposure_by_category,
    summarize_categories,
)
from cohortree.risk.clusters import cluster_people, cut_tree, tied_cuts
from cohortree.risk.coding import Cohort, code_factors
from cohortree.risk.combinations import count_distribution, observed_over_expected
from cohortree.risk.contrasts import contrast_factors
from cohortree.risk.correlations import screen_correlations
from cohortree.risk.description import (
    compare_excluded,
    count_factors,
    describe_groups,
    describe_people,
)
from cohortree.risk.loading import PlanLike, load_plan
from cohortree.risk.plan import Plan
from cohortree.risk.profiles import profile_clusters, score_clusters
from cohortree.risk.replicates import Tables, replicate_study, weigh_evidence
from cohortree.risk.result import Study
from cohortree.risk.sample import Sample, apply_missing_codes, derive_columns, select_people
from cohortree.risk.sensitivity import vary_factors
from cohortree.risk.sources import data_files, read_people
from cohortree.risk.strata import stratify
from cohortree.risk.survey import describe_design
from cohortree.runtime import report_progress


def study(
    plan: PlanLike,
    data: Any = None,
    *,
    replicates: int | None = None,
    executor: Executor | None = None,
) -> Study:
    """Run a risk-factor study: code, cluster, profile, score, compare, and check what holds up.

    Args:
        plan: The path of a TOML plan, a dict of the same shape, or a `Plan`.
        data: The folder that holds the plan's files (default: the plan's own folder), or one table
            to use in their place: a frame, or the path of a file.
        replicates: How many times to cluster each null and a bootstrap sample; 0 for none.
            Default: the plan's `checks.replicates`, or else 200, or fewer for large data.
        executor: Runs the replicates, with the same results as this process would give.

    Raises:
        PlanError: The plan has a mistake, or does not fit the data. The message names the key.
    """
    plan = load_plan(plan)
    replicates = None if replicates is None else replicate_count(replicates)
    with collecting() as notices:
        sample = _sample(plan, data)
        report_progress("Coding")
        cohort = code_factors(sample)
        tables = _describe(sample, cohort)
        del sample  # Its uncoded columns would otherwise add to the clustering's peak of memory.
        tables |= _compare(cohort)
        report_progress("Clustering")
        tree = cluster_people(cohort)
        report_progress("Profiling")
        cuts = cut_tree(plan, tree)
        tables |= _profile(cohort, cuts)
        checks = replicate_study(cohort, cuts, replicates, executor)
        tables |= weigh_evidence(cohort, checks, tables)
        if checks.count or "sensitivity" in plan.model_fields_set:
            tables |= vary_factors(cohort, checks)
        if plan.stratified:
            tables |= stratify(cohort, checks.count, executor)
    files = tuple(
        path if path == STDIN else path.absolute() for path in data_files(plan, data).values()
    )
    tied = tied_cuts(plan, tree)
    return Study(plan, tables, tree, tied, cohort.levels, tuple(notices), files, checks.count)


def _sample(plan: Plan, data: Any) -> Sample:
    table = read_people(plan, data)
    report_progress("Selecting")
    table = apply_missing_codes(plan, table)
    return select_people(plan, derive_columns(plan, table))


def _describe(sample: Sample, cohort: Cohort) -> Tables:
    return {
        "exclusions": sample.exclusions,
        "excluded": sample.excluded,
        "excluded_comparison": compare_excluded(sample, cohort),
        "coding": cohort.coding,
        "correlations": screen_correlations(cohort),
        "groups": describe_groups(cohort),
        "table1": describe_people(cohort),
    }


def _compare(cohort: Cohort) -> Tables:
    """The evidence that needs no clusters."""
    tables = {
        "factor_counts": count_distribution(cohort),
        "combinations": observed_over_expected(cohort),
    }
    if cohort.design:
        tables["design"] = describe_design(cohort.design)
    if cohort.levels:
        tables["contrasts"] = contrast_factors(cohort)
    if cohort.plan.contrasts.adjust_for:
        tables["adjusted"] = adjust_contrasts(cohort)
    return tables


def _profile(cohort: Cohort, cuts: pl.DataFrame) -> Tables:
    profiles = profile_clusters(cohort, cuts)
    clusters = score_clusters(profiles, cuts, cohort.plan.clustering.is_tree)
    categorized = categorize_clusters(cohort.plan, clusters)
    tables = {
        "membership": _membership(cohort, cuts),
        "clusters": clusters,
        "profiles": profiles,
        "cluster_categories": categorized,
        "risk_categories": summarize_categories(categorized),
    }
    if cohort.levels:
        tables["risk_by_exposure"] = exposure_by_category(categorized, profiles)
    return tables


def _membership(cohort: Cohort, cuts: pl.DataFrame) -> pl.DataFrame:
    results = cuts.with_columns(count_factors(cohort))
    if cohort.keys.name in (
        *results.columns,
        *(["level", "cluster"] if cohort.plan.stratified else []),
    ):
        raise PlanError(
            f"data.key: {cohort.keys.name!r} is the name of a result. Rename the column."
        )
    return results.insert_column(0, cohort.keys)
