"""Fitting by maximum likelihood: stochastic approximation on the complete-data score.

Each round samples paths at the current parameters and takes a Newton step. Rounds near the solution are
pooled, and grow until the measured Monte Carlo error is small.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.errors import ModelError, listing
from tiewave.inference.degeneracy import NoSolution, require_independent
from tiewave.inference.estimate import Array, Estimate, Monitor
from tiewave.inference.newton import MOST_RATIO, MOST_T_RATIO
from tiewave.inference.workers import Workers
from tiewave.saom.estimation import no_solution, rate_ceilings, require_change, rough_estimate
from tiewave.saom.likelihood.chains import Chains, Sample, require_support
from tiewave.saom.likelihood.pooling import Pool, pooled
from tiewave.saom.problem import Problem
from tiewave.saom.starting import starting_values

# Monte Carlo errors to reach: of each estimate in standard errors, of the convergence ratio, and of each
# standard error (a basic rate's may be less precise) as a share of itself.
_ESTIMATE_ERROR, _RATIO_ERROR, _SE_ERROR, _RATE_SE_ERROR = 0.1, 0.2, 0.07, 0.15
# Past this many paths per period, errors of up to `_TOLERATED` times those are accepted, and noted.
_ENOUGH_PATHS, _MOST_PATHS, _TOLERATED = 12_000, 40_000, 3.0
_FIRST_SIZE, _MOST_ROUNDS = 48, 70
# Steps and standard errors are also measured by how much they can change an objective function or a log rate.
_LARGEST_STEP, _LARGEST_RATE_STEP, _SETTLED_STEP, _FLAT = 2.0, 0.5, 0.25, 300.0
_NEAR, _FAR, _PULL = 0.35, 1.0, 0.12  # standard errors; see `keep_near`


@dataclass(frozen=True, eq=False)
class _Reading:
    """What a pool says about the free parameters."""

    pool: Pool
    step: Array  # to the solution, from the mean of the pooled samples' parameters
    covariance: Array
    mcse: Array
    t_ratios: Array
    ratio: float
    se_errors: Array  # as shares
    shortfall: Array  # by parameter: its Monte Carlo errors over what they should be
    is_maximum: bool

    @property
    def se(self) -> Array:
        return np.sqrt(np.diag(self.covariance))


def _read(pool: Pool, free: NDArray[np.bool_]) -> _Reading:
    cells = np.ix_(free, free)
    score, complete, missing, error = (
        pool.score[free],
        pool.complete[cells],
        pool.missing[cells],
        pool.error[cells],
    )
    # Far from the solution the complete information need not be positive; its magnitude serves as the unit.
    scale = np.sqrt(abs(np.diag(complete))) + 1e-150
    sizes, axes = np.linalg.eigh(complete / np.outer(scale, scale))
    whitener = axes / np.sqrt(abs(sizes) + 1e-12) / scale[:, None]
    shares, axes = np.linalg.eigh(whitener.T @ pool.observed[cells] @ whitener)
    axes = whitener @ axes
    # A share that is within noise of zero would give a wild step.
    noise = np.sqrt(2 * np.sum(axes * (error @ axes), axis=0) * abs(1 - shares))
    covariance = axes / np.maximum(abs(shares), noise + 1e-9) @ axes.T
    variance, mcse = np.diag(covariance), np.sqrt(abs(np.diag(covariance @ error @ covariance)))
    embedded = np.zeros(pool.complete.shape)
    embedded[cells] = covariance
    se_errors = pool.errors_of_variances(embedded)[free] / variance / 2
    # A score that no path changes has no spread to measure it by.
    spread = missing + 1e-3 * np.linalg.inv(whitener @ whitener.T)
    ratio_error = math.sqrt(abs(np.trace(np.linalg.solve(spread, error))))
    shortfall = np.maximum(
        np.maximum(mcse / np.sqrt(variance) / _ESTIMATE_ERROR, ratio_error / _RATIO_ERROR),
        se_errors / np.where(pool.problem.is_basic[free], _RATE_SE_ERROR, _SE_ERROR),
    )
    t_ratios, ratio = score / np.sqrt(np.diag(spread)), math.sqrt(abs(score @ np.linalg.solve(spread, score)))
    is_maximum = bool((shares > noise).all())
    return _Reading(
        pool, covariance @ score, covariance, mcse, t_ratios, ratio, se_errors, shortfall, is_maximum
    )


class _Fitting:
    """`theta` holds the free parameters, basic rates as logs."""

    def __init__(
        self, problem: Problem, params: Array, seed: int, workers: Workers, monitor: Monitor
    ) -> None:
        self.problem, self.seed, self.monitor = problem, seed, monitor
        self.free = np.isnan(problem.fixed_values)
        self.is_rate = problem.is_basic[self.free]
        self.theta = params[self.free]
        self.theta[self.is_rate] = np.log(self.theta[self.is_rate])
        self.ceilings = np.log(np.maximum(rate_ceilings(problem), 2 * params)[self.free])
        self.chains = Chains(problem, seed, workers)
        self.kept: list[tuple[Array, Sample]] = []
        self.extent = np.where(self.is_rate, 1.0, 0.0)
        self.paths = 0

    @property
    def params(self) -> Array:
        params = self.problem.fixed_values.copy()
        params[self.free] = np.exp(self.theta, where=self.is_rate, out=self.theta.copy())
        return params

    def state(self, **results: Any) -> Estimate:
        problem, count = self.problem, len(self.free)
        unfinished = {
            "mcse": np.full(count, np.nan),
            "covariance": np.full((count, count), np.nan),
            "converged": False,
            "notes": problem.notes,
        }
        return Estimate(
            labels=problem.labels,
            names=tuple(parameter.name for parameter in problem.parameters),
            params=self.params,
            fixed=~self.free,
            method="maximum likelihood",
            seed=self.seed,
            options={"method": "ml"},
            **(unfinished | results),
        )

    def sample(self, size: float, burn_in: int) -> None:
        stage = f"sampling paths ({self.paths:,} so far)"
        self.monitor(stage, state=self.state())
        self.chains.run(self.params, burn_in)
        sample = self.chains.run(
            self.params, math.ceil(size / self.chains.copies), lambda: self.monitor(stage)
        )
        self.kept.append((self.theta, sample))
        self.paths += sample.size
        self.extent = np.maximum(self.extent, sample.extent[self.free])

    def search(self) -> _Reading:
        size, burn_in, pushes = float(_FIRST_SIZE), 10, np.zeros(len(self.theta))
        for count in range(_MOST_ROUNDS):
            self.sample(size, burn_in)
            pool = pooled(self.problem, [sample for _, sample in self.kept])
            if count == 0:
                self.require_identified(pool)
            reading = _read(pool, self.free)
            centre = np.average(
                [theta for theta, _ in self.kept], 0, [sample.size for _, sample in self.kept]
            )
            self.monitor(f"{self.paths:,} paths sampled", reading.ratio)
            allowed = _TOLERATED if self.paths >= _ENOUGH_PATHS else 1.0
            settled = reading.is_maximum and (abs(reading.step) * self.extent).max() < _SETTLED_STEP
            balanced = reading.ratio < MOST_RATIO and abs(reading.t_ratios).max() < MOST_T_RATIO
            self.move(centre + reading.step)
            if (flat := reading.se * self.extent > _FLAT).any() and abs(reading.step / reading.se).max() < 1:
                raise NoSolution("boundary", np.flatnonzero(flat))
            fewest = self.chains.cheap_size(self.params)
            if settled and balanced and reading.shortfall.max() <= allowed and pool.size >= fewest:
                return reading
            pushes = (pushes + 1) * (self.theta >= self.ceilings)
            if pushes.max() >= 3:
                raise NoSolution("unbounded", np.flatnonzero(pushes >= 3))
            if self.paths >= _MOST_PATHS:
                break
            needed = max(pool.size * reading.shortfall.max() ** 2, fewest)
            self.keep_near(reading, needed)
            size = min(self.next_size(reading, size, needed), _MOST_PATHS - self.paths + _FIRST_SIZE)
            burn_in = min(math.ceil(2 * pool.autocorrelation_time), 50)
        raise NoSolution("wandering", np.array([(reading.se * self.extent * reading.shortfall).argmax()]))

    def require_identified(self, pool: Pool) -> None:
        complete = pool.complete[np.ix_(self.free, self.free)]
        scale = np.sqrt(abs(np.diag(complete))) + 1e-150
        sizes, axes = np.linalg.eigh(complete / np.outer(scale, scale))
        require_independent(axes * abs(sizes) @ axes.T * np.outer(scale, scale))

    def move(self, target: Array) -> None:
        step = target - self.theta
        lengths = abs(step) * self.extent / np.where(self.is_rate, _LARGEST_RATE_STEP, _LARGEST_STEP)
        self.theta = np.minimum(self.theta + step / max(lengths.max(), 1), self.ceilings)

    def keep_near(self, reading: _Reading, needed: float) -> None:
        """A sample stays in the pool if it was taken near the solution, or is too small to pull it far off."""

        def is_near(theta: Array, sample: Sample) -> bool:
            limit = np.clip(_PULL * needed / sample.size, _NEAR, _FAR) * reading.se
            return bool((abs(theta - self.theta) < np.minimum(limit, _LARGEST_STEP / 2 / self.extent)).all())

        self.kept = [entry for entry in self.kept if is_near(*entry)]

    def next_size(self, reading: _Reading, size: float, needed: float) -> float:
        """Small while steps stand out from the noise; then growing, to end near the size that is needed."""
        have = sum(sample.size for _, sample in self.kept)
        if not have:
            return size * (1.1 if (abs(reading.step) > 3 * reading.mcse).any() else 2)
        return max(min(1.05 * needed - have, 1.2 * have), 0.15 * have, _FIRST_SIZE)

    def estimate(self, reading: _Reading) -> Estimate:
        problem, free = self.problem, self.free
        slopes = np.where(self.is_rate, self.params[free], 1.0)
        covariance, mcse, t_ratios = (
            np.zeros((len(free),) * 2),
            np.zeros(len(free)),
            np.full(len(free), np.nan),
        )
        covariance[np.ix_(free, free)] = reading.covariance * np.outer(slopes, slopes)
        mcse[free], t_ratios[free] = reading.mcse * slopes, reading.t_ratios
        vague = np.array(problem.labels)[free][reading.shortfall > 1.5]
        note = f"The data say little about {listing(vague)}: even the standard error is only a rough figure."
        return self.state(
            mcse=mcse,
            covariance=covariance,
            converged=True,
            t_ratios=t_ratios,
            convergence_ratio=reading.ratio,
            notes=(*problem.notes, note) if len(vague) else problem.notes,
            extras={
                "paths": np.array(self.paths),
                "autocorrelation_time": np.array(reading.pool.autocorrelation_time),
            },
        )


def fit_likelihood(problem: Problem, start: Array, seed: int, workers: Workers, monitor: Monitor) -> Estimate:
    """`start` is NaN where the user gave no value."""
    require_support(problem)
    require_change(problem)
    free = np.isnan(problem.fixed_values)
    if not free.any():
        raise ModelError("Every parameter is fixed, so there is nothing to estimate. Use simulate().")
    # A complete start, such as an interrupted fit, is not to be traded for the moment estimate.
    params = (
        starting_values(problem, start)
        if np.isfinite(start[free]).all()
        else rough_estimate(problem, start, seed, workers, monitor)
    )
    fitting = _Fitting(problem, params, seed, workers, monitor)
    try:
        return fitting.estimate(fitting.search())
    except NoSolution as failure:
        culprits = np.array(problem.labels)[free][failure.culprits].tolist()
        raise no_solution(failure.cause, culprits, fitting.state()) from None
