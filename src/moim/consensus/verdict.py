"""Whether the data has groups at all, judged against structureless data that is like it in every other way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from moim.cluster.communities import communities
from moim.consensus.ballots import one_hot
from moim.consensus.members import SCALES, density_peaks
from moim.consensus.views import NEIGHBORS, SHAPE_DIMENSIONS, standardised, union_affinity
from moim.core.neighbors import neighbor_graph
from moim.core.rows import distinct_rows
from moim.core.threads import map_tasks
from moim.core.types import Array

# Rows in the data's sample and in each reference. More would notice fainter groups, and cost time.
ROWS = 2000
# Fewer rows than this cannot be told from chance.
FEWEST_JUDGED = 12
# References of each kind.
DRAWS = 4
# Modularity resolutions at which graphs are compared: from two groups to dozens.
RESOLUTIONS = (0.03, 0.15, 0.7, 3.0)
# Columns with this many values or fewer are codes or ratings, whose steps the reference keeps.
FEW_VALUES = 12
# The data must beat the references by a margin, in logarithm, and by some of their standard deviations. The margins
# cover the ways in which real noise differs from either reference.
GRAPH_MARGIN = 0.05
DENSITY_MARGIN = 0.3
ASSOCIATION_MARGIN = 0.15
DEVIATIONS = 2.0
# Added to a peak's prominence, so that a ratio of two ripples is near 1.
RIPPLE = 3.0


@dataclass(frozen=True)
class Structure:
    """How well the data separates by its most telling measure, the same for the references, and the bar to clear."""

    found: float
    reference: float
    bar: float

    @property
    def margin(self) -> float:
        """How far the data is past the references, where the bar is at 1."""
        return float(np.log(self.found / self.reference) / max(np.log(self.bar / self.reference), 1e-9))


UNJUDGED = Structure(found=1, reference=1, bar=1)


def measure_structure(X: Array, counts: Array, dimensions: int, seed: int) -> Structure:
    """Compare a sample with a Gaussian copula of its own columns made unimodal, and with a box of its own spread."""
    rng = np.random.default_rng(seed)
    if (total := int(counts.sum())) < FEWEST_JUDGED:
        return UNJUDGED
    X = X[np.searchsorted(np.cumsum(counts), rng.choice(total, min(ROWS, total), replace=False), side="right")]
    X = standardised(X)[0]
    # Any category parts the graph, by chance more or less cleanly, so categories and numbers are judged apart.
    flags = _flags(X)
    parts = (X[:, ~flags], min(dimensions, int(np.sum(~flags)))), (X[:, flags], SHAPE_DIMENSIONS + 1)
    results = [_compare(standardised(part)[0], spread, seed) for part, spread in parts if part.any()]
    if len(results) == 2:
        results.append(_association(X[:, ~flags], X[:, flags]))
    return max(results, key=lambda result: result.margin, default=UNJUDGED)


def _association(numbers: Array, flags: Array) -> Structure:
    """How often rows with like numbers have the same categories, against how often any two rows do."""
    kinds, n = distinct_rows(flags), len(flags)
    near = neighbor_graph(numbers, 10).indices
    found = max(float(np.mean(kinds.inverse[near] == kinds.inverse[:, None])), 1e-9)
    chance = float(np.square(kinds.counts / n).sum())
    margin = ASSOCIATION_MARGIN + DEVIATIONS / np.sqrt(chance * n * near.shape[1] / 2)
    # It shows that there is something to find, not that the groups lie apart: never more than just past the bar.
    return Structure(found, chance, max(chance * float(np.exp(margin)), 0.99 * found))


def _compare(X: Array, dimensions: int, seed: int) -> Structure:
    all_flags = _flags(X).all()
    kinds = _copula(X, np.random.default_rng(seed)), _box(X)

    def measure(task: int) -> Array:
        rng = np.random.default_rng([seed, task])
        sample = kinds[task // DRAWS](rng) if task < 2 * DRAWS else X
        # Without the jitter, equal rows would all choose the same few neighbours.
        jittered = standardised(sample)[0] + 1e-5 * rng.standard_normal(X.shape, np.float32)
        # Categories that go together leave fewer kinds of row than chance does, however each kind is parted.
        repetition = [np.log(np.square(distinct_rows(sample).counts).sum())] if all_flags else []
        return np.append(_separations(jittered, dimensions, task), repetition)

    *drawn, found = map_tasks(measure, range(2 * DRAWS + 1))
    references = np.reshape(drawn, (2, DRAWS, -1))
    hardest = references.mean(axis=1).argmax(axis=0)
    reference = references.mean(axis=1).max(axis=0)
    variances = references.var(axis=1, ddof=1)[hardest, np.arange(len(hardest))]
    by_graph = np.arange(len(found)) < len(RESOLUTIONS)
    # Four draws say little about a variance, so measures of one kind pool theirs.
    pooled = (np.bincount(by_graph, variances) / np.maximum(np.bincount(by_graph), 1))[by_graph.astype(int)]
    margins = np.where(by_graph, GRAPH_MARGIN, DENSITY_MARGIN) + DEVIATIONS * np.sqrt((pooled + variances) / 2)
    best = ((found - reference) / margins).argmax()
    return Structure(*np.exp([found[best], reference[best], reference[best] + margins[best]]).tolist())


def _separations(X: Array, dimensions: int, seed: int) -> Array:
    """Logarithms that grow with separation: of 1 / (1 - modularity) and, for shapes, of the second density peak."""
    is_shape = dimensions <= SHAPE_DIMENSIONS
    graph = neighbor_graph(X, NEIGHBORS if is_shape else 15)
    affinity, values = union_affinity(graph, 8, 2.0) if is_shape else union_affinity(graph), []
    for resolution in RESOLUTIONS:
        gather = one_hot(communities(affinity, resolution, seed))
        shares = (gather.T @ affinity @ gather) / affinity.sum()
        values.append(1 / (1 - shares.diagonal().sum() + resolution * np.square(shares.sum(axis=1)).sum()))
    if is_shape:
        values += [RIPPLE + density_peaks(graph, np.ones(len(X)), s, dimensions).prominence[0] for s in SCALES]
    return np.log(values)


def _square_root(moments: Array) -> Array:
    values, vectors = np.linalg.eigh(moments)
    return (vectors * np.sqrt(np.maximum(values, 0))).T.astype(np.float32)


def _copula(X: Array, rng: np.random.Generator) -> Callable[[np.random.Generator], Array]:
    """Draws with each column's skew and tails, and the columns' rank correlations, but one peak."""
    ranks = np.argsort(np.argsort(X + 1e-6 * rng.standard_normal(X.shape), axis=0), axis=0)
    scores = ndtri((ranks + 0.5) / len(X))
    mix = _square_root(scores.T @ scores).T
    margins = np.stack([_unimodal(column) for column in np.sort(X.T, axis=1)])
    categories = _one_hot_blocks(X)

    def draw(rng: np.random.Generator) -> Array:
        columns = np.empty(margins.shape, np.float32)
        np.put_along_axis(columns, np.argsort(mix @ rng.standard_normal(margins.shape, np.float32)), margins, axis=1)
        for block in categories:
            columns[block] = rng.permutation(X[:, block]).T
        return columns.T

    return draw


def _flags(X: Array) -> Array:
    """Which columns are only off, on and perhaps missing."""
    return np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0) <= 2


def _one_hot_blocks(X: Array) -> list[slice]:
    """Runs of columns that spell one category. Drawn apart they would make rows that cannot occur."""
    on = X.max(axis=0) == X
    is_flag = _flags(X)
    starts = [0]
    for column in range(1, X.shape[1]):
        if not (is_flag[column] and is_flag[starts[-1]]) or on[on[:, column], starts[-1] : column].any():
            starts.append(column)
    return [slice(a, b) for a, b in zip(starts, [*starts[1:], X.shape[1]], strict=True) if b - a > 1]


def _box(X: Array) -> Callable[[np.random.Generator], Array]:
    """Uniform draws along the principal axes (Tibshirani et al. 2001): of all single lumps, the easiest to cut."""
    sides = np.linalg.norm(_square_root(X.T @ X), axis=1)
    return lambda rng: rng.random(X.shape, np.float32) * sides


def _unimodal(values: Array) -> Array:
    """Sorted values with their gaps rearranged to narrow towards the densest point and to widen after it."""
    if np.count_nonzero(np.diff(values)) < FEW_VALUES:
        return values
    half, step = len(values) // 2, round(len(values) ** 0.5)
    peak = int(np.argmin(values[half:] - values[:-half])) + half // 2
    knots = np.unique(np.r_[0:peak:step, peak : len(values) : step, len(values) - 1])
    gaps = np.repeat(np.diff(values[knots]) / np.diff(knots), np.diff(knots))
    return np.append(0, np.cumsum(np.append(np.sort(gaps[:peak])[::-1], np.sort(gaps[peak:]))))
