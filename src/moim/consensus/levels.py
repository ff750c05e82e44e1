"""How many groups there are, by the members' votes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.distance import pdist, squareform

from moim.cluster.agglomerative import cut_tree
from moim.cluster.modes import Modes
from moim.consensus.ballots import SAME_GROUPS, Ballots
from moim.consensus.evidence import conductances, weights_at
from moim.consensus.grid import granularities, nearness
from moim.consensus.landmarks import draw_landmarks, n_parted, silhouette, vote_tree
from moim.consensus.policy import Policy
from moim.consensus.views import FEW_ROWS, Views
from moim.core.threads import map_tasks

# In a shape, the power of the rise in conductance. More favours clean gaps, and less the valleys between peaks.
CUT_POWER = 0.25
# Another level with this much of the best score is about as good: seeds move a score by as much.
CLOSE_SCORE = 0.97
# Another peak with this much of the best score is offered as a coarser or finer level.
OFFERED_SCORE = 0.4


@dataclass(frozen=True)
class LevelEvidence:
    """What speaks for one cut of the votes' tree."""

    agreement: float  # the mean adjusted Rand index with the votes for about as many groups
    trusted: float  # the mean normalised mutual information with those votes, each weighted by its evidence
    information: float  # the mean normalised mutual information with the votes of every granularity
    gap: float | None  # in a shape, how much worse the density supports one more group
    compactness: float  # the silhouette on the principal axes
    largest: float  # the share of its largest group

    def score(self, policy: Policy) -> float:
        """Members agree on a real level. Two far halves, or all rows but a few, are easy to agree on and say little."""
        if self.gap is not None:
            return self.gap
        if policy.broad_share is None:
            return self.agreement * (self.information * self.trusted) ** 2 * (1 + self.compactness)
        too_broad = self.largest / (policy.broad_share * self.agreement + 1e-9) * (self.agreement < SAME_GROUPS)
        return self.agreement * self.information * max(self.compactness, 0) / max(too_broad, 1) ** 2


def _density_gaps(views: Views, modes: Sequence[Modes], most: int) -> dict[int, float]:
    """For each k: how far the prominence of peaks falls after the k-th, and the conductance rises. No seed sways it.

    Chance gives a peak a prominence of under 1, and one past the root of the rows is beyond doubt, so gaps among
    either kind mean nothing.
    """
    peaks = [np.clip(np.append(each.prominence, 0)[:most], 0, np.sqrt(len(views.X))) for each in modes]
    falls = -np.diff(np.log1p(peaks).mean(axis=0))

    @cache
    def conductance(k: int) -> float:
        return float(np.mean([np.log(conductances(views.affinity, each.cut(k)).mean()) for each in modes]))

    ks = {*granularities(most), *(2 + np.flatnonzero(falls > falls.max(initial=0) / 2)).tolist()}
    return {k: float(np.exp(falls[k - 2] + CUT_POWER * (conductance(k + 1) - conductance(k)))) for k in ks}


def measure_levels(views: Views, ballots: Ballots, modes: Sequence[Modes], most: int) -> dict[int, LevelEvidence]:
    """The cuts of the tree of all votes, in order of k, each settled by the votes of its own granularity."""
    ballots = ballots.rows(landmarks := draw_landmarks(views.mass))
    distances = squareform(pdist(views.axes[landmarks]).astype(np.float32))
    tree = vote_tree(1 - ballots.together(), views.policy.linkage)
    sizes, most = np.bincount(ballots.owner), min(most, n_parted(tree))
    gaps = _density_gaps(views, modes, most) if views.is_shape and modes and len(views.X) > FEW_ROWS else {}
    ks = sorted(gaps or {k for k in [most, *sizes.tolist()] if 1 < k <= most})

    def measure(k: int) -> LevelEvidence:
        level = ballots.reweighted(weights_at(ballots.weights, sizes, k))
        # The tree of all votes may not hold a level that few members see, such as a thin shape.
        favourite = level.labels_of(int(level.weights.argmax()))
        starts = [cut_tree(tree, k)] + [favourite] * int(favourite.max() == k - 1)
        labels = max(map(level.settle, starts), key=lambda labels: level.agreement(labels) @ level.weights)
        agreement, information = np.maximum(ballots.agreement(labels), 0), ballots.information(labels)
        return LevelEvidence(
            agreement=float(np.average(agreement, weights=nearness(sizes, k))),
            trusted=float(information @ level.weights),
            information=float(information.mean()),
            gap=gaps.get(k),
            compactness=silhouette(distances, labels),
            largest=np.bincount(labels).max() / len(labels),
        )

    return dict(zip(ks, map_tasks(measure, ks), strict=True))


def score_levels(levels: dict[int, LevelEvidence], policy: Policy) -> dict[int, float]:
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
    reach, offered = policy.level_reach or np.inf, list(scores)
    if policy.level_reach is None:
        offered = [j for j, score in _peaks(scores).items() if score >= OFFERED_SCORE]

    def best(name: str, low: float, high: float) -> dict[str, int]:
        allowed = [j for j in offered if low <= j <= high]
        return {name: max(allowed, key=scores.__getitem__)} if allowed else {}

    return best("coarse", k / reach, k / 2) | {"recommended": k} | best("fine", 2 * k, min(k * reach, n_leaves))
