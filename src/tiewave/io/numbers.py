"""Numbers as people write them: with a decimal point or comma, or as a word for missing or true."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

MISSING_WORDS = frozenset(
    {"NA", "N/A", "n/a", "NaN", "nan", "NAN", "#N/A", "<NA>", "NULL", "null", "#NULL!", "."}
)
TRUTH_WORDS = {"true": 1.0, "false": 0.0}

_NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
_THOUSANDS = {
    mark: re.compile(rf"[-+]?[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{3}})+(?:[{mark}][0-9]*)?")
    for mark, other in (".,", ",.")
}


def _ascii(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFKC", word).replace("\N{MINUS SIGN}", "-")


def is_numeric(word: str) -> bool:
    """Whether a cell could be part of a column of numbers."""
    return (
        not word
        or word in MISSING_WORDS
        or word.casefold() in TRUTH_WORDS
        or bool(_NUMBER.fullmatch(_ascii(word)))
    )


def is_doubtful(word: str) -> bool:
    """1.234 and 1,234 are a little over one in some countries, and over a thousand in others."""
    return bool(re.fullmatch(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}", word))


def decimal_marks(words: Iterable[str]) -> dict[str, str]:
    """Each mark that is certainly used for decimals, with an example."""
    found = {}
    for word in words:
        if ("." in word or "," in word) and _NUMBER.fullmatch(word) and not is_doubtful(word):
            found["." if "." in word else ","] = word
    return found


def plain_numbers(words: Sequence[str]) -> list[float | None] | None:
    """Many at once, if each is missing or written as a program would write it."""
    given = ["" if word in MISSING_WORDS else word for word in words]
    if re.search(r"[^0-9.eE+-]", "".join(given)):
        return None
    try:
        values = np.array([word or "nan" for word in given], float)
    except ValueError:
        return None
    return None if np.isinf(values).any() else list(values.tolist())


def number(word: str, decimal: str) -> float | None:
    """NaN for a missing value; None for text."""
    word = _ascii(word)
    if not word or word in MISSING_WORDS:
        return np.nan
    if _THOUSANDS[decimal].fullmatch(word):
        word = "".join(letter for letter in word if letter == decimal or letter not in ".,' ")
    if not _NUMBER.fullmatch(word) or ("," if decimal == "." else ".") in word:
        return TRUTH_WORDS.get(word.casefold())
    value = float(word.replace(",", "."))
    return value if np.isfinite(value) else None
