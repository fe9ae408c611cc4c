"""How often an actor gets to change: its rate is the period's rate times exp(Σ parameter value)."""

from typing import Any

import numpy as np

from tiewave.kernels.compiling import inline
from tiewave.saom.effects.definition import ANY_KIND, DIRECTED, ONE_MODE, UNDIRECTED, rate_effect
from tiewave.saom.effects.family import (
    AVERAGE,
    INCOMING,
    MUTUAL,
    OWN_SWITCHES,
    is_on,
    neighbours,
    switches,
    table,
)
from tiewave.saom.effects.position import own_degree
from tiewave.saom.effects.view import View

BY_DEGREE, BY_ATTRIBUTE, TIMES_INDEGREE, TIMES_ATTRIBUTE = OWN_SWITCHES[:4]


@rate_effect(
    "RateX",
    "effect of {0} on rate",
    "v_i",
    "Actors with high values change more often. A behaviour is not centred here.",
    arguments=("attribute",),
    uses=("ego",),
    reach=0,
)
@inline
def raw_attribute(s: View, i: int) -> float:
    return s.v[i] + s.v.offset


for _name, _degree, _symbol, _who, _on in (
    ("out", "outdegree", "x_i+", "Active actors", ()),
    ("in", "indegree", "x_+i", "Popular actors", (INCOMING,)),
    ("recip", "mutual degree", "r_i", "Actors with many mutual ties", (MUTUAL,)),
):
    _shared: dict[str, Any] = {"arguments": ("network",), "kinds": DIRECTED if _on else ANY_KIND, "reach": 0}
    rate_effect(
        f"{_name}Rate",
        f"effect of {_degree} ({{0}}) on rate",
        _symbol,
        f"{_who} change more often.",
        constants=table(lambda d, _: d, *_on),
        **_shared,
    )(own_degree)
    rate_effect(
        f"{_name}RateInv",
        f"effect of inverse {_degree} ({{0}}) on rate",
        f"1 / ({_symbol} + 1)",
        f"{_who} change less often.",
        constants=table(lambda d, _: 1 / (d + 1), *_on),
        **_shared,
    )(own_degree)
    rate_effect(
        f"{_name}RateLog",
        f"effect of log {_degree} ({{0}}) on rate",
        f"log({_symbol} + 1)",
        f"{_who} change more often, by a power of the degree.",
        constants=table(lambda d, _: np.log1p(d), *_on),
        p=1,
        p_range=(1, 1),
        **_shared,
    )(own_degree)


def exposure(s: View, i: int) -> float:
    total = adopters = 0.0
    for j in s.x.out[i]:
        level = np.rint(s.z[j] + s.z.offset) * s.z.known[j]
        adopters += level > 0
        if is_on(s, BY_DEGREE):
            level *= len(neighbours(s, j))
        total += level * raw_attribute(s, j) if is_on(s, BY_ATTRIBUTE) else level
    if adopters < abs(s.p):
        return 0.0
    if s.p < 0:
        total = min(total, -s.p)
    if is_on(s, AVERAGE):
        total /= max(len(s.x.out[i]), 1)
    if is_on(s, TIMES_INDEGREE):
        total *= len(s.x.incoming[i])
    return total * raw_attribute(s, i) if is_on(s, TIMES_ATTRIBUTE) else total


def _diffusion(name: str, title: str, formula: str, meaning: str, kinds: tuple[str, ...], *on: int) -> None:
    with_attribute = BY_ATTRIBUTE in on or TIMES_ATTRIBUTE in on
    weighted = BY_ATTRIBUTE in on or BY_DEGREE in on
    rate_effect(
        name,
        f"{title} ({{0}}) on rate",
        formula,
        meaning,
        arguments=("network", "attribute") if with_attribute else ("network",),
        uses=("ego",) if with_attribute else (),
        kinds=kinds,
        of_behaviour=True,
        p=0,
        p_range=(0 if weighted else -10_000, 10_000),
        constants=switches(*on),
        reach=1,
    )(exposure)


_diffusion(
    "avExposure",
    "average exposure",
    "Σ_j x_ij z_j / x_i+",
    "Adopting sooner the larger the share of alters who have.",
    ONE_MODE,
    AVERAGE,
)
_diffusion("totExposure", "total exposure", "Σ_j x_ij z_j", "Adopting sooner the more alters have.", ONE_MODE)
_diffusion(
    "susceptAvIn",
    "susceptibility by indegree",
    "x_+i Σ_j x_ij z_j / x_i+",
    "Popular actors respond more to exposure.",
    DIRECTED,
    AVERAGE,
    TIMES_INDEGREE,
)
_diffusion(
    "susceptAvCovar",
    "susceptibility by {1}",
    "v_i Σ_j x_ij z_j / x_i+",
    "Actors with high values respond more to exposure.",
    ONE_MODE,
    AVERAGE,
    TIMES_ATTRIBUTE,
)
_diffusion(
    "infectIn",
    "infection by indegree",
    "Σ_j x_ij z_j x_+j",
    "Popular adopters are more contagious.",
    DIRECTED,
    BY_DEGREE,
    INCOMING,
)
_diffusion(
    "infectOut",
    "infection by outdegree",
    "Σ_j x_ij z_j x_j+",
    "Active adopters are more contagious.",
    DIRECTED,
    BY_DEGREE,
)
_diffusion(
    "infectDeg",
    "infection by degree",
    "Σ_j x_ij z_j x_j+",
    "Adopters with many ties are more contagious.",
    UNDIRECTED,
    BY_DEGREE,
)
_diffusion(
    "infectCovar",
    "infection by {1}",
    "Σ_j x_ij z_j v_j",
    "Adopters with high values are more contagious.",
    ONE_MODE,
    BY_ATTRIBUTE,
)
