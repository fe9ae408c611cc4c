"""The simulator, and its scores, against exact transition probabilities on three or four actors."""

from itertools import combinations, permutations, product

import numpy as np
import pytest
from saom.exact_chain import Chain, assert_same_distribution, level_choices, tie_choices, undirected_moves
from scipy.sparse.linalg import spsolve

import tiewave as tw
from tiewave.saom.binding import Mode, bind
from tiewave.saom.problem import AGREEMENTS
from tiewave.saom.simulator import Request, simulate_period, summed

DRAWS = 100_000
PAIRS = list(permutations(range(3), 2))
X0, X1 = np.array([[0, 1, 0], [1, 0, 1], [0, 0, 0]]), np.array([[0, 1, 1], [0, 0, 1], [0, 1, 0]])
Z = np.array([[1, 2], [3, 2], [2, 3]])
V = np.array([0.0, 1.0, 2.0])
LEVELS = (1, 2, 3)


def simulated(model, chain, params, **options):
    """The number of each draw's end state, and the sample."""
    request = Request(model.problem, np.array(params, float), 7, keep=True, **options)
    sample = simulate_period(request, 0, 0, DRAWS)
    (ties,) = sample.waves.networks.values()
    x = np.zeros((DRAWS, *ties.shape), int)
    x[np.repeat(np.arange(DRAWS), np.diff(ties.starts)), *ties.pairs.T] = 1
    z = sample.waves.behaviours.get("z", [None] * DRAWS)
    return np.array([chain.number(*state) for state in zip(x, z, strict=True)]), sample


def assert_scores_give_derivatives(numbers, scores, chain, exact, params, rates):
    """E[f * score] is the derivative of E[f], here by central differences of the exact distribution."""
    features = np.array([np.r_[x.ravel(), z] for x, z in chain.states], float)
    features -= exact(params) @ features
    for k, shift in enumerate(1e-4 * np.eye(len(params))):
        moved = [params * np.exp(s) if k in rates else params + s for s in (shift, -shift)]
        derivative = (exact(moved[0]) - exact(moved[1])) @ features / 2e-4
        terms = features[numbers] * scores[:, [k]]
        assert np.all(np.abs(terms.mean(axis=0) - derivative) <= 4.5 * terms.std(axis=0) / DRAWS**0.5 + 1e-7)


def coevolution(params):
    rate, density, recip, triplets, similar, out_rate, pace, linear, quad, influence, v_rate = params
    mean, mean_similarity = Z.mean(), np.mean([1 - abs(Z[i, 0] - Z[j, 0]) / 2 for i, j in PAIRS])

    def similarities(z, i):
        return 1 - np.abs(z - z[i]) / 2 - mean_similarity

    def moves(x, z):
        def of_ties(y, i):
            return y[i] @ (density + recip * y[:, i] + triplets * (y[i] @ y) + similar * similarities(z, i))

        def of_level(u, i):
            average = x[i] @ similarities(u, i) / max(x[i].sum(), 1)
            return linear * (u[i] - mean) + quad * (u[i] - mean) ** 2 + influence * average

        for i in range(3):
            for p, _, new in tie_choices(x, i, [j for j in range(3) if j != i], of_ties):
                yield rate * np.exp(out_rate * x[i].sum()) * p, new, z
            for p, new in level_choices(z, i, LEVELS, of_level):
                yield pace * np.exp(v_rate * (V[i] - 1)) * p, x, new

    return moves


COEVOLUTION = np.array([1.2, -0.4, 0.9, 0.5, 0.8, 0.3, 1.1, 0.2, -0.3, 1.5, -0.4])


@pytest.fixture(scope="module")
def coevolving():
    formula = "x ~ recip + transTrip + simX(z) + rate(outRate)\nz ~ quad + avSim(x) + rate(RateX(v))"
    return tw.SAOM(tw.Panel({"x": [X0, X1]}, {"z": Z, "v": V}), formula), Chain(PAIRS, (3, 3), LEVELS)


@pytest.mark.parametrize("dense", [True, False])
def test_coevolution(coevolving, dense):
    model, chain = coevolving
    numbers, _ = simulated(model, chain, COEVOLUTION, mode=Mode(dense=dense))
    assert_same_distribution(numbers, chain.after(chain.at(X0, Z[:, 0]), coevolution(COEVOLUTION)))


def test_scores_of_coevolution(coevolving):
    model, chain = coevolving

    def exact(params):
        return chain.after(chain.at(X0, Z[:, 0]), coevolution(params))

    numbers, sample = simulated(model, chain, COEVOLUTION, scoring=True)
    assert_same_distribution(numbers, exact(COEVOLUTION))
    scores, controls = np.split(sample.scores.sum(axis=1), [len(COEVOLUTION)], axis=1)
    assert np.all(np.abs(controls.mean(axis=0)) < 4 * controls.std(axis=0) / DRAWS**0.5)
    scores = summed(model.problem, [scores])
    assert_scores_give_derivatives(numbers, scores, chain, exact, COEVOLUTION, (0, 6))


@pytest.mark.parametrize("variable", ["x", "z"])
def test_conditioning_stops_at_the_observed_distance(coevolving, variable):
    model, chain = coevolving
    distances = [
        np.abs(x - X0).sum() if variable == "x" else np.abs(z - Z[:, 0]).sum() for x, z in chain.states
    ]
    running = np.array(distances) < 3
    generator = chain.generator(coevolution(COEVOLUTION))[running]
    time_spent = spsolve(-generator[:, running].T.tocsc(), chain.at(X0, Z[:, 0])[running])
    numbers, sample = simulated(model, chain, COEVOLUTION, condition=variable)
    assert_same_distribution(numbers, time_spent @ generator * ~running)
    assert abs(sample.durations.mean() - time_spent.sum()) < 4 * sample.durations.std() / DRAWS**0.5


@pytest.mark.parametrize("kind", AGREEMENTS)
def test_undirected_models(kind):
    v, chain = np.array([0.0, 1, 1, 2]), Chain(list(combinations(range(4), 2)), (4, 4), undirected=True)
    start, end = chain.states[37][0], chain.states[22][0]
    panel = tw.Panel({"x": [start, end]}, {"v": v})
    model = tw.SAOM(panel, "x ~ altX(v) + outAct + rate(RateX(v))", undirected_model=kind)
    params = np.array([0.7, 0.4, 0.9, -0.3, 0.5])

    def exact(p):
        def objective(x, i):
            return x[i] @ (p[1] + p[2] * (v - 1)) + p[3] * x[i].sum() ** 2

        return chain.after(
            chain.at(start), lambda x, z: undirected_moves(x, kind, p[0] * np.exp(p[4] * (v - 1)), objective)
        )

    numbers, sample = simulated(model, chain, params, scoring=True)
    assert_same_distribution(numbers, exact(params))
    assert_scores_give_derivatives(numbers, sample.scores.sum(axis=1), chain, exact, params, (0,))


def plain_moves(may_toggle, active=range(3)):
    """Rate 1.5, density -0.2, and 0.4 times the alters' indegrees."""

    def moves(x, z):
        for i in active:
            alters = [j for j in range(x.shape[1]) if may_toggle(x, i, j)]
            for p, _, new in tie_choices(x, i, alters, lambda y, i: y[i] @ (-0.2 + 0.4 * y.sum(axis=0))):
                yield 1.5 * p, new, z

    return moves


PLAIN = [1.5, -0.2, 0.4]


@pytest.mark.parametrize("dense", [True, False])
def test_two_mode_with_a_cap(dense):
    chain = Chain(list(product(range(3), range(2))), (3, 2))
    start, end = np.array([[1, 0], [0, 1], [0, 0]]), np.array([[0, 1], [0, 1], [1, 0]])
    model = tw.SAOM(tw.Panel({"x": [start, end]}), "x ~ inPop", max_degree={"x": 1})
    exact = chain.after(chain.at(start), plain_moves(lambda x, i, j: x[i, j] or not x[i].any()))
    assert_same_distribution(simulated(model, chain, PLAIN, mode=Mode(dense=dense))[0], exact)


@pytest.mark.parametrize("dense", [True, False])
def test_structural_values_never_change(dense):
    chain, fixed = Chain(PAIRS, (3, 3)), np.array([[0, 1, 0], [0, 0, 0], [1, 0, 0]])
    model = tw.SAOM(tw.Panel({"x": [X0 + 10 * fixed, X1 + 10 * fixed]}), "x ~ inPop")
    exact = chain.after(chain.at(X0), plain_moves(lambda x, i, j: i != j and not fixed[i, j]))
    assert_same_distribution(simulated(model, chain, PLAIN, mode=Mode(dense=dense))[0], exact)


@pytest.mark.parametrize("dense", [True, False])
def test_an_absent_actor_neither_chooses_nor_is_chosen(dense):
    """Actor 2 leaves at 0.3 and is back, with its start ties, at 0.6."""
    chain, own = Chain(PAIRS, (3, 3)), np.array([[0, 0, 1], [0, 0, 1], [1, 1, 0]])
    panel = tw.Panel({"x": [X0, X1]}, present=[[(1, 2)], [(1, 2)], [(1, 1.3), (1.6, 2)]])
    everyone = plain_moves(lambda x, i, j: i != j)
    exact = chain.mapped(chain.after(chain.at(X0), everyone, 0.3), lambda x, z: (x * (1 - own), z))
    exact = chain.after(exact, plain_moves(lambda x, i, j: i != j and j != 2, active=(0, 1)), 0.3)
    exact = chain.after(chain.mapped(exact, lambda x, z: (x * (1 - own) + X0 * own, z)), everyone, 0.4)
    assert_same_distribution(
        simulated(tw.SAOM(panel, "x ~ inPop"), chain, PLAIN, mode=Mode(dense=dense))[0], exact
    )


def test_a_network_that_only_grows_loses_no_tie():
    chain = Chain(PAIRS, (3, 3))
    model = tw.SAOM(tw.Panel({"x": [X0, X0 | X1]}), "x ~ inPop")
    assert model.labels == ("x: rate 1", "x: inPop")

    def moves(x, z):
        for i in range(3):
            alters = [j for j in range(3) if j != i and not x[i, j]]
            yield from (
                (1.5 * p, new, z)
                for p, _, new in tie_choices(x, i, alters, lambda y, i: 0.4 * y[i] @ y.sum(0))
            )

    assert_same_distribution(simulated(model, chain, [1.5, 0.4])[0], chain.after(chain.at(X0), moves))


@pytest.mark.parametrize("homophily", [0.8, 6.0], ids=["mild", "ceiling far too high"])
def test_thinning_for_a_continuous_covariate(homophily):
    v, chain = np.array([0.0, 0.7, 3.0]), Chain(PAIRS, (3, 3))
    model = tw.SAOM(tw.Panel({"x": [X0, X1]}, {"v": v}), "x ~ recip + creation(altX(v)) + absDiffX(v)")
    params = np.array([2.0, 0.5 * homophily, 0.6, 0.4, -homophily])

    def exact(p):
        def moves(x, z):
            def objective(y, i):
                new = (y[i] > x[i]) @ (v - v.mean())
                return y[i] @ (p[1] + p[2] * y[:, i] + p[4] * abs(v - v[i])) + p[3] * new

            for i in range(3):
                choices = tie_choices(x, i, [j for j in range(3) if j != i], objective)
                yield from ((p[0] * probability, new, z) for probability, _, new in choices)

        return chain.after(chain.at(X0), moves)

    mode = Mode(dense=False, thinning=True)
    assert len(bind(model.problem, model.problem.periods[0], mode).variables[0].thinning.terms) == 2
    numbers, sample = simulated(model, chain, params, scoring=True, mode=mode)
    assert_same_distribution(numbers, exact(params))
    if homophily < 1:  # else some events are too rare for a normal test
        assert_scores_give_derivatives(numbers, sample.scores.sum(axis=1), chain, exact, params, (0,))
