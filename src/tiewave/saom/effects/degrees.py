"""Popularity, activity and assortativity: effects of the degrees of alter and ego."""

from typing import Any

import numpy as np

from tiewave.kernels.compiling import inline
from tiewave.saom.effects.definition import (
    ANY_KIND,
    DIRECTED,
    FROM_ALTER,
    UNDIRECTED,
    network_effect,
)
from tiewave.saom.effects.family import (
    INCOMING,
    OWN_SWITCHES,
    is_on,
    look_up,
    mutual_degree,
    neighbours,
    root,
    step_up,
    table,
)
from tiewave.saom.effects.view import Tally, Tie, View

OF_EGO = OWN_SWITCHES[0]
_ONLY_ONE: dict[str, Any] = {"p": 1, "p_range": (1, 1)}  # so that RSiena's default may be written out
_ROOT: dict[str, Any] = {"p": 1, "p_range": (1, 2)}


@inline
def indegree_with_tie(s: View, t: Tie) -> int:
    return len(s.x.incoming[t.alter]) + 1 - t.exists


@inline
def other_ties(s: View, t: Tie) -> int:
    return len(s.x.out[t.ego]) - t.exists


def alter_indegree(s: View, t: Tie) -> float:
    return look_up(s, indegree_with_tie(s, t))


def unaffected_degree(s: View, t: Tie) -> float:
    """For a degree, of the alter or OF_EGO, that the tie is no part of."""
    return look_up(s, len(neighbours(s, t.ego if is_on(s, OF_EGO) else t.alter)))


def _ego_degree_at_start(s: View, t: Tie) -> float:
    return look_up(s, len((s.start.incoming if is_on(s, INCOMING) else s.start.out)[t.ego]))


@inline
def _activity_gain(s: View, others: int) -> float:
    return look_up(s, others + 1) + others * step_up(s, others)


@inline
def outdegree_activity(s: View, t: Tie) -> float:
    """For the outdegree times a table of it. Both values are the same for all alters, which is quick."""
    degree = len(s.x.out[t.ego])
    of_own_tie, of_new_tie = _activity_gain(s, degree - 1), _activity_gain(s, degree)
    return of_own_tie if t.exists else of_new_tie


def _degree_family(suffix: str, label: str, shown: str, remark: str, form: Any) -> None:
    """Popularity and activity by in- and outdegree, with form(degrees, mean degree) for the degree."""

    def of(side: str, *on: int) -> Any:
        return table(lambda d, setting: form(d, setting.x.mean_degree(side)), *on)

    network_effect(
        f"inPop{suffix}",
        f"indegree popularity{label}",
        "Σ_j x_ij " + shown.format("x_+j"),
        f"Popular alters attract more ties{remark}.",
        reads=("x.in",),
        constants=of("in"),
    )(alter_indegree)
    network_effect(
        f"outPop{suffix}",
        f"outdegree popularity{label}",
        "Σ_j x_ij " + shown.format("x_j+"),
        f"Active alters attract more ties{remark}.",
        kinds=DIRECTED,
        reads=("x.out",),
        constants=of("out"),
        **_ONLY_ONE,
    )(unaffected_degree)
    network_effect(
        f"inAct{suffix}",
        f"indegree activity{label}",
        "x_i+ " + shown.format("x_+i"),
        f"Popular actors send more ties{remark}.",
        kinds=DIRECTED,
        reads=(),
        constants=of("in", INCOMING, OF_EGO),
        turnover_weight=_ego_degree_at_start,
        **_ONLY_ONE,
    )(unaffected_degree)
    network_effect(
        f"outAct{suffix}",
        f"outdegree activity{label}",
        "x_i+ " + shown.format("x_i+"),
        f"Active actors send yet more ties{remark}.",
        reads=(),
        constants=of("out", OF_EGO),
        weight=unaffected_degree,
        turnover_weight=_ego_degree_at_start,
        **_ONLY_ONE,
    )(outdegree_activity)


_degree_family("", "", "{}", "", lambda d, mean: d)
_degree_family("Sqrt", " (sqrt)", "√{}", ", with diminishing returns", lambda d, mean: np.sqrt(d))
_degree_family(".c", " (centred)", "({} - mean)", "; the mean degree is subtracted", lambda d, mean: d - mean)


def _both_degrees(s: View, t: Tie) -> float:
    return look_up(s, len(s.x.out[t.ego])) + look_up(s, len(s.x.out[t.alter]))


_BOTH: dict[str, Any] = {"kinds": UNDIRECTED, "reads": ("x.in",), "weight": _both_degrees}


@network_effect(
    "degPlus",
    "degree activity plus popularity",
    "Σ_j x_ij (x_i+^(1/p) + x_j+^(1/p))",
    "Ties go to and come from actors of high degree.",
    constants=table(root),
    **_ROOT,
    **_BOTH,
)
@network_effect(
    "degPlus.c",
    "degree activity plus popularity (centred)",
    "Σ_j x_ij (x_i+ + x_j+ - 2 mean)",
    "Ties go to and come from actors of high degree; the mean degree is subtracted.",
    constants=table(lambda d, setting: d - setting.x.mean_degree("out")),
    **_ONLY_ONE,
    **_BOTH,
)
def degree_sum(s: View, t: Tie) -> float:
    return outdegree_activity(s, t) + look_up(s, indegree_with_tie(s, t))


@inline
def _alter_part(s: View, t: Tie) -> float:
    return look_up(s, indegree_with_tie(s, t) if is_on(s, INCOMING) else len(s.x.out[t.alter]))


def _sum_over_alters(s: View, i: int, tally: Tally) -> None:
    total = 0.0
    for j in s.x.out[i]:
        total += look_up(s, len(neighbours(s, j)))
    tally.memo[0] = total


def _outdegree_times_alter(s: View, t: Tie) -> float:
    return look_up(s, len(s.x.out[t.ego])) * _alter_part(s, t)


def outdegree_assortativity(s: View, t: Tie) -> float:
    others, alter = other_ties(s, t), _alter_part(s, t)
    return look_up(s, others + 1) * alter + step_up(s, others) * (s.tallies[0].memo[0] - t.exists * alter)


def indegree_assortativity(s: View, t: Tie) -> float:
    return look_up(s, len(s.x.incoming[t.ego])) * _alter_part(s, t)


for _side, _degree, _word, _on in (("out", "x_j+", "active", ()), ("in", "x_+j", "popular", (INCOMING,))):
    _shared: dict[str, Any] = {
        "p": 2,
        "p_range": (1, 2),
        "constants": table(root, *_on),
        "reads": (f"x.{_side}",),
    }
    network_effect(
        f"out{_side.title()}Ass",
        f"out-{_side} degree assortativity",
        f"Σ_j x_ij (x_i+ {_degree})^(1/p)",
        f"Active actors prefer {_word} alters.",
        kinds=ANY_KIND if _side == "in" else DIRECTED,
        change_counts=(_sum_over_alters,),
        weight=_outdegree_times_alter,
        **_shared,
    )(outdegree_assortativity)
    network_effect(
        f"in{_side.title()}Ass",
        f"in-{_side} degree assortativity",
        f"Σ_j x_ij (x_+i {_degree})^(1/p)",
        f"Popular actors prefer {_word} alters.",
        kinds=DIRECTED,
        **_shared,
    )(indegree_assortativity)


# Alters with the same in- and outdegree differ in their mutual degree, so each is weighed on its own.
_MUTUAL_POPULARITY: dict[str, Any] = {"kinds": DIRECTED, "counts": (FROM_ALTER,)}


@network_effect(
    "reciPop",
    "mutual degree popularity",
    "Σ_j x_ij r_j",
    "Alters with many mutual ties attract more ties.",
    constants=table(lambda d, _: d),
    **_MUTUAL_POPULARITY,
)
@network_effect(
    "reciPopSqrt",
    "mutual degree popularity (sqrt)",
    "Σ_j x_ij √r_j",
    "Alters with many mutual ties attract more ties, with diminishing returns.",
    constants=table(lambda d, _: np.sqrt(d)),
    **_MUTUAL_POPULARITY,
)
def alter_mutual_degree(s: View, t: Tie) -> float:
    return look_up(s, mutual_degree(s.x, t.alter) + t.counts[0] * (1 - t.exists))


def _count_mutuals(s: View, i: int, tally: Tally) -> None:
    tally.memo[0] = mutual_degree(s.x, i)


def _ego_mutuals(s: View, t: Tie) -> float:
    return look_up(s, s.tallies[1].memo[0])


@network_effect(
    "reciAct",
    "mutual degree activity",
    "x_i+ r_i^(1/p)",
    "Actors with many mutual ties send more ties.",
    kinds=DIRECTED,
    counts=(FROM_ALTER, _count_mutuals),
    reads=(),
    constants=table(root),
    weight=_ego_mutuals,
    reach=0,
    **_ROOT,
)
def ego_mutual_degree(s: View, t: Tie) -> float:
    mutuals = s.tallies[1].memo[0] - t.exists * t.counts[0]
    return look_up(s, mutuals) + t.counts[0] * (other_ties(s, t) + 1) * step_up(s, mutuals)
