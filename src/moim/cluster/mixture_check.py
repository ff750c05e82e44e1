"""Whether the groups of a mixture are the Gaussians that it takes them for."""

import numpy as np

from moim.cluster.columns import Columns, Measured
from moim.core.neighbors import neighbor_graph
from moim.core.types import Array

# How many standard errors the groups' kurtosis may be off. Slabs and rings have too little, and heavy tails too much.
KURTOSIS_ERRORS = 3.0
# How much nearer, in logarithm, a row's neighbours may be than in a Gaussian. On curves and sheets they are nearer.
CLUMPING = 0.05
# A group is tested if it has this many more rows than there are columns.
SPARE_ROWS = 8


def is_gaussian(sample: Columns, shares: Array, seed: int = 0) -> bool:
    """By the kurtosis (Mardia 1970) and the spacing of each group's numbers. Untestable groups fail."""
    rng, n = np.random.default_rng(seed), len(sample)
    measured = Measured.of(sample.numbers, sample.levels)
    scores = (sample.numbers - measured.centre) / measured.scale
    scores += rng.standard_normal(scores.shape) * np.sqrt(measured.grain)
    # A row is drawn into a group by its posterior, or the groups would end sharply at their borders.
    labels = (shares.cumsum(axis=0)[:-1] < rng.random(n)).sum(axis=0)
    errors, clumping, tested = [], 0.0, 0
    for group in np.flatnonzero(np.bincount(labels) >= scores.shape[1] + SPARE_ROWS):
        rows = scores[labels == group] - scores[labels == group].mean(axis=0)
        gaussian = np.linalg.qr(rng.standard_normal(rows.shape))[0] @ np.linalg.qr(rows, mode="r")
        clumping += _log_spacing(gaussian) - _log_spacing(rows)
        errors.append(_kurtosis_error(rows[:, ~measured.is_answer]))
        tested += len(rows)
    # Few rows in few columns are unevenly spaced by chance.
    allowed = max(CLUMPING * tested, 3 * np.sqrt(tested) / scores.shape[1])
    return tested > n / 2 and clumping < allowed and abs(sum(errors)) < KURTOSIS_ERRORS * len(errors) ** 0.5


def _log_spacing(rows: Array) -> float:
    return float(np.log(neighbor_graph(np.ascontiguousarray(rows, np.float32), 3).distances[:, -1] + 1e-6).sum())


def _kurtosis_error(centred: Array) -> float:
    if not centred.size:
        return 0.0
    axes, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    axes = axes[:, lengths > 1e-5 * lengths[0]]
    n, d = axes.shape
    excess = np.square(n * np.square(axes).sum(axis=1)).mean() - d * (d + 2) * (n - 1) / (n + 1)
    return float(excess / np.sqrt(8 * d * (d + 2) / n)) if d else 0.0
