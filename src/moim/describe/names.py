"""Names and keywords for topics, from the phrases that their comments use."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice

from moim.describe.phrases import Usage

N_KEYWORDS = 10
# A longer phrase is rarer than its words. This power of its share trades saying more against speaking for fewer.
_SUPPORT_POWER = 0.3
# In units of a phrase's strongest word: the gain of being more than one word, and of a negation or particle, which
# tells what happened though it is no keyword (로그인 안 됨, "top up").
_PHRASE_GAIN, _EXTRA_GAIN = 0.5, 0.3
# In units of the topic's strongest word: what each further word must add.
_WORD_COST = 0.12
# A second phrase joins a name if it has a word this strong beside the first's, or less if the first is used elsewhere.
_SECOND_STRENGTH = 0.55
# A phrase is a topic's own if this share of the comments that use it are there.
_SPECIFIC = 0.6
# Words must come together in this share of a topic's comments to be taken for its phrase.
_PHRASE_SHARE = 0.035
# A name whose words are in fewer comments than these shares says that it is a sample of its topic, or of leftovers.
_LOOSE_SHARE, _STRAY_SHARE = 0.15, 0.08
# A judgement names no topic if another on the same subject is this common beside it: 평점 낮음, 평점 높음.
_RIVAL_SHARE = 0.45
_POOR_FITNESS = 0.5
_LONG_NAME = 34
_JOINER = " · "
_HANGUL = re.compile("[가-힣]")


def _strength(usage: Usage) -> float:
    """High for what many of the topic's comments say and few others do. A lone topic goes by frequency."""
    return float(usage.share**0.75 * (math.log(max(usage.lift, 1)) + 0.01))


def _contested(ranked: Sequence[Usage], usages: Mapping[str, Usage]) -> set[str]:
    """The keys of the judgements that the topic's comments do not agree on, and of their predicates."""
    judgements = sorted((usage for usage in usages.values() if usage.phrase.subject), key=lambda usage: -usage.count)
    keys: set[str] = set()
    for usage in ranked:
        key, subject = usage.phrase.key, usage.phrase.subject
        rivals = (other.count for other in judgements if other.phrase.subject == subject and other.phrase.key != key)
        if subject and next(rivals, 0) >= _RIVAL_SHARE * usage.count:
            keys |= {key, *key.split()} - {*subject.split()}
    return keys


class _Candidates:
    """One topic's phrases, from the best name down."""

    def __init__(self, usages: Mapping[str, Usage]) -> None:
        self.words = {key: usage for key, usage in usages.items() if (key,) == usage.phrase.terms}
        strongest = max(map(_strength, self.words.values()), default=1)
        self.strengths = {term: _strength(usage) / strongest for term, usage in self.words.items()}
        usable = (usage for key, usage in usages.items() if key in self.words or usage.share >= _PHRASE_SHARE)
        ranked = sorted(usable, key=lambda usage: (-self._score(usage), usage.phrase.text))[:100]
        contested = _contested(ranked, usages)
        self.ranked = [usage for usage in ranked if usage.phrase.key not in contested] or ranked

    def _worth(self, term: str) -> float:
        return self.strengths.get(term, 0)

    def _lead(self, usage: Usage) -> str:
        return max(usage.phrase.terms, key=self._worth)

    def _score(self, usage: Usage) -> float:
        worth = [self._worth(term) for term in usage.phrase.terms]
        n_words = usage.phrase.key.count(" ") + 1
        gain = _PHRASE_GAIN * (n_words > 1) + _EXTRA_GAIN * (n_words > len(worth))
        said = sum(worth) + gain * max(worth) - _WORD_COST * (len(worth) - 1)
        support = usage.share * (usage.count - 0.9) / usage.count  # two uses may be chance
        return float(said * usage.phrase.fitness * support**_SUPPORT_POWER * usage.precision**0.15)

    def _additions(self, first: Usage) -> list[Usage]:
        """Phrases that could follow `first`, saying something else."""
        return [
            usage
            for usage in self.ranked
            if not any(a in b or b in a for a in first.phrase.terms for b in usage.phrase.terms)
            and len(first.phrase.text + usage.phrase.text) <= _LONG_NAME
            and usage.phrase.fitness > _POOR_FITNESS
        ]

    def _fused(self, first: Usage, second: Usage) -> list[Usage]:
        """The best phrase that says both, if there is one: "wrong exchange rate"."""
        wanted = {self._lead(first), self._lead(second)}
        both = (usage for usage in self.ranked if wanted <= set(usage.phrase.terms))
        return [usage for usage in both if usage.count > 2][:1]

    def names(self) -> Iterator[list[Usage]]:
        """Names from the best down, each of one or two phrases."""
        for first in self.ranked[:3]:
            additions = self._additions(first)[:2]
            needed = _SECOND_STRENGTH * self._worth(self._lead(first)) * min(1, first.precision / _SPECIFIC)
            loose = self._coverage([first], min) < _LOOSE_SHARE
            if not additions or (self._worth(self._lead(additions[0])) < needed and not loose):
                yield [first]
            for second in additions:
                name = self._fused(first, second) or [first, second]
                vague = len(name) == 1 and name[0].precision < _SPECIFIC
                yield name + self._additions(name[0])[:1] if vague else name

    def _coverage(self, name: Sequence[Usage], pick: Callable[[Iterable[float]], float]) -> float:
        """Roughly the share of the topic that uses the name's words, going by each phrase's rarest or commonest."""
        return sum(pick(self.words.get(term, usage).share for term in usage.phrase.terms) for usage in name)

    def written(self, name: Sequence[Usage]) -> str:
        text = _JOINER.join(usage.phrase.text for usage in name)
        if self._coverage(name, max) < _STRAY_SHARE:
            return f"{_other(text)} ({text})"
        return (
            text if self._coverage(name, min) >= _LOOSE_SHARE else text + (" 등" if _HANGUL.search(text) else " etc.")
        )


def _other(beside: str) -> str:
    return "기타" if _HANGUL.search(beside) else "other"


def name_topics(usages: Sequence[Mapping[str, Usage]], taken: Collection[str]) -> list[str]:
    """A name for each topic, no two made of the same words and none in `taken`.

    Where two topics want a name, it goes to the one whose comments use it most exclusively.
    """
    unnamed = _other("".join(islice(chain.from_iterable(usages), 3)))
    options = []
    for topic in map(_Candidates, usages):
        options.append(
            [
                (frozenset(word for u in name for word in u.phrase.key.split()), topic.written(name), name[0].precision)
                for name in topic.names()
            ]
            or [(frozenset(), unnamed, 0.0)]
        )
    names = [""] * len(options)
    used_words: set[frozenset[str]] = set()
    used_names = {_plain(name) for name in taken}
    for i in sorted(range(len(options)), key=lambda i: -options[i][0][2]):
        fresh = (option for option in options[i] if option[0] not in used_words and _plain(option[1]) not in used_names)
        words, text, _ = next(fresh, options[i][0])
        numbered = chain([text], (f"{text} {number}" for number in count(2)))
        names[i] = next(name for name in numbered if _plain(name) not in used_names)
        used_words.add(words)
        used_names.add(_plain(names[i]))
    return names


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
            if term in usages and usage.count >= max(0.75 * usages[term].count, 3) and usage.phrase.key.count(" ") < 2:
                longer[term] = usage
    words = [usage for key, usage in usages.items() if (key,) == usage.phrase.terms]
    words = [usage for usage in words if usage.lift > 1] or words
    weights: dict[str, float] = {}
    for weight, key in sorted(((_strength(u) * u.phrase.fitness**0.5, u.phrase.key) for u in words), reverse=True):
        weights.setdefault(longer.get(key, usages[key]).phrase.text, weight)
    heaviest = max(weights.values(), default=1)
    return tuple((text, round(weight / heaviest, 3)) for text, weight in list(weights.items())[:N_KEYWORDS])
