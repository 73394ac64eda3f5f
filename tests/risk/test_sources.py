import gzip

import polars as pl
import pyreadstat
import pytest

import cohortree as ct
from cohortree.risk import read_people

FACTORS = {"x": {"at_least": 1}, "y": {"at_least": 1}}


def joined(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    files = [f"{name}.csv" for name in texts]
    return read_people({"data": {"files": files, "key": "id"}, "factors": FACTORS}, folder)


def test_files_are_left_joined_in_the_first_files_order_on_used_columns_only(tmp_path):
    with pytest.warns(ct.CohortreeWarning, match="1 row of b.csv whose id is not in a.csv"):
        table = joined(
            tmp_path, a="id,x,note\n3,30,p\n1,10,q\n2,20,r\n", b="Y,note,ID\n5,s,1\n6,t,3\n7,u,9\n"
        )
    assert table.to_dict(as_series=False) == {"id": [3, 1, 2], "x": [30, 10, 20], "Y": [6, 5, None]}


def test_a_float_key_from_a_gzipped_transport_file_joins_and_stays_whole(tmp_path):
    pyreadstat.write_xport(pl.DataFrame({"ID": [2.0, 1.0], "X": [4.5, 3.5]}), tmp_path / "a.xpt")
    (tmp_path / "a.xpt.gz").write_bytes(gzip.compress((tmp_path / "a.xpt").read_bytes()))
    (tmp_path / "b.csv").write_text("id,y\n1,5\n2,6\n")
    plan = {"data": {"files": ["a.xpt.gz", "b.csv"], "key": "id"}, "factors": FACTORS}
    assert read_people(plan, tmp_path).write_csv() == "ID,X,y\n2,4.5,6\n1,3.5,5\n"
    in_memory = pl.DataFrame({"id": [7.0], "x": [0.5], "y": [1]})
    assert read_people(plan, in_memory).write_csv() == "id,x,y\n7,0.5,1\n"


def test_leading_zeros_are_kept_and_match_a_file_that_lost_them(tmp_path):
    table = joined(tmp_path, a="id,x\n007,1\n010,2\n", b="id,y\n10,6\n7,5\n")
    assert table.rows() == [("007", 1, 5), ("010", 2, 6)]


def test_long_keys_are_not_rounded_together(tmp_path):
    long = 10**17
    table = joined(
        tmp_path, a=f"id,x\n0{long + 1},1\n0{long},2\n", b=f"id,y\n{long},6\n{long + 1},5\n"
    )
    assert table["y"].to_list() == [5, 6]


def test_a_file_that_gives_no_column_changes_nothing(tmp_path):
    assert joined(tmp_path, a="id,x,y\n1,2,3\n", b="id,z\n1,9\n").rows() == [(1, 2, 3)]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("id,y\n1,5\n2,6\n1,7\n", "id 1 is repeated in b.csv, in data rows 1 and 3"),
        ("id,y\n01,5\n1,6\n", "id 1 is repeated in b.csv"),
        ("id,y\n1,5\n,6\n2,7\n", "id is empty in data row 2 of b.csv"),
        ("id,y\n8,5\n9,6\n", "no id in b.csv matches one in a.csv"),
        ("id,y,x\n1,5,0\n2,6,0\n", "factors.x: column 'x' is in both a.csv and b.csv"),
        ("person,y\n1,5\n", "data.key: There is no column 'id' in b.csv"),
    ],
)
def test_a_join_that_cannot_be_trusted_is_refused(tmp_path, second, message):
    with pytest.raises(ct.PlanError, match=message):
        joined(tmp_path, a="id,x\n1,10\n2,20\n", b=second)


def test_files_are_found_beside_the_plan_or_given_directly(tmp_path):
    (tmp_path / "a.csv").write_text("x,z\n1,2\n3,4\n")
    (tmp_path / "b.csv").write_text("x,z\n5,6\n7,8\n")
    path = tmp_path / "plan.toml"
    path.write_text('[data]\nfiles = ["a.csv"]\n[factors]\nx = { at_least = 1 }\n')
    assert read_people(path).rows() == [(1,), (3,)]
    assert read_people(path, tmp_path / "b.csv").rows() == [(5,), (7,)]
    with pytest.raises(ct.MissingFileError, match="elsewhere"):
        read_people(path, tmp_path / "elsewhere")


def test_a_plan_without_files_needs_a_table():
    with pytest.raises(ct.PlanError, match="list the files"):
        read_people({"factors": FACTORS})
