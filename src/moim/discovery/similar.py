"""The words that set some comments apart, and the words by which others resemble one corrected comment."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from moim.core.types import Array
from moim.discovery.codes import Speller
from moim.features.text.clauses import Clauses, Cue
from moim.features.text.glossary import glossary
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.words import MAJOR

# The clauses that follow a correction have at least this mean cosine with it. Lower teaches more, less surely.
_LIKENESS = 0.4
# A cue is about another topic if more than this share of its holders have that topic.
_EXPLAINED = 0.7
# A corrected comment is known by this many of its rarest terms, and this many cues made of them are looked at closely.
_TERMS, _TRIED = 30, 10
# Counts of terms come from this many comments.
_COUNTED = 20_000


class TellingWord(NamedTuple):
    cue: Cue
    written: str
    weight: float  # 1 for the most telling
    share: float  # of the comments that it tells


def telling_words(clauses: Clauses, inside: Array, language: str, limit: int = 30) -> list[TellingWord]:
    """The terms that are commoner `inside` than elsewhere, best first. Five comments share each."""
    names, speller = list(clauses.terms), Speller(clauses, glossary(language))
    own, everyone = np.flatnonzero(inside)[:_COUNTED], np.arange(min(len(inside), _COUNTED))
    within, overall = (clauses.in_comments[rows].sum(axis=0) for rows in (own, everyone))
    share = within / max(len(own), 1)
    merit = share * np.log(np.maximum(share * len(everyone) / (overall + 1), 1))
    merit *= clauses.content & (np.maximum(within, overall) >= SHARED_BY)
    best = [term for term in np.argsort(-merit, kind="stable")[:limit] if merit[term] > 0]
    return [
        TellingWord((names[t],), speller.written((names[t],)), round(float(merit[t] / merit[best[0]]), 3), share[t])
        for t in best
    ]


@dataclass(frozen=True)
class ClauseIndex:
    """Clauses as unit vectors of their content terms, weighted by rarity."""

    clauses: Clauses
    language: str

    @cached_property
    def _by_term(self) -> sparse.csc_array:
        return self.clauses.holds.tocsc()

    @cached_property
    def _rarity(self) -> Array:
        counts = np.diff(self._by_term.indptr)
        return np.log((len(self.clauses.comment) + 1) / (counts + 1)) * self.clauses.content

    @cached_property
    def _lengths(self) -> Array:
        return np.sqrt(self.clauses.holds @ self._rarity**2) + 1e-9

    def cue(self, said: Array, among: Array, explained: Array) -> Cue:
        """The term or pair of terms of the clauses `said` whose other holders are most like them, or () if none are.

        Only the comments `among` may follow, and at most half of them. Five distinct comments must share the cue,
        since the model will keep it. Comments that are `explained` have a topic which the corrected one keeps: a cue
        that mostly they hold is about that topic.
        """
        clauses, terms = self.clauses, np.unique(self.clauses.holds[said].indices)
        length = np.linalg.norm(self._rarity[terms]) + 1e-9
        terms = terms[(self._rarity[terms] > 0) & (np.diff(self._by_term.indptr)[terms] >= SHARED_BY)]
        if not len(terms := terms[np.argsort(-self._rarity[terms], kind="stable")[:_TERMS]]):
            return ()
        columns = self._by_term[:, terms]
        rows = np.unique(columns.indices)
        holds, owner = columns.tocsr()[rows], clauses.comment[rows]
        cosine = holds @ self._rarity[terms] ** 2 / (length * self._lengths[rows])
        follows = among[owner] & (owner != clauses.comment[said[0]])

        def pairs(weights: Array) -> Array:
            return np.triu((holds.T @ holds.multiply(weights[:, None])).toarray())

        n, own = pairs(follows), pairs(np.isin(rows, said))
        likeness = pairs(follows * cosine) / np.maximum(n, 1)
        able = (own > 0) & (likeness >= _LIKENESS) & (n <= among.sum() / 2) & (pairs(np.ones(len(rows))) >= SHARED_BY)
        able &= pairs(explained[owner]) <= _EXPLAINED * pairs(np.ones(len(rows)))
        names, known = list(clauses.terms), glossary(self.language)
        subject = np.array([clauses.words[t].weight == MAJOR and names[t] not in known.general for t in terms])
        able &= subject | ~np.eye(len(terms), dtype=bool)  # 좋다 or 사다 alone says nothing of a topic
        # Of cues that are about as good, the one that moves more comments.
        merit = (able * likeness * n**0.1).ravel()
        for best in np.argsort(-merit, kind="stable")[: min(_TRIED, able.sum())]:
            pair = sorted(set(divmod(int(best), len(terms))))
            if len(np.unique(owner[holds[:, pair].sum(axis=1) == len(pair)])) >= SHARED_BY:
                return tuple(sorted(names[term] for term in terms[pair]))
        return ()
