"""A user's own effects, and the helper that checks them."""

import numba
import numpy as np
import pytest

import tiewave as tw
from tiewave.api.effect_check import random_panel
from tiewave.saom.effects.definition import REGISTRY

PANEL = random_panel("directed", "directed", 36, 36, 0.07, 0)
TWO_PATHS = tw.Path("x.out", "x.out")


@pytest.fixture(autouse=True)
def forget_own_effects():
    yield
    for name in [name for name, effects in REGISTRY.items() if not effects[0].family]:
        del REGISTRY[name]


def draws(formula):
    model = tw.SAOM(PANEL, formula)
    params = {
        label: 2.0 if " rate " in label else -1.0 if "density" in label else 0.2
        for label in model.statistics().index
    }
    return model.simulate(params, 5, seed=1).statistics.to_numpy()


def test_an_own_effect_simulates_as_ours_does():
    @tw.network_effect(kinds="directed", counts=TWO_PATHS, reads=[])
    def closing(s, t):
        """Closes two-paths."""
        return t.counts[0]

    np.testing.assert_array_equal(draws("x ~ closing"), draws("x ~ transTrip1"))
    assert tw.check_effect(closing, lambda x: x @ x).target_is_sum
    assert tw.effects(PANEL, "x").set_index("term").loc["closing", "meaning"] == "Closes two-paths."


def test_a_notebook_cell_can_be_run_again_with_changes():
    cell = "@tw.network_effect\ndef mine(s, t):\n    return {} * tw.has_tie(s.x, t.alter, t.ego)"
    targets = []
    for factor in (1, 3):
        exec(cell.format(factor), {"tw": tw, "__name__": "__main__"})
        statistics = tw.SAOM(PANEL, "x ~ recip + mine").statistics()
        targets.append(statistics["x: mine"] / statistics["x: recip"])
    assert targets == [1, 3]


def test_arguments_and_an_internal_parameter():
    @tw.network_effect(arguments=["attribute", "dyad", "network"], p=1, kinds=["directed", "two-mode"])
    def mixed(s, t):
        return s.p * s.v_alter[t.alter] * tw.dyad_value(s.dyad, t.ego, t.alter) * len(s.w.out[t.ego])

    report = tw.check_effect(
        mixed, lambda x, w, v_alter, dyad, p: p * (x * dyad) @ v_alter * w.sum(axis=1), p=3
    )
    assert report.target_is_sum and report.panels == 16


def test_the_default_target_is_reported_and_can_be_set():
    def change(s, t):
        return 2 * (len(s.x.out[t.ego]) - t.exists) + 1

    tw.network_effect(name="squared")(change)
    assert "not the sum" in repr(tw.check_effect("squared", lambda x: x.sum(axis=1) ** 2))
    tw.network_effect(name="squared", total=lambda s, i: len(s.x.out[i]) ** 2)(change)
    assert tw.check_effect("squared", lambda x: x.sum(axis=1) ** 2).target_is_sum


def test_the_check_finds_a_wrong_change_statistic_and_wrong_reads():
    @tw.network_effect(kinds="directed", reads=[])
    def popular(s, t):
        return len(s.x.incoming[t.alter]) + 1 - t.exists

    with pytest.raises(tw.ModelError, match=r"instead of .* for a tie that"):
        tw.check_effect(popular, lambda x: x @ (x.sum(axis=0) - 1))
    with pytest.raises(tw.ModelError, match="`reads` leaves out"):
        tw.check_effect(popular, lambda x: x @ x.sum(axis=0))
    with pytest.raises(tw.ModelError, match="Unknown argument 'network'"):
        tw.check_effect(popular, lambda network: network)
    with pytest.raises(tw.ModelError, match="a value per actor"):
        tw.check_effect(popular, lambda x: x.sum())


def test_an_own_behaviour_effect():
    @tw.behaviour_effect(arguments="network")
    def equals(s, i, z):
        alike = 0
        for j in s.x.out[i]:
            alike += abs(s.z[j] - z) < 0.5
        return alike

    assert tw.check_effect(equals, lambda x, z: (x * np.isclose(z[:, None], z)).sum(axis=1)).panels == 4
    with pytest.raises(tw.ModelError, match="for a step"):
        tw.check_effect(equals, lambda x, z: z * (x @ z))


def test_own_rate_effects_and_their_reach():
    @tw.rate_effect(reach=0)
    def level(s, i):
        return s.z[i]

    @tw.rate_effect(arguments="network", reach=0)
    def second_hand(s, i):
        total = 0
        for j in s.x.out[i]:
            total += len(s.x.out[j])
        return total

    assert tw.check_effect(level, lambda z: z).panels == 2
    with pytest.raises(tw.ModelError, match="further than its `reach`"):
        tw.check_effect(second_hand, lambda x: x @ x.sum(axis=1))
    with pytest.raises(tw.ModelError, match="rate effect of a behaviour"):
        tw.SAOM(PANEL, "x ~ rate(level)")


@numba.njit
def of_alter(s, j):
    return s.v[j]


@pytest.mark.parametrize(
    ("options", "function", "message"),
    [
        ({"name": "recip"}, lambda s, t: 1, "taken by tiewave"),
        ({"name": "creation"}, lambda s, t: 1, "taken by tiewave"),
        ({"name": None}, lambda s, t: 1, "cannot stand in a formula"),
        ({}, lambda s, i, j: 1, r"function of \(s, t\)"),
        ({}, lambda s, t: s.v[t.ego], 'must include "attribute"'),
        ({}, lambda s, t: of_alter(s, t.alter), 'must include "attribute"'),
        ({}, lambda s, t: s.z[t.ego], "reads s.z"),
        ({"counts": tw.Path("w.out")}, lambda s, t: 1, 'must include "network"'),
        ({"counts": "x.out"}, lambda s, t: 1, "list of up to 4 paths"),
        ({"counts": tw.Path("out")}, lambda s, t: 1, "steps of a path"),
        ({"kinds": "bipartite"}, lambda s, t: 1, "Unknown value 'bipartite'"),
        ({"read": []}, lambda s, t: 1, "Did you mean reads"),
        ({"title": "{0}"}, lambda s, t: 1, "title is text"),
        ({}, lambda s, t: t.altr, "does not compile.*altr.*line"),
        ({}, lambda s, t: undefined, "does not compile.*undefined"),  # noqa: F821
        ({}, lambda s, t: np.ones(t.ego).sum(), "does not compile"),
        ({}, lambda s, t: 1.0 if t.exists else None, "must return a number"),
        ({}, lambda s, t: t.counts[t.ego], "can raise an exception"),
    ],
)
def test_a_faulty_effect_is_refused_at_once(options, function, message):
    with pytest.raises(tw.TiewaveError, match=message):
        tw.network_effect(**{"name": "mine"} | options)(function)
    assert "mine" not in REGISTRY and len(REGISTRY["recip"]) == 1


@pytest.mark.parametrize("options", [{"counts": TWO_PATHS}, {"reads": "x.out"}])
def test_declarations_that_mix_up_the_modes_never_reach_a_kernel(options):
    tw.network_effect(name="mine", kinds="two-mode", **options)(lambda s, t: 1.0)
    with pytest.raises(tw.ModelError, match="mine cannot be used"):
        tw.SAOM(random_panel("two-mode", "directed", 7, 10, 0.6, 0), "x ~ mine")
