"""Whether a span of a comment praises, complains or does neither."""

from dataclasses import dataclass

import numpy as np

from moim.core.types import Array
from moim.features.text.clauses import NOT, cut
from moim.features.text.encoder import Encoded
from moim.features.text.glossary import polarities

TONES = {-1: "negative", 0: "neutral", 1: "positive"}


@dataclass(frozen=True)
class Tone:
    """Judges clauses by their words."""

    def of(self, comments: Encoded, rows: Array, spans: Array) -> Array:
        """-1, 0 or 1 for `spans` (n, 2) of the cells of these ascending input rows. An empty row has 0."""
        known, clauses = polarities(), cut(comments.tokens, comments.texts, ())
        score = clauses.holds @ np.array([known.get(term, 0) for term in clauses.terms])
        negated = clauses.hits([(NOT,)]).sum(axis=1) > 0
        total = np.append(0, np.cumsum(np.where(negated, np.where(score, -score, -1), score)))
        comment, spans = comments.inverse[rows].astype(np.int64), comments.cleaned_spans(rows, spans)
        starts = (clauses.comment.astype(np.int64) << 32) + clauses.start
        first = np.searchsorted(starts, (comment << 32) + spans[:, 0], "right") - 1
        last = np.searchsorted(starts, (comment << 32) + spans[:, 1])
        return (np.sign(total[last] - total[first]) * (comment >= 0)).astype(np.int8)
