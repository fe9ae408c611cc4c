"""Structural equivalence: ties to those who name, or are named by, the same actors as ego."""

from typing import Any

from tiewave.kernels.compiling import inline
from tiewave.kernels.graph import Graph, has_tie
from tiewave.saom.effects.definition import (
    DIRECTED,
    FROM_ALTER,
    ONE_MODE,
    SHARED_SOURCES,
    SHARED_TARGETS,
    TWO_PATHS,
    Setting,
    network_effect,
)
from tiewave.saom.effects.family import INCOMING, is_on, look_up, neighbours, switches, table
from tiewave.saom.effects.view import Tie, View


def _expected_agreement(*on: int) -> Any:
    """The table of k b0, where b0 is the mean of |x_ih - x_jh| over observed triples before the last wave."""

    def multiples(k: Any, setting: Setting) -> Any:
        data, axis, differing, triples = setting.x.given, int(INCOMING in on), 0.0, 0.0
        for wave in range(len(data.waves) - 1):
            ones = data.ties(wave).astype(float).sum(axis=axis)
            seen = setting.x.shape[0] - 1 - data.missing(wave).astype(float).sum(axis=axis)
            differing += 2 * ones @ (seen - ones)
            triples += seen @ (seen - 1)
        return k * differing / max(triples, 1)

    return table(multiples, *on)


@inline
def _names(s: View, graph: Graph, i: int, h: int) -> bool:
    return has_tie(graph, h, i) if is_on(s, INCOMING) else has_tie(graph, i, h)


@inline
def _agreement(s: View, t: Tie) -> float:
    """Σ_h≠i,j (b0 - |x_ih - x_jh|), or the same of columns."""
    degrees = len(neighbours(s, t.ego)) + len(neighbours(s, t.alter)) - t.exists - t.counts[0]
    return look_up(s, max(s.x.egos - 2, 0)) - degrees + 2 * t.counts[1]


def _known_agreement(s: View, t: Tie) -> float:
    i, j, value = t.ego, t.alter, _agreement(s, t)
    missing = s.missing.incoming if is_on(s, INCOMING) else s.missing.out
    for actor in (i, j):
        for h in missing[actor]:
            if h != i and h != j and (actor == i or not _names(s, s.missing, i, h)):
                value -= look_up(s, 1) - (_names(s, s.x, i, h) != _names(s, s.x, j, h))
    return value


@network_effect(
    "balance",
    "balance",
    "Σ_j x_ij Σ_h≠i,j (b0 - |x_ih - x_jh|)",
    "Ties to those who make the same choices. b0 is the mean of |x_ih - x_jh|.",
    kinds=ONE_MODE,
    counts=(FROM_ALTER, SHARED_TARGETS),
    change_counts=(TWO_PATHS,),
    reads=("x.out",),
    constants=_expected_agreement(),
    weight=_known_agreement,
)
def balance(s: View, t: Tie) -> float:
    # Ego also comes to agree with those of its other alters who name j, and to disagree with the rest.
    return _agreement(s, t) + 2 * t.counts[2] - (len(s.x.out[t.ego]) - t.exists)


network_effect(
    "inStructEq",
    "in-structural equivalence",
    "Σ_j x_ij Σ_h≠i,j (b0 - |x_hi - x_hj|)",
    "Ties to those who receive the same choices. b0 is the mean of |x_hi - x_hj|.",
    kinds=DIRECTED,
    counts=(FROM_ALTER, SHARED_SOURCES),
    reads=("x.in",),
    constants=_expected_agreement(INCOMING),
    weight=_known_agreement,
)(_agreement)


@network_effect(
    "Jout",
    "out-Jaccard similarity",
    "Σ_j x_ij c / (x_i+ + x_j+ - c), c = Σ_h x_ih x_jh",
    "Elementary, with the degrees as they are now. Ties to those whose alters overlap with ego's.",
    kinds=ONE_MODE,
    counts=(SHARED_TARGETS,),
    reads=("x.out",),
    constants=switches(),
)
@network_effect(
    "Jin",
    "in-Jaccard similarity",
    "Σ_j x_ij c / (x_+i + x_+j - c), c = Σ_h x_hi x_hj",
    "Elementary, with the degrees as they are now. Ties to those whose senders overlap with ego's.",
    kinds=DIRECTED,
    counts=(SHARED_SOURCES,),
    reads=("x.in",),
    constants=switches(INCOMING),
)
def jaccard(s: View, t: Tie) -> float:
    either = len(neighbours(s, t.ego)) + len(neighbours(s, t.alter)) - t.counts[0]
    return t.counts[0] / max(either, 1.0)
