"""Selection on the attributes of ego and alter."""

from typing import Any

from tiewave.kernels.compiling import inline
from tiewave.saom.effects.definition import DIRECTED, FROM_ALTER, ONE_MODE, network_effect
from tiewave.saom.effects.view import Tie, View, similarity

OF_EGO: dict[str, Any] = {"arguments": ("attribute",), "uses": ("ego",), "reads": ()}
OF_ALTER: dict[str, Any] = {"arguments": ("attribute",), "uses": ("alter",), "reads": ("v",)}
OF_BOTH: dict[str, Any] = OF_ALTER | {"uses": ("ego", "alter"), "kinds": ONE_MODE}
_IF_RETURNED: dict[str, Any] = OF_BOTH | {"kinds": DIRECTED, "counts": (FROM_ALTER,), "reads": ()}


def _numbers(*numbers: float) -> Any:
    return lambda _: numbers


@network_effect(
    "egoX",
    "{0} ego",
    "v_i Σ_j x_ij",
    "Actors with high values send more ties.",
    per_ego=lambda view: view.v.items,
    by_pair=True,
    **OF_EGO,
)
def ego(s: View, t: Tie) -> float:
    return s.v[t.ego]


@network_effect(
    "egoSqX",
    "{0} squared ego",
    "v_i² Σ_j x_ij",
    "Actors with extreme values send more ties.",
    per_ego=lambda view: view.v.items**2,
    by_pair=True,
    **OF_EGO,
)
def ego_squared(s: View, t: Tie) -> float:
    return s.v[t.ego] ** 2


@network_effect(
    "altX",
    "{0} alter",
    "Σ_j x_ij v_j",
    "Alters with high values receive more ties.",
    by_pair=True,
    **OF_ALTER,
)
def alter(s: View, t: Tie) -> float:
    return s.v_alter[t.alter]


@network_effect(
    "altSqX",
    "{0} squared alter",
    "Σ_j x_ij v_j²",
    "Alters with extreme values receive more ties.",
    by_pair=True,
    **OF_ALTER,
)
def alter_squared(s: View, t: Tie) -> float:
    return s.v_alter[t.alter] ** 2


@network_effect(
    "egoXaltX",
    "{0} ego x alter",
    "Σ_j x_ij v_i v_j",
    "Actors with high values prefer alters with high values.",
    constants=_numbers(1, 0, 0, 0, 1, 0),
    by_pair=True,
    **OF_BOTH,
)
@network_effect(
    "diffX",
    "{0} difference",
    "Σ_j x_ij (v_j - v_i)",
    "Ties to alters with higher values than one's own.",
    constants=_numbers(-1, 1, 0, 0, 0, 1),
    by_pair=True,
    **OF_BOTH,
)
@network_effect(
    "diffSqX",
    "{0} squared difference",
    "Σ_j x_ij (v_j - v_i)²",
    "Ties to alters with distant values; below 0, homophily.",
    constants=_numbers(-1, 1, 0, -1, 1, 0),
    by_pair=True,
    **OF_BOTH,
)
@network_effect(
    "egoDiffX",
    "{0} ego x difference",
    "Σ_j x_ij v_i (v_j - v_i)",
    "Actors with high values prefer alters with yet higher ones.",
    constants=_numbers(1, 0, 0, -1, 1, 0),
    by_pair=True,
    **OF_BOTH,
)
@network_effect(
    "egoPlusAltX",
    "{0} ego plus alter",
    "Σ_j x_ij (v_i + v_j)",
    "High values at either end make a tie likelier.",
    constants=_numbers(1, 1, 0, 0, 0, 1),
    by_pair=True,
    **OF_BOTH,
)
def product_of_sums(s: View, t: Tie) -> float:
    """Two factors, each with a coefficient for v_i, one for v_j and a constant."""
    own, other, c = s.v[t.ego], s.v[t.alter], s.constants
    return (c[0] * own + c[1] * other + c[2]) * (c[3] * own + c[4] * other + c[5])


@network_effect(
    "absDiffX",
    "{0} absolute difference",
    "Σ_j x_ij |v_j - v_i|",
    "Ties to alters with distant values; below 0, homophily.",
    by_pair=True,
    **OF_BOTH,
)
def absolute_difference(s: View, t: Tie) -> float:
    return abs(s.v[t.alter] - s.v[t.ego])


@network_effect(
    "simX",
    "{0} similarity",
    "Σ_j x_ij sim_ij",
    "Ties to alters with similar values.",
    by_pair=True,
    **OF_BOTH,
)
@inline
def similar(s: View, t: Tie) -> float:
    return similarity(s.v, s.v[t.ego], s.v[t.alter])


@network_effect(
    "sameX",
    "same {0}",
    "Σ_j x_ij [v_i = v_j]",
    "Ties to alters with the same value.",
    categorical=True,
    by_pair=True,
    **OF_BOTH,
)
@inline
def same(s: View, t: Tie) -> float:
    return 1.0 if s.v[t.ego] == s.v[t.alter] else 0.0


@network_effect(
    "unequalX",
    "different {0}",
    "Σ_j x_ij [v_i ≠ v_j]",
    "Ties to alters with another value.",
    categorical=True,
    constants=_numbers(1, 0, 1),
    by_pair=True,
    **OF_BOTH,
)
@network_effect(
    "higher",
    "{0} higher than alter's",
    "Σ_j x_ij ([v_i > v_j] + ½ [v_i = v_j])",
    "Ties to alters with lower values than one's own.",
    constants=_numbers(0, 0.5, 1),
    by_pair=True,
    **OF_BOTH,
)
def by_order(s: View, t: Tie) -> float:
    """A number for ego below, level with and above alter."""
    own, other = s.v[t.ego], s.v[t.alter]
    return s.constants[int(own >= other) + int(own > other)]


@network_effect(
    "sameXRecip",
    "same {0} x reciprocity",
    "Σ_j x_ij x_ji [v_i = v_j]",
    "Returning ties to alters with the same value.",
    categorical=True,
    **_IF_RETURNED,
)
def same_returned(s: View, t: Tie) -> float:
    return t.counts[0] * same(s, t)


@network_effect(
    "simRecipX",
    "{0} similarity x reciprocity",
    "Σ_j x_ij x_ji sim_ij",
    "Returning ties to alters with similar values.",
    **_IF_RETURNED,
)
def similar_returned(s: View, t: Tie) -> float:
    return t.counts[0] * similar(s, t)


@network_effect(
    "egoXaltXRecip",
    "{0} ego x alter x reciprocity",
    "Σ_j x_ij x_ji v_i v_j",
    "Actors with high values return the ties of alters with high values.",
    **_IF_RETURNED,
)
def product_returned(s: View, t: Tie) -> float:
    return t.counts[0] * s.v[t.ego] * s.v[t.alter]
