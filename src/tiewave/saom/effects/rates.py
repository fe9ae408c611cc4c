"""How often an actor gets to change: its rate is the period's rate times exp(Σ parameter × value)."""

from tiewave.saom.effects.definition import rate_effect
from tiewave.saom.effects.view import View


@rate_effect(
    "RateX",
    "effect of {0} on rate",
    "v_i",
    "Actors with high values change more often. A behaviour is not centred here.",
    arguments=("attribute",),
    uses=("ego",),
    reach=0,
)
def attribute_rate(s: View, i: int) -> float:
    return s.v[i] + s.v.offset


@rate_effect(
    "outRate",
    "effect of outdegree ({0}) on rate",
    "x_i+",
    "Active actors change more often.",
    arguments=("network",),
    reach=0,
)
def outdegree_rate(s: View, i: int) -> float:
    return float(len(s.x.out[i]))


@rate_effect(
    "inRate",
    "effect of indegree ({0}) on rate",
    "x_+i",
    "Popular actors change more often.",
    arguments=("network",),
    kinds=("directed",),
    reach=0,
)
def indegree_rate(s: View, i: int) -> float:
    return float(len(s.x.incoming[i]))


@rate_effect(
    "avExposure",
    "average exposure ({0}) on rate",
    "Σ_j x_ij z_j / x_i+",
    "Adopting sooner the more of one's alters have.",
    arguments=("network",),
    kinds=("directed", "undirected"),
    reach=1,
)
def exposure(s: View, i: int) -> float:
    total = 0.0
    for j in s.x.out[i]:
        total += s.z[j] + s.z.offset
    return total / max(len(s.x.out[i]), 1)
