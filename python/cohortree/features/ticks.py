"""Questions that say "tick all that apply", as survey tools export them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from cohortree.features.words import header_words, plain
from cohortree.io import numerals

_TICK = re.compile(r"x|✓|✔|☑|1(\.0)?|y|yes|true|on|checked|selected|ticked|ja|oui|si|sim")
_UNTICKED = ["0", "0.0", "n", "no", "false", "off", "unchecked", "not selected"]
_SEPARATORS = (";", "|", ",", "\n", " ")
_MOST_ANSWERS, _MOST_LISTS = 40, 50_000
# A constant that a few rows lack is no tick box.
_LEAST_BLANK = 0.2


def tick_boxes(columns: Sequence[pl.Series]) -> list[str]:
    """The columns that hold one value where a box was ticked, and are blank where it was not."""
    single = [_only_value(column) for column in columns]
    found = []
    for at, (column, value) in enumerate(zip(columns, single, strict=True)):
        if value is None:
            continue
        beside = [columns[i] for i in (at - 1, at + 1) if 0 <= i < len(single) and single[i]]
        is_often_blank = column.null_count() >= _LEAST_BLANK * len(column)
        is_in_block = any(
            (other.is_null() != column.is_null()).any()
            and (is_often_blank or other.null_count() >= _LEAST_BLANK * len(other))
            for other in beside
        )
        words = header_words(value)
        is_own_name = not numerals.is_number(value) and header_words(column.name).endswith(words)
        is_tick = _TICK.fullmatch(plain(value)) and is_often_blank
        if is_in_block or is_tick or (words and is_own_name):
            found.append(column.name)
    return found


def ticked(column: pl.Series) -> pl.Series:
    """1 for a tick and 0 for a blank."""
    if column.dtype.is_numeric():
        return column.clip(upper_bound=1).fill_null(0)
    is_unticked = column.cast(pl.String).str.to_lowercase().is_in(_UNTICKED)
    return (~is_unticked).fill_null(False).cast(pl.Int64)


def listed_answers(distinct: pl.Series) -> tuple[str, list[str]] | None:
    """The separator and the answers, if a column's different cells are lists from one short set."""
    if len(distinct) > _MOST_LISTS or not distinct.str.contains_any(list(_SEPARATORS)).any():
        return None
    for separator in _SEPARATORS:
        if distinct.str.contains(separator, literal=True).sum() < 2:
            continue
        if numerals.are_numbers(distinct).all():
            return None
        lists = _lists(distinct, separator)
        every = lists.explode().drop_nulls()
        # What people write beside "Other" is in one list each, and gets no column.
        for answers in every.unique().sort(), every.filter(every.is_duplicated()).unique().sort():
            if _are_drawn_from(lists, answers, separator):
                tails = _tails(lists.to_list()) if separator == "," else set()
                return separator, [answer for answer in answers if answer not in tails]
    return None


def _are_drawn_from(lists: pl.Series, answers: pl.Series, separator: str) -> bool:
    if not 1 < len(answers) <= _MOST_ANSWERS:
        return False
    known = lists.filter(lists.list.eval(pl.element().is_in(answers.implode())).list.all())
    spare = 2 if separator != "," and len(known) == len(lists) else 0
    if 2 * len(known) < len(lists) or len(answers) >= len(known) + spare:
        return False
    # ODK joins short names with spaces, which phrases have too.
    if separator == " ":
        is_reused = 2 * len(answers) <= len(known) and (known.list.len() > 2).any()
        if not (is_reused and answers.str.contains(r"^[a-z0-9_]+$").all()):
            return False
    # In "Yes, daily" or "Black, Hispanic", each word keeps to its own place.
    later = known.list.slice(1).explode().drop_nulls().unique()
    return later.is_in(known.list.first().implode()).sum() >= max(1, len(later) / 3)


def _tails(lists: list[list[str]]) -> set[str]:
    """The ends of answers that have a comma of their own, such as "Loss of taste, smell"."""
    uses = Counter(part for parts in lists for part in parts)
    pairs = Counter(pair for parts in lists for pair in pairwise(parts))
    has_capitals = any(part[0].isupper() for part in uses)
    fixed = [b for (a, b), times in pairs.items() if times == uses[a] == uses[b]]
    return {b for b in fixed if has_capitals and b[0].islower()}


def has_answer(cells: pl.Series, separator: str, answer: str) -> pl.Series:
    """1 where a cell's list has the answer. A blank cell has none."""
    distinct = (cells := cells.cast(pl.String)).unique()
    holders = distinct.filter(_lists(distinct, separator).list.contains(answer))
    return cells.is_in(holders.implode()).fill_null(False).cast(pl.Int64)


def _lists(cells: pl.Series, separator: str) -> pl.Series:
    # A separator in brackets is part of its answer, as in "Train (local, regional)".
    parts = cells.str.extract_all(rf"(?:\([^()]*\)|[^{separator}])+")
    parts = parts.list.eval(pl.element().str.strip_chars())
    return parts.list.filter(pl.element() != "")


def _only_value(column: pl.Series) -> str | None:
    if not 0 < column.null_count() < len(column):
        return None
    present = column.drop_nulls()
    if not present[0] or present[0] != present[-1] or not (present == present[0]).all():
        return None
    # Some tools export the number of the box. Any other lone number is a measurement.
    if column.dtype.is_numeric() and present[0] not in range(1, _MOST_ANSWERS + 1):
        return None
    return str(present[0])
