"""What each dependent variable does in each period: where it starts, what may change, and what is counted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tiewave.saom.variables import ActorVariable, Group, NetworkVariable, Pairs, pairs_of

Levels = NDArray[np.int32]


def without(pairs: Pairs, others: Pairs) -> Pairs:
    return np.setdiff1d(pairs, others, assume_unique=True)


def among(pairs: Pairs, others: Pairs) -> Pairs:
    return np.intersect1d(pairs, others, assume_unique=True)


def joined(*parts: Pairs) -> Pairs:
    return np.unique(np.concatenate(parts))


@dataclass(frozen=True, eq=False)
class NetworkPeriod:
    start: Pairs  # the ties that a simulation starts from
    frozen: Pairs  # structural at the start
    missing: Pairs  # at either end
    seen_at_start: Pairs  # the start ties that were observed
    end: Pairs  # the observed end, masked as every simulated end is
    baseline: Pairs  # the start where changes count, and the end elsewhere
    overridden: Pairs  # pairs that take their value in `end`, whatever was simulated
    # Ties that count for endowment and creation effects, though not as change.
    imputed: Pairs  # start ties that were missing, and can be seen to stay or go
    imputed_kept: Pairs  # those of them that stayed
    forced_losses: Pairs  # start ties that end as structural zeros
    forced_gains: Pairs  # new ties that are structural ones
    gains: int
    losses: int
    free_pairs: int

    @property
    def is_observed(self) -> bool:
        return self.free_pairs > 0

    @property
    def distance(self) -> int:
        return self.gains + self.losses


@dataclass(frozen=True, eq=False)
class BehaviourPeriod:
    start: Levels  # counted from the lowest value, and imputed
    end: Levels
    counted: NDArray[np.bool_]  # observed at both ends
    gains: int
    losses: int

    @property
    def is_observed(self) -> bool:
        return bool(self.counted.any())

    @property
    def distance(self) -> int:
        return self.gains + self.losses


@dataclass(frozen=True, eq=False)
class PeriodData:
    group: Group
    group_number: int
    wave: int  # the start wave, from 0
    number: int  # from 1, on through the groups
    networks: Mapping[str, NetworkPeriod]  # dependent or not
    behaviours: Mapping[str, BehaviourPeriod]
    present_at_start: NDArray[np.bool_]
    present_at_end: NDArray[np.bool_]
    events: tuple[tuple[float, int], ...]  # (time, actor) of each joining or leaving, in order

    def __getitem__(self, name: str) -> NetworkPeriod | BehaviourPeriod:
        return self.networks[name] if name in self.networks else self.behaviours[name]

    @property
    def has_absences(self) -> bool:
        return bool(self.events) or not self.present_at_start.all()


def _network_period(
    network: NetworkVariable, wave: int, later: int, absent: NDArray[np.bool_]
) -> NetworkPeriod:
    data, (egos, alters) = network.data, network.shape
    start, frozen = pairs_of(network.imputed.ties(wave)), pairs_of(network.imputed.structural(wave))
    missing_at_start = pairs_of(data.missing(wave))
    missing_at_end = pairs_of(data.missing(later))
    missing = joined(missing_at_start, missing_at_end)
    observed, structural = pairs_of(data.ties(later)), pairs_of(data.structural(later))
    end = joined(without(observed, missing), among(observed, structural))
    end = joined(without(end, frozen), among(start, frozen))
    uncounted = joined(missing, structural, frozen)
    baseline = joined(without(start, uncounted), among(end, uncounted))
    # Whoever is away as the period ends keeps its observed ties, which no simulation could have made.
    away, everyone = np.flatnonzero(absent), np.arange(alters)
    of_away = (away[:, None] * alters + everyone).ravel()
    if not data.two_mode:
        of_away = joined(of_away, (everyone[:, None] * alters + away).ravel())
    imputed = without(among(start, missing_at_start), joined(missing_at_end, structural, frozen, of_away))
    return NetworkPeriod(
        start=start,
        frozen=frozen,
        missing=missing,
        seen_at_start=without(start, missing_at_start),
        end=end,
        baseline=baseline,
        overridden=joined(uncounted, of_away),
        imputed=imputed,
        imputed_kept=among(imputed, observed),
        forced_losses=without(among(start, structural), end),
        forced_gains=without(among(end, structural), joined(start, missing_at_start)),
        gains=len(without(end, baseline)),
        losses=len(without(baseline, end)),
        free_pairs=egos * (alters - (not data.two_mode)) - len(uncounted),
    )


def _behaviour_period(behaviour: ActorVariable, wave: int, later: int) -> BehaviourPeriod:
    start, end = (behaviour.values[:, [wave, later]] - behaviour.lowest).astype(np.int32).T
    counted = behaviour.known[:, wave] & behaviour.known[:, later]
    change = (end - start)[counted]
    return BehaviourPeriod(start, end, counted, int(change[change > 0].sum()), int(-change[change < 0].sum()))


def _events(group: Group, wave: int) -> tuple[NDArray[np.bool_], list[tuple[float, int]]]:
    present, events = np.ones(len(group.data.actors), bool), []
    for actor, spans in enumerate(group.data.present or ()):
        times = sorted(
            {0.0} | {time - wave - 1 for span in spans for time in span if 0 < time - wave - 1 < 1}
        )
        states = [any(join - wave - 1 <= time < leave - wave - 1 for join, leave in spans) for time in times]
        present[actor] = states[0]
        events += [(times[k], actor) for k in range(1, len(times)) if states[k] != states[k - 1]]
    return present, sorted(events)


def period_of(group: Group, group_number: int, wave: int, number: int) -> PeriodData:
    """The period that starts at this wave. For the last wave, that is the wave on its own."""
    later = min(wave + 1, len(group.data.waves) - 1)
    at_start, events = _events(group, wave)
    at_end = at_start ^ (np.bincount([actor for _, actor in events], minlength=len(at_start)) % 2 == 1)
    networks = {
        name: _network_period(network, wave, later, ~at_end) for name, network in group.networks.items()
    }
    behaviours = {
        name: _behaviour_period(variable, wave, later)
        for name, variable in group.attributes.items()
        if variable.is_behaviour
    }
    return PeriodData(
        group, group_number, wave, number, networks, behaviours, at_start, at_end, tuple(events)
    )


def all_periods(groups: Sequence[Group]) -> tuple[PeriodData, ...]:
    starts = [(group, k, wave) for k, group in enumerate(groups) for wave in range(len(group.data.waves) - 1)]
    return tuple(period_of(*start, number) for number, start in enumerate(starts, 1))
