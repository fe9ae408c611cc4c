"""One modelled wave: who takes part, which pairs are free, and what the earlier waves held."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.records import STRUCTURAL_ONE, NetworkData, PanelData, cells
from tiewave.errors import ModelError
from tiewave.limits import MAX_LISTED_PAIRS

Pairs = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Frame:
    """The `actors` of the panel who take part become nodes 0, 1, ...; a second mode follows them."""

    wave: int
    kind: str
    actors: NDArray[np.int64]
    alters: int

    @property
    def size(self) -> int:
        return len(self.actors) + self.alters

    @property
    def dyads(self) -> int:
        n = len(self.actors)
        return n * self.alters if self.alters else n * (n - 1) // (1 if self.kind == "directed" else 2)

    def place(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """A matrix of the panel, on the nodes; an undirected pair is kept above the diagonal only."""
        if len(self.actors) < matrix.shape[0]:
            matrix = matrix[self.actors] if self.alters else matrix[self.actors][:, self.actors]
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        columns = matrix.indices + (len(self.actors) if self.alters else 0)
        kept = (matrix.data != 0) & (rows != columns if self.kind == "directed" else rows < columns)
        starts = np.searchsorted(rows[kept], np.arange(self.size + 1))
        return sparse.csr_array((matrix.data[kept], columns[kept], starts), (self.size, self.size))

    def positions(self, pairs: Pairs) -> Pairs:
        """Pairs of nodes as (sender, receiver) in the panel's order."""
        nodes = np.concatenate([self.actors, np.arange(self.alters)]).astype(np.int32)
        return nodes[pairs]


@dataclass(frozen=True, eq=False)
class Wave:
    """A frame's data. `held` pairs keep their value; `lagged` has the earlier ties, by lag."""

    frame: Frame
    ties: sparse.csr_array
    missing: sparse.csr_array
    held: sparse.csr_array
    lagged: Mapping[int, sparse.csr_array]
    unknown_past: int = 0  # observed pairs that are held because a lagged term cannot be read for them
    groups: tuple[NDArray[Any], ...] = ()  # the nodes' groups, between which there are no ties

    def confined(self, groups: NDArray[Any]) -> "Wave":
        """With the pairs between these groups of nodes held at 0."""
        frame = self.frame
        if frame.size**2 > MAX_LISTED_PAIRS:
            raise ModelError(f"blockdiag() is limited to {isqrt(MAX_LISTED_PAIRS):,} actors in a wave.")
        apart = groups[:, None] != groups
        if frame.alters:
            apart[:, : len(frame.actors)] = apart[len(frame.actors) :] = False
        barred = sparse.csr_array(apart if frame.kind == "directed" else np.triu(apart))
        return replace(
            self,
            ties=self.ties > barred,
            missing=self.missing > barred,
            held=self.held + barred,
            groups=(*self.groups, groups),
        )


def pairs_of(matrix: sparse.csr_array) -> Pairs:
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.column_stack([rows, matrix.indices]).astype(np.int32)[matrix.data != 0]


def last_known(network: NetworkData, wave: int) -> sparse.csr_array:
    """A wave's ties, each missing one replaced by its latest observed value."""
    ties, unknown = network.ties(wave), network.missing(wave)
    while unknown.nnz and wave > 0:
        wave -= 1
        ties = ties + unknown.multiply(network.ties(wave))
        unknown = unknown.multiply(network.missing(wave))
    return ties


def frame_of(data: PanelData, name: str, wave: int, lags: Iterable[int]) -> Frame:
    """The actors who are there at a wave and at each that it reads; past the last wave, nobody moves."""
    network = data.networks[name]
    there = np.all([data.present_at(min(wave - lag + 1, len(data.waves))) for lag in (0, *lags)], axis=0)
    alters = network.waves[0].shape[1] if network.two_mode else 0
    frame = Frame(wave, network.kind, np.flatnonzero(there), alters)
    if frame.dyads == 0:
        label = data.waves[min(wave, len(data.waves) - 1)]
        raise ModelError(f"No pair of actors takes part in wave {label}. Leave that wave out of the panel.")
    return frame


def observed_wave(network: NetworkData, frame: Frame, lags: set[int], reversed_lags: set[int]) -> Wave:
    """A pair whose past is missing says nothing on how the past acts, so the likelihood conditions on it."""
    wave = frame.wave
    missing, held = frame.place(network.missing(wave)), frame.place(network.structural(wave))
    structural = held.nnz
    unread = [frame.place(network.missing(wave - lag)) for lag in lags]
    unread += [frame.place(network.missing(wave - lag).T.tocsr()) for lag in reversed_lags]
    for unknown in unread:
        if unknown.nnz:
            held = held + (unknown > missing)
    lagged = {lag: frame.place(last_known(network, wave - lag)) for lag in lags | reversed_lags}
    return Wave(frame, frame.place(network.ties(wave)), missing, held, lagged, held.nnz - structural)


def future_wave(
    network: NetworkData, frame: Frame, past: Mapping[int, sparse.csr_array], lags: set[int]
) -> Wave:
    """A wave to be simulated after the `past` ones. Only its structural values are read from the data."""
    codes = network.waves[min(frame.wave, len(network.waves) - 1)]
    held = frame.place(network.structural(min(frame.wave, len(network.waves) - 1)))
    ties = (frame.place(past[frame.wave - 1]) > held) + frame.place(cells(codes, STRUCTURAL_ONE))
    lagged = {lag: frame.place(past[frame.wave - lag]) for lag in lags}
    return Wave(frame, ties, sparse.csr_array(held.shape, dtype=bool), held, lagged)
