"""The ways in which other programs lay out distances, each turned into a square."""

import math
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from cohortree import _core
from cohortree.base import InputError, count, listed, notify, option
from cohortree.base.arrays import Floats, Values
from cohortree.features.cleaning import is_text
from cohortree.features.missing import read_numbers
from cohortree.features.rows import row_names
from cohortree.features.tables import ArrayTable, DataTable, FrameTable
from cohortree.features.words import header_words

RowNames = tuple[str, ...] | None

_DISTANCE = re.compile(r"dist|dissim|snps?\b|differences|^d$|divergence|mismatch")
_SIMILARITY = re.compile(r"^(r|rho|cor|corr|ani)$|correl|\bsim|identity|kinship|pi hat")
_MOST_PAIR_COLUMNS = 12
_FEWEST_ITEMS = 4
_ASYMMETRY = 0.1


class Square(NamedTuple):
    values: Values
    names: RowNames
    kind: str | None = None
    """What the table says that they are: "distances" or "similarities"."""
    column: str | None = None
    """The column that holds them, in a list of pairs."""


def square_of_table(table: DataTable) -> Square:
    """The matrix in a table, with NaN in the cells that it leaves empty."""
    if isinstance(table, FrameTable) and (found := plain_matrix(table) or pairs(table)):
        return found
    columns, names = list(table.names), row_names(table, None)
    if not isinstance(table, ArrayTable) and len(columns) == table.n_rows + 1:
        names = row_names(table, columns.pop(0))
    if len(columns) != table.n_rows or not columns:
        raise InputError(
            f"A matrix must be square, but {table.where} has {count(table.n_rows, 'row')} and "
            f"{count(len(table.names), 'column')}."
        )
    if isinstance(table, ArrayTable):
        return Square(table.values, None)
    if names and sorted(names) == sorted(columns):
        columns = list(names)
    elif not names and columns[0] != "column_1":
        names = tuple(columns)
    return Square(_mirrored(_cells(table, columns)), names)


def plain_matrix(table: DataTable) -> Square | None:
    """The matrix, if the table's own signature, names or shape show it to be one."""
    if not isinstance(table, FrameTable) or not table.names:
        return None
    return _spss(table) or _named(table) or _hollow(table)


def _hollow(table: FrameTable) -> Square | None:
    """Whatever its names, a square with no diagonal, and one triangle or two that nearly agree."""
    spare, frame = len(table.names) - table.n_rows, table.frame
    if spare not in (0, 1) or table.n_rows < _FEWEST_ITEMS:
        return None
    has_names = bool(spare and is_text(frame[:, 0]) and frame[:, 0].count())
    across = list(table.names[has_names:])
    if not all(table.is_numeric(name) or not frame[name].count() for name in across):
        return None
    square = frame[across].cast(pl.Float64).to_numpy(order="c")
    if len(across) > len(square):
        # A triangle with no diagonal has an empty row, which the reader has left out.
        is_lower = not frame[:, -1].count()
        square = np.insert(square, 0 if is_lower else len(square), np.nan, axis=0)
    if np.nan_to_num(square.diagonal()).any() or (square < 0).any() or np.isinf(square).any():
        return None
    below = np.tri(len(square), k=-1, dtype=bool)
    one, other = square[below], square.T[below]
    is_triangle = any(np.isnan(a).all() and b.min() >= 0 for a, b in ((one, other), (other, one)))
    if not (is_triangle or np.abs(one - other).sum() < _ASYMMETRY * one.sum()):
        return None
    names = None if across[0] == "column_1" else tuple(across)
    return Square(square, row_names(table, table.names[0] if has_names else None) or names)


def _named(table: FrameTable) -> Square | None:
    """Rows named as the columns are. R prints a triangle without its first row and last column."""
    if len(table.names) - table.n_rows not in (0, 1) or table.n_rows < 2:
        return None
    has_names = len(table.names) > table.n_rows
    if has_names and table.frame[:, 0].dtype.is_nested():
        return None
    down = list(row_names(table, table.names[0] if has_names else None) or ())
    across = list(table.names[has_names:])
    # R turns a name such as 1 or "a b" into X1 or a.b, in the header only.
    as_in_r = {re.sub(r"^(?=\d)", "X", re.sub(r"[^\w.]", ".", name)): name for name in down}
    headers = {as_in_r.get(name, name): name for name in across}
    if len(set(down)) < len(down) or len(headers) < len(across) or not down:
        return None
    if set(down) == set(headers):
        return Square(_mirrored(_cells(table, [headers[name] for name in down])), tuple(down))
    names = list(headers)
    is_lower = names[1:] == down[:-1]
    if not (is_lower or names[:-1] == down[1:]) or len(down) < 3:
        return None
    square = np.full((len(down) + 1,) * 2, np.nan)
    square[(np.s_[1:, :-1] if is_lower else np.s_[:-1, 1:])] = _cells(table, across)
    other_half = np.triu(square) if is_lower else np.tril(square)
    if np.nan_to_num(other_half).any():
        return None
    return Square(_mirrored(square), (*names, down[-1]) if is_lower else (*down, names[-1]))


def _spss(table: FrameTable) -> Square | None:
    """What PROXIMITIES, CLUSTER and CORRELATIONS write with /MATRIX OUT."""
    if table.names[0] != "ROWTYPE_" or "VARNAME_" not in table.names:
        return None
    stored = table.stored.frame
    types = stored["ROWTYPE_"].cast(pl.String).str.strip_chars()
    rows = stored.filter(types.is_in(["PROX", "CORR"]))
    columns = table.names[table.names.index("VARNAME_") + 1 :]
    if rows.height != len(columns) or not columns:
        raise InputError(
            f"{table.where} is an SPSS matrix file with {count(rows.height, 'row')} of proximities "
            f"for {count(len(columns), 'item')}. Save one matrix, without SPLIT FILE."
        )
    between = [name for name in table.names[1 : -len(columns)] if is_text(stored[name])]
    names = tuple(str(name).strip() for name in rows[(between or ["VARNAME_"])[0]])
    labels = " ".join(table.stored.value_labels.get("ROWTYPE_", {}).values()).upper()
    is_alike = "CORR" in types or re.search(r"\bSIMILARITY", labels)
    values = _mirrored(rows[list(columns)].cast(pl.Float64, strict=False).to_numpy(order="c"))
    return Square(values, names, "similarities" if is_alike else None)


def pairs(table: DataTable) -> Square | None:
    """The matrix, if each row is two items of one set and a number for that pair."""
    if not isinstance(table, FrameTable) or not 3 <= len(table.names) <= _MOST_PAIR_COLUMNS:
        return None
    if table.whole is not None and not _could_count_pairs(table):
        return None
    frame = table.frame
    if table.names[0] == "column_1" and table.names[1] != "column_2" and frame.width > 3:
        frame = frame[:, 1:]  # R's and pandas' row numbers.
    first, second, *others = frame.get_columns()
    are_names = is_text(first) and is_text(second)
    if not (are_names or (first.dtype.is_integer() and second.dtype.is_integer())):
        return None
    numbers = [column for column in others if column.dtype.is_numeric()]
    words = {column.name: header_words(column.name) for column in numbers}
    named = [
        c for c in numbers if _DISTANCE.search(words[c.name]) or _SIMILARITY.search(words[c.name])
    ]
    is_bare = len(others) == 1 or first.name == "column_1"
    if not (numbers and (is_bare or are_names)) or first.has_nulls() or second.has_nulls():
        return None
    ends = pl.concat(
        [c.cast(pl.String if are_names else pl.Int64).alias("") for c in (first, second)]
    )
    items = ends.unique()
    size, rows = len(items), frame.height
    shared = ends[:rows].unique().is_in(ends[rows:].implode()).sum()
    if size < _FEWEST_ITEMS or 2 * shared < size or 4 * rows < math.comb(size, 2):
        return None
    # In an order that the rows' own cannot change, with s2 before s10.
    names = tuple(sorted(items.cast(pl.String), key=lambda name: (len(name), name)))
    places = ends.cast(pl.String).cast(pl.Enum(names)).to_physical()
    down, across = places.to_numpy().astype(np.intp).reshape(2, rows)
    if pl.Series(down * size + across).n_unique() < 0.9 * rows:
        return None
    column = (named or numbers)[0]
    _core.check_memory(16 * size**2, f"a square matrix of {size:,} rows")
    square = np.full((size, size), np.nan)
    square[down, across] = values = column.cast(pl.Float64).to_numpy()
    is_sure = are_names and bool(named or is_bare)
    as_rows = f"To cluster the rows themselves, use {option('as_rows', True)}."
    if (clashes := np.flatnonzero((square[down, across] != values) & ~np.isnan(values))).size:
        if not is_sure:
            return None
        pair = listed([names[down[clashes[0]]], names[across[clashes[0]]]])
        raise InputError(f"{table.where} is a list of pairs with two values for {pair}. {as_rows}")
    kind = _kind_of_pairs(square, words[column.name])
    absent = np.argwhere(np.isnan(square) & np.isnan(square.T) & ~np.eye(size, dtype=bool))
    if absent.size and is_sure:
        raise InputError(
            f"{table.where} is a list of pairs that lacks {len(absent) // 2:,} of the "
            f"{math.comb(size, 2):,} pairs of its {size:,} items, such as "
            f"{listed([names[at] for at in absent[0]])}. Clusters need every pair. {as_rows}"
        )
    # Whole numbers in two columns may be a grid's coordinates, and names a season's matches.
    is_plain = is_sure or named or (kind and np.allclose(square, square.T, equal_nan=True))
    is_plain = is_plain or rows == math.comb(size, 2)
    return Square(square, names, kind, column.name) if is_plain and not absent.size else None


def kind_of_list(table: DataTable) -> str | None:
    """What a list of pairs holds, with a notice that it is taken for one; or else None."""
    if not (found := pairs(table)):
        return None
    kind = found.kind or "distances"
    notify(
        f"Took {table.where} for a list of the {kind} between {len(found.values):,} items, in "
        f"{found.column!r}, and clustered the items. To cluster its rows, use "
        f"{option('as_rows', True)}."
    )
    return kind


def _could_count_pairs(table: FrameTable) -> bool:
    rows = table.n_rows
    shapes = (8 * rows + 1, 4 * rows + 1, rows)
    return len(table.names) == 3 and any(math.isqrt(number) ** 2 == number for number in shapes)


def _kind_of_pairs(square: Floats, words: str) -> str | None:
    own = square.diagonal()
    if _DISTANCE.search(words) or (own == 0).all():
        return "distances"
    is_top = not np.isnan(own).any() and (own == np.nanmax(square)).all()
    return "similarities" if _SIMILARITY.search(words) or is_top else None


def _cells(table: DataTable, columns: list[str]) -> Values:
    """The columns' numbers. A mark, such as a dash on the diagonal, is an empty cell."""

    def numbers(name: str) -> Values:
        if isinstance(table, FrameTable) and table.frame[name].dtype == pl.String:
            found = read_numbers(table.frame[name], is_known=True)
            if not found.strays:
                return found.values.cast(pl.Float64).to_numpy()
        return table.numbers(name)

    return np.stack([numbers(name) for name in columns], axis=1)


def _mirrored(square: Values) -> Values:
    """With a triangle that holds only zeros taken as empty."""
    below = np.tri(len(square), k=-1, dtype=bool)
    for half in (below, below.T):
        if len(square) > 2 and not square[half].any() and square[half.T].any():
            return np.where(half, np.nan, square)
    return square
