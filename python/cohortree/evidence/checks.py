"""Running every kind of replicate, and choosing how many to run."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

from cohortree.arguments import flag, whole_number
from cohortree.evidence.population import MOST_COLUMNS, fit_population
from cohortree.evidence.procedure import Procedure
from cohortree.evidence.trial import NoDistanceError, Outcomes, Trial
from cohortree.notices import note

USUAL_REPLICATES = 200
MOST_REPLICATES = 10_000
FEWEST_FOR_A_TEST = 19
"""With fewer, p cannot reach 0.05."""

_FEWEST_BY_DEFAULT = 20
_REPLICATES_PER_SEED = 5
# One for each null and for the bootstrap; and a fifth more, for a null's resample or a new seed.
_CLUSTERINGS_PER_KIND = 1.2
_SECONDS_A_VALUE = 2e-8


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


def affordable_replicates(
    procedure: Procedure,
    shape: tuple[int, ...],
    distinct: int,
    seconds: tuple[float, float],
    shuffle: bool = True,
) -> int:
    """The default count for a table of this shape. A notice says when it is not the full one.

    It is what fits in the first of `seconds` on one core, or else the fewest that are of use if
    those fit in the second, or else none.
    """
    (rows, columns), (usual, most) = shape, seconds
    # Null data repeats itself less than real data does.
    one = procedure.seconds(min(rows, 2 * distinct), columns) + _SECONDS_A_VALUE * rows * columns
    each = (2 + shuffle) * _CLUSTERINGS_PER_KIND * one
    count = min(USUAL_REPLICATES, max(10 * int(usual / each / 10), _FEWEST_BY_DEFAULT))
    ask = "To choose the number, set `replicates`."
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
        if flag(shuffle, "shuffle"):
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
