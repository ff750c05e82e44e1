"""One thread pool. Work is cut into blocks that do not depend on the thread count, so results do not either."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, which kernels call, before the controller looks for it)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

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


@contextmanager
def started[T, R](function: Callable[[T], R], tasks: Sequence[T], helpers: int) -> Iterator[Callable[[], list[R]]]:
    """`helpers` threads start on the tasks while the block runs. The call that it gives joins them, for the results.

    BLAS is serial for the whole block, so that no sum in it depends on how soon the helpers finish.
    """
    results: list[Any] = [None] * len(tasks)
    queue = iter(range(len(tasks)))

    def drain() -> None:
        try:
            with thread_limit(1 if helpers else None):
                for i in queue:
                    results[i] = function(tasks[i])
        finally:
            deque(queue, maxlen=0)  # after an error or Ctrl-C, leave the other threads nothing to start

    def finish() -> list[R]:
        drain()
        for future in futures:
            if not future.cancel():
                future.result()
        return results

    with serial_blas():
        futures = [_shared.pool.submit(drain) for _ in range(helpers)]
        try:
            yield finish
        finally:
            deque(queue, maxlen=0)
            wait([future for future in futures if not future.cancel()])


@contextmanager
def meanwhile(job: Callable[[], object]) -> Iterator[None]:
    """`job` is done by the end of the block: during it, if there is a spare thread. It keeps this one's settings."""
    with started(copy_context().run, [job], min(n_threads() - 1, 1)) as finish:
        yield
        finish()


def map_tasks[T, R](function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """`function` of each task, in order, computed side by side with serial BLAS. Nested calls run serially."""
    todo = list(tasks)
    with started(function, todo, min(n_threads(), len(todo)) - 1) as finish:
        return finish()


def map_blocks[R](function: Callable[[int, int], R], size: int, block: int) -> list[R]:
    """`function(start, stop)` for each run of `block` items out of `size`, as `map_tasks` does."""
    return map_tasks(lambda start: function(start, min(start + block, size)), range(0, size, block))
