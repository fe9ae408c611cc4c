"""Stochastic actor-oriented models."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.api.arguments import checked_keywords, params_array, start_array
from tiewave.api.fit import Fit
from tiewave.api.fitting import run_fit
from tiewave.api.groups import GroupFits, GroupTask, fit_group
from tiewave.api.many_fits import part_seed, run_many
from tiewave.api.model import Model
from tiewave.api.panel import Panel
from tiewave.api.saom_likelihood import LikelihoodMethods
from tiewave.api.simulation import Simulation, choose
from tiewave.data.records import PanelData
from tiewave.errors import ConvergenceError, DataError, ModelError, unknown
from tiewave.formula import parse
from tiewave.inference.draws import Draws
from tiewave.inference.estimate import Array, Estimate, Monitor
from tiewave.inference.moments import Moments
from tiewave.inference.workers import Workers, choose_seed
from tiewave.kernels.streams import stream_key
from tiewave.saom import simulation
from tiewave.saom.estimation import ALGORITHMS, fit_moments
from tiewave.saom.periods import period_of
from tiewave.saom.problem import Problem, build_problem
from tiewave.saom.rebasing import blind_to_last_waves, rebased, recentred
from tiewave.saom.sampling import Sampler
from tiewave.saom.simulator import Request, observed_statistics, summed


class SAOM(LikelihoodMethods, Model):
    """How networks and behaviours change between waves, as actors' choices.

    `data` is a Panel, or a list or dict of them: groups that share their effects but not their rates.
    `max_degree` caps nominations, by network. `undirected_model` says how an undirected tie is agreed:
    "unilateral" (the default), "confirmed", "pair_either", "pair_both" or "pair_joint".
    """

    problem: Problem

    @checked_keywords
    def __init__(
        self,
        data: Panel | Sequence[Panel] | Mapping[Any, Panel],
        formula: str,
        *,
        max_degree: Mapping[str, int] | None = None,
        undirected_model: str | Mapping[str, str] | None = None,
    ) -> None:
        panels = dict(enumerate(data, 1)) if isinstance(data, list | tuple) else data
        named: Mapping[Any, Any] = panels if isinstance(panels, Mapping) else {None: panels}
        if not named or not all(isinstance(panel, Panel) for panel in named.values()):
            raise DataError("A SAOM takes a tw.Panel, or a list or dict of them, and then the formula.")
        self.groups = {name: panel.data for name, panel in named.items()}
        self.formula = formula
        self.problem = build_problem(self.groups, formula, max_degree, undirected_model)
        self.dependent = self.problem.variables
        options = {"max_degree": self.problem.max_degree, "undirected_model": self.problem.agreement}
        self.options = {name: dict(value) for name, value in options.items() if value}

    @property
    def labels(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.problem.labels

    @property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        """Readable, in the order of `labels`."""
        return tuple(parameter.name for parameter in self.problem.parameters)

    def statistics(self) -> pd.Series:
        """The observed target statistics; that of a basic rate is the amount of change."""
        return pd.Series(summed(self.problem, observed_statistics(self.problem)), list(self.problem.labels))

    def change_statistics(self, variable: str, wave: Hashable, *, group: Any = None) -> dict[str, Array]:
        """By label, the change in ego's statistic if it toggled each tie, (n, m), or if its behaviour went
        down, stayed or went up, (n, 3), with NaN out of range. Every variable is at this wave."""
        variable = choose("dependent variable", variable, self.dependent)
        number = list(self.groups).index(choose("group", group, list(self.groups)))
        first = next(period for period in self.problem.periods if period.group_number == number)
        waves = first.group.data.waves
        index = waves.index(choose("wave", wave, waves))
        period = period_of(first.group, number, index, first.number + min(index, len(waves) - 2))
        return simulation.change_statistics(self.problem, period, variable)

    @checked_keywords
    def simulate(
        self,
        params: Any,
        nsim: int = 1000,
        *,
        seed: int | None = None,
        conditional: bool | str = False,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> Simulation:
        """Draw every period from its observed start. `params` go by label; fixed ones may be left out."""
        values = params_array(self.labels, params, self._fixed())
        return Simulation(self, values, nsim, seed, workers, executor, conditional=conditional)

    @checked_keywords
    def fit(
        self,
        *,
        method: str = "mom",
        conditional: bool | str | None = None,
        algorithm: str = "newton",
        start: Any = None,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> Fit:
        """Estimate by the method of moments ("mom") or maximum likelihood ("ml"), until converged.

        `conditional` is False, a dependent variable's name, or True for the first. By default, moments are
        conditional if there is one dependent variable and nobody joins or leaves, be it by ties that turn
        structural. `algorithm` may be "robbins-monro", for moments. `start` is an earlier fit, or values by
        label.
        """
        self._check_fit_options(method, conditional, algorithm)
        problem, values, chosen = self.problem, start_array(self.problem.labels, start), choose_seed(seed)

        def estimator(monitor: Monitor) -> Estimate:
            with Workers(workers, executor) as pool:
                if method == "mom":
                    return fit_moments(problem, values, conditional, algorithm, chosen, pool, monitor)
                from tiewave.saom.likelihood.fitting import fit_likelihood

                return fit_likelihood(problem, values, chosen, pool, monitor)

        return run_fit(self, estimator, progress=progress)

    def _check_fit_options(
        self, method: str = "mom", conditional: bool | str | None = None, algorithm: str = "newton"
    ) -> None:
        choose("method", method, ("mom", "ml"))
        choose("algorithm", algorithm, ALGORITHMS)
        if method == "ml" and (conditional or algorithm != "newton"):
            raise ModelError('conditional and algorithm apply to method="mom" only. Leave them out.')

    def fit_groups(
        self,
        *,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> GroupFits:
        """Fit each group on its own, with these `options` of `fit()`, and meta-analyse the effects.

        An effect that a group cannot estimate is left out for that group alone; a group that fails is listed.
        """
        for keyword in options.keys() - {"method", "conditional", "algorithm", "start"}:
            raise ModelError(unknown("keyword", keyword, signature(self.fit).parameters))
        self._check_fit_options(**{name: value for name, value in options.items() if name != "start"})
        chosen = choose_seed(seed)
        tasks = [
            GroupTask(type(self), data, self.formula, self.options, options | {"seed": part_seed(chosen, k)})
            for k, data in enumerate(self.groups.values())
        ]
        outcomes = dict(
            zip(self.groups, run_many(fit_group, tasks, "groups", workers, executor, progress), strict=True)
        )
        fits = {group: fit for group, (fit, _) in outcomes.items() if isinstance(fit, Fit)}
        failures = {group: why for group, (why, _) in outcomes.items() if isinstance(why, str)}
        if not fits:
            raise ConvergenceError(f"No group could be fitted. The first: {next(iter(failures.values()))}")
        inestimable = {(group, label): why for group in fits for label, why in outcomes[group][1].items()}
        names = {effect.label: effect.name for effect in self.problem.effects if effect.fixed is None}
        return GroupFits(fits, failures, inestimable, names, self.formula, chosen)

    def extended(self, terms: str) -> Self:
        """This model with more terms, given as formula lines: "friends ~ cycle3 + outAct"."""
        lines = {line.left: line.right.text for line in parse(self.formula)}
        for line in parse(terms):
            variable = choose("dependent variable", line.left, self.dependent)
            lines[variable] += f"+{line.right.text}"
        formula = "\n".join(f"`{variable}` ~ {right}" for variable, right in lines.items())
        return self.build(self.groups, formula, self.options)

    def _on(self, groups: Mapping[Any, PanelData]) -> Self:
        model = super()._on(groups)
        model.problem = rebased(model.problem, self.problem)
        return model

    def _for_refit(self, groups: Mapping[Any, PanelData]) -> Self:
        model = super()._on(groups)
        model.problem = recentred(model.problem, self.problem)
        return model

    def _for_prediction(self, groups: Mapping[Any, PanelData]) -> Self:
        model = self._on(groups)
        model.problem = blind_to_last_waves(model.problem)
        return model

    def _fixed(self) -> dict[str, float]:
        return {p.label: p.fixed for p in self.problem.parameters if p.fixed is not None}

    def _lags(self) -> tuple[int, ...]:
        return (1,)

    def _drawn_actors(self, group: int, wave: int) -> NDArray[np.bool_]:
        period = next(p for p in self.problem.periods if (p.group_number, p.wave + 1) == (group, wave))
        return period.present_at_end & period.group.data.present_at(wave + 1)

    def _fitted_options(self, estimate: Estimate) -> dict[str, Any]:
        return {"conditional": estimate.options.get("conditional", False)}

    def _period_moments(  # type: ignore[override]
        self, params: Array, nsim: int, seed: int, workers: Workers, conditional: bool | str = False
    ) -> Moments:
        """Rates are on the log scale. Those of a conditioning variable have no equation: their rows are 0."""
        sampler = Sampler(self.problem, params, self.problem.condition(conditional), seed, workers)
        if (batch := sampler(sampler.theta(params), nsim)) is None:
            raise ModelError(sampler.failure)
        return batch.moments.without(sampler.held)

    def _request(self, params: Array, seed: int, conditional: bool | str, keep: bool = False) -> Request:
        simulation.check_params(self.problem, params)
        condition = self.problem.condition(conditional, estimating=False)
        return Request(self.problem, params, stream_key(seed), condition, keep=keep)

    @checked_keywords
    def _draw(  # type: ignore[override]
        self,
        params: Array,
        nsim: int,
        seed: int,
        workers: Workers,
        *,
        keep: bool,
        conditional: bool | str = False,
    ) -> Iterator[Draws]:
        return simulation.draw(self._request(params, seed, conditional, keep), nsim, workers)

    def _steps(self, params: Array, seed: int, draw: int, conditional: bool | str = False) -> pd.DataFrame:  # type: ignore[override]
        return simulation.micro_steps(self._request(params, seed, conditional), draw)
