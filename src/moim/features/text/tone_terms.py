"""What tone is judged by: the words of each clause and the pairs of them, with what negates or only wishes them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from zlib import crc32

import numpy as np
import polars as pl

from moim.core.types import Array
from moim.features.text import lexicon
from moim.features.text.clauses import Clauses, cut
from moim.features.text.tone_moods import MOOD_LISTS, Phrases, moods
from moim.features.text.words import FAINT, FORM, LOWER, NOT, SPACED, TAG, TERM, WEIGHT, Tokens, is_ascii

WISH, REQUEST = "<wish>", "<request>"
"""These stand for whatever makes a clause one."""

# Two words are a pair up to this far apart, and an English negation reaches this far. Fillers do not count.
_PAIRED, _NEGATED = 3, 3
# What praise and a complaint count for when negated. The negation itself complains, which "not bad" must outweigh.
_NOT_GOOD, _NOT_BAD = -0.8, -1.2

_FILLERS = lexicon.listed(
    """a an the my your our his her its their this these those some any am is are was were be been being has have had
    do does did i we it they you he she that and of to very really so quite just also even ever
    너무 넘 정말 진짜 아주 매우 완전 엄청 되게 참 것 거 수 적 점 게 편 데 들 이 그 저 나 제 님 도"""
)
_NEGATE_NEXT = lexicon.listed("not no never unable without hardly barely nothing none nor neither zero less lack lacks")
_NEGATE_NEXT_ONE = lexicon.listed("안 못 덜")
_NEGATE_LAST = lexicon.listed("않다 못하다 안되다 없다 없이 아니다 말다 모르다")
# Alone these complain, but 별로 안 비싸요 does not.
_STRESS_NEGATION = lexicon.listed("별로 별루 그닥 그다지 전혀")
_ADDING = lexicon.listed("not+only 아니+라 아니+ᆯ까 아니+ᆫ가+싶")
_NOT_SO = lexicon.listed("not+so")  # any other "so" ends a negation's reach
# After 안 these pass the negation back to the word that they lean on: 도움이 안 돼요.
_LIGHT = lexicon.listed("하다 되다 나다 들다 가다 오다 생기다 보이다 느끼다 느껴지다")
# Neither good nor bad. A bare 보통 may mean "usually". English "okay" and "average" are mostly meant as complaints.
_LUKEWARM = lexicon.listed("보통+이 무난 평범 평범하 평균 쏘쏘 그럭저럭 그냥저냥")
_QUESTIONS = lexicon.listed("? 나요 ᆫ가요 은가요 는가요 ᆫ가 은가 는가 ᆯ까요 을까요 ᆯ까 을까 ᆸ니까 습니까 냐")
_TURNS = lexicon.listed("but however although though whereas except yet 근데 그런데 하지만 그러나 다만 그래도 대신")
_TURNED = lexicon.listed("지만 으나 나 은데 ᆫ데")
_MAY_TURN = lexicon.listed("는데 던데 더니")  # these as often only set the scene


@dataclass(frozen=True, kw_only=True)
class ToneTerms:
    """A line for each word and each pair. A clause's lines come in the same order in any batch."""

    clauses: Clauses
    link: Array  # 1 for a clause that goes on from the one before, -1 if it is set against it, 0 if neither is known
    asks: Array  # whether each clause is a question
    aside: Array  # whether each clause may be about something else
    lukewarm: Array  # whether each clause calls its subject middling
    clause: Array
    key: Array
    negated: Array
    unreal: Array  # it is wished for, asked about or overdone, and so is no praise
    named: Array  # it may only be part of a name, as in 간편 결제

    def factors(self, weights: Array) -> Array:
        """What each line's weight counts for."""
        factors, at = np.ones(len(weights)), np.flatnonzero(self.negated | self.unreal)
        turned = np.where(self.negated[at], np.where(weights[at] < 0, _NOT_BAD, _NOT_GOOD), 1)
        factors[at] = turned * ~(self.unreal[at] & (turned * weights[at] >= 0))
        return factors


def key_of(name: str) -> int:
    """Of a word, or of two terms joined by "+" in any order."""
    hashes = sorted(crc32(part.encode()) >> 1 for part in name.split("+"))
    return hashes[0] if len(hashes) == 1 else (hashes[1] << 31) + hashes[0]


def spellings(clauses: Clauses) -> tuple[dict[str, int], Array, Array]:
    """Numbered names, and each token's number as a word and as half a pair; -1 if it is neither.

    English words go by their spelling, since stems confuse "please" with "pleased" and "made" with "mad".
    """
    tokens, names = clauses.tokens, dict(clauses.terms)
    mark = pl.when((WEIGHT == FAINT) & (TERM != "0")).then(TERM)  # emoji and ㅠㅠ
    spelt = tokens.of_words(pl.when(TAG.is_in(["mark", "SW"])).then(mark).when(is_ascii(FORM)).then(LOWER))
    own = np.array([-1 if name is None else names.setdefault(name, len(names)) for name in spelt], np.int32)[tokens.ids]
    filler = tokens.flags(LOWER.is_in(_FILLERS) & is_ascii(FORM))
    filler |= _marked(clauses.terms, filterfalse(str.isascii, _FILLERS))[clauses.term_of_token]
    term = np.where(filler, -1, clauses.term_of_token)
    return names, np.where((own >= 0) & ((term >= 0) | (clauses.term_of_token < 0)), own, term), term


def _marked(numbers: dict[str, int], names: Iterable[str]) -> Array:
    """For each number, and last for -1: whether it is that of one of `names`."""
    marked = np.zeros(len(numbers) + 1, bool)
    marked[[numbers[name] for name in names if name in numbers]] = True
    return marked


def _among(tokens: Tokens, forms: Collection[str]) -> Array:
    return tokens.flags(LOWER.is_in(forms))


def _shifted(marked: Array, scope: Array, by: int) -> Array:
    """Whether the word `by` places back, or ahead if that is negative, is marked and in the same scope."""
    found, (near, far) = np.zeros(len(marked), bool), (slice(abs(by), None), slice(None, -abs(by)))[:: np.sign(by)]
    found[near] = marked[far] & (scope[near] == scope[far])
    return found


def tone_terms(tokens: Tokens, texts: Sequence[str], compounds: Collection[str]) -> ToneTerms:
    clauses = cut(tokens, texts).joined(compounds)
    n_clauses, of_token = len(clauses.comment), clauses.of_token
    names, word, term = spellings(clauses)
    at = np.flatnonzero(word >= 0)
    clause, word, term = of_token[at], word[at], term[at]
    phrases = Phrases(clauses, _ADDING, _NOT_SO, _LUKEWARM, *MOOD_LISTS)

    def among(listed: Collection[str]) -> Array:
        """A compound, such as 재미없다, is not its first word."""
        by_term = tokens.flags(TERM.is_in(listed) & ~is_ascii(FORM))[at] & _marked(names, [*listed, NOT])[word]
        return np.asarray(by_term | _marked(names, filter(str.isascii, listed))[word])

    def starts(listed: frozenset[str]) -> Array:
        marked = np.zeros(len(of_token), bool)
        marked[phrases.starts(listed)] = True
        return np.asarray(marked[at])

    def in_clause(marked: Array) -> Array:
        return np.bincount(of_token[marked], minlength=n_clauses) > 0

    breaks = _among(tokens, (",", "(", ")", "and", "because", "so", "only"))
    breaks[phrases.starts(_NOT_SO) + 1] = False
    scope = clause + np.cumsum(breaks, dtype=np.int32)[at]
    ahead, back = among(_NEGATE_NEXT_ONE), among(_NEGATE_LAST)
    far = among(_NEGATE_NEXT) & ~ahead & ~back  # 안 and 않다 share the term of "not", but not its reach
    negated = np.any([_shifted(far, scope, by) for by in range(1, _NEGATED + 1)], axis=0)
    negated |= _shifted(ahead, scope, 1) | _shifted(ahead & _shifted(among(_LIGHT), scope, -1), scope, -1)
    negated ^= _shifted(back, scope, -1)
    negator = ahead | back | far
    negated &= ~negator
    middling = starts(_LUKEWARM) & ~negated
    idle = starts(_ADDING)
    idle |= among(_STRESS_NEGATION) & (np.bincount(clause[negator], minlength=n_clauses) > 0)[clause]

    mood, asks = moods(clauses, phrases), in_clause(_among(tokens, _QUESTIONS))
    unreal = asks[clause] | (at >= mood.unreal_from[clause]) | middling
    unreal |= _shifted(among({"too", "overly"}), scope, 1) & ~negated
    before_noun, glued = (_shifted(tokens.flags((TAG == "NNG") & test), of_token, -1) for test in (True, ~SPACED))
    named = (tokens.flags(TAG == "XR") & before_noun | tokens.flags(TAG == "NNG") & glued)[at]

    hashes = np.array([crc32(name.encode()) >> 1 for name in names], np.int64)
    lines = [(clause[~idle], hashes[word[~idle]], negated[~idle], unreal[~idle], named[~idle])]
    for name, marked in ((WISH, mood.wishes), (REQUEST, mood.requests)):
        no = np.zeros(len(held := np.flatnonzero(marked)), bool)
        lines.append((held, np.full(len(held), key_of(name)), no, no, no))
    for gap in range(1, _PAIRED + 1):
        b = np.flatnonzero(_shifted(term >= 0, scope, gap) & (term >= 0))
        a = b - gap
        low, high = np.minimum(hashes[term[a]], hashes[term[b]]), np.maximum(hashes[term[a]], hashes[term[b]])
        reverses = (negated[a] | negated[b]) & ~negator[a] & ~negator[b]
        lines.append((clause[a], (high << 31) + low, reverses, unreal[a] | unreal[b], named[a] & named[b]))
    clause, key, negated, unreal, named = map(np.concatenate, zip(*lines, strict=True))

    opens = np.diff(of_token, prepend=-1) > 0
    joints = tokens.flags(TAG == "EC")
    turned, unsure = (np.roll(in_clause(joints & _among(tokens, forms)), 1) for forms in (_TURNED, _MAY_TURN))
    link = np.where(turned | in_clause(opens & _among(tokens, _TURNS)), -1, ~unsure)
    link *= np.diff(clauses.comment, prepend=-1) == 0
    return ToneTerms(
        clauses=clauses,
        link=link,
        asks=asks,
        aside=mood.aside,
        lukewarm=in_clause(at[middling]),
        clause=clause,
        key=key,
        negated=negated,
        unreal=unreal,
        named=named,
    )
