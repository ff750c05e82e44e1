"""The ways in which members see the rows: as given, as a weighted graph, and as layouts of that graph."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from moim.consensus.policy import Policy
from moim.core.neighbors import Neighbors, edge_matrix, neighbor_graph
from moim.core.threads import map_tasks
from moim.core.types import Array
from moim.reduce.layout import graph_layout
from moim.reduce.pca import PCA

NEIGHBORS = 30
# Principal axes that the layouts start from.
AXES = 20
# Up to this many rows every row is a neighbour of most others, so the graph says less than the rows themselves.
FEW_ROWS = 30
# With this many directions or fewer there are enough rows to measure density, and shapes can be told by its valleys.
SHAPE_DIMENSIONS = 3
SHAPE_VARIANCE = 0.99


@dataclass(frozen=True)
class Views:
    """`X` is centred and of unit scale; `mass` is the weight of each row; `axes` are X's first principal scores."""

    X: Array
    mass: Array
    axes: Array
    graph: Neighbors
    unit: float  # the graph's distances over X's
    affinities: tuple[sparse.csr_array, ...]
    layouts: tuple[Array, ...]
    dimensions: int  # how many axes hold nearly all the variance
    policy: Policy

    @property
    def is_shape(self) -> bool:
        return self.dimensions <= SHAPE_DIMENSIONS and self.policy.seeks_shapes


def rank_weighted(graph: Neighbors, k: int, decay: float) -> sparse.csr_array:
    """Directed edges to the k nearest, fading by e every `decay` ranks. Ranks make dense and sparse regions alike."""
    indices = graph.indices[:, :k]
    n, k = indices.shape
    return edge_matrix(indices, np.exp(-np.arange(k, dtype=np.float32) / np.float32(min(decay, n / 4))))


def union_affinity(graph: Neighbors, k: int = 15, decay: float = 4.0) -> sparse.csr_array:
    """Rows are joined if either counts the other as near."""
    edges = rank_weighted(graph, k, decay)
    return edges + edges.T - edges * edges.T


def _mutual_affinity(graph: Neighbors) -> sparse.csr_array:
    """Rows are joined if each counts the other as near, which disarms hubs. A few weak edges keep stragglers on."""
    edges = rank_weighted(graph, NEIGHBORS, 12.0)
    mutual = edges * edges.T + 0.2 * union_affinity(graph, 4, 2.0)
    return _rescaled(mutual, np.sqrt(5 / mutual.sum(axis=1))).minimum(1)


def _rescaled(affinity: sparse.csr_array, factors: Array) -> sparse.csr_array:
    scale = sparse.diags_array(factors.astype(np.float32))
    return sparse.csr_array(scale @ affinity @ scale)


def standardised(X: Array) -> tuple[Array, float]:
    """X centred and divided by its overall spread, as float32, and that spread."""
    centred = X - X.mean(axis=0, dtype=np.float64)
    unit = float(np.sqrt(np.square(centred).sum(axis=1).mean())) or 1.0
    return np.ascontiguousarray(centred / unit, np.float32), unit


def build_views(X: Array, mass: Array, policy: Policy, seed: int) -> Views:
    """Every view of two or more distinct rows."""
    X, unit = standardised(X)
    graph = neighbor_graph(X, NEIGHBORS)
    if policy.smoothing_neighbors and len(X) > FEW_ROWS:
        X = X + rank_weighted(graph, min(policy.smoothing_neighbors, len(X) // 20), np.inf) @ X
        X = standardised(X / (np.linalg.norm(X, axis=1, keepdims=True) + 1e-12))[0]
    pca = PCA(min(*X.shape, AXES))
    axes = np.ascontiguousarray(pca.fit_transform(X))
    dimensions = 1 + int(np.searchsorted(np.cumsum(pca.explained_variance_ratio_), SHAPE_VARIANCE))

    def lay_out(mutual: bool) -> tuple[sparse.csr_array, Array]:
        affinity = _mutual_affinity(graph) if mutual else union_affinity(graph)
        if np.ptp(mass):
            affinity = _rescaled(affinity, np.sqrt(mass / mass.mean()))
        return affinity, X if len(X) <= FEW_ROWS else graph_layout(affinity, axes, 2 * seed + mutual)

    affinities, layouts = zip(*map_tasks(lay_out, (False, True)), strict=True)
    return Views(
        X=X,
        mass=mass,
        axes=axes,
        graph=graph,
        unit=unit,
        affinities=affinities,
        layouts=layouts,
        dimensions=dimensions,
        policy=policy,
    )
