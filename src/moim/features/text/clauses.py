"""Comments cut into clauses, the spans that raise one subject each, and the terms that each clause holds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from moim.core.types import Array
from moim.features.text import lexicon
from moim.features.text.words import CUE_TERM, FORM, LOWER, MINOR, TAG, TERM, Tokens, Word

type Cue = tuple[str, ...]
"""Terms that must all be in one clause."""

_STOPS = frozenset(".!?;…。")
_KOREAN_JOINTS = lexicon.listed("고 구 고요 구요 는데 은데 ᆫ데 는데요 은데요 ᆫ데요 지만 며 으며 나 으나 더니 던데")
_CONTRASTS = lexicon.listed("but however although though whereas except")
_SUBJECTS = lexicon.listed("the my our their it they we i there")  # after "and" these start a clause
# A comma ends a clause of this many words; fewer are items of a list.
_SHORTEST = 3
LONGEST_COMPOUND = 3
_IS_WORD = ~TAG.str.contains("^(mark|SW|J|E|VCP|XSV|XSA)")  # more than a mark, a particle or an ending


@dataclass(frozen=True, kw_only=True)
class Clauses:
    """Clauses in reading order. Those of a comment tile it, and each comment has at least one."""

    comment: Array
    start: Array
    end: Array
    terms: dict[str, int]  # each one's column
    tokens: Tokens
    of_token: Array  # each token's clause
    term_of_token: Array  # -1 for none; a compound is the term of its first token
    compounds: frozenset[str] = frozenset()

    def joined(self, compounds: Collection[str]) -> Clauses:
        """Of clauses as `cut` gave them. Neighbouring words that spell one of `compounds` become that one term."""
        terms = dict(self.terms)
        ids = _joined(self.term_of_token, self.of_token, terms, compounds)
        return replace(self, terms=terms, term_of_token=ids, compounds=frozenset(compounds))

    @cached_property
    def holds(self) -> sparse.csr_array:
        """Clauses by terms, 1 where one holds the other."""
        at = self.term_of_token >= 0
        return ones(self.of_token[at], self.term_of_token[at], (len(self.comment), len(self.terms))).sign()

    @cached_property
    def gather(self) -> sparse.csr_array:
        """Comments by clauses."""
        return ones(self.comment, np.arange(len(self.comment)), (len(self.tokens), len(self.comment)))

    @cached_property
    def in_comments(self) -> sparse.csr_array:
        """Comments by terms, 1 where one holds the other."""
        return (self.gather @ self.holds).sign()

    @cached_property
    def words(self) -> list[Word]:
        """The commonest way in which each term, or the start of a compound, is written."""
        at = self.term_of_token >= 0
        counts = ones(self.term_of_token[at], self.tokens.ids[at], (len(self.terms), len(self.tokens.words))).tocoo()
        best, n_words = np.zeros(len(self.terms), np.int64), len(self.tokens.words)
        np.minimum.at(best, counts.row, counts.col - counts.data.astype(np.int64) * n_words)  # SciPy's argmax is a loop
        return [self.tokens.words[i % n_words] for i in best.tolist()]

    @cached_property
    def content(self) -> Array:
        """Whether each term is a noun, a verb or an adjective."""
        return np.array([word.weight >= MINOR for word in self.words], bool)

    def hits(self, cues: Sequence[Cue]) -> sparse.csr_array:
        """Clauses by cues, 1 where the clause holds all of the cue's terms."""
        parts = [(self.terms[term], i) for i, cue in enumerate(cues) for term in cue if term in self.terms]
        terms, owners = np.array(parts, int).reshape(-1, 2).T
        found = self.holds @ ones(terms, owners, (len(self.terms), len(cues)))
        found.data = (found.data == np.array([len(cue) for cue in cues], int)[found.indices]).astype(np.float32)
        found.eliminate_zeros()
        return found.sorted_indices()


def ones(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each (row, column) is listed."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def _openings(tokens: Tokens, texts: Sequence[str], comment: Array) -> Array:
    """Which tokens start a clause other than a comment's first."""
    auxiliary, number = tokens.flags(TAG.str.starts_with("VX")), tokens.flags(TERM == "0")
    is_word = (tokens.flags(_IS_WORD) | number) & ~auxiliary
    ends = tokens.flags((TAG == "EF") | ((TAG == "EC") & FORM.is_in(_KOREAN_JOINTS)))
    ends[:-1] &= ~auxiliary[1:]  # -고 싶다
    stops = tokens.flags(FORM.str.head(1).is_in(_STOPS))
    stops[:-1] &= ~(number[1:] & (np.diff(tokens.starts) == 1) & (np.diff(comment) == 0))  # 3.5
    ends |= stops
    words, commas = np.cumsum(is_word, dtype=np.int32), tokens.flags(FORM == ",")
    earlier = np.append(0, words)[tokens.bounds[:-1]][comment]  # the words of the comments before
    since = np.maximum(np.append(0, np.maximum.accumulate(words * (ends | commas)))[:-1], earlier)
    ends |= commas & (words - since >= _SHORTEST)

    at, opens = np.flatnonzero(is_word), np.zeros(len(is_word), bool)
    opens[at[1:]] = np.diff(np.cumsum(ends)[at]) > 0
    opens |= tokens.flags(LOWER.is_in(_CONTRASTS))
    subject = tokens.flags(LOWER.is_in(_SUBJECTS))
    opens[:-1] |= tokens.flags(FORM == "and")[:-1] & subject[1:] & (np.diff(comment) == 0)
    for row in (row for row, text in enumerate(texts) if "\n" in text):
        span = slice(tokens.bounds[row], tokens.bounds[row + 1])
        opens[span] |= np.array([texts[row][start - 1] == "\n" for start in tokens.starts[span].tolist()], bool)
    opens[1:] &= tokens.starts[1:] > tokens.starts[:-1]
    return opens & (words - is_word > earlier)  # marks before a comment's first word belong to its first clause


def _joined(ids: Array, clause: Array, terms: dict[str, int], compounds: Collection[str]) -> Array:
    """`ids` with each run that spells a compound as that term and -1s, the longest first. It adds to `terms`."""
    ids, names = ids.copy(), list(terms)
    heads = {compound[:i] for compound in compounds for i in range(1, len(compound))}
    tails = {compound[i:] for compound in compounds for i in range(1, len(compound))}
    is_head, is_tail = (np.array([*map(parts.__contains__, names), False]).take(ids) for parts in (heads, tails))

    def number(run: list[int]) -> int:
        parts = [names[i] for i in run]
        spelt = ("_" if "".join(parts).isascii() else "").join(parts)
        return terms.setdefault(spelt, len(terms)) if spelt in compounds else -1

    for length in range(LONGEST_COMPOUND, 1, -1):
        at = np.flatnonzero(is_head[: 1 - length] & is_tail[length - 1 :])
        runs = ids[at[:, None] + np.arange(length)]
        whole = ((runs >= 0) & (runs < len(names))).all(axis=1) & (clause[at] == clause[at + length - 1])
        at, runs = at[whole], runs[whole]
        _, first, which = np.unique(runs @ len(names) ** np.arange(length), return_index=True, return_inverse=True)
        joined = np.array(list(map(number, runs[first].tolist())), int)[which]
        at, joined = at[joined >= 0], joined[joined >= 0]
        apart = np.diff(at, prepend=-length) >= length
        ids[at[apart, None] + np.arange(length)] = -1
        ids[at[apart]] = joined[apart]
    return ids


def cut(tokens: Tokens, texts: Sequence[str]) -> Clauses:
    """The clauses of tokenised comments."""
    comment = tokens.comment
    opens = _openings(tokens, texts, comment)
    clause = np.cumsum(opens, dtype=np.int32) + comment
    owner = np.repeat(np.arange(len(tokens)), 1 + np.bincount(comment[opens], minlength=len(tokens)))
    start, end = np.zeros(len(owner), np.int32), np.array([len(text) for text in texts], np.int32)[owner]
    start[clause[opens]] = tokens.starts[opens]
    follows = owner[1:] == owner[:-1]
    end[:-1][follows] = start[1:][follows]

    spelt = pl.when(_IS_WORD & (CUE_TERM != "")).then(CUE_TERM)
    terms = {term: i for i, term in enumerate(tokens.of_words(spelt.drop_nulls().unique().sort()).tolist())}
    ids = tokens.flags(spelt.rank("dense").cast(pl.Int32).fill_null(0) - 1)
    return Clauses(comment=owner, start=start, end=end, terms=terms, tokens=tokens, of_token=clause, term_of_token=ids)
