"""The graph store: growable, unordered rows of neighbours, in memory proportional to the ties."""

import ctypes
import weakref
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray
from scipy import sparse

from tiewave.kernels.compiling import inline, subroutine
from tiewave.kernels.lanes import WIDTH, copy_block
from tiewave.kernels.memory import Ints, Longs, Record, Table

# Up to this many pairs, a bit per pair (at most 512 KB) makes `has_tie` one load instead of a scan.
_MOST_BITS = 1 << 22

# Python's raw allocator needs no interpreter lock, and is there on every platform.
_allocate = types.ExternalFunction("PyMem_RawMalloc", Ints(types.int64))
_free = types.ExternalFunction("PyMem_RawFree", types.none(Ints))
_free_from_python = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


class Row(Record):
    """A list of whole numbers, with `len`, `[]` and `for`. Capacity 0: `items` is not its own to free."""

    items: Ints
    size: int
    capacity: int


def _release(block: NDArray[np.int64], _first_items: NDArray[np.int32]) -> None:
    for address in block[block[:, 2] > 0, 0].tolist():
        _free_from_python(address)


def new_rows(count: int, starts: Any = None, items: Any = ()) -> NDArray[np.int64]:
    """Memory for a `Table[Row]` field: empty rows, or row k holding items[starts[k]:starts[k + 1]]."""
    starts = np.zeros(count + 1, np.int64) if starts is None else np.asarray(starts, np.int64)
    first = np.concatenate([items, np.zeros(WIDTH)], dtype=np.int32, casting="unsafe")
    block = np.zeros((count, 3), np.int64)
    block[:, 0], block[:, 1] = first.ctypes.data + 4 * starts[:-1], np.diff(starts)
    rows = block.view()
    weakref.finalize(rows, _release, block, first).atexit = False
    return rows


def read_rows(rows: NDArray[np.int64]) -> list[NDArray[np.int32]]:
    """Copies of the rows as they are now."""
    return [
        np.frombuffer(ctypes.string_at(address, 4 * size), np.int32) for address, size, _ in rows.tolist()
    ]


class Graph(Record):
    """Ties from `egos` senders to `alters` receivers. If undirected, `incoming` is `out` itself."""

    out: Table[Row]
    incoming: Table[Row]
    egos: int
    alters: int
    undirected: bool
    has_bits: bool
    bits: Longs


def new_graph(ties: Any, *, undirected: bool = False) -> Graph:
    """A graph of the non-zero cells of a matrix, which must be symmetric if `undirected`."""
    by_row = sparse.csr_array(ties, dtype=bool, copy=True)
    by_row.eliminate_zeros()
    by_row.sum_duplicates()
    egos, alters = by_row.shape
    out = incoming = new_rows(egos, by_row.indptr, by_row.indices)
    if not undirected:
        by_column = by_row.tocsc()
        incoming = new_rows(alters, by_column.indptr, by_column.indices)
    graph = Graph(out=out, incoming=incoming, egos=egos, alters=alters, undirected=undirected)
    if egos * alters <= _MOST_BITS:
        cells = np.repeat(np.arange(egos), np.diff(by_row.indptr)) * alters + by_row.indices
        graph.has_bits, graph.bits = True, np.zeros(egos * alters // 64 + 1, np.int64)
        np.bitwise_or.at(graph.bits, cells >> 6, 1 << (cells & 63))
    return graph


def read_graph(graph: Graph) -> sparse.csr_array:
    """The graph's ties as they are now."""
    rows = read_rows(np.asarray(graph.out))
    starts = np.cumsum([0, *map(len, rows)])
    ties = sparse.csr_array(
        (np.ones(starts[-1], np.int8), np.concatenate(rows), starts), (graph.egos, graph.alters)
    )
    ties.sort_indices()
    return ties


@subroutine
def reserve(row: Row, needed: int) -> None:
    """Move the row to a block with room for twice `needed` items."""
    items = _allocate(4 * (2 * needed + WIDTH))
    for k in range(row.size):
        items[k] = row[k]
    if row.capacity > 0:
        _free(row.items)
    row.items, row.capacity = items, 2 * needed + 1


@inline
def append(row: Row, item: int) -> None:
    if row.size >= row.capacity:
        reserve(row, row.size + 1)
    row[row.size] = item
    row.size += 1


@inline
def extend(row: Row, other: Row) -> None:
    """Copies whole blocks, for which every row has memory for a block from its last place on."""
    if row.size + other.size >= row.capacity:
        reserve(row, row.size + other.size)
    copy_block(row.items + row.size, other.items)
    k = WIDTH
    while k < other.size:
        copy_block(row.items + row.size + k, other.items + k)
        k += WIDTH
    row.size += other.size


@inline
def discard(row: Row, item: int) -> None:
    """Remove an item that is in the row; the last one takes its place."""
    k = 0
    while row[k] != item:
        k += 1
    row.size -= 1
    row[k] = row[row.size]


@inline
def has_tie(graph: Graph, i: int, j: int) -> bool:
    if graph.has_bits:
        cell = i * graph.alters + j
        return (graph.bits[cell >> 6] >> (cell & 63)) & 1 != 0
    row, wanted = graph.out[i], j
    if graph.incoming[j].size < row.size:
        row, wanted = graph.incoming[j], i
    found = False
    for item in row:
        found |= item == wanted
    return found


@inline
def _flip_bit(graph: Graph, i: int, j: int) -> None:
    if graph.has_bits:
        cell = i * graph.alters + j
        graph.bits[cell >> 6] ^= 1 << (cell & 63)


@subroutine
def set_tie(graph: Graph, i: int, j: int, present: bool) -> None:
    """Add a tie that is absent, or remove one that is present; if undirected, in both directions."""
    if present:
        append(graph.out[i], j)
        append(graph.incoming[j], i)
    else:
        discard(graph.out[i], j)
        discard(graph.incoming[j], i)
    _flip_bit(graph, i, j)
    if graph.undirected:
        _flip_bit(graph, j, i)


@subroutine
def _copy_rows(rows: Table[Row], source: Table[Row], count: int) -> None:
    for i in range(count):
        rows[i].size = 0
        extend(rows[i], source[i])


@subroutine
def copy_graph(graph: Graph, source: Graph) -> None:
    """Make `graph` equal to a source of its own shape and kind, down to the order within rows."""
    _copy_rows(graph.out, source.out, graph.egos)
    if not graph.undirected:
        _copy_rows(graph.incoming, source.incoming, graph.alters)
    if graph.has_bits:
        for k in range(graph.egos * graph.alters // 64 + 1):
            graph.bits[k] = source.bits[k]
