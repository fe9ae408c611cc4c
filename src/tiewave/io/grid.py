"""The cells of a text file, sheet or data frame, before anything is known of what they mean."""

import csv
import datetime
import io
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.labels import keys, plain
from tiewave.errors import DataError
from tiewave.limits import MAX_TABLE_CELLS

_SEPARATORS = "\t;,|"
_REMARK = re.compile(r'"?sep=.|```.*')


@dataclass(frozen=True, eq=False)
class Grid:
    """Each distinct text is stored once, so that work on text is done once per distinct value."""

    cells: NDArray[np.int32]  # positions in `words`; 0 is the blank
    words: NDArray[Any]
    lines: NDArray[Any]  # per row, its number in the source
    lengths: NDArray[Any]  # per row, how many cells the source had
    origin: str
    separator: str | None = None  # None if the source has typed numbers
    names: tuple[str, ...] | None = None  # if the source keeps them apart from the cells

    def row(self, place: int) -> list[str]:
        return list(self.words[self.cells[place]])


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value).strip().strip("\u200b\ufeff")
        # Spreadsheets, and our own writers, put an apostrophe before text that looks like a formula.
        return text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(plain(value))


def _merged(raw: Iterable[Any]) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """Each raw value's position among the distinct cleaned texts, of which the blank is first."""
    places = defaultdict(count(1).__next__, {"": 0})
    codes = np.fromiter((places[cell_text(value)] for value in raw), np.int32)
    return codes, np.array(list(places), object)


def _check_cells(cells: int, origin: str) -> None:
    if cells > MAX_TABLE_CELLS:
        raise DataError(f"{origin} has more than {MAX_TABLE_CELLS:,} cells, which is the limit.")


def from_rows(rows: Iterable[tuple[int, Sequence[Any]]], origin: str, separator: str | None = None) -> Grid:
    """`rows` gives each row's number and cells. Empty rows are left out."""
    raw: defaultdict[Any, int] = defaultdict(count().__next__)
    place_of = raw.__getitem__
    flat, lines, lengths = array("i"), array("i"), array("i")
    widest = 0
    for line, row in rows:
        flat.extend(map(place_of, row))
        lines.append(line)
        lengths.append(len(row))
        if len(row) > widest or not line % 4096:
            widest = max(widest, len(row))
            _check_cells(widest * len(lines), origin)
    codes, words = _merged(raw)
    sizes = np.asarray(lengths)
    cells = np.zeros((len(sizes), widest), np.int32)
    cells[np.arange(widest) < sizes[:, None]] = codes[np.asarray(flat)]
    filled = cells.any(axis=1)
    return Grid(cells[filled], words, np.asarray(lines)[filled], sizes[filled], origin, separator)


def from_frame(frame: pd.DataFrame, origin: str) -> Grid:
    """The index becomes the first column, unless it only numbers the rows."""
    names = [cell_text(name) for name in frame.columns]
    columns = [frame.iloc[:, place] for place in range(frame.shape[1])]
    labels_matrix = len(frame) <= len(names) and keys(frame.index) <= keys(names)
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu" or labels_matrix:
        names[:0] = [cell_text(name) for name in frame.index.names]
        columns[:0] = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    _check_cells(len(frame) * len(columns), origin)
    try:
        factors = [pd.factorize(column, use_na_sentinel=False) for column in columns]
    except TypeError:
        raise DataError(
            f"{origin} has lists in its cells. Give each value a row or column of its own."
        ) from None
    codes, words = _merged(value for _, distinct in factors for value in distinct.tolist())
    cells, start = np.zeros((len(frame), len(columns)), np.int32), 0
    for place, (own, distinct) in enumerate(factors):
        cells[:, place] = codes[start + own]
        start += len(distinct)
    rows = np.flatnonzero(cells.any(axis=1))
    return Grid(cells[rows], words, rows + 1, np.full(len(rows), len(columns)), origin, None, tuple(names))


def from_text(text: str, origin: str, separator: str | None = None) -> Grid:
    separator = separator or _separator(text)
    if len(separator) != 1:
        raise DataError(f"separator= must be one character, not {separator!r}.")
    return from_rows(_rows(text, origin, separator), origin, separator)


def _lines(text: str) -> Iterator[str]:
    # StringIO would hold four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="\n")


def _separator(text: str) -> str:
    from clevercsv import Detector

    head = [line[:400] for line in islice(filter(str.strip, _lines(text[:1_000_000])), 60)]
    # Titles say nothing about the table below them, so the second half decides.
    sample = [line.rstrip("\n") for line in head[len(head) // 2 :] if not _REMARK.match(line)]
    candidates = [mark for mark in _SEPARATORS if any(mark in re.sub('"[^"]*"', "", line) for line in sample)]
    candidates = candidates or [
        mark for mark in _SEPARATORS if head and mark in head[0] and " " not in "".join(sample)
    ]
    if len(candidates) < 2:
        return candidates[0] if candidates else " "
    dialect = Detector().detect("\n".join(head[:1] + sample), delimiters=candidates)
    return dialect.delimiter if dialect and dialect.delimiter else candidates[0]


def _rows(text: str, origin: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = _lines(text)
    if separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    if "```" in text or "sep=" in text[:8]:
        lines = ("\n" if _REMARK.match(line) else line for line in lines)
    # The closing NUL comes out as a row of its own unless a quotation mark was left open.
    reader = csv.reader(chain(lines, "\0"), delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):
        for row in reader:
            if row and row[-1].endswith("\0"):
                if row == ["\0"]:
                    return
                break
            yield line, row
            line = reader.line_num + 1
    raise DataError(f"{origin}, line {line}: a quotation mark is never closed, or a cell is enormous.")
