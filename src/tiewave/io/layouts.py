"""Telling a matrix from a tie list from a nomination table, and reading matrices."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tiewave.data.labels import (
    Labels,
    check_count,
    checked,
    folded,
    is_shuffled_count,
    key,
    keys,
    numbered,
    series_numbers,
)
from tiewave.data.matrices import Matrix, non_zero
from tiewave.data.notices import notice
from tiewave.errors import DataError, listing, unknown
from tiewave.io.columns import by_wave, filtered, id_column, wave_column
from tiewave.io.grid import Grid
from tiewave.io.listed_ties import Waves
from tiewave.io.nominations import nomination_sets, read_nominations
from tiewave.io.numbers import MISSING_WORDS, is_numeric
from tiewave.io.options import Options, several
from tiewave.io.table import Table
from tiewave.io.tie_lists import end_columns, read_tie_list

_EMPTY = {"", "0", "0.0", *MISSING_WORDS}
_CODES = {"1", "9", "10", "11", "TRUE", "FALSE", "True", "False", *_EMPTY}


def without_diagonal_marks(grid: Grid) -> Grid:
    """People strike out the diagonal of a matrix that they type."""
    is_mark = np.isin(grid.words, ["-", "--", "\N{EN DASH}", "\N{EM DASH}", "x", "X", "\\", "/"])[grid.cells]
    rows, columns = np.nonzero(is_mark)
    is_diagonal = len(rows) > 2 and rows[-1] == len(is_mark) - 1 and (np.diff([rows, columns]) == 1).all()
    return replace(grid, cells=np.where(is_mark, 0, grid.cells)) if is_diagonal else grid


def table_waves(table: Table, options: Options) -> Waves:
    readers = {"matrix": read_matrices, "ties": read_tie_list, "nominations": read_nominations}
    table = filtered(table, options)
    layout = options.layout or layout_of(table, options)
    if layout is None:
        shape = f"{len(table)} rows and {table.width} column{'s' * (table.width > 1)}"
        raise DataError(
            f"{table.origin} has {shape} ({listing(table.names or table.grid.row(0), 6)}), and its layout "
            'cannot be told. Say layout="matrix"; or name the columns of a tie list in sender= and '
            "receiver=; or those of a nomination table in nominations=."
        )
    if layout not in readers:
        raise DataError(unknown("layout", layout, readers))
    return readers[layout](table, options)


def layout_of(table: Table, options: Options) -> str | None:
    if options.nominations is not None:
        return "nominations"
    if options.receiver is not None or not isinstance(options.value, bool | None):
        return "ties"
    if table.width < 2:
        return None
    first, _ = table.distinct(0)
    is_key = len(first) == len(table)
    rest = keys(table.distinct(slice(1, None))[0][: 4 * len(_CODES)])
    is_binary = rest <= _CODES and (
        "0" in rest or not rest.isdisjoint({"FALSE", "False"}) or rest == {"", "1"}
    )
    if table.names is None:
        is_square = len(table) == table.width > 2
        if (
            (is_square and (table.width > 4 or set(table.grid.words[table.grid.cells.diagonal()]) <= _EMPTY))
            or (is_binary and keys(first) <= _CODES)
            or (table.width > 4 and "0" in first)
        ):
            return "matrix"
        return "ties" if table.width == 2 or (table.width <= 4 and not (is_key and len(table) > 2)) else None
    if table.width > 2 and _label_column(table) is not None and len(table) > 1:
        return "matrix"
    if end_columns(table, options):
        return "ties"
    own = id_column(table, options)
    if len(table) == table.width > 2 and any(map(is_numeric, first)) and not is_key and own is None:
        return "matrix"
    if (
        is_binary
        and (table.width > 3 or (is_key and (options.two_mode or not table.names[0])))
        and (is_key or keys(first) <= _CODES)
    ):
        is_sure = options.two_mode or not table.names[0] or series_numbers(table.names[1:]) or not is_key
        return "matrix" if is_sure or all(map(str.isdigit, table.names[1:])) else None
    if own is not None and nomination_sets(table, own) and _names_respondents(table, own, options):
        return "nominations"
    named = (
        table.width
        - (wave_column(table, options) is not None)
        - (table.known(("value", "weight")) is not None)
    )
    return "ties" if named == 2 and (not is_key or own is None) else None


def _names_respondents(table: Table, own: int, options: Options) -> bool:
    """Scores in smoke1, smoke2, ... are ids too, but they point to a few actors, and often to one twice."""
    if options.two_mode:
        return True
    ids = keys(table.distinct(own)[0]) - {""}
    for columns in nomination_sets(table, own).values():
        words, places = table.distinct(columns)
        is_id = np.array([key(word) in ids for word in words])
        ordered = np.sort(places, axis=1)
        twice = ((ordered[:, 1:] == ordered[:, :-1]) & is_id[ordered[:, 1:]]).any(axis=1)
        if is_id.sum() >= max(1, len(ids) / 4) and twice.mean() <= 0.25:
            return True
    return False


def _label_column(table: Table) -> int | None:
    """The column whose values are the names of other columns, perhaps with a prefix such as R's X."""
    names = table.names or ()
    heads = set(map(folded, names)) | {str(parts[1]) for name in names if (parts := numbered(name))}
    for column in dict.fromkeys((0, 1, table.width - 1)):
        words, _ = table.distinct(column)
        if len(words) > 2 * table.width:
            continue
        own = set(map(folded, words))
        is_unique = len(own) == len(table) or table.known(("wave",)) is not None
        if is_unique and len(own) >= 0.6 * (table.width - 1) and len(own & heads) >= max(2, 0.8 * len(own)):
            is_numbered_alike = len(own) == table.width - 1 and "0" in table.distinct(slice(None))[0]
            if own & set(map(folded, names)) or is_numbered_alike:
                return column
    return None


def read_matrices(table: Table, options: Options) -> Waves:
    if table.width < 2 and not options.two_mode:
        raise DataError(
            f"{table.origin} has one column, so it is no matrix. Name its separator in separator=."
        )
    wave = wave_column(table, options, ("wave",))
    own = _label_column(table) if table.names and options.id is None and table.width > 1 else None
    own = id_column(table, options) if own is None else own
    words = table.distinct(0)[0]
    has_words = len(words) == len(table) and not any(map(is_numeric, words))
    if (
        own is None
        and wave != 0
        and (has_words or (len(words) == len(table) > 4 and table.width != len(table)))
    ):
        own = 0
    columns = [column for column in range(table.width) if column not in (own, wave)]
    if own is not None:
        table.require_actors(own)
        columns = _without_remarks(table, own, columns)
    table.require_whole_rows()
    check_count(len(columns), table.origin)
    return {
        label: _matrix(table.rows(rows), own, columns, options)
        for label, rows in by_wave(table, wave, options).items()
    }


def _without_remarks(table: Table, own: int, columns: list[int]) -> list[int]:
    """A column of text whose name is no actor's is not part of the matrix."""
    if table.names is None or len(columns) == len(table):
        return columns
    actors = set(map(folded, table.distinct(own)[0]))
    remarks = [
        column
        for column in columns
        if folded(table.names[column]) not in actors
        and not any(word and is_numeric(word) for word in table.distinct(column)[0])
        and table.grid.cells[:, column].any()
    ]
    if len(columns) - len(remarks) != len(actors):
        return columns
    if remarks:
        notice(f"{table.origin}: left out the column {listing(map(table.title, remarks))}, which holds text.")
    return [column for column in columns if column not in remarks]


def _matrix(table: Table, own: int | None, columns: list[int], options: Options) -> Matrix:
    values = table.numbers(columns, several(options.missing))
    rows = (
        None
        if own is None
        else checked(options.labels(table.grid.words[table.grid.cells[:, own]]), table.origin)
    )
    heads = None if table.names is None else options.labels(table.names[column] for column in columns)
    rows, heads = _agreeing(rows, heads, values.shape, options)
    if (
        own is None
        and heads
        and is_shuffled_count(tuple(series_numbers(heads) or ()))
        and not options.two_mode
    ):
        raise DataError(
            f"{table.origin} has its columns out of order ({listing(heads, 3)}) and no row labels, so "
            "the order of the rows is in doubt. Add a first column with the ids."
        )
    is_aligned = values.shape[0] == values.shape[1] and rows == heads and not options.two_mode
    values = _with_blanks(values, table.grid.cells[:, columns] == 0, is_aligned, options, table.origin)
    if not options.two_mode and (rows is None or heads is None) and values.shape[0] != values.shape[1]:
        raise DataError(
            f"{table.origin} has {values.shape[0]} rows and {values.shape[1]} columns. A one-mode matrix "
            "must be square; for a two-mode one, say two_mode=True."
        )
    heads = heads and checked(heads, f"The header of {table.origin}")
    return Matrix(non_zero(values), rows, heads, first=1, origin=table.origin)


def _with_blanks(
    values: NDArray[np.float64], blank: NDArray[np.bool_], is_aligned: bool, options: Options, origin: str
) -> NDArray[np.float64]:
    """Empty cells are missing, unless they are one half of a symmetric matrix, or stand for its zeros."""
    if is_aligned and len(values) > 2 and not options.directed:
        upper = np.triu(np.ones_like(blank), 1)
        for half in (upper, upper.T):
            # Among ones alone, a full half would be a network in which all are tied.
            if blank[half].all() and not blank[half.T].any() and (values[half.T] != 1).any():
                notice(f"{origin} has only one half filled in, so it is taken as symmetric.")
                return np.where(half, values.T, values)
    given = values[~np.isnan(values)]
    is_sparse = (given == 1).all() or 2 * (
        blank.sum() - is_aligned * len(values)
    ) > blank.size - is_aligned * len(values)
    if blank.sum() > len(values) and given.all() and is_sparse:
        notice(f"{origin} has no zeros, so its empty cells are taken as zeros.")
        return np.where(blank, 0, values)
    return values


def _agreeing(
    rows: Labels | None, heads: Labels | None, shape: tuple[int, ...], options: Options
) -> tuple[Labels | None, Labels | None]:
    """Undo what R and pandas do to the column names of a matrix: V1, V2, ... for none, and X7 for 7."""
    counted = [
        [f"V{place + 1}" for place in range(shape[1])],
        [f"column_{place + 1}" for place in range(shape[1])],
    ]
    if heads is not None and list(heads) in counted and (rows is None or keys(rows) != keys(heads)):
        heads = None
    if options.two_mode or shape[0] != shape[1]:
        return rows, heads
    if rows is None or heads is None:
        return rows or heads, rows or heads
    numbers = series_numbers(heads)
    if keys(rows) != keys(heads):
        spelling = {folded(label): label for label in rows}
        if len(spelling) == len(rows) and set(map(folded, heads)) == set(spelling):
            return rows, tuple(spelling[folded(head)] for head in heads)
        if numbers and keys(numbers) == keys(rows):
            return rows, tuple(numbers)
        if keys(rows) == keys(bare := tuple(key(head).removeprefix("X") for head in heads)):
            return rows, bare
        if list(rows) in (list(range(len(rows))), list(range(1, len(rows) + 1))) and not keys(rows) & keys(
            heads
        ):
            return heads, heads
    return rows, heads
