"""The Metropolis-Hastings moves, made in one sweep from the start of the period to its end.

Each instant has two reversible kernels, which decide whether a change is made at it:

- pair: the change comes or goes together with a later one that cancels it, or alone if nothing later is
  known of its cell. It is proposed at the model's own intensity, and every change is proposed for removal.
- shift: the change moves to a later time, or one from a later time moves here.

Neither alters anything before that instant, so the state only has to move on, and a sweep renews most of the
path. A proposal is first screened by a guess, that the change multiplies the probability of each later step
of its actor by one factor; only then is it weighed exactly, and the guess divided out (delayed acceptance).
"""

from tiewave.kernels.compiling import call, call_real, inline
from tiewave.kernels.graph import has_tie
from tiewave.kernels.routines import routine
from tiewave.kernels.streams import below, exponential, uniform
from tiewave.saom.effects.columns import UP
from tiewave.saom.engine.choice import draw_alter, draw_slot
from tiewave.saom.engine.rates import draw_actor
from tiewave.saom.engine.records import NO_CHANGE
from tiewave.saom.likelihood.detour import take_detour
from tiewave.saom.likelihood.records import (
    END,
    FINISHED,
    HEAD,
    LINKED,
    MISJUDGED,
    PRESENCE,
    STOPPED,
    Chain,
    Step,
)
from tiewave.saom.likelihood.timeline import (
    apply,
    copy_step,
    go_to_start,
    intensity,
    join_or_leave,
    own_head,
    probability,
    rate_of,
    remove_step,
    total_rate,
    value_of,
    variable_at,
)

_PULL_RATE = 3.0  # how often a later change is proposed for an earlier time, per change and period
_LARGEST_FACTOR = 100.0
_EVERYTHING = 1e300


@inline
def _first_with(chain: Chain, actor: int, alter: int, skipped: int) -> int:
    steps = chain.steps
    node = steps[own_head(chain, chain.flip.variable, actor)].next_own
    while node != END and (node == skipped or steps[node].alter != alter or steps[node].change == 0):
        node = steps[node].next_own
    return node


@routine
def _next_change(chain: Chain, skipped: int) -> tuple[int, float, bool]:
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


@routine
def _climb(
    chain: Chain, factor: float, skipped: int, until: float, most: float
) -> tuple[float, float, float]:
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


@routine
def _look_ahead(chain: Chain) -> None:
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
def _close_at(chain: Chain, time: float, sign: int) -> None:
    closing = chain.closing
    copy_step(closing, chain.flip)
    closing.time, closing.change = time, sign * chain.flip.change


@routine
def _pair(chain: Chain, made: bool, odds: float) -> bool:
    """Whether the flip is made after this kernel; `odds` is what else speaks for it."""
    flip, closing, stream = chain.flip, chain.closing, chain.period.stream
    undirected = chain.tracks[flip.variable].undirected
    partner, (node, horizon, is_open) = END, _next_change(chain, END)
    if made and node != END and chain.steps[node].change == -flip.change:
        partner = node
        node, horizon, is_open = _next_change(chain, partner)
    elif made and not is_open:
        return made
    area, _, last = _climb(chain, chain.factor, partner, horizon, _EVERYTHING)
    density = chain.back * (1 + undirected)  # either actor can undo an undirected change
    mass = density * area + (last if is_open else 0.0)
    if made:
        if not uniform(stream) * odds * mass < 1:
            return made
        guess, closing.time = last, horizon
        if partner != END:
            closing.time = chain.steps[partner].time
            height = _climb(chain, chain.factor, partner, closing.time, _EVERYTHING)[2]
            guess = chain.back * height / chain.steps[partner].intensity
        closes, ratio = False, guess * call_real(chain.weigh_detour, chain, -1, 0)
    else:
        if not uniform(stream) < odds * mass:
            return made
        drawn = uniform(stream) * mass
        closes, time, guess = drawn < density * area or not is_open, horizon, last
        if closes:
            _, time, height = _climb(chain, chain.factor, partner, horizon, drawn / density)
            guess = chain.back * height
        _close_at(chain, time, -1)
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
def _shift_horizon(chain: Chain, skipped: int) -> float:
    """How late the flip could be made instead; 0 for a tie with cancelling changes, which `_pair` renews."""
    flip = chain.flip
    variable = chain.tracks[flip.variable].variable
    node, horizon, _ = _next_change(chain, skipped)
    if variable.choice.is_network and (
        node != END or has_tie(variable.start, flip.actor, flip.alter) != (flip.change < 0)
    ):
        return 0.0
    return horizon


@inline
def _earlier_over_later(ahead: float, gain: float) -> float:
    """The Hastings ratio of a pull, but for the detour, with both screenings divided out."""
    return max(gain / ahead, 1.0) * min(ahead, 1.0)


@inline
def _push(chain: Chain) -> bool:
    """Whether the flip is moved to a later time."""
    flip, stream = chain.flip, chain.period.stream
    horizon = _shift_horizon(chain, END)
    if horizon == 0:
        return False
    area = _climb(chain, 1 / chain.factor, END, horizon, _EVERYTHING)[0]
    if not uniform(stream) < _PULL_RATE * area:
        return False
    _, time, height = _climb(chain, 1 / chain.factor, END, horizon, uniform(stream) * area)
    _close_at(chain, time, 1)
    ratio = call_real(chain.weigh_detour, chain, -1, 1) / height
    gain = flip.intensity / chain.closing.intensity
    if not uniform(stream) * _earlier_over_later(_PULL_RATE * area, gain) < ratio:
        return False
    take_detour(chain, True, END)
    return True


@inline
def _pull(chain: Chain, node: int) -> bool:
    """Whether this later step is moved to now."""
    flip, later, stream = chain.flip, chain.steps[node], chain.period.stream
    if later.change == 0 or later.variable == PRESENCE:
        return False
    copy_step(flip, later)
    horizon = _shift_horizon(chain, node)
    if horizon <= later.time:
        return False
    call(chain.weigh, chain.tracks[flip.variable].variable.choice, flip.actor)
    if intensity(chain.tracks[flip.variable].variable, flip) == 0:
        return False
    _look_ahead(chain)
    area = _climb(chain, 1 / chain.factor, node, horizon, _EVERYTHING)[0]
    gain = flip.intensity / later.intensity
    if not uniform(stream) * _PULL_RATE * area < gain:
        return False
    height = _climb(chain, 1 / chain.factor, node, later.time, _EVERYTHING)[2]
    chain.closing.time = later.time
    apply(chain, flip, 1)
    ratio = call_real(chain.weigh_detour, chain, 1, 0) * height
    apply(chain, flip, -1)
    if not uniform(stream) < ratio * _earlier_over_later(_PULL_RATE * area, gain):
        return False
    take_detour(chain, False, node)
    return True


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
def _move_start(chain: Chain, cell: Step, change: int, odds: float) -> bool:
    """The pair kernel at time 0, where the first of the two changes is another value to start from."""
    flip = chain.flip
    made = uniform(chain.period.stream) < 0.5  # whether the present value counts as the flipped one
    copy_step(flip, cell)
    flip.change = -change if made else change
    if made:
        apply(chain, flip, -1)
    call(chain.weigh, chain.tracks[cell.variable].variable.choice, flip.actor)
    _look_ahead(chain)
    now_made = _pair(chain, made, 1 / odds if made else odds)
    if now_made:
        apply(chain, flip, 1)
    cell.change += change * (now_made != made)
    return now_made != made


@inline
def _propose_start(chain: Chain, cell: Step) -> None:
    track, value = chain.tracks[cell.variable], value_of(chain, cell)
    choice = track.variable.choice
    change = 1 - 2 * (value if choice.is_network else below(chain.period.stream, 2))
    if choice.is_network or 0 <= value + change <= choice.highest:
        _move_start(chain, cell, change, track.prior[value + change] / track.prior[value])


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


@inline
def _keep(chain: Chain) -> None:
    chain.flip.time = chain.now
    copy_step(chain.path[chain.length], chain.flip)
    chain.length += 1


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
    return flip.change != 0


def sweep(chain: Chain) -> None:
    """Turn the linked steps into the next path."""
    steps, stream = chain.steps, chain.period.stream
    go_to_start(chain)
    chain.length = 0
    for k in range(chain.unknowns):
        if chain.status == FINISHED and not chain.cancelled[0] and chain.unknown[k].link != LINKED:
            _propose_start(chain, chain.unknown[k])
    while chain.status == FINISHED:
        if chain.cancelled[0]:
            chain.status = STOPPED
        opportunities, pulls = total_rate(chain), _PULL_RATE * (chain.used - chain.first)
        time, node = chain.now + exponential(stream) / (opportunities + pulls), steps[HEAD].next
        made = not time < steps[node].time
        if made and node == END:
            return
        if made:
            changes = _meet(chain, node)
        else:
            chain.now, share = time, uniform(stream) * (opportunities + pulls)
            if share >= opportunities:
                if _pull(chain, chain.first + below(stream, chain.used - chain.first)):
                    _keep(chain)
                    apply(chain, chain.flip, 1)
                continue
            changes = _propose(chain, share)
        if changes:
            _look_ahead(chain)
            if _pair(chain, made, 1.0) and (chain.status != FINISHED or not _push(chain)):
                _keep(chain)
                apply(chain, chain.flip, 1)
