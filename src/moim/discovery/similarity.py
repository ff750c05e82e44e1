"""How alike two cues are, as clauses, whole comments, neighbouring words and the glossary each see it."""

from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from moim.core.threads import map_blocks, map_tasks
from moim.core.types import Array
from moim.discovery.candidates import Candidates, by_chance, common_terms
from moim.features.text import korean
from moim.features.text.clauses import Clauses
from moim.features.text.glossary import Glossary
from moim.features.text.models import load_reader
from moim.features.text.views import unit

# This many terms get a pretrained vector.
_EMBEDDED = 3_000
# What a general word counts for in the meaning of its clause.
_GENERAL_WEIGHT = 0.3
# Axes of the company that cues keep. More tell finer subjects apart, and add noise.
_COMPANY_AXES = 40
# What it adds that two cues are sure of one subject, hint at one, or are of one family; and what it takes away that
# they are sure of different subjects.
_SURE, _HINTED, _FAMILY, _APART = 0.46, 0.45, 0.07, 0.32
# Common cues give the file more to go by, so hints count by this power of their size over this many comments.
_FADING, _USUAL_SIZE = -0.2, 15
# What it adds that the rarer cue is always in a clause with the other.
_TOGETHER = 0.6
# A file cannot compare Korean with English cues, so they get a middling likeness and the glossary decides.
_ACROSS_LANGUAGES = 0.2


@dataclass(frozen=True)
class Likeness:
    """Cues by cues. The views are cosines, and `prior` is added to any mixture of them."""

    views: dict[str, Array]
    prior: Array


def pretrained(clauses: Clauses, terms: Array, model: str | None) -> Array:
    """A vector for each term, with Korean and English in columns of their own; zeros if there is none."""
    names, words = list(clauses.terms), clauses.words
    numbers = [words[i].morpheme if words[i].term.startswith(names[i]) else 0 for i in terms]
    parts = []
    if any(numbers):
        parts.append(korean.similarities(numbers, korean.landmarks()) @ korean.similarities_to_vectors())
    english = np.flatnonzero([words[i].tag == "word" for i in terms])
    if model and len(english):
        read = [names[i].replace("_", " ") if "_" in names[i] else words[i].form.lower() for i in terms[english]]
        vectors = load_reader(model).embed(read, alone=False)
        parts.append(np.zeros((len(terms), vectors.shape[1]), np.float32))
        parts[-1][english] = vectors
    return np.hstack([np.empty((len(terms), 0), np.float32), *map(unit, parts)])


def _meanings(units: sparse.csr_array, holders: sparse.csr_array, weights: Array, vectors: Array) -> Array:
    """The direction in which the clauses or comments that hold each cue differ from the others."""
    lengths = np.sqrt(units @ np.square(weights)) + 1e-6
    units = sparse.diags_array(1 / lengths) @ units @ sparse.diags_array(weights)
    return unit((holders.T @ units) @ vectors - np.outer(holders.sum(axis=0), units.mean(axis=0) @ vectors))


def _main_axes(rows: Array) -> Array:
    left, spread, _ = randomized_svd(rows, _COMPANY_AXES, n_iter=5, random_state=0) if rows.any() else (rows, 1, 0)
    return unit(left * spread)


def likeness(found: Candidates, clauses: Clauses, glossary: Glossary, model: str | None) -> Likeness:
    """`model` reads English words. Without one, a term's vector is made from the clauses that hold it."""
    in_comments, names = clauses.in_comments, list(clauses.terms)
    terms = common_terms(clauses, in_comments.sum(axis=0), _EMBEDDED)
    in_clauses, in_comments = clauses.holds[:, terms], in_comments[:, terms]
    sizes = in_comments.sum(axis=0)
    vectors = pretrained(clauses, terms, model)
    known = np.asarray(vectors.any(axis=1))
    if known.mean() < 0.5:
        counts = in_clauses.sum(axis=0)
        expected = by_chance(counts, counts, clauses.holds.sum(axis=1))
        vectors, known = _main_axes(np.sqrt((in_clauses.T @ in_clauses).toarray()) - np.sqrt(expected)), sizes > 0
    vectors = unit(vectors - np.average(vectors, axis=0, weights=np.sqrt(sizes) * known)) * known[:, None]
    general = np.array([names[term] in glossary.general for term in terms])
    weights = np.sqrt(1 + np.log(in_comments.shape[0] / sizes)) * np.where(general, _GENERAL_WEIGHT, 1) * known
    weights = weights.astype(np.float32)
    parts = (
        partial(_prior, found, clauses, glossary),
        partial(_meanings, in_clauses, found.in_clauses, weights, vectors),
        partial(_meanings, in_comments, found.in_comments, weights, vectors),
        partial(_main_axes, found.company),
    )
    prior, *views = map_tasks(call, parts)
    in_korean = np.array([clauses.words[clauses.terms[max(cue)]].tag != "word" for cue in found.cues])
    across = in_korean[:, None] != in_korean
    # Two wordings of one thing seldom share a comment, so a negative cosine is no sign of a difference.
    cosines = map_tasks(lambda view: np.where(across, np.float32(_ACROSS_LANGUAGES), (view @ view.T).clip(0)), views)
    return Likeness(dict(zip(("clauses", "whole comments", "neighbouring words"), cosines, strict=True)), prior)


def family_shares(found: Candidates, glossary: Glossary) -> tuple[list[tuple[str, str]], Array]:
    """The glossary's families, and how far each cue belongs to each."""
    families = sorted(set(glossary.families))
    member = np.eye(len(families), dtype=np.float32)[glossary.family_numbers]
    return families, (found.sure + found.hints) @ member


def _prior(found: Candidates, clauses: Clauses, glossary: Glossary) -> Array:
    sure, either, family = found.sure, found.sure + found.hints, family_shares(found, glossary)[1]
    backed, trust = sure.sum(axis=1), (found.sizes / _USUAL_SIZE) ** _FADING  # a pair has its rarer cue's
    counts, shared = found.in_clauses.sum(axis=0), (found.in_clauses.T @ found.in_clauses).tocsr()
    chance = by_chance(np.ones(1, np.float32), counts, clauses.holds.sum(axis=1))

    def block(start: int, stop: int) -> Array:
        rows = slice(start, stop)
        same, excess = sure[rows] @ sure.T, shared[rows].toarray() - counts[rows, None] * chance
        return np.asarray(
            _SURE * same
            + _HINTED * np.maximum.outer(trust[rows], trust) * (either[rows] @ either.T - same)
            + _FAMILY * family[rows] @ family.T
            - _APART * (np.outer(backed[rows], backed) - same)
            + _TOGETHER * np.maximum(excess, 0) / (np.minimum.outer(counts[rows], counts) + 5)
        )

    return np.vstack(map_blocks(block, len(sure), 128))
