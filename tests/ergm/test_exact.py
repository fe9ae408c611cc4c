"""Samplers, estimates and likelihoods against the enumeration of all networks on a few actors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pytest
from ergm.definitions import COST, SAME, SCORE, gw, matrix_of, pairs_of, panel_of, partners
from scipy import optimize, special, stats

import tiewave as tw
from tiewave.ergm import engine
from tiewave.inference.workers import Workers

M, ZERO, ONE = np.nan, 10, 11


@dataclass
class Tiny:
    """`observed` has a code for each pair, and `past` the previous wave's ties."""

    kind: str
    actors: int
    terms: str
    statistics: object
    observed: list
    constraints: str | None = None
    allowed: object = None
    past: list | None = None

    def matrix(self, values):
        return matrix_of(self.kind, values, self.actors, 3)

    @cached_property
    def model(self):
        waves = [self.matrix(wave) for wave in (self.past, self.observed) if wave]
        family = tw.TERGM if self.past else tw.ERGM
        return family(panel_of(self.kind, waves, 3), f"y ~ {self.terms}", constraints=self.constraints)

    @cached_property
    def space(self):
        """All networks, their statistics, and which of them agree with the data."""
        values = np.array(list(product(*({ZERO: [0], ONE: [1]}.get(code, [0, 1]) for code in self.observed))))
        values = values[[not self.allowed or self.allowed(self.matrix(row)) for row in values]]
        past = [self.matrix(self.past)] if self.past else []
        statistics = np.array([self.statistics(self.matrix(row), *past) for row in values], float)
        return values, statistics, ((values == self.observed) | ~np.isin(self.observed, [0, 1])).all(axis=1)

    def log_likelihood(self, params):
        _, statistics, agree = self.space
        logs = statistics @ np.nan_to_num(params, neginf=-1e9)
        return special.logsumexp(logs[agree]) - special.logsumexp(logs)

    def information(self, params):
        _, statistics, agree = self.space
        whole, given = (
            np.cov(s.T, aweights=special.softmax(s @ params), ddof=0) for s in (statistics, statistics[agree])
        )
        return whole - given


def directed(y):
    return [y.sum(), np.sum(y * y.T) / 2, np.sum(y * partners(y))]


def undirected(y):
    return [y.sum() / 2, np.sum(y * SAME[:5, :5]) / 2, gw(partners(y)[y > 0], 0.5) / 2]


def separable(y, past):
    union, kept = np.maximum(y, past), y * past
    return [union.sum(), kept.sum(), np.sum(y * y.T) / 2]


DIRECTED = "edges + mutual + ttriple"
UNDIRECTED = 'edges + nodematch("g") + gwesp(0.5, fixed=TRUE)'
ARCS, PAST = [1, 1, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0], [1, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 0]
CASES = {
    "directed": Tiny("directed", 4, DIRECTED, directed, ARCS),
    "undirected": Tiny("undirected", 5, UNDIRECTED, undirected, [1, 1, 0, 0, 1, 0, 1, 1, 0, 0]),
    "two-mode": Tiny(
        "two-mode",
        7,
        'edges + b2cov("x") + gwb1dsp(0.5, fixed=TRUE)',
        lambda y: [y.sum() / 2, y.sum(0)[3:] @ SCORE[3:7], gw(partners(y)[np.triu_indices(3, 1)], 0.5)],
        [1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1],
    ),
    "bounded": Tiny(
        "directed",
        4,
        DIRECTED,
        directed,
        [1, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 0],
        "bd(maxout=2, minin=1)",
        lambda y: y.sum(1).max() <= 2 and y.sum(0).min() >= 1,
    ),
    "missing": Tiny("directed", 4, DIRECTED, directed, [*ARCS[:10], M, 0]),
    "structural": Tiny("directed", 4, DIRECTED, directed, [ONE, *ARCS[1:11], ZERO]),
    "blocks": Tiny(
        "directed",
        4,
        "edges + mutual",
        lambda y: directed(y)[:2],
        [0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0],
        'blockdiag("g")',
        lambda y: not y[~SAME[:4, :4]].any(),
    ),
    "memory": Tiny(
        "directed",
        4,
        'edges + memory() + transitiveties + edgecov("cost")',
        lambda y, past: [
            y.sum(),
            np.sum(y * (2 * past - 1)),
            np.sum(y * partners(y) > 0),
            np.sum(y * COST[:4, :4]),
        ],
        ARCS,
        past=PAST,
    ),
    "separable": Tiny("directed", 4, "Form(~edges) + Persist(~edges) + mutual", separable, ARCS, past=PAST),
}
cases = pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))


def assert_draws_follow_the_model(case, **options):
    values, statistics, _ = case.space
    params = np.array([-0.7, 0.8, 0.3, -0.4])[: statistics.shape[1]]
    chances = special.softmax(statistics @ params)
    drawn = case.model.simulate(params, 4000, seed=1, keep=True, **options)
    rows, columns = np.transpose(pairs_of(case.kind, case.actors, 3))
    ties = np.array([y.toarray()[rows, columns - 3 * (case.kind == "two-mode")] for y in drawn.networks()])
    index = {row.tobytes(): k for k, row in enumerate(values.astype(ties.dtype))}
    found = np.array([index[row.tobytes()] for row in ties])
    np.testing.assert_allclose(drawn.statistics, statistics[found], atol=1e-8)
    # Whole networks, in 20 classes of about equal chance; successive draws may be a little alike.
    order = np.argsort(chances, kind="stable")
    classes = np.unique((20 * np.cumsum(chances[order]) - 1e-9).astype(int), return_inverse=True)[1][
        np.argsort(order)
    ]
    expected = 4000 * np.bincount(classes, chances)
    assert stats.chisquare(np.bincount(classes[found]), expected).statistic < 1.3 * stats.chi2.isf(1e-4, 19)
    means = chances @ values
    assert np.all(
        np.abs(ties.mean(axis=0) - means) <= 4.5 * np.sqrt(np.abs(means * (1 - means)) / 2000) + 1e-9
    )


@cases
@pytest.mark.parametrize("sampler", ["informed", "gibbs"])
def test_sampler(case, sampler):
    assert_draws_follow_the_model(case, sampler=sampler)


@pytest.mark.parametrize("name", ["directed", "undirected"])
def test_sampler_of_large_networks(name, monkeypatch):
    monkeypatch.setattr(engine, "MOST_ACTORS_WITH_BITS", 0)
    assert_draws_follow_the_model(CASES[name])


@cases
def test_estimate_errors_and_likelihood(case):
    fit = case.model.fit(seed=1, precision=0.02)
    exact = optimize.minimize(lambda x: -case.log_likelihood(x), np.zeros(len(fit.params)), tol=1e-9).x
    errors = np.sqrt(np.diag(np.linalg.inv(case.information(exact))))
    assert np.all(np.abs(fit.params - exact) < 4.5 * fit.mcse)
    assert np.all(fit.mcse <= 0.02 * fit.bse)
    np.testing.assert_allclose(fit.bse, errors, rtol=0.08)
    assert fit.llf == pytest.approx(case.log_likelihood(fit.params), abs=4.5 * fit.llf_mcse)
    assert 0 < fit.llf_mcse < 0.05


def test_a_dependent_term_on_its_boundary():
    case = Tiny("directed", 4, DIRECTED, directed, [1, 0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0])
    fit = case.model.fit(seed=1)
    exact = optimize.minimize(lambda x: -case.log_likelihood([*x, -np.inf]), [0, 0]).x
    assert fit.params["ttriple"] == -np.inf
    assert np.all(np.abs(fit.params[:2] - exact) < 4.5 * fit.mcse[:2])
    assert fit.llf == pytest.approx(case.log_likelihood(fit.params), abs=4.5 * fit.llf_mcse)


def test_an_independent_model_is_exact():
    terms = 'edges + nodematch("g") + nodeicov("x")'
    observed = [1, 1, 0, 1, M, 0, 0, 0, 1, ONE, 0, 0]
    case = Tiny(
        "directed", 4, terms, lambda y: [y.sum(), np.sum(y * SAME[:4, :4]), y.sum(0) @ SCORE[:4]], observed
    )
    fit = case.model.fit()
    assert optimize.approx_fprime(fit.params, case.log_likelihood) == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(fit.cov_params(), np.linalg.inv(case.information(fit.params)), rtol=1e-5)
    assert (fit.llf, fit.llf_mcse, fit.nobs) == (pytest.approx(case.log_likelihood(fit.params)), 0, 10)


def test_moments_for_score_tests():
    case, params = CASES["missing"], np.array([-0.7, 0.8, 0.3])
    with Workers() as workers:
        moments = case.model._period_moments(params, 8000, 1, workers)
    information = case.information(params)
    gradient = optimize.approx_fprime(params, case.log_likelihood)
    assert np.all(np.abs(moments.deviation + gradient) < 4.5 * np.sqrt(np.diag(information) / 3000))
    np.testing.assert_allclose(moments.jacobians[0], information, rtol=0.1)


def test_forward_simulation_composes_the_transitions():
    """With edges and memory alone, each pair is a Markov chain of two states."""
    first = matrix_of("directed", np.arange(56) % 3 == 0)
    model = tw.TERGM(panel_of("directed", [first, 0 * first, 0 * first]), "y ~ edges + memory()")
    drawn = model.simulate([-0.5, 1.2], 150, seed=1, wave=1, keep=True)
    gain, stay = special.expit([-1.7, 0.7])
    for was, chance in [(0, gain), (1, stay)]:
        pairs = (first == was) & ~np.eye(8, dtype=bool)
        for wave in (2, 3):
            share = np.mean([y.toarray()[pairs] for y in drawn.networks(wave=wave)])
            assert share == pytest.approx(chance, abs=4.5 * np.sqrt(0.25 / 100 / pairs.sum()))
            chance = chance * stay + (1 - chance) * gain
