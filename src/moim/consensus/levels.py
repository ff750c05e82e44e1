"""How many groups there are, by the members' votes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from moim.cluster.agglomerative import cut_tree
from moim.cluster.modes import Modes
from moim.consensus.ballots import Ballots
from moim.consensus.evidence import nearness, weights_at
from moim.consensus.landmarks import draw_landmarks, n_parted, silhouette, vote_tree
from moim.consensus.policy import Policy
from moim.consensus.views import Views
from moim.core.threads import map_tasks
from moim.core.types import Array

MOST_GROUPS = 130
# The step between the granularities at which members vote. Smaller steps cost time and change little.
GRID_STEP = 1.22
# Every number of groups up to this is scored; past it, the members' granularities.
EVERY_LEVEL = 24
# About the prominence that chance gives a density peak; gaps between lesser peaks mean nothing.
CHANCE_PROMINENCE = 0.3
# Peaks past this are beyond doubt, and gaps between them mean nothing either.
SURE_PROMINENCE = 100
# Rings and sheets have no silhouette to speak of, and below this it is left out of the comparison.
LEAST_COMPACT = 0.02
# Another level with this much of the best score is about as good: seeds move a score by as much.
CLOSE_SCORE = 0.97


@dataclass(frozen=True)
class Level:
    """What speaks for one cut of the votes' tree."""

    agreement: float  # the mean adjusted Rand index with the votes for about as many groups
    trusted: float  # the mean normalised mutual information with those votes, each weighted by its evidence
    information: float  # the mean normalised mutual information with the votes of every granularity
    gap: float | None  # in a shape, how many times more prominent its last density peak is than the next
    compactness: float  # the silhouette in the rows' own space
    largest: float  # the share of its largest group

    def score(self, policy: Policy) -> float:
        """Members agree on a real level. Two far halves, or all rows but a few, are easy to agree on and say little."""
        if self.gap is not None:
            return self.gap * self.trusted**4
        compact = max(self.compactness, LEAST_COMPACT)
        if policy.broad_share is None:
            return self.agreement * self.information**1.5 * compact**0.25
        too_broad = self.largest / (policy.broad_share * self.agreement + 1e-9) * (self.agreement < policy.sure_level)
        return self.agreement * self.information * compact / max(too_broad, 1) ** 2


def most_groups(counts: Array) -> int:
    """The finest level worth a look. Copies add to it only where there are few distinct rows."""
    return int(min(MOST_GROUPS, len(counts), max(4, 1.2 * min(counts.sum(), max(len(counts), 200)) ** 0.5)))


def granularities(most: int) -> list[int]:
    """A geometric series from 2, which leaves out no number up to 7."""
    return sorted(k for k in {round(2 * GRID_STEP**i) for i in range(most)} | {6} if k <= most)


def measure_levels(views: Views, ballots: Ballots, modes: Sequence[Modes], most: int) -> dict[int, Level]:
    """The cuts of the tree of all votes, in order of k, each settled by the votes of its own granularity."""
    ballots = ballots.rows(landmarks := draw_landmarks(views.mass))
    distances = squareform(pdist(views.axes[landmarks]).astype(np.float32))
    tree = vote_tree(1 - ballots.together(), views.policy.linkage)
    sizes, most = np.bincount(ballots.owner), min(most, n_parted(tree))
    ks, gaps = {*range(2, min(most, EVERY_LEVEL) + 1), *granularities(most)}, None
    if views.is_shape and modes and most > 1:
        peaks = [np.clip(np.append(each.prominence, 0)[:most], 0, SURE_PROMINENCE) for each in modes]
        gaps = np.exp(-np.diff(np.log(np.add(peaks, CHANCE_PROMINENCE))).mean(axis=0))
        ks.update((2 + np.argsort(-gaps)[:2]).tolist())

    def measure(k: int) -> Level:
        near = nearness(sizes, k)
        level = ballots.reweighted(weights_at(ballots.weights, sizes, k) if gaps is None else ballots.weights * near)
        # The tree of all votes may not hold a level that few members see, such as a thin shape.
        favourite = level.labels_of(int(level.weights.argmax()))
        starts = [cut_tree(tree, k)] + [favourite] * int(favourite.max() == k - 1)
        labels = max(map(level.settle, starts), key=lambda labels: level.agreement(labels) @ level.weights)
        agreement, information = np.maximum(ballots.agreement(labels), 0), ballots.information(labels)
        return Level(
            agreement=float(np.average(agreement, weights=near)),
            trusted=float(information @ level.weights),
            information=float(information.mean()),
            gap=None if gaps is None else float(gaps[k - 2]),
            compactness=silhouette(distances, labels),
            largest=np.bincount(labels).max() / len(labels),
        )

    return dict(zip(sorted(ks), map_tasks(measure, sorted(ks)), strict=True))


def score_levels(levels: dict[int, Level], policy: Policy) -> dict[int, float]:
    """The best is 1. A graph cannot see how far apart its parts lie, so compact groups score up to half by that."""
    scores = {k: level.score(policy) + 1e-12 for k, level in levels.items()}
    top = max(scores.values(), default=1)
    return {k: max(scores[k] / top, level.compactness * level.trusted / 2) for k, level in levels.items()} or {1: 1.0}


def _peaks(scores: dict[int, float]) -> dict[int, float]:
    values = [0, *scores.values(), 0]
    return {k: value for i, (k, value) in enumerate(scores.items()) if value >= max(values[i], values[i + 2])}


def rivals(scores: dict[int, float]) -> list[int]:
    """The other peaks that are about as high as the best."""
    return [k for k, score in _peaks(scores).items() if CLOSE_SCORE <= score < 1]


def choose_levels(scores: dict[int, float], k: int, n_leaves: int, policy: Policy) -> dict[str, int]:
    """The recommended level between a coarser and a finer one, where there are such."""
    least, most = policy.level_ratios
    offered = list(scores)
    if policy.level_score is not None:
        offered = [j for j, score in _peaks(scores).items() if score >= policy.level_score]

    def best(name: str, low: float, high: float) -> dict[str, int]:
        allowed = [j for j in offered if low <= j <= high]
        return {name: max(allowed, key=scores.__getitem__)} if allowed else {}

    return best("coarse", k / most, k / least) | {"recommended": k} | best("fine", k * least, min(k * most, n_leaves))
