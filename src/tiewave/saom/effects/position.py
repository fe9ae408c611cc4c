"""How a behaviour depends on an actor's own position and attributes."""

from tiewave.saom.effects.definition import DIRECTED, behaviour_effect
from tiewave.saom.effects.view import View


@behaviour_effect(
    "indeg",
    "indegree ({0})",
    "z_i x_+i",
    "Popular actors tend to high values.",
    arguments=("network",),
    kinds=DIRECTED,
)
def indegree(s: View, i: int, z: float) -> float:
    return z * len(s.x.incoming[i])


@behaviour_effect(
    "outdeg", "outdegree ({0})", "z_i x_i+", "Active actors tend to high values.", arguments=("network",)
)
def outdegree(s: View, i: int, z: float) -> float:
    return z * len(s.x.out[i])


@behaviour_effect(
    "effFrom",
    "effect from {0}",
    "z_i v_i",
    "The main effect of an attribute.",
    arguments=("attribute",),
    uses=("ego",),
)
def effect_from(s: View, i: int, z: float) -> float:
    return z * s.v[i]
