"""Lets a forked child analyse. Polars loses its threads in a fork and then waits for them for ever."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

_polars_is_stuck = False


def _after_fork() -> None:
    global _polars_is_stuck
    _polars_is_stuck = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def fork_safe[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """In the fork of a process that had loaded polars, run `function` in a new interpreter."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return _in_new_process(function, args, kwargs) if _polars_is_stuck else function(*args, **kwargs)

    return call


def _in_new_process[R](function: Callable[..., R], args: Any, kwargs: Any) -> R:
    from multiprocessing import current_process

    import polars as pl
    from joblib.externals.loky import ProcessPoolExecutor

    current_process().daemon = False  # or a pool's worker could not start one
    by_chunk = {  # polars would call on its threads to join the chunks
        pl.DataFrame: lambda frame: (pl.DataFrame, (frame.get_columns(),)),
        pl.Series: lambda cells: (pl.concat, (cells.get_chunks(),)) if cells.n_chunks() > 1 else cells.__reduce_ex__(4),
    }
    with ProcessPoolExecutor(1, job_reducers=by_chunk) as executor:
        return executor.submit(function, *args, **kwargs).result()
