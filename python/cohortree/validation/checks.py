"""Running every kind of replicate, and choosing how many to run."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cohortree.base import notify
from cohortree.base.arguments import flag, whole_number
from cohortree.base.arrays import Places
from cohortree.validation.population import MOST_COLUMNS, fit_population
from cohortree.validation.resampling import NoDistanceError, Replicates, Resampling

USUAL_REPLICATES = 200
MOST_REPLICATES = 10_000
FEWEST_FOR_A_TEST = 19
"""With fewer, p cannot reach 0.05."""

_FEWEST_BY_DEFAULT = 20
_REPLICATES_PER_SEED = 5
# One for each null and for the bootstrap; and a fifth more, for a null's resample or a new seed.
_CLUSTERINGS_PER_KIND = 1.2
_SECONDS_A_VALUE = 2e-8
_SAMPLES = (100_000, 50_000, 20_000, 10_000, 5000, 3000, 2000, 1000, 500)


@dataclass(frozen=True, eq=False)
class Checks:
    """A clustering and its replicates. A kind that was not run is None.

    Attributes:
        searched: The data clustered as the nulls are, if the fit's own start suits no other rows
            or the checks are of a sample.
        whole: The clustering of every row, if `resampling` is of a sample.
        sample: Which of its rows the sample holds.
    """

    resampling: Resampling
    count: int
    observed: Replicates
    shuffled: Replicates | None = None
    continuum: Replicates | None = None
    resampled: Replicates | None = None
    reseeded: Replicates | None = None
    searched: Replicates | None = None
    whole: Resampling | None = None
    sample: Places | None = None


def replicate_count(asked: object) -> int:
    return whole_number(asked, "replicates", 0, MOST_REPLICATES)


def affordable_checks(
    resampling: Resampling,
    seconds: tuple[float, float],
    executor: Executor | None = None,
    replicates: int | None = None,
    *,
    shuffle: bool = True,
    distinct: int | None = None,
) -> Checks:
    """The checks that were asked for, or else the default. A notice says if that is not in full.

    The default is what fits in the first of `seconds` on one core; or the fewest replicates that
    are of use, if those fit in the second; or else what fits in the first on a sample of the rows.
    """
    if replicates is not None:
        return run_checks(resampling, replicates, executor, shuffle=shuffle)
    (total, columns), (usual, most) = resampling.values.shape, seconds
    distinct = distinct or resampling.distinct

    def each(rows: int) -> float:
        # Null data repeats itself less than real data does.
        one = resampling.seconds(min(rows, 2 * distinct)) + _SECONDS_A_VALUE * rows * columns
        return float((2 + shuffle) * _CLUSTERINGS_PER_KIND * one)

    rows = total
    if _FEWEST_BY_DEFAULT * each(total) > most:
        fitting = (size for size in _SAMPLES if _FEWEST_BY_DEFAULT * each(size) <= usual)
        rows = min(total, max(next(fitting, _SAMPLES[-1]), 2 * resampling.cuts[-1]))
    count = min(USUAL_REPLICATES, max(10 * int(usual / each(rows) / 10), _FEWEST_BY_DEFAULT))
    if rows < total:
        notify(
            f"The nulls and the stability checks are of a sample of {rows:,} of the {total:,} "
            f"rows, with {count} replicates, as the data is large. To use all, set `replicates`."
        )
        return _on_a_sample(resampling, rows, count, executor, shuffle)
    if count < USUAL_REPLICATES:
        notify(
            f"Ran {count} replicates in place of {USUAL_REPLICATES}, as the data is large. "
            "To choose the number, set `replicates`."
        )
    return run_checks(resampling, count, executor, shuffle=shuffle)


def _on_a_sample(
    whole: Resampling, rows: int, count: int, executor: Executor | None, shuffle: bool
) -> Checks:
    """The clusters stay those of every row, and resamples of the sample must find them again."""
    drawn = np.random.default_rng(whole.seed).choice(len(whole.values), rows, replace=False)
    sample = np.sort(drawn)
    part = whole.take(sample)
    checks = run_checks(part, count, executor, shuffle=shuffle)
    # Clusters fit the rows that they were made of best, so the nulls must face the sample's own.
    searched = part.run("repeat") if part.distances is None else None
    return replace(checks, searched=searched, whole=whole, sample=sample)


def run_checks(
    resampling: Resampling,
    count: int,
    executor: Executor | None = None,
    *,
    shuffle: bool = True,
    stability: bool = True,
) -> Checks:
    """`count` replicates of each null and of the bootstrap, and a fifth as many other seeds."""
    checks = Checks(resampling, count, resampling.run("observed", stage="Profiling"))
    if not count:
        return checks
    run = partial(resampling.run, executor=executor)
    if stability:
        checks = replace(
            checks,
            resampled=run("resample", count, stage="Resampling"),
            reseeded=run("reseed", -(-count // _REPLICATES_PER_SEED), stage="Reseeding"),
        )
    if resampling.distances is not None:
        notify("The nulls need complete rows to draw from, so only stability was checked.")
        return checks
    if (search := resampling.method._for_other_rows()) is not resampling.method:
        notify(
            "This start cannot be repeated on other rows. So the tests set the method's default "
            "search of the data against the same search of each null."
        )
        checks = replace(checks, searched=replace(resampling, method=search).run("repeat"))
    try:
        if flag(shuffle, "shuffle"):
            checks = replace(checks, shuffled=run("shuffle", count, stage="Shuffling"))
        return replace(checks, continuum=_continuum(resampling, count, executor))
    except NoDistanceError as error:
        notify(f"A null was left out. {error}")
        return checks


def _continuum(resampling: Resampling, count: int, executor: Executor | None) -> Replicates | None:
    if len(resampling.sources) > MOST_COLUMNS:
        notify(
            f"The one-population null was left out: it takes {MOST_COLUMNS} columns, counting "
            f"each level of a category, and there are {len(resampling.sources):,}."
        )
        return None
    return replace(resampling, tally="nothing").run(
        "continuum",
        count,
        stage="One population",
        population=fit_population(resampling),
        executor=executor,
    )
