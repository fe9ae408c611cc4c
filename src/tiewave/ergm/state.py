"""One block's network in compiled form, and the change statistics of a pair of actors.

A two-mode network is an undirected one on both modes, the first mode first. An undirected pair is always
given as i < j. A term is asked what adding the tie i -> j would change, and the tie is absent when it is.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from scipy import sparse

from tiewave.kernels.compiling import call, inline, subroutine
from tiewave.kernels.graph import Graph, Row, set_tie
from tiewave.kernels.memory import Ints, Longs, Many, Reals, Record, Table

# A pair's status, as bits. LISTED pairs are updated one by one, and HELD ones never.
LISTED, MISSING, HELD = 1, 2, 4
# Which ties a view holds: the current ones, their union with the previous wave's, or the intersection.
CURRENT, UNION, INTERSECTION = 0, 1, 2


class Cells(Record):
    """A number for each pair: compressed rows, or a full matrix if `stride` is not 0."""

    starts: Longs
    columns: Ints
    values: Reals
    stride: int


def cell_fields(matrix: sparse.csr_array) -> dict[str, Any]:
    """The fields of `Cells`; a full matrix only where it is a bounded multiple of the sparse one."""
    size = matrix.shape[0]
    if 32 * matrix.nnz >= size * size:
        return {"values": matrix.toarray().astype(float), "stride": size}
    matrix = matrix.sorted_indices()
    return {
        "starts": matrix.indptr.astype(np.int64),
        "columns": matrix.indices.astype(np.int32),
        "values": matrix.data.astype(float),
    }


class Side(Record):
    """Each actor's neighbours in one direction; `back` is the other direction. In a small network they are
    also kept as `words` words of bits per actor."""

    rows: Table[Row]
    back: Table[Row]
    bits: Longs
    words: int


class Leg(Record):
    """One way in which a new tie u - v makes v a shared partner: of u, in `own`, and of anyone who has v in
    `other`. u is the tie's receiver if `flipped`, else its sender. `ties` says whether such a pair is
    tied."""

    own: Side
    other: Side
    ties: Side
    opposite: Side  # of `other`
    flipped: bool


class Term(Record):
    """What a term's kernel reads. It adds to `out`, its own stretch of `change`; the meaning of the
    remaining fields is the kernel's own."""

    address: int
    out: Reals
    change: Reals
    graph: Graph
    outgoing: Side
    incoming: Side
    legs: Many[Leg]
    cells: Cells
    values: Reals
    first: Ints
    second: Ints
    width: int
    option: int
    number: float
    tied: float
    untied: float


class View(Record):
    """A graph that follows the network, with the terms that read it. It may keep only the ties within
    `groups`, or only those that are returned in `parent`."""

    graph: Graph
    outgoing: Side
    incoming: Side
    terms: Many[Term]
    filtered: bool
    rule: int
    grouped: bool
    groups: Ints
    reciprocal: bool
    parent: Side


class Network(Record):
    """`outgoing` and `incoming` belong to the first view, the network itself. Senders are below `egos`, and
    receivers from `first_alter` on. `change` has `width` statistics, then room for factors of products."""

    views: Many[View]
    outgoing: Side
    incoming: Side
    size: int
    egos: int
    first_alter: int
    undirected: bool
    status: Cells
    previous: Cells
    change: Reals
    width: int
    room: int


@intrinsic
def _ones(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(values[0])


@inline
def lowest_bit(word: int) -> int:
    return _ones((word & -word) - 1)


@inline
def few_words(side: Side, i: int) -> bool:
    """Whether going through an actor's bits is faster than going through its neighbours."""
    return 0 < side.words <= 4 + 2 * side.rows[i].size


@inline
def lookup(cells: Cells, i: int, j: int) -> float:
    if cells.stride:
        return cells.values[i * cells.stride + j]
    low, high = cells.starts[i], cells.starts[i + 1]
    while low < high:
        middle = (low + high) >> 1
        if cells.columns[middle] == j:
            return cells.values[middle]
        if cells.columns[middle] < j:
            low = middle + 1
        else:
            high = middle
    return 0.0


@inline
def status(network: Network, i: int, j: int) -> int:
    return int(lookup(network.status, i, j))


@subroutine
def _scan(side: Side, i: int, j: int) -> bool:
    row, wanted = side.rows[i], j
    if row.size > 16 and side.back[j].size < row.size:
        row, wanted = side.back[j], i
    found = False
    for item in row:
        found |= item == wanted
    return found


@inline
def has(side: Side, i: int, j: int) -> bool:
    """Whether j is a neighbour of i."""
    if side.words:
        return (side.bits[i * side.words + (j >> 6)] >> (j & 63)) & 1 != 0
    return _scan(side, i, j)


@subroutine
def common(one: Side, i: int, two: Side, j: int) -> int:
    """The number of neighbours of i on one side that are neighbours of j on the other."""
    count, words = 0, one.words
    if few_words(one, i):
        for k in range(words):
            count += _ones(one.bits[i * words + k] & two.bits[j * words + k])
        return count
    for h in one.rows[i]:
        count += has(two, j, h)
    return count


@inline
def add_step(term: Term, column: int, count: int, weight: float) -> None:
    """For a sum of tabulated functions of counts: what it adds when one count goes up by one."""
    width = term.width
    for k in range(width):
        at = count * width + k
        term.out[column + k] += weight * (term.values[at + width] - term.values[at])


@subroutine
def _follows(network: Network, view: View, i: int, j: int, inherited: bool) -> bool:
    """Whether the view has this tie if the network has; or, for an `inherited` one, in any case."""
    if inherited:
        if view.rule != UNION:
            return False
    elif view.rule != CURRENT and (lookup(network.previous, i, j) != 0) != (view.rule == INTERSECTION):
        return False
    if view.grouped and (view.groups[i] != view.groups[j] or view.groups[i] < 0):
        return False
    return not view.reciprocal or has(view.parent, j, i)


@subroutine
def toggle(network: Network, i: int, j: int, present: bool, inherited: bool) -> None:
    """Add an absent tie or remove a present one; an `inherited` tie is one of the previous wave."""
    for view in network.views:
        if _follows(network, view, i, j, inherited) if view.filtered else not inherited:
            set_tie(view.graph, i, j, present)
            side = view.incoming
            if side.words and not view.graph.undirected:
                side.bits[j * side.words + (i >> 6)] ^= 1 << (i & 63)


@subroutine
def find_change(network: Network, i: int, j: int, inherited: bool) -> None:
    """Fill `network.change` for an absent tie."""
    for k in range(network.room):
        network.change[k] = 0.0
    for view in network.views:
        if _follows(network, view, i, j, inherited) if view.filtered else not inherited:
            for term in view.terms:
                call(term.address, term, i, j)


@subroutine
def clear(network: Network) -> None:
    for view in network.views:
        for side in (view.outgoing, view.incoming):
            for i in range(network.size):
                side.rows[i].size = 0
            for k in range(network.size * side.words):
                side.bits[k] = 0
