"""What ERGM and TERGM share."""

import copy
from collections.abc import Hashable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tiewave.api.arguments import checked_keywords, params_array, start_array
from tiewave.api.fit import Fit
from tiewave.api.fitting import run_fit
from tiewave.api.model import Model
from tiewave.api.panel import Panel
from tiewave.api.simulation import Simulation, choose
from tiewave.data.labels import Roster
from tiewave.data.records import PanelData
from tiewave.ergm import estimation, interpretation, simulation
from tiewave.ergm.chains import RunawayError, Runner
from tiewave.ergm.likelihood import log_likelihood
from tiewave.ergm.reading import lags_of, read_constraints, read_items
from tiewave.ergm.sampler import GIBBS, INFORMED
from tiewave.ergm.specification import specify
from tiewave.errors import FormulaError, ModelError, unknown
from tiewave.formula import parse
from tiewave.inference.draws import Draws
from tiewave.inference.estimate import Array, Estimate, Monitor
from tiewave.inference.moments import Moments
from tiewave.inference.workers import Workers, choose_seed
from tiewave.limits import MAX_SIMULATED_TIES

_SAMPLERS = {"informed": INFORMED, "gibbs": GIBBS}


def _mode(sampler: str) -> int:
    return _SAMPLERS[choose("sampler", sampler, list(_SAMPLERS))]


def _offsets(offset: Any) -> list[float]:
    try:
        values = np.array([] if offset is None else offset, float, ndmin=1)
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if values.ndim > 1 or np.isnan(values).any():
        raise ModelError("offset is a list of numbers, one for each statistic inside offset(), in order.")
    return values.tolist()


def wave_position(data: PanelData, wave: Hashable) -> int:
    if (position := int(Roster(data.waves).find([wave])[0])) < 0:
        raise ModelError(unknown("wave", wave, data.waves))
    return position


class GraphModel(Model):
    """What the ERGM and the TERGM share: they differ only in which waves are modelled."""

    def __init__(
        self, panel: Any, formula: str, constraints: str | None, offset: Any, **options: Any
    ) -> None:
        line, *others = parse(formula)
        if others:
            raise FormulaError(
                f"A {type(self).__name__} has one dependent network, so its formula has one ~."
            )
        data = (panel if isinstance(panel, Panel) else Panel({line.left or "network": panel})).data
        self.formula, self.dependent = formula, (choose("network", line.left, list(data.networks)),)
        self.options = {**options, "constraints": constraints, "offset": _offsets(offset) or None}
        self._specify(data, {})

    def _specify(self, data: PanelData, levels: dict[Any, dict[Any, int]]) -> None:
        name, options = self.dependent[0], self.options
        kind = data.networks[name].kind
        items = read_items(parse(self.formula)[0].right, kind)
        constraints = read_constraints(options["constraints"], kind)
        self.groups = {None: data}
        self._specification = found = specify(
            data, name, items, constraints, self._wave(data), options["offset"] or [], levels
        )
        self.labels = found.labels[: found.count]
        self.names = tuple(column.name for column in found.columns[: found.count])

    def _wave(self, data: PanelData) -> int | None:
        """The one modelled wave, or None for all that can be."""
        return None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.formula.strip()!r})"

    def statistics(self) -> pd.Series:
        """The observed statistics, summed over the modelled waves. A missing tie counts as absent.

        A term whose decay is estimated has two: its value at the starting decay, and its slope in the decay.
        """
        specification = self._specification
        values = Runner(specification).observed(specification.neutral).sum(axis=0)
        return pd.Series(values[: specification.count], list(self.labels), name="statistic")

    def extended(self, terms: str) -> Self:
        """This model with more terms, on the same waves."""
        lines = parse(self.formula) + parse(terms if "~" in terms.partition("(")[0] else f"~ {terms}")
        for line in lines:
            choose("network", line.left, self.dependent)
        formula = f"`{self.dependent[0]}` ~ {' + '.join(line.right.text for line in lines)}"
        larger = self.build(self.groups, formula, self.options)
        if larger._modelled() != self._modelled():
            raise ModelError(f"{terms} reads other waves than the model does, so it would model other pairs.")
        return larger

    def _modelled(self) -> list[tuple[int, list[int]]]:
        return [(frame.wave, frame.actors.tolist()) for frame in self._specification.recipe.frames]

    def _on(self, groups: Mapping[Any, PanelData]) -> Self:
        changed = copy.copy(self)
        changed._specify(groups[None], dict(self._specification.recipe.levels))
        return changed

    def _lags(self) -> tuple[int, ...]:
        return tuple(sorted(set.union(*lags_of(self._specification.recipe.items))))

    def _fixed(self) -> dict[str, float]:
        given = zip(self.labels, self._specification.given.tolist(), strict=False)
        return {label: value for label, value in given if not np.isnan(value)}

    def _simulate(self, params: Any, nsim: int, *arguments: Any, **options: Any) -> Simulation:
        return Simulation(self, params_array(self.labels, params, self._fixed()), nsim, *arguments, **options)

    def _draws(
        self,
        params: Array,
        nsim: int,
        seed: int,
        workers: Workers,
        keep: bool,
        sampler: str,
        waves: range | None,
    ) -> Iterator[Draws]:
        mode = _mode(sampler)
        arguments = (self._specification, self._specification.padded(params), nsim, seed, workers, mode, keep)
        try:
            yield from (
                simulation.draw(*arguments) if waves is None else simulation.draw_forward(*arguments, waves)
            )
        except RunawayError:
            raise ModelError(
                f"A simulated network grew past {MAX_SIMULATED_TIES:,} ties and ten times the observed "
                "number, which is the limit. Lower the coefficient of edges, "
                "or of the term that makes the model degenerate."
            ) from None

    def _resampling(self, replicates: int | None) -> dict[str, Any]:
        """The options of a fit that concern the bootstrap."""
        if replicates is not None:
            raise ModelError("replicates is for a TERGM: one network has no waves to resample.")
        return {}

    @checked_keywords
    def fit(
        self,
        *,
        method: str = "mle",
        replicates: int | None = None,
        seed: int | None = None,
        start: Any = None,
        precision: float = 0.05,
        sampler: str = "informed",
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> Fit:
        """Maximum likelihood, or with `method="mple"` maximum pseudo-likelihood.

        replicates: for a TERGM's pseudo-likelihood, the bootstrap resamples of the waves; by default 1,000.
            With few waves it has sandwich standard errors instead.
        precision: the largest Monte Carlo error of an estimate, in standard errors.
        sampler: "informed" Metropolis-Hastings, or the far slower "gibbs".
        """
        options = {
            "method": method,
            **self._resampling(replicates),
            "precision": precision,
            "sampler": sampler,
        }
        method, mode = choose("method", method, ["mle", "mple"]), _mode(sampler)
        if not isinstance(precision, float) or not 0.005 <= precision <= 0.5:
            raise ModelError(
                f"precision is a share of a standard error from 0.005 to 0.5, not {precision!r}."
            )
        chosen, values, pool = choose_seed(seed), start_array(self.labels, start), Workers(workers, executor)

        def estimator(monitor: Monitor) -> Estimate:
            def report(stage: str, ratio: float | None = None, state: Estimate | None = None) -> None:
                monitor(stage, ratio, state and replace(state, options=options))

            with pool:
                found = estimation.estimate(
                    self._specification,
                    method,
                    values,
                    precision=precision,
                    replicates=options.get("replicates", 0),
                    mode=mode,
                    seed=chosen,
                    workers=pool,
                    monitor=report,
                )
            return replace(found, options=options)

        return run_fit(self, estimator, progress=progress)

    def _covariance(self, estimate: Estimate) -> Array:
        with Workers() as workers:
            return estimation.sandwich_covariance(self._specification, estimate, workers)

    def _log_likelihood(self, estimate: Estimate) -> tuple[float, float]:
        specification = self._specification
        if estimate.method.startswith(estimation.PSEUDO) and not specification.independent.all():
            raise ModelError(
                'A pseudo-likelihood is no likelihood, and gives no AIC or BIC. Fit with method="mle".'
            )
        time = float(estimate.extras.get("sweeps", [8.0])[0])
        with Workers() as workers:
            return log_likelihood(
                Runner(specification), specification.padded(estimate.params), time, estimate.seed, workers
            )

    def _period_moments(
        self, params: Array, nsim: int, seed: int, workers: Workers, **options: Any
    ) -> Moments:
        return simulation.block_moments(
            self._specification, self._specification.padded(params), nsim, seed, workers
        )

    def _tie_probabilities(self, params: Array) -> pd.DataFrame:
        return interpretation.tie_probabilities(self._specification, self._specification.padded(params))

    def _marginal_effects(self, params: Array) -> Array:
        return interpretation.marginal_effects(self._specification, self._specification.padded(params))
