"""An ordered map on a pool made for the call, which is safe under fork and under other threads."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """`SUFFICE_THREADS`, or else the cores that this process may use."""
    if chosen := os.environ.get("SUFFICE_THREADS"):
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in the order of `items`, of which only a few are held at a time.

    A single item runs inline.
    """
    items = iter(items)
    first = deque(islice(items, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    threads = thread_count()
    pending: deque[Future[Result]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for item in chain((first.popleft() for _ in range(2)), items):
                pending.append(pool.submit(function, item))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


class _BlasLimit:
    """BLAS threads would fight the pool. The setting is process-wide, so its users are counted."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def on_one_thread(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                controller = _blas_controller("scipy.linalg" in sys.modules)
                self._limit = controller.limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


@cache
def _blas_controller(with_scipy: bool) -> Any:
    """It knows the libraries loaded so far, and SciPy brings a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_BLAS = _BlasLimit()
one_blas_thread = _BLAS.on_one_thread
"""For modest matrices too: once woken, BLAS threads spin on, and slow whatever runs next."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_BLAS.reset)
