"""What an edit needs of a run's comments. It is kept with the results, so that no edit reads them again."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from moim.core.types import Array, State
from moim.features.text.boilerplate import Boilerplate
from moim.features.text.clauses import Clauses, cut
from moim.features.text.encoder import Encoded, TextEncoder
from moim.features.text.glossary import glossary
from moim.features.text.words import Tokens, Word


@dataclass(frozen=True, kw_only=True)
class Corpus:
    """Distinct comments and their tokens. `inverse` has each input row's comment, or -1, and `cells` its text."""

    texts: Sequence[str]
    tokens: Tokens
    inverse: Array
    cells: pl.Series
    language: str
    boilerplate: Boilerplate | None
    _cuts: dict[frozenset[str], Clauses] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, comments: Encoded, cells: pl.Series, encoder: TextEncoder) -> Corpus:
        reading: State = {"language": encoder.language, "boilerplate": encoder.boilerplate}
        return cls(texts=comments.texts, tokens=comments.tokens, inverse=comments.inverse, cells=cells, **reading)

    @property
    def clauses(self) -> Clauses:
        return self.cut(frozenset(glossary(self.language).compounds))

    def cut(self, compounds: frozenset[str]) -> Clauses:
        if compounds not in self._cuts:
            self._cuts[compounds] = self._plain.joined(compounds)
        return self._cuts[compounds]

    @cached_property
    def _plain(self) -> Clauses:
        return cut(self.tokens, self.texts)

    @cached_property
    def first(self) -> Array:
        """An input row for each comment."""
        comments, rows = np.unique(self.inverse, return_index=True)
        return rows[comments >= 0]

    def comments_of(self, rows: Array) -> Array:
        """Which comments these input rows hold."""
        return np.bincount(self.inverse[rows] + 1, minlength=len(self.texts) + 1)[1:] > 0

    def encoded(self, rows: Array) -> Encoded:
        """These input rows, none of them empty, as if they were the whole input. They have no vectors."""
        comments, first, inverse = np.unique(self.inverse[rows], return_index=True, return_inverse=True)
        cells = self.cells.gather(rows).to_list()
        blanked = {cell: self.boilerplate.blanked(cell) if self.boilerplate else cell for cell in set(cells)}
        texts, sources = [self.texts[each] for each in comments.tolist()], [blanked[cell] for cell in cells]
        matrix, tokens = np.zeros((len(texts), 0), np.float32), self.tokens.take(comments)
        return Encoded(texts, first, inverse, np.bincount(inverse), sources, matrix, tokens)

    def joined(self, later: Corpus, cells: pl.Series) -> Corpus:
        """With the rows of a later run after its own. A comment that both have stays one comment."""
        numbers = {text: i for i, text in enumerate(self.texts)}
        position = np.array([numbers.get(text, -1) for text in later.texts], int)
        fresh = np.flatnonzero(position < 0)
        position[fresh] = len(self.texts) + np.arange(len(fresh))
        own, more = self.tokens, later.tokens.take(fresh)
        words = {word: i for i, word in enumerate(own.words)}
        listed = [*own.words, *(word for word in more.words if word not in words)]
        words |= {word: i for i, word in enumerate(listed[len(own.words) :], len(own.words))}
        ids = np.append(own.ids, np.array([words[word] for word in more.words], np.int32)[more.ids])
        bounds = np.append(own.bounds, own.bounds[-1] + more.bounds[1:])
        return replace(
            self,
            texts=[*self.texts, *(later.texts[i] for i in fresh.tolist())],
            tokens=Tokens(listed, ids, bounds, np.append(own.starts, more.starts)),
            inverse=np.append(self.inverse, np.append(position, -1)[later.inverse]),
            cells=cells,
        )

    def state(self) -> State:
        """As Parquet, which packs each array into a fraction of its size."""
        tokens = self.tokens
        return {
            "comments": _packed(
                pl.DataFrame({"text": pl.Series(self.texts, dtype=pl.String), "end": tokens.bounds[1:]})
            ),
            "tokens": _packed(pl.DataFrame({"word": tokens.ids, "start": tokens.starts})),
            "words": tokens.words,
            "inverse": self.inverse,
        }

    @classmethod
    def from_state(cls, state: State, cells: pl.Series, encoder: TextEncoder) -> Corpus:
        (texts, ends), (ids, starts) = (pl.read_parquet(state[key].tobytes()) for key in ("comments", "tokens"))
        words = [Word(*word) for word in state["words"]]
        tokens = Tokens(words, ids.to_numpy(), np.append(0, ends.to_numpy()), starts.to_numpy())
        if len(state["inverse"]) != len(cells) or tokens.bounds[-1] != len(ids):
            raise ValueError("the comments' parts do not fit together")
        reading: State = {"language": encoder.language, "boilerplate": encoder.boilerplate}
        return cls(texts=texts.to_list(), tokens=tokens, inverse=state["inverse"], cells=cells, **reading)


def _packed(frame: pl.DataFrame) -> Array:
    frame.rechunk().write_parquet(file := io.BytesIO(), compression="lz4", statistics=False)
    return np.frombuffer(file.getbuffer(), np.uint8)
