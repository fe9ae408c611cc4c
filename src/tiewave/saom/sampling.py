"""The simulator as an estimator sees it: parameters in, moments out."""

import numpy as np

from tiewave.errors import ModelError
from tiewave.inference.estimate import Array
from tiewave.inference.moments import moments_of
from tiewave.inference.newton import Batch
from tiewave.inference.workers import Workers
from tiewave.kernels.streams import stream_key
from tiewave.saom.problem import Problem
from tiewave.saom.simulator import Request, RunawayError, Sample, observed_statistics, simulate_all, summed


class Sampler:
    """`theta` has the logs of the basic rates.

    When a variable conditions, only the ratios of rates matter: its own rate is `held` at 1, the others are
    relative to it, and the place of its statistic is taken by the time that the period needed at that rate.
    """

    def __init__(
        self, problem: Problem, start: Array, condition: str | None, seed: int, workers: Workers
    ) -> None:
        self.problem, self.condition, self.workers = problem, condition, workers
        self.key, self.drawn = stream_key(seed, 1), 0
        self.observed = observed_statistics(problem)
        self.failure = ""
        self.column = problem.variables.index(condition) if condition else 0
        self.rates = problem.positions[:, : len(problem.variables)]
        self.timed = np.array([bool(condition and period[condition].distance) for period in problem.periods])
        self.held = self.rates[self.timed, self.column]
        if any(problem.parameters[k].fixed for k in self.rates[self.timed].ravel()):
            raise ModelError("A basic rate cannot be fixed in a conditional fit. Use conditional=False.")
        self.observed[self.timed, self.column] = 0
        self.free = np.isnan(problem.fixed_values)
        self.free[self.held] = False
        # Pairs meet at the square of their rate. `pace` speeds a period up, so that it lasts about 1.
        self.powers = np.array([0.5 if problem.is_pairwise(name) else 1.0 for name in problem.variables])
        self.pace = np.where(
            self.timed, start[self.rates[:, self.column]] ** (1 / self.powers[self.column]), 1.0
        )

    def speeds(self) -> Array:
        """What multiplies each relative rate to give the rate."""
        speeds = np.ones(len(self.free))
        speeds[self.rates] = self.pace[:, None] ** self.powers
        return speeds

    def theta(self, params: Array) -> Array:
        relative = params / self.speeds()
        return np.where(self.problem.is_basic, np.log(np.maximum(relative, 1e-300)), params)

    def params(self, theta: Array) -> Array:
        params = np.where(self.problem.is_basic, np.exp(theta.clip(max=100)) * self.speeds(), theta)
        return np.where(np.isnan(self.problem.fixed_values), params, self.problem.fixed_values)

    def request(self, theta: Array, **options: object) -> Request:
        return Request(self.problem, self.params(theta), self.key, self.condition, guarded=True, **options)  # type: ignore[arg-type]

    def deviations(self, samples: list[Sample]) -> list[Array]:
        """Per period, simulated minus observed statistics."""
        deviations = [
            sample.statistics - observed for sample, observed in zip(samples, self.observed, strict=True)
        ]
        for number in np.flatnonzero(self.timed):
            deviations[number][:, self.column] = samples[number].durations * self.pace[number]
        return deviations

    def __call__(self, theta: Array, size: int) -> Batch | None:
        self.drawn += size
        try:
            samples = simulate_all(self.request(theta, scoring=True), size, self.workers, self.drawn - size)
        except RunawayError as error:
            self.failure = str(error)
            return None
        deviations = self.deviations(samples)
        moments = moments_of(self.problem.positions, deviations, [sample.scores for sample in samples])
        self.pace = np.where(self.timed, [part[:, self.column].mean() for part in deviations], 1.0)
        return Batch(
            moments, summed(self.problem, deviations), sum(sample.steps for sample in samples) / size
        )
