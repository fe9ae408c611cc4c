"""Fits on simulated data: awkward models, honest uncertainty, and the same numbers everywhere."""

import pickle
import signal
import threading
import tracemalloc
from concurrent.futures import Executor, Future

import check
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tiewave as tw
from tiewave.ergm import design, pseudolikelihood
from tiewave.ergm.chains import Runner
from tiewave.ergm.uncertainty import observed_sandwich
from tiewave.kernels.graph import has_tie

GWESP = "gwesp(0.5, fixed=TRUE)"


def random_ties(actors, density, seed=0):
    return (np.random.default_rng(seed).random((actors, actors)) < density) * (1 - np.eye(actors))


def panel_of(waves, attributes=None, directed=True, **more):
    return tw.Panel({"net": tw.Network(waves, directed=directed)}, attributes, **more)


class Elsewhere(Executor):
    """Runs each task on a pickled copy, twice, as a cluster that loses a worker would."""

    tasks = 0

    def submit(self, function, /, *arguments):
        self.tasks += 1
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        function(*arguments)
        future = Future()
        future.set_result(function(*arguments))
        return future


@pytest.mark.parametrize(
    "job",
    [
        lambda model, **where: model.fit(precision=0.2, **where).params,
        lambda model, **where: model.fit(method="mple", replicates=250, **where).conf_int(),
        lambda model, **where: model.simulate([-1.5, 1, 1], 130, **where).statistics,
        lambda model, **where: model.simulate([-1.5, 1, 1], 4, wave=19, **where).statistics,
    ],
    ids=["likelihood", "bootstrap", "simulation", "forward"],
)
def test_a_seed_gives_the_same_numbers_anywhere(job):
    model, executor = tw.TERGM(check.load_panel("tergm_long"), "net ~ edges + mutual + memory()"), Elsewhere()
    expected = job(model, seed=3, workers=1)
    assert job(model, seed=3, workers=3).equals(expected)
    assert job(model, seed=3, executor=executor).equals(expected)
    assert executor.tasks > 1


def test_ctrl_c_stops_a_long_fit_and_it_can_go_on():
    model = tw.ERGM(check.load_panel("ergm_directed"), f"net ~ edges + mutual + {GWESP}")
    expected, threads = model.fit(seed=1), threading.active_count()
    timer = threading.Timer(1.0, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt) as stop:
        model.fit(seed=1, precision=0.005)
    timer.join()
    assert threading.active_count() == threads
    assert np.all(abs(stop.value.last.resume(precision=0.05).params - expected.params) < 0.3 * expected.bse)


def test_log_likelihood_ratio_of_an_empty_network():
    empty = panel_of([np.zeros((50, 50))])
    low, high = (tw.ERGM(empty, "net ~ offset(edges)", offset=[value]).fit().llf for value in (0, -1))
    assert high - low == pytest.approx(930.7195, abs=1e-4)


@pytest.mark.parametrize("more", ["", " + mutual"])
def test_a_group_without_internal_ties(more):
    y, group = random_ties(20, 0.25), np.repeat(["a", "b", "c", "alone"], [8, 8, 3, 1])
    y[16:19, 16:19] = 0
    fit = tw.ERGM(panel_of([y], {"group": group}), f'net ~ edges + nodematch("group", diff=TRUE){more}').fit(
        seed=1
    )
    infinite = ["nodematch.group.alone", "nodematch.group.c"]
    assert list(fit.params[infinite]) == [-np.inf] * 2
    assert np.isfinite([*fit.params.drop(infinite), *fit.bse.drop(infinite), fit.llf, fit.aic]).all()
    assert "nodematch.group.c" in " ".join(fit.estimate.notes)
    assert not fit.simulate(50, seed=1).statistics[infinite].to_numpy().any()


def test_a_degenerate_model_is_named():
    clique = np.arange(120) // 6
    y = np.triu(random_ties(120, 0.01) + random_ties(120, 0.7, 1) * (clique[:, None] == clique) > 0)
    model = tw.ERGM(1 * (y | y.T), "net ~ edges + triangle")
    with pytest.raises(tw.ConvergenceError, match=r"triangle is the likeliest cause.*gwesp") as error:
        model.fit(seed=1)
    assert error.value.culprits == ("triangle",)
    pseudo = model.fit(method="mple", seed=1)
    assert pseudo.params["triangle"] > 0
    with pytest.raises(tw.ConvergenceError, match="no standard errors"):
        pseudo.cov_params()


@pytest.mark.parametrize("method", ["mle", "mple"])
@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("edges + mutual + nodecov('x') + asymmetric", "collinear in these data: edges, mutual, asymmetric"),
        ("edges + nodecov('zero')", "nodecov.zero cannot be estimated"),
        ("edges + nodeocov('level')", "edges, nodeocov.level together predict"),
        ("edges + offset(mutual)", r"coefficient of offset\(mutual\)"),
    ],
)
def test_models_that_cannot_be_estimated(terms, message, method):
    y = random_ties(15, 0.3)
    y[:4] = 0
    attributes = {"x": np.arange(15.0), "zero": np.zeros(15), "level": 1.0 + (np.arange(15) >= 4)}
    with pytest.raises(tw.TiewaveError, match=message):
        tw.ERGM(panel_of([y], attributes), f"net ~ {terms}").fit(method=method, seed=1)


def test_statistics_that_are_extreme_only_together():
    """Every tie is returned, so edges is twice mutual."""
    y = np.triu(random_ties(15, 0.3))
    with pytest.raises(tw.ConvergenceError, match=r"No finite estimate.*edges, mutual"):
        tw.ERGM(panel_of([y + y.T]), "net ~ edges + mutual").fit(seed=1)


@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-12, 0), (1, 1e5)])
def test_a_covariate_may_have_any_scale(scale, shift):
    x, y = np.random.default_rng(0).normal(size=25), random_ties(25, 0.2)
    plain, scaled = (
        tw.ERGM(panel_of([y], {"x": values}), 'net ~ edges + mutual + nodeicov("x")').fit(seed=1)
        for values in (x, scale * x + shift)
    )
    assert scaled.params.iloc[2] * scale == pytest.approx(plain.params.iloc[2], abs=0.25 * plain.bse.iloc[2])
    assert scaled.bse.iloc[2] * scale == pytest.approx(plain.bse.iloc[2], rel=0.1)


def test_a_missing_attribute_names_the_actors_and_the_choices():
    names = [f"pupil {k}" for k in range(12)]
    sex = pd.Series(["f", "m"] * 5 + [None] * 2, names)
    panel = panel_of([pd.DataFrame(random_ties(12, 0.3), names, names)], {"sex": sex})
    with pytest.raises(tw.DataError, match=r"pupil 10, pupil 11.*drop.*level of their own"):
        tw.ERGM(panel, 'net ~ edges + nodematch("sex")')


def test_a_network_that_breaks_its_bounds():
    with pytest.raises(tw.ModelError, match=r"breaks bd\(maxout=2\)"):
        tw.ERGM(random_ties(12, 0.4), "net ~ edges", constraints="bd(maxout=2)").fit()


def test_waves_of_different_actors_share_their_levels():
    present = np.arange(12)[:, None] < [8, 12, 10]
    waves = [random_ties(12, 0.4, seed) * np.outer(there, there) for seed, there in enumerate(present.T)]
    panel = panel_of(waves, {"club": np.repeat(["a", "b", "c"], 4)}, present=present)
    fit = tw.TERGM(panel, 'net ~ edges + mutual + nodefactor("club")').fit(seed=1)
    assert list(fit.params.index[2:]) == ["nodefactor.club.b", "nodefactor.club.c"]
    assert fit.nobs == 8 * 7 + 12 * 11 + 10 * 9
    drawn = fit.simulate(20, seed=1)
    assert [sum(drawn.networks(wave=wave)).toarray().any(axis=1).sum() for wave in (1, 2, 3)] == [8, 12, 10]
    assert fit.gof(nsim=50, seed=1).to_dict()


def test_nested_models_have_the_same_observations():
    panel = panel_of([random_ties(10, 0.3, seed) for seed in range(5)])
    assert [tw.TERGM(panel, f"net ~ edges{more}").fit(seed=1).nobs for more in ("", " + mutual")] == [
        450,
        450,
    ]


def test_a_missing_past_is_not_read_as_absent():
    before, after = random_ties(30, 0.3), random_ties(30, 0.1, 1)
    after = np.maximum(after, before * random_ties(30, 0.8, 2))
    known = (np.arange(30)[:, None] >= 10) & ~np.eye(30, dtype=bool)
    hidden = np.where(known | np.eye(30, dtype=bool), before, np.nan)
    fit = tw.TERGM(panel_of([hidden, after]), 'net ~ edges + memory("autoregression")').fit()
    gained = after[known & (before == 0)].mean()
    assert fit.params["edges"] == pytest.approx(np.log(gained / (1 - gained)))
    assert fit.nobs == known.sum()
    assert "290 observed pairs" in " ".join(fit.estimate.notes)


def test_no_bootstrap_over_few_waves_or_for_a_covariate_of_one_wave():
    waves = [random_ties(10, 0.3, seed) for seed in range(17)]
    short = tw.TERGM(panel_of(waves[:3]), "net ~ edges + mutual + memory()").fit(method="mple", seed=1)
    once = tw.TERGM(panel_of(waves), "net ~ edges + timecov(minimum=17)").fit(method="mple", seed=1)
    for fit, reason in (
        (short, "fewer than"),
        (once, "of 1,000 resamples of the waves have no finite estimate"),
    ):
        assert fit.estimate.replicates is None
        assert reason in " ".join(fit.estimate.notes)
        assert (fit.bse > 0).all()


@pytest.mark.parametrize("actors", [30, 150])
def test_the_sandwich_corrects_the_logistic_errors(actors):
    """With edges and mutual, the MPLE is the MLE, whose errors are known; the regression's are too small."""
    empty = tw.ERGM(panel_of([sparse.csr_array((actors, actors))]), "net ~ edges + mutual")
    y = empty.simulate([np.log(2 / actors), np.log(actors / 2)], seed=1).networks()[0].toarray()
    mutual, single = np.sum(y * y.T) / 2, np.sum(y != y.T) / 2
    null = actors * (actors - 1) / 2 - mutual - single
    fit = tw.ERGM(panel_of([y]), "net ~ edges + mutual").fit(method="mple", seed=1)
    np.testing.assert_allclose(
        fit.bse, np.sqrt([1 / single + 1 / null, 1 / mutual + 4 / single + 1 / null]), 0.14
    )
    with pytest.raises(tw.ModelError, match="no likelihood"):
        assert fit.aic


def test_the_mple_of_a_decay_maximises_the_pseudolikelihood():
    panel = check.load_panel("ergm_clustered")

    def value(decay):
        model = tw.ERGM(panel, f"net ~ edges + gwesp({decay}, fixed=TRUE)")
        table = model._tie_probabilities(model.fit(method="mple").params.to_numpy())
        return np.log(np.where(table["tie"], table["probability"], 1 - table["probability"])).sum()

    decay = tw.ERGM(panel, "net ~ edges + gwesp").fit(method="mple").params["gwesp.decay"]
    assert value(decay) > max(value(decay - 0.001), value(decay + 0.001))


def test_rows_that_are_sampled_and_streamed_give_the_same_mple(monkeypatch):
    x = np.random.default_rng(0).normal(size=400)
    model = tw.ERGM(panel_of([random_ties(400, 0.003)], {"x": x}), 'net ~ edges + absdiff("x") + twopath')
    expected = model.fit(method="mple").params
    monkeypatch.setattr(design, "MOST_KEPT", 0)
    monkeypatch.setattr(pseudolikelihood, "_ROUGH_SAMPLING", 5)
    np.testing.assert_allclose(model.fit(method="mple").params, expected, atol=1e-6)


def peak_memory(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_memory_follows_the_ties_and_not_the_pairs():
    ties = sparse.triu(sparse.random_array((10_000, 10_000), density=1e-4, rng=0) > 0, 1)
    panel = panel_of([ties + ties.T], {"g": np.arange(10_000) % 5}, directed=False)
    tw.ERGM(random_ties(9, 0.4), "net ~ edges + isolates + idegree(1)").simulate([0, 0, 0])
    model = tw.ERGM(panel, 'net ~ edges + nodematch("g") + degree(1)')
    assert peak_memory(lambda: model.fit(seed=1, precision=0.3, workers=1)) < 10_000**2 / 4


def test_memory_is_linear_in_the_transitions():
    waves = [random_ties(126, 0.02, seed) for seed in range(23)]
    few, many = (tw.TERGM(panel_of(waves[:count]), "net ~ edges + mutual + memory()") for count in (3, 23))
    few.fit(seed=1, precision=0.3)
    small, large = (peak_memory(lambda m=m: m.fit(seed=1, precision=0.3, workers=1)) for m in (few, many))
    assert large < 12 * small


def test_tie_probabilities_of_a_labelled_two_mode_network():
    frame = pd.DataFrame(random_ties(5, 0.5)[:3], list("abc"), list("vwxyz"))
    model = tw.ERGM(frame, "net ~ edges")
    params, density = model.fit().params.to_numpy(), frame.to_numpy().mean()
    table = model._tie_probabilities(params)
    assert table.pivot(index="sender", columns="receiver", values="tie").equals(frame)
    np.testing.assert_allclose(table["probability"], [density] * 15)
    assert model._marginal_effects(params) == pytest.approx(params * density * (1 - density))


def test_a_term_of_the_user():
    @tw.ergm_term(lambda y, x: np.sum(y * y.T * x) / 2)
    def mutual_value(graph, i, j, x):
        return has_tie(graph, j, i) * (x[i] + x[j]) / 2

    panel = panel_of([random_ties(20, 0.3)], {"one": np.ones(20)})
    own, built_in = (
        tw.ERGM(panel, f"net ~ edges + {term}").fit(seed=1) for term in ('mutual_value("one")', "mutual")
    )
    assert list(own.params.index) == ["edges", "mutual_value.one"]
    assert np.all(abs(own.params.to_numpy() - built_in.params) < 0.25 * built_in.bse)


def test_a_wrong_term_of_the_user_is_refused():
    def pairs(graph, i, j):
        return len(graph.out[i]) + 1

    with pytest.raises(tw.ModelError, match="pairs disagrees with its definition"):
        tw.ergm_term(lambda y: np.sum(y.sum(1) * (y.sum(1) - 1)) / 2)(pairs)
    with pytest.raises(tw.FormulaError, match="Unknown term"):
        tw.ERGM(random_ties(5, 0.5), "net ~ pairs")


def test_an_infinite_offset_rules_pairs_out():
    barred = random_ties(12, 0.3, 1)
    y, formula = random_ties(12, 0.4), 'net ~ edges + offset(edgecov("barred"))'
    fit = tw.ERGM(panel_of([y * (1 - barred)], dyads={"barred": barred}), formula, offset=[-np.inf]).fit()
    ties = np.sum(y * (1 - barred))
    assert fit.params["edges"] == pytest.approx(np.log(ties / (132 - barred.sum() - ties)))
    with pytest.raises(tw.ModelError, match="rules out the observed network"):
        tw.ERGM(panel_of([y], dyads={"barred": barred}), formula, offset=[-np.inf]).fit()


def test_goodness_of_fit_does_not_read_missing_as_absent():
    y = random_ties(30, 0.3)
    y[:12] = np.where(np.eye(30)[:12], 0, np.nan)
    fit = tw.ERGM(y, "net ~ edges + mutual").fit(seed=1)
    assert fit.simulate(200, seed=1).statistics["edges"].mean() / 870 == pytest.approx(0.3, abs=0.05)
    assert fit.gof("indegree", nsim=200, seed=1).pvalues.min() > 0.01


def test_a_term_of_the_user_that_counts_something_in_an_empty_network():
    @tw.ergm_term(lambda y: np.sum(y.sum(1) == 0), networks=("undirected", "two-mode"))
    def alone(graph, i, j):
        return -int(len(graph.out[i]) == 0) - int(len(graph.out[j]) == 0)

    y = random_ties(20, 0.03)[:12]
    assert list(tw.ERGM(y, "net ~ alone").statistics()) == [np.sum(~y.any(0)) + np.sum(~y.any(1))]


@pytest.mark.parametrize("method", ["mle", "mple"])
def test_a_decay_that_the_data_do_not_determine(method):
    """No tie has a second shared partner."""
    y = np.kron(np.eye(12), 1 - np.eye(3)) + np.eye(36, k=17) + np.eye(36, k=-17)
    with pytest.raises(tw.ConvergenceError, match=r"do not determine gwesp.decay. Fix it"):
        tw.ERGM(y, "net ~ edges + gwesp").fit(method=method, seed=1)


def test_a_decay_that_would_be_negative_is_held_at_zero():
    fit = tw.ERGM(check.load_panel("ergm_undirected"), "net ~ edges + gwesp").fit(method="mple")
    assert fit.params["gwesp.decay"] == 0
    assert "gwesp.decay is at its lower bound" in " ".join(fit.estimate.notes)


def test_a_forecast_mixes_at_every_step_after_an_unusual_start():
    """From a complete network, against the exact two-state chain that each pair follows."""
    complete = 1 - np.eye(25)
    model = tw.TERGM(tw.Panel({"x": tw.Network([complete] * 16, directed=True)}), "x ~ edges + memory()")
    draws = model.simulate([-1.0, 1.5], 40, seed=1, wave=1)
    stays, appears, share = 1 / (1 + np.exp(-0.5)), 1 / (1 + np.exp(2.5)), 1.0
    for _ in range(14):
        share = share * stays + (1 - share) * appears
    kept = [
        a.multiply(b).sum() for a, b in zip(draws.networks(wave=15), draws.networks(wave=16), strict=True)
    ]
    assert abs(np.mean(kept) - 600 * share * stays) < 4 * np.std(kept) / 40**0.5


def test_the_observed_sandwich_has_the_known_errors_of_mutual_pairs():
    y = tw.ERGM(panel_of([np.zeros((60, 60))]), "net ~ edges + mutual").simulate([-2.5, 2.5], seed=1)
    model = tw.ERGM(panel_of(y.networks()), "net ~ edges + mutual")
    (edges, mutual), params = model.statistics(), model.fit(method="mple").params.to_numpy()
    single, null = edges - 2 * mutual, 1770 - edges + mutual
    found = observed_sandwich(Runner(model._specification), params, np.ones(2, bool), 1)
    np.testing.assert_allclose(np.sqrt(found[1, 1]), np.sqrt(1 / mutual + 4 / single + 1 / null), 0.05)


def test_a_short_degenerate_panel_has_standard_errors():
    """Drawn networks are nearly complete, which is less than four times as dense as the data."""
    clique = np.arange(24) // 8
    chances = np.where(clique[:, None] == clique, 0.7, 0.05)
    panel = panel_of([random_ties(24, chances, seed) for seed in range(3)])
    fit = tw.TERGM(panel, "net ~ edges + mutual + ttriple + memory()").fit(method="mple", seed=1)
    with pytest.warns(UserWarning, match="degenerate at this estimate, most likely through ttriple"):
        assert np.linalg.eigvalsh(fit.cov_params())[0] > 0


def test_a_decay_that_runs_to_zero_while_its_term_runs_to_infinity():
    """Nobody is isolated. The limit is not the model with an infinite coefficient at the decay 0."""
    y = np.triu(random_ties(60, 0.04, 5)) + np.eye(60, k=1) > 0
    y[:58, 59], y[0, 58] = False, True
    with pytest.raises(tw.ConvergenceError, match=r"do not determine gwdegree.decay"):
        tw.ERGM(1 * (y | y.T), "net ~ edges + gwdegree").fit(method="mple")


def test_estimated_alternating_stars_are_the_weighted_degree_in_other_words():
    empty = tw.ERGM(panel_of([np.zeros((200, 200))], directed=False), "net ~ edges + gwdegree(1, TRUE)")
    panel = empty.simulate([-6.0, 4.0], seed=1).panel()
    stars, degrees = (
        tw.ERGM(panel, f"net ~ edges + {term}").fit(seed=1) for term in ("altkstar", "gwdegree")
    )
    assert abs(stars.params.iloc[2] - degrees.params.iloc[2]) < 4 * np.hypot(
        stars.mcse.iloc[2], degrees.mcse.iloc[2]
    )
    assert stars.bse.iloc[2] == pytest.approx(degrees.bse.iloc[2], rel=0.15)


def test_a_forecast_keeps_to_its_blocks():
    group = np.arange(12) % 3
    same = group[:, None] == group
    panel = panel_of([random_ties(12, 0.5, seed) * same for seed in range(2)], {"g": group})
    model = tw.TERGM(panel, "net ~ edges + Change(~edges)", constraints='blockdiag("g")')
    drawn = sum(model.simulate([0, -0.5], 30, seed=1, steps=2).networks()).toarray()
    assert np.array_equal(drawn > 0, same & ~np.eye(12, dtype=bool))


def test_one_network_has_no_bootstrap():
    with pytest.raises(tw.ModelError, match="replicates is for a TERGM"):
        tw.ERGM(random_ties(5, 0.5), "net ~ edges").fit(method="mple", replicates=100)
