"""From estimates to what they mean: tables of selection and influence, odds ratios, importance."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from tiewave.api.arguments import choose, is_basic_rate
from tiewave.errors import ModelError, listing
from tiewave.inference.estimate import Array
from tiewave.inference.workers import whole_number
from tiewave.report import charts
from tiewave.report.figures import Drawing
from tiewave.report.findings import Finding
from tiewave.report.objective import ObjectiveTable, Shape
from tiewave.saom import interpretation
from tiewave.saom.interpretation_choices import choice_slopes, choices_at
from tiewave.saom.problem import Problem

if TYPE_CHECKING:
    from tiewave.api.fit import Fit

_MOST_LEVELS = 8  # with more values than this, a table shows five that span them
_MOST_VALUES = 100
_Z = special.ndtri(0.975)


def problem_of(fit: "Fit", what: str) -> Problem:
    if (problem := fit.model.problem) is None:
        raise ModelError(
            f"{what} is for SAOMs. Try odds_ratios(), marginal_effects() or tie_probabilities()."
        )
    return problem


def _linear(fit: "Fit", estimates: Array, gradients: Array, index: pd.Index) -> pd.DataFrame:
    """Estimates with their standard errors and 95% intervals, by the delta method."""
    used = gradients.any(axis=0)
    variances = np.einsum(
        "ik,kl,il->i", gradients[:, used], fit._covariance[np.ix_(used, used)], gradients[:, used]
    )
    errors = np.sqrt(np.maximum(variances, 0))
    columns = {
        "estimate": estimates,
        "se": errors,
        "lower": estimates - _Z * errors,
        "upper": estimates + _Z * errors,
    }
    return pd.DataFrame(columns, index)


def _cells(fit: "Fit", design: interpretation.Design, index: pd.Index) -> pd.DataFrame:
    used = design.statistics.any(axis=0)
    return _linear(fit, design.statistics[:, used] @ fit.estimate.params[used], design.statistics, index)


def _notes(design: interpretation.Design) -> list[str]:
    left_out = f" Left out, as they depend on more than these values: {listing(design.left_out, 30)}."
    return [f"From {listing(design.included, 30)}." + left_out * bool(design.left_out)]


def _levels(tables: Sequence[NDArray[Any]], given: Any = None) -> dict[Any, float]:
    """The values that a table shows, each with the number that effects see."""
    seen = pd.Series(np.concatenate([table.ravel() for table in tables])).dropna()
    if not pd.api.types.is_numeric_dtype(seen):
        texts = sorted(seen.unique(), key=str)
        commonest = sorted(seen.value_counts().index[:_MOST_LEVELS], key=str)
        return {
            choose("value", text, texts): texts.index(text)
            for text in (commonest if given is None else given)
        }
    values = np.unique(seen)
    if given is not None:
        values = pd.to_numeric(pd.Series(list(np.ravel(given))), errors="coerce").unique().astype(float)
        if not 0 < len(values) <= _MOST_VALUES or not np.isfinite(values).all():
            raise ModelError(f"values must be 1 to {_MOST_VALUES} numbers.")
    elif len(values) > _MOST_LEVELS:
        spanning = np.linspace(values[0], values[-1], 5)
        values = spanning if (values % 1).any() else np.unique(spanning.round())
    return {x if (values % 1).any() else int(x): x for x in values.tolist()}


def selection_table(fit: "Fit", attribute: str | None, network: str | None, values: Any) -> ObjectiveTable:
    problem = problem_of(fit, "A selection table")
    read = {
        name: interpretation.selection_attributes(problem, name)
        for name in problem.variables
        if problem.is_network(name)
    }
    network = choose("network", network, [name for name in read if attribute in read[name]] or list(read))
    attribute = choose(f"attribute in the effects of {network}", attribute, read[network])
    panels = list(fit.model.groups.values())
    of_egos = [data.attributes[attribute] for data in panels if attribute in data.attributes]
    of_alters = of_egos
    if panels[0].networks[network].two_mode:
        of_alters = [
            data.alter_attributes[attribute] for data in panels if attribute in data.alter_attributes
        ]
    egos, alters = (_levels(tables, values) if tables else {"any": np.nan} for tables in (of_egos, of_alters))
    design = interpretation.selection_design(
        problem, network, attribute, list(product(egos.values(), alters.values()))
    )
    if not design.included:
        raise ModelError(
            f"There is no selection table: {listing(design.left_out)} depends on more than {attribute}."
        )
    index = pd.MultiIndex.from_product([egos, alters], names=[f"{attribute} of ego", f"{attribute} of alter"])
    title = f"Selection on {attribute}: what a tie in {network} adds to the objective function"
    return ObjectiveTable(
        title, f"Selection on {attribute} ({network})", _cells(fit, design, index), _notes(design)
    )


def _behaviour(fit: "Fit", problem: Problem, behaviour: str | None) -> tuple[str, list[NDArray[Any]]]:
    name = choose(
        "dependent behaviour", behaviour, [name for name in problem.variables if not problem.is_network(name)]
    )
    return name, [data.attributes[name] for data in fit.model.groups.values()]


def influence_networks(problem: Problem, behaviour: str) -> list[str]:
    own = [
        p for p in interpretation.influence_effects(problem) if p.variable == behaviour and p.kind != "rate"
    ]
    return list(dict.fromkeys(factor.x for parameter in own for factor in parameter.factors if factor.x))


def influence_table(
    fit: "Fit", behaviour: str | None, network: str | None, values: Any, alters: int | None
) -> ObjectiveTable:
    problem = problem_of(fit, "An influence table")
    behaviour, tables = _behaviour(fit, problem, behaviour)
    network = choose(
        f"network with an influence effect on {behaviour}", network, influence_networks(problem, behaviour)
    )
    if alters is None:
        relations = [group.networks[network].data for group in problem.groups]
        degrees = [
            relation.ties(wave).sum(axis=1) for relation in relations for wave in range(len(relation.waves))
        ]
        alters = max(1, round(np.concatenate(degrees).mean()))
    levels = _levels(tables, values)
    pairs = list(product(levels.values(), levels.values()))
    design = interpretation.behaviour_design(
        problem, behaviour, pairs, network, whole_number("alters", alters, 1)
    )
    more = interpretation.behaviour_design(problem, behaviour, pairs, network, alters + 1)
    counted = "" if np.allclose(more.statistics, design.statistics) else f"{alters} "
    index = pd.MultiIndex.from_product([levels, levels], names=[f"{behaviour} of alters", f"own {behaviour}"])
    title = (
        f"Influence on {behaviour}: the objective function if all {counted}alters in {network} have one value"
    )
    return ObjectiveTable(
        title, f"Influence on {behaviour} ({network})", _cells(fit, design, index), _notes(design)
    )


def shape(fit: "Fit", behaviour: str | None) -> Shape:
    problem = problem_of(fit, "A shape plot")
    behaviour, tables = _behaviour(fit, problem, behaviour)
    seen = pd.Series(np.concatenate([table.ravel() for table in tables]), name=behaviour).dropna().astype(int)

    def at(values: Any) -> tuple[pd.DataFrame, interpretation.Design]:
        design = interpretation.behaviour_design(problem, behaviour, [(value, value) for value in values])
        return _cells(fit, design, pd.Index(values, name=behaviour)), design

    levels, design = at(list(_levels(tables)))
    if not design.included:
        raise ModelError(f"{behaviour} has no linear or quadratic shape effect.")
    curve = at(np.linspace(seen.min(), seen.max(), 61))[0]
    return Shape(levels, curve, seen.value_counts(normalize=True).sort_index(), _notes(design))


def _by_variable(
    fit: "Fit", title: str, table: pd.DataFrame, draw: Callable[..., None], **options: Any
) -> dict[str, Drawing]:
    """A drawing for each dependent variable, with its effects under their readable names."""
    names, several = (
        dict(zip(fit.estimate.labels, fit.estimate.names, strict=True)),
        len(fit.model.dependent) > 1,
    )
    parts = {
        f"{title}: {name}" if several else title: table[table.index.str.startswith(f"{name}: " * several)]
        for name in fit.model.dependent
    }
    return {
        key: partial(draw, frame=part.rename(names), **options) for key, part in parts.items() if len(part)
    }


def odds_ratios(fit: "Fit") -> Finding:
    frame = fit.to_frame()
    frame = frame[~is_basic_rate(frame.index) & ~frame.index.str.endswith(".decay")]
    with np.errstate(over="ignore"):
        table = np.exp(frame[["estimate", "lower", "upper"]]).rename(columns={"estimate": "odds_ratio"})
    table.loc[frame["fixed"], ["lower", "upper"]] = np.nan
    note = (
        "The factor on the odds of a tie, or of one choice against another, for each unit of the change "
        "statistic, with all else equal; 95% intervals."
    ) + " For a rate effect it is a ratio of rates." * any("rate(" in label for label in table.index)
    axis = "Odds ratio, with 95% interval"
    figures = _by_variable(fit, "Odds ratios", table, charts.intervals, axis=axis, reference=1, log=True)
    return Finding("Odds ratios", table, [note], figures)


def _period_names(problem: Problem) -> list[str]:
    return [f"wave {period.group.data.waves[period.wave]}{period.group.where}" for period in problem.periods]


def _importance_for_ties(fit: "Fit") -> Finding:
    from scipy.optimize import brentq

    def log_odds(params: Array) -> Array:
        frame: Any = fit.model._tie_probabilities(params)
        return special.logit(frame["probability"].to_numpy())

    def moved(label: str) -> float:
        without = log_odds(np.where(labels == label, 0, params))
        shift = brentq(lambda shift: special.expit(without + shift).sum() - full.sum(), -800, 800, xtol=1e-6)
        return np.abs(special.expit(without + shift) - full).sum()

    params, labels = fit.estimate.params, pd.Index(fit.estimate.labels, name="effect")
    weighed = labels[np.isfinite(params) & ~labels.str.endswith(".decay") & (labels != "edges")]
    if not len(weighed):
        raise ModelError("Relative importance needs terms besides edges.")
    full = special.expit(log_odds(params))
    shares = pd.Series(map(moved, weighed), weighed, name="mean")
    shares /= shares.sum()
    note = (
        "Each term's share in how far the ties' probabilities move when one term at a time is set to zero, "
        "with their mean held as it is."
    )
    return _importance(fit, shares.to_frame(), note)


def _importance(fit: "Fit", table: pd.DataFrame, note: str) -> Finding:
    figures = _by_variable(fit, "Relative importance", table, charts.shares)
    return Finding("Relative importance of effects", table, [note], figures)


def relative_importance(fit: "Fit", variable: str | None) -> Finding:
    if (problem := fit.model.problem) is None:
        choose("dependent variable", variable, fit.model.dependent)
        return _importance_for_ties(fit)
    variables = (
        problem.variables if variable is None else [choose("dependent variable", variable, problem.variables)]
    )
    parts = {}
    for name in variables:
        shares = []
        for period in problem.periods:
            choices = choices_at(problem, period, name)
            shares.append(choices.importance(fit.estimate.params))
        labels = pd.Index([problem.labels[k] for k in choices.positions], name="effect")
        part = pd.DataFrame(np.transpose(shares), labels, _period_names(problem))
        part.insert(0, "mean", part.mean(axis=1))
        parts[name] = part if len(problem.periods) <= _MOST_LEVELS else part[["mean"]]
    note = (
        "Each effect's share in how far actors' choice probabilities move when one effect at a time is set "
        "to zero (Indlekofer and Brandes 2013), at the start of each period. The shares of a variable add "
        "up to 1."
    )
    return _importance(fit, pd.concat(parts.values()), note)


def marginal_effects(fit: "Fit") -> Finding:
    params, problem = fit.estimate.params, fit.model.problem
    varied = np.flatnonzero(fit._estimated & ~is_basic_rate(fit.estimate.labels))
    steps = 1e-5 * fit.bse.where(fit.bse > 0, 1).to_numpy()[varied, None]
    points = np.vstack([params, params + steps * np.eye(len(params))[varied]])
    effects = (
        choice_slopes(problem, points) if problem else np.array([*map(fit.model._marginal_effects, points)])
    )
    shown = np.isfinite(effects[0])
    gradients = np.zeros((shown.sum(), len(params)))
    gradients[:, varied] = ((effects[1:, shown] - effects[0, shown]) / steps).T
    table = _linear(fit, effects[0, shown], gradients, pd.Index(fit.estimate.labels, name="effect")[shown])
    what = "that a given change is chosen in a micro-step" if problem else "of a tie"
    note = (
        f"The change in the probability {what}, for each unit of the change statistic, averaged over the "
        "data; 95% intervals by the delta method."
    )
    axis = "Change in probability (95% interval)"
    figures = _by_variable(fit, "Marginal effects", table, charts.intervals, axis=axis, reference=0)
    return Finding("Average marginal effects", table, [note], figures, digits=5)
