"""Tie lists, with a row per tie, and nomination tables, with a row per respondent."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.frames import RECEIVER_COLUMNS, SENDER_COLUMNS
from tiewave.data.labels import Labels, key, numbered, series_numbers, tidy
from tiewave.data.matrices import Matrix, entries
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
from tiewave.io.numbers import is_numeric
from tiewave.io.options import Options, several
from tiewave.io.table import Table

Waves = dict[Hashable, Matrix]
VALUE_COLUMNS = ("value", "weight", "tie", "strength", "count", "rating")
_ANSWER_WORDS = {"yes", "no", "y", "n", "ja", "nein", "nee", "oui", "non", "t", "f", "x"}
_KIND_COLUMNS = {
    "relation",
    "relationship",
    "type",
    "tie_type",
    "kind",
    "sign",
    "network",
    "layer",
    "question",
}
_KIND_COLUMNS |= {"period", "phase", "term", "survey", "sweep", "session"}


def end_columns(table: Table, options: Options) -> tuple[int, int] | None:
    """The sender's and the receiver's column, if the user or the header says which they are."""
    sender = table.known(SENDER_COLUMNS) if options.sender is None else table.column(options.sender)
    receiver = table.known(RECEIVER_COLUMNS) if options.receiver is None else table.column(options.receiver)
    if table.width == 2 and (sender is None) != (receiver is None):
        sender = 1 - receiver if receiver is not None else sender
        receiver = 1 - sender if sender is not None else receiver
    return None if sender is None or receiver is None or sender == receiver else (sender, receiver)


def read_tie_list(table: Table, options: Options) -> Waves:
    bare = table.names is None
    value = None if options.value is False else table.known(VALUE_COLUMNS)
    wave = wave_column(table, options)
    if bare:  # Siena's order: sender, receiver, value, wave
        wave = 3 if wave is None and table.width == 4 and options.wave is None else wave
        value = 2 if table.width > 2 and options.value is None and wave != 2 else None
    if not isinstance(options.value, bool | None):
        value = table.column(options.value)
    taken = {
        value,
        wave,
        *(table.column(name) for name in (*options.only, options.group) if name is not None),
    }
    free = [column for column in range(table.width) if column not in taken]
    if table.names and not table.names[0] and len(free) > 2:
        taken.add(free.pop(0))  # row numbers
    ends = end_columns(table, options)
    if ends is None and (len(free) < 2 or (len(free) > 2 and not bare)):
        raise DataError(
            f"{table.origin}: which of {listing(map(table.title, range(table.width)))} are the two ends of a "
            "tie? Name them in sender= and receiver=."
        )
    sender, receiver = ends or free[:2]
    if taken & {sender, receiver}:
        raise DataError(
            f"{table.origin} needs a column of senders and one of receivers, apart from values and waves."
        )
    others = [column for column in free if column not in (sender, receiver)]
    if "type" in table.tidy_names and options.directed is None and table.column("type") in others:
        kinds = {word.casefold() for word in table.distinct(table.column("type"))[0]}
        options = (
            replace(options, directed=False) if kinds == {"undirected"} else options
        )  # as Gephi writes it
    if options.receiver is None:
        _check_single_receiver(table, sender, others)
    _check_others(table.rows(table.grid.cells[:, receiver] > 0), others, value, options)

    if options.two_mode:
        labels, senders = actor_numbers(table, [sender], options, own=sender)
        alters, receivers = actor_numbers(table, [receiver], Options(), own=None, missing=options.missing)
        pairs = np.c_[senders, receivers]
    else:
        missing = options.missing if value is None else ()
        labels, pairs = actor_numbers(table, [sender, receiver], options, own=sender, missing=missing)
        alters = labels
        if options.two_mode is None and len(table) >= 10 and not np.isin(pairs[:, 1], pairs[:, 0]).any():
            notice(
                f"{table.origin}: no receiver is also a sender. If they are another mode, say two_mode=True."
            )
    values = np.ones(len(table))
    if value is not None:
        values = table.numbers(value, several(options.missing))
        if len(blank := np.flatnonzero((table.grid.cells[:, value] == 0) & (pairs[:, 1] >= 0))):
            notice(f"{table.at(blank[0], value)} is empty: {len(blank)} ties without a value are missing.")
    if (pairs[:, 1] >= 0).any() and (value is not None or wave is not None):
        table.rows(pairs[:, 1] >= 0).require_whole_rows()
    kind = "edges" if bare or (options.directed is False and not options.two_mode) else "ties"
    result = {}
    for label, rows in by_wave(table, wave, options).items():
        senders, receivers = pairs[rows].T
        ties, silent = rows[receivers >= 0], senders[receivers < BLANK]
        if len(partial := np.intersect1d(silent, pairs[ties, 0])):
            who = listing(labels[actor] for actor in partial)
            notice(f"{table.origin}: left out ties from {who} whose receiver is missing.")
        ties = _without_repeats(table, ties, pairs, values, others, labels, alters)
        result[label] = _matrix(
            labels, alters, senders, silent, pairs[ties], values[ties], kind, table, options
        )
    return result


def _check_single_receiver(table: Table, sender: int, columns: list[int]) -> None:
    senders = set(table.distinct(sender)[0])
    for column in columns:
        words = [word for word in table.distinct(column)[0] if not is_numeric(word)]
        if 2 * len(senders.intersection(words)) > len(words):
            raise DataError(
                f"{table.origin} has actors in the column {table.title(column)} too. Name all the columns of "
                "nominations in nominations=, or the only one in receiver=."
            )


def _check_others(table: Table, columns: list[int], value: int | None, options: Options) -> None:
    """A column that we do not use may say that some rows are no ties, or ties of another kind."""
    for column in columns:
        found = table.distinct(column)[0]
        words = [word for word in found if word]
        is_value = all(map(is_numeric, words)) or {word.casefold() for word in words} <= _ANSWER_WORDS
        if value is None and options.value is None and is_value and words and set(found) != {"1"}:
            raise DataError(
                f"{table.origin} has further columns: {listing(map(table.title, columns))}. If one holds the "
                "ties' values, name it in value=; if one is the wave, in wave=; if every row is a tie, say "
                "value=False."
            )
        is_kind = table.names and table.tidy_names[column] in _KIND_COLUMNS and options.value is not False
        if is_kind and len(set(map(str.casefold, words))) > 1:
            raise DataError(
                f"{table.origin} has ties of several kinds or times in the column {table.title(column)}: "
                f"{listing(words, 4)}. List those to use in only=, or name the column in wave=."
            )
        if not is_value and 1 < len(words) <= min(12, len(table) // 3):
            notice(
                f"{table.origin}: all rows are used, whatever the column {table.title(column)} says "
                f"({listing(words, 4)}). Choose among them with only= or wave=."
            )


def _without_repeats(
    table: Table,
    rows: NDArray[Any],
    pairs: NDArray[Any],
    values: NDArray[Any],
    others: list[int],
    *names: Labels,
) -> NDArray[Any]:
    cells = pairs[rows, 0].astype(np.int64) * len(names[1]) + pairs[rows, 1]
    _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
    if len(first) == len(rows):
        return rows
    original = rows[first[inverse]]
    differs = (values[rows] != values[original]) & ~(np.isnan(values[rows]) & np.isnan(values[original]))
    advice = "another value. Keep one of the rows"
    for column in others:
        apart = table.grid.cells[rows, column] != table.grid.cells[original, column]
        if apart.any() and table.names and table.names[column]:
            differs = apart
            advice = f"another {table.title(column)}. Name that column in wave=, group= or only="
            break

    def tie(row: int) -> str:
        return f"{names[0][pairs[row, 0]]} to {names[1][pairs[row, 1]]}"

    if differs.any():
        row, earlier = rows[differs][0], original[differs][0]
        raise DataError(
            f"{table.at(row)} repeats the tie {tie(row)} of line {table.grid.lines[earlier]} with {advice}."
        )
    repeats = rows[original != rows]
    notice(
        f"{table.origin}: {len(repeats)} repeated ties count once each, such as "
        f"{listing(f'{tie(row)} (line {table.grid.lines[row]})' for row in repeats[:3])}."
    )
    return rows[first]


def _matrix(
    labels: Labels,
    alters: Labels,
    respondents: NDArray[Any],
    silent: NDArray[Any],
    pairs: NDArray[Any],
    values: NDArray[Any],
    kind: Any,
    table: Table,
    options: Options,
) -> Matrix:
    """A matrix with a row for each who answered, and a column for each who was named."""
    if options.directed is False and not options.two_mode:
        pairs, values = _mirrored(pairs, values, labels, table.origin)
        respondents = np.r_[respondents, pairs[:, 0]]
    silent = np.setdiff1d(silent, pairs[:, 0])
    rows, columns = np.setdiff1d(respondents, silent), np.unique(pairs[:, 1])
    cells = entries(
        np.searchsorted(rows, pairs[:, 0]),
        np.searchsorted(columns, pairs[:, 1]),
        values,
        (len(rows), len(columns)),
    )
    return Matrix(
        cells,
        tuple(labels[row] for row in rows.tolist()),
        tuple(alters[column] for column in columns.tolist()),
        directed=options.directed,
        two_mode=bool(options.two_mode),
        kind=kind,
        silent=tuple(labels[row] for row in silent.tolist()),
        origin=table.origin,
    )


def _mirrored(pairs: NDArray[Any], values: NDArray[Any], labels: Labels, origin: str) -> tuple[Any, Any]:
    """An undirected tie may be listed from either end, or from both."""
    both = pd.DataFrame(np.r_[pairs, pairs[:, ::-1]]).assign(value=np.r_[values, values]).drop_duplicates()
    if (clash := both.duplicated([0, 1])).any():
        first, second = both.loc[clash, [0, 1]].to_numpy()[0]
        raise DataError(
            f"{origin} is undirected, but has two values for {labels[first]} and {labels[second]}. Keep one, "
            'or use symmetrize="either" or "both" in place of directed=False.'
        )
    return both[[0, 1]].to_numpy(), both["value"].to_numpy()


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
        kept = _without_repeats(
            table.rows(rows[source]), np.arange(len(pairs)), pairs, ones, [], labels, alters
        )
        silent = respondents[rows][unanswered[rows]]
        plain = Options(two_mode=options.two_mode)
        result[label] = _matrix(
            labels, alters, respondents[rows], silent, pairs[kept], ones[kept], "nominations", table, plain
        )
    return result
