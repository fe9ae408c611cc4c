"""Draws of the paths, and of the missing ties and behaviours, given the data and the parameters.

A group's periods are sampled together here, so that a missing value reflects the waves on both sides.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.records import MISSING, TIE, PanelData
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers
from tiewave.kernels.compiling import address_of
from tiewave.kernels.graph import read_graph
from tiewave.kernels.streams import stream_key
from tiewave.saom.likelihood.chains import (
    ROOM_PER_STEP,
    loaded,
    must_repeat,
    new_run,
    require_support,
    state_of,
)
from tiewave.saom.likelihood.endpoints import State, Steps, ends_of, first_state, of_either
from tiewave.saom.likelihood.pairs import carry_over
from tiewave.saom.likelihood.records import LINKING, MISJUDGED, PRESENCE, STOPPED
from tiewave.saom.likelihood.running import Series, run_sweeps, sweep_together
from tiewave.saom.periods import PeriodData
from tiewave.saom.problem import Problem
from tiewave.saom.simulator import expected_steps
from tiewave.saom.variables import Group, Pairs, pairs_of

_PURPOSE = 53
_BURN_IN, _PILOT, _CORRELATION = 60, 240, 0.1  # draws are spaced so that they correlate no more than this


@dataclass(frozen=True, eq=False)
class Draw:
    """Of one group."""

    paths: list[Steps]  # by period
    values: dict[tuple[str, int], NDArray[Any]]  # by variable and wave, for its `_missing` cells


@dataclass(frozen=True, eq=False)
class _Job:
    problem: Problem
    params: Array
    periods: list[int]
    key: int
    count: int
    cancelled: NDArray[np.uint8]
    room: float = ROOM_PER_STEP  # per expected step
    wary: bool = False


class _Unfinished(Exception):
    pass


def _missing(group: Group, name: str, wave: int) -> Pairs:
    """The pairs, or for a behaviour the actors, that are missing though present."""
    if name in group.networks:
        return pairs_of(group.networks[name].data.missing(wave))
    return np.flatnonzero(~group.attributes[name].known[:, wave] & group.data.present_at(wave + 1))


def _with_links(problem: Problem, state: State, before: PeriodData) -> State:
    unknown = state.unknown.copy()
    for number, name in enumerate(problem.variables):
        ends, own = ends_of(before, name), unknown["variable"] == number
        pairs = unknown["actor"][own] * ends.shape[1] + unknown["alter"][own]
        absent = ~before.present_at_end
        network = before.group.networks.get(name)
        away = of_either(network, pairs, absent) if network else absent[unknown["actor"][own]]
        unknown["link"][own] = LINKING * (np.isin(pairs, ends.open_ended) & ~away)
    return replace(state, unknown=unknown)


def _start_values(data: PeriodData, name: str, changes: Steps, cells: Pairs) -> NDArray[Any]:
    if name in data.behaviours:
        levels = data.behaviours[name].start.astype(int)
        levels[changes["actor"]] += changes["change"]
        return levels[cells]
    network, changes = data.group.networks[name], changes[changes["change"] != 0]
    flipped = changes["actor"] * network.shape[1] + changes["alter"]
    if network.kind == "undirected":
        flipped = np.r_[flipped, changes["alter"] * network.shape[1] + changes["actor"]]
    return np.isin(cells, data.networks[name].start) ^ np.isin(cells, flipped)


def _draws(job: _Job, chains: Sequence[Any]) -> Iterator[Draw]:
    """The chains' present state, whenever it is asked for."""
    problem = job.problem
    periods = [problem.periods[number] for number in job.periods]
    group, last = periods[0].group, len(periods)
    missing = {
        (name, wave): _missing(group, name, wave) for name in problem.variables for wave in range(last + 1)
    }
    while True:
        states, values = [state_of(chain, job.wary) for chain in chains], {}
        for (name, wave), cells in missing.items():
            number = problem.variables.index(name)
            choice = chains[-1].tracks[number].variable.choice
            if len(cells) and wave < last:
                unknown = states[wave].unknown
                values[name, wave] = _start_values(
                    periods[wave], name, unknown[unknown["variable"] == number], cells
                )
            elif len(cells) and choice.is_network:
                values[name, wave] = np.isin(cells, pairs_of(read_graph(choice.graph)))
            elif len(cells):
                values[name, wave] = choice.levels[cells]
        yield Draw([state.path for state in states], values)


def _spacing(scores: Array, values: Array) -> int:
    """The lag at which every score, and the missing values taken together, have lost their correlation."""
    scores, values = scores - scores.mean(axis=0), values - values.mean(axis=0)
    for lag in range(1, len(scores) // 3):
        sums = [
            np.r_[
                (scores[k:] * scores[: len(scores) - k]).sum(axis=0),
                np.sum(values[k:] * values[: len(values) - k]),
            ]
            for k in (0, lag)
        ]
        if (sums[1] <= _CORRELATION * sums[0] + 1e-18).all():
            return 2 * lag
    return 2 * lag


def _sample(job: _Job, chains: Sequence[Any]) -> list[Draw]:
    runs = [new_run(job.params[job.problem.positions[number]], job.key, number, 0) for number in job.periods]
    for chain, run in zip(chains, runs, strict=True):
        run_sweeps(chain, run)
    for chain, later in pairwise(chains):
        if later.unknowns:
            chain.later, chain.carry_over = later._address, address_of(carry_over)
    series, draws = Series(chains=chains), _draws(job, chains)

    def advance(sweeps: int) -> Draw:
        for _ in range(sweeps):
            sweep_together(series)
            if any(chain.status for chain in chains):
                raise _Unfinished
        return next(draws)

    advance(_BURN_IN)
    scores, values = [], []
    for _ in range(_PILOT):
        values.append(np.concatenate([[], *advance(1).values.values()]))
        scores.append(np.concatenate([run.scores[0] for run in runs]))
    spacing = _spacing(np.array(scores), np.array(values))
    return [advance(spacing) for _ in range(job.count)]


def _run_job(job: _Job) -> list[Draw]:
    problem, random = job.problem, np.random.default_rng(job.key)
    rooms = job.room * expected_steps(problem, job.params)
    with ExitStack() as stack:
        chains: list[Any] = []
        for number in job.periods:
            state = replace(first_state(problem, problem.periods[number], random), wary=job.wary)
            state = _with_links(problem, state, problem.periods[number - 1]) if chains else state
            chains.append(
                stack.enter_context(loaded(problem, number, state, int(rooms[number]), job.cancelled))
            )
        try:
            return _sample(job, chains)
        except _Unfinished:
            statuses = [chain.status for chain in chains]
    repeats = [
        must_repeat(status, job.wary, number) for status, number in zip(statuses, job.periods, strict=True)
    ]
    if STOPPED in statuses or not any(repeats):
        return []
    return _run_job(replace(job, room=2 * job.room, wary=job.wary or MISJUDGED in statuses))


def draw_paths(problem: Problem, params: Array, nsim: int, seed: int, workers: Workers) -> list[list[Draw]]:
    """By group, `nsim` nearly independent draws."""
    require_support(problem)
    cancelled = np.zeros(1, np.uint8)
    copies = min(nsim, math.ceil(2 / len(problem.groups)))
    jobs = [
        _Job(
            problem,
            params,
            [number for number, data in enumerate(problem.periods) if data.group_number == group],
            stream_key(seed, _PURPOSE, group, copy),
            len(range(copy, nsim, copies)),
            cancelled,
        )
        for group in range(len(problem.groups))
        for copy in range(copies)
    ]
    try:
        done = list(workers.map(_run_job, jobs))
    except BaseException:
        cancelled[0] = 1
        raise
    return [[draw for part in done[k : k + copies] for draw in part] for k in range(0, len(done), copies)]


def completed(group: Group, draw: Draw) -> PanelData:
    """The group's data with the draw's values filled in."""
    networks, attributes = dict(group.data.networks), dict(group.data.attributes)
    for (name, wave), values in draw.values.items():
        cells = _missing(group, name, wave)
        if name in networks:
            waves = list(networks[name].waves)
            waves[wave] = codes = sparse.csr_array(waves[wave].sorted_indices())
            codes.data[(codes.data == MISSING) & np.isin(pairs_of(codes), cells)] = TIE * values
            codes.eliminate_zeros()
            networks[name] = replace(networks[name], waves=tuple(waves))
        else:
            attributes[name] = attributes[name].copy()
            attributes[name][cells, wave] = values + group.attributes[name].lowest
    return replace(group.data, networks=networks, attributes=attributes)


def path_table(problem: Problem, draws: Sequence[Sequence[Draw]]) -> pd.DataFrame:
    """A row per change; `alter` is None for a behaviour."""
    tables = []
    for data in problem.periods:
        paths = [draw.paths[data.wave] for draw in draws[data.group_number]]
        steps, index = np.concatenate(paths), np.repeat(np.arange(len(paths)), [len(path) for path in paths])
        index, steps = index[steps["variable"] != PRESENCE], steps[steps["variable"] != PRESENCE]
        panel, alters = data.group.data, np.full(len(steps), None)
        actors = np.fromiter(panel.actors, object)
        for number, name in enumerate(problem.variables):
            if problem.is_network(name):
                labels = np.fromiter(panel.alters, object) if panel.networks[name].two_mode else actors
                own = steps["variable"] == number
                alters[own] = labels[steps["alter"][own]]
        columns = {"draw": index, "period": data.number, "time": steps["time"]}
        columns |= {"variable": np.array(problem.variables)[steps["variable"]]}
        columns |= {
            "actor": pd.Series(actors[steps["actor"]], dtype=object),
            "alter": pd.Series(alters, dtype=object),
        }
        tables.append(pd.DataFrame(columns | {"change": steps["change"]}))
    return pd.concat(tables).sort_values("draw", kind="stable", ignore_index=True)
