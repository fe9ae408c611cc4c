"""The result of fitting any model."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from tiewave.api.arguments import checked_keywords, is_basic_rate, params_array
from tiewave.api.model import Model
from tiewave.api.simulation import Simulation
from tiewave.errors import ModelError
from tiewave.inference.estimate import Array, Estimate
from tiewave.inference.workers import Workers, choose_seed
from tiewave.report import summary
from tiewave.report.layout import Printable, Printout, Table
from tiewave.report.plain import json_ready
from tiewave.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tiewave.report.findings import Finding, TestResult
    from tiewave.report.gof import GoodnessOfFit
    from tiewave.report.objective import ObjectiveTable, Shape
    from tiewave.report.prediction import Prediction
    from tiewave.report.what_if import WhatIf


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Estimates by label, and all that follows from them. `model` is the model that was fitted.

    Checks, tests and what-if simulations take their seed from the fit's unless they are given one. Their
    modules load on first use, so that fitting does not wait for them.
    """

    model: Model
    estimate: Estimate
    version: str = field(default=__version__, kw_only=True)  # of the tiewave that made the fit

    @classmethod
    def from_params(cls, model: Model, params: Any, cov: Any = None) -> "Fit":
        """Published or invented values as a fit, to check, test or interpret them. `cov` is their covariance,
        as a labelled data frame; without it there are no standard errors or intervals."""
        labels = tuple(model.labels)
        size, values = len(labels), params_array(labels, params, model._fixed())
        covariance = pd.DataFrame(cov).reindex(index=labels, columns=labels).to_numpy(float)
        if cov is not None and np.isnan(covariance).all():
            raise ModelError("cov must be a data frame with the parameters' labels on its rows and columns.")
        fixed = np.isin(labels, list(model._fixed()))
        note = "These values were given, not estimated."
        return cls(
            model,
            Estimate(
                labels,
                tuple(model.names),
                values,
                np.zeros(size),
                fixed,
                "given values",
                0,
                covariance,
                notes=(note,),
            ),
        )

    def _series(self, values: Any, name: str) -> pd.Series:
        return pd.Series(np.array(values, float), list(self.estimate.labels), name=name)

    @cached_property
    def _covariance(self) -> Array:
        """Zero for a fixed parameter; NaN for one that has no finite estimate."""
        estimate = self.estimate
        covariance = estimate.covariance
        if covariance is None:
            size = len(estimate.labels)
            covariance = self.model._covariance(estimate) if self.converged else np.full((size, size), np.nan)
        covariance = np.array(covariance, float)
        for chosen, value in (estimate.fixed, 0.0), (~np.isfinite(estimate.params), np.nan):
            covariance[chosen] = covariance[:, chosen] = value
        return covariance

    @cached_property
    def _likelihood(self) -> tuple[float, float]:
        return self.model._log_likelihood(self._answer().estimate)

    def _answer(self) -> "Fit":
        """This fit, if its values are an answer."""
        if not self.converged:
            raise ModelError("This fit has not converged, so nothing follows from it. Go on with .resume().")
        return self

    def _seed(self, seed: int | None) -> int:
        return self.seed + 1 if seed is None else choose_seed(seed)

    @property
    def _estimated(self) -> Any:
        return ~self.estimate.fixed & np.isfinite(self.estimate.params)

    @property
    def params(self) -> pd.Series:
        return self._series(self.estimate.params, "estimate")

    @property
    def bse(self) -> pd.Series:
        """Standard errors; 0 for a fixed parameter."""
        with np.errstate(invalid="ignore"):
            return self._series(np.sqrt(np.diag(self._covariance)), "se")

    @property
    def tvalues(self) -> pd.Series:
        """Estimate over standard error. Not the convergence t-ratios, which are `t_ratios`."""
        return (self.params / self.bse.where(self.bse > 0)).rename("z")

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided. None for a basic rate, which is above zero whenever anything changed."""
        tested = ~is_basic_rate(self.estimate.labels) & self.converged
        return self._series(np.where(tested, 2 * special.ndtr(-self.tvalues.abs()), np.nan), "p")

    @property
    def mcse(self) -> pd.Series:
        """The Monte Carlo error of each estimate: about how far another seed would move it."""
        return self._series(self.estimate.mcse, "mcse")

    @property
    def t_ratios(self) -> pd.Series:
        """For each statistic, (simulated - observed) / standard deviation at the estimate."""
        ratios = self.estimate.t_ratios
        return self._series(
            np.full(len(self.estimate.labels), np.nan) if ratios is None else ratios, "t_ratio"
        )

    @property
    def convergence_ratio(self) -> float | None:
        """The largest t-ratio of any linear combination of the statistics."""
        return self.estimate.convergence_ratio

    @property
    def converged(self) -> bool:
        return bool(self.estimate.converged)

    @property
    def seed(self) -> int:
        return self.estimate.seed

    @property
    def options(self) -> Mapping[str, Any]:
        return MappingProxyType(dict(self.estimate.options))

    @property
    def nobs(self) -> int | None:
        return self.estimate.observations

    @property
    def llf(self) -> float:
        """The log-likelihood, computed on first use."""
        return self._likelihood[0]

    @property
    def llf_mcse(self) -> float:
        """The Monte Carlo error of `llf`; those of `aic` and `bic` are twice this."""
        return self._likelihood[1]

    @property
    def aic(self) -> float:
        return -2 * self.llf + 2 * int(self._estimated.sum())

    @property
    def bic(self) -> float:
        llf = self.llf
        if not self.nobs:
            raise ModelError("This model has no number of observations, which BIC needs.")
        return -2 * llf + float(np.log(self.nobs)) * int(self._estimated.sum())

    def cov_params(self) -> pd.DataFrame:
        labels = list(self.estimate.labels)
        return pd.DataFrame(self._covariance.copy(), labels, labels)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals at level 1 - alpha: percentiles if the fit was bootstrapped, else normal."""
        if not 0 < alpha < 1:
            raise ModelError(f"alpha lies between 0 and 1 (0.05 gives 95% intervals), not {alpha!r}.")
        replicates = self.estimate.replicates
        if replicates is None:
            half = special.ndtri(1 - alpha / 2) * self.bse
            lower, upper = self.params - half, self.params + half
        else:
            # Order statistics, because a replicate can be infinite and must still count.
            draws = pd.DataFrame(replicates, columns=list(self.estimate.labels))
            lower = draws.quantile(alpha / 2, interpolation="lower")
            upper = draws.quantile(1 - alpha / 2, interpolation="higher")
        return pd.DataFrame({"lower": lower, "upper": upper})

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row per parameter, with everything that the fit says about it."""
        columns = [self.params, self.bse, self.tvalues, self.pvalues, self.conf_int(alpha)]
        frame = pd.concat([*columns, self.mcse, self.t_ratios], axis=1).rename_axis("effect")
        frame.insert(0, "name", self.estimate.names)
        return frame.assign(fixed=self.estimate.fixed)

    def to_dict(self) -> dict[str, Any]:
        """The model, the estimates and how they were made, ready for JSON."""
        model, estimate = self.model, self.estimate
        about: dict[str, Any] = {
            "model": type(model).__name__,
            "formula": model.formula,
            "model_options": model.options,
        }
        names = "converged", "convergence_ratio", "seed", "options", "version", "nobs"
        about |= {"method": estimate.method, **{name: getattr(self, name) for name in names}}
        if "_likelihood" in vars(self):
            about |= {
                "llf": self.llf,
                "llf_mcse": self.llf_mcse,
                "aic": self.aic,
                "bic": self.nobs and self.bic,
            }
        return json_ready(about | {"estimates": self.to_frame(), "notes": estimate.notes})

    def _likelihood_line(self) -> str:
        """Empty until the likelihood has been computed."""
        if "_likelihood" not in vars(self):
            return ""
        error = f" (Monte Carlo error {self.llf_mcse:.2f})" * bool(self.llf_mcse)
        bic = f", BIC {self.bic:.1f}" if self.nobs else ""
        return f"Log-likelihood {self.llf:.2f}{error}, AIC {self.aic:.1f}{bic}"

    def summary(self) -> Printout:
        """The table of estimates. It includes the likelihood once `llf`, `aic` or `bic` has been used."""
        model, estimate = self.model, self.estimate
        facts = [
            ("Data", summary.data_line(model.groups, model.dependent)),
            ("Converged", summary.convergence_line(estimate)),
        ]
        facts += [("Fit", self._likelihood_line())] if self._likelihood_line() else []
        facts.append(("Seed", f"{self.seed} (tiewave {self.version})"))
        title = f"{type(model).__name__} by {estimate.method}" + ": NOT CONVERGED" * (not self.converged)
        return Printout(
            Table((), facts, title, text_columns=2), summary.estimates_table(self.to_frame(), estimate)
        )

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT CONVERGED"
        return f"<{type(self.model).__name__} fit by {self.estimate.method}, {state}; see .summary()>"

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
        from tiewave.api.checking import simulated_tie_probabilities

        if (
            nsim is None
            and (exact := self.model._tie_probabilities(self._answer().estimate.params)) is not None
        ):
            return exact
        return simulated_tie_probabilities(
            self._answer(), 1000 if nsim is None else nsim, self._seed(seed), Workers(workers, executor)
        )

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
