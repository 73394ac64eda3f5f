"""From rates and counts to the values and weights of a regression, with every exception noted."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cohortree.base import InputError, count, notify, option
from cohortree.base.arrays import Floats, Mask
from cohortree.trends import unfitted
from cohortree.trends.cohorts import Rows, arrange_rows, some
from cohortree.trends.columns import Columns
from cohortree.trends.dataset import Dataset
from cohortree.trends.engine import Batch
from cohortree.trends.options import Options
from cohortree.trends.times import are_partial, read_times

PER = 100_000.0
HALF = 0.5
# Below this, the logarithm of a count is far from normal, and weighting by it biases the trend.
FEW_CASES = 5
RECENT_YEARS = (10, 5)
_LEAST_WITH_CASES = 3
# The width of a 95% interval, in standard errors.
_LIMITS_APART = 2 * 1.959964
# Past these, the sums of squares lose the precision that the search relies on.
_MAX_WEIGHT_RATIO, _MAX_MAGNITUDE = 1e10, 1e60

UNKNOWN = "left out: missing or suppressed"
NO_ERROR = "left out: no standard error"
ZERO = "left out: zero"
HALVED = "count moved by 0.5"
ROUNDED = "error rounded to 0"
RESCALED = "multiplied by the ratio"
UNCOLLECTED = "not fitted: zero before or after the counts"
PARTIAL = "not fitted: partial"
OMITTED = "not fitted: omitted"
_NOTES = pl.Series(
    [None, ROUNDED, RESCALED, HALVED, ZERO, NO_ERROR, UNKNOWN, UNCOLLECTED, PARTIAL, OMITTED],
    dtype=pl.String,
)


@dataclass(frozen=True, eq=False)
class Measures:
    """What the input gives for each of its rows. NaN is unknown."""

    rows: Rows
    rate: Floats | None
    se: Floats | None
    cases: Floats | None
    people: Floats | None


@dataclass(frozen=True, eq=False)
class Observations:
    """What is fitted.

    Attributes:
        observed: The rate, count or proportion.
        se: Its standard error, or NaN if the variance is constant.
        values: `observed` on the model's scale.
        used: The rows that are fitted.
        notes: What is special about each row.
        failures: Why a cohort cannot be fitted, by its position.
        has_few_cases: By cohort, whether most of its counts are too low for the model.
        cases: The counts, if they are fitted by likelihood.
    """

    rows: Rows
    observed: Floats
    se: Floats
    values: Floats
    weights: Floats
    used: Mask
    notes: pl.Series
    failures: dict[int, str]
    has_few_cases: Mask
    cases: Floats | None

    def batch(self) -> Batch:
        rows, used = self.rows.take(self.used), self.used
        columns = rows.x, self.values[used, None], self.weights[used, None]
        return Batch(rows.offsets(), *columns, None if self.cases is None else self.cases[used])


def read_counts(dataset: Dataset, columns: Columns) -> tuple[Floats | None, Floats | None]:
    cases = dataset.numbers(columns.count) if columns.count else None
    people = dataset.numbers(columns.population) if columns.population else None
    if people is not None and cases is not None and (bad := (people == 0) & (cases > 0)).any():
        # Registries report people of unknown age or race in this way.
        notify(
            f"The population is 0 in {count(int(bad.sum()), 'row')} with cases, such as row "
            f"{dataset.row_name(int(bad.argmax()))}. It is taken as unknown."
        )
        people = np.where(bad, np.nan, people)
    return cases, people


def read_measures(dataset: Dataset, columns: Columns, options: Options) -> Measures:
    rows, pair = arrange_rows(dataset, columns)
    rate = dataset.numbers(columns.rate, signed=True) if columns.rate else None
    se = dataset.numbers(columns.se) if columns.se else None
    if columns.lower and columns.upper:
        lower, upper = (dataset.numbers(n, signed=True) for n in (columns.lower, columns.upper))
        dataset.refuse(columns.lower, lower > upper, f"which is above its {columns.upper!r}")
        se = (upper - lower) / _LIMITS_APART
    cases, people = read_counts(dataset, columns)
    if options.variance == "binomial" and people is not None:
        if columns.count and cases is not None:
            dataset.refuse(columns.count, cases > people, "which is more than its population")
        elif columns.rate and rate is not None and options.per:
            reason = f"which is not a proportion of per={options.per:g}"
            dataset.refuse(columns.rate, (rate < 0) | (rate > options.per), reason)
    order = np.empty_like(pair)
    order[pair] = np.arange(len(pair))
    ordered = (None if values is None else values[order] for values in (rate, se, cases, people))
    return Measures(rows, *ordered)


def settle(options: Options, columns: Columns, dataset: Dataset) -> Options:
    """The options with all that the columns and the times imply."""
    has = {
        "se": bool(columns.se or columns.lower or columns.group),
        "poisson": bool(columns.count or columns.population),
        "constant": True,
        "binomial": bool(columns.population and not columns.group),
    }
    variance = options.variance or next(name for name in has if has[name])
    if not has[variance]:
        needs = {
            "se": f"{option('se')}",
            "poisson": f"{option('count')}",
            "binomial": f"{option('population')}, and no groups",
        }
        raise InputError(f"{option('variance', variance)} needs {needs[variance]}.")
    usual = 1.0 if variance == "binomial" else dataset.per or PER
    are_counts = variance == "poisson" and not (columns.rate or columns.group or options.ratio_se)
    by_likelihood = are_counts and options.is_log and not options.like_nci
    x, unit = read_times(dataset, columns.x), dataset.unit
    step = 1 / 12 if unit.in_months else 1
    options = replace(
        options,
        variance=variance,
        per=options.per or usual,
        by_likelihood=by_likelihood,
        zeros=options.zeros or ("keep" if by_likelihood else "half"),
        incomplete=tuple(np.unique(x[are_partial(dataset, columns.x)]).tolist()),
        recent=tuple(years - step for years in RECENT_YEARS if unit.is_year),
    )
    unfitted.check_omitted(x, unit, options)
    return options


@np.errstate(all="ignore")
def observe(measures: Measures, options: Options) -> Observations:
    rows, people = measures.rows, measures.people
    observed, se, cases, one_case = _filled_in(measures, options)
    is_unknown = ~np.isfinite(observed)
    asked, partial = (
        unfitted.omitted(rows.x, rows.unit, options),
        unfitted.incomplete(rows.x, options),
    )
    known = ~(is_unknown | asked | partial)
    # A rate and its error tell roughly how many cases lie behind it.
    rough = np.where(np.isnan(cases), np.where(observed == 0, 0, (observed / se) ** 2), cases)
    has_real_zeros = options.zeros == "refuse" or (measures.cases is None and not options.is_log)
    uncollected = unfitted.uncollected(rows, rough, known & (not has_real_zeros))
    known &= ~uncollected
    needs_cases = options.is_log or options.variance in ("poisson", "binomial")
    is_zero = known & (observed == 0) & (needs_cases | ((options.variance == "se") & ~(se > 0)))
    is_lost = is_zero & (cases > 0)
    halved = is_zero & np.isfinite(one_case) & (options.zeros == "half")
    cases, observed = np.where(halved, HALF, cases), np.where(halved, HALF * one_case, observed)
    # Exports print one decimal by default, and the error of a large count is often less.
    rounded = known & (se == 0) & (cases > 0) & ~is_zero & (options.variance == "se")
    if options.variance == "binomial" and people is not None:
        # A proportion of 1 has no variance either.
        is_full = known & ~halved & (cases >= people)
        cases = np.where(is_full, people - HALF, cases)
        observed, halved = np.where(is_full, cases * one_case, observed), halved | is_full
        se = observed * np.sqrt((1 - cases / people) / cases)
    elif options.variance != "constant":
        by_count = (rows.per_cohort(rounded) > 0)[rows.cohort] | (options.variance == "poisson")
        se = np.where(halved | by_count, observed / np.sqrt(cases), se)
    else:
        se = np.full_like(observed, np.nan)
    rescaled = np.zeros_like(known)
    if options.ratio is not None and options.jump is not None:
        rescaled = rows.x <= options.jump
        if rescaled.all() or not rescaled.any():
            raise InputError(
                f"The jump after {rows.unit.time(options.jump)} lies outside the series."
            )
        se = np.where(rescaled, np.hypot(options.ratio * se, options.ratio_se * observed), se)
        observed = np.where(rescaled, options.ratio * observed, observed)

    values = np.log(observed) if options.is_log else observed
    weights = ((observed if options.is_log else 1) / se) ** 2
    kept = is_zero & (options.zeros == "keep")
    if options.by_likelihood:
        # The engine needs a finite start, from which it also learns the population.
        start = HALF * one_case * np.where(rescaled, options.ratio or 1, 1)
        values, weights = np.where(kept, np.log(start), values), np.where(kept, HALF, cases)
    omitted = is_zero & ~halved & ~kept
    no_error = known & ~omitted & ~kept & ~(se > 0)
    if options.variance == "constant":
        weights, no_error = np.ones_like(observed), np.zeros_like(known)
    used = known & ~omitted & ~no_error
    failures = (
        _extremes(rows, values, weights, used)
        | _zeros(rows, is_zero, omitted, known, options)
        | _reasons(rows, is_lost, "The rate is rounded to 0 in {}. Export more decimals.")
        | _reasons(rows, known & (observed < 0) & needs_cases, "The value is negative in {}.")
    )
    is_fitted = ~np.isin(rows.cohort, list(failures)) if failures else True
    flags = [rounded, rescaled, halved, omitted, no_error, is_unknown, uncollected, partial, asked]
    notes = _NOTES.gather(np.select(flags[::-1], range(len(flags), 0, -1)))
    used &= is_fitted
    few = 2 * rows.per_cohort(used & (cases < FEW_CASES)) > rows.per_cohort(used)
    few &= not options.by_likelihood
    counted = cases if options.by_likelihood else None
    return Observations(rows, observed, se, values, weights, used, notes, failures, few, counted)


def _filled_in(measures: Measures, options: Options) -> tuple[Floats, Floats, Floats, Floats]:
    """The response, its error, its count and what one case adds to it, or NaN for each."""
    assert options.per
    unknown = np.full(len(measures.rows.x), np.nan)
    if measures.people is not None:
        one_case = options.per / measures.people
    else:
        one_case = np.ones_like(unknown) if measures.rate is None else _worth_of_a_case(measures)
    cases = unknown if measures.cases is None else measures.cases
    observed = cases * one_case
    if measures.rate is not None:
        observed = np.where((cases == 0) & np.isfinite(one_case), 0.0, measures.rate)
        observed[np.isinf(one_case)] = np.nan
    if measures.cases is None:
        cases = observed / one_case
    return observed, unknown if measures.se is None else measures.se, cases, one_case


def _worth_of_a_case(measures: Measures) -> Floats:
    """Without populations, a year of no cases takes it from the rates and counts around it."""
    rows, rate, cases = measures.rows, measures.rate, measures.cases
    worth = np.full(len(rows.x), np.nan)
    if rate is not None and cases is not None:
        offsets = rows.offsets()
        for cohort in np.unique(rows.cohort[cases == 0]):
            own = np.arange(*offsets[cohort : cohort + 2])
            if len(known := own[(cases[own] > 0) & (rate[own] > 0)]):
                worth[own] = np.interp(rows.x[own], rows.x[known], rate[known] / cases[known])
    return worth


def _reasons(rows: Rows, flags: Mask, reason: str) -> dict[int, str]:
    """The reason, with the flagged years put in, for each cohort that has any."""
    cohorts, starts = np.unique(rows.cohort[flags], return_index=True)
    years = np.split(rows.x[flags], starts)[1:]
    return {
        int(cohort): reason.format(some([rows.unit.time(x) for x in own[:3]], len(own)))
        for cohort, own in zip(cohorts, years, strict=True)
    }


def _zeros(
    rows: Rows, is_zero: Mask, omitted: Mask, known: Mask, options: Options
) -> dict[int, str]:
    if options.zeros == "omit" or not is_zero.any():
        return {}
    if options.zeros == "refuse":
        return _reasons(rows, is_zero, "The value is zero in {}.")
    reason = (
        f"The rate is zero in {{}}, which cannot be weighted or logged. Give {option('count')} and "
        f"{option('population')}, or set {option('zeros', 'omit')}."
    )
    zeros, years = rows.per_cohort(is_zero), rows.per_cohort(known)
    # In least squares, the trend of such a cohort would be that of 0.5 over its population.
    is_sparse = 2 * zeros > years
    if options.zeros == "keep":
        is_sparse = (zeros > 0) & (years - zeros < _LEAST_WITH_CASES)
    return _reasons(rows, omitted, reason) | {
        int(cohort): f"The value is zero in {zeros[cohort]} of {years[cohort]} observations."
        for cohort in np.flatnonzero(is_sparse)
    }


def _extremes(rows: Rows, values: Floats, weights: Floats, used: Mask) -> dict[int, str]:
    starts = rows.offsets()[:-1]
    heaviest = np.maximum.reduceat(np.where(used, weights, 0), starts)
    lightest = np.maximum(heaviest / _MAX_WEIGHT_RATIO, 1 / _MAX_MAGNITUDE)[rows.cohort]
    largest = np.maximum.reduceat(np.where(used, np.abs(values), 0), starts)[rows.cohort]
    is_fine = (lightest <= weights) & (np.maximum(weights, np.abs(values)) < _MAX_MAGNITUDE)
    is_fine &= (largest == 0) | (largest > 1 / _MAX_MAGNITUDE)
    reason = "The value or weight in {} is too extreme. Check the units and standard errors."
    return _reasons(rows, used & ~is_fine, reason)


def tell_exceptions(dataset: Dataset, data: Observations) -> None:
    """A notice for each kind of row that was changed or left out."""
    if data.notes.null_count() == len(data.notes):
        return
    messages = {
        HALVED: "Moved {} by 0.5 cases, as none (or all) cannot be weighted or logged: {}.",
        ROUNDED: "The error of {} is rounded to 0, so the counts weigh those series instead: {}. "
        "Export with more decimals to use the errors.",
        ZERO: "Left out {} of zero, which biases the trend upward where it is low: {}.",
        NO_ERROR: "Left out {} without a standard error above zero: {}.",
        UNKNOWN: "Left out {} for being missing or suppressed: {}. If they were withheld for being "
        "low, the trend comes out too flat.",
        UNCOLLECTED: "Did not fit {} at or near zero at the start or end of a series, as the "
        "counts beside them are too high for chance. The variable may not have been collected "
        "then: {}.",
    }
    for note, reason in ((PARTIAL, "as the data cover only a part"), (OMITTED, "as asked")):
        if len(x := np.unique(data.rows.x[data.notes.eq_missing(note).to_numpy()])):
            times = some([data.rows.unit.time(time) for time in x[:3]], len(x))
            notify(f"Shown but not fitted, {reason}: {times}.")
    is_fitted = ~np.isin(data.rows.cohort, list(data.failures))
    for note, message in messages.items():
        flags = data.notes.eq_missing(note).to_numpy() & is_fitted
        if total := int(flags.sum()):
            notify(message.format(count(total, "value"), data.rows.places(flags)))
