"""Simulating a fitted model with effects switched off, or with actors changed."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tiewave.api.arguments import choose, is_basic_rate
from tiewave.api.fitting import progress_bar
from tiewave.api.interpreting import problem_of
from tiewave.api.model import Model
from tiewave.data import descriptives
from tiewave.data.labels import Roster
from tiewave.data.records import PanelData
from tiewave.errors import ModelError, listing, unknown
from tiewave.inference.comparable import overlaid, states
from tiewave.inference.draws import WaveDraws
from tiewave.inference.estimate import Array
from tiewave.inference.gof import named_values
from tiewave.inference.workers import Workers, whole_number
from tiewave.report.what_if import BASELINE, WhatIf
from tiewave.saom import interpretation

if TYPE_CHECKING:
    from tiewave.api.fit import Fit

Outcome = Callable[[Mapping[str, Any]], Any]
_MECHANISMS = {"influence": interpretation.influence_effects, "selection": interpretation.selection_effects}


def _mechanism(fit: "Fit", name: str) -> list[str]:
    return [parameter.label for parameter in _MECHANISMS[name](problem_of(fit, f"Switching {name} off"))]


def usual_scenarios(fit: "Fit") -> dict[str, Any]:
    found = [name for name in _MECHANISMS if fit.model.problem and _mechanism(fit, name)]
    return {f"no {name}": {name: 0} for name in found} | (
        {"neither": dict.fromkeys(found, 0)} if found[1:] else {}
    )


def _with_actors(
    model: Model, groups: Mapping[Any, PanelData], name: str, values: Any
) -> dict[Any, PanelData]:
    """A behaviour changes at the start of each period, and a covariate throughout."""
    tables = {group: data.attributes[name].copy() for group, data in groups.items()}
    rosters = {group: Roster(data.actors) for group, data in groups.items()}
    seen = pd.Series(np.concatenate([table.ravel() for table in tables.values()])).dropna()
    is_text, is_behaviour = not pd.api.types.is_numeric_dtype(seen), name in model.dependent
    for who, value in values.items():
        if len(groups) > 1 and not (isinstance(who, tuple) and len(who) == 2):
            raise ModelError(f"With several groups, name each actor as (group, actor), not {who!r}.")
        group, actor = who if len(groups) > 1 else (next(iter(groups)), who)
        if (place := rosters[choose("group", group, list(groups))].find([actor])[0]) < 0:
            raise ModelError(unknown("actor", actor, groups[group].actors))
        if is_text:
            choose(f"value of {name}", value, list(seen.unique()))
        elif not isinstance(value, Real) or not np.isfinite(float(value)):
            raise ModelError(f"{name} of actor {actor} must be a number, not {value!r}.")
        elif is_behaviour:
            own = groups[group].attributes[name]
            if value not in (levels := range(int(np.nanmin(own)), int(np.nanmax(own)) + 1)):
                raise ModelError(f"{name} takes whole numbers from {levels[0]} to {levels[-1]}, not {value}.")
        tables[group][place, : -1 if is_behaviour else None] = value
    return {
        group: replace(data, attributes={**data.attributes, name: tables[group]})
        for group, data in groups.items()
    }


def _scenario(fit: "Fit", name: str, changes: Any, points: Array) -> tuple[Model, Array, list[str]]:
    """The model and the parameter draws under these changes, and the changes in words."""
    model, labels, points, words = fit.model, fit.estimate.labels, points.copy(), []
    groups, attributes = model.groups, list(next(iter(model.groups.values())).attributes)
    if not isinstance(changes, Mapping):
        raise ModelError(f'The scenario {name!r} must be a dict of changes, such as {{"{labels[-1]}": 0}}.')
    for key, value in changes.items():
        if isinstance(value, Mapping | pd.Series):
            groups = _with_actors(model, groups, choose("attribute", key, attributes), value)
            words.append(f"{key} changed for {len(value):,} of the actors")
            continue
        if key in attributes and key not in _MECHANISMS:
            raise ModelError(f"Give {key} by actor, as in {{{key!r}: {{actor: value}}}}.")
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise ModelError(f"In the scenario {name!r}, {key} must be a number, not {value!r}.")
        if choose("parameter", key, [*labels, *_MECHANISMS]) in labels:
            points[:, labels.index(key)] = value
            words.append(f"{key} = {float(value):g}")
        elif chosen := _mechanism(fit, key):
            points[:, [labels.index(label) for label in chosen]] *= float(value)
            words.append(f"{listing(chosen, 30)} times {float(value):g}")
        else:
            raise ModelError(f"This model has no {key} effect to change.")
    return model if groups is model.groups else model._on(groups), points, words


def _parameter_draws(fit: "Fit", count: int, random: np.random.Generator) -> Array:
    """Normal, in mirrored pairs so that they centre on the estimate; basic rates are log-normal."""
    params, errors = fit.estimate.params, np.nan_to_num(fit.bse.to_numpy())
    free, noise = errors > 0, np.zeros((count, len(params)))
    correlation = fit._covariance[np.ix_(free, free)] / np.outer(errors[free], errors[free])
    if free.any():
        half = random.multivariate_normal(
            np.zeros(free.sum()), correlation, -(-count // 2), check_valid="ignore"
        )
        noise[:, free] = np.vstack([half, -half])[:count] * errors[free]
    points, rates = params + noise, free & is_basic_rate(fit.estimate.labels)
    # A rate can be so uncertain that its tail would take hours to simulate.
    points[:, rates] = params[rates] * np.exp(np.clip(noise[:, rates] / params[rates], -2, 2))
    return points


def _usual_outcomes(model: Model, actors: int, state: Mapping[str, Any]) -> dict[str, float]:
    kinds = {name: network.kind for name, network in next(iter(model.groups.values())).networks.items()}
    behaviours, outcomes = [name for name in model.dependent if name not in kinds], {}
    networks = [name for name in model.dependent if name in kinds]
    for behaviour in behaviours:
        outcomes[f"{behaviour}: mean"] = np.nanmean(state[behaviour])
        for network in (name for name in networks or kinds if kinds[name] != "two-mode"):
            outcomes[f"{behaviour}: Moran's I on {network}"] = descriptives.moran(
                state[network], state[behaviour]
            )
    for network in networks:
        outcomes[f"{network}: mean degree"] = state[network].nnz / actors
        if kinds[network] == "directed" and not behaviours:
            outcomes[f"{network}: reciprocity"] = descriptives.reciprocity(state[network])
        if kinds[network] != "two-mode" and not behaviours:
            outcomes[f"{network}: transitivity"] = descriptives.transitivity(state[network])
    return outcomes


def _outcomes(model: Model, draws: WaveDraws, functions: Mapping[str, Outcome]) -> list[dict[str, float]]:
    data = list(model.groups.values())[draws.group]
    present, rows = model._drawn_actors(draws.group, draws.wave), []
    behaviours = {name: np.where(present, values, np.nan) for name, values in draws.behaviours.items()}
    structural = {name: data.networks[name].structural(draws.wave) for name in draws.networks}
    held = {k: (where, data.networks[k].ties(draws.wave)) for k, where in structural.items() if where.nnz}
    for drawn in states(data, replace(draws, behaviours=behaviours)):
        state = {**drawn, **{name: overlaid(drawn[name], *cells) for name, cells in held.items()}}
        if not present.all():
            state |= {
                k: descriptives.among(state[k], present, net.two_mode) for k, net in data.networks.items()
            }
        rows.append(_usual_outcomes(model, int(present.sum()), state))
        for name, function in functions.items():
            rows[-1] |= {
                k if k == name else f"{name}: {k}": x for k, x in named_values(name, function(state)).items()
            }
    return rows


def _simulate(
    model: Model,
    point: Array,
    nsim: int,
    seed: int,
    workers: Workers,
    wave: Hashable,
    functions: Mapping[str, Outcome],
) -> tuple[list[str], Array]:
    """The outcomes' names, and their values in each draw, averaged over the groups by their sizes."""
    groups = list(model.groups.values())
    rows: dict[int, list[dict[str, float]]] = {}
    for batch in model._draw(point, nsim, seed, workers, keep=True):
        for number in dict.fromkeys(part.group for part in batch.waves):
            parts = {groups[number].waves[part.wave]: part for part in batch.waves if part.group == number}
            chosen = parts[list(parts)[-1] if wave is None else choose("simulated wave", wave, list(parts))]
            rows.setdefault(number, []).extend(_outcomes(model, chosen, functions))
    names = list(next(iter(rows.values()))[0])
    values = np.ma.masked_invalid(
        [[[row.get(name, np.nan) for name in names] for row in each] for each in rows.values()]
    )
    sizes = [len(groups[number].actors) for number in rows]
    return names, np.ma.filled(np.ma.average(values, 0, sizes), np.nan)


def what_if(
    fit: "Fit",
    scenarios: Mapping[str, Any] | None,
    outcomes: Mapping[str, Outcome] | None,
    wave: Hashable,
    draws: int,
    nsim: int,
    seed: int,
    workers: Workers,
    progress: bool | None,
) -> WhatIf:
    scenarios = usual_scenarios(fit) if scenarios is None else scenarios
    if not isinstance(scenarios, Mapping) or not scenarios or BASELINE in scenarios:
        example = f'{{"switched off": {{"{fit.estimate.labels[-1]}": 0}}}}'
        raise ModelError(f"Give scenarios by name (any but {BASELINE!r}), as in {example}.")
    if not isinstance(functions := outcomes or {}, Mapping) or not all(map(callable, functions.values())):
        raise ModelError(
            'outcomes is a dict of functions, as in {"ties": lambda state: state["friends"].sum()}.'
        )
    random, nsim = np.random.default_rng(seed), whole_number("nsim", nsim, 2)
    points = _parameter_draws(fit, whole_number("draws", draws, 2), random)
    seeds = random.integers(1 << 31, size=len(points)).tolist()
    plans = {
        str(name): _scenario(fit, name, changes, points)
        for name, changes in {BASELINE: {}, **scenarios}.items()
    }
    results: dict[str, list[Array]] = {name: [] for name in plans}
    with workers, progress_bar(progress) as show:
        for k, own_seed in enumerate(seeds):
            show(f"parameter draw {k + 1} of {len(seeds)}")
            run = partial(
                _simulate, nsim=nsim, seed=own_seed, workers=workers, wave=wave, functions=functions
            )
            for name, (model, changed, _) in plans.items():
                names, values = run(model, changed[k])
                results[name].append(values)
    notes = [f"{name}: {'; '.join(words)}." for name, (*_, words) in plans.items() if words]
    if unsure := list(fit.bse.index[fit._estimated & fit.bse.isna()]):
        notes.append(f"The intervals leave out {listing(unsure)}, for want of standard errors.")
    if len(fit.model.groups) > 1:
        notes.append("Each outcome is the mean over the groups, weighted by their sizes.")
    lasts = {data.waves[-1] for data in fit.model._modelled_data().values()}
    shown = lasts.pop() if wave is None and len(lasts) == 1 else wave
    return WhatIf({name: np.array(values) for name, values in results.items()}, names, shown, seed, notes)
