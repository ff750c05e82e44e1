"""Blanks what a comment carries but does not say: markup, links, greetings, signatures, quoted mail and templates.

Every step keeps the length of the text, so that a span of what is left is a span of the original.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from moim.core.types import State
from moim.features.text.lexicon import ENGLISH, SHARED_BY

_BLOCKS = "br|p|div|li|ul|ol|tr|td|th|table|tbody|h[1-6]|hr|html|body|blockquote"
_BREAK = re.compile(rf"</?(?:{_BLOCKS})(?:\s[^<>]*)?/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp;)?(?:#\d{2,7}|#x[0-9a-fA-F]{2,6}|[a-zA-Z]{2,8});")
_MARKUP = re.compile(
    r"<(style|script|head)\b[^<>]*>.{0,20000}?</\1>|<!--.{0,20000}?-->|<![a-z][^<>]*>"
    r"|</[a-z][\w:]*>|<(?:[abius]|em|strong|span|font|o:p)/?>|<[a-z][\w:]*\s+[\w-]+=[^<>]*>",
    re.IGNORECASE | re.DOTALL,
)
_CLOSING = r"(?:(?:kind|best|warm|warmest|with) )?regards|(?:yours )?(?:sincerely|faithfully)|best wishes"
_ASIDES = re.compile(
    "|".join(
        (
            r"(?:https?://|www\.)[!-~]+|(?<![\w@])(?:RT )?@[A-Za-z_]\w+:?",
            # Greetings
            r"\A\s*(?:hi|hello|hey|dear|good (?:morning|afternoon|evening))\b(?: [\w.]+){0,3} ?[,!\n]",
            r"안녕하(?:세요|십니까)[.,!~?]*|\A\s*수고(?:하십니다|가? 많으십니다)[.,!~]*",
            # Quoted mail, to the end
            r"(?<=\s)(?-i:On) [^\n]{0,30}\d[^\n]{0,120}\n?[^\n]{0,80}wrote:[\s\S]*",
            r"(?<=\n)\d{4}[년.] ?\d[^\n]{0,120}(?:작성|씀):[\s\S]*|(?<=\n)>+ [^\n]*",
            r"(?<=\s)(?:-{2,} ?(?:original message|원본 메[시세]지|원본 메일)|(?<=\n)(?:from|보낸 ?사람) ?: )[\s\S]*",
            # Signatures: a closing and a few short lines
            rf"(?<=\n)(?:{_CLOSING}|(?:many )?thanks|thank you|cheers|best|--|감사합니다|고맙습니다)[ ,.!]*"
            r"(?:(?:\r?\n)+[^\n]{0,70}[^\n.!?요다\r]\.?(?<![a-z]{5}\.)(?<![요다]\.)){1,6}\s*\Z",
            rf"(?<=[.!?] )(?:{_CLOSING}),[^\n]{{0,100}}\Z|sent from my [\w ]{{1,30}}\.?\s*\Z",
            r"(?<=\n)[^\n]{1,30} (?:드림|올림|배상)\.?(?:\s*\n[^\n]{0,50}){0,4}\s*\Z",
        )
    ),
    re.IGNORECASE,
)
# Most comments hold none of the above and leave after this one search.
_HINT = re.compile(r"[\n@]|://|www\.|안녕|수고|egards|incerely|ent from|wrote:|--|\A\s*(?i:hi|he[ly]|dear|good [mae])")
_SENTENCE = re.compile(r"[^\n.!?]+[.!?]*")
_NOT_WORDING = re.compile(r"[\W\d_]+")

# A template's sentence is this long in bytes, and this share of the comments hold it. Shorter ones recur by chance.
_TEMPLATE_BYTES, _TEMPLATE_SHARE = 28, 0.01
# A prefix starts this share of the comments and this many, enough to tell whether it says anything of the rest.
_PREFIX_SHARE, _PREFIX_COMMENTS = 0.03, 20
# The comments after a prefix may differ from the others by this many times what chance gives.
_PREFIX_CHI_SQUARE = 1.35
_SAMPLE = 10_000


def _spaces(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _character(found: re.Match[str]) -> str:
    return html.unescape(html.unescape(found[0])).ljust(len(found[0]), "\u200b")


def _without_asides(text: str) -> str:
    if "<" in text:
        text = _BREAK.sub(lambda found: "\n".ljust(len(found[0])), _MARKUP.sub(_spaces_if_inline, text))
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    # A signature ends the text only once the mail quoted after it is gone.
    for _ in range(2 * bool(_HINT.search(text))):
        text = _ASIDES.sub(_spaces, text.rstrip()).ljust(len(text))
    return text


def _spaces_if_inline(found: re.Match[str]) -> str:
    return found[0] if _BREAK.fullmatch(found[0]) else _spaces(found)


def _key(sentence: str) -> int:
    """The same for sentences that differ in numbers and marks alone; 0 for a short one."""
    wording = _NOT_WORDING.sub("", sentence).lower().encode(errors="ignore")
    return crc32(wording) if len(wording) >= _TEMPLATE_BYTES else 0


@dataclass(frozen=True)
class Boilerplate:
    """What one file's comments repeat: the hashes of `sentences`, and `prefixes` such as a brand or a channel."""

    sentences: frozenset[int] = frozenset()
    prefixes: tuple[str, ...] = ()

    @classmethod
    def of(cls, texts: Sequence[str | None]) -> "Boilerplate":
        distinct = {text for text in texts if isinstance(text, str)}
        sample = sorted(distinct, key=lambda text: (crc32(text.encode(errors="ignore")), text))[:_SAMPLE]
        sample = [_without_asides(text[:5000]) for text in sample]
        prefixed = cls(prefixes=tuple(sorted(_prefixes(sample))))
        return cls(_templates([prefixed._after_prefix(text) for text in sample]), prefixed.prefixes)

    @cached_property
    def _prefix(self) -> re.Pattern[str]:
        return re.compile(rf"\s*(?:{'|'.join(map(re.escape, reversed(self.prefixes)))})\s+(?=\S)")

    def _after_prefix(self, text: str) -> str:
        found = self._prefix.match(text) if self.prefixes else None
        return text[found.end() :].rjust(len(text)) if found else text

    def blanked(self, text: str) -> str:
        """`text` with spaces in place of its boilerplate."""
        text = self._after_prefix(_without_asides(text))
        if self.sentences:
            return _SENTENCE.sub(lambda found: _spaces(found) if _key(found[0]) in self.sentences else found[0], text)
        return text

    def state(self) -> State:
        return {"sentences": sorted(self.sentences), "prefixes": list(self.prefixes)}

    @classmethod
    def from_state(cls, state: State) -> "Boilerplate":
        return cls(frozenset(map(int, state["sentences"])), tuple(map(str, state["prefixes"])))


def _templates(texts: Sequence[str]) -> frozenset[int]:
    """Long sentences that many comments repeat beside words of their own. A stock complaint stands alone."""
    keys = [[(_key(sentence), sentence) for sentence in _SENTENCE.findall(text)] for text in texts]
    counts = Counter(key for sentences in keys for key in {key for key, _ in sentences} if key)
    common = {key for key, count in counts.items() if count >= max(2 * SHARED_BY, _TEMPLATE_SHARE * len(texts))}
    company: dict[int, set[str]] = defaultdict(set)
    for sentences in keys:
        own = _NOT_WORDING.sub("", "".join(sentence for key, sentence in sentences if key not in common))
        for key in common.intersection(key for key, _ in sentences):
            company[key].add(own)
    return frozenset(key for key, own in company.items() if len(own) > 0.7 * counts[key])


def _prefixes(texts: Sequence[str]) -> Iterator[str]:
    """Words that start many comments, seldom stand elsewhere, and say nothing of what follows."""
    words = [text.split() for text in texts]
    anywhere = Counter(word.lower() for comment in words for word in comment[1:])
    starts = Counter(comment[0] for comment in words if len(comment) > 1)
    found = {}
    for first, count in starts.items():
        if count >= max(_PREFIX_COMMENTS, _PREFIX_SHARE * len(texts), anywhere[first.lower()]):
            rows = [i for i, comment in enumerate(words) if comment[:1] == [first]]
            length = 1
            while length < 4 and all(
                len(words[i]) > length + 1 and words[i][length] == words[rows[0]][length] for i in rows
            ):
                length += 1
            if length > 1 or first.lower() not in ENGLISH:
                found[" ".join(words[rows[0]][:length])] = rows
    if not found:
        return
    for prefix, rows in found.items():
        for i in rows:
            words[i] = words[i][prefix.count(" ") + 1 :]
    # The first letters of a word stand for it, which drops most of its particles and endings.
    heads = [[word.lower()[: 5 if word.isascii() else 2] for word in comment] or [""] for comment in words]
    holds = CountVectorizer(analyzer=list, binary=True, max_features=150).fit_transform(heads)
    overall = np.asarray(holds.mean(axis=0)).ravel()
    for prefix, rows in found.items():
        inside = np.asarray(holds[rows].mean(axis=0)).ravel()
        variance = overall * (1 - overall) * (1 / len(rows) - 1 / len(texts)) + 1e-12
        if np.mean((inside - overall) ** 2 / variance) < _PREFIX_CHI_SQUARE:
            yield prefix
