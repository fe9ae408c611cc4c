"""Telling the user what was left out of the data, or assumed about them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_open_notes: ContextVar[list[str] | None] = ContextVar("open_notes", default=None)


class DataWarning(UserWarning):
    """The data could be used, but something in them was left out or needed an assumption."""


def notice(message: str) -> None:
    notes = _open_notes.get()
    if notes is None:
        warnings.warn(message, DataWarning, stacklevel=4)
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
            warnings.warn(message, DataWarning, stacklevel=4)
