"""One actor's options: who the candidates are, how they weigh, which is drawn, and the score of that draw."""

import math

from tiewave.kernels.compiling import call, inline, subroutine
from tiewave.kernels.lanes import WIDTH, exp, lanes, larger, largest, load, store, total, where_positive
from tiewave.kernels.streams import Stream, below, uniform
from tiewave.saom.effects.columns import DOWN, UP
from tiewave.saom.effects.view import place
from tiewave.saom.engine.records import CREATION, EVALUATION, NO_CHANGE, Choice

_LARGEST_EXPONENT = 300.0


@subroutine
def gather_local(choice: Choice, i: int) -> None:
    """Run the walks from ego i. Unless the choice is dense, ego's own ties fill the first slots."""
    candidates = choice.candidates
    for first in range(0, candidates.size, WIDTH):
        store(candidates.exists + first, lanes(0.0))
        for walk in choice.walks:
            store(walk.tally.values + first, lanes(0.0))
    if not choice.dense:
        for j in candidates:
            candidates.slot[j] = -1
        candidates.size = 0
    for j in choice.graph.out[i]:
        candidates.exists[place(candidates, j)] = 1.0
    for walk in choice.walks:
        call(walk.function, walk.state, i, walk.tally)
    candidates.local = candidates.size


@inline
def _add_stand_ins(choice: Choice) -> None:
    candidates, classes = choice.candidates, choice.classes
    size = 0
    for j in candidates:
        candidates.multiplicity[size] = choice.available[j]
        size += 1
        classes.used[classes.of[j]] += 1
    for group in range(1, classes.size):
        members = classes.members[group]
        distant = members.size - classes.used[group]
        classes.used[group] = 0
        if distant > 0:
            k = 0
            while candidates.slot[members[k]] >= 0:
                k += 1
            candidates[size], candidates.multiplicity[size] = members[k], distant
            size += 1
    classes.used[0] = 0
    candidates.size = size
    store(candidates.multiplicity + size, lanes(0.0))


@inline
def _list_network_options(choice: Choice, i: int) -> None:
    candidates = choice.candidates
    gather_local(choice, i)
    own = place(candidates, i) if choice.one_mode else 0
    for j in choice.frozen[i]:
        place(candidates, j)
    candidates.local = candidates.size
    if choice.dense:
        for first in range(0, candidates.size, WIDTH):
            store(candidates.multiplicity + first, load(choice.available + first))
    else:
        _add_stand_ins(choice)
    if choice.one_mode:
        candidates.multiplicity[own] = 0.0
    for j in choice.frozen[i]:
        candidates.multiplicity[candidates.slot[j]] = 0.0
    may_add = choice.may_add and choice.graph.out[i].size < choice.most_ties
    capped_alters = choice.graph.undirected and choice.most_ties < choice.graph.alters
    if capped_alters or not (may_add and choice.may_drop):
        for k in range(candidates.size):
            has_room = not capped_alters or choice.graph.out[candidates[k]].size < choice.most_ties
            if not (choice.may_drop if candidates.exists[k] > 0 else may_add and has_room):
                candidates.multiplicity[k] = 0.0


@subroutine
def fill_columns(choice: Choice, i: int, first: int, last: int) -> None:
    """Every term's value for the slots from `first`, a multiple of the block width, up to `last`."""
    candidates = choice.candidates
    for column in choice.columns:
        call(column.function, column.state, candidates, i, first, last, column.values)
    for term in choice.products:
        for k in range(first, last, WIDTH):
            product = lanes(1.0)
            if term.gate != EVALUATION:
                product = (
                    1.0 - load(candidates.exists + k)
                    if term.gate == CREATION
                    else load(candidates.exists + k)
                )
            for factor in term.factors:
                product = product * load(factor.values + k)
            store(term.values + k, product)


@subroutine
def weigh(choice: Choice, i: int) -> None:
    """List actor i's options; option k then has probability weights[k] / total."""
    candidates = choice.candidates
    if choice.is_network:
        _list_network_options(choice, i)
    else:
        candidates.multiplicity[DOWN] = choice.may_drop and choice.levels[i] > 0
        candidates.multiplicity[UP] = choice.may_add and choice.levels[i] < choice.highest
    fill_columns(choice, i, 0, candidates.size)
    shift, choice.stay = 0.0, 1.0
    while True:
        top = summed = lanes(0.0)
        for k in range(0, candidates.size, WIDTH):
            objective = lanes(0.0)
            for term in choice.terms:
                objective += term.coefficient * load(term.values + k)
            multiplicity = load(candidates.multiplicity + k)
            objective = where_positive(multiplicity, objective * (1.0 - 2.0 * load(candidates.exists + k)))
            weights = multiplicity * exp(objective - shift)
            store(choice.weights + k, weights)
            top, summed = larger(top, objective), summed + weights
        choice.total = choice.stay + total(summed)
        if not largest(top) - shift > _LARGEST_EXPONENT:
            return
        shift = largest(top)
        choice.stay = math.exp(-shift)


@inline
def draw_slot(choice: Choice, stream: Stream) -> int:
    """One of the options just weighed, or NO_CHANGE."""
    left = uniform(stream) * choice.total - choice.stay
    first = 0
    while first + WIDTH < choice.candidates.size:
        block = total(load(choice.weights + first))
        if left < block:
            break
        left, first = left - block, first + WIDTH
    chosen = NO_CHANGE
    for k in range(first, first + WIDTH):
        chosen = k if (left >= 0) & (choice.weights[k] > 0) else chosen
        left -= choice.weights[k]
    return chosen


@inline
def draw_alter(choice: Choice, slot: int, stream: Stream) -> int:
    """The slot's alter; for a stand-in, any of those it stands for."""
    candidates = choice.candidates
    j = candidates[slot]
    if slot >= candidates.local:
        members = choice.classes.members[choice.classes.of[j]]
        j = members[below(stream, members.size)]
        while candidates.slot[j] >= 0:
            j = members[below(stream, members.size)]
    return j


@subroutine
def slot_of(choice: Choice, j: int) -> int:
    """The slot that holds alter j or its stand-in, after `weigh`; -1 for a distant alter who is absent."""
    candidates = choice.candidates
    for k in range(candidates.local, candidates.size if candidates.slot[j] < 0 else 0):
        if choice.classes.of[candidates[k]] == choice.classes.of[j]:
            return k
    return candidates.slot[j]


@inline
def add_scores(choice: Choice, slot: int) -> None:
    """Add the gradient of the log probability of this option: its change statistics minus their mean."""
    candidates = choice.candidates
    scale = -1.0 / choice.total
    sign = 1.0 - 2.0 * candidates.exists[slot]  # at NO_CHANGE, every column has a permanent 0
    for k in range(0, candidates.size, WIDTH):
        store(choice.shares + k, scale * load(choice.weights + k) * (1.0 - 2.0 * load(candidates.exists + k)))
    for term in choice.terms:
        summed = load(term.score)
        k = 0
        while k < candidates.size:
            summed += load(choice.shares + k) * load(term.values + k)
            k += WIDTH
        store(term.score, summed)
        term.score[WIDTH] += sign * term.values[slot]


@subroutine
def weigh_tie(choice: Choice, i: int, j: int) -> float:
    """The change in i's objective if its tie to j were toggled; adds each term's part to its `change`."""
    candidates = choice.candidates
    gather_local(choice, i)
    slot = place(candidates, j)
    candidates.local = candidates.size
    first = slot - slot % WIDTH
    store(candidates.multiplicity + first, lanes(1.0))
    fill_columns(choice, i, first, first + WIDTH)
    sign, objective = 1.0 - 2.0 * candidates.exists[slot], 0.0
    for term in choice.terms:
        term.change += sign * term.values[slot]
        objective += term.coefficient * sign * term.values[slot]
    return objective
