import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiewave as tw
from tiewave.datasets.school import SCHOOL_FORMULA, SCHOOL_PARAMS, school
from tiewave.saom.binding import Mode
from tiewave.saom.simulator import Request, simulate_period


@pytest.fixture(scope="module")
def model():
    return tw.SAOM(school(), SCHOOL_FORMULA)


@pytest.mark.parametrize("thinning", [False, True])
def test_classes_that_move_agree_with_the_dense_method(thinning):
    """Degrees, behaviour, rates and presence all change on the way, and the classes must keep up."""
    data = school().data
    present = [[(1, 3)]] * 94 + [[(1, 1.5)]] * 3 + [[(1.4, 3)]] * 3
    panel = tw.Panel(
        {"friends": [data.networks["friends"].ties(w) for w in range(3)]}, data.attributes, present=present
    )
    formula = """friends ~ recip + inPopSqrt + outPop + simX(smoke) + simX(age) + rate(inRate)
        smoke ~ avSim(friends)"""
    problem = tw.SAOM(panel, formula).problem
    params = np.array([4, 4, -2.6, 2, 0.4, -0.1, 1, 2, 0.05, 2, 2, -0.3, 2])
    dense, classes = (
        simulate_period(
            Request(problem, params, key, mode=Mode(dense, thinning=thinning)), 0, 0, 1500
        ).statistics
        for key, dense in ((1, True), (2, False))
    )
    error = np.sqrt((dense.var(axis=0) + classes.var(axis=0)) / 1500)
    assert np.all(np.abs(dense.mean(axis=0) - classes.mean(axis=0)) < 4 * error)


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 3))
def test_a_draw_depends_only_on_seed_and_number(model, seed, nsim, workers):
    few = model.simulate(SCHOOL_PARAMS, nsim, seed=seed, workers=workers).statistics
    pd.testing.assert_frame_equal(
        few, model.simulate(SCHOOL_PARAMS, 12, seed=seed, workers=1).statistics[:nsim]
    )


def test_micro_steps_lead_from_the_start_to_the_drawn_wave(model):
    draws = model.simulate(SCHOOL_PARAMS, 3, seed=1)
    steps, data = draws.steps(2).query("period == 2 and change != 0"), model.groups[None]
    ties, smoke = (
        data.networks["friends"].ties(1).toarray().astype(int),
        data.attributes["smoke"][:, 1].copy(),
    )
    for step in steps.itertuples():
        if step.variable == "friends":
            ties[step.actor - 1, step.alter - 1] += step.change
        else:
            smoke[step.actor - 1] += step.change
    assert steps.time.is_monotonic_increasing
    assert np.array_equal(ties, draws.networks("friends", 3)[2].toarray())
    assert np.array_equal(smoke, draws.behaviours("smoke", 3).loc[2])


def test_absence_throughout_is_like_structural_zeros():
    data = school().data
    waves = [data.networks["friends"].ties(w).toarray().astype(float) for w in range(2)]
    away = np.arange(100) >= 90
    cells = away | away[:, None]
    absent = tw.Panel(
        {"x": [np.where(cells, np.nan, x) for x in waves]}, present=[[] if a else [(1, 2)] for a in away]
    )
    zeros = tw.Panel({"x": [np.where(cells, 10, x) for x in waves]})
    models = [tw.SAOM(panel, "x ~ recip + transTrip") for panel in (absent, zeros)]
    pd.testing.assert_series_equal(*(each.statistics() for each in models))
    a, b = (each.simulate([5, -2.3, 2, 0.3], 2000, seed=k).statistics for k, each in enumerate(models))
    assert (abs(a.mean() - b.mean()) < 4 * np.sqrt((a.var() + b.var()) / 2000)).all()


def test_huge_objectives_do_not_overflow(model):
    draws = model.simulate(SCHOOL_PARAMS | {"friends: density": -900.0}, 5, seed=1)
    assert all(
        (new > old).nnz == 0
        for new in draws.networks("friends", 2)
        for old in [model.groups[None].networks["friends"].ties(0)]
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"friends: rate 1": -1}, {}, "friends: rate 1 must be zero or more"),
        ({"friends: recip": np.inf}, {}, "friends: recip must be a finite"),
        ({"friends: rate 1": 1e9}, {}, "limit of 2,000 opportunities"),
        ({"friends: recp": 1}, {}, "Did you mean friends: recip"),
        ({"smoke: rate 1": 0}, {"conditional": "smoke"}, "smoke never gets as far"),
        ({}, {"conditional": "smok"}, "Did you mean smoke"),
    ],
)
def test_impossible_simulations_are_refused(model, change, options, message):
    with pytest.raises(tw.TiewaveError, match=message):
        model.simulate(SCHOOL_PARAMS | {"friends: transTrip": 0} | change, 1, seed=1, **options)


def test_control_variates_have_mean_zero_with_classes(model):
    request = Request(
        model.problem, np.array(list(SCHOOL_PARAMS.values())), 1, scoring=True, mode=Mode(False)
    )
    controls = simulate_period(request, 0, 0, 3000).scores.sum(axis=1)
    assert np.all(np.abs(controls.mean(axis=0)) < 4 * controls.std(axis=0) / 3000**0.5)
