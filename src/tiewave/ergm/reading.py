"""From an ERGM formula to a list of items: terms, their products, offsets and temporal operators."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from tiewave.ergm.state import CURRENT, INTERSECTION, UNION
from tiewave.ergm.terms import TERMS
from tiewave.ergm.terms.arguments import value_of, whole
from tiewave.ergm.terms.degrees import BOUNDS
from tiewave.ergm.terms.registry import Definition
from tiewave.errors import FormulaError, ModelError, TiewaveError, unknown
from tiewave.formula import Node, parse_expression, products, summands

_OPERATORS = {"Form": UNION, "Persist": INTERSECTION, "Diss": INTERSECTION, "Cross": CURRENT}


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

    @property
    def rule(self) -> int:
        return _OPERATORS.get(self.operator, CURRENT)

    def label(self, inner: str) -> str:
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


def _wrapped(node: Node) -> Node:
    """The terms inside `offset(...)` or `Form(~...)`."""
    if len(node.arguments) != 1 or node.keywords:
        raise FormulaError(f"{node.value}() takes its terms and nothing else, as in Form(~edges + mutual).")
    inner = node.arguments[0]
    return inner.arguments[-1] if inner.is_operator("~") else inner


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
        else:
            for nodes in products(summand):
                items.append(replace(outer, factors=tuple(_call(n, kind, TERMS, "term") for n in nodes)))
    return items


def read_constraints(text: str | None, kind: str) -> list[Item]:
    """A constraint is a term that counts violations, with the coefficient minus infinity."""
    if text is None:
        return []
    if not isinstance(text, str):
        raise ModelError(f'constraints is text, such as "bd(maxout=6)", not {text!r}.')
    node = parse_expression(text)
    summed = summands(node.arguments[-1] if node.is_operator("~") else node)
    calls = [_call(term, kind, {"bd": BOUNDS}, "constraint") for _, term in summed if term.text != "."]
    limits = [
        (call, key, value) for call in calls for key, value in call.arguments.items() if value is not None
    ]
    return [Item((replace(call, arguments={key: value}),)) for call, key, value in limits]


def lags_of(items: list[Item]) -> tuple[set[int], set[int]]:
    """The lags at which a pair's own tie is read, and those at which its reverse is."""
    own = {1 for item in items if item.operator}
    reverse: set[int] = set()
    for call in (call for item in items for call in item.factors if "lag" in call.arguments):
        (reverse if call.definition.backward else own).add(call.arguments["lag"])
    return own, reverse
