"""How an effect is defined: one decorated function, from which the registry and the reference page follow."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from tiewave.saom.variables import NetworkVariable

F = TypeVar("F", bound=Callable[..., Any])

DIRECTED, UNDIRECTED, TWO_MODE = ("directed",), ("undirected",), ("two-mode",)
ONE_MODE = DIRECTED + UNDIRECTED
ANY_KIND = ONE_MODE + TWO_MODE

REGISTRY: dict[str, list["Effect"]] = {}


@dataclass(frozen=True)
class Path:
    """Counts the walks from the ego to each alter, of one or two steps along "x.out", "x.in", "w.out" or
    "w.in". Effects that ask for the same path share one count."""

    first: str
    second: str | None = None

    @property
    def steps(self) -> tuple[str, ...]:
        return (self.first,) if self.second is None else (self.first, self.second)


Walk = Path | Callable[..., None]

FROM_ALTER = Path("x.in")  # j -> i
TWO_PATHS = Path("x.out", "x.out")  # i -> h -> j
BACK_PATHS = Path("x.in", "x.in")  # i <- h <- j
SHARED_TARGETS = Path("x.out", "x.in")  # i -> h <- j
SHARED_SOURCES = Path("x.in", "x.out")  # i <- h -> j


@dataclass(frozen=True)
class Setting:
    """What an effect's `constants` and `scale` may depend on."""

    p: float
    period: int  # from 1, numbered on through the groups
    x: "NetworkVariable"  # None for an effect that reads no network
    w: "NetworkVariable"


@dataclass(frozen=True, eq=False)
class Effect:
    """One effect. `function` depends on the role:

    - network: (view, tie) -> what the tie adds to ego's statistic: its value with the tie minus that without.
    - behaviour: (view, i, z) -> actor i's statistic if its centred behaviour were z.
    - rate: (view, i) -> the value that multiplies the parameter in actor i's log rate.
    """

    name: str
    role: str
    function: Callable[..., float]
    title: str  # readable, with {0}, {1} for the arguments and {p}: "{0} similarity"
    formula: str = ""
    meaning: str = ""
    arguments: tuple[str, ...] = ()  # each "attribute", "dyad" or "network"
    kinds: tuple[str, ...] = ANY_KIND  # of x
    other_kinds: tuple[str, ...] = ANY_KIND  # of w
    same_alters: bool = False  # x and w must both be one-mode, or both two-mode
    p: float | None = None  # the default internal parameter; None if it takes none
    p_range: tuple[float, float] = (0, 10_000)
    # Whose value of the attribute is read: "ego", "alter" (a tie that lacks one adds nothing to a statistic),
    # or "others" among the actors.
    uses: tuple[str, ...] = ()
    categorical: bool = False  # only compares values for equality, so text will do
    constants: Callable[[Setting], Sequence[float] | Any] | None = None  # becomes view.constants
    # For an effect of a dyadic covariate that is not centred: a function of its matrix, for view.dyad.
    uncentred: Callable[[Any], Any] | None = None
    proportional: bool = False  # a behaviour's actor statistic is z times something that z is no part of
    of_behaviour: bool = False  # a rate effect that reads view.z

    # Walks from the ego: a Path, or a function (view, i, tally). Their tallies arrive as tie.counts.
    counts: tuple[Walk, ...] = ()
    change_counts: tuple[Walk, ...] = ()  # further ones, which `weight` and `total` can do without
    # All else that a network's effect reads of an alter whom no walk reaches: "v", and the degrees "x.in",
    # "x.out", "w.in", "w.out". Alters that agree on these are weighed as one. None: weigh each alter.
    reads: tuple[str, ...] | None = None
    by_pair: bool = False  # depends on the covariates of ego and alter alone, not on any tie
    # 0 if it reads only ego's own ties and values (besides `reads`), 1 if also those of ego's neighbours.
    # A rate, or a step of a likelihood's path, is worked out anew only this near a change. None: everywhere,
    # or for a network's effect that counts only Paths, along those.
    reach: int | None = None

    # The target statistic is scale * sum over ties of `weight` (view, tie), by default `function`;
    # or scale * sum over actors of `total` (view, i). Creation and endowment effects sum over the new or lost
    # ties: `turnover_weight` if there is one, else the weight.
    weight: Callable[..., float] | None = None
    turnover_weight: Callable[..., float] | None = None
    total: Callable[..., float] | None = None
    scale: float | Callable[[Setting], float] = 1.0
    # For an effect that is a fixed number per ego: those numbers, from the view, to scale a `total`.
    per_ego: Callable[[Any], Any] | None = None

    family: str = ""  # the file that defines one of our own effects

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Our own effects travel to other processes by name."""
        if self.family and self in REGISTRY.get(self.name, ()):
            return _registered, (self.name, REGISTRY[self.name].index(self))
        return super().__reduce_ex__(protocol)


def _registered(name: str, position: int) -> Effect:
    return REGISTRY[name][position]


def _decorator(role: str) -> Callable[..., Callable[[F], F]]:
    def define(name: str, title: str, formula: str, meaning: str, **fields: Any) -> Callable[[F], F]:
        family = sys._getframe(1).f_globals["__name__"].rpartition(".")[2]

        def register(function: F) -> F:
            REGISTRY.setdefault(name, []).append(
                Effect(name, role, function, title, formula, meaning, family=family, **fields)
            )
            return function

        return register

    return define


# Decorators stack, so one function can serve a family. A name may have one definition per kind of network.
network_effect = _decorator("network")
behaviour_effect = _decorator("behaviour")
rate_effect = _decorator("rate")
