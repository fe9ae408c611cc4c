"""The path sampler's expected score, information and path length against exact values."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from saom.exact_chain import Chain, toggled
from saom.likelihood.exact_likelihood import (
    PAIRS,
    Process,
    coevolving_triad,
    derivatives,
    logged,
    triad,
    uncentred,
    weights,
)

import tiewave as tw
from tiewave.inference.workers import Workers
from tiewave.saom.binding import Mode
from tiewave.saom.likelihood import chains
from tiewave.saom.likelihood.pooling import pooled

NAN = np.nan
X0, X1 = np.array([[0.0, 1, 0], [1, 0, 1], [0, 0, 0]]), np.array([[0.0, 1, 1], [0, 0, 1], [0, 1, 0]])
TRIAD, PARAMS = "x ~ recip + transTrip", [2.5, -0.5, 1.0, 0.6]
ROUNDS, SWEEPS = 500, 100


def changed(x, value, *cells):
    x = x.copy()
    x[tuple(np.transpose(cells))] = value
    return x


def assert_exact(model, params, likelihood):
    """`likelihood(theta, tilt)` takes basic rates as logs."""
    params, samples, lengths = np.array(params, float), [], []
    sampler = chains.Chains(model.problem, 1, Workers(1), copies=1)
    sampler.run(params, 50)
    for _ in range(ROUNDS):
        samples.append(sampler.run(params, SWEEPS))
        lengths.append((sampler.states[0].path["variable"] >= 0).sum())
    assert not sampler.states[0].wary
    scores, information = (
        np.concatenate([s.scores for s in samples], axis=2),
        sum(s.information for s in samples),
    )
    pool = pooled(model.problem, [chains.Sample(scores, information, samples[0].extent)])
    gradient, curvature = derivatives(
        lambda t: np.log(likelihood(t[:-1], t[-1])), np.r_[logged(model, params), 0]
    )
    assert np.all(abs(pool.score - gradient[:-1]) <= 4 * np.sqrt(np.diag(pool.error)) + 1e-5)
    assert abs(np.mean(lengths) - gradient[-1]) <= 4 * np.sqrt(curvature[-1] / ROUNDS) + 1e-5
    # The complete information is a mean over the paths too, with less noise than the missing information.
    noise = 1.5 * pool.errors_of_variances(np.eye(len(params))) + 0.003 * np.diag(pool.complete)
    assert np.all(abs(np.diag(pool.observed) + curvature[:-1]) <= 4 * noise)


def between(process, start, end):
    return lambda theta, tilt: process.after(start, theta, tilt) @ end


@pytest.mark.parametrize("dense", [True, False])
@pytest.mark.parametrize(
    ("start", "end"),
    [
        (X0, X1),
        (X0, changed(X1, NAN, (0, 1))),
        (changed(X0, NAN, (0, 1), (2, 0)), changed(X1, NAN, (2, 0), (1, 2))),
    ],
    ids=["complete", "missing at the end", "missing at both"],
)
def test_a_network(start, end, dense, monkeypatch):
    monkeypatch.setattr(chains, "Mode", partial(Mode, dense=dense))
    process = triad()
    exact = between(process, weights(process.chain, start, first_wave=True), weights(process.chain, end))
    assert_exact(tw.SAOM(tw.Panel({"x": [start, end]}), TRIAD), PARAMS, exact)


@pytest.mark.parametrize("missing", [False, True])
def test_coevolution_with_rate_effects(missing, monkeypatch):
    monkeypatch.setattr(chains, "Mode", partial(Mode, dense=missing))
    z = np.array([[1, 3], [3, 2], [NAN, NAN]]) if missing else np.array([[1.0, 3], [3, 2], [2, 2]])
    start, end = (changed(X0, NAN, (0, 1)), changed(X1, NAN, (1, 2))) if missing else (X0, X1)
    formula = "x ~ recip + simX(z) + rate(outRate)\nz ~ quad + avSim(x) + rate(RateX(v))"
    model = tw.SAOM(tw.Panel({"x": [start, end]}, {"z": z, "v": [0.0, 1, 2]}), formula)
    process = coevolving_triad(np.nanmean(z, axis=0).mean(), [-1, 0, 1])
    first = weights(process.chain, start, z[:, 0], True, [1.5, 0.5, 1.5])
    exact = between(process, first, weights(process.chain, end, z[:, 1]))
    params = [1.5, -0.4, 0.9, 1.2, 0.3, 2.5, -0.3, 0.5, 1.5, -0.4]
    assert_exact(model, params, lambda theta, tilt: exact(uncentred(theta, model), tilt))


def test_structural_values():
    """A pair that is structural at the start stays; one that becomes so tells nothing about the end."""
    start, end = changed(X0, 11, (0, 1)), changed(changed(X1, 11, (0, 1)), 10, (1, 2))
    process = triad(may=lambda x, i, j: (i, j) != (0, 1))
    exact = between(process, weights(process.chain, X0), weights(process.chain, changed(X1, NAN, (1, 2))))
    assert_exact(tw.SAOM(tw.Panel({"x": [start, end]}), TRIAD), PARAMS, exact)


def test_a_network_that_only_grows():
    end = changed(np.maximum(X0, X1), NAN, (2, 0))
    process = triad(may=lambda x, i, j: not x[i, j])
    exact = between(process, weights(process.chain, X0), weights(process.chain, end))
    model = tw.SAOM(tw.Panel({"x": [X0, end]}), TRIAD)
    assert_exact(model, [1.5, 0.7, -0.4], lambda theta, tilt: exact(np.insert(theta, 1, 0), tilt))


@pytest.mark.parametrize("cap", [None, 1])
def test_an_undirected_network(cap):
    start, end = changed(np.zeros((3, 3)), 1, (0, 1), (1, 0)), changed(np.zeros((3, 3)), 1, (1, 2), (2, 1))
    start = start if cap else changed(start, NAN, (0, 2), (2, 0))
    process = triad(3, may=lambda x, i, j: not cap or x[i, j] or not x[[i, j]].any(), undirected=True)
    exact = between(process, weights(process.chain, start, first_wave=True), weights(process.chain, end))
    assert_exact(tw.SAOM(tw.Panel({"x": [start, end]}), "x ~ outAct", max_degree=cap), [2, 0.8, -0.5], exact)


@pytest.mark.parametrize("returns", [True, False])
def test_an_actor_who_leaves(returns):
    """Actor 2 leaves at 0.3, and may be back at 0.6 with the ties that it started with."""
    everyone, two, own = triad(), triad(active=(0, 1)), np.array([[0, 0, 1], [0, 0, 1], [1, 1, 0]])
    chain, end = everyone.chain, changed(X1, 0, (0, 1)) + changed(0 * X1, 1, (1, 0))
    start = changed(changed(X0, 0, (1, 0)), 1, (2, 0))

    def exact(theta, tilt):
        gone = chain.mapped(
            everyone.after(chain.at(start), theta, tilt, 0.3), lambda x, z: (x * (1 - own), z)
        )
        if not returns:
            return two.after(gone, theta, tilt, 0.7) @ chain.at(end * (1 - own))
        back = chain.mapped(two.after(gone, theta, tilt, 0.3), lambda x, z: (x * (1 - own) + start * own, z))
        return everyone.after(back, theta, tilt, 0.4) @ chain.at(end)

    present = [[(1, 2)], [(1, 2)], [(1, 1.3), (1.6, 2)][: 1 + returns]]
    assert_exact(tw.SAOM(tw.Panel({"x": [start, end]}, present=present), TRIAD), PARAMS, exact)


def test_two_networks_with_creation_and_endowment():
    """The state's last two columns are the two-mode network, in which everyone may have one tie."""
    chain, unit = Chain([*PAIRS, *product(range(3), (3, 4))], (3, 5)), np.eye(9)
    chain.states = [(x, z) for x, z in chain.states if x[:, 3:].sum(axis=1).max() <= 1]
    chain._numbers = {(x.tobytes(), z.tobytes()): k for k, (x, z) in enumerate(chain.states)}

    def options(x, z):
        for i in range(3):
            friends, clubs = [(0 * unit[0], x, z)], [(0 * unit[0], x, z)]
            for j in {0, 1, 2} - {i}:
                values = [1, x[j, i] * (1 - x[i, j]), x[j, i] * x[i, j], x[i, 3:] @ x[j, 3:]] @ unit[1:5]
                friends.append((values * (1 - 2 * x[i, j]), toggled(x, i, j), z))
            for j in (3, 4):
                if x[i, j] or not x[i, 3:].any():
                    values = [1, x[i, :3] @ x[:, j], x[:, j].sum() + 1 - x[i, j]] @ unit[6:]
                    clubs.append((values * (1 - 2 * x[i, j]), toggled(x, i, j), z))
            yield unit[0], friends
            yield unit[5], clubs

    clubs = np.array([[[1, 0], [0, 1], [0, 0]], [[0, 1], [0, 1], [1, 0]]])
    formula = "x ~ creation(recip) + endowment(recip) + from(w)\nw ~ to(x) + inPop"
    model = tw.SAOM(tw.Panel({"x": [X0, X1], "w": list(clubs)}), formula, max_degree={"w": 1})
    exact = between(Process(chain, options), chain.at(np.c_[X0, clubs[0]]), chain.at(np.c_[X1, clubs[1]]))
    assert_exact(model, [2, -0.5, 1.2, 0.4, 0.8, 2.5, -0.3, 0.9, 0.3], exact)


def test_either_actor_may_have_made_an_undirected_tie():
    """Ties only come, so no cancelling pair can hand one over to the other actor."""
    start, end = changed(np.zeros((3, 3)), 1, (0, 1), (1, 0)), 1 - np.eye(3)
    process = triad(3, may=lambda x, i, j: not x[i, j], undirected=True)
    exact = between(process, process.chain.at(start), process.chain.at(end))
    model = tw.SAOM(tw.Panel({"x": [start, end]}), "x ~ outAct")
    assert_exact(model, [1.5, -0.5], lambda theta, tilt: exact(np.insert(theta, 1, 0), tilt))


def test_a_leaver_takes_its_ties_in_a_network_that_is_not_modelled():
    """Actor 2 leaves at 0.5."""
    chain, z = Chain(PAIRS[:1], (3, 3), (1, 2, 3)), np.array([[1.0, 3], [3, 2], [3, 3]])

    def process(w, active):
        def options(x, z):
            for i in active:
                news = [z + step * (np.arange(3) == i) for step in (0, -1, 1) if 1 <= z[i] + step <= 3]
                yield [1, 0, 0], [([0, u[i], -w[i] @ abs(u - u[i]) / 2 / w[i].sum()], x, u) for u in news]

        return Process(chain, options)

    w = 1 - np.eye(3)
    everyone, two = process(w, range(3)), process(w * [1, 1, 0], range(2))
    start, end = chain.at(0 * w, z[:, 0]), weights(chain, 0 * w, np.r_[z[:2, 1], NAN])
    panel = tw.Panel({"w": [w, w]}, {"z": z}, present=[[(1, 2)], [(1, 2)], [(1, 1.5)]])
    assert_exact(
        tw.SAOM(panel, "z ~ avSim(w)"),
        [3, -0.3, 2],
        lambda theta, tilt: two.after(everyone.after(start, theta, tilt, 0.5), theta, tilt, 0.5) @ end,
    )
