"""Promising starts for k-means, from many local optima of a few dozen pieces of the data.

With few centres, optima differ in how they divide the whole, and which one a run reaches is luck. Among the means of
small pieces a run takes microseconds, so that dozens can be tried and only the best need to see the rows.
"""

from collections.abc import Iterator

import numpy as np

from moim.cluster.lloyd import Lloyd
from moim.core.distances import squared_lengths
from moim.core.simd import LANES64, above, at_most, full, lean_kernel, load, lowest_bit, minimum, store
from moim.core.types import Array, Arrays

# Pieces, and swaps among them, for no centre and for each one: more find better optima, and cost time.
_PIECES, _PIECES_PER_CENTER = 32, 5
_SWAPS, _SWAPS_PER_CENTER = 20, 8
# The search walks on from an optimum that is up to this many times the best, to get out of its neighbourhood.
_TOLERATED = 1.03
# Optima that agree on this share of the weight would lead to the same one on the rows.
_ALIKE = 0.95
# The best optima that are looked at for unlike ones: later ones hardly ever win.
_SHORTLIST = 12
_MOST_SWEEPS = 12  # rounding could move equal pieces back and forth for ever
_NO_MASS = 1e-14


@lean_kernel
def _move(pieces: Arrays, state: Arrays, i: int, new: int) -> None:
    (gram, lengths, weights), (labels, products, signed, mass, energy) = pieces, state
    c, w, m = labels[i], -weights[i], gram.shape[1]
    for _ in range(2):
        square = energy[c] * mass[c] + w * (2 * products[c, i] + w * lengths[i])
        mass[c] += w
        energy[c], signed[c, i] = square / mass[c] if mass[c] > _NO_MASS else 0.0, -w
        for j in range(0, m, LANES64):
            store(products, c * m + j, load(products, c * m + j, LANES64) + w * load(gram, i * m + j, LANES64))
        c, w = new, -w
    labels[i] = new


@lean_kernel
def _reconsider(pieces: Arrays, state: Arrays, i: int, must_leave: bool) -> bool:
    """Move piece i to the cluster where it adds least to the inertia, and say whether that is another."""
    (_, lengths, weights), (labels, products, signed, mass, energy) = pieces, state
    best, least = labels[i], np.inf
    if must_leave or mass[best] > 1.000001 * weights[i]:
        for c in range(mass.shape[0]):
            cost = (mass[c] * lengths[i] + energy[c] - 2 * products[c, i]) / (mass[c] + signed[c, i])
            if cost < least and not (must_leave and c == labels[i]):
                best, least = c, cost
    if best == labels[i]:
        return False
    _move(pieces, state, i, best)
    return True


@lean_kernel
def _swap(pieces: Arrays, seeds: Array, state: Arrays, found: Array, inertias: Array) -> None:
    """Random swap (Fränti, 2018) with Hartigan's rule: empty a cluster, refill it from one piece, and let all settle.

    `products[c, i]` is that of cluster c's sum with piece i, `signed[c, i]` the weight that c would gain or lose by its
    move, and `energy` the sum's squared length over its mass. So a move costs the pieces, whatever the columns.
    """
    lengths, (labels, products, signed, mass, energy) = pieces[1], state
    (k, padded), m, kept, best = products.shape, labels.shape[0], 0, np.inf
    for trial in range(found.shape[0]):
        for i in range(m):
            if labels[i] != found[kept, i]:
                _move(pieces, state, i, found[kept, i])
        if trial:
            for i in range(m):
                if labels[i] == trial % k:
                    _reconsider(pieces, state, i, True)
            _move(pieces, state, seeds[trial], trial % k)
        for _ in range(_MOST_SWEEPS):
            moved = False
            for first in range(0, m, LANES64):
                anywhere = elsewhere = full(mass, np.inf)
                for c in range(k):
                    change, product = (
                        load(signed, c * padded + first, LANES64),
                        load(products, c * padded + first, LANES64),
                    )
                    cost = (mass[c] * load(lengths, first, LANES64) + energy[c] - 2 * product) / (mass[c] + change)
                    anywhere, elsewhere = (
                        minimum(cost, anywhere),
                        minimum(cost + (above(change, 0) - change), elsewhere),
                    )
                restless = at_most(elsewhere, anywhere)
                while restless and first + lowest_bit(restless) < m:
                    moved |= _reconsider(pieces, state, first + lowest_bit(restless), False)
                    restless &= restless - 1
            if not moved:
                break
        for i in range(m):
            found[trial, i] = labels[i]
        for c in range(k):
            inertias[trial] -= energy[c]
        best = inertias[trial] if inertias[trial] < best else best
        kept = trial if inertias[trial] <= _TOLERATED * best else kept


def _optima(points: Array, weights: Array, seeds: Array, rng: np.random.Generator) -> Arrays:
    """The labels and inertia after each swap, of centred points whose weights sum to 1."""
    k, start = len(seeds), (squared_lengths(seeds) - 2 * points @ seeds.T).argmin(axis=1)
    m, swaps = len(points), _SWAPS + _SWAPS_PER_CENTER * k
    gram, (products, signed) = np.zeros((m, m + -m % LANES64)), np.zeros((2, k, m + -m % LANES64))
    gram[:, :m], signed[:, :m], signed[0, :m] = points @ points.T, weights, -weights  # all begin in cluster 0
    lengths = np.append(gram.diagonal(), np.zeros(-m % LANES64))
    found, inertias = np.tile(start, (swaps, 1)), np.full(swaps, weights @ lengths[:m])
    state = np.zeros(m, np.intp), products, signed, np.eye(1, k)[0], np.zeros(k)
    _swap((gram, lengths, weights), rng.integers(m, size=swaps), state, found, inertias)
    return found, inertias


def _pieces(X: Array, weights: Array, around: Array) -> tuple[Array, Array, float]:
    """The mean and weight of the rows nearest to each of `around`, and the inertia within these pieces."""
    pieces = Lloyd(X, weights, around)
    pieces.update_sums()
    used = pieces.sums[:, -2] > 0
    mass = pieces.sums[used, -2]
    means = pieces.sums[used, :-2] / mass[:, None]
    inertia = np.einsum("i,i,i", weights, pieces.upper, pieces.upper) - mass @ squared_lengths(means - around[used])
    return means, mass, inertia


def promising_centers(
    X: Array, weights: Array, seeds: Array, errors: Array, rng: np.random.Generator
) -> Iterator[tuple[Array, float]]:
    """Centres of unlike optima, best first, each with its inertia if rows stay with their pieces."""
    k, count = len(seeds), _PIECES + _PIECES_PER_CENTER * len(seeds)
    if exact := len(X) <= count + k:
        points, weights, within = X[weights > 0].astype(np.float64), weights[weights > 0], 0.0
    else:
        keys = (errors / errors.sum() + weights / weights.sum()) / rng.standard_exponential(len(X))
        drawn = X[np.argpartition(keys, -count)[-count:]]
        points, weights, within = _pieces(X, weights, np.concatenate([seeds, drawn]))
    whole = weights.sum()
    weights = weights / whole
    origin = weights @ points
    found, inertias = _optima(points - origin, weights, seeds - origin, rng)

    taken: list[Array] = []
    _, ranked = np.unique((inertias / (abs(inertias.min()) or 1)).round(7), return_index=True)
    for trial in ranked[: 1 if exact else _SHORTLIST]:
        members = (found[trial] == np.arange(k)[:, None]) * weights
        shared = (members @ other for other in taken)
        if all(min(both.max(axis=0).sum(), both.max(axis=1).sum()) < _ALIKE for both in shared):
            taken.append(members.T > 0)
            shares = members / np.maximum(members.sum(axis=1, keepdims=True), 1e-300)
            yield shares @ points, within + whole * inertias[trial]
