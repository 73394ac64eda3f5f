"""Finds the `Cleaning` that each of a table's columns needs, and tells the user."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from cohortree.base import InputError, joined, listed, notify, option, phrased
from cohortree.features import missing, scales, ticks
from cohortree.features.cleaning import Cleaning, blanked, clean_column, is_text, matches
from cohortree.features.tables import FrameTable, several, spell
from cohortree.features.words import folded, plain
from cohortree.io import numerals
from cohortree.io.values import is_yes_or_no, with_nulls

Codes = Mapping[str, tuple[str, ...]]

_MOST_CATEGORIES = 500
_MOST_STRAYS = 30
_SAMPLE = 300
# This many questions that share a short list of labels are the items of a scale.
_BATTERY, _BATTERY_STEPS = 4, range(4, 8)
_COLUMNS_SHOWN = 8
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2 ?)+")
_SURROGATE = re.compile("[\ud800-\udfff]")


def holds_values(column: pl.Series) -> bool:
    """Whether text that differs in most rows is numbers or lists of answers, and so names none."""
    distinct = _distinct(column)
    return _as_numbers(distinct) is not None or ticks.listed_answers(distinct) is not None


def learn(
    table: FrameTable,
    names: Sequence[str],
    kinds: Mapping[str, object] | None = None,
    codes: Codes | None = None,
    unguessed: Collection[str] = (),
    present: Mapping[str, object] | None = None,
) -> dict[str, Cleaning]:
    """The cleaning of each column. A column of lists gives way to one for each answer.

    Args:
        table: The rows to learn from.
        names: The columns that are read together.
        kinds: What the user says that some are.
        codes: The missing codes that the user gives.
        unguessed: The columns in which to look for no other missing codes.
        present: The values that the user says mean yes, which are then no missing codes.
    """
    codes = codes or {}
    kinds = {
        n: k.lower() if isinstance(k, str) else _texts(k) or None for n, k in (kinds or {}).items()
    }
    kinds = {name: kind for name, kind in kinds.items() if kind is not None}
    found: dict[str, Cleaning] = {}
    values: dict[str, pl.Series] = {}
    for name in names:
        dtype = table.stored.frame[name].dtype
        how = found[name] = Cleaning(codes.get(name, ()))
        if dtype.is_numeric() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean):
            if name not in unguessed:
                how = with_words(table, name, how, kinds.get(name))
                yes = _texts((present or {}).get(name))
                how = found[name] = how if set(yes).isdisjoint(how.missing) else found[name]
            if kinds.get(name) in (None, "binary", "ordinal") and not how.as_numbers:
                how = found[name] = replace(how, spellings=_usual_spellings(table, name))
            values[name] = clean_column(table.stored.frame[name], {}, how, table.where)[0]

    for name, numbers in _numeric_codes(table, values, unguessed, kinds).items():
        found[name] = replace(found[name], missing=(*found[name].missing, *numbers))
        values[name] = blanked(values[name], matches(values[name], numbers))
    # A column whose only gaps were codes has no unticked boxes.
    boxes = [
        column
        for name, column in values.items()
        if kinds.get(name, "binary") in ("binary", "asymmetric")
        and with_nulls(table.stored.frame[name]).has_nulls()
    ]
    for name in ticks.tick_boxes(boxes):
        found[name] = replace(found[name], is_tick_box=True)
    open_ = [n for n in values if kinds.get(n, "ordinal") == "ordinal" and not found[n].is_tick_box]
    for name, order in _orders(table, {name: values[name] for name in open_}, found).items():
        found[name] = replace(found[name], order=order)

    learned: dict[str, Cleaning] = {}
    for name, how in found.items():
        may_list = name in values and is_text(values[name]) and not how.order
        may_list = may_list and kinds.get(name, "binary") in ("binary", "asymmetric")
        if may_list and (lists := ticks.listed_answers(_distinct(values[name]))):
            separator, answers = lists
            parts = {f"{name}: {answer}": (name, separator, answer) for answer in answers}
            if parts.keys().isdisjoint(table.names):
                learned |= {part: replace(how, listed=parts[part]) for part in parts}
                continue
        learned[name] = how
    return learned


def _texts(given: object) -> tuple[str, ...]:
    """One value, several or none, as text."""
    return tuple(spell(value) for value in several(given) if value is not None)


def _usual_spellings(table: FrameTable, name: str) -> tuple[str, ...]:
    """The commonest spelling of each category that has several, unless they are AA, Aa and aa."""
    column = table.frame[name]
    if column.dtype not in (pl.String, pl.Categorical) or name in table.stored.value_labels:
        return ()
    counts = with_nulls(column.cast(pl.String)).drop_nulls().alias("text").value_counts()
    if counts.height > _MOST_CATEGORIES:
        return ()
    forms: dict[str, list[str]] = {}
    for text in counts.sort("count", "text", descending=[True, False])["text"]:
        forms.setdefault(folded(text), []).append(text)
    varied = {form: texts[0] for form, texts in forms.items() if len(texts) > 1}
    is_genetic = any(_GENOTYPE.fullmatch(form) for form in varied)
    return () if is_genetic else tuple(sorted(varied.values()))


def _distinct(column: pl.Series) -> pl.Series:
    distinct = column.unique().cast(pl.String)
    if (tidy := with_nulls(distinct)) is not distinct:
        distinct = tidy.unique()
    return distinct.sort()[distinct.null_count() :]


def _as_numbers(distinct: pl.Series) -> missing.Numbers | None:
    """The cells as numbers, if all are numbers or marks and they are no codes or bands."""
    sample = distinct.gather_every(len(distinct) // _SAMPLE + 1)
    if not (digits := sample.str.contains(r"\d").sum()) or len(sample) - digits > _MOST_STRAYS:
        return None
    if distinct.str.contains(r"^0\d|^\+?\d{16}").any():
        return None
    found = missing.read_numbers(sample)
    if len(sample) < len(distinct) and not found.strays:
        found = missing.read_numbers(distinct)
    is_top_coded = len(distinct) <= scales.MOST_STEPS and scales.are_bands(distinct.to_list())
    if found.strays or is_top_coded or found.values.n_unique() - bool(found.marks) < 2:
        return None
    return None if ticks.listed_answers(distinct) and found.flagged else found


def with_words(table: FrameTable, name: str, how: Cleaning, kind: object) -> Cleaning:
    """With the column's labels, words and marks for no value."""
    column, labels = table.stored.frame[name], table.stored.value_labels.get(name, {})
    ordered = () if isinstance(kind, str) else _texts(kind)
    if labels:
        words = [word for word in missing.no_answers([*labels.values()]) if word not in ordered]
        words = _without_middle(words, [*labels.values()])
        gone = [text for c, word in labels.items() if word in words for text in (spell(c), word)]
        return replace(how, missing=(*how.missing, *gone))
    if not is_text(column):
        return how
    distinct = _distinct(column)
    distinct = blanked(distinct, matches(distinct, how.missing)).drop_nulls()
    if kind in (None, "numeric", "binary") and (numbers := _as_numbers(distinct)):
        is_plain = not (numbers.marks or numbers.flagged) and distinct.str.contains(",").any()
        # Whether a comma marks decimals is for `as_numbers` to question.
        if is_plain and numerals.marks_shown(distinct) == set():
            return how
        return replace(how, missing=(*how.missing, *numbers.marks), as_numbers=True)
    if len(distinct) > _MOST_CATEGORIES:
        return how
    words = [word for word in missing.no_answers(distinct.to_list()) if word not in ordered]
    words = _without_middle(words, distinct.to_list())
    # Beside one other answer and no blank, it is the column's second category.
    is_all_it_says = len(distinct) - len(words) == 1 and not with_nulls(column).has_nulls()
    is_all_it_says = is_all_it_says and kind is None
    return how if is_all_it_says else replace(how, missing=(*how.missing, *words))


def _without_middle(words: list[str], answers: list[str]) -> list[str]:
    """The words for no answer, but for a "Not sure" that is the middle of five steps or more."""
    steps = [answer for answer in answers if answer not in words or plain(answer) in scales.UNSURE]
    may_be = len(steps) >= 5 and len(steps) % 2 and not set(steps).isdisjoint(words)
    ranks = (scales.ranks_of(steps) if may_be else None) or {}
    middle = sorted(ranks, key=ranks.__getitem__)[len(ranks) // 2 :][:1]
    return [word for word in words if word not in middle]


def _numeric_codes(
    table: FrameTable,
    values: Mapping[str, pl.Series],
    unguessed: Collection[str],
    kinds: Mapping[str, object],
) -> dict[str, tuple[str, ...]]:
    """Each column's codes, with those of the others that new rows could bring to it."""
    ends: dict[str, tuple[float, float]] = {
        name: (float(column.min()), float(column.max()))  # type: ignore[arg-type]
        for name, column in values.items()
        if column.dtype.is_numeric() and column.count() and name not in unguessed
        if kinds.get(name) in (None, "numeric", "binary", "asymmetric", "ordinal")
    }
    suspects = {
        name: values[name].cast(pl.Float64).to_numpy()
        for name, (low, high) in ends.items()
        if low in missing.LOW_CODES or high in missing.HIGH_CODES
    }
    found = missing.numeric_codes(suspects, table.stored.variable_labels)
    for name, codes in found.items():
        labels = table.stored.value_labels.get(name, {})
        # A label such as "Other" or "99 or older" makes its code an answer.
        found[name] = [
            code
            for code in codes
            if code not in labels or not (table.has_codes(name) or spell(code) in labels[code])
        ]
        real = suspects[name][~np.isin(suspects[name], found[name])]
        ends[name] = (np.nanmin(real), np.nanmax(real))
    shared = {(code, ends[name]) for name, codes in found.items() for code in codes}
    for name, own in ends.items() if shared else ():
        if not table.has_codes(name):
            more = {code for code, like in shared if like == own or missing.lies_beyond(code, *own)}
            found[name] = sorted({*found.get(name, ()), *more})
    return {name: tuple(map(spell, codes)) for name, codes in found.items() if codes}


def _orders(
    table: FrameTable, values: Mapping[str, pl.Series], found: Mapping[str, Cleaning]
) -> dict[str, tuple[str, ...]]:
    """The answers from low to high, for each column that runs along a scale."""
    orders: dict[str, tuple[str, ...]] = {}
    ranked: dict[str, dict[float, str]] = {}
    labeled: dict[str, tuple[str, ...]] = {}
    for name, column in values.items():
        if name in table.stored.ordinal:
            continue
        if table.has_codes(name):
            absent = set(map(plain, found[name].missing))
            labels = table.stored.value_labels[name]
            left = {c: text for c, text in labels.items() if not {plain(text), spell(c)} & absent}
            if len(set(left.values())) == len(left) > 2 and {*column.drop_nulls().unique()} <= {
                *left
            }:
                labeled[name] = tuple(left.values())
        elif is_text(column) and column.head(_SAMPLE).n_unique() <= scales.MOST_STEPS + 1:
            ranks = scales.ranks_of(_distinct(column).to_list()) or {}
            ranked[name] = {rank: text for text, rank in sorted(ranks.items(), reverse=True)}
    shared = Counter(labeled.values())
    for name, texts in labeled.items():
        if steps := scales.ranks_of(texts):
            order = tuple(sorted(texts, key=steps.__getitem__))
            orders[name] = texts if order[::-1] == texts else order
        elif shared[texts] >= _BATTERY and len(texts) in _BATTERY_STEPS:
            orders[name] = texts
    # An answer that nobody gave to one question still has its place, if a like question shows it.
    forms = {name: frozenset(map(plain, steps.values())) for name, steps in ranked.items()}
    uses = Counter(forms.values())
    examples = {form: name for name, form in sorted(forms.items())}
    for name, own in forms.items():
        wider = (form for form in uses if own and form >= own)
        usual = max(wider, key=lambda form: (uses[form], len(form), sorted(form)), default=own)
        if len(usual) > 2:
            spelled = {plain(text): text for text in ranked[name].values()}
            steps_ = sorted(ranked[examples[usual]].items())
            orders[name] = tuple(spelled.get(plain(text), text) for _, text in steps_)
    return orders


def given_codes(given: object, table: FrameTable, names: Sequence[str]) -> tuple[Codes, set[str]]:
    """The `missing_codes` of each column, and the columns in which no others are looked for."""

    def parsed(codes: object) -> tuple[str, ...]:
        found = [code for code in several(codes) if code is not None and code is not False]
        kinds = str | int | float | np.number
        if bad := [c for c in found if not isinstance(c, kinds) or _SURROGATE.search(str(c))]:
            raise InputError(f"A missing code is a number or text, not {bad[0]!r}.")
        return () if found == ["none"] else tuple(map(spell, found))

    if given is None:
        return {}, set()
    if isinstance(given, Mapping):
        codes = {name: parsed(own) for key, own in given.items() for name in table.select([key])}
        return codes, set(codes)
    return dict.fromkeys(names, for_all := parsed(given)), set() if for_all else set(names)


def tell_of_missing(table: FrameTable, cleanings: Mapping[str, Cleaning], advice: str = "") -> None:
    taken: dict[str, list[str]] = {}
    for name, how in cleanings.items():
        for value, cells in _missing_counts(table, name, how).items():
            taken.setdefault(value, []).append(f"{name!r} ({cells:,})")
    if taken:
        places = [f"{value} in {joined(names, _COLUMNS_SHOWN)}" for value, names in taken.items()]
        more = f"; and {len(places) - 12:,} more values" if len(places) > 12 else ""
        notify(f"Took as missing: {'; '.join(places[:12])}{more}.{advice}")


def tell_of_spellings(cleanings: Mapping[str, Cleaning], advice: str = "") -> None:
    """Yes and no are read in any case, so they need no word."""
    if merged := [n for n, how in cleanings.items() if not all(map(is_yes_or_no, how.spellings))]:
        notify(
            f"Took spellings that differ only in case for one category in {listed(merged)}, as "
            f"with {cleanings[merged[0]].spellings[0]!r}.{advice}"
        )


def tell(table: FrameTable, cleanings: Mapping[str, Cleaning]) -> None:
    """Name what the cleanings do to these rows, and the options that undo it."""
    sources = {how.listed[0] if how.listed else name: how for name, how in cleanings.items()}
    none = phrased("missing_codes={COLUMN: []}", command="--missing-codes COLUMN=none")
    advice = f" If they are real values, use {none}, or {option('missing_codes', 'none')} for all."
    tell_of_missing(table, sources, advice)
    flagged = [
        (name, cell)
        for name, how in sources.items()
        if how.as_numbers
        for cell in missing.read_numbers(_distinct(table.stored.frame[name])).flagged[:1]
    ]
    if flagged:
        names = listed([name for name, _ in flagged])
        notify(
            f"Read the numbers in {names} without their flags or units, as in {flagged[0][1]!r}."
        )
    undo = phrased("kinds={COLUMN: 'nominal'}", command="--kinds COLUMN=nominal")
    tell_of_spellings(sources, f" To keep them apart, use {undo}.")
    if ordered := [name for name, how in sources.items() if how.order]:
        notify(
            f"Took {listed(ordered)} as ordered, as in {' < '.join(sources[ordered[0]].order)}. "
            f"For unordered categories, use {undo}."
        )
    if boxes := [name for name, how in sources.items() if how.is_tick_box]:
        notify(f"Took {listed(boxes)} as tick boxes, where a blank is no. Otherwise use {undo}.")
    if lists := [name for name, how in sources.items() if how.listed]:
        notify(
            f"Split the lists in {listed(lists)} into a yes/no column for each answer. To keep "
            f"each list as one category, use {undo}."
        )


def _missing_counts(table: FrameTable, name: str, how: Cleaning) -> dict[str, int]:
    """How many cells hold each of the column's missing values, as a message shows them."""
    if not how.missing:
        return {}
    column, labels = table.stored.frame[name], table.stored.value_labels.get(name, {})
    left = clean_column(column, labels, replace(how, order=(), is_tick_box=False), table.where)[0]
    gone = with_nulls(column).filter(left.is_null()).drop_nulls().alias("value")
    return {
        repr(labels[value]) if value in labels else repr(value).removesuffix(".0"): cells
        for value, cells in gone.value_counts().sort("value").rows()
    }
