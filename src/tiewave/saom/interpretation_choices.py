"""How much each effect matters to the choices that actors face at the observed waves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tiewave.errors import ModelError
from tiewave.inference.estimate import Array
from tiewave.limits import MAX_LISTED_VALUES
from tiewave.saom.binding import Mode
from tiewave.saom.periods import PeriodData
from tiewave.saom.problem import Problem
from tiewave.saom.simulation import options_at_start


@dataclass(frozen=True, eq=False)
class Choices:
    """The options of every actor who has any, at the start of a period; the last one is to change nothing."""

    positions: NDArray[np.intp]  # of the variable's effects among all parameters
    statistics: Array  # (effects, actors, options)
    allowed: NDArray[np.bool_]

    def probabilities(self, params: Array) -> Array:
        objective = np.where(self.allowed, np.tensordot(params[self.positions], self.statistics, 1), -np.inf)
        weights = np.exp(objective - objective.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def importance(self, params: Array) -> Array:
        """Indlekofer and Brandes (2013): how far an actor's choice probabilities move when one effect is
        dropped, as a share of that for all effects, averaged over actors."""
        full, places = self.probabilities(params), np.arange(len(params))
        moved = np.array(
            [np.abs(self.probabilities(params * (places != k)) - full).sum(axis=1) for k in self.positions]
        )
        moved = moved[:, moved.sum(axis=0) > 0]
        return (moved / moved.sum(axis=0)).mean(axis=1) if moved.size else np.full(len(moved), np.nan)

    def slopes(self, params: Array) -> Array:
        """p (1 - p) for each possible change: its probability's slope in the objective function."""
        probabilities = self.probabilities(params)[:, :-1][self.allowed[:, :-1]]
        return probabilities * (1 - probabilities)


def listed_values(problem: Problem, period: PeriodData, variable: str) -> int:
    options = period.group.networks[variable].shape[1] if problem.is_network(variable) else 2
    return len(period.group.data.actors) * options * sum(p.variable == variable for p in problem.effects)


def choices_at(problem: Problem, period: PeriodData, variable: str) -> Choices:
    if problem.is_pairwise(variable):
        raise ModelError(
            f"Ties of {variable} are decided by pairs, so there are no actors' choices to weigh."
        )
    if (size := listed_values(problem, period, variable)) > MAX_LISTED_VALUES:
        raise ModelError(
            f"This needs every effect's value for every pair of actors: {size:,} numbers for {variable}, "
            f"and the limit is {MAX_LISTED_VALUES:,}."
        )
    neutral = np.zeros(problem.positions.shape[1])
    changes, chances = options_at_start(problem, period, variable, neutral, Mode(dense=True))
    acting = (chances > 0).any(axis=1) & period.present_at_start
    statistics = np.zeros((len(changes), acting.sum(), chances.shape[1] + 1))
    for row, values in zip(statistics, changes.values(), strict=True):
        row[:, :-1] = values[acting]
    allowed = np.pad(chances[acting] > 0, ((0, 0), (0, 1)), constant_values=True)
    return Choices(np.array([problem.labels.index(label) for label in changes], int), statistics, allowed)


def choice_slopes(problem: Problem, points: Array) -> Array:
    """For each row of parameters, each effect's mean slope of a change's probability in its statistic."""
    effects = np.full(points.shape, np.nan)
    for name in problem.variables:
        total, count = np.zeros(len(points)), 0
        for period in problem.periods:
            choices = choices_at(problem, period, name)
            total += [choices.slopes(point).sum() for point in points]
            count += choices.allowed[:, :-1].sum()
        effects[:, choices.positions] = points[:, choices.positions] * total[:, None] / max(count, 1)
    return effects
