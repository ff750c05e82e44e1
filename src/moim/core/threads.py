"""One thread pool. Work is cut into blocks that do not depend on the thread count, so results do not either."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, which kernels call, before the controller looks for it)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@cache
def _cores() -> int:
    return int(cpu_count())


def n_threads() -> int:
    """Threads to use here: the innermost `thread_limit`, else OMP_NUM_THREADS, else every core this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return _limit.get() or (int(asked) if asked.isdigit() else 0) or _cores()


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Use `count` threads inside the block. None or a negative count changes nothing, so `n_jobs` can be passed."""
    token = _limit.set(count if count and count > 0 else _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


class _Shared:
    """What threads share, and a forked child must make anew."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(_cores(), 8), thread_name_prefix="moim")
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_limit: Any = None


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Shared.__init__(_shared))


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _release_blas() -> None:
    """Let other threads set limits. Threadpoolctl ignores all but the first to set one, until that leaves a block."""
    with _blas().limit(limits=None):
        pass


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The setting is process-wide, so the last holder to leave restores it."""
    with _shared.lock:
        if not _shared.blas_holders:
            _shared.blas_limit = _blas().limit(limits=1)
            _release_blas()
        _shared.blas_holders += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.blas_holders -= 1
            if not _shared.blas_holders:
                _shared.blas_limit.restore_original_limits()
                _release_blas()


def map_tasks(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """`function` of each task, in order, computed side by side with serial BLAS. Nested calls run serially."""
    todo = list(tasks)
    helpers = min(n_threads(), len(todo)) - 1
    results: list[Any] = [None] * len(todo)
    queue = iter(range(len(todo)))

    def drain() -> None:
        try:
            with thread_limit(1 if helpers else None):
                for i in queue:
                    results[i] = function(todo[i])
        finally:
            for _ in queue:  # after an error or Ctrl-C, leave the other threads nothing to start
                pass

    with serial_blas():
        futures = [_shared.pool.submit(drain) for _ in range(helpers)]
        try:
            drain()
        finally:
            for future in futures:
                if not future.cancel():
                    future.result()
    return results


def map_blocks(function: Callable[[int, int], R], size: int, block: int) -> list[R]:
    """`function(start, stop)` for each run of `block` items out of `size`, as `map_tasks` does."""
    return map_tasks(lambda start: function(start, min(start + block, size)), range(0, size, block))
