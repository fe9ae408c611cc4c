"""Running the path samplers of all periods side by side. Between tasks a chain is plain arrays."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tiewave.errors import ModelError
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers
from tiewave.kernels.streams import stream_key
from tiewave.limits import MAX_PATH_STEPS
from tiewave.saom.binding import Mode
from tiewave.saom.engine.records import Period
from tiewave.saom.likelihood.binding import bind_chain
from tiewave.saom.likelihood.endpoints import STEP, State, first_state
from tiewave.saom.likelihood.records import IMPOSSIBLE, MISJUDGED, OUT_OF_ROOM, Chain
from tiewave.saom.likelihood.running import Run, run_sweeps
from tiewave.saom.problem import Problem
from tiewave.saom.simulator import SHELF, expected_steps

ROOM_PER_STEP = 4  # a sweep does not reuse the room of the steps that it removes
_PURPOSE = 52  # keeps these random streams apart from those of the starting values
_FEWEST_CHAINS = 4  # over all periods, so that a single period can use several workers too
_WORK_PER_TASK, _CHEAP_WORK, _MOST_CHEAP_PATHS = 200_000, 250_000, 4000
_BOUND: WeakKeyDictionary[Period, dict[bool, Chain]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Piece:
    """Some sweeps of one chain."""

    number: int  # of the period, from 0
    state: State
    theta: Array  # the period's own parameters
    key: int
    index: int
    sweeps: int
    room: int  # for this many steps; more is found if need be


@dataclass(frozen=True, eq=False)
class Outcome:
    """Columns are the period's own parameters, with basic rates on the log scale."""

    scores: Array  # (sweeps, parameters)
    information: Array  # of the complete data, summed over the sweeps
    extent: Array  # the largest change statistic seen


@dataclass(frozen=True, eq=False)
class Sample:
    """The outcomes of all chains."""

    scores: Array  # (periods, copies, sweeps, own parameters)
    information: Array  # (periods, own parameters, own parameters)
    extent: Array  # over all parameters

    @property
    def size(self) -> int:
        """Paths per period."""
        return self.scores.shape[1] * self.scores.shape[2]


def require_support(problem: Problem) -> None:
    for name, agreement in problem.agreement.items():
        if agreement != "unilateral":
            raise ModelError(
                f'Maximum likelihood is not available for the undirected model "{agreement}" of {name}. '
                'Use method="mom", or undirected_model="unilateral".'
            )


@contextmanager
def loaded(
    problem: Problem, number: int, state: State, room: int, cancelled: NDArray[np.uint8]
) -> Iterator[Chain]:
    """A period's chain in this state, with room for this many more steps, for the use of one thread."""
    if room > ROOM_PER_STEP * MAX_PATH_STEPS:
        raise ModelError(
            f"Period {number + 1} has more than the limit of {MAX_PATH_STEPS:,} micro-steps for sampling "
            'paths. Check the rates, or fit by method="mom".'
        )
    with SHELF.borrow(problem, number, Mode()) as period:
        chains = _BOUND.setdefault(period, {})
        if state.wary not in chains:
            chains[state.wary] = bind_chain(problem, problem.periods[number], period, state.wary)
        chain: Any = chains[state.wary]
        chain.room = room = chain.first + len(state.path) + room
        path = np.zeros(room, STEP)
        path[: len(state.path)] = state.path
        chain.path, chain.length = path.view(np.int64), len(state.path)
        chain.unknown, chain.unknowns = state.unknown.copy().view(np.int64), len(state.unknown)
        chain.steps = np.zeros(room, STEP).view(np.int64)
        chain.passed, chain.touched = np.zeros((2, room), np.int32)
        chain.period, chain.cancelled, chain.later = period, cancelled, 0
        chain.extent = np.zeros(period.parameters)
        try:
            yield chain
        finally:
            chain.period = None  # or the period would keep itself alive


def state_of(chain: Any, wary: bool) -> State:
    return State(chain.path.view(STEP)[: chain.length].copy(), chain.unknown.view(STEP).copy(), wary)


def new_run(theta: Array, key: int, index: int, sweeps: int) -> Run:
    scores, information = np.zeros((sweeps + 1, len(theta))), np.zeros((len(theta), len(theta)))
    return Run(theta=theta, key=key, index=index, sweeps=sweeps, scores=scores, information=information)


def must_repeat(status: int, wary: bool, number: int) -> bool:
    """Whether a run that ended so must be made again, with more room or warily."""
    if status == IMPOSSIBLE or (status == MISJUDGED and wary):
        raise ModelError(
            f"The changes of period {number + 1} have no probability under these parameters. Check that no "
            "rate is zero, that change statistics are finite, and that max_degree leaves room for them."
        )
    return status in (OUT_OF_ROOM, MISJUDGED)


def _run_piece(problem: Problem, piece: Piece, cancelled: NDArray[np.uint8]) -> tuple[State, Outcome]:
    run, wary = new_run(piece.theta, piece.key, piece.index, piece.sweeps), piece.state.wary
    with loaded(problem, piece.number, piece.state, piece.room, cancelled) as chain:
        run_sweeps(chain, run)
        status, state, extent = chain.status, state_of(chain, wary), np.sqrt(chain.extent)
    if must_repeat(status, wary, piece.number):
        state = replace(piece.state, wary=wary or status == MISJUDGED)
        return _run_piece(problem, replace(piece, state=state, room=2 * piece.room), cancelled)
    information = run.information + run.information.T - np.diag(np.diag(run.information))
    return state, Outcome(run.scores[1:], information, extent)


def _run_pieces(task: tuple[Problem, list[Piece], NDArray[np.uint8]]) -> list[tuple[State, Outcome]]:
    return [_run_piece(task[0], piece, task[2]) for piece in task[1]]


class Chains:
    """`copies` independent chains for each period; chain k belongs to period k // copies."""

    def __init__(self, problem: Problem, seed: int, workers: Workers, copies: int | None = None) -> None:
        require_support(problem)
        self.problem, self.workers, self.key = problem, workers, stream_key(seed, _PURPOSE)
        self.copies = copies or math.ceil(_FEWEST_CHAINS / len(problem.periods))
        random = np.random.default_rng(self.key)
        self.states = [
            first_state(problem, data, random) for data in problem.periods for _ in range(self.copies)
        ]
        self._pieces = 0

    def work(self, params: Array) -> Array:
        """Roughly the cost of one sweep of each period, in units of a few micro-steps."""
        steps = expected_steps(self.problem, params)
        return steps * (1 + steps / 300)

    def cheap_size(self, params: Array) -> int:
        """Paths per period that cost too little to do without, however precise fewer would be."""
        return int(min(_CHEAP_WORK / self.work(params).sum(), _MOST_CHEAP_PATHS))

    def _advance(self, params: Array, sweeps: int) -> list[Outcome]:
        problem, cancelled = self.problem, np.zeros(1, np.uint8)
        rooms, costs = ROOM_PER_STEP * expected_steps(problem, params), self.work(params) * sweeps
        # Equal shares, a whole number of them per worker.
        shares = self.workers.count * math.ceil(
            costs.sum() * self.copies / self.workers.count / _WORK_PER_TASK
        )
        tasks: dict[int, list[Piece]] = {}
        spent = 0.0
        for k, state in enumerate(self.states):
            number = k // self.copies
            theta = params[problem.positions[number]]
            piece = Piece(number, state, theta, self.key, self._pieces + k, sweeps, int(rooms[number]))
            tasks.setdefault(
                int((spent + costs[number] / 2) * shares / (costs.sum() * self.copies)), []
            ).append(piece)
            spent += costs[number]
        self._pieces += len(self.states)
        try:
            done = self.workers.map(_run_pieces, [(problem, pieces, cancelled) for pieces in tasks.values()])
            results = [result for part in done for result in part]
        except BaseException:
            cancelled[0] = 1
            raise
        self.states = [state for state, _ in results]
        return [outcome for _, outcome in results]

    def run(self, params: Array, sweeps: int, report: Callable[[], None] = lambda: None) -> Sample:
        """This many sweeps of every chain; `params` has every parameter, rates on their natural scale."""
        problem = self.problem
        rounds = min(sweeps, math.ceil(sweeps * self.work(params).max() / _WORK_PER_TASK))
        periods, own = problem.positions.shape
        scores, information, extent = [], np.zeros((periods, own, own)), np.zeros(len(params))
        for count in np.diff(np.linspace(0, sweeps, rounds + 1).astype(int)).tolist():
            outcomes = self._advance(params, count)
            scores.append(np.reshape([outcome.scores for outcome in outcomes], (periods, -1, count, own)))
            for k, outcome in enumerate(outcomes):
                information[k // self.copies] += outcome.information
                np.maximum.at(extent, problem.positions[k // self.copies], outcome.extent)
            report()
        return Sample(np.concatenate(scores, axis=2), information, extent)
