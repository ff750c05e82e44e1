"""How many groups there are."""

from collections.abc import Sequence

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
# Every number of groups up to this is scored; past it, the members' granularities and all near the best of them.
EVERY_LEVEL = 24
# About the prominence that chance gives a density peak; gaps between lesser peaks mean nothing.
CHANCE_PROMINENCE = 0.3
# Many rows can bear out a dozen groups where few can bear out a handful. Between those two, a level's score is scaled
# by a power of k: none at EVEN_ROWS, LEANING at ten times as many, minus LEANING at a tenth.
HANDFUL, DOZEN = 4, 12
EVEN_ROWS = 2000
LEANING = 0.2
# Peaks of about the same score change places from seed to seed, so they vote, by this power of their score. The level
# is taken a little past their median, since merging two real groups loses more than splitting one.
PEAK_POWER = 6
PEAK_QUANTILE = 0.65
# No group counts as too broad at a level on which the members agree this much.
SURE_LEVEL = 0.8
# The graph cannot see how far apart its separate parts are, so a level whose groups are compact in the rows' own space
# scores up to this by that alone: enough to be offered, never to be recommended.
DISTANCE_SCORE = 0.7


def most_groups(counts: Array) -> int:
    """The finest level worth a look. Copies add to it only where there are few distinct rows."""
    return int(min(MOST_GROUPS, len(counts), max(4, 1.2 * min(counts.sum(), max(len(counts), 200)) ** 0.5)))


def granularities(most: int) -> list[int]:
    """Every number up to 7, then a geometric series."""
    return sorted(k for k in {*range(2, 8), *(round(2 * GRID_STEP**i) for i in range(30))} if k <= most)


def _density_gaps(modes: Sequence[Modes], most: int) -> Array:
    """For k from 2 up, how many times more prominent the k-th density peak is than the next."""
    logs = np.log([np.maximum(np.append(peaks.prominence, 0)[:most], 0) + CHANCE_PROMINENCE for peaks in modes])
    return np.exp(-np.diff(logs).mean(axis=0))


def score_levels(views: Views, ballots: Ballots, modes: Sequence[Modes], most: int) -> dict[int, float]:
    """The evidence for cuts of the tree of all votes, in order of k, the best being 1.

    A shape's level is where the density peaks run out and the trusted members agree. Elsewhere it is where groups lie
    apart in the layouts and members agree, those at this granularity above all.
    """
    policy, landmarks = views.policy, draw_landmarks(views.mass)
    ballots = ballots.rows(landmarks)
    tree = vote_tree(1 - ballots.together(), policy.linkage)
    sizes, weights = np.bincount(ballots.owner), ballots.weights
    most = min(most, n_parted(tree))
    if most < 2:
        return {1: 1.0}
    candidates = {*range(2, min(most, EVERY_LEVEL) + 1), *granularities(most)}
    if by_density := views.is_shape and bool(modes):
        gaps = _density_gaps(modes, most)
        candidates.update((2 + np.argsort(-gaps)[:5]).tolist())
    else:
        spaces = [pdist(layout[landmarks]) for layout in views.layouts]
        distances = squareform(np.sum([space / space.mean() for space in spaces], axis=0, dtype=np.float32))
    rows = squareform(pdist(views.axes[landmarks]).astype(np.float32))
    leaning = LEANING * np.clip(np.log10(len(views.X) / EVEN_ROWS), policy.least_leaning, 1)

    def judge(k: int) -> tuple[float, float]:
        near = nearness(sizes, k)
        level = ballots.reweighted(weights * near if by_density else weights_at(weights, sizes, k))
        # The tree of all votes may not hold a level that few members see, such as a thin shape.
        favourite = level.labels_of(int(level.weights.argmax()))
        starts = [cut_tree(tree, k)] + [favourite] * int(favourite.max() == k - 1)
        labels = max(map(level.settle, starts), key=lambda labels: level.agreement(labels) @ level.weights)
        agreement = np.maximum(ballots.agreement(labels), 0)
        trusted = agreement @ level.weights
        if by_density:
            evidence = gaps[k - 2] * trusted**3
        else:
            at_level = np.average(agreement, weights=near)
            evidence = max(silhouette(distances, labels), 1e-3) * (agreement @ weights) * at_level**2
            evidence *= np.clip(k, HANDFUL, DOZEN) ** leaning
            if policy.broad_share and at_level < SURE_LEVEL:
                evidence *= min(1, policy.broad_share * at_level * len(labels) / np.bincount(labels).max()) ** 3
        # Two far halves are easy to agree on and say little.
        return float(evidence * (1 - 1 / k)) + 1e-12, float(silhouette(rows, labels) * trusted**2)

    judged = dict(zip(candidates, map_tasks(judge, candidates), strict=True))
    best = max(judged, key=judged.__getitem__)
    close = [k for k in range(round(best / 1.15), min(most, round(best * 1.15)) + 1, 1 + best // 64) if k not in judged]
    judged.update(zip(close, map_tasks(judge, close), strict=True))
    top = max(judged.values())[0]
    return {k: max(evidence / top, DISTANCE_SCORE * compact) for k, (evidence, compact) in sorted(judged.items())}


def _peaks(scores: dict[int, float]) -> dict[int, float]:
    values = [0, *scores.values(), 0]
    return {k: value for i, (k, value) in enumerate(scores.items()) if value >= max(values[i], values[i + 2])}


def recommend(scores: dict[int, float], is_shape: bool) -> int:
    """The best level of a shape, which is right or wrong; elsewhere, the middle of the peaks around the best."""
    best = max(scores, key=scores.__getitem__)
    rivals = {k: value for k, value in _peaks(scores).items() if best / 2 <= k <= 2 * best}
    votes = np.cumsum(np.power(list(rivals.values()), PEAK_POWER))
    return best if is_shape else list(rivals)[np.searchsorted(votes, PEAK_QUANTILE * votes[-1])]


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
