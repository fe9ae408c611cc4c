"""Who gets the next opportunity to change, and the scores of the rate parameters."""

import math

from tiewave.kernels.compiling import call_real, inline, subroutine
from tiewave.kernels.streams import Stream, uniform
from tiewave.saom.engine.records import Rates, RateTerm


@inline
def rate_value(term: RateTerm, i: int) -> float:
    value = 1.0
    for factor in term.factors:
        value *= call_real(factor.function, factor.state, i)
    return value


@inline
def _set_total(rates: Rates) -> None:
    summed = rates.basic * rates.tree[1]
    # Ordered pairs meet at the product of their rates. An actor "meeting" itself is an event with no effect.
    rates.total = summed * summed if rates.pairwise else summed


@subroutine
def refresh_actor(rates: Rates, i: int) -> None:
    node = rates.leaves + i
    exponent = 0.0
    for term in rates.terms:
        term.weighted -= rates.tree[node] * term.values[i]
        term.values[i] = rate_value(term, i)
        exponent += term.coefficient * term.values[i]
    rates.tree[node] = rates.able[i] * rates.present[i] * math.exp(exponent)
    for term in rates.terms:
        term.weighted += rates.tree[node] * term.values[i]
    while node > 1:
        node >>= 1
        rates.tree[node] = rates.tree[2 * node] + rates.tree[2 * node + 1]
    _set_total(rates)


@subroutine
def refresh_all(rates: Rates) -> None:
    if rates.equal:
        rates.tree[1] = rates.actors
        _set_total(rates)
        return
    for node in range(2 * rates.leaves):
        rates.tree[node] = 0.0
    for term in rates.terms:
        term.weighted = 0.0
    for i in range(rates.actors):
        refresh_actor(rates, i)


@subroutine
def refresh_near(rates: Rates, i: int) -> None:
    """After a change in actor i's ties or behaviour."""
    refresh_actor(rates, i)
    for graph in rates.spread:
        for h in graph.incoming[i]:
            refresh_actor(rates, h)


@inline
def draw_actor(rates: Rates, stream: Stream) -> int:
    left = uniform(stream) * rates.tree[1]
    if rates.equal:
        return int(left)
    node = 1
    while node < rates.leaves:
        node *= 2
        right = (left >= rates.tree[node]) & (rates.tree[node + 1] > 0)
        left -= rates.tree[node] if right else 0.0
        node += right
    return node - rates.leaves


@inline
def score_opportunity(rates: Rates, i: int, amount: float) -> None:
    rates.score += amount
    for term in rates.terms:
        term.score += amount * term.values[i]


@inline
def score_waiting(rates: Rates, duration: float) -> None:
    """The gradient of -total * duration."""
    expected = (2.0 if rates.pairwise else 1.0) * rates.total * duration
    rates.score -= expected
    if expected > 0:
        for term in rates.terms:
            term.score -= expected * term.weighted / rates.tree[1]
