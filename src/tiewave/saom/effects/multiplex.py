"""How ties in x depend on another network w."""

from typing import Any

import numpy as np

from tiewave.saom.effects.counting import (
    THEN_MUTUAL,
    THEN_OTHER,
    both_counts,
    first_count,
    mutual_paths,
    product_of_counts,
    weighted_count,
)
from tiewave.saom.effects.definition import DIRECTED, ONE_MODE, Path, Setting, network_effect
from tiewave.saom.effects.degrees import OF_EGO, unaffected_degree
from tiewave.saom.effects.family import INCOMING, MUTUAL, OTHER, root, table

_LOCAL: dict[str, Any] = {"arguments": ("network",), "reads": ()}
_BOTH_ONE_MODE: dict[str, Any] = _LOCAL | {"kinds": ONE_MODE, "other_kinds": ONE_MODE}
_W_DIRECTED: dict[str, Any] = _BOTH_ONE_MODE | {"other_kinds": DIRECTED}

network_effect(
    "crprod",
    "{0}",
    "Σ_j x_ij w_ij",
    "Ties that run along a tie in the other network.",
    counts=(Path("w.out"),),
    same_alters=True,
    **_LOCAL,
)(first_count)
network_effect(
    "crprodRecip",
    "reciprocity with {0}",
    "Σ_j x_ij w_ji",
    "Returning a tie of the other network.",
    counts=(Path("w.in"),),
    **_W_DIRECTED,
)(first_count)
network_effect(
    "crprodMutual",
    "mutuality with {0}",
    "Σ_j x_ij w_ij w_ji",
    "Ties that run along a mutual tie in the other network.",
    counts=(Path("w.out"), Path("w.in")),
    **_W_DIRECTED,
)(product_of_counts)


def _centred_degree(side: str, *on: int) -> dict[str, Any]:
    def centred(d: Any, setting: Setting) -> Any:
        return root(d, setting) - root(setting.w.mean_degree(side), setting)

    constants = table(centred, OTHER, *on, *([INCOMING] if side == "in" else []))
    reads = () if OF_EGO in on else (f"w.{side}",)
    return {"arguments": ("network",), "p": 2, "p_range": (1, 2), "constants": constants, "reads": reads}


network_effect(
    "inPopIntn",
    "{0} indegree popularity",
    "Σ_j x_ij (w_+j^(1/p) - mean^(1/p))",
    "Ties to alters who are popular in the other network.",
    same_alters=True,
    **_centred_degree("in"),
)(unaffected_degree)
network_effect(
    "outPopIntn",
    "{0} outdegree popularity",
    "Σ_j x_ij (w_j+^(1/p) - mean^(1/p))",
    "Ties to alters who are active in the other network.",
    kinds=ONE_MODE,
    **_centred_degree("out"),
)(unaffected_degree)
network_effect(
    "inActIntn",
    "{0} indegree activity",
    "x_i+ (w_+i^(1/p) - mean^(1/p))",
    "Actors who are popular in the other network send more ties.",
    other_kinds=DIRECTED,
    **_centred_degree("in", OF_EGO),
)(unaffected_degree)
network_effect(
    "outActIntn",
    "{0} outdegree activity",
    "x_i+ (w_i+^(1/p) - mean^(1/p))",
    "Actors who are active in the other network send more ties.",
    **_centred_degree("out", OF_EGO),
)(unaffected_degree)


def _damped(most_p: int, *on: int) -> dict[str, Any]:
    """A count as it is (p=1), its root (p=2), or only whether there is any (p=3)."""
    constants = table(lambda k, setting: np.minimum(k, 1) if setting.p == 3 else root(k, setting), *on)
    return _LOCAL | {"p": 1, "p_range": (1, most_p), "constants": constants}


_ANY_PATH = "With p=3, only whether there is such a path."

network_effect(
    "from",
    "from {0} agreement",
    "Σ_j x_ij (Σ_h w_ih w_jh)^(1/p)",
    "Ties to those who make the same choices in the other network.",
    kinds=ONE_MODE,
    counts=(Path("w.out", "w.in"),),
    **_damped(2),
)(weighted_count)
network_effect(
    "fromMutual",
    "from mutual {0} agreement",
    "Σ_j x_ij (Σ_h w_ih w_hi w_jh w_hj)^(1/p)",
    "Ties to those with the same mutual ties in the other network.",
    kinds=ONE_MODE,
    other_kinds=DIRECTED,
    counts=(mutual_paths,),
    **_damped(2, OTHER, MUTUAL, THEN_OTHER, THEN_MUTUAL),
    reach=1,
)(weighted_count)
network_effect(
    "to",
    "{0} to agreement",
    "Σ_j x_ij (Σ_h w_ih x_hj)^(1/p)",
    f"Elementary. Copying the choices of one's alters in the other network. {_ANY_PATH}",
    other_kinds=ONE_MODE,
    counts=(Path("w.out", "x.out"),),
    **_damped(3),
)(weighted_count)
network_effect(
    "toBack",
    "incoming {0} to agreement",
    "Σ_j x_ij (Σ_h w_hi x_hj)^(1/p)",
    f"Elementary. Copying the choices of one's senders in the other network. {_ANY_PATH}",
    other_kinds=DIRECTED,
    counts=(Path("w.in", "x.out"),),
    **_damped(3),
)(weighted_count)
network_effect(
    "toRecip",
    "mutual {0} to agreement",
    "Σ_j x_ij (Σ_h w_ih w_hi x_hj)^(1/p)",
    f"Elementary. Copying the choices of one's mutual alters in the other network. {_ANY_PATH}",
    other_kinds=DIRECTED,
    counts=(mutual_paths,),
    **_damped(3, OTHER, MUTUAL),
    reach=1,
)(weighted_count)

network_effect(
    "closure",
    "closure of {0}",
    "Σ_jh x_ij w_ih w_hj",
    "Ties that close two-paths of the other network.",
    counts=(Path("w.out", "w.out"),),
    **_BOTH_ONE_MODE,
)(first_count)
network_effect(
    "cyClosure",
    "cyclic closure of {0}",
    "Σ_jh x_ij w_hi w_jh",
    "Ties that close cycles of the other network.",
    counts=(Path("w.in", "w.in"),),
    **_W_DIRECTED,
)(first_count)
network_effect(
    "sharedIn",
    "shared incoming {0}",
    "Σ_jh x_ij w_hi w_hj",
    "Ties to those with the same senders in the other network.",
    counts=(Path("w.in", "w.out"),),
    **_W_DIRECTED,
)(first_count)
network_effect(
    "cl.XWX",
    "XWX closure of {0}",
    "Σ_jh x_ij x_ih w_hj",
    "Having alters who are tied in the other network. The target is twice the sum.",
    counts=(Path("x.out", "w.out"), Path("x.out", "w.in")),
    **_BOTH_ONE_MODE,
)(both_counts)
network_effect(
    "cl.XWX1",
    "XWX closure of {0} (closing)",
    "Σ_j x_ij Σ_h x_ih w_hj",
    "Elementary. Ties to those whom one's alters name in the other network.",
    counts=(Path("x.out", "w.out"),),
    **_W_DIRECTED,
)(first_count)
network_effect(
    "cl.XWX2",
    "XWX closure of {0} (two-in-stars)",
    "Σ_j x_ij Σ_h x_ih w_jh",
    "Elementary. Ties to those who name one's alters in the other network.",
    counts=(Path("x.out", "w.in"),),
    **_W_DIRECTED,
)(first_count)
