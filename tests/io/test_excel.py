from datetime import date
from pathlib import Path

import pytest
import xlsxwriter

import cohortree as ct
from cohortree.io import column_names

OVERCOMMIT = Path("/proc/sys/vm/overcommit_memory")


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_a_table_among_notes_keeps_every_digit(tmp_path):
    rows = [("007", 1 / 3, date(2020, 1, 31), True), ("012", 1e-12, None, False)]
    names = ["id", "x", "seen", "ill"]
    sheet = [[], ["Survey"], [], *([None, *row] for row in [names, *rows]), [], ["Source: clinic"]]
    path = workbook(tmp_path / "t.xlsx", data=sheet)
    with pytest.warns(ct.CohortreeWarning, match="rows 1 to 3.*rows 7 to 8"):
        assert ct.read(path).rows() == rows
    assert column_names(path) == column_names(path, header_row=4) == names


def test_text_far_down_is_kept(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["x"], *[[1.5]] * 1500, ["n/a"], ["3,5"], [2]])
    with pytest.warns(ct.CohortreeWarning, match="'3,5'"):
        assert ct.read(path)["x"].tail(3).to_list() == [None, "3,5", "2"]


def test_sheets(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Blank=[], Men=[["n"], [1]], Women=[["n"], [2]])
    with pytest.warns(ct.CohortreeWarning, match="Read sheet 'Men'"):
        assert ct.read(path).item() == 1
    assert ct.read(path, sheet="women").item() == ct.read(path, sheet=3).item() == 2
    with pytest.raises(ct.InputError, match="Did you mean 'Women'"):
        ct.read(path, sheet="Woman")
    with pytest.raises(ct.InputError, match="nothing to read on sheet 'Blank'"):
        ct.read(path, sheet="Blank")


def test_a_damaged_workbook(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["n"], [1]])
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ct.FileError, match=path.name):
        ct.read(path)


def test_typed_decimal_commas_beside_true_numbers(tmp_path):
    rows = [["a", "b", "c"], ["3,5", "52.123", 12.345]]
    path = workbook(tmp_path / "t.xlsx", Cover=[["Exported today"], ["Clinic"]], Data=rows)
    with (
        pytest.warns(ct.CohortreeWarning),
        pytest.raises(ct.InputError, match=r"52\.123.*decimal="),
    ):
        ct.read(path)
    assert ct.read(path, sheet=2, decimal=",").rows() == [(3.5, 52123, 12.345)]


@pytest.mark.skipif(
    not OVERCOMMIT.exists() or OVERCOMMIT.read_text() == "1\n",
    reason="needs a system that refuses to promise 550 GB",
)
def test_a_stray_cell_in_the_far_corner(tmp_path, capfd):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        book.add_worksheet("Stray").write_column("A1", ["n", 1])
        book.get_worksheet_by_name("Stray").write("XFD1048576", "x")
        book.add_worksheet("Sound").write_column("A1", ["n", 2])
    with pytest.raises(ct.FileError, match="stray cell"):
        ct.read(path)
    assert ct.read(path, sheet="Sound").item() == 2
    assert not capfd.readouterr().err
