"""Finding files, and getting at their bytes and text."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from tiewave.data.labels import natural_order
from tiewave.errors import DataError, TiewaveError, listing, unknown
from tiewave.limits import MAX_FILE_BYTES


def matching(name: str | os.PathLike[str]) -> list[Path]:
    """The file, or those that match a pattern such as wave*.csv, with wave2 before wave10."""
    path = Path(name).expanduser()
    found = [path]
    if not path.exists() and any(mark in path.name for mark in "*?"):
        pattern = path.name.replace("[", glob.escape("["))
        names = (file.name for file in path.parent.glob(pattern) if not file.name.startswith((".", "~$")))
        found = [path.with_name(own) for own in in_order_of_time(names, path.name)]
        if not found:
            raise DataError(f"No file matches {path}.")
    for file in found:
        if file.is_dir():
            raise DataError(f"{file} is a folder; name a file in it.")
        if not file.is_file():
            beside = [other.name for other in file.parent.iterdir()] if file.parent.is_dir() else []
            raise DataError(f"{file} does not exist. {unknown('file', file.name, beside) if beside else ''}")
        check_size(file.stat().st_size, file)
    return found


def in_order_of_time(names: Iterable[str], pattern: str) -> list[str]:
    """What a pattern matches must differ in one number, or in a date that starts with the year."""
    ordered = sorted(names, key=natural_order)
    parts = list(map(natural_order, ordered))
    differing = [column for column in zip_longest(*parts) if len(set(column)) > 1]
    is_numbered = all(isinstance(part, int) for column in differing for part in column)
    # Of several numbers, the first must be a year, or all must give the same order.
    if not is_numbered or not (
        all(sorted(set(column)) == list(column) for column in differing) or min(differing[0]) > 1900
    ):
        raise DataError(
            f"{pattern} matches {listing(ordered)}, whose names do not tell the order of the waves. "
            "List them in order, one per wave."
        )
    return ordered


def check_size(size: int, path: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise DataError(f"{path.name} holds {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    if not size:
        raise DataError(f"{path.name} is empty.")


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Each library has errors of its own for a damaged file; the user gets ours, with the file's name."""
    try:
        yield
    except TiewaveError:
        raise
    except Exception as error:
        raise DataError(f"{path.name} cannot be read as {what}: {error or type(error).__name__}") from error


def text_of(path: Path, encoding: str | None = None) -> str:
    """By its byte-order mark, else as UTF-8, else as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    with reading(path, "text"):
        raw = path.read_bytes()
        text = (
            raw.decode(encoding)
            if encoding
            else UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        )
    if text is None or "\0" in text:
        raise DataError(
            f"{path.name} is not plain text in UTF-8, UTF-16 or Windows-1252, or has NUL characters. Save it "
            "as UTF-8, or name its encoding in encoding=."
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
