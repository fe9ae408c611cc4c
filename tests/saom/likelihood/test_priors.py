"""The prior of a missing starting value, counted by hand."""

import numpy as np
import pytest

import tiewave as tw
from tiewave.saom.likelihood.endpoints import ends_of, first_state


def priors(panel, formula, name, period):
    """By cell, as the sampler finds them."""
    problem = tw.SAOM(panel, formula).problem
    data = problem.periods[period]
    table, cells = ends_of(data, name).priors, first_state(problem, data, np.random.default_rng(1)).unknown
    return {(c["actor"], c["alter"]): table.ravel()[c["prior"] :][: table.shape[1]].tolist() for c in cells}


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("period", [0, 1])
def test_ties_are_counted_among_free_pairs_with_the_same_history(period, directed):
    waves = np.random.default_rng(1).choice([0, 1, 10, np.nan], (3, 12, 12), p=[0.5, 0.3, 0.1, 0.1])
    waves = np.triu(waves, 1) + np.tril(waves if directed else waves.mT, -1)
    waves[:, 11], waves[:, :, 11] = 0, 0
    panel = tw.Panel({"x": list(waves)}, present=[[(1, 3)]] * 11 + [[(2.5, 3)]])
    before, now = np.nan_to_num(waves[0]) == 1, waves[period]
    now = np.where(np.isnan(now) & (waves[0] == 10), 10, now)  # a structural value is carried forward
    reverse = np.where(np.isnan(now), before, now == 1).T
    kinds = period * 2 * before + directed * reverse
    counted = np.pad(~np.eye(11, dtype=bool), (0, 1))
    found = priors(panel, "x ~ density", "x", period)
    assert len(found) == np.isnan(now).sum() / (2 - directed)
    for cell, prior in found.items():
        assert prior == [(now[counted & (kinds == kinds[cell])] == value).sum() + 0.5 for value in (0, 1)]


def test_levels_are_counted_among_actors_with_the_same_history():
    z = np.array([[1, 1, 2], [1, 1, 1], [1, 2, 1], [3, 3, 2], [1, np.nan, 2], [3, np.nan, 3], [np.nan, 3, 3]])
    panel = tw.Panel({"x": np.zeros((3, 7, 7))}, {"z": z})
    assert priors(panel, "z ~ linear", "z", 0) == {(6, 6): [4.5, 0.5, 2.5]}
    later = priors(panel, "z ~ linear", "z", 1)
    assert later[4, 4] == [2.5, 1.5, 0.5]
    assert later[5, 5] == [0.5, 0.5, 2.5]
