"""The data as every model reads them: validated, in one actor order, and sparse."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

TIE, MISSING, STRUCTURAL_ZERO, STRUCTURAL_ONE = 1, 9, 10, 11


def cells(wave: sparse.csr_array, *codes: int) -> sparse.csr_array:
    """A Boolean matrix of the cells of a wave that hold one of these codes."""
    chosen = sparse.csr_array(
        (np.isin(wave.data, codes), wave.indices.copy(), wave.indptr.copy()), wave.shape
    )
    chosen.eliminate_zeros()
    return chosen


@dataclass(frozen=True, eq=False)
class NetworkData:
    """One relation. Each wave holds the codes above as int8, and an empty diagonal if it is one-mode.

    An undirected wave is stored symmetric. A two-mode network counts as directed, from actors to alters.
    """

    waves: tuple[sparse.csr_array, ...]
    directed: bool
    two_mode: bool
    inferred: bool = False  # its kind was read off the data, not stated

    def ties(self, wave: int) -> sparse.csr_array:
        """The ties known to be present, structural ones included; `wave` counts from 0."""
        return cells(self.waves[wave], TIE, STRUCTURAL_ONE)

    def missing(self, wave: int) -> sparse.csr_array:
        return cells(self.waves[wave], MISSING)

    def structural(self, wave: int) -> sparse.csr_array:
        return cells(self.waves[wave], STRUCTURAL_ZERO, STRUCTURAL_ONE)

    @property
    def kind(self) -> str:
        return "two-mode" if self.two_mode else "directed" if self.directed else "undirected"


@dataclass(frozen=True, eq=False)
class PanelData:
    """Everything observed on one set of actors.

    An attribute has shape (n, 1) if constant, else (n, waves) or (n, periods). Numbers are float64 with NaN
    for missing; text has dtype object with None for missing. A dyadic covariate is one matrix if constant,
    else one per wave or per period: float64, with NaN stored for missing.
    """

    actors: tuple[Hashable, ...]
    waves: tuple[Hashable, ...]
    networks: Mapping[str, NetworkData]
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    dyads: Mapping[str, tuple[sparse.csr_array, ...]] = field(default_factory=dict)
    alters: tuple[Hashable, ...] = ()  # the second mode, shared by the two-mode networks
    alter_attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    # Per actor, sorted closed (join, leave) intervals on the scale 1..waves; None if all are always there.
    present: tuple[tuple[tuple[float, float], ...], ...] | None = None
    notes: tuple[str, ...] = ()  # what was left out or assumed on the way in, in words

    def present_at(self, time: float) -> NDArray[np.bool_]:
        """Who is there at this time, on the scale 1..waves."""
        if self.present is None:
            return np.ones(len(self.actors), bool)
        return np.array([any(join <= time <= leave for join, leave in spans) for spans in self.present], bool)
