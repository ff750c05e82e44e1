"""A topic as its user describes it, and that description in the terms of the comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from moim.features.text.clauses import LONGEST_COMPOUND, Clauses, Cue
from moim.features.text.glossary import Glossary
from moim.features.text.words import split, term_of


@dataclass(frozen=True)
class Code:
    """A comment that holds one of `words` has the code, unless it holds one of `not_words`."""

    name: str
    description: str = ""
    words: tuple[str, ...] = ()
    not_words: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    parent: str = ""


@dataclass(frozen=True)
class Speller:
    """Reads what a user typed by the comments' own vocabulary, so it splits words as they do and needs no model."""

    clauses: Clauses
    glossary: Glossary

    @cached_property
    def _stems(self) -> dict[str, str]:
        """The Korean terms by how they start a word: 빠르다 by 빠르."""
        terms = [term for term in self.clauses.terms if not term.isascii()]
        return {term[:-1]: term for term in terms if term.endswith("다")} | {term: term for term in terms}

    def _parts(self, word: str) -> Iterator[tuple[str, int]]:
        """The terms that a word starts with, the longest first, each with where it ends."""
        at = 0
        while end := next((end for end in range(len(word), at, -1) if word[at:end] in self._stems), 0):
            yield self._stems[word[at:end]], end
            at = end

    def _joined(self, terms: list[str]) -> list[str]:
        for length in range(LONGEST_COMPOUND, 1, -1):
            for at in range(len(terms) - length, -1, -1):
                run = terms[at : at + length]
                spelt = ("_" if "".join(run).isascii() else "").join(run)
                if len(run) == length and spelt in self.clauses.compounds:
                    terms[at : at + length] = [spelt]
        return terms

    def terms(self, text: str) -> list[str]:
        """Those of running text that the comments use as nouns, verbs or adjectives."""
        found: list[str] = []
        for word in split(text):
            if word.isascii() or term_of(word) in self.clauses.terms:
                found.append(term_of(word))
            else:  # a last syllable is more likely a particle or an ending than a word
                parts = list(self._parts(word))
                starts = [0, *(end for _, end in parts)]
                found += [
                    t for (t, end), at in zip(parts, starts, strict=False) if end - at > 1 or len(word) <= 2 > at + 1
                ]
        return [term for term in self._joined(found) if self._has_subject(term)]

    def _has_subject(self, term: str) -> bool:
        if (term,) in self.glossary.spelling or "_" in term:
            return True
        return term in self.clauses.terms and self.clauses.content[self.clauses.terms[term]]

    def cue(self, entry: str) -> Cue:
        """An entry of `words`, such as 배송비, delivery fee or bag+lost. All of it must be in one clause."""
        found: list[str] = []
        for part in re.split(r"\+(?=\s*\w)", entry):
            terms: list[str] = []
            for word in (word for word in split(part) if word[0].isalnum() or word == part.strip()):
                parts = [] if term_of(word) in self.clauses.terms else list(self._parts(word))
                terms += [term for term, _ in parts] if parts and parts[-1][1] == len(word) else [term_of(word)]
            found += self._joined(terms)
        return tuple(sorted(set(found)))

    def written(self, cue: Cue) -> str:
        """As a user would type it: delivery fee, or 실행+안 for two words in one clause."""
        if cue in self.glossary.spelling and (len(cue) > 1 or "_" in cue[0]):
            return self.glossary.spelling[cue].replace("_", " ")
        if len(cue) > 1:
            return "+".join(self.written((term,)) for term in cue)
        if not cue[0].isascii() or cue[0] not in self.clauses.terms:
            return self.glossary.spelling.get(cue, cue[0])
        word = self.clauses.words[self.clauses.terms[cue[0]]]
        return word.form if word.form.isupper() else word.form.lower()
