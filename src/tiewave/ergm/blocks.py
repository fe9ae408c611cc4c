"""A block: one wave with its terms, as plain data from which any process can build the compiled state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tiewave.ergm.frames import Frame, Pairs, pairs_of
from tiewave.ergm.reading import Call, Item, naming
from tiewave.ergm.state import CURRENT, HELD, LISTED, MISSING, UNION, cell_fields
from tiewave.ergm.terms.context import Context
from tiewave.ergm.terms.dyadic import constant, product
from tiewave.ergm.terms.registry import Statistic
from tiewave.errors import ModelError
from tiewave.inference.estimate import Array
from tiewave.limits import MAX_ERGM_STATISTICS


@dataclass(frozen=True, eq=False)
class Part:
    """A statistic that fills the change vector from `column` on; `decay` is its decay's parameter, if any."""

    statistic: Statistic
    column: int
    rule: int
    decay: int = -1


@dataclass(frozen=True)
class Column:
    """One statistic. With a starting `decay`, it is the slope of the one before it in that decay."""

    label: str
    name: str
    item: int
    independent: bool
    offset: bool
    decay: float | None = None


@dataclass(frozen=True, eq=False)
class Block:
    frame: Frame
    parts: Sequence[Part]
    room: int
    empty: Array  # the statistics of the network without ties
    ties: Pairs
    missing: Pairs
    listed: Pairs
    held_ties: Pairs
    inherited: Pairs
    status: Mapping[str, Any]
    previous: Mapping[str, Any] | None
    classes: NDArray[np.int32]
    observations: int  # the pairs that are neither missing nor held
    moving: int  # the observed ties that are neither listed nor held


@dataclass
class _Layout:
    """Places the factors of products behind the statistics, at `room`."""

    room: int
    parts: list[Part] = field(default_factory=list)

    def add(self, factors: Sequence[Statistic], column: int, rule: int) -> None:
        # All factors go into the view of the one that reads the ties, so that they are computed together.
        reader = next((factor for factor in factors if not factor.independent), factors[0])
        view: dict[str, Any] = {"groups": reader.groups, "reciprocal": reader.reciprocal}
        columns = np.zeros(0, int)
        for k, factor in enumerate(factors):
            own = self._place(
                replace(factor, **view), column if len(factors) == 1 else None, rule, column + 1
            )
            if k:
                first, second = np.tile(columns, len(own)), np.repeat(own, len(columns))
                fields = {"first": first, "second": second, "width": len(first)}
                crossed = Statistic([""] * len(first), product, fields, **view)
                own = self._place(crossed, column if k == len(factors) - 1 else None, rule, -1)
            columns = own

    def _place(self, statistic: Statistic, column: int | None, rule: int, decay: int) -> NDArray[np.int64]:
        if column is None:
            column, self.room = self.room, self.room + len(statistic.labels)
        self.parts.append(Part(statistic, column, rule, -1 if statistic.decay is None else decay))
        return column + np.arange(len(statistic.labels))


def _statistic(call: Call, context: Context) -> Statistic:
    with naming(call.text):
        return call.definition.build(replace(context, name=call.definition.name), **call.arguments)


def groups_of(call: Call, context: Context) -> NDArray[Any]:
    """Each node's level in a `nodematch`, or -1."""
    return _statistic(call, context).keys[0]


def _factors(item: Item, context: Context) -> list[Statistic]:
    factors = [_statistic(call, context) for call in item.factors]
    if item.within:
        outer = groups_of(item.within, context)
        for factor in factors:
            inner = np.zeros_like(outer) if factor.groups is None else factor.groups
            crossed = np.unique(np.column_stack([outer, inner]), axis=0, return_inverse=True)[1]
            factor.groups = np.where(np.minimum(outer, inner) < 0, -1, crossed)
            factor.keys = [*factor.keys, outer]
    return factors


def _columns(item: Item, index: int, factors: Sequence[Statistic]) -> list[Column]:
    independent = all(factor.independent for factor in factors)
    text = ":".join(call.text for call in item.factors)
    if not independent and sum(not factor.constant for factor in factors) > 1:
        raise ModelError(f"{text}: only dyad-independent terms can interact, or any one term with timecov().")
    if not independent and len(item.signs) > 1:
        raise ModelError(
            f"{text}: {item.operator}() takes only dyad-independent terms. Use Form() and Diss()."
        )
    if np.prod([float(len(factor.labels)) for factor in factors]) > MAX_ERGM_STATISTICS:
        raise ModelError(f"{text} has more than {MAX_ERGM_STATISTICS:,} statistics, which is the limit.")
    described: list[tuple[list[str], list[str]]] = [([], [])]
    for call, factor in zip(item.factors, factors, strict=True):
        own = [(label, call.definition.describe(label)) for label in factor.labels]
        described = [([*labels, label], [*names, name]) for label, name in own for labels, names in described]
    decay = next((factor.decay for factor in factors if factor.decay is not None), None)
    return [
        Column(
            item.label(":".join(labels)),
            item.name(" x ".join(names)),
            index,
            independent,
            item.offset,
            decay if k else None,
        )
        for k, (labels, names) in enumerate(described)
    ]


def _classes(frame: Frame, keys: Sequence[NDArray[Any]], dense: bool, ties: int) -> NDArray[np.int32]:
    """Actors whom the dyad-independent terms treat alike; the fewer the ties, the coarser the classes."""
    most = int(np.clip(4 * np.sqrt(ties), 16, 128))
    if dense and frame.size <= most:
        return np.arange(frame.size, dtype=np.int32)
    classes = (np.arange(frame.size) >= len(frame.actors)).astype(int)
    for codes in sorted((np.unique(key, return_inverse=True)[1] for key in keys), key=np.max):
        levels = bins = codes.max() + 1
        while (
            split := np.unique(classes * bins + codes * bins // levels, return_inverse=True)[1]
        ).max() >= most:
            bins //= 2
        classes = split
    return classes.astype(np.int32)


def build_block(items: Sequence[Item], context: Context) -> tuple[Block, list[Column]]:
    wave, frame = context.wave, context.wave.frame
    built = [_factors(item, context) for item in items]
    described = [
        _columns(item, k, factors) for k, (item, factors) in enumerate(zip(items, built, strict=True))
    ]
    columns = [column for own in described for column in own]
    if len(columns) > MAX_ERGM_STATISTICS:
        raise ModelError(f"The model has {len(columns):,} statistics; the limit is {MAX_ERGM_STATISTICS:,}.")
    layout, empty, at = _Layout(len(columns)), np.zeros(len(columns)), 0
    for item, factors, own in zip(items, built, described, strict=True):
        # A toggle reaches the union or the intersection, never both, so the two can share their columns.
        for rule, sign in item.signs.items():
            layout.add(factors + [constant("", -1.0)] * (sign < 0), at, rule)
            if not own[0].independent:
                scale = sign * np.prod([factor.fields["number"] for factor in factors if factor.constant])
                empty[at : at + len(own)] = scale * next(f.empty for f in factors if not f.independent)
        at += len(own)

    statistics = [factor for factors in built for factor in factors]
    previous = wave.lagged[1] if any(CURRENT not in item.signs for item in items) else None
    special = [s.special for s in statistics if s.special is not None] + [previous] * (previous is not None)
    few = 4 * max(wave.ties.nnz, *(past.nnz for past in wave.lagged.values()), frame.size // 2)
    listed = sparse.csr_array(wave.held.shape, dtype=bool)
    for matrix in special:
        if matrix.nnz <= few:
            listed = listed + (matrix.astype(bool) > wave.held)
    codes = (
        LISTED * listed.astype(np.int8)
        + MISSING * wave.missing.astype(np.int8)
        + HELD * wave.held.astype(np.int8)
    )
    moving = (wave.ties > listed + wave.held).nnz
    keys, dense = [key for s in statistics for key in s.keys], any(matrix.nnz > few for matrix in special)
    inherits = previous is not None and any(UNION in item.signs for item in items)
    # What only served to build the block need not travel with it.
    parts = [replace(part, statistic=replace(part.statistic, keys=(), special=None)) for part in layout.parts]
    block = Block(
        frame=frame,
        parts=parts,
        room=layout.room,
        empty=empty,
        ties=pairs_of(wave.ties),
        missing=pairs_of(wave.missing),
        listed=pairs_of(listed),
        held_ties=pairs_of(wave.ties.multiply(wave.held)),
        inherited=pairs_of(previous) if inherits else np.zeros((0, 2), np.int32),
        status=cell_fields(codes),
        previous=None if previous is None else cell_fields(previous),
        classes=_classes(frame, [*wave.groups, *keys], dense, moving),
        observations=frame.dyads - wave.missing.nnz - wave.held.nnz,
        moving=moving,
    )
    return block, columns
