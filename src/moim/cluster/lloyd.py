"""Lloyd's iteration, skipping the distances that the triangle inequality rules out.

Centres are held in groups of consecutive ones. Each row keeps an upper bound on the distance to its own centre and a
lower bound for every group (Yinyang k-means; Ding et al., 2015), and is compared with a group only when the two cross.
"""

from dataclasses import dataclass

import numpy as np

from moim.core.distances import map_work, pack, tile
from moim.core.simd import (
    above,
    at_most,
    count_bits,
    full,
    lean_exact_kernel,
    lean_kernel,
    load,
    lowest_bit,
    minimum,
    smallest,
    width_of,
)
from moim.core.types import Array, Arrays

# Rows compared with a group in one go: more fill the tiles better, fewer stay in cache.
_BATCH = 128
# Lower bounds are shrunk by this, so that rounding cannot hide a nearer centre.
_SAFETY = 1 - 1e-5
_EPS = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class KMeansResult:
    """A k-means result: `labels` name each row's nearest of `centers`, and `inertia` sums the squared distances."""

    labels: Array
    centers: Array
    inertia: float
    n_iter: int


@lean_exact_kernel
def _assign(X: Array, start: int, stop: int, panels: Array, bounds: Arrays, work: Array, out: Array) -> None:
    """Move the bounds of rows start..stop by the centres' drift, and relabel the rows whose bounds cross."""
    drift, group_drift, labels, upper, lower = bounds
    groups, span, width = lower.shape[1], out.shape[1], width_of(X)
    rows, doubtful, home = work[0], work[1], work[2]
    i = start
    while i < stop:
        n_doubtful = 0
        while i < stop and n_doubtful < _BATCH:
            upper[i] += drift[labels[i]]
            crossed = False
            for g in range(groups):
                lower[i, g] -= group_drift[g]
                crossed |= lower[i, g] <= upper[i]
            doubtful[n_doubtful] = i
            n_doubtful += crossed
            i += 1
        for r in range(n_doubtful):
            home[r] = np.uint32(labels[doubtful[r]]) // np.uint32(span)

        for turn in range(2 * groups):  # a row's own group first, which tightens its upper bound for the others
            own = turn < groups
            g = turn if own else turn - groups
            count = 0
            for r in range(n_doubtful):
                row = rows[count] = doubtful[r]
                count += home[r] == g if own else (home[r] != g) & (lower[row, g] <= upper[row])
            first = g * span
            size = span if first + span < drift.shape[0] else drift.shape[0] - first
            tile(X, rows, count, panels, first, first + size, out)
            for r in range(count):
                j, least = 0, full(X, np.inf)
                while j < size:
                    least = minimum(least, load(out, r * span + j, width))
                    j += width
                square = smallest(least)
                runner_up, best, ties = full(X, np.inf), first, 0
                while j > 0:
                    j -= width
                    squares = load(out, r * span + j, width)
                    equal = at_most(squares, square)
                    best = first + j + lowest_bit(equal) if equal else best
                    ties += count_bits(equal)
                    runner_up = minimum(runner_up, above(squares, square))
                row, distance = rows[r], np.sqrt(square)
                if own or distance < upper[row] or (distance == upper[row] and best < labels[row]):
                    if not own:
                        lower[row, labels[row] // span] = upper[row] * _SAFETY
                    labels[row], upper[row] = best, distance
                    distance = np.sqrt(smallest(runner_up) if ties == 1 else square)
                lower[row, g] = distance * _SAFETY


@lean_kernel
def _update_sums(X: Array, weights: Array, labels: Array, counted: Array, sums: Array) -> int:
    """Carry relabelled rows over in `sums` (columns, then weight, then rows); return how many clusters are empty."""
    d = X.shape[1]
    for i in range(X.shape[0]):
        if labels[i] != counted[i]:
            weight, cluster = weights[i], labels[i]
            for _ in range(1 + (counted[i] >= 0)):
                for f in range(d):
                    sums[cluster, f] += weight * X[i, f]
                sums[cluster, d] += weight
                sums[cluster, d + 1] += (weight > 0) - (weight < 0)
                weight, cluster = -weight, counted[i]
            counted[i] = labels[i]
    empty = 0
    for cluster in range(sums.shape[0]):
        empty += sums[cluster, d + 1] == 0
    return empty


@lean_exact_kernel
def _recenter(
    sums: Array, centers: Array, panels: Array, span: int, drift: Array, group_drift: Array
) -> tuple[float, float]:
    """Move each centre to its mean. Returns the sum of squared moves, and the fall in inertia that they bring."""
    d, width, shift, gain = centers.shape[1], width_of(centers), 0.0, 0.0
    for c in range(centers.shape[0]):
        square = 0.0
        if sums[c, d + 1] > 0 and sums[c, d] > 0:
            rounding = _EPS * (16 + 4 * np.sqrt(sums[c, d + 1]))  # following it would bounce equal rows between centres
            for f in range(d):
                before, mean = centers[c, f], sums[c, f] / sums[c, d]
                if abs(mean - before) > rounding * abs(mean):
                    centers[c, f] = panels[c // width, f, c % width] = mean
                    square += (centers[c, f] - before) * (centers[c, f] - before)
        drift[c] = np.sqrt(square)
        if c % span == 0 or drift[c] > group_drift[c // span]:
            group_drift[c // span] = drift[c]
        shift += square
        gain += square * sums[c, d]
    return shift, gain


@lean_kernel
def _errors(X: Array, weights: Array, centers: Array, labels: Array, out: Array) -> None:
    for i in range(X.shape[0]):
        c, square = labels[i], X[i, 0] - X[i, 0]
        for f in range(X.shape[1]):
            gap = X[i, f] - centers[c, f]
            square += gap * gap
        out[i] = weights[i] * square


def cluster_means(X: Array, weights: Array, labels: Array, k: int) -> tuple[Array, Array]:
    """Each cluster's mean, or zeros if it has no weight, and that weight. Labels are int32."""
    sums = np.zeros((k, X.shape[1] + 2))
    _update_sums(X, weights, labels, np.full(len(X), -1, np.int32), sums)
    return sums[:, :-2] / np.maximum(sums[:, -2:-1], 1e-300), sums[:, -2]


def _group_span(k: int, d: int) -> int:
    """Centres per group: enough for a tile to outweigh its bookkeeping, and for the bounds to stay smaller than X."""
    wanted = max(1024 // d, k // max(2, d // 2), 1)
    return -(-min(wanted, k) // 16) * 16


class Lloyd:
    """The state of one run on rows X with float64 `weights`. It starts with every row given to its nearest centre."""

    def __init__(self, X: Array, weights: Array, centers: Array) -> None:
        (n, d), k = X.shape, len(centers)
        self.X, self.weights, self.centers = X, weights, np.array(centers, X.dtype, order="C")
        self.panels, self.span = pack(self.centers), _group_span(k, d)
        groups = -(-k // self.span)
        self.labels, self.counted = np.zeros(n, np.int32), np.full(n, -1, np.int32)
        self.upper, self.lower = np.zeros(n, X.dtype), np.full((n, groups), -np.inf, X.dtype)
        self.drift, self.group_drift = np.zeros(k, X.dtype), np.zeros(groups, X.dtype)
        self.sums = np.zeros((k, d + 2))
        self.n_iter = 0
        self._assign(k * d + 256)

    def _assign(self, work_per_row: float) -> None:
        map_work(self._assign_block, len(self.X), work_per_row)

    def _assign_block(self, start: int, stop: int) -> None:
        scratch = np.empty((3, _BATCH), np.intp), np.empty((_BATCH, self.span), self.X.dtype)
        bounds = self.drift, self.group_drift, self.labels, self.upper, self.lower
        _assign(self.X, start, stop, self.panels, bounds, *scratch)

    def update_sums(self) -> int:
        """Bring `sums` up to date with the labels, and count the empty clusters."""
        return int(_update_sums(self.X, self.weights, self.labels, self.counted, self.sums))

    def errors(self) -> Array:
        """Each row's part of the inertia."""
        X, out = self.X, np.empty(len(self.X))

        def block(a: int, b: int) -> None:
            _errors(X[a:b], self.weights[a:b], self.centers, self.labels[a:b], out[a:b])

        map_work(block, len(X), 8 * X.shape[1] + 64)
        return out

    def _fill_empty(self) -> None:
        """Give each empty cluster one of the worst-fitting rows, unless all rows sit on their centres."""
        empty, errors = np.flatnonzero(self.sums[:, -1] == 0), self.errors()
        rows = np.argpartition(-errors, len(empty) - 1)[: len(empty)]
        precision = (self.sums[self.labels[rows], -1:] + 64) * _EPS  # of a mean of so many rows
        rounding = self.weights[rows] * np.square(precision * self.X[rows]).sum(axis=1)
        rows = rows[errors[rows] > rounding]
        self.labels[rows], self.lower[rows] = empty[: len(rows)], -np.inf
        self.update_sums()

    def run(self, max_iter: int, *, least_shift: float = 0.0, least_gain: float = 0.0) -> Lloyd:
        """Iterate until the centres' squared moves sum to `least_shift`, or lower the inertia by only `least_gain`."""
        for _ in range(max_iter):
            self.n_iter += 1
            if refilled := self.update_sums():
                self._fill_empty()
            shift, gain = _recenter(self.sums, self.centers, self.panels, self.span, self.drift, self.group_drift)
            if shift > 0 or refilled:
                self._assign(self.centers.size / 4 + 128)
            if shift <= least_shift or gain <= least_gain:
                break
        return self

    def result(self) -> KMeansResult:
        return KMeansResult(self.labels, self.centers, float(self.errors().sum()), self.n_iter)
