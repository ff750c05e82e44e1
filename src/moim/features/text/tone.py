"""Whether a span of a comment praises, complains or does neither: a sum of weights, read in its context."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from moim.core.threads import n_threads, started
from moim.core.types import Array, State
from moim.features.text.encoder import Encoded
from moim.features.text.tone_terms import ToneTerms, key_of, tone_terms

TONES = {-1: "negative", 0: "neutral", 1: "positive"}

type Scores = Callable[[], list[tuple[Array, Array]]]
"""Gives, for each block of comments, where its clauses start; and their scores and whether they have an opinion."""

# Weights are log odds of praise; a plain word of praise has 2. A clause's sum levels off at this, so that one
# outburst does not drown the rest.
_LOUDEST = 4.0
# Complaints are understated and wrapped in praise, so their words count this many times.
_COMPLAINT = 1.5
# What the clauses on either side and the rest of the comment count for beside a clause's own words, and how far the
# clause before a "but" counts against it. More settles vague clauses; less lets a comment's topics differ.
_NEIGHBOR, _COMMENT, _CONTRAST = 0.2, 0.3, 0.5
# A word or a span takes a side from this score. Higher, mild opinions are lost; lower, plain statements take sides.
_OPINION = 1.0
# Words in a block, and blocks judged at a time, which bound memory.
_BLOCK_WORDS, _BLOCKS = 300_000, 4
_UNIT = 1_000


@dataclass(frozen=True)
class Weights:
    """Of words and pairs, by their ascending hashes."""

    keys: Array = field(default_factory=lambda: np.empty(0, np.int64))
    values: Array = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def summed(cls, keys: Array, values: Array) -> Weights:
        keys, which = np.unique(keys, return_inverse=True)
        return cls(keys, np.bincount(which, values, len(keys)).astype(np.float32))

    def __add__(self, other: Weights) -> Weights:
        return Weights.summed(np.append(self.keys, other.keys), np.append(self.values, other.values))

    def places(self, keys: Array) -> Array:
        """Of `keys` among its own, or -1."""
        own = np.arange(len(self.keys))
        return pl.Series(keys).replace_strict(self.keys, own, default=-1, return_dtype=pl.Int64).to_numpy()

    def at(self, keys: Array) -> Array:
        return _gathered(self.values, self.places(keys))

    def said(self, terms: ToneTerms) -> Array:
        return _said(self.at(terms.key), terms)


def _gathered(values: Array, places: Array) -> Array:
    return np.append(values, np.float32(0)).take(places)


def _said(weights: Array, terms: ToneTerms) -> Array:
    """What lines of these weights add to their clauses. An aside or a name adds nothing against its comment's rest."""
    said, comment = weights * terms.factors(weights), terms.clauses.comment
    doubted = np.flatnonzero(terms.aside[terms.clause] | terms.named & (said > 0))
    held, said[doubted] = said[doubted], 0
    rest = np.bincount(comment, _sums(said, terms))[comment[terms.clause[doubted]]]
    said[doubted] = held * (np.sign(held) * rest > -_OPINION)
    return np.asarray(said)


class Shipped(NamedTuple):
    weights: Weights
    compounds: frozenset[str]


@cache
def shipped() -> Shipped:
    """What `training/tone/learn.py` wrote."""
    stored = json.loads((files(__package__) / "tone_weights.json").read_text("utf-8"))
    lists = {float(weight): names.split() for weight, names in stored["weights"].items()}
    keys = np.array([key_of(name) for names in lists.values() for name in names], np.int64)
    values = np.repeat(list(lists), list(map(len, lists.values())))
    return Shipped(Weights.summed(keys, values), frozenset(stored["compounds"].split()))


def _sums(said: Array, terms: ToneTerms) -> Array:
    return np.bincount(terms.clause, np.minimum(_COMPLAINT * said, said), len(terms.asks))


def in_context(said: Array, terms: ToneTerms) -> Array:
    """Each clause's score: its own lines, and unless it is a question a part of those around it."""
    comment, link = terms.clauses.comment, terms.link[1:]
    own = _LOUDEST * np.tanh(_sums(said, terms) / _LOUDEST)
    before = np.append(0, own[:-1] * np.where(link < 0, -_CONTRAST, _NEIGHBOR * link))
    after = np.append(own[1:] * _NEIGHBOR * (link > 0), 0)
    rest = (np.bincount(comment, own)[comment] - own) / np.sqrt(np.maximum(np.bincount(comment)[comment] - 1, 1))
    return np.asarray(own + ~terms.asks * (before + after + _COMMENT * rest))


def _judged(weights: Weights, known: Array, terms: ToneTerms) -> Array:
    """Each clause's score; and whether a shipped word of opinion is in it or, unless it is a question, in its comment.

    A lukewarm clause with no such word of its own has neither. `known` is the shipped part of each of `weights`.
    """
    comment, places = terms.clauses.comment, weights.places(terms.key)
    strong = np.abs(_said(_gathered(known, places), terms)) >= _OPINION
    own = np.bincount(terms.clause[strong], minlength=len(comment))
    opinionated = np.where(terms.asks, own, np.bincount(comment, own)[comment]) > 0
    # Whole numbers add up exactly, so that no answer depends on the comments before it.
    score = np.rint(_UNIT * in_context(_said(_gathered(weights.values, places), terms), terms))
    return np.asarray(np.stack([score, opinionated]) * ~(terms.lukewarm & (own == 0)))


def _starts(terms: ToneTerms, first: int = 0) -> Array:
    """Where each clause starts, as one ascending number. The comments are numbered from `first`."""
    return np.asarray(((terms.clauses.comment.astype(np.int64) + first) << 32) + terms.clauses.start)


def _over(values: Array, places: Array, comment: Array, spans: Array) -> Array:
    """The sums of `values` (k, clauses) over the clauses that each span of a cleaned comment touches."""
    totals = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
    start, end = (comment.astype(np.int64) << 32) + spans.T
    return np.asarray(totals[:, np.searchsorted(places, end)] - totals[:, np.searchsorted(places, start, "right") - 1])


def plainness(comments: Encoded, spans: Array, side: int) -> tuple[Array, Array]:
    """How plainly a span of each input row takes this side, by its own shipped words: no context, and no file's.

    The first is its score, or 0 if it hedges: it asks, is an aside, is lukewarm or also holds an opinion of the other
    side. The second is how many of its comment's clauses hold one.
    """
    terms = tone_terms(comments.tokens, comments.texts, shipped().compounds)
    said, n = shipped().weights.said(terms), len(terms.asks)
    against = np.bincount(terms.clause[side * said <= -_OPINION], minlength=n) > 0
    own = np.rint(_UNIT * side * np.bincount(terms.clause, said, n))
    values = np.stack([own, against | terms.asks | terms.aside | terms.lukewarm])
    cleaned = comments.cleaned_spans(np.arange(len(spans)), spans)
    score, hedges = _over(values, _starts(terms), comments.inverse, cleaned)
    opposed = np.bincount(terms.clauses.comment, against | (own <= -_UNIT * _OPINION))[comments.inverse]
    return np.minimum(score / _UNIT, _LOUDEST) * (hedges == 0), opposed


@dataclass(frozen=True)
class Tone:
    """The shipped weights, and what a file has added to them."""

    learnt: Weights = field(default_factory=Weights)

    def scoring(self, comments: Encoded | None) -> AbstractContextManager[Scores]:
        """Spare threads score the clauses during the block, since that needs no topics."""
        if comments is None:
            return nullcontext(list)
        weights, tokens = shipped().weights + self.learnt, comments.tokens
        known = shipped().weights.at(weights.keys)

        def score(block: tuple[int, int]) -> tuple[Array, Array]:
            terms = tone_terms(tokens.take(np.arange(*block)), comments.texts[slice(*block)], shipped().compounds)
            return _starts(terms, block[0]), _judged(weights, known, terms)

        firsts = np.unique(tokens.bounds[:-1] // _BLOCK_WORDS, return_index=True)[1].tolist()
        return started(score, list(pairwise([*firsts, len(tokens)])), min(n_threads() - 1, _BLOCKS - 1, len(firsts)))

    def of(self, comments: Encoded, rows: Array, spans: Array, scores: Scores | None = None) -> Array:
        """-1, 0 or 1 for `spans` (n, 2) of the cells of these ascending input rows. An empty row has 0."""
        if not len(rows) or not comments.texts:
            return np.zeros(len(rows), np.int8)
        with nullcontext(scores) if scores else self.scoring(comments) as scores:
            cleaned = comments.cleaned_spans(rows, spans)
            places, sums = zip(*scores(), strict=True)
        comment = comments.inverse[rows]
        score, opinions = _over(np.hstack(sums), np.concatenate(places), comment, cleaned)
        strong = np.maximum(score, -score / _COMPLAINT) >= _UNIT * _OPINION
        takes_side = (comment >= 0) & (cleaned[:, 0] < cleaned[:, 1]) & ((opinions > 0) | strong)
        return np.asarray(np.sign(score) * takes_side, np.int8)

    def state(self) -> State:
        return {"keys": self.learnt.keys, "weights": self.learnt.values}

    @classmethod
    def from_state(cls, state: State) -> Tone:
        keys, values = state["keys"].astype(np.int64, casting="safe"), state["weights"].astype(np.float32)
        if keys.ndim != 1 or keys.shape != values.shape or not (np.abs(values) < 1000).all():
            raise ValueError("the weights of tone do not fit together")
        return cls(Weights.summed(keys, values))
