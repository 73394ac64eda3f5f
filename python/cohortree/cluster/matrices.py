"""Users' own matrices of distances or similarities, checked at the door."""

import math
from collections.abc import Sequence

import numpy as np

from cohortree import _core
from cohortree.cluster.arrays import (
    Floats,
    Mask,
    Values,
    condensed_pair,
    condensed_rows,
    condensed_subset,
    rows_of_condensed,
    square_of,
)
from cohortree.cluster.rows import row_names
from cohortree.cluster.tables import ArrayTable, Table, as_table
from cohortree.errors import InputError, count

Names = tuple[str, ...] | None

# Two cells are equal if they differ by this share of themselves, as rounding to float32 can,
_RELATIVE = 1e-6
# or by this many rounding errors of the largest cell.
_ROUNDINGS = 16
_BLOCK = 256
_EUCLIDEAN_SAMPLE = 200
_INFINITY_BITS = np.array(np.inf).view(np.uint64)


def square_values(data: object) -> tuple[Values, Names]:
    """A square array, and the names in its first column, its index or its header."""
    table = as_table(data)
    columns, names = list(table.names), row_names(table, None)
    if not isinstance(table, ArrayTable) and len(columns) == table.n_rows + 1:
        names = row_names(table, columns.pop(0))
    if len(columns) != table.n_rows or not columns:
        raise InputError(
            f"A matrix must be square, but {table.where} has {count(table.n_rows, 'row')} and "
            f"{count(len(table.names), 'column')}."
        )
    if isinstance(table, ArrayTable):
        return table.values, None
    if names and sorted(names) == sorted(columns):
        columns = list(names)
    elif not names and columns[0] != "column_1":
        names = tuple(columns)
    return np.stack([table.numbers(name) for name in columns], axis=1), names


def condense(square: Values, names: Names) -> Floats:
    """The mean of the two triangles, which must agree. Either may be left empty."""
    rows, noise = len(square), _noise(square)
    _core.check_memory(8 * math.comb(rows, 2), f"the distances between {rows:,} rows")
    condensed = np.empty(math.comb(rows, 2))
    targets = condensed_rows(condensed)
    for start in range(0, rows, _BLOCK):
        upper = square[start : start + _BLOCK, start:].astype(np.float64)
        lower = square[start:, start : start + _BLOCK].T.astype(np.float64, order="C")
        if not np.array_equal(upper, lower):
            upper = _reconciled(upper, lower, noise, start, names)
        for at, row in enumerate(upper):
            targets[start + at][:] = row[at + 1 :]
    return condensed


def distances_of_square(square: Values, names: Names) -> Floats:
    noise = _noise(square)
    if (bad := np.flatnonzero(np.abs(square.diagonal()) > noise)).size:
        raise InputError(
            f"A row's distance to itself must be 0, but {_cell(bad[0], bad[0], names)} holds "
            f"{square[bad[0], bad[0]]:g}. Pass similarities as Distances.from_similarities(matrix)."
        )
    return checked_distances(condense(square, names), names, noise)


def condensed_values(data: object) -> Floats:
    table = as_table(data)
    if len(table.names) != 1:
        raise InputError("A condensed matrix has one dimension. Use Distances.from_square(matrix).")
    rows = rows_of_condensed(table.n_rows)
    if math.comb(rows, 2) != table.n_rows:
        raise InputError(
            f"{count(table.n_rows, 'value')} cannot be a condensed matrix: {rows:,} rows have "
            f"{math.comb(rows, 2):,} pairs, and {rows + 1:,} have {math.comb(rows + 1, 2):,}."
        )
    return np.ascontiguousarray(table.numbers(table.names[0]), np.float64).view()


def checked_distances(condensed: Floats, names: Names, noise: float | None = None) -> Floats:
    """The distances, with any that rounding took below zero put back."""
    # As whole numbers, the bits of NaN and of negative values all exceed those of infinity.
    if condensed.view(np.uint64).max(initial=0) < _INFINITY_BITS:
        return condensed
    refuse_unless_finite(condensed, names)
    _refuse(condensed, condensed < -(noise or _noise(condensed)), names, "must not be negative")
    return np.where(condensed > 0, condensed, 0.0)


def refuse_unless_finite(condensed: Floats, names: Names) -> None:
    _refuse(condensed, ~np.isfinite(condensed), names, "must be finite, with none missing")


def below_ceiling(similarities: Floats, ceiling: float, names: Names) -> Floats:
    """The distance ceiling - s of each similarity s."""
    too_high = similarities > ceiling + _RELATIVE * abs(ceiling)
    _refuse(similarities, too_high, names, f"must not exceed the ceiling of {ceiling:g}")
    return np.maximum(ceiling - similarities, 0.0)


def looks_euclidean(condensed: Floats) -> bool:
    """Whether points in some space have these distances, judged on evenly spaced rows.

    They do if the doubly centered squares have no negative eigenvalue (Schoenberg's test).
    """
    rows = rows_of_condensed(len(condensed))
    sample = np.linspace(0, rows - 1, min(rows, _EUCLIDEAN_SAMPLE)).round().astype(np.intp)
    square = square_of(condensed_subset(condensed, sample))
    products = (square / (square.max() or 1)) ** 2 / -2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    strengths = np.linalg.eigvalsh(products)
    return bool(strengths[0] >= -_RELATIVE * strengths[-1])


def given_names(given: object, rows: int) -> Names:
    """The `row_names` argument of a matrix, which has no column for it to name."""
    return None if given is None else row_names(blank_table(rows), given)


def blank_table(rows: int) -> Table:
    """A table without columns, against which to check arguments that hold one value a row."""
    table = ArrayTable(np.empty((rows, 0)))
    table.where = "a matrix of distances"
    return table


def _noise(values: Values) -> float:
    ends = (float(end.reduce(values, axis=None, initial=0)) for end in (np.fmin, np.fmax))
    largest = max(map(abs, ends))
    precision = np.finfo(np.float32 if values.dtype == np.float32 else np.float64).eps
    return _ROUNDINGS * float(precision) * largest if largest < math.inf else 0.0


def _reconciled(upper: Floats, lower: Floats, noise: float, start: int, names: Names) -> Floats:
    upper = np.where(np.isnan(upper), lower, upper)
    lower = np.where(np.isnan(lower), upper, lower)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.where(upper == lower, 0, lower - upper)
    allowed = _RELATIVE * np.minimum(np.abs(upper), np.abs(lower)) + noise
    if (bad := np.argwhere(np.abs(gaps) > allowed)).size:
        at, (row, column) = tuple(bad[0]), bad[0] + start
        raise InputError(
            f"The matrix must be symmetric, but {_cell(row, column, names)} holds {upper[at]:.9g} "
            f"and {_cell(column, row, names)} holds {lower[at]:.9g}."
        )
    return np.minimum(upper, lower) + np.abs(gaps) / 2


def _refuse(condensed: Floats, bad: Mask, names: Names, rule: str) -> None:
    if bad.any():
        place = int(bad.argmax())
        row, column = condensed_pair(rows_of_condensed(len(condensed)), place)
        value = "nothing" if np.isnan(condensed[place]) else f"{condensed[place]:g}"
        raise InputError(f"The values {rule}, but {_cell(row, column, names)} holds {value}.")


def _cell(row: int, column: int, names: Sequence[str] | None) -> str:
    named = f" ({names[row]!r}, {names[column]!r})" if names else ""
    return f"row {row + 1:,}, column {column + 1:,}{named}"
