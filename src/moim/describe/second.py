"""The second topic of a comment that is about two things."""

import numpy as np
from scipy import sparse

from moim.core.threads import map_blocks
from moim.core.types import Array

# The second topic must explain this much of a comment's length that the first does not. Lower finds more, less surely.
_LEAST_GAIN = 0.32
# Topics whose centres are closer than this cosine are shades of one subject, not two things.
_MOST_ALIKE = 0.5


def topic_centers(matrix: Array, labels: Array, n_topics: int) -> Array:
    """The mean direction of each topic's rows; zeros for a topic without any. Label -1 is left out."""
    rows = np.flatnonzero(labels >= 0)
    members = sparse.csr_array((np.ones(len(rows), np.float32), (labels[rows], rows)), shape=(n_topics, len(matrix)))
    sums = members @ matrix
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12), np.float32)


def second_topics(matrix: Array, labels: Array, centers: Array) -> Array:
    """For each unit row, the topic that best explains what its own leaves over, or -1 if none explains much.

    This is the second step of orthogonal matching pursuit (Pati et al. 1993). The cost is rows x topics x columns.
    """
    centers = centers.astype(np.float64)
    alike = centers @ centers.T
    scale = np.where(alike < _MOST_ALIKE, 1 / np.sqrt(np.maximum(1 - alike**2, 1e-6)), 0)
    second = np.full(len(matrix), -1, np.int32)

    def block(start: int, stop: int) -> None:
        own, cosines = labels[start:stop], matrix[start:stop] @ centers.T
        rows = np.arange(len(own))
        gains = (cosines - cosines[rows, own, None] * alike[own]) * scale[own]
        best = gains.argmax(axis=1)
        found = (own >= 0) & (np.minimum(gains[rows, best], cosines[rows, best]) >= _LEAST_GAIN)
        second[start:stop] = np.where(found, best, -1)

    map_blocks(block, len(matrix), 4096)
    return second
