"""The numbers of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from tiewave.api.arguments import is_basic_rate, params_array
from tiewave.api.model import Model
from tiewave.errors import ModelError, TiewaveError
from tiewave.inference.estimate import Array, Estimate
from tiewave.report import summary
from tiewave.report.layout import Printout, Table
from tiewave.report.plain import json_ready
from tiewave.version import __version__


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """Estimates by label, with their uncertainty. `model` is the model that was fitted."""

    model: Model
    estimate: Estimate
    version: str = field(default=__version__, kw_only=True)  # of the tiewave that made the fit

    @classmethod
    def from_params(cls, model: Model, params: Any, cov: Any = None) -> Self:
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

    def _answer(self) -> Self:
        """This fit, if its values are an answer."""
        if not self.converged:
            raise ModelError("This fit has not converged, so nothing follows from it. Go on with .resume().")
        return self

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
        try:
            frame = self.to_frame()
        except TiewaveError as error:  # a degenerate model's pseudo-likelihood estimate can still be read
            unknown = np.full((len(estimate.labels),) * 2, np.nan)
            estimate = replace(estimate, covariance=unknown, notes=(*estimate.notes, str(error)))
            frame = replace(self, estimate=estimate).to_frame()
        facts = [
            ("Data", summary.data_line(model._modelled_data(), model.dependent)),
            ("Converged", summary.convergence_line(estimate)),
        ]
        facts += [("Periods", periods)] if (periods := summary.periods_line(model.groups)) else []
        facts += [("Fit", self._likelihood_line())] if self._likelihood_line() else []
        facts.append(("Seed", f"{self.seed} (tiewave {self.version})"))
        title = f"{type(model).__name__} by {estimate.method}" + ": NOT CONVERGED" * (not self.converged)
        return Printout(Table((), facts, title, text_columns=2), summary.estimates_table(frame, estimate))

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT CONVERGED"
        return f"<{type(self.model).__name__} fit by {self.estimate.method}, {state}; see .summary()>"
