"""How a column's cells become its values, as plain data that a model keeps for new rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from cohortree.base import InputError, option
from cohortree.base.arrays import Mask
from cohortree.features import ticks
from cohortree.features.missing import read_numbers
from cohortree.features.tables import DataTable, FrameTable, spell
from cohortree.features.words import folded, plain
from cohortree.io import LabeledTable, numerals
from cohortree.io.labels import StoredCode
from cohortree.io.values import with_nulls

_Labels = Mapping[StoredCode, str]


@dataclass(frozen=True)
class Cleaning:
    """What is done to one column before it is coded.

    Attributes:
        missing: The values, or labels of values, that stand for no value.
        as_numbers: Whether text is read as numbers, with marks as missing and flags dropped.
        order: The answers from low to high, if they run along a scale.
        is_tick_box: Whether a blank means no, and anything else yes.
        listed: For one answer of a column of lists: that column, its separator and the answer.
        spellings: Categories that also stand for their forms in another case.
    """

    missing: tuple[str, ...] = ()
    as_numbers: bool = False
    order: tuple[str, ...] = ()
    is_tick_box: bool = False
    listed: tuple[str, str, str] | None = None
    spellings: tuple[str, ...] = ()


UNTOUCHED = Cleaning()


def is_text(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum)


def as_it_is(table: DataTable) -> DataTable:
    """The table, with every column marked as read."""
    return cleaned(table, dict.fromkeys(table.names, UNTOUCHED))


def cleaned(
    table: DataTable, cleanings: Mapping[str, Cleaning], kept: Mask | None = None
) -> DataTable:
    """The table with these columns cleaned, unless they are already, and blank outside `kept`."""
    if not isinstance(table, FrameTable):
        return table
    held = set(table.names)
    cleanings = {
        name if name in held or how.listed else table.match(name)[0]: how
        for name, how in cleanings.items()
    }
    due = {name: how for name, how in cleanings.items() if name not in table.cleanings}
    if not due and kept is None:
        return table
    stored = table.stored
    changes = {name: how for name, how in due.items() if how != UNTOUCHED}
    if changes:
        stored = _applied(table, changes)
    if kept is not None:
        outside = pl.Series(~kept)
        blank = [blanked(stored.frame[name], outside) for name in cleanings]
        stored = replace(stored, frame=stored.frame.with_columns(blank))
    return table.with_stored(stored, {**table.cleanings, **due})


def _applied(table: FrameTable, cleanings: Mapping[str, Cleaning]) -> LabeledTable:
    stored, columns = table.stored, []
    labels = dict(stored.value_labels)
    for name, how in cleanings.items():
        if how.listed and name not in table.names:
            source, separator, answer = how.listed
            cells = respelled(table.frame[table.match(source)[0]], how.spellings)
            column = ticks.has_answer(cells, separator, answer).alias(name)
            columns.append(blanked(column, matches(cells, how.missing)))
            continue
        column, left = clean_column(stored.frame[name], labels.pop(name, {}), how, table.where)
        columns.append(column)
        labels |= {name: left} if left else {}
    retyped = {n for n, how in cleanings.items() if how.order or how.as_numbers or how.is_tick_box}
    ordered = [name for name, how in cleanings.items() if how.order]
    return replace(
        stored,
        frame=stored.frame.with_columns(columns),
        value_labels=labels,
        nominal=tuple(name for name in stored.nominal if name not in retyped),
        ordinal=(*(name for name in stored.ordinal if name not in retyped), *ordered),
    )


def clean_column(
    column: pl.Series, labels: _Labels, how: Cleaning, where: str
) -> tuple[pl.Series, _Labels]:
    """The column's values, and the labels that are left."""
    column = respelled(with_nulls(column), how.spellings)
    absent = {plain(value) for value in how.missing}
    gone = {c for c, label in labels.items() if {plain(label), plain(spell(c))} & absent}
    is_missing = matches(column, (*how.missing, *map(spell, gone)))
    labels = {code: label for code, label in labels.items() if code not in gone}
    if how.is_tick_box:
        return blanked(ticks.ticked(column), is_missing), {}
    column = blanked(column, is_missing)
    if how.as_numbers and is_text(column):
        numbers = _as_numbers(column.cast(pl.String), where)
        return blanked(numbers, matches(numbers, how.missing)), {}
    if how.order and labels:
        in_order = [label for label in labels.values() if label in how.order]
        if in_order == list(how.order) or not in_order:
            return column, labels
        named = {spell(code): label for code, label in labels.items()}
        column = numerals.narrowed(column).cast(pl.String).replace(named)
    if how.order and is_text(column):
        return _in_order(column.cast(pl.String), how.order), {}
    if isinstance(column.dtype, pl.Enum) and how.missing:
        left = [level for level in column.dtype.categories if plain(level) not in absent]
        column = column.cast(pl.String).cast(pl.Enum(left))
    return column, labels


def matches(column: pl.Series, values: tuple[str, ...]) -> pl.Series | None:
    """Where the column holds one of the values, as a number or in any case."""
    if values and column.dtype.is_numeric():
        numbers = pl.Series(values, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        return column.cast(pl.Float64).is_in(numbers.implode())
    if not (values and is_text(column)):
        return None
    wanted, cells = set(map(plain, values)), column.cast(pl.String)
    found = [cell for cell in cells.drop_nulls().unique() if plain(cell) in wanted]
    return cells.is_in(pl.Series(found, dtype=pl.String).implode())


def blanked(column: pl.Series, where: pl.Series | None) -> pl.Series:
    if where is None or not where.any():
        return column
    return pl.select(pl.when(~where.fill_null(False)).then(column)).to_series().alias(column.name)


def _as_numbers(cells: pl.Series, where: str) -> pl.Series:
    found = read_numbers(cells, is_known=True)
    if found.strays:
        row = cells.str.strip_chars().is_in(found.strays).arg_max() or 0
        raise InputError(
            f"Column {cells.name!r} of {where} holds {cells[row]!r} in row {row + 1:,}, which is "
            f"not a number. If it stands for no value, blank it or list it in "
            f"{option('missing_codes')} when clustering."
        )
    return found.values


def _in_order(cells: pl.Series, order: tuple[str, ...]) -> pl.Series:
    """As an enumeration that has the order's spellings, and then any other values."""
    cells = respelled(cells, order, lambda text: plain(text).rstrip("."))
    return cells.cast(pl.Enum(list(dict.fromkeys([*order, *cells.drop_nulls().unique().sort()]))))


def respelled(
    column: pl.Series, spellings: tuple[str, ...], form: Callable[[str], str] = folded
) -> pl.Series:
    """With each of the spellings in place of any text that has the same form."""
    if not (spellings and is_text(column)):
        return column
    usual, cells = {form(text): text for text in spellings}, column.cast(pl.String)
    others = (cell for cell in cells.drop_nulls().unique() if cell not in spellings)
    changes = {cell: usual[form(cell)] for cell in others if form(cell) in usual}
    return cells.replace(changes) if changes else column
