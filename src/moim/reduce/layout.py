"""A layout of the neighbour graph in a few dimensions, where groups are compact and far apart."""

import numpy as np
from scipy import sparse

from moim.core.jit import kernel
from moim.core.types import Array

DIMENSIONS = 6
# Pushes for each pull. More pull groups apart into finer ones; fewer leave them joined.
PUSHES = 5
# The start is scaled to this spread, a few times the reach of the forces.
START_SPREAD = 3.0
# Rows x epochs, and the fewest and most epochs: small inputs can afford to settle for longer.
ROW_EPOCHS = 1_000_000
EPOCHS = (100, 300)


@kernel
def _relax(Y: Array, heads: Array, tails: Array, weights: Array, epochs: int, seed: int) -> None:
    """Stochastic descent with negative sampling and a Cauchy kernel (Tang et al. 2016; McInnes et al. 2018).

    Each epoch pulls an edge's ends together with a frequency equal to its weight, and pushes the head from random
    rows. Cost: epochs x total weight x PUSHES x DIMENSIONS.
    """
    n, one = np.uint64(len(Y)), np.float32(1)
    state = np.uint64(seed)
    for epoch in range(epochs):
        rate = np.float32(1 - epoch / epochs)
        for e in range(len(heads)):
            if int(weights[e] * (epoch + 1)) == int(weights[e] * epoch):
                continue
            i, j = np.uint64(heads[e]), np.uint64(tails[e])
            squared = np.float32(0)
            for c in range(DIMENSIONS):
                squared += (Y[i, c] - Y[j, c]) * (Y[i, c] - Y[j, c])
            pull = rate / (one + squared)
            for c in range(DIMENSIONS):
                step = pull * (Y[i, c] - Y[j, c])
                Y[i, c] -= step
                Y[j, c] += step
            for _ in range(PUSHES):
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                j = ((state >> np.uint64(32)) * n) >> np.uint64(32)
                squared = np.float32(0)
                for c in range(DIMENSIONS):
                    squared += (Y[i, c] - Y[j, c]) * (Y[i, c] - Y[j, c])
                force = rate / ((np.float32(0.02) + squared) * (one + squared))
                for c in range(DIMENSIONS):
                    Y[i, c] += force * (Y[i, c] - Y[j, c])


def graph_layout(affinity: sparse.csr_array, start: Array, seed: int = 0) -> Array:
    """Lay out a symmetric graph with weights in 0..1, from the first columns of `start`."""
    rng = np.random.default_rng(seed)
    Y = rng.normal(scale=0.05, size=(len(start), DIMENSIONS)).astype(np.float32)
    start = start[:, :DIMENSIONS] - start[:, :DIMENSIONS].mean(axis=0)
    Y[:, : start.shape[1]] += start * (START_SPREAD / (start.std(axis=0).max() or 1))
    edges = affinity.tocoo()
    heads, tails, weights = edges.row.astype(np.int32), edges.col.astype(np.int32), edges.data.astype(np.float32)
    epochs = int(np.clip(ROW_EPOCHS // len(Y), *EPOCHS))
    _relax(Y, heads, tails, weights, epochs, int(rng.integers(2**62)))
    return Y
