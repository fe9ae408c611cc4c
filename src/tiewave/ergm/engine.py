"""Building a block's compiled state, and driving it."""

import threading
import time
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from tiewave.ergm import sampler
from tiewave.ergm.blocks import Block, Part
from tiewave.ergm.frames import Pairs
from tiewave.ergm.sampler import GIBBS, IMPUTING, Chain, Classes
from tiewave.ergm.state import CURRENT, Cells, Leg, Network, Side, Term, View
from tiewave.inference.estimate import Array
from tiewave.kernels.compiling import address_of
from tiewave.kernels.graph import Graph, new_rows
from tiewave.kernels.streams import Stream

MOST_ACTORS_WITH_BITS = 2048
_OPPOSITE = {"out": "in", "in": "out", "mutual": "mutual"}
_CLOSING_SHARE, _RETURNING_SHARE = 0.65, 0.15


def _new_view(size: int, undirected: bool) -> View:
    """Rows of bits are padded to whole words, so that two actors' rows can be compared word by word."""
    words = -(-size // 64) if size <= MOST_ACTORS_WITH_BITS else 0
    out, bits = new_rows(size), np.zeros(size * words + 1, np.int64)
    back = out if undirected else new_rows(size)
    graph = Graph(
        out=out,
        incoming=back,
        egos=size,
        alters=64 * words or size,
        undirected=undirected,
        has_bits=words > 0,
        bits=bits,
    )
    outgoing = Side(rows=out, back=back, bits=bits, words=words)
    incoming = outgoing if undirected else Side(rows=back, back=out, bits=bits.copy(), words=words)
    return View(graph=graph, outgoing=outgoing, incoming=incoming)


class _Views:
    """The views that a block's terms need, each made once."""

    def __init__(self, block: Block) -> None:
        self.frame = block.frame
        self.made: dict[Any, View] = {}
        self.main = self.get(CURRENT, None, False)

    def get(self, rule: int, groups: Any, reciprocal: bool) -> View:
        key = (rule, None if groups is None else groups.tobytes(), reciprocal)
        if key not in self.made:
            view = _new_view(self.frame.size, reciprocal or self.frame.kind != "directed")
            view.rule, view.grouped, view.groups, view.reciprocal = (
                rule,
                groups is not None,
                groups,
                reciprocal,
            )
            view.filtered, view.terms = key != (CURRENT, None, False), []  # type: ignore[assignment]
            if reciprocal:
                view.parent = self.get(rule, groups, False).outgoing
            self.made[key] = view
        return self.made[key]

    def attach(self, part: Part, change: Array) -> Term:
        statistic = part.statistic
        view = self.get(part.rule, statistic.groups, statistic.reciprocal)

        def side(name: str) -> Side:
            if name == "mutual":
                return self.get(part.rule, statistic.groups, True).outgoing
            return view.outgoing if name == "out" else view.incoming

        parts = {} if statistic.inner is None else {"_inner": statistic.inner}
        term = Term(address=address_of(statistic.kernel, **parts), **statistic.fields)
        term.out, term.change, term.graph = change[part.column :], change, view.graph
        term.outgoing, term.incoming = view.outgoing, view.incoming
        legs = [
            Leg(own=side(a), other=side(b), ties=side(c), opposite=side(_OPPOSITE[b]), flipped=flip)
            for a, b, c, flip in statistic.legs
        ]
        term.legs, view.terms = legs, [*view.terms, term]  # type: ignore[assignment]
        if statistic.cells is not None:
            term.cells = Cells(**statistic.cells)
        return term


def _new_classes(block: Block) -> Classes:
    sizes = np.bincount(block.classes)
    cells = len(sizes) ** 2
    return Classes(
        of=block.classes,
        members=np.argsort(block.classes, kind="stable"),
        starts=np.concatenate([[0], np.cumsum(sizes)]),
        count=len(sizes),
        chance=np.zeros(cells),
        threshold=np.zeros(cells),
        alias=np.zeros(cells, np.int32),
        waiting=np.zeros(cells, np.int32),
    )


def sweep(block: Block, mode: int, moving: float) -> float:
    """The steps that visit each pair of interest about once, with `moving` ties neither listed nor held."""
    if mode == IMPUTING:
        return len(block.missing)
    return block.frame.dyads if mode == GIBBS else len(block.listed) + 2 * moving + block.frame.size / 4


class Engine:
    """A chain on one block. What it does depends on `tune` and `load` alone, never on its earlier use."""

    def __init__(self, block: Block) -> None:
        self.block, frame = block, block.frame
        views, change = _Views(block), np.zeros(block.room)
        terms = [(part, views.attach(part, change)) for part in block.parts]
        self._curved = [(part, term) for part, term in terms if part.decay >= 0]
        network = Network(
            views=list(views.made.values()),
            outgoing=views.main.outgoing,
            incoming=views.main.incoming,
            size=frame.size,
            egos=len(frame.actors),
            first_alter=len(frame.actors) if frame.alters else 0,
            undirected=frame.kind != "directed",
            status=Cells(**block.status),
            previous=None if block.previous is None else Cells(**block.previous),
            change=change,
            width=len(block.empty),
            room=block.room,
        )
        static = np.concatenate([block.listed, block.held_ties])
        closing = any(part.statistic.closing for part in block.parts) and not frame.alters
        returning = any(part.statistic.returning for part in block.parts) and frame.kind == "directed"
        self.chain = Chain(
            network=network,
            stream=Stream(),
            classes=_new_classes(block),
            ends=new_rows(2, [0, len(static), 2 * len(static)], static.T.ravel()),
            listed=len(block.listed),
            static=len(static),
            missing=block.missing,
            missing_count=len(block.missing),
            inherited=block.inherited,
            inherited_count=len(block.inherited),
            closing_share=_CLOSING_SHARE * closing,
            returning_share=_RETURNING_SHARE * returning,
        )
        self._slice = 256

    def load(self, params: Array, ties: Pairs, key: int = 0, index: int = 0) -> Array:
        """Take on these ties and the decays in `params`; gives the statistics."""
        for part, term in self._curved:
            term.values = part.statistic.curve(params[part.decay], self.block.frame.size)
        self.chain.statistics = self.block.empty.copy()
        sampler.load(self.chain, np.array(ties, np.int32, order="C"), key, index)
        return self.chain.statistics

    def tune(self, guide: Array, moving: float) -> None:
        """Fit the proposals to the dyad-independent coefficients `guide`. It empties the network."""
        sampler.tune(self.chain, np.array(guide, float), moving + 1.0)
        self.chain.listed_share = len(self.block.listed) / sweep(self.block, sampler.INFORMED, moving)

    def advance(self, until: int, gap: int, out: Array, cancelled: threading.Event) -> bool:
        """`sampler.advance`, in slices short enough for Ctrl-C. Where it is cut does not change the chain."""
        while (done := self.chain.done) < until:
            if cancelled.is_set():
                raise CancelledError
            began = time.perf_counter()
            if not sampler.advance(self.chain, min(until, done + self._slice), gap, out):
                return False
            if (seconds := time.perf_counter() - began) > 0.05:
                self._slice = max(self._slice // 4, 1)
            elif seconds < 0.005 and done + self._slice <= until:
                self._slice *= 4
        return True

    def ties(self) -> Pairs:
        ties = np.empty((self.chain.ties, 2), np.int32)
        sampler.export(self.chain, ties)
        return ties

    @property
    def moving(self) -> int:
        return int(np.asarray(self.chain.ends)[0, 1]) - self.chain.static
