"""Exponential random graph models of one network, and of a series."""

from collections.abc import Hashable, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np

from tiewave.api.arguments import checked_keywords
from tiewave.api.graph_model import GraphModel, wave_position
from tiewave.api.simulation import Simulation
from tiewave.data.records import PanelData
from tiewave.errors import ModelError, listing
from tiewave.inference.draws import Draws
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers, whole_number
from tiewave.limits import MAX_WAVES


class ERGM(GraphModel):
    """An exponential random graph model of one network: `ERGM(panel, "friends ~ edges + mutual")`.

    panel: a `Panel`, or one graph or matrix.
    wave: the label of the wave to model, if there are several.
    constraints: degree bounds such as "bd(maxout=6)", and 'blockdiag("school")'.
    offset: the coefficients of the terms inside `offset()`, in order.
    """

    @checked_keywords
    def __init__(
        self,
        panel: Any,
        formula: str,
        *,
        wave: Hashable = None,
        constraints: str | None = None,
        offset: Any = None,
    ) -> None:
        super().__init__(
            panel, formula, constraints, offset, wave=wave.item() if isinstance(wave, np.generic) else wave
        )

    def _wave(self, data: PanelData) -> int:
        if self.options["wave"] is not None:
            return wave_position(data, self.options["wave"])
        if len(data.waves) > 1:
            raise ModelError(
                f"Say which wave to model, with wave= ({listing(data.waves)}); or use TERGM for all."
            )
        return 0

    @checked_keywords
    def simulate(
        self,
        params: Any,
        nsim: int = 1,
        *,
        seed: int | None = None,
        sampler: str = "informed",
        keep: bool = False,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> Simulation:
        """Nearly independent draws at these parameters, given by name or in order."""
        return self._simulate(params, nsim, seed, workers, executor, keep=keep, sampler=sampler)

    @checked_keywords
    def _draw(  # type: ignore[override]
        self, params: Array, nsim: int, seed: int, workers: Workers, *, keep: bool, sampler: str = "informed"
    ) -> Iterator[Draws]:
        return self._draws(params, nsim, seed, workers, keep, sampler, None)


class TERGM(GraphModel):
    """A temporal ERGM: each wave given the earlier ones, as in `TERGM(panel, "friends ~ edges + memory()")`.

    panel: a `Panel`, or a list of graphs or matrices. `constraints` and `offset` are as for `ERGM`.
    """

    @checked_keywords
    def __init__(
        self, panel: Any, formula: str, *, constraints: str | None = None, offset: Any = None
    ) -> None:
        super().__init__(panel, formula, constraints, offset)

    def _resampling(self, replicates: int | None) -> dict[str, Any]:
        return {"replicates": whole_number("replicates", 1000 if replicates is None else replicates, 20)}

    @checked_keywords
    def simulate(
        self,
        params: Any,
        nsim: int = 1,
        *,
        seed: int | None = None,
        wave: Hashable = None,
        steps: int | None = None,
        sampler: str = "informed",
        keep: bool = False,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> Simulation:
        """Draws of each modelled wave, given the observed ones before it.

        With `wave`, the data stop there, and each later wave is drawn given the drawn ones: `steps` of
        them, by default up to the panel's last. Past that, the covariates and actors stay as they last
        were.
        """
        return self._simulate(
            params, nsim, seed, workers, executor, keep=keep, wave=wave, steps=steps, sampler=sampler
        )

    @checked_keywords
    def _draw(  # type: ignore[override]
        self,
        params: Array,
        nsim: int,
        seed: int,
        workers: Workers,
        *,
        keep: bool,
        wave: Hashable = None,
        steps: int | None = None,
        sampler: str = "informed",
    ) -> Iterator[Draws]:
        waves, data = None, self.groups[None]
        if wave is not None or steps is not None:
            first = len(data.waves) if wave is None else wave_position(data, wave) + 1
            if first < (lag := max(self._lags(), default=0)):
                raise ModelError(
                    f"The model looks back {lag} waves, so start from wave {data.waves[lag - 1]} or later."
                )
            count = max(len(data.waves) - first, 1) if steps is None else whole_number("steps", steps, 1)
            if count > MAX_WAVES:
                raise ModelError(f"steps is {count:,}; the limit is {MAX_WAVES:,}.")
            waves = range(first, first + count)
        return self._draws(params, nsim, seed, workers, keep, sampler, waves)

    def _chained(self) -> dict[str, Any]:
        lag = max(self._lags(), default=0)
        return {"wave": self.groups[None].waves[lag - 1]} if lag else {}
