"""Running every kind of replicate, and choosing how many to run."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

from cohortree.cluster.arguments import whole_number
from cohortree.evidence.population import MOST_COLUMNS, fit_population
from cohortree.evidence.trial import NoDistanceError, Outcomes, Trial
from cohortree.notices import note

USUAL_REPLICATES = 200
MOST_REPLICATES = 10_000
FEWEST_FOR_A_TEST = 19
"""With fewer, p cannot reach 0.05."""

_FEWEST_BY_DEFAULT = 20
_REPLICATES_PER_SEED = 5
# Two nulls and the resamples; and for a fifth of each, a new seed or a resample of the null.
_CLUSTERINGS_PER_REPLICATE = 3.6


@dataclass(frozen=True, eq=False)
class Checks:
    """A trial and its replicates. A kind that was not run is None."""

    trial: Trial
    count: int
    observed: Outcomes
    shuffled: Outcomes | None = None
    continuum: Outcomes | None = None
    resampled: Outcomes | None = None
    reseeded: Outcomes | None = None


def replicate_count(asked: object) -> int:
    return whole_number(asked, "replicates", 0, MOST_REPLICATES)


def affordable_replicates(trial: Trial, usual: float, most: float) -> int:
    """The default count: what fits in `usual` seconds of one core, or else the fewest that are of
    use if those fit in `most` seconds, or else none. A notice says when it is not the full count.
    """
    rows, columns = trial.values.shape
    # Null data repeats itself less than real data does.
    one = trial.procedure.seconds(min(rows, 2 * trial.distinct), len(trial.sources))
    each = _CLUSTERINGS_PER_REPLICATE * (one + 2e-8 * rows * columns)
    count = min(USUAL_REPLICATES, max(10 * int(usual / each / 10), _FEWEST_BY_DEFAULT))
    ask = "Ask for a number with --replicates, or replicates= in Python."
    if count * each > most:
        note(f"The nulls and the stability checks were left out, because the data is large. {ask}")
        return 0
    if count < USUAL_REPLICATES:
        note(f"Ran {count} replicates in place of {USUAL_REPLICATES}, as the data is large. {ask}")
    return count


def run_checks(
    trial: Trial, count: int, executor: Executor | None = None, *, shuffle: bool = True
) -> Checks:
    """`count` replicates of each null and of the bootstrap, and a fifth as many other seeds."""
    checks = Checks(trial, count, trial.run("observed", stage="Profiling"))
    if not count:
        return checks
    run = partial(trial.run, executor=executor)
    checks = replace(
        checks,
        resampled=run("resample", count, stage="Resampling"),
        reseeded=run("reseed", -(-count // _REPLICATES_PER_SEED), stage="Reseeding"),
    )
    if trial.procedure.distances is not None:
        note("The nulls need complete rows to draw from, so only stability was checked.")
        return checks
    try:
        if shuffle:
            checks = replace(checks, shuffled=run("shuffle", count, stage="First null"))
        return replace(checks, continuum=_continuum(trial, count, executor))
    except NoDistanceError as error:
        note(f"A null was left out. {error}")
        return checks


def _continuum(trial: Trial, count: int, executor: Executor | None) -> Outcomes | None:
    if len(trial.sources) > MOST_COLUMNS:
        note(
            f"The test for distinct groups was left out: it takes {MOST_COLUMNS} columns, counting "
            f"each level of a category, and there are {len(trial.sources):,}."
        )
        return None
    return replace(trial, tally="nothing").run(
        "continuum", count, stage="Second null", population=fit_population(trial), executor=executor
    )
