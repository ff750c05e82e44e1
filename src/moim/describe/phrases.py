"""Which phrases each topic's comments use, and how much more than other comments."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from moim.core.types import Array
from moim.features.text.phrases import Phrase

# Phrases are counted in this many comments of each topic: enough to tell a share of 2% from one of 5%.
SAMPLE = 500
# Topics that go by their words have names already, and fewer comments show their keywords.
KEYWORD_SAMPLE = 200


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
    common = [_common([phrase for row in rows.tolist() for phrase in phrases(row)]) for rows in samples]
    numbers = {key: i for i, key in enumerate(sorted({phrase.key for found in common for phrase in found}))}
    if not numbers:
        return [{} for _ in members]
    sampled = np.concatenate(samples)
    held = [[numbers[p.key] for p in phrases(row) if p.key in numbers] for row in sampled.tolist()]
    weights = np.repeat([max(1.0, len(rows) / size) for rows in members], list(map(len, samples)))
    owners = np.repeat(np.arange(len(held)), list(map(len, held)))
    holders = sparse.csr_array(
        (weights[owners], (list(chain.from_iterable(held)), owners)), (len(numbers), len(held)), np.float32
    )
    meanings, overall = normalize(holders @ matrix[sampled]), holders.sum(axis=1).tolist()
    total, usages = sum(map(len, members)), []
    for rows, sample, found in zip(members, samples, common, strict=True):
        usage, center = {}, direction(matrix[sample])
        for phrase, uses in found.items():
            share, meaning = uses / len(sample), meanings[numbers[phrase.key]]
            precision = share * len(rows) / overall[numbers[phrase.key]]
            lift = precision * total / len(rows)
            usage[phrase.key] = Usage(phrase, uses, share, precision, lift, meaning, float(meaning @ center))
        usages.append(usage)
    return usages


def _common(written: Sequence[Phrase]) -> dict[Phrase, int]:
    """The usual wording of each phrase that recurs, and its uses."""
    uses = Counter(phrase.key for phrase in written)
    # What one comment alone says names nothing, and may be personal; but a topic may have nothing else.
    fewest = min(2, max(uses.values(), default=0))
    wordings = Counter(phrase for phrase in written if uses[phrase.key] >= fewest)
    usual: dict[str, Phrase] = {}
    for phrase in sorted(wordings, key=lambda p: (-wordings[p] * p.fitness**4, p.text)):
        usual.setdefault(phrase.key, phrase)
    return {phrase: uses[key] for key, phrase in usual.items()}
