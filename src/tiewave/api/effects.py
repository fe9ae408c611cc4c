"""The effects of a SAOM: which ones the data admit, and adding one's own."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from tiewave.api.arguments import checked_keywords, choose
from tiewave.api.panel import Panel
from tiewave.errors import DataError
from tiewave.kernels.graph import has_tie as has_tie
from tiewave.saom import catalogue
from tiewave.saom.effects.definition import ONE_MODE, Effect
from tiewave.saom.effects.definition import Path as Path
from tiewave.saom.effects.lookups import dyad_value as dyad_value
from tiewave.saom.own_effects import register

Function = Callable[..., float]
Names = str | Sequence[str]


@checked_keywords
def effects(data: Panel | Sequence[Panel] | Mapping[Any, Panel], variable: str | None = None) -> pd.DataFrame:
    """The SAOM effects that these data admit, for one dependent variable or for all: a row for each, with the
    `term` to write in that variable's line. With several groups, those that every group admits."""
    groups: Any = (
        data.values() if isinstance(data, Mapping) else data if isinstance(data, list | tuple) else [data]
    )
    if not groups or not all(isinstance(panel, Panel) for panel in groups):
        raise DataError("tw.effects takes a tw.Panel, or a list or dict of them.")
    first, *others = (panel.data for panel in groups)
    if any(len(group.waves) < 2 for group in (first, *others)):
        raise DataError("A SAOM needs two or more waves, and there is one. For one network, use tw.ERGM.")
    variables = catalogue.dependent_variables(first)
    for other in others:
        theirs = catalogue.dependent_variables(other)
        variables = [name for name in variables if name in theirs]
    rows = []
    for name in variables if variable is None else [choose("dependent variable", variable, variables)]:
        shared = [dict(catalogue.valid_terms(other, name)) for other in others]
        rows += [
            (name, term, factor.title, factor.effect.formula, factor.effect.meaning)
            for term, factor in catalogue.valid_terms(first, name)
            if all(term in terms for terms in shared)
        ]
    return pd.DataFrame(rows, columns=["variable", "term", "name", "formula", "meaning"])


def _decorator(
    role: str, function: Function | None, name: str | None, title: str | None, **fields: Any
) -> Any:
    """Serves with and without brackets after the decorator's name."""
    for field in ("arguments", "kinds", "other_kinds", "uses", "reads", "counts"):
        if (given := fields.get(field)) is not None:
            fields[field] = tuple(given) if isinstance(given, list | tuple | set) else (given,)

    def define(function: Function) -> Function:
        called = str(name or getattr(function, "__name__", ""))
        places = ", ".join(f"{{{k}}}" for k in range(len(fields["arguments"] or ())))
        readable = title or (f"{called} ({places})" if places else called)
        meaning = " ".join((inspect.getdoc(function) or "").split())
        register(
            Effect(called, role, function, readable, meaning=meaning, p_range=(-10_000, 10_000), **fields)
        )
        return function

    return define if function is None else define(function)


@checked_keywords
def network_effect(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    title: str | None = None,
    formula: str = "",
    arguments: Names = (),
    kinds: Names = ONE_MODE,
    other_kinds: Names = ONE_MODE,
    p: int | None = None,
    uses: Names = ("ego", "alter"),
    counts: Path | Sequence[Path] = (),
    reads: Names | None = None,
    weight: Function | None = None,
    total: Function | None = None,
    scale: float = 1.0,
) -> Any:
    """Decorator: add an effect on a network. The function of (s, t) gives what the tie from `t.ego` to
    `t.alter` adds to ego's statistic: its value with the tie minus that without, whether or not the tie
    exists.

    arguments: what it takes in a formula, of "attribute" (s.v), "dyad" (s.dyad) and "network" (s.w).
    kinds, other_kinds: the kinds of its own network (s.x) and of the other one that it is meant for.
    p: the default of an internal parameter (s.p).
    uses: a tie adds nothing to the target if the attribute is missing for these.
    counts: paths from ego, whose numbers at the alter arrive as `t.counts`.
    reads: all that it reads of an alter besides `t.counts` and `t.exists`: "v", "x.in", "x.out", "w.in",
        "w.out". Alters who agree on these are weighed as one. By default each alter is weighed.
    weight, total, scale: the target is `scale` times the sum over ties of `weight(s, t)`, or over actors of
        `total(s, i)`. By default it is the sum over ties of the function itself.
    """
    return _decorator("network", **locals())


@checked_keywords
def behaviour_effect(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    title: str | None = None,
    formula: str = "",
    arguments: Names = (),
    kinds: Names = ONE_MODE,
    p: int | None = None,
    proportional: bool = False,
) -> Any:
    """Decorator: add an effect on a behaviour. The function of (s, i, z) gives actor i's statistic if its
    centred behaviour were z. Others' behaviour is s.z, and a "network" among the `arguments` is s.x.

    proportional: the statistic is z times something that z is no part of, so that it can join any
    interaction. The other options are those of `network_effect`.
    """
    return _decorator("behaviour", **locals())


@checked_keywords
def rate_effect(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    title: str | None = None,
    formula: str = "",
    arguments: Names = (),
    kinds: Names = ONE_MODE,
    p: int | None = None,
    reach: int | None = None,
) -> Any:
    """Decorator: add an effect on a rate. The function of (s, i) gives the value that multiplies the
    parameter in actor i's log rate.

    reach: 0 if it reads only i's own ties and values, 1 if also those of i's alters. By default it is
    worked out anew for everyone after each change. The other options are those of `network_effect`.
    """
    return _decorator("rate", **locals())
