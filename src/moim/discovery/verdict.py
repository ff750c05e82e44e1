"""Whether comments have topics at all, judged against the same words shuffled among them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from moim.core.types import Array
from moim.discovery.candidates import by_chance
from moim.features.text.clauses import ones
from moim.features.text.words import MINOR, SPACED, WEIGHT, Tokens

# More comments, tokens and terms notice fainter topics, and cost time.
_COMMENTS, _TOKENS, _TERMS = 4_000, 200_000, 800
_SHUFFLES = 6
# Text without spaces is shuffled in runs of this many tokens.
_LONGEST_RUN = 8
# A pair of terms counts by how far it is past this many standard deviations.
_NOTABLE = 1.5
# Added to both sides, so that the ratio of two ripples is near 1.
_RIPPLE = 10.0
# The comments must beat the shuffles by this ratio to have topics, and by the second for those to be clear.
_SOME, _CLEAR = 1.2, 3.0
_CLEAR_STABILITY = 0.7


@dataclass(frozen=True)
class Association:
    """How strongly terms keep company in the comments, and in the shuffles."""

    found: float
    reference: float

    def verdict(self, stability: float) -> Literal["clear", "weak", "none"]:
        """`stability` is that of the topic of an average comment."""
        ratio = self.found / self.reference
        return "none" if ratio < _SOME else "clear" if ratio >= _CLEAR and stability >= _CLEAR_STABILITY else "weak"


def measure_association(tokens: Tokens, seed: int) -> Association:
    """Of the first comments, which must be in random order. What stands between two spaces is shuffled as one."""
    tokens = tokens.take(np.arange(min(_COMMENTS, int(np.searchsorted(tokens.bounds[:-1], _TOKENS)))))
    comment, at = tokens.comment, np.arange(len(tokens.ids))
    opens = tokens.flags(SPACED) & (np.diff(tokens.starts, prepend=-1) != 0)
    opens |= np.diff(comment, prepend=-1) > 0
    opens |= (at - np.maximum.accumulate(at * opens)) % _LONGEST_RUN == 0
    term = np.unique([word.term for word in tokens.words], return_inverse=True)[1][tokens.ids]
    # A run counts by its first term: its others would keep that one company in any shuffle.
    content, run = tokens.flags(WEIGHT >= MINOR), np.cumsum(opens) - 1
    content[content] = np.diff(run[content], prepend=-1) > 0
    common = np.argsort(-np.bincount(term[content]), kind="stable")[:_TERMS]
    kept = content & np.isin(term, common)
    if not kept.any():
        return Association(_RIPPLE, _RIPPLE)
    run, column = run[kept], np.unique(term[kept], return_inverse=True)[1]

    def strength(owner: Array) -> float:
        holds = ones(owner[run], column, (len(tokens), int(column.max()) + 1)).sign()
        sizes = holds.sum(axis=0)
        expected = by_chance(sizes, sizes, holds.sum(axis=1))
        excess = 2 * (np.sqrt((holds.T @ holds).toarray() + 0.4) - np.sqrt(expected + 0.4)) - _NOTABLE
        return _RIPPLE + float(np.square(np.triu(excess, 1).clip(0), dtype=float).sum())

    rng = np.random.default_rng(seed)
    shuffled = [strength(rng.permutation(comment[opens])) for _ in range(_SHUFFLES)]
    return Association(strength(comment[opens]), float(np.mean(shuffled)))
