from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar

import tiewave as tw
from tiewave.datasets.school import school_params, simulated_school
from tiewave.inference.meta import meta_analysis

CLASSES = {name: simulated_school(25, seed=seed) for seed, name in enumerate("abc")}
FORMULA = "friends ~ recip + transTrip + simX(sex)"


def with_waves(panel, order):
    friends = panel.data.networks["friends"]
    waves = tuple(friends.waves[k] for k in order)
    return tw.Panel.from_data(replace(panel.data, networks={"friends": replace(friends, waves=waves)}))


def with_attributes(panel, **values):
    constant = {name: np.full((25, 1), float(value)) for name, value in values.items()}
    return tw.Panel.from_data(replace(panel.data, attributes={**panel.data.attributes, **constant}))


@pytest.mark.parametrize("conditional", [False, True])
def test_a_period_without_change_has_rate_zero(conditional):
    fit = tw.SAOM(CLASSES | {"b": with_waves(CLASSES["b"], (0, 0, 1))}, FORMULA).fit(
        seed=1, conditional=conditional
    )
    assert fit.params["friends: rate 3"] == 0
    assert (fit.bse.drop("friends: rate 3") > 0).all()
    assert "in group b, so its rate 3 is fixed at zero" in " ".join(str(fit.summary()).split())


def test_a_single_sex_class_loses_one_cell_only(tmp_path):
    model = tw.SAOM(CLASSES | {"b": with_attributes(CLASSES["b"], sex=1)}, FORMULA)
    assert model.fit(seed=1).bse["friends: simX(sex)"] > 0
    groups = model.fit_groups(seed=1)
    assert list(groups.params.isna().stack().loc[lambda empty: empty].index) == [("b", "friends: simX(sex)")]
    assert list(groups.inestimable) == [("b", "friends: simX(sex)")]
    assert list(groups.meta.groups) == [3, 3, 3, 2]
    assert "Inestimable in group b" in str(groups.summary())
    cells = tw.table(groups).to_frame().set_index(["model", "effect"]).estimate.unstack()
    assert cells[groups.params.columns].equals(groups.params)
    page = groups.report(tmp_path / "groups.html").read_text(encoding="utf-8")
    assert "Inestimable in group b" in page and page.count("<img") == len(groups.names)
    forest = groups.drawings()["friends: recip"].keywords["frame"]["estimate"]
    assert forest.tolist() == [
        *groups.params["friends: recip"].dropna(),
        groups.meta["mean"]["friends: recip"],
    ]
    assert f"{groups.params.loc['c', 'friends: recip']:.3f}" in page


def test_a_slip_in_the_options_is_not_a_failure_of_the_groups():
    with pytest.raises(tw.ModelError, match="Did you mean ml"):
        tw.SAOM(CLASSES, FORMULA).fit_groups(method="mle")


def test_a_group_that_fails_loses_no_other():
    model = tw.SAOM(CLASSES | {"b": with_waves(CLASSES["b"], (0, 0, 0))}, FORMULA)
    groups = model.fit_groups(seed=1, workers=2)
    assert list(groups.fits) == ["a", "c"]
    assert "does not change" in groups.failures["b"]
    pd.testing.assert_frame_equal(groups.params, model.fit_groups(seed=1, workers=1).params, check_exact=True)


def test_a_group_level_covariate_is_centred_over_all_groups():
    panels = [
        with_attributes(panel, size=size) for panel, size in zip(CLASSES.values(), (1, 2, 6), strict=True)
    ]
    ties = [sum(panel.data.networks["friends"].ties(wave).sum() for wave in (1, 2)) for panel in panels]
    model = tw.SAOM(panels, "friends ~ recip + egoX(size)")
    assert model.statistics()["friends: egoX(size)"] == pytest.approx(np.dot(ties, [-2, -1, 3]))
    assert model.fit(seed=1).converged


def test_meta_analysis_follows_its_definitions():
    random = np.random.default_rng(1)
    errors = random.uniform(0.1, 0.5, 15)
    estimates = random.normal(0.3, np.hypot(errors, 0.4))
    result = meta_analysis(np.r_[estimates, np.nan], np.r_[errors, np.nan])
    contrasts = np.eye(15)[1:] - np.eye(15)[0]

    def restricted(variance):
        covariance = contrasts @ np.diag(errors**2 + variance) @ contrasts.T
        return -stats.multivariate_normal(cov=covariance).logpdf(contrasts @ estimates)

    assert result["groups"] == 15
    assert result["variance"] == pytest.approx(minimize_scalar(restricted, bounds=(0, 5)).x, abs=1e-4)
    assert result["mean"] == pytest.approx(
        np.average(estimates, weights=1 / (errors**2 + result["variance"]))
    )
    assert result["p_positive"] == pytest.approx(
        stats.combine_pvalues(stats.norm.sf(estimates / errors)).pvalue
    )


def test_meta_analysis_holds_its_level():
    random = np.random.default_rng(2)
    errors = random.uniform(0.1, 0.5, 8)
    spread = pd.DataFrame(
        [meta_analysis(random.normal(0, np.hypot(errors, 0.4)), errors) for _ in range(1000)]
    )
    alike = pd.DataFrame([meta_analysis(random.normal(0, errors), errors) for _ in range(1000)])
    for pvalues in (spread.p, alike.p_heterogeneity, alike.p_negative):
        assert abs((pvalues < 0.05).mean() - 0.05) < 3.5 * np.sqrt(0.05 * 0.95 / 1000)


def test_power_reports_bias_coverage_and_tests():
    truth = {label: x for label, x in school_params(25).items() if "smoke" not in label} | {
        "friends: sameX(sex)": 0
    }
    model = tw.SAOM(CLASSES["a"], "friends ~ recip + transTrip + sameX(sex)")
    study = tw.power(model, truth, 40, seed=1, tests=lambda fit: {"recip": fit.pvalues["friends: recip"]})
    table = study.table
    assert (table.fits + sum(study.failures.values()) == 40).all()
    assert (table.coverage > 0.95 - 4 * table.coverage_mcse).all()
    assert (table.bias.abs() < 4 * table.sd / table.fits**0.5).all()
    assert table.power["friends: sameX(sex)"] == pytest.approx(1 - table.coverage["friends: sameX(sex)"])
    assert study.rejections["recip"] == table.power["friends: recip"] > 0.9
    assert "coverage" in str(study)


def test_a_simulated_panel_keeps_the_first_wave_and_the_gaps():
    waves = [CLASSES["a"].data.networks["friends"].ties(wave).toarray().astype(float) for wave in range(3)]
    waves[1][3] = np.nan
    model = tw.SAOM(tw.Panel({"friends": waves}), "friends ~ recip")
    drawn = tw.simulate_panel(model, [4, 1e-9, -1.5, 1.5], seed=1).data.networks["friends"]
    assert np.array_equal(drawn.ties(0).toarray(), waves[0])
    assert drawn.missing(1).sum() == drawn.missing(1)[[3]].sum() == 24
    changed = [np.delete((drawn.ties(w) != drawn.ties(w + 1)).toarray(), 3, axis=0).sum() for w in (0, 1)]
    assert changed[0] > 0 == changed[1]


def test_a_density_that_absorbs_a_collinear_effect_stays_out_of_the_meta_analysis():
    model = tw.SAOM(CLASSES | {"b": with_attributes(CLASSES["b"], sex=1)}, "friends ~ recip + sameX(sex)")
    assert list(model.fit_groups(seed=1).meta.groups) == [2, 3, 2]


def test_a_refit_keeps_the_centring_of_the_design():
    design = tw.SAOM(tw.datasets.simulated_school(20, seed=1), "friends ~ balance + inPop.c")
    drawn = tw.simulate_panel(design, [4, 4, 0, 0, 0], seed=1)  # far denser than the design
    ours, theirs = (
        model.change_statistics("friends", 1) for model in (design, design._for_refit({None: drawn.data}))
    )
    for label, values in ours.items():
        np.testing.assert_allclose(theirs[label], values)
