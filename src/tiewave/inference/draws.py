"""Simulated outcomes, in the same compact form for every model family."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.inference.estimate import Array


@dataclass(frozen=True, eq=False)
class Ties:
    """Draws of one network. Draw d has the ties pairs[starts[d]:starts[d + 1]], as (sender, receiver)
    positions in the panel's own order; an undirected tie is listed in both directions."""

    shape: tuple[int, int]
    starts: NDArray[np.int64]
    pairs: NDArray[np.int32]

    def matrix(self, draw: int) -> sparse.csr_array:
        senders, receivers = self.pairs[self.starts[draw] : self.starts[draw + 1]].T
        return sparse.csr_array((np.ones(len(senders), np.int8), (senders, receivers)), self.shape)


@dataclass(frozen=True, eq=False)
class WaveDraws:
    """Draws of one modelled wave of one group (both count from 0). Nothing is masked: pairs and actors
    that were not observed hold their simulated values."""

    group: int
    wave: int
    networks: Mapping[str, Ties] = field(default_factory=dict)
    behaviours: Mapping[str, Array] = field(default_factory=dict)  # (draws, actors), on the data's scale


@dataclass(frozen=True, eq=False)
class Draws:
    """A batch of draws: a row of `statistics` each, and the waves if they were asked for."""

    statistics: Array
    waves: tuple[WaveDraws, ...] = ()
