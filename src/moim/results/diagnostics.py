"""Why a fit's groups should be believed, as plain arrays, and the scoreboard and heat map that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from moim.codebook.topics import Grouping
from moim.core.types import Array, State
from moim.metrics.silhouette import silhouette_score
from moim.report.data import Score

# Members are scored against a label on about this many rows; the consensus on all.
_SCORED_ROWS = 20_000
SILHOUETTE_ROWS = 3_000


@dataclass(frozen=True, kw_only=True)
class Votes:
    """How the members of a consensus grouped its anchors."""

    members: Sequence[Score]
    labels: Sequence[Array]  # each member's group for each anchor
    leaf: Array  # of each anchor
    points: Array  # the first SILHOUETTE_ROWS anchors
    cuts: Mapping[str, Array]  # by level: each leaf's row and column in `agreement`
    agreement: Mapping[str, Array]  # by level: the mean share of votes that join the rows of two groups

    def silhouette(self, grouping: Grouping) -> float | None:
        labels = grouping.of_leaf[self.leaf[: len(self.points)]]
        return float(silhouette_score(self.points, labels)) if 1 < len(np.unique(labels)) < len(labels) else None

    def between(self, level: str, grouping: Grouping) -> Array:
        """`agreement` in the grouping's order and after its merges."""
        mix = np.zeros((len(grouping), len(self.agreement[level])))
        np.add.at(mix, (grouping.of_leaf[self.leaf], self.cuts[level][self.leaf]), 1)
        mix /= np.maximum(mix.sum(axis=1, keepdims=True), 1)
        return mix @ self.agreement[level] @ mix.T


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """What a result knows of its fit and a saved model does not."""

    structure: float
    reference: float  # `structure` on data without groups
    scores: Mapping[int, float] = field(default_factory=dict)  # of each number of groups
    votes: Votes | None = None
    quality: Sequence[float | None] = ()  # of each leaf that is a user's code: kappa on held-back coded comments
    code_next: Sequence[int] = ()  # the rows most worth coding

    def quality_in(self, grouping: Grouping) -> list[float | None]:
        """Of each topic that is still just one of the user's codes."""
        leaves = (np.flatnonzero(grouping.of_leaf == i) for i in range(len(grouping)))
        return [self.quality[own[0]] if len(own) == 1 and own[0] < len(self.quality) else None for own in leaves]

    def scoreboard(
        self, grouping: Grouping, main: Array, nearest: Array | None, label: pl.Series | None
    ) -> list[Score]:
        """The consensus, then each member. Each row has a `main` group, a `nearest` anchor and a `label`."""
        votes = self.votes
        board = [Score("consensus", len(grouping), votes.silhouette(grouping) if votes else None)]
        board += votes.members if votes else ()
        if label is None or not len(rows := np.flatnonzero(label.is_not_null().to_numpy() & (main >= 0))):
            return board
        truth = label.gather(rows).rank("dense").to_numpy()
        some = np.random.default_rng(0).permutation(len(rows))[:_SCORED_ROWS]
        pairs = [(truth, main[rows])]
        if votes and nearest is not None:
            pairs += [(truth[some], labels[nearest[rows[some]]]) for labels in votes.labels]
        scored = [
            replace(line, ari=float(adjusted_rand_score(*pair)), ami=float(adjusted_mutual_info_score(*pair)))
            for line, pair in zip(board, pairs, strict=False)
        ]
        return scored + board[len(scored) :]

    def state(self) -> State:
        return asdict(self) | {"scores": list(self.scores.items())}

    @classmethod
    def from_state(cls, state: State) -> "Diagnostics":
        if votes := state["votes"]:
            votes = Votes(**votes | {"members": [Score(**member) for member in votes["members"]]})
        fields: State = state | {"scores": dict(state["scores"]), "votes": votes}
        return cls(**fields)
