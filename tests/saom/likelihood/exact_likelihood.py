"""Exact likelihoods on a few actors, by a matrix exponential, at many parameter values."""

from itertools import permutations

import numpy as np
from saom.exact_chain import Chain, toggled
from scipy import sparse
from scipy.sparse.linalg import expm_multiply

PAIRS = list(permutations(range(3), 2))


class Process:
    """`options(x, z)` yields for each opportunity its log rate and its options' objectives, as coefficients
    of the parameters, and the options' states. The first option is no change."""

    def __init__(self, chain, options):
        self.chain, rates, rows = chain, [], []
        for source, state in enumerate(chain.states):
            for rate, choices in options(*state):
                rows += [(len(rates), source, chain.number(*new), values) for values, *new in choices]
                rates.append(rate)
        self.owner, self.source, self.target, self.values = map(np.array, zip(*rows, strict=True))
        self.rates = np.array(rates)

    def generator(self, theta, tilt=0.0):
        """Each change is weighed by exp(tilt), so that the derivative by `tilt` counts the changes."""
        weights = np.exp(self.values @ theta)
        rates = weights * (np.exp(self.rates @ theta) / np.bincount(self.owner, weights))[self.owner]
        shape = (len(self.chain.states),) * 2
        jumps = sparse.csr_array((rates * (self.source != self.target), (self.source, self.target)), shape)
        return jumps * np.exp(tilt) - sparse.diags_array(jumps.sum(axis=1))

    def after(self, distribution, theta, tilt=0.0, duration=1.0):
        return expm_multiply(self.generator(theta, tilt).T * duration, distribution)


def tie_prior(x, cell, directed):
    """Counts of no tie and a tie, among the pairs whose reverse tie is as this one's."""
    returned = (x.T == 1) & directed
    alike = x[(returned == returned[cell]) & ~np.eye(len(x), dtype=bool)]
    return np.array([(alike == 0).sum(), (alike == 1).sum()]) + 0.5


def weights(chain, x, z=None, first_wave=False, level_prior=None):
    """Over the states: 0 where one contradicts the data, else the product of its missing values' priors."""
    xs, zs = (np.array(part) for part in zip(*chain.states, strict=True))
    directed = (xs != xs.mT).any()
    result = ((xs == x) | np.isnan(x)).all(axis=(1, 2)) * 1.0
    for i, j in np.argwhere(np.isnan(x) & first_wave):
        if directed or i < j:
            result *= tie_prior(x, (i, j), directed)[xs[:, i, j]]
    if z is not None:
        result *= ((zs == z) | np.isnan(z)).all(axis=1)
        if level_prior is not None:
            result *= np.take(level_prior, zs[:, np.isnan(z)] - 1).prod(axis=1)
    return result


def derivatives(function, theta, step=1e-3):
    """The gradient, and the Hessian's diagonal."""
    shifts = step * np.eye(len(theta))
    up, down = (np.array([function(theta + sign * shift) for shift in shifts]) for sign in (1, -1))
    return (up - down) / (2 * step), (up + down - 2 * function(theta)) / step**2


def triad(count=4, active=range(3), may=lambda x, i, j: True, undirected=False):
    """Parameters: log rate, density, recip (or in an undirected network outAct), transTrip."""
    chain = Chain([(i, j) for i, j in PAIRS if i < j or not undirected], (3, 3), undirected=undirected)

    def values(x, i):
        second = x[i].sum() ** 2 if undirected else x[i] @ x[:, i]
        return [0, x[i].sum(), second, x[i] @ x @ x[i]][:count]

    def options(x, z):
        for i in active:
            news = [x, *(toggled(x, i, j, undirected) for j in active if j != i and may(x, i, j))]
            yield np.eye(count)[0], [(values(new, i), new, z) for new in news]

    return Process(chain, options)


def coevolving_triad(mean, v):
    """Parameters: log rate, density, recip, simX, outRate; log rate, linear, quad, avSim, RateX."""
    chain, unit = Chain(PAIRS, (3, 3), (1, 2, 3)), np.eye(10)

    def options(x, z):
        for i in range(3):
            similar = 1 - abs(z - z[i]) / 2
            news = [x, *(toggled(x, i, j) for j in range(3) if j != i)]
            rows = [[y[i].sum(), y[i] @ y[:, i], y[i] @ similar] @ unit[1:4] for y in news]
            yield unit[0] + x[i].sum() * unit[4], [(row, y, z) for row, y in zip(rows, news, strict=True)]
            news = [z + step * (np.arange(3) == i) for step in (0, -1, 1) if 1 <= z[i] + step <= 3]
            rows = [
                [u[i], (u[i] - mean) ** 2, -x[i] @ abs(u - u[i]) / 2 / max(x[i].sum(), 1)] @ unit[6:9]
                for u in news
            ]
            yield unit[5] + v[i] * unit[9], [(row, x, u) for row, u in zip(rows, news, strict=True)]

    return Process(chain, options)


def uncentred(theta, model):
    """The parameters of `coevolving_triad`, whose similarity is not centred, for the model's."""
    similarity = model.problem.groups[0].attributes["z"].similarity
    return theta - similarity * theta[3] * np.eye(len(theta))[1]


def logged(model, params):
    theta = np.array(params, float)
    return np.log(theta, where=model.problem.is_basic, out=theta)
