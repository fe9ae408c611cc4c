"""What `Fit` and `Simulation` need from a model, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import pandas as pd

from tiewave.data.records import PanelData
from tiewave.errors import ModelError
from tiewave.inference.draws import Draws
from tiewave.inference.estimate import Array, Estimate
from tiewave.inference.moments import Moments
from tiewave.inference.workers import Workers


class Model(ABC):
    """`type(model)(panels, model.formula, **model.options)` builds the same model again."""

    formula: str
    options: Mapping[str, Any]  # the constructor's keywords, as JSON values
    groups: Mapping[Any, PanelData]  # by the user's name for each; a single panel has the name None
    dependent: tuple[str, ...]  # the names of the modelled networks and behaviours
    fit: Callable[..., Any]  # takes `seed`, `start` and the keywords in `Estimate.options`

    @abstractmethod
    def statistics(self) -> pd.Series:
        """The observed statistics, by label."""

    @abstractmethod
    def _draw(
        self, params: Array, nsim: int, seed: int, workers: Workers, *, keep: bool, **options: Any
    ) -> Iterator[Draws]:
        """`nsim` draws in batches of bounded size, the same for any workers and with or without `keep`,
        which asks for the waves too."""

    def _covariance(self, estimate: Estimate) -> Array:
        """The covariance of an estimate that came without one."""
        raise ModelError("This estimate has no standard errors.")

    def _log_likelihood(self, estimate: Estimate) -> tuple[float, float]:
        """The log-likelihood at the estimate, and its Monte Carlo error."""
        raise ModelError(f"A fit by {estimate.method} has no likelihood.")

    def _steps(self, params: Array, seed: int, draw: int, **options: Any) -> pd.DataFrame:
        """The micro-steps of one draw of `_draw`."""
        raise ModelError("Only a SAOM has micro-steps.")

    def _fitted_options(self, estimate: Estimate) -> dict[str, Any]:
        """The options of `_draw` and `_period_moments` under which this estimate was made."""
        return {}

    def _lags(self) -> tuple[int, ...]:
        """How many waves back lie those that a modelled wave is conditioned on."""
        return ()

    def _on(self, groups: Mapping[Any, PanelData]) -> Self:
        """This model on changed values or fewer waves, with every parameter keeping its meaning."""
        return self.build(groups, self.formula, self.options)

    def _period_moments(
        self, params: Array, nsim: int, seed: int, workers: Workers, **options: Any
    ) -> Moments:
        raise ModelError(f"A {type(self).__name__} has no score tests.")

    @classmethod
    def build(cls, groups: Mapping[Any, PanelData], formula: str, options: Mapping[str, Any]) -> Self:
        """The model with these `groups`, `formula` and `options`."""
        from tiewave.api.panel import Panel

        panels = {name: Panel.from_data(data) for name, data in groups.items()}
        construct: Callable[..., Self] = cls
        return construct(panels.get(None, panels), formula, **options)
