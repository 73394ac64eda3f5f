"""Missing marks, and columns as the numbers or yes/no answers that a caller needs."""

import math
from unicodedata import is_normalized

import polars as pl

from cohortree.base import InputError
from cohortree.io import numerals

_SPREADSHEET_ERRORS = (
    *("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#SPILL!", "#CALC!"),
    *("#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#GETTING_DATA"),
)
MISSING = ("", ".", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", *_SPREADSHEET_ERRORS)

_PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
_SHORT, _GLANCE = 500, 64

_YES = "1 1.0 yes y true t ja j oui si sí sì sim wahr vrai verdadero"
_NO = "0 0.0 no n false f nein nee nej nei non não nao falsch faux falso"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def as_numbers(series: pl.Series, where: str) -> pl.Series:
    """The column as numbers, or an InputError naming the first row that holds something else.

    `where` names the table in errors. Booleans count as 0 and 1, and missing values are null.
    """
    if series.dtype.is_integer():
        return series
    if series.dtype.is_numeric():
        return series.cast(pl.Float64).fill_nan(None)
    if series.dtype in (pl.Boolean, pl.Null):
        return series.cast(pl.Int64)
    cells = _as_text(series, where, "numbers")
    point, comma = numerals.parse(cells, "."), numerals.parse(cells, ",")
    if comma.null_count() < point.null_count():
        return _complete(cells, comma, where, "a number")
    _complete(cells, point, where, "a number")
    if comma.null_count() == point.null_count():
        doubtful = (point != comma) & cells.str.contains(",")
        _refuse(cells, doubtful, where, "where the comma could mark decimals or thousands")
    return point


def is_yes_or_no(text: str) -> bool:
    """A single letter is not enough: F may be a sex."""
    return len(text) > 1 and text.lower() in _ANSWERS


def may_be_yes_no(series: pl.Series) -> bool:
    """A quick look at the first cells. False is final."""
    texts = (cell.strip(_PADDING) for cell in series.head(_GLANCE) if isinstance(cell, str))
    return all(not text.isascii() or text in MISSING or text.lower() in _ANSWERS for text in texts)


def as_yes_no(series: pl.Series, where: str) -> pl.Series:
    """The column as Booleans, or an InputError naming the first row that holds something else.

    Takes 1/0, yes/no, y/n, true/false and t/f in any case, and their like in other languages.
    """
    if series.dtype == pl.Boolean:
        return series
    cells = _as_text(series, where, "yes or no")
    answers = cells.str.to_lowercase().replace_strict(
        _ANSWERS, default=None, return_dtype=pl.Boolean
    )
    return _complete(cells, answers, where, "yes or no")


def as_years(dates: pl.Series) -> pl.Series | None:
    """The years, if the dates all fall on one day of the year and so say no more than that."""
    days = dates.drop_nulls().dt.to_string("%m-%d")
    return dates.dt.year().cast(pl.Int64) if days.n_unique() == 1 else None


def tidy_text(cells: pl.Series, missing: tuple[str, ...] = MISSING) -> pl.Series:
    """Text without padding, with one spelling for accents and spaces, and missing as null."""
    if (few := _few_texts(cells)) is not None and all(
        cell == cell.strip(_PADDING)
        and cell not in missing
        and (cell.isascii() or (is_normalized("NFC", cell) and "\u00a0" not in cell))
        for cell in few
    ):
        return cells
    cells = cells.str.strip_chars(_PADDING)
    if cells.str.len_bytes().sum() != cells.str.len_chars().sum():
        cells = cells.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    absent = cells.is_in(missing)
    return cells.set(absent, None) if absent.any() else cells


def _few_texts(cells: pl.Series) -> set[str] | None:
    """The different cells, if a look at each costs less than a few calls of Polars."""
    if len(cells) > _SHORT and 2 * cells.head(_SHORT).n_unique() < _SHORT:
        cells = cells.unique()
    return set(cells.to_list()) - {None} if len(cells) <= _SHORT else None


def with_nulls(column: pl.Series) -> pl.Series:
    """A column of a format that stores types, with NaN and blank text as null."""
    if column.dtype == pl.String:
        return tidy_text(column, missing=("",))
    return without_nan(column)


def without_nan(column: pl.Series) -> pl.Series:
    """The column with NaN as null, copied only if it has one."""
    # A sum is several times quicker to ask for than is_nan, and is NaN if any value is.
    may_have_nan = column.dtype.is_float() and math.isnan(column.sum())
    return column.fill_nan(None) if may_have_nan else column


def _as_text(series: pl.Series, where: str, expected: str) -> pl.Series:
    try:
        return tidy_text(series.cast(pl.String))
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"Column {series.name!r} of {where} holds {series.dtype} values, not {expected}."
        ) from error


def _complete(cells: pl.Series, values: pl.Series, where: str, expected: str) -> pl.Series:
    _refuse(cells, cells.is_not_null() & values.is_null(), where, f"which is not {expected}")
    return values


def _refuse(cells: pl.Series, bad: pl.Series, where: str, reason: str) -> None:
    if bad.any():
        row = bad.arg_true()[0]
        raise InputError(
            f"Column {cells.name!r} of {where} holds {cells[row]!r} in row {row + 1:,}, {reason}."
        )
