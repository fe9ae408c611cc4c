"""One relation over the waves: its kind, and its waves in the panel's order of actors."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.coding import Coding
from tiewave.data.labels import Labels, Roster, keys
from tiewave.data.matrices import Matrix, as_matrix, as_series
from tiewave.data.notices import notice
from tiewave.data.records import MISSING, STRUCTURAL_ONE, STRUCTURAL_ZERO, TIE, NetworkData
from tiewave.errors import DataError, listing, unknown
from tiewave.limits import MAX_MISSING_TIES

# The two reports on a pair are ranked, and the one that comes later here stands for both.
_PRECEDENCE = {
    "either": (0, STRUCTURAL_ZERO, MISSING, TIE, STRUCTURAL_ONE),
    "both": (STRUCTURAL_ONE, TIE, MISSING, 0, STRUCTURAL_ZERO),
}


@dataclass(frozen=True, eq=False)
class Relation:
    """A network as the user described it."""

    waves: Any
    directed: bool | None = None
    two_mode: bool | None = None
    coding: Coding = field(default_factory=Coding)
    symmetrize: str | None = None
    labels: Labels | None = None  # of the waves
    inferred: bool = False


def settled(relation: Relation, where: str) -> Relation:
    """The same with a list of `Matrix` for waves, and `two_mode` decided."""
    if relation.symmetrize is not None and relation.symmetrize not in _PRECEDENCE:
        raise DataError(unknown("symmetrize", relation.symmetrize, _PRECEDENCE))
    items, labels = as_series(relation.waves, where)
    names = labels or range(1, len(items) + 1)
    waves = [as_matrix(item, f"{where}, wave {name}") for item, name in zip(items, names, strict=True)]
    two_mode, inferred = relation.two_mode, False
    if two_mode is None:
        said = {wave.two_mode for wave in waves} - {None}
        kinds = said or {_looks_two_mode(wave, where) for wave in waves}
        if len(kinds) > 1 and not said:
            shapes = listing(f"{rows} x {columns}" for rows, columns in (wave.values.shape for wave in waves))
            raise DataError(f"{where} has waves of different shapes: {shapes}.")
        two_mode = any(kinds)
        inferred = two_mode and not said
    if any(wave.two_mode not in (None, two_mode) for wave in waves):
        raise DataError(
            f"{where} is taken as {'two' if two_mode else 'one'}-mode, but one of its graphs is not. A two-mode "
            "graph marks its second mode with the node attribute bipartite=1 (networkx) or type=True (igraph)."
        )
    return replace(relation, waves=waves, labels=labels, two_mode=two_mode, inferred=inferred)


def _looks_two_mode(wave: Matrix, where: str) -> bool:
    square = wave.values.shape[0] == wave.values.shape[1]
    if wave.rows is None or wave.columns is None:
        return not square
    rows, columns = keys(wave.rows), keys(wave.columns)
    if rows == columns:
        return False
    if not square and all(label.isdecimal() for label in rows & columns):
        return True
    raise DataError(
        f"{where} has row and column labels that differ ({listing(sorted(rows ^ columns))}). Make them agree, or "
        "say what is meant: tw.Network(waves, two_mode=True) if the columns are other things than the rows; "
        "two_mode=False if the ties of those without a row or column are missing."
    )


def listed(wave: Matrix, actors: Roster) -> NDArray[np.bool_]:
    """Which of the panel's actors this wave knows of."""
    if wave.rows is None or (wave.omits_isolates and actors.stated):
        return np.ones(len(actors), bool)
    labels = wave.rows if wave.two_mode or wave.columns is None else wave.rows + wave.columns
    return np.isin(np.arange(len(actors)), actors.find(labels))


def network_data(
    relation: Relation, actors: Roster, alters: Roster, waves: Labels, where: str
) -> NetworkData:
    """Validate and code a settled relation."""
    two_mode = bool(relation.two_mode)
    wheres = [f"{where}, wave {label}" for label in waves]
    placed = [
        _placed(wave, actors, alters if two_mode else actors, relation.coding, here)
        for wave, here in zip(relation.waves, wheres, strict=True)
    ]
    values = np.unique(np.concatenate([np.unique(wave.data) for wave in placed]))
    codes = relation.coding.codes(values, where)
    coded = []
    for wave in placed:
        matrix = sparse.csr_array((codes[np.searchsorted(values, wave.data)], wave.coords), shape=wave.shape)
        matrix.eliminate_zeros()
        coded.append(matrix)
    if two_mode:
        return NetworkData(tuple(coded), True, True, relation.inferred)
    directed, inferred = relation.directed, False
    if relation.symmetrize:
        if directed:
            raise DataError(f"{where} cannot be both directed and symmetrized.")
        coded, directed = [_symmetrized(wave, relation.symmetrize) for wave in coded], False
    if directed is None and (said := {wave.directed for wave in relation.waves} - {None}):
        if len(said) > 1:
            raise DataError(f"{where} mixes directed and undirected waves. Choose with directed=.")
        directed = said.pop()
    if directed is None:
        directed, inferred = any((wave != wave.T).nnz for wave in coded), True
    elif not directed:
        for wave, here in zip(coded, wheres, strict=True):
            _require_symmetric(wave, actors, here)
    return NetworkData(tuple(coded), bool(directed), False, inferred)


def _placed(wave: Matrix, actors: Roster, targets: Roster, coding: Coding, where: str) -> sparse.coo_array:
    """The wave's values in the panel's order, NaN for rows and columns that it lacks, and no diagonal."""
    one_mode = targets is actors
    shape = (len(actors), len(targets))
    if one_mode and wave.rows is None and wave.values.shape[0] != wave.values.shape[1]:
        raise DataError(f"{where} is one-mode, so it must be square, not {wave.values.shape}.")
    places, lacking = [], []
    for roster, labels, count in zip(
        (actors, targets), (wave.rows, wave.columns), wave.values.shape, strict=True
    ):
        found = roster.place(labels, count, where, needed=False)
        if labels and (strangers := [labels[place] for place in np.flatnonzero(found < 0)]):
            raise DataError(
                f"{where} has {listing(strangers)}, who is not among the {roster.noun}s. Add them to "
                f"{roster.noun}s=; panel.select() takes a part of a panel.{roster.near_misses(strangers)}"
            )
        places.append(found)
        complete = wave.omits_isolates and roster.stated
        lacking.append(np.setdiff1d(np.arange(0 if complete else len(roster)), found))
    rows, columns, values = places[0][wave.values.row], places[1][wave.values.col], wave.values.data
    if len(lacking[0]) or len(lacking[1]):
        check_missing_count(len(lacking[0]) * shape[1] + len(lacking[1]) * shape[0], where)
        blocks = [all_pairs(lacking[0], np.arange(shape[1])), all_pairs(places[0], lacking[1])]
        rows, columns = np.concatenate([(rows, columns), *blocks], axis=1)
        values = np.r_[values, np.full(len(rows) - len(values), np.nan)]
    if one_mode:
        loops = rows == columns
        meant = ~coding.is_missing(values[loops]) & (values[loops] != STRUCTURAL_ZERO)
        if meant.any():
            notice(f"{where}: left out the self-nomination of {actors.names(rows[loops][meant])}.")
        rows, columns, values = rows[~loops], columns[~loops], values[~loops]
    return sparse.coo_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def all_pairs(rows: NDArray[Any], columns: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    return np.repeat(rows, len(columns)), np.tile(columns, len(rows))


def check_missing_count(count: int, where: str) -> None:
    if count > MAX_MISSING_TIES:
        raise DataError(
            f"{where} would have {count:,} missing ties, those of actors who are absent or gave no answer; "
            f"the limit is {MAX_MISSING_TIES:,}. Leave those actors out, or split the data into groups."
        )


def _symmetrized(wave: sparse.csr_array, rule: str) -> sparse.csr_array:
    order = np.array(_PRECEDENCE[rule], np.int8)
    offset = _PRECEDENCE[rule].index(0)  # so that "no tie" has rank 0 and stays unstored
    rank = np.zeros(STRUCTURAL_ONE + 1, np.int8)
    rank[order] = np.arange(len(order)) - offset
    ranked = sparse.csr_array((rank[wave.data], wave.indices, wave.indptr), wave.shape)
    merged = sparse.csr_array(ranked.maximum(ranked.T))
    merged.data = order[merged.data + offset]
    merged.eliminate_zeros()
    merged.sort_indices()
    return merged


def _require_symmetric(wave: sparse.csr_array, actors: Roster, where: str) -> None:
    senders, receivers = (wave != wave.T).nonzero()
    if len(senders):
        raise DataError(
            f"{where} is undirected, but {len(senders) // 2} pairs differ by direction, such as "
            f'{actors.labels[senders[0]]} and {actors.labels[receivers[0]]}. Use symmetrize="either" (one '
            'report makes a tie) or symmetrize="both", or directed=True.'
        )
