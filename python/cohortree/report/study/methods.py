"""The methods, written from the plan in words fit for a paper."""

from cohortree import __version__
from cohortree.errors import count
from cohortree.report.blocks import Aside, Block, Code, Details, Paragraph, Section
from cohortree.report.study import lookup
from cohortree.report.study.lookup import group
from cohortree.risk import Levels, Study
from cohortree.risk.sentences import listing

_METHODS = {"ward": "Ward’s method"}
_METRICS = {
    "euclidean": "Euclidean distance",
    "mean_euclidean": "mean Euclidean distance (the square root of the share of mismatches)",
}


def methods_section(study: Study) -> Section:
    paragraphs = [[*_people(study), *_coding(study)], _clustering(study), _scoring(study)]
    if study.levels:
        paragraphs.append(_contrasts(study, study.levels))
    paragraphs[-1].append(f"Analyses were unweighted, and used cohortree {__version__}.")
    blocks: list[Block] = [Paragraph(" ".join(sentences)) for sentences in paragraphs]

    if study.notices:
        blocks.append(Aside("Notices from this run", study.notices))

    plan = study.plan
    recoding = [f"{name}: {', '.join(map(str, codes))}" for name, codes in plan.missing.items()]
    derived = [f"{name} = {' '.join(text.split())}" for name, text in plan.derive.items()]
    for title, lines in [("Codes taken as missing", recoding), ("Derived columns", derived)]:
        if lines:
            blocks.append(Details(title, [Code("\n".join(lines))]))
    if plan.path:
        call = (
            f"import cohortree as ct\n\nct.study({plan.path.name!r}, data=folder).save('results')"
        )
        blocks.append(Details("The same study from Python", [Code(call)]))
    return Section("Methods", blocks)


def _people(study: Study) -> list[str]:
    data, total = study.plan.data, study.tables["exclusions"]["remaining"][0]
    sentences = []
    if study.files:
        joined = f", joined on {data.key}" if len(study.files) > 1 else ""
        sentences.append(f"Data came from {listing([path.name for path in study.files])}{joined}.")
    eligible = lookup.eligible(study)
    if data.keep:
        sentences.append(
            f"Of {total:,} people, {eligible:,} were eligible ({'; '.join(data.keep)})."
        )
    if study.size < eligible:
        lost = eligible - study.size
        sentences.append(f"We left out {lost:,} with missing values, and analysed {study.size:,}.")
    else:
        sentences.append(f"We analysed all {study.size:,} people.")
    return sentences


def _coding(study: Study) -> list[str]:
    plan = study.plan
    sentences = [f"We coded {count(len(plan.factors), 'factor')} as at risk or not."]
    if by_share := sum(factor.risky is not None for factor in plan.factors.values()):
        sentences.append(
            f"For {by_share} of them, the threshold was the observed value whose tail came nearest "
            "to a stated share of the people analysed."
        )
    if lenient := _labels(study, if_missing="not_at_risk"):
        sentences.append(f"A missing value counted as not at risk for {lenient}.")
    sentences.append(
        "Pairs of factors were screened with Pearson’s r, and flagged as near substitutes at "
        f"|r| ≥ {plan.correlations.flag_at:g}."
    )
    return sentences


def _clustering(study: Study) -> list[str]:
    plan, levels = study.plan, study.levels
    settings = plan.clustering
    clustered = {name: factor for name, factor in plan.factors.items() if factor.clustered}
    columns = count(len(clustered), "coded factor")
    weights = [f"{plan.label_of(n)} {f.weight:g}" for n, f in clustered.items() if f.weight != 1]
    if levels and levels.clustered and plan.exposure:
        indicators = listing([group(name) for name in levels.clustered])
        columns += f" and on {levels.title} (0/1 for {indicators})"
        if plan.exposure.weight != 1:
            weights.append(f"{levels.title} {plan.exposure.weight:g}")
    method = _METHODS.get(settings.method, f"the {settings.method} method")
    metric = _METRICS.get(settings.metric, f"the {settings.metric} measure")
    sentences = [
        f"People were clustered hierarchically on {columns}, by {method} with {metric}.",
        f"Ties were settled by a hash of each person’s values (seed {settings.seed}), so the order "
        "of the rows played no part.",
        f"The tree was cut into {listing([str(k) for k in settings.cuts])} clusters.",
    ]
    if weights:
        sentences.insert(1, f"Columns had weight 1, except {listing(weights)}.")
    if settings.min_size:
        sentences.append(
            f"Clusters of fewer than {settings.min_size:,} people were pooled into a residual "
            "group, which those counts leave out."
        )
    return sentences


def _scoring(study: Study) -> list[str]:
    settings = study.plan.categories
    unscored = _labels(study, scored=False)
    sentences = [
        "Each prevalence in a cluster was compared with the overall prevalence by chi-square "
        f"(1 df, no continuity correction) and marked at {lookup.marking_rule(study)}; for "
        "clustered columns this is descriptive.",
        "A cluster’s risk score was the sum of the ratios of cluster to overall prevalence over "
        "the factors that were marked and raised"
        f"{f', leaving out {unscored}' if unscored else ''}.",
    ]
    schemes = []
    if settings.counts:
        schemes.append(
            f"into {listing([str(n) for n in settings.counts])} groups of near-equal size"
        )
    if settings.score_cuts:
        schemes.append(f"at scores of {listing([f'{cut:g}' for cut in settings.score_cuts])}")
    if schemes:
        sentences.append(f"Whole clusters, in order of score, were divided {listing(schemes)}.")
    return sentences


def _contrasts(study: Study, levels: Levels) -> list[str]:
    sentences = [
        f"The exposure, {levels.title}, was described and never scored.",
        "Each level was compared with each other level and with the rest by prevalence ratios and "
        f"odds ratios, with {lookup.confidence(study)} intervals on the logarithmic scale (Katz "
        "and Woolf), for each factor and each pair of factors.",
    ]
    settings = study.plan.contrasts
    if settings.sets:
        sentences.append(f"The plan named {count(len(settings.sets), 'further set')}.")
    if study.tables["contrasts"]["rank"].count():
        sentences.append(
            f"Among sets of {listing([str(size) for size in settings.top_sizes], 'or')} scored "
            f"factors, we report up to {settings.top} of each size, ranked by the lower limit of "
            f"the prevalence ratio of {group(levels.focus)} against {group(levels.reference)}."
        )
    return sentences


def _labels(study: Study, **equal: object) -> str:
    return listing([row["label"] for row in lookup.rows(study, "coding", **equal)])
