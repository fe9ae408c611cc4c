"""Studies by simulation: draw whole panels from known parameters, refit each, and see how the fits do."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tiewave.api.arguments import params_array
from tiewave.api.fit import Fit
from tiewave.api.many_fits import part_seed, run_many
from tiewave.api.model import Model
from tiewave.api.panel import Panel
from tiewave.api.simulation import with_draw
from tiewave.data.records import MISSING, PanelData
from tiewave.errors import ConvergenceError, DataError, ModelError
from tiewave.inference.comparable import overlaid
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers, choose_seed, whole_number
from tiewave.report.layout import Printable, Printout, Table, number, rounded

Tests = Callable[[Fit], Mapping[str, float]]


def _missing_alike(data: PanelData, design: PanelData) -> PanelData:
    networks, attributes = {}, {}
    for name, network in data.networks.items():
        gaps = design.networks[name].missing
        waves = tuple(overlaid(wave, gaps(k), MISSING) for k, wave in enumerate(network.waves))
        networks[name] = replace(network, waves=waves)
    for name, values in data.attributes.items():
        attributes[name] = np.where(pd.isna(design.attributes[name]), design.attributes[name], values)
    return replace(data, networks=networks, attributes=attributes)


def _drawn_groups(model: Model, params: Array, seed: int, workers: Workers) -> dict[Any, PanelData]:
    """Unless the model chains the waves itself, each round keeps one more and starts the next from it."""
    groups, drawn, current, chained = dict(model.groups), -1, model, model._chained()
    while True:
        (draws,) = current._draw(params, 1, part_seed(seed, drawn + 1), workers, keep=True, **chained)
        earlier, drawn = drawn, (max if chained else min)(p.wave for p in draws.waves if p.wave > drawn)
        for index, name in enumerate(groups):
            parts = [part for part in draws.waves if part.group == index and earlier < part.wave <= drawn]
            groups[name] = with_draw(groups[name], parts, 0)
        if drawn == max(part.wave for part in draws.waves):
            return {name: _missing_alike(data, model.groups[name]) for name, data in groups.items()}
        current = model._on(groups)


def _model_and_params(model: Model | Fit, params: Any) -> tuple[Model, Array]:
    if isinstance(model, Fit):
        return model.model, params_array(
            model.estimate.labels, {} if params is None else params, dict(model.params)
        )
    if not isinstance(model, Model) or params is None:
        raise ModelError("Give a fit, or a model and its true parameter values.")
    return model, params_array(model.labels, params, model._fixed())


def simulate_panel(
    model: Model | Fit, params: Any = None, *, seed: int | None = None
) -> Panel | dict[Any, Panel]:
    """A whole panel from the model (a dict of them, for groups): each modelled wave is drawn from the ones
    drawn before it. The first wave, covariates, absences and missing cells are those of the model's data."""
    with Workers() as workers:
        groups = _drawn_groups(*_model_and_params(model, params), choose_seed(seed), workers)
    panels = {name: Panel.from_data(data) for name, data in groups.items()}
    return panels.get(None, panels)


@dataclass(frozen=True)
class _Replication:
    model: Model
    params: Array
    seed: int
    alpha: float
    tests: Tests | None
    options: Mapping[str, Any]


def _replicate(task: _Replication) -> tuple[pd.DataFrame, Mapping[str, float]] | str:
    with Workers(1) as workers:
        groups = _drawn_groups(task.model, task.params, task.seed, workers)
    try:
        fit = task.model._for_refit(groups).fit(**task.options, seed=task.seed, workers=1, progress=False)
        table = fit.to_frame(task.alpha)
    except (ConvergenceError, DataError) as error:
        return str(error).split(". ")[0]
    pvalues = task.tests(fit) if task.tests else {}
    # An estimate that ended on a bound is marked as fixed too, but must count: it is a miss.
    given = [*task.model._fixed(), *np.array(task.model.labels)[~np.isfinite(task.params)]]
    return table.drop(given, errors="ignore")[["estimate", "se", "lower", "upper"]], pvalues


@dataclass(frozen=True, repr=False)
class Power(Printable):
    """`fits` has a row per replication and parameter, `pvalues` a column per test; `failures` is by cause."""

    truth: pd.Series
    fits: pd.DataFrame
    pvalues: pd.DataFrame
    failures: Mapping[str, int]
    nsim: int
    alpha: float
    seed: int

    @property
    def table(self) -> pd.DataFrame:
        """By parameter, over the fits that converged. `power` is the share of intervals that exclude zero,
        and `coverage` the share that hold the true value, with error `coverage_mcse` if they are right."""
        fits = self.fits
        true = self.truth.reindex(fits.index.get_level_values("effect")).to_numpy()
        outcomes = fits.assign(
            estimate=fits.estimate.where(np.isfinite(fits.estimate)),
            power=(fits.lower > 0) | (fits.upper < 0),
            coverage=(fits.lower <= true) & (true <= fits.upper),
        )
        table = outcomes.groupby("effect", sort=False).agg(
            fits=("power", "size"),
            mean=("estimate", "mean"),
            sd=("estimate", "std"),
            se=("se", "median"),
            power=("power", "mean"),
            coverage=("coverage", "mean"),
        )
        table.insert(1, "true", self.truth)
        table.insert(3, "bias", table["mean"] - table.true)
        return table.assign(coverage_mcse=np.sqrt(self.alpha * (1 - self.alpha) / table.fits))

    @property
    def rejections(self) -> pd.Series:
        """By test, the share of p-values at or below alpha."""
        return (self.pvalues <= self.alpha).sum() / self.pvalues.count()

    def tables(self) -> Sequence[Table]:
        rows = [
            [
                str(label),
                *map(number, row[["true", "bias", "sd", "se"]]),
                *(rounded(x, 3) for x in (row.power, row.coverage)),
            ]
            for label, row in self.table.iterrows()
        ]
        failed = sum(self.failures.values())
        notes = [f"{self.nsim - failed} of {self.nsim} fits converged. se is the median. Seed {self.seed}."]
        notes += [f"{count} failed: {why}." for why, count in self.failures.items()]
        notes += [f"{test} rejected in {share:.1%}." for test, share in self.rejections.items()]
        header = ["effect", "true", "bias", "sd", "se", "power", "coverage"]
        return [Table(header, rows, f"Simulation study at level {self.alpha:g}", notes)]

    def summary(self) -> Printout:
        return Printout(*self.tables())


def power(
    model: Model | Fit,
    params: Any = None,
    nsim: int = 200,
    *,
    alpha: float = 0.05,
    tests: Tests | None = None,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Power:
    """Power, bias and coverage over `nsim` panels drawn as by `simulate_panel`.

    With a fit, its estimates are the truth, except where `params` says otherwise. `options` go to each
    `fit()`. `tests` takes a fit and gives p-values by name.
    """
    if not 0 < alpha < 1:
        raise ModelError(f"alpha lies between 0 and 1, not {alpha!r}.")
    model, values = _model_and_params(model, params)
    nsim, seed = whole_number("nsim", nsim, 1), choose_seed(seed)
    tasks = [_Replication(model, values, part_seed(seed, k), alpha, tests, options) for k in range(nsim)]
    outcomes = run_many(_replicate, tasks, "replications", workers, executor, progress)
    done = {k: outcome for k, outcome in enumerate(outcomes) if not isinstance(outcome, str)}
    failures = Counter(outcome for outcome in outcomes if isinstance(outcome, str))
    if not done:
        raise ConvergenceError(
            f"None of the {nsim} simulated panels could be fitted: {failures.most_common()[0][0]}."
        )
    fits = pd.concat({k: table for k, (table, _) in done.items()}, names=["replication", "effect"])
    pvalues = pd.DataFrame([found for _, found in done.values()], index=list(done))
    return Power(
        pd.Series(values, list(model.labels)), fits, pvalues, dict(failures.most_common()), nsim, alpha, seed
    )
