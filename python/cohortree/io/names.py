"""Column names: finding the ones asked for, and repairing those of a header."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from cohortree.base import InputError, InputTypeError, listed, suggest


def match_columns(
    wanted: Iterable[str], available: Iterable[str], where: str, *, noun: str = "column"
) -> list[str]:
    """The available name for each wanted one: exact, or else ignoring case and padding.

    `where` names the table in errors, such as "survey.csv" or "the data".
    """
    names = list(available)
    exact, items = set(names), [wanted] if isinstance(wanted, str) else list(wanted)
    if all(isinstance(item, str) and item in exact for item in items):
        return items
    by_folded: dict[str, list[str]] = {}
    for name in names:
        by_folded.setdefault(fold(name), []).append(name)

    def match(name: str) -> str:
        if not isinstance(name, str):
            raise InputTypeError(f"A {noun} of {where} is named by text, not by {name!r}.")
        found = [name] if name in exact else by_folded.get(fold(name), [])
        if not found:
            hint = suggest(name, names) or f" It has {listed(names)}."
            raise InputError(f"There is no {noun} {name!r} in {where}.{hint}")
        if len(found) > 1:
            raise InputError(
                f"{name!r} could be any of {listed(found)} in {where}. Match its case."
            )
        return found[0]

    return [match(name) for name in items]


def select_columns(wanted: Iterable[str], names: Sequence[str], where: str) -> list[str]:
    """Like `match_columns`, with ranges such as q1:q9 or q1-q9, and patterns with * and ?."""
    items = [wanted] if isinstance(wanted, str) else list(wanted)
    if all(isinstance(item, str) for item in items) and set(items) <= set(names):
        return items
    folded = {fold(name) for name in names}

    def expanded(item: str) -> list[str] | None:
        if not isinstance(item, str) or fold(item) in folded:
            return None
        for joint in re.finditer(r"(?i):|-|\.\.| to ", item):
            ends = [item[: joint.start()], item[joint.end() :]]
            if all(fold(end) in folded for end in ends):
                first, last = map(names.index, match_columns(ends, names, where))
                if first > last:
                    raise InputError(f"In {where}, {ends[0]!r} comes after {ends[1]!r}.")
                return list(names[first : last + 1])
        if not re.search(r"[*?]", item):
            return None
        pattern = re.escape(_tidy(item).casefold()).replace(r"\*", ".*").replace(r"\?", ".")
        if not (found := [name for name in names if re.fullmatch(pattern, fold(name))]):
            raise InputError(f"No column of {where} matches {item!r}. It has {listed([*names])}.")
        return found

    several = [expanded(item) for item in items]
    plain = [item for item, found in zip(items, several, strict=True) if found is None]
    single = iter(match_columns(plain, names, where))
    chosen = [name for found in several for name in found or [next(single)]]
    return list(dict.fromkeys(chosen)) if any(several) else chosen


def distinct_names(header: Iterable[str]) -> list[str]:
    """Names without padding; an empty third one is column_3, and a second "age" is age_2."""
    cells = [_literal(_tidy(cell)) for cell in header]
    reserved = set(cells)
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = stem = cell or f"column_{position}"
        copy = 1
        while name in names or (name != cell and name in reserved):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return list(names)


def literal_names(names: list[str]) -> dict[str, str]:
    """A new name for each that Polars would take for a pattern of names, such as * or ^a$."""
    if all(_literal(name) == name for name in names):
        return {}
    pairs = zip(names, distinct_names(names), strict=True)
    return {old: new for old, new in pairs if old != new}


def _literal(name: str) -> str:
    return f"{name}_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


@lru_cache(maxsize=1 << 14)
def fold(name: str) -> str:
    """The form in which two names that match are equal."""
    return _literal(_tidy(name)).casefold()
