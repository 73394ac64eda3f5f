"""Design-based estimates against R's `survey` 4.1.1, as recorded by r_survey/record.py."""

import polars as pl
import pytest

from cohortree import risk
from reference.r_survey.record import DESIGNS, HERE, case, coded

pytestmark = pytest.mark.filterwarnings("ignore::cohortree.CohortreeWarning")


def ours(cohort, clusters):
    """Each table, keyed as R's answers are."""
    contrasts = risk.contrast_factors(cohort).filter(level="daily")
    sets = {"factor": pl.col("factors")}
    tables = {
        "groups": risk.describe_groups(cohort).with_columns(factor=None, group="level"),
        "table1": risk.describe_people(cohort).with_columns(group="level"),
        "profiles": risk.profile_clusters(cohort, clusters).with_columns(
            group=pl.col("cluster").cast(str)
        ),
        "contrasts": contrasts.with_columns(**sets, group="versus"),
        "adjusted": risk.adjust_contrasts(cohort).with_columns(**sets, group="level"),
        "combinations": risk.observed_over_expected(cohort).with_columns(**sets, group=None),
    }
    return {
        name: table.rows_by_key(["factor", "group"], named=True, unique=True)
        for name, table in tables.items()
    }


@pytest.mark.parametrize("name", [*DESIGNS, "nhanes"])
def test_estimates_errors_and_tests_equal_rs(name, request):
    data = request.getfixturevalue("reference_data") if name == "nhanes" else None
    found = ours(*coded(*case(name, data)))
    recorded = pl.read_csv(HERE / f"{name}.csv", infer_schema_length=None)
    assert set(recorded["table"]) == set(found)
    for table, factor, group, column, value in recorded.iter_rows():
        expected = pytest.approx(value, rel=1e-6, abs=1e-12 if column == "se" else 0)
        assert found[table][factor, group][column] == expected, (table, factor, group, column)
