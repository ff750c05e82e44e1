"""Names and keywords for topics, from the phrases that their comments use."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, count, islice

from moim.describe.phrases import Usage
from moim.features.text.korean import HANGUL
from moim.features.text.lexicon import SHARED_BY

N_KEYWORDS = 10
# A longer phrase is rarer than its words. This power of its share trades saying more against speaking for fewer.
_SUPPORT_POWER = 0.2
# These powers trade being common in the topic against standing for all of it, and against telling it from the others.
_MATCH_POWER, _PRECISION_POWER = 2.5, 0.12
# Being more than one word gains as much as a phrase's strongest word, once the weakest is this well founded.
_EARNED = 0.45
# The same gain for a negation or particle, which tells what happened though it is no keyword (로그인 안 됨, "top up").
_EXTRA_GAIN = 1.0
# In units of the topic's strongest word: what each further word must add.
_WORD_COST = 0.1
# A second phrase joins a name if the first is in less than this share of the topic, and it has a word this strong
# beside the first's. Looser values hang fragments on a plain topic.
_MOST, _SECOND_STRENGTH = 0.6, 0.5
# The cosine of their meanings must also be below the first of these; the second, for a lone word after a phrase.
_APART, _FAR_APART = 0.55, 0.2
# Words must come together in this share of a topic's comments to be taken for its phrase.
_PHRASE_SHARE = 0.035
# A name whose words are in fewer comments than these shares says that it is a sample of its topic, or of leftovers.
_LOOSE_SHARE, _STRAY_SHARE = 0.2, 0.1
# A judgement is contested if another on the same subject is this common beside it (평점 낮음, 평점 높음). It keeps this
# much of its score, for when another topic has taken the plain subject.
_RIVAL_SHARE, _CONTESTED = 0.45, 0.3
# A topic whose best name is taken falls back on phrases with this much of its score, and then on pairs.
_FALLBACK = 0.25
_POOR_FITNESS = 0.5
_RANKED = 50
_LONG_NAME = 34
_JOINER = " · "


def _strength(usage: Usage) -> float:
    """High for what many of the topic's comments say and few others do. A lone topic goes by frequency."""
    return float(usage.share**0.75 * (math.log(max(usage.lift, 1)) + 0.01))


def _contested(ranked: Sequence[Usage], usages: Mapping[str, Usage]) -> set[str]:
    """The keys of the judgements that the topic's comments do not agree on, and of their predicates."""
    judgements = sorted((usage for usage in usages.values() if usage.phrase.subject), key=lambda usage: -usage.uses)
    keys: set[str] = set()
    for usage in ranked:
        key, subject = usage.phrase.key, usage.phrase.subject
        rivals = (other.uses for other in judgements if other.phrase.subject == subject and other.phrase.key != key)
        if subject and next(rivals, 0) >= _RIVAL_SHARE * usage.uses:
            keys |= {key, *key.split()} - {*subject.split()}
    return keys


class _Candidates:
    """One topic's phrases, from the best name down."""

    def __init__(self, usages: Mapping[str, Usage]) -> None:
        self.words = {key: usage for key, usage in usages.items() if (key,) == usage.phrase.terms}
        strongest = max(map(_strength, self.words.values()), default=1)
        self.strengths = {term: _strength(usage) / strongest for term, usage in self.words.items()}
        # A name is saved in the model, so it is made of what several comments say, if the topic has any such words.
        shared = min(SHARED_BY, max((usage.uses for usage in self.words.values()), default=0))
        usable = (
            usage
            for key, usage in usages.items()
            if (key in self.words or usage.share >= _PHRASE_SHARE)
            and all(self.words.get(term, usage).uses >= shared for term in usage.phrase.terms)
        )
        self.scores = {usage.phrase.key: self._score(usage) for usage in usable}
        ranked = sorted(self.scores, key=lambda key: (-self.scores[key], key))[:_RANKED]
        self.contested = _contested([usages[key] for key in ranked], usages)
        for key in self.contested.intersection(ranked):
            self.scores[key] *= _CONTESTED
        self.ranked = [usages[key] for key in sorted(ranked, key=lambda key: -self.scores[key])]

    def _worth(self, usage: Usage) -> list[float]:
        """The strength of each of the phrase's words."""
        return [self.strengths.get(term, 0) for term in usage.phrase.terms]

    def _score(self, usage: Usage) -> float:
        """How much a phrase says, times how well it speaks for the topic."""
        words = [self.words.get(term, usage) for term in usage.phrase.terms]
        worth = self._worth(usage)
        lead = max(*worth, 1e-9)
        # A further word earns its place by marking the topic or by being common in it, a negation by being usual.
        earned = min(max(each / lead, word.share) for each, word in zip(worth, words, strict=True))
        gain = (len(words) > 1) * min(1, earned / _EARNED) ** 1.5
        if usage.phrase.key.count(" ") >= len(words):
            gain += _EXTRA_GAIN * min(1, usage.share / min(word.share for word in words) / _EARNED)
        said = sum(worth) + gain * lead - _WORD_COST * (len(words) - 1)
        support = usage.share * (usage.uses - 0.9) / usage.uses  # two uses may be chance
        fit = max(usage.match, 0.01) ** _MATCH_POWER * usage.precision**_PRECISION_POWER
        return float(said * usage.phrase.fitness * support**_SUPPORT_POWER * fit)

    def _coverage(self, usage: Usage) -> float:
        """The share of the topic that uses the phrase's commonest word."""
        return max(self.words.get(term, usage).share for term in usage.phrase.terms)

    def _others(self, first: Usage) -> list[Usage]:
        """Phrases that could follow `first`, in other words."""
        return [
            usage
            for usage in self.ranked
            if not any(a in b or b in a for a in first.phrase.terms for b in usage.phrase.terms)
            and len(first.phrase.text + usage.phrase.text) <= _LONG_NAME
            and usage.phrase.fitness > _POOR_FITNESS
            and usage.phrase.key not in self.contested
            and usage.uses > 1
            and len(usage.phrase.text) > 1  # a lone syllable is too often a piece of something else
        ]

    def _is_second(self, first: Usage, usage: Usage) -> bool:
        """Whether `usage` names a subject of the topic that `first` leaves out."""
        coverage = self._coverage(first)
        if coverage >= _MOST or max(self._worth(usage)) < _SECOND_STRENGTH * max(self._worth(first)):
            return False
        fragment = " " in first.phrase.text and " " not in usage.phrase.key
        return coverage < _LOOSE_SHARE or float(first.meaning @ usage.meaning) < (_FAR_APART if fragment else _APART)

    def names(self) -> Iterator[list[Usage]]:
        """Names from the best down, each of one phrase or, for a topic with two subjects, of two."""
        for first in self.ranked:
            if self.scores[first.phrase.key] >= _FALLBACK * self.scores[self.ranked[0].phrase.key]:
                yield [first, *islice((usage for usage in self._others(first) if self._is_second(first, usage)), 1)]
        yield from ([first, usage] for first in self.ranked[:1] for usage in self._others(first))

    def written(self, name: Sequence[Usage], other: str) -> str:
        text, coverage = _JOINER.join(usage.phrase.text for usage in name), list(map(self._coverage, name))
        if sum(coverage) < _STRAY_SHARE:
            return f"{other} ({text})"
        sure = (
            sum(coverage) >= _LOOSE_SHARE and coverage[-1] >= _STRAY_SHARE and name[0].phrase.key not in self.contested
        )
        return text if sure else text + (" 등" if HANGUL.search(text) else " etc.")


def name_topics(usages: Sequence[Mapping[str, Usage]], taken: Collection[str], texts: Sequence[str]) -> list[str]:
    """A name for each topic, no two made of the same words and none in `taken`.

    Where two topics want a name, it goes to the one whose comments use it most. `texts` show the language.
    """
    other = "기타" if 2 * sum(bool(HANGUL.search(text)) for text in texts) >= len(texts) else "other"
    topics = list(map(_Candidates, usages))
    names = [""] * len(topics)
    used_words: set[frozenset[str]] = set()
    used_names = {_plain(name) for name in taken}
    for i in sorted(range(len(topics)), key=lambda i: -sum(usage.uses for usage in topics[i].ranked[:1])):
        options = ((_words(name), topics[i].written(name, other)) for name in topics[i].names())
        best = next(options, (frozenset[str](), other))
        fresh = (o for o in chain([best], options) if o[0] not in used_words and _plain(o[1]) not in used_names)
        words, text = next(fresh, best)
        numbered = chain([text], (f"{text} {number}" for number in count(2)))
        names[i] = next(name for name in numbered if _plain(name) not in used_names)
        used_words.add(words)
        used_names.add(_plain(names[i]))
    return names


def _words(name: Sequence[Usage]) -> frozenset[str]:
    return frozenset(word for usage in name for word in usage.phrase.key.split())


def _plain(name: str) -> str:
    return name.casefold().replace(" ", "")


def keywords(usages: Mapping[str, Usage]) -> tuple[tuple[str, float], ...]:
    """The words that set a topic apart, heaviest first, the first at weight 1.

    A word that mostly occurs in one longer phrase is shown as that phrase: "top up", not "top".
    """
    longer: dict[str, Usage] = {}
    fitting = (usage for usage in usages.values() if usage.phrase.fitness > _POOR_FITNESS)
    for usage in sorted(fitting, key=lambda usage: len(usage.phrase.key)):
        for term in usage.phrase.terms:
            if term in usages and usage.uses >= max(0.75 * usages[term].uses, 3) and usage.phrase.key.count(" ") < 2:
                longer[term] = usage
    words = [usage for key, usage in usages.items() if (key,) == usage.phrase.terms]
    words = [usage for usage in words if usage.lift > 1] or words
    weights: dict[str, float] = {}
    for weight, key in sorted(((_strength(u) * u.phrase.fitness**0.5, u.phrase.key) for u in words), reverse=True):
        weights.setdefault(longer.get(key, usages[key]).phrase.text, weight)
    heaviest = max(weights.values(), default=1)
    return tuple((text, round(weight / heaviest, 3)) for text, weight in list(weights.items())[:N_KEYWORDS])
