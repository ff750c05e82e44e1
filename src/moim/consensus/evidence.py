"""How much each vote counts, judged without labels: by how few of the graph's edges it cuts."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from moim.consensus.ballots import one_hot
from moim.consensus.grid import nearness, steps_between
from moim.consensus.members import Vote
from moim.consensus.views import Views
from moim.core.jit import kernel
from moim.core.threads import map_tasks
from moim.core.types import Array

# The weight added to every cut. Less makes more of a gap that no edge crosses, which few rows also leave by chance.
LEAST_CUT = 0.2


@kernel
def _add_edges(starts: Array, tails: Array, weights: Array, labels: Array, cuts: Array, volumes: Array) -> None:
    for i in range(len(labels)):
        cut = volume = 0.0
        for edge in range(starts[i], starts[i + 1]):
            volume += weights[edge]
            cut += weights[edge] * (labels[tails[edge]] != labels[i])
        cuts[labels[i]] += cut
        volumes[labels[i]] += volume


def conductances(affinity: sparse.csr_array, labels: Array, least: float = LEAST_CUT) -> Array:
    """For each cluster, the share of its edges that leave it. Abstentions are no cluster."""
    cuts, volumes = np.zeros((2, labels.max() + 2))
    edges = affinity.indptr.astype(np.int64), affinity.indices.astype(np.int32, copy=False), affinity.data
    _add_edges(*edges, (labels + 1).astype(np.int32), cuts, volumes)
    return (cuts[1:] + least) / (volumes[1:] + least)


def _cost(views: Views, labels: Array) -> float:
    """The mean conductance. Votes that join separate parts of the graph all cut nothing, and the compact one wins."""
    gather = one_hot(labels + 1, views.mass).T
    sums, sizes = (gather @ views.axes).astype(np.float64), np.maximum(gather.sum(axis=1), 1e-9)
    total = np.einsum("ij,ij->i", views.axes, views.axes) @ views.mass
    spread = 1 - (np.square(sums).sum(axis=1) / sizes).sum() / total
    return float(conductances(views.closeness, labels, LEAST_CUT * max(spread, 1e-4)).mean())


def weigh(views: Views, votes: Sequence[Vote]) -> Array:
    """From 0 to 1. Twice the conductance of the best vote of about as many groups counts a quarter.

    One group cuts nothing and says nothing.
    """
    ks = np.array([vote.n_groups for vote in votes])
    costs = np.array(map_tasks(lambda vote: _cost(views, vote.labels), votes))
    best = np.where(steps_between(ks[:, None], ks) <= 1, costs, np.inf).min(axis=1)
    return np.where(ks > 1, (best / costs) ** 2, 1e-9)


def weights_at(weights: Array, ks: Array, k: int) -> Array:
    """The weights of votes with `ks` groups on a level of k."""
    shares = weights * nearness(ks, k)
    return shares / shares.sum()
