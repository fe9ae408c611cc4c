"""A SAOM with its data: the parameters in order, and the periods to simulate."""

import secrets
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.data.records import PanelData
from tiewave.errors import ModelError, unknown
from tiewave.inference.estimate import Array
from tiewave.inference.workers import whole_number
from tiewave.saom.periods import PeriodData, all_periods, joined, without
from tiewave.saom.specification import Equation, Parameter, read_equations, variables_used
from tiewave.saom.variables import Group, prepare_groups

AGREEMENTS = ("unilateral", "confirmed", "pair_either", "pair_both", "pair_joint")


@dataclass(frozen=True, eq=False)
class Problem:
    """Plain data, so it can be sent to other processes.

    A period has parameters of its own: a basic rate per variable, then all the effects.
    """

    groups: tuple[Group, ...]
    periods: tuple[PeriodData, ...]
    variables: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    max_degree: Mapping[str, int]
    agreement: Mapping[str, str]  # by undirected network
    notes: tuple[str, ...]
    token: str = field(default_factory=lambda: secrets.token_hex(8))  # tells a worker that it has seen it

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(parameter.label for parameter in self.parameters)

    @cached_property
    def effects(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.kind != "basic")

    @cached_property
    def is_basic(self) -> NDArray[np.bool_]:
        return np.array([parameter.kind == "basic" for parameter in self.parameters])

    @cached_property
    def fixed_values(self) -> Array:
        """NaN for a free parameter."""
        return np.array([parameter.fixed for parameter in self.parameters], float)

    @cached_property
    def positions(self) -> NDArray[np.intp]:
        """Where each period's own parameters stand among all of them: (periods, own parameters)."""
        rates = np.flatnonzero(self.is_basic).reshape(len(self.variables), -1).T
        return np.hstack([rates, np.tile(np.flatnonzero(~self.is_basic), (len(self.periods), 1))])

    def is_network(self, variable: str) -> bool:
        return variable in self.groups[0].networks

    def is_pairwise(self, variable: str) -> bool:
        return self.agreement.get(variable, "").startswith("pair")

    def periods_cut_short(self, variable: str) -> list[int]:
        """The periods that conditioning on this variable would end too soon: it counts changes of pairs that
        turn structural at the end, which the observed distance does not."""
        parts = {p.number: p.networks[variable] for p in self.periods if variable in p.networks}
        return [
            number
            for number, part in parts.items()
            if part.distance and len(without(part.overridden, joined(part.missing, part.frozen)))
        ]

    def condition(self, conditional: bool | str | None, estimating: bool = True) -> str | None:
        """The variable that `conditional` stands for."""
        absences = any(period.has_absences for period in self.periods)
        if conditional is None:
            own_rates = [p for p in self.parameters if p.kind == "basic" and p.fixed]
            unsuitable = absences or own_rates or self.periods_cut_short(self.variables[0])
            conditional = estimating and len(self.variables) == 1 and not unsuitable
        if isinstance(conditional, bool | np.bool_):
            conditional = self.variables[0] if conditional else None
        elif conditional not in self.variables:
            raise ModelError(f"conditional: {unknown('dependent variable', conditional, self.variables)}")
        if conditional and absences:
            raise ModelError("Conditioning is not possible when actors join or leave. Use conditional=False.")
        return conditional


def _by_network(option: str, given: Any, networks: list[str]) -> dict[str, Any]:
    """An option that is a dict by network, or one value for all that it applies to."""
    if given is None:
        return {}
    if not networks:
        raise ModelError(f"{option} does not apply to any dependent network of this model. Leave it out.")
    by_name = dict(given) if isinstance(given, Mapping) else dict.fromkeys(networks, given)
    for name in set(by_name) - set(networks):
        raise ModelError(f"{option}: {unknown('network', name, networks)}")
    return by_name


def _check_cap(name: str, cap: int, groups: list[Group]) -> None:
    for group in groups:
        for wave, label in enumerate(group.data.waves):
            degrees = group.networks[name].data.ties(wave).sum(axis=1)
            if degrees.max() > cap:
                raise ModelError(
                    f"max_degree is {cap} for {name}, but actor {group.data.actors[degrees.argmax()]}"
                    f"{group.where} has {degrees.max()} ties at wave {label}. Raise it, or correct the data."
                )


def _parameters(equation: Equation, periods: tuple[PeriodData, ...], notes: list[str]) -> list[Parameter]:
    name, intercept = equation.variable, equation.intercept
    rates = {p.number: Parameter(name, "basic", f"rate {p.number}", period=p.number) for p in periods}
    for term in equation.terms:
        dummies = [factor.p for factor in term.factors if factor.effect.name == "period"]
        for number in [term.period] if term.kind == "basic" else dummies:
            if number not in rates:
                raise ModelError(
                    f"In {term.label}: there is no period {number:g}; they run from 1 to {len(rates)}."
                )
        if term.period:
            if term.fixed is not None and term.fixed <= 0:
                raise ModelError(f"{term.label} must be fixed above 0.")
            rates[term.period] = term
    for period in periods:
        change, waves = period[name], period.group.data.waves[period.wave : period.wave + 2]
        when = f"from wave {waves[0]} to {waves[1]}{period.group.where}"
        if change.distance == 0:
            rates[period.number] = replace(rates[period.number], fixed=0.0)
            why = "does not change" if change.is_observed else "has no observed value that could change"
            notes.append(f"{name} {why} {when}, so its rate {period.number} is fixed at zero.")
        elif not (change.gains and change.losses):
            notes.append(f"{name} only {'grows' if change.gains else 'shrinks'} {when}, and is modelled so.")
    terms = [term for term in equation.terms if term.kind != "basic"]
    others = [term for term in terms if term.identity != intercept.identity]
    changes = [period[name] for period in periods if period[name].distance]
    if changes and not any(change.gains and change.losses for change in changes):
        notes.append(
            f"{name} has no {intercept.text} effect, as it moves in one direction only in each period."
        )
        terms = others
    elif equation.drops_intercept:
        terms = others
    elif terms == others:
        terms = [intercept, *terms]
    return [*rates.values(), *terms]


def build_problem(
    panels: Mapping[Hashable, PanelData], formula: str, max_degree: Any = None, undirected_model: Any = None
) -> Problem:
    equations = read_equations(formula, panels)
    variables = tuple(equation.variable for equation in equations)
    networks = next(iter(panels.values())).networks
    factors = [factor for equation in equations for term in equation.terms for factor in term.factors]
    two_mode_dyads = {f.dyad for f in factors if f.dyad and f.x and networks[f.x].two_mode}
    groups = prepare_groups(panels, variables_used(equations), variables, two_mode_dyads)
    periods = all_periods(groups)
    notes: list[str] = []

    caps = _by_network("max_degree", max_degree, [name for name in variables if name in networks])
    for name in caps:
        caps[name] = whole_number("max_degree", caps[name], 1)
        _check_cap(name, caps[name], groups)
    undirected = [name for name in variables if name in networks and not networks[name].directed]
    agreement = _by_network("undirected_model", undirected_model, undirected)
    for name in undirected:
        if agreement.setdefault(name, AGREEMENTS[0]) not in AGREEMENTS:
            raise ModelError(unknown("undirected_model", agreement[name], AGREEMENTS))
        notes.append(f'Ties of {name} come about by the undirected model "{agreement[name]}".')

    parameters = tuple(p for equation in equations for p in _parameters(equation, periods, notes))
    return Problem(tuple(groups), periods, variables, parameters, caps, agreement, tuple(notes))
