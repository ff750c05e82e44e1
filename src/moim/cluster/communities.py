"""Communities of a weighted graph, by the Leiden method (Traag, Waltman and van Eck 2019)."""

from typing import Any

import numpy as np
from scipy import sparse

from moim.core.distances import contiguous
from moim.core.jit import kernel
from moim.core.types import Array


@kernel
def _move(
    graph: tuple[Array, Array, Array],
    degrees: Array,
    price: float,
    labels: Array,
    totals: Array,
    within: Array,
    refine: bool,
    queue: Array,
    scratch: tuple[Array, Array, Array],
) -> None:
    """Move each queued node to the neighbouring community that gains most modularity, until none gains.

    A move queues the neighbours left behind. To refine, nodes start alone, move once, stay `within` their community,
    and stay put once joined, so every part is connected. Cost: a few passes over the edges.
    """
    indptr, indices, weights = graph
    waiting, links, met = scratch
    n = degrees.shape[0]
    head, pending = 0, n
    while pending:
        node = queue[head]
        head = head + 1 if head + 1 < n else 0
        pending -= 1
        if not waiting[node]:
            continue
        waiting[node] = False
        count = 0
        for edge in range(indptr[node], indptr[node + 1]):
            other = indices[np.uint64(edge)]
            label = labels[other]
            met[np.uint64(count)] = label
            count += links[label] == 0
            links[label] += weights[np.uint64(edge)] * (other != node)
        own = best = labels[node]
        totals[own] -= degrees[node]
        cost = price * degrees[node]
        most = links[own] - cost * totals[own] + 1e-9 * degrees[node]  # the margin keeps rounding from cycling
        for i in range(count):
            label = met[i]
            gain = links[label] - cost * totals[label]
            links[label] = 0
            if gain > most and (not refine or within[label] == within[node]):
                best, most = label, gain
        totals[best] += degrees[node]
        labels[node] = best
        if refine:
            waiting[best] = False
        elif best != own:
            for edge in range(indptr[node], indptr[node + 1]):
                other = indices[np.uint64(edge)]
                if not waiting[other] and labels[other] != best:
                    waiting[other] = True
                    queue[head + pending - n * (head + pending >= n)] = other
                    pending += 1


def _renumbered(labels: Array) -> Array:
    return (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.uint32)[labels]


def _moved(graph: Any, degrees: Array, price: float, labels: Array, order: Array, *, refine: bool) -> Array:
    n = len(degrees)
    moved = np.arange(n, dtype=np.uint32) if refine else labels.copy()
    edges = graph.indptr.astype(np.int64), graph.indices.astype(np.uint32), contiguous(graph.data)
    scratch = np.ones(n, np.bool_), np.zeros(n), np.empty(graph.indptr[-1] + 1, np.uint32)
    _move(edges, degrees, price, moved, np.bincount(moved, degrees, n), labels, refine, order.copy(), scratch)
    return _renumbered(moved)


def _merged(graph: Any, parts: Array) -> Any:
    """The graph with each part as one node."""
    n, count = len(parts), int(parts.max()) + 1
    parts = parts.astype(graph.indices.dtype)
    gather = sparse.csc_array((np.ones(n, np.float32), parts, np.arange(n + 1, dtype=parts.dtype)), (count, n))
    return gather.tocsr() @ sparse.csr_array((graph.data, parts[graph.indices], graph.indptr), (n, count))


def communities(affinity: Any, resolution: float = 1.0, seed: int = 0) -> Array:
    """Labels from 0 that maximise modularity on a symmetric sparse graph. A higher resolution gives more of them."""
    graph = sparse.csr_array(affinity, dtype=np.float32, copy=False)
    degrees = (graph @ np.ones(graph.shape[0], np.float32)).astype(np.float64)
    nodes = labels = np.arange(len(degrees), dtype=np.uint32)
    if not degrees.any():
        return nodes.astype(np.intp)
    price = resolution / degrees.sum()
    rng = np.random.default_rng(seed)
    while True:
        order = rng.permutation(len(degrees)).astype(np.uint32)
        labels = _moved(graph, degrees, price, labels, order, refine=False)
        parts = _moved(graph, degrees, price, labels, order, refine=True)
        if parts.max() + 1 == len(parts):
            return nodes.astype(np.intp)
        graph, degrees, nodes = _merged(graph, parts), np.bincount(parts, degrees), parts[nodes]
        inherited = np.empty(len(degrees), np.uint32)
        inherited[parts] = labels
        labels = inherited
