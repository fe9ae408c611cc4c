"""A model as the estimators see it: blocks, and the columns of statistics that they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewave.data.records import PanelData
from tiewave.ergm.blocks import Block, Column, build_block, groups_of
from tiewave.ergm.frames import Frame, Wave, frame_of, observed_wave
from tiewave.ergm.reading import Call, Item, bounds_of, lags_of
from tiewave.ergm.terms.context import Context
from tiewave.errors import ModelError, listing
from tiewave.inference.estimate import Array, Estimate

Mask = NDArray[np.bool_]
HUGE = 1e30  # stands for an infinite coefficient in the kernels, where it must give 0 when multiplied by 0


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to build a wave's block. The last `bounds` items are the degree bounds."""

    data: PanelData
    name: str
    items: list[Item]
    bounds: int
    blockings: list[Call]
    frames: Sequence[Frame]
    levels: dict[Any, dict[Any, int]]

    def build(self, wave: Wave) -> tuple[Block, list[Column]]:
        context = Context(self.data, self.frames, wave, known_levels=self.levels)
        for call in self.blockings:
            context.wave = context.wave.confined(groups_of(call, context))
        return build_block(self.items, context)


@dataclass(frozen=True, eq=False)
class Specification:
    """Arrays run over `columns`: the `count` that the user sees, then one for each degree bound."""

    recipe: Recipe
    blocks: Sequence[Block]
    columns: Sequence[Column]
    given: Array  # the offsets and the bounds' coefficients; NaN for what is estimated
    notes: tuple[str, ...]

    @property
    def count(self) -> int:
        return len(self.columns) - self.recipe.bounds

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """ergm's names; where one comes again, its number is added."""
        seen: Counter[str] = Counter()
        labels = []
        for column in self.columns:
            seen[column.label] += 1
            labels.append(column.label + f" ({seen[column.label]})" * (seen[column.label] > 1))
        return tuple(labels)

    @cached_property
    def independent(self) -> Mask:
        return np.array([column.independent for column in self.columns])

    @cached_property
    def decays(self) -> Mask:
        return np.array([column.decay is not None for column in self.columns])

    @property
    def neutral(self) -> Array:
        """Zero for every coefficient, and each decay at its start."""
        return np.array([column.decay or 0.0 for column in self.columns])

    @property
    def has_missing(self) -> bool:
        return any(len(block.missing) for block in self.blocks)

    def chosen(self, mask: Mask) -> tuple[str, ...]:
        return tuple(label for label, wanted in zip(self.labels, mask, strict=True) if wanted)

    def named(self, mask: Mask) -> str:
        return listing(self.chosen(mask))

    def padded(self, params: Array) -> Array:
        """The user's parameters, with those of the bounds."""
        params = np.concatenate([params, self.given[self.count :]])
        if (invalid := self.decays & ((params < 0) | np.isinf(params))).any():
            raise ModelError(f"A decay is a finite number of at least 0: {self.named(invalid)}.")
        return params

    def weights(self, params: Array) -> Array:
        """The coefficient of each statistic: a decay acts through its term's table instead."""
        return np.where(self.decays, 0.0, np.clip(params, -HUGE, HUGE))

    def slopes(self, params: Array) -> Array:
        """What turns each statistic into the derivative of the log-weight by its parameter."""
        before = np.roll(params, 1)
        return np.where(self.decays, np.where(np.isfinite(before), before, 0.0), 1.0)

    def estimate(
        self, params: Array, free: Mask, method: str, seed: int, notes: Sequence[str] = (), **more: Any
    ) -> Estimate:
        count = self.count
        if (infinite := np.isinf(params) & np.isnan(self.given)).any():
            notes = [f"The observed value of {self.named(infinite)} is at the end of its range.", *notes]
        if (held := self.decays & ~free & np.isnan(self.given) & (params == 0)).any():
            notes = [*notes, f"{self.named(held)} is at its lower bound of 0, and has no standard error."]
        if more.get("covariance") is not None:
            more["covariance"] = more["covariance"][:count, :count]
        return Estimate(
            labels=self.labels[:count],
            names=tuple(column.name for column in self.columns[:count]),
            params=params[:count].copy(),
            mcse=more.pop("mcse", np.zeros(count))[:count],
            fixed=~free[:count],
            method=method,
            seed=seed,
            observations=sum(block.observations for block in self.blocks),
            notes=(*notes, *self.notes),
            **more,
        )


def _given(columns: Sequence[Column], bounds: int, offset: Sequence[float]) -> Array:
    given = np.full(len(columns), np.nan)
    given[len(columns) - bounds :] = -np.inf
    offsets = [k for k, column in enumerate(columns) if column.offset]
    if offset and len(offset) != len(offsets):
        raise ModelError(
            f"offset has {len(offset)} values, but the formula has {len(offsets)} statistics inside offset()"
            f"{': ' * bool(offsets)}{listing(columns[k].label for k in offsets)}."
        )
    given[offsets] = offset or np.nan
    return given


def specify(
    data: PanelData,
    name: str,
    items: list[Item],
    constraints: list[Call],
    wave: int | None,
    offset: Sequence[float],
    levels: dict[Any, dict[Any, int]],
) -> Specification:
    """The model of one `wave`, or of every wave that has the past which the terms read."""
    own, reverse = lags_of(items)
    first = max(own | reverse, default=0)
    if first > (len(data.waves) - 1 if wave is None else wave):
        raise ModelError(
            f"The formula looks back {first} wave{'s' * (first > 1)}, past the first. Give more waves, "
            "or a shorter lag."
        )
    modelled = range(first, len(data.waves)) if wave is None else [wave]
    frames = [frame_of(data, name, index, own | reverse) for index in modelled]
    waves = [observed_wave(data.networks[name], frame, own, reverse) for frame in frames]
    bounds = bounds_of(constraints, frames[0].kind == "directed")
    blockings = [call for call in constraints if call.definition.name == "blockdiag"]
    recipe = Recipe(data, name, items + bounds, len(bounds), blockings, frames, levels)
    built = [recipe.build(wave) for wave in waves]
    columns = built[0][1]
    notes = []
    if unknown := sum(wave.unknown_past for wave in waves):
        notes.append(
            f"For {unknown:,} observed pairs the earlier tie is missing. They are not modelled, "
            "but keep their observed value in the other pairs' statistics."
        )
    blocks = [block for block, _ in built]
    if lost := sum(wave.ties.nnz - len(block.ties) for wave, block in zip(waves, blocks, strict=True)):
        raise ModelError(
            f"{listing(call.text for call in blockings)} rules out {lost:,} of the observed ties. "
            "Remove those ties, or use the term nodematch instead."
        )
    return Specification(recipe, blocks, columns, _given(columns, len(bounds), offset), tuple(notes))
