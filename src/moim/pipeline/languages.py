"""Which of some new comments are in a language that a model was not fitted on."""

from collections.abc import Mapping, Sequence

from moim.features.text.encoder import TextEncoder
from moim.features.text.korean import HANGUL
from moim.features.text.words import english_share

_SAMPLE = 1_000
# A language with a smaller share of the fitted comments has no topics of its own, so its comments would all seem new.
_KNOWN_SHARE = 0.05
_NAMES = {"ko": "Korean", "en": "English", "other": "a language other than Korean or English"}


def language_shares(texts: Sequence[str]) -> dict[str, float]:
    """Judged by the first of `texts`, which must be shuffled."""
    sample = texts[:_SAMPLE]
    rest = [text for text in sample if not HANGUL.search(text)]
    english = english_share(rest) * len(rest) if rest else 0
    counts = {"ko": len(sample) - len(rest), "en": english, "other": len(rest) - english}
    return {language: round(count / max(len(sample), 1), 3) for language, count in counts.items()}


def foreign_language(texts: Sequence[str], encoder: TextEncoder, fitted: Mapping[str, float]) -> str | None:
    """The name of the language that most of `texts` are in, if the fit had next to none of it."""
    fitted = fitted or {"en": float(any(block.scope == "latin" for block in encoder.blocks)), encoder.language: 1}
    foreign = {key: share for key, share in language_shares(texts).items() if fitted.get(key, 0) < _KNOWN_SHARE}
    if encoder.needs_vectors or sum(foreign.values()) <= 0.5:
        return None
    return _NAMES[max(foreign, key=foreign.__getitem__)]
