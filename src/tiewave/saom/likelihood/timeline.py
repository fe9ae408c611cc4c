"""Moving the state of a period along a path, and keeping the lists of the steps ahead."""

from tiewave.kernels.compiling import call, inline, subroutine
from tiewave.kernels.graph import has_tie, set_tie
from tiewave.saom.effects.columns import DOWN, UP
from tiewave.saom.engine.choice import slot_of
from tiewave.saom.engine.records import NO_CHANGE, Choice, Rates, Variable
from tiewave.saom.engine.state import set_level
from tiewave.saom.likelihood.records import END, OUT_OF_ROOM, OWN_HEADS, Chain, Reach, Step


@inline
def apply(chain: Chain, step: Step, direction: int) -> None:
    """Make the step's change, or with direction -1 undo it."""
    track = chain.tracks[step.variable]
    choice = track.variable.choice
    if choice.is_network:
        set_tie(choice.graph, step.actor, step.alter, step.change == direction)
    else:
        set_level(track.variable, step.actor, choice.levels[step.actor] + direction * step.change)
    if track.followed:
        call(chain.follow, chain.period, step.actor)
        if choice.is_network:
            call(chain.follow, chain.period, step.alter)


@inline
def join_or_leave(chain: Chain, actor: int) -> None:
    call(chain.period.join_or_leave, chain.period, actor)


@inline
def go_to_start(chain: Chain) -> None:
    call(chain.period.reset, chain.period)
    for k in range(chain.unknowns):
        if chain.unknown[k].change != 0:
            apply(chain, chain.unknown[k], 1)
    chain.now, chain.next_event = 0.0, 0


@inline
def value_of(chain: Chain, cell: Step) -> int:
    choice = chain.tracks[cell.variable].variable.choice
    return (
        int(has_tie(choice.graph, cell.actor, cell.alter)) if choice.is_network else choice.levels[cell.actor]
    )


@inline
def rate_of(rates: Rates, i: int) -> float:
    return rates.basic if rates.equal else rates.basic * rates.tree[rates.leaves + i]


@inline
def total_rate(chain: Chain) -> float:
    rate = 0.0
    for track in chain.tracks:
        rate += track.variable.rates.total
    return rate


@inline
def variable_at(chain: Chain, share: float) -> int:
    """The variable in whose part of the total rate `share` falls."""
    chosen = 0
    for number in range(len(chain.tracks)):
        rate = chain.tracks[number].variable.rates.total
        chosen = number if (share >= 0) & (rate > 0) else chosen
        share -= rate
    return chosen


@inline
def slot_for(choice: Choice, alter: int, change: int) -> int:
    if change == 0:
        return NO_CHANGE
    return slot_of(choice, alter) if choice.is_network else UP if change > 0 else DOWN


@inline
def probability(choice: Choice, alter: int, change: int) -> float:
    """Of one of the options just weighed."""
    if change == 0:
        return choice.stay / choice.total
    slot = slot_for(choice, alter, change)
    if slot < 0 or choice.candidates.multiplicity[slot] == 0:
        return 0.0
    return choice.weights[slot] / (choice.candidates.multiplicity[slot] * choice.total)


@inline
def intensity(variable: Variable, step: Step) -> float:
    """Of a step whose actor's options have just been weighed."""
    return rate_of(variable.rates, step.actor) * probability(variable.choice, step.alter, step.change)


@subroutine
def mark_reached(chain: Chain, changed: Step) -> None:
    """Find whose steps a change to this cell can affect, as the ties are now."""
    chain.mark += 1
    for reach in chain.tracks[changed.variable].reaches:
        if reach.own:
            reach.marks[changed.actor] = reach.marks[changed.alter] = chain.mark
        for link in reach.links:
            end = changed.alter if link.at_alter else changed.actor
            for h in link.graph.incoming[end] if link.sends else link.graph.out[end]:
                reach.marks[h] = chain.mark


@inline
def is_reached(chain: Chain, reach: Reach, h: int) -> bool:
    return reach.everywhere | (reach.marks[h] == chain.mark)


@inline
def copy_step(target: Step, source: Step) -> None:
    target.time, target.variable, target.actor = source.time, source.variable, source.actor
    target.alter, target.change, target.intensity = source.alter, source.change, source.intensity


@inline
def own_head(chain: Chain, variable: int, actor: int) -> int:
    return OWN_HEADS + variable * chain.period.actors + actor


@inline
def new_step(chain: Chain, source: Step, before: int) -> int:
    """Put a copy of the step after `before`, and into its actor's list."""
    steps, node = chain.steps, chain.used
    chain.used += 1
    if chain.used == chain.room:
        chain.status = OUT_OF_ROOM
    copy_step(steps[node], source)
    steps[node].next, steps[before].next = steps[before].next, node
    if source.variable >= 0:
        own = own_head(chain, source.variable, source.actor)
        while steps[own].next_own != END and steps[steps[own].next_own].time <= source.time:
            own = steps[own].next_own
        steps[node].next_own, steps[own].next_own = steps[own].next_own, node
    return node


@inline
def remove_step(chain: Chain, node: int, before: int) -> None:
    steps = chain.steps
    step = steps[node]
    steps[before].next, step.change = step.next, 0
    if step.variable >= 0:
        own = own_head(chain, step.variable, step.actor)
        while steps[own].next_own != node:
            own = steps[own].next_own
        steps[own].next_own = step.next_own
