"""Comments as sequences of words, whatever the language."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from moim.core.types import Array
from moim.features.text import lexicon
from moim.features.text.clean import EMOJI

# How much a word says about a comment's subject: nouns most, then verbs and adjectives, then adverbs and emoji.
MAJOR, MINOR, FAINT = 1.0, 0.5, 0.2

NOT = "not"
"""The term of any negation, in either language."""

_NEGATIONS = lexicon.listed("안 못 않다 못하다 안되다 not no never unable")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Khmer, kana, Han
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_EMOJI = re.compile(f"[{EMOJI}]")
_LATIN, _LETTER = re.compile("[A-Za-zÀ-ɏ]"), re.compile(r"[^\W\d_]")
_STRETCHED = re.compile(r"(.)\1{2,}")
_CONTRACTION = re.compile(r"\b(?:(can)'?(?:no)?t|(wo)n'?t|(do|does|did|is|was|has|have|are)nt)\b|n't\b", re.IGNORECASE)
_CLITIC = re.compile(r"(?<=\w)'(?:s|m|d|ll|re|ve)\b", re.IGNORECASE)
_ENDING = re.compile(r"(?<=[a-z]{2}[^sui])s$|(?<=[a-z]{3})(?:ing|(?<!e)ed)$|(?<=us)(?:ing|ed)$")
_TAIL = re.compile(r"(?<=[a-z]{3})e$|(?<=([b-df-hj-np-rtv-z]))\1$")
_RUN = re.compile(r"[^\s.,!?;]*://\S+|[^\s.,!?;]+|\S")
_LONGEST_WORD = 40


class Word(NamedTuple):
    """One way a word is written."""

    form: str
    tag: str  # Kiwi's part of speech in a Korean comment; otherwise "word", "piece" (of unspaced script) or "mark"
    term: str  # what its inflections share
    weight: float  # 0 for a word with no subject
    spaced: bool = True  # a space comes before it
    morpheme: int = 0  # its number in Kiwi's dictionary, if it has one


FORM, TAG, TERM, WEIGHT, SPACED = map(pl.col, Word._fields[:5])
LOWER, CUE_TERM = pl.col("lower"), pl.col("cue_term")
"""For `Tokens.flags`: a word's fields, its form in lower case, and its term as `term_of` spells it."""


@dataclass(frozen=True)
class _WordTable:
    """Shared by all that is taken from some comments, so that each word is written into it once."""

    words: list[Word]

    @cached_property
    def frame(self) -> pl.DataFrame:
        kinds = (pl.String, pl.String, pl.String, pl.Float64, pl.Boolean)
        columns = [pl.Series(Word._fields[i], [word[i] for word in self.words], kind) for i, kind in enumerate(kinds)]
        columns.append(pl.Series("cue_term", list(map(_cue_term, self.words)), pl.String))
        return pl.DataFrame(columns).with_columns(lower=FORM.str.to_lowercase())


@dataclass(frozen=True)
class Tokens:
    """Comment i is `words[j] for j in ids[bounds[i]:bounds[i + 1]]`."""

    words: list[Word]
    ids: Array
    bounds: Array
    starts: Array  # where each of `ids` begins in its comment
    taken_from: tuple[_WordTable, Array] | None = None  # a table that has `words`, and their rows in it

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def comment(self) -> Array:
        """The comment of each of `ids`."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.bounds))

    @property
    def counts(self) -> sparse.csr_array:
        """Comments by `words`, for products only: a word that a comment repeats has an entry for each time."""
        return sparse.csr_array(
            (np.ones(len(self.ids), np.float32), self.ids, self.bounds), (len(self), len(self.words))
        )

    @cached_property
    def _source(self) -> tuple[_WordTable, Array]:
        return self.taken_from or (_WordTable(self.words), np.arange(len(self.words)))

    @cached_property
    def _table(self) -> pl.DataFrame:
        return self._source[0].frame[self._source[1]]

    def of_words(self, value: pl.Expr) -> Array:
        """For each of `words`."""
        return self._table.select(value).to_series().to_numpy()

    def flags(self, test: pl.Expr) -> Array:
        """For each of `ids`."""
        return self.of_words(test).take(self.ids)

    def sentence(self, row: int) -> list[Word]:
        return [self.words[i] for i in self.ids[self.bounds[row] : self.bounds[row + 1]].tolist()]

    def take(self, rows: Array) -> Tokens:
        """These comments, with only the words that they use, numbered as they first occur."""
        lengths = np.diff(self.bounds)[rows]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        taken = np.repeat(self.bounds[rows] - bounds[:-1], lengths) + np.arange(bounds[-1])
        ids, first = self.ids[taken], np.full(len(self.words), len(taken))
        np.minimum.at(first, ids, np.arange(len(ids)))
        order = np.argsort(first)
        used, numbers = order[: np.count_nonzero(first < len(ids))], np.argsort(order).astype(np.int32)
        words = list(map(self.words.__getitem__, used.tolist()))
        return Tokens(words, numbers[ids], bounds, self.starts[taken], (self._source[0], self._source[1][used]))


def is_ascii(text: pl.Expr) -> pl.Expr:
    return text.str.len_bytes() == text.str.len_chars()


class _Numbering(dict[Hashable, int]):
    def __init__(self, describe: Callable[[Any], Word]) -> None:
        self.describe, self.words = describe, list[Word]()

    def __missing__(self, key: Hashable) -> int:
        number = self[key] = len(self)
        self.words.append(self.describe(key))
        return number


def collect(
    sentences: Iterable[tuple[str, Iterable[Hashable], Iterable[int]]], describe: Callable[[Any], Word]
) -> tuple[dict[str, int], Tokens]:
    """Each text's row, and its raw tokens, which come with their starts. Each distinct one is described once."""
    numbers, rows, ids, starts, bounds = _Numbering(describe), dict[str, int](), array("i"), array("i"), [0]
    for text, sentence, places in sentences:
        rows[text] = len(bounds) - 1
        ids.extend(map(numbers.__getitem__, sentence))
        starts.extend(places)
        bounds.append(len(ids))
    return rows, Tokens(numbers.words, np.asarray(ids), np.array(bounds), np.asarray(starts))


@cache
def _token_pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, which are the vowels of Indic scripts.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"https?://\S+|[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[{marks}])+(?:#|\+\+)?|[^\s\-_]")


def _spell_out(found: re.Match[str]) -> str:
    return f"{'will' if found[2] else found[1] or found[3] or ''} not"


def split(text: str) -> list[str]:
    """Words and marks. Scripts written without spaces come as overlapping pairs of characters."""
    tokens: list[str] = _token_pattern().findall(_CLITIC.sub("", _CONTRACTION.sub(_spell_out, text)))
    return tokens if text.isascii() else [piece for token in tokens for piece in _pieces(token)]


_split_run = lru_cache(maxsize=1 << 16)(split)


def located(text: str) -> tuple[str, list[str], list[int]]:
    """The text, what `split` finds in it, and where the run of characters that holds each starts."""
    runs = [(_split_run(found[0]), found.start()) for found in _RUN.finditer(text)]
    return text, [each for tokens, _ in runs for each in tokens], [start for tokens, start in runs for _ in tokens]


def _pieces(token: str) -> Iterator[str]:
    if len(token) > 2 and _UNSPACED_RUN.fullmatch(token):
        yield from (token[i : i + 2] for i in range(len(token) - 1))
    else:
        yield token


def stem(word: str) -> str:
    """A lower-case word without its English ending, so that charge, charges, charged and charging meet."""
    word = _TAIL.sub("", _ENDING.sub("", word))
    return word[:-1] + "i" if len(word) > 3 and word.endswith("y") else word


def term_of(word: str) -> str:
    """The term of a word as a dictionary spells it."""
    word = word.lower()
    if word in _NEGATIONS:
        return NOT
    if word.isascii():
        return word.removesuffix("s") if word.removesuffix("s") in lexicon.GERUNDS else stem(word)
    if len(word) > 3 and word.endswith("하다"):  # Kiwi reads 저렴하다 now as one word, now as two
        return word[:-2]
    return lexicon.KOREAN_VARIANTS.get(word, word)


def _cue_term(word: Word) -> str:
    lower = word.form.lower()
    if lower in _NEGATIONS or lower.removesuffix("s") in lexicon.GERUNDS:
        return term_of(lower)
    return word.term if word.term.isascii() else term_of(word.term)


def plain_word(form: str, stop_terms: Collection[str]) -> Word:
    """What `split` found, described."""
    lower = _STRETCHED.sub(r"\1\1", form.lower())
    if _EMOJI.match(form):
        return Word(form, "mark", form[0], FAINT)
    if _UNSPACED_RUN.match(form):
        return Word(form, "piece", form, 0.0 if form in stop_terms else MAJOR)
    # Numbers are all one term, so that no order or account number reaches a name or a saved model.
    if (form[0].isdigit() and not form[-1].isalpha()) or sum(map(str.isdigit, form)) > 3:
        return Word("0", "mark", "0", FAINT)
    if not form[0].isalnum() or len(form) > _LONGEST_WORD or "://" in form:
        return Word(form[0], "mark", "", 0.0)
    term = stem(lower)
    empty = lower in lexicon.ENGLISH or lower in lexicon.FOREIGN or term in stop_terms or len(form) == 1
    return Word(form, "word", term, 0.0 if empty else MAJOR)


def mostly_latin(text: str) -> bool:
    """Whether an English model can make something of `text`."""
    if text.isascii():
        return bool(_LATIN.search(text))
    return len(_LATIN.findall(text, 0, 200)) > 0.9 * len(_LETTER.findall(text, 0, 200))


def english_share(texts: Sequence[str]) -> float:
    """The share of `texts` in English. Latin text counts as English unless its small words or accents say otherwise."""
    latin = [[word.lower() for word in split(text[:500])] for text in texts if mostly_latin(text)]
    leanings = [
        sum((w in lexicon.ENGLISH and len(w) > 1) - (w in lexicon.FOREIGN or w.isalpha() > w.isascii()) for w in words)
        for words in latin
    ]
    english, foreign = sum(x > 0 for x in leanings), sum(x < 0 for x in leanings)
    return len(latin) / len(texts) * (english + 1) / (english + foreign + 1)
