"""The phrases of a comment that could name a topic, written the way a heading would put them."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from moim.features.text import korean, lexicon
from moim.features.text.words import MAJOR, Word, stem

# Only the start of a long document is searched, in words.
_MOST_WORDS = 600
_LONGEST = 4

# How well each shape of phrase serves as a name; a noun phrase is 1.
_STATEMENT, _BARE_PREDICATE, _BARE_VERB = 0.9, 0.7, 0.35
# The same for a ragged phrase ("money to international", "top up card today"), and for each small word inside a phrase.
_CUT, _LINKED = 0.7, 0.93
# The gain of saying what is wrong. More names a mixed topic by its complaints.
_COMPLAINT = 1.4
_TROUBLE = frozenset(map(stem, lexicon.TROUBLE))
_SMALL_WORDS = lexicon.NEGATIONS | lexicon.LINKS | lexicon.FOREIGN | {"how"}


class Phrase(NamedTuple):
    """A few words of a comment."""

    key: str  # the same for every inflection and word order
    text: str
    terms: tuple[str, ...]  # its content words
    fitness: float  # how well its shape serves as a name; 1 for a noun phrase
    subject: str = ""  # of a phrase that passes judgement: what on


def find_phrases(sentence: Sequence[Word]) -> list[Phrase]:
    """Each distinct phrase once. It lies within a run of words, and runs recur, so each is searched only once."""
    sentence = sentence[:_MOST_WORDS]
    if sentence and sentence[0].tag.isupper():
        found = [_korean_phrases(tuple(run)) for stop, run in groupby(_chunks(sentence), _STOP.__eq__) if not stop]
    else:
        found = [_plain_phrases(tuple(run)) for inside, run in groupby(_heading_words(sentence), _is_inside) if inside]
    return list({phrase.key: phrase for phrases in found for phrase in phrases}.values())


def _remembered(search: Callable[[Any], Iterator[Phrase]]) -> Callable[[Any], tuple[Phrase, ...]]:
    return lru_cache(maxsize=1 << 16)(lambda run: tuple(search(run)))


def _phrase(
    text: str, terms: Sequence[str], extras: Sequence[str] = (), fitness: float = 1.0, subject: str = ""
) -> Phrase:
    if len(terms) == 1 and not extras:  # the commonest case, and no complaint
        return Phrase(terms[0], text, tuple(terms), fitness, subject)
    words = sorted([*terms, *extras])
    # A thing and what is wrong with it; a bare "not working" lacks the thing.
    if fitness > _CUT and not _TROUBLE.isdisjoint(words):
        fitness *= _COMPLAINT
    return Phrase(" ".join(words), text, tuple(terms), fitness, subject)


def _heading_words(sentence: Sequence[Word]) -> Iterator[tuple[Word, str]]:
    """The words that a heading keeps, and each in lower case. "will not be" is one word, whose lower case is "not"."""
    words: list[Word] = []
    lower: list[str] = []
    for word in sentence:
        form, last = word.form.lower(), lower[-1] if lower else ""
        if form == "not" and last in lexicon.AUXILIARIES:
            words[-1], lower[-1] = word._replace(form="cannot" if last == "can" else f"{last} not"), form
        elif form == "be" and last == "not":
            words[-1] = words[-1]._replace(form=f"{words[-1].form} be")
        elif form not in lexicon.SKIPPED or (last == "not" and form[:3] in ("get", "got")):
            words.append(word)
            lower.append(form)
    return zip(words, lower, strict=True)


def _is_inside(each: tuple[Word, str]) -> bool:
    """Whether a phrase may hold it."""
    return each[0].weight == MAJOR or each[1] in _SMALL_WORDS or each[1].removesuffix("s") in lexicon.PARTICLES


@_remembered
def _plain_phrases(run: Sequence[tuple[Word, str]]) -> Iterator[Phrase]:
    """Runs of words from one content word to another, less the words that a heading drops: "card not arrived"."""
    words, lower = zip(*run, strict=True)
    for start, first in enumerate(words):
        if first.tag == "piece":
            yield from _unspaced_phrases(words[start : start + _LONGEST])
        if first.tag != "word" or not (first.weight or lower[start] in lexicon.NEGATIONS):
            continue
        shown = ["how"] if lower[start - 1 : start + 1] == ("how", "long") else []
        terms: list[str] = []
        extras: list[str] = []
        for end, word in enumerate(words[start : start + _LONGEST + 1], start + 1):
            form = lower[end - 1]
            shown.append(word.form if word.weight and not word.form.istitle() else word.form.lower())
            if word.tag == "word" and word.weight and word.term not in terms:
                terms.append(word.term)
            elif form in lexicon.NEGATIONS and not extras:
                extras.append("not")
                continue
            elif form.removesuffix("s") in lexicon.PARTICLES and terms:
                extras.append(form.removesuffix("s"))
            elif terms and (form in lexicon.LINKS or form in lexicon.FOREIGN):
                continue
            else:
                break
            cut = len(terms) > 1 and end < len(words) and (words[end].weight == MAJOR or lower[end] == "up")
            fitness = _CUT if cut or not first.weight or "and" in shown or form in lexicon.TIMES else 1.0
            yield _phrase(" ".join(shown), terms, extras, fitness * _LINKED ** (len(shown) - len(terms) - len(extras)))


def _unspaced_phrases(pieces: Sequence[Word]) -> Iterator[Phrase]:
    """Overlapping pairs of characters, put back together."""
    text, terms = pieces[0].form[0], []
    for piece in pieces:
        if piece.tag != "piece" or not piece.weight or piece.form[0] != text[-1]:
            return
        text += piece.form[1:]
        terms.append(piece.term)
        yield _phrase(text, terms)


class _Chunk(NamedTuple):
    """A Korean word without its particles and endings."""

    kind: str  # "noun", "verb", "adjective", "not", "of", "before" (the ending before a noun), "skip" or "stop"
    text: str = ""  # of a verb or adjective: the stem
    term: str = ""  # "" if it carries no subject
    tag: str = ""
    spaced: bool = True


_STOP, _SKIP = _Chunk("stop"), _Chunk("skip")
# The commonest parts of speech that are the same chunk wherever they stand.
_ALONE = (
    dict.fromkeys(("EF", "EP", "ETN", "SW", "VCP", "VCN", "NNB", "NP", "NR", "MM", "MAJ", "IC", "JKB", "JC"), _STOP)
    | dict.fromkeys(("JKS", "JKO", "JKC", "JX", "XPN"), _SKIP)
    | {"JKG": _Chunk("of")}
)


def _chunks(sentence: Sequence[Word]) -> list[_Chunk]:
    """Morphemes joined into words: 비 + 대면, 편의 + 성, 편리 + 하."""
    chunks: list[_Chunk] = []
    for i, word in enumerate(sentence):
        if alone := _ALONE.get(word.tag):
            chunks.append(alone)
            continue
        tag, last = word.tag.partition("-")[0], chunks[-1] if chunks else _STOP
        if tag in ("NNG", "NNP", "SL", "XR") and word.weight:
            prefix = sentence[i - 1] if i and sentence[i - 1].tag == "XPN" else None
            chunk = _Chunk("noun", word.form, word.term, tag, word.spaced)
            if prefix:
                chunk = chunk._replace(text=prefix.form + word.form, term=prefix.form + word.term, spaced=prefix.spaced)
            if _is_fragment(last, chunk):
                chunks[-1] = last._replace(text=last.text + chunk.text, term=last.term + chunk.term)
            else:
                chunks.append(chunk)
        elif tag == "XSN" and last.kind == "noun":
            if word.form not in ("들", "님", "쯤", "씩", "끼리", "째"):
                suffix = "" if word.form == "적" else word.form
                chunks[-1] = last._replace(text=last.text + word.form, term=last.term + suffix)
        elif tag == "XSA" and last.kind == "noun":
            chunks[-1] = last._replace(kind="adjective", text=last.text + word.form, tag=word.tag.replace("XSA", "VA"))
        elif tag in ("VV", "VA") and (word.weight or word.term in lexicon.KOREAN_LIGHT):
            kind = "adjective" if tag == "VA" else "verb"
            chunks.append(_Chunk(kind, word.form, word.term if word.weight else "", word.tag))
        elif tag == "XSV" and last.kind == "noun":
            chunks.append(_Chunk("verb", word.form, "", "VV"))
        elif tag == "MAG" and word.form in lexicon.KOREAN_NEGATIONS:
            chunks.append(_Chunk("not", word.form))
        elif tag == "VX" and word.form in ("않", "못하"):
            _negate(chunks, "안" if word.form == "않" else "못")
        elif tag == "ETM" and last.kind == "verb" and _is_cannot(sentence[i + 1 : i + 4]):
            _negate(chunks, "못")
        elif tag == "ETM" and last.kind == "adjective":
            chunks.append(_Chunk("before"))
        elif tag == "MAG" or (tag, word.form) == ("EC", "지"):
            chunks.append(_SKIP)
        else:
            chunks.append(_STOP)
    return [_STOP if chunk.kind == "noun" and chunk.tag == "XR" else chunk for chunk in chunks]


def _is_fragment(left: _Chunk, right: _Chunk) -> bool:
    """Whether two nouns written together are one word that Kiwi cut up, as it does with slang: 꿀 + 잼, 콜 + 센터."""
    if left.kind != "noun" or right.spaced or "SL" in (left.tag, right.tag):
        return False
    return min(len(left.text), len(right.text)) == 1 and len(left.text + right.text) <= 4


def _is_cannot(words: Sequence[Word]) -> bool:
    """Whether these words finish 할 수(가) 없다."""
    return [word.form for word in words if word.tag[0] != "J"][:2] == ["수", "없"]


def _negate(chunks: list[_Chunk], negation: str) -> None:
    """Rewrite a long negation (되지 않다) as the short one (안 되다), so that the two count together."""
    while chunks and chunks[-1].kind == "skip":
        chunks.pop()
    if chunks and chunks[-1].kind in ("verb", "adjective"):
        chunks.insert(-1, _Chunk("not", negation))
    chunks.append(_STOP)


@_remembered
def _korean_phrases(chunks: Sequence[_Chunk]) -> Iterator[Phrase]:
    """Runs of nouns (신분증 촬영 오류), alone, after a modifier (빠른 배송) or before a predicate (로그인 안 됨)."""
    for start, first in enumerate(chunks):
        if not first.term:
            continue
        before, negated = chunks[max(start - 2, 0) : start], start > 2 and chunks[start - 3].kind == "not"
        if first.kind != "noun":
            negation = [chunk.text for chunk in before[-1:] if chunk.kind == "not"]
            text = _predicate(first, negation)
            # Alone, a verb or a very short adjective (긺, 큼) reads better as the dictionary has it.
            heading = first.kind == "adjective" and len(text) > 1
            text = text if heading else " ".join([*negation, first.text + "다"])
            yield _phrase(text, [first.term], ["안"] * len(negation), _BARE_PREDICATE if heading else _BARE_VERB)
            continue
        kinds = [chunk.kind for chunk in before]
        text = ""
        terms: list[str] = []
        mid_word = not first.spaced and kinds[-1:] == ["noun"]  # 케이뱅크 로고 holds no 뱅크 로고
        for end, chunk in enumerate(chunks[start : start + _LONGEST], start + 1):
            if chunk.kind != "noun" or chunk.term in terms or (terms and chunk.spaced and mid_word):
                break
            text += " " * bool(text and chunk.spaced) + chunk.text
            terms.append(chunk.term)
            if text.endswith("적"):  # 감동적 is no noun
                yield _phrase(text, terms, fitness=_BARE_PREDICATE)
                continue
            yield _phrase(text, terms)
            if end < len(chunks) and chunks[end].kind != "noun":
                yield from _statement(text, terms, chunks[end : end + 6])
            if kinds == ["noun", "of"]:
                yield _phrase(f"{before[0].text}의 {text}", [before[0].term, *terms])
            elif kinds == ["adjective", "before"] and before[0].term and not negated:
                yield _phrase(
                    f"{korean.adnominal(before[0].text, before[0].tag)} {text}",
                    [before[0].term, *terms],
                    subject=" ".join(terms),
                )


def _predicate(verb: _Chunk, negation: Sequence[str]) -> str:
    """A verb or adjective as a heading ends: 빠름, 안 됨, 친절하지 않음."""
    if negation and len(verb.text) > 2:
        return f"{verb.text}지 {'않음' if negation[0] == '안' else '못함'}"
    return " ".join(
        [*negation, {"안되": "안 됨", "못하": "못 함"}.get(verb.text) or korean.nominal(verb.text, verb.tag)]
    )


def _statement(subject: str, terms: Sequence[str], rest: Sequence[_Chunk]) -> Iterator[Phrase]:
    """The nouns with the predicate that follows them, if one does."""
    rest = [chunk for chunk in rest if chunk.kind != "skip"]
    negation = [chunk.text for chunk in rest[:1] if chunk.kind == "not"]
    for verb in rest[len(negation) : len(negation) + 1]:
        if verb.kind not in ("verb", "adjective") or verb.term in terms:
            return
        denied = bool(negation) or verb.text in ("안되", "못하")
        if verb.term or denied or verb.text in ("있", "없", "되"):
            extras = ["안"] if denied else [] if verb.term else [verb.text]
            fitness = _BARE_VERB if extras == ["되"] else _STATEMENT  # 설치 됨 says nothing, but contests 설치 안 됨
            text = f"{subject} {_predicate(verb, negation)}"
            yield _phrase(text, [*terms, verb.term] if verb.term else terms, extras, fitness, " ".join(terms))
