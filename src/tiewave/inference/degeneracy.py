"""Recognising moment equations that have no single, finite solution, and which parameters are at fault."""

import numpy as np
from numpy.typing import NDArray

from tiewave.inference.estimate import Array

_TINY = 1e-10


class NoSolution(Exception):
    """`cause` is "inert", "collinear", "boundary", "unbounded", "runaway" or "wandering"."""

    def __init__(self, cause: str, culprits: NDArray[np.intp]) -> None:
        super().__init__(cause)
        self.cause, self.culprits = cause, culprits


def _null_space(gram: Array) -> tuple[Array, Array]:
    """An orthonormal basis, in units of each coordinate's own spread; and those units."""
    scale = np.sqrt(np.where(np.diag(gram) > 1e-18, np.diag(gram), 1.0))
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    return vectors[:, values < _TINY], scale


def _involved(directions: Array) -> NDArray[np.intp]:
    return np.flatnonzero(np.linalg.norm(directions.reshape(len(directions), -1), axis=1) > 1e-4)


def require_independent(gram: Array) -> None:
    """`gram` holds the second moments of the scores, or of the deviations from the observed statistics."""
    if len(inert := np.flatnonzero(np.diag(gram) <= 1e-18)):
        raise NoSolution("inert", inert)
    if len(involved := _involved(_null_space(gram)[0])):
        raise NoSolution("collinear", involved)


def require_interior(deviations: Array) -> None:
    """Refuse observed statistics that lie on the edge of what the model can produce.

    The estimate then runs off to infinity, while the t-ratios shrink as if all were well: most draws equal
    the observed value in some linear combination, and the rest fall on one side of it.
    """
    ties = np.abs(deviations) < 1e-9
    one_sided = ((deviations >= 0) | ties).all(axis=0) | ((deviations <= 0) | ties).all(axis=0)
    if len(culprits := np.flatnonzero(one_sided & (ties.mean(axis=0) > 0.6))):
        raise NoSolution("boundary", culprits)
    if len(deviations) < 100 + 4 * deviations.shape[1]:
        return
    scaled = deviations / np.sqrt(np.mean(deviations**2, axis=0))
    usual = scaled
    for _ in range(3):
        inverse = np.linalg.inv(usual.T @ usual / len(usual) + 1e-6 * np.eye(scaled.shape[1]))
        usual = scaled[np.argsort(np.sum(scaled @ inverse * scaled, axis=1))[: int(0.7 * len(scaled))]]
    flat, units = _null_space(usual.T @ usual)
    if flat.shape[1]:
        from scipy.optimize import linprog

        along = np.round(scaled / units @ flat, 7)
        best = linprog(-along.sum(axis=0), A_ub=-along, b_ub=np.full(len(along), 1e-6), bounds=(-1, 1))
        if best.success and -best.fun > 1e-2:
            raise NoSolution("boundary", _involved(flat @ best.x))
