"""The cases that are compared with R's `survey`, and the script that records its answers.

    python tests/reference/r_survey/record.py REFERENCE_DATA

`simulated.csv` is a generated survey with a lone PSU, PSUs of one person, a PSU in which nobody is
eligible, people without a weight, and a group in which everybody has one of the factors.
"""

import subprocess
import sys
import tempfile
import tomllib
import warnings
from pathlib import Path

import polars as pl

from cohortree import risk

HERE = Path(__file__).parent
FULL = {"weight": "weight", "stratum": "stratum", "psu": "psu"}
DESIGNS = {
    "center": FULL,
    "certainty": FULL | {"lone_psu": "certainty"},
    "strata": {"weight": "weight", "stratum": "stratum"},
    "psus": {"weight": "weight", "psu": "site"},
    "weights": {"weight": "weight"},
}


def case(name, reference_data=None):
    """A plan, and its table with a column `cluster` that stands in for a cut."""
    if name != "nhanes":
        plan = {
            "data": {"key": "id", "keep": ["eligible = 1"]},
            "exposure": {"column": "smoking", "reference": "never", "focus": "daily"},
            "factors": {name: {"one_of": [1]} for name in ("x1", "x2", "x3", "x4")},
            "contrasts": {"adjust_for": ["age", "sex"]},
            "survey": DESIGNS[name],
        }
        return risk.load_plan(plan), pl.read_csv(HERE / "simulated.csv")
    plan = tomllib.loads((HERE.parents[2] / "docs/examples/nhanes_daily.toml").read_text())
    table = risk.read_people(plan, reference_data / "nhanes")
    table = risk.derive_columns(plan, risk.apply_missing_codes(plan, table))
    return risk.load_plan(plan), table.with_columns(cluster=pl.col("RIDRETH1").cast(pl.Int64))


def coded(plan, table):
    """The cohort, and its people's clusters."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cohort = risk.code_factors(risk.select_people(plan, table))
    return cohort, table.filter(pl.col(plan.data.key).is_in(cohort.keys.implode())).select(
        "cluster"
    )


def record(name, reference_data):
    plan, table = case(name, reference_data)
    cohort, _ = coded(plan, table)
    survey, (age, sex) = plan.survey, plan.contrasts.adjust_for
    factors = [n for n in plan.scored if plan.column_of(n) not in (age, sex)]
    analyzed = cohort.factors.select(pl.col(factors).cast(int).name.prefix("is_"))
    people = table.select(
        plan.data.key,
        "cluster",
        weight=survey.weight,
        stratum=survey.stratum or pl.lit(1),
        psu=survey.psu or plan.data.key,
        level=plan.exposure.column,
        age=age,
        sex=sex,
    ).join(analyzed.with_columns(cohort.keys, analyzed=1), on=plan.data.key, how="left")
    rule = "adjust" if survey.lone_psu == "center" else survey.lone_psu
    with tempfile.TemporaryDirectory() as folder:
        people.with_columns(pl.col("analyzed").fill_null(0)).write_csv(Path(folder, "people.csv"))
        command = ["Rscript", HERE / "record.R", Path(folder, "people.csv"), rule]
        (HERE / f"{name}.csv").write_bytes(subprocess.check_output(command))


if __name__ == "__main__":
    for each in [*DESIGNS, "nhanes"]:
        record(each, Path(sys.argv[1]))
