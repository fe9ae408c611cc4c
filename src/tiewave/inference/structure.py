"""Distributions that describe a network's structure, for a batch of draws at once: a row per draw."""

from functools import cached_property
from itertools import permutations
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.inference.counting import IN, OUT, count_distances, count_partners, count_triads
from tiewave.inference.draws import Ties
from tiewave.inference.estimate import Array

# Past the first number of actors, distances are taken from the second, so time grows only with the ties.
MOST_SOURCES, SAMPLED_SOURCES = 2048, 512
FURTHEST = 32

# Holland and Leinhardt's classes, each with the ties of one member.
TRIADS = {
    "003": "",
    "012": "ab",
    "102": "ab ba",
    "021D": "ba bc",
    "021U": "ab cb",
    "021C": "ab bc",
    "111D": "ab ba cb",
    "111U": "ab ba bc",
    "030T": "ab bc ac",
    "030C": "ab bc ca",
    "201": "ab ba bc cb",
    "120D": "ba bc ac ca",
    "120U": "ab cb ac ca",
    "120C": "ab bc ac ca",
    "210": "ab bc cb ac ca",
    "300": "ab ba bc cb ac ca",
}
UNDIRECTED_TRIADS = {"no tie": "003", "1 tie": "102", "2 ties": "201", "triangle": "300"}


def _triad_classes() -> NDArray[np.int64]:
    """For each of the kernel's 64 codes, a 1 in the column of its class."""
    classes = np.zeros((64, len(TRIADS)), np.int64)
    for column, ties in enumerate(TRIADS.values()):
        for a, b, c in permutations("abc"):
            ordered = a + b, b + a, a + c, c + a, b + c, c + b
            classes[sum(1 << bit for bit, tie in enumerate(ordered) if tie in ties.split()), column] = 1
    return classes


_CLASSES = _triad_classes()


def histogram(draws: int, draw: NDArray[np.integer], values: NDArray[np.integer], width: int = 0) -> Array:
    """[d, k] is how many of the values that belong to draw d equal k."""
    width = width or int(values.max(initial=0)) + 1
    counts = np.bincount((draw * width + values).ravel(), minlength=draws * width)
    return counts.reshape(draws, width).astype(float)


def draw_of_each(ties: Ties) -> NDArray[np.int64]:
    return np.repeat(np.arange(len(ties.starts) - 1), np.diff(ties.starts))


class Structure:
    """The draws of a network among the actors who count. Its two modes, if it has them, form one graph."""

    def __init__(self, ties: Ties, kind: str, actors: NDArray[np.bool_]) -> None:
        self.draws, self._kind, self._draw = len(ties.starts) - 1, kind, draw_of_each(ties)
        self._egos = int(actors.sum())
        self._offset, self._alters = (self._egos, ties.shape[1]) if kind == "two-mode" else (0, self._egos)
        self._nodes = self._offset + self._alters
        place = np.cumsum(actors) - 1
        self._senders = place[ties.pairs[:, 0]]
        self._receivers = ties.pairs[:, 1] if kind == "two-mode" else place[ties.pairs[:, 1]]

    @cached_property
    def _links(self) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int8]]:
        senders, receivers, first = self._senders, self._receivers + self._offset, self._draw * self._nodes
        codes = np.array([OUT + IN] * 2 if self._kind == "two-mode" else [OUT, IN], np.int8)
        cells = np.concatenate([first + senders, first + receivers]), np.concatenate([receivers, senders])
        links = sparse.csr_array((codes.repeat(len(first)), cells), (self.draws * self._nodes, self._nodes))
        return links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data

    def _degrees(self, ends: NDArray[np.integer], size: int, counted: NDArray[np.bool_] | slice) -> Array:
        degrees = np.bincount(self._draw * size + ends, minlength=self.draws * size).reshape(self.draws, size)
        return histogram(self.draws, np.arange(self.draws)[:, None], degrees[:, counted])

    def outdegrees(self, answered: NDArray[np.bool_]) -> Array:
        return self._degrees(self._senders, self._egos, answered)

    def indegrees(self) -> Array:
        return self._degrees(self._receivers, self._alters, slice(None))

    def triads(self) -> Array:
        codes = np.zeros((self.draws, 64), np.int64)
        count_triads(*self._links, np.zeros(self._nodes, np.int8), codes)
        census = codes @ _CLASSES
        census[:, 0] = comb(self._nodes, 3) - census.sum(axis=1)
        if self._kind == "undirected":
            census = census[:, [list(TRIADS).index(name) for name in UNDIRECTED_TRIADS.values()]]
        return census * 1.0

    @cached_property
    def partners(self) -> tuple[Array, Array]:
        """Shared partners of each tie, and of each pair of actors that has any."""
        width = int(np.diff(self._links[0]).max(initial=0)) + 1
        by_tie, by_pair = np.zeros((2, self.draws, width), np.int64)
        paths, reached = np.zeros(self._nodes, np.int32), np.zeros(self._nodes + 1, np.int32)
        count_partners(*self._links, self._egos, paths, reached, by_tie, by_pair)
        return by_tie / self._orders, by_pair / self._orders

    def distances(self) -> Array:
        """Pairs by the length of their shortest path. Column 0 has those without a path."""
        count = self._nodes if self._nodes <= MOST_SOURCES else SAMPLED_SOURCES
        sources = np.linspace(0, self._nodes - 1, count).round().astype(np.int64)
        counts = np.zeros((self.draws, FURTHEST + 1), np.int64)
        count_distances(*self._links, sources, np.zeros((5, self._nodes + 1), np.int64), counts)
        counts[:, 0] = len(sources) * (self._nodes - 1) - counts.sum(axis=1)
        return counts / self._orders

    @property
    def _orders(self) -> int:
        """How often the kernels meet each pair."""
        return 1 if self._kind == "directed" else 2
