"""Selection on the attributes of ego and alter."""

from typing import Any

from tiewave.saom.effects.definition import ONE_MODE, network_effect
from tiewave.saom.effects.view import Tie, View, similarity

OF_EGO: dict[str, Any] = {"arguments": ("attribute",), "uses": ("ego",), "reads": ()}
OF_ALTER: dict[str, Any] = {"arguments": ("attribute",), "uses": ("alter",), "reads": ("v",)}
OF_BOTH: dict[str, Any] = OF_ALTER | {"uses": ("ego", "alter"), "kinds": ONE_MODE}


@network_effect("egoX", "{0} ego", "v_i Σ_j x_ij", "Actors with high values send more ties.", **OF_EGO)
def ego(s: View, t: Tie) -> float:
    return s.v[t.ego]


@network_effect("altX", "{0} alter", "Σ_j x_ij v_j", "Alters with high values receive more ties.", **OF_ALTER)
def alter(s: View, t: Tie) -> float:
    return s.v_alter[t.alter]


@network_effect("simX", "{0} similarity", "Σ_j x_ij sim_ij", "Ties to alters with similar values.", **OF_BOTH)
def similar(s: View, t: Tie) -> float:
    return similarity(s.v, s.v[t.ego], s.v[t.alter])


@network_effect(
    "sameX",
    "same {0}",
    "Σ_j x_ij [v_i = v_j]",
    "Ties to alters with the same value.",
    categorical=True,
    **OF_BOTH,
)
def same(s: View, t: Tie) -> float:
    return 1.0 if s.v[t.ego] == s.v[t.alter] else 0.0


@network_effect(
    "egoSqX", "{0} squared ego", "v_i² Σ_j x_ij", "Actors with extreme values send more ties.", **OF_EGO
)
def ego_squared(s: View, t: Tie) -> float:
    return s.v[t.ego] ** 2


@network_effect(
    "altSqX",
    "{0} squared alter",
    "Σ_j x_ij v_j²",
    "Alters with extreme values receive more ties.",
    **OF_ALTER,
)
def alter_squared(s: View, t: Tie) -> float:
    return s.v_alter[t.alter] ** 2


@network_effect(
    "egoXaltX",
    "{0} ego x alter",
    "Σ_j x_ij v_i v_j",
    "Actors with high values prefer alters with high values.",
    **OF_BOTH,
)
def product(s: View, t: Tie) -> float:
    return s.v[t.ego] * s.v[t.alter]


@network_effect(
    "diffX",
    "{0} difference",
    "Σ_j x_ij (v_j - v_i)",
    "Ties to alters with higher values than one's own.",
    **OF_BOTH,
)
def difference(s: View, t: Tie) -> float:
    return s.v[t.alter] - s.v[t.ego]


@network_effect(
    "absDiffX",
    "{0} absolute difference",
    "Σ_j x_ij |v_j - v_i|",
    "Ties to alters with distant values.",
    **OF_BOTH,
)
def absolute_difference(s: View, t: Tie) -> float:
    return abs(s.v[t.alter] - s.v[t.ego])
