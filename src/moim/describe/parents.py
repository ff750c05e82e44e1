"""Names for topics that join others: what the whole is about, or else its largest parts."""

import re
from collections.abc import Sequence

import numpy as np

from moim.core.types import Array
from moim.describe.facts import Description
from moim.features.text.korean import HANGUL

# A name speaks for a parent if the parts that it fits hold this share. Lower lets one large part stand for the rest.
_MOST = 0.75
_JOINER = " · "
_HEDGES = re.compile(r"^(?:other|기타) \(|\)$| (?:etc\.|등)$")


def name_parents(names: Sequence[str], parts: Sequence[Description], parent: Array, sizes: Array) -> list[str]:
    """`names` come from each parent's own comments, where two small parts with telling words can outshine the rest.

    `parent` and `sizes` are those of each of `parts`.
    """
    chosen = list(names)
    for i, name in enumerate(names):
        own = [part for part in np.argsort(-sizes, kind="stable") if parent[part] == i]
        fitted = sum(sizes[part] for part in own if _fits(name, parts[part]))
        if len(own) < 2 or fitted >= _MOST * sizes[own].sum():
            continue
        heads = list(dict.fromkeys(_phrases(parts[part].name)[0] for part in own))
        joined = _JOINER.join(heads[:2])
        if heads[2:]:
            joined += " 등" if HANGUL.search(joined) else " etc."
        if joined not in chosen:
            chosen[i] = joined
    return chosen


def _phrases(name: str) -> list[str]:
    return _HEDGES.sub("", name).split(_JOINER)


def _fits(name: str, part: Description) -> bool:
    """Whether the part's name and keywords have every word of the name."""
    said = " ".join([part.name, *(word for word, _ in part.keywords)]).casefold()
    return all(word in said for phrase in _phrases(name) for word in phrase.casefold().split())
