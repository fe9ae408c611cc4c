"""Data and models off the beaten track."""

import numpy as np
import pytest

import tiewave as tw
from tiewave.datasets.school import simulated_school

DATA = simulated_school(40, seed=3).data
WAVES = [DATA.networks["friends"].ties(wave).toarray().astype(float) for wave in range(3)]
PANEL = tw.Panel({"friends": WAVES})


def test_leavers_coded_as_structural_zeros_do_not_lower_the_default_rate():
    last = WAVES[1].copy()
    last[:3] = last[:, :3] = 10
    np.fill_diagonal(last, 0)
    model = tw.SAOM(tw.Panel({"friends": [WAVES[0], last]}), "friends ~ recip")
    usual, conditional = model.fit(seed=1), model.fit(seed=1, conditional=True)
    assert usual.params.equals(model.fit(seed=1, conditional=False).params)
    assert conditional.params["friends: rate 1"] < 0.9 * usual.params["friends: rate 1"]
    assert "come out too low" in " ".join(str(conditional.summary()).split())
    joiners = tw.SAOM(tw.Panel({"friends": [last, WAVES[2]]}), "friends ~ recip")
    assert joiners.fit(seed=1).options["conditional"] == "friends"


@pytest.mark.parametrize("stay", [[], [(1, 1.4)], [(1.6, 2)]])
def test_an_absent_actor_has_no_influence_through_a_network_that_is_not_modelled(stay):
    """Everyone names actor 0, and that tie keeps them from going up."""
    star = np.zeros((12, 12))
    star[1:, 0] = 1
    z = np.zeros((12, 2))
    z[0] = z[1, 1] = 1
    panel = tw.Panel({"friends": [star, star]}, {"z": z}, present={0: stay})
    model = tw.SAOM(panel, "z ~ outdeg(friends)")
    drawn = model.simulate({"z: rate 1": 1, "z: outdeg(friends)": -50}, 2000, seed=1).behaviours()
    time_away = 1 - sum(leave - join for join, leave in stay)
    assert drawn.iloc[:, 1:].to_numpy().mean() == pytest.approx(1 - np.exp(-time_away / 2), abs=0.013)


def test_a_simulation_can_start_from_a_wave_given_twice():
    params = {"friends: rate 1": 3, "friends: density": -2, "friends: recip": 2}
    twice, usual = (
        tw.SAOM(tw.Panel({"friends": [WAVES[0], end]}), "friends ~ recip").simulate(params, 5, seed=1)
        for end in WAVES[:2]
    )
    assert twice.statistics.equals(usual.statistics)


def test_a_period_without_change_moves_only_as_the_others_do():
    grown = np.maximum(WAVES[0], WAVES[1])
    model = tw.SAOM(tw.Panel({"friends": [WAVES[0], WAVES[0], grown]}), "friends ~ recip")
    steps = model.simulate([1, 1, 0], 1, seed=1).steps()
    assert steps.change[steps.period == 1].max() == 1
    assert steps.change.min() >= 0


@pytest.mark.parametrize("algorithm", ["newton", "robbins-monro"])
def test_a_conditional_fit_of_nothing_but_a_rate(algorithm):
    """Of 30 who can adopt, 12 do, each at half the rate: the waiting times are exponential."""
    z = np.c_[np.zeros(30), np.arange(30) < 12]
    fit = tw.SAOM(tw.Panel(None, {"z": z}), "z ~ rate").fit(seed=1, algorithm=algorithm)
    waits = 2 / np.arange(30, 18, -1)
    assert fit.params["z: rate 1"] == pytest.approx(waits.sum(), abs=4 * fit.mcse["z: rate 1"])
    assert fit.bse["z: rate 1"] == pytest.approx(np.linalg.norm(waits), rel=0.1)
    assert "rate 1" in str(fit.summary())


def test_a_behaviour_of_many_levels_may_have_a_high_rate():
    """A random walk, whose mean distance is the root of 4 rate / (3 pi)."""
    start = np.r_[0, 200, np.full(28, 100)]
    z = np.c_[start, start + np.tile([12, -12], 15)]
    fit = tw.SAOM(tw.Panel(None, {"z": z}), "z ~ rate - linear").fit(seed=1, conditional=False)
    assert fit.params["z: rate 1"] == pytest.approx(3 * np.pi * 12**2 / 4, rel=0.05)


@pytest.mark.parametrize("start", [{"friends: recip": 40}, {"friends: rate 1": 1e5}])
def test_far_off_starting_values_are_not_blamed_on_the_model(start):
    model = tw.SAOM(PANEL, "friends ~ recip")
    far, usual = (model.fit(seed=1, conditional=False, start=values) for values in (start, None))
    assert ((far.params - usual.params).abs() < 0.2 * usual.bse).all()


@pytest.fixture(scope="module")
def with_fixed():
    return tw.SAOM(PANEL, "friends ~ recip + fixed(cycle3, 0.1)").fit(seed=1)


def test_a_warm_start_from_the_params_of_another_model(with_fixed):
    model = tw.SAOM(PANEL, "friends ~ recip")
    assert model.fit(seed=1, start=with_fixed.params).params.equals(
        model.fit(seed=1, start=with_fixed).params
    )
    with pytest.raises(tw.TiewaveError, match="Did you mean friends: recip"):
        model.fit(start={"friends: recipp": 1})


@pytest.mark.parametrize("term", ["cycle3", "friends: cycle3", "friends ~ cycle3"])
def test_a_fixed_effect_is_score_tested_by_name(with_fixed, term):
    table = with_fixed.score_test(term, 100).table
    assert table.equals(with_fixed.score_test(nsim=100).table)
    assert table.value.to_dict() == {"friends: cycle3": 0.1}


@pytest.mark.parametrize("terms", ["fixed(transTrip, 0.5)", "transTrip - density"])
def test_a_score_test_only_adds_effects(with_fixed, terms):
    with pytest.raises(tw.TiewaveError, match="cannot drop or fix"):
        with_fixed.score_test(terms, 100)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("fixed(rate(1.5), 2)", "should name a period"),
        ("creation(fixed(recip, 1))", "round the whole"),
        ("recip + fixed(recip, 1)", "written twice"),
    ],
)
def test_a_misplaced_fixed_is_explained(term, message):
    with pytest.raises(tw.TiewaveError, match=message):
        tw.SAOM(PANEL, f"friends ~ {term}")


def test_a_time_dummy_does_not_slip_to_another_group_when_a_wave_is_held_out():
    model = tw.SAOM([PANEL, PANEL], "friends ~ period(2)")
    with pytest.raises(tw.TiewaveError, match=r"held out. friends: period\(2\) names a period"):
        tw.Fit.from_params(model, [3, 3, 3, 3, -1, 0]).predict()


def test_a_missing_covariate_stays_at_the_centre_when_others_change():
    age = np.r_[np.nan, np.arange(39.0)]
    model = tw.SAOM(tw.Panel({"friends": WAVES}, {"age": age}), "friends ~ egoX(age)")
    older = model._on({None: tw.Panel({"friends": WAVES}, {"age": age + 5}).data})
    assert not older.change_statistics("friends", 1)["friends: egoX(age)"][0].any()


def test_a_wave_that_nobody_answered_is_not_said_to_show_no_change():
    panel = tw.Panel({"friends": [WAVES[0], WAVES[1], np.full((40, 40), np.nan)]})
    (note,) = tw.SAOM(panel, "friends ~ recip").problem.notes
    assert "no observed value that could change from wave 2 to 3" in note


def test_groups_need_an_attribute_only_for_the_mode_that_an_effect_reads():
    clubs, size = {"clubs": [wave[:, :9] for wave in WAVES]}, {"size": np.arange(9)}
    plain, both = (tw.Panel(clubs, own, alter_attributes=size) for own in (None, {"size": np.arange(40)}))
    first, second = (tw.SAOM([panel, plain], "clubs ~ altX(size)").statistics() for panel in (both, plain))
    assert first.equals(second)


def test_a_variable_is_a_network_in_all_groups_or_in_none():
    with pytest.raises(tw.DataError, match="In group 2: friends is no network, but directed"):
        tw.SAOM([PANEL, tw.Panel(None, {"friends": DATA.attributes["smoke"]})], "friends ~ rate")


def test_a_prediction_does_not_know_which_way_the_held_out_wave_went():
    model = tw.SAOM(tw.Panel({"friends": [WAVES[0], WAVES[1], WAVES[1]]}), "friends ~ recip")
    grown = tw.SAOM(tw.Panel({"friends": [*WAVES[:2], np.maximum(*WAVES[:2])]}), "friends ~ recip")
    for each in model, grown:
        steps = each._for_prediction(each.groups).simulate([3, 3, -2, 2], 1, seed=1).steps()
        assert set(steps.change[steps.period == 2]) == {-1, 0, 1}
