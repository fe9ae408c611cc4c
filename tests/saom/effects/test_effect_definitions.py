"""Each effect against its definition, on every kind of network that it takes."""

import inspect

import pytest
from saom.effects.definitions import DEFINITIONS, TARGETS

import tiewave as tw
from tiewave.api.effect_check import trials
from tiewave.saom.effects.definition import REGISTRY

NAMES = [name for name, effects in REGISTRY.items() if effects[0].family and name != "period"]


def parameters(name):
    """The default, as None, and other values that the effect takes."""
    effect = REGISTRY[name][0]
    low, high = effect.p_range
    others = (
        [] if effect.p is None else [0, 150] if effect.p == 69 else [-2, 1, 2, 3, 6][: 5 if high < 10 else 3]
    )
    return [None, *(p for p in others if low <= p <= high and p != effect.p)]


def test_every_effect_has_a_definition():
    assert set(NAMES) == set(DEFINITIONS)


@pytest.mark.parametrize(("name", "p"), [(name, p) for name in NAMES for p in parameters(name)])
def test_change_statistic_target_and_reach(name, p):
    report = tw.check_effect(name, DEFINITIONS[name], p=p)
    assert report.target_is_sum or name in TARGETS
    for trial in trials(REGISTRY[name][0], p, [(7, 0.6), (11, 0.14)]) if name in TARGETS else ():
        end = trial.state(1)
        expected = TARGETS[name](*(end[key] for key in inspect.signature(TARGETS[name]).parameters))
        assert trial.model().statistics()[trial.label] == pytest.approx(expected)


@pytest.mark.parametrize("name", NAMES)
def test_the_trials_tell_an_effect_from_nothing(name):
    """Else the networks would lack the pattern, and agreement would mean little."""
    with pytest.raises(tw.ModelError, match="instead of"):
        tw.check_effect(name, lambda z: 0 * z)


def test_only_effects_of_an_alters_surroundings_weigh_every_alter():
    dense = {
        name for name in NAMES if REGISTRY[name][0].role == "network" and REGISTRY[name][0].reads is None
    }
    second_hand = {"altDist2", "totDist2", "simDist2", "altInDist2", "totInDist2"}
    assert dense == second_hand | {"reciPop", "reciPopSqrt", "sameXInPop", "diffXInPop"}
