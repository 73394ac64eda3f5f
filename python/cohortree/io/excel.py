"""Spreadsheets. A sheet is turned into text, so that one set of rules finds and types tables."""

import fastexcel
import polars as pl

from cohortree.errors import InputError, notify
from cohortree.io import delimited
from cohortree.io.labels import LabeledTable
from cohortree.io.layout import find_layout
from cohortree.io.names import listed, match_columns
from cohortree.io.source import Source
from cohortree.io.text import Records

_HEAD_ROWS = 1000


def column_names(source: Source) -> list[str]:
    return find_layout(_records(source, _HEAD_ROWS + (source.header_row or 0))).visible


def read(source: Source) -> LabeledTable:
    return delimited.parse(_records(source, None))


def _records(source: Source, rows: int | None) -> Records:
    with (
        source.open() as file,
        source.parsing(fastexcel.FastExcelError, pl.exceptions.PanicException),
    ):
        book = fastexcel.read_excel(file.read())
        for name in _candidates(book.sheet_names, source):
            sheet = book.load_sheet(
                name, header_row=None, skip_rows=0, n_rows=rows, dtypes="string"
            )
            if sheet.width and (source.sheet is not None or sheet.visible == "visible"):
                break
        else:
            where = "any visible sheet" if source.sheet is None else f"sheet {source.sheet!r}"
            raise InputError(f"{source.path} has nothing to read on {where}.")
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes="float")
        cells = pl.DataFrame(map(_in_full, sheet.to_polars(), numbers.to_polars()))
    if source.sheet is None and len(book.sheet_names) > 1 and rows is None:
        notify(
            f"Read sheet {name!r} of {source.path}, which has {listed(book.sheet_names)}. "
            "Set sheet to choose another."
        )
    return Records(cells.write_csv(include_header=False).encode(), source, ",")


def _candidates(names: list[str], source: Source) -> list[str]:
    if source.sheet is None:
        return names
    if isinstance(source.sheet, int) and 1 <= source.sheet <= len(names):
        return [names[source.sheet - 1]]
    return match_columns([str(source.sheet)], names, str(source.path), noun="sheet")


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits that fastexcel drops when it rounds a number to nine decimals."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
