"""How a behaviour depends on an actor's own position and attributes."""

from typing import Any

from tiewave.kernels.compiling import inline
from tiewave.saom.effects.definition import DIRECTED, ONE_MODE, behaviour_effect
from tiewave.saom.effects.family import INCOMING, MUTUAL, is_on, look_up, mutual_degree, neighbours, table
from tiewave.saom.effects.view import View

_IN_NETWORK: dict[str, Any] = {"arguments": ("network",), "proportional": True, "reach": 0}


@inline
def own_degree(s: View, i: int) -> float:
    """The table's value at actor i's outdegree, or its INCOMING or MUTUAL degree."""
    return look_up(s, mutual_degree(s.x, i) if is_on(s, MUTUAL) else len(neighbours(s, i)))


@behaviour_effect(
    "indeg",
    "indegree ({0})",
    "z_i x_+i",
    "Popular actors tend to high values.",
    kinds=DIRECTED,
    constants=table(lambda d, _: d, INCOMING),
    **_IN_NETWORK,
)
@behaviour_effect(
    "outdeg",
    "outdegree ({0})",
    "z_i x_i+",
    "Active actors tend to high values.",
    constants=table(lambda d, _: d),
    **_IN_NETWORK,
)
@behaviour_effect(
    "recipDeg",
    "mutual degree ({0})",
    "z_i r_i",
    "Actors with many mutual ties tend to high values.",
    kinds=DIRECTED,
    constants=table(lambda d, _: d, MUTUAL),
    **_IN_NETWORK,
)
@behaviour_effect(
    "isolate",
    "in-isolate ({0})",
    "z_i [x_+i = 0]",
    "Actors whom nobody names tend to high values.",
    kinds=ONE_MODE,
    constants=table(lambda d, _: d == 0, INCOMING),
    **_IN_NETWORK,
)
@behaviour_effect(
    "outIsolate",
    "out-isolate ({0})",
    "z_i [x_i+ = 0]",
    "Actors who name nobody tend to high values.",
    constants=table(lambda d, _: d == 0),
    **_IN_NETWORK,
)
def by_degree(s: View, i: int, z: float) -> float:
    return z * own_degree(s, i)


@behaviour_effect(
    "effFrom",
    "effect from {0}",
    "z_i v_i",
    "The main effect of an attribute.",
    arguments=("attribute",),
    uses=("ego",),
    proportional=True,
    reach=0,
)
def effect_from(s: View, i: int, z: float) -> float:
    return z * s.v[i]
