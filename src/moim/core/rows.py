"""Identical rows collapsed into one, in an order that does not depend on the input's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from moim.core.threads import map_blocks
from moim.core.types import Array

_BLOCK_CELLS = 1 << 17


@dataclass(frozen=True)
class Distinct:
    """`X[first]` are the distinct rows, `X[first][inverse]` is X again, and `counts` is how often each occurs."""

    first: Array
    inverse: Array
    counts: Array


def _scramble(bits: Array) -> Array:
    """The SplitMix64 finaliser, in place."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def _cell_hashes(values: Array, salt: Array) -> Array:
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding zero turns -0.0 into 0.0
    bits ^= salt
    return _scramble(bits)


def row_hashes(X: Any, seed: int = 0) -> Array:
    """A 64-bit hash of each row's values, the same on every machine, for every dtype, and for dense and CSR rows."""
    salt = _scramble(np.arange(1, X.shape[1] + 1, dtype=np.uint64) + np.uint64(seed % 2**32 << 32))
    if issparse(X):
        zeros = _scramble(salt.copy())
        running = np.append(np.uint64(0), np.cumsum(_cell_hashes(X.data, salt[X.indices]) - zeros[X.indices]))
        return np.diff(running[X.indptr]) + zeros.sum()
    hashes = np.empty(len(X), np.uint64)

    def block(start: int, stop: int) -> None:
        hashes[start:stop] = _cell_hashes(X[start:stop], salt).sum(axis=1)

    map_blocks(block, len(X), max(1, _BLOCK_CELLS // max(1, X.shape[1])))
    return hashes


def distinct_rows(X: Any, seed: int = 0) -> Distinct:
    """The distinct rows in hash order: a seeded shuffle, so any prefix is a fair sample of them."""
    _, first, inverse, counts = np.unique(
        row_hashes(X, seed), return_index=True, return_inverse=True, return_counts=True
    )
    return Distinct(first, inverse, counts)
