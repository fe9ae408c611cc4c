"""Dyad-independent terms: sums over the ties of a number that belongs to the pair."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from tiewave.ergm.state import Term, cell_fields, has, lookup
from tiewave.ergm.terms.arguments import Expression, choice, either, flag, real, select, without, written
from tiewave.ergm.terms.context import Context, Factor
from tiewave.ergm.terms.registry import ANY, DIRECTED, TWO_MODE, UNDIRECTED, Statistic, term
from tiewave.errors import ModelError
from tiewave.limits import MAX_CROSSED_LEVELS

_SIGNS = ("identity", "abs", "posonly", "negonly")


def _constant(term: Term, i: int, j: int) -> None:
    term.out[0] = term.number


def _ends(term: Term, i: int, j: int) -> None:
    term.out[0] = term.values[2 * i] + term.values[2 * j + 1]


def _levels(term: Term, i: int, j: int) -> None:
    for column in (term.first[i], term.second[j]):
        term.out[max(column, 0)] += column >= 0


def _match(term: Term, i: int, j: int) -> None:
    level = term.first[i]
    term.out[max(level, 0) * term.option] = (level == term.first[j]) & (level >= 0)


def _mix(term: Term, i: int, j: int) -> None:
    """With `option`, the tie also counts from j to i."""
    for _ in range(1 + term.option):
        column = int(term.values[(term.first[i] + 1) * term.width + term.second[j] + 1])
        term.out[max(column, 0)] += column >= 0
        i, j = j, i


def _difference(term: Term, i: int, j: int) -> None:
    gap = term.values[i] - term.values[j]
    if term.option == 1:
        gap = abs(gap)
    elif term.option == 2:
        gap = max(gap, 0.0)
    elif term.option == 3:
        gap = min(gap, 0.0)
    term.out[0] = gap if term.number == 1 else np.sign(gap) if term.number == 0 else gap**term.number


def _near(term: Term, i: int, j: int) -> None:
    term.out[0] = abs(term.values[i] - term.values[j]) <= term.number


def _dyad_states(term: Term, i: int, j: int) -> None:
    value = lookup(term.cells, min(i, j), max(i, j))
    if has(term.outgoing, j, i):
        term.out[0], term.out[1 + (j > i)] = value, -value
    else:
        term.out[1 + (i > j)] = value


def _covariate(term: Term, i: int, j: int) -> None:
    term.out[0] = term.untied + term.number * lookup(term.cells, i, j)


def product(term: Term, i: int, j: int) -> None:
    """The kernel of an interaction, whose factors have just been computed."""
    for k in range(term.width):
        term.out[k] = term.change[term.first[k]] * term.change[term.second[k]]


def constant(label: str, value: float) -> Statistic:
    return Statistic([label], _constant, {"number": value}, independent=True, constant=True)


def pairwise(label: str, matrix: sparse.csr_array, slope: float = 1.0, intercept: float = 0.0) -> Statistic:
    """The sum over ties of intercept + slope * matrix."""
    fields = {"number": slope, "untied": intercept}
    return Statistic([label], _covariate, fields, independent=True, cells=cell_fields(matrix), special=matrix)


def _counted_ends(c: Context) -> tuple[bool, bool]:
    """Whether the term's name has it count senders, and receivers."""
    senders_only = c.name.startswith(("nodeo", "sender", "b1"))
    return not c.name.startswith(("nodei", "receiver", "b2")), not senders_only


def _by_level(c: Context, labels: list[str], factor: Factor) -> Statistic:
    first, second = (factor.codes if counted else np.full(c.size, -1) for counted in _counted_ends(c))
    return Statistic(
        labels, _levels, {"first": first, "second": second}, independent=True, keys=[factor.codes]
    )


def _by_cell(labels: list[str], columns: Any, rows: Factor, others: Factor, both: bool = False) -> Statistic:
    table = np.pad(columns, ((1, 0), (1, 0)), constant_values=-1).astype(float)
    fields = {"values": table, "width": table.shape[1], "first": rows.codes, "second": others.codes}
    keys = [rows.codes, others.codes]
    return Statistic(labels, _mix, fields | {"option": both}, independent=True, keys=keys)


def _few_levels(factor: Factor) -> Factor:
    if len(factor.levels) > MAX_CROSSED_LEVELS:
        raise ModelError(f"{factor.name} has more than {MAX_CROSSED_LEVELS} values, the limit. Group them.")
    return factor


@term("edges", "ties")
def edges(c: Context) -> Statistic:
    """The number of ties."""
    return constant("edges", 1.0)


@term("density", "density")
def density(c: Context) -> Statistic:
    """The number of ties over the number of pairs."""
    return constant("density", 1 / c.wave.frame.dyads)


@term("meandeg", "mean degree")
def meandeg(c: Context) -> Statistic:
    """The mean degree; if directed, the mean outdegree."""
    return constant("meandeg", (1 if c.directed else 2) / c.size)


@term("b2cov", "second mode's value", TWO_MODE)
@term("b1cov", "first mode's value", TWO_MODE)
@term("nodeocov", "sender's value", DIRECTED)
@term("nodeicov", "receiver's value", DIRECTED)
@term("nodecov", "sum of both values", ANY, "nodemain")
def nodecov(c: Context, attr: Any) -> Statistic:
    """The sum over ties of a numeric attribute: of both ends, or of the one in the term's name."""
    name, values = c.numbers(attr, c.mode)
    fields = {"values": np.outer(values, _counted_ends(c))}
    return Statistic([f"{c.name}.{name}"], _ends, fields, independent=True, keys=[values])


@term("b2factor", "second mode's category", TWO_MODE)
@term("b1factor", "first mode's category", TWO_MODE)
@term("nodeofactor", "sender's category", DIRECTED)
@term("nodeifactor", "receiver's category", DIRECTED)
@term("nodefactor", "activity of category")
def nodefactor(c: Context, attr: Any, base: Any = 1, levels: Any = -1) -> Statistic:
    """For each level of an attribute, the number of tie ends that have it: both ends, or the one in the
    term's name. The first level is left out, unless `levels` or `base` says otherwise."""
    factor = c.factor(attr, without(base) if levels == -1 else levels, c.mode)
    return _by_level(c, factor.labels(c.name), factor)


@term("b2sociality", "second-mode actor's degree", TWO_MODE)
@term("b1sociality", "first-mode actor's degree", TWO_MODE)
def mode_sociality(c: Context, nodes: Any = -1) -> Statistic:
    """The degree of each actor of one mode but its first."""
    factor = c.identities(nodes, c.mode)
    return _by_level(c, [c.name + level for level in factor.levels], factor)


@term("receiver", "actor's indegree", DIRECTED)
@term("sender", "actor's outdegree", DIRECTED)
@term("sociality", "actor's degree", UNDIRECTED)
def sociality(c: Context, base: Any = 1, nodes: Any = -1) -> Statistic:
    """The degree of each actor but the first. Actors are numbered from 1, in the panel's order."""
    return mode_sociality(c, without(base) if nodes == -1 else nodes)


@term("nodematch", "same category", ANY, "match")
def nodematch(c: Context, attr: Any, diff: Any = False, keep: Any = None, levels: Any = None) -> Statistic:
    """The number of ties between actors with the same value; with `diff`, one count for each level."""
    factor, diff = c.factor(attr, either(levels, keep)), flag("diff", diff)
    labels = factor.labels("nodematch") if diff else [f"nodematch.{factor.name}"]
    fields = {"first": factor.codes, "option": diff}
    return Statistic(labels, _match, fields, independent=True, keys=[factor.codes])


def _mixing(
    c: Context, rows: Factor, others: Factor, cells: Any, name: Callable[[str, str], str], stem: str
) -> Statistic:
    """An undirected tie counts once in a table of one factor with itself, and else from each end."""
    shape = len(_few_levels(rows).levels), len(_few_levels(others).levels)
    undirected = not (c.directed or c.two_mode)
    symmetric = undirected and (rows.name, rows.levels) == (others.name, others.levels)
    places = [(a, b) for b in range(shape[1]) for a in range(b + 1 if symmetric else shape[0])]
    names = [name(rows.levels[a], others.levels[b]) for a, b in places]
    chosen, columns = select(names, cells), np.full(shape, -1)
    for column, cell in enumerate(chosen):
        columns[places[cell]] = column
    columns = np.maximum(columns, columns.T) if symmetric else columns
    return _by_cell([stem + names[k] for k in chosen], columns, rows, others, undirected and not symmetric)


@term("nodemix", "mixing of categories")
def nodemix(
    c: Context,
    attr: Any,
    base: Any = 1,
    b1levels: Any = None,
    b2levels: Any = None,
    levels: Any = None,
    levels2: Any = -1,
) -> Statistic:
    """The number of ties for each pair of levels, the sender's varying fastest. `levels2` chooses among these
    pairs, and leaves out the first by default."""
    if c.two_mode:
        rows, others = (
            c.factor(attr, either(b1levels, levels), 1),
            c.factor(attr, either(b2levels, levels), 2),
        )
    else:
        rows = others = c.factor(attr, levels)
    return _mixing(
        c, rows, others, without(base) if levels2 == -1 else levels2, "{}.{}".format, f"mix.{rows.name}."
    )


@term("mm", "mixing matrix")
def mm(c: Context, attrs: Any, levels: Any = None, levels2: Any = -1) -> Statistic:
    """As `nodemix`; `mm(sex ~ grade)` crosses the sender's sex with the receiver's grade, and a `.` on one
    side gives the other's margin. With two attributes, an undirected tie counts from each end."""

    def side(attr: Any, mode: int) -> Factor:
        if isinstance(attr, Expression) and attr.node.text == ".":
            return Factor("", ["."], np.zeros(c.size, np.int32))
        return c.factor(attr, levels, mode * c.two_mode)

    crossed = isinstance(attrs, Expression) and attrs.left is not None
    rows = side(Expression(attrs.left) if crossed else attrs, 1)
    others = side(Expression(attrs.node) if crossed else attrs, 2)
    first, second = (f"{factor.name}=" * bool(factor.name) for factor in (rows, others))
    return _mixing(c, rows, others, levels2, lambda a, b: f"[{first}{a},{second}{b}]", "mm")


@term("absdiff", "absolute difference")
def absdiff(c: Context, attr: Any, pow: Any = 1) -> Statistic:
    """The sum over ties of the absolute difference in an attribute, to the power `pow`."""
    (name, values), power = c.numbers(attr), real("pow", pow, 0)
    label = f"absdiff{written(power) * (power != 1)}.{name}"
    fields = {"values": values, "number": power, "option": _SIGNS.index("abs")}
    return Statistic([label], _difference, fields, independent=True, keys=[values])


@term("absdiffcat", "absolute difference of")
def absdiffcat(c: Context, attr: Any, base: Any = None, levels: Any = None) -> Statistic:
    """The number of ties for each absolute difference in an attribute, other than 0."""
    name, _ = c.numbers(attr)
    factor, values = _few_levels(c.factor(attr)), np.fromiter(c.distinct(attr), float)
    gaps, codes = np.unique(np.abs(values[:, None] - values).round(12), return_inverse=True)
    chosen = Factor(name, [written(gap) for gap in gaps[1:].tolist()], codes - 1).only(
        either(levels, without(base))
    )
    return _by_cell(chosen.labels("absdiff"), chosen.codes, factor, factor)


@term("smalldiff", "small difference")
def smalldiff(c: Context, attr: Any, cutoff: Any) -> Statistic:
    """The number of ties between actors whose values differ by at most `cutoff`."""
    (name, values), cutoff = c.numbers(attr), real("cutoff", cutoff, 0)
    fields = {"values": values, "number": cutoff}
    return Statistic([f"smalldiff.{name}{written(cutoff)}"], _near, fields, independent=True, keys=[values])


@term("diff", "difference", DIRECTED + TWO_MODE)
def diff(c: Context, attr: Any, pow: Any = 1, dir: Any = "t-h", sign_action: Any = "identity") -> Statistic:
    """The sum over ties of the sender's value minus the receiver's (`dir="h-t"`: the reverse), to the power
    `pow` (0: its sign). `sign.action` may first keep its `"abs"` value, or `"posonly"` or `"negonly"`."""
    (name, values), power = c.numbers(attr), real("pow", pow, 0)
    forward, backward = ("t-h", "tail-head", "b1-b2"), ("h-t", "head-tail", "b2-b1")
    sign = 1 if choice("dir", dir, forward + backward) in forward else -1
    action = choice("sign.action", sign_action, _SIGNS)
    if action in ("identity", "negonly") and not power.is_integer():
        raise ModelError('A negative difference has no such power. Use sign.action="abs" or "posonly".')
    parts = [f"diff{written(power) * (power != 1)}", action * (action != "identity"), dir * (action != "abs")]
    fields = {"values": sign * values, "number": power, "option": _SIGNS.index(action)}
    label = ".".join([*filter(None, parts), name])
    return Statistic([label], _difference, fields, independent=True, keys=[values])


@term("edgecov", "dyadic covariate")
def edgecov(c: Context, x: Any) -> Statistic:
    """The sum over ties of a dyadic covariate, or of another network of the panel at the same wave."""
    return pairwise(f"edgecov.{x}", c.covariate(x))


@term("dyadcov", "dyadic covariate by state")
def dyadcov(c: Context, x: Any) -> Statistic:
    """As `edgecov`, but if directed, three dyad-dependent sums of a symmetric covariate: over mutual pairs,
    pairs tied only from the earlier actor to the later (`utri`), and those tied only the other way."""
    if not c.directed:
        return pairwise(f"dyadcov.{x}", c.covariate(x))
    labels = [f"dyadcov.{x}.{state}" for state in ("mutual", "utri", "ltri")]
    return Statistic(labels, _dyad_states, cells=cell_fields(c.covariate(x, symmetric=True)), returning=True)
