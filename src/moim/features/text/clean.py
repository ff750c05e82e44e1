"""Raw answers to the distinct, masked comments that are worth reading."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from operator import length_hint

import numpy as np

from moim.core.privacy import mask
from moim.core.rows import row_hashes
from moim.core.types import Array
from moim.features.text.boilerplate import Boilerplate

# Only this many characters of a comment are read: about eight pages.
MAX_CHARS = 20_000

EMOJI = "\u2600-\u27bf\u2b50\U0001f300-\U0001faff"

# Full-width ASCII is folded by hand, since NFKC would also turn ㅋㅠ into 큐.
_PLAIN = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | dict.fromkeys(map(ord, "‘’"), ord("'"))
_FOLDABLE = re.compile("[\uff01-\uff5e‘’]")
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufeff\ud800-\udfff]")
_BLANK = re.compile(r"(?:[\s\x00-\x1f\x7f-\x9f\u3164]|<br ?/?>|&nbsp;)+")
_BLANK_SIGNS = ("  ", "\u3164", "<br", "&nbsp;")  # without these, printable text has only lone spaces
_NOT_CONTENT = re.compile(rf"[^\w{EMOJI}]+|[_ㅡㆍ]+")
_NO_ANSWER = re.compile(
    r"(?:(?:(?:딱히|특별히|별로|별도|아직|현재|지금|따로|크게|특별한|별다른|기타)(?:까지)?[은는]?)*"
    r"(?:(?:해당|의견|특이|건의|개선|내용|사항|할말|답변|응답|불편한점|생각나는[게것거])[이가은는]?)*"
    r"(?:없었?(?:음|다|[어서][요용]?|네[요용]|[습읍]니[다당]|슴다?|[는을]것같(?:아요|습니다))|[업엄읍][음슴])요?"
    r"|(?:잘)?(?:모름|몰라요?|모르겠(?:음|다|어요|습니다|네요))|아니[요오]|노코멘트)"
    rf"(?:감사합니다|[ㅋㅎㅠㅜ{EMOJI}])*|[무無0]|[무미]응답|미입력|딱히|패스|ㄴㄴ?|ㅇㅇ?|x+"
    r"|na|nan|nil|null|none|no|nope|idk|blank|notapplicable|notsure|(?:i)?dontknow"
    r"|(?:nothing|none|no(?:comments?|answer|opinion|idea|suggestions?))(?:else|really|toadd|tosay|atthistime)?|"
)
_LONGEST_NO_ANSWER = 40
# Most comments soon show a letter that none of those has.
_TELLING = re.compile(
    rf"[^\W_ㅡㆍ{EMOJI}{''.join(sorted(filter(str.isalnum, set(_NO_ANSWER.pattern))))}]", re.IGNORECASE
)


def is_blank(character: str) -> bool:
    """Whether `clean` may drop it."""
    return bool(_INVISIBLE.match(character) or _BLANK.match(character))


def _space(found: re.Match[str]) -> str:
    return "\n" if "\n" in found[0] else " "


def clean(text: str | None, *, lines: bool = False) -> str:
    """`text` in NFC with personal details masked; "" if it is blank, punctuation or a way to say "none".

    It is put on one line, unless `lines`.
    """
    if not isinstance(text, str):
        return ""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text.strip()[: 4 * MAX_CHARS]))
    if _FOLDABLE.search(text):
        text = text.translate(_PLAIN)
    if not text.isprintable() or any(map(text.__contains__, _BLANK_SIGNS)):
        text = _BLANK.sub(_space if lines and "\n" in text else " ", text)
    text = mask(text.strip())[:MAX_CHARS]
    if _TELLING.search(text):
        return text
    content = _NOT_CONTENT.sub("", text)
    return "" if len(content) <= _LONGEST_NO_ANSWER and _NO_ANSWER.fullmatch(content.lower()) else text


@dataclass(frozen=True)
class Answers:
    """Distinct comments in hash order: a seeded shuffle, so any prefix is a fair sample of them."""

    texts: list[str]
    first: Array  # an input row that holds each text
    inverse: Array  # each input row's position in `texts`; -1 for an empty answer
    counts: Array
    sources: Sequence[str]  # each input row's text with its boilerplate blanked


class Cleaner:
    """Cleans cells as it is iterated, so that the first comments can be read while the others are cleaned."""

    def __init__(self, cells: Sequence[str | None], boilerplate: Boilerplate | None) -> None:
        self._cells, self._boilerplate = cells, boilerplate
        self._distinct = dict.fromkeys(cells, ("", ""))  # each with its boilerplate blanked, and cleaned
        self._waiting = iter(self._distinct)
        self._comments = {"": -1}

    @property
    def share_done(self) -> float:
        return 1 - length_hint(self._waiting) / len(self._distinct)

    def __iter__(self) -> Iterator[str]:
        """Each distinct comment that has not been given yet."""
        for cell in filter(None, self._waiting):
            source = self._boilerplate.blanked(cell) if self._boilerplate else cell
            text = clean(source, lines=self._boilerplate is not None)
            self._distinct[cell] = source, text
            if text not in self._comments:
                self._comments[text] = len(self._comments) - 1
                yield text

    def answers(self, vectors: Array | None, seed: int) -> Answers:
        """Equal texts that come with different vectors stay apart."""
        deque(self, maxlen=0)
        texts, salt = list(self._comments)[1:], str(seed).encode()
        digests = b"".join(blake2b(salt + text.encode(), digest_size=8).digest() for text in texts)
        cleaned = [self._distinct[cell] for cell in self._cells]
        comment = np.array([self._comments[text] for _, text in cleaned], np.intp)
        rows = np.flatnonzero(comment >= 0)
        hashes = np.frombuffer(digests, "<u8")[comment[rows]]
        if vectors is not None:
            hashes = hashes ^ row_hashes(vectors)[rows]
        _, first, found, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
        inverse = np.full(len(cleaned), -1)
        inverse[rows] = found
        distinct = [texts[each] for each in comment[rows[first]].tolist()]
        return Answers(distinct, rows[first], inverse, counts, [source for source, _ in cleaned])
