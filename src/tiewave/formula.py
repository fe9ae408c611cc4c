"""The formula language, parsed into plain records and never evaluated.

It is R's formula syntax, a line per dependent variable: `y ~ a + b(x, p=2) + a:c - d`.
"""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer_NonRecursive, UnexpectedInput, v_args

from tiewave.errors import FormulaError
from tiewave.limits import MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH

_GRAMMAR = r"""
?start: formula
?formula: test | "~" test -> one_sided | test "~" test -> two_sided
        | FUNCTION NAME ")" test -> function
?test: both | test OR both -> binary
?both: denial | both AND denial -> binary
?denial: comparison | NOT denial -> unary
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum PLUS product -> binary | sum MINUS product -> binary
?product: span | product TIMES span -> binary | product OVER span -> binary
?span: signed | span COLON signed -> binary
?signed: power | MINUS signed -> unary | PLUS signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NUMBER -> number | TEXT -> text | NAME -> name | "(" formula ")" -> group
     | NAME "(" [argument ("," argument)*] ")" -> call
?argument: formula | NAME "=" formula -> keyword
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
COLON: ":"
POWER: "^"
OR: "|"
AND: "&"
NOT: /!(?!=)/
COMPARE: /[<>]=?|[=!]=|%in%/
FUNCTION.2: /function\s*\(/
NAME: /(?:[^\W\d]|\.(?!\d))[\w.]*|`[^`\n]+`/
NUMBER: /(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?L?/
TEXT: /"[^"\n]*"|'[^'\n]*'/
%ignore /\s+/
"""
_CONSTANTS = {"TRUE": True, "True": True, "FALSE": False, "False": False, "NULL": None, "Inf": float("inf")}
_QUOTED = r'"[^"\n]*"|' + r"'[^'\n]*'|`[^`\n]*`"


@dataclass(frozen=True)
class Node:
    """A piece of a formula. `text` is the piece as written, without spaces.

    kind "name": `value` is the name. "constant": a number, string, Boolean or None. "call": `value` is the
    function's name, with `arguments` and `keywords`. "operator": `value` is one of + - * / ^ : ~ & | ! or
    a comparison, with one or two `arguments`, or "(" with one. R's `function(t) body` is read as `t ~ body`.
    """

    kind: str
    value: Any
    text: str
    arguments: tuple["Node", ...] = ()
    keywords: tuple[tuple[str, "Node"], ...] = ()

    def is_operator(self, *symbols: str) -> bool:
        return self.kind == "operator" and self.value in symbols


@dataclass(frozen=True)
class Line:
    """`left ~ right`; `left` is None in `~ right`."""

    left: str | None
    right: Node


@v_args(inline=True)
class _Builder(Transformer_NonRecursive):
    def number(self, token: Token) -> Node:
        digits = token.removesuffix("L")
        return Node(
            "constant", int(digits) if digits.isdigit() and len(digits) < 19 else float(digits), str(token)
        )

    def text(self, token: Token) -> Node:
        return Node("constant", token[1:-1], str(token))

    def name(self, token: Token) -> Node:
        if token in _CONSTANTS:
            return Node("constant", _CONSTANTS[token], str(token))
        return Node("name", token.strip("`"), str(token))

    def keyword(self, name: Token, value: Node) -> tuple[str, Node]:
        return str(name), value

    def call(self, name: Token, *given: Any) -> Node:
        items = [item for item in given if item is not None]
        written = ",".join(
            item.text if isinstance(item, Node) else f"{item[0]}={item[1].text}" for item in items
        )
        arguments = tuple(item for item in items if isinstance(item, Node))
        keywords = tuple(item for item in items if not isinstance(item, Node))
        return Node("call", name.strip("`"), f"{name}({written})", arguments, keywords)

    def group(self, inner: Node) -> Node:
        return Node("operator", "(", f"({inner.text})", (inner,))

    def unary(self, sign: str, operand: Node) -> Node:
        if sign in "+-" and operand.kind == "constant" and type(operand.value) in (int, float):
            return replace(
                operand, value=-operand.value if sign == "-" else operand.value, text=sign + operand.text
            )
        return Node("operator", str(sign), sign + operand.text, (operand,))

    def binary(self, left: Node, symbol: str, right: Node) -> Node:
        return Node("operator", str(symbol), left.text + symbol + right.text, (left, right))

    def one_sided(self, right: Node) -> Node:
        return self.unary("~", right)

    def two_sided(self, left: Node, right: Node) -> Node:
        return self.binary(left, "~", right)

    def function(self, _: Token, name: Token, body: Node) -> Node:
        return self.two_sided(self.name(name), body)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def _statements(text: str) -> list[str]:
    """Split at line ends and semicolons, except inside brackets or next to an operator."""
    text = re.sub(f"({_QUOTED})|#.*", lambda match: match[1] or "", text)
    bare = re.sub(_QUOTED, lambda match: "_" * len(match[0]), text)
    statements, start, depth = [], 0, 0
    for match in re.finditer(r"[()\n;]", bare):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth > MAX_FORMULA_DEPTH:
            raise FormulaError(
                f"The formula nests brackets more than {MAX_FORMULA_DEPTH} deep, which is the limit."
            )
        before, after = bare[start : match.start()].rstrip(), bare[match.end() :].lstrip()
        runs_on = before.endswith(tuple("+-*:~")) or after.startswith(tuple("+-*:"))
        if match[0] in "\n;" and depth == 0 and not runs_on:
            statements.append(text[start : match.start()])
            start = match.end()
    return [statement.strip() for statement in [*statements, text[start:]] if statement.strip()]


def _depth(node: Node) -> int:
    """How deeply a node nests; a long sum counts as one level, as `summands` reads it without recursion."""
    deepest, waiting = 0, [(node, 1)]
    while waiting:
        node, depth = waiting.pop()
        deepest = max(deepest, depth)
        is_sum = node.is_operator("+", "-") and len(node.arguments) == 2
        waiting += [
            (child, depth + (not is_sum)) for child in (*node.arguments, *dict(node.keywords).values())
        ]
    return deepest


def parse_expression(text: str) -> Node:
    """One expression, such as the constraint `bd(maxout=6)`."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(f"The formula has {len(text):,} characters; the limit is {MAX_FORMULA_LENGTH:,}.")
    try:
        node: Node = _Builder().transform(_parser().parse(text))
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            raise FormulaError(
                f"The formula ends too early; is a bracket or a term missing? {text[-80:]}"
            ) from None
        raise FormulaError(f"Cannot read the formula at the mark:\n{error.get_context(text)}") from None
    if _depth(node) > 3 * MAX_FORMULA_DEPTH:
        raise FormulaError(f"The formula nests more deeply than the limit of {MAX_FORMULA_DEPTH} levels.")
    return node


def parse(text: str) -> list[Line]:
    """The lines of a model formula."""
    if not isinstance(text, str) or len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f'A formula is text of at most {MAX_FORMULA_LENGTH:,} characters, such as "friends ~ recip".'
        )
    lines = []
    for statement in _statements(text):
        node = parse_expression(statement)
        if not node.is_operator("~"):
            raise FormulaError(
                f'"{statement[:80]}" has no "~". Write the dependent variable, "~", then its terms.'
            )
        *left, right = node.arguments
        if left and left[0].kind != "name":
            raise FormulaError(
                f'Left of "~" stands one variable, not {left[0].text}. Put `backticks` round an odd name.'
            )
        lines.append(Line(left[0].value if left else None, right))
    if not lines:
        raise FormulaError('The formula is empty. Write, for example, "friends ~ recip".')
    return lines


def summands(node: Node) -> list[tuple[int, Node]]:
    """The terms of a sum in order, each with its sign, 1 or -1."""
    terms, waiting = [], [(1, node)]
    while waiting:
        sign, node = waiting.pop()
        if node.is_operator("+", "-", "("):
            *left, right = node.arguments
            waiting += [(-sign if node.value == "-" else sign, right), *((sign, part) for part in left)]
        else:
            terms.append((sign, node))
    return terms


def products(node: Node) -> list[tuple[Node, ...]]:
    """A term multiplied out, as R does: `a*b` is (a,), (b,), (a, b), and `a:(b+c)` is (a, b), (a, c)."""
    if node.is_operator("+", "("):
        return [product for sign, term in summands(node) for product in products(_added(sign, term))]
    if not node.is_operator(":", "*"):
        return [(node,)]
    left, right = map(products, node.arguments)
    if len(left) * len(right) > 1000:
        raise FormulaError(f"{node.text[:80]} multiplies out to more than 1,000 terms, which is the limit.")
    crossed = [a + b for a in left for b in right]
    return crossed if node.value == ":" else left + right + crossed


def _added(sign: int, term: Node) -> Node:
    if sign < 0:
        raise FormulaError(f"{term.text} cannot be subtracted inside an interaction.")
    return term
