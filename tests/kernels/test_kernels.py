import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tiewave.kernels import graph as store
from tiewave.kernels.compiling import address_of, call, call_real, kernel
from tiewave.kernels.graph import Graph, copy_graph, has_tie, new_graph, read_graph, set_tie
from tiewave.kernels.lanes import exp, lanes, larger, largest, load, total
from tiewave.kernels.lanes import store as put
from tiewave.kernels.memory import Many, Reals, Record
from tiewave.kernels.streams import Stream, restart, stream_key, uniform


@kernel
def toggle_all(graph, pairs):
    for k in range(len(pairs)):
        set_tie(graph, pairs[k, 0], pairs[k, 1], not has_tie(graph, pairs[k, 0], pairs[k, 1]))


@kernel
def copy(graph, source):
    copy_graph(graph, source)


pairs = st.lists(
    st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda p: p[0] != p[1]), max_size=300
)


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("most_bits", [0, 1 << 22])
@given(toggles=pairs)
def test_graph_follows_a_matrix(undirected, most_bits, toggles):
    matrix = np.eye(12, k=1, dtype=bool) | np.eye(12, k=-1, dtype=bool)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "_MOST_BITS", most_bits)
        graph, twin = new_graph(matrix, undirected=undirected), new_graph(0 * matrix, undirected=undirected)
    toggle_all(graph, np.array(toggles, np.int64).reshape(-1, 2))
    for i, j in toggles:
        matrix[i, j] ^= True
        matrix[j, i] ^= undirected
    copy(twin, graph)
    for each in (graph, twin):
        assert np.array_equal(read_graph(each).toarray(), matrix)
        assert [sorted(row) for row in store.read_rows(each.incoming)] == [
            list(np.flatnonzero(c)) for c in matrix.T
        ]


class Box(Record):
    values: Reals
    graphs: Many[Graph]
    scale: float
    on: bool
    function: int


def scaled_ties(box: Box, extra: int) -> float:
    ties = extra
    for graph in box.graphs:
        for i in range(graph.egos):
            ties += len(graph.out[i])
    return box.scale * ties if box.on else 0.0


def halve(box: Box) -> None:
    box.scale /= 2


def test_kernels_call_through_addresses():
    @kernel
    def run(box, first):
        call(first, box)
        return call_real(box.function, box, 1)

    box = Box(graphs=[new_graph(np.eye(3, k=1))] * 2, scale=3.0, on=True, function=address_of(scaled_ties))
    assert run(box, address_of(halve)) == 7.5
    assert box.scale == 1.5


@kernel
def exponentiate(box):
    x = load(box.values)
    put(box.values, exp(x))
    return total(2.0 * x + 1.0), largest(larger(x, lanes(-1000.0)))


@given(st.lists(st.floats(-690, 690), min_size=8, max_size=8))
def test_lanes_match_numpy(values):
    box = Box(values=np.array(values))
    assert exponentiate(box) == pytest.approx((2 * sum(values) + 8, max(values)), abs=1e-9)
    np.testing.assert_allclose(box.values, np.exp(values), rtol=1e-12)


def test_streams_are_uniform_and_unrelated():
    @kernel
    def fill(stream, key, out):
        for index in range(out.shape[0]):
            restart(stream, key, index)
            for k in range(out.shape[1]):
                out[index, k] = uniform(stream)

    draws = np.zeros((20000, 4))
    fill(Stream(), stream_key(1, 0), draws)
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    correlations = np.corrcoef(np.c_[draws[1:], draws[:-1]].T) - np.eye(8)
    assert np.abs(correlations).max() < 4 / np.sqrt(len(draws))
