"""The main features at a usual size and at ten times that, to show how time and memory grow.

The inputs are simulated, and every option that is not named is at its default.
"""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import cohortree as ct
import rates
from harness import Case
from suites.commands import run, written
from suites.survival import HELD, cohort

DESIGN = ct.Survey(weight="weight", stratum="stratum", psu="psu")
PAPER = (
    "cluster in.csv --method classes --columns item_* --time months --event died "
    "--adjust-for age,sex --predictors age,sex,race --survey-weight weight --stratum stratum "
    "--psu psu"
)
SCALE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]

warnings.simplefilter("ignore")


def questionnaire(people=5_000, columns=18):
    """Three groups, with scales in words, missing codes, units, lists of answers and gaps."""
    rng = np.random.default_rng(0)
    group, table = rng.integers(0, 3, people), {}

    def sometimes(code, values):
        return np.where(rng.random(people) < 0.02, code, values)

    for at in range(columns // 6):
        steps = group + rng.integers(0, 3, (3, people))
        table |= {
            f"agrees_{at}": sometimes("Refused", np.take(SCALE, steps[0])),
            f"often_{at}": sometimes(99, 1 + steps[1]),
            f"place_{at}": np.take(["north", "south", "east", "west", "abroad"], steps[2]),
            f"level_{at}": sometimes(np.nan, rng.normal(20 + 2 * group).round(2)),
            f"pressure_{at}": [f"{value} mmHg" for value in rng.integers(90, 170, people)],
            f"drinks_{at}": rng.choice(["tea", "tea;milk", "milk;juice", "juice;tea"], people),
        }
    return pl.DataFrame(table).fill_nan(None)


def survey(people):
    """A cohort with a design, and 12 yes/no items that follow its four groups."""
    rng, table = np.random.default_rng(1), cohort(people, 2)
    chances = rng.beta(0.7, 1, (12, 4)).clip(0.05, 0.9)[:, table["group"].to_numpy() - 1]
    return table.with_columns(
        pl.Series(f"item_{at}", rng.random(people) < own) for at, own in enumerate(chances)
    )


def measurements(columns):
    """5,000 people in four groups, with one value in twenty missing."""
    rng = np.random.default_rng(0)
    values = rng.normal(rng.normal(0, 2, (4, columns))[rng.integers(0, 4, 5_000)])
    return np.where(rng.random(values.shape) < 0.05, np.nan, values)


def saved(ending, people):
    folder = TemporaryDirectory()
    ct.write(questionnaire(people), path := Path(folder.name, f"in.{ending}"))
    return path, folder


def write_survey(folder, people):
    survey(people).write_csv(folder / "in.csv")


def fitted(make, fit, size):
    table = make(size)
    return table, fit(table)


def one_start(table):
    return ct.kmeans(table, 3, starts=1)


def classes(table, k=4, **options):
    return ct.latent_classes(table, k, columns="item_*", **options)


def hazards(table, groups):
    return ct.outcomes(table, groups, time="months", event="died", adjust_for=HELD, survey=DESIGN)


def trends(table, **options):
    return ct.joinpoint(table, by="county", **options).examined.tables


def to_word(fit):
    with TemporaryDirectory() as folder:
        fit.save(folder, word=True)


WITH_CLASSES = partial(fitted, survey, classes)
FEATURES = [
    ("reading Stata", "rows", 10_000, partial(saved, "dta"), lambda given: ct.read(given[0])),
    ("reading Excel", "rows", 5_000, partial(saved, "xlsx"), lambda given: ct.read(given[0])),
    ("k-means of a questionnaire", "rows", 10_000, questionnaire, one_start),
    ("k-means of a questionnaire", "columns", 18, partial(questionnaire, 5_000), one_start),
    (
        "placing new rows of a questionnaire",
        "rows",
        10_000,
        partial(fitted, questionnaire, one_start),
        lambda given: given[1].predict(given[0]),
    ),
    (
        "a profile with a design",
        "people",
        10_000,
        survey,
        partial(ct.profile, labels="group", survey=DESIGN),
    ),
    (
        "the table of fit, with a design",
        "people",
        5_000,
        survey,
        lambda table: classes(table, None, survey=DESIGN).selection,
    ),
    (
        "4 latent profiles with gaps, and their errors",
        "columns",
        4,
        measurements,
        lambda table: ct.latent_classes(table, 4).means,
    ),
    (
        "the verdict on 4 classes, 20 replicates",
        "people",
        2_000,
        WITH_CLASSES,
        lambda given: ct.assess(given[1], replicates=20).verdict,
    ),
    (
        "odds ratios with a design",
        "people",
        50_000,
        survey,
        partial(ct.outcomes, groups="group", outcome="died", adjust_for=HELD, survey=DESIGN),
    ),
    ("BCH hazard ratios", "people", 10_000, WITH_CLASSES, lambda given: hazards(*given)),
    (
        "the three-step model",
        "people",
        10_000,
        WITH_CLASSES,
        lambda given: ct.predictors(*given, HELD, survey=DESIGN),
    ),
    (
        "`cluster --method classes`, with a design and outcomes",
        "people",
        5_000,
        partial(written, write_survey),
        partial(run, PAPER),
    ),
    ("trends of counts, examined", "series", 200, rates.counties, trends),
    (
        "trends with a jump and an estimated correlation",
        "series",
        50,
        rates.counties,
        partial(trends, jump=1998, autocorrelation="estimate"),
    ),
    (
        "a report of trends in Word",
        "series",
        2,
        partial(fitted, rates.counties, partial(ct.joinpoint, by="county")),
        lambda given: to_word(given[1]),
    ),
]

CASES = [
    Case(f"{name}, {size:,} {unit}", partial(make, size), call)
    for name, unit, usual, make, call in FEATURES
    for size in (usual, 10 * usual)
]
