"""Agreement with the lecture notes, RSiena and ergm."""

import json
from pathlib import Path

import check
import numpy as np
import pytest

import tiewave as tw

PEERS = json.loads(Path(__file__).with_name("peers.json").read_text())


def at_the_peers_values(name, root=check.HERE):
    (case,) = (case for case in check.load_cases(root) if case["id"] == name)
    return tw.Fit.from_params(check.build_model(case, root), case["expected"]["params"])


def require_same_distributions(gof, peer, effective):
    for name, expected in peer["statistics"].items():
        ours = gof[name].iloc[: len(expected["mean"])]
        error = np.maximum(expected["sd"], ours["sd"]) * np.sqrt(1 / effective + 1 / peer["nsim"])
        assert ours["observed"].tolist() == expected["observed"], name
        assert (abs(ours["mean"] - expected["mean"]) <= 4 * error + 1e-3).all(), name
        common = np.array(expected["mean"]) > 2
        assert np.allclose(ours["sd"][common], np.array(expected["sd"])[common], rtol=0.15), name


def test_glasgow_descriptives(shared):
    described = check.load_panel("glasgow129", shared / "reference").describe()
    assert described.jaccard["friends"].round(3).tolist() == [0.304, 0.351]
    assert described.moran.loc["friends", "smoke"].round(3).tolist() == [0.244, 0.258, 0.341]


def test_selection_tables_of_the_notes(shared):
    """The notes' rows are the alters, and their Table 2.3 leaves out the mean similarity."""
    fit = at_the_peers_values("glasgow-table-2.2", shared / "reference")
    sex = [[0.9166, 0.1546], [-0.1538, 0.9224]]
    smoke = [[0.0414, -0.0734, -0.1882], [-0.0393, 0.2183, 0.1035], [-0.1200, 0.1376, 0.3952]]
    assert np.allclose(fit.selection_table("sex").table.T + 0.464, sex, atol=1e-3)
    assert np.allclose(fit.selection_table("smoke").table.T, smoke, atol=1e-4)


def test_influence_table_and_shape_of_the_notes(shared):
    table = at_the_peers_values("glasgow-table-3.3", shared / "reference").influence_table().table
    assert np.allclose(table, [[2.56, -1.82, -0.51], [0.84, -0.10, 1.20], [-0.88, -1.82, 2.92]], atol=0.011)
    assert round(at_the_peers_values("glasgow-table-3.2", shared / "reference").shape().extremum, 2) == 2.00


def test_goodness_of_fit_agrees_with_rsiena(shared):
    levels = {"outdegree": range(9), "indegree": range(9), "behaviour": range(1, 6)}
    peer = PEERS["saom_gof"]
    fit = at_the_peers_values("saom_fit_s50_coevolution", shared / "reference")
    gof = fit.gof(list(peer["statistics"]), 2000, levels=levels)
    require_same_distributions(gof, peer, 2000)
    for ours, expected in zip(gof.pvalues, peer["statistics"].values(), strict=True):
        # The distance behind each p-value is itself estimated, hence twice the binomial variance.
        p = expected["p"]
        assert ours == pytest.approx(p, abs=3 * np.sqrt(2 * p * (1 - p) * (1 / 2000 + 1 / peer["nsim"])))


def test_goodness_of_fit_agrees_with_ergm():
    levels = {
        "outdegree": range(10),
        "indegree": range(10),
        "shared_partners": range(5),
        "geodesic": range(1, 8),
    }
    gof = at_the_peers_values("ergm_directed-fit-gw").gof(nsim=2000, levels=levels)
    require_same_distributions(gof, PEERS["ergm_gof"], effective=500)


@pytest.fixture(scope="module")
def s50(shared):
    return tw.SAOM(check.load_panel("s50", shared / "reference"), "friends ~ recip + transTrip + cycle3").fit(
        seed=1
    )


def test_score_test_agrees_with_rsiena(s50):
    """With 3,000 simulations, a z varies by about 3% from seed to seed, on either side."""
    test, peer = s50.score_test("transRecTrip + inPop + outAct", 3000), PEERS["score"]
    assert test.df == 3 and test.statistic == pytest.approx(peer["chi2"], rel=0.2)
    assert test.table["z"].tolist() == pytest.approx(peer["z"], rel=0.12)
    assert test.one_step.rename(lambda label: label.removeprefix("friends: ")).to_dict() == pytest.approx(
        peer["one_step"], rel=0.25
    )


def test_time_test_agrees_with_rsiena(s50):
    test, peer = s50.time_test(nsim=3000), PEERS["time"]
    assert test.df == 4 and test.statistic == pytest.approx(peer["chi2"], rel=0.2)
    assert test.table["z"].tolist() == pytest.approx(peer["z"], abs=0.12)
    assert test.table["one_step"].tolist() == pytest.approx(peer["one_step"], rel=0.2)
