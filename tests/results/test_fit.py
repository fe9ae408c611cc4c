import json
import subprocess
import sys
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tiewave as tw
from tiewave.api.arguments import params_array, start_array
from tiewave.api.fitting import run_fit


def changed(fit, **fields):
    return tw.Fit(fit.model, replace(fit.estimate, **fields))


def test_inference_follows_from_estimates_and_covariance(fit):
    se = np.sqrt(np.diag(fit.cov_params()))
    is_rate = fit.params.index.str.contains(": rate ")
    assert np.allclose(fit.bse, se)
    assert fit.pvalues[is_rate].isna().all()
    assert np.allclose(fit.pvalues[~is_rate], 2 * stats.norm.sf(abs(fit.params / se))[~is_rate])
    assert np.allclose(fit.conf_int(0.1).T, stats.norm.interval(0.9, fit.params, se))
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["estimates"][0]["se"] == se[0]


def test_a_fit_cannot_be_changed(saom):
    params, covariance = saom.params, saom.cov_params()
    params.iloc[0] = covariance.iloc[0, 0] = -1
    assert saom.params.iloc[0] > 0 and saom.bse.iloc[0] > 0
    with pytest.raises(FrozenInstanceError):
        saom.params = params


def test_fixed_infinite_and_absent_parameters(ergm):
    odd = changed(ergm, params=np.array([-2, -np.inf, np.nan]), fixed=np.array([True, False, False]))
    assert odd.bse.tolist() == pytest.approx([0, np.nan, np.nan], nan_ok=True)
    assert odd.pvalues.isna().all()
    for words in ("fixed", "-inf", "cannot estimate nodematch.group"):
        assert words in str(odd.summary())
    assert [row["estimate"] for row in odd.to_dict()["estimates"]] == [-2, "-inf", None]
    assert "(fixed)" in str(tw.table(odd, likelihood=False))


def test_estimates_can_be_read_when_their_errors_cannot_be_simulated(ergm, monkeypatch):
    def degenerate(_):
        raise tw.ModelError("The model is degenerate.")

    monkeypatch.setattr(ergm.model, "_covariance", degenerate)
    summary = str(changed(ergm, covariance=None).summary())
    assert f"{ergm.params['edges']:.3f}" in summary and "degenerate" in summary and "SE" not in summary


def test_bootstrap_intervals_are_percentiles_and_keep_infinite_replicates(ergm):
    replicates = np.tile(np.arange(201.0)[:, None], 3)
    replicates[-10:, 0] = np.inf
    assert changed(ergm, replicates=replicates).conf_int().to_numpy()[:2].tolist() == [[5, np.inf], [5, 195]]


def test_likelihood_is_computed_once_and_only_where_there_is_one(ergm, saom):
    fresh = changed(ergm)
    assert "AIC" not in str(fresh.summary())
    assert fresh.bic - fresh.aic == pytest.approx(3 * np.log(40 * 39) - 6)
    assert f"AIC {fresh.aic:.1f}" in str(fresh.summary())
    with pytest.raises(tw.ModelError, match="no likelihood"):
        _ = saom.llf


def test_parameter_values_are_matched_by_label(saom):
    labels = "friends: recip", "friends: cycle3"
    assert params_array(labels, pd.Series([1, 2], labels[::-1])).tolist() == [2, 1]
    assert params_array(labels, {labels[0]: 1}, {labels[1]: 5}).tolist() == [1, 5]
    assert start_array(labels, saom) == pytest.approx([saom.params[labels[0]], np.nan], nan_ok=True)
    for bad, words in [
        ({"friends: recp": 1}, "Did you mean friends: recip"),
        ({labels[0]: 1}, "no value for friends: cycle3"),
        ([1], "has 1 values"),
        ("ab", "must be numbers"),
    ]:
        with pytest.raises(tw.ModelError, match=words):
            params_array(labels, bad)
    with pytest.raises(tw.ModelError, match="Did you mean nsim"):
        saom.gof(nsims=10)


def test_an_interrupted_fit_is_saved_and_goes_on(network_saom, tmp_path, capsys):
    def estimator(monitor):
        monitor("searching", 3.2, replace(network_saom.estimate, covariance=None))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        run_fit(network_saom.model, estimator, progress=True)
    assert "convergence ratio 3.20" in capsys.readouterr().err
    assert stop.value.last is tw.interrupted()
    last = tw.load(tw.interrupted().save(tmp_path / "so_far.tw"))
    assert not last.converged and "NOT CONVERGED" in str(last.summary())
    for refused in (last.gof, lambda: tw.table(last), lambda: last.report(tmp_path / "page.html")):
        with pytest.raises(tw.ModelError, match="not converged"):
            refused()
    resumed = last.resume()
    assert resumed.converged
    assert (abs(resumed.params - network_saom.params) <= 5 * np.hypot(resumed.mcse, network_saom.mcse)).all()


def test_a_failure_carries_an_unconverged_fit(saom, capsys):
    def estimator(monitor):
        monitor("searching", 9.0)
        raise tw.ConvergenceError("no solution", saom.estimate)

    with pytest.raises(tw.ConvergenceError) as failure:
        run_fit(saom.model, estimator)
    assert not failure.value.last.converged and failure.value.last.pvalues.isna().all()
    assert capsys.readouterr().err == ""


def test_a_simulated_panel_has_the_statistics_of_its_draw(ergm, network_saom):
    simulation = ergm.simulate(30, seed=3)
    again = tw.ERGM(simulation.panel(29), ergm.model.formula).statistics()
    assert again.tolist() == simulation.statistics.iloc[29].tolist()
    assert [ties.nnz for ties in simulation.networks()] == simulation.statistics["edges"].tolist()
    simulation = network_saom.simulate(3, seed=3)
    ties = sum(simulation.networks(wave=wave)[2].nnz for wave in (2, 3))
    assert ties == simulation.statistics.loc[2, "friends: density"]
    with pytest.raises(tw.ModelError, match="no draw 3"):
        simulation.panel(3)


def test_simulated_steps_add_up_to_the_simulated_behaviour(saom, school):
    simulation = saom.simulate(2, seed=4)
    steps = simulation.steps(1).query("variable == 'drink' and period == 2")
    moved = steps.groupby("actor")["change"].sum().reindex(range(45), fill_value=0)
    assert (school.data.attributes["drink"][:, 1] + moved == simulation.behaviours().loc[1]).all()


def test_waves_past_the_last_have_names(tergm):
    simulation = tergm.simulate(2, seed=1, steps=2)
    assert (simulation.networks(wave="+2")[1] != simulation.networks()[1]).nnz == 0
    with pytest.raises(tw.ModelError, match="past the last wave"):
        simulation.panel()


def test_plotting_libraries_load_only_for_a_figure(saom, tmp_path):
    script = (
        "import sys, tiewave as tw\n"
        "fit = tw.load(sys.argv[1])\n"
        "print(fit.summary(), fit.gof(nsim=20), fit.shape(), tw.table(fit), "
        "tw.datasets.school().describe())\n"
        "assert not {'matplotlib', 'jinja2', 'docx', 'networkx', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, saom.save(tmp_path / "fit.tw")], check=True, capture_output=True
    )
