"""Agglomerative clustering."""

import numpy as np

from moim.core.types import Array


def ward_tree(X: Array, weights: Array | None = None) -> Array:
    """Ward's tree as a SciPy linkage matrix, by the nearest-neighbour chain."""
    n = len(X)
    C = np.array(X, np.float64)
    w = np.ones(n) if weights is None else np.array(weights, np.float64)
    from scipy.cluster.hierarchy import ward

    if weights is None and n > 1:
        return ward(C)
    gone, chain, merges = np.zeros(n), [], []
    while len(merges) < n - 1:
        chain = chain or [int(gone.argmin())]
        a = chain[-1]
        cost = ((C - C[a]) ** 2).sum(1) * (2 * w * w[a] / (w + w[a])) + gone
        cost[a] = np.inf
        b = int(cost.argmin())
        if len(chain) > 1 and cost[chain[-2]] <= cost[b]:
            b = chain[-2]
            del chain[-2:]
            merges.append((cost[b] ** 0.5, a, b))
            C[a], w[a], gone[b] = (w[a] * C[a] + w[b] * C[b]) / (w[a] + w[b]), w[a] + w[b], np.inf
        else:
            chain.append(b)
    node, size, rows = list(range(n)), [1] * n, []
    for i, (height, a, b) in enumerate(sorted(merges, key=lambda m: m[0])):
        size[a] += size[b]
        rows.append((*sorted((node[a], node[b])), height, size[a]))
        node[a] = n + i
    return np.array(rows).reshape(-1, 4)


def cut_tree(linkage: Array, k: int) -> Array:
    """Labels of the `k` groups left when the last k - 1 merges are undone."""
    n = len(linkage) + 1
    done = n - min(k, n)
    top = np.arange(n + done)
    top[linkage[:done, :2].astype(np.intp)] = np.arange(n, n + done)[:, None]
    while not np.array_equal(higher := top[top], top):
        top = higher
    return np.unique(top[:n], return_inverse=True)[1]
