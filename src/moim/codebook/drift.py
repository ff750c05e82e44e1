"""Tells a topic whose new comments no longer resemble its fitted ones: in their words, their ratings or their tone."""

from dataclasses import dataclass

import numpy as np

from moim.codebook.mentions import EVERY_LEVEL, Mentions, Totals
from moim.codebook.topics import Grouping
from moim.core.types import Array, State
from moim.features.encoding import Features
from moim.features.text.clauses import ones
from moim.features.text.lexicon import SHARED_BY

# A topic needs this many comments, both then and now.
_FEWEST = 15
# Its wording has changed if the cosine of its two means, freed of their noise, is under this. Higher flags more.
_ALIKE = 0.7
# Its rating or tone has if it moved by this many standard deviations of all comments, and this many standard errors.
_MOVED, _SURE = 0.8, 4.0


@dataclass(frozen=True)
class Centroids:
    """For each leaf: how many distinct comments mention it, and the sum of their unit vectors."""

    count: Array
    sums: Array

    @classmethod
    def of(cls, features: Features, mentions: Mentions, n_leaves: int) -> Centroids:
        """`mentions` are of the input's rows. A leaf that under five comments share keeps nothing of them."""
        matrix, mentions = features.matrix, mentions.take(features.first)
        lines = mentions[(mentions.level == EVERY_LEVEL) & (mentions.group >= 0)]
        members = ones(lines.group, lines.row, (n_leaves, len(matrix)))
        shared = (count := members.sum(axis=1)) >= SHARED_BY
        return cls((count * shared).astype(np.int64), (members @ matrix * shared[:, None]).astype(np.float32))

    def cosines(self, other: Centroids, grouping: Grouping) -> Array:
        """Of each topic's two means; 1 if it has too few comments. A mean's length leaves out each comment's own."""
        leaves = np.arange(len(self.count))
        topics = ones(grouping.of_leaf[leaves], leaves, (len(grouping), len(self.count)))
        (m, a), (n, b) = ((topics @ each.count, topics @ each.sums) for each in (self, other))
        enough, m, n = np.minimum(m, n) >= _FEWEST, np.maximum(m, 2), np.maximum(n, 2)
        lengths = [np.maximum((np.square(s).sum(axis=1) - k) / (k * (k - 1)), 1e-6) for s, k in ((a, m), (b, n))]
        return np.where(enough, (a * b).sum(axis=1) / (m * n) / np.sqrt(lengths[0] * lengths[1]), 1)

    def state(self) -> State:
        return vars(self)

    @classmethod
    def from_state(cls, state: State, shape: tuple[int, int]) -> Centroids:
        if state["sums"].shape != shape or state["count"].shape != shape[:1]:
            raise ValueError("the wording does not fit the topics")
        return cls(state["count"], state["sums"])


def _moments(totals: Totals, grouping: Grouping) -> tuple[Array, Array]:
    """The count, sum and sum of squares of each topic's ratings and of its tones. A last line is of all mentions."""
    lines = totals.mentions.at(grouping, None)
    lines = lines[lines.group >= 0]
    topics = ones(lines.group, np.arange(len(lines.row)), (len(grouping), len(lines.row))).astype(float)
    tones = totals.count[lines.row, None] * lines.tone[:, None].astype(float) ** np.arange(3)
    ratings, tones = topics @ totals.ratings[lines.row], topics @ tones
    return np.vstack([ratings, ratings.sum(axis=0)]), np.vstack([tones, tones.sum(axis=0)])


def _moved(then: Array, now: Array) -> tuple[Array, Array, Array]:
    """Which topics' means moved, and both means."""
    m, n = np.maximum(then[:, 0], 1), np.maximum(now[:, 0], 1)
    a, b = then[:, 1] / m, now[:, 1] / n
    spread = np.sqrt(
        np.maximum((then[-1, 2] + now[-1, 2]) / (m + n)[-1] - ((then + now)[-1, 1] / (m + n)[-1]) ** 2, 1e-9)
    )
    gap = np.abs(a - b) / spread
    return (np.minimum(m, n) >= _FEWEST) & (gap >= _MOVED) & (gap >= _SURE * np.sqrt(1 / m + 1 / n)), a, b


def drifts(grouping: Grouping, *, then: Totals, now: Totals, cosines: Array | None, toned: bool) -> dict[int, str]:
    """By the position of each topic that has drifted: how. A model that is not `toned` kept no tones."""
    (rated, a, b), (turned, c, d) = map(_moved, _moments(then, grouping), _moments(now, grouping), strict=True)
    found = {}
    for i, topic in enumerate(grouping.topics):
        ways = ["they use other words"] * bool(cosines is not None and cosines[i] < _ALIKE)
        ways += [f"their rating went from {a[i]:.1f} to {b[i]:.1f}"] * bool(rated[i])
        ways += [f"their tone is far more {'positive' if d[i] > c[i] else 'negative'}"] * bool(toned and turned[i])
        if ways and not topic.general:
            found[i] = ", and ".join(ways)
    return found
