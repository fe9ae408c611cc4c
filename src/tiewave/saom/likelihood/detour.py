"""What every move comes down to: one cell has another value from now until some later time.

Only the steps of that stretch change their probability, and among them only those that the cell reaches.
"""

import math

from tiewave.kernels.compiling import call, inline, subroutine
from tiewave.kernels.graph import Row, append, set_tie
from tiewave.saom.engine.state import follow_all
from tiewave.saom.likelihood.records import END, HEAD, PRESENCE, Chain, Step
from tiewave.saom.likelihood.timeline import (
    apply,
    intensity,
    is_reached,
    join_or_leave,
    mark_reached,
    new_step,
    remove_step,
    total_rate,
)


@inline
def _note(cleared: Row, network: int, actor: int, alter: int) -> None:
    append(cleared, network)
    append(cleared, actor)
    append(cleared, alter)


def cross_presence(chain: Chain, step: Step, direction: int) -> None:
    """Going back over a leaver gives it the ties that it had, which were noted on the way there."""
    cleared, networks, i = chain.cleared[0], chain.period.attended, step.actor
    if step.change < 0 and direction < 0:
        chain.period.present[i] = 1.0
        for k in range(step.alter, cleared.size, 3):
            set_tie(networks[cleared[k]].graph, cleared[k + 1], cleared[k + 2], True)
        cleared.size = step.alter
        follow_all(chain.period)
        return
    step.alter = cleared.size
    for number in range(len(networks) if step.change < 0 else 0):
        graph = networks[number].graph
        for j in graph.out[i]:
            _note(cleared, number, i, j)
        if networks[number].one_mode and not graph.undirected:
            for h in graph.incoming[i]:
                _note(cleared, number, h, i)
    join_or_leave(chain, i)


@inline
def _cross(chain: Chain, step: Step, direction: int) -> None:
    if step.variable == PRESENCE:
        call(chain.cross_presence, chain, step, direction)
    else:
        apply(chain, step, direction)


@inline
def _adjoins(step: Step, flip: Step) -> bool:
    """Whether the step may alter a tie of the flip's actor or alter."""
    adjoins = (step.variable == PRESENCE) | (step.actor == flip.actor) | (step.actor == flip.alter)
    return adjoins | (step.alter == flip.actor) | (step.alter == flip.alter)


def weigh_detour(chain: Chain, flipped: int, closes: int) -> float:
    """The density of the steps and the waiting from now to `chain.closing.time`, new over old.

    The state is the new one, on entry and on return: the old one with `chain.flip` made (`flipped` 1) or
    undone (-1). If `closes`, the closing step's intensity is worked out too.
    """
    steps, flip, closing = chain.steps, chain.flip, chain.closing
    reaches, until, timed = chain.tracks[flip.variable].reaches, closing.time, chain.rates_change
    ratio, exposure, time = 1.0, 0.0, chain.now
    passed = touches = 0
    before, node = HEAD, steps[HEAD].next
    mark_reached(chain, flip)
    while steps[node].time < until:
        step = steps[node]
        if step.variable != PRESENCE and is_reached(chain, reaches[step.variable], step.actor):
            variable = chain.tracks[step.variable].variable
            call(chain.weigh, variable.choice, step.actor)
            step.trial = intensity(variable, step)
            ratio *= step.trial / step.intensity
            chain.touched[touches] = node
            touches += 1
        if step.change != 0:
            if timed:
                exposure, time = exposure + total_rate(chain) * (step.time - time), step.time
            _cross(chain, step, 1)
            if _adjoins(step, flip):
                mark_reached(chain, flip)
            chain.passed[passed] = node
            passed += 1
        before, node = node, step.next
    chain.before, chain.touches = before, touches
    if closes:
        variable = chain.tracks[closing.variable].variable
        call(chain.weigh, variable.choice, closing.actor)
        closing.intensity = intensity(variable, closing)
    # The way back is along the old path, for its total rates.
    if timed:
        exposure, time = exposure + total_rate(chain) * (until - time), until
        apply(chain, flip, -flipped)
    for k in range(passed - 1, -1, -1):
        step = steps[chain.passed[k]]
        if timed:
            exposure, time = exposure - total_rate(chain) * (time - step.time), step.time
        _cross(chain, step, -1)
    if timed:
        ratio *= math.exp(total_rate(chain) * (time - chain.now) - exposure)
        apply(chain, flip, flipped)
    return ratio


@subroutine
def take_detour(chain: Chain, closes: bool, removed: int) -> None:
    """Accept the detour just weighed, which ends in a new closing step, at `removed`, or in neither."""
    for k in range(chain.touches):
        step = chain.steps[chain.touched[k]]
        step.intensity = step.trial
    if closes:
        new_step(chain, chain.closing, chain.before)
    elif removed != END:
        remove_step(chain, removed, chain.before)
