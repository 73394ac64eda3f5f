"""Where the table is in a file: below any title, above any notes."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from cohortree.errors import InputError
from cohortree.io.names import distinct_names
from cohortree.io.numerals import is_number
from cohortree.io.text import Records, Row
from cohortree.io.values import MISSING

_HEAD_ROWS = 100
_TAIL_LINES = 500
_YEARS = range(1800, 2200)
_NOTE_START = re.compile(r"(?i)(notes?|sources?|footnotes?)\s*:|[*†‡©#]+\s|---|```")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")


@dataclass(frozen=True)
class Layout:
    """The columns of a table and the start of its rows.

    Attributes:
        names: A distinct name for every position.
        unnamed: The names made up for empty header cells.
        numeric: The positions of the columns that start with mostly numbers.
        rows: The first rows of data, but for blank ones and notes.
        start: The byte offset of the first row of data.
        skipped: What was left out on the way there, such as "line 1 (above the header)".
    """

    names: list[str]
    unnamed: set[str]
    numeric: set[int]
    rows: list[Row]
    start: int
    skipped: list[str]

    @property
    def visible(self) -> list[str]:
        """The names, without those of columns that start with no name and no value."""
        used = {position for row in self.rows for position, cell in enumerate(row) if cell}
        return [
            name
            for position, name in enumerate(self.names)
            if position in used or name not in self.unnamed
        ]


def find_layout(records: Records) -> Layout:
    """Find the header, or take the one that `header_row` names."""
    source = records.source
    rows: list[Row] = []
    offsets = [0]
    filled_rows = 0
    while offsets[-1] < len(records.data) and filled_rows < _HEAD_ROWS + (source.header_row or 0):
        row, following = records.at(offsets[-1])
        rows.append(row)
        offsets.append(following)
        filled_rows += any(row)
    if not filled_rows:
        raise InputError(f"{source.path} is empty.")
    first = (
        _find_header(rows, offsets, records) + 1 if source.header_row is None else source.header_row
    )
    if first and not any(any(row) for row in rows[first - 1 : first]):
        raise InputError(f"header_row={first} names an empty row of {source.path}.")

    header = rows[first - 1] if first else [""] * max(map(len, rows))
    skipped = []
    if first and any(map(any, rows[: first - 1])):
        skipped.append(f"{records.place(0, offsets[first - 1])} (above the header)")
    if first and _is_units(rows[first:]):
        skipped.append(f"{records.place(offsets[first])} (units or descriptions)")
        first += 1
    body = [row for row in rows[first:] if any(row)]
    if records.separator in "\t " and _has_row_names(header, body):
        header = ["", *header]
    names = distinct_names(header)
    unnamed = {name for name, cell in zip(names, header, strict=True) if not cell}
    numeric = _numeric_positions(body)
    body = [row for row in body if not _is_note(row, len(names), numeric)]
    return Layout(names, unnamed, numeric, body, offsets[first], skipped)


def find_end(records: Records, layout: Layout) -> int:
    """The byte offset at which the blank rows, notes or total below the table begin."""
    data, width, numeric = records.data, len(layout.names), layout.numeric
    end = len(data)
    tail: list[tuple[int, Row]] = []
    while end > layout.start and len(tail) < _TAIL_LINES:
        end = max(data.rfind(b"\n", 0, end - 1) + 1, layout.start)
        tail.append((end, records.line_at(end)))
    labels = Counter(_first(row) for _, row in tail)
    end, above_note = len(data), False
    for offset, row in tail:
        is_blank = not any(row) and (width > 1 or not row)
        is_total = _TOTAL.fullmatch(_first(row)) and labels[_first(row)] == 1 and numeric
        # A word or two may be a note or a person with few answers: its neighbors decide.
        is_scrap = numeric and not _numbers(row) and _filled(row) <= min(2, width // 2)
        is_note = width > 1 and (_is_note(row, width, numeric) or (is_scrap and above_note))
        if is_blank or is_note or (is_total and width > 1):
            end = offset
        elif width == 1 or not is_scrap:
            break
        above_note = bool(is_note) and not is_blank
    return end


def _find_header(rows: list[Row], offsets: list[int], records: Records) -> int:
    """The row with most names, of those down to the first that is clearly data."""
    counts = Counter(map(_filled, rows))
    usual = max(counts, key=lambda filled: (filled * counts[filled], filled))
    wide = [index for index, row in enumerate(rows) if 2 * _width(row) > usual]
    numbers = median_high(_numbers(rows[index]) for index in wide)
    if not numbers:
        return wide[0]
    first_data = next(index for index in wide if _numbers(rows[index]) >= numbers)
    above = [index for index in wide if index < first_data]

    def merit(index: int) -> tuple[int, int]:
        names = _width(rows[index]) - sum(is_number(c) or c in MISSING for c in rows[index] if c)
        return names, sum(not any(row) for row in rows[:index])

    best = max(above, key=merit, default=None)
    if best is not None and merit(best)[0] >= _filled(rows[first_data]):
        return best
    if _is_numbered_header(rows[first_data]):
        return first_data
    if best is not None:
        return best
    raise InputError(
        f"On {records.place(offsets[first_data])}, {records.source.path} holds values such as "
        f"{next(filter(is_number, rows[first_data]))!r} where column names should be. Set "
        f"header_row=0 if there are no names, header_row={first_data + 1} if these are names, "
        "or separator if the cells were split wrongly."
    )


def _is_numbered_header(row: Row) -> bool:
    """Whether a row's numbers are names, as in "state,2001,2002" or "id,1,2,3"."""
    cells = list(filter(is_number, row))
    if len(cells) < 2 or not all(cell.isdigit() and len(cell) < 5 for cell in cells):
        return False
    values = [int(cell) for cell in cells]
    steps = {later - earlier for earlier, later in pairwise(values)}
    if min(steps) > 0 and values[0] in _YEARS and values[-1] in _YEARS:
        return True
    return steps == {1} and values[0] <= 1 and len(cells) < len(row)


def _is_units(rows: list[Row]) -> bool:
    """Whether the first row is dashes, or has no number and several words above numbers."""
    if len(rows) < 3 or _numbers(rows[0]):
        return False
    numeric = _numeric_positions(rows[1:])
    if len(numeric) > 1 and set("".join(rows[0])) == {"-"}:
        return True
    words = {cell for position, cell in enumerate(rows[0]) if position in numeric}
    return len(words - set(MISSING)) > 1


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """Whether each row starts with a name that has no header cell, as R writes them."""
    return (
        bool(body)
        and all(len(row) == len(header) + 1 for row in body)
        and any(row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
    )


def _is_note(row: Row, width: int, numeric: set[int]) -> bool:
    """Whether a row at the bottom is prose, as against a person with few answers."""
    text = _first(row)
    if _NOTE_START.match(text):
        return _numbers(row) < max(len(numeric), 1) or len(row) != width
    if _numbers(row) or text in MISSING or 2 * _filled(row) > max(width, 2):
        return False
    return len(row) < width or row.index(text) in numeric or (_filled(row) == 1 and _is_prose(text))


def _is_prose(text: str) -> bool:
    return len(text.split()) > 3 or ": " in text


def _numeric_positions(rows: list[Row]) -> set[int]:
    balance: Counter[int] = Counter()
    for row in rows:
        for position, cell in enumerate(row):
            if cell not in MISSING:
                balance[position] += 1 if is_number(cell) else -1
    return {position for position, lead in balance.items() if lead > 0}


def _first(row: Row) -> str:
    return next(filter(None, row), "")


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _width(row: Row) -> int:
    """The filled cells, with an empty corner, which is usual above row names."""
    return _filled(row) + (len(row) > 1 and not row[0] and all(row[1:]))


def _numbers(row: Row) -> int:
    return sum(map(is_number, row))
