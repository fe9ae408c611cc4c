"""The errors that tiewave raises, and the wording they share."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class TiewaveError(Exception):
    """Something that the user can put right; the message says how."""


class DataError(TiewaveError):
    """The data or a file cannot be used as given."""


class FormulaError(TiewaveError):
    """A formula does not parse, or names something unknown."""


class ModelError(TiewaveError):
    """The model, or an option, makes no sense for these data."""


class ConvergenceError(TiewaveError):
    """Estimation found no solution. `last` is where it stopped; `fit(start=error.last)` goes on from it."""

    def __init__(
        self, message: str, last: Any = None, culprits: tuple[str, ...] = (), cause: str = ""
    ) -> None:
        super().__init__(message)
        self.last = last
        self.culprits = culprits  # the labels of the parameters at fault
        self.cause = cause  # a word for programs: "collinear", "boundary", "unbounded", ...


def listing(items: Iterable[object], most: int = 8) -> str:
    """Items for a message: "a, b, c and 4 more"."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def unknown(kind: str, name: object, valid: Iterable[object]) -> str:
    """The message for a misspelt name, with the nearest valid ones."""
    by_folded = {str(option).casefold(): str(option) for option in valid}
    near = [by_folded[match] for match in get_close_matches(str(name).casefold(), by_folded, n=3)]
    advice = (
        f"Did you mean {' or '.join(near)}?"
        if near
        else f"Valid: {listing(by_folded.values(), 12) or 'none'}."
    )
    return f"Unknown {kind} {name!r}. {advice}"
