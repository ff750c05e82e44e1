"""A name for a set of cues, in words that most of its comments use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import numpy as np
from scipy import sparse

from moim.core.types import Array
from moim.discovery.candidates import Candidates
from moim.discovery.codes import Speller
from moim.features.text import korean
from moim.features.text.clauses import Cue
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.words import NOT

# A name gains words, up to three, until they cover this share of its comments, if each adds the second share.
# One that covers under half takes any word that helps, and if that is not enough it says that it is a sample.
_MOST, _WORTH_ADDING, _LONGEST = 0.7, 0.1, 3
# How well a judgement (친절, friendly), a verb or adjective, and a pair of words head a name beside a plain noun.
_JUDGEMENT, _PREDICATE, _PAIR = 0.6, 0.6, 0.55
# A Korean noun is named as failing (접속 안 됨) if this share of its clauses are negated.
_NEGATED = 0.5
_JOINER = " · "


def unused_name(names: Iterable[str], taken: Iterable[str]) -> str:
    """The first of `names` that is not taken, or else the very first with a number."""
    names, taken = iter(names), set(taken)
    first = next(names)
    return next(name for name in chain([first], names, (f"{first} {n}" for n in count(2))) if name not in taken)


@dataclass(frozen=True)
class Namer(Speller):
    """Names sets of the cues that were `found`."""

    found: Candidates

    @cached_property
    def _negated(self) -> Array:
        return np.asarray(self.clauses.hits([(NOT,)]).toarray()[:, 0])

    @cached_property
    def _by_cue(self) -> tuple[sparse.csc_array, sparse.csc_array]:
        return self.found.in_clauses.tocsc(), self.found.in_comments.tocsc()

    def _heading(self, cue: Cue, negated: bool) -> tuple[str, float]:
        """The cue as a heading has it, and how well it serves as one."""
        if len(cue) > 1:
            return self.written(cue).replace("+안", " 안 됨").replace("+", " "), _PAIR
        word = self.clauses.words[self.clauses.terms[cue[0]]]
        fitness = _JUDGEMENT if cue[0] in self.glossary.opinions else 1.0
        if word.tag.startswith(("VV", "VA")) and word.term.startswith(cue[0]):
            noun = korean.nominal(word.form, word.tag)
            return "안 " * negated + (noun if len(noun) > 1 else cue[0]), fitness * _PREDICATE
        can_fail = word.tag == "NNG" and (NOT, cue[0]) in self.glossary.spelling
        return self.written(cue) + " 안 됨" * (negated and can_fail), fitness

    def names(self, cues: Array) -> Iterator[str]:
        """Names for the topic of these cues, from the shortest that covers it to longer ones."""
        in_clauses, in_comments = self._by_cue
        own, hits = [self.found.cues[cue] for cue in cues], in_clauses[:, cues]
        negated = hits.T @ self._negated >= np.maximum(_NEGATED * hits.sum(axis=0), SHARED_BY)
        headings, fitness = zip(*map(self._heading, own, negated.tolist(), strict=True), strict=True)
        holders = in_comments[:, cues].tocsr()
        holders = holders[np.flatnonzero(np.diff(holders.indptr))]
        # A word speaks for the phrases that hold it, and a Korean one for the words made of it: 설치 for 재설치.
        spelt = ["+".join(cue).replace("_", "+") for cue in own]
        parts = [f"+{part}+" if part.isascii() else part for part in spelt]
        within = [[part in f"+{whole}+" for part in parts] for whole in spelt]
        uses = (holders @ sparse.csr_array(within, dtype=np.float32)).astype(bool).toarray()
        merit = np.array(fitness) * (holders.sum(axis=0) / uses.sum(axis=0)) ** 0.75

        def name(chosen: list[int]) -> str:
            """Of words of both sides, the praise is shown: 편리 can head complaints, but 불편 cannot head praise."""
            praised = any(own[i][0] in self.glossary.praise for i in chosen)
            shown = [i for i in chosen if not praised or own[i][0] not in self.glossary.complaints] or chosen
            joined = _JOINER.join(headings[i] for i in shown)
            if uses[:, chosen].any(axis=1).mean() >= 0.5:
                return joined
            return joined + (" etc." if joined.isascii() else " 등")

        chosen: list[int] = []
        left = np.ones(len(uses), bool)
        while left.any():
            gains = uses[left].sum(axis=0) / len(uses)
            best = int(np.argmax(gains * merit))
            if chosen and (
                len(chosen) >= _LONGEST
                or left.mean() <= 1 - _MOST
                or (gains[best] < _WORTH_ADDING and left.mean() < 0.5)
            ):
                yield name(chosen)
            chosen.append(best)
            left &= ~uses[:, best]
        yield name(chosen)
