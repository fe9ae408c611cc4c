"""What the two waves of a period say about its path, and a first path that agrees with them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.inference.estimate import Array
from tiewave.saom.likelihood.priors import behaviour_priors, tie_priors
from tiewave.saom.likelihood.records import PRESENCE, Step
from tiewave.saom.periods import PeriodData, among, joined, without
from tiewave.saom.problem import Problem
from tiewave.saom.variables import NetworkVariable, Pairs, pairs_of

Steps = NDArray[np.void]
STEP = np.dtype(
    [(name, np.float64 if kind is float else np.int64) for name, kind in Step.__annotations__.items()]
)


@dataclass(frozen=True, eq=False)
class State:
    """Where one Markov chain stands: see `Chain`. It is `wary` once an effect has reached further than it
    declared, and then re-evaluates every step."""

    path: Steps
    unknown: Steps
    wary: bool = False


@dataclass(frozen=True, eq=False)
class Ends:
    """One variable's cells; a behaviour's lie on the diagonal."""

    shape: tuple[int, int]
    unknown_start: Pairs
    open_ended: Pairs
    priors: Array  # a row for each unknown start


def new_steps(variable: int, actors: Any, alters: Any, changes: Any, times: Any = 0.0) -> Steps:
    steps = np.zeros(np.shape(actors), STEP)
    steps["variable"], steps["actor"], steps["alter"] = variable, actors, alters
    steps["change"], steps["time"] = changes, times
    return steps


def _last_joins(data: PeriodData) -> Array:
    """By actor, the time from which it is present until the end; 1 if it is absent then."""
    times = np.zeros(len(data.present_at_end))
    for time, actor in data.events:
        times[actor] = time
    return np.where(data.present_at_end, times, 1.0)


def of_either(network: NetworkVariable, pairs: Pairs, by_actor: NDArray[Any]) -> NDArray[Any]:
    """The larger value of each pair's two actors."""
    senders, receivers = np.divmod(pairs, network.shape[1])
    return np.maximum(by_actor[senders], by_actor[senders if network.kind == "two-mode" else receivers])


def ends_of(data: PeriodData, name: str) -> Ends:
    if name in data.behaviours:
        behaviour, actors = data.group.attributes[name], len(data.present_at_end)
        diagonal, known = np.arange(actors) * (actors + 1), behaviour.known[:, data.wave]
        unseen = ~(behaviour.known[:, data.wave + 1] & data.present_at_end)
        priors = behaviour_priors(data, name, np.flatnonzero(~known))
        return Ends((actors, actors), diagonal[~known], diagonal[unseen], priors)
    network, period = data.group.networks[name], data.networks[name]
    missing = pairs_of(network.data.missing(data.wave))
    # A joiner's ties are those of the imputed start, so nothing that hangs on them is held against the model.
    unknown = without(missing, period.frozen)
    moves = np.bincount([actor for _, actor in data.events], minlength=len(data.present_at_start))
    unsettled = unknown[of_either(network, unknown, ~data.present_at_start | (moves > 1))]
    unobserved = joined(pairs_of(network.data.missing(data.wave + 1)), unsettled)
    unobserved = joined(unobserved, pairs_of(network.data.structural(data.wave + 1)))
    unknown = without(unknown, unsettled)
    return Ends(network.shape, unknown, without(unobserved, period.frozen), tie_priors(data, name, unknown))


def _network_path(
    data: PeriodData, name: str, number: int, capped: bool, random: np.random.Generator
) -> State:
    network, period, ends = data.group.networks[name], data.networks[name], ends_of(data, name)

    def as_steps(pairs: Pairs, present: Pairs) -> Steps:
        steps = new_steps(number, *np.divmod(pairs, ends.shape[1]), 1 * np.isin(pairs, present))
        steps["change"] -= np.isin(pairs, period.start)
        steps["time"] = of_either(network, pairs, _last_joins(data))
        return steps[(steps["actor"] < steps["alter"]) | (network.kind != "undirected")]

    observed = without(pairs_of(network.data.ties(data.wave + 1)), ends.open_ended)
    # Under a cap, ties whose end is unknown make way, and ties are withdrawn before any are made.
    kept = without(period.start, ends.open_ended) if capped and period.losses else period.start
    end = joined(observed, among(kept, ends.open_ended))
    changing = without(
        np.setxor1d(period.start, end, assume_unique=True), joined(period.frozen, ends.unknown_start)
    )
    path = as_steps(changing, end)
    path = path[path["time"] < 1]
    earliest, latest = path["time"], np.ones(len(path))
    if capped:
        middle = (1 + max((time for time, _ in data.events), default=0)) / 2
        earliest, latest = (
            np.where(path["change"] > 0, middle, earliest),
            np.where(path["change"] > 0, 1, middle),
        )
    path["time"] = random.uniform(earliest, latest)
    unknown = as_steps(ends.unknown_start, observed)
    unknown["prior"] = 2 * np.searchsorted(
        ends.unknown_start, unknown["actor"] * ends.shape[1] + unknown["alter"]
    )
    return State(path, unknown)


def _behaviour_path(data: PeriodData, name: str, number: int, random: np.random.Generator) -> State:
    period, known = data.behaviours[name], data.group.attributes[name].known[:, data.wave : data.wave + 2]
    change = (period.end - period.start) * (known[:, 1] & data.present_at_end)
    actors, unknown = (
        np.repeat(np.arange(len(change)), abs(change) * known[:, 0]),
        np.flatnonzero(~known[:, 0]),
    )
    path = new_steps(
        number, actors, actors, np.sign(change[actors]), random.uniform(_last_joins(data)[actors], 1)
    )
    cells = new_steps(number, unknown, unknown, change[unknown])
    cells["prior"] = np.arange(len(cells)) * (int(data.group.attributes[name].range) + 1)
    return State(path, cells)


def first_state(problem: Problem, data: PeriodData, random: np.random.Generator) -> State:
    """The changes that were observed, at random times."""
    parts = [
        _network_path(data, name, number, name in problem.max_degree, random)
        if problem.is_network(name)
        else _behaviour_path(data, name, number, random)
        for number, name in enumerate(problem.variables)
    ]
    present, events = data.present_at_start.copy(), []
    for time, actor in data.events:
        present[actor] = not present[actor]
        events.append(new_steps(PRESENCE, [actor], actor, 1 if present[actor] else -1, time))
    path = np.concatenate([*events, *(part.path for part in parts)])
    return State(
        path[np.argsort(path["time"], kind="stable")], np.concatenate([part.unknown for part in parts])
    )
