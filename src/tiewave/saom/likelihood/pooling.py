"""What sampled paths say about the observed-data likelihood, and how precisely."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tiewave.inference.estimate import Array
from tiewave.saom.likelihood.chains import Sample
from tiewave.saom.problem import Problem

_FEWEST_BLOCKS = 24
_TIMES_PER_BLOCK = 8  # autocorrelation times


def _over_all(problem: Problem, by_period: Array) -> Array:
    """Add up matrices over each period's own parameters into one over all parameters."""
    total = np.zeros((len(problem.parameters),) * 2)
    np.add.at(total, (problem.positions[:, :, None], problem.positions[:, None, :]), by_period)
    return total


def _products(series: Array) -> Array:
    """By period, summed over chains and time."""
    flat = series.reshape(len(series), -1, series.shape[-1])
    return flat.transpose(0, 2, 1) @ flat


def _block_means(series: Array, length: int) -> Array:
    periods, copies, sweeps, count = series.shape
    return series[:, :, sweeps % length :].reshape(periods, copies, -1, length, count).mean(axis=3)


@dataclass(frozen=True, eq=False)
class Pool:
    """Samples taken at nearly the same parameters. Arrays run over all parameters, basic rates as logs."""

    problem: Problem
    size: int  # paths per period
    score: Array  # the mean complete-data score, which is the observed-data score
    complete: Array  # the complete-data information
    missing: Array  # the covariance of the complete-data score, which is the missing information
    error: Array  # the Monte Carlo covariance of `score`
    autocorrelation_time: float  # in sweeps, of the slowest score
    deviations: Array  # of the scores from their sample's mean: (periods, copies, sweeps, own parameters)
    block: int  # sweeps, enough for block means to be nearly independent

    @property
    def observed(self) -> Array:
        """The observed-data information, by the missing-information principle."""
        return self.complete - self.missing

    def errors_of_variances(self, covariance: Array) -> Array:
        """Monte Carlo errors of the diagonal of `covariance`, the inverse of `observed`."""
        variance = np.zeros(len(covariance))
        for positions, deviations in zip(self.problem.positions, self.deviations, strict=True):
            squares = _block_means((deviations @ covariance[positions])[None] ** 2, self.block)
            variance += squares.var(axis=(0, 1, 2)) * self.block / self.size
        return np.sqrt(variance)


def pooled(problem: Problem, samples: Sequence[Sample]) -> Pool:
    """Monte Carlo errors come from block means, with blocks as long as the measured autocorrelation needs."""
    means = [sample.scores.mean(axis=(1, 2), keepdims=True) for sample in samples]
    deviations = np.concatenate([s.scores - mean for s, mean in zip(samples, means, strict=True)], axis=2)
    size = deviations.shape[1] * deviations.shape[2]
    score = np.zeros(len(problem.parameters))
    np.add.at(score, problem.positions, sum(sample.scores.sum(axis=(1, 2)) for sample in samples) / size)
    spread = _over_all(problem, _products(deviations)) / size
    varies, block = np.diag(spread) > 1e-18, 1
    while True:
        blocks = _block_means(deviations, block)
        freedom = max(blocks.shape[1] * blocks.shape[2] - len(samples), 1)
        long_run = _over_all(problem, _products(blocks)) * block / freedom
        time = float(np.max(np.diag(long_run)[varies] / np.diag(spread)[varies], initial=1))
        longest = min(size // _FEWEST_BLOCKS, deviations.shape[2])
        if block >= _TIMES_PER_BLOCK * time or 2 * block > longest:
            break
        block *= 2
    # Blocks miss the long, low tail of the autocorrelation: about this much, as measured on long chains.
    long_run *= 1 + min(2 * time / block, 1)
    complete = _over_all(problem, np.sum([sample.information for sample in samples], axis=0)) / size
    # Centring each sample on its own mean took that mean's variance out of the spread.
    missing = spread + long_run * len(samples) / size
    return Pool(problem, size, score, complete, missing, long_run / size, time, deviations, block)
