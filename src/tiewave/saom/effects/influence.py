"""How a behaviour depends on other actors. Most effects come as an average (av) and a total (tot)."""

from collections.abc import Callable
from typing import Any

from tiewave.kernels.compiling import inline
from tiewave.kernels.graph import has_tie
from tiewave.saom.effects.definition import ANY_KIND, DIRECTED, ONE_MODE, behaviour_effect
from tiewave.saom.effects.family import AVERAGE, INCOMING, MUTUAL, OWN_SWITCHES, is_on, neighbours, switches
from tiewave.saom.effects.view import View, similarity

# What weighs an alter, what multiplies the whole, and whether an average counts unknown behaviours.
BY_ATTRIBUTE, BY_POPULARITY, TIMES_ATTRIBUTE, KEEP_UNKNOWN, NO_BEHAVIOUR, HIGHER, INNER_AVERAGE, LOWEST = (
    OWN_SWITCHES
)


@inline
def _counts(s: View, i: int, j: int) -> float:
    """1 if neighbour j is part of the sum, and of an average's denominator."""
    counted = 1.0 if is_on(s, KEEP_UNKNOWN) else s.z.known[j]
    if is_on(s, MUTUAL):
        counted *= has_tie(s.x, j, i)
    return counted * s.v_alter.known[j] if is_on(s, BY_ATTRIBUTE) else counted


@inline
def _weight(s: View, j: int) -> float:
    if is_on(s, BY_ATTRIBUTE):
        return s.v_alter[j]
    return float(len(s.x.incoming[j])) if is_on(s, BY_POPULARITY) else 1.0


@inline
def _finish(s: View, i: int, total: float, alters: float) -> float:
    if is_on(s, AVERAGE):
        total /= max(alters, 1.0)
    return total * s.v[i] if is_on(s, TIMES_ATTRIBUTE) else total


def similarity_to_alters(s: View, i: int, z: float) -> float:
    total = alters = 0.0
    for j in neighbours(s, i):
        counted = _counts(s, i, j)
        total += counted * _weight(s, j) * similarity(s.z, z, s.z[j])
        alters += counted
    return _finish(s, i, total, alters)


def attraction(s: View, i: int, z: float) -> float:
    total = alters = 0.0
    sign = 1.0 if is_on(s, HIGHER) else -1.0
    for j in s.x.out[i]:
        total += s.z.known[j] * (1.0 - max(sign * (s.z[j] - z), 0.0) / s.z.range)
        alters += s.z.known[j]
    return _finish(s, i, total, alters)


def sum_over_alters(s: View, i: int, z: float) -> float:
    total = alters = 0.0
    for j in neighbours(s, i):
        counted = _counts(s, i, j)
        total += counted * _weight(s, j) * (1.0 if is_on(s, NO_BEHAVIOUR) else s.z[j])
        alters += counted
    return z * _finish(s, i, total, alters)


def at_distance_two(s: View, i: int, z: float) -> float:
    total = 0.0
    for j in s.x.out[i]:
        inner = others = 0.0
        for h in neighbours(s, j):
            inner += s.z[h] * (h != i)
            others += h != i
        total += inner / max(others, 1.0) if is_on(s, INNER_AVERAGE) else inner
    return z * _finish(s, i, total, len(s.x.out[i]))


def _pair(
    function: Callable[..., float],
    name: str | tuple[str, str],
    title: str,
    formula: str,
    meaning: str,
    *on: int,
    kinds: tuple[str, ...] = ONE_MODE,
) -> None:
    """Register the average and the total, under av and tot before the name, or under two names."""
    uses = ("alter",) if BY_ATTRIBUTE in on else ("ego",) if TIMES_ATTRIBUTE in on else ()
    fields: dict[str, Any] = {
        "arguments": ("attribute", "network") if uses else ("network",),
        "uses": uses,
        "kinds": kinds,
        "reach": None if function is at_distance_two else 1,
        "proportional": function in (sum_over_alters, at_distance_two),
    }
    title += " ({1})" if uses else " ({0})"
    degree = (
        "r_i" if MUTUAL in on else "x_+i" if INCOMING in on and function is not at_distance_two else "x_i+"
    )
    average, total = (f"av{name}", f"tot{name}") if isinstance(name, str) else name
    behaviour_effect(
        average,
        f"average {title}",
        f"{formula} / {degree}",
        f"{meaning}, on average.",
        constants=switches(AVERAGE, *on),
        **fields,
    )(function)
    behaviour_effect(
        total, f"total {title}", formula, f"{meaning}, in total.", constants=switches(*on), **fields
    )(function)


_pair(similarity_to_alters, "Sim", "similarity", "Σ_j x_ij sim_ij", "Being like one's alters")
_pair(
    similarity_to_alters,
    "InSim",
    "in-similarity",
    "Σ_j x_ji sim_ij",
    "Being like those who name ego",
    INCOMING,
    kinds=DIRECTED,
)
_pair(
    similarity_to_alters,
    "SimRecip",
    "similarity x reciprocity",
    "Σ_j x_ij x_ji sim_ij",
    "Being like one's mutual alters",
    MUTUAL,
    kinds=DIRECTED,
)
_pair(
    similarity_to_alters,
    "SimPopAlt",
    "similarity x popularity of alter",
    "Σ_j x_ij x_+j sim_ij",
    "Being like one's popular alters",
    BY_POPULARITY,
)
_pair(
    similarity_to_alters,
    "SimRecPop",
    "similarity x reciprocity x popularity of alter",
    "Σ_j x_ij x_ji x_+j sim_ij",
    "Being like one's popular mutual alters",
    MUTUAL,
    BY_POPULARITY,
    kinds=DIRECTED,
)
_pair(
    similarity_to_alters,
    "SimAltX",
    "similarity x {0} of alter",
    "Σ_j x_ij v_j sim_ij",
    "Being like those alters who have high values of the attribute",
    BY_ATTRIBUTE,
)
_pair(
    similarity_to_alters,
    "SimEgoX",
    "similarity x {0} of ego",
    "v_i Σ_j x_ij sim_ij",
    "Actors with high values of the attribute want more to be like their alters",
    TIMES_ATTRIBUTE,
)

_pair(
    attraction,
    "AttHigher",
    "attraction to higher",
    "Σ_j x_ij (1 - max(z_j - z_i, 0) / range)",
    "Being drawn up to alters above ego",
    HIGHER,
)
_pair(
    attraction,
    "AttLower",
    "attraction to lower",
    "Σ_j x_ij (1 - max(z_i - z_j, 0) / range)",
    "Being drawn down to alters below ego",
)

_pair(sum_over_alters, "Alt", "alter", "z_i Σ_j x_ij z_j", "Following one's alters", KEEP_UNKNOWN)
_pair(
    sum_over_alters,
    "InAlt",
    "in-alter",
    "z_i Σ_j x_ji z_j",
    "Following those who name ego",
    INCOMING,
    kinds=DIRECTED,
)
_pair(
    sum_over_alters,
    "RecAlt",
    "reciprocated alter",
    "z_i Σ_j x_ij x_ji z_j",
    "Following one's mutual alters",
    MUTUAL,
    kinds=DIRECTED,
)
_pair(
    sum_over_alters,
    "AltPop",
    "alter x popularity",
    "z_i Σ_j x_ij x_+j z_j",
    "Following one's popular alters",
    BY_POPULARITY,
    KEEP_UNKNOWN,
)
_pair(
    sum_over_alters,
    "AltAltX",
    "alter x {0} of alter",
    "z_i Σ_j x_ij v_j z_j",
    "Following those alters who have high values of the attribute",
    BY_ATTRIBUTE,
)
_pair(
    sum_over_alters,
    "AltEgoX",
    "alter x {0} of ego",
    "v_i z_i Σ_j x_ij z_j",
    "Actors with high values of the attribute follow their alters more",
    TIMES_ATTRIBUTE,
    KEEP_UNKNOWN,
)

_pair(
    sum_over_alters,
    ("popAlt", "totPopAlt"),
    "popularity of alters",
    "z_i Σ_j x_ij x_+j",
    "The effect of having popular alters",
    BY_POPULARITY,
    NO_BEHAVIOUR,
    KEEP_UNKNOWN,
    kinds=ANY_KIND,
)
for _kinds, _on in ((ONE_MODE, ()), (("two-mode",), (KEEP_UNKNOWN,))):  # the second mode has no behaviour
    _pair(
        sum_over_alters,
        "XAlt",
        "{0} of alters",
        "z_i Σ_j x_ij v_j",
        "The effect of alters' attribute",
        BY_ATTRIBUTE,
        NO_BEHAVIOUR,
        *_on,
        kinds=_kinds,
    )
_pair(
    sum_over_alters,
    "XInAlt",
    "{0} of in-alters",
    "z_i Σ_j x_ji v_j",
    "The effect of the attribute of those who name ego",
    BY_ATTRIBUTE,
    NO_BEHAVIOUR,
    INCOMING,
    kinds=DIRECTED,
)

_pair(
    at_distance_two,
    ("avAltDist2", "totAAltDist2"),
    "average alter at distance 2",
    "z_i Σ_j x_ij (mean of z over j's alters but i)",
    "Following the means around one's alters",
    INNER_AVERAGE,
)
_pair(
    at_distance_two,
    ("avTAltDist2", "totAltDist2"),
    "total alter at distance 2",
    "z_i Σ_j x_ij Σ_h≠i x_jh z_h",
    "Following the sums around one's alters",
)
_pair(
    at_distance_two,
    ("avInAltDist2", "totAInAltDist2"),
    "average in-alter at distance 2",
    "z_i Σ_j x_ij (mean of z over j's senders but i)",
    "Following the means of those who share an alter with ego",
    INNER_AVERAGE,
    INCOMING,
    kinds=ANY_KIND,
)
_pair(
    at_distance_two,
    ("avTInAltDist2", "totInAltDist2"),
    "total in-alter at distance 2",
    "z_i Σ_j x_ij Σ_h≠i x_hj z_h",
    "Following the sums of those who share an alter with ego",
    INCOMING,
    kinds=ANY_KIND,
)

_EXTREME: dict[str, Any] = {"arguments": ("network",), "kinds": ONE_MODE, "proportional": True, "reach": 1}


@behaviour_effect(
    "maxAlt",
    "maximum alter ({0})",
    "z_i max_j: x_ij = 1 z_j",
    "Following one's highest alter.",
    constants=switches(),
    **_EXTREME,
)
@behaviour_effect(
    "minAlt",
    "minimum alter ({0})",
    "z_i min_j: x_ij = 1 z_j",
    "Following one's lowest alter.",
    constants=switches(LOWEST),
    **_EXTREME,
)
def extreme_alter(s: View, i: int, z: float) -> float:
    alters, sign = s.x.out[i], -1.0 if is_on(s, LOWEST) else 1.0
    extreme = sign * s.z[alters[0]] if len(alters) > 0 else 0.0
    for j in alters:
        extreme = max(extreme, sign * s.z[j])
    return z * sign * extreme
