"""Lists of the effects: those that a panel admits, and the reference page."""

import re
from collections.abc import Iterator
from itertools import groupby, product

from tiewave.data.records import PanelData
from tiewave.errors import DataError
from tiewave.saom.effects.definition import ANY_KIND, REGISTRY, Effect
from tiewave.saom.specification import Factor, applied, effects_for, misfit, variables_of
from tiewave.saom.variables import prepare_groups

# The families in the order of the reference page, by their files.
_FAMILIES = {
    "basic": "Basic effects",
    "triads": "Triads",
    "distances": "Distance two and four-cycles",
    "equivalence": "Structural equivalence",
    "degrees": "Popularity, activity and assortativity",
    "isolates": "Isolates and thresholds",
    "covariates": "Attributes of ego and alter",
    "covariate_structure": "Attributes with structure",
    "dyadic": "Dyadic covariates",
    "multiplex": "Another network",
    "influence": "Behaviour: influence",
    "position": "Behaviour: own position and attributes",
    "rates": "Rates and diffusion",
}
_PLACEHOLDERS = {"attribute": "v", "dyad": "w", "network": "x"}


def _in_order(effects: list[Effect]) -> list[Effect]:
    places = {family: place for place, family in enumerate(_FAMILIES)}
    return sorted(effects, key=lambda effect: (places.get(effect.family, len(places)), effect.name.lower()))


def quoted(name: str) -> str:
    """A variable's name as a formula takes it."""
    plain = re.fullmatch(r"[^\W\d][\w.]*", name) and name not in (
        "TRUE",
        "True",
        "FALSE",
        "False",
        "NULL",
        "Inf",
    )
    return name if plain else f"`{name}`"


def written(effect: Effect, names: list[str]) -> str:
    """The term for a formula."""
    names = [f"{effect.p:g}"] if effect.name == "period" else names
    term = f"{effect.name}({', '.join(names)})" if names else effect.name
    return f"rate({term})" if effect.role == "rate" else term


def _usable(data: PanelData, name: str, dependent: bool) -> bool:
    try:
        prepare_groups({None: data}, {name}, [name] if dependent else [], set())
    except DataError:
        return False
    return True


def dependent_variables(data: PanelData) -> list[str]:
    """The networks, and the attributes that can be a behaviour."""
    return [*data.networks, *(name for name in data.attributes if _usable(data, name, True))]


def valid_terms(data: PanelData, variable: str) -> Iterator[tuple[str, Factor]]:
    """Each single effect that the variable's line can have, as it is written."""
    is_network = variable in data.networks
    choices = {kind: variables_of(kind, data) for kind in _PLACEHOLDERS}
    choices["attribute"] = [name for name in choices["attribute"] if _usable(data, name, False)]
    for role in ("network" if is_network else "behaviour", "rate"):
        for effect in _in_order(effects_for(role)):
            if (is_network and effect.of_behaviour) or (effect.name == "period" and len(data.waves) < 3):
                continue
            for names in product(*(choices[kind] for kind in effect.arguments)):
                factor = applied(effect, variable, dict(zip(effect.arguments, names, strict=True)))
                if (role == "rate" or variable not in names) and misfit(factor, data) is None:
                    implied = is_network and effect.arguments[-1:] == ("network",) and names[-1] == variable
                    yield written(effect, [quoted(name) for name in names[: len(names) - implied]]), factor


def _networks(effect: Effect) -> str:
    def kinds(allowed: tuple[str, ...]) -> str:
        return "any" if set(allowed) == set(ANY_KIND) else ", ".join(allowed)

    if effect.role != "network":
        return kinds(effect.kinds) if "network" in effect.arguments else ""
    other = "same alters" if effect.same_alters else kinds(effect.other_kinds)
    return kinds(effect.kinds) + (f"; w: {other}" if "network" in effect.arguments else "")


def _row(effect: Effect) -> str:
    names = _PLACEHOLDERS | ({"network": "w"} if effect.role == "network" else {})
    low, high = effect.p_range
    values = (
        ""
        if low == high
        else " (any)"
        if low < 0
        else f" (≥ {low:g})"
        if high > 1000
        else f" ({low:g} to {high:g})"
    )
    cells = (
        f"`{written(effect, [names[kind] for kind in effect.arguments])}`",
        "" if effect.p is None else f"{effect.p:g}{values}",
        _networks(effect),
        f"`{effect.formula}`",
        effect.meaning,
    )
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def reference_tables() -> str:
    """Markdown: a section for each family of the package's own effects."""
    lines = []
    own = [effect for effects in REGISTRY.values() for effect in effects if effect.family]
    for family, effects in groupby(_in_order(own), lambda effect: effect.family):
        lines += [f"## {_FAMILIES.get(family, family.capitalize())}", ""]
        lines += ["| Term | p | Networks | Statistic of actor i | Meaning |", "|---|---|---|---|---|"]
        lines += [*dict.fromkeys(map(_row, effects)), ""]
    return "\n".join(lines)
