"""The data as a SAOM reads them: imputed for the start of each period, and centred."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.records import MISSING, NetworkData, PanelData
from tiewave.errors import DataError, listing
from tiewave.inference.estimate import Array

Pairs = NDArray[np.int64]  # sorted cell numbers, sender * alters + receiver
MOST_LEVELS = 1000


def pairs_of(matrix: sparse.csr_array) -> Pairs:
    """The stored cells of a matrix."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)) * matrix.shape[1] + matrix.indices


def matrix_of(pairs: Pairs, shape: tuple[int, int], values: Any = None) -> sparse.csr_array:
    starts = np.searchsorted(pairs, np.arange(shape[0] + 1) * shape[1])
    return sparse.csr_array(
        (np.ones(len(pairs), bool) if values is None else values, pairs % shape[1], starts), shape
    )


@dataclass(frozen=True, eq=False)
class NetworkVariable:
    given: NetworkData  # as in the panel
    data: NetworkData  # an absent actor's missing ties are filled in, and no longer count as missing
    imputed: NetworkData  # every missing tie has its last earlier value, else 0

    @property
    def kind(self) -> str:
        return self.data.kind

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.waves[0].shape

    def mean_degree(self, side: str) -> float:
        """The mean outdegree ("out") or indegree ("in") over all waves, with missing ties imputed."""
        ties = [self.imputed.ties(wave).nnz for wave in range(len(self.imputed.waves))]
        return float(np.mean(ties)) / self.shape[side == "in"]


@dataclass(frozen=True, eq=False)
class ActorVariable:
    """A covariate, with a column per period (or one for all), or a behaviour, with a column per wave."""

    values: Array  # not centred; imputed where missing
    known: NDArray[np.bool_]
    mean: float
    lowest: float
    highest: float
    similarity: float  # the mean over pairs of 1 - |v_i - v_j| / range
    is_behaviour: bool = False

    @property
    def range(self) -> float:
        return self.highest - self.lowest

    def column(self, wave: int) -> int:
        return min(wave, self.values.shape[1] - 1)


@dataclass(frozen=True, eq=False)
class DyadVariable:
    matrices: tuple[sparse.csr_array, ...]  # one per period, or one for all; NaN where missing
    mean: float


@dataclass(frozen=True, eq=False)
class Group:
    """The variables of one panel that a model uses."""

    name: Hashable
    data: PanelData
    networks: Mapping[str, NetworkVariable]
    attributes: Mapping[str, ActorVariable]
    alter_attributes: Mapping[str, ActorVariable]
    dyads: Mapping[str, DyadVariable]
    # The networks whose means centre the effects, if those are not the group's own.
    centred_on: Mapping[str, NetworkVariable] | None = None

    def centring(self, network: str | None) -> Any:
        """What an effect's constants read of this network; None without one."""
        return (self.centred_on or self.networks).get(str(network))

    @property
    def where(self) -> str:
        """For messages."""
        return "" if self.name is None else f" in group {self.name}"


def _network(network: NetworkData, data: PanelData) -> NetworkVariable:
    shape = network.waves[0].shape
    observed, imputed = [], []
    earlier = sparse.csr_array(shape, dtype=np.int8)
    has_joined = np.zeros(shape[0], bool)

    def involves(actors: NDArray[np.bool_], pairs: Pairs) -> NDArray[np.bool_]:
        return actors[pairs // shape[1]] | (False if network.two_mode else actors[pairs % shape[1]])

    for number, wave in enumerate(network.waves):
        wave = wave.sorted_indices()
        pairs, codes, filled = pairs_of(wave), wave.data.copy(), wave.data.copy()
        present = data.present_at(number + 1)
        has_joined |= present
        if (missing := codes == MISSING).any():
            filled[missing] = earlier[pairs[missing] // shape[1], pairs[missing] % shape[1]]
            filled[missing & involves(~has_joined, pairs)] = 0
            codes = np.where(missing & involves(~present, pairs), filled, codes)
        observed.append(matrix_of(pairs[codes != 0], shape, codes[codes != 0]))
        imputed.append(earlier := matrix_of(pairs[filled != 0], shape, filled[filled != 0]))
    return NetworkVariable(
        network, *(NetworkData(tuple(w), network.directed, network.two_mode) for w in (observed, imputed))
    )


def _mean_similarity(values: Array) -> float:
    """Pooled over the columns, from the sorted values, since pairs are too many."""
    spread = pairs = 0.0
    for column in values.T:
        ordered = np.sort(column[~np.isnan(column)])
        count = len(ordered)
        spread += 2 * (ordered - ordered[:1].sum()) @ (2 * np.arange(count) - count + 1)
        pairs += count * (count - 1)
    return float(1 - spread / pairs) if spread > 0 else 1.0


def _behaviour(name: str, values: NDArray[Any], data: PanelData, where: str) -> ActorVariable:
    subject = f"The behaviour {name}{where}"
    if values.dtype == object:
        raise DataError(
            f"{subject} is text. Recode it to whole numbers in a meaningful order, such as 1, 2, 3."
        )
    if values.shape[1] != len(data.waves):
        raise DataError(
            f"{subject} needs a column for each of the {len(data.waves)} waves, but has {values.shape[1]}. "
            "To use it as a covariate, remove its line from the formula."
        )
    known = ~np.isnan(values)
    if len(odd := np.argwhere(known & (values != np.round(values)))):
        actor, wave = odd[0]
        raise DataError(
            f"{subject} must be whole numbers, but actor {data.actors[actor]} has {values[actor, wave]:g} "
            f"at wave {data.waves[wave]}. Round it, or cut it into a few ordered categories."
        )
    if not known.any(axis=0).all():
        empty = listing(wave for wave, seen in zip(data.waves, known.any(axis=0), strict=True) if not seen)
        raise DataError(f"{subject} is missing for everyone at wave {empty}. Leave that wave out.")
    lowest, highest = np.nanmin(values), np.nanmax(values)
    if highest - lowest > MOST_LEVELS:
        raise DataError(
            f"{subject} runs from {lowest:g} to {highest:g}, past the limit of {MOST_LEVELS:,} steps. "
            "Recode any missing-value code to NaN, or cut it into a few ordered categories."
        )
    filled = values.copy()
    waves = list(range(values.shape[1]))
    for order in (waves, waves[::-1]):  # the last earlier value, else the next later one
        for before, wave in pairwise(order):
            filled[:, wave] = np.where(np.isnan(filled[:, wave]), filled[:, before], filled[:, wave])
    for wave in waves:  # else the wave's lowest mode
        mode = lowest + np.bincount((values[known[:, wave], wave] - lowest).astype(int)).argmax()
        filled[np.isnan(filled[:, wave]), wave] = mode
    mean = float(np.nanmean(values, axis=0).mean())
    similarity = _mean_similarity(values[:, :-1] / max(highest - lowest, 1))
    return ActorVariable(filled, known, mean, float(lowest), float(highest), similarity, is_behaviour=True)


def _covariates(
    name: str, tables: Sequence[NDArray[Any]], panels: Sequence[PanelData]
) -> list[ActorVariable]:
    """Mean and range are pooled over the groups; the mean similarity is each group's own."""
    tables = [table[:, : len(data.waves) - 1] for table, data in zip(tables, panels, strict=True)]
    if any(table.dtype == object for table in tables):
        codes: dict[Any, float] = {None: np.nan}
        encode = np.vectorize(
            lambda value: codes.setdefault(value if value == value else None, len(codes)), [float]
        )
        tables = [encode(table) for table in tables]
    pooled = np.concatenate([table[~np.isnan(table)] for table in tables])
    if not len(pooled):
        raise DataError(f"The attribute {name} has no observed value before the last wave. Leave it out.")
    variables = []
    for table in tables:
        known = ~np.isnan(table)
        own_range = np.ptp(table[known]) if known.any() else 0
        similarity = _mean_similarity(table / (own_range or 1))
        filled = np.where(known, table, pooled.mean())
        variables.append(ActorVariable(filled, known, pooled.mean(), pooled.min(), pooled.max(), similarity))
    return variables


def _dyad(matrices: Sequence[sparse.csr_array], data: PanelData, one_mode: bool) -> DyadVariable:
    kept, summed, cells = [], 0.0, 0
    for matrix in matrices[: len(data.waves) - 1]:
        matrix = matrix.sorted_indices()
        pairs, (rows, columns) = pairs_of(matrix), matrix.shape
        wanted = (pairs // columns != pairs % columns) | (not one_mode)
        kept.append(matrix := matrix_of(pairs[wanted], matrix.shape, matrix.data[wanted]))
        summed += np.nansum(matrix.data)
        cells += rows * (columns - one_mode) - np.isnan(matrix.data).sum()
    return DyadVariable(tuple(kept), float(summed / max(cells, 1)))


def prepare_groups(
    panels: Mapping[Hashable, PanelData], used: set[str], dependent: Sequence[str], two_mode_dyads: set[str]
) -> list[Group]:
    """Every group's version of the variables named in `used`."""
    data = list(panels.values())
    covariates = {
        field: {
            name: _covariates(name, [getattr(panel, field)[name] for panel in data], data)
            for name in getattr(data[0], field)
            if name in used
            and (name not in dependent or field == "alter_attributes")
            and all(name in getattr(panel, field) for panel in data)
        }
        for field in ("attributes", "alter_attributes")
    }
    groups = []
    for k, (name, panel) in enumerate(panels.items()):
        attributes, alter_attributes = (
            {key: each[k] for key, each in part.items()} for part in covariates.values()
        )
        networks = {key: _network(network, panel) for key, network in panel.networks.items() if key in used}
        dyads = {
            key: _dyad(w, panel, key not in two_mode_dyads) for key, w in panel.dyads.items() if key in used
        }
        groups.append(group := Group(name, panel, networks, attributes, alter_attributes, dyads))
        for key in dependent:
            if key not in networks:
                attributes[key] = _behaviour(key, panel.attributes[key], panel, group.where)
    return groups
