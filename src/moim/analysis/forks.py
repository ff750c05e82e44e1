"""Lets a forked child analyse. Polars loses its threads in a fork and then waits for them for ever."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_polars_is_stuck = False


def _after_fork() -> None:
    global _polars_is_stuck
    _polars_is_stuck = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def fork_safe(function: Callable[P, R]) -> Callable[P, R]:
    """In the fork of a process that had loaded polars, run `function` in a new interpreter."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if not _polars_is_stuck:
            return function(*args, **kwargs)
        from moim.analysis.errand import run_elsewhere

        answer: Any = run_elsewhere(f"{function.__module__}:{function.__qualname__}", args, kwargs)
        return answer

    return call
