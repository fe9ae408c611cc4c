"""Simulations and change statistics, as users ask for them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from tiewave.errors import ModelError
from tiewave.inference.draws import Draws
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers
from tiewave.saom.binding import Mode, bind
from tiewave.saom.effects.columns import DOWN, UP
from tiewave.saom.engine.listing import Listing, list_options
from tiewave.saom.engine.records import NO_CHANGE
from tiewave.saom.periods import PeriodData
from tiewave.saom.problem import Problem
from tiewave.saom.simulator import Request, expected_steps, run_pieces, simulate_period, summed

_STEPS_PER_BATCH = 60_000
_BATCHES_IN_FLIGHT = 64


def check_params(problem: Problem, params: Array) -> None:
    for parameter, value in zip(problem.parameters, params, strict=True):
        if not np.isfinite(value) or (parameter.kind == "basic" and value < 0):
            needed = "zero or more" if parameter.kind == "basic" else "a finite number"
            raise ModelError(f"{parameter.label} must be {needed}, not {value:g}.")


def draw(request: Request, nsim: int, workers: Workers) -> Iterator[Draws]:
    problem, periods = request.problem, len(request.problem.periods)
    size = max(1, int(_STEPS_PER_BATCH / expected_steps(problem, request.params).mean()))
    for start in range(0, nsim, size * _BATCHES_IN_FLIGHT):
        firsts = range(start, min(nsim, start + size * _BATCHES_IN_FLIGHT), size)
        pieces = [(number, first, min(size, nsim - first)) for first in firsts for number in range(periods)]
        running = run_pieces(request, pieces, workers)
        while samples := list(islice(running, periods)):
            statistics = summed(problem, [sample.statistics for sample in samples])
            yield Draws(statistics, tuple(sample.waves for sample in samples if sample.waves))


def micro_steps(request: Request, index: int) -> pd.DataFrame:
    """Every opportunity of one simulation. `alter` is None unless a tie changed; `change` is -1, 0 or 1."""
    problem, rows = request.problem, []
    for number, data in enumerate(problem.periods):
        steps = simulate_period(request, number, index, 1).steps
        log = simulate_period(request, number, index, 1, log_room=steps).log
        panel = data.group.data
        for time, variable, actor, option, change in np.asarray(log).tolist():
            name, alter = problem.variables[int(variable)], None
            if problem.is_network(name) and option != NO_CHANGE:
                alter = (panel.alters if data.group.networks[name].data.two_mode else panel.actors)[
                    int(option)
                ]
            rows.append((data.number, time, name, panel.actors[int(actor)], alter, int(change)))
    table = pd.DataFrame(
        rows, columns=["period", "time", "variable", "actor", "alter", "change"], dtype=object
    )
    return table.astype({"period": int, "time": float, "variable": str, "change": int})


def options_at_start(
    problem: Problem, data: PeriodData, variable: str, params: Array, mode: Mode
) -> tuple[dict[str, Array], Array]:
    """Change statistics by label, and choice probabilities: (n, m), or (n, 2) for DOWN and UP. `params` are
    the period's own."""
    period, number = bind(problem, data, mode), problem.variables.index(variable)
    choice = period.variables[number].choice
    shape = (period.actors, choice.graph.alters if choice.is_network else 2)
    listing = Listing(
        theta=params, values=np.zeros((len(choice.terms), *shape)), probabilities=np.zeros(shape)
    )
    list_options(period, number, shape[1], listing)
    labels = [problem.effects[term.index - len(problem.variables)].label for term in choice.terms]
    return dict(zip(labels, listing.values + 0.0, strict=True)), listing.probabilities


def change_statistics(problem: Problem, data: PeriodData, variable: str) -> dict[str, Array]:
    params = np.zeros(problem.positions.shape[1])
    changes, probabilities = options_at_start(
        problem, data, variable, params, Mode(dense=True, unrestricted=True)
    )
    if problem.is_network(variable):
        return changes
    in_range = np.where(probabilities > 0, 1.0, np.nan)
    return {
        label: np.insert((values * in_range)[:, [DOWN, UP]], 1, 0.0, axis=1)
        for label, values in changes.items()
    }
