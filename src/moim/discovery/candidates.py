"""The words and pairs of words that could raise a topic, and the evidence that each names a subject."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from moim.core.threads import map_blocks
from moim.core.types import Array
from moim.features.text.clauses import Clauses, Cue
from moim.features.text.glossary import Glossary
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.words import FORM, TAG

# This many of the commonest cues are weighed, this many of the best vote, and this many terms are their context.
# More find rarer subjects, in time that grows with the square.
_WEIGHED, _VOTING, _CONTEXT_TERMS = 6_000, 2_500, 2_000
# A cue's merit starts from 1 if the glossary is sure of it. It gains by being a hint, more if its subject is in the
# file; and by keeping close company, which a filler or a brand does not. It loses by being a name or a verb.
_HINT, _COMPANY, _USUAL_COMPANY = 0.3, 1.0, 0.3
_NAME, _VERB, _GENERAL = 0.55, 0.3, 1.1
# Company within a clause is rarer than within a comment, and counts this much more.
_IN_CLAUSE = 1.3
_LEAST_MERIT = -0.2
MERIT_WORTH = 1.5
"""A unit of merit is worth this much in the logarithm of a size. More prefers small, sure subjects to large ones."""
# A hint is half believed when its subjects have this many comments for each of its own.
HINT_PRIOR = 0.3


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """Each array has a row, and each sparse matrix a column, for each cue."""

    cues: list[Cue]
    in_clauses: sparse.csr_array
    in_comments: sparse.csr_array
    sizes: Array  # comments
    sure: Array  # by the glossary's subjects: 1 for the one that the cue is sure of
    hints: Array  # by subjects: how far the file bears out that the cue points there
    company: Array  # by common terms: how much more often than by chance they share a comment
    merit: Array
    weighed: list[Cue]  # these and the ones that fell short


def by_chance(first: Array, second: Array, lengths: Array) -> Array:
    """How many units two cues of these counts would share by chance. Long units hold more of everything."""
    weights = lengths**0.8
    return np.outer(first, second * np.float32(np.square(weights / weights.sum()).sum()))


def common_terms(clauses: Clauses, sizes: Array, limit: int) -> Array:
    """The columns of the commonest terms that are nouns, verbs or adjectives, given how many comments hold each."""
    content = np.flatnonzero((sizes >= SHARED_BY) & clauses.content)
    return content[np.argsort(-sizes[content], kind="stable")[:limit]]


def find_candidates(clauses: Clauses, glossary: Glossary, stop_terms: frozenset[str]) -> Candidates:
    in_comments = clauses.in_comments
    names, term_sizes = list(clauses.terms), in_comments.sum(axis=0)
    listed = {cue for cue in glossary.spelling if all(term in clauses.terms for term in cue)}
    found = {(names[i],) for i in common_terms(clauses, term_sizes, _WEIGHED) if names[i] not in glossary.general}
    cues = sorted(cue for cue in listed | found if stop_terms.isdisjoint(cue))
    hits = clauses.hits(cues)
    holders = (clauses.gather @ hits).sign()
    kept = np.flatnonzero(holders.sum(axis=0) >= SHARED_BY)
    cues, hits, holders = [cues[i] for i in kept], hits[:, kept], holders[:, kept]
    sizes = holders.sum(axis=0)

    general = np.array([len(cue) == 1 and cue[0] in glossary.general for cue in cues], bool)
    sure, hints = _subjects(cues, general, clauses, glossary)
    hinted, unsure = hints.any(axis=1), ~sure.any(axis=1)
    hints *= (holders @ sparse.csr_array(sure)).sign().sum(axis=0)
    hints /= hints.sum(axis=1, keepdims=True) + HINT_PRIOR * sizes[:, None]

    context = common_terms(clauses, term_sizes, _CONTEXT_TERMS)
    columns = {names[term]: column for column, term in enumerate(context)}
    own = [[columns[term] for term in cue if term in columns] for cue in cues]
    company, by_comment = _company(holders, in_comments, context, own)
    closest = np.maximum(by_comment, _IN_CLAUSE * _company(hits, clauses.holds, context, own)[1])

    head = np.array([clauses.terms[cue[0]] for cue in cues], int)
    verb = np.array([clauses.words[term].tag.startswith("VV") for term in head], bool)
    merit = ~unsure + _HINT * (hinted + hints.sum(axis=1)) + _COMPANY * (closest - _USUAL_COMPANY) - _GENERAL * general
    merit -= unsure * (_NAME * _name_shares(clauses)[head] + _VERB * verb)
    able = np.flatnonzero(merit > _LEAST_MERIT)
    best = np.sort(able[np.argsort(-(np.log(sizes) + MERIT_WORTH * merit)[able], kind="stable")[:_VOTING]])
    return Candidates(
        cues=[cues[i] for i in best],
        in_clauses=hits[:, best],
        in_comments=holders[:, best],
        sizes=sizes[best],
        sure=sure[best],
        hints=hints[best],
        company=company[best],
        merit=merit[best],
        weighed=cues,
    )


def _company(
    cues: sparse.csr_array, terms: sparse.csr_array, context: Array, own: list[list[int]]
) -> tuple[Array, Array]:
    """Cues by `context` terms, less each cue's `own`: how much more often than by chance they are in one row.

    And each cue's closeness, from 0 to 1, to its second and third closest. The closest may be the other half of a name.
    """
    by_cue, lengths, terms = cues.T.tocsr(), terms.sum(axis=1), terms[:, context]
    sizes, shares = cues.sum(axis=0), by_chance(np.ones(1, np.float32), terms.sum(axis=0), lengths)
    company, closeness = np.empty((len(sizes), len(context)), np.float32), np.empty(len(sizes), np.float32)

    def block(start: int, stop: int) -> None:
        rows = slice(start, stop)
        # Roots give counts of any size the same noise (Anscombe 1948).
        company[rows] = np.sqrt((by_cue[rows] @ terms).toarray() + 0.4) - np.sqrt(sizes[rows, None] * shares + 0.4)
        for row in range(start, stop):
            company[row, own[row]] = 0
        closeness[rows] = np.sort(company[rows], axis=1)[:, -3:][:, :2].mean(axis=1) / np.sqrt(sizes[rows])

    map_blocks(block, len(sizes), 256)
    return company, closeness


def _subjects(cues: list[Cue], general: Array, clauses: Clauses, glossary: Glossary) -> tuple[Array, Array]:
    """Cues by subjects: what the glossary is sure of, and its hints.

    A sure word is only a hint if it is also a general word, or if the file mostly has another word of the same stem,
    as "line" is of "lining".
    """
    sure, hints = np.zeros((2, len(cues), len(glossary.families)), np.float32)
    for row, cue in enumerate(cues):
        if cue in glossary.sure:
            written = clauses.words[clauses.terms[cue[0]]].form.lower()
            inflected = glossary.spelling[cue].isalpha() and glossary.spelling[cue].endswith(("ing", "ed"))
            doubtful = general[row] or (inflected and not written.endswith(("ing", "ings", "ed")))
            (hints if doubtful else sure)[row, glossary.sure[cue]] = 1
        if not sure[row].any():
            hints[row, list(glossary.hints.get(cue, ()))] = 1
    return sure, hints


def _name_shares(clauses: Clauses) -> Array:
    """For each term, how often it is a proper noun, or has a capital where a sentence gives it none."""
    tokens, term = clauses.tokens, clauses.term_of_token
    inside = np.append(False, tokens.flags(TAG != "mark")[:-1]) & (tokens.starts > 0)
    named = tokens.flags((TAG == "NNP") | ((TAG == "word") & FORM.str.contains(r"\d$")))  # or a model number
    named |= inside & tokens.flags(FORM.str.contains(r"^\P{L}*\p{Lu}\P{Lu}*$"))
    names, uses = (
        np.bincount(term[kept & (term >= 0)], minlength=len(clauses.terms)) for kept in (named, inside | named)
    )
    return names / np.maximum(uses, 1)
