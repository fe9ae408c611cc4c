"""Maximum likelihood estimates, their errors and likelihood ratios, against exact values."""

import _thread
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import check
import numpy as np
import pytest
from saom.likelihood.exact_likelihood import coevolving_triad, derivatives, logged, triad, uncentred, weights
from scipy.linalg import block_diag, expm
from scipy.optimize import minimize

import tiewave as tw
from tiewave.datasets import simulated_school
from tiewave.saom import estimation
from tiewave.saom.likelihood import chains, fitting

TRIAD, TRUTH = "x ~ recip + transTrip", np.array([np.log(1.5), -0.5, 1.0, 0.6])


def simulated_triads(process, theta, count, seed):
    """Pairs of states, and the distribution of each start."""
    random, states = np.random.default_rng(seed), process.chain.states
    starts = np.eye(len(states))[:, random.integers(len(states), size=count)]
    ends = [random.choice(len(states), p=column.clip(0)) for column in process.after(starts, theta).T]
    return [(states[start], states[end]) for start, end in zip(starts.argmax(axis=0), ends, strict=True)]


def side_by_side(blocks):
    """One network in which the triads cannot have ties to each other, so that they share their rate."""
    return block_diag(*blocks) + 10 * (block_diag(*np.ones(np.shape(blocks))) == 0)


def log_likelihood(process, starts, ends):
    starts, ends = (
        np.transpose([weights(process.chain, *state) for state in part]) for part in (starts, ends)
    )
    return lambda theta: np.log((process.after(starts, theta) * ends).sum(axis=0)).sum()


def maximum(function, start):
    """Where it is, and the standard errors."""
    best = minimize(lambda theta: -function(theta), start, method="BFGS", options={"gtol": 1e-3}).x
    shifts = 1e-2 * np.eye(len(best))
    hessian = [derivatives(function, best + s)[0] - derivatives(function, best - s)[0] for s in shifts]
    return best, np.sqrt(np.diag(np.linalg.inv(-np.array(hessian) / 2e-2)))


def assert_at(fit, best, se):
    free = ~fit.estimate.fixed
    slopes = np.where(fit.model.problem.is_basic, fit.params, 1)[free]
    assert np.all(abs(logged(fit.model, fit.params)[free] - best) < 4 * fit.mcse[free] / slopes)
    assert np.all(fit.mcse[free] <= 0.1 * fit.bse[free])
    assert np.allclose(fit.bse[free] / slopes, se, rtol=0.12)


@pytest.fixture(scope="module")
def triads():
    """The panel of 60 triads, a few with a missing tie, and its exact log-likelihood."""
    process = triad()
    starts, ends = np.swapaxes([(a[0], b[0]) for a, b in simulated_triads(process, TRUTH, 60, 1)], 0, 1) * 1.0
    ends[::6, 0, 1] = np.nan
    panel = tw.Panel({"x": [side_by_side(starts), side_by_side(ends)]})
    return panel, log_likelihood(process, starts[:, None], ends[:, None])


@pytest.fixture(scope="module")
def fitted(triads):
    """With standard errors precise to 3%, so that the 12% of `assert_at` is four Monte Carlo errors."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "_SE_ERROR", 0.03)
        patch.setattr(fitting, "_RATE_SE_ERROR", 0.03)
        return tw.SAOM(triads[0], TRIAD).fit(method="ml", seed=1)


def test_many_triads_give_the_exact_estimate(triads, fitted):
    assert_at(fitted, *maximum(triads[1], TRUTH))
    assert fitted.estimate.convergence_ratio < 0.25
    assert np.abs(fitted.estimate.t_ratios).max() < 0.1


def test_groups_with_a_fixed_rate_give_the_exact_estimate():
    process = triad()
    pairs = [(a[0], b[0]) for a, b in simulated_triads(process, TRUTH, 80, 2)]
    pairs = np.array([(a, b) for a, b in pairs if (a > b).any() and (a < b).any()][:20], float)
    rates = " + ".join(f"fixed(rate({k + 1}), 1.5)" for k in range(len(pairs)))
    panels = [tw.Panel({"x": tw.Network(list(waves), directed=True)}) for waves in pairs]
    fit = tw.SAOM(panels, f"{TRIAD} + {rates}").fit(method="ml", seed=1)
    exact = log_likelihood(process, pairs[:, :1], pairs[:, 1:])
    assert_at(fit, *maximum(lambda theta: exact(np.r_[TRUTH[0], theta]), TRUTH[1:]))


def test_coevolving_triads_give_the_exact_estimate():
    truth = np.array([0.3, -0.8, 0.9, 1.2, 0, 0.2, 0.1, 0.4, 1.5, 0])
    starts, ends = zip(*simulated_triads(coevolving_triad(2, [0] * 3), truth, 30, 3), strict=True)
    z = np.transpose([np.concatenate([state[1] for state in part]) for part in (starts, ends)])
    panel = tw.Panel({"x": [side_by_side([state[0] for state in part]) for part in (starts, ends)]}, {"z": z})
    fit = tw.SAOM(panel, "x ~ recip + simX(z)\nz ~ quad + avSim(x)").fit(method="ml", seed=1)
    exact = log_likelihood(coevolving_triad(z.mean(), [0] * 3), starts, ends)
    score, _ = derivatives(
        lambda theta: exact(np.insert(uncentred(theta, fit.model), [4, 8], 0)), logged(fit.model, fit.params)
    )
    exact_newton_step = fit.cov_params() @ (score / np.where(fit.model.problem.is_basic, fit.params, 1))
    assert np.all(abs(exact_newton_step) < 4 * fit.mcse)


def test_a_likelihood_ratio_is_the_exact_one(triads, fitted):
    smaller = tw.SAOM(triads[0], "x ~ recip").fit(method="ml", seed=1)
    test = fitted.lr_test(smaller, seed=1)
    larger, smaller = (np.r_[logged(fit.model, fit.params), 0][:4] for fit in (fitted, smaller))
    assert abs(test.statistic - 2 * (triads[1](larger) - triads[1](smaller))) < 4 * test.mcse
    assert test.mcse <= 0.2


def test_glasgow_smoking_has_its_exact_estimate(shared):
    """In Table 3.2 smoking does not depend on friendship, so its half of the model can be fitted alone."""
    model = tw.SAOM(check.load_panel("glasgow129", shared / "reference"), "smoke ~ linear + quad")
    fit, z = model.fit(method="ml", seed=1), model.problem.groups[0].attributes["smoke"]
    centred, levels = np.arange(1, 4) - z.mean, z.values.astype(int) - 1

    def exact(theta):
        objective = theta[2] * centred + theta[3] * centred**2
        options = np.exp(objective - objective[:, None]) * (abs(centred - centred[:, None]) < 1.5)
        jumps = options / options.sum(axis=1, keepdims=True) - np.eye(3)
        return sum(
            np.log(expm(np.exp(theta[k]) * jumps)[levels[:, k], levels[:, k + 1]]).sum() for k in (0, 1)
        )

    best, se = maximum(exact, logged(model, fit.params))
    assert np.allclose(best, logged(model, [3.6159, 4.6806, -3.4721, 2.7777]), atol=2e-3)
    assert np.all(abs(logged(model, fit.params) - best) < 4 * fit.mcse / np.r_[fit.params.iloc[:2], 1, 1])
    assert np.allclose(fit.bse / np.r_[fit.params.iloc[:2], 1, 1], se, rtol=0.3)


SMALL = simulated_school(20, waves=2, seed=5)


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(chains, "_CHEAP_WORK", 0)


def test_monte_carlo_errors_are_truthful(hasty):
    model = tw.SAOM(SMALL, "friends ~ recip")
    fits = [model.fit(method="ml", seed=seed, workers=1) for seed in range(12)]
    spread = np.std([fit.params for fit in fits], axis=0, ddof=1)
    # The standard deviation of 12 values is itself only good to 21%.
    assert np.allclose(spread / np.mean([fit.mcse for fit in fits], axis=0), 1, atol=0.6)


def test_any_workers_give_the_same_numbers(hasty):
    model = tw.SAOM(SMALL, "friends ~ recip")
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        options = [{"workers": 1}, {"workers": 3}, {"executor": executor}]
        first, *others = [model.fit(method="ml", seed=5, **each) for each in options]
    assert all(fit.params.equals(first.params) and fit.bse.equals(first.bse) for fit in others)


def test_agreed_undirected_ties_are_refused_by_name():
    waves = [np.maximum(wave, wave.T) for wave in (SMALL.matrix(wave=k).to_numpy() for k in (1, 2))]
    with pytest.raises(tw.ModelError, match='"pair_both" of x'):
        tw.SAOM(tw.Panel({"x": waves}), "x ~ density", undirected_model="pair_both").fit(method="ml")


def failure(panel, formula):
    with pytest.raises(tw.ConvergenceError) as caught:
        tw.SAOM(panel, formula).fit(method="ml", seed=1)
    assert not caught.value.last.converged
    return caught.value


def test_collinear_effects_are_named():
    error = failure(SMALL, "friends ~ recip + simX(sex) + sameX(sex)")
    assert {"friends: simX(sex)", "friends: sameX(sex)"} <= set(error.culprits)
    assert "friends: recip" not in error.culprits


def test_an_effect_without_a_finite_estimate_is_named():
    """No tie ever goes to the last three actors."""
    waves, shunned = (
        [SMALL.matrix(wave=k).to_numpy() * (np.arange(20) < 17) for k in (1, 2)],
        np.arange(20) >= 17,
    )
    error = failure(tw.Panel({"x": waves}, {"shunned": shunned * 1.0}), "x ~ recip + altX(shunned)")
    assert "x: altX(shunned)" in error.culprits
    assert "x: recip" not in error.culprits


def test_an_influence_that_decides_every_choice_is_named(monkeypatch):
    """The likelihood keeps rising in it, while the paths mix ever more slowly."""
    monkeypatch.setattr(fitting, "_LARGEST_ROUND", 0.005)
    panel = simulated_school(20, waves=2, seed=10)
    error = failure(panel, "friends ~ recip + transTrip + simX(smoke)\nsmoke ~ quad + avSim(friends)")
    assert (error.cause, error.culprits) == ("boundary", ("smoke: avSim(friends)",))


def test_a_rate_without_a_finite_estimate_is_named(monkeypatch):
    """More actors change than would if the two waves were independent."""
    monkeypatch.setattr(fitting, "_MOST_PATHS", (8000, 8000))
    z = np.array([[1, 2], [2, 1]] * 5 + [[1, 1], [2, 2]])
    error = failure(tw.Panel({"x": np.zeros((2, 12, 12))}, {"z": z}), "z ~ linear")
    assert error.culprits == ("z: rate 1",)


def test_an_interrupted_fit_can_go_on(hasty, monkeypatch):
    run, calls = chains.Chains.run, []

    def interrupted_at_the_third(self, *arguments):
        calls.append(None)
        if len(calls) == 3:
            threading.Timer(0.05, _thread.interrupt_main).start()
            arguments = (arguments[0], 10**8)
        return run(self, *arguments)

    monkeypatch.setattr(chains.Chains, "run", interrupted_at_the_third)
    with pytest.raises(KeyboardInterrupt) as caught:
        tw.SAOM(SMALL, "friends ~ recip").fit(method="ml", seed=1)
    resumed = caught.value.last.resume()
    assert resumed.converged
    assert resumed.estimate.method == "maximum likelihood"


def test_a_fit_interrupted_at_the_moment_estimate_goes_on_by_likelihood(monkeypatch):
    report = estimation._Fitting.report

    def interrupted(*arguments):
        report(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(estimation._Fitting, "report", interrupted)
    with pytest.raises(KeyboardInterrupt) as caught:
        tw.SAOM(SMALL, "friends ~ recip").fit(method="ml", seed=1)
    assert caught.value.last.options == {"method": "ml"}


def test_a_wild_start_is_not_held_against_the_model(hasty):
    model = tw.SAOM(SMALL, "friends ~ recip")
    fit, wild = (model.fit(method="ml", seed=1, start=start) for start in (None, [5, -1, 200]))
    assert np.all(abs(fit.params - wild.params) < 4 * np.hypot(fit.mcse, wild.mcse))
