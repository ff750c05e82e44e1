"""Korean through Kiwi: morphemes, their pretrained vectors, and inflection."""

import os
import re
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import numpy as np

from moim.core.errors import MoimError
from moim.core.threads import n_threads
from moim.core.types import Array
from moim.features.text import lexicon
from moim.features.text.words import FAINT, MAJOR, MINOR, Word, plain_word

type Morpheme = tuple[str, str, int, bool]  # form, tag, number, whether a space comes before it
type Landmark = tuple[str, str, int]  # form, tag, sense: unlike its number, these outlast a Kiwi release

HANGUL = re.compile("[가-힣ㄱ-ㅣ]")
_JAMO = re.compile("[ㄱ-ㅣ]+")
_WEIGHTS = {"NNG": MAJOR, "NNP": MAJOR, "XR": MINOR, "VV": MINOR, "VA": MINOR, "MAG": FAINT, "IC": FAINT}
# Kiwi's beam width. 3 takes a fifth less time than its default of 8 and finds 99.4% of the same nouns and verbs.
# Under 3 the mistakes grow faster than the gain. Models that do not store theirs were fitted with the second.
BEAM, OLD_BEAM = 3.0, 5.0
# Kiwi's vectors have 256 dimensions, so a few more landmarks than that pin any of them down. Numbers go by frequency.
_LANDMARK_NUMBERS = range(200, 8200, 25)

_lock = threading.Lock()
_analysers: dict[tuple[int, tuple[str, ...]], Any] = {}


def _kiwi(words: tuple[str, ...] | None = None) -> Any:
    """This process's analyser that knows `words`; with None, whichever is loaded. Each takes half a gigabyte."""
    from kiwipiepy import Kiwi

    with _lock:
        # A forked child has none of its parent's worker threads, so it can neither use nor free the parent's analyser.
        mine = [key for key in _analysers if key[0] == os.getpid()]
        key = mine[0] if mine and words is None else (os.getpid(), words or ())
        if key not in _analysers:
            for old in mine:
                del _analysers[old]
            kiwi = Kiwi(num_workers=n_threads(), load_multi_dict=False)
            for word in key[1]:
                kiwi.add_user_word(word, "NNP", score=5.0)
            kiwi.tokenize("")
            _analysers[key] = kiwi
        return _analysers[key]


def morphemes(
    texts: Iterable[str], words: tuple[str, ...], beam: float
) -> Iterator[tuple[str, list[Morpheme], list[int]]]:
    """Each text, its morphemes and their starts. Kiwi's threads read while this one makes texts and takes them in."""
    texts = iter(texts)
    if (first := next(texts, None)) is None:  # loading takes seconds
        return
    kiwi = _kiwi(words)
    config = replace(kiwi.global_config, cutoff_threshold=beam)
    for tokens, text in kiwi.tokenize(chain([first], texts), normalize_coda=True, echo=True, override_config=config):
        found = [(t.form, t.tag, 0 if t.oov else t.id, text[t.start - 1] == " ") for t in tokens]
        yield text, found, [t.start for t in tokens]


def korean_word(morpheme: Morpheme, stop_terms: Collection[str]) -> Word:
    """What `morphemes` found, described."""
    form, tag, number, spaced = morpheme
    kind = tag.partition("-")[0]
    if _JAMO.fullmatch(form):
        return Word(form, "SW", form[0] * 2, FAINT, spaced)
    if kind[0] in "SW" or not form or any(map(str.isdigit, form)):
        word = plain_word(form.removeprefix("#") or "#", stop_terms)
        noun = word.tag != "mark" and kind != "W_MENTION"
        return word._replace(tag="SL" if noun else "SW", spaced=spaced, weight=word.weight * (kind != "W_MENTION"))
    term = form + "다" if kind[0] == "V" else form
    term = lexicon.KOREAN_VARIANTS.get(term, term)
    weight = 0.0 if term in lexicon.KOREAN or term in stop_terms or form in stop_terms else _WEIGHTS.get(kind, 0.0)
    return Word(form, tag, term, weight, spaced, number)


@lru_cache(maxsize=10_000)
def nominal(stem: str, tag: str) -> str:
    """A verb or adjective as a noun, the way headings put it: 빠르 gives 빠름, and 아깝 gives 아까움."""
    return str(_kiwi().join([(stem, tag), ("음", "ETN")]))


@lru_cache(maxsize=10_000)
def adnominal(stem: str, tag: str) -> str:
    """An adjective as it stands before a noun: 빠르 gives 빠른."""
    return str(_kiwi().join([(stem, tag), ("는" if stem[-1] in "있없" else "은", "ETM")]))


def landmarks() -> tuple[Landmark, ...]:
    """Common morphemes whose similarities to another locate it."""
    return tuple((m.form, m.tag, m.sense) for m in map(_kiwi().morpheme, _LANDMARK_NUMBERS))


@lru_cache(maxsize=2)
def _known_similarities(marks: tuple[Landmark, ...]) -> dict[int, Array]:
    return {0: np.zeros(len(marks), np.float16)}


def similarities(numbers: Sequence[int], marks: tuple[Landmark, ...]) -> Array:
    """The cosine of each morpheme with each landmark; zeros for a morpheme that has no vector."""
    kiwi, known = _kiwi(), _known_similarities(marks)
    numbered = dict(zip(landmarks(), _LANDMARK_NUMBERS, strict=True))
    others = [numbered.get(mark, mark) for mark in marks]  # Kiwi takes either, and numbers faster
    cosine = super(type(kiwi), kiwi).morpheme_similarity  # the Python wrapper would triple the time
    try:
        for number in set(numbers) - known.keys():
            known[number] = np.fromiter(map(cosine, repeat(number), others), np.float16, len(others))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise MoimError("The model names a morpheme that this Kiwi does not know: fit it again") from error
    return np.nan_to_num(np.array([known[number] for number in numbers], np.float32).reshape(-1, len(marks)))


def similarities_to_vectors() -> Array:
    """The matrix from `similarities` with `landmarks()` to Kiwi's vectors, up to a rotation (Nyström's method)."""
    values, axes = np.linalg.eigh(similarities(_LANDMARK_NUMBERS, landmarks()).astype(np.float64))
    real = values > 0.02  # the rest is rounding
    return np.asarray(axes[:, real] / np.sqrt(values[real]), np.float32)
