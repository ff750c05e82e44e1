"""Names and keywords for topics, from the phrases that their comments use."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from moim.describe.phrases import Usage

N_KEYWORDS = 10
# A longer phrase is rarer than its words. This power of its share trades saying more against speaking for fewer.
_SUPPORT_POWER = 0.3
# What a word must add to be worth its place, as a share of the strongest word.
_WORD_COST = 0.12
# A negation or a particle tells what happened, though it is no keyword: 로그인 안 됨, "top up".
_EXTRA_WORTH = 0.35
# A second phrase joins the name if it holds a word this strong, against the first's strongest, that the first lacks.
_SECOND_STRENGTH = 0.55
_LONG_NAME = 32
_JOINER = " · "


def _strength(usage: Usage) -> float:
    """High for what many of the topic's comments say and few others do. A lone topic goes by frequency."""
    return usage.share**0.75 * (math.log(max(usage.lift, 1)) + 0.01)


def _ranked(usages: Mapping[str, Usage]) -> tuple[list[Usage], dict[str, float]]:
    """The phrases from the best name down, and each word's strength against the strongest."""
    strengths = {key: _strength(usage) for key, usage in usages.items() if (key,) == usage.phrase.terms}
    strongest = max(strengths.values(), default=1)
    strengths = {term: value / strongest for term, value in strengths.items()}

    def score(usage: Usage) -> float:
        phrase = usage.phrase
        worth = [strengths.get(term, 0) for term in phrase.terms]
        extras = phrase.key.count(" ") + 1 - len(worth)
        said = sum(worth) - _WORD_COST * (len(worth) - 1) + _EXTRA_WORTH * min(extras, 1) * max(worth)
        said += 0.3 * (len(worth) > 1) * max(worth)
        return float(said * phrase.fitness * (usage.share * (usage.count - 0.9) / usage.count) ** _SUPPORT_POWER)

    return sorted(usages.values(), key=lambda usage: (-score(usage), usage.phrase.text)), strengths


def _proposals(usages: Mapping[str, Usage]) -> Iterator[tuple[frozenset[str], str]]:
    """Names from the best down, each with the words that make it what it is."""
    ranked, strengths = _ranked(usages)
    for first in ranked[:3]:
        words = frozenset(first.phrase.key.split())
        others = [usage for usage in ranked[:60] if words.isdisjoint(usage.phrase.terms)]
        others = [usage for usage in others if len(first.phrase.text + usage.phrase.text) <= _LONG_NAME]
        lead = max(strengths.get(term, 0) for term in first.phrase.terms)
        if not others or max(strengths.get(term, 0) for term in others[0].phrase.terms) < _SECOND_STRENGTH * lead:
            yield words, first.phrase.text
        for second in others[:2]:
            yield words.union(second.phrase.key.split()), first.phrase.text + _JOINER + second.phrase.text


def name_topics(usages: Sequence[Mapping[str, Usage]], taken: Collection[str], unnamed: str) -> list[str]:
    """A name for each topic, no two made of the same words and none in `taken`. Earlier topics choose first."""
    names: list[str] = []
    used_words: set[frozenset[str]] = set()
    used_names = {_plain(name) for name in taken}
    for topic in usages:
        proposals = list(_proposals(topic))
        fresh = (p for p in proposals if p[0] not in used_words and _plain(p[1]) not in used_names)
        words, stem = next(fresh, proposals[0] if proposals else (frozenset(), unnamed))
        name, copy = stem, 1
        while _plain(name) in used_names:
            copy += 1
            name = f"{stem} {copy}"
        used_words.add(words)
        used_names.add(_plain(name))
        names.append(name)
    return names


def _plain(name: str) -> str:
    return name.casefold().replace(" ", "")


def keywords(usages: Mapping[str, Usage]) -> tuple[tuple[str, float], ...]:
    """The words that set a topic apart, heaviest first, the first at weight 1.

    A word that mostly occurs in one longer phrase is shown as that phrase: "top up", not "top".
    """
    longer: dict[str, Usage] = {}
    for usage in sorted(usages.values(), key=lambda usage: len(usage.phrase.key)):
        for term in usage.phrase.terms:
            if term in usages and usage.count >= max(0.75 * usages[term].count, 3) and usage.phrase.key.count(" ") < 2:
                longer[term] = usage
    words = [usage for key, usage in usages.items() if (key,) == usage.phrase.terms]
    words = [usage for usage in words if usage.lift > 1] or words
    weights: dict[str, float] = {}
    for usage in sorted(words, key=lambda usage: (-_strength(usage), usage.phrase.text)):
        weights.setdefault(longer.get(usage.phrase.key, usage).phrase.text, _strength(usage))
    heaviest = max(weights.values(), default=1)
    return tuple((text, round(weight / heaviest, 3)) for text, weight in list(weights.items())[:N_KEYWORDS])
