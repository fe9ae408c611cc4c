"""Running simulations in parallel batches. Simulation k of a key is the same wherever it runs."""

import math
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.errors import ModelError
from tiewave.inference.draws import Ties, WaveDraws
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers
from tiewave.kernels.graph import new_rows, read_rows
from tiewave.saom.binding import UNLIMITED, Mode, bind
from tiewave.saom.engine.observed import Observation, measure_observed
from tiewave.saom.engine.process import Batch, simulate
from tiewave.saom.engine.records import DONE, NOT_A_NUMBER, TOO_MANY_TIES, Period
from tiewave.saom.problem import Problem

# The end of a period owes most to its last steps, so scores kept apart by time predict it better.
STRETCH_ENDS = (0.7, math.inf)
MOST_OPPORTUNITIES = 2000  # per actor, variable and period
_STEPS_PER_TASK = 150_000
_STEPS_PER_REMOTE_TASK = 2_000_000
_PROBLEMS_KEPT = 4
_QUICKEST = Mode(thinning=True)


class RunawayError(ModelError):
    """A simulation could not finish at these parameter values."""


class _Shelf:
    """Idle period records of the problems used last, in this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: OrderedDict[str, defaultdict[tuple[int, Mode], list[Period]]] = OrderedDict()

    @contextmanager
    def borrow(self, problem: Problem, number: int, mode: Mode) -> Iterator[Period]:
        with self._lock:
            idle = self._idle.setdefault(problem.token, defaultdict(list))[number, mode]
            self._idle.move_to_end(problem.token)
            while len(self._idle) > _PROBLEMS_KEPT + threading.active_count():
                self._idle.popitem(last=False)
            period = idle.pop() if idle else None
        period = period or bind(problem, problem.periods[number], mode)
        yield period
        idle.append(period)


SHELF = _Shelf()


@dataclass(frozen=True, eq=False)
class Request:
    """What to simulate. `params` has every parameter, rates on their natural scale."""

    problem: Problem
    params: Array
    key: int
    condition: str | None = None
    scoring: bool = False
    keep: bool = False
    guarded: bool = False  # give up on networks that grow far past anything observed
    mode: Mode = _QUICKEST
    cancelled: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(1, np.uint8))


@dataclass(frozen=True, eq=False)
class Sample:
    """Simulations of one period, by its own parameters. The score of a basic rate is that of its log."""

    statistics: Array  # (draws, parameters)
    scores: Array  # (draws, stretches, parameters and then further control variates)
    durations: Array
    steps: int
    waves: WaveDraws | None = None
    log: Array | None = None


def observed_statistics(problem: Problem) -> Array:
    """(periods, own parameters)"""
    statistics = np.zeros(problem.positions.shape)
    for number, row in enumerate(statistics):
        with SHELF.borrow(problem, number, _QUICKEST) as period:
            measure_observed(period, Observation(statistics=row))
    if len(bad := problem.positions[~np.isfinite(statistics)]):
        raise ModelError(
            f"The statistic of {problem.labels[bad[0]]} is not a finite number. Check its definition."
        )
    return statistics


def summed(problem: Problem, by_period: Sequence[Array] | Array) -> Array:
    """Add up values whose last axis is each period's own parameters into one over all parameters."""
    total = np.zeros((*np.shape(by_period[0])[:-1], len(problem.parameters)))
    for positions, values in zip(problem.positions, by_period, strict=True):
        total[..., positions] += values
    return total


def _waves(problem: Problem, number: int, batch: Batch) -> WaveDraws:
    data = problem.periods[number]
    networks = {}
    behaviours: dict[str, Any] = {}
    ends = batch.kept_ends.reshape(batch.size, -1).T
    for name, kept, end in zip(problem.variables, read_rows(np.asarray(batch.kept)), ends, strict=True):
        if problem.is_network(name):
            networks[name] = Ties(data.group.networks[name].shape, np.r_[0, end // 2], kept.reshape(-1, 2))
        else:
            behaviours[name] = kept.reshape(batch.size, -1) + data.group.attributes[name].lowest
    return WaveDraws(data.group_number, data.wave + 1, networks, behaviours)


def _configure(period: Period, request: Request, number: int, log_room: int) -> None:
    problem, data = request.problem, request.problem.periods[number]
    # A period in which the conditioning variable does not change would end at once, so it runs for its time.
    period.target = data[request.condition].distance if request.condition else 0
    period.condition = problem.variables.index(str(request.condition)) if period.target else -1
    period.scoring, period.cancelled = request.scoring, request.cancelled
    period.stretch_ends = STRETCH_ENDS if request.scoring else STRETCH_ENDS[-1:]
    period.stretches = len(period.stretch_ends)
    period.most_steps = MOST_OPPORTUNITIES * period.actors * len(problem.variables) + 100_000
    period.log_room, period.log = log_room, np.zeros((log_room, 5))
    for name, variable in zip(problem.variables, period.variables, strict=True):
        if name in data.networks:
            ties = len(data.networks[name].start) + len(data.networks[name].end)
            variable.most_new_ties = 3 * ties + 2 * period.actors + 200 if request.guarded else UNLIMITED


def simulate_period(request: Request, number: int, first: int, size: int, log_room: int = 0) -> Sample:
    """Simulations `first` to `first + size - 1` of one period, on this thread."""
    problem = request.problem
    own = problem.positions.shape[1]
    with SHELF.borrow(problem, number, request.mode) as period:
        _configure(period, request, number, log_room)
        batch = Batch(
            theta=request.params[problem.positions[number]],
            key=(request.key + number * 0x2545F4914F6CDD1D) % (1 << 63),
            first=first,
            size=size,
            statistics=np.zeros((size, own)),
            scores=np.zeros((size, period.stretches, own + len(problem.variables))),
            durations=np.zeros(size),
        )
        if request.keep:
            variables = len(problem.variables)
            batch.keep, batch.kept_ends = True, np.zeros((size, variables))
            batch.kept = new_rows(variables)  # type: ignore[assignment]
        status, log = simulate(period, batch), period.log
    if status != DONE:
        if status == NOT_A_NUMBER:
            cause = "an effect's change statistic is not a finite number"
        elif status == TOO_MANY_TIES:
            cause = "the network fills up with ties"
        elif request.condition:
            cause = f"{request.condition} never gets as far from its start as was observed"
        else:
            cause = f"actors get more than the limit of {MOST_OPPORTUNITIES:,} opportunities each to change"
        raise RunawayError(f"Period {number + 1} cannot be simulated with these parameters: {cause}.")
    waves = _waves(problem, number, batch) if request.keep else None
    return Sample(batch.statistics, batch.scores, batch.durations, batch.steps, waves, log)


def _simulate_pieces(task: tuple[Request, list[tuple[int, int, int]]]) -> list[Sample]:
    return [simulate_period(task[0], *piece) for piece in task[1]]


def expected_steps(problem: Problem, params: Array) -> Array:
    """Roughly, per simulation of each period."""
    actors = np.array([[len(period.group.data.actors)] for period in problem.periods])
    rates = params[problem.positions[:, : len(problem.variables)]] * actors
    return (rates ** [1 + problem.is_pairwise(name) for name in problem.variables]).sum(axis=1) + actors[:, 0]


def run_pieces(request: Request, pieces: list[tuple[int, int, int]], workers: Workers) -> Iterator[Sample]:
    """Simulate (period, first, size) pieces, joined into tasks that are worth handing to a worker."""
    steps = expected_steps(request.problem, request.params)
    costs = np.cumsum([0, *(steps[number] * size for number, _, size in pieces)])
    tasks: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for piece, cost in zip(pieces, (costs[:-1] + costs[1:]) / 2, strict=True):
        tasks[int(cost / _task_steps(costs[-1], workers))].append(piece)
    try:
        for samples in workers.map(_simulate_pieces, [(request, task) for task in tasks.values()]):
            yield from samples
    except BaseException:
        request.cancelled[0] = 1
        raise


def _task_steps(steps: float, workers: Workers) -> float:
    """Equal shares, a whole number of them per worker."""
    most = _STEPS_PER_TASK if workers.executor is None else _STEPS_PER_REMOTE_TASK
    return steps / (workers.count * math.ceil(steps / workers.count / most))


def simulate_all(request: Request, size: int, workers: Workers, first: int = 0) -> list[Sample]:
    """`size` simulations of every period: a sample per period, without the waves."""
    steps = expected_steps(request.problem, request.params) * size
    share = _task_steps(steps.sum(), workers)
    cuts = [
        np.unique(np.linspace(0, size, math.ceil(2 * cost / share) + 1).astype(int)).tolist()
        for cost in steps
    ]
    pieces = [(number, first + a, b - a) for number, at in enumerate(cuts) for a, b in pairwise(at)]
    by_period: list[list[Sample]] = [[] for _ in steps]
    for (number, _, _), sample in zip(pieces, list(run_pieces(request, pieces, workers)), strict=True):
        by_period[number].append(sample)
    return [
        Sample(
            np.concatenate([part.statistics for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.durations for part in parts]),
            sum(part.steps for part in parts),
        )
        for parts in by_period
    ]
