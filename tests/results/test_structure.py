from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiewave.inference import structure
from tiewave.inference.draws import Ties
from tiewave.inference.structure import FURTHEST, TRIADS, Structure


def batch(matrices, kind, actors=None):
    pairs = [np.argwhere(x) for x in matrices]
    ties = Ties(matrices[0].shape, np.cumsum([0, *map(len, pairs)]), np.vstack(pairs).astype(np.int32))
    return Structure(ties, kind, np.ones(len(matrices[0]), bool) if actors is None else actors)


def counted(row):
    return {value: count for value, count in enumerate(row) if count}


def distances(graph):
    lengths = Counter(
        min(d, FURTHEST) for _, row in nx.shortest_path_length(graph) for d in row.values() if d
    )
    lengths[0] = len(graph) * (len(graph) - 1) - lengths.total()
    return {d: count / (1 if graph.is_directed() else 2) for d, count in lengths.items() if count}


@given(st.integers(0, 10**6), st.integers(3, 14), st.floats(0, 1), st.booleans())
def test_one_mode_counts_equal_their_definitions(seed, n, density, directed):
    random = np.random.default_rng(seed)
    present = np.append([True] * 3, random.random(n - 3) < 0.8)
    random.shuffle(present)
    x = (random.random((3, n, n)) < density) & ~np.eye(n, dtype=bool) & np.outer(present, present)
    x = x if directed else np.triu(x) | np.triu(x).swapaxes(1, 2)
    found = batch(x, "directed" if directed else "undirected", present)
    for draw, ties in enumerate(x[:, present][:, :, present].astype(int)):
        census, paths = nx.triadic_census(nx.DiGraph(ties)), ties @ ties
        pairs = ~np.eye(len(ties), dtype=bool) if directed else np.triu(np.ones_like(ties, bool), 1)
        classes = TRIADS if directed else ("003", "102", "201", "300")
        assert found.triads()[draw].tolist() == [census[name] for name in classes]
        assert counted(found.outdegrees(np.ones(len(ties), bool))[draw]) == Counter(ties.sum(axis=1))
        assert counted(found.indegrees()[draw]) == Counter(ties.sum(axis=0))
        assert counted(found.partners[0][draw]) == Counter(paths[pairs & (ties > 0)])
        assert counted(found.partners[1][draw]) == Counter(paths[pairs & (paths > 0)])
        assert counted(found.distances()[draw]) == distances(nx.DiGraph(ties) if directed else nx.Graph(ties))


@given(st.integers(0, 10**6), st.integers(2, 8), st.integers(1, 8), st.floats(0, 1))
def test_two_mode_counts_equal_their_definitions(seed, n, m, density):
    x = (np.random.default_rng(seed).random((2, n, m)) < density).astype(int)
    found = batch(x, "two-mode")
    for draw, ties in enumerate(x):
        shared = np.triu(ties @ ties.T, 1)
        graph = nx.Graph(np.block([[np.zeros((n, n)), ties], [ties.T, np.zeros((m, m))]]))
        assert counted(found.indegrees()[draw]) == Counter(ties.sum(axis=0))
        assert counted(found.partners[1][draw]) == Counter(shared[shared > 0])
        assert counted(found.distances()[draw]) == distances(graph)


@pytest.mark.parametrize(
    "graph", [nx.gnm_random_graph(150, 260, 1, directed=True), nx.path_graph(70, nx.DiGraph)]
)
def test_distances_from_more_sources_than_a_word_has_bits(graph):
    assert counted(batch([nx.to_numpy_array(graph)], "directed").distances()[0]) == distances(graph)


def test_large_networks_take_distances_from_some_actors(monkeypatch):
    monkeypatch.setattr(structure, "MOST_SOURCES", 20)
    monkeypatch.setattr(structure, "SAMPLED_SOURCES", 10)
    ring = nx.to_numpy_array(nx.cycle_graph(30, nx.DiGraph))
    assert counted(batch([ring], "directed").distances()[0]) == dict.fromkeys(range(1, 30), 10)
