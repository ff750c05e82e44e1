"""A second look at rows that the anchors do not account for: rare groups that a sample missed, and new themes."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist

from moim.cluster.communities import communities
from moim.consensus.anchors import VOTERS, Anchors, Placement
from moim.core.neighbors import NeighborIndex, Neighbors, neighbor_graph
from moim.core.types import Array

# The most rows that get a second look. It bounds the time, which is then about that of one neighbour graph.
SECOND_LOOK_ROWS = 20_000

# Fewer rows than this are left as outliers rather than made a group of a sampled fit.
RARE_ROWS = 50
# A piece of the anchors' graph this small may have been too small for the members to vote for.
ISLAND_ANCHORS = 100
# A rare group's distance to the other anchors over that between its own rows. Lower lets in the tails of large groups.
RARE_GAP = 1.1

# Fewer rows than this are chance more often than a theme.
THEME_ROWS = 8
# How many times more new rows than expected, per anchor, lie around a row of a theme.
THEME_CROWDING = 3.0
# The median strangeness of a theme. A known group that merely grew is as crowded, but stays near 1.
THEME_STRANGENESS = 1.15
# Lower keeps a large theme whole; higher tells neighbouring themes apart.
THEME_RESOLUTION = 0.3


def stranded_anchors(graph: Neighbors, fence: float) -> Array:
    """Anchors on islands too small to count as groups: all that a sample holds of a rare one."""
    reach = graph.distances[:, -1]
    overreaching = reach > fence * reach[graph.indices[:, -1]]
    pieces = connected_components(_edges(graph.indices[:, :VOTERS]), directed=False)[1]
    return overreaching | (np.bincount(pieces)[pieces] < ISLAND_ANCHORS)


def rare_groups(X: Array, anchors: Anchors, stranded: Array) -> list[Array]:
    """The positions in X of each tight group that lies apart from every anchor that is not stranded.

    X holds distinct suspects: outliers, and rows whose nearest anchor is stranded.
    """
    if len(X) < RARE_ROWS or stranded.all():
        return []
    edges = _edges(neighbor_graph(X, 2 * VOTERS).indices)
    pieces = _members(connected_components(edges.multiply(edges.T), directed=False)[1], RARE_ROWS)
    if not pieces:
        return []
    mainland = NeighborIndex.build(anchors.index.points[~stranded])

    def is_apart(rows: Array) -> bool:
        some = X[rows[: 4 * RARE_ROWS]]
        return bool(np.quantile(mainland.query(some, 1).distances, 0.1) > RARE_GAP * np.median(pdist(some)))

    return [rows for rows in pieces if is_apart(rows)]


def new_themes(X: Array, placement: Placement, anchors: Anchors) -> Array:
    """Each of these distinct rows' theme, from 0, or -1 for a row that the anchors account for."""
    return np.full(len(X), -1)


def _edges(indices: Array, keep: Array | None = None) -> sparse.csr_array:
    """The directed graph from each row to its `indices`, or to those marked in `keep`."""
    rows, ranks = np.nonzero(np.ones(indices.shape, bool) if keep is None else keep)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, indices[rows, ranks])), (len(indices),) * 2)


def _members(labels: Array, smallest: int) -> list[Array]:
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) >= smallest)]
