"""Finding a table's header below any titles, or finding that it has none."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from tiewave.data.frames import ID_COLUMNS, RECEIVER_COLUMNS, SENDER_COLUMNS
from tiewave.data.labels import series_numbers, tidy
from tiewave.errors import DataError, listing
from tiewave.io.grid import Grid
from tiewave.io.numbers import is_numeric
from tiewave.io.table import Table

_USUAL_NAMES = {*ID_COLUMNS, *SENDER_COLUMNS, *RECEIVER_COLUMNS} - {"i", "j"}
_MOST_TITLE_ROWS = 30


def with_header(grid: Grid, header: bool | int | None, named: Iterable[Any], decimal: str | None) -> Table:
    """`header` is the header's line number, True, False, or None to find out. `named` are columns that the
    user spoke of."""
    if decimal not in (None, ".", ","):
        raise DataError(f'decimal= must be "." or ",", not {decimal!r}.')
    if not len(grid.cells):
        raise DataError(f"{grid.origin} has no rows.")
    table = Table(grid, grid.names, decimal)
    if grid.names is None:
        if isinstance(header, bool) or header is None:
            first, is_header = _first_row(grid, {tidy(name) for name in named if isinstance(name, str)})
            is_header = is_header if header is None else header
        elif header in grid.lines:
            first, is_header = int(np.searchsorted(grid.lines, header)), True
        else:
            raise DataError(f"{grid.origin} has nothing on line {header}, which header= names.")
        if is_header is None:
            raise DataError(
                f"{table.at(first)} may be a header or data: {listing(filter(None, grid.row(first)), 4)}. "
                "Say which, with header=True or header=False."
            )
        table = table.rows(np.arange(first + is_header, len(grid.cells)))
        if not len(table):
            raise DataError(f"{grid.origin} has a header, but no rows below it.")
        if is_header:
            table = replace(table, names=_names(grid.row(first), int(grid.lengths[first]), table))
    used = table.grid.cells.any(axis=0) | np.array([bool(name) for name in table.names or [""] * table.width])
    if table.names is None:
        used[np.argmax(used) : len(used) - np.argmax(used[::-1])] = True
    lengths = np.r_[0, np.cumsum(used)][table.grid.lengths]
    names = None if table.names is None else tuple(np.array(table.names, object)[used])
    return Table(replace(table.grid, cells=table.grid.cells[:, used], lengths=lengths), names, decimal)


def _names(row: list[str], length: int, body: Table) -> tuple[str, ...]:
    lengths, cells = body.grid.lengths, body.grid.cells
    if (lengths == length + 1).all() and cells[:, length].any() and len(np.unique(cells[:, 0])) == len(cells):
        return ("", *row[:-1])  # R writes no name above its row names
    if len(over := np.flatnonzero(cells[:, length:].any(axis=1))) and not re.search(r"\d$", row[length - 1]):
        raise DataError(
            f"{body.at(over[0])} has more cells than the header has names. Put quotes around any value that "
            "contains the separator."
        )
    return tuple(row)


def _first_row(grid: Grid, named: set[str]) -> tuple[int, bool | None]:
    """The first row below any titles, and whether it is a header (None if that cannot be told)."""
    top = [grid.row(place) for place in range(min(len(grid.cells), _MOST_TITLE_ROWS))]
    filled = [sum(map(bool, row)) for row in top]
    # The second half of the rows shows what the body looks like.
    sample = grid.cells[len(grid.cells) // 2 :][:200]
    usual = int(np.median((sample > 0).sum(axis=1)))
    numeric = [
        k
        for k, cells in enumerate(sample.T)
        if cells.any() and all(map(is_numeric, grid.words[np.unique(cells)]))
    ]
    is_full = [
        size >= max(min(2, usual), usual - 1) and _fits(grid, place) for place, size in enumerate(filled)
    ]
    # Per row, of its cells above columns of numbers: whether each is a word.
    wordy = [[not is_numeric(row[column]) for column in numeric if row[column]] for row in top]
    body = next(
        (k for k, cells in enumerate(wordy) if cells and not any(cells) and filled[k] >= min(2, usual)),
        len(top),
    )

    def usual_names(place: int) -> int:
        names = set(map(tidy, top[place]))
        return len({name.removesuffix("_id") for name in names} & _USUAL_NAMES | names & named)

    best = max((place for place in range(body) if is_full[place]), key=usual_names, default=None)
    if (
        best is not None
        and usual_names(best)
        and (not wordy[best] or any(wordy[best]))
        and (usual_names(best) > 1 or not _is_among_data(grid, best))
    ):
        return best, True
    headings = [place for place in range(body) if 2 * sum(wordy[place]) > len(wordy[place])]
    if (
        headings
        and is_full[headings[-1]]
        and not _is_remark(top[headings[-1]])
        and not _labels_columns(grid, headings[-1] + 1)
    ):
        return headings[-1], True
    start = headings[-1] + 1 if headings and headings[-1] + 1 < len(top) else 0
    while start < len(top) - 1 and (
        _is_remark(top[start]) or (filled[start] == 1 < usual and " " in "".join(top[start]))
    ):
        start += 1
    first_column = int(np.argmax(sample.any(axis=0)))
    # The corner of a matrix whose columns are numbered is empty, or names the column of ids.
    corner = top[start][first_column]
    is_corner = not corner or (tidy(corner) in ID_COLUMNS and not _is_among_data(grid, start))
    if (is_corner and filled[start] > 1) or _labels_columns(grid, start):
        return start, True
    if numeric:
        return start, False if start >= body else None
    row, rest = grid.cells[start], grid.cells[start + 1 :]
    if np.isin(row[row > 0], rest).any():
        return start, False
    if series_numbers(top[start]) == [1, 2] and not series_numbers([top[start][0], top[-1][0]]):
        return start, True  # V1 and V2, or node1 and node2, above ids that are spelt otherwise
    has_digit = [any(map(str.isdigit, words[first_column])) for words in top[start:]]
    if all(has_digit[1:]):
        return start, not has_digit[0]
    return start, None


def _is_among_data(grid: Grid, place: int) -> bool:
    """Whether a row with a usual column name only has an actor called Head, say: that word, or one in a row
    above it, then comes again further down."""
    row, below = grid.cells[place], grid.cells[place + 1 :]
    above = [cell for cell in np.unique(grid.cells[:place]) if not is_numeric(grid.words[cell])]
    usual = [cell for cell in row if tidy(grid.words[cell]) in _USUAL_NAMES]
    return bool(np.isin(below[(below != row).any(axis=1)], above + usual).any())


def _is_remark(row: list[str]) -> bool:
    return row[0].startswith(("# ", "% ")) or (
        row[0] in ("#", "%") and bool(row[1:2]) and not is_numeric(row[1])
    )


def _fits(grid: Grid, place: int) -> bool:
    """Whether a row could be a header by its length. Between spaces, a title's words pass for cells."""
    if grid.separator != " " or place + 1 == len(grid.lengths):
        return True
    below = grid.lengths[max(place + 1, len(grid.lengths) // 2) :]
    return bool(grid.lengths[place] - below.max() in (0, -1) or below.min() < below.max())


def _labels_columns(grid: Grid, place: int) -> bool:
    """Whether a row holds the labels of the columns of a matrix below it, which may be numbers."""
    body = grid.cells[place + 1 :]
    if len(body) < 3:
        return False
    labels = grid.cells[place][grid.cells[place] > 0]
    if set(grid.words[labels]) <= {"0", "1", "9", "10", "11", "NA"}:
        return False
    if len(labels) - len(body) not in (0, 1) or len(np.unique(labels[-len(body) :])) < len(body):
        return False
    if set(labels[-len(body) :]) == set(body[:, 0]):
        return len(body) > 3 or "0" in grid.words[body[:, 1:]]
    values = set(grid.words[np.unique(body)])
    return (
        len(labels) == len(body)
        and values <= {"", "0", "1", "NA"}
        and len(set(grid.words[labels]) - values) > len(body) // 2
    )
