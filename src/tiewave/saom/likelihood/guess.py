"""What a change would do to the path after it, as far as can be told without going there.

The guess is that it multiplies the probability of each later step of its actor by one factor. A move is
screened by that; only then is it weighed exactly, and the guess divided out (delayed acceptance).
"""

from tiewave.kernels.compiling import call, inline, subroutine
from tiewave.kernels.graph import has_tie
from tiewave.saom.likelihood.records import (
    END,
    Chain,
)
from tiewave.saom.likelihood.timeline import (
    apply,
    copy_step,
    intensity,
    own_head,
    probability,
    rate_of,
)

EVERYTHING = 1e300
_LARGEST_FACTOR = 100.0


@inline
def _first_with(chain: Chain, actor: int, alter: int, skipped: int) -> int:
    steps = chain.steps
    node = steps[own_head(chain, chain.flip.variable, actor)].next_own
    while node != END and (node == skipped or steps[node].alter != alter or steps[node].change == 0):
        node = steps[node].next_own
    return node


@subroutine
def next_change(chain: Chain, skipped: int) -> tuple[int, float, bool]:
    """The next change to the flip's cell, or END; the time until which the cell is left alone; and whether
    its value then is of no consequence, because it is not observed or one of the two actors leaves."""
    flip, period = chain.flip, chain.period
    track = chain.tracks[flip.variable]
    choice = track.variable.choice
    node = _first_with(chain, flip.actor, flip.alter, skipped)
    if track.undirected:
        other = _first_with(chain, flip.alter, flip.actor, skipped)
        node = other if chain.steps[other].time < chain.steps[node].time else node
    event, time = chain.next_event, chain.steps[node].time
    while choice.is_network and period.event_times[event] < time:
        leaver = period.event_actors[event]
        if leaver == flip.actor or (choice.one_mode and leaver == flip.alter):
            return END, period.event_times[event], True
        event += 1
    return node, time, node == END and has_tie(track.open_ended, flip.actor, flip.alter)


@subroutine
def climb(chain: Chain, factor: float, skipped: int, until: float, most: float) -> tuple[float, float, float]:
    """Follow the curve that is 1 now and is multiplied by `factor` at each step of the flip's actor, up to a
    time or until the area under it is `most`. Gives the area, the time and the height there."""
    steps = chain.steps
    node = steps[own_head(chain, chain.flip.variable, chain.flip.actor)].next_own
    area, time, height = 0.0, chain.now, 1.0
    while True:
        edge = min(steps[node].time, until)
        piece = height * (edge - time)
        if area + piece > most:
            return most, time + (most - area) / height, height
        area, time = area + piece, edge
        if edge == until:
            return area, time, height
        height *= 1.0 if node == skipped else factor
        node = steps[node].next_own


@subroutine
def look_ahead(chain: Chain) -> None:
    """What the flip would do to the options of its actor, which have just been weighed."""
    flip = chain.flip
    variable = chain.tracks[flip.variable].variable
    choice = variable.choice
    flip.intensity, stay = intensity(variable, flip), choice.stay / choice.total
    apply(chain, flip, 1)
    call(chain.weigh, choice, flip.actor)
    chain.factor = min(max(choice.stay / choice.total / stay, 1 / _LARGEST_FACTOR), _LARGEST_FACTOR)
    # An actor who has yet to join has no rate now, but will have.
    rate = rate_of(variable.rates, flip.actor)
    chain.back = (rate if rate > 0 else variable.rates.basic) * probability(choice, flip.alter, -flip.change)
    apply(chain, flip, -1)


@inline
def close_at(chain: Chain, time: float, sign: int) -> None:
    closing = chain.closing
    copy_step(closing, chain.flip)
    closing.time, closing.change = time, sign * chain.flip.change
