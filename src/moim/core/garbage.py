"""Keeps Python's cycle collector from walking the same words and phrases again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# New objects between two collections. At Python's own 700 they take a tenth of a run on comments; more holds garbage.
_THRESHOLD = 2_000_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """The setting is process-wide, so only the block that changed it restores it."""
    before = gc.get_threshold()
    if eager := 0 < before[0] < _THRESHOLD:
        gc.set_threshold(_THRESHOLD)
    try:
        yield
    finally:
        if eager:
            gc.set_threshold(*before)
