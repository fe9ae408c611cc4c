"""The micro-steps, one of which each variable calls through its address, so that only those in use compile.

Each returns the alter whose tie changed, a behaviour's DOWN or UP, or NO_CHANGE.
"""

import math

from tiewave.kernels.compiling import call_real, inline, subroutine
from tiewave.kernels.graph import has_tie
from tiewave.kernels.lanes import WIDTH, lanes, load, total
from tiewave.kernels.streams import uniform
from tiewave.saom.effects.columns import DOWN, UP
from tiewave.saom.engine.choice import add_scores, draw_alter, draw_slot, weigh, weigh_tie
from tiewave.saom.engine.rates import draw_actor, score_opportunity
from tiewave.saom.engine.records import NO_CHANGE, PAIR_BOTH, PAIR_JOINT, Choice, Period, Variable
from tiewave.saom.engine.state import change_level, change_tie


@subroutine
def _agrees(period: Period, choice: Choice, objective: float) -> bool:
    """A yes or no to a tie just weighed, with the logistic probability."""
    probability = 1.0 / (1.0 + math.exp(-objective))
    choice.total = probability
    yes = uniform(period.stream) < probability
    for term in choice.terms:
        term.score[WIDTH] += (yes - probability) * term.change
        term.change = 0.0
    return yes


def consent(period: Period, variable: Variable, i: int, j: int) -> float:
    """1 if alter j accepts the new tie that i proposes."""
    return 1.0 if _agrees(period, variable.choice, weigh_tie(variable.choice, j, i)) else 0.0


@inline
def propose(period: Period, variable: Variable, i: int, j: int, creating: bool) -> int:
    """Actor i toggles its tie to j, unless that needs j's consent and does not get it."""
    if variable.consent and creating and not call_real(variable.consent, period, variable, i, j):
        return NO_CHANGE
    change_tie(period, variable, i, j, creating)
    return j


@inline
def _add_surprise(variable: Variable, i: int, slot: int) -> None:
    """By how much this choice takes the variable further from its start than was to be expected.

    The sum has mean zero, like a score, but foretells the rate's statistic far better. A start tie to an
    alter who is not local counts as a step away: any rule will do, if choice and mean follow the same one.
    """
    choice, candidates = variable.choice, variable.choice.candidates
    if choice.is_network:
        present = lanes(0.0)
        for k in range(0, candidates.size, WIDTH):
            present += load(choice.weights + k) * load(candidates.exists + k)
        back, goes_back = total(present), slot != NO_CHANGE and candidates.exists[slot] > 0
        for j in variable.start.out[i]:
            k = candidates.slot[j]
            back += (1.0 - 2.0 * candidates.exists[k]) * choice.weights[k]
            goes_back ^= k == slot
        counted = 1.0
    else:
        gone, counted = choice.levels[i] - variable.start_levels[i], variable.counted[i]
        home = DOWN if gone > 0 else UP
        back, goes_back = (gone != 0) * choice.weights[home], gone != 0 and slot == home
    away = 0.0 if slot == NO_CHANGE else 1.0 - 2.0 * goes_back
    variable.surprise += counted * (away - (choice.total - choice.stay - 2.0 * back) / choice.total)


def actor_step(period: Period, variable: Variable, i: int, probe: int) -> float:
    """Actor i weighs its options and picks one.

    Most of a behaviour's opportunities may end in no change, and counting them would drown its rate's score
    in noise. So that score counts real changes only, less their expected number, which `probe` events
    estimate: these come at the same rate as opportunities, and look at the options without taking one.
    """
    choice = variable.choice
    weigh(choice, i)
    if probe:
        score_opportunity(variable.rates, i, choice.stay / choice.total - 1.0)
        return NO_CHANGE
    slot = draw_slot(choice, period.stream)
    if period.scoring:
        add_scores(choice, slot)
        if period.condition < 0 or len(period.variables) > 1:
            _add_surprise(variable, i, slot)
        score_opportunity(variable.rates, i, 1.0 if choice.is_network or slot != NO_CHANGE else 0.0)
    if slot == NO_CHANGE:
        return NO_CHANGE
    if not choice.is_network:
        change_level(period, variable, i, 1 if slot == UP else -1)
        return slot
    return propose(
        period, variable, i, draw_alter(choice, slot, period.stream), choice.candidates.exists[slot] == 0
    )


def pair_step(period: Period, variable: Variable, i: int, probe: int) -> float:
    """Actor i meets another, and they decide about their tie."""
    choice, graph = variable.choice, variable.choice.graph
    j = draw_actor(variable.rates, period.stream)
    score_opportunity(variable.rates, i, 1.0)
    score_opportunity(variable.rates, j, 1.0)
    creating = not has_tie(graph, i, j)
    allowed = choice.may_drop
    if creating:
        allowed = choice.may_add and max(graph.out[i].size, graph.out[j].size) < choice.most_ties
    for h in choice.frozen[i]:
        allowed &= h != j
    if i == j or not allowed:
        return NO_CHANGE
    objective = weigh_tie(choice, i, j)
    if variable.agreement == PAIR_JOINT:
        objective += weigh_tie(choice, j, i)
    toggle = _agrees(period, choice, objective)
    # A new tie needs both, and either can end one: j is asked only if its answer matters.
    if variable.agreement == PAIR_BOTH and toggle == creating:
        toggle = _agrees(period, choice, weigh_tie(choice, j, i))
    if toggle:
        change_tie(period, variable, i, j, creating)
    return j if toggle else NO_CHANGE
