"""t-SNE's repulsion between all pairs of points on a plane, by a Barnes-Hut tree that 16 points walk together."""

import numpy as np

from moim.core.jit import kernel
from moim.core.simd import below, item, load, splat, store
from moim.core.types import Array

_LEAF = 16  # points to a leaf, one to a vector lane
_ALL_PAIRS_ROWS = 700  # up to here a tree saves less than it costs to compile
# Leaves that have grown this many times overlap so much that a walk costs more than a new tree. The denser the map, the
# fewer steps that takes. Leaves under this radius are seldom opened, however they overlap.
_STALE_GROWTH, _LEAST_RADIUS = 1.5, 0.05

# The columns of a node: its centre of mass, mass and variance; 1 + the squared distance within which it is opened;
# and its box.
_X, _Y, _MASS, _VARIANCE, _OPEN, _LEFT, _RIGHT, _BOTTOM, _TOP = range(9)


@kernel
def _split(points: Array, orders: Array, spans: Array, side: Array, spare: Array) -> None:
    """Build a k-d tree with full leaves from the points' `orders` by x and by y. Cost: n log n.

    Nodes are in depth-first order, and `spans` gets each one's (start, stop, first node after its subtree).
    """
    for node in range(spans.shape[0]):
        start, stop = spans[node, 0], spans[node, 1]
        leaves = (stop - start + _LEAF - 1) // _LEAF
        spans[node, 2] = node + 2 * leaves - 1
        if leaves == 1:
            continue
        middle, right = start + leaves // 2 * _LEAF, node + leaves // 2 * 2
        spans[node + 1, 0], spans[node + 1, 1] = start, middle
        spans[right, 0], spans[right, 1] = middle, stop
        width = points[0, orders[0, stop - 1]] - points[0, orders[0, start]]
        height = points[1, orders[1, stop - 1]] - points[1, orders[1, start]]
        axis = np.uint64(height > width)
        other = np.uint64(height <= width)
        for i in range(start, stop):
            side[orders[axis, np.uint64(i)]] = i >= middle
        low, high = start, middle
        for i in range(start, stop):
            point = orders[other, np.uint64(i)]
            beyond = np.int64(side[point])
            spare[np.uint64(low + beyond * (high - low))] = point
            low += 1 - beyond
            high += beyond
        for i in range(start, stop):
            orders[other, np.uint64(i)] = spare[np.uint64(i)]


@kernel
def _summarise(xs: Array, ys: Array, spans: Array, angle: float, nodes: Array) -> float:
    """Fill `nodes` from the leaves up, for points that may have moved, and return the leaves' summed radii. Cost: n."""
    radii = 0.0
    for node in range(spans.shape[0] - 1, -1, -1):
        start, stop = spans[node, 0], spans[node, 1]
        mass = stop - start
        if spans[node, 2] == node + 1:
            left = right = x0 = xs[start]
            bottom = top = y0 = ys[start]
            sum_x = sum_y = squares = np.float32(0)
            for i in range(start + 1, stop):
                u, v = item(xs, i), item(ys, i)
                left, right = u if u < left else left, u if u > right else right
                bottom, top = v if v < bottom else bottom, v if v > top else top
                sum_x += u - x0
                sum_y += v - y0
                squares += (u - x0) * (u - x0) + (v - y0) * (v - y0)
            x, y = x0 + sum_x / mass, y0 + sum_y / mass
            variance = (squares - (sum_x * sum_x + sum_y * sum_y) / mass) / mass
        else:
            a, b = node + 1, spans[node + 1, 2]
            share = nodes[b, _MASS] / mass
            dx, dy = nodes[b, _X] - nodes[a, _X], nodes[b, _Y] - nodes[a, _Y]
            x, y = nodes[a, _X] + share * dx, nodes[a, _Y] + share * dy
            variance = (1 - share) * (nodes[a, _VARIANCE] + share * (dx * dx + dy * dy)) + share * nodes[b, _VARIANCE]
            left, right = min(nodes[a, _LEFT], nodes[b, _LEFT]), max(nodes[a, _RIGHT], nodes[b, _RIGHT])
            bottom, top = min(nodes[a, _BOTTOM], nodes[b, _BOTTOM]), max(nodes[a, _TOP], nodes[b, _TOP])
        wide, tall = max(x - left, right - x), max(y - bottom, top - y)
        nodes[node, _X], nodes[node, _Y], nodes[node, _MASS], nodes[node, _VARIANCE] = x, y, mass, variance
        nodes[node, _OPEN] = (wide * wide + tall * tall) / (angle * angle)
        nodes[node, _LEFT], nodes[node, _RIGHT], nodes[node, _BOTTOM], nodes[node, _TOP] = left, right, bottom, top
        if mass <= _LEAF:
            radii += np.sqrt(wide * wide + tall * tall + _LEAST_RADIUS**2)
    return radii


@kernel
def _repel(xs: Array, ys: Array, spans: Array, nodes: Array, start: int, stop: int, out: Array) -> None:
    """For points `start` to `stop`, sum w² (dx, dy) and w over all points, where w = 1 / (1 + dx² + dy²).

    Barnes and Hut (1986), with a leaf's points in the lanes of a vector. A node that is far from all of them stands in
    for its points. A term for its variance removes the bias of the centre of mass alone. Cost: log n per point.
    """
    stride = out.shape[1]
    for first in range(start, stop, _LEAF):
        x, y = load(xs, first, _LEAF), load(ys, first, _LEAF)
        push_x = push_y = weight = splat(0, _LEAF)
        node = 0
        while node < spans.shape[0]:
            row, after = node * nodes.shape[1], item(spans, 3 * node + 2)
            dx, dy = x - item(nodes, row + _X), y - item(nodes, row + _Y)
            apart = 1 + dx * dx + dy * dy
            if not below(apart, item(nodes, row + _OPEN)):
                w = 1 / apart
                mass, spread = w * item(nodes, row + _MASS), w * item(nodes, row + _VARIANCE)
                weight += mass * (1 + spread * (1 - 2 * w))
                force = mass * w * (1 + spread * (2 - 6 * w))
                push_x += force * dx
                push_y += force * dy
                node = after
                continue
            if after == node + 1:
                for j in range(item(spans, 3 * node), item(spans, 3 * node + 1)):
                    dx, dy = x - item(xs, j), y - item(ys, j)
                    w = 1 / (1 + dx * dx + dy * dy)
                    weight += w
                    w *= w
                    push_x += w * dx
                    push_y += w * dy
            node += 1
        store(out, first, push_x)
        store(out, stride + first, push_y)
        store(out, 2 * stride + first, weight)


def _orders(points: Array) -> Array:
    """The points' order along each axis. Sorting (coordinate, index) keys is faster than `argsort` and settles ties."""
    bits = points.view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(points.shape[1])
    return np.sort(keys, axis=1).astype(np.uint32)


class Repulsion:
    """The repulsion among n moving points. Each step is `update`, `compute` over all of 0..n in blocks, `collect`."""

    def __init__(self, n: int, angle: float) -> None:
        self._n, self._angle = n, angle
        self._is_tree = n > _ALL_PAIRS_ROWS and angle > 0
        leaves = -(-n // _LEAF)
        self._spans = np.tile(np.array([0, n, 1], np.int64), (2 * leaves - 1 if self._is_tree else 1, 1))
        self._nodes = np.zeros((len(self._spans), _TOP + 1), np.float32)
        self._nodes[:, _OPEN] = np.inf
        self._order = np.minimum(np.arange(leaves * _LEAF), n - 1)  # the last point fills the last leaf's spare lanes
        self._rank, self._built_radii = np.arange(n), 0.0
        self._columns = np.empty((2, leaves * _LEAF), np.float32)
        self._sums = np.empty((3, leaves * _LEAF), np.float32)

    def update(self, points: Array, *, rebuild: bool) -> None:
        """Take new (2, n) positions. An old tree stays as accurate, and is rebuilt unasked once it is slow to walk."""
        n = self._n
        if self._is_tree and rebuild:
            orders = _orders(points)
            _split(points, orders, self._spans, np.empty(n, np.uint8), np.empty(n, np.uint32))
            self._order[:n], self._order[n:] = orders[0], orders[0, -1]
            self._rank[orders[0]] = np.arange(n)
        points.take(self._order, axis=1, out=self._columns, mode="clip")
        if self._is_tree:
            radii = _summarise(self._columns[0], self._columns[1], self._spans, self._angle, self._nodes)
            if rebuild:
                self._built_radii = radii
            elif radii > _STALE_GROWTH * self._built_radii:
                self.update(points, rebuild=True)

    def compute(self, start: int, stop: int) -> None:
        """Do the share of the work from `start`, a multiple of 16, to `stop`."""
        _repel(self._columns[0], self._columns[1], self._spans, self._nodes, start, stop, self._sums)

    def collect(self) -> tuple[Array, float]:
        """Each point's sum of w² (dx, dy), and the sum of w over all pairs."""
        normaliser = float(self._sums[2, : self._n].sum(dtype=np.float64)) - self._n
        return self._sums[:2].take(self._rank, axis=1, mode="clip"), max(normaliser, 1e-7)
