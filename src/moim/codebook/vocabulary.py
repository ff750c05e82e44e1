"""How common each word was in a fit, and the new themes that words which have become far commoner raise."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from moim.consensus.novelty import THEME_ROWS
from moim.core.types import Array, State
from moim.features.text.clauses import ones
from moim.features.text.glossary import glossary
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.words import MINOR, Tokens, term_of

# A word surges if it is this many times commoner than its topics' growth explains, beyond this chance of any false one.
_SURGE, _FALSE_ALARMS = 2.5, 0.05
# Surging words are one theme if this share of the rarer one's comments hold both.
_SAME_THEME = 0.3


def _holders(tokens: Tokens, language: str) -> tuple[Array, sparse.csr_array]:
    """The ascending hashes of the terms that could name a subject, and which comments hold each."""
    general = glossary(language).general
    hashes = [
        crc32(word.term.encode()) if word.weight >= MINOR and general.isdisjoint((word.term, term_of(word.term))) else 0
        for word in tokens.words
    ]
    words = np.flatnonzero(hashes)
    keys, column = np.unique(np.array(hashes, np.int64)[words], return_inverse=True)
    return keys, (tokens.counts @ ones(words, column, (len(hashes), len(keys)))).sign()


@dataclass(frozen=True)
class Surges:
    """The hashes of words that have become far commoner, and the theme of each."""

    keys: Array
    theme: Array

    def themes(self, tokens: Tokens, language: str) -> Array:
        """Each comment's theme: the one of which it holds the most words, or -1."""
        keys, holders = _holders(tokens, language)
        _, held, listed = np.intersect1d(keys, self.keys, return_indices=True)
        votes = (holders @ ones(held, self.theme[listed], (len(keys), self.theme.max(initial=0) + 1))).toarray()
        return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)


@dataclass(frozen=True)
class Vocabulary:
    """Of `total` distinct fitted comments, how many held each term. Terms that few held are left out."""

    keys: Array
    counts: Array
    total: int

    @classmethod
    def of(cls, tokens: Tokens, language: str) -> Vocabulary:
        keys, holders = _holders(tokens, language)
        counts = holders.sum(axis=0).astype(np.int64)
        return cls(keys[counts >= SHARED_BY], counts[counts >= SHARED_BY], len(tokens))

    def surges(self, tokens: Tokens, language: str, *, raised: sparse.csr_array, shares_before: Array) -> Surges:
        """The words of the themes among new comments. `raised` is those comments by the known topics.

        A word that merely came along with a growing topic is no theme, nor is the word that a topic mostly goes by.
        """
        keys, holders = _holders(tokens, language)
        common = np.flatnonzero(holders.sum(axis=0) >= THEME_ROWS)
        keys, holders = keys[common], holders[:, common]
        now, before = holders.sum(axis=0).astype(int), np.full(len(keys), SHARED_BY // 2)
        known = np.isin(keys, self.keys)
        before[known] = self.counts[np.searchsorted(self.keys, keys[known])]

        within = (holders.T @ raised).toarray()
        part, expected = within / now[:, None], shares_before * len(tokens)
        rest = np.maximum(expected - part * before[:, None] * len(tokens) / self.total, 0)
        growth = np.max(part * (raised.sum(axis=0) - within + 1) / (rest + 1), axis=1, initial=1)
        heads = ((part > 0.9) & (rest < expected / 2)).any(axis=1)
        odds = growth * len(tokens) / self.total
        chance = special.bdtrc(now - 1, now + before, odds / (1 + odds))
        surging = np.flatnonzero(~heads & (now >= _SURGE * odds * before) & (chance * len(keys) < _FALSE_ALARMS))
        if not len(surging):
            return Surges(keys[:0], keys[:0])

        holders, now = holders[:, surging], now[surging]
        joined = (holders.T @ holders).toarray() >= _SAME_THEME * np.minimum.outer(now, now)
        return Surges(keys[surging], connected_components(joined, directed=False)[1])

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Vocabulary:
        keys, counts = (state[name].astype(np.int64, casting="safe") for name in ("keys", "counts"))
        if keys.ndim != 1 or keys.shape != counts.shape or (counts < 0).any() or state["total"] < 1:
            raise ValueError("the vocabulary's parts do not fit together")
        return cls(keys, counts, int(state["total"]))
