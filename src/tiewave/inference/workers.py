"""Running tasks side by side: on threads, since kernels release the interpreter lock, or on any executor."""

import os
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from numbers import Integral
from typing import Any, Self, TypeVar

from threadpoolctl import ThreadpoolController

from tiewave.errors import ModelError

T = TypeVar("T")

_THREAD = threading.local()  # on a worker's thread, `stop` is the event that asks it to give up


def whole_number(name: str, value: Any, least: int) -> int:
    """Check an option such as `nsim` or `workers`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def choose_seed(seed: int | None) -> int:
    """The user's seed, or a fresh one that the result records."""
    return secrets.randbelow(1 << 31) if seed is None else whole_number("seed", seed, 0)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


class Workers:
    """A context in which `map` spreads tasks. Keep each task well under a second, so that Ctrl-C is prompt.

    For an executor, the function and its tasks must be picklable, and a task must give the same answer
    wherever and however often it runs.
    """

    def __init__(self, workers: int | None = None, executor: Executor | None = None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.count = cores if workers is None else whole_number("workers", workers, 1)
        self.executor = executor
        self._pool = executor
        self._stack = ExitStack()
        self._nested = hasattr(_THREAD, "stop")
        self._stop: threading.Event = _THREAD.stop if self._nested else threading.Event()

    def __enter__(self) -> Self:
        if not self._nested:
            # Our matrices are small: BLAS threads would only spin, and could change the order of sums.
            self._stack.enter_context(_libraries().limit(limits=1))
        # Even one worker gets a thread, so that the caller stays free to hear Ctrl-C.
        if self.executor is None and (self.count > 1 or not self._nested):
            pool = ThreadPoolExecutor(self.count, "tiewave", setattr, (_THREAD, "stop", self._stop))
            self._pool = self._stack.enter_context(pool)
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type and not self._nested:
            self._stop.set()  # tasks with workers of their own, such as whole fits, then give up
        self._stack.close()
        self._pool = self.executor

    def map(self, function: Callable[[Any], T], tasks: Iterable[Any]) -> Iterator[T]:
        """The results, in the order of the tasks."""
        if self._pool is None:
            for task in tasks:
                if self._stop.is_set():
                    raise CancelledError
                yield function(task)
            return
        futures: list[Future[T]] = [self._pool.submit(function, task) for task in tasks][::-1]
        try:
            while futures:
                try:  # a wait without a timeout would not hear Ctrl-C on Windows
                    futures[-1].exception(timeout=0.1)
                except TimeoutError:
                    continue
                yield futures.pop().result()
        finally:
            for future in futures:
                future.cancel()
