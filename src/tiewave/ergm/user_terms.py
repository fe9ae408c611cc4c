"""Terms that users write themselves."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numba.core.errors import NumbaError
from scipy import sparse

from tiewave.data.records import NetworkData, PanelData
from tiewave.ergm.blocks import build_block
from tiewave.ergm.engine import Engine
from tiewave.ergm.frames import frame_of, observed_wave
from tiewave.ergm.reading import Call, Item
from tiewave.ergm.state import Term
from tiewave.ergm.terms import TERMS
from tiewave.ergm.terms.arguments import choice
from tiewave.ergm.terms.context import Context
from tiewave.ergm.terms.registry import ANY, Definition, Statistic
from tiewave.errors import ModelError

F = TypeVar("F", bound=Callable[..., Any])
_inner: Any = None  # stands for the user's function in the kernels below
_ACTORS = 8


def _plain(term: Term, i: int, j: int) -> None:
    term.out[0] = _inner(term.graph, i, j)


def _with_attribute(term: Term, i: int, j: int) -> None:
    term.out[0] = _inner(term.graph, i, j, term.values)


@dataclass(frozen=True)
class _UserTerm:
    change: Callable[..., float]
    definition: Callable[..., float] | None  # kept only if an empty network's statistic is not 0
    independent: bool

    def plain(self, c: Context) -> Statistic:
        return self._statistic(c, c.name, _plain)

    def with_attribute(self, c: Context, attr: Any) -> Statistic:
        name, values = c.numbers(attr)
        return self._statistic(c, f"{c.name}.{name}", _with_attribute, values)

    def _statistic(self, c: Context, label: str, kernel: Callable[..., None], *values: Any) -> Statistic:
        empty = self.definition(np.zeros((c.size, c.size)), *values) if self.definition else 0.0
        fields = {"values": values[0]} if values else {}
        return Statistic([label], kernel, fields, empty, self.independent, inner=self.change, keys=values)


def _check(entry: Definition, definition: Callable[..., float], kind: str, independent: bool) -> None:
    """Add the ties of small random networks one by one, and compare with the definition after each."""
    random = np.random.default_rng(0)
    x = random.integers(1, 4, (_ACTORS, 1)) / 2
    egos = _ACTORS // 2 + 1 if kind == "two-mode" else _ACTORS
    shape = (egos, _ACTORS - egos if kind == "two-mode" else egos)
    network = NetworkData((sparse.csr_array(shape, dtype=np.int8),), kind != "undirected", kind == "two-mode")
    data = PanelData(
        tuple(range(egos)), (1,), {"": network}, {"x": x[:egos]}, alter_attributes={"x": x[egos:]}
    )
    frame, arguments = frame_of(data, "", 0, ()), dict.fromkeys(entry.parameters, "x")
    context = Context(data, [frame], observed_wave(network, frame, set(), set()))
    engine = Engine(build_block([Item((Call(entry.name, entry, arguments),))], context)[0])
    pairs = np.argwhere(frame.place(sparse.csr_array(np.ones(shape))).toarray())
    for _ in range(4):
        order, y, alone = random.permutation(pairs), np.zeros((_ACTORS, _ACTORS)), 0.0
        for count, (i, j) in enumerate(order, 1):
            y[i, j] = 1
            y[j, i] = y[j, i] or kind != "directed"
            got, want = engine.load(x, order[:count])[0], definition(y.copy(), *[x[:, 0]] * len(arguments))
            if not np.isclose(got, want):
                raise ModelError(
                    f"{entry.name} disagrees with its definition on this {kind} network, "
                    "after adding the tie "
                    f"({i}, {j}): its changes add up to {got:g}, but the definition gives "
                    f"{want:g}.\n{y.astype(int)}"
                )
            alone += engine.load(x, order[count - 1 : count])[0]
            if independent and not np.isclose(alone, want):
                raise ModelError(f"{entry.name} is not dyad-independent: its change depends on other ties.")


def ergm_term(
    definition: Callable[..., float],
    *,
    networks: str | tuple[str, ...] = "directed",
    independent: bool = False,
) -> Callable[[F], F]:
    """Make a function `change(graph, i, j)` a term of that name, which runs compiled.

    The function gives what adding the absent tie i -> j adds to the statistic, and `definition(y)` the
    statistic of an adjacency matrix; they are checked against each other. If both take one more
    argument, the term takes a numeric attribute. `networks` is "directed", "undirected" or "two-mode",
    or several of these.
    """
    kinds = tuple(choice("kind of network", kind, ANY) for kind in np.atleast_1d(networks).tolist())

    def enter(change: F) -> F:
        name, count = change.__name__, len(inspect.signature(change).parameters)
        if not re.fullmatch(r"[^\W\d]\w*", name) or count not in (3, 4):
            raise ModelError("A term is a named function of (graph, i, j), or of (graph, i, j, x).")
        if name in TERMS and not inspect.ismethod(TERMS[name].build):
            raise ModelError(f"There is a built-in term {name}. Give yours another name.")
        sizes = [(np.zeros((n, n)), np.arange(n) / 2 + 1)[: count - 2] for n in (3, _ACTORS)]
        user = _UserTerm(
            change, definition if any(definition(*empty) for empty in sizes) else None, independent
        )
        entry = Definition(name, name, kinds, user.plain if count == 3 else user.with_attribute)
        try:
            for kind in kinds:
                _check(entry, definition, kind, independent)
        except NumbaError as error:
            raise ModelError(
                f"{name} cannot be compiled. Use only numbers, loops and the graph.\n{error}"
            ) from None
        TERMS[name] = entry
        return change

    return enter
