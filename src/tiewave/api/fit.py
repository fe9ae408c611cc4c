"""The result of fitting any model."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tiewave.api.arguments import checked_keywords
from tiewave.api.estimates import Estimates
from tiewave.api.simulation import Simulation
from tiewave.errors import ModelError
from tiewave.inference.workers import Workers, choose_seed
from tiewave.report.layout import Printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tiewave.report.findings import Finding, TestResult
    from tiewave.report.gof import GoodnessOfFit
    from tiewave.report.objective import ObjectiveTable, Shape
    from tiewave.report.prediction import Prediction
    from tiewave.report.what_if import WhatIf


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Estimates):
    """The estimates, and all that follows from them.

    Checks, tests and what-if simulations take their seed from the fit's unless they are given one. Their
    modules load on first use, so that fitting does not wait for them.
    """

    def _seed(self, seed: int | None) -> int:
        return self.seed + 1 if seed is None else choose_seed(seed)

    def simulate(
        self,
        nsim: int = 1,
        *,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        **options: Any,
    ) -> Simulation:
        """Draws from the fitted model. `options` are those of the model's own `simulate`."""
        return Simulation(self.model, self.estimate.params, nsim, seed, workers, executor, **options)

    def resume(self, **options: Any) -> "Fit":
        """Fit again from these values, with the same seed and options unless others are given."""
        return self.model.fit(**{**self.estimate.options, "seed": self.seed, "start": self, **options})

    @checked_keywords
    def gof(
        self,
        statistics: Any = None,
        nsim: int = 1000,
        *,
        levels: Mapping[str, Sequence[int]] | None = None,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> "GoodnessOfFit":
        """Goodness of fit: does the model reproduce features of the data that it was not fitted to?

        statistics: names such as "outdegree", or functions, in a list or a dict by name. Each
            gets a dict with the networks as sparse matrices and the attributes as arrays.
        levels: the categories of a distribution, as in {"outdegree": range(9)}; all others are merged.
        """
        from tiewave.api.checking import goodness_of_fit

        return goodness_of_fit(
            self._answer(), statistics, levels, nsim, self._seed(seed), Workers(workers, executor), progress
        )

    @checked_keywords
    def predict(
        self,
        wave: Hashable = None,
        nsim: int = 500,
        *,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> "Prediction":
        """Hold out a wave (by default the last), fit the model to those before it, and predict it."""
        from tiewave.api.checking import predict_held_out

        return predict_held_out(self, wave, nsim, self._seed(seed), Workers(workers, executor), progress)

    def plot_trace(self) -> "Figure":
        """The statistics along the final Markov chains, which should scatter evenly round zero."""
        from tiewave.api.checking import trace_drawings
        from tiewave.report.figures import figure

        if not (drawings := trace_drawings(self)):
            raise ModelError(f"A fit by {self.estimate.method} keeps no Markov chain, so it has no trace.")
        return figure(drawings)

    @checked_keywords
    def wald_test(self, hypothesis: Any, value: float | Sequence[float] = 0.0) -> "TestResult":
        """Test that parameters or contrasts equal `value`. Give a label, a dict of weights by label, a list
        of either, or a matrix with a row per contrast."""
        from tiewave.api.testing import wald_test

        return wald_test(self._answer(), hypothesis, value)

    @checked_keywords
    def score_test(
        self,
        terms: str | Sequence[str] | None = None,
        nsim: int = 2000,
        *,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> "TestResult":
        """Test effects that are not in the model, without a new fit: "cycle3 + outAct", or with several
        dependent variables "smoke ~ avAlt(friends)". Without `terms`, test the fixed parameters."""
        from tiewave.api.testing import score_test

        return score_test(self._answer(), terms, nsim, self._seed(seed), Workers(workers, executor))

    @checked_keywords
    def time_test(
        self,
        effects: str | Sequence[str] | None = None,
        nsim: int = 2000,
        *,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> "TestResult":
        """Test whether effects (all, or those with these labels) are the same in all periods and groups."""
        from tiewave.api.testing import time_test

        return time_test(self._answer(), effects, nsim, self._seed(seed), Workers(workers, executor))

    @checked_keywords
    def lr_test(self, other: "Fit", *, seed: int | None = None) -> "TestResult":
        """The likelihood-ratio test of two nested maximum likelihood fits, in either order."""
        from tiewave.api.testing import likelihood_ratio_test

        if not isinstance(other, Fit):
            raise ModelError("lr_test() compares this fit with another result of fit().")
        return likelihood_ratio_test(self._answer(), other._answer(), self._seed(seed))

    @checked_keywords
    def selection_table(
        self, attribute: str | None = None, network: str | None = None, *, values: Any = None
    ) -> "ObjectiveTable":
        """What a tie adds to a SAOM's objective function, by ego's (rows) and alter's (columns) value."""
        from tiewave.api.interpreting import selection_table

        return selection_table(self._answer(), attribute, network, values)

    @checked_keywords
    def influence_table(
        self,
        behaviour: str | None = None,
        network: str | None = None,
        *,
        values: Any = None,
        alters: int | None = None,
    ) -> "ObjectiveTable":
        """A behaviour's objective function, by the common value of an actor's alters (rows) and its own
        (columns). Total effects depend on the number of `alters`, by default the mean degree."""
        from tiewave.api.interpreting import influence_table

        return influence_table(self._answer(), behaviour, network, values, alters)

    @checked_keywords
    def shape(self, behaviour: str | None = None) -> "Shape":
        """A behaviour's linear and quadratic shape together, beside its observed distribution."""
        from tiewave.api.interpreting import shape

        return shape(self._answer(), behaviour)

    def odds_ratios(self) -> "Finding":
        """exp of each effect's estimate and of its 95% interval."""
        from tiewave.api.interpreting import odds_ratios

        return odds_ratios(self._answer())

    @checked_keywords
    def relative_importance(self, variable: str | None = None) -> "Finding":
        """Each effect's share in the choices that actors face, or for an ERGM in the ties' probabilities."""
        from tiewave.api.interpreting import relative_importance

        return relative_importance(self._answer(), variable)

    def marginal_effects(self) -> "Finding":
        """Average marginal effects on the probability of a tie, or for a SAOM of a change in a micro-step."""
        from tiewave.api.interpreting import marginal_effects

        return marginal_effects(self._answer())

    @checked_keywords
    def tie_probabilities(
        self,
        nsim: int | None = None,
        *,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> pd.DataFrame:
        """A row per pair and modelled wave. For an ERGM or TERGM, the probability of the tie given all the
        others. For a SAOM, or if `nsim` is given, its share of that many (1,000) simulations."""
        from tiewave.api.checking import tie_probabilities

        return tie_probabilities(self._answer(), nsim, self._seed(seed), Workers(workers, executor))

    @checked_keywords
    def what_if(
        self,
        scenarios: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        outcomes: Mapping[str, Callable[..., Any]] | None = None,
        wave: Hashable = None,
        draws: int = 100,
        nsim: int = 4,
        seed: int | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> "WhatIf":
        """Expected outcomes under scenarios; by default, without influence, selection or both.

        scenarios: by name, a dict of changes: {label: value}, {"influence": factor}, {"selection": factor} or
            {attribute: {actor: value}}.
        outcomes: further functions by name, as for `gof`.
        draws, nsim: how often the parameters are drawn, and the number of simulations for each.
        """
        from tiewave.api.what_if import what_if

        return what_if(
            self._answer(),
            scenarios,
            outcomes,
            wave,
            draws,
            nsim,
            self._seed(seed),
            Workers(workers, executor),
            progress,
        )

    @checked_keywords
    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        gof: "GoodnessOfFit | bool" = True,
        extras: Sequence[Printable] = (),
    ) -> Path:
        """Write one self-contained web page. `gof` may be an earlier result of `gof()`, or False; `extras`
        are further results to show, such as tests or what-if simulations."""
        from tiewave.api.reporting import write_report

        return write_report(self._answer(), path, title, gof, extras)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the fit, with its model and data, for `tw.load`."""
        from tiewave.api.saving import save

        return save(self, path)
