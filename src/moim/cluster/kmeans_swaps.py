"""A good start for k-means, from many local optima of a few dozen pieces of the data.

With few centres, optima differ in how they divide the whole, and which one a run reaches is luck. Among the means of
small pieces a run takes microseconds, so that dozens can be tried and only the best need to see the rows.
"""

from collections.abc import Callable

import numpy as np

from moim.cluster.lloyd import Lloyd, cluster_means
from moim.core.distances import pack, squared_lengths, squared_to_packed
from moim.core.simd import LANES64, above, at_most, full, lean_inline, lean_kernel, load, lowest_bit, minimum, store
from moim.core.types import Array, Arrays

# Pieces, and swaps among them, for no centre and for each one: more find better optima, and cost time.
_PIECES, _PIECES_PER_CENTER = 32, 5
_SWAPS, _SWAPS_PER_CENTER = 24, 4
# The search walks on from an optimum that is up to this many times the best, to get out of its neighbourhood.
_TOLERATED = 1.03
# Optima that agree on this share of the weight would lead to the same one on the rows.
_ALIKE = 0.95
# The best optima that are looked at for unlike ones: later ones hardly ever win.
_SHORTLIST = 12
# At most this many of them are run on the rows; always those within this share of the best on the pieces.
_FINALISTS, _LEAST_DOUBT = 3, 2e-3
_MOST_SWEEPS = 12  # rounding could move equal pieces back and forth for ever
_NO_MASS = 1e-14


@lean_inline
def _move(squares: Array, weights: Array, state: Arrays, i: int, new: int) -> None:
    labels, spread, signed, mass, inertia = state
    c, w, m = labels[i], -weights[i], squares.shape[1]
    for _ in range(2):
        pairs = inertia[c] * mass[c] + w * spread[c, i]
        mass[c] += w
        inertia[c], signed[c, i] = pairs / mass[c] if mass[c] > _NO_MASS else 0.0, -w
        for j in range(0, m, LANES64):
            store(spread, c * m + j, load(spread, c * m + j, LANES64) + w * load(squares, i * m + j, LANES64))
        c, w = new, -w
    labels[i] = new


@lean_inline
def _reconsider(squares: Array, weights: Array, state: Arrays, i: int, must_leave: bool) -> bool:
    """Move piece i to the cluster where it adds least to the inertia, and say whether that is another."""
    labels, spread, signed, mass, inertia = state
    best, least = labels[i], np.inf
    if must_leave or mass[best] > 1.000001 * weights[i]:
        for c in range(mass.shape[0]):
            cost = (spread[c, i] - inertia[c]) / (mass[c] + signed[c, i])
            if cost < least and not (must_leave and c == labels[i]):
                best, least = c, cost
    if best == labels[i]:
        return False
    _move(squares, weights, state, i, best)
    return True


@lean_inline
def _drawn(weights: Array, state: Arrays, draw: float) -> int:
    """A piece, drawn by its part of the inertia (Lattanzi and Sohler, 2019)."""
    labels, spread, _, mass, inertia = state
    left = 0.0
    for c in range(mass.shape[0]):
        left += draw * inertia[c]
    for i in range(labels.shape[0] - 1):
        left -= weights[i] * (spread[labels[i], i] - inertia[labels[i]]) / mass[labels[i]]
        if left < 0:
            return i
    return int(labels.shape[0] - 1)


@lean_kernel
def _swap(squares: Array, weights: Array, draws: Array, state: Arrays, memory: Array, results: Arrays) -> None:
    """Random swap (Fränti, 2018) with Hartigan's rule: empty a cluster, refill it from one piece, and let all settle.

    `spread[c, i]` is the weighted sum of `squares` from piece i to those of cluster c, and `signed[c, i]` the weight
    that c would gain or lose by its move. So a move costs the pieces, whatever the columns. The state lies in the
    first row of `memory`, and the one to go back to in the second.
    """
    (labels, spread, signed, mass, inertia), (found, totals) = state, results
    (k, padded), m, kept, best = spread.shape, labels.shape[0], 0, np.inf
    for i in range(m):
        _move(squares, weights, state, i, found[0, i])
    for trial in range(found.shape[0]):
        if trial:
            seed = _drawn(weights, state, draws[trial])
            for i in range(m):
                if labels[i] == trial % k:
                    _reconsider(squares, weights, state, i, True)
            _move(squares, weights, state, seed, trial % k)
        for _ in range(_MOST_SWEEPS):
            moved = False
            for first in range(0, m, LANES64):
                anywhere = elsewhere = full(mass, np.inf)
                for c in range(k):
                    change = load(signed, c * padded + first, LANES64)
                    cost = (load(spread, c * padded + first, LANES64) - inertia[c]) / (mass[c] + change)
                    anywhere = minimum(cost, anywhere)
                    elsewhere = minimum(cost + (above(change, 0) - change), elsewhere)
                restless = at_most(elsewhere, anywhere)
                while restless and first + lowest_bit(restless) < m:
                    moved |= _reconsider(squares, weights, state, first + lowest_bit(restless), False)
                    restless &= restless - 1
            if not moved:
                break
        for c in range(k):
            totals[trial] += inertia[c]
        best = totals[trial] if totals[trial] < best else best
        kept = trial if totals[trial] <= _TOLERATED * best else kept
        for i in range(m):
            found[trial, i] = labels[i]
            labels[i] = found[kept, i]
        source, size = int(kept != trial), memory.shape[1]
        for j in range(0, size, LANES64):
            store(memory, (1 - source) * size + j, load(memory, source * size + j, LANES64))


def _optima(points: Array, weights: Array, k: int, rng: np.random.Generator) -> Arrays:
    """The labels and inertia after each swap, starting from the first k points. The weights sum to 1."""
    m, swaps = len(points), _SWAPS + _SWAPS_PER_CENTER * k
    squares = squared_to_packed(points, pack(points))
    squares[:, m:] = 0
    memory = np.zeros((2, 2 * k + 2, squares.shape[1]))
    spread, signed, (mass, inertia) = memory[0, :k], memory[0, k:-2], memory[0, -2:, :k]
    # All begin in cluster 0.
    spread[0], signed[:, :m], signed[0, :m], mass[0] = np.einsum("i,ij", weights, squares), weights, -weights, 1
    inertia[0] = spread[0, :m] @ weights / 2
    found, totals = np.empty((swaps, m), np.intp), np.zeros(swaps)
    found[0] = squares[:k, :m].argmin(axis=0)
    state = np.zeros(m, np.intp), spread, signed, mass, inertia
    _swap(squares, weights, rng.random(swaps), state, memory.reshape(2, -1), (found, totals))
    return found, totals


def _pieces(X: Array, weights: Array, around: Array) -> tuple[Array, Array, float]:
    """The mean and weight of the rows nearest to each of `around`, and the inertia within these pieces."""
    pieces = Lloyd(X, weights, around)
    means, mass = cluster_means(X, weights, pieces.labels, len(around))
    within = np.einsum("i,i,i", weights, pieces.upper, pieces.upper) - mass @ squared_lengths(means - around)
    return means[mass > 0], mass[mass > 0], within


def _alike(first: Array, second: Array, weights: Array, k: int) -> bool:
    both = np.bincount(first * k + second, weights, k * k).reshape(k, k)
    return bool(min(both.max(axis=0).sum(), both.max(axis=1).sum()) >= _ALIKE)


def best_by_swaps(
    X: Array,
    weights: Array,
    seeding: tuple[Array, Array],
    rng: np.random.Generator,
    run_from: Callable[[Array, float], Lloyd],
) -> tuple[float, Lloyd]:
    """The least inertia, and its run, from unlike optima of the pieces.

    `seeding` is k rows and each row's error about them. `run_from` takes centres and an estimate of their inertia.
    """
    (seeds, errors), whole, k = seeding, weights.sum(), len(seeding[0])
    count = min(_PIECES + _PIECES_PER_CENTER * k, len(X))
    keys = (errors / errors.sum() + weights / whole) / rng.standard_exponential(len(X))
    points, mass, within = _pieces(X, weights, np.concatenate([seeds, X[keys.argpartition(-count)[-count:]]]))
    mass /= whole
    found, totals = _optima(points, mass, k, rng)

    runs: list[tuple[float, Lloyd]] = []
    taken: list[Array] = []
    ranked = totals.argsort(kind="stable")
    distinct = np.append(True, totals[ranked[1:]] > totals[ranked[:-1]] * (1 + 1e-7))
    limit = np.inf
    for trial in ranked[distinct][:_SHORTLIST]:
        if (estimate := within + whole * totals[trial]) > limit or len(runs) == _FINALISTS:
            break
        if any(_alike(found[trial], other, mass, k) for other in taken):
            continue
        taken.append(found[trial])
        run = run_from(cluster_means(points, mass, found[trial].astype(np.int32), k)[0], estimate)
        runs.append((inertia := run.errors().sum(), run))
        if len(runs) == 1:  # what the rows gained on the pieces shows how far the pieces may misjudge another optimum
            limit = estimate + 2 * max(estimate - inertia, 0) + _LEAST_DOUBT * (estimate - within)
    return min(runs, key=lambda x: x[0])
