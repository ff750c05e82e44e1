"""From a table's rows to their mentions. Fitted rows, new rows and a folder's partitions all take this path."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from moim.codebook.by_anchors import AnchorRecogniser
from moim.codebook.by_cues import CueRecogniser
from moim.codebook.by_user import Overlay
from moim.codebook.corpus import Corpus
from moim.codebook.mentions import Mentions
from moim.codebook.recogniser import Recogniser, Recognition
from moim.codebook.rules import Rule, rules_from_state, rules_state
from moim.core.types import State
from moim.features.encoding import Encoder, Features, encode, encoder_from_state
from moim.features.text.encoder import TextEncoder
from moim.features.text.tone import Scores, Tone
from moim.tables.roles import Roles
from moim.tables.table import Table

RECOGNISERS: dict[str, type[Recogniser]] = {kind.KIND: kind for kind in (AnchorRecogniser, CueRecogniser)}


@dataclass(frozen=True)
class Coder:
    """The part of a codebook that needs no names or numbers, and that edits leave alone."""

    roles: Roles
    encoder: Encoder
    recogniser: Recogniser
    tone: Tone = field(default_factory=Tone)
    rules: tuple[Rule, ...] = ()  # of the edits, for a folder's partitions. A result applies them itself, to undo them
    overlay: Overlay | None = None

    @property
    def language(self) -> str:
        """The comments' language, or that of a table's column names."""
        if isinstance(self.encoder, TextEncoder):
            return self.encoder.language
        korean = sum(bool(re.search("[가-힣ᄀ-ᇿ]", name)) for name in self.roles.features)
        return "ko" if 3 * korean >= len(self.roles.features) else "en"

    def code(self, table: Table, vectors: Any = None) -> tuple[Features, Recognition]:
        features = encode(self.roles.typed(table), self.roles, self.encoder, vectors)
        with self.tone.scoring(features.encoded) as scores:
            found = self.finished(features, table, self.recogniser.recognise(features), scores)
        mentions = found.mentions
        if self.rules and (corpus := self.corpus(features)):
            for rule in self.rules:
                mentions = rule.apply(mentions, corpus, self.tone, found.coded)
        return features, replace(found, mentions=mentions)

    def finished(self, features: Features, table: Table, found: Recognition, scores: Scores) -> Recognition:
        """The recogniser's mentions under the overlay, and with tones."""
        found = self.overlay.apply(found, features, table) if self.overlay else found
        return replace(found, mentions=self.toned(features, found.mentions, scores))

    def corpus(self, features: Features) -> Corpus | None:
        if features.encoded is None or features.texts is None or not isinstance(self.encoder, TextEncoder):
            return None
        return Corpus.of(features.encoded, features.texts, self.encoder)

    def toned(self, features: Features, mentions: Mentions, scores: Scores | None = None) -> Mentions:
        """Any mentions of these rows, each with the tone of its span."""
        if features.encoded is None:
            return mentions
        spans = np.column_stack([mentions.start, mentions.end])
        return replace(mentions, tone=self.tone.of(features.encoded, mentions.row, spans, scores))

    def state(self) -> State:
        reading = {"roles": self.roles.state(), "encoder": self.encoder.state()}
        if self.overlay:
            reading["overlay"] = self.overlay.state()
        if len(self.tone.learnt.keys):
            reading["tone"] = self.tone.state()
        return reading | {"recogniser": self.recogniser.KIND} | self.recogniser.state() | rules_state(self.rules)

    @classmethod
    def from_state(cls, state: State) -> Coder:
        roles = Roles.from_state(state["roles"])
        if not all(isinstance(value, str) for column in state["roles"]["columns"] for value in column.values()):
            raise ValueError("a column's description is not text")
        recogniser = RECOGNISERS[state.get("recogniser", AnchorRecogniser.KIND)].from_state(state)
        tone = Tone.from_state(state["tone"]) if "tone" in state else Tone()
        return cls(
            roles,
            encoder_from_state(state["encoder"], roles, recogniser.width),
            recogniser,
            tone,
            rules_from_state(state),
            Overlay.from_state(state["overlay"]) if "overlay" in state else None,
        )
