import check
import numpy as np
import pytest
from scipy import stats

import tiewave as tw


@pytest.fixture(scope="module")
def directed():
    return check.load_panel("ergm_directed")


def ties_by_sameness(panel):
    ties, group = panel.data.networks["net"].ties(0).toarray(), panel.data.attributes["group"]
    pairs = ~np.eye(len(ties), dtype=bool)
    return stats.contingency.crosstab((group == group.T)[pairs], ties[pairs]).count


def test_wald_tests(saom):
    ego, alter = "friends: egoX(drink)", "friends: altX(drink)"
    values, covariance = saom.params[[ego, alter]], saom.cov_params().loc[[ego, alter], [ego, alter]]
    assert saom.wald_test(ego).pvalue == pytest.approx(saom.pvalues[ego])
    assert saom.wald_test(ego, saom.params[ego]).statistic == 0
    joint = saom.wald_test([ego, alter, {ego: 1, alter: -1}])
    assert (joint.df, joint.statistic) == (2, pytest.approx(values @ np.linalg.solve(covariance, values)))
    assert joint.table["se"].iloc[2] ** 2 == pytest.approx([1, -1] @ covariance.to_numpy() @ [1, -1])
    assert saom.wald_test(np.eye(len(saom.params))[2:5]).df == 3
    with pytest.raises(tw.ModelError, match="contradict"):
        saom.wald_test([ego, ego], [0, 1])
    with pytest.raises(tw.ModelError, match="Did you mean friends: recip"):
        saom.wald_test("friends: recipp")


def test_the_score_test_of_an_independent_model_is_pearsons(directed):
    test = tw.ERGM(directed, "net ~ edges").fit(seed=1).score_test('nodematch("group")', 4000)
    pearson = stats.chi2_contingency(ties_by_sameness(directed), correction=False).statistic
    assert test.statistic == pytest.approx(pearson, rel=4 * np.sqrt(2 / 1000))
    assert test.table["z"].item() > 0


def test_the_likelihood_ratio_of_independent_models_is_the_g_test(directed, ergm, saom):
    small, large = (
        tw.ERGM(directed, f"net ~ edges{more}").fit(seed=1) for more in ("", ' + nodematch("group")')
    )
    g = stats.chi2_contingency(ties_by_sameness(directed), correction=False, lambda_=0)
    assert (large.lr_test(small).statistic, small.lr_test(large).pvalue) == pytest.approx(
        (g.statistic, g.pvalue)
    )
    assert small.lr_test(ergm).df == 2
    for one, other, words in [
        (large, tw.ERGM(directed, 'net ~ edges + nodematch("sex")').fit(), "differ in"),
        (large, tw.ERGM(large.simulate(seed=1).panel(), "net ~ edges").fit(), "same observations"),
        (large, large, "same effects"),
        (saom, saom, "maximum likelihood"),
    ]:
        with pytest.raises(tw.ModelError, match=words):
            one.lr_test(other)


def test_fixed_parameters_have_score_tests_but_no_wald_tests(network_saom, school):
    test, label = network_saom.score_test(), "friends: transTrip"
    freed = tw.SAOM(school, "friends ~ recip + transTrip").fit(seed=1)
    assert list(test.table.index) == [label]
    assert test.one_step[label] == pytest.approx(freed.params[label], abs=freed.bse[label])
    assert test.table.loc[label, "z"] == pytest.approx(freed.wald_test(label, 0.2).table["z"].item(), abs=0.6)
    with pytest.raises(tw.ModelError, match="score_test"):
        network_saom.wald_test(label)


def test_a_score_test_names_what_it_cannot_test(school, saom):
    fit = tw.SAOM(school, "friends ~ recip + sameX(sex)").fit(seed=1)
    test = fit.score_test("simX(sex) + transTrip", 300)
    assert test.df == 1 and "No test of friends: simX(sex)" in str(test)
    with pytest.raises(tw.ModelError, match="nothing to test"):
        fit.score_test("recip")
    with pytest.raises(tw.ModelError, match="whose effects"):
        saom.score_test("cycle3")


def test_a_time_test_is_the_score_test_of_dummies(network_saom, school):
    by_time, by_dummy = network_saom.time_test("friends: recip"), network_saom.score_test("period(2):recip")
    assert by_time.statistic == pytest.approx(by_dummy.statistic, rel=0.01)
    assert by_time.table["one_step"].item() == pytest.approx(by_dummy.table["one_step"].item(), rel=0.01)
    assert tw.SAOM(school, "friends ~ recip + period(2):recip").fit(seed=1).time_test(nsim=300).df == 1


def test_a_time_test_finds_the_wave_that_differs(ergm):
    random = np.random.default_rng(3)
    waves = [(random.random((30, 30)) < p) * (1 - np.eye(30)) for p in (0.1, 0.1, 0.2, 0.1)]
    test = tw.TERGM(tw.Panel({"net": waves}), "net ~ edges").fit(seed=1).time_test(nsim=4000)
    counts = [(wave.sum(), 870 - wave.sum()) for wave in waves]
    assert test.statistic == pytest.approx(
        stats.chi2_contingency(counts).statistic, rel=4 * np.sqrt(2 / 1000)
    )
    assert test.df == 3 and test.by_period["p"].idxmin() == 3
    with pytest.raises(tw.ModelError, match="two or more periods"):
        ergm.time_test(nsim=100)
