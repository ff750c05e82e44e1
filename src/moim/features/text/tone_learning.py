"""Weights of tone learnt from comments whose tone is known, by their ratings or by the words that are known."""

import numpy as np
from scipy import optimize, sparse, special

from moim.core.threads import serial_blas
from moim.core.types import Array
from moim.features.encoding import Features
from moim.features.text.encoder import Encoded
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.tone import Tone, Weights, in_context, shipped
from moim.features.text.tone_terms import ToneTerms, tone_terms

# A file's tone is learnt from at most this many words, and only with this many comments on each side.
_FIT_WORDS, _FEWEST = 500_000, 20
# The shipped weights are sure of a comment beyond this score. If that goes for under this share of them, the texts
# are questions or news rather than opinions, and teach nothing.
_SURE, _JUDGING = 1.5, 0.5
# Ratings in these parts of their range are praise and complaints: 4 and 2 of five stars, 8 and 4 on 0 to 10.
_HIGH, _LOW = 0.75, 0.4
_SLIPS = 0.005  # this share of the ratings at each end may be slips, such as a 99 among five stars
# Ratings teach tone only if they correlate this well with what the shipped weights say.
_AGREEMENT = 0.2
# The variance of what a file may add to a weight, and the most comments that self-training counts as. With more of
# either, subjects that are mostly complained of make plain statements about them complaints.
_FREEDOM, _MOST = 0.2, 3_000


@serial_blas()  # its vectors are short, and waking threads for each takes far longer than the sums
def changes(
    terms: ToneTerms, praise: Array, *, counts: Array, prior: Weights, freedom: float, shared_by: int
) -> Weights:
    """What to add to `prior` so that each comment's sum is the log odds of its `praise`, from 0 to 1.

    It is a logistic regression with no intercept, in which each comment `counts` for so much and each change has the
    variance `freedom`. Only what `shared_by` of the comments that count hold may change.
    """
    comment, factors = terms.clauses.comment[terms.clause], terms.factors(prior.at(terms.key))
    heard = (counts[comment] > 0) & (factors != 0)
    keys, column = np.unique(terms.key[heard], return_inverse=True)
    holds = sparse.csc_array((factors[heard], (comment[heard], column)), (len(praise), len(keys)))
    offset, shared = holds @ prior.at(keys), np.diff(holds.indptr) >= shared_by
    if not shared.any():
        return Weights()
    holds = holds[:, shared]

    def loss(change: Array) -> tuple[float, Array]:
        odds = offset + holds @ change
        total = counts @ (np.logaddexp(0, odds) - odds * praise) + change @ change / (2 * freedom)
        return total, (counts * (special.expit(odds) - praise)) @ holds + change / freedom

    found = optimize.minimize(loss, np.zeros(shared.sum()), jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
    return Weights(keys[shared], found.x.astype(np.float32))


def learn_tone(features: Features, rating: str | None) -> Tone:
    """Adds the file's own words of praise and complaint. `rating` names a column.

    A comment's tone is taken from its rating, or else from the shipped weights where they are sure (self-training).
    """
    comments, ratings = features.encoded, features.column(rating)
    if comments is None:
        return Tone()
    n = min(len(comments.texts), int(np.searchsorted(comments.tokens.bounds[:-1], _FIT_WORDS)))
    terms = tone_terms(comments.tokens.take(np.arange(n)), comments.texts[:n], shipped().compounds)
    score = np.bincount(terms.clauses.comment, in_context(shipped().weights.said(terms), terms), n)
    side = np.sign(score) * (np.abs(score) > _SURE)
    known, most = side * (np.mean(side != 0) >= _JUDGING), _MOST
    if ratings is not None:
        rated = _sides(comments, ratings.cast(float).to_numpy())[:n]
        # A scale may run either way, as where 1 is "very satisfied", or measure something else.
        if abs(agreement := _agreement(np.nan_to_num(rated), side)) >= _AGREEMENT:
            known = np.where(np.isnan(rated), known, rated * np.sign(agreement))
            most = max(most, int(np.isfinite(rated).sum()))
    sides = np.stack([known > 0, known < 0])
    if (sizes := sides.sum(axis=1)).min() < _FEWEST:
        return Tone()
    # Both sides weigh the same, or the subjects of a file of complaints would themselves become complaints.
    counts = min(sizes.sum(), most) / 2 / sizes @ sides
    return Tone(changes(terms, sides[0], counts=counts, prior=Weights(), freedom=_FREEDOM, shared_by=SHARED_BY))


def scale_ends(ratings: Array) -> tuple[float, float] | None:
    """The lowest and the highest of finite ratings, slips aside; None unless they differ."""
    ratings = np.sort(ratings)
    ends = ((ratings[slips], ratings[-1 - slips]) for slips in (int(_SLIPS * len(ratings)), 0) if len(ratings))
    return next(((low, high) for low, high in ends if low < high), None)


def _sides(comments: Encoded, ratings: Array) -> Array:
    """For each distinct comment: 1 if it is rated high, -1 if low, 0 if in between and NaN if not at all."""
    rated = (comments.inverse >= 0) & np.isfinite(ratings)
    comment, values, n = comments.inverse[rated], ratings[rated], len(comments.texts)
    if not (ends := scale_ends(values)):
        return np.full(n, np.nan)
    height = np.interp(values, ends, [0, 1])
    votes = np.bincount(comment, (height >= _HIGH).astype(int) - (height <= _LOW), n)
    return np.where(np.bincount(comment, minlength=n) > 0, np.sign(votes), np.nan)


def _agreement(first: Array, second: Array) -> float:
    """The correlation of two verdicts where both take a side. It is 1 if too few do to doubt the first."""
    both = np.stack([first, second])[:, first * second != 0]
    return float(np.corrcoef(both)[0, 1]) if both.shape[1] >= _FEWEST and both.std(axis=1).all() else 1.0
