"""What `Fit` and `Simulation` need from a model, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tiewave.data.records import PanelData
from tiewave.data.select import places_of, with_waves
from tiewave.errors import ModelError
from tiewave.inference.draws import Draws
from tiewave.inference.estimate import Array, Estimate
from tiewave.inference.moments import Moments
from tiewave.inference.workers import Workers

if TYPE_CHECKING:
    from tiewave.saom.problem import Problem


class Model(ABC):
    """`type(model)(panels, model.formula, **model.options)` builds the same model again."""

    formula: str
    options: Mapping[str, Any]  # the constructor's keywords, as JSON values
    groups: Mapping[Any, PanelData]  # by the user's name for each; a single panel has the name None
    dependent: tuple[str, ...]  # the names of the modelled networks and behaviours
    labels: tuple[str, ...]  # of the parameters
    names: tuple[str, ...]  # the same, readable
    fit: Callable[..., Any]  # takes `seed`, `start` and the keywords in `Estimate.options`
    problem: "Problem | None" = None  # the effects and periods, if the model is one of actors' choices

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
        raise ModelError(
            f"A {type(self).__name__} gives no likelihood on its own; lr_test() compares two fits by maximum "
            "likelihood."
        )

    def _steps(self, params: Array, seed: int, draw: int, **options: Any) -> pd.DataFrame:
        """The micro-steps of one draw of `_draw`."""
        raise ModelError("Only a SAOM has micro-steps.")

    def _fitted_options(self, estimate: Estimate) -> dict[str, Any]:
        """The options of `_draw` and `_period_moments` under which this estimate was made."""
        return {}

    def _lags(self) -> tuple[int, ...]:
        """How many waves back lie those that a modelled wave is conditioned on."""
        return ()

    @property
    def _is_temporal(self) -> bool:
        """A model of a single wave has that wave among its options."""
        return "wave" not in self.options

    def _modelled_data(self) -> Mapping[Any, PanelData]:
        """`groups`, without the waves that a model of a single wave has nothing to say about."""
        if (wave := self.options.get("wave")) is None:
            return self.groups
        return {k: with_waves(data, places_of([wave], data.waves, "wave")) for k, data in self.groups.items()}

    def _drawn_actors(self, group: int, wave: int) -> NDArray[np.bool_]:
        """Who takes part in the draws of this modelled wave; both count from 0."""
        data = list(self.groups.values())[group]
        return np.all([data.present_at(wave + 1 - lag) for lag in (0, *self._lags())], axis=0)

    def _on(self, groups: Mapping[Any, PanelData]) -> Self:
        """This model on changed values or fewer waves, with every parameter keeping its meaning."""
        return self.build(groups, self.formula, self.options)

    def _for_refit(self, groups: Mapping[Any, PanelData]) -> Self:
        """As `_on`, but taking from the new data all that a fit should."""
        return self._on(groups)

    def _for_prediction(self, groups: Mapping[Any, PanelData]) -> Self:
        """As `_on`, but taking nothing from the change that leads to each group's last wave."""
        return self._on(groups)

    def _chained(self) -> dict[str, Any]:
        """The options, if there are any, with which `_draw` draws each wave from the drawn ones before it."""
        return {}

    def _fixed(self) -> dict[str, float]:
        """The values of the parameters that are not estimated, by label."""
        return {}

    def _period_moments(
        self, params: Array, nsim: int, seed: int, workers: Workers, **options: Any
    ) -> Moments:
        """The moments of each independent period. A parameter that conditioning takes away has variance 0."""
        raise ModelError(f"A {type(self).__name__} has no score tests.")

    def extended(self, terms: str) -> "Model":
        """This model with more terms."""
        raise ModelError(f"A {type(self).__name__} cannot be extended.")

    def _likelihood_ratio(
        self, estimate: Estimate, other: Any, other_estimate: Estimate, seed: int
    ) -> tuple[float, float] | None:
        """This fit's log-likelihood minus the other's, and its Monte Carlo error; None: subtract the two."""
        return None

    def _tie_probabilities(self, params: Array) -> pd.DataFrame | None:
        """Of each tie given all the others; None if the model does not state that."""
        return None

    def _marginal_effects(self, params: Array) -> Array:
        """For each parameter, the mean slope of a tie's probability in its change statistic."""
        raise ModelError(f"A {type(self).__name__} has no marginal effects.")

    @classmethod
    def build(cls, groups: Mapping[Any, PanelData], formula: str, options: Mapping[str, Any]) -> Self:
        """The model with these `groups`, `formula` and `options`."""
        from tiewave.api.panel import Panel

        panels = {name: Panel.from_data(data) for name, data in groups.items()}
        construct: Callable[..., Self] = cls
        return construct(panels.get(None, panels), formula, **options)
