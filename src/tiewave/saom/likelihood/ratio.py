"""The log-likelihood ratio of nested fits, by path sampling."""

import math

import numpy as np

from tiewave.errors import ModelError, listing
from tiewave.inference.estimate import Array, Estimate
from tiewave.inference.workers import Workers
from tiewave.saom.likelihood.chains import Chains, Sample
from tiewave.saom.likelihood.pooling import pooled
from tiewave.saom.problem import Problem
from tiewave.saom.simulator import observed_statistics, summed

_POINTS, _FIRST_SWEEPS, _BURN_IN, _MOST_PATHS = 8, 24, 12, 40_000
_ERROR, _RELATIVE_ERROR = 0.1, 0.01  # the Monte Carlo error to reach: whichever is larger


def _embedded(problem: Problem, smaller: Problem, params: Array) -> Array:
    """The smaller model's parameters as values of the larger one's."""
    places = {parameter.identity: k for k, parameter in enumerate(problem.parameters)}
    statistics, own = (summed(each, observed_statistics(each)) for each in (problem, smaller))
    values, clashes = np.zeros(len(places)), []
    for parameter, value, statistic in zip(smaller.parameters, params, own, strict=True):
        place = places.get(parameter.identity)
        if place is not None and np.isclose(statistics[place], statistic):
            values[place] = value
        elif value != 0:
            clashes.append(parameter.label)
    if clashes:
        raise ModelError(
            f"The two models are not nested: the larger lacks {listing(clashes)}, or has other data for it."
        )
    return values


def likelihood_ratio(
    problem: Problem,
    estimate: Estimate,
    smaller_problem: Problem,
    smaller_estimate: Estimate,
    seed: int,
    workers: Workers,
) -> tuple[float, float]:
    """The larger fit's log-likelihood minus the smaller's, and the Monte Carlo error of that.

    It is the integral of the observed-data score along the line between the two, at Gauss-Legendre points.
    """
    first, last = _embedded(problem, smaller_problem, smaller_estimate.params), estimate.params
    logged = problem.is_basic & (last > 0)
    line = last - first
    line[logged] = np.log(last[logged] / first[logged])
    shares, weights = np.polynomial.legendre.leggauss(_POINTS)
    shares, weights = (shares + 1) / 2, weights / 2
    chains, samples = Chains(problem, seed, workers), [list[Sample]() for _ in shares]
    order, sweeps, paths = np.arange(_POINTS), _FIRST_SWEEPS, 0
    chains.run(first, _BURN_IN)
    while True:
        for k in order:
            params = np.where(logged, first * np.exp(shares[k] * line * logged), first + shares[k] * line)
            chains.run(params, _BURN_IN)
            samples[k].append(chains.run(params, math.ceil(sweeps * weights[k] / weights.min() / 2)))
        pools = [pooled(problem, at_point) for at_point in samples]
        difference = float(weights @ [pool.score @ line for pool in pools])
        error = math.sqrt(weights**2 @ [line @ pool.error @ line for pool in pools])
        paths = sum(pool.size for pool in pools)
        needed = paths * (error / max(_ERROR, _RELATIVE_ERROR * abs(difference))) ** 2
        needed = min(max(needed, 2 * chains.cheap_size(last)), _MOST_PATHS)
        if paths >= needed:
            return difference, error
        per_sweep = chains.copies * weights.sum() / weights.min() / 2
        order, sweeps = order[::-1], max(math.ceil((1.1 * needed - paths) / per_sweep), _FIRST_SWEEPS)
