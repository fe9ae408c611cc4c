"""Hypothesis tests on a fit."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from tiewave.api.arguments import by_label, choose, is_basic_rate, position
from tiewave.api.model import Model
from tiewave.errors import ModelError, listing
from tiewave.formula import parse, summands
from tiewave.inference.estimate import Array
from tiewave.inference.testing import ChiSquare, ScoreTest, is_consistent, quadratic_form
from tiewave.inference.workers import Workers, whole_number
from tiewave.io.saved_data import fingerprint
from tiewave.report.findings import TestResult

if TYPE_CHECKING:
    from tiewave.api.fit import Fit

_FEWEST_DRAWS = 100


def _two_sided(z: Array) -> Array:
    return 2 * special.ndtr(-np.abs(z))


def _contrasts(labels: Sequence[str], hypothesis: Any) -> Array:
    if isinstance(hypothesis, pd.DataFrame):
        hypothesis = [row for _, row in hypothesis.iterrows()]
    is_many = isinstance(hypothesis, list | tuple | set | np.ndarray | pd.Index)
    rows = list(hypothesis) if is_many else [hypothesis]
    if rows and all(isinstance(row, int | float | np.number) for row in rows):
        rows = [rows]
    weights = [by_label(labels, {row: 1} if isinstance(row, str) else row, "A contrast") for row in rows]
    contrasts = np.array(weights).reshape(-1, len(labels))
    contrasts[np.isnan(contrasts)] = 0
    if not len(contrasts) or not contrasts.any(axis=1).all() or not np.isfinite(contrasts).all():
        raise ModelError(
            "Give the effects to test: a label, a list of labels, or dicts of finite weights by label."
        )
    return contrasts


def _contrast_name(labels: Sequence[str], weights: Array) -> str:
    terms = [
        f"{'+' if weight > 0 else '-'} {f'{abs(weight):g} ' * int(abs(weight) != 1)}{label}"
        for label, weight in zip(labels, weights, strict=True)
        if weight
    ]
    return " ".join(terms).removeprefix("+ ")


def wald_test(fit: "Fit", hypothesis: Any, value: Any) -> TestResult:
    labels = fit.estimate.labels
    contrasts = _contrasts(labels, hypothesis)
    names = [_contrast_name(labels, weights) for weights in contrasts]
    used, covariance = contrasts.any(axis=0), fit._covariance
    if (untestable := used & ~(np.diag(covariance) > 0)).any():
        raise ModelError(
            f"{listing(np.array(labels)[untestable])} has no standard error, so it has no Wald test. "
            "score_test() tests a fixed parameter."
        )
    values = by_label(names, [value] * len(names) if np.isscalar(value) else value, "value")
    estimates, contrasts = contrasts[:, used] @ fit.estimate.params[used], contrasts[:, used]
    covariance = contrasts @ covariance[np.ix_(used, used)] @ contrasts.T
    if not is_consistent(estimates - values, covariance):
        raise ModelError("These hypotheses contradict each other, or lack a value. Leave one out.")
    errors = np.sqrt(np.diag(covariance))
    z = (estimates - values) / errors
    columns = {"estimate": estimates, "se": errors, "hypothesis": values, "z": z, "p": _two_sided(z)}
    table = pd.DataFrame(columns, pd.Index(names, name="contrast"))
    return TestResult("Wald test", quadratic_form(estimates - values, covariance), table)


def _moments(
    fit: "Fit", model: Model, params: Array, nsim: int, seed: int, workers: Workers
) -> tuple[Any, list[int]]:
    """The moments at these values, and where the fit's estimated parameters stand in this model."""
    nsim, options = whole_number("nsim", nsim, _FEWEST_DRAWS), fit.model._fitted_options(fit.estimate)
    with workers:
        moments = model._period_moments(params, nsim, seed, workers, **options)
    estimated = (model.labels.index(label) for label in np.array(fit.estimate.labels)[fit._estimated])
    return moments, [k for k in estimated if moments.covariance[k, k] > 0]


def _one_by_one(test: ScoreTest, index: pd.Index, values: Any, one_step: Any) -> pd.DataFrame:
    z = test.z
    return pd.DataFrame(
        {"value": values, "one_step": one_step, "chi2": z**2, "z": z, "p": _two_sided(z)}, index
    )


def _to_test(fit: "Fit", terms: Any) -> tuple[Model, list[str]]:
    """The model with these terms, and the labels of those that the fit has left out or fixed."""
    model, own = fit.model, fit.params
    fixed = list(own.index[fit.estimate.fixed & np.isfinite(own) & ~is_basic_rate(own.index)])
    if terms is None:
        return model, fixed
    named = []
    for line in map(str, terms if pd.api.types.is_list_like(terms) else [terms]):
        if line in fixed:
            named.append(line)
            continue
        if "~" not in line.split("(")[0]:
            if len(model.dependent) > 1:
                raise ModelError(f'Say whose effects these are, as in "{model.dependent[0]} ~ {line}".')
            line = f"`{model.dependent[0]}` ~ {line}"
        if model.problem is None:
            model = model.extended(parse(line)[0].right.text)
            continue
        for equation in parse(line):
            variable = choose("dependent variable", equation.left, model.dependent)
            for sign, term in summands(equation.right):
                if sign < 0 or term.value == "fixed":
                    raise ModelError(
                        f"A score test adds effects to the model, so it cannot drop or fix {term.text}. "
                        "Fit the model with that effect fixed, and call score_test() on that fit."
                    )
                if (label := f"{variable}: {term.text}") in fixed:
                    named.append(label)
                else:
                    model = model.extended(f"`{variable}` ~ {term.text}")
    return model, [label for label in model.labels if label in named or label not in own]


def score_test(fit: "Fit", terms: Any, nsim: int, seed: int, workers: Workers) -> TestResult:
    (model, tested), own = _to_test(fit, terms), fit.params
    if not tested:
        raise ModelError('There is nothing to test. Give effects that are not in the model, as in "cycle3".')
    params = own.reindex(model.labels, fill_value=0.0)
    moments, estimated = _moments(fit, model, params.to_numpy(), nsim, seed, workers)
    places = [model.labels.index(label) for label in tested]
    test = ScoreTest(moments, estimated, [(k, None) for k in places])
    alone = params[tested] + [test.step([k])[-1] for k in range(len(tested))]
    table = _one_by_one(test, pd.Index(tested, name="effect"), params[tested], alone)
    together = params.iloc[estimated + places] + test.step(range(len(tested)))
    notes = [f"From {nsim:,} simulations, seed {seed}. Each row tests, and frees, that effect alone."]
    if idle := list(table.index[table["z"].isna()]):
        notes.append(f"No test of {listing(idle)}: constant here, or a combination of effects in the model.")
    one_step = together[~is_basic_rate(together.index)].rename("one_step")
    return TestResult("Score test", test.test(), table, notes, one_step)


def _joint_tests(test: ScoreTest, keys: pd.Index) -> pd.DataFrame:
    tests = [test.test(list(np.flatnonzero(keys == key))) for key in keys.unique()]
    return pd.DataFrame([(t.statistic, t.df, t.pvalue) for t in tests], keys.unique(), ["chi2", "df", "p"])


def time_test(fit: "Fit", effects: Any, nsim: int, seed: int, workers: Workers) -> TestResult:
    labels, model = fit.estimate.labels, fit.model
    testable = [
        k
        for k in np.flatnonzero(fit._estimated & ~is_basic_rate(labels)).tolist()
        if "period(" not in labels[k]
    ]
    if not testable:
        raise ModelError("This model has no estimated effect to test over time.")
    chosen = testable
    if effects is not None:
        chosen = [position(labels, label) for label in ([effects] if isinstance(effects, str) else effects)]
    if not chosen or not set(chosen) <= set(testable):
        raise ModelError(
            f"Only these effects can be tested over time: {listing((labels[k] for k in testable), 30)}."
        )
    moments, estimated = _moments(fit, model, fit.estimate.params, nsim, seed, workers)
    if len(moments.positions) < 2:
        raise ModelError("A test over time needs two or more periods, or groups; this model has one.")
    dummies = []
    for k in chosen:
        # The first period in which the statistic varies is the one that the others are compared with.
        varies = moments.covariances.diagonal(0, 1, 2)[moments.positions == k] > 0
        dummies += [(k, int(period)) for period in np.flatnonzero(varies)[1:]]
    if not dummies:
        raise ModelError("These effects act in one period only, so they cannot be compared over time.")
    test = ScoreTest(moments, estimated, dummies)
    index = pd.MultiIndex.from_tuples(
        [(labels[k], period + 1) for k, period in dummies], names=["effect", "period"]
    )
    useful, steps = np.flatnonzero(~np.isnan(test.z)), np.full(len(dummies), np.nan)
    steps[useful] = test.step(list(useful))[len(estimated) :]
    notes = [
        f"A score test of period dummies, from {nsim:,} simulations, seed {seed}. A small p means "
        "that an effect "
        "differs between periods. One-step estimates are differences from the first period, with all "
        "dummies free."
    ]
    table = _one_by_one(test, index, 0.0, steps).drop(columns="value")
    by_effect, by_period = (_joint_tests(test, index.get_level_values(level)) for level in (0, 1))
    return TestResult(
        "Time heterogeneity", test.test(), table, notes, by_effect=by_effect, by_period=by_period
    )


def _held_values(fit: "Fit", labels: Sequence[str]) -> Mapping[str, float]:
    """The value of each of these parameters that the fit does not estimate."""
    values, estimated = fit.params, set(fit.params.index[fit._estimated])
    return {label: values.get(label, 0.0) for label in labels if label not in estimated}


def likelihood_ratio_test(one: "Fit", other: "Fit", seed: int) -> TestResult:
    small, large = sorted((one, other), key=lambda fit: fit._estimated.sum())
    if any(fit.options.get("method") in ("mom", "mple") for fit in (one, other)):
        raise ModelError("A likelihood-ratio test needs two fits by maximum likelihood. Or use wald_test().")
    settings = [
        (type(fit.model), set(fit.model.dependent), {**fit.model.options, "offset": None}, fit.nobs)
        for fit in (one, other)
    ]
    data = [
        [fingerprint(data, fit.model.dependent) for data in fit.model.groups.values()] for fit in (one, other)
    ]
    if settings[0] != settings[1] or data[0] != data[1]:
        raise ModelError("The two fits must model the same observations, with the same family and options.")
    labels = list(dict.fromkeys(large.estimate.labels + small.estimate.labels))
    held_small, held_large = _held_values(small, labels), _held_values(large, labels)
    freed = [label for label in held_small if label not in held_large]
    # A coefficient that the data push to infinity is as free as any other.
    at_boundary = large.params.index[np.isinf(large.params)].difference(small.params.index)
    freed += list(at_boundary)
    clashes = [
        label
        for label, x in held_large.items()
        if label not in freed and not np.isnan(x) and held_small.get(label) != x
    ]
    if clashes or not freed:
        why = f"they differ in {listing(clashes)}" if clashes else "they have the same effects"
        raise ModelError(f"One model must be the other with more free effects, but {why}.")
    ratio = large.model._likelihood_ratio(large.estimate, small.model, small.estimate, seed)
    difference, error = ratio or (large.llf - small.llf, float(np.hypot(large.llf_mcse, small.llf_mcse)))
    table = large.to_frame().loc[freed, ["estimate", "se"]]
    return TestResult("Likelihood-ratio test", ChiSquare(2 * difference, len(freed)), table, mcse=2 * error)
