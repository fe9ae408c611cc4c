"""Simulating periods: the continuous-time process from one wave to the next."""

import math

from tiewave.kernels.compiling import call, call_real, inline, kernel, subroutine
from tiewave.kernels.graph import Row, append
from tiewave.kernels.lanes import WIDTH, lanes, load, store, total
from tiewave.kernels.memory import Longs, Reals, Record, Table
from tiewave.kernels.streams import exponential, restart, uniform
from tiewave.saom.engine.rates import draw_actor, score_waiting
from tiewave.saom.engine.records import (
    CANCELLED,
    DONE,
    NOT_A_NUMBER,
    TOO_MANY_STEPS,
    TOO_MANY_TIES,
    Period,
    Variable,
)
from tiewave.saom.engine.state import set_parameters


class Batch(Record):
    """Simulations `first` to `first + size - 1` of one period, and room for what they give."""

    theta: Reals
    key: int
    first: int
    size: int
    statistics: Reals  # (size, parameters)
    scores: Reals  # (size, stretches, parameters and then each variable's surprise), if scoring
    durations: Reals
    steps: int
    keep: bool
    kept: Table[Row]  # by variable: (sender, receiver) pairs, or levels, one simulation after another
    kept_ends: Longs  # (size, variables)


@subroutine
def take_scores(period: Period, scores: Reals) -> None:
    """Move the scores gathered so far to `scores`, in the order of the period's parameters."""
    for number in range(len(period.variables)):
        variable = period.variables[number]
        scores[number], variable.rates.score = variable.rates.score, 0.0
        for term in variable.choice.terms:
            scores[term.index], term.score[WIDTH] = term.score[WIDTH] + total(load(term.score)), 0.0
            store(term.score, lanes(0.0))
        for rate_term in variable.rates.terms:
            scores[rate_term.index], rate_term.score = rate_term.score, 0.0


@inline
def _width(period: Period) -> int:
    return period.parameters + len(period.variables)


@subroutine
def _close_stretch(period: Period, scores: Reals) -> None:
    take_scores(period, scores)
    for number in range(len(period.variables)):
        variable = period.variables[number]
        scores[period.parameters + number], variable.surprise = variable.surprise, 0.0


@inline
def _event_rate(period: Period, variable: Variable) -> float:
    """Of opportunities, and for a behaviour's scores as many probes again (see `actor_step`)."""
    return variable.rates.total * (2.0 if period.scoring and not variable.choice.is_network else 1.0)


@inline
def _micro_step(period: Period, rate: float) -> int:
    number, left = 0, uniform(period.stream) * rate
    while number + 1 < len(period.variables) and left >= _event_rate(period, period.variables[number]):
        left -= _event_rate(period, period.variables[number])
        number += 1
    variable = period.variables[number]
    i = draw_actor(variable.rates, period.stream)
    before = variable.new_ties if variable.choice.is_network else variable.choice.levels[i]
    option = call_real(variable.step, period, variable, i, int(left >= variable.rates.total))
    if period.steps < period.log_room:
        entry = period.log + 5 * period.steps
        entry[4] = (variable.new_ties if variable.choice.is_network else variable.choice.levels[i]) - before
        entry[0], entry[1], entry[2], entry[3] = period.time, number, i, option
    period.steps += 1
    if not variable.choice.total < math.inf:
        return NOT_A_NUMBER
    if variable.new_ties > variable.most_new_ties:
        return TOO_MANY_TIES
    if period.steps > period.most_steps:
        return TOO_MANY_STEPS
    return CANCELLED if period.cancelled[0] else DONE


@inline
def _run(period: Period, scores: Reals) -> int:
    call(period.reset, period)
    period.time, period.steps = 0.0, 0
    end = 1.0 if period.condition < 0 else math.inf
    event = stretch = 0
    status = DONE
    while status == DONE and (
        period.condition < 0 or period.variables[period.condition].distance < period.target
    ):
        rate = 0.0
        for variable in period.variables:
            rate += _event_rate(period, variable)
        horizon = min(end, period.event_times[event], period.stretch_ends[stretch])
        wait = exponential(period.stream) / rate
        arrives = period.time + wait < horizon
        for variable in period.variables:
            if variable.choice.is_network:
                score_waiting(variable.rates, wait if arrives else horizon - period.time)
        period.time = period.time + wait if arrives else horizon
        if not rate < math.inf or period.time == math.inf:
            status = TOO_MANY_STEPS
        elif arrives:
            status = _micro_step(period, rate)
        elif horizon == end:
            break
        elif horizon == period.stretch_ends[stretch]:
            _close_stretch(period, scores + stretch * _width(period))
            stretch += 1
        else:
            call(period.join_or_leave, period, period.event_actors[event])
            event += 1
    _close_stretch(period, scores + stretch * _width(period))
    return status


@inline
def _keep(period: Period, batch: Batch, draw: int) -> None:
    for number in range(len(period.variables)):
        choice, kept = period.variables[number].choice, batch.kept[number]
        for i in range(period.actors):
            if choice.is_network:
                for j in choice.graph.out[i]:
                    append(kept, i)
                    append(kept, j)
            else:
                append(kept, choice.levels[i])
        batch.kept_ends[draw * len(period.variables) + number] = kept.size


@kernel
def simulate(period: Period, batch: Batch) -> int:
    set_parameters(period, batch.theta)
    for draw in range(batch.size):
        restart(period.stream, batch.key, batch.first + draw)
        status = _run(period, batch.scores + draw * period.stretches * _width(period))
        if status != DONE:
            return status
        batch.durations[draw] = period.time
        batch.steps += period.steps
        call(period.measure, period, batch.statistics + draw * period.parameters)
        if batch.keep:
            _keep(period, batch, draw)
    return DONE
