"""The rows of the pseudo-likelihood, in chunks: kept if they are few, else listed afresh for each pass."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tiewave.ergm.chains import Runner, State
from tiewave.ergm.engine import Engine
from tiewave.ergm.logistic import Chunk
from tiewave.ergm.rows import SLOTS, Sheet, list_all, list_sample
from tiewave.ergm.state import HELD, MISSING
from tiewave.inference.estimate import Array

MOST_KEPT = 12_000_000  # numbers; copies of them are made while fitting
_SLICE = 1 << 15  # pairs between two looks at Ctrl-C


def sheets(engine: Engine, fill: Callable[[Sheet], bool], *, merging: bool = True) -> Iterator[Sheet]:
    """The sheets that `fill` fills, until it says that it is done."""
    width = len(engine.block.empty)
    capacity, at, done = min(max((1 << 18) // width, 1024), engine.block.frame.dyads + 1), 0, False
    while not done:
        sheet = Sheet(
            rows=np.empty((capacity, width)),
            counts=np.empty(capacity),
            ties=np.empty(capacity),
            pairs=np.empty((capacity, 2), np.int32),
            slots=np.full(SLOTS, -1, np.int32),
            capacity=capacity,
            merging=merging,
            at=at,
        )
        while not done and sheet.filled < capacity:
            done = fill(sheet)
        at = sheet.at
        yield sheet


def all_pairs(engine: Engine, skipped: int) -> Callable[[Sheet], bool]:
    return lambda sheet: list_all(sheet, engine.chain.network, skipped, _SLICE)


class Design:
    """With `sampling`, a block with far more pairs than that many per tie is represented by a sample.

    `params` give the decays and steer the sample; `state` replaces the observed ties.
    """

    def __init__(
        self, runner: Runner, params: Array, *, sampling: int = 0, key: int = 0, state: State | None = None
    ) -> None:
        self.runner, self.params, self.key = runner, params, key
        self.state = runner.observed_state if state is None else state
        blocks = runner.specification.blocks
        sizes = [sampling * (len(block.ties) + block.frame.size) for block in blocks]
        self._proposals = [
            size * (4 * size < block.frame.dyads) for size, block in zip(sizes, blocks, strict=True)
        ]
        self.sampled = any(self._proposals)
        self._kept: list[Chunk] | None = None

    def __iter__(self) -> Iterator[Chunk]:
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[Chunk] = []
        size = 0
        for chunk in self._list():
            size += chunk.rows.size + 2 * len(chunk.rows)
            kept = [*kept, chunk] if size <= MOST_KEPT else []
            yield chunk
        self._kept = kept if size <= MOST_KEPT else None

    @property
    def kept(self) -> bool:
        return self._kept is not None

    def _list(self) -> Iterator[Chunk]:
        specification = self.runner.specification
        with self.runner.engines() as engines:
            for k, (engine, proposals) in enumerate(zip(engines, self._proposals, strict=True)):
                fill = all_pairs(engine, HELD | MISSING)
                if proposals:
                    engine.tune(
                        specification.weights(self.params) * specification.independent, engine.block.moving
                    )
                    fill = partial(list_sample, chain=engine.chain, proposals=proposals, most=_SLICE)
                engine.load(self.params, self.state[k], self.key, k)
                for sheet in sheets(engine, fill):
                    if filled := sheet.filled:
                        yield Chunk(
                            k, *(part[:filled].copy() for part in (sheet.rows, sheet.counts, sheet.ties))
                        )
