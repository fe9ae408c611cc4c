"""What `constraints=` may hold."""

from typing import Any

import numpy as np

from tiewave.ergm.terms.arguments import whole
from tiewave.ergm.terms.context import Context
from tiewave.ergm.terms.degrees import degree_sum
from tiewave.ergm.terms.dyadic import nodematch
from tiewave.ergm.terms.registry import ANY, Definition, Statistic


def _violations(
    c: Context, maxout: Any = None, maxin: Any = None, minout: Any = None, minin: Any = None
) -> Statistic:
    """By how many ties the actors break the one bound that is given; if undirected, any bounds the degree."""
    bounds = {"maxout": maxout, "maxin": maxin, "minout": minout, "minin": minin}
    ((name, bound),) = [(name, whole(name, bound)) for name, bound in bounds.items() if bound is not None]
    excess = (np.arange(c.size + 1)[:, None] - bound) * (1 if name.startswith("max") else -1)
    return degree_sum(c, name[3] if c.directed else "", [f"bd({name}={bound})"], np.maximum(excess, 0))


def _blocks(c: Context, attr: Any) -> Statistic:
    return nodematch(c, attr)


CONSTRAINTS = {
    "bd": Definition("bd", "degree bound", ANY, _violations),
    "blockdiag": Definition("blockdiag", "ties within blocks only", ANY, _blocks),
}
INSTEAD = {
    "edges": "add the term edges, which fits the number of ties on average",
    "degrees": "add the term sociality, which fits each degree on average",
    "odegrees": "bound the outdegrees with bd(maxout=), or fit each on average with the term sender",
    "idegrees": "bound the indegrees with bd(maxin=), or fit each on average with the term receiver",
    "blocks": "hold those pairs with the codes 10 and 11 in the data",
    "fixedas": "hold those pairs with the codes 10 and 11 in the data",
}
