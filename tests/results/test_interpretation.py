import json

import check
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import tiewave as tw
from tiewave.report.what_if import expectation
from tiewave.saom.interpretation import influence_effects, selection_effects


def invented(panel, formula):
    model = tw.SAOM(panel, formula)
    return tw.Fit.from_params(model, np.random.default_rng(1).uniform(0.2, 1, len(model.labels)))


def test_a_selection_table_equals_the_engines_change_statistics(school):
    own = "egoX(drink) + altSqX(drink) + simX(drink) + egoX(drink):altX(drink)"
    fit = invented(school, f"friends ~ {own} + recip:simX(drink) + egoX(sex):simX(drink)\ndrink ~ quad")
    table, changes = fit.selection_table("drink"), fit.model.change_statistics("friends", 1)
    objective = sum(fit.params[f"friends: {term}"] * changes[f"friends: {term}"] for term in own.split(" + "))
    drink = school.data.attributes["drink"][:, 0].astype(int)
    free = ~school.data.networks["friends"].ties(0).toarray() & ~np.eye(45, dtype=bool)
    assert np.allclose(table.table.loc[drink, drink].to_numpy()[free], objective[free])
    assert "friends: recip:simX(drink), friends: egoX(sex):simX(drink)" in table.notes[0].split("Left out")[1]


def test_selection_on_text_and_on_a_second_mode(school):
    ties = [school.data.networks["friends"].ties(wave) for wave in range(2)]
    fit = invented(tw.Panel({"friends": ties}, {"house": ["b", "a", "c"] * 15}), "friends ~ sameX(house)")
    assert np.allclose(fit.selection_table().table.loc[[*"abc"], [*"abc"]], fit.params.iloc[-1] * np.eye(3))
    clubs = check.load_panel("twomode30")
    fit = invented(clubs, "clubs ~ altX(size)")
    expected = fit.params.iloc[-1] * (np.array([1, 2]) - clubs.data.alter_attributes["size"].mean())
    assert np.allclose(fit.selection_table(values=[1, 2]).table, [expected])


def test_an_influence_table_counts_alters_for_total_effects(school):
    fit = invented(school, "friends ~ recip\ndrink ~ totAlt(friends) + indeg(friends)")
    table = fit.influence_table(alters=4)
    z = table.table.columns.to_numpy() - school.data.attributes["drink"].mean()
    assert np.allclose(
        table.table,
        fit.params["drink: linear"] * z + fit.params["drink: totAlt(friends)"] * 4 * np.outer(z, z),
    )
    assert "all 4 alters" in table.title and np.isnan(fit.shape().extremum)


def test_intervals_of_a_table_use_the_covariance(saom, school):
    z = 1 - school.data.attributes["drink"].mean()
    contrast = saom.wald_test({"drink: linear": z, "drink: quad": z * z}).table.iloc[0]
    cell = saom.shape().table.loc[1]
    assert cell[["estimate", "se"]].tolist() == pytest.approx(contrast[["estimate", "se"]].tolist())
    assert cell["upper"] - cell["lower"] == pytest.approx(2 * 1.959964 * cell["se"])


def test_influence_and_selection_are_recognised(school):
    problem = tw.SAOM(
        school,
        "friends ~ simX(sex) + egoX(drink) + egoX(drink):altX(drink) + recip:simX(drink)\n"
        "drink ~ quad + indeg(friends) + effFrom(sex) + avAlt(friends) + rate(avExposure(friends))",
    ).problem
    assert [p.text for p in influence_effects(problem)] == ["avAlt(friends)", "rate(avExposure(friends))"]
    assert [p.text for p in selection_effects(problem)] == ["egoX(drink):altX(drink)", "recip:simX(drink)"]


def test_importance_and_marginal_effects_of_a_saom(network_saom):
    params, shares, slopes = network_saom.params.iloc[2:].to_numpy(), [], []
    for wave in (1, 2):
        changes = np.stack(list(network_saom.model.change_statistics("friends", wave).values()), axis=2)
        chances = softmax(changes @ params, axis=1)  # the diagonal is the choice to change nothing
        moved = [
            abs(softmax(changes @ (params * kept), axis=1) - chances).sum(axis=1) for kept in 1 - np.eye(3)
        ]
        shares.append((moved / np.sum(moved, axis=0)).mean(axis=1))
        slopes.append((chances * (1 - chances))[~np.eye(45, dtype=bool)].mean())
    assert np.allclose(network_saom.relative_importance().table[["wave 1", "wave 2"]].T, shares)
    assert np.allclose(network_saom.marginal_effects().table["estimate"], params * np.mean(slopes))


def test_marginal_effect_of_the_simplest_ergm():
    fit = tw.ERGM(check.load_panel("ergm_directed"), "net ~ edges").fit()
    theta, p = fit.params.item(), expit(fit.params.item())
    effect = fit.marginal_effects().table.iloc[0]
    assert effect["estimate"] == pytest.approx(theta * p * (1 - p))
    assert effect["se"] == pytest.approx(
        abs(p * (1 - p) * (1 + theta * (1 - 2 * p))) * fit.bse.item(), rel=1e-4
    )
    simulated = fit.tie_probabilities(200)
    assert len(simulated) == len(fit.tie_probabilities()) == 40 * 39
    assert simulated["probability"].mean() == pytest.approx(p, abs=4 * np.sqrt(p / 1560 / 50))
    assert simulated["tie"].mean() == pytest.approx(p)


def test_every_family_is_interpreted_alike(fit):
    effects = fit.params[~fit.params.index.str.contains(": rate ")]
    assert np.allclose(fit.odds_ratios().table["odds_ratio"], np.exp(effects))
    assert (np.sign(fit.marginal_effects().table["estimate"]) == np.sign(effects)).all()
    assert fit.relative_importance().table["mean"].sum() == pytest.approx(len(fit.model.dependent))
    assert fit.tie_probabilities().groupby("tie")["probability"].mean().is_monotonic_increasing
    for result in (fit.odds_ratios(), fit.marginal_effects(), fit.relative_importance()):
        assert len(result.plot().axes) == len(fit.model.dependent)
        assert json.dumps(result.to_dict(), allow_nan=False)


def test_the_interval_of_an_expectation_leaves_out_simulation_noise():
    random = np.random.default_rng(1)
    values = 5 + random.normal(size=(4000, 1)) + 4 * random.normal(size=(4000, 4))
    assert expectation(values) == pytest.approx((5, 5 - 1.96, 5 + 1.96), abs=0.35)


def test_what_if_in_a_model_with_a_known_answer():
    fit = tw.ERGM(check.load_panel("ergm_directed"), "net ~ edges").fit()
    table = fit.what_if({"denser": {"edges": -1}}, draws=100, nsim=8).table.loc["net: mean degree"]
    expected = 39 * expit(fit.conf_int().iloc[0])
    assert table.loc["as fitted", ["lower", "upper"]].tolist() == pytest.approx(expected.tolist(), abs=0.2)
    assert table.loc["denser", ["lower", "upper"]].tolist() == pytest.approx([39 * expit(-1)] * 2, abs=0.3)


def test_what_if_switches_mechanisms_off(saom):
    strong = {"friends: simX(drink)": 3, "drink: avSim(friends)": 8}
    saom = tw.Fit.from_params(saom.model, saom.params.to_dict() | strong, saom.cov_params())
    result = saom.what_if(draws=30, outcomes={"ties": lambda state: state["friends"].sum()})
    by_label = saom.what_if({"same": {"drink: avSim(friends)": 0}, "idle": {"selection": 1}}, draws=30)
    moran = result.table.loc["drink: Moran's I on friends"]
    assert moran.loc["neither", "mean"] < moran.loc["no influence", "mean"] < moran.loc["as fitted", "mean"]
    assert np.allclose(result.draws["ties"], 45 * result.draws["friends: mean degree"])
    assert by_label.draws.loc["same"].equals(result.draws.loc["no influence"].drop(columns="ties"))
    assert by_label.draws.loc["idle"].equals(by_label.draws.loc["as fitted"])
    assert len(result.plot().axes) == 4


def test_a_changed_covariate_keeps_its_centring(school):
    """Everyone's value rises to the same one: centred anew, it would vanish."""
    fit = tw.Fit.from_params(tw.SAOM(school, "friends ~ egoX(sex)"), [4, 4, -1.5, 1])
    density = -1.5 + 2 - school.data.attributes["sex"].mean()
    scenarios = {
        "actors": {"sex": dict.fromkeys(range(45), 2)},
        "same": {"friends: density": density, "friends: egoX(sex)": 0},
    }
    degrees = fit.what_if(scenarios, draws=10).table.loc["friends: mean degree", "mean"]
    assert degrees["as fitted"] + 1 < degrees["actors"] == pytest.approx(degrees["same"], abs=0.4)


def test_what_if_changes_actors_and_nothing_else(saom, school):
    before = school.data.attributes["drink"].copy()
    still = {"drink: rate 1": 0, "drink: rate 2": 0, "drink": pd.Series(1, range(20))}
    table = saom.what_if({"sober": still}, wave=2, draws=2).table
    assert table.loc[("drink: mean", "sober"), "mean"] == pytest.approx((20 + before[20:, 0].sum()) / 45)
    assert (school.data.attributes["drink"] == before).all()
    for bad, words in [
        ({"drink": {99: 1}}, "Unknown actor 99"),
        ({"drink": {0: 9}}, "whole numbers from 1"),
        ({"drink": 1}, "by actor"),
        ({"influense": 0}, "Did you mean influence"),
    ]:
        with pytest.raises(tw.ModelError, match=words):
            saom.what_if({"bad": bad})
