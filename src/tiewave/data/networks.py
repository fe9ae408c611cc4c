"""One relation over the waves: its kind, and its waves in the panel's order of actors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.coding import Coding
from tiewave.data.labels import Labels, Roster, keys
from tiewave.data.matrices import Matrix, as_matrix, as_series
from tiewave.data.placing import Placer
from tiewave.data.records import MISSING, STRUCTURAL_ONE, STRUCTURAL_ZERO, TIE, NetworkData
from tiewave.errors import DataError, listing, unknown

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
    no_answer: Any = None
    unknown: str = "error"
    actors: Labels | None = None  # a roster that came with it
    alters: Labels | None = None
    labels: Labels | None = None  # of the waves
    inferred: bool = False
    notes: tuple[str, ...] = ()  # from reading it


def settled(relation: Relation, where: str) -> Relation:
    """The same with a list of `Matrix` for waves, and `two_mode` decided."""
    if relation.symmetrize is not None and relation.symmetrize not in _PRECEDENCE:
        raise DataError(unknown("symmetrize", relation.symmetrize, _PRECEDENCE))
    if relation.unknown not in ("error", "drop"):
        raise DataError(unknown("choice for unknown=", relation.unknown, ("error", "drop")))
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
            f"{where} is taken as {'two' if two_mode else 'one'}-mode, but one of its waves is not. A "
            "graph marks its second mode with the node attribute bipartite=1 (networkx) or type=True "
            "(igraph)."
        )
    return replace(relation, waves=waves, labels=labels, two_mode=two_mode, inferred=inferred)


def _looks_two_mode(wave: Matrix, where: str) -> bool:
    square = wave.values.shape[0] == wave.values.shape[1]
    if wave.rows is None or wave.columns is None:
        return not square
    rows, columns = keys(wave.rows), keys(wave.columns)
    if rows == columns:
        return False
    if not square and all(label.isdecimal() for label in rows & columns) and not _is_lopsided(wave):
        return True
    raise DataError(
        f"{where} has row and column labels that differ ({listing(sorted(rows ^ columns))}). Make them "
        "agree, or say what is meant: two_mode=True if the columns are other things than the rows; "
        "two_mode=False if the ties of those without a row or column are missing."
    )


def _is_lopsided(wave: Matrix) -> bool:
    """Whether it looks like a one-mode matrix that lacks some rows or columns, or has one too many.

    Two modes that are both numbered from 1 share labels too; but nothing keeps their diagonal empty.
    """
    rows, columns = wave.rows or (), wave.columns or ()
    twins = Roster(columns).find(rows)
    shared = (twins >= 0).sum()
    are_counts = all(
        keys(axis) - {"0"} == keys(range(1, len(axis) + (0 not in axis))) for axis in (rows, columns)
    )
    on_diagonal = wave.values.data[twins[wave.values.row] == wave.values.col]
    is_alike = shared >= 0.9 * max(wave.values.shape) if are_counts else 2 * shared > min(wave.values.shape)
    return bool(is_alike and not (on_diagonal == TIE).any())


def listed(wave: Matrix, actors: Roster) -> NDArray[np.bool_]:
    """Which of the panel's actors this wave knows of."""
    if wave.rows is None or wave.is_complete(actors):
        return np.ones(len(actors), bool)
    labels = wave.rows if wave.two_mode or wave.columns is None else wave.rows + wave.columns
    return actors.flags(actors.find(labels))


def network_data(
    relation: Relation,
    placer: Placer,
    waves: Labels,
    no_answer: Sequence[Any],
    away: NDArray[np.bool_],
    where: str,
) -> NetworkData:
    """Validate and code a settled relation. `no_answer` and the rows of `away` go by wave."""
    two_mode, actors = bool(relation.two_mode), placer.actors
    wheres = [
        f"{where}, wave {label}" + (f" ({wave.origin})" if wave.origin else "")
        for label, wave in zip(waves, relation.waves, strict=True)
    ]
    placed = list(map(placer.place, relation.waves, no_answer, away, wheres))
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
