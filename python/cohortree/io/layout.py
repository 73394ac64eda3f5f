"""Where the table is in a file: below any title, and the rows of its header."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import filterfalse, pairwise, zip_longest
from statistics import median_high

from cohortree.base import InputError, option
from cohortree.io.names import distinct_names
from cohortree.io.notes import may_be_note, reads_as_note
from cohortree.io.numerals import is_number, shown
from cohortree.io.tall_headers import is_list_of_pairs, tall_header
from cohortree.io.text import Cells, Records
from cohortree.io.values import MISSING

_HEAD_ROWS = 100
_is_missing = frozenset(MISSING).__contains__
_YEARS = range(1800, 2200)
_UNIT = (
    r"(?:[kcdmµμunp]?(?:g|m|l|mol|s|iu|u|eq)|fl|mm ?hg|k?pa|k?cal|[km]?j|bpm|ppm|lbs?|oz|in|ft"
    r"|°[cf]?|deg(?:rees?)?|[%‰$€£]|percent|eur|usd|gbp|chf|dollars?|euros?"
    r"|(?:year|yr|month|week|wk|day|hour|hr|minute|min|second|sec)s?|[yhd]"
    r"|(?:kilo|centi|milli)?(?:gram|meter|metre|liter|litre)s?|pounds|inches"
    r"|n|count|number|persons|people|cases|points|score|units?|per [0-9][0-9, ]*)(?:\^?[23²³])?"
)
_UNITS = re.compile(rf"(?i)[(\[]?(?:{_UNIT}|\w+(?=/(?:day|week|min|l)\b))(?:[/ ]{_UNIT})*[)\]]?")


@dataclass(frozen=True)
class Layout:
    """The columns of a table and the start of its rows.

    Attributes:
        names: A distinct name for every position.
        unnamed: The names made up for empty header cells.
        numeric: The positions of the columns that start with mostly numbers.
        rows: The first rows of data, but for blank ones and possible notes.
        start: The byte offset of the first row of data.
        skipped: What was left out on the way there, such as "line 1 (above the header)".
        labels: The descriptions of the columns, if the header has a row of them.
    """

    names: list[str]
    unnamed: set[str]
    numeric: set[int]
    rows: list[Cells]
    start: int
    skipped: list[str]
    labels: dict[str, str]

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
    rows: list[Cells] = []
    offsets = [0]
    filled_rows = 0
    while offsets[-1] < len(records.data) and filled_rows < _HEAD_ROWS + (source.header_row or 0):
        row, following = records.at(offsets[-1])
        rows.append(row)
        offsets.append(following)
        filled_rows += any(row)
    if not filled_rows:
        raise InputError(f"{source.path} is empty.")
    first, tall = source.header_row, None
    if first is None:
        tall = tall_header(rows)
        first = tall.first + 1 if tall else 0
        if not (tall or is_list_of_pairs(rows)):
            first = _find_header(rows, offsets, records) + 1
    if first and not any(any(row) for row in rows[first - 1 : first]):
        raise InputError(
            f"{option('header_row', first)} names an empty row of {source.path}."
        ).about("header_row")

    header = rows[first - 1] if first else [""] * max(map(len, rows))
    skipped = []
    if first and any(map(any, rows[: first - 1])):
        skipped.append(f"{records.place(0, offsets[first - 1])} (above the header)")
    if tall:
        if tall.labels:
            skipped.append(f"{records.place(offsets[first], offsets[tall.end])} (descriptions)")
        header, first = tall.names, tall.end
    below = rows[first:]
    if first and len(below) > 2 and continues_header(header, below[0], _numeric(below[1:])):
        skipped.append(f"{records.place(offsets[first])} (units or descriptions)")
        first += 1
    body = [row for row in rows[first:] if any(row)]
    if records.separator in "\t " and _has_row_names(header, body):
        header = ["", *header]
    names = distinct_names(map(shown, header))
    unnamed = {name for name, cell in zip(names, header, strict=True) if not cell}
    numeric = _numeric(body)
    body = [row for row in body if not may_be_note(row, len(names), numeric)]
    described = zip(names, tall.labels if tall else (), strict=False)
    labels = {name: label for name, label in described if label not in ("", name)}
    return Layout(names, unnamed, numeric, body, offsets[first], skipped, labels)


def _find_header(rows: list[Cells], offsets: list[int], records: Records) -> int:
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
    is_complete = best is not None and merit(best)[0] >= _filled(rows[first_data])
    numbered = not is_complete and _is_numbered_header(rows[first_data])
    best = first_data if numbered else best
    # A header may leave its corner empty.
    numeric = _numeric(rows[first_data:]) - {0}
    # Numbers beside gaps are a person with few answers.
    if best is None or (not numbered and _numbers(rows[best]) and not _spans(rows[best], numeric)):
        at = first_data if best is None else best
        raise InputError(
            f"On {records.place(offsets[at])}, {records.source.path} holds values such as "
            f"{shown(next(filter(is_number, rows[at])))!r} where column names should be. Set "
            f"{option('header_row', 0)} if there are no names, {option('header_row', at + 1)} if "
            "these are names, or separator if the cells were split wrongly."
        ).about("header_row")
    used = {at for at, cell in enumerate(rows[first_data]) if cell}
    # A header may skip a column too, so a gap proves a title only if the row below is no person.
    answers = {cell for row in rows[best + 1 :] for cell in enumerate(row) if cell[1]}
    if answers & set(enumerate(rows[best])):
        used = set()
    for index in wide[: wide.index(best)]:
        if _could_be_header(rows[index], rows[index + 1 :], numeric, used, records.separator):
            raise InputError(
                f"The column names of {records.source.path} could be on "
                f"{records.place(offsets[index])} or on {records.place(offsets[best])}. "
                f"Set {option('header_row', index + 1)} or {option('header_row', best + 1)}."
            ).about("header_row")
    return best


def _could_be_header(
    row: Cells, below: list[Cells], numeric: set[int], used: set[int], separator: str
) -> bool:
    """Whether a row is as wide as the table, names each column of numbers, and skips none used."""
    body = list(filter(any, below))
    if separator in "\t " and _has_row_names(row, body):
        row = ["", *row]
    skips = any(not row[at] and any(row[:at]) for at in used if any(row[at:]))
    return len(row) >= len(body[0]) and _spans(row, numeric) and not (skips or reads_as_note(row))


def _spans(row: Cells, positions: set[int]) -> bool:
    return positions <= {position for position, cell in enumerate(row) if cell not in MISSING}


def _is_numbered_header(row: Cells) -> bool:
    """Whether a row's numbers are names, as in "state,2001,2002" or "id,1,2,3"."""
    cells = list(filter(is_number, row))
    if len(cells) < 2 or not all(cell.isdigit() and len(cell) < 5 for cell in cells):
        return False
    values = [int(cell) for cell in cells]
    steps = {later - earlier for earlier, later in pairwise(values)}
    if min(steps) > 0 and values[0] in _YEARS and values[-1] in _YEARS:
        return True
    return steps == {1} and values[0] <= 1 and len(cells) < len(row)


def _has_row_names(header: Cells, body: list[Cells]) -> bool:
    """Whether each row starts with a name that has no header cell, as R writes them."""
    return (
        bool(body)
        and all(len(row) == len(header) + 1 for row in body)
        and any(row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
    )


def _numeric(rows: list[Cells]) -> set[int]:
    """The positions of the columns that hold mostly numbers."""
    columns = ([*filterfalse(_is_missing, cells)] for cells in zip_longest(*rows, fillvalue=""))
    return {at for at, cells in enumerate(columns) if 2 * _numbers(cells) > len(cells)}


def _filled(row: Cells) -> int:
    return sum(map(bool, row))


def _width(row: Cells) -> int:
    """The filled cells, with an empty corner, which is usual above row names."""
    return _filled(row) + (len(row) > 1 and not row[0] and all(row[1:]))


def _numbers(row: Cells) -> int:
    return sum(map(is_number, row))


def continues_header(header: Cells, row: Cells, numeric: set[int]) -> bool:
    """Whether a row is dashes, mostly known units above numbers, or labels that repeat a name."""
    if not numeric or any(map(is_number, row)):
        return False
    words = {at: cell for at, cell in enumerate(row) if cell.strip("-") and cell not in MISSING}
    if not words:
        return len(numeric) > 1 and set("".join(row)) == {"-"}
    units = [cell for at, cell in words.items() if at in numeric and _UNITS.fullmatch(cell)]
    repeats_name = any(
        _letters(name) and _letters(name) == _letters(words.get(at, ""))
        for at, name in enumerate(header)
        if at in numeric or at == 0
    )
    return 2 * len(units) > len(words) or (repeats_name and numeric <= words.keys())


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
