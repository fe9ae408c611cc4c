"""Wald and score tests, from estimates and moments alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tiewave.errors import ModelError
from tiewave.inference.estimate import Array
from tiewave.inference.moments import Moments

_DEPENDENT = 1e-8  # the share of its variance below which a statistic is a combination of others


@dataclass(frozen=True)
class ChiSquare:
    statistic: float
    df: int

    @property
    def pvalue(self) -> float:
        return float(special.chdtrc(self.df, max(self.statistic, 0.0))) if self.df else np.nan


def _inverse(covariance: Array, variances: Array) -> tuple[Array, int]:
    """A generalised inverse and the rank, judged against these variances so that units do not matter."""
    scale = np.divide(1, np.sqrt(np.abs(variances)), out=np.zeros(len(variances)), where=variances > 0)
    sizes, directions = np.linalg.eigh(covariance * np.outer(scale, scale))
    kept = scale[:, None] * directions[:, sizes > _DEPENDENT]
    return kept / sizes[sizes > _DEPENDENT] @ kept.T, kept.shape[1]


def quadratic_form(deviations: Array, covariance: Array, variances: Array | None = None) -> ChiSquare:
    """d' V⁻¹ d, where redundant rows add no degree of freedom."""
    inverse, rank = _inverse(covariance, np.diag(covariance) if variances is None else variances)
    return ChiSquare(float(deviations @ inverse @ deviations) if rank else np.nan, rank)


def is_consistent(deviations: Array, covariance: Array) -> bool:
    """Whether redundant rows of a hypothesis agree with the others."""
    inverse, _ = _inverse(covariance, np.diag(covariance))
    return bool(
        np.all(np.abs(covariance @ inverse @ deviations - deviations) <= 1e-3 * np.diag(covariance) ** 0.5)
    )


class ScoreTest:
    """Neyman's C(alpha) test on the moment equations: what is left of the tested statistics' deviations
    once the estimated parameters have absorbed their share. For a likelihood it is Rao's score test."""

    def __init__(
        self, moments: Moments, estimated: Sequence[int], tested: Sequence[tuple[int, int | None]]
    ) -> None:
        """Each of `tested` is a statistic and the period in which it acts, or None for all periods."""
        statistic = np.array([*estimated, *(k for k, _ in tested)], int)
        periods = np.array([-1] * len(estimated) + [-1 if period is None else period for _, period in tested])
        size, self._first = len(statistic), len(estimated)
        self._deviations, covariance, self._jacobian = (
            np.zeros(size),
            np.zeros((size, size)),
            np.zeros((size, size)),
        )
        acting = 0
        for period, positions in enumerate(moments.positions):
            rows = np.flatnonzero(np.isin(periods, (-1, period)) & np.isin(statistic, positions))
            own, block = np.argmax(statistic[rows, None] == positions, axis=1), np.ix_(rows, rows)
            self._deviations[rows] += moments.deviations[period, own]
            covariance[block] += moments.covariances[period][np.ix_(own, own)]
            self._jacobian[block] += moments.jacobians[period][np.ix_(own, own)]
            acting = max(acting, len(set(own)))
        self._scale = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
        old, new = slice(self._first), slice(self._first, None)
        absorbed = self._solve(np.arange(self._first), self._jacobian[new, old].T, transposed=True).T
        contrast = np.hstack([-absorbed, np.eye(len(tested))])
        self._left = contrast @ self._deviations
        self._variances = np.diag(covariance)[new]
        # The inverse of a simulated covariance is too large on average, and the mean has an error of its own.
        inflation = moments.size / max(moments.size - acting - 2, 1)
        self._covariance = inflation * contrast @ covariance @ contrast.T

    def _solve(self, rows: NDArray[np.integer], right: Array, *, transposed: bool = False) -> Array:
        scale = self._scale[rows, None]
        matrix = self._jacobian[np.ix_(rows, rows)] / scale / scale.T
        try:
            return np.linalg.solve(matrix.T if transposed else matrix, right / scale) / scale
        except np.linalg.LinAlgError:
            raise ModelError("The simulations cannot tell the model's effects apart; raise nsim.") from None

    def test(self, chosen: Sequence[int] | slice = slice(None)) -> ChiSquare:
        """Of these tested effects, as if the others had not been proposed."""
        rows = np.arange(len(self._left))[chosen]
        return quadratic_form(self._left[rows], self._covariance[np.ix_(rows, rows)], self._variances[rows])

    @property
    def z(self) -> Array:
        """For each tested effect alone: above 0 if the data ask for more of it; NaN if it adds nothing."""
        variances = np.diag(self._covariance)
        return -self._left / np.sqrt(np.where(variances > _DEPENDENT * self._variances, variances, np.nan))

    def step(self, chosen: Sequence[int]) -> Array:
        """One Newton step with these tested effects set free: for the estimated parameters, then for them."""
        rows = np.array([*range(self._first), *(self._first + k for k in chosen)], int)
        if self.test(chosen).df < len(chosen):
            return np.full(len(rows), np.nan)
        return -self._solve(rows, self._deviations[rows, None])[:, 0]
