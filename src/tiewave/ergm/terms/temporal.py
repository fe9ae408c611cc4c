"""Terms of a TERGM that read earlier waves, or the time. An argument called `lag` says how far back."""

from typing import Any

import numpy as np

from tiewave.ergm.terms.arguments import Expression, choice, compute, flag, real
from tiewave.ergm.terms.context import Context
from tiewave.ergm.terms.dyadic import constant, pairwise
from tiewave.ergm.terms.registry import DIRECTED, Statistic, term
from tiewave.errors import FormulaError

# The covariate is slope * (the earlier tie) + intercept.
_MEMORIES = {"stability": (2, -1), "autoregression": (1, 0), "innovation": (-1, 1), "loss": (-1, 0)}


@term("memory", "memory")
def memory(c: Context, type: Any = "stability", lag: Any = 1) -> Statistic:
    """The sum over ties of a function of p, the same pair's tie `lag` waves before: 2p - 1 for
    `"stability"`, p for `"autoregression"`, 1 - p for `"innovation"` and -p for `"loss"`."""
    slope, intercept = _MEMORIES[choice("type", type, list(_MEMORIES))]
    return pairwise(f"memory.{type}.lag{lag:g}", c.wave.lagged[lag], slope, intercept)


@term("delrecip", "delayed reciprocity", DIRECTED, backward=True)
def delrecip(c: Context, mutuality: Any = False, lag: Any = 1) -> Statistic:
    """The sum over ties of p, the reverse tie `lag` waves before; with `mutuality`, of 2p - 1."""
    mutuality = flag("mutuality", mutuality)
    label = f"delrecip{'.mutuality' * mutuality}.lag{lag:g}"
    return pairwise(
        label, c.wave.lagged[lag].T.tocsr(), *_MEMORIES["stability" if mutuality else "autoregression"]
    )


@term("timecov", "time")
def timecov(
    c: Context, x: Any = None, minimum: Any = 1, maximum: Any = None, transform: Any = None
) -> Statistic:
    """The number of ties times t, the wave's number from 1, inside the window from `minimum` to
    `maximum`, and 0 outside. `transform=function(t) t^2`, or `~t^2`, puts a function of t in its place,
    and `x` multiplies by a dyadic covariate."""
    time, low = c.wave.frame.wave + 1.0, real("minimum", minimum)
    high = np.inf if maximum is None else real("maximum", maximum, low)
    parts = ["timecov", x, f"{low:g}to{high:g}" if high < np.inf else f"{low:g}+" * (low != 1)]
    value = time
    if transform is not None:
        if not isinstance(transform, Expression):
            raise FormulaError(
                "Write transform as an expression of t, such as transform=~t^2 or transform=~1."
            )
        names = [transform.left.text if transform.left else "t"]
        result = compute(transform.node, lambda name: choice("name", name, names) and time)
        value = real("transform", float(np.squeeze(result)))
        parts.append(transform.node.text)
    label, value = ".".join(str(part) for part in parts if part), value if low <= time <= high else 0.0
    return constant(label, value) if x is None else pairwise(label, c.covariate(x), value)
