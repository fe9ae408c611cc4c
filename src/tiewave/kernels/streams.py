"""Random streams: one per simulation or chain, derived from a key and an index (SplitMix64).

A draw never depends on which worker makes it, so a seed gives the same numbers on any number of workers.
"""

import math

import numpy as np

from tiewave.kernels.compiling import inline
from tiewave.kernels.memory import Record

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Stream(Record):
    state: int


def stream_key(seed: int, *purpose: int) -> int:
    """A key for `restart`; different purposes of one seed give unrelated streams."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0] >> 1)


@inline
def _mixed(state: int) -> np.uint64:
    z = np.uint64(state)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def restart(stream: Stream, key: int, index: int) -> None:
    """Go to the start of stream number `index` of this key."""
    stream.state = _mixed(np.uint64(key) + np.uint64(index) * _GOLDEN)  # type: ignore[assignment,arg-type]


@inline
def uniform(stream: Stream) -> float:
    """A draw from [0, 1)."""
    stream.state = np.uint64(stream.state) + _GOLDEN  # type: ignore[assignment]
    return np.int64(_mixed(stream.state) >> np.uint64(11)) * 2.0**-53


@inline
def below(stream: Stream, count: int) -> int:
    """A whole number from 0 to count - 1."""
    return int(uniform(stream) * count)


@inline
def exponential(stream: Stream) -> float:
    return -math.log(1.0 - uniform(stream))
