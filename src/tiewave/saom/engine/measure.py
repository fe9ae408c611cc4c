"""The statistics of a period's end, simulated or observed."""

from tiewave.kernels.compiling import call_real, inline, subroutine
from tiewave.kernels.graph import copy_graph, has_tie, set_tie
from tiewave.kernels.lanes import WIDTH, lanes, store
from tiewave.kernels.memory import Reals
from tiewave.saom.effects.columns import NOW
from tiewave.saom.engine.choice import fill_columns, gather_local
from tiewave.saom.engine.rates import rate_value
from tiewave.saom.engine.records import CREATION, EVALUATION, Choice, Gauge, Period


@inline
def _mask_network(gauge: Gauge) -> None:
    simulated, end = gauge.variable.choice.graph, gauge.at_end.graph
    copy_graph(end, gauge.imposed)
    for i in range(end.egos):
        for j in simulated.out[i]:
            if (i < j or not end.undirected) and not has_tie(gauge.overridden, i, j):
                set_tie(end, i, j, True)


@inline
def _end_level(gauge: Gauge, i: int) -> int:
    return gauge.variable.choice.levels[i] if gauge.imposed_levels[i] < 0 else gauge.imposed_levels[i]


@subroutine
def _add_ties(gauge: Gauge, choice: Choice, i: int, statistics: Reals) -> None:
    candidates, ties = choice.candidates, choice.graph.out[i].size
    gather_local(choice, i)
    for k in range(0, ties, WIDTH):
        store(candidates.multiplicity + k, lanes(1.0))
    fill_columns(choice, i, 0, ties)
    for term in choice.terms:
        value = call_real(term.total, term.factors[0].state, i) if term.total else 0.0
        for k in range(0 if term.total else ties):
            j = candidates[k]
            if term.gate != EVALUATION:
                before = has_tie(gauge.baseline, i, j)
                if before if term.gate == CREATION else not before or has_tie(gauge.at_end.graph, i, j):
                    continue
            weight = term.alter_known[j]
            for factor in term.factors:
                weight *= factor.values[k]
            value += weight
        statistics[term.index] += term.scale * term.ego_known[i] * value


@subroutine
def _add_actor(choice: Choice, i: int, change: int, statistics: Reals) -> None:
    fill_columns(choice, i, 0, 1)
    for term in choice.terms:
        if term.gate == EVALUATION or (change > 0 if term.gate == CREATION else change < 0):
            # Every factor holds z_i, which an interaction counts once.
            z, value = term.factors[0].state.z[i], term.factors[0].values[NOW]
            for k in range(1, len(term.factors)):
                value *= term.factors[k].values[NOW] / z if abs(z) > 1e-10 else 0.0
            statistics[term.index] += term.scale * value


def measure_period(period: Period, statistics: Reals) -> None:
    """Add the period's statistics, in the order of its parameters."""
    for number in range(len(period.gauges)):
        gauge = period.gauges[number]
        variable = gauge.variable
        if not variable.choice.is_network:
            for i in range(period.actors):
                centred = (_end_level(gauge, i) + variable.lowest) - gauge.end.offset
                gauge.end[i] = centred * variable.counted[i]
        elif gauge.masked:
            _mask_network(gauge)
        for i in range(period.actors):
            changes = change = 0
            if variable.choice.is_network:
                changes = gauge.baseline.out[i].size
                for j in gauge.at_end.graph.out[i]:
                    changes += -1 if has_tie(gauge.baseline, i, j) else 1
            elif variable.counted[i] > 0:
                change = _end_level(gauge, i) - variable.start_levels[i]
                changes = abs(change)
            else:
                continue
            for side in range(2 if len(gauge.at_start.terms) else 1):
                choice = gauge.at_start if side else gauge.at_end
                if choice.is_network:
                    _add_ties(gauge, choice, i, statistics)
                else:
                    _add_actor(choice, i, change, statistics)
            statistics[number] += changes
            for term in gauge.rate_terms:
                statistics[term.index] += changes * rate_value(term, i)
