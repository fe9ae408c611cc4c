"""One Metropolis-Hastings sweep, from the start of the period to its end.

At each instant two reversible kernels, pair and shift, decide whether a change is made. Neither alters
anything before that instant, so the state only has to move on, and a sweep renews most of the path.
"""

from tiewave.kernels.compiling import call, inline
from tiewave.kernels.streams import below, exponential, uniform
from tiewave.saom.effects.columns import UP
from tiewave.saom.engine.choice import draw_alter, draw_slot
from tiewave.saom.engine.rates import draw_actor
from tiewave.saom.engine.records import NO_CHANGE, Variable
from tiewave.saom.likelihood.guess import look_ahead
from tiewave.saom.likelihood.pairs import pair, propose_start
from tiewave.saom.likelihood.records import (
    END,
    FINISHED,
    HEAD,
    LINKED,
    MISJUDGED,
    OUT_OF_ROOM,
    PRESENCE,
    STOPPED,
    Chain,
)
from tiewave.saom.likelihood.shifts import PULL_RATE, pull, push
from tiewave.saom.likelihood.timeline import (
    apply,
    copy_step,
    go_to_start,
    intensity,
    join_or_leave,
    remove_step,
    total_rate,
    variable_at,
)


@inline
def _propose(chain: Chain, share: float) -> bool:
    """Give an actor an opportunity now; whether it wants a change, which becomes the flip."""
    flip, stream = chain.flip, chain.period.stream
    flip.variable = variable_at(chain, share)
    variable = chain.tracks[flip.variable].variable
    choice = variable.choice
    flip.actor = flip.alter = draw_actor(variable.rates, stream)
    call(chain.weigh, choice, flip.actor)
    slot = draw_slot(choice, stream)
    if slot == NO_CHANGE:
        return False
    if choice.is_network:
        flip.alter, flip.change = (
            draw_alter(choice, slot, stream),
            -1 if choice.candidates.exists[slot] else 1,
        )
    else:
        flip.change = 1 if slot == UP else -1
    return True


@inline
def _keep(chain: Chain) -> None:
    chain.flip.time = chain.now
    copy_step(chain.path[chain.length], chain.flip)
    chain.length += 1
    if chain.length == chain.room:
        chain.status = OUT_OF_ROOM


@inline
def _draw_maker(chain: Chain, variable: Variable) -> None:
    """Draw anew which of its two actors made an undirected change; no other step depends on that."""
    flip, own = chain.flip, chain.flip.intensity
    flip.actor, flip.alter = flip.alter, flip.actor
    call(chain.weigh, variable.choice, flip.actor)
    if uniform(chain.period.stream) * (own + intensity(variable, flip)) < own:
        flip.actor, flip.alter = flip.alter, flip.actor
        call(chain.weigh, variable.choice, flip.actor)


@inline
def _meet(chain: Chain, node: int) -> bool:
    """Arrive at the next step, which becomes the flip; whether it is a change that can be moved."""
    flip = chain.flip
    copy_step(flip, chain.steps[node])
    remove_step(chain, node, HEAD)
    chain.now = flip.time
    if flip.variable == PRESENCE:
        join_or_leave(chain, flip.actor)
        chain.next_event += 1
        _keep(chain)
        return False
    variable = chain.tracks[flip.variable].variable
    call(chain.weigh, variable.choice, flip.actor)
    # Had an effect declared too short a reach, some move would have left this intensity stale.
    if abs(intensity(variable, flip) - flip.intensity) > 1e-9 * flip.intensity:
        chain.status = MISJUDGED
    if flip.change != 0 and chain.tracks[flip.variable].undirected:
        _draw_maker(chain, variable)
    return flip.change != 0


def sweep(chain: Chain) -> None:
    """Turn the linked steps into the next path."""
    steps, stream = chain.steps, chain.period.stream
    go_to_start(chain)
    chain.length = 0
    for k in range(chain.unknowns):
        if chain.status == FINISHED and not chain.cancelled[0] and chain.unknown[k].link != LINKED:
            propose_start(chain, chain.unknown[k])
    while chain.status == FINISHED:
        if chain.cancelled[0]:
            chain.status = STOPPED
        opportunities, pulls = total_rate(chain), PULL_RATE * (chain.used - chain.first)
        time, node = chain.now + exponential(stream) / (opportunities + pulls), steps[HEAD].next
        made = not time < steps[node].time
        if made and node == END:
            return
        if made:
            changes = _meet(chain, node)
        else:
            chain.now, share = time, uniform(stream) * (opportunities + pulls)
            if share >= opportunities:
                if pull(chain, chain.first + below(stream, chain.used - chain.first)):
                    _keep(chain)
                    apply(chain, chain.flip, 1)
                continue
            changes = _propose(chain, share)
        if changes:
            look_ahead(chain)
            if pair(chain, made, 1.0) and (chain.status != FINISHED or not push(chain)):
                _keep(chain)
                apply(chain, chain.flip, 1)
