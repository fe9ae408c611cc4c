"""How ties in x depend on another network w."""

from typing import Any

from tiewave.saom.effects.basic import first_count
from tiewave.saom.effects.definition import DIRECTED, ONE_MODE, Path, network_effect
from tiewave.saom.effects.tables import mean_degree, table
from tiewave.saom.effects.view import Tie, View

_W: dict[str, Any] = {"arguments": ("network",), "reads": ()}

network_effect("crprod", "{0}", "", "", counts=(Path("w.out"),), same_alters=True, **_W)(first_count)
network_effect(
    "crprodRecip",
    "reciprocity with {0}",
    "",
    "",
    counts=(Path("w.in"),),
    kinds=ONE_MODE,
    other_kinds=DIRECTED,
    **_W,
)(first_count)
network_effect("from", "from {0} agreement", "", "", counts=(Path("w.out", "w.in"),), kinds=ONE_MODE, **_W)(
    first_count
)
network_effect(
    "to", "{0} to agreement", "", "", counts=(Path("w.out", "x.out"),), other_kinds=ONE_MODE, **_W
)(first_count)


@network_effect(
    "inPopIntn",
    "indegree {0} popularity",
    "",
    "",
    arguments=("network",),
    reads=("w.in",),
    same_alters=True,
    p=2,
    p_range=(1, 2),
    constants=table(lambda d, s: d ** (1 / s.p) - mean_degree(s.w, "in") ** (1 / s.p)),
)
def other_indegree(s: View, t: Tie) -> float:
    return s.constants[len(s.w.incoming[t.alter])]
