"""Which phrases each topic's comments use, and how much more than other comments."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from moim.core.types import Array
from moim.features.text.phrases import Phrase

# Phrases are counted in this many comments of each topic: enough to tell a share of 2% from one of 5%.
SAMPLE = 500
_KEY = attrgetter("key")


class Usage(NamedTuple):
    """A phrase in one topic."""

    phrase: Phrase  # as it is most often written there
    uses: int  # distinct comments of the sample that hold it
    share: float  # of the topic's comments
    precision: float  # the share of the comments holding it that are in this topic
    lift: float  # `share` over its share of all comments
    meaning: Array  # the mean direction of the comments that hold it, whatever their topic
    match: float  # the cosine of `meaning` with the topic's centre


def direction(rows: Array) -> Array:
    """The rows' sum at length 1; zeros if there are none."""
    total = rows.sum(axis=0)
    return np.asarray(total / max(np.linalg.norm(total), 1e-12))


def count_phrases(
    phrases: Callable[[int], Sequence[Phrase]], matrix: Array, members: Sequence[Array], size: int = SAMPLE
) -> list[dict[str, Usage]]:
    """For each set of rows, the usage of its phrases by key. Rows must be in an order whose prefix is a fair sample."""
    samples = [rows[:size] for rows in members]
    said = [list(map(phrases, rows.tolist())) for rows in samples]
    common = [_common(list(chain.from_iterable(comments))) for comments in said]
    numbers = {key: i for i, key in enumerate(sorted({phrase.key for found in common for phrase in found}))}
    if not numbers:
        return [{} for _ in members]
    sampled = np.concatenate(samples)
    held = list(chain.from_iterable(said))
    keys = np.fromiter(map(numbers.get, map(_KEY, chain.from_iterable(held)), repeat(-1)), int)
    weights = np.repeat([max(1.0, len(rows) / size) for rows in members], list(map(len, samples)))
    owners = np.repeat(np.arange(len(held)), list(map(len, held)))[keys >= 0]
    holders = sparse.csr_array((weights[owners], (keys[keys >= 0], owners)), (len(numbers), len(held)), np.float32)
    meanings, overall = normalize(holders @ matrix[sampled]), holders.sum(axis=1).tolist()
    total, usages = sum(map(len, members)), []
    for rows, sample, found in zip(members, samples, common, strict=True):
        usage, own = {}, [numbers[phrase.key] for phrase in found]
        matches = np.einsum("ij,j->i", meanings[own], direction(matrix[sample])).tolist()
        for (phrase, uses), number, match in zip(found.items(), own, matches, strict=True):
            share = uses / len(sample)
            precision = share * len(rows) / overall[number]
            lift = precision * total / len(rows)
            usage[phrase.key] = Usage(phrase, uses, share, precision, lift, meanings[number], match)
        usages.append(usage)
    return usages


def _common(written: Sequence[Phrase]) -> dict[Phrase, int]:
    """The usual wording of each phrase that recurs, and its uses."""
    uses = Counter(map(_KEY, written))
    # What one comment alone says names nothing, and may be personal; but a topic may have nothing else.
    fewest = min(2, max(uses.values(), default=0))
    wordings = Counter([phrase for phrase in written if uses[phrase.key] >= fewest])
    usual: dict[str, Phrase] = {}
    for phrase in sorted(wordings, key=lambda p: (-wordings[p] * p.fitness**4, p.text)):
        usual.setdefault(phrase.key, phrase)
    return {phrase: uses[key] for key, phrase in usual.items()}
