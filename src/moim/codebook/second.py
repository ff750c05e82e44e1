"""The second topic of a comment that is about two things."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from moim.core.threads import map_blocks, serial_blas
from moim.core.types import Array

# The second topic must explain this much of a comment's length that the first does not. Lower finds more, less surely.
_LEAST_GAIN = 0.32
# Topics whose centres are closer than this cosine are shades of one subject, not two things.
_MOST_ALIKE = 0.5


class Centers(NamedTuple):
    """Topics in the metric of linear discriminant analysis, where what any comment may say counts for little."""

    whitening: Array  # the map into that metric
    directions: Array  # a unit row for each topic; zeros for one without comments


def topic_centers(matrix: Array, labels: Array, n_topics: int) -> Centers:
    """The centres of the topics of these unit rows. Label -1 is left out. The cost is rows x columns squared."""
    rows, labels = matrix[labels >= 0].astype(np.float64), labels[labels >= 0]
    members = sparse.csr_array((np.ones(len(rows)), (labels, np.arange(len(rows)))), shape=(n_topics, len(rows)))
    centers = normalize(members @ rows)
    rows -= centers[labels] * np.einsum("ij,ij->i", rows, centers[labels])[:, None]
    with serial_blas():  # so that the thread count changes no bit
        spread, axes = np.linalg.eigh(rows.T @ rows)
        whitening = axes / np.sqrt(spread + spread.mean() + 1e-6)  # only half way, since rows may be few
        return Centers(whitening, normalize(centers @ whitening))


def second_topics(matrix: Array, labels: Array, centers: Centers) -> tuple[Array, Array]:
    """For each row, the topic that best explains what its own leaves over, or -1 if none explains much; and how much.

    This is the second step of orthogonal matching pursuit (Pati et al. 1993). The cost is rows x columns x (topics +
    columns).
    """
    whitening, directions = centers
    alike = directions @ directions.T
    scale = np.where(alike < _MOST_ALIKE, 1 / np.sqrt(np.maximum(1 - alike**2, 1e-6)), 0)
    second, gain = np.full(len(matrix), -1, np.int32), np.zeros(len(matrix), np.float32)

    def block(start: int, stop: int) -> None:
        own, cosines = labels[start:stop], normalize(matrix[start:stop] @ whitening) @ directions.T
        rows = np.arange(len(own))
        gains = (cosines - cosines[rows, own, None] * alike[own]) * scale[own]
        best = gains.argmax(axis=1)
        found = (own >= 0) & (gains[rows, best] >= _LEAST_GAIN)
        second[start:stop], gain[start:stop] = np.where(found, best, -1), gains[rows, best].clip(0, 1)

    map_blocks(block, len(matrix), 4096)
    return second, gain
