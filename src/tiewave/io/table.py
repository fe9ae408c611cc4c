"""A grid with its header found: columns by name, as numbers or as labels."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.labels import key, tidy
from tiewave.errors import DataError, listing, unknown
from tiewave.io.grid import Grid
from tiewave.io.numbers import MISSING_WORDS, decimal_marks, is_doubtful, number, plain_numbers

WAVE_COLUMNS = ("wave", "time", "timepoint", "time_point", "observation", "year", "semester", "round", "t")
_REMARK = re.compile(r"\s|^\W+$|^[(\[{]|^(id|text|code|number|name|n)$", re.IGNORECASE)
_SUMMARY_WORDS = {"total", "totals", "sum", "mean", "average", "grand_total", "count"}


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

    @cached_property
    def _marks_commas(self) -> bool:
        return bool(decimal_marks(word for word in self.grid.words if "," in word))

    def parsed(self, columns: Any, words: Sequence[str]) -> list[float | None]:
        """The numbers that the distinct texts of these columns stand for; None for other text."""
        if (
            not self._marks_commas
            and self.decimal != ","
            and self.grid.separator != ";"
            and (plain := plain_numbers(words))
        ):
            return plain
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
            if self.grid.separator != ";" and not any("," in word for word in doubtful):
                # A comma elsewhere may only part two answers, as in 1,5. A typed number has a point, and no
                # last zero; nor would a program write 1.200 beside 950.
                is_typed = self.grid.separator is None
                is_padded = any(word.endswith("0") for word in doubtful) and (
                    is_typed or any(word.isdigit() and word != "0" for word in words)
                )
                marks = {".": ""} if (is_typed or "," not in marks) and not is_padded else {}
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
            is_total = place == places[-1] and tidy(word) in _SUMMARY_WORDS
            is_remark = few_wordy and place in (places[0], places[-1]) and _REMARK.search(word)
            if is_header or is_total or (is_remark and (places == place).sum() == 1):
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
