"""Where k-means starts: greedy seeding, then a local search that Lloyd's iteration cannot do, on a weighted sample.

Lloyd's iteration never carries a centre from a crowded region to a starved one, and stops while single rows could
still profitably change sides. Both are cheap to mend on a few thousand rows; larger samples then only refine.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import leaves_list

from moim.cluster.kmeans_swaps import best_by_swaps
from moim.cluster.lloyd import KMeansResult, Lloyd
from moim.cluster.ward import merge_cheapest, ward_tree
from moim.core.distances import pack, squared_lengths, tile
from moim.core.simd import full, lean_exact_kernel, lean_kernel, load, minimum, store, total, width_of
from moim.core.threads import map_tasks
from moim.core.types import Array, Arrays

# The search sees at least this many rows, and this many per centre: fewer is quicker, but fits the sample's noise.
_SEARCH_ROWS, _SEARCH_ROWS_PER_CENTER = 3000, 50
# A few rows that take this share of all draws hide the errors of the rest, so the rough solution is redone with them.
_MOST_CERTAIN = 0.25
# Each sample is this many times the one before.
_GROWTH = 4
# An iteration that lowers the inertia by less than this share ends a trial run, and a run on a sample.
_TRIAL_GAIN, _SAMPLE_GAIN = 1e-3, 1e-4
# The most rounds of splitting and merging, and the share of inertia that a round must gain to earn another.
_MOST_ROUNDS, _ROUND_GAIN = 8, 5e-3
# Rows x centres x (columns + 16) up to which single rows are moved, which is serial work.
_POLISH_WORK = 1_000_000
# The same work from which the search is run on two subsamples, and that pays for each further one: surer, but slower.
_REPLICATES_WORK, _FURTHER_REPLICATE_WORK = 4_000_000, 15_000_000
# These replicates are limited to this many, and together to about this share of the rows.
_MOST_REPLICATES, _REPLICATES_SHARE = 6, 1 / 6
# They are compared on this many times their rows, after this many iterations: more rank them better, but slower.
_JUDGING_GROWTH, _JUDGING_STEPS = 8, 4
# Up to this many centres a thorough search swaps them, among pieces of at least this many rows. More need more swaps
# than those rounds and replicates cost.
_FEW_CENTERS, _SWAP_ROWS = 16, 4000
# Swaps work on running sums, which blur squared distances below this share of that between the farthest centres.
_RESOLVED = 1e-10


@dataclass(frozen=True)
class Effort:
    """How hard to look, and when to stop."""

    starts: int
    thorough: bool  # whether to swap few centres, or else replicate a large search; and to end by moving single rows
    max_iter: int
    tol: float  # the centres' squared moves that end the last run, as a share of a column's variance within clusters


@lean_exact_kernel
def _seed(X: Array, weights: Array, panels: Array, draws: Array, scratch: Arrays, chosen: Array) -> None:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): draw a few rows by squared distance, keep the best. O(nkd)."""
    closest, cumulative, candidates, out = scratch
    n, width, padded = X.shape[0], width_of(X), out.shape[1]
    for step in range(draws.shape[0]):
        mass = 0.0
        for i in range(n):
            mass += weights[i] * closest[i] if step else weights[i]
            cumulative[i] = mass
        trials = draws.shape[1] if step else 1
        for t in range(trials):
            low, high = 0, n - 1
            while low < high:
                half = (low + high) >> 1
                if cumulative[half] > draws[step, t] * mass:
                    high = half
                else:
                    low = half + 1
            candidates[t] = low
        tile(X, candidates, trials, panels, 0, padded, out)
        best, least = 0, np.inf
        for t in range(trials):
            j, sums = 0, full(X, 0.0)
            while j < padded:
                sums += load(weights, j, width) * minimum(load(out, t * padded + j, width), load(closest, j, width))
                j += width
            if total(sums) < least:
                best, least = t, total(sums)
        chosen[step], j = candidates[best], 0
        while j < padded:
            store(closest, j, minimum(load(out, best * padded + j, width), load(closest, j, width)))
            j += width


def seed_centers(X: Array, weights: Array, k: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """`k` well-spread rows, and each row's part of the inertia that they leave."""
    n, panels = len(X), pack(X)
    trials = 4 if k < 20 else 8
    padded_weights, closest = np.zeros((2, panels.shape[0] * panels.shape[2]), X.dtype)
    padded_weights[:n], closest[:n] = weights / weights.sum(), np.inf
    out, chosen = np.empty((trials, len(closest)), X.dtype), np.empty(k, np.intp)
    scratch = closest, np.empty(n), np.empty(trials, np.intp), out
    _seed(X, padded_weights, panels, rng.random((k, trials)), scratch, chosen)
    return X[chosen], weights * closest[:n]


@lean_kernel
def _transfer(X: Array, weights: Array, labels: Array, upper: Array, lower: Array, means: Array, mass: Array) -> int:
    """One pass of Hartigan's rule (1975): move a row if that lowers the inertia once both means have followed it."""
    k, d = means.shape
    moved, lightest = 0, np.inf
    for c in range(k):
        lightest = mass[c] if mass[c] < lightest else lightest
    for i in range(X.shape[0]):
        a, w = labels[i], weights[i]
        if mass[a] < 1.000001 * w or w == 0:
            continue
        leaving = mass[a] / (mass[a] - w)
        if upper[i] * upper[i] * leaving < lower[i] * lower[i] * lightest / (lightest + w):
            continue
        b, least = a, np.inf
        for c in range(k):
            square = 0.0
            for f in range(d):
                gap = X[i, f] - means[c, f]
                square += gap * gap
            change = square * (leaving if c == a else mass[c] / (mass[c] + w))
            if change < least:
                b, least = c, change
        if b != a:
            mass[a] -= w
            mass[b] += w
            for f in range(d):
                means[a, f] -= (X[i, f] - means[a, f]) * w / mass[a]
                means[b, f] += (X[i, f] - means[b, f]) * w / mass[b]
            labels[i] = b
            moved += 1
    return moved


def _polish(run: Lloyd, max_iter: int) -> Lloyd:
    """`run` after a few passes of single-row moves."""
    if run.update_sums():
        return run
    mass = run.sums[:, -2].copy()
    means, labels = run.sums[:, :-2] / mass[:, None], run.labels.copy()
    bounds = run.upper, np.maximum(run.lower.min(axis=1), 0)
    passes = 0
    while passes < 4 and _transfer(run.X, run.weights, labels, *bounds, means, mass):
        passes += 1
    return Lloyd(run.X, run.weights, means).run(max_iter) if passes else run


def _split_and_merge(run: Lloyd, errors: Array, count: int, rng: np.random.Generator, least_gain: float) -> Array:
    """Centres after adding `count` to the worst clusters, settling, and merging the cheapest pairs again.

    This is one cycle of breathing k-means (Fritzke, 2020), with Ward's cost choosing which centres go.
    """
    k = len(run.centers)
    worst = np.argsort(np.bincount(run.labels, errors, k))[-count:]
    # The row with the highest error over an exponential draw is a draw by error; here, one for each cluster.
    keys, highest = errors / rng.standard_exponential(len(errors)), np.zeros(k)
    np.maximum.at(highest, run.labels, keys)
    drawn = np.zeros(k, np.intp)
    winners = np.flatnonzero(keys == highest[run.labels])
    drawn[run.labels[winners]] = winners
    # Close to the old centre the new one halves the cluster; on a far row in many dimensions it would win that alone.
    added = run.centers[worst] + 0.1 * (run.X[drawn[worst]] - run.centers[worst])
    wider = Lloyd(run.X, run.weights, np.concatenate([run.centers, added])).run(8, least_gain=least_gain)
    wider.update_sums()
    centers, mass = wider.centers.astype(np.float64), np.maximum(wider.sums[:, -2], 1e-100)
    merge_cheapest(centers, mass, count)
    return centers[mass > 0]


def _search_by_splits(
    X: Array, weights: Array, k: int, rng: np.random.Generator, effort: Effort
) -> tuple[float, Lloyd]:
    """One start: seeding, then rounds of splitting and merging while they pay."""
    centers, errors = seed_centers(X, weights, k, rng)
    run = Lloyd(X, weights, centers).run(effort.max_iter, least_gain=_TRIAL_GAIN * errors.sum() / 2)
    errors, count = run.errors(), min(-(-k // 3), len(X) - k)
    inertia = errors.sum()
    for _ in range(_MOST_ROUNDS if 1 < k < len(X) and inertia else 0):
        least_gain = _TRIAL_GAIN * inertia
        trial = Lloyd(X, weights, _split_and_merge(run, errors, count, rng, least_gain))
        trial_errors = trial.run(effort.max_iter, least_gain=least_gain).errors()
        gain = inertia - trial_errors.sum()
        if gain > 0:
            run, errors, inertia = trial, trial_errors, inertia - gain
        if gain <= _ROUND_GAIN * inertia:
            break
    return inertia, run


def _search_by_swaps(X: Array, weights: Array, k: int, rng: np.random.Generator, effort: Effort) -> tuple[float, Lloyd]:
    """One start for few centres: the best run from several optima of the pieces."""
    seeds, errors = seed_centers(X, weights, k, rng)
    if errors.sum() / weights.sum() <= _RESOLVED * squared_lengths(seeds - seeds[0]).max():
        return _search_by_splits(X, weights, k, rng, effort)

    def run_from(centers: Array, estimate: float) -> Lloyd:
        return Lloyd(X, weights, centers).run(effort.max_iter, least_gain=_TRIAL_GAIN * estimate)

    return best_by_swaps(X, weights, (seeds, errors), rng, run_from)


def _keep_rates(X: Array, weights: Array, k: int, size: int, rng: np.random.Generator) -> Array:
    """Each row's chance per draw: in equal parts by its error under a rough solution, by its weight, and uniform.

    A uniform sample would miss small far groups, which can hold most of the inertia (Bachem, Lucic and Krause, 2017).
    Weight counts half within the row's rough cluster, since a far row that became a centre has no error.
    """
    present = weights > 0
    rows = rng.choice(len(X) if present.all() else np.flatnonzero(present), min(size // 4, 16 * k))
    for _ in range(2):
        rough = Lloyd(X, weights, seed_centers(X[rows], weights[rows], k, rng)[0])
        rates, mass = np.square(rough.upper, dtype=np.float64), np.bincount(rough.labels, weights)
        rates *= 1 / (3 * np.einsum("i,i", rates, weights) or 1)
        rates += (1 / (6 * mass.sum()) + 1 / (6 * k * np.where(mass > 0, mass, 1))).take(rough.labels)
        rates *= weights
        np.add(rates, 1 / (3 * np.count_nonzero(present)), out=rates, where=present)
        certain = np.flatnonzero(rates > 1 / size)
        if rates[certain].sum() < _MOST_CERTAIN:
            break
        rows = np.append(rows, certain)
    return rates


def _in_tree_order(centers: Array) -> Array:
    """The centres in the leaf order of their Ward tree, so that a row is far from most groups of them."""
    return centers[leaves_list(ward_tree(centers))] if len(centers) > 16 else centers


def search(X: Array, weights: Array, k: int, rng: np.random.Generator, effort: Effort) -> KMeansResult:
    """The best of several searches, refined on ever more rows."""
    (n, d), size = X.shape, max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CENTER * k, min(len(X) // 8, 8 * _SEARCH_ROWS))
    work, shift_share = n * k * (d + 16), effort.tol / (weights.sum() * d)
    start = _search_by_splits
    if swaps := effort.thorough and 1 < k <= _FEW_CENTERS:
        start, size = _search_by_swaps, max(size, _SWAP_ROWS)

    def best(rows: Array, row_weights: Array, rng: np.random.Generator) -> tuple[float, Lloyd]:
        return min((start(rows, row_weights, k, rng, effort) for _ in range(effort.starts)), key=lambda x: x[0])

    def finish(run: Lloyd, inertia: float) -> KMeansResult:
        run.run(effort.max_iter, least_shift=inertia * shift_share, least_gain=inertia * effort.tol / 10)
        return run.result()

    if n <= 2 * size or np.count_nonzero(weights) <= size:
        inertia, run = best(X, weights, rng)
        if not effort.thorough or work > _POLISH_WORK:
            return finish(run, inertia)
        return _polish(run.run(effort.max_iter, least_shift=inertia * shift_share), effort.max_iter).result()

    rates, draws = _keep_rates(X, weights, k, size, rng), rng.random(n)

    def sample(size: int, rows: Array | None = None) -> tuple[Array, Array]:
        rows = np.flatnonzero(draws < size * rates) if rows is None else rows
        return X.take(rows, axis=0), weights[rows] / np.minimum(size * rates[rows], 1)

    def replicate(rng: np.random.Generator) -> tuple[float, Lloyd]:
        """A search of its own part of the pool, judged on all of it: few rows cannot rank optima that are close."""
        rows = pool[rng.random(len(pool)) * np.minimum(size * rates[pool], 1) < part * rates[pool]]
        inertia, run = best(*sample(part, rows), rng)
        run = Lloyd(*validation, _in_tree_order(run.centers)).run(_JUDGING_STEPS, least_gain=_SAMPLE_GAIN * inertia)
        return run.errors().sum(), run

    part = max(size // _GROWTH, _SEARCH_ROWS // 2, _SEARCH_ROWS_PER_CENTER * k)
    replicates = min(2 + work // _FURTHER_REPLICATE_WORK, 1 + int(_REPLICATES_SHARE * n / part), _MOST_REPLICATES)
    if effort.thorough and not swaps and replicates > 1 and work > _REPLICATES_WORK:
        size = min(_JUDGING_GROWTH * part, n // 2)
        pool = np.flatnonzero(draws < size * rates)
        validation = sample(size, pool)
        inertia, run = min(map_tasks(replicate, rng.spawn(replicates)), key=lambda x: x[0])
        centers = run.run(effort.max_iter, least_gain=_SAMPLE_GAIN * inertia).centers
    else:
        inertia, run = best(*sample(size), rng)
        centers = _in_tree_order(run.centers)
    while (size := size * _GROWTH) <= n / 2:
        centers = Lloyd(*sample(size), centers).run(effort.max_iter, least_gain=_SAMPLE_GAIN * inertia).centers
    return finish(Lloyd(X, weights, centers), inertia)
