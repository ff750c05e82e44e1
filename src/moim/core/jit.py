"""The one way to compile a loop.

Kernels are serial and release the GIL; `moim.core.threads` runs them side by side. Numba's own thread layers are
avoided: one kills forked children and the other aborts on concurrent calls. Numba's cache does not notice a change in
another file, so a kernel calls only kernels in its own, unless it is a `moim.core.simd.lean_kernel`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache

# Lets sums vectorise while keeping infinities and NaN meaningful.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


class _ForgivingCache(FunctionCache):
    """Numba's cache on disk, except that a damaged file or a full disk only costs the time to compile."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes may raise anything
            with suppress(OSError):
                self.flush()  # an empty index, so that the next save mends the files
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(sig, data)


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(**options)(function)  # noqa: TID251
        with suppress(RuntimeError):  # no writable folder: compile in every process instead
            compiled._cache = _ForgivingCache(function)
        return compiled

    return decorate


kernel = _compiler(fastmath=_FAST_MATH)
"""Compile on first call; sums may be reordered."""

exact_kernel = _compiler()
"""Compile on first call with strict IEEE arithmetic, for comparisons that must match another library's."""

inline = _compiler(fastmath=_FAST_MATH, forceinline=True, no_cpython_wrapper=True)
"""A small piece of a kernel, which Python cannot call."""
