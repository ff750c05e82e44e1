"""The rows that voted, kept so that any row, fitted or new, can be given a group by its nearest ones."""

from dataclasses import dataclass, fields

import numpy as np

from moim.core.neighbors import NeighborIndex, Neighbors
from moim.core.threads import map_blocks
from moim.core.types import Array, State

# More neighbours steady a row's group and blur thin shapes.
VOTERS = 10
# A row is an outlier this many interquartile ranges above the anchors' upper quartile of log strangeness.
FENCE_IQRS = 3.0
# Evenly spaced data has almost no spread of strangeness, which must not make every small step an outlier.
LOWEST_FENCE = 1.2
# Means lie at more even distances from a row than single rows do, so the nearest must count for more.
POOLED_POWER = 10

_TINY = 1e-30


@dataclass(frozen=True)
class Placement:
    """Where rows fall. Strangeness is a row's distance to its anchors over their own spacing: about 1 in a group."""

    leaf: Array
    confidence: Array
    outlier: Array
    strangeness: Array
    neighbors: Neighbors


@dataclass(frozen=True)
class Anchors:
    """Per anchor: its leaf, its group at the recommended level, its confidence and the mean distance to its voters."""

    index: NeighborIndex
    leaf: Array
    group: Array
    confidence: Array
    spacing: Array
    fence: float
    n_pooled: int = 0  # if each anchor is the mean of several rows: how many rows there were

    @classmethod
    def build(cls, X: Array, graph: Neighbors, leaf: Array, group: Array, confidence: Array) -> Anchors:
        spacing: Array = np.zeros(len(X), np.float32)
        fence = LOWEST_FENCE
        if len(X) > 1:
            spacing = graph.distances[:, :VOTERS].mean(axis=1)
            fence = fence_of(spacing, spacing[graph.indices[:, :VOTERS]])
        leaf, group = leaf.astype(np.int32), group.astype(np.int32)
        return cls(NeighborIndex.build(X), leaf, group, confidence.astype(np.float32), spacing, fence)

    def assign(self, X: Array) -> Placement:
        """The nearest anchors vote by a power of inverse distance, so a copy of an anchor gets that anchor's answer."""
        neighbors = self.index.query(X, VOTERS)
        leaf, (confidence, strangeness) = np.empty(len(X), np.int32), np.empty((2, len(X)), np.float32)

        def block(start: int, stop: int) -> None:
            rows = slice(start, stop)
            answers = self._poll(neighbors.indices[rows], neighbors.distances[rows])
            leaf[rows], confidence[rows], strangeness[rows] = answers

        map_blocks(block, len(X), 4096)
        return Placement(leaf, confidence, strangeness > self.fence, strangeness, neighbors)

    def _poll(self, near: Array, distances: Array) -> tuple[Array, Array, Array]:
        power = POOLED_POWER if self.n_pooled else 2
        weights = ((distances[:, :1] + _TINY) / (distances + _TINY)) ** power
        groups, rows = self.group[near], np.arange(len(near))

        winner = np.zeros(len(near), np.intp)
        split = np.flatnonzero((groups != groups[:, :1]).any(axis=1))
        alike = groups[split, :, None] == groups[split, None, :]
        winner[split] = (alike * weights[split, None, :]).sum(axis=2).argmax(axis=1)

        support = weights * (groups == groups[rows, winner, None])
        confidence = (support * self.confidence[near]).sum(axis=1) / weights.sum(axis=1)
        # An anchor finds itself, which says nothing about how far it is from the others.
        reach = np.where(distances[:, 0] == 0, self.spacing[near[:, 0]], distances.mean(axis=1))
        return self.leaf[near[rows, winner]], confidence, _strangeness(reach, self.spacing[near])

    def state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"index": self.index.state()}

    @classmethod
    def from_state(cls, state: State) -> Anchors:
        state = {**state, "index": NeighborIndex.from_state(state["index"])}
        return cls(**state)


def fence_of(reach: Array, spacings: Array) -> float:
    """The strangeness past which a row is an outlier, from the fitted rows' reach and their anchors' spacings."""
    low, high = np.quantile(np.log(_strangeness(reach, spacings) + _TINY), [0.25, 0.75])
    return max(LOWEST_FENCE, float(np.exp(high + FENCE_IQRS * (high - low))))


def _strangeness(reach: Array, spacings: Array) -> Array:
    """A simplified local outlier factor (Breunig et al. 2000)."""
    typical = np.sort(spacings, axis=1)[:, spacings.shape[1] // 2]
    return reach / np.maximum(typical, 1e-6 * reach + _TINY)
