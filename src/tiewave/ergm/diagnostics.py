"""How well chains have mixed. Draws have the shape (chains, draws, statistics)."""

import numpy as np

from tiewave.inference.estimate import Array


def _halves(draws: Array) -> Array:
    """Each chain as two, so that a drift shows as a difference between chains."""
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, half : 2 * half]])


def _variances(draws: Array) -> tuple[Array, Array, Array]:
    """The variance within chains, that with the variance between them added, and what varies at all."""
    length = draws.shape[1]
    within = draws.var(axis=1, ddof=1).mean(axis=0)
    total = within * (length - 1) / length + draws.mean(axis=1).var(axis=0, ddof=1)
    return within, total, total > 1e-22 * (1e-200 + (draws[0, 0] ** 2))


def r_hat(draws: Array) -> Array:
    """Gelman and Rubin's ratio, on split chains; 1 for a constant."""
    within, total, varies = _variances(_halves(draws))
    return np.sqrt(np.where(varies, total / np.maximum(within, 1e-12 * total + 1e-300), 1.0))


def autocorrelation_time(draws: Array) -> Array:
    """Draws per effective draw, at least 1: Geyer's initial monotone sequence, on split chains."""
    draws = _halves(draws)
    length = draws.shape[1]
    within, total, varies = _variances(draws)
    size = 1 << (2 * length - 1).bit_length()
    spectrum = np.abs(np.fft.rfft(draws - draws.mean(axis=1, keepdims=True), size, axis=1)) ** 2
    covariances = np.fft.irfft(spectrum.mean(axis=0), size, axis=0)[: length // 2 * 2] / length
    correlations = 1 - (within - covariances) / np.where(varies, total, 1.0)
    correlations[0] = 1.0
    pairs = np.minimum.accumulate(np.maximum(correlations[0::2] + correlations[1::2], 0), axis=0)
    return np.where(varies, np.maximum(2 * pairs.sum(axis=0) - 1, 1.0), 1.0)


def effective_size(draws: Array) -> Array:
    return draws.shape[0] * draws.shape[1] / autocorrelation_time(draws)
