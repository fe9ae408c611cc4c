"""The arguments of a term: R's constants and vectors, and arithmetic on attributes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tiewave.errors import FormulaError, listing, unknown
from tiewave.formula import Node
from tiewave.limits import MAX_ERGM_STATISTICS

_OPERATORS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "&": np.logical_and,
    "|": np.logical_or,
    "!": lambda _, values: np.logical_not(values),
}
_FUNCTIONS: dict[str, Any] = {
    "I": np.asarray,
    "abs": np.abs,
    "as.numeric": lambda values: np.asarray(values, float),
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "mean": np.mean,
    "round": np.round,
    "scale": lambda values: (values - np.mean(values)) / np.std(values, ddof=1),
    "sqrt": np.sqrt,
}
BY_SIZE = ("LARGEST", "SMALLEST", "-LARGEST", "-SMALLEST")


@dataclass(frozen=True)
class Expression:
    """An argument with `~`: what follows it, and what stands before it."""

    node: Node
    left: Node | None = None


def _is_logical(values: Any) -> bool:
    return np.asarray(values).dtype == bool


def compute(node: Node, variable: Callable[[str], Any]) -> Any:
    """Arithmetic, with `variable` for the names in it."""
    if node.kind == "constant":
        return float(node.value) if isinstance(node.value, int) else node.value
    if node.kind == "name":
        return variable(node.value)
    if node.is_operator("%in%"):
        values, wanted = compute(node.arguments[0], variable), as_list(value_of(node.arguments[1]))
        return np.array([x in wanted or written(x) in wanted for x in np.ravel(values)])
    operands = [compute(argument, variable) for argument in node.arguments]
    if node.is_operator("("):
        return operands[0]
    table = _FUNCTIONS if node.kind == "call" else _OPERATORS
    if node.value not in table:
        raise FormulaError(unknown("function" if node.kind == "call" else "operator", node.value, table))
    if node.kind == "call" and (len(operands) != 1 or node.keywords):
        raise FormulaError(f"{node.value}() takes one argument.")
    if node.kind == "operator" and len(operands) == 1:
        operands.insert(0, 0.0)
    try:
        with np.errstate(all="ignore"):
            result = np.asarray(table[node.value](*(x * 1 if _is_logical(x) else x for x in operands)))
            return result if _is_logical(result) else result.astype(float)
    except (TypeError, ValueError):
        raise FormulaError(f"{node.text} needs numbers.") from None


def _no_variable(name: str) -> Any:
    raise FormulaError(f"{name} is not a number. An expression of attributes starts with ~.")


def value_of(node: Node) -> Any:
    """A constant, a list of constants, or an `Expression`. A bare name stands for itself in quotes."""
    if node.kind == "constant":
        return node.value
    if node.kind == "name":
        return {"T": True, "F": False}.get(node.value, node.value)
    if node.is_operator("~"):
        return Expression(*reversed(node.arguments))
    if node.text in BY_SIZE:
        return node.text
    if node.is_operator("("):
        return value_of(node.arguments[0])
    if node.kind == "call" and node.value in ("c", "I"):
        items = [item for argument in node.arguments for item in as_list(value_of(argument))]
        return [written(item) for item in items] if node.value == "I" else items
    if node.is_operator(":"):
        low, high = (whole("each end of a range", value_of(end), -(10**9)) for end in node.arguments)
        if abs(high - low) >= MAX_ERGM_STATISTICS:
            raise FormulaError(
                f"{node.text} has more than {MAX_ERGM_STATISTICS:,} values, which is the limit."
            )
        return list(range(low, high + 1) if low <= high else range(low, high - 1, -1))
    if node.is_operator("-") and len(node.arguments) == 1:
        inner = value_of(node.arguments[0])
        return [-real("it", item) for item in inner] if isinstance(inner, list) else -real("it", inner)
    return float(compute(node, _no_variable))


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def written(value: Any) -> str:
    """A value as R prints it in a name."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def real(name: str, value: Any, least: float = -np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= least:
        limit = f" of at least {least:g}" if least > -np.inf else ""
        raise FormulaError(f"{name} must be a number{limit}, not {value!r}.")
    return float(value)


def whole(name: str, value: Any, least: int = 0) -> int:
    if not real(name, value, least).is_integer():
        raise FormulaError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


def wholes(name: str, value: Any, least: int = 0) -> list[int]:
    return [whole(name, item, least) for item in as_list(value) or [None]]


def flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise FormulaError(f"{name} must be TRUE or FALSE, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, valid: Sequence[str]) -> str:
    if value not in valid:
        raise FormulaError(unknown(name, value, valid))
    return str(value)


def either(levels: Any, older: Any) -> Any:
    return older if levels is None else levels


def without(base: Any) -> list[int]:
    """ergm's older `base=`, the positions to leave out, as `levels=`."""
    return [-place for place in wholes("base", base or 0, -(10**9))]


def select(levels: Sequence[str], wanted: Any) -> list[int]:
    """ergm's `levels=`: TRUE for all, names, positions from 1, or negative positions to leave out."""
    items = as_list(True if wanted is None else wanted)
    if all(isinstance(item, bool) for item in items):
        chosen = [k for k in range(len(levels)) if items and items[k % len(items)]]
    elif all(isinstance(item, str) for item in items):
        for item in items:
            choice("level", item, levels)
        chosen = [levels.index(item) for item in items]
    else:
        places = wholes("A level's position", items, -(10**9))
        if max(map(abs, places)) > len(levels) or min(places) < 0 < max(places):
            raise FormulaError(
                f"Numbers choose levels by position, all from 1 to {len(levels)} or all negative. "
                f"To choose by value, use quotes. The levels are {listing(levels)}."
            )
        dropped = {-place - 1 for place in places}
        kept = [place - 1 for place in places if place > 0]
        chosen = kept or [k for k in range(len(levels)) if k not in dropped]
    if not chosen:
        raise FormulaError(f"No level is left of: {listing(levels)}.")
    return list(dict.fromkeys(chosen))
