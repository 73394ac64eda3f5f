"""Cells to values: missing marks, numbers and yes/no."""

import polars as pl

from cohortree.errors import InputError

MISSING = ("", ".", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")
_YES = ("1", "1.0", "yes", "y", "true", "t")
_NO = ("0", "0.0", "no", "n", "false", "f")


def with_nulls(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with NaN and blank text as null."""
    return frame.with_columns(
        pl.selectors.float().fill_nan(None), pl.selectors.string().replace("", None)
    )


def as_numbers(series: pl.Series, where: str) -> pl.Series:
    """The column as numbers, or an InputError naming the first row that holds something else."""
    if series.dtype.is_numeric():
        return series
    if series.dtype == pl.Boolean:
        return series.cast(pl.Int8)
    numbers = series.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
    return _checked(series, numbers, where, "a number")


def as_yes_no(series: pl.Series, where: str) -> pl.Series:
    """The column as Booleans, or an InputError naming the first row that holds something else."""
    words = series.cast(pl.String).str.strip_chars().str.to_lowercase()
    meanings = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
    answers = words.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    return _checked(series, answers, where, "yes or no")


def _checked(cells: pl.Series, values: pl.Series, where: str, expected: str) -> pl.Series:
    lost = (cells.is_not_null() & values.is_null()).arg_true()
    if len(lost):
        raise InputError(
            f"Column {cells.name!r} of {where} holds {cells[lost[0]]!r} in row {lost[0] + 1:,}, "
            f"which is not {expected}."
        )
    return values
