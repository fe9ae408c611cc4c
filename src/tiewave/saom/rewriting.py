"""Making a model that one group can estimate, by fixing the parameters that it cannot."""

from collections.abc import Mapping, Sequence

from tiewave.saom.problem import Problem
from tiewave.saom.specification import Parameter


def _is_intercept(parameter: Parameter) -> bool:
    return parameter.text in ("density", "linear")


def what_to_fix(
    problem: Problem, cause: str, culprits: Sequence[str], last: Mapping[str, float]
) -> dict[str, float]:
    """An effect that says nothing is fixed at 0. One that runs off to infinity is fixed where it had got to,
    which leaves the others as they are in that limit."""
    by_label = dict(zip(problem.labels, problem.parameters, strict=True))
    if cause == "inert":
        return {label: 0.0 for label in culprits if by_label[label].kind != "basic"}
    if cause == "unbounded":
        return {label: last[label] for label in culprits}
    # Of several, the one written last goes; rates and intercepts go only if nothing else is at fault.
    ranked = sorted(
        culprits, key=lambda label: by_label[label].kind != "basic" and not _is_intercept(by_label[label])
    )
    if not ranked:
        return {}
    keeps_value = (
        cause in ("boundary", "wandering")
        or by_label[ranked[-1]].kind == "basic"
        or _is_intercept(by_label[ranked[-1]])
    )
    return {ranked[-1]: last[ranked[-1]] if keeps_value else 0.0}


def formula_with_fixed(problem: Problem, fixed: Mapping[str, float]) -> str:
    lines = []
    for variable in problem.variables:
        own = [parameter for parameter in problem.parameters if parameter.variable == variable]
        terms = ["rate"]
        for parameter in own:
            value = fixed.get(parameter.label, parameter.fixed)
            if parameter.kind != "basic":
                terms.append(parameter.text if value is None else f"fixed({parameter.text}, {value:.6g})")
            elif value:
                terms.append(f"fixed(rate({parameter.period}), {value:.6g})")
        intercept = "density" if problem.is_network(variable) else "linear"
        dropped = "" if any(map(_is_intercept, own)) else f" - {intercept}"
        lines.append(f"`{variable}` ~ {' + '.join(terms)}{dropped}")
    return "\n".join(lines)
