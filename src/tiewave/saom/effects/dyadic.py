"""Effects of a dyadic covariate w."""

from typing import Any

from tiewave.kernels.compiling import inline
from tiewave.saom.effects.counting import both_counts, first_count
from tiewave.saom.effects.definition import DIRECTED, FROM_ALTER, ONE_MODE, network_effect
from tiewave.saom.effects.family import INCOMING, neighbours, switches
from tiewave.saom.effects.view import Dyadic, Tally, Tie, View, add

_OF_PAIR: dict[str, Any] = {"arguments": ("dyad",), "reads": ()}
_AS_GIVEN: dict[str, Any] = _OF_PAIR | {"kinds": ONE_MODE, "uncentred": lambda w: w}


@inline
def _add_row(dyad: Dyadic, i: int, tally: Tally) -> None:
    row, values = dyad.out[i], dyad.values + dyad.starts[i]
    for k in range(len(row)):
        add(tally, row[k], values[k])


def _ego_row(s: View, i: int, tally: Tally) -> None:
    _add_row(s.dyad, i, tally)


@network_effect(
    "X",
    "{0}",
    "Σ_j x_ij (w_ij - mean)",
    "Ties where the covariate is high.",
    counts=(_ego_row,),
    reach=0,
    by_pair=True,
    **_OF_PAIR,
)
def centred_covariate(s: View, t: Tie) -> float:
    return t.counts[0] - s.dyad.mean


@network_effect(
    "XRecip",
    "{0} x reciprocity",
    "Σ_j x_ij x_ji (w_ij - mean)",
    "Returning ties where the covariate is high.",
    kinds=DIRECTED,
    counts=(_ego_row, FROM_ALTER),
    reach=0,
    **_OF_PAIR,
)
def covariate_returned(s: View, t: Tie) -> float:
    return (t.counts[0] - s.dyad.mean) * t.counts[1]


# The covariate's own two-paths never change, so they are multiplied out once.
for _name, _title, _paths, _meaning, _product in (
    ("WWX", "closure of {0}", "w_ih w_hj", "close two-paths of the covariate", lambda w: w @ w),
    ("cyWWX", "cyclic closure of {0}", "w_hi w_jh", "close cycles of the covariate", lambda w: w.T @ w.T),
    (
        "InWWX",
        "shared incoming {0}",
        "w_hi w_hj",
        "join actors with the same sources in the covariate",
        lambda w: w.T @ w,
    ),
    (
        "OutWWX",
        "shared outgoing {0}",
        "w_ih w_jh",
        "join actors with the same targets in the covariate",
        lambda w: w @ w.T,
    ),
):
    network_effect(
        _name,
        _title,
        f"Σ_jh x_ij {_paths}",
        f"Ties that {_meaning}.",
        counts=(_ego_row,),
        reach=0,
        by_pair=True,
        **_AS_GIVEN | {"uncentred": _product},
    )(first_count)


def _covariate_then_tie(s: View, i: int, tally: Tally) -> None:
    row, values = s.dyad.out[i], s.dyad.values + s.dyad.starts[i]
    for k in range(len(row)):
        for j in neighbours(s, row[k]):
            add(tally, j, values[k])


def _rows_of_alters(s: View, i: int, tally: Tally) -> None:
    for h in s.x.out[i]:
        _add_row(s.dyad, h, tally)


def _columns_of_alters(s: View, i: int, tally: Tally) -> None:
    for h in s.x.out[i]:
        _add_row(s.dyad_in, h, tally)


network_effect(
    "WXX",
    "closure of {0} then tie",
    "Σ_j x_ij Σ_h w_ih x_hj",
    "Elementary. Ties to the alters of those close to ego in the covariate.",
    counts=(_covariate_then_tie,),
    constants=switches(),
    **_AS_GIVEN,
)(first_count)
network_effect(
    "XXW",
    "two-paths weighted by {0}",
    "Σ_jh x_ij x_jh w_ih",
    "Ties to those who name actors close to ego in the covariate.",
    counts=(_covariate_then_tie,),
    constants=switches(INCOMING),
    **_AS_GIVEN,
)(first_count)
network_effect(
    "XWX",
    "closure of tie then {0}",
    "Σ_jh x_ij x_ih w_hj",
    "Having alters who are close to each other in the covariate.",
    counts=(_rows_of_alters,),
    change_counts=(_columns_of_alters,),
    weight=first_count,
    reach=0,
    **_AS_GIVEN,
)(both_counts)
network_effect(
    "XWX1",
    "closure of tie then {0} (closing)",
    "Σ_j x_ij Σ_h x_ih w_hj",
    "Elementary. The part of XWX where the tie goes to the receiver in the covariate.",
    counts=(_rows_of_alters,),
    reach=0,
    **_AS_GIVEN,
)(first_count)
network_effect(
    "XWX2",
    "closure of tie then {0} (two-in-stars)",
    "Σ_j x_ij Σ_h x_ih w_jh",
    "Elementary. The part of XWX where the tie goes to the sender in the covariate.",
    counts=(_columns_of_alters,),
    reach=0,
    **_AS_GIVEN,
)(first_count)
