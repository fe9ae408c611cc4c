"""Runs of the sampler over all blocks, as tasks of plain data that give the same answer wherever they run."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tiewave.ergm.engine import Engine, sweep
from tiewave.ergm.frames import Pairs
from tiewave.ergm.sampler import INFORMED
from tiewave.ergm.specification import Specification
from tiewave.errors import ConvergenceError
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers
from tiewave.limits import MAX_SIMULATED_TIES

T = TypeVar("T")
State = Sequence[Pairs]  # each block's ties


@dataclass(frozen=True, eq=False)
class Task:
    """`draws` draws, `gap` sweeps apart, after `burn` that are dropped."""

    params: Array
    state: State
    moving: Sequence[float]  # for each block, the ties that size a sweep
    key: int
    draws: int
    gap: float
    burn: int = 0
    mode: int = INFORMED
    guarded: bool = False  # stop if the network grows far denser than the data
    by_block: bool = False
    keep: bool = False


@dataclass(frozen=True, eq=False)
class Run:
    statistics: Array  # (draws, columns), or (blocks, draws, columns)
    state: State
    moving: Sequence[float]
    networks: Sequence[Sequence[Pairs]]  # by block and draw, if kept


class RunawayError(Exception):
    """A chain's network grew past its limit. The argument is how far each statistic had moved."""


class Runner:
    """Lends out engines, which are built once per thread; a copy sent to another process builds its own."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.cancelled = threading.Event()
        self._idle: list[list[Engine]] = []
        blocks = specification.blocks
        self.observed_state = [block.ties for block in blocks]
        self.observed_moving = [float(block.moving) for block in blocks]
        ties = max(len(b.ties) * b.frame.dyads // max(b.frame.dyads - len(b.missing), 1) for b in blocks)
        self._most_ties = {True: 4 * ties + 100, False: max(10 * ties, MAX_SIMULATED_TIES)}

    def __reduce__(self) -> Any:
        return Runner, (self.specification,)

    @contextmanager
    def engines(self) -> Iterator[list[Engine]]:
        try:
            engines = self._idle.pop()
        except IndexError:
            engines = [Engine(block) for block in self.specification.blocks]
        try:
            yield engines
        finally:
            self._idle.append(engines)

    def map(
        self, workers: Workers, function: Callable[["Runner", Any], T], tasks: Iterable[Any]
    ) -> Iterator[T]:
        """`function(self, task)` for each task. On Ctrl-C, those that are running stop too."""
        try:
            yield from workers.map(partial(function, self), tasks)
        except (KeyboardInterrupt, GeneratorExit):
            self.cancelled.set()
            raise

    def observed(self, params: Array) -> Array:
        """The observed statistics by block, at the decays in `params`. A missing tie counts as absent."""
        with self.engines() as engines:
            return np.array([engine.load(params, engine.block.ties) for engine in engines])

    def bare(self, params: Array) -> Array:
        """The statistics when only the held ties are there."""
        with self.engines() as engines:
            return np.sum([engine.load(params, engine.block.held_ties) for engine in engines], axis=0)

    def steps(self, mode: int, moving: Sequence[float]) -> float:
        """The steps in one sweep of all blocks."""
        return sum(
            sweep(block, mode, ties) for block, ties in zip(self.specification.blocks, moving, strict=True)
        )

    def filled(self, runs: Sequence[Run]) -> bool:
        """Whether these chains have tied most of the pairs that the data leave untied."""
        blocks = self.specification.blocks
        untied = sum(block.observations - len(block.ties) + len(block.held_ties) for block in blocks)
        possible = sum(len(block.ties) + len(block.missing) for block in blocks)
        return bool(np.mean([sum(map(len, run.state)) for run in runs]) > possible + untied / 2 + 50)

    def run(self, task: Task) -> Run:
        with self.engines() as engines:
            return self.run_on(engines, task)

    def run_on(self, engines: Sequence[Engine], task: Task) -> Run:
        weights = self.specification.weights(task.params)
        length = task.burn + task.draws
        out = np.zeros((len(engines) if task.by_block else 1, length, len(weights)))
        networks: list[list[Pairs]] = [[] for _ in engines]
        for k, engine in enumerate(engines):
            if task.mode == INFORMED:
                engine.tune(weights * self.specification.independent, task.moving[k])
            first = engine.load(task.params, task.state[k], task.key, k).copy()
            chain = engine.chain
            chain.weights, chain.mode, chain.most_ties = weights, task.mode, self._most_ties[task.guarded]
            gap = max(round(task.gap * sweep(engine.block, task.mode, task.moving[k])), 1)
            for draw in range(task.burn + 1, length + 1) if task.keep else [length]:
                if not engine.advance(draw * gap, gap, out[k * task.by_block], self.cancelled):
                    raise RunawayError(chain.statistics - first)
                networks[k].append(engine.ties())
        statistics = out[:, task.burn :] if task.by_block else out[0, task.burn :]
        state, moving = [drawn[-1] for drawn in networks], [engine.moving for engine in engines]
        return Run(statistics, state, moving, networks if task.keep else ())


def degeneracy(
    specification: Specification, blame: Array, symptom: str, advice: str = ""
) -> ConvergenceError:
    """The error that names the dyad-dependent term with the largest `blame`."""
    suspects = ~specification.independent & ~specification.decays
    suspects[specification.count :] = False
    label = specification.labels[int(np.argmax(np.where(suspects, blame, -np.inf)))]
    return ConvergenceError(
        f"The model is degenerate, or nearly so, and {label} is the likeliest cause: {symptom}. "
        "Replace a count of triangles by gwesp(0.5, fixed=TRUE) and one of stars by "
        "gwdegree(0.5, fixed=TRUE); give a weighted term a smaller, fixed decay; "
        f"or add attributes that explain the clustering.{advice}",
        culprits=(label,),
    )
