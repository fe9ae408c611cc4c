import _thread
import threading

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.optimize import fsolve

import tiewave as tw
from tiewave.datasets.school import SCHOOL_FORMULA, SCHOOL_PARAMS, school, simulated_school
from tiewave.saom import simulator

DATA = simulated_school(40, seed=3).data
WAVES = [DATA.networks["friends"].ties(wave).toarray().astype(int) for wave in range(3)]
SEX, SMOKE = DATA.attributes["sex"][:, 0], DATA.attributes["smoke"]


def small(waves=WAVES, **attributes):
    return tw.Panel({"friends": waves}, {"sex": SEX, "smoke": SMOKE[:, : len(waves)]} | attributes)


def assert_converged_on_fresh_draws(fit, nsim=6000):
    draws = fit.simulate(nsim, seed=99).statistics.loc[:, ~fit.estimate.fixed]
    deviation = draws.mean() - fit.model.statistics()[draws.columns]
    assert (deviation.abs() < 0.1 * draws.std()).all()
    assert deviation @ np.linalg.solve(draws.cov(), deviation) < 0.25**2


def test_the_school_gives_back_its_true_values():
    fit = tw.SAOM(school(), SCHOOL_FORMULA).fit(seed=1)
    assert_converged_on_fresh_draws(fit, 3000)
    assert ((fit.params - pd.Series(SCHOOL_PARAMS)).abs() < 3 * fit.bse).all()


def test_a_behaviour_alone_matches_its_exact_solution():
    z = school().data.attributes["smoke"][:, :2]
    start, end, centred = z[:, 0].astype(int) - 1, z[:, 1].astype(int) - 1, np.arange(1, 4) - z.mean()
    values = np.stack([abs(np.arange(3) - start[:, None]), *(np.tile(centred**k, (100, 1)) for k in (1, 2))])

    def probabilities(theta):
        objective = theta[1] * centred + theta[2] * centred**2
        weights = np.exp(objective - objective[:, None]) * (abs(np.arange(3) - np.arange(3)[:, None]) <= 1)
        return expm(theta[0] * (weights / weights.sum(axis=1, keepdims=True) - np.eye(3)))[start]

    def deviation(theta):
        return (values * probabilities(theta)).sum(axis=(1, 2)) - values[:, np.arange(100), end].sum(axis=1)

    exact = fsolve(deviation, [1, 0, 0])
    spread = values - (values * probabilities(exact)).sum(axis=2, keepdims=True)
    covariance = np.einsum("aik,bik,ik->ab", spread, spread, probabilities(exact))
    inverse = np.linalg.inv(np.transpose([deviation(exact + step) / 1e-6 for step in 1e-6 * np.eye(3)]))
    fit = tw.SAOM(tw.Panel(attributes={"z": z}, waves=[1, 2]), "z ~ quad").fit(seed=1, conditional=False)
    assert (abs(fit.params - exact) < 4 * fit.mcse).all()
    np.testing.assert_allclose(fit.bse, np.sqrt(np.diag(inverse @ covariance @ inverse.T)), rtol=0.15)


@pytest.mark.parametrize("conditional", [False, True])
def test_mcse_is_the_spread_over_seeds(conditional):
    model = tw.SAOM(small(), "friends ~ recip + transTrip")
    fits = [model.fit(seed=seed, conditional=conditional) for seed in range(16)]
    params, mcse, bse = (np.array([getattr(fit, name) for fit in fits]) for name in ("params", "mcse", "bse"))
    # The sd of 16 normal draws is within these multiples of the truth, but for 1 time in 5,000.
    assert np.all(abs(params.std(axis=0, ddof=1) / mcse.mean(axis=0) - 1.05) < 0.68)
    assert np.all(mcse < 0.05 * bse)


def test_workers_do_not_change_the_result():
    model = tw.SAOM(small(), SCHOOL_FORMULA)
    one, two = (model.fit(seed=5, workers=workers) for workers in (1, 2))
    pd.testing.assert_frame_equal(one.to_frame(), two.to_frame(), check_exact=True)


@pytest.mark.parametrize("conditional", [False, True])
def test_robbins_monro_agrees_with_the_default(conditional):
    model = tw.SAOM(small(), "friends ~ recip + transTrip + sameX(sex)")
    default, classic = (
        model.fit(seed=1, conditional=conditional, algorithm=a) for a in ("newton", "robbins-monro")
    )
    assert (abs(classic.params - default.params) < 4 * np.hypot(classic.mcse, default.mcse)).all()
    np.testing.assert_allclose(classic.bse, default.bse, rtol=0.3)


def test_conditioning_on_the_behaviour_agrees_with_not_conditioning():
    model = tw.SAOM(school(), "friends ~ recip\nsmoke ~ quad")
    free, conditional = model.fit(seed=1), model.fit(seed=1, conditional="smoke")
    assert "conditional on smoke" in str(conditional.summary())
    assert (abs(free.params - conditional.params) < 0.5 * np.maximum(free.bse, conditional.bse)).all()


@pytest.mark.parametrize("kind", ["pair_either", "pair_both", "pair_joint"])
def test_pairwise_rates_mean_the_same_with_and_without_conditioning(kind):
    model = tw.SAOM(small([x | x.T for x in WAVES]), "friends ~ sameX(sex)", undirected_model=kind)
    free, conditional = model.fit(seed=1, conditional=False), model.fit(seed=1)
    assert (abs(free.params - conditional.params) < 0.3 * free.bse).all()


def test_fixed_parameters_stay_and_are_tested_by_gof():
    fit = tw.SAOM(small(), "friends ~ recip + fixed(transTrip, 0.2) + fixed(rate(2), 5)").fit(seed=1)
    assert list(fit.params[["friends: transTrip", "friends: rate 2"]]) == [0.2, 5]
    assert list(fit.bse[["friends: transTrip", "friends: rate 2"]]) == [0, 0]
    assert_converged_on_fresh_draws(fit)


def test_a_warm_start_is_matched_by_effect():
    earlier = tw.SAOM(small(), "friends ~ cycle3 + recip + egoX(sex):recip").fit(seed=1)
    model = tw.SAOM(small(), "friends ~ recip + transTrip")
    warm, cold = model.fit(seed=2, start=earlier), model.fit(seed=3)
    assert (abs(warm.params - cold.params) < 4 * np.hypot(warm.mcse, cold.mcse)).all()


@pytest.mark.parametrize(
    "start", [{"friends: transTrip": 1.5}, {"friends: recip": -4, "friends: rate 1": 30}]
)
def test_a_poor_start_still_converges(start):
    model = tw.SAOM(small(), "friends ~ recip + transTrip")
    assert_converged_on_fresh_draws(model.fit(seed=1, start=start, conditional=False))


def test_a_covariate_of_any_scale_gives_the_same_fit():
    age = DATA.attributes["age"][:, 0]
    plain, huge = (tw.SAOM(small(age=age * k), "friends ~ recip + altX(age)").fit(seed=1) for k in (1, 1e7))
    assert abs(huge.params.iloc[-1] * 1e7 - plain.params.iloc[-1]) < 6 * plain.mcse.iloc[-1]


SAME_SEX = [x * (SEX[:, None] == SEX) for x in WAVES]
ONE_WAY = [x * (1 - x.T) for x in WAVES]
ALTERNATING = np.c_[np.arange(40) % 2, 1 - np.arange(40) % 2, np.arange(40) % 2]


@pytest.mark.parametrize(
    ("panel", "formula", "message"),
    [
        (
            small(),
            "friends ~ simX(sex) + recip + sameX(sex)",
            r"simX\(sex\) and friends: sameX\(sex\) are collinear",
        ),
        (small(), "friends ~ outPop + inAct", "outPop and friends: inAct are collinear"),
        (small(yes=1 * (SMOKE > 1)), "yes ~ quad", "linear and yes: quad are collinear"),
        (small(one=np.ones(40)), "friends ~ egoX(one)", r"egoX\(one\) cannot be estimated"),
        (small(ONE_WAY), "friends ~ recip", "recip has no finite estimate"),
        (small(SAME_SEX), "friends ~ recip + sameX(sex)", r"density and friends: sameX\(sex\) has no finite"),
        (small(z=ALTERNATING), "friends ~ recip\nz ~ linear", "z: rate . .*no finite estimate"),
        (small([WAVES[0]] * 3), "friends ~ recip", "friends does not change"),
        (small(WAVES[:1]), "friends ~ recip", "two or more waves"),
        (small(z=SMOKE / 2), "z ~ quad", "whole numbers"),
        (small(), "friends ~ transTripp", "Did you mean transTrip"),
        (small(), "friends ~ egoX(sx)", "Did you mean sex"),
        (small(), "frends ~ recip", "Did you mean friends"),
        (small(), "friends ~ outRate", r"Write rate\(outRate\)"),
        (small(), "friends ~ period(3):recip", "no period 3"),
        (small(), "sex ~ linear", "column for each of the 3 waves"),
    ],
    ids=lambda value: value if isinstance(value, str) and "~" in value else "",
)
def test_a_model_without_an_answer_names_the_cause(panel, formula, message):
    with pytest.raises(tw.TiewaveError, match=message):
        tw.SAOM(panel, formula).fit(seed=1)


@pytest.mark.parametrize(
    ("model_options", "fit_options", "message"),
    [
        ({"max_degre": 3}, {}, "Did you mean max_degree"),
        ({"max_degree": {"friends": 2}}, {}, "max_degree is 2 for friends, but actor"),
        ({"undirected_model": "confirmed"}, {}, "does not apply"),
        ({}, {"sead": 1}, "Did you mean seed"),
        ({}, {"method": "mle"}, "Did you mean ml"),
        ({}, {"workers": 0}, "workers must be"),
        ({}, {"method": "ml", "conditional": True}, "apply to method"),
    ],
)
def test_bad_options_are_refused_by_name(model_options, fit_options, message):
    with pytest.raises(tw.TiewaveError, match=message):
        tw.SAOM(small(), "friends ~ recip", **model_options).fit(**fit_options)


def test_ctrl_c_stops_a_running_simulation(monkeypatch):
    """One task would run for hours, unless the kernel hears of the interrupt."""
    model = tw.SAOM(school(), SCHOOL_FORMULA)
    model.simulate(SCHOOL_PARAMS, 1)
    real, statuses = simulator.simulate, []

    def endless(period, batch):
        period.most_steps, batch.theta = 1 << 60, batch.theta * np.r_[1e9, np.ones(len(batch.theta) - 1)]
        threading.Timer(0.05, _thread.interrupt_main).start()
        statuses.append(real(period, batch))
        return statuses[-1]

    monkeypatch.setattr(simulator, "simulate", endless)
    with pytest.raises(KeyboardInterrupt):
        model.fit(seed=1, workers=1)
    assert statuses == [4]
