"""From an ERGM formula to a list of items: terms, their products, offsets and temporal operators."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

from tiewave.ergm.state import CURRENT, INTERSECTION, UNION
from tiewave.ergm.terms import TERMS
from tiewave.ergm.terms.arguments import value_of, whole
from tiewave.ergm.terms.constraints import CONSTRAINTS, INSTEAD
from tiewave.ergm.terms.registry import Definition
from tiewave.errors import FormulaError, ModelError, TiewaveError, unknown
from tiewave.formula import Node, parse_expression, products, summands

# An operator's readable name, and the views on which it adds its terms, each with a sign.
_OPERATORS = {
    "Form": ("formation: ", {UNION: 1}),
    "Persist": ("persistence: ", {INTERSECTION: 1}),
    "Diss": ("dissolution: ", {INTERSECTION: -1}),
    "Change": ("change: ", {UNION: 1, INTERSECTION: -1}),
    "Cross": ("", {CURRENT: 1}),
}


@dataclass(frozen=True)
class Call:
    """A term with its arguments."""

    text: str
    definition: Definition
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Item:
    """One summand of the formula: the product of its `factors`."""

    factors: tuple[Call, ...] = ()
    operator: str = ""
    offset: bool = False
    within: Call | None = None  # the `nodematch` whose ties alone it reads

    @property
    def signs(self) -> Mapping[int, int]:
        return _OPERATORS[self.operator or "Cross"][1]

    def name(self, inner: str) -> str:
        within = f" within {self.within.text}" if self.within else ""
        return _OPERATORS[self.operator or "Cross"][0] + inner + within

    def label(self, inner: str) -> str:
        inner = f"F({self.within.text})~{inner}" if self.within else inner
        label = f"{self.operator}(1)~{inner}" if self.operator else inner
        return f"offset({label})" if self.offset else label


@contextmanager
def naming(text: str) -> Iterator[None]:
    """Put the term's text in front of any error."""
    try:
        yield
    except TiewaveError as error:
        raise type(error)(f"{text}: {error}") from None


def _call(node: Node, kind: str, known: Mapping[str, Definition], noun: str) -> Call:
    if node.kind not in ("name", "call"):
        raise FormulaError(f"{node.text} is not a {noun}.")
    if node.value not in known:
        raise FormulaError(unknown(noun, node.value, known))
    definition = known[node.value]
    if kind not in definition.kinds:
        raise ModelError(
            f"{node.value} is for {' or '.join(definition.kinds)} networks, but this one is {kind}."
        )
    with naming(node.text):
        keywords = [(key, value_of(value)) for key, value in node.keywords]
        arguments = definition.bind([value_of(value) for value in node.arguments], keywords)
        if "lag" in arguments:
            arguments["lag"] = whole("lag", arguments["lag"], 1)
    return Call(node.text, definition, arguments)


def _bare(node: Node) -> Node:
    return node.arguments[-1] if node.is_operator("~") else node


def _wrapped(node: Node) -> Node:
    """The terms inside `offset(...)` or `Form(~...)`."""
    if len(node.arguments) != 1 or node.keywords:
        raise FormulaError(f"{node.value}() takes its terms and nothing else, as in Form(~edges + mutual).")
    return _bare(node.arguments[0])


def read_items(right: Node, kind: str, outer: Item | None = None) -> list[Item]:
    items, outer = [], outer or Item()
    for sign, summand in summands(right):
        if sign < 0:
            raise FormulaError(
                f"{summand.text} cannot be subtracted: an ERGM has only the terms that it lists."
            )
        if summand.kind == "call" and summand.value == "offset":
            items += read_items(_wrapped(summand), kind, replace(outer, offset=True))
        elif summand.kind == "call" and summand.value in _OPERATORS:
            if outer.operator:
                raise FormulaError(f"{summand.value}() cannot stand inside {outer.operator}().")
            items += read_items(_wrapped(summand), kind, replace(outer, operator=summand.value))
        elif summand.kind == "call" and summand.value == "F":
            if len(summand.arguments) != 2 or summand.keywords or outer.within:
                raise FormulaError('F() takes terms and one filter, as in F(~triangle, ~nodematch("sex")).')
            terms, chosen = map(_bare, summand.arguments)
            within = _call(chosen, kind, {"nodematch": TERMS["nodematch"]}, "filter")
            items += read_items(terms, kind, replace(outer, within=within))
        else:
            for nodes in products(summand):
                items.append(replace(outer, factors=tuple(_call(n, kind, TERMS, "term") for n in nodes)))
    return items


def read_constraints(text: str | None, kind: str) -> list[Call]:
    if text is None:
        return []
    if not isinstance(text, str):
        raise ModelError(f'constraints is text, such as "bd(maxout=6)", not {text!r}.')
    nodes = [node for _, node in summands(_bare(parse_expression(text))) if node.text != "."]
    for node in nodes:
        if node.value in INSTEAD:
            raise ModelError(f"There is no constraint {node.value}. Instead, {INSTEAD[node.value]}.")
    return [_call(node, kind, CONSTRAINTS, "constraint") for node in nodes]


def bounds_of(constraints: list[Call], directed: bool) -> list[Item]:
    """Each degree bound as a term that counts its violations, with the coefficient minus infinity."""
    bounds = [
        (call, key, value)
        for call in constraints
        if call.definition.name == "bd"
        for key, value in call.arguments.items()
        if value is not None
    ]
    for (_, low, least), (_, high, most) in permutations(bounds, 2):
        if least == most and (low[:3], high[:3]) == ("min", "max") and (low[3:] == high[3:] or not directed):
            raise ModelError(
                f"{low} equals {high}, so no single tie can change, and the sampler changes one at a time. "
                "Widen the bounds, or drop the lower one."
            )
    return [Item((replace(call, arguments={key: value}),)) for call, key, value in bounds]


def lags_of(items: list[Item]) -> tuple[set[int], set[int]]:
    """The lags at which a pair's own tie is read, and those at which its reverse is."""
    own = {1 for item in items if item.operator}
    reverse: set[int] = set()
    for call in (call for item in items for call in item.factors if "lag" in call.arguments):
        (reverse if call.definition.backward else own).add(call.arguments["lag"])
    return own, reverse
