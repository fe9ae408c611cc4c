"""Choosing the estimator and its standard errors."""

import warnings

import numpy as np

from tiewave.ergm.chains import Runner
from tiewave.ergm.design import Design
from tiewave.ergm.mcmle import METHOD, Search
from tiewave.ergm.pseudolikelihood import maximum_pseudolikelihood, survey
from tiewave.ergm.specification import Specification
from tiewave.ergm.start import starting_point
from tiewave.ergm.uncertainty import FEWEST_RESAMPLED, bootstrap, observed_sandwich, sandwich
from tiewave.errors import ConvergenceError, ModelError, listing
from tiewave.inference.estimate import Array, Estimate, Monitor
from tiewave.inference.workers import Workers

EXACT, PSEUDO = "exact maximum likelihood", "maximum pseudo-likelihood"
_MOST_FAILED = 0.01  # of the bootstrap replicates: more would move the ends of a 95% interval


def _check(runner: Runner, params: Array) -> None:
    specification = runner.specification
    offsets = np.array([column.offset for column in specification.columns])
    if (unset := offsets & np.isnan(specification.given)).any():
        raise ModelError(f"Give the coefficient of {specification.named(unset)} with offset=[...].")
    if not any(block.observations for block in specification.blocks):
        raise ModelError("No pair is left to model: each is missing or structural.")
    observed = runner.observed(params).sum(axis=0)
    bounds = np.arange(len(params)) >= specification.count
    # A missing tie counts as absent here, and may well be what an actor needs to reach a minimum.
    minima = np.array([label.startswith("bd(min") for label in specification.labels])
    if (broken := bounds & (observed > 0) & ~(minima & specification.has_missing)).any():
        raise ModelError(f"The observed network breaks {specification.named(broken)}. Loosen the bound.")
    if (absolute := offsets & np.isinf(specification.given)).any():
        falls, rises, _ = survey(Design(runner, params), np.zeros(len(params)))
        if (broken := absolute & np.where(specification.given < 0, falls, rises)).any():
            raise ModelError(f"The infinite {specification.named(broken)} rules out the observed network.")


def _pseudo(
    runner: Runner, start: Array, replicates: int, seed: int, workers: Workers, monitor: Monitor
) -> Estimate:
    """Without a bootstrap, a dyad-independent model has its exact covariance, and others a sandwich."""
    specification = runner.specification
    params, fit = maximum_pseudolikelihood(runner, start)
    exact, blocks = specification.independent.all(), len(specification.blocks)
    notes = []
    if specification.has_missing and not exact:
        notes.append(
            'Missing ties count as absent in other pairs\' change statistics; method="mle" avoids that.'
        )
    if specification.recipe.bounds:
        notes.append(
            'The pseudo-likelihood ignores the degree bounds, which biases it; method="mle" does not.'
        )
    if replicates and blocks >= FEWEST_RESAMPLED and fit.free.any():
        slopes = np.where(fit.free, specification.slopes(params), 1.0)
        deviations = bootstrap(fit, replicates, seed, workers, monitor) / slopes
        failed = np.isnan(deviations).any(axis=1)
        lacking = f"{failed.sum():,} of {replicates:,} resamples of the waves have no finite estimate"
        if failed.mean() <= _MOST_FAILED:
            notes.append(
                f"Intervals are percentiles of {replicates:,} resamples of the {blocks} modelled waves, "
                f"widened for their small number.{f' {lacking}, and are left out.' * bool(failed.any())}"
            )
            spread, draws = np.atleast_2d(np.cov(deviations[~failed].T)), params + deviations[~failed]
            method = f"{PSEUDO}, bootstrapped"
            count = specification.count
            return specification.estimate(
                params, fit.free, method, seed, notes, covariance=spread, replicates=draws[:, :count]
            )
        notes.append(f"There is no bootstrap, because {lacking}.")
    elif replicates:
        notes.append(
            f"There is no bootstrap: resampling fewer than {FEWEST_RESAMPLED} waves gives intervals that "
            "are too short."
        )
    if exact or not fit.free.any():
        return specification.estimate(
            params, fit.free, EXACT if exact else PSEUDO, seed, notes, covariance=fit.covariance
        )
    otherwise = " or, if the model is degenerate there, from the observed ones" * bool(replicates)
    notes.append(
        f"Standard errors are a sandwich estimate, from networks simulated at the estimate{otherwise}."
    )
    return specification.estimate(params, fit.free, PSEUDO, seed, notes)


def estimate(
    specification: Specification,
    method: str,
    start: Array,
    *,
    precision: float,
    replicates: int,
    mode: int,
    seed: int,
    workers: Workers,
    monitor: Monitor,
) -> Estimate:
    """`start` is NaN where the user gave none."""
    runner, start, given = Runner(specification), specification.padded(start), specification.given
    params = np.where(np.isnan(given), np.where(np.isnan(start), specification.neutral, start), given)
    _check(runner, params)
    if method == "mple":
        return _pseudo(runner, params, replicates, seed, workers, monitor)
    if specification.independent.all():
        return _pseudo(runner, params, 0, seed, workers, monitor)
    monitor("pseudo-likelihood")
    first = starting_point(runner, params, ~np.isnan(start))
    if not first.free.any():
        return specification.estimate(
            first.params, first.free, METHOD, seed, covariance=0 * first.information
        )
    return Search(runner, first, precision, mode, seed, workers).run(monitor)


def sandwich_covariance(specification: Specification, found: Estimate, workers: Workers) -> Array:
    """The sandwich covariance of a pseudo-likelihood estimate."""
    params, count = specification.padded(found.params), specification.count
    free = np.concatenate([~found.fixed, np.zeros(specification.recipe.bounds, bool)])
    slopes = np.where(free, specification.slopes(params), 1.0)
    try:
        covariance = sandwich(Runner(specification), params, free, found.seed, workers)
    except ConvergenceError as error:
        if "replicates" not in found.options:  # a TERGM has errors where a longer panel's bootstrap would
            raise
        warnings.warn(
            f"The model is degenerate at this estimate, most likely through {listing(error.culprits)}: "
            "networks drawn from it are nothing like the data. The standard errors come from the observed "
            "networks, and the estimates describe only each tie given all the others.",
            stacklevel=2,
        )
        covariance = observed_sandwich(Runner(specification), params, free, found.seed)
    return (covariance / np.outer(slopes, slopes))[:count, :count]
