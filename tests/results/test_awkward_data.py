"""What follows from a fit, on data with gaps, absences and structural values."""

import networkx
import numpy as np
import pytest

import tiewave as tw

YEARS = [2001, 2003, 2005]


def study(last_seed=2, last_level=3):
    """Actor 0 joins between the last two waves, actor 1 leaves, and actor 2's first answers are missing."""
    random = np.random.default_rng(1)
    ties, smoke = [random.random((24, 24)) < 0.15], [random.integers(1, 4, 24)]
    for seed, top in (1, 3), (last_seed, last_level):
        random = np.random.default_rng([2, seed])
        ties.append(np.where(random.random((24, 24)) < 0.4, random.random((24, 24)) < 0.15, ties[-1]))
        smoke.append(np.clip(smoke[-1] + random.integers(-1, top - 1, 24), 1, top))
    ties, smoke = np.array(ties, float), np.array(smoke, float).T
    ties[:2, 0] = ties[:2, :, 0] = ties[2, 1] = ties[2, :, 1] = ties[:2, 2] = smoke[2, :2] = np.nan
    ties[2, 3, 4:10] = 10
    ties[:, range(24), range(24)] = 0
    present = [[(2.5, 3)], [(1, 2.5)], *[[(1, 3)]] * 22]
    return tw.Panel({"friends": list(ties)}, {"smoke": smoke}, present=present, waves=YEARS)


@pytest.mark.parametrize(
    "family, formula",
    [
        (tw.SAOM, "friends ~ fixed(balance, 0.02)\nsmoke ~ fixed(quad, -0.2) + fixed(avSim(friends), 2)"),
        (tw.TERGM, "friends ~ edges + memory() + delrecip()"),
    ],
)
def test_a_prediction_takes_nothing_from_the_wave_that_it_predicts(family, formula):
    models = family(study(), formula), family(study(last_seed=3, last_level=5), formula)
    one, other = (tw.Fit.from_params(m, np.ones(len(m.labels))).predict(nsim=20, workers=1) for m in models)
    assert one.params.equals(other.params)
    assert one.gof.simulated("triads").equals(other.gof.simulated("triads"))
    assert not one.gof["triads"]["observed"].equals(other.gof["triads"]["observed"])


def test_goodness_of_fit_counts_what_networkx_does():
    panel = study()
    fit = tw.Fit.from_params(tw.SAOM(panel, "friends ~ recip"), [3, 3, -1.2, 0.5])
    gof, drawn = fit.gof("triads", 20, seed=1), fit.simulate(20, seed=1).networks()[7].toarray()
    observed = panel.matrix(wave=2005).to_numpy() == 1
    for ties, counts in (
        (observed, gof.details("triads", 2005).observed),
        (drawn, gof.simulated("triads", 2005).loc[7]),
    ):
        ties[2] = ties[3, 4:10] = 0
        census = networkx.triadic_census(networkx.DiGraph(ties[2:, 2:].astype(int)))
        assert counts.to_dict() == census


def test_a_tergm_speaks_only_of_the_pairs_that_it_models():
    fit = tw.Fit.from_params(tw.TERGM(study(), "friends ~ edges + memory()"), [0, 0])
    pairs = ["wave", "sender", "receiver"]
    simulated, exact = (fit.tie_probabilities(nsim).set_index(pairs) for nsim in (100, None))
    assert set(simulated.index) == set(exact.index)
    assert simulated["probability"].between(0.25, 0.75).all()
    outcomes = fit.what_if({"full": {"edges": 30}}, draws=2).table.loc["friends: mean degree", "mean"]
    # 22 actors take part; actor 2 keeps its observed ties, and actor 3 its structural zeros.
    held = np.nansum(study().matrix(wave=2005).to_numpy()[2, 2:])
    assert outcomes["full"] == pytest.approx((21 * 21 - 6 + held) / 22)


def test_a_saom_gives_no_chance_to_a_tie_that_has_become_impossible():
    fit = tw.Fit.from_params(tw.SAOM(study(), "friends ~ density"), [9, 9, 1])
    chances = (
        fit.tie_probabilities(20).query("wave == 2005 and sender == 3").set_index("receiver").probability
    )
    assert 1 not in chances and (chances.loc[4:9] == 0).all() and chances.loc[10:].mean() > 0.2
    barred = {"barred": lambda state: state["friends"][[3], 4:10].sum()}
    assert not fit.what_if({"same": {}}, outcomes=barred, draws=2).draws["barred"].any()


def test_an_ergm_names_its_own_wave(tmp_path):
    fit = tw.ERGM(study(), "friends ~ edges", wave=2003).fit()
    page = fit.report(tmp_path / "report.html", gof=False).read_text()
    assert "23 actors, wave 2003;" in str(fit.summary())
    assert "Wave 2003" in page and "Wave 2005" not in page and "3 waves" not in page
    assert fit.what_if({"same": {}}, draws=2).title.endswith("wave 2003")


def test_values_without_a_covariance_claim_no_precision():
    fit = tw.Fit.from_params(tw.SAOM(study(), "friends ~ fixed(recip, 1)"), [3, 3, -1.2, 1])
    effects = fit.marginal_effects().table
    assert effects["estimate"].notna().all() and effects[["se", "lower"]].isna().all(axis=None)
    assert fit.odds_ratios().table["lower"].isna().all()
    assert "want of standard errors" in " ".join(fit.what_if({"same": {}}, draws=2).notes)


def test_an_influence_table_has_an_influence_effect_and_names_all_that_it_leaves_out():
    def given(terms):
        model = tw.SAOM(study(), f"smoke ~ quad + {terms}")
        return tw.Fit.from_params(model, np.ones(len(model.labels)))

    with pytest.raises(tw.ModelError, match="no influence table: smoke: avAltDist2"):
        given("avAltDist2(friends)").influence_table()
    (note,) = given("avAlt(friends) + outdeg(friends)").influence_table().notes
    assert "smoke: outdeg(friends)" in note.split("Left out")[1]


def test_a_study_counts_the_estimates_that_are_infinite():
    model = tw.ERGM(
        tw.Panel({"net": np.eye(8, k=1)}, {"rare": np.arange(8) < 2}), 'net ~ edges + nodeofactor("rare")'
    )
    study = tw.power(model, [-0.5, -2.5], nsim=20, seed=1, workers=1)
    estimates = study.fits["estimate"].xs(model.labels[1], level="effect")
    assert len(estimates) == 20 - sum(study.failures.values())
    assert study.table["coverage"].iloc[1] <= np.isfinite(estimates).mean() < 0.8


def test_tables_tell_groups_periods_and_keep_a_colon_in_a_category():
    panel = study()
    pooled = tw.SAOM({"A": panel.select(waves=YEARS[:2]), "B": panel}, "friends ~ density")
    assert "group A: 1, group B: 2 to 3" in str(tw.Fit.from_params(pooled, [3, 3, 3, -1]).summary())
    named = tw.Panel({"net": np.eye(8, k=1)}, {"house": ["a", "b: x"] * 4})
    (shown,) = tw.table(tw.ERGM(named, 'net ~ edges + nodeofactor("house")').fit()).tables()
    assert shown.rows[1][0] == "sender's category (house.b: x)" and list(shown.rules) == [2]
