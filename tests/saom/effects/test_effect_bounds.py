"""Kernels check no bounds, so every effect is also run as plain Python, on state that does."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tiewave.api.effect_check import trials
from tiewave.kernels.graph import Graph, read_rows
from tiewave.saom.effects.definition import REGISTRY, Path
from tiewave.saom.effects.view import Attribute, Dyadic, Tie, View
from tiewave.saom.interpretation import _uncompiled
from tiewave.saom.views import Store

EFFECTS = [
    effect for name, effects in REGISTRY.items() for effect in effects if effect.family and name != "period"
]
# Complete networks have the highest degrees and counts that a table is asked for.
SIZES = [(5, 1.0), (5, 0.4), (5, 0.1)]


class Strict(list):
    """A buffer that does not wrap round at negative indices."""

    def __getitem__(self, index):
        if index < 0:
            raise IndexError(index)
        return super().__getitem__(index)

    def __add__(self, offset):
        return Strict(list(self)[offset:])


def strict(values, **fields):
    buffer = Strict(values.tolist() if isinstance(values, np.ndarray) else values)
    vars(buffer).update({"size": len(buffer)} | fields)
    return buffer


def mirrored(record):
    if isinstance(record, Graph | Dyadic | View | Attribute):
        fields = {name: getattr(record, name) for name in record._fields}
        for name, value in fields.items():
            is_rows = name in ("out", "incoming")
            fields[name] = strict(map(strict, read_rows(value))) if is_rows else mirrored(value)
        if isinstance(record, Attribute):
            return strict(fields.pop("items"), **fields)
        return SimpleNamespace(**fields | {"has_bits": False})
    return strict(record) if isinstance(record, np.ndarray) else record


def run_walks(effect, view, i):
    alters = range(view.x.alters)
    exists = strict([float(j in view.x.out[i]) for j in alters])
    candidates = strict([*alters, 0], size=len(alters), slot=strict(alters), exists=exists)
    view.tallies = strict([])
    for walk in effect.counts + effect.change_counts:
        tally = SimpleNamespace(
            values=strict([0.0] * len(alters)), candidates=candidates, memo=strict([0.0] * 4)
        )
        view.tallies.append(tally)
        if isinstance(walk, Path):
            reached = [i]
            for step in walk.steps:
                rows = getattr(getattr(view, step[0]), "out" if step.endswith("out") else "incoming")
                reached = [j for h in reached for j in rows[h]]
            for j in reached:
                tally.values[j] += 1
        else:
            _uncompiled(walk)(view, i, tally)
    return exists


def run_network_effect(effect, view, i):
    exists = run_walks(effect, view, i)
    weights = [_uncompiled(function) for function in (effect.weight, effect.turnover_weight) if function]
    for j in range(view.x.alters):
        counts = tuple([tally.values[j] for tally in view.tallies] + [0.0] * 4)[:4]
        for function in (_uncompiled(effect.function), *weights):
            function(view, Tie(i, j, int(exists[j]), counts))
            function(view, Tie(i, j, 0, (0.0,) * 4))  # as the padding of a block
        for function in weights or [_uncompiled(effect.function)]:
            assert np.isfinite(function(view, Tie(i, j, 1, counts)))  # as an imputed tie that was lost
    if effect.total:
        _uncompiled(effect.total)(view, i)
    for degree in set(effect.reads or ()) - {"v"}:
        rows = getattr(getattr(view, degree[0]), "out" if degree.endswith("out") else "incoming")
        assert len(rows) == view.x.alters


def run(effect, trial):
    store = Store(trial.model().problem.periods[0])
    view = mirrored(store.view(trial.factor, trial.variable, "live"))
    for i in range(len(trial.panel.data.actors)):
        if effect.role == "network":
            run_network_effect(effect, view, i)
        else:
            _uncompiled(effect.function)(view, i, *[0.5] * (effect.role == "behaviour"))


@pytest.mark.parametrize("effect", EFFECTS, ids=lambda effect: effect.name)
def test_no_index_is_out_of_bounds(effect):
    runs = [run(effect, trial) for trial in trials(effect, None, SIZES)]
    assert len(runs) >= len(SIZES)


def test_the_mirror_does_notice_a_wrong_mode():
    effect = replace(REGISTRY["altX"][0], kinds=("two-mode",), function=lambda s, t: len(s.x.out[t.alter]))
    with pytest.raises(IndexError):
        for trial in trials(effect, None, SIZES):
            run(effect, trial)
