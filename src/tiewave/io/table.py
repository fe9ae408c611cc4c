"""A grid with its header found: columns by name, as numbers or as labels."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.labels import key
from tiewave.errors import DataError, listing, unknown
from tiewave.io.grid import Grid
from tiewave.io.numbers import MISSING_WORDS, decimal_marks, is_doubtful, is_numeric, number

ID_COLUMNS = (
    *("id", "ids", "actor", "actor_id", "ego", "ego_id", "node", "node_id", "respondent", "respondent_id"),
    *("pupil", "pupil_id", "student", "student_id", "person", "person_id", "participant", "participant_id"),
    *("pid", "vertex", "name", "label"),
)
SENDER_COLUMNS = ("sender", "from", "source", "ego", "nominator", "tail", "i", "respondent", "actor", "id")
RECEIVER_COLUMNS = ("receiver", "to", "target", "alter", "nominee", "head", "j", "recipient", "friend")
WAVE_COLUMNS = ("wave", "time", "timepoint", "time_point", "observation", "year", "semester", "round", "t")
_HEADER_WORDS = {*ID_COLUMNS, *SENDER_COLUMNS, *RECEIVER_COLUMNS} - {"i", "j"}
_SUMMARY_WORDS = {"total", "totals", "sum", "mean", "average", "grand_total", "count"}
_MOST_TITLE_ROWS = 30


def tidy(name: object) -> str:
    """A column's name as a formula can use it: "Friend Tie " is friend_tie."""
    return re.sub(r"\W+", "_", unicodedata.normalize("NFKC", key(name)).casefold()).strip("_")


@dataclass(frozen=True, eq=False)
class Table:
    grid: Grid  # the rows below the header
    names: tuple[str, ...] | None
    decimal: str | None = None  # as the user stated it

    @property
    def origin(self) -> str:
        return self.grid.origin

    @property
    def width(self) -> int:
        return self.grid.cells.shape[1]

    def __len__(self) -> int:
        return len(self.grid.cells)

    @cached_property
    def tidy_names(self) -> list[str]:
        return [tidy(name) for name in self.names or ()]

    def title(self, column: int) -> str:
        return repr(self.names[column]) if self.names and self.names[column] else str(column + 1)

    def at(self, row: Any, column: int | None = None) -> str:
        """Where a row or cell is, for a message."""
        place = f"{self.origin}, {'line' if self.grid.separator else 'row'} {self.grid.lines[row]}"
        return place if column is None else f"{place}, column {self.title(column)}"

    def column(self, name: str | int) -> int:
        """By name, in any letter case; or by number, from 1."""
        if isinstance(name, int) and 1 <= name <= self.width:
            return name - 1
        if self.names is None:
            raise DataError(
                f"{self.origin} has no header, so give columns by number, from 1 to {self.width}."
            )
        found = [place for place, own in enumerate(self.tidy_names) if own == tidy(name)]
        if not found:
            raise DataError(f"{self.origin}: {unknown('column', name, filter(None, self.names))}")
        if len(found) > 1:
            raise DataError(f"{self.origin} has {len(found)} columns called {name!r}. Rename all but one.")
        return found[0]

    def known(self, names: Iterable[str], taken: Collection[int | None] = ()) -> int | None:
        """The column that has the first of these usual names, perhaps with _id after it."""
        for name in names:
            for spelling in (name, f"{name}_id", f"{name}id"):
                if spelling in self.tidy_names and self.column(spelling) not in taken:
                    return self.column(spelling)
        return None

    def rows(self, chosen: NDArray[Any]) -> "Table":
        grid = self.grid
        part = replace(grid, cells=grid.cells[chosen], lines=grid.lines[chosen], lengths=grid.lengths[chosen])
        return replace(self, grid=part)

    def distinct(self, columns: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """The distinct texts of some columns in order of appearance, and each cell's position among them."""
        cells = self.grid.cells[:, columns]
        places, used = pd.factorize(cells.ravel())
        return self.grid.words[used], places.reshape(cells.shape)

    def first_cell(self, columns: Any, word: str) -> str:
        numbers = np.atleast_1d(np.arange(self.width)[columns])
        row, place = np.argwhere(self.grid.cells[:, numbers] == list(self.grid.words).index(word))[0]
        return self.at(row, int(numbers[place]))

    @cached_property
    def _marks(self) -> dict[str, str]:
        return decimal_marks(self.grid.words)

    def parsed(self, columns: Any, words: Sequence[str]) -> list[float | None]:
        """The numbers that the distinct texts of these columns stand for; None for other text."""
        if self.decimal:
            return [number(word, self.decimal) for word in words]
        marks = decimal_marks(words)
        if len(marks) == 2:
            raise DataError(
                f"{self.first_cell(columns, marks[','])} has {marks[',']}, but other numbers there have a "
                f"decimal point, like {marks['.']}. Write them all one way."
            )
        doubtful = [word for word in words if is_doubtful(word)]
        if doubtful and not marks:
            marks = self._marks
            if self.grid.separator != ";" and "," not in marks and not any("," in word for word in doubtful):
                marks = {".": ""}
            if len(marks) != 1:
                raise DataError(
                    f"{self.first_cell(columns, doubtful[0])} has {doubtful[0]}, which may have decimals or "
                    'thousands. Say which mark is the decimal one: decimal="." or decimal=",".'
                )
        return [number(word, next(iter(marks), ".")) for word in words]

    def numbers(self, columns: Any, missing: Collection[Any] = ()) -> NDArray[np.float64]:
        """Columns that must hold numbers, with NaN for blanks and for the missing codes."""
        words, places = self.distinct(columns)
        is_code = coded(words, missing)
        values = self.parsed(columns, np.where(is_code, "", words).tolist())
        if None in values:
            word = words[values.index(None)]
            raise DataError(
                f"{self.first_cell(columns, word)} has {word[:40]!r} where a number belongs. Correct it, or "
                "list it in missing= if it stands for a missing value."
            )
        return np.array(values, float)[places]

    def require_whole_rows(self) -> None:
        """A row with too few cells has lost one somewhere, and its later values may be under wrong names."""
        last = np.flatnonzero(self.grid.cells.any(axis=0))[-1]
        if len(short := np.flatnonzero(self.grid.lengths <= last)):
            raise DataError(
                f"{self.at(short[0])} has {self.grid.lengths[short[0]]} cells where other rows have "
                f"{last + 1}. Complete it, with NA for what is missing, or remove it."
            )

    def require_actors(self, column: int) -> None:
        """Refuse rows of units, totals or remarks, which would pass for actors."""
        words, places = self.distinct(column)
        wordy = [place for place, word in enumerate(words) if not any(map(str.isdigit, word))]
        few_wordy = len(wordy) <= min(2, len(words) - 3)
        for place in wordy:
            word = words[place]
            if not word or (word in MISSING_WORDS and (few_wordy or word != "NA")):
                raise DataError(f"{self.first_cell(column, word)} has no id. Add it, or remove the row.")
            is_header = self.names is not None and word == self.names[column]
            at_an_end = (
                place in (places[0], places[-1]) and (places == place).sum() == 1 if few_wordy else False
            )
            if is_header or at_an_end or (place == places[-1] and tidy(word) in _SUMMARY_WORDS):
                raise DataError(
                    f"{self.first_cell(column, word)} has {word[:40]!r}, which does not look like the "
                    f"other ids ({listing(np.delete(words, place), 3)}). Remove rows of headings, units "
                    "and totals."
                )


def coded(words: Sequence[str] | NDArray[Any], codes: Collection[Any]) -> NDArray[np.bool_]:
    """Which texts are among the user's codes for missing."""
    texts = {key(code).casefold().replace(",", ".") for code in codes}
    if not texts:
        return np.zeros(len(words), bool)
    values = {number(text, ".") for text in texts} - {None}
    plain = (key(word).casefold().replace(",", ".") for word in words)
    return np.array([text in texts or ("." in text and number(text, ".") in values) for text in plain], bool)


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
    is_data = [all(map(is_numeric, row)) for row in top]
    above = top[: is_data.index(True)] if any(is_data) else top
    filled = [sum(map(bool, row)) for row in top]
    usual = int(np.median((grid.cells[len(grid.cells) // 2 :] > 0).sum(axis=1)))

    # A row that names the columns we look for, and is as wide as the table, is the header.
    scores = [
        len(
            {name.removesuffix("_id") for name in map(tidy, row)} & _HEADER_WORDS
            | set(map(tidy, row)) & named
        )
        * (usual - 1 <= size and (size > 1 or usual == 1))
        for row, size in zip(above, filled, strict=False)
    ]
    if any(scores):
        best = max(range(len(scores)), key=lambda place: (scores[place], _fits(grid, place), -place))
        if _fits(grid, best):
            return best, True

    # Otherwise the body starts where the rows begin to look like those at the bottom.
    below = grid.cells[len(grid.cells) // 2 :][:200]
    numeric = [all(map(is_numeric, grid.words[np.unique(column)])) for column in below.T]
    used = below.any(axis=0)
    start = 0
    while start < len(top) - 1 and _is_title_or_header(top[start], numeric, used, usual):
        start += 1
    if start and filled[start - 1] >= max(min(2, usual), usual - 1) and _fits(grid, start - 1):
        return start - 1, True
    if not top[start][np.argmax(used)] or _is_row_of_labels(grid, start):
        return start, True
    if any(is_number and is_used for is_number, is_used in zip(numeric, used, strict=True)):
        return start, False
    row, rest = grid.cells[start], grid.cells[start + 1 :]
    if np.isin(row[row > 0], rest).any():
        return start, False
    has_digit = [any(map(str.isdigit, words[0])) for words in top[start:]]
    return start, True if not has_digit[0] and all(has_digit[1:]) else None


def _fits(grid: Grid, place: int) -> bool:
    """Whether a row could be a header by its length. Between spaces, a title's words pass for cells."""
    longest = grid.lengths[place + 1 :].max(initial=0)
    return (
        grid.separator != " "
        or grid.lengths[place] - longest in (0, -1)
        or grid.lengths[place:].min() < longest
    )


def _is_title_or_header(row: list[str], numeric: list[bool], used: NDArray[Any], usual: int) -> bool:
    """Whether all of a row's cells above columns of numbers are words, or it is a line of text."""
    over_numbers = [word for word, is_number in zip(row, numeric, strict=True) if is_number and word]
    words = [word for word in over_numbers if not is_numeric(word)]
    if words and (
        2 * len(words) >= len(over_numbers)
        or (not is_numeric(row[np.argmax(used)]) and numeric[np.argmax(used)])
    ):
        return not (numeric[np.argmax(used)] and row[np.argmax(used)] and is_numeric(row[np.argmax(used)]))
    is_sentence = sum(map(bool, row)) == 1 and usual > 1 and " " in "".join(row)
    return is_sentence or row[0].startswith(("# ", "% ")) or row[0] in ("#", "%")


def _is_row_of_labels(grid: Grid, place: int) -> bool:
    """Whether a row of numbers labels the columns of a matrix below it."""
    row, body = grid.cells[place, : grid.lengths[place]], grid.cells[place + 1 :]
    if len(body) < 3 or len(np.unique(row[1:])) < len(row) - 1:
        return False
    labels = row[row > 0]
    if len(labels) - len(body) in (0, 1) and set(labels[-len(body) :]) == set(body[:, 0]):
        return len(body) > 3 or "0" in grid.words[body[:, 1:]]
    return (
        len(labels) == len(body)
        and len(np.unique(labels)) == len(labels)
        and len(np.unique(body)) < len(labels)
    )
