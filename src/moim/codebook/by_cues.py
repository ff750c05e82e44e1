"""Recognises every topic that a comment raises by the words in its clauses."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from moim.codebook.by_anchors import AnchorRecogniser
from moim.codebook.mentions import Mentions
from moim.codebook.recogniser import Recognition
from moim.core.types import Array, State
from moim.features.encoding import Features
from moim.features.text.cues import Cues
from moim.features.text.encoder import Encoded
from moim.features.text.views import unit
from moim.features.text.words import MAJOR, WEIGHT
from moim.reduce.tsne import place

# On the map, what a comment's own words and each further topic count for beside its main topic.
_OWN_WORDS, _FURTHER_TOPIC = 0.8, 0.3
# A comment with no topic and this many nouns says something that the topics miss.
_SUBSTANTIAL = 4


def mentions_of(cues: Cues, comments: Encoded, general: int) -> Mentions:
    """Of the distinct comments, with spans of their cleaned texts. One that holds no cue is the general leaf's."""
    row, leaf, confidence, spans = cues.match(comments.clauses)
    rest = np.flatnonzero(np.bincount(row, minlength=len(comments.texts)) == 0)
    whole = Mentions.of(rest, general, confidence=0, end=[len(comments.texts[each]) for each in rest.tolist()])
    return Mentions.joined([Mentions.of(row, leaf, confidence=confidence, start=spans[:, 0], end=spans[:, 1]), whole])


def drawn_to_topics(matrix: Array, mentions: Mentions, centers: Array) -> Array:
    """The comments' vectors, moved towards the `centers` of the leaves that they mention."""
    weights = np.where(mentions.rank == 0, 1, _FURTHER_TOPIC).astype(np.float32)
    pull = sparse.csr_array((weights, (mentions.row, mentions.group)), (len(matrix), len(centers)))
    return unit(np.float32(_OWN_WORDS) * matrix + pull @ centers)


@dataclass(frozen=True)
class CueRecogniser:
    """The last leaf is the general group's. `atlas` only places comments on the map."""

    KIND: ClassVar[str] = "cues"

    cues: Cues
    centers: Array  # of the leaves
    atlas: AnchorRecogniser

    @property
    def n_leaves(self) -> int:
        return len(self.centers)

    @property
    def width(self) -> int:
        return self.atlas.width

    def recognise(self, features: Features) -> Recognition:
        assert features.encoded is not None
        return self.from_mentions(features, mentions_of(self.cues, features.encoded, self.n_leaves - 1))

    def from_mentions(self, features: Features, mentions: Mentions) -> Recognition:
        assert features.encoded is not None
        comments = features.encoded
        placement = self.atlas.anchors.assign(drawn_to_topics(features.matrix, mentions, self.centers))
        nouns = np.append(0, np.cumsum(comments.tokens.flags(WEIGHT == MAJOR)))
        missed = mentions.per_row(len(comments.texts)) == self.n_leaves - 1
        mentions = mentions.take(features.inverse)
        start, end = comments.source_spans(mentions.row, np.column_stack([mentions.start, mentions.end])).T
        return Recognition(
            replace(mentions, start=start, end=end),
            coordinates=features.spread(place(placement.neighbors, self.atlas.coordinates), np.nan),
            outliers=features.spread(missed & (np.diff(nouns[comments.tokens.bounds]) >= _SUBSTANTIAL), False),
            placement=placement,
        )

    def state(self) -> State:
        return self.atlas.state() | {"cues": self.cues.state(), "centers": self.centers}

    @classmethod
    def from_state(cls, state: State) -> Self:
        found = cls(
            Cues.from_state(state["cues"]), state["centers"].astype(np.float32), AnchorRecogniser.from_state(state)
        )
        fits = found.centers.shape[1:] == (found.width,) and found.cues.leaf.max(initial=-1) < found.n_leaves - 1
        if not fits or np.abs(found.centers).max() > 1.01:
            raise ValueError("the cues do not fit the topics")
        return found
