"""From a formula to the model's parameters, each checked against the data."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tiewave.data.records import PanelData
from tiewave.errors import DataError, FormulaError, ModelError, listing, unknown
from tiewave.formula import Line, Node, parse, products, summands
from tiewave.saom.effects.definition import REGISTRY, Effect, Path

_WRAPPERS = ("creation", "endowment", "rate")
RESERVED = (*_WRAPPERS, "fixed", "Rate")
_MOST_FACTORS = 3


@dataclass(frozen=True)
class Factor:
    """An effect applied to variables."""

    effect: Effect
    p: float = 0.0
    attribute: str | None = None
    dyad: str | None = None
    x: str | None = None  # see `View`
    w: str | None = None

    @property
    def title(self) -> str:
        named = {"attribute": self.attribute, "dyad": self.dyad, "network": self.w or self.x}
        title = self.effect.title.format(*(named[kind] for kind in self.effect.arguments), p=f"{self.p:g}")
        unusual = self.effect.p not in (None, self.p) and "{p}" not in self.effect.title
        return f"{title} (p={self.p:g})" if unusual else title


@dataclass(frozen=True)
class Parameter:
    """`kind` is "basic" for a period's rate, else "rate", "evaluation", "creation" or "endowment"."""

    variable: str
    kind: str
    text: str  # as written
    factors: tuple[Factor, ...] = ()
    period: int | None = None  # of a basic rate
    fixed: float | None = None

    @property
    def label(self) -> str:
        return f"{self.variable}: {self.text}"

    @property
    def name(self) -> str:
        if self.kind == "basic":
            return f"rate, period {self.period}"
        title = " x ".join(factor.title for factor in self.factors)
        return f"{title}: {self.kind}" if self.kind in ("creation", "endowment") else title

    @property
    def identity(self) -> Hashable:
        """The same for one effect however it is written."""
        return (
            self.variable,
            self.kind,
            self.period,
            tuple(sorted(self.factors, key=lambda f: (f.title, id(f.effect)))),
        )


@dataclass
class Equation:
    """One line of the formula."""

    variable: str
    role: str  # "network" or "behaviour"
    terms: list[Parameter] = field(default_factory=list)
    drops_intercept: bool = False

    @property
    def intercept(self) -> Parameter:
        name = "density" if self.role == "network" else "linear"
        factor = Factor(REGISTRY[name][0], x=self.variable if self.role == "network" else None)
        return Parameter(self.variable, "evaluation", name, (factor,))


def effects_for(role: str) -> list[Effect]:
    return [effect for effects in REGISTRY.values() for effect in effects if effect.role == role]


def _is_two_mode(step: str, factor: Factor, data: PanelData) -> bool:
    return data.networks[str(factor.x if step[0] == "x" else factor.w)].two_mode


def _leads_to_alters(path: Path, factor: Factor, data: PanelData) -> bool:
    """Whether each step starts in the mode where the last one ended, and the path ends among x's alters."""
    in_second_mode = False
    for step in path.steps:
        two_mode = _is_two_mode(step, factor, data)
        if in_second_mode != (two_mode and step.endswith(".in")):
            return False
        in_second_mode = two_mode and step.endswith(".out")
    return in_second_mode == data.networks[str(factor.x)].two_mode


def misfit(factor: Factor, data: PanelData) -> str | None:
    """Why the effect cannot be used with these variables, if it cannot."""
    effect = factor.effect
    for network, kinds in ((factor.x, effect.kinds), (factor.w, effect.other_kinds)):
        if network and data.networks[network].kind not in kinds:
            return f"it needs a {' or '.join(kinds)} network, and {network} is {data.networks[network].kind}"
    two_mode = factor.x is not None and data.networks[factor.x].two_mode
    if effect.same_alters and data.networks[str(factor.w)].two_mode != two_mode:
        return f"{factor.x} and {factor.w} must both be one-mode, or both two-mode"
    paths = [walk for walk in effect.counts + effect.change_counts if isinstance(walk, Path)]
    if not all(_leads_to_alters(path, factor, data) for path in paths):
        return "the paths that it counts do not lead from an actor to its alters in these networks"
    for degree in set(effect.reads or ()) - {"v"}:
        if (_is_two_mode(degree, factor, data) and degree.endswith(".in")) != two_mode:
            return f"the alters of {factor.x} do not have the degree {degree} that it reads"
    for side in effect.uses if factor.attribute else ():
        second_mode = side == "alter" and two_mode
        values = (data.alter_attributes if second_mode else data.attributes).get(str(factor.attribute))
        if values is None:
            return f"it needs {factor.attribute} for the {'second mode' if second_mode else 'actors'}"
        if values.dtype == object and not effect.categorical:
            return f"{factor.attribute} is text; recode it to numbers, such as 0 and 1, or use sameX"
    if (
        factor.dyad
        and factor.x
        and data.dyads[factor.dyad][0].shape != data.networks[factor.x].waves[0].shape
    ):
        return f"{factor.dyad} does not have the shape of {factor.x}"
    return None


def variables_of(kind: str, data: PanelData) -> list[str]:
    """The names that can fill an argument of this kind."""
    names = {
        "network": data.networks,
        "dyad": data.dyads,
        "attribute": {**data.attributes, **data.alter_attributes},
    }
    return list(names[kind])


def applied(effect: Effect, variable: str, named: Mapping[str, str], p: float | None = None) -> Factor:
    """The effect on `variable`'s line, with its arguments by kind."""
    x, w = (variable, named.get("network")) if effect.role == "network" else (named.get("network"), None)
    return Factor(
        effect, (effect.p or 0) if p is None else p, named.get("attribute"), named.get("dyad"), x, w
    )


def _number(node: Node, term: Node) -> float:
    if node.kind != "constant" or type(node.value) not in (int, float) or abs(node.value) == float("inf"):
        raise FormulaError(f"In {term.text}, {node.text} should be a number.")
    return float(node.value)


def _internal_parameter(effect: Effect, node: Node) -> float | None:
    given = [part for part in node.arguments if part.kind != "name" and not isinstance(part.value, str)]
    for keyword, value in node.keywords:
        if keyword != "p":
            raise FormulaError(f"In {node.text}: {unknown('keyword', keyword, ['p'])}")
        given.append(value)
    if not given:
        return None
    if effect.p is None or len(given) > 1:
        raise FormulaError(
            f"In {node.text}: {effect.name} takes {'no' if effect.p is None else 'one'} parameter p."
        )
    p, (low, high) = _number(given[0], node), effect.p_range
    if not low <= p <= high or p != round(p):
        raise FormulaError(f"In {node.text}: p must be a whole number from {low:g} to {high:g}.")
    return p


def _arguments(effect: Effect, node: Node, equation: Equation, data: PanelData) -> dict[str, str]:
    names = [part.value for part in node.arguments if part.kind != "operator" and isinstance(part.value, str)]
    if effect.role != "network" and effect.arguments[len(names) :] == ("network",):
        # A network's rate effect reads that network, unless it names another.
        names += [equation.variable] if equation.role == "network" else []
    if len(names) != len(effect.arguments):
        examples = [(variables_of(kind, data) or [kind])[0] for kind in effect.arguments]
        usage = f"{effect.name}({', '.join(examples)})" if examples else effect.name
        raise FormulaError(f"{node.text} takes {listing(effect.arguments) or 'no variable'}, as in {usage}.")
    for kind, name in zip(effect.arguments, names, strict=True):
        if name not in variables_of(kind, data):
            words = {"dyad": "dyadic covariate"}.get(kind, kind)
            raise FormulaError(f"In {node.text}: {unknown(words, name, variables_of(kind, data))}")
        if name == equation.variable and effect.role != "rate":
            raise ModelError(f"{node.text} cannot explain {name} by itself. Name another {kind}.")
    return dict(zip(effect.arguments, names, strict=True))


def _factor(node: Node, role: str, equation: Equation, data: PanelData) -> Factor:
    if node.kind not in ("name", "call"):
        raise FormulaError(f"{node.text} is not an effect. tw.effects(panel) lists those for your data.")
    options = [effect for effect in REGISTRY.get(node.value, ()) if effect.role == role]
    if node.value == "fixed":
        raise FormulaError(
            f"{node.text} stands inside another term. Put fixed() round the whole of that, as in "
            "fixed(creation(recip), 0)."
        )
    if not options:
        if node.value not in REGISTRY:
            valid = sorted({effect.name for effect in effects_for(role)}, key=str.casefold)
            raise FormulaError(unknown(f"{role} effect", node.value, valid))
        other = REGISTRY[node.value][0].role
        advice = f"Write rate({node.text})." if other == "rate" else f"It belongs on a {other}'s line."
        raise FormulaError(
            f"{node.text} is a {other} effect, not a {role} effect of {equation.variable}. {advice}"
        )
    if equation.role == "network" and options[0].of_behaviour:
        raise ModelError(
            f"{node.text} is a rate effect of a behaviour, and {equation.variable} is a network."
        )
    factors = [
        applied(
            effect,
            equation.variable,
            _arguments(effect, node, equation, data),
            _internal_parameter(effect, node),
        )
        for effect in options
    ]
    for factor in factors:
        if misfit(factor, data) is None:
            return factor
    raise ModelError(f"{node.text} cannot be used for {equation.variable}: {misfit(factors[0], data)}.")


def _only_argument(node: Node) -> Node:
    if len(node.arguments) != 1 or node.keywords or len(products(node.arguments[0])) != 1:
        raise FormulaError(
            f"{node.value}() holds one effect, unlike {node.text}. Wrap each effect on its own."
        )
    return node.arguments[0]


def _parameter(product: Sequence[Node], equation: Equation, data: PanelData) -> Parameter:
    text, first = ":".join(node.text for node in product), product[0]
    if len(product) == 1 and first.kind == "call" and first.value == "fixed":
        if len(first.arguments) != 2 or first.keywords:
            raise FormulaError(f"{text} should give an effect and its value, as in fixed(cycle3, 0).")
        inner = _only_argument(replace(first, arguments=first.arguments[:1]))
        return replace(
            _parameter(products(inner)[0], equation, data), fixed=_number(first.arguments[1], first)
        )
    if (
        len(product) == 1
        and first.value == "rate"
        and [part.kind for part in first.arguments] == ["constant"]
    ):
        if (period := _number(first.arguments[0], first)) % 1:
            raise FormulaError(f"{text} should name a period, as in fixed(rate(2), 5).")
        return Parameter(equation.variable, "basic", f"rate {period:g}", period=int(period))
    kinds, parts, waiting = set(), [], list(product)
    while waiting:
        node = waiting.pop(0)
        if node.kind == "call" and node.value in _WRAPPERS:
            kinds.add(node.value)
            waiting[:0] = products(_only_argument(node))[0]
        else:
            parts.append(node)
    if len(kinds) > 1:
        raise ModelError(f"{text} mixes {' and '.join(sorted(kinds))}; an effect is of one kind.")
    if sum(node.value != "period" for node in parts) > _MOST_FACTORS:
        raise ModelError(f"{text} has more than {_MOST_FACTORS} effects, the most that an interaction takes.")
    kind = kinds.pop() if kinds else "evaluation"
    role = "rate" if kind == "rate" else equation.role
    factors = tuple(_factor(node, role, equation, data) for node in parts)
    curved = [factor.effect.name for factor in factors if not factor.effect.proportional]
    if role == "behaviour" and len(curved) > 1:
        raise ModelError(
            f"{text} joins {listing(curved)}. In an interaction, all but one of a behaviour's effects must "
            "be proportional to it, as effFrom, outdeg and avAlt are."
        )
    return Parameter(equation.variable, kind, text, factors)


def _equation(line: Line, data: PanelData) -> Equation:
    if line.left is None:
        raise FormulaError('Each line of a SAOM formula names its variable: "friends ~ recip".')
    if line.left not in data.networks and line.left not in data.attributes:
        raise FormulaError(unknown("dependent variable", line.left, [*data.networks, *data.attributes]))
    equation = Equation(line.left, "network" if line.left in data.networks else "behaviour")
    written: dict[Hashable, Parameter] = {}
    for sign, node in summands(line.right):
        if sign < 0:
            if node.text != equation.intercept.text:
                raise FormulaError(
                    f"Only {equation.intercept.text} can be subtracted; leave {node.text} out instead."
                )
            equation.drops_intercept = True
        elif node.text not in ("1", "rate", "Rate"):  # these only repeat what is implied
            for product in products(node):
                term = _parameter(product, equation, data)
                twin = written.setdefault(term.identity, term)
                if twin.fixed != term.fixed:
                    raise FormulaError(f"{twin.label} is written twice, and not fixed alike. Keep one.")
                if twin.text != term.text:
                    raise FormulaError(f"{twin.label} and {term.label} are the same effect. Keep one.")
    equation.terms = list(written.values())
    return equation


def read_equations(formula: str, panels: Mapping[Hashable, PanelData]) -> list[Equation]:
    """The formula's lines, which must make sense, and the same sense, for every group."""
    lines = parse(formula)
    if len(names := [line.left for line in lines]) > len(set(names)):
        raise FormulaError(f"{max(names, key=names.count)} has two lines in the formula. Join them with +.")
    first: list[Equation] = []
    kinds: dict[str, str] = {}
    for group, data in panels.items():
        where = "" if group is None else f"In group {group}: "
        if len(data.waves) < 2:
            raise DataError(
                f"{where}A SAOM needs two or more waves, and there is one. For one network, use tw.ERGM."
            )
        try:
            equations = [_equation(line, data) for line in lines]
        except (FormulaError, ModelError) as error:
            raise type(error)(f"{where}{error}") from None
        first = first or equations
        for name in sorted(variables_used(first)):
            kind = data.networks[name].kind if name in data.networks else "no network"
            if kinds.setdefault(name, kind) != kind:
                raise DataError(
                    f"{where}{name} is {kind}, but {kinds[name]} in an earlier group. "
                    "State its kind with tw.Network(waves, directed=...)."
                )
    return first


def variables_used(equations: Sequence[Equation]) -> set[str]:
    factors = [factor for equation in equations for term in equation.terms for factor in term.factors]
    named = {
        name for factor in factors for name in (factor.attribute, factor.dyad, factor.x, factor.w) if name
    }
    return named | {equation.variable for equation in equations}
