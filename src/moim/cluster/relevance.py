"""Which columns are noise: those that go with no other column, and have no valley of their own."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import chdtrc

from moim.cluster.columns import FEW_VALUES
from moim.core.types import Array

# The rows in which columns are compared. More would notice fainter ties, which would hardly help to group.
SAMPLE_ROWS = 3000
# With fewer rows a real tie is too easily missed; with fewer columns noise hides nothing; more cost too much to pair.
FEWEST_ROWS, FEWEST_COLUMNS, MOST_COLUMNS = 100, 4, 2048
# The chance that a table of pure noise keeps any column, by each of the two tests.
FALSE_TIES = 0.005
# A valley in a histogram of this many bins must be this many standard errors deep.
BINS, VALLEY_DEPTH = 24, 4.0


def sample_rows(columns: Sequence[Array] | Array) -> Array:
    """Rows spread evenly along a fixed mix of the columns, so that their order does not matter."""
    key = np.zeros(len(columns[0]))
    if len(key) <= SAMPLE_ROWS:
        return np.arange(len(key))
    for share, column in zip(np.random.default_rng(0).random(len(columns)), columns, strict=True):
        key += share * np.where(np.isfinite(column), column, -1)
    return np.argsort(key)[np.linspace(0, len(key) - 1, SAMPLE_ROWS).astype(int)]


def noise_columns(numbers: Array, codes: Array, whole: Callable[[int], Array]) -> Array:
    """Whether each number, and then each category, of a sample is noise. If all are, none is called so.

    `whole(j)` gives number j for every row, where a rare far group shows. Blanks are NaN or -1. The test of ties is
    Neyman's smooth test of independence (Kallenberg and Ledwina 1999). Cost: rows x columns x doubtful columns.
    """
    (n, count), width = numbers.shape, numbers.shape[1] + codes.shape[1]
    noise = np.zeros(width, bool)
    if n < FEWEST_ROWS or not FEWEST_COLUMNS <= width <= MOST_COLUMNS:
        return noise
    numbers = numbers / np.maximum(np.fmax.reduce(np.abs(numbers), axis=0, initial=0), 1e-300, dtype=np.float64)
    blank = np.isnan(numbers)
    scores = np.where(blank, 0, numbers - np.nansum(numbers, axis=0) / np.maximum((~blank).sum(axis=0), 1))
    scores = (scores / np.maximum(np.linalg.norm(scores, axis=0), 1e-300)).astype(np.float32)
    varied = np.append(scores.any(axis=0), np.ptp(codes, axis=0) > 0)
    # Most columns of most tables are settled by a plain correlation.
    plain = n * np.square(scores.T @ scores) * ~np.eye(count, dtype=bool)
    tied = np.append(chdtrc(1, plain.max(axis=1, initial=0)) < FALSE_TIES / width**2, np.zeros(width - count, bool))
    doubtful = np.flatnonzero(varied & ~tied)
    if not len(doubtful):
        return noise

    bases = [*map(_smooth_basis, scores.T), *map(_category_basis, codes.T)]
    ranks = np.array([basis.shape[1] for basis in bases])
    owner = np.repeat(np.eye(width, dtype=np.float32), ranks, axis=0)
    stacked, asked = np.hstack(bases), owner[:, doubtful].any(axis=1)
    statistics = n * owner[asked][:, doubtful].T @ np.square(stacked[:, asked].T @ stacked) @ owner
    freedom = np.outer(ranks[doubtful], ranks)
    statistics[np.arange(len(doubtful)), doubtful] = freedom[np.arange(len(doubtful)), doubtful] = 0
    with_one = chdtrc(np.maximum(freedom, 1), statistics).min(axis=1) * width
    with_all = chdtrc(np.maximum(freedom.sum(axis=1), 1), statistics.sum(axis=1))
    tied[doubtful] = np.minimum(with_one, with_all) < FALSE_TIES / width
    for j in np.flatnonzero(varied & ~(tied & (tied.sum() > 1))).tolist():  # it takes two to go together
        noise[j] = j >= count or not _has_valley(whole(j))
    return noise if (varied & ~noise).any() else np.zeros(width, bool)


def _orthonormal(functions: Array) -> Array:
    functions = functions - functions.mean(axis=0)
    values, vectors = np.linalg.eigh(functions.T @ functions)
    kept = values > 1e-6 * max(values[-1], 1e-6)
    return (functions @ (vectors[:, kept] / np.sqrt(values[kept]))).astype(np.float32)


def _smooth_basis(column: Array) -> Array:
    """The first three powers of the rank, which see bends and unequal spread as well as a slope."""
    _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
    ranks = ((2 * np.cumsum(counts) - counts) / len(column) - 1)[inverse]
    return _orthonormal(np.column_stack([ranks, ranks * ranks, ranks * ranks * ranks]))


def _category_basis(codes: Array) -> Array:
    return _orthonormal((codes[:, None] == np.unique(codes)).astype(float))


def _has_valley(column: Array) -> bool:
    """Whether some bin of the histogram is far emptier than a bin on either side of it."""
    values, counts = np.unique(column[np.isfinite(column)].astype(float), return_counts=True)
    if len(values) <= FEW_VALUES:
        return False
    # Each value is spread over the usual step between two, or whole numbers would fill the bins unevenly.
    half = np.minimum(np.median(np.diff(values)), np.diff(values, prepend=-np.inf, append=np.inf)) / 2
    ends, below = np.column_stack([values - half[:-1], values + half[1:]]).ravel(), np.cumsum(counts)
    totals = np.column_stack([below - counts, below]).ravel()
    # A few wild values must not stretch the bins.
    low, high = np.interp([VALLEY_DEPTH, below[-1] - VALLEY_DEPTH], totals, ends)
    roots = np.sqrt(np.maximum(np.diff(np.interp(np.linspace(low, high, BINS + 1), ends, totals)), 0))
    rims = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
    return bool(np.sqrt(2) * (rims - roots).max() > VALLEY_DEPTH)
