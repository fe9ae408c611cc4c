"""Effects that nearly every model has, and the time dummy."""

from typing import Any

from tiewave.saom.effects.counting import first_count
from tiewave.saom.effects.definition import (
    DIRECTED,
    FROM_ALTER,
    behaviour_effect,
    network_effect,
    rate_effect,
)
from tiewave.saom.effects.family import half_if_undirected
from tiewave.saom.effects.view import Tie, View


@network_effect(
    "density",
    "outdegree (density)",
    "Σ_j x_ij",
    "The basic tendency to have ties.",
    reads=(),
    scale=half_if_undirected,
)
def density(s: View, t: Tie) -> float:
    return 1.0


network_effect(
    "recip",
    "reciprocity",
    "Σ_j x_ij x_ji",
    "Returning a tie.",
    kinds=DIRECTED,
    counts=(FROM_ALTER,),
    reads=(),
)(first_count)


@behaviour_effect(
    "linear", "linear shape", "z_i", "The basic drive towards high values.", proportional=True, reach=0
)
def linear(s: View, i: int, z: float) -> float:
    return z


@behaviour_effect(
    "quad", "quadratic shape", "z_i²", "Above 0, a pull to the extremes; below 0, to the middle.", reach=0
)
def quad(s: View, i: int, z: float) -> float:
    return z * z


_DUMMY = ("period", "period {p}", "1 in period p, else 0")
_IN_PERIOD: dict[str, Any] = {"p": 2, "constants": lambda setting: [setting.period == setting.p]}


@network_effect(
    *_DUMMY,
    "A time dummy for a network, as in `period(2):recip`.",
    **_IN_PERIOD,
    reads=(),
    per_ego=lambda view: view.constants[0],
    by_pair=True,
)
def network_period(s: View, t: Tie) -> float:
    return s.constants[0]


@behaviour_effect(
    *_DUMMY, "A time dummy for a behaviour, as in `period(2):quad`.", **_IN_PERIOD, proportional=True, reach=0
)
def behaviour_period(s: View, i: int, z: float) -> float:
    return z * s.constants[0]


@rate_effect(
    *_DUMMY, "A time dummy for a rate effect, as in `rate(period(2):outRate)`.", **_IN_PERIOD, reach=0
)
def rate_period(s: View, i: int) -> float:
    return s.constants[0]
