"""Closure and other patterns among three actors."""

from typing import Any

from tiewave.kernels.compiling import inline, subroutine
from tiewave.kernels.graph import has_tie
from tiewave.saom.effects.counting import (
    THEN_MUTUAL,
    both_counts,
    first_count,
    mutual_paths,
    product_of_counts,
    weighted_count,
)
from tiewave.saom.effects.definition import (
    BACK_PATHS,
    DIRECTED,
    FROM_ALTER,
    ONE_MODE,
    SHARED_SOURCES,
    SHARED_TARGETS,
    TWO_PATHS,
    UNDIRECTED,
    network_effect,
)
from tiewave.saom.effects.family import MUTUAL, geometric, switches, table
from tiewave.saom.effects.view import Tally, Tie, View, add, count

_LOCAL: dict[str, Any] = {"kinds": DIRECTED, "reads": ()}

network_effect(
    "transTrip",
    "transitive triplets",
    "Σ_jh x_ij x_ih x_hj",
    "Ties to friends of friends.",
    counts=(TWO_PATHS,),
    change_counts=(SHARED_TARGETS,),
    weight=first_count,
    **_LOCAL,
)(both_counts)
network_effect(
    "transTrip1",
    "transitive triplets (closing)",
    "Σ_j x_ij Σ_h x_ih x_hj",
    "Elementary. Ties that close a two-path.",
    counts=(TWO_PATHS,),
    **_LOCAL,
)(first_count)
network_effect(
    "transTrip2",
    "transitive triplets (two-in-stars)",
    "Σ_j x_ij Σ_h x_ih x_jh",
    "Elementary. Ties to those who name the same alters.",
    counts=(SHARED_TARGETS,),
    **_LOCAL,
)(first_count)
network_effect(
    "transMedTrip",
    "transitive mediated triplets",
    "Σ_jh x_ij x_hi x_hj",
    "Ties to those who are named by the same actors.",
    counts=(SHARED_SOURCES,),
    **_LOCAL,
)(first_count)
network_effect(
    "cycle3",
    "3-cycles",
    "Σ_jh x_ij x_jh x_hi",
    "Generalised exchange; below 0, local hierarchy. The target counts each cycle once.",
    counts=(BACK_PATHS,),
    scale=1 / 3,
    **_LOCAL,
)(first_count)
network_effect(
    "transTriads",
    "transitive triads",
    "Σ_j<h x_ij x_ih x_hj",
    "Closing triangles. The target counts each triangle once.",
    kinds=UNDIRECTED,
    counts=(TWO_PATHS,),
    reads=(),
    scale=1 / 6,
)(first_count)
network_effect(
    "transRecTrip2",
    "transitive reciprocated triplets (type 2)",
    "Σ_j x_ij Σ_h x_ih x_hj x_jh",
    "Elementary. Ties to the mutual friends of friends.",
    counts=(mutual_paths,),
    constants=switches(THEN_MUTUAL),
    reach=1,
    **_LOCAL,
)(first_count)


def _into_mutuals(s: View, i: int, tally: Tally) -> None:
    for h in s.x.out[i]:
        if has_tie(s.x, h, i):
            for j in s.x.incoming[h]:
                add(tally, j, 1.0)


@network_effect(
    "transRecTrip",
    "transitive reciprocated triplets",
    "Σ_jh x_ij x_ji x_ih x_hj",
    "Reciprocity within transitive triplets; often below 0.",
    counts=(FROM_ALTER, TWO_PATHS),
    change_counts=(_into_mutuals,),
    weight=product_of_counts,
    reach=1,
    **_LOCAL,
)
def reciprocated_triplets(s: View, t: Tie) -> float:
    return t.counts[0] * t.counts[1] + t.counts[2]


def _only_routes(s: View, i: int, tally: Tally) -> None:
    """For each j, how many of ego's alters it is, or would be, the only go-between for."""
    for h in s.x.out[i]:
        paths = count(s.tallies[0], h)
        if paths < 2:
            for j in s.x.incoming[h]:
                add(tally, j, paths == has_tie(s.x, i, j))


def _is_transitive(s: View, t: Tie) -> float:
    return min(t.counts[0], 1.0)


@network_effect(
    "transTies",
    "transitive ties",
    "Σ_j x_ij max_h x_ih x_hj",
    "Ties to friends of friends, however many the two-paths are.",
    kinds=ONE_MODE,
    counts=(TWO_PATHS,),
    change_counts=(_only_routes,),
    reads=(),
    weight=_is_transitive,
    reach=1,
)
def transitive_ties(s: View, t: Tie) -> float:
    return min(t.counts[0], 1.0) + t.counts[1]


for _code, _walk, _shape, _paths, _meaning in (
    ("FF", TWO_PATHS, " i -> h -> j", "x_ih x_hj", "Ties to friends of friends"),
    ("BB", BACK_PATHS, " i <- h <- j", "x_hi x_jh", "Ties that close a cycle"),
    ("FB", SHARED_TARGETS, " i -> h <- j", "x_ih x_jh", "Ties to those who name the same alters"),
    ("BF", SHARED_SOURCES, " i <- h -> j", "x_hi x_hj", "Ties to those who are named by the same actors"),
    ("RR", mutual_paths, " i <-> h <-> j", "x_ih x_hi x_hj x_jh", "Ties to mutual friends of mutual friends"),
    ("", TWO_PATHS, "", "x_ih x_hj", "Ties to those with shared partners"),
):
    network_effect(
        f"gwesp{_code}",
        f"GWESP{_shape} ({{p}})",
        f"Σ_j x_ij g(Σ_h {_paths})",
        f"Elementary. {_meaning}, with diminishing returns.",
        kinds=DIRECTED if _code else UNDIRECTED,
        p=69,
        reach=1 if _walk is mutual_paths else None,
        counts=(_walk,),
        reads=(),
        constants=table(geometric, MUTUAL, THEN_MUTUAL),
    )(weighted_count)


@inline
def _brokered(s: View, t: Tie) -> float:
    return len(s.x.incoming[t.ego]) - t.counts[0] - t.counts[1]


def _known_brokered(s: View, t: Tie) -> float:
    value = _brokered(s, t)
    for h in s.x.incoming[t.ego]:
        value -= has_tie(s.missing, h, t.alter) and not has_tie(s.x, h, t.alter)
    return value


network_effect(
    "between",
    "betweenness",
    "Σ_j x_ij Σ_h x_hi (1 - x_hj)",
    "Standing between actors who are not tied. Elementary if undirected.",
    kinds=ONE_MODE,
    counts=(FROM_ALTER, SHARED_SOURCES),
    reads=(),
    weight=_known_brokered,
)(_brokered)


@inline
def _ties_between(s: View, a: int, b: int) -> int:
    return int(has_tie(s.x, a, b)) + int(has_tie(s.x, b, a))


@inline
def _tally_triad(s: View, i: int, h: int, j: int, near: int, tally: Tally) -> None:
    others = near + _ties_between(s, h, j) + has_tie(s.x, j, i)
    if others + 1 >= s.p:
        # The tie to h counts too, from the moment that the triad is dense.
        add(tally, j, 1.0 + (others < s.p and has_tie(s.x, i, h)))


@subroutine
def _triads_through(s: View, i: int, h: int, tally: Tally) -> None:
    near = _ties_between(s, i, h)
    for j in s.x.out[h]:
        _tally_triad(s, i, h, j, near, tally)
    if near == 2:
        for j in s.x.incoming[h]:
            if not has_tie(s.x, h, j):
                _tally_triad(s, i, h, j, near, tally)


def _dense_triads(s: View, i: int, tally: Tally) -> None:
    for h in s.x.out[i]:
        _triads_through(s, i, h, tally)
    for h in s.x.incoming[i]:
        if not has_tie(s.x, i, h):
            _triads_through(s, i, h, tally)


def _dense_triads_of_tie(s: View, t: Tie) -> float:
    i, j, total = t.ego, t.alter, 0.0
    own = _ties_between(s, i, j)
    for h in s.x.out[i]:
        total += own + _ties_between(s, i, h) + _ties_between(s, h, j) >= s.p
    for h in s.x.incoming[i]:
        total += not has_tie(s.x, i, h) and own + 1 + _ties_between(s, h, j) >= s.p
    return total


network_effect(
    "denseTriads",
    "dense triads",
    "Σ_jh x_ij [i, j and h have p or more ties]",
    "Being part of nearly complete triads.",
    p=5,
    p_range=(5, 6),
    change_counts=(_dense_triads,),
    weight=_dense_triads_of_tie,
    reach=1,
    **_LOCAL,
)(first_count)
