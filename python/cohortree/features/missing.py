"""Values that stand for no value: words, official marks and numeric codes."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from cohortree.base.arrays import Floats, Places, Values
from cohortree.features.words import header_words, plain
from cohortree.io import numerals
from cohortree.io.values import MISSING, tidy_text

_NO_ANSWER = re.compile(
    r"(i |respondent )?(refus(ed?|al)|declined?|(prefer|choose|(would )?rather) not"
    r"|(do not|dont) (wish|want))( to)?( (answer|say|state|respond|disclose|specify))?"
    r"|(i )?(dont|do not|does not|doesnt) (know|remember|recall|apply)|not (sure|known)|unsure"
    r"|(cant|cannot) (choose|say|remember)|dk|rf|dk ?na|unknown|unk|(system |item )?missing"
    r"|missing (data|value|answer)s?|no (answer|response|reply|data)|non ?response|inapplicable|iap"
    r"|(data )?not (applicable|asked|answered|ascertained|stated|reported|recorded|available"
    r"|specified|collected|in universe)|niu|(valid |legitimate )?skip(ped)?( on web)?"
    r"|blank( but applicable)?|unavailable"
    r"|no (sabe|se|lo se|contesta|responde|respondio|aplica|corresponde|consta|disponible)|ns|nc|nr"
    r"|sin (datos?|respuesta|informacion)|desconocido|ignorado|prefiero no (responder|decirlo)"
    r"|nao (sabe|sei|respondeu|responde|se aplica|informado)|recusa|sem (resposta|informacao)"
    r"|(je )?ne (sais?t?|se prononce) pas|nsp|refus( de repondre)?|sans reponse|non reponse"
    r"|inconnu|manquant|non (concerne|renseigne|disponible)"
    r"|weiss (ich )?nicht|keine (angabe|antwort)|k ?a|(angabe )?verweigert|unbekannt|fehlend"
    r"|non (so|sa|risponde|indicato)|weet (ik )?niet|geen antwoord|onbekend|wil niet zeggen"
    r"|vet (ej|inte|ikke)|ved ikke|ei tieda|en osaa sanoa|nie wiem|brak (danych|odpowiedzi)"
    r"|odmowa( odpowiedzi)?|nevim|bilmiyorum|tidak tahu|не знаю|нет ответа|отказ( от ответа)?"
    r"|затрудняюсь ответить|不知道|拒绝回答|わからない|無回答"
)
_ABBREVIATIONS = ("ns", "nc", "nr", "rf", "dk", "ka", "na", "niu", "iap", "nsp")
_SHORT_CODE = re.compile(r"(?!(yes|no|non|oui|si|sim|nao|ja|nee|nej|low|mid|bad|ok)$)[a-z]{2,3}")
# What statistical offices print in a cell that they have no number for.
_MARK = re.compile(
    r"[\W_]+( ?[a-z]{1,3})?\W*|[<>≤≥]=? ?[\d.,]+ ?%?|(less|fewer) than [\d.,]+|n\W? ?[adpcrs]\W?"
    r"|(data |value )?(suppressed|supp|unreliable|withheld|confidential|masked|censored|redacted)"
    r"( .*)?|(insufficient|too few)( .*)?|[a-z][./] ?[a-z]\.?|dsu|dne|lne|[<>] ?lo[dq]|bdl|np|sup"
    r"|not (done|tested|measured|taken|performed|assessed|calculated)"
)
_LETTER = re.compile("[a-z]")
_FLAG = r"(?:\s*[*†‡§#^!]+|\s*[(\[][A-Za-z ]+[)\]]|\s+[(\[][^()\[\]]+[)\]]|\s*±.*)$"
# Eurostat's and Statistics Canada's letters, and the American Community Survey's open ends.
_LETTER_FLAG = r"(?:\s[bcdefnprsuz]{1,3}|\s?[EFPRepr]|[+-])$"
_CURRENCY = r"^[$€£¥]\s?|\s?[$€£¥]$"
_UNIT = r"^-?\d[\d.,]*( ?(?:[mck]?[gm]|lb|mmHg)| [A-Za-zµ°][A-Za-zµ°/²]*?2?)s?$"
_ENOUGH_FOR_LETTERS = 8

_NINES = ["9" * digits for digits in range(2, 11)]
_ALL_NINES = {float(nines + end) for nines in _NINES for end in ("", ".9", ".99", ".999")}
_LONG_CODES = frozenset(
    _ALL_NINES
    | {float(nines.replace("9", digit)) for nines in _NINES for digit in "78"}
    | {float(nines.replace("9", digit)) for nines in _NINES[1:] for digit in "56"}
    | {float(nines.replace("9", digit)) for nines in _NINES[2:] for digit in "1234"}
    | {float(nines[:-1] + last) for nines in _NINES for last in "678"}
    | {float(nines + "5") for nines in _NINES}
    # What programs fill an empty cell with: the ends of whole-number types, and netCDF's values.
    | {32767.0, 65535.0, 2147483647.0, 1e20, 1e30, 9.96921e36}
)
_LONG_NEGATIVE = (
    {-code for code in _LONG_CODES}
    | {-float(digit * length) for digit in "123456" for length in range(3, 11) if length > 4}
    | {-66.0, -666.0, -6666.0, -32768.0, -2147483648.0}
)
_SHORT_NEGATIVE = {-float(digit) for digit in range(1, 10)}
HIGH_CODES = _LONG_CODES | {7.0, 8.0, 9.0}
LOW_CODES = frozenset(_LONG_NEGATIVE | _SHORT_NEGATIVE)
"""A column can have numeric codes only if it ends in one of these."""

_SIGNED = re.compile(
    r"temp|\bt ?(min|max|avg|mean)\b|celsius|°|\bdeg|change|diff|delta|growth|balance|\bnet\b"
    r"|\bz\b|zscore|anomal|margin|gain|profit|excess|offset|\blag\b|latitude|longitude|elevation"
)
_COUNTED = re.compile(
    r"\b(n|num|number|count|size|days?|times|hours|years)\b|^n(um|b)|child|kids|visits|parity"
    r"|admissions|falls|rooms|hhsize|drinks|episodes"
)


def is_no_answer(text: str) -> bool:
    """Whether a label or a cell says "refused", "don't know" or the like, and nothing else."""
    if text in MISSING:
        return True
    text = re.sub(r"^\W*\d+\W+|\((vol|spontan|do not read|dont read)[^)]*\)", "", plain(text))
    parts = (" ".join(re.findall(r"\w+", part)) for part in re.split(r"[/,;]| or | - ", text))
    found = [part for part in parts if part]
    return any(map(_NO_ANSWER.fullmatch, found)) and all(
        part == "na" or _NO_ANSWER.fullmatch(part) for part in found
    )


def no_answers(values: Collection[str]) -> list[str]:
    """Those of a column's categories that are no answer."""
    found = [value for value in values if is_no_answer(value) or re.fullmatch(r"[-.?:]+", value)]
    others = [value for value in values if value not in found]
    # NC is a state among states, and a minus is a result beside a plus.
    if sum(bool(_SHORT_CODE.fullmatch(plain(value))) for value in others) > 1:
        found = [value for value in found if value.lower() not in _ABBREVIATIONS]
    if any(value.startswith("+") for value in others):
        found = [value for value in found if value.strip("-")]
    return found


class Numbers(NamedTuple):
    """A column of text, read as numbers."""

    values: pl.Series
    marks: list[str]
    """The cells that stand for no number."""
    strays: list[str]
    """The cells that are neither numbers nor marks."""
    flagged: list[str]


def read_numbers(cells: pl.Series, *, is_known: bool = False) -> Numbers:
    """The numbers in some text, without their flags. `is_known` if it must hold numbers."""
    cells = tidy_text(cells, ("",))
    distinct = cells.drop_nulls().unique().sort()
    bare = distinct.str.replace(_FLAG, "").str.replace(_CURRENCY, "")
    # Among few values, 2b is a stage and X is a category.
    is_varied = is_known or bare.str.contains(r"^-?\d").sum() >= _ENOUGH_FOR_LETTERS
    if is_varied:
        bare = bare.str.replace(_LETTER_FLAG, "")
        # Pounds beside kilograms are not numbers on one scale.
        if len(units := bare.str.extract(_UNIT).drop_nulls().str.strip_chars().unique()) == 1:
            bare = bare.str.replace(rf"(\d) ?{re.escape(units[0])}s?$", "${1}")
    parsed = numerals.parse(bare, ".")
    if parsed.has_nulls() and (comma := numerals.parse(bare, ",")).count() > parsed.count():
        parsed = comma
    marks: list[str] = []
    strays: list[str] = []
    for text in distinct.filter(parsed.is_null()):
        form = plain(text)
        is_mark = _MARK.fullmatch(form) or (is_varied and _LETTER.fullmatch(form))
        (marks if is_mark or is_no_answer(text) else strays).append(text)
    values = cells.replace_strict(distinct, parsed, default=None, return_dtype=parsed.dtype)
    flagged = distinct.filter(parsed.is_not_null() & (bare != distinct)).to_list()
    return Numbers(values, marks, strays, flagged)


class _Ends(NamedTuple):
    """A column's values that could be codes, and how strongly it says so by itself."""

    sure: list[float]
    likely: list[float]
    """Codes if another column has them too."""


def numeric_codes(
    columns: Mapping[str, Floats], labels: Mapping[str, str] | None = None
) -> dict[str, list[float]]:
    """Each column's missing codes: values such as 99 or -9 that a gap sets off from the rest.

    Args:
        columns: The numbers of the columns that are read together, with NaN for missing.
        labels: Their descriptions.
    """
    ends: dict[str, list[_Ends]] = {}
    for name, numbers in columns.items():
        values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
        words = f"{header_words(name)} {(labels or {}).get(name, '').lower()}"
        low = _low_codes(values, counts, words)
        real = ~np.isin(values, low.sure + low.likely)
        high = _high_codes(values[real], counts[real], words)
        if counts.sum() < len(numbers) and _is_tick_with_codes(values, counts):
            codes = values[1:].tolist()
            high = _Ends(codes, []) if codes[0] > 9 else _Ends([], codes)
        ends[name] = [low, high]
    sure = {code for both in ends.values() for end in both for code in end.sure}
    # Three columns do not all stop short of 9 and then reach it by chance.
    likely = [code for both in ends.values() for end in both for code in end.likely if code > 0]
    sure |= {code for code in likely if likely.count(code) >= 3}
    found = {
        name: [
            code
            for end in both
            for code in sorted(end.sure + (end.likely if sure.issuperset(end.likely) else []))
        ]
        for name, both in ends.items()
    }
    return {name: codes for name, codes in found.items() if codes}


def may_have_codes(values: Values, low: Floats, high: Floats) -> bool:
    """A quick look at complete rows, given each column's ends. False is final."""
    if not LOW_CODES.isdisjoint(low.tolist()):
        return True
    if HIGH_CODES.isdisjoint(tops := high.tolist()):
        return False
    places = [at for at, top in enumerate(tops) if top in HIGH_CODES]
    own, ends = values[:, places], high[places]
    # Codes lie above a gap, so a column that runs up to its end has none.
    if (ends < 10).all():
        return not all((own == step).any(axis=0).all() for step in (6, ends - 1, ends - 2))
    return not ((own > 0.92 * ends) & (own < 0.96 * ends)).any(axis=0).all()


def lies_beyond(code: float, low: float, high: float) -> bool:
    """Whether another column's code is far from any value that this one could take."""
    return abs(code) > 9 and abs(code) >= 3 * max(high, -low)


def _is_tick_with_codes(values: Floats, counts: Places) -> bool:
    is_rest_coded = len(values) > 1 and HIGH_CODES.issuperset(values[1:].tolist())
    return is_rest_coded and 1 <= values[0] <= values[1] / 5 and counts[0] > 5 * counts[1:].sum()


def _is_scale(values: Floats) -> bool:
    """Whether the values count up from 0 or 1, but for a middle step that nobody chose."""
    steps = np.diff(values)
    is_counting = {*steps.tolist()} <= {1, 2} and steps[-1] == 1 and (steps == 2).sum() < 2
    return values[0] in (0, 1) and values[-1] <= 10 and bool(is_counting)


def _high_codes(values: Floats, counts: Places, words: str) -> _Ends:
    first = len(values)
    while first > 2 and values[first - 1] in HIGH_CODES:
        first -= 1
    for at in range(first, len(values)):
        code, top, people = values[at], values[at - 1], counts[at:].sum()
        codes = values[at:].tolist()
        if code < 10:
            if not _is_scale(values[:at]) or code - top < (3 if codes == [7] else 2):
                continue
            if codes == [7, 9] and counts[at - 1] >= max(20, 2 * people):
                return _Ends(codes, [])
            # Seven may be the days of a week.
            is_cliff = counts[at - 1] >= 20 and code - top > 2 and codes != [7]
            if (code == 7 and code - top < 3) or (_COUNTED.search(words) and not is_cliff):
                continue
            # A count thins out before it ends, and a scale does not.
            if counts[at - 1] >= 5:
                is_sure = (people > 1 and code - top > 2) or counts[at - 1] >= 20
                is_sure &= values[0] == 1 or at == 2 or counts[at - 1] >= 0.1 * counts.sum()
                return _Ends(codes, []) if is_sure else _Ends([], codes)
            if code - top > 2:
                return _Ends([], codes)
            continue
        nearest = values[max(at - 6, 0) : at]
        is_price = at > 2 and (np.floor(nearest) % 10 == 9).mean() > 0.5
        if code < 1.15 * top or is_price:
            continue
        reach = max(top, -values[0])
        is_nines = not _ALL_NINES.isdisjoint(codes)
        is_far = code >= (3 if is_nines else 8) * reach or (people > 1 and code >= 2 * reach)
        is_apart = code - top >= 10 * np.diff(nearest).mean()
        if is_far or (people > 2 and is_apart):
            return _Ends(codes, [])
        if code >= 1.5 * reach:
            return _Ends([], codes)
    return _Ends([], [])


def _low_codes(values: Floats, counts: Places, words: str) -> _Ends:
    last = 0
    while last < len(values) - 2 and values[last] in _LONG_NEGATIVE:
        last += 1
    negative = int(np.searchsorted(values, 0))
    is_unsigned = LOW_CODES.issuperset(values[:negative].tolist()) and not _SIGNED.search(words)
    while last and not is_unsigned and values[last - 1] > 2 * min(values[last], 0) - 30:
        last -= 1
    is_near = -values[0] not in _ALL_NINES and -values[0] < min(100, 5 * values[-1])
    if last == 1 and counts[0] == 1 and is_near:
        return _Ends([], values[:1].tolist() if is_unsigned else [])
    sure, short, rest = values[:last].tolist(), values[last:negative], values[negative:]
    if not (is_unsigned and 0 < len(short) <= 5 and len(rest) > 1):
        return _Ends(sure, [])
    # On a scale from -3 to 3, the negative values are answers.
    if -short[0] == rest[-1] and (short[-1] >= -1 or len(rest) < 4):
        return _Ends(sure, [])
    gap, people = rest[0] - short[-1], counts[last:negative].sum()
    fewest = (2 if gap > 3 else 3) - (len(rest) < 8 and _is_scale(rest) and counts.sum() >= 20)
    is_apart = gap >= 2 * np.median(np.diff(rest[:6])) and people >= fewest
    # Surveys number their codes from -1 down or from -9 up. Others may be centered values.
    is_apart &= short[-1] == -1 or short[0] <= -7
    return _Ends(sure + short.tolist(), []) if is_apart else _Ends(sure, short.tolist())
