"""What a SAOM's effects say about selection and influence.

The tables come from the effects' own definitions, run as plain Python on a small imagined state. An effect
that asks that state for more than the table describes is left out, and named.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from tiewave.errors import ModelError, listing
from tiewave.inference.estimate import Array
from tiewave.saom.effects.definition import Setting
from tiewave.saom.problem import Problem
from tiewave.saom.specification import Factor, Parameter
from tiewave.saom.variables import ActorVariable, Group

_ASKED_FOR_MORE = AttributeError, LookupError, TypeError


def _uncompiled(value: Any, names: Sequence[str] = ()) -> Any:
    """A function as plain Python, with the compiled helpers that it calls."""
    if isinstance(value, ModuleType) and value.__name__.startswith("tiewave"):
        return SimpleNamespace(
            **{name: _uncompiled(getattr(value, name)) for name in names if hasattr(value, name)}
        )
    function = getattr(value, "py_func", value)
    if not isinstance(function, FunctionType):
        return value
    names, scope = function.__code__.co_names, function.__globals__
    scope = scope | {
        name: _uncompiled(scope[name], names) for name in names if scope.get(name, value) is not value
    }
    closure = tuple(CellType(_uncompiled(cell.cell_contents)) for cell in function.__closure__ or ())
    return FunctionType(function.__code__, scope, None, function.__defaults__, closure)


class _Values:
    """Stands in for an `Attribute`, and notes whose values are read."""

    def __init__(self, variable: ActorVariable, values: Sequence[float]) -> None:
        self._centred = np.asarray(values, float) - variable.mean
        self.known, self.offset = np.ones(len(values)), variable.mean * variable.is_behaviour
        self.range, self.similarity = variable.range or 1.0, variable.similarity
        self.read: set[int] = set()

    def __len__(self) -> int:
        return len(self._centred)

    def __getitem__(self, actor: int) -> float:
        self.read.add(actor)
        return float(self._centred[actor])


def _view(factor: Factor, group: Group, **parts: Any) -> SimpleNamespace:
    if factor.effect.constants and factor.effect.name != "period":
        setting = Setting(factor.p, 1, *map(group.centring, (factor.x, factor.w)))
        parts["constants"] = np.asarray(factor.effect.constants(setting), float)
    return SimpleNamespace(p=factor.p, **parts)


def _mutual_ties(size: int, egos: int) -> SimpleNamespace:
    """Everyone is tied to everyone, but only the ties of the first `egos` actors can be looked up."""
    rows = {i: np.delete(np.arange(size), i) for i in range(egos)}
    return SimpleNamespace(out=rows, incoming=rows, egos=size, alters=size, has_bits=False, undirected=False)


@dataclass(frozen=True, eq=False)
class Design:
    """The objective function in each cell is `statistics[cell] @ params`."""

    statistics: Array
    included: list[str]
    left_out: list[str]


def _design(
    problem: Problem, wanted: Sequence[Parameter], count: int, cells: Callable[[Parameter, Group], Any]
) -> Design:
    """Groups centre their variables differently, so the statistics are averaged over all their actors."""
    design = Design(np.zeros((count, len(problem.labels))), [], [])
    sizes = [len(group.data.actors) for group in problem.groups]
    for parameter in wanted:
        try:
            by_group = [cells(parameter, group) for group in problem.groups]
        except _ASKED_FOR_MORE:
            design.left_out.append(parameter.label)
        else:
            design.statistics[:, problem.labels.index(parameter.label)] = np.average(by_group, 0, sizes)
            design.included.append(parameter.label)
    return design


def _reading(problem: Problem, network: str, attribute: str) -> list[Parameter]:
    own = (p for p in problem.effects if p.variable == network and p.kind != "rate")
    return [p for p in own if any(factor.attribute == attribute for factor in p.factors)]


def selection_attributes(problem: Problem, network: str) -> list[str]:
    own = (p for p in problem.effects if p.variable == network and p.kind != "rate")
    return list(dict.fromkeys(f.attribute for p in own for f in p.factors if f.attribute))


def selection_design(
    problem: Problem, network: str, attribute: str, pairs: Sequence[tuple[float, float]]
) -> Design:
    """What one tie adds, for each (ego's value, alter's value)."""

    def factor_cells(factor: Factor, group: Group) -> list[float]:
        second_mode = group.alter_attributes if group.networks[network].data.two_mode else group.attributes
        sides = {"v": group.attributes.get(attribute), "v_alter": second_mode.get(attribute)}
        function, tie = _uncompiled(factor.effect.function), SimpleNamespace(ego=0, alter=1, exists=0)
        view, values = _view(factor, group), []
        for pair in pairs:
            for side, variable in sides.items():
                setattr(
                    view,
                    side,
                    _Values(variable, pair) if variable and factor.attribute == attribute else None,
                )
            values.append(function(view, tie))
        return values

    def cells(parameter: Parameter, group: Group) -> Array:
        if parameter.kind != "evaluation":
            raise LookupError(parameter.kind)
        return np.prod([factor_cells(factor, group) for factor in parameter.factors], axis=0)

    return _design(problem, _reading(problem, network, attribute), len(pairs), cells)


def _is_shape(parameter: Parameter) -> bool:
    return parameter.kind == "evaluation" and not any(f.effect.arguments for f in parameter.factors)


def _reads_others(factor: Factor, group: Group, behaviour: str) -> bool:
    variable = group.attributes[behaviour]
    own, other = (_Values(variable, [variable.lowest, variable.highest] * 2) for _ in range(2))
    graph = _mutual_ties(4, 4)
    attribute = own if factor.attribute == behaviour else other
    view = _view(factor, group, z=own, v=attribute, v_alter=attribute, x=graph, w=graph)
    try:
        _uncompiled(factor.effect.function)(view, 0, *[1.0] * (factor.effect.role == "behaviour"))
    except _ASKED_FOR_MORE:
        return bool(factor.x or factor.dyad)  # it looks further into the network than this state goes
    return bool(own.read - {0})


def influence_effects(problem: Problem) -> list[Parameter]:
    """The effects by which a behaviour, or its rate, depends on that behaviour in others."""
    own = (p for p in problem.effects if not problem.is_network(p.variable))
    return [p for p in own if any(_reads_others(f, problem.groups[0], p.variable) for f in p.factors)]


def selection_effects(problem: Problem) -> list[Parameter]:
    """The effects by which a tie depends on a dependent behaviour of both ego and alter."""
    return list(
        dict.fromkeys(
            parameter
            for network in filter(problem.is_network, problem.variables)
            for behaviour in problem.variables
            for parameter in _reading(problem, network, behaviour)
            if {side for f in parameter.factors if f.attribute == behaviour for side in f.effect.uses}
            >= {"ego", "alter"}
        )
    )


def behaviour_design(
    problem: Problem,
    behaviour: str,
    pairs: Sequence[tuple[float, float]],
    network: str | None = None,
    alters: int = 0,
) -> Design:
    """The objective function for each (alters' common value, own value): its shape effects, and the influence
    of this many mutual ties in this network."""

    def cells(parameter: Parameter, group: Group) -> list[float]:
        if len(parameter.factors) > 1 or parameter.kind != "evaluation":
            raise LookupError(parameter.kind)
        factor, variable = parameter.factors[0], group.attributes[behaviour]
        function, view = (
            _uncompiled(factor.effect.function),
            _view(factor, group, x=_mutual_ties(alters + 1, 1)),
        )
        values = []
        for theirs, own in pairs:
            view.z = _Values(variable, [own] + [theirs] * alters)
            values.append(function(view, 0, own - variable.mean))
        return values

    influence = [p for p in influence_effects(problem) if network and any(f.x == network for f in p.factors)]
    wanted = [p for p in problem.effects if p.variable == behaviour and (_is_shape(p) or p in influence)]
    design = _design(problem, wanted, len(pairs), cells)
    if network:
        if not any(p.label in design.included for p in influence):
            raise ModelError(
                f"There is no influence table: {listing(p.label for p in influence)} depends on more than "
                f"the values of {behaviour} of an actor and its alters."
            )
        others = (p for p in problem.effects if p.variable == behaviour and p.kind != "rate")
        design.left_out.extend(p.label for p in others if p not in wanted)
    return design
