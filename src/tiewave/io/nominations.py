"""Nomination tables, with a row per respondent."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from tiewave.data.labels import key, numbered, series_numbers, tidy
from tiewave.data.notices import notice
from tiewave.errors import DataError, listing
from tiewave.io.columns import (
    BLANK,
    CODED,
    NOT_AVAILABLE,
    actor_numbers,
    by_wave,
    id_column,
    require_once,
    wave_column,
)
from tiewave.io.listed_ties import Waves, listed_matrix, without_repeats
from tiewave.io.options import Options, several
from tiewave.io.table import Table


def nomination_sets(table: Table, own: int) -> dict[str, list[int]]:
    """Columns numbered as friend1, friend2, ... are, by their common stem."""
    sets: dict[str, list[int]] = {}
    stem = None
    for column, name in enumerate(table.tidy_names):
        parts = numbered(name)
        stem = stem if not name else parts[0] if parts else None  # the header may stop short of long rows
        if stem is not None and column != own:
            sets.setdefault(stem, []).append(column)
    # V1 and V2, or node1 and node2, are the ends of a tie, whatever numbers the rows.
    ends = {stem for stem in ("v", "x", "node", "vertex", "id", "actor") if len(sets.get(stem, ())) == 2}
    return {stem: columns for stem, columns in sets.items() if len(columns) > 1 and stem not in ends}


def _is_one_question(table: Table, columns: list[int]) -> bool:
    """friend_w1 and friend_w2 are two waves; so are fr11, fr12, fr21, fr22; and friend2, friend3 lack one."""
    names = [name for column in columns if (name := table.tidy_names[column])]
    numbers = sorted(series_numbers(names) or [1])
    goes_by_wave = any(re.search(r"(^|_)(w|t|wave|time)_?\d|(19|20)\d\d$", name) for name in names)
    return not goes_by_wave and numbers[0] != 2 and numbers[-1] - numbers[0] < len(numbers)


def _chosen_columns(table: Table, given: Any) -> list[int]:
    columns = []
    for name in several(given):
        if isinstance(name, int) or (tidy(name) in table.tidy_names and "*" not in name):
            columns.append(table.column(name))
            continue
        pattern = "*".join(map(tidy, name.split("*"))) if "*" in name else None
        found = [
            column
            for column, own in enumerate(table.tidy_names)
            if (fnmatchcase(own, pattern) if pattern else own.removeprefix(tidy(name)).lstrip("_").isdigit())
        ]
        shapes = [re.sub(r"\d+", "1", table.tidy_names[column]) for column in found]
        if 1 < len(set(shapes)) < len(shapes):
            raise DataError(
                f"{table.origin}: {name!r} matches columns of different kinds: "
                f"{listing(map(table.title, found), 12)}. List those that hold the nominations."
            )
        columns += found or [table.column(name)]
    return columns


def read_nominations(table: Table, options: Options) -> Waves:
    own = id_column(table, options)
    wave = wave_column(table, options)
    if own is None:
        own = next(column for column in range(table.width) if column != wave)
    if isinstance(options.nominations, Mapping):
        return {
            label: _nominations(table, own, _chosen_columns(table, given), None, options)[None]
            for label, given in options.nominations.items()
        }
    if options.nominations is not None:
        columns = _chosen_columns(table, options.nominations)
    elif table.names is None:
        columns = [column for column in range(table.width) if column not in (own, wave)]
    elif len(sets := nomination_sets(table, own)) == 1 and _is_one_question(table, *sets.values()):
        (columns,) = sets.values()
    else:
        raise DataError(
            f"{table.origin}: which of {listing(map(table.title, range(table.width)), 12)} hold the "
            'nominations? Name them, as in nominations="friend*", or by wave, as in '
            'nominations={1: "w1_friend*", 2: "w2_friend*"}.'
        )
    return _nominations(table, own, columns, wave, options)


def _nominations(table: Table, own: int, columns: list[int], wave: int | None, options: Options) -> Waves:
    columns = [column for column in dict.fromkeys(columns) if column != own]
    if options.two_mode:
        labels, respondents = actor_numbers(table, [own], options, own=own)
        alters, named = actor_numbers(table, columns, Options(), own=None, missing=options.missing)
    else:
        labels, cells = actor_numbers(table, [own, *columns], options, own=own, missing=options.missing)
        alters, respondents, named = labels, cells[:, :1], cells[:, 1:]
    respondents = respondents[:, 0]
    for place in np.setdiff1d(named[named >= 0], [] if options.two_mode else respondents):
        # Nobody is named twice in a row, least of all one who has no row.
        if key(alters[place]) in ("0", "-") and ((named == place).sum(axis=1) > 1).any():
            notice(f"{table.origin}: {alters[place]} is taken to mean nobody.")
            named = np.where(named == place, BLANK, named)
    has_named = (named >= 0).any(axis=1)
    if (
        len(np.unique(respondents[has_named])) > 3
        and not options.two_mode
        and not np.isin(named, respondents).any()
    ):
        raise DataError(
            f"{table.origin}: nobody who is named is in the column {table.title(own)}. Name the column of "
            "the respondents' ids in id=; or, if those named are another mode, say two_mode=True."
        )
    # NA marks a row as unanswered only where it is not also what fills the unused places of other rows.
    is_filler = (named[has_named] == NOT_AVAILABLE).sum() > (named[has_named] == BLANK).sum()
    unanswered = ~has_named & ((named == CODED) | ((named == NOT_AVAILABLE) & ~is_filler)).any(axis=1)
    result = {}
    for label, rows in by_wave(table, wave, options).items():
        require_once(table, rows, respondents[rows], labels)
        source, place = np.nonzero(named[rows] >= 0)
        pairs = np.c_[respondents[rows][source], named[rows][source, place]]
        ones = np.ones(len(pairs))
        kept = without_repeats(
            table.rows(rows[source]), np.arange(len(pairs)), pairs, ones, [], labels, alters
        )
        silent = respondents[rows][unanswered[rows]]
        plain = Options(two_mode=options.two_mode)
        result[label] = listed_matrix(
            labels, alters, respondents[rows], silent, pairs[kept], ones[kept], "nominations", table, plain
        )
    return result
