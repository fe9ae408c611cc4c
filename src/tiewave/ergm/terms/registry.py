"""What a term is: a function from its arguments and one wave's data to a `Statistic`."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.errors import FormulaError, unknown

DIRECTED, UNDIRECTED, TWO_MODE = ("directed",), ("undirected",), ("two-mode",)
ONE_MODE = DIRECTED + UNDIRECTED
ANY = ONE_MODE + TWO_MODE


def geometric_table(decay: float, size: int) -> NDArray[np.float64]:
    """A row for each k up to `size`: w(k) = 1 + r + ... + r^(k-1), with r = 1 - e^-a, and dw/da."""
    powers = (-np.expm1(-decay)) ** np.arange(size)
    weights = np.concatenate([[0.0], np.cumsum(powers)])
    return np.column_stack([weights, weights - np.concatenate([[0.0], np.arange(1, size + 1) * powers])])


@dataclass(eq=False)
class Statistic:
    """A term on one wave, as plain data. `fields` go into the `Term` record that `kernel` reads."""

    labels: Sequence[str]
    kernel: Callable[..., None]
    fields: Mapping[str, Any] = field(default_factory=dict)
    empty: Any = 0.0  # the value for a network without ties
    independent: bool = False  # the change for a pair does not depend on other ties
    constant: bool = False  # nor on the pair
    cells: Mapping[str, Any] | None = None  # the fields of `Cells`
    legs: Sequence[tuple[str, str, str, bool]] = ()  # the fields of `Leg`, sides as "out", "in" or "mutual"
    groups: NDArray[Any] | None = None  # read only the ties within these groups
    reciprocal: bool = False  # read only the mutual ties, as an undirected graph
    decay: float | None = None  # where an estimated decay starts
    curve: Callable[[float, int], NDArray[np.float64]] = geometric_table  # the kernel's table at a decay
    inner: Callable[..., float] | None = None  # a user's function, which `kernel` calls
    # The rest only guides the proposals.
    keys: Sequence[NDArray[Any]] = ()  # what it reads of each actor
    special: sparse.csr_array | None = None  # the pairs that it sets apart
    closing: bool = False  # it depends on closed two-paths
    returning: bool = False  # it depends on mutual ties


@dataclass(frozen=True)
class Definition:
    """`build` takes a `Context`, then the term's arguments; its docstring is the term's documentation."""

    name: str
    title: str
    kinds: tuple[str, ...]
    build: Callable[..., Statistic]
    aliases: tuple[str, ...] = ()
    backward: bool = False  # its `lag` reads the reverse pair

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """By their names in R."""
        given = list(inspect.signature(self.build).parameters.values())[1:]
        return {parameter.name.rstrip("_").replace("_", "."): parameter for parameter in given}

    def describe(self, label: str) -> str:
        """A readable name: the title, and what the label adds to the term's own name."""
        stem = self.name if label.startswith(self.name) else re.split(r"(?<!b)\d|\.", label)[0]
        detail = (
            label.removeprefix(stem).replace(".fixed.", ", decay ").replace(".lag", ", lag ").lstrip("., ")
        )
        return f"{self.title} ({detail})" if detail else self.title

    def bind(self, arguments: Sequence[Any], keywords: Sequence[tuple[str, Any]]) -> dict[str, Any]:
        """Match arguments as R does: those with names first, then the others in order."""
        parameters, bound = self.parameters, {}
        for key, value in keywords:
            key = "attr" if key == "attrname" and "attr" in parameters else key.replace("_", ".")
            if key not in parameters:
                raise FormulaError(unknown("argument", key, parameters))
            if key in bound:
                raise FormulaError(f"The argument {key} is given twice.")
            bound[key] = value
        rest = [key for key in parameters if key not in bound]
        if len(arguments) > len(rest):
            raise FormulaError(f"Too many arguments. It takes: {', '.join(parameters) or 'none'}.")
        bound |= dict(zip(rest, arguments, strict=False))
        for key, parameter in parameters.items():
            if bound.setdefault(key, parameter.default) is inspect.Parameter.empty:
                raise FormulaError(f"The argument {key} is missing.")
        return {parameters[key].name: value for key, value in bound.items()}


TERMS: dict[str, Definition] = {}
Builder = Callable[..., Statistic]


def term(
    name: str, title: str, kinds: tuple[str, ...] = ANY, *aliases: str, backward: bool = False
) -> Callable[[Builder], Builder]:
    """Enter a term. A builder of several terms is entered once for each, and reads `context.name`."""

    def enter(build: Builder) -> Builder:
        definition = Definition(name, title, kinds, build, aliases, backward)
        TERMS.update(dict.fromkeys((name, *aliases), definition))
        return build

    return enter
