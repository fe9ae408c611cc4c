"""The complete-data score and information of a path, and the opportunities at which nothing changed.

Given the changes, those opportunities are a Poisson process, so they are drawn afresh before each sweep. A
behaviour has so many that they would drown its score in noise, and there they are integrated out instead.
"""

from tiewave.kernels.compiling import call, inline, subroutine
from tiewave.kernels.lanes import WIDTH, lanes, larger, largest, load, total, where_positive
from tiewave.kernels.streams import exponential, uniform
from tiewave.saom.engine.rates import draw_actor
from tiewave.saom.engine.records import NO_CHANGE, Choice, Term
from tiewave.saom.likelihood.records import (
    END,
    FINISHED,
    HEAD,
    IMPOSSIBLE,
    PRESENCE,
    STOPPED,
    Chain,
    Step,
    Track,
)
from tiewave.saom.likelihood.timeline import (
    apply,
    go_to_start,
    intensity,
    is_reached,
    join_or_leave,
    mark_reached,
    new_step,
    rate_of,
    slot_for,
    total_rate,
    variable_at,
)


@inline
def _rate_gradient(chain: Chain, track: Track, i: int) -> int:
    """Start `chain.gradient` with that of actor i's log rate; gives its length."""
    terms = track.variable.rates.terms
    chain.gradient[0] = 1.0
    for k in range(len(terms)):
        chain.gradient[k + 1] = value = terms[k].values[i]
        chain.extent[terms[k].index] = max(chain.extent[terms[k].index], value * value)
    return 1 + len(terms)


@inline
def _mean_product(choice: Choice, a: Term, b: Term) -> float:
    summed = lanes(0.0)
    for k in range(0, choice.candidates.size, WIDTH):
        summed += load(choice.weights + k) * load(a.values + k) * load(b.values + k)
    return total(summed)


@inline
def _add_gradient(chain: Chain, track: Track, count: int, weight: float, integrated: bool) -> None:
    """The log-likelihood has the log of a step's intensity, but the integral of an intensity over time."""
    gradient, indices = chain.gradient, track.indices
    for k in range(count):
        chain.score[indices[k]] += weight * gradient[k]
        row = chain.information + indices[k] * chain.period.parameters
        for m in range(k + 1 if integrated else 0):
            row[indices[m]] -= weight * gradient[k] * gradient[m]


@subroutine
def _add_option(chain: Chain, track: Track, i: int, slot: int, weight: float, integrated: bool) -> None:
    """For one of actor i's options, just weighed."""
    choice = track.variable.choice
    candidates, terms, scale = choice.candidates, choice.terms, 1.0 / choice.total
    first = _rate_gradient(chain, track, i)
    means = chain.gradient + first
    for k in range(len(terms)):
        term = terms[k]
        summed = top = lanes(0.0)
        for block in range(0, candidates.size, WIDTH):
            values = where_positive(load(candidates.multiplicity + block), load(term.values + block))
            summed += load(choice.weights + block) * (1.0 - 2.0 * load(candidates.exists + block)) * values
            top = larger(top, values * values)
        means[k] = total(summed) * scale
        chain.extent[term.index] = max(chain.extent[term.index], largest(top))
        row = chain.information + term.index * chain.period.parameters
        for m in range(k + 1):
            row[terms[m].index] += weight * (
                _mean_product(choice, term, terms[m]) * scale - means[k] * means[m]
            )
    for k in range(len(terms)):
        chosen = 0.0 if slot == NO_CHANGE else (1.0 - 2.0 * candidates.exists[slot]) * terms[k].values[slot]
        means[k] = chosen - means[k]
    _add_gradient(chain, track, first + len(terms), weight, integrated)


@subroutine
def _add_waiting(chain: Chain, track: Track, i: int) -> None:
    """Actor i's time since it was last counted, during which its rate and options stayed as they are."""
    variable = track.variable
    expected = rate_of(variable.rates, i) * (chain.now - track.counted_until[i])
    track.counted_until[i] = chain.now
    if expected > 0:
        _add_gradient(chain, track, _rate_gradient(chain, track, i), -expected, True)
        if not variable.choice.is_network:
            call(chain.weigh, variable.choice, i)
            stay = variable.choice.stay / variable.choice.total
            _add_option(chain, track, i, NO_CHANGE, expected * stay, True)


@inline
def _add_all_waiting(chain: Chain) -> None:
    for track in chain.tracks:
        for i in range(chain.period.actors):
            _add_waiting(chain, track, i)


@inline
def _add_waiting_near(chain: Chain, step: Step) -> None:
    """For everyone whose rate, or whose chance of keeping a behaviour, this step may alter."""
    mark_reached(chain, step)
    for number in range(len(chain.tracks)):
        track, reach = chain.tracks[number], chain.tracks[step.variable].reaches[number]
        if reach.own and (track.variable.rates.changing or not track.variable.choice.is_network):
            for i in range(chain.period.actors):
                if is_reached(chain, reach, i):
                    _add_waiting(chain, track, i)


def settle(chain: Chain) -> None:
    """Score the path, and lay it out as linked steps with new opportunities that were not taken."""
    stream, idle = chain.period.stream, chain.flip
    go_to_start(chain)
    for k in range(chain.first):
        chain.steps[k].next = chain.steps[k].next_own = END
    for track in chain.tracks:
        for i in range(chain.period.actors):
            track.counted_until[i] = 0.0
    chain.steps[END].time, chain.used = 1.0, chain.first
    last, position = HEAD, 0
    while chain.status == FINISHED:
        if chain.cancelled[0]:
            chain.status = STOPPED
        step, rate = chain.path[position] if position < chain.length else chain.steps[END], total_rate(chain)
        chain.now += exponential(stream) / rate
        if chain.now < step.time:
            step = idle
            step.time, step.variable, step.change = chain.now, variable_at(chain, uniform(stream) * rate), 0
            step.actor = step.alter = draw_actor(chain.tracks[step.variable].variable.rates, stream)
        else:
            chain.now, position = step.time, position + 1
            if position > chain.length or step.variable == PRESENCE:
                _add_all_waiting(chain)
                if position > chain.length:
                    return
                last = new_step(chain, step, last)
                join_or_leave(chain, step.actor)
                continue
        track = chain.tracks[step.variable]
        choice = track.variable.choice
        call(chain.weigh, choice, step.actor)
        if step.change == 0 and uniform(stream) * choice.total >= choice.stay:
            continue
        step.intensity = intensity(track.variable, step)
        if not step.intensity > 0:
            chain.status = IMPOSSIBLE
            return
        last = new_step(chain, step, last)
        if step.change != 0 or choice.is_network:
            _add_option(chain, track, step.actor, slot_for(choice, step.alter, step.change), 1.0, False)
        if step.change != 0:
            _add_waiting_near(chain, step)
            apply(chain, step, 1)
