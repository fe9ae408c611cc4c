"""Tables that an effect looks a degree or a count up in, so that one compiled function serves a family."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tiewave.saom.effects.definition import Setting

if TYPE_CHECKING:
    from tiewave.saom.variables import NetworkVariable

ROOT: dict[str, Any] = {"p": 1, "p_range": (1, 2)}  # the internal parameter p of degree^(1/p)


def table(function: Callable[[Any, Setting], Any]) -> Callable[[Setting], Any]:
    """`constants` whose k-th is function(k, setting), for every degree and count that can arise."""

    def constants(setting: Setting) -> Any:
        most = max(*setting.x.shape, *(setting.w.shape if setting.w else ()))
        return function(np.arange(most + 3.0), setting)

    return constants


def mean_degree(network: "NetworkVariable", side: str) -> float:
    """The mean outdegree ("out") or indegree ("in"), over all waves."""
    return network.density * (network.shape[side == "out"] - (network.kind != "two-mode"))
