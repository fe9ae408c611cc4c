"""Counts of small subgraphs: mutual pairs, paths, triangles, cycles and the triad census."""

from collections.abc import Sequence
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np

from tiewave.ergm.state import Term, common, has
from tiewave.ergm.terms.arguments import as_list, either, flag, select, wholes
from tiewave.ergm.terms.context import Context
from tiewave.ergm.terms.degrees import degree_sum
from tiewave.ergm.terms.registry import ANY, DIRECTED, ONE_MODE, UNDIRECTED, Statistic, term
from tiewave.errors import FormulaError
from tiewave.inference.structure import TRIADS
from tiewave.limits import MAX_CYCLE_LENGTH

_UNDIRECTED_TRIADS = {"0": "003", "1": "102", "2": "201", "3": "300"}
_TRAILS = ("RRR", "RRL", "LRR", "LRL")
_ARCS = ("ih", "hi", "jh", "hj", "ji", "ij")  # the bits of a triad's code


def _reciprocity(term: Term, i: int, j: int) -> None:
    term.out[term.first[i]] = term.tied if has(term.outgoing, j, i) else term.untied


def _mutual_ends(term: Term, i: int, j: int) -> None:
    for column in (term.first[i], term.first[j]):
        term.out[max(column, 0)] += column >= 0 and has(term.outgoing, j, i)


def _two_paths(term: Term, i: int, j: int) -> None:
    term.out[0] = term.incoming.rows[i].size + term.outgoing.rows[j].size - 2 * has(term.outgoing, j, i)


def _triangles(term: Term, i: int, j: int) -> None:
    for leg in term.legs:
        term.out[term.first[i]] += common(leg.own, i, leg.other, j)


def _three_trails(term: Term, i: int, j: int) -> None:
    rows = term.outgoing.rows
    count = rows[i].size * rows[j].size
    for end in (i, j):
        for h in rows[end]:
            count += rows[h].size - 1
    term.out[0] = count


def _directed_trails(term: Term, i: int, j: int) -> None:
    """A trail's middle tie points right. The first tie enters its sender (R) or leaves it (L); the last
    leaves its receiver (R) or enters it (L). `first` has each column's two turns, as bits set for L."""
    out, into = term.outgoing.rows, term.incoming.rows
    for k in range(term.width):
        early, late = term.first[k] >> 1, term.first[k] & 1
        before, after = out if early else into, into if late else out
        count = before[i].size * after[j].size - (term.first[k] == 0 and has(term.outgoing, j, i))
        for h in out[i if early else j]:
            count += after[h].size - late
        for h in into[j if late else i]:
            count += before[h].size - early
        term.out[k] = count


def _cycles(term: Term, i: int, j: int) -> None:
    """Walk the paths from j, depth first. first[length] is that cycle's column, and `second` is scratch."""
    path, tried = term.second, term.second + term.width
    depth = 0
    path[0], tried[0] = j, 0
    while depth >= 0:
        here = path[depth]
        if tried[depth] == 0 and term.first[depth + 2] >= 0 and has(term.outgoing, here, i):
            term.out[term.first[depth + 2]] += 1
        row = term.outgoing.rows[here]
        if depth + 2 == term.width or tried[depth] == row.size:
            depth -= 1
            continue
        onward = row[tried[depth]]
        tried[depth] += 1
        fresh = onward != i
        for k in range(depth):
            fresh &= path[k] != onward
        if fresh:
            depth += 1
            path[depth], tried[depth] = onward, 0


def _census(term: Term, i: int, j: int) -> None:
    """`values` has the change for each code of the triad without the tie; `option` counts the actors."""
    outgoing, incoming = term.outgoing, term.incoming
    back, unconnected = 16 * has(outgoing, j, i), term.option - 2
    for bit in range(4):
        for h in (incoming if bit & 1 else outgoing).rows[j if bit & 2 else i]:
            code = (
                has(outgoing, i, h)
                + 2 * has(incoming, i, h)
                + 4 * has(outgoing, j, h)
                + 8 * has(incoming, j, h)
            )
            # An actor who is in several of the four rows counts in the first.
            if h != i and h != j and code & ((1 << bit) - 1) == 0:
                unconnected -= 1
                for k in range(term.width):
                    term.out[k] += term.values[(code + back) * term.width + k]
    for k in range(term.width):
        term.out[k] += unconnected * term.values[back * term.width + k]


def _within(c: Context, attr: Any, diff: Any, levels: Any, stem: str) -> tuple[list[str], Any, Any]:
    """Labels, each actor's column and the groups, for a count that an attribute may confine to its levels."""
    if attr is None:
        return [c.name], np.zeros(c.size), None
    factor, diff = c.factor(attr, levels), flag("diff", diff)
    return factor.labels(stem) if diff else [f"{c.name}.{factor.name}"], factor.codes * diff, factor.codes


@term("mutual", "mutual pairs", DIRECTED)
def mutual(
    c: Context, same: Any = None, by: Any = None, diff: Any = False, keep: Any = None, levels: Any = None
) -> Statistic:
    """The number of pairs tied in both directions; with `same`, of those who share that attribute's value,
    and with `diff` for each level. With `by`, the number of their members at each level of an attribute."""
    if by is not None:
        if same is not None:
            raise FormulaError("Give same or by, not both. For a count at each level of same, add diff=TRUE.")
        factor = c.factor(by, either(levels, keep))
        return Statistic(factor.labels("mutual.by"), _mutual_ends, {"first": factor.codes}, returning=True)
    labels, columns, groups = _within(c, same, diff, either(levels, keep), "mutual.same")
    return Statistic(labels, _reciprocity, {"first": columns, "tied": 1}, groups=groups, returning=True)


@term("asymmetric", "asymmetric pairs", DIRECTED)
def asymmetric(
    c: Context, attr: Any = None, diff: Any = False, keep: Any = None, levels: Any = None
) -> Statistic:
    """The number of pairs tied in exactly one direction."""
    labels, columns, groups = _within(c, attr, diff, either(levels, keep), c.name)
    fields = {"first": columns, "tied": -1, "untied": 1}
    return Statistic(labels, _reciprocity, fields, groups=groups, returning=True)


@term("m2star", "mixed two-stars", DIRECTED)
@term("twopath", "two-paths")
def twopath(c: Context) -> Statistic:
    """The number of paths i→j→k with k other than i; if undirected, of two-stars."""
    if c.directed:
        return Statistic([c.name], _two_paths)
    degrees = np.arange(c.size + 1)[:, None]
    return degree_sum(c, "", [c.name], degrees * (degrees - 1) / 2)


@term("ctriple", "cyclic triples", DIRECTED, "ctriad")
@term("ttriple", "transitive triples", DIRECTED, "ttriad")
@term("triangle", "triangles", ONE_MODE, "triangles")
def triangle(c: Context, attr: Any = None, diff: Any = False, levels: Any = None) -> Statistic:
    """The number of triangles. If directed, `ttriple` counts i→j→k with i→k, `ctriple` counts i→j→k→i, and
    `triangle` is their sum. With `attr`, all three actors share its value."""
    transitive, cyclic = [("out", "in"), ("out", "out"), ("in", "in")], [("in", "out")]
    sides = {"ttriple": transitive, "ctriple": cyclic}.get(c.name, transitive + cyclic)
    legs = [(own, other, "out", False) for own, other in (sides if c.directed else cyclic)]
    labels, columns, groups = _within(c, attr, diff, levels, c.name)
    return Statistic(labels, _triangles, {"first": columns}, legs=legs, groups=groups, closing=True)


@term("simmelian", "mutual triangles", DIRECTED)
def simmelian(c: Context) -> Statistic:
    """The number of triads of three mutual pairs."""
    legs = [("out", "out", "out", False)]
    return Statistic(
        [c.name], _triangles, {"first": np.zeros(c.size)}, legs=legs, reciprocal=True, closing=True
    )


@term("threetrail", "three-trails", ANY, "threepath")
def threetrail(c: Context, keep: Any = None, levels: Any = None) -> Statistic:
    """The number of walks along three different ties; a triangle holds three. If directed, there is a count
    for each of i→j→k→l (`RRR`), i→j→k←l (`RRL`), i←j→k→l (`LRR`) and i←j→k←l (`LRL`)."""
    if not c.directed:
        return Statistic([c.name], _three_trails)
    chosen = select(_TRAILS, either(levels, keep))
    fields = {"first": np.array(chosen), "width": len(chosen)}
    return Statistic([f"{c.name}.{_TRAILS[k]}" for k in chosen], _directed_trails, fields)


@term("cycle", "cycles", ANY)
def cycle(c: Context, k: Any) -> Statistic:
    """The number of cycles through `k` different actors."""
    lengths = wholes("k", k, 2 if c.directed else 3)
    if max(lengths) > MAX_CYCLE_LENGTH or len(set(lengths)) < len(lengths):
        raise FormulaError(f"The lengths must differ, and the limit is {MAX_CYCLE_LENGTH}.")
    columns = np.full(max(lengths) + 1, -1)
    columns[lengths] = np.arange(len(lengths))
    fields = {"first": columns, "second": np.zeros(2 * max(lengths)), "width": max(lengths)}
    labels = [f"cycle{length}" for length in lengths]
    return Statistic(labels, _cycles, fields, closing=3 in lengths, returning=2 in lengths)


@cache
def _triad_classes() -> list[str]:
    """The class of each of the 64 codes."""
    classes = [""] * 64
    for name, arcs in TRIADS.items():
        for actors in permutations("ijh"):
            renamed = arcs.translate(str.maketrans("abc", "".join(actors))).split()
            classes[sum(1 << _ARCS.index(arc) for arc in renamed)] = name
    return classes


def _triads(c: Context, labels: Sequence[str], classes: Sequence[Sequence[str]]) -> Statistic:
    counted = np.array([[name in group for group in classes] for name in _triad_classes()], float)
    codes = np.arange(32)
    fields = {"values": counted[codes | (32 if c.directed else 48)] - counted[codes], "width": len(labels)}
    empty = counted[0] * (c.size * (c.size - 1) * (c.size - 2) // 6)
    return Statistic(labels, _census, fields | {"option": c.size}, empty, closing=True, returning=True)


@term("triadcensus", "triads of class", ONE_MODE)
def triadcensus(c: Context, levels: Any = None) -> Statistic:
    """The number of triads in each class but the empty one: 012 to 300 if directed, else by number of ties.
    `levels` gives classes by name, or by position from 0."""
    classes = {name: name for name in TRIADS} if c.directed else _UNDIRECTED_TRIADS
    wanted = [
        item + 1 if type(item) is int and item >= 0 else item
        for item in as_list(-1 if levels is None else levels)
    ]
    names = [list(classes)[k] for k in select(list(classes), wanted)]
    return _triads(c, [f"triadcensus.{name}" for name in names], [[classes[name]] for name in names])


@term("balance", "balanced triads", ONE_MODE)
def balance(c: Context) -> Statistic:
    """The number of triads of class 102 or 300; if undirected, of those with one tie or three."""
    return _triads(c, [c.name], [["102", "300"]])


@term("nearsimmelian", "triads one tie short of complete", DIRECTED)
@term("opentriad", "open triads", UNDIRECTED)
def opentriad(c: Context) -> Statistic:
    """The number of triads that lack exactly one tie."""
    return _triads(c, [c.name], [["210" if c.directed else "201"]])


@term("intransitive", "intransitive triads", DIRECTED)
@term("transitive", "transitive triads", DIRECTED)
def transitive(c: Context) -> Statistic:
    """The number of triads of class 030T, 120D, 120U or 300; for `intransitive`, of class 021C, 030C, 111D,
    111U, 120C, 201 or 210."""
    classes = "030T 120D 120U 300" if c.name == "transitive" else "021C 030C 111D 111U 120C 201 210"
    return _triads(c, [c.name], [classes.split()])
