"""How much each vote counts, judged without labels: by how few of the graph's edges it cuts."""

from collections.abc import Sequence

import numpy as np

from moim.consensus.ballots import one_hot
from moim.consensus.members import Vote
from moim.consensus.views import Views
from moim.core.jit import kernel
from moim.core.threads import map_tasks
from moim.core.types import Array

# Edges fade by e every so many ranks. The tight scale sees thin shapes and the loose one sees valleys through noise.
DECAYS = (1.0, 10.0)
# Edge weight added to every cluster's cut, so that a large clean cluster counts for more than a tiny clean one.
PRIOR_CUTS = (0.05, 0.5)
# Votes that join separate parts of the graph all cut nothing; this much regard for compactness tells them apart.
SPREAD_POWER = 0.25
# Finer votes must cut more. A vote is compared with a coarser one as if the cut grew with this power of their ratio.
GRANULARITY_SLOPE = 4.0
# Votes whose number of groups is off by this much, in logarithm, count 1/e towards a level.
LEVEL_WIDTH = 0.15


@kernel
def _count_cuts(near: Array, labels: Array, mass: Array, tight: Array, loose: Array, cuts: Array) -> None:
    """Add every edge that leaves a cluster to both its ends' totals. Row 0 of `cuts` is for abstentions."""
    for i in range(len(near)):
        own = labels[i] + 1
        for rank in range(near.shape[1]):
            j = near[i, rank]
            other = labels[j] + 1
            if own != other:
                weight = np.sqrt(mass[i] * mass[j])
                cuts[own, 0] += weight * tight[rank]
                cuts[own, 1] += weight * loose[rank]
                cuts[other, 0] += weight * tight[rank]
                cuts[other, 1] += weight * loose[rank]


def cut_shares(views: Views, labels: Array) -> Array:
    """Clusters by the two scales: the share of the cluster's edges that leave it, its conductance."""
    near, mass = views.graph.indices, views.mass / views.mass.mean()
    fades = np.exp(-np.arange(near.shape[1]) / np.minimum(DECAYS, len(near) / 8)[:, None])
    cuts = np.zeros((labels.max() + 2, 2))
    _count_cuts(near, labels.astype(np.int32), mass, fades[0], fades[1], cuts)
    return (cuts[1:] + PRIOR_CUTS) / (2 * np.bincount(labels + 1, mass)[1:, None] * fades.sum(axis=1))


def _cost(views: Views, labels: Array) -> float:
    """The logarithm of the mean conductance, with a little of the spread that is left within the clusters."""
    gather = one_hot(labels + 1, views.mass).T
    sums, sizes = (gather @ views.axes).astype(np.float64), np.maximum(gather.sum(axis=1), 1e-9)
    total = np.einsum("ij,ij->i", views.axes, views.axes) @ views.mass
    spread = 1 - (np.square(sums).sum(axis=1) / sizes).sum() / total
    cuts = cut_shares(views, labels)
    conductance = (np.sqrt(cuts.prod(axis=1)) if views.policy.counts_tight_cuts else cuts[:, 1]).mean()
    return float(np.log(conductance) + SPREAD_POWER * np.log(max(spread, 1e-4)))


def weigh(views: Views, votes: Sequence[Vote]) -> Array:
    """From 0 to 1: each vote against the best of about its granularity. One group cuts nothing and says nothing."""
    log_ks = np.log([vote.n_groups for vote in votes])
    costs = np.array(map_tasks(lambda vote: _cost(views, vote.labels), votes))
    costs[log_ks == 0] = costs.max() + 10
    best = (costs + GRANULARITY_SLOPE * np.abs(log_ks[:, None] - log_ks)).min(axis=1)
    return np.exp(views.policy.sharpness * (best - costs))


def nearness(ks: Array, k: int) -> Array:
    """How much votes with `ks` groups have to say about a level of k. The nearest count in full."""
    distances = np.square(np.log(ks / k) / LEVEL_WIDTH)
    return np.exp(distances.min() - distances)


def weights_at(weights: Array, ks: Array, k: int) -> Array:
    """The weights of votes on a level of k. A cleaner level next to it does not drown it out."""
    alike = np.abs(np.log(ks[:, None] / ks)) < LEVEL_WIDTH
    shares = weights / (alike * weights).max(axis=1) * nearness(ks, k)
    return shares / shares.sum()
