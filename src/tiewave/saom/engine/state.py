"""Changing the state of a period, and keeping classes, rates and distances in step with it."""

from tiewave.kernels.compiling import inline, subroutine
from tiewave.kernels.graph import copy_graph, has_tie, set_tie
from tiewave.kernels.memory import Reals
from tiewave.saom.engine.classes import classify_all, reclassify
from tiewave.saom.engine.rates import refresh_all, refresh_near
from tiewave.saom.engine.records import Period, Variable


@subroutine
def set_parameters(period: Period, theta: Reals) -> None:
    """`theta` holds the period's basic rates, a variable each, and then the effects."""
    for k in range(len(period.variables)):
        variable = period.variables[k]
        variable.rates.basic = theta[k]
        for term in variable.choice.terms:
            term.coefficient = theta[term.index]
        for rate_term in variable.rates.terms:
            rate_term.coefficient = theta[rate_term.index]


@subroutine
def follow(period: Period, i: int) -> None:
    """After a change in the ties or behaviour of actor i, or in the ties of a second-mode alter i."""
    for variable in period.variables:
        choice = variable.choice
        if choice.has_classes and len(choice.classes.traits) and i < choice.graph.alters:
            reclassify(choice, i)
        if variable.rates.everywhere:
            refresh_all(variable.rates)
        elif variable.rates.changing and i < period.actors:
            refresh_near(variable.rates, i)


@subroutine
def follow_all(period: Period) -> None:
    for variable in period.variables:
        if variable.choice.has_classes:
            classify_all(variable.choice)
        refresh_all(variable.rates)


@inline
def set_level(variable: Variable, i: int, level: int) -> None:
    variable.choice.levels[i] = level
    # Set, never added to, so that equal levels are always equal numbers.
    variable.behaviour[i] = (level + variable.lowest) - variable.behaviour.offset


@subroutine
def change_tie(period: Period, variable: Variable, i: int, j: int, present: bool) -> None:
    set_tie(variable.choice.graph, i, j, present)
    variable.new_ties += 1 if present else -1
    if period.condition >= 0 and not has_tie(variable.uncounted, i, j):
        away = 1 if present != has_tie(variable.start, i, j) else -1
        variable.distance += 2 * away if variable.start.undirected else away
    if period.follows:
        follow(period, i)
        follow(period, j)


@subroutine
def change_level(period: Period, variable: Variable, i: int, step: int) -> None:
    level = variable.choice.levels[i]
    if variable.counted[i] > 0:
        gone = level - variable.start_levels[i]
        variable.distance += abs(gone + step) - abs(gone)
    set_level(variable, i, level + step)
    if period.follows:
        follow(period, i)


@subroutine
def set_presence(period: Period, i: int, present: bool) -> None:
    """Leaving clears an actor's ties; joining restores its start ties with those who are present.

    Call `follow_all` afterwards.
    """
    period.present[i] = present
    for network in period.attended:
        graph, one_mode = network.graph, network.one_mode
        for incoming in range(2 if one_mode and not graph.undirected else 1):
            source = network.start if present else graph
            row = source.incoming[i] if incoming else source.out[i]
            for k in range(row.size - 1, -1, -1):
                j = row[k]
                if not (present and one_mode) or period.present[j] > 0:
                    set_tie(graph, j if incoming else i, i if incoming else j, present)


@subroutine
def reset(period: Period) -> None:
    """Go back to the start of the period."""
    for variable in period.variables:
        variable.distance = variable.new_ties = 0
        if variable.choice.is_network:
            copy_graph(variable.choice.graph, variable.start)
        else:
            for i in range(period.actors):
                set_level(variable, i, variable.start_levels[i])
    for network in period.attended:
        copy_graph(network.graph, network.start)
    for i in range(period.actors):
        period.present[i] = 1.0
        if period.present_at_start[i] == 0:
            set_presence(period, i, period.present_at_start[i] > 0)
    follow_all(period)


def join_or_leave(period: Period, i: int) -> None:
    set_presence(period, i, period.present[i] == 0)
    follow_all(period)
