"""Logistic regression on grouped rows, for many weightings of the blocks at once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.inference.estimate import Array

_MOST_ITERATIONS = 100


@dataclass(frozen=True, eq=False)
class Chunk:
    """Rows of one block; each stands for `counts` pairs, of which `ties` are tied."""

    block: int
    rows: NDArray[Any]
    counts: NDArray[Any]
    ties: NDArray[Any]
    offset: Any = 0.0


@dataclass(frozen=True, eq=False)
class Sums:
    """For each row of coefficients: the log-likelihood, its gradient, and minus its Hessian."""

    value: Array
    gradient: Array
    information: Array


def sums(chunks: Iterable[Chunk], coefficients: Array, weights: Array) -> Sums:
    """`weights` has the blocks' weights for each row of `coefficients`. The precision is the rows'."""
    count, width = coefficients.shape
    value, gradient, information = np.zeros(count), np.zeros((count, width)), np.zeros((count, width, width))
    upper = np.triu_indices(width)
    for chunk in chunks:
        rows, used = chunk.rows, np.flatnonzero(weights[:, chunk.block])
        weight, counted = weights[used, chunk.block], rows * chunk.counts[:, None]
        logits = coefficients[used].astype(rows.dtype) @ rows.T
        logits += chunk.offset
        limit = 600 if rows.dtype == float else 50
        np.clip(logits, -limit, limit, out=logits)
        tied = logits @ chunk.ties
        odds = np.exp(logits, out=logits)
        total = odds + 1
        chance = np.divide(odds, total, out=odds)
        gradient[used] += weight[:, None] * (chunk.ties @ rows - chance @ counted)
        variance = np.divide(chance, total, out=chance)
        value[used] += weight * (tied - np.log(total, out=total) @ chunk.counts)
        if width <= min(len(used), 48):
            products = variance @ (counted.T[upper[0]] * rows.T[upper[1]]).T
            information[used[:, None], *upper] += weight[:, None] * products
        else:
            for k, one in enumerate(used):
                information[one] += weight[k] * ((counted.T * variance[k]) @ rows)
    information[:, upper[1], upper[0]] = information[:, *upper]
    return Sums(value, gradient, information)


def newton(
    chunks: Callable[[], Iterable[Chunk]],
    start: Array,
    weights: Array,
    tolerance: float,
    ridge: float,
    slack: float,
) -> tuple[Array, Sums]:
    """The maximum for each row of `weights`, with the sums at the last point but one; NaN if there is none.

    It stops when the step's squared length, in standard errors, is below `tolerance`. A step that loses
    more than `slack`, the rounding error of the value, is cut back.
    """
    count, width = start.shape
    last = Sums(np.full(count, -np.inf), np.zeros((count, width)), np.zeros((count, width, width)))
    point, step, active = start.copy(), np.zeros_like(start), np.arange(count)
    for _ in range(_MOST_ITERATIONS):
        found = sums(chunks(), point[active] + step[active], weights[active])
        gained = found.value >= last.value[active] - slack
        step[active[~gained]] /= 4
        moved = active[gained]
        point[moved] += step[moved]
        last.value[moved], last.gradient[moved] = found.value[gained], found.gradient[gained]
        last.information[moved] = found.information[gained]
        curvature = last.information[moved] + ridge * np.eye(width)
        step[moved] = np.linalg.solve(curvature, last.gradient[moved, :, None])[..., 0]
        finished = moved[np.einsum("ij,ij->i", step[moved], last.gradient[moved]) < tolerance]
        if not len(active := np.setdiff1d(active, finished)):
            break
    point[active] = np.nan
    return point + step, last


def whitener(matrix: Array) -> Array:
    """B with B' matrix B = I, for a positive definite matrix of variables on any scales."""
    scale = 1 / np.sqrt(np.maximum(np.diag(matrix), 1e-300))
    values, vectors = np.linalg.eigh(matrix * scale[:, None] * scale)
    return scale[:, None] * vectors / np.sqrt(np.maximum(values, 1e-15))
