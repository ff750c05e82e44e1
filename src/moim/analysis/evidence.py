"""Why a fit's groups should be believed: the members' scoreboard, the votes between groups, and the PCA view."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from moim.analysis.encoding import Encoder
from moim.analysis.grouping import Grouping
from moim.analysis.options import Options
from moim.consensus.fit import Consensus
from moim.core.types import Array
from moim.features.table import TableEncoder
from moim.metrics.silhouette import silhouette_score
from moim.reduce.pca import PCA
from moim.report.data import Member

# Members are scored against a label on about this many rows; the consensus on all.
_SCORED_ROWS = 20_000
_SILHOUETTE_ROWS = 3_000
_PCA_ROWS = 5_000


@dataclass(frozen=True)
class Fit:
    """What a result knows of its fit and a saved model does not."""

    options: Options
    consensus: Consensus

    def scoreboard(self, grouping: Grouping, leaf: Array, anchor: Array, label: pl.Series | None) -> list[Member]:
        """The consensus, then each member. `leaf`, `anchor` and `label` have a value for each row."""
        anchors, members = self.consensus.anchors, self.consensus.members
        voted = grouping.of_leaf[anchors.leaf][:_SILHOUETTE_ROWS]
        separable = 1 < len(np.unique(voted)) < len(voted)
        silhouette = float(silhouette_score(anchors.index.points[:_SILHOUETTE_ROWS], voted)) if separable else None
        board = [
            Member("consensus", len(grouping.numbers), silhouette),
            *(Member(m.name, int(m.n_groups), *map(_finite, (m.silhouette, m.agreement, m.weight))) for m in members),
        ]
        if label is None or not len(rows := np.flatnonzero(label.is_not_null().to_numpy() & (leaf >= 0))):
            return board
        truth = label.gather(rows).rank("dense").to_numpy()
        some = np.random.default_rng(0).permutation(len(rows))[:_SCORED_ROWS]
        pairs = [(truth, grouping.of_leaf[leaf[rows]]), *((truth[some], m.labels[anchor[rows[some]]]) for m in members)]
        return [
            replace(line, ari=float(adjusted_rand_score(*pair)), ami=float(adjusted_mutual_info_score(*pair)))
            for line, pair in zip(board, pairs, strict=True)
        ]

    def agreement(self, level: str, grouping: Grouping) -> Array:
        """The mean share of votes that join the rows of two groups, in the grouping's order and after its merges."""
        consensus, k = self.consensus, self.consensus.levels[level]
        votes, leaf = consensus.agreement(k), consensus.anchors.leaf
        mix = np.zeros((len(grouping.numbers), len(votes)))
        np.add.at(mix, (grouping.of_leaf[leaf], consensus.tree.cut(k)[leaf]), 1)
        mix /= np.maximum(mix.sum(axis=1, keepdims=True), 1)
        return mix @ votes @ mix.T


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and np.isfinite(value) else None


def principal_plane(matrix: Array, encoder: Encoder, anchors: Array) -> tuple[Array, tuple[float, ...]]:
    """Each matrix row on the first two principal axes, and the share of the variance on each leading axis."""
    plane = np.zeros((len(matrix), 2), np.float32)
    if isinstance(encoder, TableEncoder) and encoder.loadings:
        axes = np.array(list(encoder.loadings.values()), np.float32)
        scores, variance = matrix[:, :2] if encoder.axes is not None else matrix @ axes, encoder.variance
    elif len(anchors) > 2:
        pca = PCA(min(10, *anchors.shape)).fit(anchors[:_PCA_ROWS])
        scores, variance = pca.transform(matrix)[:, :2], tuple(pca.explained_variance_ratio_.tolist())
    else:
        return plane, ()
    plane[:, : scores.shape[1]] = scores
    return plane, variance
