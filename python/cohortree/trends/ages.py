"""Age labels as people write them."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

MAX_AGE = 130
# In a column of first ages such as 0, 5, ..., 85, a last one from here up has no upper end.
_OPEN_FROM = 75

_FILLER = re.compile(r"(?<![a-z])(?:years?|yrs?|y|old|aged?|ages|of)(?![a-z])\.?")
_NO_GROUP = re.compile(
    r"all|all ages|total|unknown|unknown age|age unknown|not stated|ns|unk|missing", re.IGNORECASE
)
_AGE_NAME = re.compile(r"(?<![a-z])age|^a$|alter|edad|âge", re.IGNORECASE)


class Span(NamedTuple):
    """The ages from `low` up to, but not including, `high`."""

    low: float
    high: float

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{self.low:g}+"
        if self.high == self.low + 1:
            return "<1" if self.low == 0 else f"{self.low:g}"
        return f"{self.low:g}-{self.high - 1:g}"

    def holds(self, other: "Span") -> bool:
        return self.low <= other.low and other.high <= self.high

    def overlaps(self, other: "Span") -> bool:
        return self.low < other.high and other.low < self.high


_FORMS: dict[str, Callable[..., tuple[float, float]]] = {
    r"#": lambda age: (age, age + 1),
    r"#(?:-|to|through|\.\.)?(?<=\D)#|# #": lambda low, last: (low, last + 1),
    r"(?:<|lt|under|lessthan|below)#": lambda high: (0, high),
    r"(?:<=|≤|le|upto)#|#(?:and|or)(?:under|younger|less)": lambda last: (0, last + 1),
    r"(?:>=|≥|ge)#|#(?:\+|plus|(?:and|or|&)(?:over|older|above|more|up))|\[#,inf[)\]]": (
        lambda low: (low, math.inf)
    ),
    r"(?:>|over|above)#|\(#,inf[)\]]": lambda before: (before + 1, math.inf),
    r"\[#,#\)": lambda low, high: (low, high),
    r"\[#,#\]": lambda low, last: (low, last + 1),
    r"\(#,#\]": lambda before, last: (before + 1, last + 1),
}
_PATTERNS = {re.compile(form.replace("#", r"([0-9]{1,3})")): ends for form, ends in _FORMS.items()}


def parse_age(label: str) -> Span | None:
    """The ages that a label such as "<1", "00 years", "5-9" or "85+" covers, or None."""
    text = re.sub("[‐-―−]", "-", label.lower()).replace("_", " ").strip().removesuffix(".0")
    # Only a space between two numbers means something.
    text = re.sub(r"(?<![0-9]) | (?![0-9])", "", " ".join(_FILLER.sub(" ", text).split()))
    for pattern, ends in _PATTERNS.items():
        if match := pattern.fullmatch(text):
            span = Span(*ends(*(int(number) for number in match.groups() if number)))
            return span if span.low < min(span.high, MAX_AGE) else None
    return None


def in_context(spans: Sequence[Span]) -> list[Span]:
    """What the labels of one column mean, in the light of each other."""
    ordered = sorted(set(spans))
    if len(ordered) < 2:
        return list(spans)
    if all(span.high == span.low + 1 for span in ordered[:-1]):
        # First ages alone: each group runs up to the next.
        meant = {span: Span(span.low, after.low) for span, after in pairwise(ordered)}
        last, step = ordered[-1], ordered[-1].low - ordered[-2].low
        if last.high == last.low + 1:
            is_open = step > 1 and last.low >= _OPEN_FROM
            meant[last] = Span(last.low, math.inf if is_open else last.low + step)
        if all(span.low < span.high for span in meant.values()):
            return [meant.get(span, span) for span in spans]
    if len(ordered) > 2 and all(a.high == b.low + 1 > a.low + 1 for a, b in pairwise(ordered)):
        # As in 0-5, 5-10, 10-15.
        return [Span(low, high - 1) for low, high in spans]
    return list(spans)


def is_no_group(label: str) -> bool:
    """Whether a label stands for a total, or for people whose group is unknown."""
    return bool(_NO_GROUP.fullmatch(label.strip()))


def names_ages(column: str) -> bool:
    return bool(_AGE_NAME.search(column))
