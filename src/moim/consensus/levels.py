"""How many groups there are."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from moim.cluster.agglomerative import cut_tree
from moim.cluster.modes import Modes
from moim.consensus.ballots import Ballots
from moim.consensus.evidence import nearness
from moim.consensus.landmarks import draw_landmarks, silhouette, vote_tree
from moim.consensus.members import Vote
from moim.consensus.views import FEW_ROWS, Views
from moim.core.threads import map_tasks
from moim.core.types import Array

MOST_GROUPS = 130
# The step between the granularities at which members vote. Smaller steps cost time and change little.
GRID_STEP = 1.22
# About the prominence that chance gives a density peak; gaps between lesser peaks mean nothing.
CHANCE_PROMINENCE = 0.3
# Another level has at least this many times more, or fewer, groups than the recommended one,
LEVEL_RATIO = 1.5
# and at least this share of its score.
LEVEL_SCORE = 0.4


def most_groups(counts: Array) -> int:
    """The finest level worth a look."""
    return int(min(MOST_GROUPS, len(counts), max(4, 1.2 * counts.sum() ** 0.5)))


def granularities(most: int) -> list[int]:
    """Every number up to 7, then a geometric series."""
    return sorted(k for k in {*range(2, 8), *(round(2 * GRID_STEP**i) for i in range(30))} if k <= most)


def score_levels(views: Views, votes: Sequence[Vote], weights: Array, modes: Sequence[Modes], most: int) -> dict:
    """The evidence for each cut of the tree of all votes."""
    marks = draw_landmarks(views.mass)
    ballots = Ballots.of([vote.labels[marks] for vote in votes], weights)
    tree = vote_tree(1 - ballots.together(), "average")
    sizes = np.array([vote.n_groups for vote in votes])
    spaces = [cdist(Y[marks], Y[marks]).astype(np.float32) for Y in (*views.layouts, views.axes)]

    def one(k):
        labels = cut_tree(tree, k)
        a = ballots.agreement(labels)
        near = nearness(sizes, k)
        f = dict(k=k, labels=labels, sy=silhouette(spaces[0], labels), sy2=silhouette(spaces[1], labels), sx=silhouette(spaces[2], labels),
                 a=a @ ballots.weights, au=a.mean(), an=a @ (weights * near) / (weights @ near), anu=a @ near / near.sum(), h=tree[-k+1,2], h2=tree[-min(k,len(tree)),2])
        for i, m in enumerate(modes):
            p = np.append(m.prominence, 0)
            f[f"e{i}"], f[f"f{i}"] = p[k - 2], p[k - 1]
        return f
    F = map_tasks(one, [k for k in range(2, most + 1) if k <= 60 or k % 4 == 0])
    global LAST
    LAST = F = {key: np.array([f[key] for f in F]) for key in F[0]} | {"marks": marks}
    s = np.maximum(F["sy2"], 1e-3) * np.maximum(F["a"], 1e-3) * (1.01 - F["anu"]) ** -0.13
    if views.is_shape and modes:
        s = np.prod([(np.maximum(F[f"e{i}"], 0) + .3) / (np.maximum(F[f"f{i}"], 0) + .3) for i in range(3)], axis=0) ** (1/3) * (F["h"] + .01) / (F["h2"] + .01)
    return dict(zip(F["k"].tolist(), (s / s.max()).tolist(), strict=True))


def choose_levels(scores: dict[int, float], k: int, n_leaves: int, topics: bool) -> dict[str, int]:
    """The recommended level, with the best peak of the scores on either side. Topics always have both."""
    ks, values = np.array(list(scores)), np.array(list(scores.values()))
    padded = np.pad(values, 1)
    fit = topics | ((values >= padded[:-2]) & (values >= padded[2:]) & (values >= LEVEL_SCORE))
    ratio = 2 * LEVEL_RATIO if topics else LEVEL_RATIO

    def best(name: str, allowed: Array) -> dict[str, int]:
        return {name: int(ks[allowed][values[allowed].argmax()])} if allowed.any() else {}

    finer = fit & (ks >= ratio * k) & (ks <= n_leaves)
    return best("coarse", fit & (ks * ratio <= k)) | {"recommended": k} | best("fine", finer)
