"""Stars out the spans that the other modules here find, each of one kind."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from moim.core.privacy import addresses, codes, contacts, english_names, korean_names

_Finder = Callable[[str], Iterable[tuple[int, int]]]

# Look-alikes of digits, dashes and spaces, one character for one, so that positions in the text do not move.
_PLAIN = (
    {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
    | dict.fromkeys(map(ord, "‐‑‒–—―−ㅡー─_~"), ord("-"))
    | dict.fromkeys(map(ord, "\t\r\n\xa0\u2009\u200b\u202f\u3000"), ord(" "))
    | dict.fromkeys(map(ord, "·ㆍ•"), ord("."))
)
_LOOK_ALIKE = re.compile(f"[{re.escape(''.join(map(chr, _PLAIN)))}]")
_JAMO = re.compile("[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?")
_LETTER = re.compile(f"{_JAMO.pattern}|.", re.DOTALL)
_FINDERS = (contacts.spans, codes.spans, addresses.spans, korean_names.spans, english_names.spans)
# Without one of these only a Korean name can be found. Most Korean comments have none, and are done much sooner.
_NOT_ONLY_WORDS = re.compile("[0-9A-Za-z@\uff10-\uff5a]|[공영]일[공영]")
# Stars can lay bare what was glued to them, so masked text is read again. The bound keeps the time linear.
_PASSES = 6


def mask(text: str) -> str:
    """`text` with names, addresses, contact details and personal codes starred out.

    Letters and digits become `*` one for one, so the length stays. Dates, prices and versions are left alone.
    The time is linear in the length.

    >>> mask("2026-03-04에 김민수 과장님이 010-1234-5678로 15,000원")
    '2026-03-04에 *** 과장님이 ***-****-****로 15,000원'
    """
    return _starred(text, _FINDERS if _NOT_ONLY_WORDS.search(text) else (korean_names.spans,))


def mask_contacts(text: str) -> str:
    """As `mask`, for phone and other personal numbers and e-mail addresses only."""
    return _starred(text, (contacts.spans,))


def _starred(text: str, finders: Sequence[_Finder]) -> str:
    if not text.isascii() and _JAMO.search(text):  # a Mac may store each Korean syllable as two or three characters
        parts = _LETTER.findall(text)
        composed = "".join(unicodedata.normalize("NFC", part) if len(part) > 1 else part for part in parts)
        masked = _starred(composed, finders)
        return "".join("*" * len(part) if new == "*" else part for part, new in zip(parts, masked, strict=True))
    for _ in range(_PASSES):
        plain = _LOOK_ALIKE.sub(lambda found: chr(_PLAIN[ord(found[0])]), text)
        spans = [span for find in finders for span in find(plain)]
        if not spans:
            break
        letters = list(text)
        for start, end in spans:
            letters[start:end] = ["*" if letter.isalnum() else letter for letter in letters[start:end]]
        text = "".join(letters)
    return text
