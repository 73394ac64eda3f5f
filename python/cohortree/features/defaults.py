"""The measure that suits a table when none is named, and the columns that have no say in it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from cohortree.base import listed, notify, option
from cohortree.base.arrays import Mask, Values
from cohortree.features.columns import Column
from cohortree.features.metrics import Metric
from cohortree.features.tables import DataTable, FrameTable

# With fewer rows, a measurement can have just two values by chance.
_ENOUGH_ROWS = 10
_GLANCE = 32
_FEWEST_SINGLES, _SINGLE_SHARE = 10, 0.2
_FULL_ENOUGH = 0.25
_MIXED = {"euclidean": "mixed", "cityblock": "mixed_cityblock"}


def default_metric(
    table: DataTable,
    columns: Sequence[Column],
    varying: Sequence[Column],
    usual: str,
    options: Mapping[str, Any],
) -> Metric:
    """The `usual` metric for numbers, and its mixed form if there are categories."""
    kinds = {column.kind for column in varying}
    if "asymmetric" in (every := {column.kind for column in columns}):
        return Metric("gower")
    has_levels = not every.isdisjoint(("ordinal", "nominal"))
    if not suits_mixed(options):
        return Metric("gower" if has_levels else usual)
    has_both = isinstance(table, FrameTable) and kinds == {"numeric", "binary"}
    return Metric(_MIXED[usual] if has_levels or (has_both and not chose_scale(options)) else usual)


def suits_mixed(options: Mapping[str, Any]) -> bool:
    """Whether rows are compared, as points, on columns that are scaled one by one."""
    said = {key: str(options.get(key)).lower() for key in ("axis", "scale_by", "missing")}
    is_by_row = said["axis"] == "columns" or said["scale_by"].startswith("row")
    return not is_by_row and said["missing"] != "pairwise"


def chose_scale(options: Mapping[str, Any]) -> bool:
    return not isinstance(scale := options.get("scale", "auto"), str) or scale != "auto"


def value_counts(values: Values) -> list[int]:
    """How many distinct values each column has, as far as 3."""

    def counted(some: Values) -> Any:
        low, high = np.fmin.reduce(some), np.fmax.reduce(some)
        return 1 + (high > low).astype(int) + ((some > low) & (some < high)).any(axis=0)

    counts = counted(values[:_GLANCE])
    if len(values) > _GLANCE and (few := counts < 3).any():
        counts[few] = counted(values if few.all() else values[:, few])
    found: list[int] = counts.tolist()
    return found


def telling_columns(
    columns: Sequence[Column],
    values: Values,
    counts: Sequence[int],
    asked_for: Collection[str],
    fills: bool,
) -> Mask:
    """Which columns to keep: not constant ones or free text, unless they were `asked_for`.

    Nor, if gaps are to be filled, those that would be mostly filling.
    """
    constant = [
        column.name
        for column, count in zip(columns, counts, strict=True)
        if count < 2 and (column.categories is not None or column.name not in asked_for)
    ]
    free = [
        column.name
        for at, column in enumerate(columns)
        if column.kind == "nominal" and column.name not in asked_for and _is_free(values[:, at])
    ]
    are_sparse = fills and _are_sparse(values)
    if not (constant or free) and are_sparse is False:
        return np.ones(len(columns), bool)
    aside = {*constant, *free}
    kept = np.array([column.name not in aside for column in columns])
    is_sparse = kept & [column.name not in asked_for for column in columns] & are_sparse
    is_sparse &= (kept & ~is_sparse).sum() > 1
    kept &= ~is_sparse
    if not any(count > 1 for count, keep in zip(counts, kept, strict=True) if keep):
        return np.ones(len(columns), bool)
    if constant:
        notify(f"These columns are constant, and separate no rows: {listed(constant)}.")
    sparse = [column.name for column in compress(columns, is_sparse)]
    for names, why in (
        (free, " as free text, since many values occur only once"),
        (sparse, ", since over three quarters of the values are missing"),
    ):
        if names:
            advice = f"To choose the columns yourself, use {option('columns')}."
            notify(f"Set aside {listed(names)}{why}. {advice}")
    return kept


def _are_sparse(values: Values) -> Any:
    """Beside the fullest column, since the rows that were left out are blank in all."""
    if not (gaps := np.isnan(values)).any():
        return False
    present = len(values) - gaps.sum(axis=0)
    return present < _FULL_ENOUGH * present.max()


def as_two_categories(table: DataTable, column: Column, options: Mapping[str, Any]) -> Column:
    """A column with two values, such as 1 and 2 or F and M, in the form that 0 and 1 would act in.

    Under a scale that the user chose, that is a yes/no column, which is scaled with the rest.
    """
    kinds, logs = options.get("kinds"), options.get("transform")
    said = [name for given in (kinds, logs) if isinstance(given, Mapping) for name in given]
    if isinstance(kinds, str) or column.name in table.match(said):
        return column
    if column.kind == "numeric" and table.n_rows >= _ENOUGH_ROWS and not chose_scale(options):
        levels = table.categories(column.name).levels
        return replace(column, kind="nominal", categories=levels) if len(levels) == 2 else column
    if column.kind == "nominal" and chose_scale(options) and "present" not in options:
        levels, places = table.categories(column.name)
        first, second = (levels[place] for place in np.unique(places[places >= 0]))
        if first.casefold() != second.casefold():
            return replace(column, kind="binary", categories=None, present=(second,))
    return column


def _is_free(codes: Values) -> bool:
    sizes = np.unique(codes[~np.isnan(codes)], return_counts=True)[1]
    return bool((sizes == 1).sum() >= max(_FEWEST_SINGLES, _SINGLE_SHARE * sizes.sum()))
