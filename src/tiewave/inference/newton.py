"""Solving E[statistics] = observed by damped Newton steps on batches of simulations.

Batches are small while the solution is far. Near it they grow, and are pooled, until the Monte Carlo error
is small and a fresh batch confirms the fit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tiewave.inference.degeneracy import NoSolution, require_independent, require_interior
from tiewave.inference.estimate import Array
from tiewave.inference.moments import Equations, Moments, pooled, whitener

MOST_T_RATIO, MOST_RATIO = 0.1, 0.25
# Monte Carlo errors to reach: of the t-ratios (their 4-norm, as the more there are, the likelier that one
# strays), of the overall ratio, of each estimate in standard errors, and of each standard error (a basic
# rate's may be less precise) as a share of itself.
_T_ERROR, _RATIO_ERROR, _ESTIMATE_ERROR = 0.033, 0.11, 0.03
_SE_ERROR, _RATE_SE_ERROR = 0.06, 0.09
# The most that is spent on standard errors alone: this many random choices, within a range of simulations.
_STEPS_FOR_SE, _DRAWS_FOR_SE = 1e9, (2000, 6000)
_LARGEST_LOG_STEP = 0.6
_MOST_ROUNDS, _PATIENCE = 80, 8
_DRAWS_WITHOUT_SEARCH = 2000


@dataclass(frozen=True, eq=False)
class Batch:
    moments: Moments
    deviations: Array  # (draws, all parameters)
    steps: float  # random choices per simulation


@dataclass(frozen=True, eq=False)
class Task:
    """Arrays run over all parameters. `sample(theta, size)` gives None where theta cannot be simulated."""

    sample: Callable[[Array, int], Batch | None]
    start: Array
    free: NDArray[np.bool_]
    ceilings: Array  # finite for a log rate, which has no solution if it passes that
    report: Callable[[str, float, Array], None]


@dataclass(frozen=True, eq=False)
class Solution:
    theta: Array
    equations: Equations  # at theta, from all the batches near it
    check: Equations  # from the last batch alone
    simulations: int


def has_converged(check: Equations) -> bool:
    return bool(np.abs(check.t_ratios).max(initial=0) < MOST_T_RATIO and check.ratio < MOST_RATIO)


def require_identified(moments: Moments, free: NDArray[np.bool_]) -> None:
    block, deviation = np.ix_(free, free), moments.deviation[free]
    require_independent(moments.information[block])
    require_independent(moments.covariance[block] + np.outer(deviation, deviation))


def _needed(equations: Equations, is_rate: NDArray[np.bool_], steps: float) -> float:
    """How many simulations near the solution give the precision that we want."""
    shortfall = max(
        np.linalg.norm(np.diag(equations.residual) / np.diag(equations.covariance))
        / equations.moments.size
        / _T_ERROR**2,
        np.max(
            np.diag(equations.monte_carlo_covariance) / np.diag(equations.estimate_covariance).clip(1e-300)
        )
        / _ESTIMATE_ERROR**2,
        (equations.noise / _RATIO_ERROR) ** 2,
    )
    for_se = np.max(equations.errors_of_standard_errors() / np.where(is_rate, _RATE_SE_ERROR, _SE_ERROR)) ** 2
    size, most_for_se = equations.moments.size, np.clip(_STEPS_FOR_SE / max(steps, 1), *_DRAWS_FOR_SE)
    return float(max(600, shortfall * size, min(for_se * size, most_for_se)))


def _step(equations: Equations, radius: float, is_rate: NDArray[np.bool_]) -> tuple[Array, float]:
    """The step, and its length in the metric of the scores' covariance.

    Whitened on both sides, the Jacobian holds correlations between statistics and their own scores, so it
    is near a positive diagonal. Adding a multiple of the identity tames its noise, and turns a step that is
    too long towards the safe direction of moving each parameter against its own deviation.
    """
    to_parameters = whitener(equations.information).T
    slopes = equations.whitener @ equations.jacobian @ to_parameters
    deviation = equations.whitener @ equations.deviation
    damping = equations.moments.positions.shape[1] / equations.moments.size / 2
    # An eigenvalue that noise has made negative would send the step the wrong way.
    damping += 1.5 * max(0.0, -np.linalg.eigvals(slopes).real.min())
    while True:
        whitened = -np.linalg.solve(slopes + damping * np.eye(len(slopes)), deviation)
        step, length = to_parameters @ whitened, float(np.linalg.norm(whitened))
        if length <= radius and np.abs(step[is_rate]).max(initial=0) <= 3 * _LARGEST_LOG_STEP:
            return np.where(is_rate, step.clip(-_LARGEST_LOG_STEP, _LARGEST_LOG_STEP), step), length
        damping = 1.25 * damping + 0.005


@dataclass
class _Search:
    task: Task
    history: list[tuple[Array, Moments]] = field(default_factory=list)
    simulations: int = 0

    def sample(self, theta: Array, size: int) -> Batch | None:
        self.simulations += size
        return self.task.sample(theta, size)

    def pool(self, theta: Array, latest: Equations) -> Equations:
        """Earlier batches count less the further off they lie, and the worse they foretell the latest one."""
        free, count = self.task.free, self.task.free.sum()
        shifts = np.array([(theta - at)[free] for at, _ in self.history])
        # In standard errors, with an allowance for the many small differences of a large model.
        distances = (
            np.linalg.norm(shifts @ (latest.whitener @ latest.jacobian).T, axis=1)
            / max(1, count / 10) ** 0.25
        )
        mean_biases, slope_biases = 0.15 * distances**2, 0.04 * distances
        jacobian = pooled(self.history, theta, mean_biases, slope_biases).jacobian[np.ix_(free, free)]
        carried = [moments.deviation[free] for _, moments in self.history] + shifts @ jacobian.T
        misses = np.sum(((carried - carried[-1]) @ latest.whitener.T) ** 2, axis=1)
        chance = latest.noise**2 * (
            1 + latest.moments.size / np.array([moments.size for _, moments in self.history])
        )
        excess = np.sqrt(np.maximum(0, misses - chance * (1 + 4 * np.sqrt(2 / count))))
        return Equations(
            pooled(self.history, theta, mean_biases + excess, slope_biases + 0.25 * excess), free
        )

    def moved(self, theta: Array, step: Array) -> Array:
        theta = theta.copy()
        theta[self.task.free] += step
        return np.minimum(theta, self.task.ceilings)

    def run(self, rough: bool) -> Solution:
        task, free = self.task, self.task.free
        is_rate = np.isfinite(task.ceilings[free])
        theta, first_size = task.start, pilot_size(free, task.ceilings)
        size = first_size if free.any() else _DRAWS_WITHOUT_SEARCH
        if (batch := self.sample(theta, size)) is None:
            raise NoSolution("runaway", np.array([], np.intp))
        if not free.any():  # the caller still needs the moments, as of a conditioning variable's times
            equations = Equations(batch.moments, free)
            return Solution(theta, equations, equations, size)
        require_identified(batch.moments, free)
        radius, pushes, ratios = 0.4 * math.sqrt(batch.steps), np.zeros(len(theta)), []
        for _ in range(_MOST_ROUNDS):
            check = Equations(batch.moments, free)
            self.history.append((theta, batch.moments))
            equations = self.pool(theta, check)
            task.report(f"{self.simulations:,} simulations", check.ratio, theta)
            if check.ratio < 3:
                require_interior(batch.deviations[:, free])
            needed, have = _needed(equations, is_rate, batch.steps), equations.moments.size
            grown = size > first_size
            if (have >= needed and has_converged(check)) or (rough and grown and equations.ratio < 1):
                theta = self.moved(theta, _step(equations, radius, is_rate)[0])
                return Solution(theta, self.pool(theta, equations), check, self.simulations)
            pushes = (pushes + 1) * (theta >= task.ceilings)
            if pushes.max() >= 4:
                raise NoSolution("unbounded", np.flatnonzero(pushes[free] >= 4))
            ratios += [max(equations.ratio, 0.02)] * grown
            if _has_stalled(ratios):
                break
            if equations.ratio < 2 * check.noise + 0.3:
                size = max(_next_size(have, needed), first_size + 1)
            if grown and equations.ratio > MOST_RATIO + 3 * check.noise:  # not yet worth a large batch
                size = min(size, max(first_size + 1, int(needed / 5)))
            theta, batch, radius = self.advance(theta, equations, check, size, radius)
        raise self.drift(is_rate)

    def drift(self, is_rate: NDArray[np.bool_]) -> NoSolution:
        """Blame the parameters that moved most while the fit got no better."""
        (before, moments), (after, _) = self.history[-min(len(self.history), _PATIENCE + 1)], self.history[-1]
        moved = ((after - before) * np.sqrt(np.diag(moments.information)))[self.task.free]
        most = np.abs(moved).argmax()
        if is_rate[most] and moved[most] > 0:
            return NoSolution("unbounded", np.array([most]))
        return NoSolution("wandering", np.flatnonzero(np.abs(moved) >= 0.6 * abs(moved[most])))

    def advance(
        self, theta: Array, equations: Equations, latest: Equations, size: int, radius: float
    ) -> tuple[Array, Batch, float]:
        """Take a step that does not make things clearly worse; gives the new point, its batch and radius."""
        is_rate = np.isfinite(self.task.ceilings[self.task.free])
        before = max(equations.ratio, float(np.linalg.norm(equations.whitener @ latest.deviation)))
        for attempt in range(12):
            step, length = _step(equations, radius, is_rate)
            if (batch := self.sample(trial := self.moved(theta, step), size)) is not None:
                after = Equations(batch.moments, self.task.free)
                # By the old spread, which catches explosions; and by the new, which catches collapses.
                ratio = max(float(np.linalg.norm(equations.whitener @ after.deviation)), after.ratio / 2)
                if ratio < before + 2 * min(after.noise, 1) + 0.1 * attempt:
                    return trial, batch, radius if attempt else max(radius, 1.5 * length)
            radius = max(length / 2.5, 0.1)
        raise NoSolution("runaway", np.array([np.abs(equations.t_ratios).argmax()]))


def pilot_size(free: NDArray[np.bool_], ceilings: Array) -> int:
    return 24 + 2 * int((free & np.isinf(ceilings)).sum())


def _has_stalled(ratios: list[float]) -> bool:
    """Of the rounds since the batches grew."""
    recent, earlier = ratios[-_PATIENCE:], ratios[:-_PATIENCE]
    return bool(earlier) and min(recent) > 0.85 * min(earlier)


def _next_size(have: float, needed: float) -> int:
    """Grow fourfold; then finish in two batches, so that the last is simulated close to the solution."""
    if have < needed / 12:
        return int(4 * have)
    return int(0.5 * needed - have if have < 0.3 * needed else max(1.08 * needed - have, 0.45 * needed))


def solve(task: Task, rough: bool = False) -> Solution:
    """`rough` stops within a standard error. Raises NoSolution, whose culprits count the free parameters."""
    return _Search(task).run(rough)
