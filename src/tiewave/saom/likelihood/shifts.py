"""The shift kernel: a change is pushed to a later time, or one from a later time is pulled here."""

from tiewave.kernels.compiling import call, call_real, inline
from tiewave.kernels.graph import has_tie
from tiewave.kernels.streams import uniform
from tiewave.saom.likelihood.detour import take_detour
from tiewave.saom.likelihood.guess import EVERYTHING, climb, close_at, look_ahead, next_change
from tiewave.saom.likelihood.records import (
    END,
    PRESENCE,
    Chain,
)
from tiewave.saom.likelihood.timeline import (
    apply,
    copy_step,
    intensity,
)

PULL_RATE = 1.2  # how often a later change is proposed for an earlier time, per change and period


@inline
def _shift_horizon(chain: Chain, skipped: int) -> float:
    """How late the flip could be made instead; 0 for a tie with cancelling changes, which `pair` renews."""
    flip = chain.flip
    variable = chain.tracks[flip.variable].variable
    node, horizon, _ = next_change(chain, skipped)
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
def push(chain: Chain) -> bool:
    """Whether the flip is moved to a later time."""
    flip, stream = chain.flip, chain.period.stream
    horizon = _shift_horizon(chain, END)
    if horizon == 0:
        return False
    area = climb(chain, 1 / chain.factor, END, horizon, EVERYTHING)[0]
    if not uniform(stream) < PULL_RATE * area:
        return False
    _, time, height = climb(chain, 1 / chain.factor, END, horizon, uniform(stream) * area)
    close_at(chain, time, 1)
    ratio = call_real(chain.weigh_detour, chain, -1, 1) / height
    gain = flip.intensity / chain.closing.intensity
    if not uniform(stream) * _earlier_over_later(PULL_RATE * area, gain) < ratio:
        return False
    take_detour(chain, True, END)
    return True


@inline
def pull(chain: Chain, node: int) -> bool:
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
    look_ahead(chain)
    area = climb(chain, 1 / chain.factor, node, horizon, EVERYTHING)[0]
    gain = flip.intensity / later.intensity
    if not uniform(stream) * PULL_RATE * area < gain:
        return False
    height = climb(chain, 1 / chain.factor, node, later.time, EVERYTHING)[2]
    chain.closing.time = later.time
    apply(chain, flip, 1)
    ratio = call_real(chain.weigh_detour, chain, 1, 0) * height
    apply(chain, flip, -1)
    if not uniform(stream) < ratio * _earlier_over_later(PULL_RATE * area, gain):
        return False
    take_detour(chain, False, node)
    return True
