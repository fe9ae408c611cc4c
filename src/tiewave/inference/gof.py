"""Goodness of fit: auxiliary statistics of observed and simulated waves, and Monte Carlo tests on them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from tiewave.data.records import PanelData
from tiewave.errors import ModelError, unknown
from tiewave.inference.comparable import Comparable, states
from tiewave.inference.draws import WaveDraws
from tiewave.inference.estimate import Array
from tiewave.inference.structure import (
    FURTHEST,
    MOST_SOURCES,
    SAMPLED_SOURCES,
    TRIADS,
    UNDIRECTED_TRIADS,
    Structure,
    draw_of_each,
    histogram,
)

_MOST_CATEGORIES = 13  # besides the tails
_MOST_CLASSES = 5  # of a behaviour, in the ego-by-alter table
_RARE, _RARE_SHARE = 3, 0.01  # a tail with fewer than this, on average, is one category

_DEFAULTS = {
    "directed": ("outdegree", "indegree", "triads", "geodesic", "shared_partners"),
    "undirected": ("degree", "triads", "geodesic", "shared_partners"),
    "two-mode": ("outdegree", "indegree", "geodesic", "dyad_partners"),
}


@dataclass(frozen=True, eq=False)
class Check:
    """One auxiliary statistic. `counts` is (1 + draws, waves, categories), and its first row is observed."""

    categories: tuple[str, ...]
    counts: Array
    axis: str
    unit: str

    @cached_property
    def test(self) -> tuple[float, float]:
        """The Mahalanobis distance and its p-value, with the waves added up."""
        return mahalanobis_test(self.counts.sum(axis=1))

    @cached_property
    def pvalues_by_wave(self) -> list[float]:
        return [mahalanobis_test(counts)[1] for counts in self.counts.swapaxes(0, 1)]


def mahalanobis_test(rows: Array) -> tuple[float, float]:
    """The squared distance of the first row, and the share of rows that lie at least as far out.

    The mean and covariance include the first row. So all rows are exchangeable under the model, which makes
    the test exact, and an observed count in a category that no draw reached is not overlooked.
    """
    deviations = rows - rows[0]
    deviations = deviations[:, np.ptp(rows, axis=0) > 1e-13 * np.abs(rows).max(axis=0)]
    if not deviations.size:
        return 0.0, 1.0
    deviations -= deviations.mean(axis=0)
    left, sizes, _ = np.linalg.svd(deviations / deviations.std(axis=0), full_matrices=False)
    left = left[:, sizes > 1e-7 * sizes[0]]
    distances = (len(rows) - 1) * (left**2).sum(axis=1)
    if left.shape[1] >= len(rows) - 1:
        return np.nan, np.nan  # too few draws: every row is equally far
    return float(distances[0]), float(np.mean(distances >= distances[0] * (1 - 1e-9)))


@dataclass(frozen=True)
class _Statistic:
    """`count(wave)` has a row per draw. Without `categories`, column k counts the value `lowest` + k."""

    count: Callable[["_Wave"], Array]
    axis: str
    unit: str
    categories: Sequence[str] | None = None
    lowest: int = 0


class _Wave:
    """A batch of one wave, masked, with the work that statistics share."""

    def __init__(self, comparable: Comparable, draws: WaveDraws) -> None:
        self.comparable, self.draws = comparable, comparable.masked(draws)
        networks = comparable.data.networks
        self.structure = {
            name: Structure(ties, networks[name].kind, comparable.actors)
            for name, ties in self.draws.networks.items()
        }


def _network_statistics(name: str, kind: str) -> dict[str, _Statistic]:
    def outdegrees(wave: _Wave) -> Array:
        return wave.structure[name].outdegrees(wave.comparable.masks[name].answered)

    triads = list(TRIADS if kind == "directed" else UNDIRECTED_TRIADS)
    receivers = "Alters" if kind == "two-mode" else "Actors"
    known = {
        "degree": _Statistic(outdegrees, "Degree", "Actors"),
        "outdegree": _Statistic(outdegrees, "Outdegree", "Actors"),
        "indegree": _Statistic(lambda w: w.structure[name].indegrees(), "Indegree", receivers),
        "triads": _Statistic(lambda w: w.structure[name].triads(), "Triad", "Triads", triads),
        "geodesic": _Statistic(lambda w: w.structure[name].distances(), "Length of shortest path", "Pairs"),
        "shared_partners": _Statistic(lambda w: w.structure[name].partners[0], "Shared partners", "Ties"),
        "dyad_partners": _Statistic(
            lambda w: w.structure[name].partners[1][:, 1:], "Shared partners", "Pairs of actors", lowest=1
        ),
    }
    return {key: known[key] for key in (*_DEFAULTS[kind], "dyad_partners")}


def _behaviour_statistic(name: str, lowest: int) -> _Statistic:
    def count(wave: _Wave) -> Array:
        values = wave.draws.behaviours[name][:, wave.comparable.known[name]]
        return histogram(len(values), np.arange(len(values))[:, None], np.rint(values - lowest).astype(int))

    return _Statistic(count, name, "Actors", lowest=lowest)


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}\N{EN DASH}{last}"


def _ego_alter_statistic(network: str, behaviour: str, lowest: int, highest: int) -> _Statistic:
    step = -(-(highest - lowest + 1) // _MOST_CLASSES)
    names = [_span(first, min(first + step - 1, highest)) for first in range(lowest, highest + 1, step)]

    def count(wave: _Wave) -> Array:
        ties, classes = (
            wave.draws.networks[network],
            (wave.draws.behaviours[behaviour] - lowest + 0.5) // step,
        )
        draw = draw_of_each(ties)
        cell = classes[draw, ties.pairs[:, 0]] * len(names) + classes[draw, ties.pairs[:, 1]]
        known = ~np.isnan(cell)
        return histogram(len(classes), draw[known], cell[known].astype(int), len(names) ** 2)

    cells = [f"{ego}, {alter}" for ego, alter in product(names, names)]
    return _Statistic(count, f"{behaviour} of ego, alter", "Ties", cells)


def named_values(name: str, value: Any) -> dict[str, float]:
    """What a user's function returned: a number, a sequence, or numbers by name."""
    try:
        if isinstance(value, Mapping | pd.Series):
            return {str(key): float(item) for key, item in value.items()}
        values = np.asarray(value, float)
    except (TypeError, ValueError):
        raise ModelError(f"The function {name!r} must return numbers, not {value!r:.60}.") from None
    return (
        {str(k): x for k, x in enumerate(values.ravel().tolist())} if values.ndim else {name: float(values)}
    )


def _users_statistic(name: str, function: Callable[..., Any]) -> _Statistic:
    categories: list[str] = []

    def count(wave: _Wave) -> Array:
        rows = [named_values(name, function(state)) for state in states(wave.comparable.data, wave.draws)]
        categories[:] = categories or rows[0]
        if any(row.keys() != set(categories) or not np.isfinite([*row.values()]).all() for row in rows):
            raise ModelError(
                f"The function {name!r} must return the same number of finite values every time."
            )
        return np.array([[row[category] for category in categories] for row in rows])

    return _Statistic(count, "", "Value", categories)


def _built_in(groups: Sequence[PanelData], variables: Sequence[str]) -> dict[str, tuple[bool, _Statistic]]:
    """By "variable: statistic", whether it is checked by default, and how."""
    kinds = {name: groups[0].networks[name].kind for name in variables if name in groups[0].networks}
    found = {
        f"{name}: {key}": (key in _DEFAULTS[kind], statistic)
        for name, kind in kinds.items()
        for key, statistic in _network_statistics(name, kind).items()
    }
    for name in (name for name in variables if name not in kinds):
        values = np.concatenate([data.attributes[name].ravel() for data in groups])
        lowest, highest = int(np.nanmin(values)), int(np.nanmax(values))
        found[f"{name}: behaviour"] = True, _behaviour_statistic(name, lowest)
        for network in (network for network, kind in kinds.items() if kind != "two-mode"):
            found[f"{network}, {name}: ego_alter"] = (
                True,
                _ego_alter_statistic(network, name, lowest, highest),
            )
    return found


def matching(wanted: Any, keys: Sequence[str]) -> list[str]:
    """The keys that a whole key, a variable's name or a statistic's name stands for."""
    if wanted in keys:
        return [wanted]
    if found := [key for key in keys if wanted in key.rsplit(": ", 1)]:
        return found
    raise ModelError(unknown("statistic", wanted, dict.fromkeys(key.rsplit(": ", 1)[-1] for key in keys)))


def _chosen(wanted: Any, available: Mapping[str, tuple[bool, _Statistic]]) -> dict[str, _Statistic]:
    if wanted is None:
        return {key: statistic for key, (default, statistic) in available.items() if default}
    chosen: dict[str, _Statistic] = {}
    for item in wanted if isinstance(wanted, list | tuple | set) else [wanted]:
        if callable(item):
            name = getattr(item, "__name__", "function").strip("<>")
            item = {f"{name} {len(chosen) + 1}" if name in chosen else name: item}
        if isinstance(item, Mapping) and all(map(callable, item.values())):
            chosen |= {str(name): _users_statistic(str(name), function) for name, function in item.items()}
        else:
            chosen |= {key: available[key][1] for key in matching(item, list(available))}
    if not chosen:
        raise ModelError("No statistic was chosen; leave `statistics` out to get the usual ones.")
    return chosen


def _binned(counts: Array, lowest: int, levels: Sequence[int] | None) -> tuple[list[str], Array]:
    """Merge the tails. The rule treats the observed row like any other, so the test stays exact."""
    values = lowest + np.arange(counts.shape[2])
    if levels is not None:
        levels = sorted(set(levels))
        is_tail = levels == list(range(lowest, levels[-1] + 1))
        members = np.column_stack([values[:, None] == levels, ~np.isin(values, levels)])
        return [*map(str, levels), f"{levels[-1] + 1}+" if is_tail else "other"], counts @ members
    means = counts.sum(axis=1).mean(axis=0)
    least = min(max(_RARE, _RARE_SHARE * means.sum()), means.sum() / 4)
    first = int(np.argmax(means.cumsum() >= least))
    end = len(means) - int(np.argmax(means[::-1].cumsum() >= least))
    step, used = -(-(end - first) // _MOST_CATEGORIES), np.flatnonzero(means).tolist() or [0]
    cuts = (cut for cut in range(first, end + step, step) if used[0] < cut <= used[-1])
    bounds = [used[0], *cuts, used[-1] + 1]
    names = [_span(lowest + start, lowest + end - 1) for start, end in pairwise(bounds)]
    if bounds[-1] - bounds[-2] > step:
        names[-1] = f"{lowest + bounds[-2]}+"
    return names, np.add.reduceat(counts, bounds[:-1], axis=2)


class Collector:
    """Takes batches of draws, keeps only their statistics, and compares them with the data."""

    def __init__(
        self,
        groups: Sequence[PanelData],
        variables: Sequence[str],
        lags: Sequence[int],
        statistics: Any = None,
        levels: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        self._groups, self._variables, self._lags = groups, variables, lags
        self._statistics = _chosen(statistics, _built_in(groups, variables))
        self._levels = self._checked_levels(levels or {})
        self.waves: dict[tuple[int, int], Comparable] = {}  # by group and wave
        self._counts: dict[str, dict[tuple[int, int], list[Array]]] = defaultdict(lambda: defaultdict(list))

    def _checked_levels(self, levels: Any) -> dict[str, list[int]]:
        keys = [key for key, statistic in self._statistics.items() if statistic.categories is None]
        try:
            chosen = {
                key: [int(x) for x in given] for name, given in levels.items() for key in matching(name, keys)
            }
            if all(chosen.values()):
                return chosen
        except (AttributeError, TypeError, ValueError):
            pass
        raise ModelError('levels gives whole numbers by statistic, as in {"outdegree": range(9)}.')

    def add(self, draws: WaveDraws) -> None:
        place = draws.group, draws.wave
        if place not in self.waves:
            self.waves[place] = Comparable(self._groups[draws.group], draws.wave, self._lags, self._variables)
            self.add(self.waves[place].observed(draws.group))
        wave = _Wave(self.waves[place], draws)
        for key, statistic in self._statistics.items():
            counts = statistic.count(wave)
            if statistic.categories is None:
                counts = counts[:, : np.flatnonzero(counts.any(axis=0)).max(initial=0) + 1].copy()
            self._counts[key][place].append(counts)

    def checks(self) -> dict[str, Check]:
        return {key: self._check(key, statistic) for key, statistic in self._statistics.items()}

    def _check(self, key: str, statistic: _Statistic) -> Check:
        by_wave = self._counts[key].values()
        width = max(
            2 * (statistic.categories is None), *(part.shape[1] for parts in by_wave for part in parts)
        )
        counts = np.zeros((sum(map(len, next(iter(by_wave)))), len(by_wave), width))
        for wave, parts in enumerate(by_wave):
            for end, part in zip(np.cumsum([*map(len, parts)]), parts, strict=True):
                counts[end - len(part) : end, wave, : part.shape[1]] = part
        if (categories := statistic.categories) is None:
            is_geodesic = key.endswith(": geodesic")
            lowest = statistic.lowest + is_geodesic
            categories, merged = _binned(counts[:, :, int(is_geodesic) :], lowest, self._levels.get(key))
            if is_geodesic and width > FURTHEST and categories[-1] == str(FURTHEST):
                categories[-1] += "+"
            counts = np.dstack([merged, counts[:, :, 0]]) if is_geodesic else merged
            categories += ["none"] * is_geodesic
        return Check(tuple(categories), counts, statistic.axis, statistic.unit)

    def notes(self) -> list[str]:
        waves = self.waves.values()
        left_out = {
            "absences of actors": sum(int((~wave.actors).sum()) for wave in waves),
            "missing tie values": sum(
                mask.missing // (1 if wave.data.networks[name].directed else 2)
                for wave in waves
                for name, mask in wave.masks.items()
            ),
            "missing behaviour values": sum(
                int((w.actors & ~k).sum()) for w in waves for k in w.known.values()
            ),
        }
        listed = ", ".join(f"{what}: {count:,}" for what, count in left_out.items() if count)
        sampled = any(key.endswith(": geodesic") for key in self._statistics) and any(
            len(data.actors) + len(data.alters) > MOST_SOURCES for data in self._groups
        )
        return [f"Left out of the observed and simulated data alike are {listed}."] * bool(listed) + [
            f"Distances are those from {SAMPLED_SOURCES} actors, the same ones in every draw."
        ] * sampled
