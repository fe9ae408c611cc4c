"""Terms that sum a function of the number of shared partners over ties, non-ties or all pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tiewave.ergm.state import Term, add_step, common, few_words, has, lowest_bit
from tiewave.ergm.terms.arguments import choice, either, flag, real, wholes, written
from tiewave.ergm.terms.context import Context
from tiewave.ergm.terms.degrees import geometric
from tiewave.ergm.terms.registry import ANY, DIRECTED, ONE_MODE, TWO_MODE, Statistic, term
from tiewave.errors import FormulaError

# k is a partner of (i, j) if it is on the first side of i and on the second side of j.
_SIDES = {
    "OTP": ("out", "in"),
    "ITP": ("in", "out"),
    "OSP": ("out", "out"),
    "ISP": ("in", "in"),
    "RTP": ("mutual", "mutual"),
}


def _partners(term: Term, i: int, j: int) -> None:
    """A pair has the weight `tied` or `untied`. With `option`, only a returned tie makes partners."""
    if term.tied != term.untied:
        leg = term.legs[0]
        count = common(leg.own, i, leg.other, j)
        for k in range(term.width):
            term.out[k] += (term.tied - term.untied) * term.values[count * term.width + k]
    if term.option and not has(term.outgoing, j, i):
        return
    for leg in term.legs:
        u, v = (j, i) if leg.flipped else (i, j)
        if term.untied == 0 and few_words(leg.opposite, v):
            words = leg.ties.words
            for k in range(words):
                word = leg.ties.bits[u * words + k] & leg.opposite.bits[v * words + k]
                while word:
                    add_step(term, 0, common(leg.own, u, leg.other, 64 * k + lowest_bit(word)), term.tied)
                    word &= word - 1
            continue
        for h in leg.opposite.rows[v]:
            weight = term.tied if has(leg.ties, u, h) else term.untied
            if weight != 0 and h != u:
                add_step(term, 0, common(leg.own, u, leg.other, h), weight)


def _matching_partners(term: Term, i: int, j: int) -> None:
    """`first` is each actor's level, and `second` the column for it."""
    u, v = (j, i) if term.option == 2 else (i, j)
    if term.first[u] >= 0:
        for h in term.outgoing.rows[v]:
            if term.first[h] == term.first[u]:
                add_step(term, term.second[u], common(term.outgoing, u, term.outgoing, h), 1.0)


def _matching_ties(term: Term, i: int, j: int) -> None:
    u, v = (j, i) if term.option == 2 else (i, j)
    if term.first[u] >= 0:
        count = 0
        for h in term.outgoing.rows[v]:
            count += term.first[h] == term.first[u]
        add_step(term, term.second[u], count, 1.0)


def _legs(c: Context, kind: str | None) -> list[tuple[str, str, str, bool]]:
    if kind is None:
        return [("out", "out", "out", flipped) for flipped in ([c.mode == 2] if c.mode else [False, True])]
    first, second = _SIDES[kind]
    gains = {"out": [False], "in": [True], "mutual": [False, True]}
    legs = [(first, second, "out", flipped) for flipped in gains[first]]
    return legs + [(second, first, "in", flipped) for flipped in gains[second]]


def _partner_sum(
    c: Context, over: str, kind: str | None, labels: Sequence[str], table: Any, **more: Any
) -> Statistic:
    """The sum of table[shared partners] `over` "esp" (ties), "nsp" (non-ties) or "dsp" (all pairs)."""
    table, nodes = np.asarray(table, float), int(c.nodes(c.mode).sum())
    tied, untied = float(over != "nsp"), float(over != "esp")
    fields = {
        "values": table,
        "width": table.shape[1],
        "tied": tied,
        "untied": untied,
        "option": kind == "RTP",
    }
    empty = untied * table[0] * (nodes * (nodes - 1) // (1 if kind else 2))
    hints: dict[str, Any] = {"closing": over != "dsp", "returning": kind == "RTP"}
    return Statistic(labels, _partners, fields, empty, legs=_legs(c, kind), **hints, **more)


def _kind(c: Context, kind: Any) -> tuple[str | None, str]:
    """The type of partner, if the network is directed, and the start of the labels."""
    kind = choice("type", kind.upper() if isinstance(kind, str) else kind, list(_SIDES))
    return (kind, f"{c.name}.{kind}") if c.directed else (None, c.name)


@term("b2dsp", "second-mode pairs with shared partners", TWO_MODE)
@term("b1dsp", "first-mode pairs with shared partners", TWO_MODE)
@term("nsp", "non-ties with shared partners", ONE_MODE, "dnsp")
@term("dsp", "pairs with shared partners", ANY, "ddsp")
@term("esp", "ties with shared partners", ONE_MODE, "desp")
def shared(c: Context, d: Any, type: Any = "OTP") -> Statistic:
    """The number of ties, pairs or non-ties with exactly `d` shared partners. If directed, pairs are ordered
    and k is a partner of (i, j) if i→k→j (`type="OTP"`), j→k→i (`"ITP"`), i→k←j (`"OSP"`), i←k→j (`"ISP"`) or
    i↔k↔j (`"RTP"`)."""
    (kind, stem), counts = _kind(c, type), wholes("d", d)
    table = np.arange(c.size + 1)[:, None] == counts
    return _partner_sum(c, c.name[-3:], kind, [f"{stem}{count}" for count in counts], table)


@term("gwb2dsp", "geometrically weighted partners of second-mode pairs", TWO_MODE)
@term("gwb1dsp", "geometrically weighted partners of first-mode pairs", TWO_MODE)
@term("gwnsp", "geometrically weighted partners of non-ties", ONE_MODE, "dgwnsp")
@term("gwdsp", "geometrically weighted partners of pairs", ANY, "dgwdsp")
@term("gwesp", "geometrically weighted partners of ties", ONE_MODE, "dgwesp")
def weighted(
    c: Context, decay: Any = None, fixed: Any = False, cutoff: Any = None, type: Any = "OTP"
) -> Statistic:
    """The sum of w(shared partners) over ties, pairs or non-ties, with w as in `gwdegree` and `type` as in
    `esp`. The decay is estimated unless `fixed=TRUE`. No count is cut off, whatever `cutoff` says."""
    (kind, stem), (decay, table, curved) = _kind(c, type), geometric(c, decay, fixed)
    labels = [stem, f"{stem}.decay"] if curved else [f"{stem}.fixed.{written(decay)}"]
    return _partner_sum(c, c.name[-3:], kind, labels, table, decay=decay if curved else None)


@term("cyclicalties", "ties in a cycle of three", ONE_MODE)
@term("transitiveties", "transitive ties", ONE_MODE)
def transitiveties(c: Context, attr: Any = None, levels: Any = None) -> Statistic:
    """The number of ties i→j with a two-path from i to j, or for `cyclicalties` from j to i; with `attr`,
    among actors who share its value."""
    kind = None if not c.directed else "OTP" if c.name == "transitiveties" else "ITP"
    factor = None if attr is None else c.factor(attr, levels)
    label, groups = (f"{c.name}.{factor.name}", factor.codes) if factor else (c.name, None)
    return _partner_sum(c, "esp", kind, [label], np.arange(c.size + 1)[:, None] > 0, groups=groups)


@term("simmelianties", "ties in a mutual triangle", DIRECTED)
def simmelianties(c: Context) -> Statistic:
    """The number of ties that lie in a triad of three mutual pairs."""
    return _partner_sum(c, "esp", None, [c.name], 2 * (np.arange(c.size + 1)[:, None] > 0), reciprocal=True)


@term("b2nodematch", "two-paths within a second-mode category", TWO_MODE)
@term("b1nodematch", "two-paths within a first-mode category", TWO_MODE)
def two_mode_match(
    c: Context,
    attr: Any,
    diff: Any = False,
    keep: Any = None,
    alpha: Any = 1,
    beta: Any = 1,
    levels: Any = None,
) -> Statistic:
    """The number of two-paths between actors of one mode who share a value. `alpha` raises each such pair's
    count to a power; `beta` does so with each tie's count, and halves the sum."""
    factor, diff = c.factor(attr, either(levels, keep), c.mode), flag("diff", diff)
    alpha, beta, counts = real("alpha", alpha, 0), real("beta", beta, 0), np.arange(c.size + 1.0)
    if alpha != 1 and beta != 1:
        raise FormulaError("Give alpha or beta, not both.")
    if alpha != 1:
        kernel, table = _matching_partners, counts**alpha * (counts > 0)
    else:
        kernel, table = _matching_ties, counts * np.maximum(counts - 1, 0) ** beta * (counts > 1) / 2
    fields = {
        "values": table,
        "width": 1,
        "first": factor.codes,
        "second": factor.codes * diff,
        "option": c.mode,
    }
    return Statistic(factor.labels(c.name) if diff else [f"{c.name}.{factor.name}"], kernel, fields)
