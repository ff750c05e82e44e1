"""Learns how the comments word each of the user's codes, from its description and from comments known to have it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from moim.core.types import Array
from moim.discovery.candidates import common_terms
from moim.discovery.codes import Code, Speller
from moim.features.text.clauses import Clauses, Cue
from moim.features.text.cues import RULES_OUT, Cues
from moim.features.text.glossary import glossary
from moim.features.text.lexicon import SHARED_BY

__all__ = ["Code", "Learnt", "learn"]

# This many of the commonest terms may become cues.
_WEIGHED = 6_000
# The log odds of a code for a comment with no cue, and what a sure cue adds.
_START, _SURE = -3.0, 5.0
# The variance of a cue's weight about what the description suggests. More follows the coded comments more closely.
_FREEDOM = 2.0
# A cue that moves the log odds by less is not kept.
_FAINT = 0.1


@dataclass(frozen=True)
class Learnt:
    cues: Cues  # a leaf for each code, in their order
    words: list[tuple[str, ...]]  # for each code, what puts comments in it, as a user would type it; commonest first


def learn(clauses: Clauses, codes: Sequence[Code], marks: Array | None = None, *, language: str) -> Learnt:
    """`clauses` are those of distinct comments, best cut with the glossary's compounds. No model is loaded.

    `marks` is comments by codes: 1 where the comment is known to have the code, -1 to lack it, and otherwise 0.
    """
    known = glossary(language)
    speller, names = Speller(clauses, known), list(clauses.terms)
    sizes = (clauses.gather @ clauses.holds).sign().sum(axis=0)
    cues = [(names[i],) for i in common_terms(clauses, sizes, _WEIGHED)]
    cues = sorted({*cues, *(cue for cue in known.sure if all(term in clauses.terms for term in cue))})
    holders = (clauses.gather @ clauses.hits(cues)).sign()
    sizes = holders.sum(axis=0)
    subject = np.array([known.sure.get(cue, -1) for cue in cues], int)
    lines: list[tuple[Cue, int, float]] = []
    thresholds, words = [], []
    for leaf, code in enumerate(codes):
        own, barred = ({speller.cue(entry): entry for entry in each} for each in (code.words, code.not_words))
        named = {(term,) for term in speller.terms(code.name)} | own.keys()
        told = {(term,) for text in (code.description, *code.examples) for term in speller.terms(text)}
        belief = np.array([(cue in named) + 0.4 * (cue in told and cue[0] not in known.general) for cue in cues])
        belief = np.maximum(belief, 0.8 * np.isin(subject, [known.sure[cue] for cue in named if cue in known.sure]))
        weights, bias = _SURE * np.minimum(belief, 1), _START
        if marks is not None and len(rows := np.flatnonzero(marks[:, leaf])):
            weights, bias = _fitted(holders[rows], marks[rows, leaf] > 0, weights)
        threshold = max(-bias, _FAINT)
        scale = 1.01 * max(np.abs(weights).max(initial=0), threshold)
        kept = np.flatnonzero((np.abs(weights) >= _FAINT) & ((sizes >= SHARED_BY) | (belief > 0) & (subject >= 0)))
        found = {cues[i]: weights[i] / scale for i in kept} | dict.fromkeys(own, 1) | dict.fromkeys(barred, RULES_OUT)
        lines += [(cue, leaf, weight) for cue, weight in found.items() if cue]
        thresholds.append(threshold / scale)
        enough = [i for i in kept[np.argsort(-sizes[kept], kind="stable")] if weights[i] > threshold and sizes[i]]
        words.append((*code.words, *(speller.written(cues[i]) for i in enough if cues[i] not in own | barred)))
    return Learnt(
        Cues(
            terms=tuple(cue for cue, _, _ in lines),
            leaf=np.array([leaf for _, leaf, _ in lines], np.int32),
            weight=np.array([weight for _, _, weight in lines], np.float32),
            compounds=clauses.compounds,
            threshold=np.array(thresholds, np.float32),
        ),
        words,
    )


def _fitted(holders: sparse.csr_array, has: Array, prior: Array) -> tuple[Array, float]:
    """A logistic regression whose weights are drawn to `prior`, and its intercept."""

    def loss(change: Array) -> tuple[float, Array]:
        odds = holders @ (prior + change[1:]) + _START + change[0]
        errors = special.expit(odds) - has
        total = np.logaddexp(0, odds).sum() - odds @ has + change @ change / (2 * _FREEDOM)
        return total, np.append(errors.sum(), errors @ holders) + change / _FREEDOM

    change = optimize.minimize(loss, np.zeros(len(prior) + 1), jac=True, method="L-BFGS-B").x
    return prior + change[1:], _START + change[0]
