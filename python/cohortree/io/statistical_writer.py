"""Stata and SPSS files with their labels, through pyreadstat."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from cohortree.errors import FileError, notify
from cohortree.io import numerals
from cohortree.io.labels import Code, LabeledTable
from cohortree.io.names import listed

_LARGEST_STATA_CODE = 2_147_483_620


@dataclass(frozen=True)
class _Rules:
    """What a program allows. Lengths are in bytes."""

    program: str
    name_length: int
    variable_label_length: int
    value_label_length: int
    reserved: str


_STATA = _Rules("Stata", 32, 80, 32_000, r"byte|double|float|if|in|int|long|str(\d*|L)|using|with")
_SPSS = _Rules("SPSS", 64, 255, 120, r"(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with")


def write_statistical(table: LabeledTable, path: Path) -> None:
    """Write a .dta or .sav file. A name that the program refuses becomes the variable's label."""
    rules = _STATA if path.suffix.lower() == ".dta" else _SPSS
    names = _legal_names(table.frame.columns, rules)
    if changed := [old for old, new in names.items() if old != new]:
        notify(
            f"{rules.program} does not allow the names {listed(changed)}, so {path.name} has "
            f"{listed([names[old] for old in changed])}."
        )
    columns, value_labels, levels = [], {}, {}
    for column in table.frame:
        name = names[column.name]
        codes, labels = _coded(column, table, rules)
        columns.append(_storable(codes).alias(name))
        if labels:
            value_labels[name] = {c: _cut(t, rules.value_label_length) for c, t in labels.items()}
        levels[name] = _level(column, table)
    described = {old: old for old in changed} | dict(table.variable_labels)
    options: dict[str, Any] = {
        "column_labels": {
            new: _cut(described[old], rules.variable_label_length)
            for old, new in names.items()
            if old in described
        },
        "variable_value_labels": value_labels,
    }
    frame = pl.DataFrame(columns)
    try:
        if rules is _STATA:
            pyreadstat.write_dta(frame, path, **options)
        else:
            formats = {c.name: "F12.0" for c in frame if c.dtype.is_integer()}
            pyreadstat.write_sav(
                frame, path, variable_measure=levels, variable_format=formats, **options
            )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise FileError(f"Cannot write {path}: {str(error).rstrip('.')}.") from error


def _legal_names(names: Sequence[str], rules: _Rules) -> dict[str, str]:
    stems = {name: _legal_name(name, rules) for name in names}
    legal: dict[str, str] = {}
    taken: set[str] = set()
    # Names that need no change choose first.
    for name in sorted(names, key=lambda name: stems[name] != name):
        legal[name], copy = stems[name], 1
        while legal[name].casefold() in taken:
            copy += 1
            legal[name] = _cut(stems[name], rules.name_length - len(f"_{copy}")) + f"_{copy}"
        taken.add(legal[name].casefold())
    return {name: legal[name] for name in names}


def _legal_name(name: str, rules: _Rules) -> str:
    word = re.sub(r"\W+", "_", name)
    word = word if word == name else word.strip("_")
    if not word[:1].isalpha():
        word = f"v{word}"
    word = _cut(word, rules.name_length)
    return f"{word}_" if re.fullmatch(rules.reserved, word) else word


def _coded(
    column: pl.Series, table: LabeledTable, rules: _Rules
) -> tuple[pl.Series, Mapping[Code, str]]:
    labels = table.value_labels.get(column.name, {})
    # Stata labels only whole numbers, so other categories are numbered afresh.
    if rules is _STATA and not (column.dtype.is_integer() and all(map(_is_stata_code, labels))):
        if column.name in table.nominal + table.ordinal:
            column = table.labeled(column.name)
        labels = {}
    if isinstance(column.dtype, pl.Enum):
        labels = dict(enumerate(column.dtype.categories, 1))
        column = column.to_physical().cast(pl.Int64) + 1
    return column, labels


def _is_stata_code(code: Code) -> bool:
    return isinstance(code, int) and abs(code) <= _LARGEST_STATA_CODE


def _storable(column: pl.Series) -> pl.Series:
    if column.dtype.is_integer() or column.dtype in (pl.Boolean, pl.Null):
        sizes = column.cast(pl.Float64).abs()
        if (sizes >= numerals.LARGEST_EXACT_WHOLE).any():
            return column.cast(pl.String)
        return column.cast(pl.Int64 if (sizes > _LARGEST_STATA_CODE).any() else pl.Int32)
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    return column if column.dtype.is_temporal() else column.cast(pl.String)


def _level(column: pl.Series, table: LabeledTable) -> str:
    if column.name in table.ordinal:
        return "ordinal"
    is_quantity = column.dtype.is_numeric() or column.dtype.is_temporal()
    return "scale" if is_quantity and column.name not in table.nominal else "nominal"


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")
