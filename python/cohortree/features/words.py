"""Headers and answers in the plain form in which the rules compare them."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=1 << 14)
def header_words(name: str) -> str:
    """Such as "patient id" for PatientID or patient_id."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def plain(text: str) -> str:
    """In lower case, without accents, apostrophes or extra spaces."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", re.sub("[\u2018\u2019\u00b4]", "", text))
        text = "".join(part for part in parts if not unicodedata.combining(part))
        text = re.sub("[\u2010-\u2015\u2212]", "-", text)
    return " ".join(text.replace("'", "").replace("`", "").casefold().split())


def folded(text: str) -> str:
    """What the spellings of one category share, such as "Male", "male" and "MALE."."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
