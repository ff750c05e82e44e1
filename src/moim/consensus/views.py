"""The ways in which members see the rows: as points, as a weighted graph, and as a layout of that graph."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian

from moim.consensus.policy import Policy
from moim.core.neighbors import Neighbors, edge_matrix, neighbor_graph
from moim.core.types import Array
from moim.reduce.layout import graph_layout
from moim.reduce.pca import PCA

NEIGHBORS = 20
# Edges fade by e this many times from the nearest neighbour to the last. Faster sees thin shapes, and more ripples.
FADE = 5
# The edges that weigh a vote fade with the distance to this neighbour. A farther one misses thin shapes.
TIGHT = 3
# Principal axes in which compactness is measured, and from which the layout starts.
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
    given_graph: Neighbors  # by the distances of the rows as they were given
    affinity: sparse.csr_array
    closeness: sparse.csr_array
    layout: Array
    dimensions: int  # how many axes hold nearly all the variance
    policy: Policy

    @property
    def is_shape(self) -> bool:
        return self.dimensions <= SHAPE_DIMENSIONS and not self.policy.smooths


def affinity_of(graph: Neighbors) -> sparse.csr_array:
    """Rows are joined if either counts the other as near. Weights by rank make dense and sparse regions alike."""
    edges = edge_matrix(graph.indices, np.exp(-np.linspace(0, FADE, graph.indices.shape[1], False, dtype=np.float32)))
    return edges + edges.T - edges * edges.T


def closeness_of(graph: Neighbors, reach: int) -> sparse.csr_array:
    """A Gaussian of the distance, in units of each end's own spacing (Zelnik-Manor and Perona 2004)."""
    spacing = graph.distances[:, :reach].max(axis=1) + np.float32(1e-6)
    edges = edge_matrix(graph.indices, np.exp(-np.square(graph.distances) / spacing[graph.indices] / spacing[:, None]))
    return edges.maximum(edges.T)


def standardised(X: Array) -> tuple[Array, float]:
    """X centred and divided by its overall spread, as float32, and that spread."""
    centred = X - X.mean(axis=0, dtype=np.float64)
    unit = float(np.sqrt(np.square(centred).sum(axis=1).mean())) or 1.0
    return np.ascontiguousarray(centred / unit, np.float32), unit


def whitened(X: Array, graph: Neighbors) -> Array:
    """X in units of how neighbours differ. They mostly share a group, so what varies within groups counts less.

    Their covariance is shrunk halfway to a sphere, or directions that hold only noise would be magnified.
    """
    X = X.astype(np.float64)
    variances, axes = np.linalg.eigh(X.T @ (laplacian(affinity_of(graph).astype(np.float64)) @ X))
    return standardised(X @ (axes / np.sqrt(variances + (variances.mean() or 1))))[0]


def _smoothed(X: Array, graph: Neighbors) -> Array:
    """Each row's direction averaged with its neighbours', of which a small sample can spare fewer."""
    near = graph.indices[:, : len(X) // NEIGHBORS]
    X = X + edge_matrix(near, np.ones(near.shape[1], np.float32)) @ X
    return standardised(X / (np.linalg.norm(X, axis=1, keepdims=True) + 1e-12))[0]


def build_views(X: Array, mass: Array, policy: Policy, seed: int) -> Views:
    """Every view of two or more distinct rows."""
    X, unit = standardised(X)
    graph = neighbor_graph(X, NEIGHBORS)
    given_graph = Neighbors(graph.indices, graph.distances * np.float32(unit))
    if len(X) > FEW_ROWS and policy.smooths:
        X = _smoothed(X, graph)
    elif len(X) > FEW_ROWS and X.shape[1] > SHAPE_DIMENSIONS:
        graph = neighbor_graph(X := whitened(X, graph), NEIGHBORS)
    pca = PCA(min(*X.shape, AXES))
    axes = np.ascontiguousarray(pca.fit_transform(X))
    scale = sparse.diags_array(np.sqrt(mass / mass.mean()).astype(np.float32))
    affinity = sparse.csr_array(scale @ affinity_of(graph) @ scale)
    return Views(
        X=X,
        mass=mass,
        axes=axes,
        graph=graph,
        given_graph=given_graph,
        affinity=affinity,
        closeness=sparse.csr_array(scale @ closeness_of(graph, TIGHT) @ scale),
        layout=X if len(X) <= FEW_ROWS else graph_layout(affinity, axes, seed),
        dimensions=1 + int(np.searchsorted(np.cumsum(pca.explained_variance_ratio_), SHAPE_VARIANCE)),
        policy=policy,
    )
