"""Why a fit's groups should be believed, as plain arrays, and the scoreboard and heat map that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import zip_longest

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

    def members(self, nearest: Array | None, label: pl.Series | None, grouped: Array) -> Sequence[Score]:
        """The same at every level. Each row has a `nearest` anchor and a `label`, and is `grouped` or not."""
        if not self.votes or not self.votes.labels or nearest is None:
            return self.votes.members if self.votes else ()
        return [
            _scored(member, label, labels[nearest], grouped, most=_SCORED_ROWS)
            for member, labels in zip(self.votes.members, self.votes.labels, strict=True)
        ]

    def scoreboard(
        self, level: str, grouping: Grouping, main: Array, label: pl.Series | None, members: Sequence[Score]
    ) -> list[Score]:
        """The consensus, then each of `members`, with its agreement at this level. Each row has a `main` group."""
        votes = self.votes
        if votes and level != "recommended":
            cut = grouping.of_leaf[votes.leaf]
            agreement = [float(adjusted_rand_score(cut, labels)) for labels in votes.labels]  # words' are not kept
            members = [replace(member, agreement=each) for member, each in zip_longest(members, agreement)]
        consensus = Score("consensus", len(grouping), votes.silhouette(grouping) if votes else None)
        return [_scored(consensus, label, main, main >= 0), *members]

    def state(self) -> State:
        return asdict(self) | {"scores": list(self.scores.items())}

    @classmethod
    def from_state(cls, state: State) -> Diagnostics:
        if votes := state["votes"]:
            votes = Votes(**votes | {"members": [Score(**member) for member in votes["members"]]})
        fields: State = state | {"scores": dict(state["scores"]), "votes": votes}
        return cls(**fields)


def _scored(line: Score, label: pl.Series | None, groups: Array, grouped: Array, most: int | None = None) -> Score:
    """Against the label, on at `most` so many of the rows that have both."""
    if label is None or not len(rows := np.flatnonzero(label.is_not_null().to_numpy() & grouped)):
        return line
    rows = rows if most is None else rows[np.random.default_rng(0).permutation(len(rows))[:most]]
    pair = label.gather(rows).rank("dense").to_numpy(), groups[rows]
    return replace(line, ari=float(adjusted_rand_score(*pair)), ami=float(adjusted_mutual_info_score(*pair)))
