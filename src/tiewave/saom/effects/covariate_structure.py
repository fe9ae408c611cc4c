"""Attributes together with structure: triplets and degrees within groups, and the alters of alters."""

from typing import Any

from tiewave.kernels.compiling import inline
from tiewave.saom.effects.counting import both_counts, first_count
from tiewave.saom.effects.covariates import OF_BOTH
from tiewave.saom.effects.definition import DIRECTED, network_effect
from tiewave.saom.effects.family import (
    AVERAGE,
    INCOMING,
    OWN_SWITCHES,
    is_on,
    look_up,
    neighbours,
    root,
    step_up,
    switches,
    table,
)
from tiewave.saom.effects.view import Tally, Tie, View, add, similarity

DIFFERENT, SIMILAR, SAME_MIDDLE = OWN_SWITCHES[:3]
_ROOT: dict[str, Any] = {"p": 1, "p_range": (1, 2)}


@inline
def _matches(s: View, i: int, j: int) -> float:
    """1 if j has i's value, or has another if DIFFERENT."""
    return s.v.known[j] * ((s.v[i] == s.v[j]) != is_on(s, DIFFERENT))


@inline
def _triplet(s: View, i: int, middle: int, end: int) -> float:
    if is_on(s, SIMILAR):
        return similarity(s.v, s.v[i], s.v[end])
    alike = s.v.known[middle] * (s.v[i] == s.v[middle]) if is_on(s, SAME_MIDDLE) else 1.0
    return alike * _matches(s, i, end)


def _as_end(s: View, i: int, tally: Tally) -> None:
    for h in s.x.out[i]:
        for j in s.x.out[h]:
            add(tally, j, _triplet(s, i, h, j))


def _as_middle(s: View, i: int, tally: Tally) -> None:
    for h in s.x.out[i]:
        for j in s.x.incoming[h]:
            add(tally, j, _triplet(s, i, j, h))


for _name, _title, _condition, _meaning, _on in (
    ("sameX", "same {0}", "[v_i = v_j]", "towards an alter with the same value", ()),
    ("diffX", "different {0}", "[v_i ≠ v_j]", "towards an alter with another value", (DIFFERENT,)),
    ("homX", "homogeneous {0}", "[v_i = v_h = v_j]", "within one group", (SAME_MIDDLE,)),
    (
        "jumpX",
        "jumping {0}",
        "[v_i = v_h ≠ v_j]",
        "through one's own group to another",
        (SAME_MIDDLE, DIFFERENT),
    ),
    ("simX", "{0} similarity", "sim_ij", "towards an alter with a similar value", (SIMILAR,)),
):
    network_effect(
        f"{_name}TransTrip",
        f"{_title} x transitive triplets",
        f"Σ_jh x_ij x_ih x_hj {_condition}",
        f"Closure {_meaning}.",
        categorical=SIMILAR not in _on,
        constants=switches(*_on),
        counts=(_as_end,),
        change_counts=(_as_middle,),
        weight=first_count,
        **OF_BOTH | {"reads": ()},
    )(both_counts)


def matching_indegree(s: View, t: Tie) -> float:
    senders = (1 - t.exists) * _matches(s, t.ego, t.ego)
    for h in s.x.incoming[t.alter]:
        senders += _matches(s, t.ego, h)
    return look_up(s, senders)


def _count_matching(s: View, i: int, tally: Tally) -> None:
    alters = 0.0
    for j in s.x.out[i]:
        alters += _matches(s, i, j)
    tally.memo[0] = alters


def _share_of_matching(s: View, t: Tie) -> float:
    alters = s.tallies[0].memo[0]
    return _matches(s, t.ego, t.alter) * look_up(s, alters) / max(alters, 1.0)


def matching_outdegree(s: View, t: Tie) -> float:
    matches = _matches(s, t.ego, t.alter)
    return matches * step_up(s, s.tallies[0].memo[0] - t.exists * matches)


for _name, _word, _sign, _group, _on in (
    ("same", "same", "=", "one's own group", ()),
    ("diff", "different", "≠", "other groups", (DIFFERENT,)),
):
    # An alter's senders by group fit no class, so each alter is weighed on its own.
    network_effect(
        f"{_name}XInPop",
        f"indegree popularity from {_word} {{0}}",
        f"Σ_j x_ij (Σ_h x_hj [v_i {_sign} v_h])^(1/p)",
        f"Ties to alters who are popular in {_group}.",
        arguments=("attribute",),
        uses=("ego",),
        categorical=True,
        constants=table(root, *_on),
        **_ROOT,
    )(matching_indegree)
    network_effect(
        f"{_name}XOutAct",
        f"outdegree activity to {_word} {{0}}",
        f"(Σ_j x_ij [v_i {_sign} v_j])^(1 + 1/p)",
        f"Ties to {_group} lead to more of them.",
        categorical=True,
        constants=table(lambda k, setting: k * root(k, setting), *_on),
        counts=(_count_matching,),
        reach=0,
        weight=_share_of_matching,
        **_ROOT,
        **OF_BOTH,
    )(matching_outdegree)


@inline
def _around(s: View, j: int, left_out: int) -> tuple[float, float]:
    """The sum of v over j's neighbours, and how many of them have a value."""
    total = known = 0.0
    for h in neighbours(s, j):
        total += s.v[h] * (h != left_out)
        known += s.v.known[h] * (h != left_out)
    return total, known


# The sums below differ from alter to alter, so each is weighed on its own.
_SECOND_HAND: dict[str, Any] = {"arguments": ("attribute",), "uses": ("others",)}
_OUTWARD: dict[str, Any] = _SECOND_HAND | _ROOT | {"kinds": DIRECTED}


@network_effect(
    "altDist2",
    "{0} alter at distance 2",
    "Σ_j x_ij (Σ_h x_jh v_h) / x_j+",
    "Ties to those whose alters have a high mean. With p=2 ego is left out of it.",
    constants=switches(AVERAGE),
    **_OUTWARD,
)
@network_effect(
    "totDist2",
    "{0} total at distance 2",
    "Σ_j x_ij Σ_h x_jh v_h",
    "Ties to those whose alters have a high sum. With p=2 ego is left out of it.",
    constants=switches(),
    **_OUTWARD,
)
@network_effect(
    "altInDist2",
    "{0} in-alter at distance 2",
    "Σ_j x_ij (Σ_h≠i x_hj v_h) / (x_+j - x_ij)",
    "Ties to alters whose other senders have a high mean.",
    constants=switches(AVERAGE, INCOMING),
    **_SECOND_HAND,
)
@network_effect(
    "totInDist2",
    "{0} in-total at distance 2",
    "Σ_j x_ij Σ_h≠i x_hj v_h",
    "Ties to alters whose other senders have a high sum.",
    constants=switches(INCOMING),
    **_SECOND_HAND,
)
def values_around_alter(s: View, t: Tie) -> float:
    total, known = _around(s, t.alter, t.ego if is_on(s, INCOMING) or s.p == 2 else -1)
    return total / max(known, 1.0) if is_on(s, AVERAGE) else total


@inline
def _mean_around(s: View, j: int) -> tuple[float, float]:
    """The mean over j's alters, and 0 if all their values are missing."""
    total, known = _around(s, j, -1)
    return total / max(known, 1.0), 1.0 if known > 0 or len(s.x.out[j]) == 0 else 0.0


def _around_ego(s: View, i: int, tally: Tally) -> None:
    tally.memo[0], tally.memo[1] = _mean_around(s, i)


@network_effect(
    "simDist2",
    "{0} similarity at distance 2",
    "Σ_j x_ij sim(m_i, m_j), m_j = (Σ_h x_jh v_h) / x_j+",
    "Elementary, with the means as they are now. Ties to those whose alters resemble ego's alters.",
    constants=switches(),
    counts=(_around_ego,),
    **_OUTWARD | {"p_range": (1, 1)},
)
def similar_surroundings(s: View, t: Tie) -> float:
    mean, known = _mean_around(s, t.alter)
    return known * s.tallies[0].memo[1] * similarity(s.v, s.tallies[0].memo[0], mean)
