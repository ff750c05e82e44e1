"""The one way to compile a loop.

Kernels are serial and release the GIL; `moim.core.threads` runs them side by side. Numba's own thread layers are
avoided: one kills forked children and the other aborts on concurrent calls. Numba's cache does not notice a change in
another file, so a kernel calls only kernels in its own, unless it is a `moim.core.simd.lean_kernel`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

# Lets sums vectorise while keeping infinities and NaN meaningful.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(**options)(function)  # noqa: TID251
        with suppress(RuntimeError):  # no writable folder: compile in every process instead
            compiled.enable_caching()
        return compiled

    return decorate


kernel = _compiler(fastmath=_FAST_MATH)
"""Compile on first call; sums may be reordered."""

exact_kernel = _compiler()
"""Compile on first call with strict IEEE arithmetic, for comparisons that must match another library's."""

inline = _compiler(fastmath=_FAST_MATH, forceinline=True, no_cpython_wrapper=True)
"""A small piece of a kernel, which Python cannot call."""
