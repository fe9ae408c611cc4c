"""The three-phase Robbins-Monro procedure of Snijders (2001), with derivatives by finite differences."""

from dataclasses import replace

import numpy as np

from tiewave.inference.degeneracy import NoSolution, require_interior
from tiewave.inference.estimate import Array
from tiewave.inference.moments import Equations, Moments
from tiewave.inference.newton import Solution, Task, has_converged, pilot_size, require_identified
from tiewave.saom.binding import Mode
from tiewave.saom.sampling import Sampler
from tiewave.saom.simulator import RunawayError, simulate_all, summed

_FIRST_GAIN = 0.2
_SUB_PHASES = 4
_DERIVATIVE_DRAWS, _CHECK_DRAWS = 500, 2000
_LARGEST_T_RATIO = 5.0  # larger deviations are scaled down, so that one wild draw cannot derail a run
_MOST_RUNS = 5


class _Procedure:
    def __init__(self, task: Task, sampler: Sampler) -> None:
        self.task, self.sampler, self.free = task, sampler, task.free
        self.simulations = self.iterations = 0
        if (pilot := sampler(task.start, pilot_size(task.free, task.ceilings))) is None:
            raise RunawayError(sampler.failure)
        require_identified(pilot.moments, task.free)
        # A shift of this size moves a parameter's own statistic by about one standard deviation.
        self.shifts = np.minimum(2 / np.sqrt(np.diag(pilot.moments.information).clip(1e-12)), 0.5)

    def deviations(self, theta: Array, size: int, again: bool = False) -> Array:
        """(periods, draws, own parameters). `again` reuses the last call's random numbers."""
        sampler = self.sampler
        sampler.drawn += 0 if again else size
        self.simulations += size
        # The dense method lists alters in a fixed order, so common random numbers give the same choices.
        request = sampler.request(theta, mode=Mode(dense=True))
        return np.array(
            sampler.deviations(simulate_all(request, size, sampler.workers, sampler.drawn - size))
        )

    def moments(self, theta: Array, size: int) -> Moments:
        """Without derivatives."""
        draws = self.deviations(theta, size)
        require_interior(summed(self.sampler.problem, draws)[:, self.free])
        covariances = np.array([np.atleast_2d(np.cov(part.T)) for part in draws])
        nothing = np.zeros_like(covariances)
        return Moments(
            self.sampler.problem.positions,
            size,
            draws.mean(axis=1),
            covariances,
            covariances,
            nothing,
            nothing,
        )

    def with_derivatives(self, moments: Moments, theta: Array, size: int) -> Equations:
        """By central differences, as forward ones misjudge standard errors by a fifth where the expected
        statistics curve. Periods are independent, so two runs serve the same parameter of them all."""
        jacobians = np.zeros_like(moments.jacobians)
        for column, positions in enumerate(moments.positions.T):
            if self.free[positions].any():
                shift = np.zeros(len(theta))
                shift[positions] = self.shifts[positions] * self.free[positions]
                change = self.deviations(theta + shift, size) - self.deviations(
                    theta - shift, size, again=True
                )
                jacobians[:, :, column] = change.mean(axis=1) / (2 * self.shifts[positions, None])
        return Equations(replace(moments, jacobians=jacobians), self.free)

    def update(self, theta: Array, matrix: Array, deviation: Array, spread: Array) -> Array:
        theta = theta.copy()
        theta[self.free] -= matrix @ deviation / max(1, np.abs(deviation / spread).max() / _LARGEST_T_RATIO)
        return np.minimum(theta, self.task.ceilings)

    def sub_phase(self, theta: Array, number: int, inverse: Array, spread: Array) -> Array:
        """Iterate until successive deviations have stopped pointing the same way; gives the mean iterate."""
        least = 2 ** (4 * (number - 1) / 3) * (7 + self.free.sum())
        gain = _FIRST_GAIN / 2 ** (number - 1)
        visited: list[Array] = []
        previous = products = np.zeros(len(spread))
        while len(visited) < least + 200 and (len(visited) < least or products.max() >= 0):
            deviation = summed(self.sampler.problem, self.deviations(theta, 1))[0, self.free]
            products, previous = products + previous * deviation, deviation
            visited.append(theta := self.update(theta, gain * inverse, deviation, spread))
        self.iterations = len(visited)
        return np.mean(visited, axis=0)

    def run(self) -> Solution:
        theta, count = self.task.start, 7 + 3 * self.free.sum()
        for run in range(_MOST_RUNS):
            if run == 0:
                equations = self.with_derivatives(self.moments(theta, count), theta, count)
                spread = np.sqrt(np.diag(equations.covariance))
                inverse = np.diag(
                    1 / np.maximum(np.diag(equations.jacobian), spread / self.shifts[self.free] / 4)
                )
                theta = self.update(theta, _FIRST_GAIN * inverse, equations.deviation, spread)
            else:  # go on from the estimate, now with the whole Jacobian and smaller gains
                spread, inverse = np.sqrt(np.diag(equations.covariance)), equations.inverse
            for number in range(1 if run == 0 else _SUB_PHASES, _SUB_PHASES + 1 + min(run, 2)):
                self.task.report(f"run {run + 1}, phase 2.{number}", equations.ratio, theta)
                theta = self.sub_phase(theta, number, inverse, spread)
            self.task.report(f"run {run + 1}, phase 3", equations.ratio, theta)
            moments = self.moments(theta, _CHECK_DRAWS)
            converged = has_converged(Equations(moments, self.free))
            equations = self.with_derivatives(moments, theta, _DERIVATIVE_DRAWS // (1 if converged else 4))
            if converged:
                # The estimate is a mean of the last sub-phase's iterates, and only as precise as that.
                draws = self.iterations
                return Solution(
                    theta,
                    Equations(replace(equations.moments, size=draws), self.free),
                    equations,
                    self.simulations,
                )
        raise NoSolution("wandering", np.array([np.abs(equations.t_ratios).argmax()]))


def robbins_monro(task: Task, sampler: Sampler) -> Solution:
    try:
        return _Procedure(task, sampler).run()
    except RunawayError as error:
        sampler.failure = str(error)
        raise NoSolution("runaway", np.array([], np.intp)) from None
