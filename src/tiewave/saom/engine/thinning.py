"""Choosing among many alters who differ on a continuous covariate, without weighing each of them.

The effects of such a covariate stay out of the classes. A stand-in is weighed as if they gave ego the most
that any alter could, its `ceiling`; a member drawn from its class is then accepted with the probability that
makes up the difference. That is rejection sampling, so it is exact.
"""

import math

from tiewave.kernels.compiling import inline, subroutine
from tiewave.kernels.lanes import WIDTH, lanes, larger, largest, load
from tiewave.kernels.streams import Stream, uniform
from tiewave.saom.engine.choice import draw_alter, draw_slot, fill_columns, weigh
from tiewave.saom.engine.rates import score_opportunity
from tiewave.saom.engine.records import NO_CHANGE, Choice, Period, Thinning, Variable
from tiewave.saom.engine.steps import propose


@inline
def _find_ceiling(thinning: Thinning, i: int) -> None:
    """Worked out over all alters, but only once for each ego and set of parameter values."""
    everyone = thinning.everyone
    for k in range(len(thinning.terms)):
        if everyone.terms[k].coefficient != thinning.terms[k].coefficient:
            everyone.terms[k].coefficient = thinning.terms[k].coefficient
            for ego in range(everyone.graph.egos):
                thinning.ceilings[ego] = math.nan
    if math.isnan(thinning.ceilings[i]):
        fill_columns(everyone, i, 0, everyone.candidates.size)
        top = lanes(-math.inf)
        for k in range(0, everyone.candidates.size, WIDTH):
            objective = lanes(0.0)
            for term in everyone.terms:
                objective += term.coefficient * load(term.values + k)
            top = larger(top, objective)
        thinning.ceilings[i] = largest(top)


@inline
def _shortfall(thinning: Thinning, i: int, slot: int) -> float:
    shortfall = thinning.ceilings[i]
    for term in thinning.terms:
        shortfall -= term.coefficient * term.values[slot]
    return shortfall


@subroutine
def _acceptance(choice: Choice, thinning: Thinning, i: int, slot: int, j: int) -> float:
    """Puts distant alter j in its stand-in's slot, with its own change statistics."""
    choice.candidates[slot] = j
    fill_columns(choice, i, slot - slot % WIDTH, slot + 1)
    return math.exp(-_shortfall(thinning, i, slot))


@subroutine
def _draw(choice: Choice, thinning: Thinning, i: int, stream: Stream) -> int:
    """The slot that now holds the chosen alter, or NO_CHANGE."""
    candidates = choice.candidates
    for _ in range(choice.graph.alters):
        slot = draw_slot(choice, stream)
        if slot < candidates.local:
            return slot
        if uniform(stream) < _acceptance(choice, thinning, i, slot, draw_alter(choice, slot, stream)):
            return slot
    # The ceiling is far too high: weigh every option, keeping each with its share of the sum so far.
    summed, chosen, alter = choice.stay, NO_CHANGE, 0
    for slot in range(candidates.size):
        members = choice.classes.members[choice.classes.of[candidates[slot]]]
        for k in range(1 if slot < candidates.local else members.size):
            weight = choice.weights[slot]
            if slot >= candidates.local and weight > 0:
                share = (candidates.slot[members[k]] < 0) / candidates.multiplicity[slot]
                weight *= share and share * _acceptance(choice, thinning, i, slot, members[k])
            summed += weight
            if uniform(stream) * summed < weight:
                chosen, alter = slot, candidates[slot]
    if chosen >= candidates.local:
        _acceptance(choice, thinning, i, chosen, alter)
    return chosen


def thinned_step(period: Period, variable: Variable, i: int, probe: int) -> float:
    """As `actor_step`. The score needs the options' mean change statistics: a spare draw estimates them."""
    choice, thinning = variable.choice, variable.thinning
    candidates = choice.candidates
    weigh(choice, i)
    _find_ceiling(thinning, i)
    choice.total = choice.stay
    for slot in range(candidates.size):
        if slot >= candidates.local:
            choice.weights[slot] *= math.exp(_shortfall(thinning, i, slot))
        choice.total += choice.weights[slot]
    slot = NO_CHANGE
    for spare in range(int(period.scoring), -1, -1):
        slot = _draw(choice, thinning, i, period.stream)
        if period.scoring and slot != NO_CHANGE:
            sign = (1.0 - 2.0 * spare) * (1.0 - 2.0 * candidates.exists[slot])
            for term in choice.terms:
                term.score[WIDTH] += sign * term.values[slot]
    score_opportunity(variable.rates, i, 1.0)
    if slot == NO_CHANGE:
        return NO_CHANGE
    return propose(period, variable, i, candidates[slot], candidates.exists[slot] == 0)
