"""Terms that sum a function of the degree over the actors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from tiewave.ergm.state import Term, add_step
from tiewave.ergm.terms.arguments import as_list, flag, real, wholes, written
from tiewave.ergm.terms.context import Context, Factor
from tiewave.ergm.terms.registry import (
    DIRECTED,
    TWO_MODE,
    UNDIRECTED,
    Statistic,
    geometric_table,
    term,
)
from tiewave.errors import FormulaError


def _degrees(term: Term, i: int, j: int) -> None:
    if term.first[i] >= 0:
        add_step(term, term.first[i], term.outgoing.rows[i].size, 1.0)
    if term.second[j] >= 0:
        add_step(term, term.second[j], term.incoming.rows[j].size, 1.0)


def _isolates(term: Term, i: int, j: int) -> None:
    for actor in (i, j):
        term.out[0] -= term.outgoing.rows[actor].size + term.incoming.rows[actor].size == 0


def _side(c: Context) -> str:
    """The degree in the term's name: "i", "o", "b1", "b2", or "" for that of an undirected network."""
    stem = c.name.removeprefix("gw")
    return stem[:2] if c.mode else stem[0] if c.directed else ""


def _counts(c: Context) -> NDArray[np.int64]:
    return np.arange(c.size + 1)[:, None]


def degree_sum(
    c: Context, side: str, labels: Sequence[str], table: Any, by: Factor | None = None, **more: Any
) -> Statistic:
    """The sum over actors of table[degree], one set of columns for each level of `by`."""
    table = np.asarray(table, float)
    width = table.shape[1]
    codes = np.where(c.nodes(c.mode), 0, -1) if by is None else by.codes
    columns, nobody = np.where(codes < 0, -1, codes * width), np.full(c.size, -1)
    first, second = nobody if side == "i" else columns, nobody if side == "o" else columns
    empty = np.outer(np.bincount(codes[codes >= 0], minlength=len(labels) // width), table[0]).ravel()
    fields = {"values": table, "width": width, "first": first, "second": second}
    return Statistic(labels, _degrees, fields, empty, **more)


def _counted(
    c: Context, stems: list[str], table: Any, by: Any, homophily: Any, levels: Any, joint: str
) -> Statistic:
    if flag("homophily", homophily):
        factor = c.factor(by, levels)
        labels = [f"{stem}.homophily.{factor.name}" for stem in stems]
        return degree_sum(c, _side(c), labels, table, groups=factor.codes)
    if by is None:
        return degree_sum(c, _side(c), stems, table)
    factor = c.factor(by, levels, c.mode)
    labels = [f"{stem}.{factor.name}{joint}{level}" for level in factor.levels for stem in stems]
    return degree_sum(c, _side(c), labels, table, factor)


@term("b2degree", "second-mode actors of degree", TWO_MODE)
@term("b1degree", "first-mode actors of degree", TWO_MODE)
@term("odegree", "actors of outdegree", DIRECTED)
@term("idegree", "actors of indegree", DIRECTED)
@term("degree", "actors of degree", UNDIRECTED + TWO_MODE)
def degree(c: Context, d: Any, by: Any = None, homophily: Any = False, levels: Any = None) -> Statistic:
    """The number of actors with each degree in `d`: for each level of `by`, or with `homophily` counting only
    the ties within its levels."""
    degrees = wholes("d", d)
    stems = [f"{c.name if by is None else c.name.removesuffix('ree')}{k}" for k in degrees]
    return _counted(c, stems, _counts(c) == degrees, by, homophily, levels, ".")


@term("b2degrange", "second-mode actors in degree range", TWO_MODE)
@term("b1degrange", "first-mode actors in degree range", TWO_MODE)
@term("odegrange", "actors in outdegree range", DIRECTED)
@term("idegrange", "actors in indegree range", DIRECTED)
@term("degrange", "actors in degree range", UNDIRECTED + TWO_MODE)
def degrange(
    c: Context, from_: Any, to: Any = np.inf, by: Any = None, homophily: Any = False, levels: Any = None
) -> Statistic:
    """The number of actors whose degree is at least `from` and below `to`."""
    starts, ends = wholes("from", from_), [real("to", end) for end in as_list(to)]
    if 1 not in (len(starts), len(ends)) and len(starts) != len(ends):
        raise FormulaError("from and to must be equally long, or one of them a single number.")
    low, high = np.broadcast_arrays(starts, ends)
    if (low >= high).any():
        raise FormulaError("from must be below to.")
    stems = [
        f"{_side(c)}deg{a}" + (f"to{b:g}" if b < np.inf else "+") for a, b in zip(low, high, strict=True)
    ]
    return _counted(c, stems, (low <= _counts(c)) & (_counts(c) < high), by, homophily, levels, "")


@term("b2mindegree", "second-mode actors of at least degree", TWO_MODE)
@term("b1mindegree", "first-mode actors of at least degree", TWO_MODE)
def mindegree(c: Context, d: Any) -> Statistic:
    """The number of actors of one mode with at least `d` ties."""
    degrees = wholes("d", d)
    return degree_sum(c, "", [f"{c.name.removesuffix('ree')}{k}" for k in degrees], _counts(c) >= degrees)


@term("b2star", "second-mode stars", TWO_MODE)
@term("b1star", "first-mode stars", TWO_MODE)
@term("ostar", "out-stars", DIRECTED)
@term("istar", "in-stars", DIRECTED)
@term("kstar", "stars", UNDIRECTED + TWO_MODE)
def kstar(c: Context, k: Any, attr: Any = None, levels: Any = None) -> Statistic:
    """The number of sets of `k` ties at one actor; with `attr`, of those whose actors all share its value."""
    sizes = wholes("k", k, 1)
    factor = None if attr is None else c.factor(attr, levels)
    labels = [f"{c.name}{size}" + (f".{factor.name}" if factor else "") for size in sizes]
    table = np.round(comb(_counts(c), sizes))
    return degree_sum(c, _side(c), labels, table, groups=factor.codes if factor else None)


def _per_level(c: Context, table: Any, by: Any, levels: Any) -> Statistic:
    factor = None if by is None else c.factor(by, levels, c.mode)
    labels = [f"{c.name}.{factor.name}{level}" for level in factor.levels] if factor else [c.name]
    return degree_sum(c, "", labels, table, factor)


@term("b2concurrent", "second-mode actors with several ties", TWO_MODE)
@term("b1concurrent", "first-mode actors with several ties", TWO_MODE)
@term("concurrent", "actors with several ties", UNDIRECTED + TWO_MODE)
def concurrent(c: Context, by: Any = None, levels: Any = None) -> Statistic:
    """The number of actors with at least two ties."""
    return _per_level(c, _counts(c) >= 2, by, levels)


@term("concurrentties", "ties beyond an actor's first", UNDIRECTED + TWO_MODE)
def concurrentties(c: Context, by: Any = None, levels: Any = None) -> Statistic:
    """The sum over actors of the number of ties beyond the first."""
    return _per_level(c, np.maximum(_counts(c) - 1, 0), by, levels)


@term("odegree1.5", "outdegree to the power 1.5", DIRECTED)
@term("idegree1.5", "indegree to the power 1.5", DIRECTED)
@term("degree1.5", "degree to the power 1.5", UNDIRECTED + TWO_MODE)
def degree_power(c: Context) -> Statistic:
    """The sum over actors of the degree to the power 1.5."""
    return degree_sum(c, _side(c), [c.name], _counts(c) ** 1.5)


@term("isolates", "isolates")
def isolates(c: Context) -> Statistic:
    """The number of actors without any tie."""
    return Statistic(["isolates"], _isolates, empty=c.size)


def geometric(c: Context, decay: Any, fixed: Any) -> tuple[float, NDArray[np.float64], bool]:
    """A geometrically weighted term's decay, its table, and whether the decay is estimated."""
    curved = not flag("fixed", fixed)
    value = real("decay", 0.5 if decay is None and curved else decay, 0)
    return value, geometric_table(value, c.size)[:, : 1 + curved], curved


@term("gwb2degree", "geometrically weighted second-mode degree", TWO_MODE)
@term("gwb1degree", "geometrically weighted first-mode degree", TWO_MODE)
@term("gwodegree", "geometrically weighted outdegree", DIRECTED)
@term("gwidegree", "geometrically weighted indegree", DIRECTED)
@term("gwdegree", "geometrically weighted degree", UNDIRECTED + TWO_MODE)
def gwdegree(
    c: Context,
    decay: Any = None,
    fixed: Any = False,
    attr: Any = None,
    cutoff: Any = None,
    levels: Any = None,
) -> Statistic:
    """The sum over actors of w(degree), where w(k) = e^a (1 - (1 - e^-a)^k) for the decay a. The decay is
    estimated unless `fixed=TRUE`. No degree is cut off, whatever `cutoff` says."""
    decay, table, curved = geometric(c, decay, fixed)
    stem = c.name.removesuffix("ree")
    if attr is not None:
        if curved:
            raise FormulaError("With attr, the decay cannot be estimated. Add fixed=TRUE.")
        factor = c.factor(attr, levels, c.mode)
        return degree_sum(c, _side(c), factor.labels(stem + written(decay)), table, factor)
    labels = [c.name, f"{c.name}.decay"] if curved else [f"{stem}.fixed.{written(decay)}"]
    return degree_sum(c, _side(c), labels, table, decay=decay if curved else None)


def _alternating_table(decay: float, size: int) -> NDArray[np.float64]:
    """e^a (k - w(k)), and its slope in the decay a."""
    weights, slopes = geometric_table(decay, size).T
    excess = np.arange(size + 1) - weights
    return np.exp(decay) * np.column_stack([excess, excess - slopes])


@term("altkstar", "alternating stars", UNDIRECTED + TWO_MODE)
def altkstar(c: Context, lambda_: Any = 2, fixed: Any = False) -> Statistic:
    """The sum over actors of L^2 ((1 - 1/L)^d - 1 + d/L), for the degree d and L = `lambda`. Unless
    `fixed=TRUE`, the logarithm of L is estimated, as `altkstar.decay`."""
    curved = not flag("fixed", fixed)
    weight = real("lambda", lambda_, 1 if curved else 0.5)
    decay = float(np.log(weight))
    table = _alternating_table(decay, c.size)
    if curved:
        return degree_sum(c, "", [c.name, f"{c.name}.decay"], table, decay=decay, curve=_alternating_table)
    return degree_sum(c, "", [f"altkstar.{written(weight)}"], table[:, :1])
