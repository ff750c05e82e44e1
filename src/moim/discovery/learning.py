"""Learns how the comments word each of the user's codes, from its description and from comments known to have it.

Cues are independent witnesses (a noisy-or): a comment whose cues' weights add up to s has the code with a chance of
1 - exp(-s). The codebook gives each weight's prior, and coded comments move it, and those of cues like it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from moim.core.threads import serial_blas
from moim.core.types import Array
from moim.discovery.codes import Code, Speller
from moim.discovery.wording import Wording, wording_of
from moim.features.text.clauses import Clauses, Cue
from moim.features.text.cues import RULES_OUT, Cues
from moim.features.text.glossary import glossary

__all__ = ["Code", "Learner", "Learnt", "learn"]

# How far coded comments may move the log odds, as a variance: of one cue, of a subject's cues, of cues that are alike
# by vector and by company, of all a code's cues, and of how far its description is believed. More follows them closer.
_CUE, _SUBJECT, _VECTOR, _COMPANY, _CODE, _DESCRIPTION = 2.0, 2.0, 2.0, 3.0, 0.5, 0.1
_UNDECIDED = -3.0  # the log odds that stay as they are when a description is believed more or less
_LEAK = 0.005  # the usual chance that a comment with no cue has a code
_STEPS = 40
# The sum of weights that makes a mention. With coded comments it is chosen for each code, between the other two.
_THRESHOLD, _LOWEST, _HIGHEST = 0.3, 0.1, 0.7
# A lighter weight is not kept; nor, if the comments do not bear the cue out, one under the second.
_FAINT, _FAINT_IF_RARE = 0.005, 0.1
# Where under this many comments are known to lack a code, others that seem to lack it stand in, at this weight.
_FEW, _STAND_INS, _STAND_IN_WEIGHT = 20, 200, 0.3
# No more coded comments are learnt from, and no more comments choose a threshold or are weighed for coding next.
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Learnt:
    cues: Cues  # a leaf for each code, in their order
    words: list[tuple[str, ...]]  # for each code, what puts comments in it, as a user would type it; commonest first


@dataclass(frozen=True)
class CodeWeights:
    of_cue: Array  # cues by codes, from 0 to 1, or RULES_OUT
    threshold: Array  # of each code

    def sums(self, holders: sparse.csr_array) -> Array:
        """Comments by codes."""
        return np.asarray(holders @ np.where(self.of_cue == RULES_OUT, -1e6, self.of_cue).clip(max=1)).clip(0)


@dataclass(frozen=True)
class Learner:
    """Some codes and some comments, ready to be learnt under any coding of them."""

    codes: Sequence[Code]
    speller: Speller
    wording: Wording

    @classmethod
    def of(
        cls, clauses: Clauses, codes: Sequence[Code], *, language: str, model: str | None = None, plain: bool = True
    ) -> Learner:
        """Unless `plain`, words have pretrained vectors: Kiwi's, and in English those of `model`."""
        speller = Speller(clauses, glossary(language))
        return cls(codes, speller, wording_of(speller, codes, language=language, model=model, plain=plain))

    def weights(self, marks: Array | None) -> CodeWeights:
        wording, threshold = self.wording, np.full(len(self.codes), _THRESHOLD)
        weights = self._kept(wording.odds)
        if marks is None or not marks.any():
            return CodeWeights(weights, threshold)
        trust, sample = np.abs(marks).astype(np.float32), wording.holders[:_MOST_ROWS]
        few = (marks < 0).sum(axis=0) < _FEW
        seem_to_lack = CodeWeights(weights, threshold).sums(sample[:_STAND_INS]) <= _THRESHOLD
        trust[:_STAND_INS][seem_to_lack & few & marks.any(axis=0) & (marks[:_STAND_INS] == 0)] = _STAND_IN_WEIGHT
        rows = np.flatnonzero(trust.any(axis=1))
        has_any = (marks[rows] > 0).any(axis=1)
        rows = np.append(rows[has_any][:_MOST_ROWS], rows[~has_any][:_MOST_ROWS])
        weights = self._kept(_posterior(wording, wording.holders[rows], marks[rows] > 0, trust[rows]))
        chosen = _best_cuts(CodeWeights(weights, threshold).sums(sample)).clip(_LOWEST, _HIGHEST)
        return CodeWeights(weights, np.where(few, threshold, chosen))

    def _kept(self, odds: Array) -> Array:
        weights, common = np.logaddexp(0, odds).clip(max=1), self.wording.n_common
        weights[:common] *= weights[:common] >= _FAINT
        weights[common:] *= weights[common:] >= _FAINT_IF_RARE
        for column, code in enumerate(self.codes):
            for entries, weight in ((code.words, 1), (code.not_words, RULES_OUT)):
                cues = filter(None, map(self.speller.cue, entries))
                weights[[self.wording.place[cue] for cue in cues], column] = weight
        return np.asarray(weights.round(3))

    def learnt(self, weights: CodeWeights) -> Learnt:
        cues, common = self.wording.cues, self.wording.n_common
        leaf, row = np.nonzero(weights.of_cue.T)
        terms: tuple[Cue, ...] = tuple(cues[i] for i in row)
        commonest = np.argsort(-self.wording.holders.sum(axis=0)[:common], kind="stable")
        words = []
        for code, column, threshold in zip(self.codes, weights.of_cue.T, weights.threshold, strict=True):
            own = set(map(self.speller.cue, code.words))
            enough = [cues[i] for i in commonest[column[commonest] > threshold]]
            words.append((*code.words, *(self.speller.written(cue) for cue in enough if cue not in own)))
        weight, threshold = weights.of_cue[row, leaf], weights.threshold.astype(np.float32)
        return Learnt(Cues(terms, leaf.astype(np.int32), weight, self.speller.clauses.compounds, threshold), words)


@serial_blas()  # so that no sum depends on the number of threads
def learn(clauses: Clauses, codes: Sequence[Code], marks: Array | None = None, *, language: str) -> Learnt:
    """`clauses` are those of distinct comments, best cut with the glossary's compounds. No model is loaded.

    `marks` is comments by codes: 1 where the comment is known to have the code, -1 to lack it, and otherwise 0.
    """
    learner = Learner.of(clauses, codes, language=language)
    return learner.learnt(learner.weights(marks))


def _posterior(wording: Wording, holders: sparse.csr_array, has: Array, trust: Array) -> Array:
    """The likeliest log odds, given some comments by cues, and by codes whether they have it and how surely.

    A rare cue moves only with its subject, so that no weight tells of one comment.
    """
    common, k = wording.n_common, has.shape[1]
    used = np.flatnonzero(holders.sum(axis=0))
    holders, n_own = holders[:, used], int(np.searchsorted(used, common))
    likeness = np.hstack([_VECTOR**0.5 * wording.vectors, _COMPANY**0.5 * wording.company]).astype(np.float32)
    subjects = _SUBJECT**0.5 * wording.subjects
    edges = np.cumsum([n_own, likeness.shape[1], subjects.shape[1], 1, 1])
    seen = wording.odds[used], likeness[used[:n_own]], subjects[used]

    def moved(change: list[Array], own: Array | slice, odds: Array, alike: Array, of: sparse.csr_array) -> Array:
        odds = odds + of @ change[2] + _CODE**0.5 * change[3] + _DESCRIPTION**0.5 * change[4] * (odds - _UNDECIDED)
        odds[: len(alike)] += alike @ change[1]
        odds[own] += _CUE**0.5 * change[0]
        return odds

    def parts(flat: Array) -> list[Array]:
        return np.split(flat.reshape(-1, k).astype(np.float32), edges)

    def loss(flat: Array) -> tuple[float, Array]:
        change = parts(flat)
        odds, leak = moved(change, slice(n_own), *seen), _LEAK * np.exp(change[5])
        sums = holders @ np.logaddexp(0, odds) + leak
        chance = -np.expm1(-sums)
        by_sum = trust * np.where(has, 1 - 1 / chance, 1)
        by_odds = (holders.T @ by_sum) * special.expit(odds)
        slopes = [
            _CUE**0.5 * by_odds[:n_own],
            seen[1].T @ by_odds[:n_own],
            seen[2].T @ by_odds,
            _CODE**0.5 * by_odds.sum(axis=0),
            _DESCRIPTION**0.5 * (by_odds * (seen[0] - _UNDECIDED)).sum(axis=0),
            leak * by_sum.sum(axis=0),
        ]
        total = np.sum(trust * np.where(has, -np.log(chance), sums), dtype=float)
        return total + flat @ flat / 2, np.vstack(slopes).ravel() + flat

    options = {"maxiter": _STEPS, "maxcor": 5}
    best = optimize.minimize(loss, np.zeros((edges[-1] + 1) * k), jac=True, method="L-BFGS-B", options=options).x
    return moved(parts(best), used[:n_own], wording.odds, likeness, subjects)


def _best_cuts(sums: Array) -> Array:
    """For each code, the threshold with the best kappa if the chances that follow from `sums` are right."""
    ranked = -np.sort(-sums, axis=0)
    chances, found = -np.expm1(-ranked - _LEAK), np.arange(1, len(sums) + 1)[:, None]
    true = chances.sum(axis=0)
    by_chance = true * found / len(sums)
    best = ((np.cumsum(chances, axis=0) - by_chance) / (true + found - 2 * by_chance)).argmax(axis=0)
    return np.asarray(ranked[best, np.arange(sums.shape[1])].round(3) - 0.0005)
