"""The Markov chain on one block.

A step is one of two moves, each reversible by itself. A *listed* pair (a tie of the previous wave, say) is
drawn from its conditional distribution. Otherwise Metropolis-Hastings proposes to remove a random tie or to
add one: by closing a two-path, by returning a tie, or between two classes of actors drawn in
proportion to the dyad-independent part of the model.
"""

import math
from typing import Any

import numpy as np

from tiewave.ergm.state import (
    HELD,
    LISTED,
    Network,
    Side,
    clear,
    few_words,
    find_change,
    has,
    lowest_bit,
    status,
    toggle,
)
from tiewave.kernels.compiling import inline, kernel, subroutine
from tiewave.kernels.graph import Row, append
from tiewave.kernels.memory import Ints, Reals, Record, Table
from tiewave.kernels.streams import Stream, below, restart, uniform

INFORMED, GIBBS, IMPUTING = 0, 1, 2
_ADDITIONS = 2.0  # proposals to add a tie, for each to remove one
_UNIFORM_SHARE = 0.1  # keeps every pair within reach, whatever the model says of it


class Classes(Record):
    """Actors who are alike: class c is members[starts[c]:starts[c + 1]]. A cell is a class of senders with
    one of receivers; `chance` is that of each single pair in it, and `threshold` and `alias` draw cells."""

    of: Ints
    members: Ints
    starts: Ints
    count: int
    chance: Reals
    threshold: Reals
    alias: Ints
    waiting: Ints


class Chain(Record):
    """`ends` is a row of senders and one of receivers: the `listed` pairs, up to `static` the held ties, and
    then the other ties of the moment. `missing` and `inherited` are pairs too, one after another."""

    network: Network
    stream: Stream
    classes: Classes
    weights: Reals
    statistics: Reals
    ends: Table[Row]
    listed: int
    static: int
    missing: Ints
    missing_count: int
    inherited: Ints
    inherited_count: int
    mode: int
    listed_share: float
    closing_share: float
    returning_share: float
    ties: int
    most_ties: int
    done: int


@inline
def _log_odds(network: Network, weights: Reals) -> float:
    total = 0.0
    for k in range(network.width):
        total += weights[k] * network.change[k]
    return total


@inline
def _member(classes: Classes, stream: Stream, group: int) -> int:
    start = classes.starts[group]
    return classes.members[start + below(stream, classes.starts[group + 1] - start)]


@inline
def _ordered(network: Network, i: int, j: int) -> tuple[int, int]:
    return (min(i, j), max(i, j)) if network.undirected else (i, j)


@inline
def _cell_size(network: Network, classes: Classes, cell: int) -> int:
    a, b = classes.starts[cell // classes.count], classes.starts[cell % classes.count]
    if classes.members[a] >= network.egos or classes.members[b] < network.first_alter:
        return 0
    return (classes.starts[cell // classes.count + 1] - a) * (classes.starts[cell % classes.count + 1] - b)


@subroutine
def _build_aliases(classes: Classes, cells: int) -> None:
    """Walker's method, for thresholds that average 1. Cells below 1 wait at the front, others at the back."""
    threshold, waiting = classes.threshold, classes.waiting
    small, large = 0, cells
    for cell in range(cells):
        classes.alias[cell] = cell
        if threshold[cell] < 1.0:
            waiting[small] = cell
            small += 1
        else:
            large -= 1
            waiting[large] = cell
    while small > 0 and large < cells:
        poor, rich = waiting[small - 1], waiting[large]
        classes.alias[poor] = rich
        threshold[rich] -= 1.0 - threshold[poor]
        if threshold[rich] < 1.0:
            waiting[small - 1] = rich
            large += 1
        else:
            small -= 1


@kernel
def tune(chain: Chain, guide: Any, ties: float) -> None:
    """Weigh each cell by one of its pairs under the coefficients `guide`, for about `ties` ties in all."""
    network, classes, stream = chain.network, chain.classes, chain.stream
    cells, chance = classes.count * classes.count, classes.chance
    clear(network)
    restart(stream, 0, 0)
    top, pairs, total, capped = -1e9, 0.0, 1e-300, 1e-300
    for cell in range(cells):
        chance[cell] = -np.inf
        for _ in range(6 if _cell_size(network, classes, cell) else 0):
            i = _member(classes, stream, cell // classes.count)
            i, j = _ordered(network, i, _member(classes, stream, cell % classes.count))
            if i != j and not status(network, i, j) & (LISTED | HELD):
                find_change(network, i, j, False)
                chance[cell] = 0.0
                for k in range(network.width):
                    chance[cell] += guide[k] * network.change[k]
                top = max(top, chance[cell])
                break
    for cell in range(cells):
        chance[cell] = math.exp(chance[cell] - top)
        pairs += _cell_size(network, classes, cell)
        total += chance[cell] * _cell_size(network, classes, cell)
    for cell in range(cells):
        odds = chance[cell] * ties / total
        chance[cell] = odds / (1.0 + odds)
        capped += chance[cell] * _cell_size(network, classes, cell)
    share = _UNIFORM_SHARE if capped > 1e-200 else 1.0
    for cell in range(cells):
        size = _cell_size(network, classes, cell)
        chance[cell] = (1.0 - share) * chance[cell] / capped + share / pairs if size else 0.0
        classes.threshold[cell] = chance[cell] * size * cells
    _build_aliases(classes, cells)


@inline
def _count(chain: Chain, sign: float) -> None:
    for k in range(chain.network.width):
        chain.statistics[k] += sign * chain.network.change[k]


@kernel
def load(chain: Chain, ties: Any, key: int, index: int) -> None:
    """Start from these ties, adding their statistics to those of the empty network."""
    network, inherited = chain.network, chain.inherited_count
    clear(network)
    restart(chain.stream, key, index)
    chain.ends[0].size = chain.ends[1].size = chain.static
    for k in range(inherited + len(ties)):
        if k < inherited:
            i, j = chain.inherited[2 * k], chain.inherited[2 * k + 1]
        else:
            i, j = np.int64(ties[k - inherited, 0]), np.int64(ties[k - inherited, 1])
        find_change(network, i, j, k < inherited)
        _count(chain, 1.0)
        toggle(network, i, j, True, k < inherited)
        if k >= inherited and not status(network, i, j) & (LISTED | HELD):
            append(chain.ends[0], i)
            append(chain.ends[1], j)
    chain.ties, chain.done = len(ties), 0


@kernel
def export(chain: Chain, ties: Any) -> None:
    network, count = chain.network, 0
    for i in range(network.egos):
        for j in network.outgoing.rows[i]:
            if i < j or not network.undirected:
                ties[count, 0], ties[count, 1] = i, j
                count += 1


@inline
def propose(chain: Chain) -> tuple[int, int]:
    """A pair that could get a tie, or -1 twice."""
    network, stream, classes = chain.network, chain.stream, chain.classes
    draw, anchors = uniform(stream), chain.ends[0].size
    if draw < chain.closing_share + chain.returning_share:
        if anchors == 0:
            return -1, -1
        # A tie, the end of it to start from, and the direction in which to go on from the other end.
        pick = below(stream, 4 * anchors)
        slot, turn = pick >> 2, pick & 1
        if slot < chain.listed and not has(network.outgoing, chain.ends[0][slot], chain.ends[1][slot]):
            return -1, -1
        if draw < chain.closing_share:
            onward = (network.incoming if pick & 2 else network.outgoing).rows[chain.ends[1 - turn][slot]]
            if onward.size == 0:
                return -1, -1
            i, j = chain.ends[turn][slot], onward[below(stream, onward.size)]
        else:
            i, j = chain.ends[1][slot], chain.ends[0][slot]
    else:
        spot = uniform(stream) * classes.count * classes.count
        cell = int(spot)
        cell = cell if spot - cell < classes.threshold[cell] else classes.alias[cell]
        row = int((cell + 0.5) / classes.count)
        i, j = _member(classes, stream, row), _member(classes, stream, cell - row * classes.count)
    i, j = _ordered(network, i, j)
    if i == j or has(network.outgoing, i, j) or status(network, i, j) & (LISTED | HELD):
        return -1, -1
    return i, j


@subroutine
def _two_paths(one: Side, i: int, two: Side, j: int) -> float:
    """Over the common neighbours of i and j on these sides, the summed chances of going on to j."""
    total, words = 0.0, one.words
    if few_words(one, i):
        for k in range(words):
            word = one.bits[i * words + k] & two.bits[j * words + k]
            while word:
                total += 1.0 / two.back[64 * k + lowest_bit(word)].size
                word &= word - 1
        return total
    for h in one.rows[i]:
        if has(two, j, h):
            total += 1.0 / two.back[h].size
    return total


@inline
def proposal_chance(chain: Chain, i: int, j: int, anchors: int) -> float:
    """The chance that `propose` gives this untied pair, when `ends` has `anchors` entries."""
    network, classes = chain.network, chain.classes
    a, b = classes.of[i], classes.of[j]
    chance = classes.chance[a * classes.count + b]
    if network.undirected:
        chance += classes.chance[b * classes.count + a]
    local = 0.0
    if chain.closing_share > 0:
        outgoing, incoming = network.outgoing, network.incoming
        if network.undirected:
            local = chain.closing_share * _two_paths(outgoing, i, outgoing, j)
        else:
            local = _two_paths(outgoing, i, outgoing, j) + _two_paths(outgoing, i, incoming, j)
            local += _two_paths(incoming, i, outgoing, j) + _two_paths(incoming, i, incoming, j)
            local *= chain.closing_share / 4
    if chain.returning_share > 0 and has(network.outgoing, j, i):
        local += chain.returning_share
    return (1.0 - chain.closing_share - chain.returning_share) * chance + local / max(anchors, 1)


@inline
def _step(chain: Chain) -> None:
    network, stream = chain.network, chain.stream
    senders, receivers = chain.ends[0], chain.ends[1]
    draw, slot, conditional = uniform(stream), -1, True
    if chain.mode == IMPUTING:
        if chain.missing_count == 0:
            return
        slot = int(draw * chain.missing_count)
        i, j = chain.missing[2 * slot], chain.missing[2 * slot + 1]
    elif chain.mode == GIBBS:
        j = network.first_alter + below(stream, network.size - network.first_alter)
        i, j = _ordered(network, int(draw * network.egos), j)
        if i == j or status(network, i, j) & HELD:
            return
    elif draw < chain.listed_share:
        slot = below(stream, chain.listed)
        i, j = senders[slot], receivers[slot]
    elif draw < chain.listed_share + (1.0 - chain.listed_share) / (1.0 + _ADDITIONS):
        if senders.size == chain.static:
            return
        slot = chain.static + below(stream, senders.size - chain.static)
        i, j, conditional = senders[slot], receivers[slot], False
    else:
        i, j = propose(chain)
        if i < 0:
            return
        conditional = False

    present = has(network.outgoing, i, j)
    if present:
        toggle(network, i, j, False, False)
    find_change(network, i, j, False)
    against = math.exp(-_log_odds(network, chain.weights))
    if conditional:
        wanted = uniform(stream) * (1.0 + against) < 1.0
    else:
        # The Hastings ratio for removing the tie; that for adding it is the inverse.
        anchors = senders.size - present
        ratio = against * _ADDITIONS * (anchors - chain.static + 1) * proposal_chance(chain, i, j, anchors)
        draw = uniform(stream)
        wanted = draw >= ratio if present else draw * ratio < 1.0
    if wanted:
        toggle(network, i, j, True, False)
    if wanted == present:
        return
    chain.ties += 1 if wanted else -1
    _count(chain, 1.0 if wanted else -1.0)
    if not conditional:
        if wanted:
            append(senders, i)
            append(receivers, j)
        else:
            senders.size = receivers.size = senders.size - 1
            senders[slot], receivers[slot] = senders[senders.size], receivers[senders.size]


@kernel
def advance(chain: Chain, until: int, gap: int, out: Any) -> bool:
    """Step on until `until` steps are done, adding the statistics to the next row of `out` after every `gap`.
    False if the network grew past `most_ties` first."""
    while chain.done < until:
        stop = min(until, (chain.done // gap + 1) * gap)
        for _ in range(stop - chain.done):
            _step(chain)
            if chain.ties > chain.most_ties:
                return False
        chain.done = stop
        if stop % gap == 0:
            for k in range(chain.network.width):
                out[stop // gap - 1, k] += chain.statistics[k]
    return True
