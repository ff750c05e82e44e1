"""A second look at rows that the anchors do not account for: rare groups that a sample missed, and new themes."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from moim.cluster.communities import communities
from moim.consensus.anchors import VOTERS, Anchors, Placement
from moim.consensus.ballots import one_hot
from moim.consensus.fit import SAMPLE_ROWS
from moim.consensus.views import NEIGHBORS, affinity_of
from moim.core.neighbors import NeighborIndex, Neighbors, neighbor_graph
from moim.core.rows import distinct_rows
from moim.core.types import Array

# The most rows that get a second look. It bounds the time, which is then about that of one neighbour graph.
SECOND_LOOK_ROWS = SAMPLE_ROWS

# Fewer rows than this are left as outliers rather than made a group of a sampled fit.
RARE_ROWS = 50
# Of communities. Low enough to keep a rare group whole, and high enough to part it from the tails that touch it.
RESOLUTION = 0.1
# From a rare group's centre to the nearest anchor, in radii. Lower lets in the tails of large groups.
RARE_GAP = 1.4
# With next to nothing else within this many radii, a group may have any shape.
SURE_GAP = 2.2

# Fewer rows than this are chance more often than a theme.
THEME_ROWS = 6
# The contrast of a theme's rows, in radians. Lower makes themes of the fringes of known groups.
CONTRAST = 0.2
# Chance adds to that up to 1 over the root of its size. Comments' neighbours overlap less by chance than a table's.
COMMENT_MARGIN = 0.6
# Among pooled anchors, a theme's comments are this much more like one another than like their anchors, in cosine,
# plus a margin over its size; and this strange. A wider margin misses themes of some fifteen comments.
GAIN, GAIN_MARGIN, STRANGENESS = 0.02, 0.8, 1.11
# The resolution of their communities grows by 1 for this many new comments. Centres this alike are one theme.
_COMMUNITY_ROWS, _SAME_THEME = 300, 0.75
# A row's nearest few count as its own however many anchors are nearer, or a small theme would fall apart.
_CLOSEST = 3
# Added to a count, it keeps the spread of chance even near none and near all.
_ANSCOMBE = 0.375


def stranded_anchors(graph: Neighbors, fence: float) -> Array:
    """Anchors on islands too small to count as groups: all that a sample holds of a rare one."""
    reach = graph.distances[:, -1]
    overreaching = reach > fence * reach[graph.indices[:, -1]]
    pieces = connected_components(_edges(graph.indices[:, :VOTERS]), directed=False)[1]
    return overreaching | (np.bincount(pieces)[pieces] < RARE_ROWS)


def rare_groups(X: Array, anchors: Anchors, stranded: Array, smallest: int = RARE_ROWS) -> list[Array]:
    """The positions in X of each tight group that lies apart from every anchor that is not stranded.

    X holds distinct suspects: strange rows, and those whose nearest anchor is stranded. The tail of a large group is
    far too, but it is densest where it meets the group, whereas a rare group thins out first.
    """
    if len(X) < smallest or stranded.all():
        return []
    edges = _edges(neighbor_graph(X, min(2 * VOTERS, smallest - 1)).indices)
    established = NeighborIndex.build(anchors.index.points[~stranded]) if stranded.any() else anchors.index

    def is_apart(rows: Array) -> bool:
        center = X[rows].mean(axis=0, keepdims=True, dtype=np.float64)
        nearest = established.query(center, 1)
        closest, offsets = nearest.indices[0, 0], X[rows] - center
        radius = max(np.median(np.linalg.norm(offsets, axis=1)), anchors.spacing[~stranded][closest], 1e-30)
        gap = nearest.distances[0, 0] / radius
        others = np.count_nonzero(np.linalg.norm(X - center, axis=1) < SURE_GAP * radius) - len(rows)
        if gap > SURE_GAP and others < np.sqrt(len(rows)):
            return True
        # A bell reaches past two standard deviations, and a slice of a tail stops short.
        towards = offsets @ (established.points[closest] - center[0])
        return bool(gap > RARE_GAP and towards.max() > 2 * towards.std())

    return list(filter(is_apart, _groups_of_size(communities(edges.multiply(edges.T), RESOLUTION), smallest)))


def new_themes(X: Array, placement: Placement, anchors: Anchors, *, comments: bool = False) -> Array:
    """Each row's new theme, from 0, or -1 where the anchors account for it. The rows' order changes nothing."""
    distinct = distinct_rows(X)
    fresh = distinct.first[placement.neighbors.distances[distinct.first, 0] > 0]
    n_fitted = anchors.n_pooled or len(anchors.leaf)
    # With many more new rows than anchors, every row's neighbours would be new.
    sample, rest = np.split(fresh, [min(SECOND_LOOK_ROWS, 2 * n_fitted)])
    themes, near = np.full(len(X), -1), placement.neighbors
    if len(sample) >= THEME_ROWS and anchors.n_pooled:
        themes[sample] = _unlike_anchors(X[sample], near.indices[sample, 0], placement.strangeness[sample], anchors)
    elif len(sample) >= THEME_ROWS:
        to_anchors = Neighbors(near.indices[sample], near.distances[sample])
        themes[sample] = _two_sample_themes(X[sample], to_anchors, anchors.index, comments=comments)
    # A tight group of strange rows is a theme even beside a group that grew, or if the sample holds little of it.
    strays = fresh[placement.strangeness[fresh] > np.sqrt(anchors.fence)]  # the fence itself may run through it
    strays = strays[np.argsort(-placement.strangeness[strays], kind="stable")[:SECOND_LOOK_ROWS]]
    smallest = int(np.clip(VOTERS * len(fresh) / n_fitted, VOTERS, RARE_ROWS))
    for rows in rare_groups(X[strays], anchors, np.zeros(len(anchors.leaf), bool), smallest):
        if themes[strays[rows]].max() < 0:
            themes[strays[rows]] = themes.max() + 1
    rest = rest[themes[rest] < 0]
    if len(rest) and themes.max() >= 0:
        decided = fresh[~np.isin(fresh, rest)]
        nearest = NeighborIndex.build(X[decided]).query(X[rest], 1)
        follows = nearest.distances[:, 0] < near.distances[rest, 0]
        themes[rest[follows]] = themes[decided[nearest.indices[follows, 0]]]
    return themes[distinct.first][distinct.inverse]


def _two_sample_themes(X: Array, to_anchors: Neighbors, index: NeighborIndex, *, comments: bool) -> Array:
    """Number the sets of new rows whose neighbours are new, while those of the anchors beside them are not.

    This is the nearest-neighbour two-sample test (Schilling 1986), made local. In a known group that merely grew, new
    rows and anchors are mixed, so both see the same share of new rows, however high. A theme need not be far away.
    """
    among = neighbor_graph(X, VOTERS)
    is_near = _among_nearest(among.distances, to_anchors.distances)
    contrast = _angle(is_near.sum(axis=1)) - _angle(_seen_by_anchors(X, to_anchors.indices[:, :2], index))
    edges = _edges(among.indices, is_near | (np.arange(is_near.shape[1]) < _CLOSEST))
    edges += edges.T
    candidates = np.flatnonzero((contrast + edges @ contrast) / (1 + edges.sum(axis=1)) > CONTRAST)
    themes = np.full(len(X), -1)
    if len(candidates) < THEME_ROWS:
        return themes

    # Themes are as fine as communities of all the rows would be, however few the candidates.
    resolution = (1 if comments else RESOLUTION) * len(candidates) / (len(X) + len(index.points))
    pieces = communities(edges[candidates][:, candidates], resolution)
    for rows in _groups_of_size(pieces, THEME_ROWS):
        if contrast[candidates[rows]].mean() > CONTRAST + (COMMENT_MARGIN if comments else 1) / np.sqrt(len(rows)):
            themes[candidates[rows]] = themes.max() + 1
    for _ in range(2):  # rows at a theme's edge have less contrast, and join by their closest neighbours
        around = np.where(is_near, themes[among.indices], -1)
        joins = (themes < 0) & ((around == around[:, :1]).sum(axis=1) >= _CLOSEST)
        themes[joins] = around[joins, 0]
    return themes


def _unlike_anchors(X: Array, nearest: Array, strangeness: Array, anchors: Anchors) -> Array:
    """Number the communities of new unit rows that their own mean describes better than the mean of their anchors.

    Pooled anchors cannot take part in a test of neighbours. Each row is left out of both of its means, so a known topic
    gains nothing, however much it grew.
    """
    community = communities(affinity_of(neighbor_graph(X, VOTERS)), max(1, len(X) / _COMMUNITY_ROWS))
    gather, sizes = one_hot(community).T, np.bincount(community)

    def likeness(points: Array) -> Array:
        return gather @ np.einsum("ij,ij->i", X, normalize((gather @ points)[community] - points)) / sizes

    found = np.flatnonzero(
        # At its rate, the fit would have had a neighbourhood of them.
        (sizes >= max(THEME_ROWS, NEIGHBORS * len(X) / anchors.n_pooled))
        & (likeness(X) - likeness(anchors.index.points[nearest]) > GAIN + GAIN_MARGIN / sizes)
        & (gather @ strangeness / sizes > STRANGENESS)
    )
    themes = np.full(len(sizes), -1)
    if len(found):
        centers = normalize((gather @ X)[found])
        themes[found] = connected_components(centers @ centers.T > _SAME_THEME, directed=False)[1]
    return themes[community]


def _seen_by_anchors(X: Array, beside: Array, index: NeighborIndex) -> Array:
    """For each row, how many rows of X the anchors `beside` it have among their nearest, on average."""
    distinct, which = np.unique(beside, return_inverse=True)
    points = index.points[distinct]
    to_new, to_anchors = NeighborIndex.build(X).query(points, VOTERS), index.query(points, VOTERS + 1)
    seen = _among_nearest(to_new.distances, to_anchors.distances[:, 1:]).sum(axis=1)
    return seen[which.reshape(beside.shape)].mean(axis=1)


def _among_nearest(to_new: Array, to_anchors: Array) -> Array:
    """Which of each row's new neighbours are still among its nearest once the anchors compete."""
    rank = np.argsort(np.argsort(np.hstack([to_anchors, to_new]), axis=1, kind="stable"), axis=1)
    return rank[:, to_anchors.shape[1] :] < VOTERS


def _angle(count: Array) -> Array:
    """Anscombe's transform of a count of neighbours, on which chance has the same spread at any share."""
    return np.arcsin(np.sqrt((count + _ANSCOMBE) / (VOTERS + 2 * _ANSCOMBE)))


def _edges(indices: Array, keep: Array | None = None) -> sparse.csr_array:
    """The directed graph from each row to its `indices`, or to those marked in `keep`."""
    rows, ranks = np.nonzero(np.ones(indices.shape, bool) if keep is None else keep)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, indices[rows, ranks])), (len(indices),) * 2)


def _groups_of_size(labels: Array, smallest: int) -> list[Array]:
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) >= smallest)]
