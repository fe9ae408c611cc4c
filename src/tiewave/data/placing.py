"""One wave in the panel's order of actors, with missing ties for those who gave no answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.coding import Coding
from tiewave.data.labels import Labels, Roster
from tiewave.data.matrices import Matrix
from tiewave.data.notices import notice
from tiewave.data.records import STRUCTURAL_ZERO
from tiewave.errors import DataError, listing
from tiewave.limits import MAX_MISSING_TIES

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Placer:
    actors: Roster
    targets: Roster  # the same object if the network is one-mode
    coding: Coding
    drop_unknown: bool
    groups: NDArray[Any] | None  # per actor; a missing tie needs a cell only within a group

    def place(
        self, wave: Matrix, no_answer: Flags | bool | None, away: Flags, where: str
    ) -> sparse.coo_array:
        """`no_answer` is what the user said of this wave; those `away` have no row of attributes in it."""
        actors, targets = self.actors, self.targets
        height, width = wave.values.shape
        if targets is actors and wave.rows is None and height != width:
            raise DataError(f"{where} is one-mode, so it must be square, not {height} x {width}.")
        row_places = self._places(actors, wave.rows, height, where)
        column_places = self._places(targets, wave.columns, width, where)
        rows, columns, values = row_places[wave.values.row], column_places[wave.values.col], wave.values.data
        kept = (rows >= 0) & (columns >= 0)
        if targets is actors:
            loops = kept & (rows == columns)
            meant = ~self.coding.is_missing(values[loops]) & (values[loops] != STRUCTURAL_ZERO)
            if meant.any():
                notice(f"{where}: left out the self-nomination of {actors.names(rows[loops][meant])}.")
            kept &= ~loops
        rows, columns, values = rows[kept], columns[kept], values[kept]

        senders = actors.flags(rows[~self.coding.is_missing(values)])
        silent = self._silent(wave, ~actors.flags(row_places), senders, no_answer, away, where)
        unseen = ~targets.flags(column_places) & (not wave.is_complete(targets))
        if silent.any() or unseen.any():
            answered = ~silent[rows]
            more_rows, more_columns = self._missing_cells(silent, unseen, where)
            rows, columns = np.r_[rows[answered], more_rows], np.r_[columns[answered], more_columns]
            values = np.r_[values[answered], np.full(len(more_rows), np.nan)]
        cells = (rows.astype(np.int32), columns.astype(np.int32))
        return sparse.coo_array((values, cells), shape=(len(actors), len(targets)))

    def _places(self, roster: Roster, labels: Labels | None, count: int, where: str) -> NDArray[np.intp]:
        if labels is None:
            return roster.place(None, count, where)
        places = roster.find(labels)
        if strangers := [labels[place] for place in np.flatnonzero(places < 0)]:
            found = f"{listing(strangers)}, not on the roster"
            if not self.drop_unknown:
                raise DataError(
                    f"{where} has {found} ({listing(roster.labels, 3)}).{roster.near_misses(strangers)} "
                    'Correct the id, add it to the roster, or leave such ties out with unknown="drop". '
                    "List a code for no answer in missing=."
                )
            notice(f"{where}: left out the ties of {found}.")
        return places

    def _silent(
        self,
        wave: Matrix,
        rowless: Flags,
        senders: Flags,
        no_answer: Flags | bool | None,
        away: Flags,
        where: str,
    ) -> Flags:
        """Whose outgoing ties are missing."""
        actors = self.actors
        silent = actors.flags(actors.find(wave.silent))
        if isinstance(no_answer, np.ndarray):
            silent |= no_answer
        if (both := silent & senders).any():
            names = actors.names(np.flatnonzero(both))
            raise DataError(f"{where} has ties from {names}, who is also said to have given no answer.")
        if no_answer is True:
            return silent | ~senders
        if not wave.is_complete(actors):
            return silent | rowless
        assumed = rowless & ~silent
        if wave.kind == "ties":
            assumed &= away & (no_answer is None)
        elif wave.kind != "nominations":
            return silent
        if assumed.any():
            notice(f"{where} has no row for {actors.names(np.flatnonzero(assumed))}: their ties are missing.")
        if (
            no_answer is None
            and (doubtful := ~senders & ~silent & ~assumed & (rowless | (wave.kind != "ties"))).any()
        ):
            notice(
                f"{where}: {actors.names(np.flatnonzero(doubtful))} named nobody. If some of them gave no "
                "answer, list them in no_answer=; no_answer=False says that all answered."
            )
        return silent | assumed

    def _missing_cells(self, silent: Flags, unseen: Flags, where: str) -> tuple[NDArray[Any], NDArray[Any]]:
        one_mode = self.targets is self.actors
        blocks = [(np.arange(len(silent)), np.arange(len(unseen)))]
        if one_mode and self.groups is not None:
            order = np.argsort(self.groups, kind="stable")
            blocks = [
                (part, part) for part in np.split(order, np.flatnonzero(np.diff(self.groups[order])) + 1)
            ]
        products = [
            product
            for rows, columns in blocks
            for product in ((rows[silent[rows]], columns), (rows[~silent[rows]], columns[unseen[columns]]))
        ]
        count = sum(len(rows) * len(columns) for rows, columns in products)
        if count > MAX_MISSING_TIES:
            raise DataError(
                f"{where} would have {count:,} missing ties, those of actors who are absent or gave no "
                f"answer; the limit is {MAX_MISSING_TIES:,}. Leave those actors out, or use Panel.groups."
            )
        senders = np.concatenate(
            [np.repeat(rows.astype(np.int32), len(columns)) for rows, columns in products]
        )
        receivers = np.concatenate(
            [np.tile(columns.astype(np.int32), len(rows)) for rows, columns in products]
        )
        kept = (senders != receivers) | (not one_mode)
        return senders[kept], receivers[kept]
