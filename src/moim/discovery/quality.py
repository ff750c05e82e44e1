"""How well each code is recognised, by cross-validation, and the comments that would teach most if coded next."""

import numpy as np

from moim.core.types import Array
from moim.discovery.learning import CodeWeights, Learner

_FOLDS = 5
FEWEST_CODED = 10
"""A code's quality is told once this many coded comments have it and as many lack it. Fewer leave it to luck."""
# A kappa is drawn towards the mean of all codes' as if this many more comments had it. More hides real differences.
_PRIOR_COMMENTS = 10
_SUGGESTED, _WEIGHED = 50, 20_000


def kappas(true: Array, found: Array) -> Array:
    """Cohen's kappa of each column."""
    has, given = true.sum(axis=0), found.sum(axis=0)
    by_chance = has * (given / len(true))
    return np.asarray(2 * ((true & found).sum(axis=0) - by_chance) / np.maximum(has + given - 2 * by_chance, 1e-9))


def cross_validated(learner: Learner, marks: Array) -> Array:
    """Each code's kappa with the user's coding on comments that were held back, or NaN if too few tell."""
    rows = np.flatnonzero(marks.any(axis=1))
    true = marks[rows] > 0
    fewer = np.minimum(true.sum(axis=0), (~true).sum(axis=0))
    if fewer.max() < FEWEST_CODED:
        return np.full(len(fewer), np.nan)
    found = np.zeros_like(true)
    for fold in range(_FOLDS):
        shown = marks.copy()
        shown[held := rows[fold::_FOLDS]] = 0
        weights = learner.weights(shown)
        found[fold::_FOLDS] = weights.sums(learner.wording.holders[held]) > weights.threshold
    measured = kappas(true, found)
    usual = np.average(measured, weights=fewer / (fewer + _PRIOR_COMMENTS))
    return np.where(
        fewer >= FEWEST_CODED, (fewer * measured + _PRIOR_COMMENTS * usual) / (fewer + _PRIOR_COMMENTS), np.nan
    )


def worth_coding(learner: Learner, weights: CodeWeights, marks: Array) -> Array:
    """Comments not yet coded that are nearest to codes' thresholds, taken so that every code gets its turn."""
    rows = np.flatnonzero(~marks.any(axis=1))[:_WEIGHED]
    doubt = np.exp(-2 * np.log((weights.sums(learner.wording.holders[rows]) + 1e-3) / weights.threshold) ** 2)
    asked, picked = np.ones(doubt.shape[1]), list[int]()
    for _ in range(min(_SUGGESTED, len(rows))):
        gains = doubt @ (1 / asked)
        gains[picked] = -1
        picked.append(int(gains.argmax()))
        asked += doubt[picked[-1]]
    return rows[picked]
