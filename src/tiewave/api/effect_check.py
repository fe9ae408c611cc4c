"""Checking an effect's compiled function against a definition in NumPy, on random networks."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from tiewave.api.arguments import checked_keywords
from tiewave.api.panel import Network, Panel
from tiewave.api.saom import SAOM
from tiewave.errors import ModelError, unknown
from tiewave.inference.estimate import Array
from tiewave.saom.binding import Mode
from tiewave.saom.catalogue import written
from tiewave.saom.effects.definition import REGISTRY, Effect
from tiewave.saom.simulation import options_at_start
from tiewave.saom.specification import Factor, applied, misfit

# (actors, density): nearly complete triads, and isolates. The last has alters out of reach of ego's paths.
_SMALL = ((7, 0.6), (11, 0.14))
_LARGE = (36, 0.07)
_COLUMNS_PER_ROW = (0.6, 1.0, 1.4)  # of a two-mode network
_NAMES = {"attribute": "v", "dyad": "dyad"}

Definition = Callable[..., Any]


@dataclass(frozen=True, repr=False)
class EffectCheck:
    """What `check_effect` found. `target_is_sum`: the target statistic is the sum of the actor statistics."""

    name: str
    panels: int
    target_is_sum: bool

    def __repr__(self) -> str:
        found = f"{self.name} agrees with its definition on {self.panels} random panels."
        if self.target_is_sum:
            return found
        return (
            f"{found} Its target statistic is not the sum of the actor statistics. Estimates are consistent "
            "all the same; to match that sum, give the effect a weight, total or scale."
        )


def _waves(random: np.random.Generator, kind: str, shape: tuple[int, int], density: float) -> Network:
    waves = []
    for _ in range(2):
        x = random.random(shape) < density
        if kind != "two-mode":
            x = np.triu(x, 1)
            mutual = True if kind == "undirected" else random.random(shape) < 0.6
            turned = random.random(shape) < 0.5
            x = (x & (mutual | ~turned)) | (x & (mutual | turned)).T
        waves.append(x.astype(int))
    return (
        Network(waves, two_mode=True) if kind == "two-mode" else Network(waves, directed=kind == "directed")
    )


@lru_cache(maxsize=128)
def random_panel(kind: str, other_kind: str, actors: int, columns: int, density: float, seed: int) -> Panel:
    """Two waves of the networks x and w and the behaviour z, with an attribute v and a covariate `dyad`."""
    random = np.random.default_rng([seed, actors, columns])
    shapes = [(actors, columns if each == "two-mode" else actors) for each in (kind, other_kind)]
    values = [0.0, 1.0, 2.5]
    dyad = random.choice([0, 0, 0, 0.5, 2, -1], shapes[0]) * (random.random(shapes[0]) < 4 * density)
    return Panel(
        {"x": _waves(random, kind, shapes[0], density), "w": _waves(random, other_kind, shapes[1], density)},
        attributes={
            "v": random.permutation(np.resize(values, actors)),
            "z": np.column_stack([random.permutation(np.resize([0, 1, 2, 3], actors)) for _ in range(2)]),
        },
        dyads={"dyad": dyad * (1 if kind == "two-mode" else 1 - np.eye(actors))},
        alter_attributes={"v": random.choice(values, columns)} if "two-mode" in (kind, other_kind) else None,
    )


class Trial:
    """The effect in a model of one random panel, with its definition beside it."""

    def __init__(self, effect: Effect, panel: Panel, p: int | None) -> None:
        self.panel, self.effect = panel, effect
        self.variable = "x" if effect.role == "network" else "z"
        names = _NAMES | {"network": "w" if effect.role == "network" else "x"}
        self.factor: Factor = applied(
            effect, self.variable, {kind: names[kind] for kind in effect.arguments}, p
        )
        self.term = written(
            effect, [names[kind] for kind in effect.arguments] + ([] if p is None else [f"p={p}"])
        )
        self.label = f"{self.variable}: {self.term.replace(' ', '')}"

    def model(self, more: str = "") -> SAOM:
        return SAOM(self.panel, f"{self.variable} ~ {self.term}{more}")

    def state(self, wave: int = 0) -> dict[str, Any]:
        """What a definition can ask for: the dependent variable at this wave, all else at the first."""
        data = self.panel.data
        state = {
            name: data.networks[name].waves[wave * (name == self.variable)].toarray() * 1.0 for name in "xw"
        }
        v, z = data.attributes["v"][:, 0], data.attributes["z"]
        v_alter = data.alter_attributes["v"][:, 0] if data.networks["x"].two_mode else v
        return state | {
            "v": v - v.mean(),
            "v_alter": v_alter - v_alter.mean(),
            "z": z[:, wave * (self.variable == "z")] - z.mean(),
            "dyad": data.dyads["dyad"][0].toarray(),
            "p": self.factor.p,
            "panel": self.panel,
        }

    def require(self, got: Array, expected: Array, what: Callable[..., str]) -> None:
        for cell in np.argwhere(~np.isclose(got, expected, rtol=1e-9, atol=1e-9, equal_nan=True))[:1]:
            kinds = [self.panel.data.networks[name].kind for name in (self.factor.x, self.factor.w) if name]
            where = f" ({' and '.join(kinds)} network)" if kinds else ""
            raise ModelError(
                f"{self.effect.name} gives {got[tuple(cell)]:.6g} instead of {expected[tuple(cell)]:.6g} "
                f"{what(*cell)}{where}."
            )


def trials(effect: Effect, p: int | None, sizes: Any, seed: int = 0) -> Iterator[Trial]:
    """One for each size and each kind of network that the effect takes."""
    has_x = effect.role == "network" or "network" in effect.arguments
    has_w = effect.role == "network" and "network" in effect.arguments
    for kinds in product(
        effect.kinds if has_x else ["directed"], effect.other_kinds if has_w else ["directed"]
    ):
        for (actors, density), ratio in product(sizes, _COLUMNS_PER_ROW if "two-mode" in kinds else [1]):
            trial = Trial(effect, random_panel(*kinds, actors, round(actors * ratio), density, seed), p)
            if misfit(trial.factor, trial.panel.data) is None:
                yield trial


def _by_keyword(definition: Definition, offered: dict[str, Any]) -> Callable[[dict[str, Any]], Array]:
    wanted = list(inspect.signature(definition).parameters)
    for name in set(wanted) - set(offered):
        raise ModelError(f"In the definition: {unknown('argument', name, offered)}")

    def evaluate(state: dict[str, Any]) -> Array:
        values = np.asarray(definition(**{name: state[name] for name in wanted}), float)
        if values.shape not in (state["z"].shape, state["x"].shape):
            raise ModelError(
                f"The definition must return a value per actor, not an array of shape {values.shape}."
            )
        return values

    return evaluate


def _check_ties(trial: Trial, model: SAOM, statistic: Callable[[dict[str, Any]], Array]) -> None:
    state, kind = trial.state(), trial.panel.data.networks["x"].kind
    x, now = state["x"], statistic(state)
    expected = np.zeros(x.shape)
    for i, j in np.ndindex(x.shape):
        if i != j or kind == "two-mode":
            toggled = x.copy()
            toggled[i, j] = 1 - x[i, j]
            if kind == "undirected":
                toggled[j, i] = toggled[i, j]
            # An elementary effect is defined by a value for each tie.
            expected[i, j] = (
                (1 - 2 * x[i, j]) * now[i, j]
                if now.ndim == 2
                else statistic(state | {"x": toggled})[i] - now[i]
            )
    got, sign = model.change_statistics("x", 1)[trial.label], 1 - 2 * x
    trial.require(
        got * sign,
        expected * sign,
        lambda i, j: f"for a tie that {'exists' if x[i, j] else 'does not exist'}",
    )


def _check_steps(trial: Trial, model: SAOM, statistic: Callable[[dict[str, Any]], Array]) -> None:
    state, got = trial.state(), model.change_statistics("z", 1)[trial.label]
    z, now = state["z"], statistic(state)
    expected = np.full(got.shape, np.nan)
    for i, option in np.argwhere(~np.isnan(got)):
        moved = z + (option - 1) * (np.arange(len(z)) == i)
        expected[i, option] = statistic(state | {"z": moved})[i] - now[i]
    trial.require(got, expected, lambda i, option: f"for a step {'up' if option else 'down'}")


def _check_classes(trial: Trial) -> None:
    problem = trial.model().problem
    params = np.array([1.0, *(0.3 if p.label == trial.label else -1.0 for p in problem.effects)])
    quick, dense = (
        options_at_start(problem, problem.periods[0], "x", params, Mode(dense, unrestricted=True))
        for dense in (False, True)
    )
    advice = "for an alter whom its counts do not reach, so `reads` leaves out something that it reads"
    trial.require(quick[0][trial.label], dense[0][trial.label], lambda i, j: advice)
    trial.require(quick[1], dense[1], lambda i, j: f"as the probability {advice}")


def _check_reach(trial: Trial) -> None:
    """A simulation is the same if every rate is worked out anew after each change."""
    model = trial.model("; x ~ density" if trial.factor.x else "")
    values = {"basic": 2.0, "rate": 0.05, "evaluation": -1.0}
    params = {parameter.label: values[parameter.kind] for parameter in model.problem.parameters}
    quick = model.simulate(params, 3, seed=1, workers=1).statistics.to_numpy()
    factors = (replace(trial.factor, effect=replace(trial.effect, reach=None)),)
    parameters = [replace(p, factors=factors) if p.kind == "rate" else p for p in model.problem.parameters]
    model.problem = replace(model.problem, parameters=tuple(parameters), token=f"{model.problem.token} anew")
    exact = model.simulate(params, 3, seed=1, workers=1).statistics.to_numpy()
    trial.require(quick, exact, lambda *_: "in a simulation, so it reads further than its `reach`")


def _check(trial: Trial, definition: Definition) -> bool:
    """Raises where the effect is wrong; returns whether its target is the sum of the actor statistics."""
    model, start, end = trial.model(), trial.state(0), trial.state(1)
    statistic, target = _by_keyword(definition, start), model.statistics()[trial.label]
    if trial.effect.role == "network":
        _check_ties(trial, model, statistic)
        values = statistic(end)
        return bool(np.isclose(target, (values * end["x"] if values.ndim == 2 else values).sum()))
    if trial.effect.role == "behaviour":
        _check_steps(trial, model, statistic)
        expected = statistic(end).sum()
    else:
        expected = abs(end["z"] - start["z"]) @ statistic(start)
    trial.require(np.array([target]), np.array([expected]), lambda _: "as its target statistic")
    return True


def _registered(effect: Any) -> list[Effect]:
    found = [
        each
        for name, effects in REGISTRY.items()
        for each in effects
        if effect in (name, each, each.function)
    ]
    if not found:
        raise ModelError(unknown("effect", getattr(effect, "__name__", effect), REGISTRY))
    return found


@checked_keywords
def check_effect(effect: Any, definition: Definition, *, p: int | None = None, seed: int = 0) -> EffectCheck:
    """Compare an effect (its function or name) with its definition, on random networks of each kind that it
    takes, and try out any `reads` or `reach` that it declares. A difference raises a ModelError.

    `definition` returns every actor's statistic, or for an elementary effect the value of every tie. It
    names what it needs, of the networks `x` and `w`, the centred `z`, `v` and `v_alter`, `dyad`, `p` and
    `panel`.
    """
    found, sums = _registered(effect), []
    for each in found:
        sums += [_check(trial, definition) for trial in trials(each, p, _SMALL, seed)]
        for trial in trials(each, p, [_LARGE], seed):
            if each.role == "network" and each.reads is not None:
                _check_classes(trial)
            elif each.role == "rate" and each.reach is not None:
                _check_reach(trial)
    if not sums:
        raise ModelError(f"{found[0].name} fits no kind of network: look at its kinds, counts and reads.")
    return EffectCheck(found[0].name, len(sums), all(sums))
