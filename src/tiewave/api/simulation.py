"""Draws from a model."""

from collections.abc import Hashable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tiewave.api.arguments import choose
from tiewave.api.model import Model
from tiewave.data.records import PanelData
from tiewave.errors import ModelError
from tiewave.inference.comparable import overlaid
from tiewave.inference.draws import Draws, WaveDraws
from tiewave.inference.estimate import Array
from tiewave.inference.workers import Workers, choose_seed, whole_number

if TYPE_CHECKING:
    from tiewave.api.panel import Panel


class Simulation:
    """`statistics` has a row per draw. Draws count from 0, and waves go by label; those past
    the panel's last are "+1", "+2" and so on.

    The networks and behaviours are drawn again from the seed when first asked for, unless `keep` is set.
    """

    def __init__(
        self,
        model: Model,
        params: Array,
        nsim: int,
        seed: int | None,
        workers: int | None = None,
        executor: Executor | None = None,
        *,
        keep: bool = False,
        **options: Any,
    ) -> None:
        self.model, self.params, self.options = model, params, options
        self.nsim, self.seed = whole_number("nsim", nsim, 1), choose_seed(seed)
        self._workers = workers
        batches = self._run(keep, executor)
        self._kept = batches if keep else []
        self.statistics = pd.DataFrame(
            np.concatenate([batch.statistics for batch in batches]), columns=model.statistics().index
        ).rename_axis("draw")

    def __len__(self) -> int:
        return self.nsim

    def __repr__(self) -> str:
        moments = self.statistics.agg(["mean", "std"]).T
        return f"Simulation of {self.nsim:,} draws, seed {self.seed}\n{moments}"

    def networks(self, name: str | None = None, wave: Hashable = None, group: Any = None) -> list[Any]:
        """A sparse matrix per draw, in the panel's actor order; by default of the last modelled wave."""
        batches = self._one_wave(wave, group)
        name = choose("network", name, list(batches[0].networks))
        drawn = [batch.networks[name] for batch in batches]
        return [ties.matrix(draw) for ties in drawn for draw in range(len(ties.starts) - 1)]

    def behaviours(self, name: str | None = None, wave: Hashable = None, group: Any = None) -> pd.DataFrame:
        """A row per draw and a column per actor; by default of the last modelled wave."""
        batches = self._one_wave(wave, group)
        name = choose("behaviour", name, list(batches[0].behaviours))
        actors = pd.Index(self._data(batches[0].group).actors, name="actor", tupleize_cols=False)
        values = np.concatenate([batch.behaviours[name] for batch in batches])
        return pd.DataFrame(values, columns=actors).rename_axis("draw")

    def panel(self, draw: int = 0, group: Any = None) -> "Panel":
        """The data with each modelled wave replaced by this draw's."""
        from tiewave.api.panel import Panel

        index, draw = self._group(group), self._checked(draw)
        for batch in self._batches():
            if draw < len(batch.statistics):
                break
            draw -= len(batch.statistics)
        waves = [wave for wave in batch.waves if wave.group == index]
        if waves[-1].wave >= len(self._data(index).waves):
            raise ModelError(
                'These draws run past the last wave. Take them with networks(wave="+1") and so on.'
            )
        return Panel.from_data(with_draw(self._data(index), waves, draw))

    def steps(self, draw: int = 0) -> pd.DataFrame:
        """A SAOM's micro-steps in this draw, in the order in which they were taken."""
        return self.model._steps(self.params, self.seed, self._checked(draw), **self.options)

    def _run(self, keep: bool, executor: Executor | None = None) -> list[Draws]:
        with Workers(self._workers, executor) as workers:
            return list(
                self.model._draw(self.params, self.nsim, self.seed, workers, keep=keep, **self.options)
            )

    def _batches(self) -> list[Draws]:
        self._kept = self._kept or self._run(keep=True)
        return self._kept

    def _checked(self, draw: int) -> int:
        if whole_number("draw", draw, 0) >= self.nsim:
            raise ModelError(f"There is no draw {draw}: they count from 0 to {self.nsim - 1}.")
        return draw

    def _group(self, group: Any) -> int:
        names = list(self.model.groups)
        return names.index(choose("group", group, names))

    def _data(self, group: int) -> PanelData:
        return list(self.model.groups.values())[group]

    def _one_wave(self, wave: Hashable, group: Any) -> list[WaveDraws]:
        index = self._group(group)
        drawn = [part for batch in self._batches() for part in batch.waves if part.group == index]
        labels = [*self._data(index).waves, *(f"+{ahead}" for ahead in range(1, drawn[-1].wave + 1))]
        modelled = [labels[k] for k in sorted({part.wave for part in drawn})]
        wave = modelled[-1] if wave is None else choose("simulated wave", wave, modelled)
        return [part for part in drawn if labels[part.wave] == wave]


def with_draw(data: PanelData, waves: Sequence[WaveDraws], draw: int) -> PanelData:
    """The data with these waves replaced by one draw. Structural values stay; nothing in them is missing."""
    networks, attributes = dict(data.networks), dict(data.attributes)
    for part in waves:
        for name, ties in part.networks.items():
            network = networks[name]
            wave = overlaid(ties.matrix(draw), network.structural(part.wave), network.waves[part.wave])
            changed = (*network.waves[: part.wave], wave, *network.waves[part.wave + 1 :])
            networks[name] = replace(network, waves=changed)
        for name, values in part.behaviours.items():
            attributes[name] = attributes[name].copy()
            attributes[name][:, part.wave] = values[draw]
    return replace(data, networks=networks, attributes=attributes)
