"""What is known of words before any file is read: which name a common subject, which none, and which judge."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np

from moim.core.types import Array
from moim.features.text.clauses import Cue
from moim.features.text.words import term_of


@dataclass(frozen=True, kw_only=True)
class Glossary:
    """Subjects go by their position in `families`."""

    families: tuple[tuple[str, str], ...]  # each subject's parent, in Korean and English
    sure: Mapping[Cue, int]
    hints: Mapping[Cue, tuple[int, ...]]
    spelling: Mapping[Cue, str]
    general: frozenset[str]  # terms that name no subject
    praise: frozenset[str]
    complaints: frozenset[str]

    @cached_property
    def opinions(self) -> frozenset[str]:
        return self.praise | self.complaints

    @property
    def family_numbers(self) -> Array:
        """Each subject's family, by its place among the sorted `families`."""
        return np.array(list(map(sorted(set(self.families)).index, self.families)))

    @cached_property
    def compounds(self) -> frozenset[str]:
        return frozenset(term for cue in self.spelling for term in cue)


def cue_of(entry: str) -> Cue:
    """The terms of an entry such as 배송비, carry_on or bag+lost."""
    return tuple(sorted("_".join(map(term_of, re.split("[-_]", part))) for part in entry.split("+")))


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "glossary_data" / f"{name}.toml").read_text("utf-8"))


@cache
def glossary(language: str) -> Glossary:
    """Of Korean and English. A word in Latin letters that only the Korean lists have counts if `language` is "ko"."""
    subjects, general, tone = list(_read("subjects").values()), _read("general").values(), _read("tone").values()
    sure: dict[Cue, int] = {}
    hints: dict[Cue, dict[int, None]] = defaultdict(dict)
    spelling: dict[Cue, str] = {}
    for key in ("ko", "ko_hints", "en", "en_hints") if language == "ko" else ("en", "en_hints", "ko", "ko_hints"):
        for number, subject in enumerate(subjects):
            for entry in subject[key].split():
                if key.startswith("ko") and entry.isascii() and language != "ko":
                    continue
                spelling.setdefault(cue := cue_of(entry), entry)
                if key.endswith("hints"):
                    hints[cue][number] = None
                else:
                    sure.setdefault(cue, number)

    def judging(key: str) -> frozenset[str]:
        return frozenset(cue_of(word)[0] for lists in (*general, *tone) for word in lists[key].split())

    return Glossary(
        families=tuple(tuple(subject["family"]) for subject in subjects),
        sure=sure,
        hints={cue: tuple(numbers) for cue, numbers in hints.items()},
        spelling=spelling,
        general=frozenset(cue_of(word)[0] for lists in general for words in lists.values() for word in words.split()),
        praise=judging("praise"),
        complaints=judging("complaint"),
    )
