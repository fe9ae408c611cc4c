"""The same model on changed values or fewer waves, with every parameter keeping its meaning."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tiewave.errors import DataError, ModelError
from tiewave.saom.periods import PeriodData, all_periods
from tiewave.saom.problem import Problem
from tiewave.saom.variables import ActorVariable, Group


def _centred_alike(
    new: Mapping[str, ActorVariable], old: Mapping[str, ActorVariable]
) -> dict[str, ActorVariable]:
    alike = {}
    for name, was in old.items():
        if was.is_behaviour and not was.lowest <= new[name].lowest <= new[name].highest <= was.highest:
            raise DataError(f"{name} must stay within its observed range, {was.lowest:g} to {was.highest:g}.")
        # A missing covariate stays at the centre.
        values = np.where(new[name].known | was.is_behaviour, new[name].values, was.mean)
        alike[name] = replace(was, values=values, known=new[name].known)
    return alike


def _group(new: Group, old: Group) -> Group:
    return replace(
        new,
        centred_on=old.centred_on or old.networks,
        attributes=_centred_alike(new.attributes, old.attributes),
        alter_attributes=_centred_alike(new.alter_attributes, old.alter_attributes),
        dyads={name: replace(new.dyads[name], mean=was.mean) for name, was in old.dyads.items()},
    )


def _moving_alike(new: PeriodData, old: PeriodData | None) -> PeriodData:
    """Without `old`, as a period without change, which moves in the directions that the others do."""

    def alike(parts: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: replace(part, gains=old[name].gains if old else 0, losses=old[name].losses if old else 0)
            for name, part in parts.items()
        }

    return replace(new, networks=alike(new.networks), behaviours=alike(new.behaviours))


def recentred(new: Problem, old: Problem) -> Problem:
    """`new`, with the centring constants of `old`."""
    groups = tuple(_group(*pair) for pair in zip(new.groups, old.groups, strict=True))
    return replace(new, groups=groups, periods=all_periods(groups))


def rebased(new: Problem, old: Problem) -> Problem:
    """`new`, with the centring, the effects and each period's allowed directions of change of `old`."""
    new = recentred(new, old)
    earlier = {(period.group_number, period.wave): period for period in old.periods}
    periods = tuple(_moving_alike(p, earlier[p.group_number, p.wave]) for p in new.periods)
    numbers = {earlier[p.group_number, p.wave].number: p.number for p in periods}
    for effect in old.effects:
        if any(f.effect.name == "period" and numbers.get(int(f.p)) != f.p for f in effect.factors):
            raise ModelError(f"{effect.label} names a period, whose number changes when waves are left out.")
    parameters = tuple(
        replace(p, period=numbers[p.period], text=f"rate {numbers[p.period]}") if p.period else p
        for p in old.parameters
        if p.period is None or p.period in numbers
    )
    return replace(new, periods=periods, parameters=parameters)


def blind_to_last_waves(problem: Problem) -> Problem:
    """A prediction may not know that a variable only grew, or only shrank, in the period that it predicts."""
    periods = (
        _moving_alike(p, None) if p.wave == len(p.group.data.waves) - 2 else p for p in problem.periods
    )
    return replace(problem, periods=tuple(periods))
