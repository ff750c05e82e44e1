"""Clusters as the peaks of the density, ranked by how many rows stand above the valley next to them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from moim.core.neighbors import Neighbors, edge_matrix
from moim.core.types import Array

# Of two edges that open at the same density the shorter goes first, so a row joins the side that is nearer.
LENGTH_SHARE = 0.2
# Excess mass is divided by this power of the peak's size: at 0 the ripples of a wide plateau outrank a small clump.
SIZE_POWER = 0.25


class Modes:
    """Every level of DBSCAN at once, on the edges of a neighbour graph.

    Rows join along the spanning tree of mutual reachability (Campello et al. 2013). Each join ends the lesser of two
    peaks and is scored by that peak's excess mass (Müller and Sawitzki 1991). Cost: one spanning tree.
    """

    def __init__(self, graph: Neighbors, radii: Array, mass: Array) -> None:
        """`radii` is each row's distance to its neighbours, whose inverse square stands for the density."""
        radii = radii.astype(np.float64) + 1e-6 * (radii.mean() or 1)
        reach = np.maximum(np.maximum(radii[:, None], radii[graph.indices]), graph.distances)
        reach += LENGTH_SHARE * graph.distances
        forest = minimum_spanning_tree(edge_matrix(graph.indices, reach), overwrite=True).tocoo()
        order = np.argsort(forest.data, kind="stable")
        heads, tails = forest.row[order], forest.col[order]
        valleys = np.maximum(np.maximum(radii[heads], radii[tails]), forest.data[order] / (1 + LENGTH_SHARE))

        # Separate parts of the graph join the largest one last, across an empty valley.
        parts = connected_components(forest, directed=False)[1]
        roots = np.unique(parts, return_index=True)[1][np.argsort(-np.bincount(parts), kind="stable")]
        heads, tails = np.append(heads, roots[1:]), np.append(tails, np.full(len(roots) - 1, roots[0]))
        valleys = np.append(valleys, np.full(len(roots) - 1, np.inf))

        scores = _excess_masses(heads, tails, valleys**2, mass * radii**2, mass)
        order = np.argsort(-scores, kind="stable")
        self._heads, self._tails = heads[order], tails[order]
        self.prominence = scores[order]
        """How far the second, third, ... peak stands out."""

    def cut(self, k: int) -> Array:
        """Labels of the k most prominent peaks."""
        n, heads, tails = len(self._heads) + 1, self._heads[k - 1 :], self._tails[k - 1 :]
        return connected_components(sparse.coo_array((np.ones(len(heads)), (heads, tails)), (n, n)), directed=False)[1]


def _excess_masses(heads: Array, tails: Array, valleys: Array, areas: Array, masses: Array) -> Array:
    """Union-find over the joins: a side's excess is its mass, less what its area would hold at the valley's density."""
    parent, area, mass = list(range(len(areas))), areas.tolist(), masses.tolist()
    sides = []
    for a, b in zip(heads.tolist(), tails.tolist(), strict=True):
        while parent[a] != a:
            a = parent[a]
        while parent[b] != b:
            b = parent[b]
        if mass[a] < mass[b]:
            a, b = b, a
        sides.append((mass[a], mass[b], area[a], area[b]))
        parent[b] = a
        mass[a] += mass[b]
        area[a] += area[b]
    sizes, spreads = np.hsplit(np.array(sides), 2)
    return ((sizes - spreads / valleys[:, None]) / sizes**SIZE_POWER).min(axis=1)
