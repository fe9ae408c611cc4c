"""What a term may ask of the data at one wave."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tiewave.data.records import PanelData
from tiewave.ergm.frames import Frame, Wave
from tiewave.ergm.terms.arguments import BY_SIZE, Expression, as_list, compute, select, written
from tiewave.errors import DataError, FormulaError, ModelError, listing, unknown

_MARKS = {mark: k - 99 for k, mark in enumerate(" _-\N{EN DASH},;:!?.'\"()[]{}@*/\\&#%`^+<=>|~≤≥$")}


@dataclass(frozen=True, eq=False)
class Factor:
    """A categorical attribute: each node's position in `levels`, or -1 if it is in none."""

    name: str
    levels: list[str]
    codes: NDArray[Any]

    def only(self, wanted: Any) -> "Factor":
        chosen = select(self.levels, wanted)
        recoded = np.full(len(self.levels) + 1, -1, np.int32)
        recoded[chosen] = np.arange(len(chosen))
        return Factor(self.name, [self.levels[k] for k in chosen], recoded[self.codes])

    def labels(self, prefix: str) -> list[str]:
        return [f"{prefix}.{self.name}.{level}" for level in self.levels]


def _r_order(value: Any) -> Any:
    """Unicode's default collation, as in R: by the bare characters, then by accents, then by case."""
    if not isinstance(value, str):
        return 0, value
    letters = unicodedata.normalize("NFD", value.casefold())
    bare = [_MARKS.get(letter, ord(letter)) for letter in letters if not unicodedata.combining(letter)]
    return 1, bare, letters, value.swapcase()


@dataclass(eq=False)
class Context:
    """`name` is the term being built. Levels come from all the modelled `frames`, so that waves share them.
    A `mode` of 1 or 2 restricts a request to that mode of a two-mode network."""

    data: PanelData
    frames: Sequence[Frame]
    wave: Wave
    name: str = ""
    known_levels: dict[Any, dict[Any, int]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.wave.frame.size

    @property
    def directed(self) -> bool:
        return self.wave.frame.kind == "directed"

    @property
    def two_mode(self) -> bool:
        return self.wave.frame.kind == "two-mode"

    @property
    def mode(self) -> int:
        """The mode in the term's name: 1 for `b1star`, 0 if there is none."""
        return 1 if "b1" in self.name else 2 if "b2" in self.name else 0

    def nodes(self, mode: int = 0, frame: Frame | None = None) -> NDArray[np.bool_]:
        frame = frame or self.wave.frame
        first = np.arange(frame.size) < len(frame.actors)
        return first if mode == 1 else ~first if mode == 2 else np.ones(frame.size, bool)

    def _column(self, name: str, count: int, wave: int) -> int:
        """Which of a variable's `count` versions goes with a wave; a period's goes with its last wave."""
        waves = len(self.data.waves)
        if count not in (1, waves) and wave == 0:
            raise ModelError(f"{name} has a value per period, so none for the first wave. Give one per wave.")
        return min(wave if count == waves else max(wave - 1, 0), count - 1)

    def _attribute(self, name: str, mode: int, frame: Frame) -> NDArray[Any]:
        """The values of the nodes of a mode."""
        data, parts = self.data, []
        sources: list[Any] = [(data.attributes, frame.actors, data.actors)] if mode != 2 else []
        if frame.alters and mode != 1:
            sources.append((data.alter_attributes, np.arange(frame.alters), data.alters))
        for table, nodes, labels in sources:
            if name not in table:
                if frame.alters and name in {*data.attributes, *data.alter_attributes}:
                    lacking = "first" if table is data.attributes else "second"
                    raise ModelError(f"The attribute {name} is not given for the {lacking} mode.")
                raise FormulaError(unknown("attribute", name, table))
            values = table[name][nodes, self._column(name, table[name].shape[1], frame.wave)]
            if (absent := pd.isna(values)).any():
                when = f" at wave {data.waves[min(frame.wave, len(data.waves) - 1)]}"
                raise DataError(
                    f"The attribute {name} is missing{when * (table[name].shape[1] > 1)} for "
                    f"{listing(labels[k] for k in nodes[absent])}. Either drop these actors (mark them "
                    "absent with present=), or fill in a value: for a category, "
                    'a level of their own such as "unknown".'
                )
            parts.append(values)
        return np.concatenate(parts)

    def _values(self, attr: Any, mode: int, frame: Frame) -> tuple[str, NDArray[Any]]:
        if isinstance(attr, Expression) and attr.left is None:
            values = compute(attr.node, lambda name: self._attribute(name, mode, frame))
            return attr.node.text, np.broadcast_to(values, self.nodes(mode, frame).sum())
        names = as_list(attr)
        if not names or not all(isinstance(name, str) for name in names):
            raise FormulaError(f'Name an attribute, as in {self.name}("age"), or give ~ and an expression.')
        columns = [self._attribute(name, mode, frame) for name in names]
        if len(names) == 1:
            return names[0], columns[0]
        joined = [".".join(map(written, row)) for row in zip(*columns, strict=True)]
        return ".".join(names), np.array(joined, object)

    def numbers(self, attr: Any, mode: int = 0) -> tuple[str, NDArray[np.float64]]:
        """A numeric attribute's name and its value for each node, 0 outside the mode."""
        name, values = self._values(attr, mode, self.wave.frame)
        if values.dtype.kind not in "fiub":
            raise ModelError(f"{name} is not a number. For categories, use nodefactor or nodematch.")
        if not np.isfinite(values).all():
            raise DataError(f"{name} is not a finite number for {np.sum(~np.isfinite(values))} actors.")
        full = np.zeros(self.size)
        full[self.nodes(mode)] = values
        return name, full

    def distinct(self, attr: Any, mode: int = 0) -> dict[Any, int]:
        """An attribute's values over all modelled waves, in R's order, and how often each occurs."""
        key = (repr(attr), mode)
        if key not in self.known_levels:
            seen = Counter(x for frame in self.frames for x in self._values(attr, mode, frame)[1].tolist())
            self.known_levels[key] = {value: seen[value] for value in sorted(seen, key=_r_order)}
        return self.known_levels[key]

    def factor(self, attr: Any, levels: Any = None, mode: int = 0) -> Factor:
        name, values = self._values(attr, mode, self.wave.frame)
        distinct = self.distinct(attr, mode)
        places = {value: k for k, value in enumerate(distinct)}
        if levels in BY_SIZE:
            place = 1 + places[(max if "LARGEST" in levels else min)(distinct, key=distinct.__getitem__)]
            levels = -place if levels.startswith("-") else place
        codes = np.full(self.size, -1, np.int32)
        codes[self.nodes(mode)] = [places.get(value, -1) for value in values.tolist()]
        return Factor(name, [written(value) for value in distinct], codes).only(levels)

    def identities(self, nodes: Any, mode: int = 0) -> Factor:
        """The actors as levels, numbered from 1 in the panel's order and on through a second mode."""
        frame, total = self.wave.frame, len(self.data.actors)
        numbers = np.concatenate([frame.actors, total + np.arange(frame.alters)])
        low, high = total * (mode == 2), total + frame.alters * (mode != 1)
        codes = np.where(self.nodes(mode), numbers - low, -1).astype(np.int32)
        return Factor("", [str(k + 1) for k in range(low, high)], codes).only(nodes)

    def covariate(self, name: Any, *, symmetric: bool = False) -> sparse.csr_array:
        """A dyadic covariate, or another network of the panel, on this wave's nodes; if `symmetric`, above
        the diagonal only, as for an undirected network."""
        data, frame = self.data, self.wave.frame
        frame = replace(frame, kind="undirected") if symmetric else frame
        if not isinstance(name, str) or name not in {*data.dyads, *data.networks}:
            raise FormulaError(unknown("dyadic covariate", name, [*data.dyads, *data.networks]))
        if name in data.dyads:
            matrix = data.dyads[name][self._column(name, len(data.dyads[name]), frame.wave)]
        else:
            other, wave = data.networks[name], min(frame.wave, len(data.waves) - 1)
            matrix = other.ties(wave).astype(float) + other.missing(wave) * np.nan
        shape = (len(data.actors), frame.alters or len(data.actors))
        if matrix.shape != shape:
            raise ModelError(f"{name} has the shape {matrix.shape}, but the network has {shape}.")
        placed = frame.place(matrix)
        mirrored = frame.place(matrix.T.tocsr()) if frame.kind == "undirected" else placed
        if not (np.isfinite(placed.data).all() and np.isfinite(mirrored.data).all()):
            raise DataError(
                f"The covariate {name} is missing for some pairs. Fill in a value, or drop those actors."
            )
        if placed.nnz and mirrored.nnz and abs(placed - mirrored).max() > 1e-9 * abs(placed).max():
            raise ModelError(f"{name} is not symmetric, but these pairs have no direction. Make it so.")
        return placed if placed.nnz else mirrored
