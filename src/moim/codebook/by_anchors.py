"""Recognises a row's group by its nearest anchors, and a comment's second topic by what the first leaves over."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from moim.codebook.mentions import Mentions
from moim.codebook.recogniser import Recognition
from moim.codebook.second import Centers, second_topics, topic_centers
from moim.codebook.topics import LEVELS
from moim.consensus.anchors import Anchors, Placement
from moim.consensus.ballots import one_hot
from moim.consensus.novelty import new_themes
from moim.core.types import Array, State
from moim.features.encoding import Features
from moim.features.text.views import unit
from moim.reduce.tsne import place


@dataclass(frozen=True)
class AnchorRecogniser:
    """`cuts` give each leaf's topic at each level, as fitted: what counts as a second topic depends on the level."""

    KIND: ClassVar[str] = "anchors"

    anchors: Anchors
    coordinates: Array  # of the anchors
    cuts: Mapping[str, Array]

    @property
    def n_leaves(self) -> int:
        return len(self.cuts["recommended"])

    @property
    def width(self) -> int:
        return int(self.anchors.index.points.shape[1])

    def recognise(self, features: Features) -> Recognition:
        return self.from_placement(features, self.anchors.assign(features.matrix), self.cuts)

    def from_placement(self, features: Features, placement: Placement, levels: Iterable[str] = ()) -> Recognition:
        """Comments get their second topics at these `levels`."""
        rows = np.arange(len(features.matrix))
        mentions = Mentions.of(rows, placement.leaf, confidence=np.clip(placement.confidence, 0, 1))
        if features.encoded is None:
            mentions = replace(mentions, row=features.first.astype(np.int32))
        else:
            seconds = (self._second(features.matrix, placement.leaf, level) for level in levels)
            mentions = Mentions.joined([mentions, *seconds]).take(features.inverse)
            lengths = np.array([[0, len(text)] for text in features.encoded.texts], np.int32).reshape(-1, 2)
            start, end = features.encoded.source_spans(mentions.row, lengths[features.inverse[mentions.row]]).T
            mentions = replace(mentions, start=start, end=end)
        return Recognition(
            mentions,
            coordinates=features.spread(place(placement.neighbors, self.coordinates), np.nan),
            outliers=features.spread(placement.outlier, False),
            nearest=features.spread(placement.neighbors.indices[:, 0], -1),
            placement=placement,
        )

    def _second(self, matrix: Array, leaf: Array, level: str) -> Mentions:
        """The mention holds at this level only. Its leaf is the nearest of the topic's, which a split goes by."""
        topic, gain = second_topics(matrix, self.cuts[level][leaf], self._centers[level])
        rows = np.flatnonzero(topic >= 0)
        closeness = np.where(self.cuts[level] == topic[rows, None], matrix[rows] @ self._leaf_directions.T, -np.inf)
        return Mentions.of(rows, closeness.argmax(axis=1), confidence=gain[rows], level=LEVELS.index(level))

    @cached_property
    def _leaf_directions(self) -> Array:
        return unit(one_hot(self.anchors.leaf, width=self.n_leaves).T @ self.anchors.index.points)

    @cached_property
    def _centers(self) -> dict[str, Centers]:
        points, leaf = self.anchors.index.points, self.anchors.leaf
        return {level: topic_centers(points, cut[leaf], cut.max() + 1) for level, cut in self.cuts.items()}

    def new_themes(self, features: Features, recognition: Recognition) -> Array:
        """For each row of the matrix: its theme, from 0, or -1 if the anchors account for it."""
        assert recognition.placement is not None
        return new_themes(features.matrix, recognition.placement, self.anchors, comments=features.texts is not None)

    def state(self) -> State:
        return {"anchors": self.anchors.state(), "anchor_coordinates": self.coordinates, "cuts": dict(self.cuts)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        cuts = state.get("cuts") or {key: level["group_of_leaf"] for key, level in state["levels"].items()}
        cuts = {level: cuts[level].astype(np.intp, casting="safe") for level in LEVELS if level in cuts}
        recogniser = cls(Anchors.from_state(state["anchors"]), state["anchor_coordinates"].astype(np.float32), cuts)
        recogniser._check()
        return recogniser

    def _check(self) -> None:
        """Compiled loops trust their indices."""
        anchors, count = self.anchors, len(self.anchors.index.points)
        per_anchor = (anchors.leaf, anchors.group, anchors.confidence, anchors.spacing)
        sound = (
            all(values.shape == (count,) and np.isfinite(values).all() for values in per_anchor)
            and self.coordinates.shape == (count, 2)
            and np.isfinite(self.coordinates).all()
            and anchors.leaf.dtype.kind == "i"
            and 0 <= anchors.leaf.min() <= anchors.leaf.max() < self.n_leaves
            and anchors.fence > 0 <= anchors.n_pooled
            and all(cut.shape == (self.n_leaves,) for cut in self.cuts.values())
            and all(cut.min() == 0 and cut.max() + 1 == len(np.unique(cut)) for cut in self.cuts.values())
        )
        if not sound:
            raise ValueError("the anchors' parts do not fit together")
