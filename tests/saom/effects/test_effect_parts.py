"""Interactions, creation and endowment, time dummies, missing data, and what is refused."""

import numpy as np
import pytest
from saom.effects.definitions import agreement, gw, hollow, inn, out, over, same

import tiewave as tw
from tiewave.api.effect_check import random_panel
from tiewave.saom.binding import Mode
from tiewave.saom.simulation import options_at_start

N = 14
random = np.random.default_rng(5)
X = [hollow(1.0 * (random.random((N, N)) < 0.3)) for _ in range(3)]
LEVELS = random.integers(4, size=(N, 3)) * 1.0
RAW = random.integers(3, size=N) * 1.0
V, Z = RAW - RAW.mean(), LEVELS - LEVELS.mean()
PERIODS = [(0, 1), (1, 2)]


def panel(waves=X, v=RAW, z=LEVELS):
    return tw.Panel({"x": tw.Network(waves, directed=True)}, attributes={"v": v, "z": z})


def target(formula, data=None):
    return tw.SAOM(data or panel(), formula).statistics().iloc[-1]


def changes(formula, wave=1):
    return list(tw.SAOM(panel(), formula).change_statistics(formula[0], wave).values())[-1]


# What a tie adds, and its weight in a target.
PARTS = {
    "recip": (lambda x: x.T, lambda x: x.T),
    "transTrip": (lambda x: x @ x + x @ x.T, lambda x: x @ x),
    "gwespFF": (lambda x: gw(x @ x, 69), lambda x: gw(x @ x, 69)),
    "inPop": (lambda x: inn(x) + 1 - x, lambda x: inn(x) + 0 * x),
    "outTrunc(3)": (lambda x: out(x)[:, None] - x < 3, lambda x: out(x)[:, None] - x < 3),
    "egoX(v)": (lambda x: V[:, None] + 0 * x,) * 2,
    "sameX(v)": (lambda x: same(V),) * 2,
}


@pytest.mark.parametrize(
    "term",
    ["egoX(v):transTrip", "recip:gwespFF", "sameX(v):inPop", "recip:outTrunc(3)", "egoX(v):sameX(v):recip"],
)
def test_a_network_interaction_is_the_product_of_its_parts(term):
    def product(which, x):
        return np.prod([PARTS[part][which](x) for part in term.split(":")], axis=0)

    np.testing.assert_allclose(changes(f"x ~ {term}"), hollow((1 - 2 * X[0]) * product(0, X[0])), atol=1e-12)
    assert target(f"x ~ {term}") == pytest.approx(sum((x * product(1, x)).sum() for x in X[1:]))


def test_an_ego_effect_scales_a_statistic_that_is_no_sum_over_ties():
    assert target("x ~ egoX(v):outInv") == pytest.approx(sum(V @ (1 / (out(x) + 1)) for x in X[1:]))


@pytest.mark.parametrize("term", PARTS)
def test_creation_and_endowment_of_ties(term):
    adds, weight = PARTS[term]
    np.testing.assert_allclose(changes(f"x ~ creation({term})"), hollow((1 - X[0]) * adds(X[0])), atol=1e-12)
    np.testing.assert_allclose(changes(f"x ~ endowment({term})"), -X[0] * adds(X[0]), atol=1e-12)
    gained = sum((X[b] * (1 - X[a]) * weight(X[b])).sum() for a, b in PERIODS)
    lost = sum((X[a] * (1 - X[b]) * weight(X[a])).sum() for a, b in PERIODS)
    assert target(f"x ~ creation({term})") == pytest.approx(gained)
    assert target(f"x ~ endowment({term})") == pytest.approx(-lost)


def average_alter(z, x):
    return z * over(x @ z, out(x))


@pytest.mark.parametrize(("kind", "sign"), [("creation", 1), ("endowment", -1)])
def test_creation_and_endowment_of_behaviour(kind, sign):
    expected = sum((Z[:, b] ** 2 - Z[:, a] ** 2) @ (sign * (Z[:, b] - Z[:, a]) > 0) for a, b in PERIODS)
    assert target(f"z ~ {kind}(quad)") == pytest.approx(expected)
    steps, whole = changes(f"z ~ {kind}(quad)"), changes("z ~ quad")
    np.testing.assert_array_equal(steps[:, 1 + sign], whole[:, 1 + sign])
    assert not np.nan_to_num(steps[:, 1 - sign]).any()


def test_a_behaviour_interaction_counts_the_behaviour_once():
    expected = sum(V @ average_alter(Z[:, b], X[a]) for a, b in PERIODS)
    assert target("z ~ effFrom(v):avAlt(x)") == pytest.approx(expected)
    np.testing.assert_allclose(changes("z ~ effFrom(v):avSim(x)"), V[:, None] * changes("z ~ avSim(x)"))


@pytest.mark.parametrize(
    "term", ["x ~ recip", "x ~ cycle3", "x ~ nbrDist2", "x ~ outIso", "z ~ quad", "z ~ avSim(x)"]
)
def test_time_dummies_split_an_effect_by_period(term):
    first, second = (term.replace("~ ", f"~ period({number}):") for number in (1, 2))
    assert target(first) + target(second) == pytest.approx(target(term))
    np.testing.assert_allclose(changes(second, wave=2), changes(term, wave=2))
    assert not np.nan_to_num(changes(second, wave=1)).any()


def test_a_time_dummy_for_a_rate_effect():
    assert target("x ~ rate(period(2):outRate)") == out(abs(X[2] - X[1])) @ out(X[1])


@pytest.mark.parametrize(
    "terms",
    ["egoX(v):inPop + creation(transTies)", "endowment(nbrDist2) + sameX(v):outAct + crprod(w):altX(z)"],
)
def test_classes_are_exact_for_compound_terms(terms):
    problem = tw.SAOM(random_panel("directed", "directed", 36, 36, 0.07, 0), f"x ~ recip + {terms}").problem
    params = np.linspace(1, -1, problem.positions.shape[1])
    quick, dense = (
        options_at_start(problem, problem.periods[0], "x", params, Mode(d))[1] for d in (False, True)
    )
    np.testing.assert_allclose(quick, dense, atol=1e-14)


def test_a_pair_that_is_missing_at_either_end_adds_nothing():
    unseen = [hollow(np.random.default_rng(wave).random((N, N)) < 0.1) > 0 for wave in range(2)]
    data = panel([np.where(gone, np.nan, x) for gone, x in zip(unseen, X, strict=False)], z=LEVELS[:, :2])
    seen = hollow(~(unseen[0] | unseen[1]))
    x = X[1] * seen
    assert target("x ~ between", data) == np.einsum("hi,ij,hj->", x, x, seen * (1 - x))
    assert target("x ~ nbrDist2", data) == (seen * (1 - x) * (x @ x > 0)).sum()
    for name, turn in (("balance", np.array), ("inStructEq", np.transpose)):
        y, valid, first, first_valid = map(turn, (x, seen, X[0], hollow(~unseen[0])))
        triples = first_valid[:, None] * first_valid * hollow(np.ones((N, N)))[:, :, None]
        b0 = (abs(first[:, None] - first) * triples).sum() / triples.sum()
        weights = (valid[:, None] * valid * (b0 - abs(y[:, None] - y))).sum(axis=2)
        assert target(f"x ~ {name}", data) == pytest.approx((x * weights).sum())
    assert target("x ~ balance", panel(X[:2], z=LEVELS[:, :2])) == pytest.approx(
        (X[1] * agreement(X[1], X[0])).sum()
    )


def test_a_missing_attribute_is_left_out_of_the_mean_over_alters():
    known = np.arange(N) % 4 > 0
    v = np.where(known, RAW - RAW[known].mean(), 0)
    data = panel(v=np.where(known, RAW, np.nan))
    assert target("x ~ altDist2(v)", data) == pytest.approx(
        sum(inn(x) @ over(x @ v, x @ known) for x in X[1:])
    )
    expected = sum(Z[:, b] @ over(X[a] @ v, X[a] @ known) for a, b in PERIODS)
    assert target("z ~ avXAlt(v, x)", data) == pytest.approx(expected)


def test_an_alter_of_unknown_behaviour_exposes_nobody_in_the_target():
    known = np.arange(N) % 4 > 0
    z = np.column_stack([np.where(known, LEVELS[:, 0], np.nan), LEVELS[:, 1]])
    expected = (abs(LEVELS[:, 1] - LEVELS[:, 0]) * known) @ X[0] @ (LEVELS[:, 0] * known)
    assert target("z ~ rate(totExposure(x))", panel(X[:2], z=z)) == expected


def test_an_imputed_tie_can_be_lost_in_observed_and_simulated_ends():
    unseen = (np.arange(N)[:, None] < 3) & ~np.eye(N, dtype=bool)
    model = tw.SAOM(panel([X[0], np.where(unseen, np.nan, X[1]), X[2]]), "x ~ endowment(density)")
    start = np.where(unseen, X[0], X[1])
    lost = (X[0] * (1 - X[1]) * ~unseen).sum() + (start * (1 - X[2])).sum()
    assert model.statistics()["x: endowment(density)"] == -lost
    # With a strong enough aversion and enough time, every tie goes.
    params = {"x: rate 1": 0, "x: rate 2": 60, "x: density": -30, "x: endowment(density)": 0}
    assert (model.simulate(params, 3, seed=1).statistics["x: endowment(density)"] == -start.sum()).all()


def test_ties_that_structural_values_end_or_start_count_for_endowment_and_creation():
    end = X[1].copy()
    end[0, 1:], end[1, 2:] = 10, 11
    data, ties = panel([X[0], end], z=LEVELS[:, :2]), end % 10
    assert target("x ~ endowment(density)", data) == -(X[0] * (1 - ties)).sum()
    assert target("x ~ creation(density)", data) == ((1 - X[0]) * ties).sum()


@pytest.mark.parametrize(
    ("kinds", "formula", "message"),
    [
        ("directed directed", "x ~ outPop(p=0)", "p must be a whole number from 1 to 1"),
        ("directed directed", "x ~ sameXInPop(v, p=3)", "from 1 to 2"),
        ("directed directed", "x ~ denseTriads(4)", "from 5 to 6"),
        ("directed directed", "x ~ transTrip(p=2)", "takes no parameter"),
        ("directed directed", "x ~ rate(avExposure(w))", "rate effect of a behaviour"),
        ("directed directed", "z ~ quad:avSim(x)", "proportional"),
        ("undirected directed", "x ~ recip", "needs a directed network"),
        ("two-mode directed", "x ~ simX(v)", "x is two-mode"),
        ("two-mode directed", "x ~ crprod(w)", "both be one-mode, or both two-mode"),
        ("two-mode directed", "x ~ altX(z)", "for the second mode"),
        ("directed two-mode", "x ~ inPopIntn(w)", "both be one-mode, or both two-mode"),
        ("directed two-mode", "z ~ avAlt(w)", "w is two-mode"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(kinds, formula, message):
    with pytest.raises(tw.TiewaveError, match=message):
        tw.SAOM(random_panel(*kinds.split(), 7, 7, 0.6, 0), formula)
