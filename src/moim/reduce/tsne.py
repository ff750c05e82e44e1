"""t-SNE: the estimator, the map of a neighbour graph, and a place on that map for new rows."""

import numpy as np

from moim.core.jit import kernel
from moim.core.neighbors import Neighbors
from moim.core.threads import map_blocks
from moim.core.types import Array
from moim.reduce.tsne_affinities import joint_affinities
from moim.reduce.tsne_descent import Schedule, descend

_PLACING_NEIGHBORS = 10  # more cost time as their square and change little
_PLACING_RADIUS = 3.0  # map units: neighbours farther than this from the chosen one hardly count


def map_of_graph(neighbors: Neighbors, start: Array, seed: int = 0) -> Array:
    """An (n, 2) float32 t-SNE map for people to look at, from a neighbour graph and a rough start of any scale."""
    n, k = neighbors.indices.shape
    if n < 2:
        return np.zeros((n, 2), np.float32)
    plane = np.zeros((n, 2))
    plane[:, : start.shape[1]] = start[:, :2]
    plane -= plane.mean(axis=0)
    # Plain t-SNE packs a large map into a disc. Some lasting exaggeration keeps gaps between its groups.
    lasting = float(np.interp(np.log10(n), [3, 4.3], [1, 1.5]))
    schedule = Schedule(steps=200, final_exaggeration=lasting, angle=0.6)
    positions = descend(joint_affinities(neighbors, max(k / 2, 1)), plane / (plane.std() or 1), schedule, seed)[0]
    return np.ascontiguousarray(positions.T)


@kernel
def _place(indices: Array, distances: Array, coordinates: Array, near: Array, out: Array) -> None:
    """Choose the neighbour with the most others around it on the map, then average those. Cost: k² a row.

    Neighbours weigh as their distance to the power -4 (Shepard 1968), so a row close to a fitted one lands close to it.
    """
    k = indices.shape[1]
    sharpness = np.float32(_PLACING_RADIUS**-2)
    one = np.float32(1)
    for row in range(indices.shape[0]):
        for j in range(k):
            ratio = distances[row, 0] / distances[row, j] if distances[row, j] > distances[row, 0] else one
            near[0, j], near[1, j] = coordinates[indices[row, j], 0], coordinates[indices[row, j], 1]
            near[2, j] = ratio * ratio * ratio * ratio
        most = np.float32(0)
        for i in range(k):
            support = shift_x = shift_y = np.float32(0)
            for j in range(k):
                dx, dy = near[0, j] - near[0, i], near[1, j] - near[1, i]
                apart = one + sharpness * (dx * dx + dy * dy)
                weight = near[2, j] / (apart * apart)
                support += weight
                shift_x += weight * dx
                shift_y += weight * dy
            if support > most:
                most = support
                out[row, 0], out[row, 1] = near[0, i] + shift_x / support, near[1, i] + shift_y / support


def place(neighbors_in_fitted: Neighbors, fitted_coordinates: Array) -> Array:
    """Put new rows on a t-SNE map, each by its own neighbours alone.

    A row lands among those of its neighbours that lie together, never between two groups of them. A row at distance 0
    from a fitted one lands on it.
    """
    coordinates = np.array(fitted_coordinates, np.float32, order="C")
    indices, distances = neighbors_in_fitted.indices, neighbors_in_fitted.distances
    placed = coordinates[indices[:, 0]]
    new = np.flatnonzero(distances[:, 0] > 0)

    def block(start: int, stop: int) -> None:
        rows = new[start:stop]
        out = placed[rows]
        near = np.empty((3, _PLACING_NEIGHBORS), np.float32)
        _place(indices[rows, :_PLACING_NEIGHBORS], distances[rows, :_PLACING_NEIGHBORS], coordinates, near, out)
        placed[rows] = out

    map_blocks(block, len(new), 8192)
    return placed
