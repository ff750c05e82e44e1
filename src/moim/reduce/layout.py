"""A layout of the neighbour graph in a few dimensions, where groups are compact and far apart."""

import numpy as np
from scipy import sparse

from moim.core.simd import item, lean_kernel, load, store, total
from moim.core.types import Array

DIMENSIONS = 8
# Pushes for each pull. More pull groups apart into finer ones; fewer leave them joined.
PUSHES = 5
# The start is scaled to this spread, a few times the reach of the forces.
START_SPREAD = 3.0
# Rows x epochs, and the fewest and most epochs: small inputs can afford to settle for longer.
ROW_EPOCHS = 600_000
EPOCHS = (100, 300)


@lean_kernel
def _relax(Y: Array, starts: Array, tails: Array, weights: Array, epochs: int, seed: int) -> None:
    """Stochastic descent with negative sampling and a Cauchy kernel (Tang et al. 2016; McInnes et al. 2018).

    Each epoch pulls an edge's ends together with a frequency equal to its weight, and pushes its head from random
    rows. A row is one vector of lanes. Cost: epochs x total weight x PUSHES.
    """
    n, one, state = np.uint64(len(Y)), np.float32(1), np.uint64(seed)
    for epoch in range(epochs):
        rate = np.float32(1 - epoch / epochs)
        for i in range(len(Y)):
            head = load(Y, i * DIMENSIONS, DIMENSIONS)
            for e in range(starts[i], starts[i + 1]):
                if int(item(weights, e) * (epoch + 1)) == int(item(weights, e) * epoch):
                    continue
                at = item(tails, e) * DIMENSIONS
                tail = load(Y, at, DIMENSIONS)
                step = (head - tail) * (rate / (one + total((head - tail) * (head - tail))))
                store(Y, at, tail + step)
                moved = head - step
                for _ in range(PUSHES):  # all from the same place, so that none waits for another
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    other = ((state >> np.uint64(32)) * n) >> np.uint64(32)
                    away = head - load(Y, np.int64(other) * DIMENSIONS, DIMENSIONS)
                    squared = total(away * away)
                    moved += away * (np.float32(other != i) * rate / ((np.float32(0.02) + squared) * (one + squared)))
                head = moved
            store(Y, i * DIMENSIONS, head)


def graph_layout(affinity: sparse.csr_array, start: Array, seed: int = 0) -> Array:
    """Lay out a symmetric graph with weights in 0..1, from the first columns of `start`."""
    rng = np.random.default_rng(seed)
    Y = rng.normal(scale=0.05, size=(len(start), DIMENSIONS)).astype(np.float32)
    start = start[:, :DIMENSIONS] - start[:, :DIMENSIONS].mean(axis=0)
    Y[:, : start.shape[1]] += start * (START_SPREAD / (start.std(axis=0).max() or 1))
    epochs = int(np.clip(ROW_EPOCHS // len(Y), *EPOCHS))
    edges = affinity.indptr.astype(np.int64), affinity.indices.astype(np.int32), affinity.data.astype(np.float32)
    _relax(Y, *edges, epochs, int(rng.integers(2**62)))
    return Y
