"""The cues that could raise each of the user's codes, and how likely each is to, judged from the codebook alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from moim.core.types import Array
from moim.discovery.candidates import HINT_PRIOR, common_terms
from moim.discovery.codes import Code, Speller
from moim.discovery.similarity import pretrained
from moim.features.text.clauses import Clauses, Cue, ones
from moim.features.text.glossary import Glossary, glossary
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.views import scatter, unit

# This many of the commonest terms may become cues, beside the glossary's and the codebook's.
_WEIGHED = 3_000
# The log odds that a cue raises a code start here. They gain if the code's name or description has the cue's words,
# more if they are a whole name, or two words of a cue; and lose if it is a general word or a verb.
_START, _TOLD, _NAME, _PAIR, _GENERAL, _VERB = -5.5, 2.3, 3.2, 1.8, 0.7, 0.4
# They gain if the cue is sure of the code's main subject, or of one that no other code claims, or hints at that; and
# if it is of the same family. They lose if it is sure of another code's subject.
_MAIN, _OWN, _HINTED, _FAMILY, _TAKEN = 2.6, 4.1, 3.3, 1.4, 2.8
# They gain by the cue's cosine with the code, and lose by that with the nearest other code, which is at least the last.
_NEAR, _RIVAL, _USUAL_RIVAL = 2.7, 4.0, 0.1
# What a general word, and each word of an example, counts for beside a word of the description.
_GENERAL_WEIGHT, _EXAMPLE_WEIGHT = 0.4, 0.5
# The width of the arbitrary vectors of terms that no model knows, and how many comments show the cues' company.
_ARBITRARY, _COMPANY_ROWS = 256, 20_000


@dataclass(frozen=True, kw_only=True)
class Wording:
    """The `n_common` cues that enough comments share come first. The others are the glossary's or the user's."""

    cues: list[Cue]
    n_common: int
    in_clauses: sparse.csr_array  # clauses by cues
    holders: sparse.csr_array  # comments by cues
    subjects: sparse.csr_array  # cues by the glossary's subjects: 1 if sure, and less for a hint
    vectors: Array  # of the common cues
    weights: Array  # of the common cues: how much each says of a clause that holds it
    odds: Array  # cues by codes: the log odds that a comment with the cue has the code

    @cached_property
    def place(self) -> dict[Cue, int]:
        return {cue: row for row, cue in enumerate(self.cues)}

    @cached_property
    def company(self) -> Array:
        """For each common cue, the direction in which the clauses that hold it differ from the others."""
        held = self.in_clauses[:_COMPANY_ROWS, : self.n_common]
        units = sparse.diags_array(1 / (np.sqrt(held @ np.square(self.weights)) + 1e-6)) @ held * self.weights
        return unit((held.T @ units) @ self.vectors - np.outer(held.sum(axis=0), units.mean(axis=0) @ self.vectors))


def _pairs(pairs: list[tuple[int, int]], shape: tuple[int, int]) -> sparse.csr_array:
    rows, columns = np.array(pairs, int).reshape(-1, 2).T
    return ones(rows, columns, shape)


@cache
def _listed(language: str) -> tuple[dict[Cue, int], sparse.csr_array, sparse.csr_array]:
    """Each cue of the glossary with its row, and rows by subjects: what it is sure of, and else hints at.

    The last row is for any other cue.
    """
    known = glossary(language)
    rows = {cue: row for row, cue in enumerate(known.spelling)}
    sure = [(rows[cue], subject) for cue, subject in known.sure.items()]
    hints = [(rows[cue], each) for cue, subjects in known.hints.items() if cue not in known.sure for each in subjects]
    shape = len(rows) + 1, len(known.families)
    return rows, _pairs(sure, shape), _pairs(hints, shape)


def _phrases(code: Code, speller: Speller) -> tuple[list[list[str]], list[list[str]]]:
    """The terms of each part of the name and of each of the code's words, and of each part of the description."""
    names = [speller.terms(part) for part in re.split(r"[·ㆍ/,&>]| and | or | 및 ", code.name)]
    told = [speller.terms(part) for part in re.split(r"[,():;.]", code.description)]
    return [*names, *(list(speller.cue(word)) for word in code.words)], told


def _told(cues: list[Cue], codes: Sequence[Code], speller: Speller) -> tuple[Array, Array]:
    """Cues by codes: how far the code's own text has the cue, and whether that is a whole name."""
    told, whole = np.zeros((2, len(cues), len(codes)), np.float32)
    for column, code in enumerate(codes):
        names, parts = _phrases(code, speller)
        named, described = ({term for part in each for term in part} for each in (names, parts))
        written, wholes = named | described, {tuple(sorted(set(name))) for name in names}
        for row, cue in enumerate(cues):
            if cue[0] in written and written.issuperset(cue):
                told[row, column] = 2 * (cue[0] in named) + (cue[0] in described) if len(cue) == 1 else 1
                whole[row, column] = cue in wholes
    return told, whole


def _vectors(cues: list[Cue], clauses: Clauses, terms: Array, sizes: Array, model: str | None, plain: bool) -> Array:
    found = np.zeros((len(terms), 0), np.float32) if plain else pretrained(clauses, terms, model)
    known = np.asarray(found.any(axis=1))
    if 2 * known.sum() <= len(known):  # then cues are alike only by their terms and their company
        found = scatter(np.arange(len(terms)), _ARBITRARY)
    else:
        found = unit(found - np.average(found, axis=0, weights=np.sqrt(sizes[terms]) * known)) * known[:, None]
    names = list(clauses.terms)
    rows = {names[term]: row for row, term in enumerate(terms.tolist())}
    parts = [(i, rows[term]) for i, cue in enumerate(cues) for term in cue if term in rows]
    return unit(_pairs(parts, (len(cues), len(terms))) @ found)


def _by_subjects(sure: sparse.csr_array, hints: sparse.csr_array, claims: Array, known: Glossary) -> Array:
    """What the glossary adds to the log odds, given how far each code claims each cue."""
    claimed = (sure + hints / 2).T @ claims
    of_subject, of_code = claimed / (claimed.sum(axis=1, keepdims=True) + 0.5), claimed / (claimed.max(axis=0) + 0.5)
    own, taken = np.sqrt(of_subject * of_code), of_subject.sum(axis=1, keepdims=True) - of_subject
    member = np.eye(known.family_numbers.max() + 1, dtype=np.float32)[known.family_numbers]
    family = _FAMILY * member @ unit(claimed.T @ member).T
    return np.asarray(
        sure @ (_MAIN * of_code + _OWN * own - _TAKEN * taken + family) + hints @ (_HINTED * own + family)
    )


def _by_vectors(vectors: Array, claims: Array) -> Array:
    cosines = vectors @ unit(claims.T @ vectors).T
    ranked = np.sort(np.column_stack([cosines, np.full(len(cosines), _USUAL_RIVAL)]), axis=1)
    rival = np.where(cosines >= ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    return np.asarray(_NEAR * cosines - _RIVAL * rival)


def wording_of(speller: Speller, codes: Sequence[Code], *, language: str, model: str | None, plain: bool) -> Wording:
    """`model` reads English words. If `plain`, no model is loaded for any language."""
    clauses, known, (rows, sure, hints) = speller.clauses, speller.glossary, _listed(language)
    names, term_sizes = list(clauses.terms), clauses.in_comments.sum(axis=0)
    terms = common_terms(clauses, term_sizes, _WEIGHED)
    parts = [part for code in codes for each in _phrases(code, speller) for part in each if part]
    written = {tuple(sorted(set(run))) for part in parts for run in (*zip(part), *pairwise(part))}
    written |= {cue for code in codes for word in (*code.words, *code.not_words) if (cue := speller.cue(word))}
    cues = sorted({(names[i],) for i in terms} | rows.keys() | written)
    in_clauses = clauses.hits(cues)
    holders = (clauses.gather @ in_clauses).sign()
    order = np.argsort(holders.sum(axis=0) < SHARED_BY, kind="stable")
    cues, in_clauses, holders = [cues[i] for i in order], in_clauses[:, order], holders[:, order]
    sizes = holders.sum(axis=0)
    common = slice(n_common := int(np.count_nonzero(sizes >= SHARED_BY)))

    listed = [rows.get(cue, -1) for cue in cues]
    sure, hints = sure[listed], hints[listed]
    hints = hints * (holders[:, common] @ sure[common]).sign().sum(axis=0)
    # No weight may tell whether a few comments hold a rare cue.
    hints = sparse.diags_array(1 / (hints.sum(axis=1) + HINT_PRIOR * np.maximum(sizes, SHARED_BY))) @ hints
    single = np.array([len(cue) == 1 for cue in cues])
    general = single & np.array([cue[0] in known.general for cue in cues])
    verb = np.zeros(len(cues), bool)
    verb[common] = [clauses.words[clauses.terms[cue[0]]].tag.startswith("VV") for cue in cues[common]]

    told, whole = _told(cues, codes, speller)
    odds = _START + (told > 0) * (_TOLD + _PAIR * ~single[:, None]) + _NAME * whole
    odds -= (_GENERAL * general + _VERB * (verb & single))[:, None]
    place = {cue[0]: row for row, cue in enumerate(cues) if len(cue) == 1}
    for column, code in enumerate(codes):
        for example in code.examples:
            told[[place[term] for term in speller.terms(example) if term in place], column] += _EXAMPLE_WEIGHT
    claims = told * told / np.maximum(told.sum(axis=1, keepdims=True), 1e-6)
    vectors = _vectors(cues[common], clauses, terms, term_sizes, model, plain)
    odds += _by_subjects(sure, hints, claims, known)
    odds[common] += _by_vectors(vectors, (claims * np.where(general, _GENERAL_WEIGHT, 1)[:, None])[common])
    rarity = np.sqrt(1 + np.log(holders.shape[0] / sizes[common]))
    return Wording(
        cues=cues,
        n_common=n_common,
        in_clauses=in_clauses,
        holders=holders,
        subjects=(sure + hints / 2).astype(np.float32),
        vectors=vectors,
        weights=(rarity * (single * np.where(general, _GENERAL_WEIGHT, 1))[common]).astype(np.float32),
        odds=odds.astype(np.float32),
    )
