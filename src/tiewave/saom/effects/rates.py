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
