"""The type of a column of text cells: numbers, true/false, dates, or text after all."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from cohortree.errors import InputError, notify
from cohortree.io import numerals
from cohortree.io.source import Source
from cohortree.io.values import tidy_text

_SAMPLE_SIZE = 200
_ZERO_PADDED = r"^[+-]?0[0-9]"
_INTEGER = r"^[+-]?[0-9]+$"
_ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"


@dataclass(frozen=True)
class Inference:
    """Types the columns of one file.

    Attributes:
        source: The file.
        separator: Its separator, which hints at its decimal mark.
        marks: The decimal marks that a sample of all its columns proves.
        locate: Gives the place of a value, such as "line 7", for messages.
    """

    source: Source
    separator: str
    marks: set[str]
    locate: Callable[[str], str]

    def typed(self, raw: pl.Series) -> pl.Series:
        """The column in the one type that holds every cell."""
        cells = tidy_text(raw)
        present = cells.drop_nulls()
        if present.is_empty():
            return cells.cast(pl.Int64)
        # A sample spares a column of plain text the cost of trying each type in full.
        sample = present.gather_every(len(present) // _SAMPLE_SIZE + 1)
        if 2 * numerals.are_numbers(sample).sum() >= len(sample):
            return self._numbers(cells)
        if sample.str.contains(_ISO_DATE).all():
            return _dates(cells)
        if all(part.str.contains("^(?i:true|false)$").all() for part in (sample, present)):
            return cells.str.to_lowercase() == "true"
        if sample.str.contains("^[A-Z]{2}$").all() and (raw == "NA").any():
            notify(
                f"In column {raw.name!r} of {self.source.path}, 'NA' was read as missing. "
                "If it is a code like the others, spell it differently."
            )
        return cells

    def _numbers(self, cells: pl.Series) -> pl.Series:
        if cells.str.contains(_ZERO_PADDED).any():
            return cells
        readings = [numerals.parse(cells, mark) for mark in self._possible_marks()]
        best = min(readings, key=pl.Series.null_count)
        strays = cells.is_not_null() & best.is_null()
        if 2 * strays.sum() > cells.count():
            return cells
        if strays.any():
            stray = cells.filter(strays)[0]
            notify(
                f"Column {cells.name!r} of {self.source.path} was read as text, not numbers, "
                f"because of {stray!r} in row {strays.arg_true()[0] + 1:,} of the table."
            )
            return cells
        # Whole numbers too long for Int64 are identifiers, and floats would drop their digits.
        if best.dtype == pl.Float64 and cells.str.contains(_INTEGER).all():
            return cells
        if not self.source.decimal and len(self.marks) != 1 and self.separator != ",":
            self._settle(cells, *readings)
        elif not self.source.decimal and self.separator == "," and best is not readings[0]:
            notify(
                f"Commas in column {cells.name!r} of {self.source.path} were read as decimal "
                "marks. If the cells are lists, set decimal='.'."
            )
        return best

    def _possible_marks(self) -> str:
        """The marks to try, likeliest first."""
        if self.source.decimal:
            return self.source.decimal
        if self.separator == "," and "." in self.marks:
            return "."
        return ",." if self.marks == {","} and self.separator != "," else ".,"

    def _settle(self, cells: pl.Series, point: pl.Series, comma: pl.Series) -> None:
        """Object to a column that reads as different numbers under the two marks."""
        doubtful = cells.filter(point != comma)
        if point.null_count() != comma.null_count() or doubtful.is_empty():
            return
        value = doubtful[0]
        doubt = (
            f"{value!r} on {self.locate(value)} of {self.source.path} (column {cells.name!r}) "
            "could have a decimal mark or a thousands separator."
        )
        # Only spreadsheets that write decimal commas put points between thousands.
        if self.separator == ";" or "," in value:
            raise InputError(f"{doubt} Set decimal='.' or decimal=','.")
        notify(f"{doubt} The point was read as a decimal mark; if it is not, set decimal=','.")


def _dates(cells: pl.Series) -> pl.Series:
    days = cells.str.strip_suffix(" 00:00:00").str.to_date("%Y-%m-%d", strict=False)
    if days.null_count() == cells.null_count():
        return days
    times = cells.str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    return times if times.null_count() == cells.null_count() else cells
