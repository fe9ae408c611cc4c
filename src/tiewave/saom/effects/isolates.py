"""Effects of low degrees: isolates, thresholds and other curves of the outdegree."""

from typing import Any

import numpy as np

from tiewave.kernels.compiling import inline
from tiewave.saom.effects.definition import DIRECTED, ONE_MODE, network_effect
from tiewave.saom.effects.degrees import (
    OF_EGO,
    indegree_with_tie,
    other_ties,
    unaffected_degree,
)
from tiewave.saom.effects.family import INCOMING, look_up, step_up, table
from tiewave.saom.effects.view import Tie, View


def outdegree_curve(s: View, t: Tie) -> float:
    return step_up(s, other_ties(s, t))


def _of_outdegree(s: View, i: int) -> float:
    return look_up(s, len(s.x.out[i]))


def _curve(names: dict[str, int], title: str, formula: str, meaning: str, curve: Any, **fields: Any) -> None:
    """An actor statistic curve(outdegree, p), under each name with its default p."""
    for name, p in names.items():
        constants = table(lambda d, setting: curve(d, setting.p))
        fields.setdefault("p_range", (1, 10_000))
        network_effect(
            name, title, formula, meaning, p=p, reads=(), constants=constants, total=_of_outdegree, **fields
        )(outdegree_curve)


_curve(
    {"outTrunc": 1, "outTrunc2": 5},
    "outdegree up to {p}",
    "min(x_i+, p)",
    "The worth of the first p ties.",
    np.minimum,
)
_curve(
    {"outMore": 1, "outMore2": 1, "outMore3": 1},
    "outdegree above {p}",
    "max(x_i+ - p, 0)",
    "The worth of ties beyond the first p.",
    lambda d, p: np.maximum(d - p, 0),
)
_curve(
    {"outThreshold": 1, "outThreshold2": 1},
    "outdegree exceeds {p}",
    "[x_i+ > p]",
    "Having more than p ties.",
    np.greater,
)
_curve({"outIso": 1}, "out-isolate", "[x_i+ = 0]", "Naming nobody.", lambda d, p: d == 0, p_range=(1, 1))
_curve(
    {"outInv": 1},
    "1/(outdegree + {p})",
    "1 / (x_i+ + p)",
    "Below 0, the first ties are worth most.",
    lambda d, p: 1 / (d + p),
)
_curve(
    {"outSqInv": 1},
    "1/((outdegree + {p})(outdegree + {p} + 1))",
    "1 / ((x_i+ + p)(x_i+ + p + 1))",
    "As outInv, but falling off faster.",
    lambda d, p: 1 / ((d + p) * (d + p + 1)),
)

network_effect(
    "inIsDegree",
    "outdegree of in-isolates",
    "x_i+ [x_+i = 0]",
    "Actors whom nobody names send more ties.",
    kinds=DIRECTED,
    reads=(),
    constants=table(lambda d, _: d == 0, INCOMING, OF_EGO),
)(unaffected_degree)


def _is_isolate(s: View, i: int) -> float:
    return int(len(s.x.out[i]) + len(s.x.incoming[i]) == 0)


@network_effect(
    "isolateNet",
    "network isolate",
    "[x_i+ = x_+i = 0]",
    "Having no tie in either direction.",
    kinds=ONE_MODE,
    reads=(),
    total=_is_isolate,
)
def ends_isolation(s: View, t: Tie) -> float:
    return -int(other_ties(s, t) + len(s.x.incoming[t.ego]) - t.exists * s.x.undirected == 0)


@inline
def _share_of_alter(s: View, t: Tie) -> float:
    """An alter's ties share its value, so that it counts once."""
    degree = indegree_with_tie(s, t)
    return look_up(s, degree) / max(degree, 1)


def _at_least(least: int) -> Any:
    return table(lambda d, _: d >= least)


def reaches_indegree(s: View, t: Tie) -> float:
    return step_up(s, indegree_with_tie(s, t) - 1)


for _name, _least, _title in (
    ("antiInIso", 1, "anti in-isolates"),
    ("antiInIso2", 2, "anti in-near-isolates"),
    ("in2Plus", 2, "indegree at least 2"),
    ("in3Plus", 3, "indegree at least 3"),
):
    network_effect(
        _name,
        _title,
        f"Σ_j [x_+j ≥ {_least}]",
        f"Ties that bring an alter's indegree up to {_least}. The target counts each alter once.",
        reads=("x.in",),
        constants=_at_least(_least),
        weight=_share_of_alter,
    )(reaches_indegree)


def _share_of_silent_alter(s: View, t: Tie) -> float:
    return (len(s.x.out[t.alter]) == 0) / max(indegree_with_tie(s, t), 1)


_ISOLATED_ALTER: dict[str, Any] = {"kinds": DIRECTED, "reads": ("x.in", "x.out")}


@network_effect(
    "antiIso",
    "anti isolates",
    "Σ_j [x_+j ≥ 1, x_j+ = 0]",
    "Ties that keep an alter from being an isolate. The target counts each alter once.",
    weight=_share_of_silent_alter,
    **_ISOLATED_ALTER,
)
@network_effect(
    "isolatePop",
    "isolate popularity",
    "Σ_j x_ij [x_+j = 1, x_j+ = 0]",
    "Ties to alters who have no other tie.",
    **_ISOLATED_ALTER,
)
def to_isolate(s: View, t: Tie) -> float:
    return int(indegree_with_tie(s, t) + len(s.x.out[t.alter]) == 1)
