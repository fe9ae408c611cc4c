"""What tells the members of a family apart, so that one compiled function serves them all: switches, and a
table to look a degree or a count up in. Both travel in `View.constants`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tiewave.kernels.compiling import inline
from tiewave.kernels.graph import Graph, Row, has_tie
from tiewave.saom.effects.definition import Setting
from tiewave.saom.effects.view import View

_SWITCHES = 12
OTHER, INCOMING, MUTUAL, AVERAGE = range(
    4
)  # those that many families use; each file numbers its own on from 4
OWN_SWITCHES = range(4, _SWITCHES)

Constants = Callable[[Setting], Any]


def switches(*on: int) -> Constants:
    return lambda _: np.isin(np.arange(_SWITCHES), on)


def table(function: Callable[[Any, Setting], Any], *on: int) -> Constants:
    """Switches, and function(k, setting) for every degree or count k that can arise."""

    def constants(setting: Setting) -> Any:
        most = max(*setting.x.shape, *(setting.w.shape if setting.w else ()))
        return np.concatenate([switches(*on)(setting), function(np.arange(most + 3.0), setting)])

    return constants


def root(k: Any, setting: Setting) -> Any:
    """The table of k^(1/p)."""
    return k ** (1 / setting.p)


def geometric(k: Any, setting: Setting) -> Any:
    """The table of e^a (1 - (1 - e^-a)^k) with a = p/100, as a series, which is exact for large a too."""
    terms = (-np.expm1(-setting.p / 100)) ** k
    return np.concatenate([[0.0], np.cumsum(terms)[:-1]])


def half_if_undirected(setting: Setting) -> float:
    return 0.5 if setting.x.kind == "undirected" else 1.0


@inline
def is_on(s: View, switch: int) -> bool:
    return s.constants[switch] > 0


@inline
def look_up(s: View, k: float) -> float:
    return s.constants[_SWITCHES + int(k)]


@inline
def step_up(s: View, k: float) -> float:
    """What the table gains from k to k + 1."""
    return look_up(s, k + 1) - look_up(s, k)


@inline
def neighbours(s: View, i: int) -> Row:
    """Actor i's row in x, or in w if OTHER; its column if INCOMING."""
    graph = s.w if is_on(s, OTHER) else s.x
    return (graph.incoming if is_on(s, INCOMING) else graph.out)[i]


@inline
def mutual_degree(graph: Graph, i: int) -> int:
    degree = 0
    for j in graph.out[i]:
        degree += has_tie(graph, j, i)
    return degree
