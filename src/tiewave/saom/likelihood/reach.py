"""Whose steps a change to one tie or behaviour can affect, from what the effects declare."""

from dataclasses import dataclass, field

from tiewave.saom.effects.definition import Path
from tiewave.saom.problem import Problem
from tiewave.saom.specification import Factor


@dataclass
class Dependence:
    """See `Reach`. A link is (network, sends, at_alter), as in `Link`."""

    everywhere: bool = False
    own: bool = False
    links: set[tuple[str, bool, bool]] = field(default_factory=set)


def _network(factor: Factor, side: str) -> str:
    """The network of a side such as "x.out"."""
    return str(factor.x if side.startswith("x.") else factor.w)


def _links(problem: Problem, factor: Factor, changed: str) -> set[tuple[str, bool, bool]] | None:
    """The ties through which an ego can notice a change to another's cell. None: it needs no tie."""
    effect, networks = factor.effect, problem.groups[0].networks
    kind = networks[changed].kind if changed in networks else None
    if effect.role == "network":
        read = {factor.attribute if item == "v" else _network(factor, item) for item in effect.reads or ()}
        if effect.reads is None or changed in read:
            return None
    if effect.reach == 0:
        return set()
    if effect.reach == 1:
        return {
            (name, sends, at_alter)
            for name in filter(None, (factor.x, factor.w))
            for sends in (True, False)[: 1 + (networks[name].kind == "directed")]
            for at_alter in (False, True)[: 1 + bool(kind)]
            if (networks[name].kind == "two-mode") == (at_alter and kind == "two-mode")
        }
    walks = effect.counts + effect.change_counts
    paths = [walk for walk in walks if isinstance(walk, Path)]
    if effect.role != "network" or len(paths) < len(walks) or (paths and not kind):
        return None
    return {
        (_network(factor, path.first), path.first.endswith("out"), at_alter)
        for path in paths
        if path.second and _network(factor, path.second) == changed
        for at_alter in ((False, True) if kind == "undirected" else (path.second.endswith("in"),))
    }


def dependence(problem: Problem, changed: str, affected: str) -> Dependence:
    """Of the steps of `affected` on a cell of `changed`."""
    result = Dependence(own=changed == affected)
    # An alter who is at the cap is nobody's option.
    result.everywhere = result.own and changed in problem.max_degree and changed in problem.agreement
    for parameter in problem.effects:
        for factor in parameter.factors if parameter.variable == affected else ():
            if changed in (factor.x, factor.w, factor.attribute, affected):
                links = _links(problem, factor, changed)
                result.own = True
                result.everywhere |= links is None
                result.links |= links or set()
    return Dependence(True, True) if result.everywhere else result
