"""Running many fits side by side, each on one worker."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, TypeVar

import numpy as np

from tiewave.api.fitting import progress_bar
from tiewave.inference.workers import Workers

T = TypeVar("T")


def part_seed(seed: int, number: int) -> int:
    """The seed of one of many fits."""
    return int(np.random.SeedSequence(seed, spawn_key=(number,)).generate_state(1)[0])


def run_many(
    function: Callable[[Any], T],
    tasks: Sequence[Any],
    what: str,
    workers: int | None,
    executor: Executor | None,
    progress: bool | None,
) -> list[T]:
    results: list[T] = []
    with Workers(workers, executor) as pool, progress_bar(progress) as show:
        for result in pool.map(function, tasks):
            results.append(result)
            show(f"{len(results)} of {len(tasks)} {what}")
    return results
