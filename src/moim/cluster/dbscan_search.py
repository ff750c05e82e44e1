"""DBSCAN's three questions, answered without ever listing neighbours: who is dense, who is linked, who is adjacent.

The 64 rows of a leaf walk the tree together, and a row drops out at boxes beyond its reach or once its answer is
known. Memory is linear. Time is n log n in a few columns and at worst that of all pairs, at the speed of `tile`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from moim.cluster.dbscan_tree import LEAF, KDTree
from moim.core.distances import map_work, tile
from moim.core.simd import (
    at_most,
    count_bits,
    full,
    item,
    lean_exact_kernel,
    load,
    lowest_bit,
    maximum,
    minimum,
    swap_if,
    width_of,
)
from moim.core.types import Array

_NONE = -1
# The rows of a search's scratch array: the outcome of the last comparison, and the stack of nodes still to visit.
_ROWS, _HITS, _NODES, _MASKS = range(4)


class Limits(NamedTuple):
    """Squared distances. A tile's value up to `inner` is within eps and one above `outer` is not; `exact` decides."""

    inner: float
    outer: float
    exact: float


@lean_exact_kernel
def _everyone(order: Array, leaf: int) -> int:
    size = order.shape[0] - leaf * LEAF
    return -1 if size >= LEAF else (1 << size) - 1


@lean_exact_kernel
def _near(panels: Array, leaf: int, mask: int, boxes: Array, node: int, outer: float) -> int:
    """Those of a leaf's rows in `mask` that may be within reach of a node's box."""
    d, width, near, lane = panels.shape[1], width_of(panels), 0, 0
    while lane < LEAF:
        if mask >> lane & (1 << width) - 1:
            sums, f = full(panels, 0.0), 0
            while f < d:
                values = load(panels, (leaf * LEAF + lane) * d + f * width, width)
                low, high = item(boxes, 2 * node * d + f), item(boxes, (2 * node + 1) * d + f)
                gap = values - minimum(maximum(values, low), high)
                sums += gap * gap
                f += 1
            near |= at_most(sums, outer) << lane
        lane += width
    return near & mask


@lean_exact_kernel
def _compare(
    own: KDTree, leaf: int, mask: int, other: KDTree, target: int, eps: Limits, work: Array, out: Array
) -> int:
    """List in `work` the rows in `mask` and the neighbours of each in leaf `target`, and say how many rows."""
    count, width = 0, width_of(out)
    while mask:
        work[_ROWS, count] = leaf * LEAF + lowest_bit(mask)
        mask &= mask - 1
        count += 1
    tile(own.points, work[_ROWS], count, other.panels, target * LEAF, target * LEAF + LEAF, out)
    for r in range(count):
        sure, possible, lane = 0, 0, 0
        while lane < LEAF:
            squares = load(out, r * LEAF + lane, width)
            sure |= at_most(squares, eps.inner) << lane
            possible |= at_most(squares, eps.outer) << lane
            lane += width
        possible &= ~sure
        while possible:  # in float64 and in column order, to decide exactly as scikit-learn's k-d tree does
            a, b, square = own.order[work[_ROWS, r]], other.order[target * LEAF + lowest_bit(possible)], 0.0
            for f in range(own.exact.shape[1]):
                gap = np.float64(own.exact[a, f]) - other.exact[b, f]
                square += gap * gap
            sure |= possible & -possible if square <= eps.exact else 0
            possible &= possible - 1
        work[_HITS, r] = sure
    return count


@lean_exact_kernel
def _push(work: Array, depth: int, first: int, mask: int) -> int:
    """Stack a node and then its sibling below it, so that `first` is visited first."""
    work[_NODES, depth], work[_NODES, depth + 1] = first ^ 1, first
    work[_MASKS, depth] = work[_MASKS, depth + 1] = mask
    return depth + 2


@lean_exact_kernel
def _count(
    tree: KDTree,
    weights: Array,
    enough: float,
    counts: Array,
    eps: Limits,
    start: int,
    stop: int,
    work: Array,
    out: Array,
) -> None:
    """Add up each row's neighbours until there are `enough`, from its own leaf outwards."""
    leaves = tree.boxes.shape[0] // 2
    for leaf in range(start, stop):
        short, home, top = _everyone(tree.order, leaf), leaves + leaf, leaves + leaf
        while short and top:
            depth, work[_NODES, 0], work[_MASKS, 0] = 1, top, short
            while short and depth:
                depth -= 1
                node = work[_NODES, depth]
                mask = _near(tree.panels, leaf, work[_MASKS, depth] & short, tree.boxes, node, eps.outer)
                if mask and node < leaves:
                    depth = _push(work, depth, 2 * node, mask)
                elif mask:
                    for r in range(_compare(tree, leaf, mask, tree, node - leaves, eps, work, out)):
                        at, hits = work[_ROWS, r], work[_HITS, r]
                        if weights.shape[0] == 0:
                            counts[at] += count_bits(hits)
                        while hits and weights.shape[0]:
                            counts[at] += weights[(node - leaves) * LEAF + lowest_bit(hits)]
                            hits &= hits - 1
                        short &= ~(np.int64(counts[at] >= enough) << at % LEAF)
            top, home = home ^ 1, home >> 1


@lean_exact_kernel
def _root(parent: Array, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]  # safe among threads: any ancestor will do
        i = parent[i]
    return i


@lean_exact_kernel
def _unite(parent: Array, i: int, j: int) -> None:
    """Lock-free union (Anderson and Woll, 1991). The lower root wins, so the outcome does not depend on timing."""
    while True:
        i, j = _root(parent, i), _root(parent, j)
        low, high = (i, j) if i < j else (j, i)
        if i == j or swap_if(parent, high, high, low):
            return


@lean_exact_kernel
def _rows_in(parent: Array, leaf: int, root: int) -> int:
    """The rows of a leaf that are known to be in a component."""
    mask, lane = 0, 0
    while lane < LEAF and leaf * LEAF + lane < parent.shape[0]:
        mask |= 1 << lane if _root(parent, leaf * LEAF + lane) == root else 0
        lane += 1
    return mask


@lean_exact_kernel
def _join(tree: KDTree, leaf: int, mask: int, target: int, parent: Array, eps: Limits, work: Array, out: Array) -> None:
    """Unite rows in `mask` with their neighbours in `target`; one union serves for neighbours already united."""
    united = 0
    for r in range(_compare(tree, leaf, mask, tree, target, eps, work, out)):
        hits, shared = work[_HITS, r], work[_HITS, r] & united
        todo = hits & ~united | shared & -shared
        if shared or not united:
            united |= hits
        while todo:
            _unite(parent, work[_ROWS, r], target * LEAF + lowest_bit(todo))
            todo &= todo - 1


@lean_exact_kernel
def _link(
    tree: KDTree, parent: Array, whole: Array, height: int, eps: Limits, start: int, stop: int, work: Array, out: Array
) -> None:
    """Link each leaf to the subtree of `height` on its right, or at height -1 to itself, skipping what is united."""
    leaves = tree.boxes.shape[0] // 2
    for leaf in range(start, stop):
        everyone = _everyone(tree.order, leaf)
        if height < 0:
            _join(tree, leaf, everyone, leaf, parent, eps, work, out)
        if height < 0 or leaf >> height & 1:
            continue
        depth, work[_NODES, 0], work[_MASKS, 0] = 1, (leaves + leaf) >> height ^ 1, everyone
        known_root, known = _NONE, 0
        while depth:
            depth -= 1
            node = work[_NODES, depth]
            mask = _near(tree.panels, leaf, work[_MASKS, depth], tree.boxes, node, eps.outer)
            if mask and (whole[node] != _NONE or node >= leaves):
                root = _root(parent, leaf * LEAF if whole[node] == _NONE else whole[node])
                if whole[leaves + leaf] != _NONE:
                    known = everyone if _root(parent, leaf * LEAF) == root else 0
                elif root != known_root:
                    known_root, known = root, _rows_in(parent, leaf, root)
                if whole[node] != _NONE:
                    mask &= ~known
                elif mask & known:  # a few stragglers in the target are cheaper to look up from their side
                    target = node - leaves
                    strays = _everyone(tree.order, target) & ~_rows_in(parent, target, root)
                    if count_bits(strays) < count_bits(mask & known):
                        _join(tree, target, strays, leaf, parent, eps, work, out)
                        mask &= ~known
            if mask and node < leaves:
                depth = _push(work, depth, 2 * node, mask)
            elif mask:
                _join(tree, leaf, mask, node - leaves, parent, eps, work, out)
                known_root = _NONE


@lean_exact_kernel
def _mark_whole(order: Array, parent: Array, whole: Array) -> None:
    """Give each node whose rows are all united one of those rows."""
    leaves = whole.shape[0] // 2
    for node in range(leaves + (order.shape[0] - 1) // LEAF, 0, -1):
        if whole[node] != _NONE:
            continue
        if node >= leaves:
            leaf = node - leaves
            if _rows_in(parent, leaf, _root(parent, leaf * LEAF)) == _everyone(order, leaf):
                whole[node] = leaf * LEAF
        elif whole[2 * node] != _NONE and whole[2 * node + 1] != _NONE:
            same = _root(parent, whole[2 * node]) == _root(parent, whole[2 * node + 1])
            whole[node] = whole[2 * node] if same else _NONE


@lean_exact_kernel
def _attach(
    rows: KDTree,
    core: KDTree,
    labels: Array,
    lowest: Array,
    best: Array,
    eps: Limits,
    start: int,
    stop: int,
    work: Array,
    out: Array,
) -> None:
    """Lower `best` to the lowest label within reach. `lowest` holds each node's, which ends the search early."""
    leaves = core.boxes.shape[0] // 2
    for leaf in range(start, stop):
        depth, work[_NODES, 0], work[_MASKS, 0] = 1, 1, _everyone(rows.order, leaf)
        while depth:
            depth -= 1
            node, mask = work[_NODES, depth], 0
            near = _near(rows.panels, leaf, work[_MASKS, depth], core.boxes, node, eps.outer)
            while near:
                mask |= near & -near if best[leaf * LEAF + lowest_bit(near)] > lowest[node] else 0
                near &= near - 1
            if mask and node < leaves:
                depth = _push(work, depth, 2 * node + (lowest[2 * node + 1] < lowest[2 * node]), mask)
            elif mask:
                for r in range(_compare(rows, leaf, mask, core, node - leaves, eps, work, out)):
                    at, hits = work[_ROWS, r], work[_HITS, r]
                    while hits:
                        label = labels[(node - leaves) * LEAF + lowest_bit(hits)]
                        best[at] = label if label < best[at] else best[at]
                        hits &= hits - 1


def _over_leaves(search: Callable[..., None], tree: KDTree, *arguments: Any, among: int) -> None:
    """Run a search for every leaf of `tree`, each of which may meet up to `among` rows."""

    def block(start: int, stop: int) -> None:
        work, out = np.empty((4, LEAF), np.int64), np.empty((LEAF, LEAF), tree.points.dtype)
        search(tree, *arguments, start, stop, work, out)

    d = tree.points.shape[1]
    map_work(block, -(-len(tree.order) // LEAF), LEAF * min(among, LEAF * d * d) * (d + 16))


def count_neighbors(tree: KDTree, eps: Limits, weights: Array | None, enough: float) -> Array:
    """The weight within reach of each row in tree order, itself included, counted only until it is `enough`."""
    counts = np.zeros(len(tree.order))
    ordered = np.empty(0) if weights is None else weights[tree.order]
    _over_leaves(_count, tree, ordered, float(enough), counts, eps, among=len(counts))
    return counts


def components(tree: KDTree, eps: Limits) -> Array:
    """For each row in tree order, the first position of those it is chained to. Small subtrees are linked first."""
    parent, whole = np.arange(len(tree.order)), np.full(len(tree.boxes), _NONE)
    for height in range(-1, len(tree.boxes).bit_length() - 2):
        _over_leaves(_link, tree, parent, whole, height, eps, among=LEAF << max(height - 1, 0))
        _mark_whole(tree.order, parent, whole)
    while not np.array_equal(higher := parent[parent], parent):
        parent = higher
    return parent


def lowest_label_near(rows: KDTree, core: KDTree, labels: Array, eps: Limits) -> Array:
    """For each of `rows` in its given order, the lowest of the `labels` of core rows within reach, or -1."""
    leaves, absent = len(core.boxes) // 2, len(labels)
    ordered, lowest = labels[core.order], np.full(2 * leaves, absent)
    lowest[leaves : leaves + -(-len(labels) // LEAF)] = np.minimum.reduceat(ordered, np.arange(0, len(labels), LEAF))
    while leaves > 1:
        lowest[leaves // 2 : leaves] = lowest[leaves : 2 * leaves].reshape(-1, 2).min(axis=1)
        leaves //= 2
    best, found = np.full(len(rows.order), absent), np.empty(len(rows.order), np.intp)
    _over_leaves(_attach, rows, core, ordered, lowest, best, eps, among=len(labels))
    found[rows.order] = np.where(best < absent, best, -1)
    return found
