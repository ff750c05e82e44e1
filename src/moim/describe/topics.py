"""What each topic of comments is: its name, its keywords, and comments to read."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from moim.core.types import Array
from moim.describe.facts import Description
from moim.describe.names import keywords, name_topics
from moim.describe.phrases import SAMPLE, count_phrases, direction
from moim.features.text.phrases import Phrase

N_TYPICAL, N_BORDERLINE = 5, 3
# Comments that share more of their words than this are copies of one another.
_MOST_OVERLAP = 0.5
_CANDIDATES = 150
# Topics that have names already need only keywords: this many comments show those of a level, within bounds for each.
_KEYWORD_SAMPLE, _FEWEST, _MOST = 16_000, 100, 200
# A comment with this many distinct pairs of letters says enough to be an example. More prefers longer ones.
_VARIED = 20


class Comments(Protocol):
    """Distinct comments in a shuffled order, with their unit vectors."""

    @property
    def texts(self) -> Sequence[str]: ...

    @property
    def matrix(self) -> Array: ...

    def phrases(self, row: int) -> Sequence[Phrase]: ...


def describe_topics(
    comments: Comments,
    labels: Array,
    confidence: Array,
    n_topics: int,
    *,
    taken: Collection[str] = (),
    named: bool = False,
) -> list[Description]:
    """Describe topics 0 to `n_topics` - 1. Comments labelled -1 serve only as contrast; no name is one of `taken`.

    Each distinct comment counts once, so repeating one does not put its words into a name. Examples are rows of the
    comments' matrix. Less is read of topics that are `named` already.
    """
    order = np.argsort(labels, kind="stable")
    size = min(max(_KEYWORD_SAMPLE // n_topics, _FEWEST), _MOST) if named else SAMPLE
    rest, *members = np.split(order, np.searchsorted(labels[order], np.arange(n_topics)))
    # Several samples of the contrast, which may be far larger than any topic.
    usages = count_phrases(comments.phrases, comments.matrix, [*members, *np.array_split(rest, 4)], size)[:n_topics]
    names = name_topics(usages, taken, comments.texts[:SAMPLE])
    topics = []
    for name, usage, rows in zip(names, usages, members, strict=True):
        sample = rows[:size]
        closeness = comments.matrix[sample] @ direction(comments.matrix[sample])
        merit = closeness * (0.5 + confidence[sample]) * _readability([comments.texts[row] for row in sample])
        typical = _varied(comments, sample[np.argsort(-merit, kind="stable")], N_TYPICAL)
        doubtful = sample[np.lexsort((closeness, confidence[sample]))]
        borderline = _varied(comments, doubtful[~np.isin(doubtful, typical)], N_BORDERLINE)
        topics.append(Description(name, keywords(usage), typical=typical, borderline=borderline))
    return topics


def _readability(texts: Sequence[str]) -> Array:
    """Up to 1 for a comment long enough to say something and short enough to read at a glance."""
    lengths = np.array([len(text) for text in texts])
    variety = np.array(list(map(_variety, texts)))
    return np.asarray(np.minimum(np.minimum(variety / _VARIED, 160 / lengths), 1) ** 0.3)


def _variety(text: str) -> int:
    """One more than its distinct pairs of letters, so that padding with !!!! adds none. Most have enough early on."""
    early = len(set(pairwise(text[: _VARIED + 6]))) + 1
    return early if early >= _VARIED else len(set(pairwise(text[:200]))) + 1


def _varied(comments: Comments, rows: Array, count: int) -> tuple[int, ...]:
    """The first `count` of `rows` that are not copies of an earlier one."""
    chosen: dict[int, set[str]] = {}
    for row in rows[:_CANDIDATES].tolist():
        words = {term for phrase in comments.phrases(row) for term in phrase.terms} or {comments.texts[row]}
        if all(len(words & other) <= _MOST_OVERLAP * len(words | other) for other in chosen.values()):
            chosen[row] = words
        if len(chosen) == count:
            break
    return tuple(chosen)
