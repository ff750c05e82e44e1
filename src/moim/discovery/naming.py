"""How cues are written, and a name for a set of them, in words that most of its comments use."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from moim.core.types import Array
from moim.discovery.candidates import Candidates
from moim.features.text import korean
from moim.features.text.clauses import NOT, Clauses, Cue
from moim.features.text.glossary import Glossary
from moim.features.text.lexicon import SHARED_BY

# A name gains words, up to three, until they cover this share of its comments, if each adds the second share.
_MOST, _WORTH_ADDING, _LONGEST = 0.7, 0.1, 3
# How well a judgement (친절, friendly) and a verb or adjective head a name beside a plain noun.
_JUDGEMENT, _PREDICATE = 0.6, 0.6
# A Korean noun is named as failing (접속 안 됨) if this share of its clauses are negated.
_NEGATED = 0.5
_JOINER = " · "


@dataclass(frozen=True)
class Namer:
    found: Candidates
    clauses: Clauses
    glossary: Glossary

    def written(self, cue: Cue) -> str:
        """As a user would type it: delivery fee, or 실행+안 for two words in one clause."""
        if cue in self.glossary.spelling and (len(cue) > 1 or "_" in cue[0]):
            return self.glossary.spelling[cue].replace("_", " ")
        word = self.clauses.words[self.clauses.terms[cue[0]]]
        if not cue[0].isascii():
            return cue[0]
        return word.form if word.form.isupper() else word.form.lower()

    @cached_property
    def _negated(self) -> Array:
        return self.clauses.hits([(NOT,)]).toarray()[:, 0] > 0

    def _heading(self, term: str, negated: bool) -> tuple[str, float]:
        """The term as a heading has it, and how well it serves as one."""
        word = self.clauses.words[self.clauses.terms[term]]
        fitness = _JUDGEMENT if term in self.glossary.opinions else 1.0
        if word.tag.startswith(("VV", "VA")) and word.term.startswith(term):
            noun = korean.nominal(word.form, word.tag)
            return "안 " * negated + (noun if len(noun) > 1 else term), fitness * _PREDICATE
        return self.written((term,)) + " 안 됨" * (
            negated and word.tag == "NNG" and fitness == 1 and len(term) > 1
        ), fitness

    def names(self, cues: Array) -> Iterator[str]:
        """Names for the topic of these cues, from the shortest that covers it to longer ones."""
        rows = np.flatnonzero(self.found.in_clauses[:, cues].sum(axis=1))
        own = [self.found.cues[cue] for cue in cues]
        terms = sorted({term for cue in own for term in cue if len(cue) == 1 or term not in self.glossary.general})
        terms = [term for term in terms if term != NOT] or sorted({term for cue in own for term in cue})
        holds = self.clauses.holds[rows][:, [self.clauses.terms[term] for term in terms]]
        negated = holds.T @ self._negated[rows] >= np.maximum(_NEGATED * holds.sum(axis=0), SHARED_BY)
        headings, fitness = zip(*map(self._heading, terms, negated.tolist()), strict=True)
        comments = self.clauses.gather[:, rows]
        # A Korean word speaks for those that it starts: 환불 for 환불금액, and 맛 for 맛있다.
        starts = [
            [other.startswith(term) and (term == other or not term.isascii()) for term in terms] for other in terms
        ]
        as_written = (comments @ holds)[np.flatnonzero(comments.sum(axis=1))].sign()
        uses = (as_written @ sparse.csr_array(starts, dtype=np.float32)).toarray() > 0
        fitness = np.array(fitness) * (as_written.sum(axis=0) / uses.sum(axis=0)) ** 0.25
        chosen: list[str] = []
        left = np.ones(len(uses), bool)
        for _ in terms:
            gains = uses[left].sum(axis=0) / len(uses)
            best = int(np.argmax(gains * fitness))
            enough = len(chosen) >= _LONGEST or left.mean() <= 1 - _MOST or gains[best] < _WORTH_ADDING
            if chosen and enough:
                yield _JOINER.join(chosen)
            if not gains[best]:
                return
            chosen.append(headings[best])
            left &= ~uses[:, best]
        yield _JOINER.join(chosen)
