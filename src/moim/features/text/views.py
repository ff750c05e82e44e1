"""Fitted maps from comments to vectors. Each gives a comment the same bits whatever batch it comes in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from moim.core.errors import MoimError
from moim.core.types import Array, State
from moim.features.text import korean
from moim.features.text.bags import BAGS, WORD_BITS, Bag, term_key, word_bag
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.models import load_reader
from moim.features.text.words import Tokens

# Term vectors are scaled so that a usual comment has length 1. One much shorter than this says little, and stays short.
_FAINT_LENGTH = 0.3
_SIZED = 12_000  # comments that show what is usual
_STEPS = 2**15 - 1


@dataclass(frozen=True)
class Batch:
    """Comments in every form that a view reads."""

    texts: Sequence[str]
    tokens: Tokens
    vectors: Array | None = None

    def take(self, rows: Array) -> Batch:
        vectors = None if self.vectors is None else self.vectors[rows]
        return Batch([self.texts[row] for row in rows.tolist()], self.tokens.take(rows), vectors)

    @cached_property
    def _bags(self) -> dict[str, Bag]:
        return {}

    def bag(self, name: str) -> Bag:
        if name not in self._bags:
            self._bags[name] = BAGS[name](self.tokens)
        return self._bags[name]


def unit(X: Array, floor: float = 1e-12) -> Array:
    """Rows scaled to length 1. Those not well above `floor` come out shorter."""
    X = np.ascontiguousarray(X)
    return np.asarray(X / np.sqrt(np.square(X).sum(axis=1, keepdims=True) + floor**2), np.float32)


def scatter(keys: Array, width: int) -> Array:
    """An arbitrary but fixed unit vector for each key."""
    bits = (keys.astype(np.uint64)[:, None] + np.uint64(1)) * np.arange(1, 2 * width, 2, dtype=np.uint64)
    for _ in range(2):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(29)
    return np.asarray(np.where(bits >> np.uint64(63), 1, -1) / np.sqrt(max(width, 1)), np.float32)


def _find(keys: Array, wanted: Array) -> tuple[Array, Array]:
    """Which of `wanted` are among the ascending `keys`, and where."""
    known = np.isin(wanted, keys, kind="sort")
    return known, np.searchsorted(keys, wanted[known])


def whole_numbers(axes: Array, center: Array) -> tuple[Array, Array]:
    """A projection and its offset on the grid that `_project` works on."""
    rounded = np.rint(axes * (_STEPS / max(np.abs(axes).max(initial=0), 1e-12))).astype(np.int16)
    return rounded, (center @ rounded).astype(np.float32)


def _project(X: Array, axes: Array, offset: Array) -> Array:
    """`X @ axes - offset` for X within [-1, 1]. Sums of whole numbers are exact, so BLAS may take them in any order."""
    return np.asarray(np.rint(X * np.float64(_STEPS)) @ axes.astype(np.float64) / _STEPS - offset, np.float32)


@dataclass(frozen=True)
class TermView:
    """The sum of a vector for each feature of a comment, learnt from the fitted comments."""

    bag: str
    keys: Array
    directions: Array  # int8
    lengths: Array
    unknown: float  # the length of the arbitrary vector that stands in for a word not among `keys`

    @classmethod
    def of(cls, name: str, bag: Bag, table: Array, unknown: float) -> TermView:
        """Pack `table`, which has a row for each of the bag's keys. Keys that few comments hold are not kept."""
        sizes = np.linalg.norm(bag.values[:_SIZED] @ table, axis=1)
        usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        kept = bag.frequencies() >= SHARED_BY
        table = table[kept]
        steps = np.abs(table).max(axis=1, initial=1e-20) / 127
        directions = np.rint(table / steps[:, None]).astype(np.int8)
        return cls(name, bag.keys[kept], directions, (steps / usual).astype(np.float32), unknown)

    @property
    def width(self) -> int:
        return int(self.directions.shape[1])

    def apply(self, batch: Batch) -> Array:
        bag = batch.bag(self.bag)
        known, places = _find(self.keys, bag.keys)
        table = np.zeros((len(known), self.width), np.float32)
        table[known] = self.directions[places] * self.lengths[places, None]
        new_words = ~known & (bag.keys <= WORD_BITS)
        table[new_words] = np.float32(self.unknown) * scatter(bag.keys[new_words], self.width)
        return unit(bag.values @ table, _FAINT_LENGTH)


@dataclass(frozen=True)
class MorphemeView:
    """The weighted mean of Kiwi's vectors for a comment's morphemes, which need not have occurred in the fit."""

    landmarks: tuple[korean.Landmark, ...]
    axes: Array  # int16, from similarities to landmarks
    offset: Array
    keys: Array
    weights: Array  # of the terms in `keys`; any other weighs 1
    unknown: float  # the length of the arbitrary vector that stands in for a word Kiwi has none for

    @property
    def width(self) -> int:
        return int(self.axes.shape[1])

    def apply(self, batch: Batch) -> Array:
        bag, cosines = morpheme_bag(batch.tokens, self.landmarks, self.keys, self.weights)
        table, missing = _project(cosines, self.axes, self.offset), ~cosines.any(axis=1)
        table[missing] = np.float32(self.unknown) * scatter(bag.keys[missing] & WORD_BITS, self.width)
        return unit(bag.values @ table)


def morpheme_bag(tokens: Tokens, marks: tuple[korean.Landmark, ...], keys: Array, weights: Array) -> tuple[Bag, Array]:
    """The comments' morphemes, weighted by their terms, and each morpheme's cosines with the landmarks."""
    bag = word_bag(tokens, lambda word: [word.morpheme << 32 | term_key(word)] if word.weight else [])
    known, places = _find(keys, bag.keys & WORD_BITS)
    scale = np.ones(len(known), np.float32)
    scale[known] = weights[places]
    bag.values.data *= scale[bag.values.indices]
    return bag, korean.similarities((bag.keys >> 32).tolist(), marks)


@dataclass(frozen=True)
class VectorView:
    """The main axes of a sentence model's vectors or, with no model, of the user's own."""

    model: str | None
    axes: Array  # int16
    offset: Array

    @property
    def width(self) -> int:
        return int(self.axes.shape[1])

    def apply(self, batch: Batch) -> Array:
        vectors = load_reader(self.model).embed(batch.texts) if self.model else batch.vectors
        if vectors is None or vectors.shape[1] != len(self.axes):
            raise MoimError(f"The groups were fitted on vectors of {len(self.axes)} numbers: pass the same kind")
        return self.reduce(vectors)

    def reduce(self, vectors: Array) -> Array:
        return unit(_project(unit(vectors), self.axes, self.offset))


type View = TermView | MorphemeView | VectorView
_KINDS: dict[str, type[View]] = {"terms": TermView, "morphemes": MorphemeView, "vectors": VectorView}


def view_state(view: View) -> State:
    state = {"kind": next(name for name, cls in _KINDS.items() if isinstance(view, cls)), **vars(view)}
    if isinstance(view, MorphemeView):
        state["landmarks"] = [list(mark) for mark in view.landmarks]
    return state


def view_from_state(state: State) -> View:
    """The view that `view_state` described; a ValueError if its parts do not fit together."""
    cls = _KINDS[state["kind"]]
    view = cls(**{field.name: _READERS.get(field.name, _numbers)(state[field.name]) for field in fields(cls)})
    if isinstance(view, TermView):
        sound = view.bag in BAGS and view.keys.shape == view.lengths.shape == view.directions.shape[:-1]
    elif isinstance(view, MorphemeView):
        sound = view.axes.shape == (len(view.landmarks), *view.offset.shape) and view.keys.shape == view.weights.shape
    else:
        sound = view.axes.shape[1:] == view.offset.shape
    if not sound or any(getattr(value, "ndim", 0) != _RANKS.get(name, 0) for name, value in vars(view).items()):
        raise ValueError("the parts of a text view do not fit together")
    return view


def _numbers(saved: object) -> Array:
    return np.asarray_chkfinite(saved, getattr(saved, "dtype", np.float32))


_RANKS = {"keys": 1, "lengths": 1, "weights": 1, "offset": 1, "directions": 2, "axes": 2}
_READERS: dict[str, Callable[[Any], Any]] = {
    "bag": str,
    "model": lambda name: None if name is None else str(name),
    "unknown": lambda length: float(np.clip(length, 0, 1e9)),
    "landmarks": lambda marks: tuple((str(form), str(tag), int(sense)) for form, tag, sense in marks),
}
