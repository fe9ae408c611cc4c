"""Popularity and activity: effects of the degrees of alter and ego."""

import numpy as np

from tiewave.saom.effects.definition import DIRECTED, network_effect
from tiewave.saom.effects.tables import table
from tiewave.saom.effects.view import Tie, View


@network_effect(
    "inPop",
    "indegree popularity",
    "Σ_j x_ij x_+j",
    "Popular alters attract more ties.",
    reads=("x.in",),
    constants=table(lambda d, _: d),
)
@network_effect(
    "inPopSqrt",
    "indegree popularity (sqrt)",
    "Σ_j x_ij √x_+j",
    "Popular alters attract more ties, with diminishing returns.",
    reads=("x.in",),
    constants=table(lambda d, _: np.sqrt(d)),
)
def alter_indegree(s: View, t: Tie) -> float:
    return s.constants[len(s.x.incoming[t.alter]) + 1 - t.exists]


@network_effect(
    "outPop",
    "outdegree popularity",
    "Σ_j x_ij x_j+",
    "Active alters attract more ties.",
    kinds=DIRECTED,
    reads=("x.out",),
    constants=table(lambda d, _: d),
    p=1,
    p_range=(1, 1),
)
@network_effect(
    "outPopSqrt",
    "outdegree popularity (sqrt)",
    "Σ_j x_ij √x_j+",
    "Active alters attract more ties, with diminishing returns.",
    kinds=DIRECTED,
    reads=("x.out",),
    constants=table(lambda d, _: np.sqrt(d)),
    p=1,
    p_range=(1, 1),
)
def alter_outdegree(s: View, t: Tie) -> float:
    return s.constants[len(s.x.out[t.alter])]


def _share_per_tie(s: View, t: Tie) -> float:
    degree = len(s.x.out[t.ego])
    return s.constants[degree] / max(degree, 1)


def _share_at_start(s: View, t: Tie) -> float:
    degree = len(s.start.out[t.ego])
    return s.constants[degree] / max(degree, 1)


@network_effect(
    "outAct",
    "outdegree activity",
    "x_i+²",
    "Active actors send yet more ties.",
    reads=(),
    constants=table(lambda d, _: d * d),
    weight=_share_per_tie,
    new_weight=_share_at_start,
)
@network_effect(
    "outActSqrt",
    "outdegree activity (sqrt)",
    "x_i+^1.5",
    "Active actors send yet more ties, with diminishing returns.",
    reads=(),
    constants=table(lambda d, _: d**1.5),
    weight=_share_per_tie,
)
def ego_outdegree(s: View, t: Tie) -> float:
    others = len(s.x.out[t.ego]) - t.exists
    return s.constants[others + 1] - s.constants[others]
