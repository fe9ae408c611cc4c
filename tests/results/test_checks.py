import json
from dataclasses import replace

import check
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import tiewave as tw
from tiewave.inference.gof import Collector, mahalanobis_test
from tiewave.inference.prediction import Ranking

RATES = {"friends: rate 1": 4, "friends: rate 2": 4}
NETWORK = RATES | {"friends: density": -1.5, "friends: recip": 1.5}
BEHAVIOUR = {"drink: rate 1": 1, "drink: rate 2": 1, "drink: linear": 0}


def test_the_test_is_exact_even_for_rare_categories():
    rows = np.random.default_rng(1).multinomial(40, [0.6, 0.3, 0.097, 0.002, 0.001], 100).astype(float)
    pvalues = np.array([mahalanobis_test(np.roll(rows, k, axis=0))[1] for k in range(100)])
    assert all(np.mean(pvalues <= level) <= level for level in np.arange(1, 100) / 100)
    assert np.mean(pvalues <= 0.1) >= 0.05


def test_the_distance_is_mahalanobis_and_sees_what_no_draw_reached():
    rows = np.random.default_rng(1).normal(size=(200, 3)) @ [[1, 1, 0], [0, 1e6, 0], [0, 1, 1]]
    gap = rows[0] - rows.mean(axis=0)
    assert mahalanobis_test(rows)[0] == pytest.approx(gap @ np.linalg.solve(np.cov(rows.T), gap))
    assert mahalanobis_test(np.c_[rows, np.arange(200) == 0])[1] == 1 / 200


def test_a_missing_effect_is_found_and_the_seed_decides(network_saom, school):
    without = tw.Fit.from_params(tw.SAOM(school, "friends ~ density"), RATES | {"friends: density": -1.2})
    assert without.gof("triads", 200).pvalues["friends: triads"] < 0.01
    one, two = (network_saom.gof(nsim=200, workers=workers) for workers in (1, 2))
    assert one.to_dict() == two.to_dict() != network_saom.gof(nsim=200, seed=9).to_dict()
    assert list(one.by_wave.columns) == [2, 3] and one.by_wave.notna().all(axis=None)


def test_every_family_has_tables_figures_and_json(fit):
    gof = fit.gof(nsim=60)
    assert len(gof.plot().axes) == len(gof.pvalues) >= 5
    assert json.loads(json.dumps(gof.to_dict(), allow_nan=False))["nsim"] == 60
    by_wave = sum(gof.details("outdegree", wave)["observed"] for wave in gof.waves)
    assert (by_wave == gof["outdegree"]["observed"]).all()
    assert (gof.simulated("outdegree").sum(axis=1) == by_wave.sum()).all()


def test_own_functions_see_what_the_built_in_statistics_see(saom):
    def same_level(state):
        ego, alter = state["friends"].nonzero()
        return {
            "ones": np.sum((state["drink"][ego] == 1) & (state["drink"][alter] == 1)),
            "girls": state["sex"].sum(),
        }

    gof = saom.gof(["ego_alter", same_level], 30)
    assert gof.simulated("same_level")["ones"].tolist() == gof.simulated("ego_alter")["1, 1"].tolist()
    assert gof["same_level"].loc["girls", "sd"] == 0
    for bad, words in [
        ("outdegre", "Did you mean outdegree"),
        (lambda state: np.ones(state["friends"].nnz), "same number of finite values"),
        (lambda state: "many", "must return numbers"),
    ]:
        with pytest.raises(tw.ModelError, match=words):
            saom.gof(bad, 20)


@pytest.mark.parametrize("name", ["missing30", "composition32", "structural_changing30"])
def test_observed_and_simulated_waves_are_masked_alike(name):
    """A draw, passed off as the observed wave with the real one's holes in it, must count as itself."""
    model = tw.SAOM(check.load_panel(name), "friends ~ recip\ndrink ~ linear")
    data, (batch,) = model.groups[None], model.simulate(NETWORK | BEHAVIOUR, 1, seed=1)._batches()
    for draws in batch.waves:
        waves, drink = list(data.networks["friends"].waves), data.attributes["drink"].copy()
        real, here = waves[draws.wave].toarray(), data.present_at(draws.wave + 1)
        drawn = draws.networks["friends"].matrix(0).toarray() * np.outer(here, here)
        waves[draws.wave] = sparse.csr_array(np.where(real > 1, real, drawn))
        drink[:, draws.wave] = draws.behaviours["drink"][0] + 0 * drink[:, draws.wave]
        networks = {"friends": replace(data.networks["friends"], waves=tuple(waves))}
        collector = Collector(
            [replace(data, networks=networks, attributes={"drink": drink})], model.dependent, (1,)
        )
        collector.add(draws)
        for key, found in collector.checks().items():
            assert (found.counts[0] == found.counts[1]).all() and found.counts.any(), key


def test_missing_ties_are_not_read_as_absent():
    random = np.random.default_rng(2)
    ties = (random.random((40, 40)) < 0.2) * (1 - np.eye(40))
    ties[:15] = np.nan
    gof = tw.ERGM(tw.Panel({"net": [ties]}), "net ~ edges").fit(seed=1).gof(nsim=200)
    assert gof.pvalues.min() > 0.01
    assert gof["outdegree"]["observed"].sum() == 25
    assert "missing tie values: 585" in str(gof)


def test_other_kinds_of_network_and_groups():
    clubs = tw.SAOM(check.load_panel("twomode30"), "clubs ~ density")
    gof = tw.Fit.from_params(clubs, [2, 2, -1]).gof(nsim=30)
    assert gof["indegree"]["observed"].sum() == 2 * 12 and "clubs: dyad_partners" in gof.pvalues
    undirected = tw.SAOM(check.load_panel("undirected30"), "friends ~ density")
    assert tw.Fit.from_params(undirected, [2, 2, -1]).gof(nsim=30)["triads"]["observed"].sum() == 2 * 4060
    groups = tw.SAOM({name: check.load_panel(f"group_{name}") for name in "ab"}, "friends ~ recip").fit(
        seed=1
    )
    assert list(groups.gof(nsim=30).waves) == [("a", 2), ("a", 3), ("b", 2), ("b", 3)]
    assert groups.predict(nsim=30).roc_auc > 0.6


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_areas_under_the_curves(seed, levels):
    random = np.random.default_rng(seed)
    scores, ties = random.integers(levels, size=(5, 6)), random.random((5, 6)) < 0.4
    ties[0, :2] = True, False
    ranking = Ranking.of(sparse.csr_array(scores), sparse.csr_array(ties), 30)
    wins = (
        stats.mannwhitneyu(scores[ties], scores[~ties], method="asymptotic").statistic if levels > 1 else None
    )
    assert ranking.roc_auc == pytest.approx(0.5 if wins is None else wins / ties.sum() / (~ties).sum())
    assert ranking.average_precision == pytest.approx(
        np.mean([ties[scores >= s].mean() for s in scores[ties]])
    )


def test_a_held_out_wave_plays_no_part_in_the_fit(tergm):
    prediction, data = tergm.predict(5, 100, seed=7), tergm.model.groups[None]
    earlier = tw.TERGM(tw.Panel.from_data(data).select(waves=data.waves[:4]), tergm.model.formula).fit(seed=7)
    assert prediction.params.tolist() == earlier.params.tolist()
    assert list(prediction.gof.waves) == [5]
    assert prediction.roc_auc > prediction.table.loc[("net", "area under ROC"), "no change"] > 0.6
    assert len(prediction.plot().axes) == 2
    with pytest.raises(tw.ModelError, match="needs 2 waves"):
        tergm.predict(2)


def test_a_saom_predicts_networks_and_behaviours(saom, school, ergm):
    table = saom.predict(nsim=100).table
    change = np.diff(school.data.attributes["drink"])[:, -1]
    assert table.loc[("drink", "root mean squared error"), "no change"] == pytest.approx(
        np.mean(change**2) ** 0.5
    )
    assert table.loc[("friends", "area under ROC"), "model"] > 0.7
    with pytest.raises(tw.ModelError, match="one wave"):
        ergm.predict()


def test_traces_are_for_chains(ergm, saom):
    assert [len(axes.lines) > 1 for axes in ergm.plot_trace().axes] == [True] * 3
    with pytest.raises(tw.ModelError, match="no trace"):
        saom.plot_trace()
