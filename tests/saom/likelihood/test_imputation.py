"""Draws of missing values and of paths."""

import numpy as np
import pytest
from saom.exact_chain import assert_same_distribution
from saom.likelihood.exact_likelihood import coevolving_triad, logged, triad, uncentred, weights

import tiewave as tw
from tiewave.api.effect_check import random_panel

NAN, DRAWS = np.nan, 1000


def state_numbers(chain, panels, wave, behaviour=False):
    return [
        chain.number(
            p.data.networks["x"].waves[wave].toarray(), p.data.attributes["z"][:, wave] if behaviour else None
        )
        for p in panels
    ]


def assert_exact_at_each_wave(chain, panels, data, advance, behaviour=False):
    """`data` has each wave's weights over the states, and `advance` a transition matrix per period."""
    forward, backward = [data[0]], [np.ones(len(data[0]))]
    for k in range(len(advance)):
        forward.append(forward[-1] @ advance[k] * data[k + 1])
        backward.insert(0, advance[-1 - k] @ (backward[0] * data[-1 - k]))
    for wave, (before, after) in enumerate(zip(forward, backward, strict=True)):
        if np.count_nonzero(data[wave]) > 1:
            exact = before * after / (before @ after)
            assert_same_distribution(state_numbers(chain, panels, wave, behaviour), exact)


def test_missing_ties_reflect_the_waves_on_both_sides():
    waves = np.array(
        [
            [[0, 1, 0], [1, 0, 1], [NAN, 0, 0]],
            [[0, NAN, 1], [0, 0, NAN], [0, 1, 0]],
            [[0, NAN, 0], [1, 0, 0], [0, 1, 0]],
            [[0, 1, 1], [0, 0, 0], [NAN, NAN, 0]],
        ]
    )
    process, rates, effects = triad(), [0.8, 1.2, 0.6], [-0.5, 1.0, 0.6]
    panels = tw.SAOM(tw.Panel({"x": list(waves)}), "x ~ recip + transTrip").impute(
        rates + effects, DRAWS, seed=1
    )
    data = [
        weights(process.chain, waves[0], first_wave=True),
        *(weights(process.chain, x) for x in waves[1:]),
    ]
    advance = [process.after(np.eye(64), np.r_[np.log(rate), effects]).T for rate in rates]
    assert_exact_at_each_wave(process.chain, panels, data, advance)


def test_missing_behaviour_reflects_the_waves_on_both_sides():
    waves = np.array([[[0, 1, 0], [1, 0, 1], [0, 0, 0]], [[0, 1, 1], [0, 0, 1], [0, 1, 0]]] * 2, float)[:3]
    z = np.array(
        [
            [1, 2, 1],
            [3, 2, 3],
            [1, NAN, 3],
        ]
    )
    model = tw.SAOM(tw.Panel({"x": list(waves)}, {"z": z}), "x ~ recip + simX(z)\nz ~ quad + avSim(x)")
    params = np.array([1.5, 1.5, -0.4, 0.9, 2.0, 1.2, 1.2, 0.1, 0.5, 1.5])
    process = coevolving_triad(np.nanmean(z, axis=0).mean(), [0] * 3)
    theta = np.insert(uncentred(np.delete(logged(model, params), [1, 6]), model), [4, 8], 0)
    first, middle, last = (weights(process.chain, x, values) for x, values in zip(waves, z.T, strict=True))
    options = np.flatnonzero(middle)
    exact = np.zeros(len(middle))
    exact[options] = process.after(first, theta)[options] * (
        last @ process.after(np.eye(len(middle))[:, options], theta)
    )
    numbers = state_numbers(process.chain, model.impute(params, DRAWS, seed=1), 1, behaviour=True)
    assert_same_distribution(numbers, exact / exact.sum())


@pytest.mark.parametrize("kind", ["directed", "undirected", "two-mode"])
def test_a_path_leads_from_each_completed_wave_to_the_next(kind):
    panel, random = random_panel(kind, "directed", 8, 5, 0.3, 1), np.random.default_rng(1)
    waves = np.array([panel.matrix("x", wave).to_numpy(float) for wave in (1, 2, 1)])
    hidden = np.triu(random.random(waves.shape) < 0.2, 1)
    waves[hidden | hidden.mT if kind == "undirected" else hidden] = NAN
    z = np.where(random.random((8, 3)) < 0.2, NAN, random.integers(1, 4, (8, 3)))
    model = tw.SAOM(
        {name: tw.Panel({"x": list(waves)}, {"z": z}) for name in "ab"}, "x ~ outAct\nz ~ outdeg(x)"
    )
    params = {label: 2 if "rate" in label else -0.1 for label in model.labels}
    paths, draws = model.paths(params, 3, seed=1, workers=1), model.impute(params, 3, seed=1, workers=2)
    assert paths.equals(model.paths(params, 3, seed=1, workers=3))
    assert paths.groupby(["draw", "period"]).ngroups == 12
    for (draw, period), steps in paths.groupby(["draw", "period"]):
        data, wave = draws[draw]["ab"[period > 2]].data, (period - 1) % 2
        x, end = (data.networks["x"].waves[k].toarray() for k in (wave, wave + 1))
        levels = data.attributes["z"][:, wave].copy()
        assert np.all((x == waves[wave]) | np.isnan(waves[wave]))
        assert steps.time.is_monotonic_increasing
        for step in steps.itertuples():
            if step.variable == "z":
                levels[step.actor] += step.change
            else:
                x[step.actor, step.alter] += step.change
                if kind == "undirected":
                    x[step.alter, step.actor] += step.change
            assert np.isin(x, (0, 1)).all()
            assert np.isin(levels, (1, 2, 3)).all()
        assert np.array_equal(x, end)
        assert np.array_equal(levels, data.attributes["z"][:, wave + 1])


def test_an_absent_actor_stays_missing():
    waves = [
        random_panel("directed", "directed", 8, 5, 0.3, 1).matrix("x", k).to_numpy(float, copy=True)
        for k in (1, 2)
    ]
    waves[1][7, :7] = waves[1][:7, 7] = waves[1][0, 1] = NAN
    model = tw.SAOM(tw.Panel({"x": waves}, present=[[(1, 2)]] * 7 + [[(1, 1.5)]]), "x ~ recip")
    (draw,) = model.impute([2, -0.5, 0.5], 1, seed=1)
    assert draw.matrix("x", 2).isna().to_numpy().sum() == 14


def test_changes_at_a_rate_of_zero_are_refused():
    with pytest.raises(tw.ModelError, match="no probability"):
        tw.SAOM(random_panel("directed", "directed", 8, 5, 0.3, 1), "x ~ recip").paths([0, -0.5, 0.5])


def test_an_absurd_rate_is_refused():
    with pytest.raises(tw.ModelError, match="limit of 50,000"):
        tw.SAOM(random_panel("directed", "directed", 8, 5, 0.3, 1), "x ~ recip").paths([1e9, -0.5, 0.5])
