"""The exact process on a few actors, from the model's definition, solved by a matrix exponential."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import expm_multiply
from scipy.special import expit, softmax


class Chain:
    """States are (ties, behaviour). `moves(x, z)` yields (rate, new x, new z)."""

    def __init__(self, pairs, shape, levels=(0,), undirected=False):
        self.states = []
        for ties, z in product(product((0, 1), repeat=len(pairs)), product(levels, repeat=shape[0])):
            x = np.zeros(shape, int)
            x[tuple(np.transpose(pairs))] = ties
            self.states.append((x | x.T if undirected else x, np.array(z)))
        self._numbers = {(x.tobytes(), z.tobytes()): k for k, (x, z) in enumerate(self.states)}

    def number(self, x, z=None):
        z = np.zeros(len(x)) if z is None else z
        return self._numbers[np.asarray(x, int).tobytes(), np.asarray(z, int).tobytes()]

    def at(self, x, z=None):
        return np.eye(1, len(self.states), self.number(x, z))[0]

    def generator(self, moves):
        found = [
            (rate, k, self.number(*new))
            for k, state in enumerate(self.states)
            for rate, *new in moves(*state)
        ]
        rates, rows, columns = zip(*found, strict=True)
        jumps = sparse.csr_array((rates, (rows, columns)), (len(self.states),) * 2)
        return jumps - sparse.diags_array(jumps.sum(axis=1))

    def after(self, distribution, moves, duration=1.0):
        return expm_multiply(self.generator(moves).T * duration, distribution)

    def mapped(self, distribution, change):
        targets = [self.number(*change(x, z)) for x, z in self.states]
        return np.bincount(targets, distribution, len(self.states))


def toggled(x, i, j, undirected=False):
    new = x.copy()
    new[i, j] ^= 1
    if undirected:
        new[j, i] ^= 1
    return new


def tie_choices(x, i, alters, objective, undirected=False):
    """(probability, alter, new network) for each toggle; no change has the rest."""
    options = [toggled(x, i, j, undirected) for j in alters]
    probabilities = softmax([objective(x, i), *(objective(new, i) for new in options)])
    return zip(probabilities[1:], alters, options, strict=True)


def level_choices(z, i, levels, objective):
    options = [z + step * (np.arange(len(z)) == i) for step in (0, -1, 1) if z[i] + step in levels]
    return zip(softmax([objective(new, i) for new in options]), options, strict=True)


def undirected_moves(x, kind, rates, objective):
    def yes(i, j):
        return objective(toggled(x, i, j, True), i) - objective(x, i)

    for i in range(len(x)):
        others = [j for j in range(len(x)) if j != i]
        for probability, j, new in tie_choices(x, i, others, objective, undirected=True):
            mine, theirs, meeting = expit(yes(i, j)), expit(yes(j, i)), rates[i] * rates[j]
            rate = {
                "unilateral": rates[i] * probability,
                "confirmed": rates[i] * probability * (1 if x[i, j] else theirs),
                "pair_either": meeting * mine,
                "pair_both": meeting * (1 - (1 - mine) * (1 - theirs) if x[i, j] else mine * theirs),
                "pair_joint": meeting * expit(yes(i, j) + yes(j, i)),
            }[kind]
            yield rate, new, None


def assert_same_distribution(numbers, exact):
    """A chi-squared test, with the rare states pooled; no draw may land where it cannot."""
    from scipy import stats

    counts, expected = np.bincount(numbers, minlength=len(exact)), exact * len(numbers)
    assert not counts[exact < 1e-14].any()
    common = expected >= 5
    observed, expected = (np.r_[part[common], part[~common].sum()] for part in (counts, expected))
    statistic = ((observed - expected) ** 2 / np.maximum(expected, 1)).sum()
    assert stats.chi2.sf(statistic, common.sum()) > 1e-3
