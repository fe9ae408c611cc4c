"""Descriptives of networks and behaviours. Absent actors and missing values count in no numerator or base."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.records import PanelData

_PATHS_AT_ONCE = 4_000_000
_MOST_LEVELS = 30  # an attribute with more values than this is not described as a behaviour


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def attribute_at(values: NDArray[Any], wave: int) -> NDArray[Any]:
    """A constant attribute, this wave's values, or those of the period that starts (or last ends) here."""
    return values[:, min(wave, values.shape[1] - 1)]


def among(matrix: sparse.csr_array, actors: NDArray[np.bool_], two_mode: bool) -> sparse.csr_array:
    """The matrix without the cells of other actors, in the same shape."""
    kept = sparse.csr_array(matrix, copy=True)
    inside = actors.repeat(np.diff(kept.indptr)) & (two_mode or actors[kept.indices])
    kept.data[~inside] = 0
    kept.eliminate_zeros()
    return kept


def moran(ties: sparse.csr_array, values: NDArray[np.float64]) -> float:
    """Moran's I: the mean product of centred values over ties, divided by their variance."""
    known = ~np.isnan(values)
    if not known.any():
        return np.nan
    centred = np.where(known, values - values[known].mean(), 0.0)
    return share(centred @ (ties @ centred), (known @ (ties @ (known * 1.0))) * centred[known].var())


def reciprocity(ties: sparse.csr_array, missing: sparse.csr_array | None = None) -> float:
    """The share of ties that are returned, among those whose reverse is known."""
    unknown = 0 if missing is None else ties.multiply(missing.T).sum()
    return share(ties.multiply(ties.T).sum(), ties.sum() - unknown)


def transitivity(ties: sparse.csr_array, missing: sparse.csr_array | None = None) -> float:
    """The share of two-paths i -> h -> j that a tie i -> j closes, among those where that is known."""
    ties = ties.astype(np.int64)
    paths = ties @ ties.sum(axis=1)
    cuts = np.flatnonzero(np.diff(paths.cumsum() // _PATHS_AT_ONCE)) + 1
    closed = unknown = 0
    for start, end in pairwise([0, *cuts, len(paths)]):
        reach = ties[start:end] @ ties
        closed += reach.multiply(ties[start:end]).sum()
        unknown += 0 if missing is None else reach.multiply(missing[start:end]).sum()
    return share(closed, paths.sum() - ties.multiply(ties.T).sum() - unknown)


def _known_part(data: PanelData, name: str, wave: int, actors: NDArray[np.bool_]) -> tuple[Any, Any]:
    network = data.networks[name]
    return among(network.ties(wave), actors, network.two_mode), among(
        network.missing(wave), actors, network.two_mode
    )


def _network_wave(data: PanelData, name: str, wave: int) -> dict[str, float]:
    network, actors = data.networks[name], data.present_at(wave + 1)
    ties, missing = _known_part(data, name, wave, actors)
    egos = int(actors.sum())
    alters = ties.shape[1] if network.two_mode else egos - 1
    density = share(ties.nnz, egos * alters - missing.nnz)
    answered = actors & (np.diff(missing.indptr) < alters)
    sent, received = ties.sum(axis=1), ties.sum(axis=0)
    one_mode = not network.two_mode
    indegrees = received[actors] if one_mode else received
    return {
        "actors": egos,
        "ties": ties.nnz // (1 if network.directed else 2),
        "density": density,
        "mean_degree": density * alters,
        "outdegree_sd": sent[answered].std(ddof=1) if answered.sum() > 1 else np.nan,
        "indegree_sd": indegrees.std(ddof=1) if network.directed and len(indegrees) > 1 else np.nan,
        "max_outdegree": sent.max(initial=0),
        "max_indegree": received.max(initial=0) if network.directed else np.nan,
        "isolates": int((answered & (sent == 0) & (network.two_mode or received == 0)).sum()),
        "reciprocity": reciprocity(ties, missing) if network.kind == "directed" else np.nan,
        "transitivity": transitivity(ties, missing) if one_mode else np.nan,
        "missing": share(missing.nnz, egos * alters),
    }


def _network_period(data: PanelData, name: str, period: int) -> dict[str, float]:
    actors = data.present_at(period + 1) & data.present_at(period + 2)
    before, missing_before = _known_part(data, name, period, actors)
    after, missing_after = _known_part(data, name, period + 1, actors)
    before, after = before > missing_after, after > missing_before
    orders = 1 if data.networks[name].directed else 2
    kept, created, lost = (
        part.nnz // orders for part in (before.multiply(after), after > before, before > after)
    )
    return {"kept": kept, "created": created, "lost": lost, "jaccard": share(kept, kept + created + lost)}


def _values(data: PanelData, name: str, wave: int) -> NDArray[np.float64]:
    return np.where(data.present_at(wave + 1), attribute_at(data.attributes[name], wave), np.nan)


def _behaviour_wave(data: PanelData, name: str, wave: int) -> dict[str, float]:
    values = pd.Series(_values(data, name, wave))
    missing = 1 - share(values.count(), data.present_at(wave + 1).sum())
    return {
        "mean": values.mean(),
        "sd": values.std(),
        "min": values.min(),
        "max": values.max(),
        "missing": missing,
    }


def _behaviour_period(data: PanelData, name: str, period: int) -> dict[str, float]:
    change = _values(data, name, period + 1) - _values(data, name, period)
    counts = {"down": change < 0, "same": change == 0, "up": change > 0}
    return {key: int(chosen.sum()) for key, chosen in counts.items()} | {"steps": np.nansum(np.abs(change))}


def numeric_attributes(data: PanelData) -> list[str]:
    return [name for name, values in data.attributes.items() if values.dtype != object]


def behaviours(data: PanelData) -> list[str]:
    """The attributes that could be modelled: whole numbers on a short scale, measured at every wave."""
    levels = {
        name: np.unique(values[~np.isnan(values)])
        for name in numeric_attributes(data)
        if (values := data.attributes[name]).shape[1] == len(data.waves) > 1
    }
    return [
        name for name, found in levels.items() if 1 < len(found) <= _MOST_LEVELS and not (found % 1).any()
    ]


def _frame(rows: dict[Any, dict[str, float]], *levels: str) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(list(rows), names=levels)
    return pd.DataFrame(list(rows.values()), index)


def network_waves(data: PanelData) -> pd.DataFrame:
    rows = {
        (name, label): _network_wave(data, name, k)
        for name in data.networks
        for k, label in enumerate(data.waves)
    }
    return _frame(rows, "network", "wave")


def network_periods(data: PanelData) -> pd.DataFrame:
    periods = range(len(data.waves) - 1)
    rows = {(name, k + 1): _network_period(data, name, k) for name in data.networks for k in periods}
    return _frame(rows, "network", "period")


def behaviour_waves(data: PanelData) -> pd.DataFrame:
    rows = {
        (name, label): _behaviour_wave(data, name, k)
        for name in behaviours(data)
        for k, label in enumerate(data.waves)
    }
    return _frame(rows, "behaviour", "wave")


def behaviour_periods(data: PanelData) -> pd.DataFrame:
    periods = range(len(data.waves) - 1)
    rows = {(name, k + 1): _behaviour_period(data, name, k) for name in behaviours(data) for k in periods}
    return _frame(rows, "behaviour", "period")


def autocorrelation(data: PanelData) -> pd.DataFrame:
    """Moran's I of every numeric attribute on every one-mode network: a column per wave."""
    rows = {}
    for name, network in data.networks.items():
        ties = [] if network.two_mode else [network.ties(wave) for wave in range(len(data.waves))]
        for attribute in numeric_attributes(data) if ties else ():
            rows[name, attribute] = [moran(wave, _values(data, attribute, k)) for k, wave in enumerate(ties)]
    index = pd.MultiIndex.from_tuples(list(rows), names=["network", "attribute"])
    return pd.DataFrame(list(rows.values()), index, pd.Index(data.waves, name="wave", tupleize_cols=False))
