"""Fitting by maximum likelihood: stochastic approximation on the complete-data score.

Each round samples paths at the current parameters and takes a Newton step. Rounds near the solution are
pooled, and grow until the measured Monte Carlo error is small.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.errors import ModelError
from tiewave.inference.degeneracy import NoSolution, require_independent
from tiewave.inference.estimate import Array, Estimate, Monitor
from tiewave.inference.newton import MOST_RATIO, MOST_T_RATIO
from tiewave.inference.workers import Workers
from tiewave.saom.estimation import (
    estimate_of,
    no_solution,
    rate_ceilings,
    require_change,
    rough_estimate,
    vague_note,
)
from tiewave.saom.likelihood.chains import Chains, Sample, require_support
from tiewave.saom.likelihood.pooling import Pool, pooled
from tiewave.saom.problem import Problem
from tiewave.saom.starting import starting_values

# Monte Carlo errors to reach: of each estimate in standard errors, of the convergence ratio, and of each
# standard error (a basic rate's may be less precise) as a share of itself.
_ESTIMATE_ERROR, _RATIO_ERROR, _SE_ERROR, _RATE_SE_ERROR = 0.1, 0.2, 0.07, 0.15
# A fit gives up after this much work, but within this range of paths per period. From the share `_ENOUGH` of
# that on, it accepts ever larger errors, up to `_TOLERATED` times those above.
_MOST_WORK, _MOST_PATHS, _ENOUGH, _TOLERATED = 2e8, (8000, 40_000), 0.15, 2.0
_PATHS_PER_PARAMETER = 150  # at least, since the noise in the convergence ratio grows with their number
_VAGUE_RATE, _VAGUE_ERROR = 0.5, 0.2  # the standard error of its log, and that one's relative error
_FIRST_SIZE, _MOST_ROUNDS, _LARGEST_ROUND = 48, 90, 0.05
# Steps and standard errors are also measured by how much they can change an objective function or a log rate.
_LARGEST_STEP, _LARGEST_RATE_STEP, _SETTLED_STEP, _DECISIVE, _FLAT = 2.0, 0.5, 0.25, 25.0, 300.0
_NEAR, _FAR, _PULL, _PAST = 0.5, 1.0, 0.2, 0.2  # standard errors; see `keep_near` and `counterweight`


@dataclass(frozen=True, eq=False)
class _Reading:
    """What a pool says about the free parameters."""

    pool: Pool
    step: Array  # to the solution, from the mean of the pooled samples' parameters
    covariance: Array
    mcse: Array
    t_ratios: Array
    ratio: float
    ratio_error: float
    se_errors: Array  # as shares
    shortfall: Array  # by parameter: its Monte Carlo errors over what they should be
    is_maximum: bool

    @property
    def se(self) -> Array:
        return np.sqrt(np.diag(self.covariance))


def _magnitude(complete: Array) -> tuple[Array, Array]:
    """Far from the solution the complete information need not be positive; its magnitude serves as the unit.
    Gives that matrix, and a root of its inverse."""
    scale = np.sqrt(abs(np.diag(complete)))[:, None] + 1e-150
    sizes, axes = np.linalg.eigh(complete / scale / scale.T)
    roots = np.sqrt(abs(sizes) + 1e-12)
    return (root := axes * roots * scale) @ root.T, axes / roots / scale


def _read(pool: Pool, free: NDArray[np.bool_]) -> _Reading:
    cells = np.ix_(free, free)
    score, complete, missing, error = (
        pool.score[free],
        pool.complete[cells],
        pool.missing[cells],
        pool.error[cells],
    )
    magnitude, whitener = _magnitude(complete)
    shares, axes = np.linalg.eigh(whitener.T @ pool.observed[cells] @ whitener)
    axes = whitener @ axes
    # A share that is within noise of zero would give a wild step.
    noise = np.sqrt(2 * np.sum(axes * (error @ axes), axis=0) * abs(1 - shares))
    # That noise is an upper bound, as squares decorrelate sooner; `se_errors` must be small in the end.
    is_maximum = bool((shares > noise / 2 + 1e-9).all())
    covariance = axes / (shares if is_maximum else np.maximum(abs(shares), noise + 1e-9)) @ axes.T
    variance, mcse = np.diag(covariance), np.sqrt(abs(np.diag(covariance @ error @ covariance)))
    embedded = np.zeros(pool.complete.shape)
    embedded[cells] = covariance
    se_errors = pool.errors_of_variances(embedded)[free] / variance / 2
    step = covariance @ score
    # The step's length rests on the information, which is noisy too.
    mcse = np.hypot(mcse, 2 * se_errors * step)
    # A score that no path changes has no spread to measure it by.
    spread = missing + 1e-3 * magnitude
    ratio_error = math.sqrt(abs(np.trace(np.linalg.solve(spread, error))))
    shortfall = np.maximum(
        np.maximum(mcse / np.sqrt(variance) / _ESTIMATE_ERROR, ratio_error / _RATIO_ERROR),
        se_errors / np.where(pool.problem.is_basic[free], _RATE_SE_ERROR, _SE_ERROR),
    )
    t_ratios = score / np.sqrt(np.diag(spread))
    # The estimate is made from these very paths, so the ratio there is not known to be below its noise.
    ratio = max(math.sqrt(abs(score @ np.linalg.solve(spread, score))), ratio_error)
    return _Reading(
        pool, step, covariance, mcse, t_ratios, ratio, ratio_error, se_errors, shortfall, is_maximum
    )


def _estimate(problem: Problem, seed: int, **results: Any) -> Estimate:
    return estimate_of(problem, "maximum likelihood", seed, {"method": "ml"}, **results)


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

    def params(self, theta: Array) -> Array:
        params = self.problem.fixed_values.copy()
        params[self.free] = np.exp(theta, where=self.is_rate, out=theta.copy())
        return params

    def state(self, **results: Any) -> Estimate:
        return _estimate(self.problem, self.seed, params=self.params(self.theta), **results)

    def sample(self, theta: Array, size: float, burn_in: int) -> Sample:
        stage, params = f"sampling paths ({self.paths:,} so far)", self.params(theta)
        self.monitor(stage, state=self.state())
        self.chains.run(params, burn_in)
        sample = self.chains.run(params, math.ceil(size / self.chains.copies), lambda: self.monitor(stage))
        self.paths += sample.size
        self.extent = np.maximum(self.extent, sample.extent[self.free])
        return sample

    def is_astray(self, plain: Array) -> bool:
        """Whether an effect starts far out, where the likelihood is flat and paths hardly move. A moment
        estimate can, when the likelihood has a regular maximum nearer to the `plain` values."""
        pool = pooled(self.problem, [self.sample(self.theta, 2 * self.chains.copies, 2)])
        errors = np.hypot.reduce(_magnitude(pool.complete[np.ix_(self.free, self.free)])[1], axis=1)
        far = np.minimum(abs(self.theta - plain[self.free]), errors) * self.extent > _LARGEST_STEP
        return bool(far[~self.is_rate].any())

    def search(self) -> _Reading:
        size, burn_in, pushes = float(_FIRST_SIZE), 10, np.zeros(len(self.theta))
        theta = self.theta
        for count in range(_MOST_ROUNDS):
            self.kept.append((theta, self.sample(theta, size, burn_in)))
            pool = pooled(self.problem, [sample for _, sample in self.kept])
            if count == 0:
                require_independent(_magnitude(pool.complete[np.ix_(self.free, self.free)])[0])
            reading = _read(pool, self.free)
            self.monitor(f"{self.paths:,} paths sampled", reading.ratio)
            self.move(self.centre() + reading.step)
            burn_in = min(math.ceil(2 * pool.autocorrelation_time), 50)
            self.require_bounded(reading)
            pushes = (pushes + 1) * (self.theta >= self.ceilings)
            if pushes.max() >= 3:
                raise NoSolution("unbounded", np.flatnonzero(pushes >= 3))
            fewest = self.chains.cheap_size(self.params(self.theta))
            most = float(np.clip(_MOST_WORK / self.chains.work(self.params(self.theta)).sum(), *_MOST_PATHS))
            most = max(most, _PATHS_PER_PARAMETER * len(theta))
            allowed = np.clip(math.sqrt(self.paths / (_ENOUGH * most)), 1, _TOLERATED)
            if self.has_settled(reading) and reading.shortfall.max() <= allowed and pool.size >= fewest:
                self.require_decline(reading, burn_in)
                return reading
            if self.paths >= most:
                break
            full = pool.size * reading.shortfall.max() ** 2
            needed = max(np.clip(math.sqrt(full * _ENOUGH * most), full / _TOLERATED**2, full), fewest)
            self.keep_near(reading, needed)
            size = min(self.next_size(reading, size, needed), _LARGEST_ROUND * most)
            theta = self.counterweight(reading, size)
        raise NoSolution("wandering", np.array([(reading.se * self.extent * reading.shortfall).argmax()]))

    def centre(self) -> Array:
        thetas, samples = zip(*self.kept, strict=True)
        return np.average(thetas, 0, [sample.size for sample in samples])

    def counterweight(self, reading: _Reading, size: float) -> Array:
        """Where to sample next: a little past the solution, so that the pool comes to be centred on it."""
        if not self.kept or not reading.is_maximum:
            return self.theta
        past = (self.theta - self.centre()) * sum(sample.size for _, sample in self.kept) / size
        unit = np.minimum(reading.se, 1 / self.extent)
        return self.theta + past / max((abs(past) / unit).max() / _PAST, 1)

    def has_settled(self, reading: _Reading) -> bool:
        return bool(
            reading.is_maximum
            and (abs(reading.step) < _SETTLED_STEP * np.minimum(reading.se, 1 / self.extent)).all()
            and reading.ratio < MOST_RATIO
            and abs(reading.t_ratios).max() < MOST_T_RATIO
        )

    def require_bounded(self, reading: _Reading) -> None:
        """The likelihood is flat in an effect, or still rises where that effect decides every choice."""
        outward = ~self.is_rate & (reading.step * self.theta > 0)
        decides = outward & (np.minimum(abs(self.theta), reading.se) * self.extent > _DECISIVE)
        flat = decides | (reading.se * self.extent > _FLAT)
        if flat.any() and abs(reading.step / reading.se).max() < 1:
            raise NoSolution("boundary", np.flatnonzero(flat))

    def require_decline(self, reading: _Reading, burn_in: int) -> None:
        """As a rate grows, the likelihood levels off, and noise can make a maximum of that. So where a rate
        is vague, the profile likelihood must be seen to fall beyond the estimate."""
        vague = np.flatnonzero(
            self.is_rate & ((reading.se > _VAGUE_RATE) | (reading.se_errors > _VAGUE_ERROR))
        )
        if not len(vague):
            return
        columns = reading.covariance[:, vague]
        profile = np.linalg.solve(columns[vague], columns.T)
        beyond, samples = self.theta + np.minimum(reading.se[vague], _LARGEST_RATE_STEP) @ profile, []
        for share in (0.25, 0.75, 2.0):
            samples.append(self.sample(beyond, share * reading.pool.size, burn_in))
            pool = pooled(self.problem, samples)
            slopes = profile @ pool.score[self.free]
            errors = np.sqrt(np.diag(profile @ pool.error[np.ix_(self.free, self.free)] @ profile.T))
            if (slopes < -2.5 * errors).all():
                return
        rising = (slopes > 0).any()
        raise NoSolution(
            "unbounded" if rising else "wandering", vague[slopes > (0 if rising else -2.5 * errors)]
        )

    def move(self, target: Array) -> None:
        step = target - self.theta
        lengths = abs(step) * self.extent / np.where(self.is_rate, _LARGEST_RATE_STEP, _LARGEST_STEP)
        self.theta = np.minimum(self.theta + step / max(lengths.max(), 1), self.ceilings)

    def keep_near(self, reading: _Reading, needed: float) -> None:
        """A sample stays in the pool if it was taken near the solution, or is too small to matter much."""

        def is_near(theta: Array, sample: Sample) -> bool:
            limit = np.clip(_PULL * needed / sample.size, _NEAR, _FAR) * reading.se
            return bool((abs(theta - self.theta) < np.minimum(limit, _LARGEST_STEP / 2 / self.extent)).all())

        self.kept = [entry for entry in self.kept if is_near(*entry)]

    def next_size(self, reading: _Reading, size: float, needed: float) -> float:
        """Small while steps stand out from the noise; then growing, to end near the size that is needed."""
        have = sum(sample.size for _, sample in self.kept)
        if not have:
            return size * (1.1 if reading.ratio > 2 * reading.ratio_error else 2)
        return max(min(1.05 * needed - have, 1.2 * have), 0.15 * have, _FIRST_SIZE)

    def estimate(self, reading: _Reading) -> Estimate:
        problem, free = self.problem, self.free
        slopes = np.where(self.is_rate, self.params(self.theta)[free], 1.0)
        covariance, mcse, t_ratios = (
            np.zeros((len(free),) * 2),
            np.zeros(len(free)),
            np.full(len(free), np.nan),
        )
        covariance[np.ix_(free, free)] = reading.covariance * np.outer(slopes, slopes)
        mcse[free], t_ratios[free] = reading.mcse * slopes, reading.t_ratios
        vague = np.array(problem.labels)[free][reading.shortfall > 1.5]
        return self.state(
            mcse=mcse,
            covariance=covariance,
            converged=True,
            t_ratios=t_ratios,
            convergence_ratio=reading.ratio,
            notes=(*problem.notes, *vague_note(vague)),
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

    def while_starting(stage: str, ratio: float | None = None, state: Estimate | None = None) -> None:
        """A fit that is interrupted at the moment estimate is to be resumed by maximum likelihood."""
        monitor(stage, ratio, state and _estimate(problem, seed, params=state.params))

    # A complete start, such as an interrupted fit, is not to be traded for the moment estimate.
    params = (
        starting_values(problem, start)
        if np.isfinite(start[free]).all()
        else rough_estimate(problem, start, seed, workers, while_starting)
    )
    fitting = _Fitting(problem, params, seed, workers, monitor)
    plain = starting_values(problem, np.full(len(free), np.nan))
    if fitting.is_astray(plain):
        fitting = _Fitting(problem, plain, seed, workers, monitor)
    try:
        return fitting.estimate(fitting.search())
    except NoSolution as failure:
        culprits = np.array(problem.labels)[free][failure.culprits].tolist()
        raise no_solution(failure.cause, culprits, fitting.state()) from None
