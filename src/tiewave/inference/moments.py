"""What a batch of simulations says about the expected statistics, and about their slope in the parameters.

The statistics are sums over independent parts (periods), each with its own few parameters. Working part by
part leaves out the noise of covariances that are known to be zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tiewave.inference.estimate import Array

_DRAWS_PER_REGRESSOR = 4


@dataclass(frozen=True, eq=False)
class Moments:
    """Arrays have a row, or a matrix, per part; `positions` places a part's parameters among all of them."""

    positions: NDArray[np.intp]
    size: float  # the number of simulations that these are worth
    deviations: Array  # expected minus observed statistics
    covariances: Array  # of the statistics
    residuals: Array  # size times the Monte Carlo covariance of `deviations`
    jacobians: Array  # d E[statistic] / d parameter, a row per statistic
    informations: Array  # the covariance of the scores

    def _summed(self, parts: Array) -> Array:
        count, at = self.positions.max() + 1, self.positions
        cells = at if parts.ndim == 2 else at[:, :, None] * count + at[:, None, :]
        shape = (count,) * (parts.ndim - 1)
        return np.bincount(cells.ravel(), parts.ravel(), int(np.prod(shape))).reshape(shape).astype(float)

    def without(self, parameters: NDArray[np.intp]) -> "Moments":
        """With zeros for all that concerns these parameters."""
        kept = ~np.isin(self.positions, parameters)
        cells = kept[:, :, None] & kept[:, None, :]
        matrices = (self.covariances, self.residuals, self.jacobians, self.informations)
        return Moments(
            self.positions, self.size, self.deviations * kept, *(matrix * cells for matrix in matrices)
        )

    @cached_property
    def deviation(self) -> Array:
        return self._summed(self.deviations)

    @cached_property
    def covariance(self) -> Array:
        return self._summed(self.covariances)

    @cached_property
    def residual(self) -> Array:
        return self._summed(self.residuals)

    @cached_property
    def jacobian(self) -> Array:
        return self._summed(self.jacobians)

    @cached_property
    def information(self) -> Array:
        return self._summed(self.informations)


def _part(deviations: Array, scores: Array) -> tuple[Array, ...]:
    """Scores have mean zero, so they are control variates; and the Jacobian is Cov(statistics, scores).

    `scores` is (draws, stretches, parameters and then any further control variates). Those of different
    stretches of time are uncorrelated.
    """
    (size, stretches, count), own = scores.shape, deviations.shape[1]
    if size < 2 * _DRAWS_PER_REGRESSOR * stretches * count:
        scores, stretches = scores.sum(axis=1, keepdims=True), 1
    mean, regressors = deviations.mean(axis=0), scores.reshape(size, -1)
    centred, score_mean = deviations - mean, regressors.mean(axis=0)
    regressors = regressors - score_mean
    covariance, cross = centred.T @ centred / (size - 1), regressors.T @ centred / (size - 1)
    gram = regressors.T @ regressors / (size - 1)
    within = gram * np.kron(np.eye(stretches), np.ones((count, count)))
    information = within.reshape(stretches, count, stretches, count).sum(axis=(0, 2))[:own, :own]
    if size < _DRAWS_PER_REGRESSOR * count:
        return mean, covariance, covariance, cross[:own].T, information
    scale = np.sqrt(np.maximum(np.diag(gram), 1e-12))
    slopes = np.linalg.solve(gram / np.outer(scale, scale) + 1e-9 * np.eye(len(gram)), cross / scale[:, None])
    slopes /= scale[:, None]
    used = int((np.diag(gram) > 1e-12).sum())
    # The residual variance is underestimated by, and the mean's error raised by, the fitted slopes.
    residual = (
        (covariance - cross.T @ slopes) * (size - 1) * (size - 2) / (size - used - 1) / (size - used - 2)
    )
    jacobian = (within @ slopes).reshape(stretches, count, own).sum(axis=0)[:own].T
    return mean - score_mean @ slopes, covariance, residual, jacobian, information


def moments_of(positions: NDArray[np.intp], deviations: Sequence[Array], scores: Sequence[Array]) -> Moments:
    """From each part's simulated minus observed statistics, and its scores."""
    parts = [_part(*pair) for pair in zip(deviations, scores, strict=True)]
    return Moments(positions, len(deviations[0]), *map(np.array, zip(*parts, strict=True)))


def pooled(
    batches: Sequence[tuple[Array, Moments]], at: Array, mean_biases: Array, slope_biases: Array
) -> Moments:
    """What batches simulated elsewhere say about the point `at`, carried there along the Jacobian.

    A batch counts by its size, until its bias matters more: in standard deviations, for means and for slopes.
    """
    sizes = np.array([moments.size for _, moments in batches])

    def shares(bias: Array) -> Array:
        weights = 1 / (1 / sizes + bias**2)
        return weights / weights.sum()

    def average(name: str, share: Array) -> Array:
        return np.tensordot(share, [getattr(moments, name) for _, moments in batches], axes=1)

    for_slopes, for_means = shares(slope_biases), shares(mean_biases)
    positions, jacobians = batches[0][1].positions, average("jacobians", for_slopes)
    shift = at - for_means @ [theta for theta, _ in batches]
    return Moments(
        positions,
        float(1 / (for_means**2 / sizes).sum()),
        average("deviations", for_means) + np.einsum("pij,pj->pi", jacobians, shift[positions]),
        average("covariances", for_slopes),
        average("residuals", for_means),
        jacobians,
        average("informations", for_slopes),
    )


def whitener(covariance: Array) -> Array:
    """W with W C W' = I, which keeps each coordinate as much itself as it can."""
    scale = np.sqrt(np.diag(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    return (vectors / np.sqrt(np.maximum(values, 1e-9))) @ vectors.T / scale


class Equations:
    """The moment equations of the free parameters."""

    def __init__(self, moments: Moments, free: NDArray[np.bool_]) -> None:
        self.moments, self.free, block = moments, free, np.ix_(free, free)
        self.deviation, self.jacobian = moments.deviation[free], moments.jacobian[block]
        self.residual, self.information = moments.residual[block], moments.information[block].copy()
        self.covariance = moments.covariance[block].copy()
        # What happens never to vary in a batch is given the least variance that would have shown.
        for matrix in (self.information, self.covariance):
            unseen = np.flatnonzero(np.diag(matrix) <= 1e-18)
            matrix[unseen, unseen] = np.maximum(np.diag(self.information)[unseen], 1 / moments.size)

    @cached_property
    def whitener(self) -> Array:
        return whitener(self.covariance)

    @property
    def t_ratios(self) -> Array:
        return self.deviation / np.sqrt(np.diag(self.covariance))

    @property
    def ratio(self) -> float:
        """The overall maximum convergence ratio: the largest t-ratio of any linear combination."""
        return float(np.linalg.norm(self.whitener @ self.deviation))

    @property
    def noise(self) -> float:
        """The ratio that Monte Carlo error alone would give."""
        return float(np.sqrt(abs(np.sum(self.whitener @ self.residual * self.whitener)) / self.moments.size))

    @cached_property
    def inverse(self) -> Array:
        scale = np.sqrt(np.diag(self.information))
        return np.linalg.pinv(self.whitener @ self.jacobian / scale) @ self.whitener / scale[:, None]

    @cached_property
    def estimate_covariance(self) -> Array:
        return self.inverse @ self.covariance @ self.inverse.T

    @cached_property
    def monte_carlo_covariance(self) -> Array:
        return self.inverse @ self.residual @ self.inverse.T / self.moments.size

    def errors_of_standard_errors(self) -> Array:
        """Each standard error's relative Monte Carlo error, which is nearly all due to the Jacobian."""
        rows, columns = np.zeros((2, len(self.deviation), len(self.free)))
        rows[:, self.free], columns[:, self.free] = self.inverse, self.estimate_covariance
        variance = np.zeros(len(rows))
        moments = self.moments
        for at, residual, information in zip(
            moments.positions, moments.residuals, moments.informations, strict=True
        ):
            a, v = rows[:, at], columns[:, at]
            variance += np.sum(a @ residual * a, axis=1) * np.sum(v @ information * v, axis=1)
        return np.sqrt(abs(variance) / moments.size) / np.maximum(np.diag(self.estimate_covariance), 1e-300)
