"""Numbers as people write them: either decimal mark, grouped thousands, percent signs."""

import re

import polars as pl

_OTHER_MARK = {".": ",", ",": "."}
_GROUP_GAPS = " \u00a0\u202f\u2009'’"

LARGEST_EXACT_WHOLE = 2**53
"""Up to here, a float holds every whole number."""

STORED_POINT = "\ufdd0"
"""The point of a number that a workbook stores: decimal, whichever mark typed cells use.

Unicode keeps this code for a program's inner use, so no text holds it.
"""


def _pattern(mark: str) -> str:
    group = f"[{_OTHER_MARK[mark]}{_GROUP_GAPS}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}{STORED_POINT}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"^[+\-−]?(?:{digits}(?:\s?%)?|[iI]nf|Infinity)$"


_PATTERNS = {mark: _pattern(mark) for mark in _OTHER_MARK}
_EITHER = re.compile("|".join(_PATTERNS.values()))


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return _EITHER.match(cell) is not None


def shown(cell: str) -> str:
    """A cell as the user knows it."""
    return cell.replace(STORED_POINT, ".")


def as_text(cells: pl.Series) -> pl.Series:
    """Stored numbers spelled like the typed ones beside them, so a later reading gets both."""
    if not cells.str.contains(STORED_POINT, literal=True).any():
        return cells
    mark = "," if marks_shown(cells) == {","} else "."
    return cells.str.replace(STORED_POINT, mark, literal=True)


def are_numbers(cells: pl.Series) -> pl.Series:
    """`is_number` for a column."""
    return cells.str.contains(_EITHER.pattern)


def marks_shown(cells: pl.Series) -> set[str]:
    """The decimal marks that some cell proves: 2.5 proves the point, and 2.500 proves nothing."""
    fits = {mark: cells.str.contains(pattern) for mark, pattern in _PATTERNS.items()}
    return {mark for mark in fits if (fits[mark] & ~fits[_OTHER_MARK[mark]]).any()}


def parse(cells: pl.Series, mark: str) -> pl.Series:
    """Int64 if all the numbers are whole, or else Float64; null where a cell is not a number."""
    distinct = cells.drop_nulls().unique()
    distinct = distinct.filter(distinct.str.contains(_PATTERNS[mark]))
    if distinct.is_empty():
        return cells.clear(len(cells)).cast(pl.Int64)
    # Beside 50%, 0.5 could be a fraction or a percentage: the rarer form counts as text.
    percent, nonzero = distinct.str.ends_with("%"), distinct.str.contains("[1-9]")
    mostly_percent = 2 * percent.sum() > nonzero.sum()
    distinct = distinct.filter((percent == mostly_percent) | ~nonzero)

    plain = (
        distinct.str.replace_all(rf"[{_OTHER_MARK[mark]}{_GROUP_GAPS}%\s]", "")
        .str.replace(f"[{mark}{STORED_POINT}]", ".")
        .str.replace("−", "-", literal=True)
    )
    values = plain.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)
    if values.has_nulls():
        values = narrowed(plain.cast(pl.Float64))
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def narrowed(column: pl.Series) -> pl.Series:
    """A float column as Int64 if it holds whole numbers only, so that 2001.0 is 2001."""
    # The first few values settle most columns at no cost.
    if column.dtype != pl.Float64 or any(value and value % 1 for value in column.head(20)):
        return column
    whole = (column == column.floor()) & (column.abs() < LARGEST_EXACT_WHOLE)
    return column.cast(pl.Int64) if whole.all() else column
