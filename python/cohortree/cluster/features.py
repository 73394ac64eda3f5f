"""From a user's table to the array of complete rows that the engine takes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree import _core
from cohortree.errors import InputError, InputTypeError, count, notify
from cohortree.io import as_frame, as_numbers, as_yes_no, match_columns

Values = NDArray[np.float64 | np.float32 | np.uint8]
Floats = NDArray[np.float64]

# Past this share of the variance, one column all but decides every distance.
_DOMINANT_SHARE = 0.95
_EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Features:
    """The rows and columns that will be clustered."""

    values: Values
    columns: tuple[str, ...]
    weights: Floats | None
    column_weights: Floats | None
    used: NDArray[np.bool_] | None
    """Which rows of the input these are, or None for all of them."""


def features(
    data: object,
    columns: Sequence[str] | None = None,
    weights: object = None,
    column_weights: object = None,
) -> Features:
    """Pick the columns, make them numbers, and leave out rows that are incomplete or weigh 0."""
    where = os.fspath(data) if isinstance(data, str | os.PathLike) else "the data"
    if isinstance(data, list | tuple):
        data = _nested_lists(data)
    if _is_plain_array(data) and columns is None and not isinstance(weights, str):
        values = _from_array(np.asarray(data))
        names = [f"column_{number}" for number in range(1, values.shape[1] + 1)]
    else:
        frame = as_frame(data)
        if isinstance(weights, str):
            [weight_column] = match_columns([weights], frame.columns, where)
            frame, weights = frame.drop(weight_column), frame[weight_column]
        names = frame.columns if columns is None else match_columns(columns, frame.columns, where)
        values = _from_frame([frame[name] for name in names], where)
    if 0 in values.shape:
        raise InputError(f"There is nothing to cluster: {where} has no {_lacking(values)}.")

    by_column = _column_weights(column_weights, names, where)
    if by_column is not None and not by_column.all():
        values, by_column, names = (
            np.ascontiguousarray(values[:, by_column > 0]),
            by_column[by_column > 0],
            [name for name, weight in zip(names, by_column, strict=True) if weight > 0],
        )
    by_row = None if weights is None else _weights(weights, "weights", len(values), "row")
    used = _usable_rows(values, names, by_row, where)
    if used is not None:
        values, by_row = values[used], None if by_row is None else by_row[used]
    return Features(values, tuple(names), by_row, by_column, used)


def notify_if_one_column_dominates(table: Features) -> None:
    if len(table.columns) == 1:
        return
    low, high, variance = _core.summarize_columns(table.values)
    if table.column_weights is not None or not 0 < (total := variance.sum()) < np.inf:
        return
    top = variance.argmax()
    if variance[top] > _DOMINANT_SHARE * total and (low.min() < 0 or high.max() > 1):
        notify(
            f"Column {table.columns[top]!r} holds {variance[top] / total:.1%} of the variance, so "
            "it all but decides the clusters. Put the columns on one scale if that is not meant."
        )


def _lacking(values: Values) -> str:
    return "columns" if values.shape[1] == 0 else "rows"


def _nested_lists(rows: Sequence[Any]) -> object:
    try:
        return np.array(rows, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputTypeError(
            "A list must hold numbers, or rows of as many numbers each."
        ) from error


def _is_plain_array(data: object) -> bool:
    return type(data) is np.ndarray and data.dtype.kind in "biuf" and data.ndim in (1, 2)


def _from_array(array: NDArray[Any]) -> Values:
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.dtype.kind in "iu" and array.size and array.dtype != np.uint8:
        array = _exact_integers(array)
    elif array.dtype == np.bool_:
        array = array.view(np.uint8)
    native = array.dtype in (np.float64, np.float32, np.uint8)
    return np.require(array, array.dtype if native else np.float64, "CA")


def _exact_integers(array: NDArray[np.integer]) -> NDArray[Any]:
    least, most = int(array.min()), int(array.max())
    if least >= 0 and most <= 255:
        return array.astype(np.uint8)
    if max(-least, most) > _EXACT_INTEGERS:
        notify("Whole numbers past 2^53 were rounded to the nearest floating-point number.")
    return array


def _from_frame(columns: list[pl.Series], where: str) -> Values:
    arrays = [_from_array(_numeric(column, where).to_numpy())[:, 0] for column in columns]
    return np.stack(arrays, axis=1) if arrays else np.empty((0, 0))


def _numeric(column: pl.Series, where: str) -> pl.Series:
    """Numbers as they are, and yes/no in any spelling as 1 and 0."""
    try:
        numbers = as_numbers(column, where)
    except InputError as not_numbers:
        try:
            numbers = as_yes_no(column, where).cast(pl.UInt8)
        except InputError:
            raise InputError(f"{not_numbers} Name the columns to cluster with `columns`.") from None
    has_numpy_type = numbers.dtype not in (pl.Decimal, pl.Int128, pl.UInt128)
    return numbers if has_numpy_type and not numbers.has_nulls() else numbers.cast(pl.Float64)


def _weights(given: object, name: str, length: int, each: str) -> Floats:
    frame = as_frame({name: given})
    weights: Floats = as_numbers(frame[name], "the arguments").cast(pl.Float64).to_numpy()
    if len(weights) != length:
        raise InputError(f"There are {len(weights):,} {name} for {count(length, each)}.")
    if (bad := np.flatnonzero((weights < 0) | np.isinf(weights))).size:
        culprit = f"{each} {bad[0] + 1:,} has {weights[bad[0]]}"
        raise InputError(f"{name} must be finite and not negative, but {culprit}.")
    return weights


def _column_weights(given: object, names: list[str], where: str) -> Floats | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        named = dict(zip(match_columns(given, names, where), given.values(), strict=True))
        given = [named.get(name, 1.0) for name in names]
    weights = _weights(given, "column_weights", len(names), "column")
    if np.isnan(weights).any() or not weights.any():
        raise InputError("column_weights must have no missing value, and one above zero.")
    return weights


def _usable_rows(
    values: Values, names: list[str], weights: Floats | None, where: str
) -> NDArray[np.bool_] | None:
    """Which rows are complete and weigh something, or None if all do."""
    if (weights is None or (weights > 0).all()) and np.isfinite(values).all():
        return None
    if (infinite := np.argwhere(np.isinf(values))).size:
        row, column = infinite[0]
        raise InputError(f"Column {names[column]!r} of {where} is infinite in row {row + 1:,}.")
    missing = np.isnan(values)
    used: NDArray[np.bool_] = ~missing.any(axis=1)
    gaps = zip(names, missing.sum(axis=0), strict=True)
    reasons = [f"{name!r} is missing in {rows:,}" for name, rows in gaps if rows]
    if weights is not None and (weightless := ~(weights > 0)).any():
        used &= ~weightless
        reasons.append(f"the weight is zero or missing in {weightless.sum():,}")
    why = "; ".join(reasons[:8]) + ("; and so on" if len(reasons) > 8 else "")
    if not used.any():
        raise InputError(f"None of the {count(len(used), 'row')} of {where} is complete: {why}.")
    notify(f"Left out {len(used) - used.sum():,} of {count(len(used), 'row')}: {why}.")
    return used
