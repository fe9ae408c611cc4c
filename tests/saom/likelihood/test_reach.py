"""Re-evaluating only the steps that a move can reach gives the same chain as re-evaluating all of them."""

from dataclasses import replace

import numpy as np
import pytest

import tiewave as tw
from tiewave.api.effect_check import random_panel
from tiewave.inference.workers import Workers
from tiewave.saom.likelihood import binding
from tiewave.saom.likelihood.chains import Chains
from tiewave.saom.likelihood.reach import Dependence, dependence

MODELS = [
    (
        "directed",
        "directed",
        "x ~ recip + transTrip + cycle3 + transRecTrip + outAct + egoX(z)\nz ~ quad + avSim(x)",
    ),
    ("directed", "directed", "x ~ inPop + simX(z) + rate(outRate)\nz ~ indeg(x) + rate(avExposure(x))"),
    ("directed", "two-mode", "x ~ from(w) + gwespFF\nw ~ to(x) + outAct\nz ~ outdeg(w) + avAlt(x)"),
    ("undirected", "directed", "x ~ transTriads + crprod(w)\nw ~ recip + to(x)"),
    ("directed", "directed", "x ~ recip + to(w)"),
]


def run(model, wary):
    params = np.array(
        [2.0 if p.kind == "basic" else -1.5 if p.text == "density" else 0.2 for p in model.problem.parameters]
    )
    sampler = Chains(model.problem, 1, Workers(1), copies=1)
    sampler.states = [replace(state, wary=wary) for state in sampler.states]
    return sampler.run(params, 20).scores, sampler.states[0].wary


@pytest.mark.parametrize(("kind", "other_kind", "formula"), MODELS)
def test_the_declared_reach_is_enough(kind, other_kind, formula):
    model = tw.SAOM(random_panel(kind, other_kind, 25, 10, 0.1, 1), formula)
    scores, became_wary = run(model, wary=False)
    assert not became_wary
    assert np.allclose(scores, run(model, wary=True)[0])


def test_closure_is_local_and_popularity_is_not():
    panel = random_panel("directed", "directed", 25, 10, 0.1, 1)
    local = tw.SAOM(panel, "x ~ recip + transTrip\nz ~ quad").problem
    assert dependence(local, "x", "x") == Dependence(False, True, {("x", True, False), ("x", True, True)})
    assert dependence(local, "x", "z") == dependence(local, "z", "x") == Dependence()
    assert dependence(tw.SAOM(panel, "x ~ inPop").problem, "x", "x").everywhere


def test_too_short_a_reach_is_noticed_and_does_no_harm(monkeypatch):
    monkeypatch.setattr(binding, "dependence", lambda *_: Dependence(own=True))
    model = tw.SAOM(random_panel("directed", "directed", 25, 10, 0.1, 1), "x ~ inPop")
    scores, became_wary = run(model, wary=False)
    assert became_wary
    assert np.array_equal(scores, run(model, wary=True)[0])
