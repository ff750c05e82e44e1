"""Comments as sparse counts of hashed features. A saved model holds the hashes, never the words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from zlib import crc32

import numpy as np
from scipy import sparse

from moim.core.types import Array
from moim.features.text.clauses import ones
from moim.features.text.words import FAINT, MAJOR, MINOR, Tokens, Word

# A word's hash fills these bits of a key. The bits above mark pairs, runs of letters and morphemes.
WORD_BITS = 0xFFFFFFFF
# What a pair of words and a run of letters count for, beside a whole word.
_PAIR_WEIGHT = 0.7
_LETTERS_WEIGHT = 0.35
_WEIGHT_NAMES = {weight: f" {weight}" for weight in (0.0, FAINT, MINOR, MAJOR)}  # writing a float is slow


@dataclass(frozen=True)
class Bag:
    """One row per comment and one column per key. Keys ascend, so a row is summed in the same order in any batch."""

    keys: Array
    values: sparse.csr_array

    def frequencies(self) -> Array:
        """How many comments hold each key."""
        return np.bincount(self.values.indices, minlength=len(self.keys))

    def rarity(self) -> Array:
        """Each key's smoothed inverse document frequency."""
        return np.asarray(1 + np.log((1 + self.values.shape[0]) / (1 + self.frequencies())), np.float32)

    def shared(self, limit: int, among: Array | bool = True) -> Bag:
        """Only the `limit` commonest of the keys that two or more comments hold, and that `among` marks."""
        frequencies = self.frequencies() * among
        kept = np.sort(np.argsort(-frequencies, kind="stable")[: min(limit, int((frequencies > 1).sum()))])
        return Bag(self.keys[kept], self.values[:, kept])


def term_key(word: Word) -> int:
    return crc32((word.term + _WEIGHT_NAMES[word.weight]).encode())


def _damped(counts: sparse.csr_array, weights: Array | float) -> sparse.csr_array:
    """Saying a thing twice does not make it twice the subject."""
    counts.sort_indices()
    scale = np.broadcast_to(np.asarray(weights, np.float32), counts.shape[1])
    counts.data = (1 + np.log(counts.data)) * scale[counts.indices]
    return counts


def word_bag(tokens: Tokens, keys_of: Callable[[Word], Sequence[int]], weight: float | None = None) -> Bag:
    """The keys of each comment's words, each at `weight`, or else at its word's own."""
    found = [keys_of(word) for word in tokens.words]
    owners = np.repeat(np.arange(len(found)), [len(keys) for keys in found])
    keys, first, columns = np.unique(
        np.array([key for keys in found for key in keys], np.int64), return_index=True, return_inverse=True
    )
    counts = tokens.counts @ ones(owners, columns, (len(found), len(keys)))
    return Bag(keys, _damped(counts, weight or np.array([word.weight for word in tokens.words])[owners[first]]))


def terms(tokens: Tokens) -> Bag:
    """The words that carry a subject."""
    return word_bag(tokens, lambda word: [term_key(word)] if word.weight else [])


@lru_cache(maxsize=1 << 16)
def _letter_runs(form: str) -> list[int]:
    padded = f" {form.lower()} "
    return [crc32(padded[i : i + n].encode()) for n in (3, 4) for i in range(len(padded) - n + 1)]


def _pairs(tokens: Tokens) -> Bag:
    hashes = np.array([crc32(word.term.encode()) for word in tokens.words], np.uint32)[tokens.ids]
    rows = tokens.comment
    inside = (rows[1:] == rows[:-1]) & (hashes[1:] > 0) & (hashes[:-1] > 0)  # the empty term hashes to 0
    keys, columns = np.unique((hashes[:-1] * np.uint32(0x9E3779B1) + hashes[1:])[inside], return_inverse=True)
    return Bag(keys.astype(np.int64), _damped(ones(rows[1:][inside], columns, (len(tokens), len(keys))), _PAIR_WEIGHT))


def wording(tokens: Tokens) -> Bag:
    """All that a comment's wording shows: every word, pairs of words, and runs of letters, which survive typos."""
    parts = [
        word_bag(tokens, lambda word: [crc32(word.term.encode())] if word.term else [], 1.0),
        _pairs(tokens),
        word_bag(tokens, lambda word: _letter_runs(word.form) if word.tag == "word" else [], _LETTERS_WEIGHT),
    ]
    keys = np.concatenate([part.keys + (i << 32) for i, part in enumerate(parts)])
    return Bag(keys, sparse.hstack([part.values for part in parts], format="csr"))


BAGS = {"terms": terms, "wording": wording}
