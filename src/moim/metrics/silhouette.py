"""The silhouette (Rousseeuw, 1987), exactly, with each distance computed once and in linear memory."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn import metrics
from sklearn.utils import check_random_state, check_X_y, column_or_1d

from moim.core.distances import map_work, narrowed, pack, squared_lengths, tile, unit_rows
from moim.core.errors import MoimError
from moim.core.simd import full, lean_exact_kernel, load, sqrt, store, total, width_of
from moim.core.threads import map_blocks
from moim.core.types import Array
from moim.core.validation import as_matrix, check_number, plain_errors

# Rows x rows x columns up to which float64 input is not worth narrowing to float32.
_FLOAT64_WORK = 10_000_000
# Narrowing may move a row's silhouette by this much before the work is done again in float64.
_TOLERANCE = 1e-5
# The clusters' sums of sparse rows are held dense, which is quicker, up to this many cells for each that is not zero.
_DENSE_TOTALS = 16


@lean_exact_kernel
def _add_distances(
    X: Array,
    labels: Array,
    ends: Array,
    rows: Array,
    panels: Array,
    start: int,
    stop: int,
    across: Array,
    down: Array,
    out: Array,
) -> None:
    """Sum the distances between `rows` and rows start..stop by cluster, in both directions. X is sorted by label.

    `across[r, c]` gets those from `rows[r]` to the c-th cluster in start..stop, and `down[c, j]` those from row j to
    the c-th cluster in `rows`.
    """
    width, span, first = width_of(X), out.shape[1], start
    while first < stop:
        last = first + span if first + span < stop else stop
        batch = 0
        while batch < rows.shape[0]:
            some = rows[batch : batch + out.shape[0]]
            tile(X, some, some.shape[0], panels, first, last, out)
            for r in range(some.shape[0]):
                side, j = labels[some[r]] - labels[rows[0]], first
                while j < last:
                    cluster, sums, rest = labels[j], full(X, 0.0), 0.0
                    end = ends[cluster] if ends[cluster] < last else last
                    while j + width <= end:
                        distances, at = sqrt(load(out, r * span + j - first, width)), side * down.shape[1] + j
                        store(down, at, load(down, at, width) + distances)
                        sums += distances
                        j += width
                    while j < end:
                        distance = np.sqrt(out[r, j - first])
                        down[side, j] += distance
                        rest += distance
                        j += 1
                    across[batch + r, cluster - labels[start]] += total(sums) + rest
            batch += out.shape[0]
        first = last


def _own_and_nearest(sums: Array, labels: Array, sizes: Array) -> tuple[Array, Array]:
    """From each row's summed distances to each cluster: the mean to the rest of its own, and the least other mean."""
    rows = np.arange(len(sums))
    own = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    sums[rows, labels] = np.inf
    return own, (sums / sizes).min(axis=1)


def _euclidean_means(X: Array, labels: Array, sizes: Array) -> tuple[Array, Array]:
    """`_own_and_nearest` for rows sorted by label. Each band of rows meets only itself and later rows: n²d / 2."""
    (n, d), ends, panels = X.shape, np.cumsum(sizes), pack(X)
    own, nearest = np.empty(n), np.full(n, np.inf)
    carried = np.zeros(n)  # each row's sum so far over the cluster that the last band ended in
    band = 128 if len(sizes) > 1000 else 16 * int(np.clip(n // 128, 16, 64))

    def add(rows: Array, down: Array, a: int, b: int) -> tuple[int, Array]:
        start, stop = int(rows[0]) + 16 * a, min(int(rows[0]) + 16 * b, n)
        across = np.zeros((len(rows), labels[stop - 1] - labels[start] + 1))
        out = np.empty((16, 512 if d <= 128 else 128), X.dtype)
        _add_distances(X, labels, ends, rows, panels, start, stop, across, down, out)
        return labels[start], across

    for start in range(0, n, band):
        stop = min(start + band, n)
        low, high = labels[start], labels[stop - 1] + 1
        rows, down = np.arange(start, stop), np.zeros((high - low, n), X.dtype)
        sums = np.zeros((len(rows), len(sizes) - low))
        sums[:, 0] = carried[rows]
        for first, across in map_work(partial(add, rows, down), -(-(n - start) // 16), 16 * band * (d + 8), least=8):
            sums[:, first - low : first - low + across.shape[1]] += across
        own[rows], others = _own_and_nearest(sums, labels[rows] - low, sizes[low:])
        nearest[rows] = np.minimum(nearest[rows], others)

        later = down[:, stop:].astype(np.float64)
        later[0] += carried[stop:]
        closed = high - low - (ends[high - 1] > stop)
        carried[stop:] = later[closed:].sum(axis=0)
        means = later[:closed] / sizes[low : low + closed, None]
        nearest[stop:] = np.minimum(nearest[stop:], means.min(axis=0, initial=np.inf))
    return own, nearest


def _euclidean(X: Array, labels: Array, sizes: Array) -> tuple[Array, Array]:
    if X.dtype == np.float32 or len(X) * X.size > _FLOAT64_WORK:
        rough, _, error = narrowed(X)
        own, nearest = _euclidean_means(rough, labels, sizes)
        if error <= _TOLERANCE * np.maximum(own, nearest).min():
            return own, nearest
    return _euclidean_means(X, labels, sizes)


def _cosine(X: Any, labels: Array, sizes: Array) -> tuple[Array, Array]:
    """A sum of cosines is a product with the sum of unit vectors, so this costs clusters x the stored cells."""
    n, units = len(labels), unit_rows(X)
    totals = units.T @ csr_array((np.ones(n), labels, np.arange(n + 1)))
    if issparse(totals):
        totals = totals.toarray() if np.prod(totals.shape) <= _DENSE_TOTALS * totals.nnz else totals.tocsr()
    is_zero = squared_lengths(units) == 0

    def block(start: int, stop: int) -> tuple[Array, Array]:
        sums = sizes - units[start:stop] @ totals
        sums[np.arange(stop - start), labels[start:stop]] -= is_zero[start:stop]  # no distance to itself
        sums[sums < 1e-13 * sizes] = 0  # rounding, where all the rows point one way
        return _own_and_nearest(sums, labels[start:stop], sizes)

    own, nearest = np.concatenate(map_blocks(block, n, 1024), axis=1)
    return own, nearest


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any) -> Array:
    """Each row's silhouette, from -1 (nearer another cluster) to 1, as `sklearn.metrics.silhouette_samples` gives it.

    >>> silhouette_samples([[0.0], [1.0], [4.0]], [0, 0, 1]).round(2)
    array([0.75, 0.67, 0.  ])
    """
    if usual := metric in ("euclidean", "l2", "cosine") and not kwds:
        X = as_matrix(None, X, sparse=True)
    if not usual or (issparse(X) and metric != "cosine"):
        with plain_errors():
            return np.asarray(metrics.silhouette_samples(X, labels, metric=metric, **kwds))
    with plain_errors():
        labels = labels if type(labels) is np.ndarray and labels.ndim == 1 else column_or_1d(labels, warn=True)
    n = X.shape[0]
    if len(labels) != n or (labels != labels).any():
        raise MoimError(f"X has {n} rows; give one label for each, and none missing.")
    try:
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    except TypeError as error:
        raise MoimError("The labels mix types or hold None; give all numbers or all strings.") from error
    if not 1 < len(sizes) < n:
        raise MoimError(f"Number of labels is {len(sizes)}. Valid values are 2 to n_samples - 1 (inclusive).")

    order = np.argsort(labels, kind="stable")
    labels = labels[order]
    own, nearest = (_cosine if metric == "cosine" else _euclidean)(X[order], labels, sizes)
    larger, scores = np.maximum(own, nearest), np.empty(n, X.dtype)
    scores[order] = np.divide(nearest - own, larger, out=np.zeros(n), where=(larger > 0) & (sizes[labels] > 1))
    return scores


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """The mean silhouette, of all rows or within the same `sample_size` rows that scikit-learn would draw."""
    check_number("sample_size", sample_size, 1, whole=True, also=[None])
    if sample_size is not None:
        with plain_errors():
            X, labels = check_X_y(X, labels, accept_sparse="csr")
            rows = check_random_state(random_state).permutation(X.shape[0])[:sample_size]
        X, labels = X[rows][:, rows] if metric == "precomputed" else X[rows], labels[rows]
    return float(silhouette_samples(X, labels, metric=metric, **kwds).mean(dtype=np.float64))
