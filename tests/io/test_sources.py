"""Files that come through a pipe, under the wrong ending, or with years turned into dates."""

import gzip
import io
import os
import zipfile
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt

import cohortree as ct
from cohortree.io import column_names
from cohortree.io.paths import STDIN

TABLE = pl.DataFrame({"ID": ["007", "012", "100"], "X": [1.5, None, -2.0], "S": ["a", "é", "c"]})


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, values in enumerate([frame.columns, *frame.rows()]):
        for place, value in enumerate(values):
            sheet.write(row, place, value)
    book.save(path)


def copy_xlsb(_, path):
    """The file holds TABLE, and was written by pyxlsbwriter 0.1.0."""
    path.write_bytes(Path(__file__).with_name("table.xlsb").read_bytes())


WRITERS = {
    "xlsb": copy_xlsb,
    **dict.fromkeys(["csv", "xlsx", "parquet", "dta", "sav"], ct.write),
    "xls": write_xls,
    "ods": lambda frame, path: pd.DataFrame(frame.to_dict(as_series=False)).to_excel(
        path, index=False
    ),
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
    "xpt": pyreadstat.write_xport,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("kind", WRITERS)
def test_a_format_is_known_by_its_ending_or_its_content(tmp_path, monkeypatch, kind, packed):
    WRITERS[kind](TABLE, path := tmp_path / f"t.{kind}")
    content = gzip.compress(path.read_bytes()) if packed else path.read_bytes()
    (unnamed := tmp_path / "download").write_bytes(content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    for source in (path, unnamed, STDIN):
        assert column_names(source) == TABLE.columns
        assert ct.read(source).equals(TABLE)


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="no /dev/fd here")
def test_a_shells_pipe_can_be_looked_at_twice_and_its_number_used_again():
    for value in (1, 2):
        reader, writer = os.pipe()
        os.write(writer, f"x\n{value}\n".encode())
        os.close(writer)
        assert column_names(f"/dev/fd/{reader}") == ["x"]
        assert ct.read(f"/dev/fd/{reader}").item() == value
        os.close(reader)


def test_a_terminal_is_not_waited_for(monkeypatch):
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Terminal(io.BytesIO()))
    with pytest.raises(ct.FileError, match="Nothing is piped"):
        ct.read(STDIN)


def test_text_named_xls_is_read_and_a_web_page_is_named(tmp_path):
    TABLE.write_csv(path := tmp_path / "export.xls", separator="\t")
    assert ct.read(path).equals(TABLE)
    path.write_text("<html><table><tr><td>1</td></tr></table></html>")
    with pytest.raises(ct.InputError, match="web page"):
        ct.read(path)


def test_an_archive_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "x\n1\n")
    with pytest.raises(ct.InputError, match="Unpack"):
        ct.read(tmp_path / "t.zip")


@pytest.mark.parametrize("kind", ["csv", "xlsx", "dta"])
@pytest.mark.parametrize(
    "dated",
    [
        lambda year: date(year, 1, 1),
        lambda year: date(year, 12, 31),
        lambda year: date(1899, 12, 30) + timedelta(year),
    ],
)
def test_years_written_as_dates(tmp_path, kind, dated):
    dates = [dated(year) for year in (1999, 2000, 2001)]
    ct.write({"birth_year": dates, "seen": dates}, tmp_path / f"t.{kind}")
    with pytest.warns(ct.CohortreeWarning, match="'birth_year'.* as 1999"):
        frame = ct.read(tmp_path / f"t.{kind}")
    assert frame.to_dict(as_series=False) == {"birth_year": [1999, 2000, 2001], "seen": dates}


def test_dates_that_say_more_than_the_year_stay_dates(tmp_path):
    (tmp_path / "t.csv").write_text("year\n2001-01-01\n2001-02-01\n")
    assert ct.read(tmp_path / "t.csv").dtypes == [pl.Date]


@pytest.mark.parametrize(
    "cell",
    ["1/31/2001 0:00", "1/31/2001 12:00:00 AM", "2001-01-31T00:00:00Z", "31JAN2001:00:00:00"],
)
def test_midnight_adds_nothing_to_a_date(tmp_path, cell):
    (tmp_path / "t.csv").write_text(f"n,seen\n1,{cell}\n")
    assert ct.read(tmp_path / "t.csv")["seen"].item() == date(2001, 1, 31)
