"""Making an observed wave and its simulations comparable, by leaving the same things out of both."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.descriptives import among, attribute_at
from tiewave.data.records import STRUCTURAL_ONE, PanelData, cells
from tiewave.inference.draws import Ties, WaveDraws


def single_draw(matrix: sparse.csr_array) -> Ties:
    pairs = np.column_stack(matrix.nonzero()).astype(np.int32)
    return Ties(matrix.shape, np.array([0, len(pairs)]), pairs)


def overlaid(matrix: sparse.csr_array, where: sparse.csr_array, values: Any) -> sparse.csr_array:
    """The matrix, with a number or another matrix's values in these cells."""
    result = sparse.csr_array(matrix - matrix.multiply(where) + where.multiply(values), dtype=matrix.dtype)
    result.eliminate_zeros()
    result.sort_indices()
    return result


@dataclass(frozen=True, eq=False)
class Mask:
    """The pairs of present actors that say nothing about a model."""

    hidden: sparse.csr_array  # missing or structural
    forced: NDArray[np.int32]  # those of them that count as ties all the same
    missing: int  # how many ordered pairs are missing
    answered: NDArray[np.bool_]  # over the present actors: some outgoing pair is not missing


class Comparable:
    """One modelled wave. What is absent, missing or structural at it, or at a wave that it is conditioned
    on, is left out; a structural value is held at the earliest."""

    def __init__(self, data: PanelData, wave: int, lags: Sequence[int], variables: Sequence[str]) -> None:
        self.data, self.wave = data, wave
        self._waves = sorted({wave, *(wave - lag for lag in lags if lag <= wave)})
        self.actors = np.all([data.present_at(wave + 1) for wave in self._waves], axis=0)
        self.masks = {name: self._mask(name) for name in variables if name in data.networks}
        self.known = {
            name: self.actors & ~np.isnan(data.attributes[name][:, self._waves]).any(axis=1)
            for name in variables
            if name not in data.networks
        }

    def _mask(self, name: str) -> Mask:
        network = self.data.networks[name]
        missing = structural = ones = sparse.csr_array(network.waves[0].shape, dtype=bool)
        for wave in self._waves:
            ones = ones + (cells(network.waves[wave], STRUCTURAL_ONE) > structural)
            missing, structural = missing + network.missing(wave), structural + network.structural(wave)
        missing, hidden, ones = (
            among(part, self.actors, network.two_mode)
            for part in (missing, missing + structural, ones > missing)
        )
        hidden.sum_duplicates()
        alters = missing.shape[1] if network.two_mode else self.actors.sum() - 1
        return Mask(
            hidden, single_draw(ones).pairs, missing.nnz, (np.diff(missing.indptr) < alters)[self.actors]
        )

    def observed(self, group: int = 0) -> WaveDraws:
        networks = {name: single_draw(self.data.networks[name].ties(self.wave)) for name in self.masks}
        behaviours = {name: self.data.attributes[name][None, :, self.wave] for name in self.known}
        return WaveDraws(group, self.wave, networks, behaviours)

    def masked(self, draws: WaveDraws) -> WaveDraws:
        return replace(
            draws,
            networks={name: self.ties(name, draws.networks[name]) for name in self.masks},
            behaviours={
                name: np.where(known, draws.behaviours[name], np.nan) for name, known in self.known.items()
            },
        )

    def ties(self, name: str, ties: Ties) -> Ties:
        """The free ties, and the structural ones."""
        ties, forced = self.free_ties(name, ties), self.masks[name].forced
        if not len(forced):
            return ties
        added = np.tile(forced, (len(ties.starts) - 1, 1))
        pairs = np.insert(ties.pairs, ties.starts[1:].repeat(len(forced)), added, axis=0)
        return Ties(ties.shape, ties.starts + len(forced) * np.arange(len(ties.starts)), pairs)

    def free_ties(self, name: str, ties: Ties) -> Ties:
        hidden = self.masks[name].hidden
        if (self.actors.all() and not hidden.nnz) or not len(ties.pairs):
            return ties
        senders, receivers = ties.pairs.T
        kept = self.actors[senders] & (self.data.networks[name].two_mode or self.actors[receivers])
        kept &= ~hidden[senders, receivers]
        return Ties(ties.shape, np.concatenate([[0], np.cumsum(kept)])[ties.starts], ties.pairs[kept])

    def free_wave(self, name: str, wave: int) -> sparse.csr_array:
        """The observed ties of any wave, on the pairs that are compared here."""
        return self.free_ties(name, single_draw(self.data.networks[name].ties(wave))).matrix(0)

    def free_pairs(self, name: str) -> int:
        """How many ordered pairs are compared."""
        egos, hidden = int(self.actors.sum()), self.masks[name].hidden
        return egos * (hidden.shape[1] if self.data.networks[name].two_mode else egos - 1) - hidden.nnz


def states(data: PanelData, draws: WaveDraws) -> Iterator[Mapping[str, Any]]:
    """Each draw as a user's function sees it: by name, a sparse matrix or an array over the actors."""
    given = {name: attribute_at(values, draws.wave) for name, values in data.attributes.items()}
    given |= {name: network.ties(draws.wave).astype(np.int64) for name, network in data.networks.items()}
    sizes = [len(ties.starts) - 1 for ties in draws.networks.values()] + [
        *map(len, draws.behaviours.values())
    ]
    for draw in range(sizes[0]):
        networks = {name: ties.matrix(draw).astype(np.int64) for name, ties in draws.networks.items()}
        yield given | networks | {name: values[draw] for name, values in draws.behaviours.items()}
