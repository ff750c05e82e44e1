"""Blanks what a comment carries but does not say: markup, links, greetings, signatures, quoted mail and templates.

Every step keeps the length of the text, so that a span of what is left is a span of the original.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from itertools import takewhile
from zlib import crc32

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from moim.core.privacy import mask
from moim.core.types import Array, State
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
            r"(?<=\s)(?:-{2,} ?(?:original message|원본 메[시세]지|원본 메일))[\s\S]*",
            r"(?<=\n)(?:from|보낸 ?사람) ?: [^\n]*\n(?:sent|date|to|보낸 ?날짜|날짜|받는 ?사람) ?:[\s\S]*",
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
# This share of them have it on the same side, and this share have words beside it that no other has.
_FIXED, _VARIED = 0.95, 0.7
# Prefixes label a file's comments, as brands or channels do, only if this share of the comments have one.
_PREFIXED = 0.5
# A prefix starts this share of the comments and this many, enough to tell whether it says anything of the rest.
_PREFIX_SHARE, _PREFIX_COMMENTS = 0.03, 20
# After a prefix, no common word is more or less frequent than elsewhere by this many standard deviations.
_PREFIX_DEVIATIONS = 4.0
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
    def of(cls, texts: Sequence[str | None]) -> Boilerplate:
        distinct = {text for text in texts if isinstance(text, str)}
        sample = nsmallest(_SAMPLE, distinct, key=lambda text: (crc32(text.encode(errors="ignore")), text))
        sample = [_without_asides(text[:5000]) for text in sample]
        # The model saves prefixes as they are written, so one that names a person is left to be masked instead.
        prefixed = cls(prefixes=tuple(sorted(prefix for prefix in _prefixes(sample) if mask(prefix) == prefix)))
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
    def from_state(cls, state: State) -> Boilerplate:
        return cls(frozenset(map(int, state["sentences"])), tuple(map(str, state["prefixes"])))


def _templates(texts: Sequence[str]) -> frozenset[int]:
    """Long sentences that many comments repeat, on one side of words of their own. A stock complaint moves about."""
    comments = [[(_key(sentence), sentence) for sentence in _SENTENCE.findall(text)] for text in texts]
    counts = Counter(key for sentences in comments for key in {key for key, _ in sentences} if key)
    common = {key for key, count in counts.items() if count >= max(2 * SHARED_BY, _TEMPLATE_SHARE * len(texts))}
    company: dict[int, set[str]] = defaultdict(set)
    sides: Counter[tuple[int, bool]] = Counter()
    for sentences in comments:
        own = ["" if key in common else _NOT_WORDING.sub("", sentence) for key, sentence in sentences]
        for place, (key, _) in enumerate(sentences):
            if key in common:
                company[key].add("".join(own))
                sides[key, any(own[:place])] += 1
    fixed = {key for (key, _), count in sides.items() if count >= _FIXED * counts[key]}
    return frozenset(key for key in fixed if len(company[key]) > _VARIED * counts[key])


def _openers(words: Sequence[list[str]]) -> dict[str, list[int]]:
    """A word or a few that start many comments and seldom stand elsewhere, and the comments that each starts."""
    elsewhere = Counter(word.lower() for comment in words for word in comment[1:])
    starting = defaultdict(list)
    for row, comment in enumerate(words):
        if len(comment) > 1:
            starting[comment[0]].append(row)
    found = {}
    for first, rows in starting.items():
        if len(rows) >= max(_PREFIX_COMMENTS, _PREFIX_SHARE * len(words), elsewhere[first.lower()] / 2):
            shared = list(
                takewhile(lambda column: len(set(column)) == 1, zip(*(words[i][:-1] for i in rows), strict=False))
            )
            opener = " ".join(column[0] for column in shared)
            if len(shared) <= 3 and opener.lower() not in ENGLISH and not opener.endswith((*".!?요다",)):
                found[opener] = rows
    return found


def _prefixes(texts: Sequence[str]) -> list[str]:
    """Openers that say nothing of what follows them, if most comments have one."""
    words = [text.split() for text in texts]
    openers = _openers(words)
    if sum(map(len, openers.values())) <= _PREFIXED * len(texts):
        return []
    for opener, rows in openers.items():
        for row in rows:
            words[row] = words[row][opener.count(" ") + 1 :]
    # The first letters of a word stand for it, which drops most of its particles and endings.
    heads = [[word.lower()[: 5 if word.isascii() else 2] for word in comment] or [""] for comment in words]
    holds = CountVectorizer(analyzer=list, binary=True, max_features=150).fit_transform(heads)

    def angles(rows: Sequence[int]) -> Array:
        """The arcsine gives shares of any size the same noise."""
        return 2 * np.arcsin(np.sqrt(np.asarray(holds[rows].sum(axis=0)) / len(rows)))

    overall = angles(range(len(texts)))
    idle = {
        opener: len(rows)
        for opener, rows in openers.items()
        if np.abs(angles(rows) - overall).max() <= _PREFIX_DEVIATIONS * np.sqrt(1 / len(rows) - 1 / len(texts))
    }
    return list(idle) if sum(idle.values()) > _PREFIXED * len(texts) else []
