"""A user's table, read a column at a time as numbers, yes/no answers or categories.

Arrays of numbers stay clear of Polars, whose threads do not survive a fork.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree import _core
from cohortree.base import InputError, InputTypeError, count, notify, silenced
from cohortree.base.arrays import Floats, Places, Values
from cohortree.base.notices import KEPT_TOTAL, STRAY_TEXT
from cohortree.io import (
    LabeledTable,
    as_frame,
    as_numbers,
    as_yes_no,
    match_columns,
    numerals,
    read_labeled,
)
from cohortree.io.names import select_columns
from cohortree.io.values import may_be_yes_no, with_nulls

# Up to this many rows, asking Polars about each column takes longer than copying them all.
_SHORT = 2000
_USUAL_NUMBERS = {pl.Float64, pl.Int64}


class Categorized(NamedTuple):
    """A column's distinct values as text, and each row's place among them (-1 if missing)."""

    levels: tuple[str, ...]
    places: Places

    def recoded(self, codes: Sequence[float]) -> Floats:
        """Each row's code, given each level's. Missing is NaN."""
        return np.array([*codes, np.nan], np.float64)[self.places]


class DataTable:
    """What arrays and frames have in common."""

    names: tuple[str, ...]
    n_rows: int
    where = "the data"
    """What errors call it."""
    index: Sequence[object] | None = None
    """Names that came with the rows."""
    whole: Values | None = None
    """Every column's numbers as one array, if that is the quicker way to read them."""
    cleanings: Mapping[str, Any] = {}
    """The `Cleaning` of each column that has been read, which is not read again."""

    @cached_property
    def summary(self) -> list[Floats]:
        """The least value, greatest value and variance of each column of `whole`."""
        assert self.whole is not None
        return _core.summarize_columns(self.whole)

    def numbers(self, name: str) -> Values:
        """The column with NaN for missing, or an error naming a row that is no number."""
        raise NotImplementedError

    def is_numeric(self, name: str) -> bool:
        """Whether the column's values are numbers, and not labels for numbers."""
        return True

    def has_codes(self, name: str) -> bool:
        """Whether numbers lie behind the column's labels."""
        return False

    def has_numbers(self, name: str) -> bool:
        return self.is_numeric(name) or self.has_codes(name)

    def has_order(self, name: str) -> bool:
        """Whether the order of the column's categories is more than alphabetical."""
        return True

    def kind(self, name: str) -> str:
        """What the column is taken for, unless the user says otherwise."""
        return "numeric" if self.answers(name) is None else "binary"

    def answers(self, name: str) -> Values | None:
        """The column as 1 for yes and 0 for no, or None if it holds anything else."""
        numbers = self.numbers(name)
        return numbers if is_zero_or_one(numbers[:8]) and is_zero_or_one(numbers) else None

    def categories(self, name: str) -> Categorized:
        return categories_of(self.numbers(name))

    def codes(self, name: str) -> Categorized:
        """Like `categories`, but the stored codes of a labeled column."""
        return self.categories(name)

    def texts(self, name: str) -> list[str | None]:
        levels, places = self.categories(name)
        return [levels[place] if place >= 0 else None for place in places.tolist()]

    def match(self, wanted: Any) -> list[str]:
        if not np.iterable(wanted):
            raise InputTypeError(f"Columns are chosen by a list of names, not by {wanted!r}.")
        return match_columns(wanted, self.names, self.where)

    def select(self, wanted: Any) -> list[str]:
        """Like `match`, but an item may be a range such as q1:q9, or a pattern such as q*."""
        if not np.iterable(wanted):
            raise InputTypeError(f"Columns are chosen by a list of names, not by {wanted!r}.")
        return select_columns(wanted, self.names, self.where)

    def one_a_row(self, given: object, argument: str) -> tuple["DataTable", str]:
        """The table and column behind an argument that is a column's name or one value a row."""
        if isinstance(given, str):
            return self, self.match(given)[0]
        return vector(given, argument, self.n_rows, "row"), argument


class ArrayTable(DataTable):
    def __init__(self, array: NDArray[Any], names: tuple[str, ...] | None = None) -> None:
        self.values = engine_ready(array[:, np.newaxis] if array.ndim == 1 else array)
        self.whole, self.n_rows = self.values, len(array)
        self.names = names or _numbered_names(self.values.shape[1])

    def numbers(self, name: str) -> Values:
        position = int(name.removeprefix("column_")) - 1 if len(self.names) > 1 else 0
        return self.values[:, position]


class FrameTable(DataTable):
    def __init__(self, stored: LabeledTable, where: str, whole: Values | None = None) -> None:
        self.stored, self.where, self.whole = stored, where, whole
        self.frame = stored.with_labels() if stored.value_labels else stored.frame
        self.names, self.n_rows = tuple(self.frame.columns), self.frame.height
        self.roles: dict[str, str | None] = {}
        """What `role_of` has found so far."""

    def with_stored(self, stored: LabeledTable, cleanings: Mapping[str, Any]) -> "FrameTable":
        """The same rows, with other values."""
        table = FrameTable(stored, self.where, self.whole if stored is self.stored else None)
        table.index, table.cleanings = self.index, cleanings
        return table

    def numbers(self, name: str) -> Values:
        column = self.stored.frame[name]
        if column.dtype in (pl.Float64, pl.Int64):
            return engine_ready(column.to_numpy())
        if column.dtype.is_temporal():
            column = _days(column)
        elif column.dtype == pl.Boolean:
            column = column.cast(pl.UInt8)
        column = as_numbers(column, self.where)
        if column.has_nulls() or column.dtype in (pl.Int128, pl.UInt128):
            column = column.cast(pl.Float64)
        return engine_ready(column.to_numpy())

    def is_numeric(self, name: str) -> bool:
        return self.frame[name].dtype.is_numeric() or self.frame[name].dtype == pl.Null

    def kind(self, name: str) -> str:
        if self.answers(name) is not None:
            return "binary"
        column = self.frame[name]
        if self.is_numeric(name) or column.dtype.is_temporal() or _spells_numbers(column):
            return "numeric"
        return "ordinal" if name in self.stored.ordinal else "nominal"

    def answers(self, name: str) -> Values | None:
        column = self.frame[name]
        if self.is_numeric(name) or column.dtype == pl.Boolean:
            return super().answers(name)
        with suppress(InputError):
            if may_be_yes_no(column):
                return engine_ready(as_yes_no(column, self.where).cast(pl.UInt8).to_numpy())
        return super().answers(name) if self.has_codes(name) else None

    def has_codes(self, name: str) -> bool:
        return self.stored.frame[name].dtype.is_numeric() and not self.is_numeric(name)

    def has_order(self, name: str) -> bool:
        return self.frame[name].dtype not in (pl.String, pl.Categorical)

    def categories(self, name: str) -> Categorized:
        column = self.frame[name]
        if column.dtype.is_float() or column.dtype == pl.Null:
            return super().categories(name)
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            raise InputTypeError(f"Column {name!r} of {self.where} holds {column.dtype} values.")
        if column.dtype in (pl.String, pl.Categorical):
            column = with_nulls(column.cast(pl.String))
            column = column.cast(pl.Enum(column.unique().drop_nulls().sort()))
        if isinstance(column.dtype, pl.Enum):
            levels, places = column.dtype.categories, column.to_physical().cast(pl.Int64)
        else:
            levels = column.drop_nulls().unique().sort()
            places = column.rank("dense").cast(pl.Int64) - 1
        return Categorized(tuple(map(spell, levels)), places.fill_null(-1).to_numpy())

    def texts(self, name: str) -> list[str | None]:
        column = self.frame[name]
        if column.dtype.is_integer() or column.dtype == pl.String:
            return with_nulls(column.cast(pl.String)).to_list()
        return super().texts(name)

    def codes(self, name: str) -> Categorized:
        return categories_of(self.numbers(name)) if self.has_codes(name) else self.categories(name)


def as_table(data: object) -> DataTable:
    """Takes what `as_frame` takes, a `LabeledTable`, and lists of numbers."""
    if isinstance(data, list | tuple):
        data = _nested_lists(data)
    if _is_numeric_array(data):
        return ArrayTable(_unmasked(data))
    if isinstance(data, DataTable):
        return data
    if isinstance(data, str | os.PathLike):
        return read_file(data)
    if isinstance(data, LabeledTable):
        return FrameTable(data, DataTable.where)
    frame, pandas = as_frame(data), sys.modules.get("pandas")
    whole = _whole(frame)
    if not (pandas and isinstance(data, pandas.DataFrame)):
        return FrameTable(LabeledTable(frame), DataTable.where, whole)
    ordinal: tuple[str, ...] = ()
    if whole is None:
        ordered = [getattr(dtype, "ordered", False) for dtype in data.dtypes]
        ordinal = tuple(name for name, flag in zip(frame.columns, ordered, strict=True) if flag)
    table = FrameTable(LabeledTable(frame, ordinal=ordinal), DataTable.where, whole)
    if not (
        isinstance(data.index, pandas.RangeIndex) and data.index.start == data.index.step - 1 == 0
    ):
        table.index = data.index.tolist()
    return table


def read_file(path: str | os.PathLike[str], **reading: Any) -> FrameTable:
    """A file's table. Totals, and text among its numbers, are dealt with by `read_table`."""
    with silenced(STRAY_TEXT), silenced(KEPT_TOTAL):
        return FrameTable(read_labeled(path, **reading), os.fspath(path))


def vector(given: object, name: str, length: int, each: str) -> DataTable:
    """An argument that holds one value for each row or column, as a table of one column."""
    if isinstance(given, list | tuple | range) and all(type(x) in (int, float) for x in given):
        given = _nested_lists(given)
    table: DataTable
    if _is_numeric_array(given) and np.ndim(array := _unmasked(given)) == 1:
        table = ArrayTable(array, (name,))
    else:
        table = FrameTable(LabeledTable(as_frame({name: given})), "the arguments")
    if table.n_rows != length:
        raise InputError(f"{name} has {count(table.n_rows, 'value')} for {count(length, each)}.")
    return table


def engine_ready(array: NDArray[Any]) -> Values:
    """The array as it is if the engine can read it, and otherwise a copy that it can."""
    if array.dtype == np.bool_:
        array = array.view(np.uint8)
    elif array.dtype.kind in "iu" and array.size and array.dtype != np.uint8:
        least, most = int(array.min()), int(array.max())
        if least >= 0 and most <= 255:
            array = array.astype(np.uint8)
        elif max(-least, most) > numerals.LARGEST_EXACT_WHOLE:
            notify("Whole numbers past 2^53 were rounded to the nearest floating-point number.")
    native = array.dtype in (np.float64, np.float32, np.uint8)
    if native and array.flags.c_contiguous and array.flags.aligned:
        return array
    return np.array(array, array.dtype if native else np.float64, order="C")


def is_zero_or_one(numbers: Values, axis: int | None = None) -> Any:
    return ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all(axis)


def categories_of(numbers: Values) -> Categorized:
    levels, places = np.unique(numbers, return_inverse=True)
    places[np.isnan(numbers)] = -1
    return Categorized(tuple(map(spell, levels[~np.isnan(levels)])), places)


def several(given: object) -> list[Any]:
    """An option that is one value or many, as many."""
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def spell(value: object) -> str:
    """A value as the text of its category, so that 2 and 2.0 are one category."""
    return (
        str(value + 0).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
    )


@lru_cache(maxsize=8)
def _numbered_names(columns: int) -> tuple[str, ...]:
    return tuple(f"column_{number}" for number in range(1, columns + 1))


def _whole(frame: pl.DataFrame) -> Values | None:
    """A short frame as an array, if it holds only complete numbers that a double keeps exactly."""
    if not (frame.width and 0 < frame.height <= _SHORT and set(frame.dtypes) <= _USUAL_NUMBERS):
        return None
    values, most = frame.to_numpy(order="c"), numerals.LARGEST_EXACT_WHOLE
    return engine_ready(values) if -most < values.min() and values.max() < most else None


def _is_numeric_array(data: object) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.kind in "biuf" and data.ndim in (1, 2)


def _unmasked(array: Any) -> NDArray[Any]:
    masked = type(array) is not np.ndarray and np.ma.is_masked(array)
    return np.asarray(array.astype(np.float64).filled(np.nan) if masked else array)


def _nested_lists(rows: Sequence[Any]) -> NDArray[Any]:
    try:
        array = np.array(rows)
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputTypeError(
            "A list must hold numbers, or rows of as many numbers each."
        ) from error


def _days(column: pl.Series) -> pl.Series:
    """Dates, times and durations on one scale, whatever unit they are stored in."""
    if column.dtype in (pl.Duration, pl.Time):
        return column.cast(pl.Duration("us")).to_physical() / 86_400e6
    return column.dt.epoch("us") / 86_400e6


def _spells_numbers(column: pl.Series) -> bool:
    """Whether text is mostly numbers, so that the rest are mistakes and not categories."""
    if column.dtype != pl.String:
        return False
    cells = with_nulls(column.unique()).drop_nulls().unique()
    if not cells.str.contains(r"\d").any():
        return False
    is_code = cells.str.contains(r"^0\d").any()
    parsed = max(numerals.parse(cells, mark).count() for mark in ".,")
    return not is_code and 2 * parsed > len(cells)
