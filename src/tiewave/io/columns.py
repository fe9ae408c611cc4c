"""The columns that tie lists, nomination tables and attribute tables have in common: ids, waves, filters."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.frames import ID_COLUMNS
from tiewave.data.labels import (
    Labels,
    Roster,
    check_count,
    is_shuffled_count,
    key,
    natural_order,
    series_numbers,
)
from tiewave.data.matrices import check_wave_count
from tiewave.errors import DataError, listing, unknown
from tiewave.io.numbers import MISSING_WORDS
from tiewave.io.options import Options, several, typed_label
from tiewave.io.table import WAVE_COLUMNS, Table, coded

BLANK, NOT_AVAILABLE, CODED = -1, -2, -3  # in place of an id: nothing, a word such as NA, the user's code


def filtered(table: Table, options: Options) -> Table:
    """The rows that `only=` asks for."""
    for name, wanted in options.only.items():
        words, places = table.distinct(table.column(name))
        for value in several(wanted):
            if not coded(words, [value]).any():
                raise DataError(f"{table.origin}, column {name!r}: {unknown('value', value, words)}")
        table = table.rows(coded(words, several(wanted))[places])
    if not len(table):
        raise DataError(f"{table.origin} has no row that meets all of only=.")
    return table


def id_column(table: Table, options: Options) -> int | None:
    given = options.id if options.sender is None else options.sender
    if given is not None:
        return table.column(given)
    found = table.known(ID_COLUMNS)
    if found is not None or not table.names or table.names[0]:
        return found
    # R and pandas put row labels under no name; but mere row numbers are no ids if another column could be.
    first = [key(word) for word in table.distinct(0)[0]]
    if first in ([str(row + start) for row in range(len(table))] for start in (0, 1)):
        for column in range(1, table.width):
            words = tuple(table.distinct(column)[0])
            if len(words) == len(table) > 3 and is_shuffled_count(words):
                raise DataError(
                    f"{table.origin}: are the ids in its first column, or in {table.title(column)}? "
                    "Say which, by name or number, in id=."
                )
    return 0


def wave_column(table: Table, options: Options, usual: Sequence[str] = WAVE_COLUMNS) -> int | None:
    if isinstance(options.wave, bool) or options.wave is None:
        return None if options.wave is False else table.known(usual)
    return table.column(options.wave)


def by_wave(table: Table, column: int | None, options: Options) -> dict[Hashable, NDArray[np.intp]]:
    """The rows of each wave, in the order of time; under the label None if there is no such column."""
    if column is None:
        return {None: np.arange(len(table))}
    words, places = table.distinct(column)
    for word in words:
        if not word or word in MISSING_WORDS:
            raise DataError(f"{table.first_cell(column, word)} has no wave. Add it, or remove the row.")
    spellings: dict[str, Hashable] = {}
    own = [spellings.setdefault(key(word).casefold(), typed_label(key(word))) for word in words]
    found = list(spellings.values())
    check_wave_count(len(found), table.origin)
    if options.waves is not None:
        order = list(options.waves)
        if absent := [wave for wave in order if key(wave).casefold() not in spellings]:
            raise DataError(f"{table.origin}: {unknown('wave', absent[0], found)}")
    elif all(re.fullmatch(r"-?\d+([.,]\d+)?", key(wave)) for wave in found):
        order = sorted(found, key=lambda wave: float(key(wave).replace(",", ".")))
    elif len(found) == 1 or series_numbers(spellings) or all(re.match(r"\d{4}-\d\d", key(w)) for w in found):
        order = sorted(found, key=natural_order)
    else:
        raise DataError(
            f"{table.origin}, column {table.title(column)}: the order of the waves {listing(found)} "
            "cannot be told from their names. List them in order in waves=."
        )
    folded = Roster(tuple(key(wave).casefold() for wave in order))
    ranks = folded.find(key(wave).casefold() for wave in own)[places]
    rows = np.argsort(ranks, kind="stable")
    bounds = np.searchsorted(ranks[rows], np.arange(len(order) + 1))
    return {wave: rows[bounds[rank] : bounds[rank + 1]] for rank, wave in enumerate(order)}


def actor_numbers(
    table: Table, columns: list[int], options: Options, *, own: int | None, missing: Any = ()
) -> tuple[Labels, NDArray[np.int32]]:
    """The distinct actors in some columns, and each cell's position among them, or one of the codes above.

    Whatever stands in the column `own` is an id, even if it is also a code for missing.
    """
    words, places = table.distinct(columns)
    kinds = np.where(coded(words, several(missing)), CODED, 0)
    kinds[np.array([word in MISSING_WORDS for word in words])] = NOT_AVAILABLE
    kinds[words == ""] = BLANK
    if own is not None:
        table.require_actors(own)
        is_own = np.bincount(places[:, columns.index(own)], minlength=len(words)) > 0
        if len(clashes := words[is_own & (kinds == CODED)]):
            raise DataError(
                f"{table.first_cell(own, clashes[0])}: {clashes[0]} is an id, and also a code in missing=."
            )
        kinds[is_own] = 0
    odd = [word for word in words[kinds == 0] if not key(word).isdigit()]
    if len(odd) == 1 < len(words) // 5 and re.fullmatch(r"\S+ \d+|\d+[ ,;/?].*", odd[0]):
        raise DataError(
            f"{table.first_cell(columns, odd[0])} has {odd[0]!r}, where one id belongs. Correct it."
        )
    for word in words[kinds == 0]:
        if re.search(r"[\x00-\x1f]", word):
            raise DataError(
                f"{table.first_cell(columns, word)} has a line break or control character in an id."
            )
        if re.fullmatch(r"#[A-Z/0]+[!?]|-?\d[.,]\d{1,5}E\+\d\d|[-+]?inf", key(word)):
            raise DataError(f"{table.first_cell(columns, word)} has {word}: a spreadsheet has lost this id.")
    labels = np.fromiter(options.labels(words[kinds == 0]), object)
    numbers, _ = pd.factorize(np.array([key(label) for label in labels], object))
    kinds[kinds == 0] = numbers
    labels, cells = labels[np.unique(numbers, return_index=True)[1]], kinds.astype(np.int32)[places]
    if options.group is not None and own is not None:
        labels, cells = _within_groups(table, table.column(options.group), labels, cells)
    check_count(len(labels), table.origin)
    return tuple(labels), cells


def _within_groups(table: Table, column: int, labels: NDArray[Any], cells: NDArray[Any]) -> tuple[Any, Any]:
    """Ids that start again in each group become "group/id"."""
    groups, places = table.distinct(column)
    if "" in groups:
        raise DataError(f"{table.first_cell(column, '')} has no group. Add it, or remove the row.")
    named = cells >= 0
    numbers, pairs = pd.factorize((places[:, None] * len(labels) + cells)[named])
    texts = [f"{key(groups[pair // len(labels)])}/{labels[pair % len(labels)]}" for pair in pairs]
    merged, distinct = pd.factorize(np.array(texts, object))
    cells[named] = merged[numbers]
    return distinct, cells


def require_once(table: Table, rows: NDArray[Any], actors: NDArray[Any], labels: Labels) -> None:
    repeats = np.flatnonzero(pd.Index(actors).duplicated())
    if len(repeats):
        actor = actors[repeats[0]]
        raise DataError(
            f"{table.at(rows[repeats[0]])} repeats the id {labels[actor]} of line "
            f"{table.grid.lines[rows[np.argmax(actors == actor)]]}. If the table has a row per wave, "
            "name that column in wave=; if ids start again in each group, name that column in group=."
        )
