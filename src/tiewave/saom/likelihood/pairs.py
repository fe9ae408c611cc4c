"""The pair kernel: a change comes or goes together with a later one that cancels it, or alone if nothing
later is known of its cell. It is proposed at the model's own intensity, and every change is proposed for
removal. At time 0, the same kernel changes a missing starting value.
"""

from tiewave.kernels.compiling import call, call_real, inline, subroutine
from tiewave.kernels.streams import below, uniform
from tiewave.saom.likelihood.detour import take_detour
from tiewave.saom.likelihood.guess import EVERYTHING, climb, close_at, look_ahead, next_change
from tiewave.saom.likelihood.records import (
    END,
    FINISHED,
    LINKED,
    Chain,
    Step,
)
from tiewave.saom.likelihood.timeline import (
    apply,
    copy_step,
    value_of,
)


@subroutine
def pair(chain: Chain, made: bool, odds: float) -> bool:
    """Whether the flip is made after this kernel; `odds` is what else speaks for it."""
    flip, closing, stream = chain.flip, chain.closing, chain.period.stream
    undirected = chain.tracks[flip.variable].undirected
    partner, (node, horizon, is_open) = END, next_change(chain, END)
    if made and node != END and chain.steps[node].change == -flip.change:
        partner = node
        node, horizon, is_open = next_change(chain, partner)
    elif made and not is_open:
        return made
    area, _, last = climb(chain, chain.factor, partner, horizon, EVERYTHING)
    density = chain.back * (1 + undirected)  # either actor can undo an undirected change
    mass = density * area + (last if is_open else 0.0)
    if made:
        if not uniform(stream) * odds * mass < 1:
            return made
        guess, closing.time = last, horizon
        if partner != END:
            closing.time = chain.steps[partner].time
            height = climb(chain, chain.factor, partner, closing.time, EVERYTHING)[2]
            guess = chain.back * height / chain.steps[partner].intensity
        closes, ratio = False, guess * call_real(chain.weigh_detour, chain, -1, 0)
    else:
        if not uniform(stream) < odds * mass:
            return made
        drawn = uniform(stream) * mass
        closes, time, guess = drawn < density * area or not is_open, horizon, last
        if closes:
            _, time, height = climb(chain, chain.factor, partner, horizon, drawn / density)
            guess = chain.back * height
        close_at(chain, time, -1)
        if undirected and uniform(stream) < 0.5:
            closing.actor, closing.alter = flip.alter, flip.actor
        apply(chain, flip, 1)
        ratio = (
            call_real(chain.weigh_detour, chain, 1, int(closes))
            / guess
            * (closing.intensity if closes else 1.0)
        )
        apply(chain, flip, -1)
    if not uniform(stream) < ratio:
        return made
    alters_end = chain.later != 0 and not closes and partner == END and horizon == 1
    if alters_end and not call_real(
        chain.carry_over, chain.later, flip, -flip.change if made else flip.change
    ):
        return made
    take_detour(chain, closes, partner)
    return not made


@inline
def _move_start(chain: Chain, cell: Step, change: int, odds: float) -> bool:
    """The pair kernel at time 0, where the first of the two changes is another value to start from."""
    flip = chain.flip
    made = uniform(chain.period.stream) < 0.5  # whether the present value counts as the flipped one
    copy_step(flip, cell)
    flip.change = -change if made else change
    if made:
        apply(chain, flip, -1)
    call(chain.weigh, chain.tracks[cell.variable].variable.choice, flip.actor)
    look_ahead(chain)
    now_made = pair(chain, made, 1 / odds if made else odds)
    if now_made:
        apply(chain, flip, 1)
    cell.change += change * (now_made != made)
    return now_made != made


@inline
def propose_start(chain: Chain, cell: Step) -> None:
    track, value = chain.tracks[cell.variable], value_of(chain, cell)
    choice = track.variable.choice
    change = 1 - 2 * (value if choice.is_network else below(chain.period.stream, 2))
    if choice.is_network or 0 <= value + change <= choice.highest:
        prior = track.priors + cell.prior
        _move_start(chain, cell, change, prior[value + change] / prior[value])


def carry_over(chain: Chain, ended: Step, change: int) -> float:
    """1 if this period, which stands at its start, accepts a change to the end of the one before."""
    actor, alter = ended.actor, ended.alter
    if chain.tracks[ended.variable].undirected:
        actor, alter = min(actor, alter), max(actor, alter)
    for k in range(chain.unknowns):
        cell = chain.unknown[k]
        if (cell.variable, cell.actor, cell.alter, cell.link) == (ended.variable, actor, alter, LINKED):
            return 1.0 if chain.status == FINISHED and _move_start(chain, cell, change, 1.0) else 0.0
    return 1.0
