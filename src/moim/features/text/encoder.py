"""Comments in, unit vectors out, the same today and next month."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from zlib import crc32

import numpy as np

from moim.core.errors import MoimError
from moim.core.progress import stage
from moim.core.threads import serial_blas
from moim.core.types import Array, State
from moim.features.text import korean, recipes
from moim.features.text.boilerplate import Boilerplate
from moim.features.text.clauses import Clauses, cut
from moim.features.text.clean import Answers, Cleaner, clean
from moim.features.text.genre import Genre, genre_of
from moim.features.text.models import ENGLISH_MODEL, is_onnx
from moim.features.text.phrases import Phrase, find_phrases
from moim.features.text.spans import source_spans
from moim.features.text.views import Batch, View, scatter, unit, view_from_state, view_state
from moim.features.text.words import Tokens, Word, collect, english_share, located, mostly_latin, plain_word, stem

# Views are learnt from at most this many comments and words; more no longer moves them.
_FIT_COMMENTS, _FIT_WORDS = 60_000, 1_500_000
# Words encoded at a time, which bounds memory.
_BLOCK_WORDS = 500_000
_LANGUAGE_SAMPLE = 1_000
# A language gets its pretrained vectors once this share of the comments is in it.
_KOREAN_SHARE, _ENGLISH_SHARE = 0.1, 0.3
_PROGRESS_STEP = 10_000
_WIDEST, _WIDEST_BEAM = 1_000, 8


@dataclass(frozen=True)
class Encoded(Answers):
    """Distinct comments, with a row of `matrix` and of `tokens` for each."""

    matrix: Array
    tokens: Tokens
    genre: Genre = "plain"  # as a fit is to treat them
    _phrases: dict[int, list[Phrase]] = field(default_factory=dict, repr=False)

    @cached_property
    def clauses(self) -> Clauses:
        return cut(self.tokens, self.texts)

    def phrases(self, row: int) -> list[Phrase]:
        """The phrases of a comment that could name a topic."""
        if row not in self._phrases:
            self._phrases[row] = find_phrases(self.tokens.sentence(row))
        return self._phrases[row]

    def source_spans(self, rows: Array, spans: Array) -> Array:
        """Spans (n, 2) of the cleaned comments of these ascending input rows, as spans of their cells."""
        return source_spans(self._cleaned(), self.sources, rows, spans)

    def cleaned_spans(self, rows: Array, spans: Array) -> Array:
        """The reverse of `source_spans`."""
        return source_spans(self.sources, self._cleaned(), rows, spans)

    def _cleaned(self) -> list[str]:
        return [self.texts[comment] if comment >= 0 else "" for comment in self.inverse.tolist()]


@dataclass(frozen=True)
class Block:
    """Some of the matrix's columns."""

    view: View
    weight: float
    scope: str  # the comments that it describes: "all", "latin" or "other"


def _in_scope(texts: Sequence[str], scope: str) -> Array:
    return np.flatnonzero([scope == "all" or mostly_latin(text) == (scope == "latin") for text in texts])


@dataclass(frozen=True)
class TextEncoder:
    """A fitted map from comments to vectors. A comment's vector never depends on the comments that come with it."""

    language: str  # "ko", "en" or "other"
    blocks: tuple[Block, ...]
    words: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()
    needs_vectors: bool = False
    seed: int = 0
    boilerplate: Boilerplate | None = None  # a version 1 model has none, and reads a comment whole, on one line
    beam: float = korean.BEAM

    def encode(self, texts: Sequence[str | None], vectors: Array | None = None) -> Encoded:
        """The vectors of `texts`. Pass `vectors` if, and only if, the fit had them."""
        if self.needs_vectors != (vectors is not None):
            how = "on your own vectors: pass one for each row" if self.needs_vectors else "without vectors: pass none"
            raise MoimError(f"The groups were fitted {how}")
        answers, batch = self._read(texts, vectors)
        return self._encode(answers, batch, {})

    def _read(self, texts: Sequence[str | None], vectors: Array | None, title: str = "") -> tuple[Answers, Batch]:
        vectors = None if vectors is None else _checked(vectors, len(texts))
        stop_terms = {*self.stop_words, *(stem(word.lower()) for word in self.stop_words)}

        def describe(raw: str | korean.Morpheme) -> Word:
            return plain_word(raw, stop_terms) if isinstance(raw, str) else korean.korean_word(raw, stop_terms)

        cleaner = Cleaner(texts, self.boilerplate)
        rows, tokens = collect(self._sentences(cleaner, title), describe)
        answers = cleaner.answers(vectors, self.seed)
        tokens = tokens.take(np.array([rows[text] for text in answers.texts], np.intp))
        # The stars of a mask would set a comment apart in the eyes of a sentence model.
        read = [text.replace("*", "") or text for text in answers.texts] if self.boilerplate else answers.texts
        return answers, Batch(read, tokens, None if vectors is None else vectors[answers.first])

    def _sentences(self, cleaner: Cleaner, title: str) -> Iterator[tuple[str, Sequence[Hashable], list[int]]]:
        others: list[str] = []

        def in_korean() -> Iterator[str]:
            for done, text in enumerate(cleaner, 1):
                if title and done % _PROGRESS_STEP == 0:
                    stage(f"{title} · {cleaner.share_done:.0%}")
                if korean.HANGUL.search(text):
                    yield text
                else:
                    others.append(text)

        yield from korean.morphemes(in_korean(), self.words, self.beam)
        yield from map(located, others)

    def _encode(self, answers: Answers, batch: Batch, ready: dict[int, Array]) -> Encoded:
        """`ready` holds, by position, the output of blocks that is already known for all comments in their scope."""
        edges = np.cumsum([0, *(block.view.width for block in self.blocks)])
        matrix = np.zeros((len(batch.texts), edges[-1]), np.float32)
        for scope in {block.scope for block in self.blocks}:
            rows = _in_scope(batch.texts, scope)
            for run in _runs(batch.tokens, rows):
                part = batch.take(rows[run])
                for i, block in enumerate(self.blocks):
                    if block.scope == scope:
                        output = ready[i][run] if i in ready else block.view.apply(part)
                        matrix[rows[run], edges[i] : edges[i + 1]] = np.float32(block.weight) * output
        # A comment in which nothing is known resembles no other, and should not sit at the centre, close to them all.
        blank = np.flatnonzero(~matrix.any(axis=1))
        matrix[blank] = scatter(np.array([crc32(batch.texts[row].encode()) for row in blank.tolist()]), matrix.shape[1])
        for start in range(0, len(matrix), 10_000):
            matrix[start : start + 10_000] = unit(matrix[start : start + 10_000])
        return Encoded(**vars(answers), matrix=matrix, tokens=batch.tokens)

    def state(self) -> State:
        """What a saved model keeps. The only words in it are the boilerplate's and those that the user listed."""
        return {
            "language": self.language,
            "blocks": [{"weight": b.weight, "scope": b.scope, "view": view_state(b.view)} for b in self.blocks],
            "words": list(self.words),
            "stop_words": list(self.stop_words),
            "needs_vectors": self.needs_vectors,
            "seed": self.seed,
            "boilerplate": self.boilerplate and self.boilerplate.state(),
            "beam": self.beam,
        }

    @classmethod
    def from_state(cls, state: State) -> TextEncoder:
        blocks = tuple(Block(view_from_state(b["view"]), float(b["weight"]), str(b["scope"])) for b in state["blocks"])
        if not 0 < sum(block.view.width for block in blocks) <= _WIDEST:
            raise ValueError("the text encoder has no columns, or too many")
        if not 0 < (beam := float(state.get("beam", korean.OLD_BEAM))) <= _WIDEST_BEAM:
            raise ValueError("the text encoder's beam is out of range")
        return cls(
            language=str(state["language"]),
            blocks=blocks,
            words=_listed(state["words"]),
            stop_words=_listed(state["stop_words"]),
            needs_vectors=bool(state["needs_vectors"]),
            seed=int(state["seed"]),
            boilerplate=Boilerplate.from_state(state["boilerplate"]) if state.get("boilerplate") else None,
            beam=beam,
        )


def _runs(tokens: Tokens, rows: Array) -> list[Array]:
    """Positions in `rows`, cut into runs of a bounded number of words. A comment costs a few words by itself."""
    block = np.cumsum(np.diff(tokens.bounds)[rows] + 5) // _BLOCK_WORDS
    return np.split(np.arange(len(rows)), np.flatnonzero(np.diff(block)) + 1) if len(rows) else []


def _checked(vectors: Array, n_texts: int) -> Array:
    vectors = np.asarray(vectors)
    if vectors.ndim != 2 or len(vectors) != n_texts or not vectors.shape[1] or vectors.dtype.kind not in "fiu":
        raise MoimError(f"vectors has shape {vectors.shape}: pass one row of numbers for each of the {n_texts:,} texts")
    if not np.isfinite(vectors).all():
        raise MoimError("vectors holds NaN or infinity: give every text a finite vector (zeros will do for empty ones)")
    return vectors.astype(np.float32, copy=False)


def _listed(words: Sequence[str]) -> tuple[str, ...]:
    words = [words] if isinstance(words, str) else words
    return tuple(sorted({clean(word) or word.strip() for word in words} - {""}))


def _scopes(model: str | None, english: float) -> dict[str, str | None]:
    """The sentence model, if any, for each kind of comment."""
    if model == "none" or (model is None and english < _ENGLISH_SHARE):
        return {"all": None}
    name = model or ENGLISH_MODEL
    if name != ENGLISH_MODEL and Path(name).is_dir():
        name = str(Path(name).resolve())
    return {"latin": name, "other": None} if is_onnx(name) else {"all": name}


def fit_text(
    texts: Sequence[str | None],
    *,
    model: str | None = None,
    vectors: Array | None = None,
    words: Sequence[str] = (),
    stop_words: Sequence[str] = (),
    seed: int = 0,
    whole: bool = False,
    by_words: bool = False,
) -> tuple[TextEncoder, Encoded]:
    """Learn how to encode comments like `texts`, and encode them. The order of `texts` changes nothing.

    `model` is a sentence-transformers name or folder, a folder with the English model, or "none". `vectors` are the
    user's own, one row for each text. `words` are kept whole in Korean; `stop_words` neither group nor name.
    Reviews get only light vectors, unless they are to be grouped `whole`; so does any text read `by_words`.
    """
    if vectors is not None and model not in (None, "none"):
        raise MoimError("Both vectors and a model were given: pass one of them")
    encoder = TextEncoder(
        "other", (), _listed(words), _listed(stop_words), vectors is not None, seed, Boilerplate.of(texts)
    )
    stage(title := "Reading the comments")
    answers, batch = encoder._read(texts, vectors, title)
    if not answers.texts:
        raise MoimError('Every comment is empty, punctuation or an answer such as "none": choose another text column')
    sample = answers.texts[:_LANGUAGE_SAMPLE]
    hangul, english = _korean_share(sample), english_share(sample)
    language = "ko" if hangul >= max(english, 1 - hangul - english) else "en" if english >= 0.5 else "other"
    n_fitted = min(_FIT_COMMENTS, int(np.searchsorted(batch.tokens.bounds[:-1], _FIT_WORDS)))
    blocks: list[Block] = []
    ready: dict[int, Array] = {}
    whole = whole or vectors is not None or not (model in (None, "none") or is_onnx(model))
    genre: Genre = "reviews" if by_words else "plain" if whole else genre_of(batch.tokens, answers.texts, language)
    by_words = genre == "reviews"
    stage("Turning comments into vectors")
    with serial_blas():  # so that the thread count changes no bit
        for scope, name in _scopes("none" if vectors is not None or by_words else model, english).items():
            rows = _in_scope(answers.texts[:n_fitted], scope)
            if not len(rows):
                continue
            fitted, share = batch.take(rows), len(rows) / n_fitted
            if fitted.vectors is not None:
                parts = recipes.from_vectors(fitted.vectors)
            elif by_words:
                parts = recipes.from_terms(fitted)
            elif name:
                parts = recipes.from_model(fitted, name, share, sampled=n_fitted < len(answers.texts))
            else:
                parts = recipes.from_words(fitted, share, korean=_korean_share(fitted.texts) >= _KOREAN_SHARE)
            for part in parts:
                if n_fitted == len(answers.texts):  # `fitted` has their bags already
                    ready[len(blocks)] = part.view.apply(fitted) if part.output is None else part.output
                blocks.append(Block(part.view, part.weight, scope))
        encoder = replace(encoder, language=language, blocks=tuple(blocks))
        return encoder, replace(encoder._encode(answers, batch, ready), genre=genre)


def _korean_share(texts: Sequence[str]) -> float:
    return sum(bool(korean.HANGUL.search(text)) for text in texts) / len(texts)
