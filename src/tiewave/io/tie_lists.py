"""Tie lists, with a row per tie."""

from dataclasses import replace

import numpy as np

from tiewave.data.frames import RECEIVER_COLUMNS, SENDER_COLUMNS
from tiewave.data.notices import notice
from tiewave.errors import DataError, listing
from tiewave.io.columns import (
    BLANK,
    actor_numbers,
    by_wave,
    wave_column,
)
from tiewave.io.listed_ties import Waves, listed_matrix, without_repeats
from tiewave.io.numbers import is_numeric
from tiewave.io.options import Options, several
from tiewave.io.table import Table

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
        ties = without_repeats(table, ties, pairs, values, others, labels, alters)
        result[label] = listed_matrix(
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
