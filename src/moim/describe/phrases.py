"""Which phrases each topic's comments use, and how much more than other comments."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from moim.core.types import Array

# Phrases are counted in this many comments of each topic: enough to tell a share of 2% from one of 5%.
SAMPLE = 500


class Phrase(NamedTuple):
    """A few words of a comment."""

    key: str  # the same for every inflection and word order
    text: str
    terms: tuple[str, ...]  # its content words
    fitness: float  # how well its shape serves as a name, up to 1
    subject: str = ""  # of a phrase that passes judgement: what on


@dataclass(frozen=True)
class Usage:
    """A phrase in one topic."""

    phrase: Phrase  # as it is most often written there
    count: int  # distinct comments of the sample that hold it
    share: float  # of the topic's comments
    precision: float  # the share of the comments holding it that are in this topic
    lift: float  # `share` over its share of all comments


def count_phrases(phrases: Callable[[int], Sequence[Phrase]], members: Sequence[Array]) -> list[dict[str, Usage]]:
    """For each set of rows, the usage of its phrases by key. Rows must be in an order whose prefix is a fair sample."""
    written = [Counter(phrase for row in rows[:SAMPLE].tolist() for phrase in phrases(row)) for rows in members]
    counts: list[Counter[str]] = [Counter() for _ in members]
    overall: dict[str, float] = {}
    for rows, spellings, count in zip(members, written, counts, strict=True):
        for phrase, times in spellings.items():
            count[phrase.key] += times
            overall[phrase.key] = overall.get(phrase.key, 0) + times * max(1, len(rows) / SAMPLE)
    total = sum(map(len, members))
    usages = []
    for rows, spellings, count in zip(members, written, counts, strict=True):
        usage: dict[str, Usage] = {}
        # What one comment alone says names nothing, and may be personal; but a topic may have nothing else.
        fewest = min(2, max(count.values(), default=0))
        common = [phrase for phrase in spellings if count[phrase.key] >= fewest]
        for phrase in sorted(common, key=lambda p: (-spellings[p] * p.fitness**4, p.text)):
            if phrase.key not in usage:
                share = count[phrase.key] / min(len(rows), SAMPLE)
                precision = share * len(rows) / overall[phrase.key]
                usage[phrase.key] = Usage(phrase, count[phrase.key], share, precision, precision * total / len(rows))
        usages.append(usage)
    return usages
