"""Telling the user what was left out of the data, or assumed about them."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile

_open_notes: ContextVar[list[str] | None] = ContextVar("open_notes", default=None)


class DataWarning(UserWarning):
    """The data could be used, but something in them was left out or needed an assumption."""


def _warn(message: str) -> None:
    """At the user's own line, not ours."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    ours = takewhile(
        lambda module: module.partition(".")[0] in ("tiewave", "contextlib", "functools"), callers
    )
    warnings.warn(message, DataWarning, stacklevel=1 + len(list(ours)))


def notice(message: str) -> None:
    notes = _open_notes.get()
    if notes is None:
        _warn(message)
    elif message not in notes:
        notes.append(message)


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collects notices, for a panel to keep. They become warnings when the outermost block succeeds."""
    outer = _open_notes.get()
    notes = [] if outer is None else outer
    token = _open_notes.set(notes)
    try:
        yield notes
    finally:
        _open_notes.reset(token)
    if outer is None:
        for message in notes:
            _warn(message)
