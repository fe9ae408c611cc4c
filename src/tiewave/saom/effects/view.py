"""What an effect's compiled functions can read: a `View` of the state, and the `Tie` in question."""

from typing import NamedTuple

from tiewave.kernels.compiling import inline
from tiewave.kernels.graph import Graph, Row
from tiewave.kernels.memory import Ints, Longs, Many, Reals, Record, Table

MOST_COUNTS = 4


class Attribute(Record):
    """A covariate or behaviour; `[i]` is actor i's centred value. In statistics a missing value is 0 and
    `known[i]` is 0; in a simulation it is imputed, and all are known."""

    items: Reals
    size: int
    known: Reals
    offset: float  # added to a behaviour's centred value, gives its raw value; 0 for a covariate
    range: float
    similarity: float  # the mean over pairs of 1 - |v_i - v_j| / range


class Dyadic(Record):
    """A dyadic covariate by sparse, sorted rows: the k-th alter of `out[i]` has `values[starts[i] + k]`."""

    out: Table[Row]
    starts: Longs
    values: Reals  # not centred; where missing, a value that adds nothing to a statistic
    mean: float


class Candidates(Record):
    """The alters that an ego weighs, each in a slot: the `local` ones first, then a stand-in per class."""

    items: Ints
    size: int
    local: int
    slot: Ints  # by alter; -1 if not local
    exists: Reals  # 1 if the option is to withdraw a tie, or to go down
    multiplicity: Reals  # how many allowed options the slot stands for


class Tally(Record):
    """Numbers that a walk from the ego leaves at the alters it reaches; 0 at all others."""

    values: Reals  # by slot, with a permanent 0 at slot -1
    candidates: Candidates
    first: Table[Row]  # the rows that a `Path` follows
    second: Table[Row]
    reached: Table[Row]  # one row of scratch
    memo: Reals  # four numbers about the ego, for a walk to work out once


class View(Record):
    x: Graph  # the effect's own network; for a behaviour's effect or a rate effect, the network it names
    w: Graph  # the other network that a network's effect names
    z: Attribute  # the effect's own behaviour
    v: Attribute  # the named attribute, of actors
    v_alter: Attribute  # the same, of x's alters: it differs from v only if x is two-mode
    dyad: Dyadic
    dyad_in: Dyadic  # its transpose
    p: float  # the internal parameter
    constants: Reals
    tallies: Many[Tally]  # one for each of the effect's `counts`
    start: Graph  # x at the start of the period
    missing: Graph  # in statistics, the pairs of x missing at either end; empty in a simulation


class Tie(NamedTuple):
    ego: int
    alter: int
    exists: int  # 1 if the tie is there now, else 0
    counts: tuple[float, float, float, float]  # the effect's tallies at the alter


@inline
def place(candidates: Candidates, j: int) -> int:
    """Make j a local candidate, if it is not yet one, and return its slot. Written to need no branch."""
    size = candidates.size
    known = candidates.slot[j]
    fresh = known >> 63
    slot = (known & ~fresh) | (size & fresh)
    candidates.slot[j] = slot
    candidates[size] = j
    candidates.size = size - fresh
    return slot


@inline
def add(tally: Tally, j: int, amount: float) -> None:
    """For a walk: add to the tally at alter j."""
    tally.values[place(tally.candidates, j)] += amount


@inline
def count(tally: Tally, j: int) -> float:
    """The tally at any alter."""
    return tally.values[tally.candidates.slot[j]]


@inline
def similarity(v: Attribute, a: float, b: float) -> float:
    """The centred similarity of two values."""
    return 1.0 - v.similarity - abs(a - b) * (1.0 / v.range)
