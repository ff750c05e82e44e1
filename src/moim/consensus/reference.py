"""Rows that are like the data in every way but one: they have no groups."""

import numpy as np
from scipy.optimize import isotonic_regression

from moim.cluster.columns import FEW_VALUES, Columns
from moim.core.types import Array

# Rounds in which a draw's correlations are brought to the data's. Few values blunt them, by an amount not known ahead.
ROUNDS = 4
# Answers that agree more than this are no faint copies of one trait, and their agreement counts as structure.
CLOSEST_ANSWERS = 0.9


class Reference:
    """A Gaussian copula with the data's correlations, and each column's own values rearranged to have one peak.

    Categories of more than two values have no order to correlate by, and are shuffled apart.
    """

    def __init__(self, sample: Columns) -> None:
        self._sample, self._is_flag = sample, sample.levels <= 2
        values = np.hstack([sample.numbers, sample.codes[:, self._is_flag]], dtype=np.float64).T
        self._margins = np.reshape([_unimodal(column) for column in np.sort(values)], values.shape)
        self._target = _correlations(values)
        self._is_answer = np.count_nonzero(np.diff(self._margins), axis=1) < FEW_VALUES
        self._limit = np.where(np.outer(self._is_answer, self._is_answer), CLOSEST_ANSWERS, 1)
        np.fill_diagonal(self._limit, 1)

    def draw(self, rng: np.random.Generator) -> Columns:
        sample, values, latent = self._sample, self._margins.copy(), self._target
        normals = np.linalg.qr(rng.standard_normal((max(values.shape), len(values))))[0][: len(sample)].T
        for _ in range(ROUNDS):
            variances, axes = np.linalg.eigh(latent := np.clip(latent, -self._limit, self._limit))
            scores = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T @ normals
            np.put_along_axis(values, np.argsort(scores), self._margins, axis=1)
            latent = latent + self._target - _correlations(values)
        if len(values) == 1 and not self._is_answer[0]:
            # A lone column would be evenly spaced, without the gaps that chance leaves.
            values[0] = np.quantile(self._margins[0], rng.random(len(sample)))
        count, codes = sample.numbers.shape[1], rng.permuted(sample.codes, axis=0)
        codes[:, self._is_flag] = values[count:].T
        return Columns(values[:count].T.astype(np.float32), codes, sample.gaps)


def _correlations(columns: Array) -> Array:
    centred = columns - columns.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)
    return centred @ centred.T


def _cells(values: Array) -> tuple[Array, Array]:
    """Where the stretch that each distinct value stands for starts and ends. It reaches into no wide gap."""
    gaps = np.pad(np.diff(values), 1, "edge") if len(values) > 1 else np.zeros(2)
    most = np.minimum(gaps[:-1], gaps[1:])
    return values - np.minimum(gaps[:-1] / 2, most), values + np.minimum(gaps[1:] / 2, most)


def dithered(sample: Columns, rng: np.random.Generator) -> Columns:
    """With tied numbers spread over their stretch, or every lattice of whole numbers would be a set of tight groups."""
    numbers = sample.numbers.copy()
    for column in numbers.T:
        values, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        (low, high), tied = _cells(values), counts[inverse] > 1
        column[tied] = rng.uniform(low[inverse[tied]], high[inverse[tied]])
    return Columns(numbers, sample.codes, sample.gaps)


def _unimodal(ordered: Array) -> Array:
    """Sorted values, moved so as to grow denser up to the densest point and thinner after it.

    The ends of a scale also hold everyone who would have gone further, so they keep their rows.
    """
    values, counts = np.unique(ordered, return_counts=True)
    if len(values) <= FEW_VALUES:
        if len(inner := counts[1:-1]):
            peak = int(inner.argmax())
            counts[1:-1] = np.append(np.sort(inner[:peak]), np.sort(inner[peak:])[::-1])
        return np.repeat(values, counts)
    # Tied values are spread over their stretch while the valleys are filled, and gathered again afterwards.
    low, high = np.where(counts > 1, _cells(values), values)
    ends = np.cumsum(counts)
    inner = np.arange(ends[0], ends[-2])
    spread = np.interp(
        inner + 0.5, np.column_stack([ends - counts, ends]).ravel(), np.column_stack([low, high]).ravel()
    )
    half, gaps = len(spread) // 2, np.diff(spread)
    peak = int(np.argmin(spread[half:] - spread[:-half])) + half // 2
    gaps = [isotonic_regression(gaps[:peak], increasing=False).x, isotonic_regression(gaps[peak:]).x]
    even = spread[0] + np.append(0, np.cumsum(np.concatenate(gaps)))
    cell = np.maximum(np.searchsorted(low, even, "right") - 1, 0)
    return np.concatenate([ordered[: ends[0]], np.where(even <= high[cell], values[cell], even), ordered[ends[-2] :]])
