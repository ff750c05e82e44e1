"""How each view is learnt from a sample of comments."""

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from moim.core.threads import map_blocks
from moim.core.types import Array
from moim.features.text import korean
from moim.features.text.bags import Bag
from moim.features.text.lexicon import SHARED_BY
from moim.features.text.views import Batch, MorphemeView, TermView, VectorView, morpheme_bag, unit, whole_numbers

# The most features that a view keeps: each costs about a hundred bytes in a saved model.
MAX_FEATURES = 50_000
# A term's context is trusted half way once this many pairs of comments hold it.
_CONTEXT_PRIOR = 12
# How much more a term counts whose comments resemble each other. Higher lets single words rule.
_FOCUS = 0.25
# What a word without a pretrained vector counts for beside one with. More helps brand names, and adds noise.
_UNKNOWN_SHARE = 0.7
# What a word that the fit never learnt counts for beside a whole comment. More sets new themes apart, and adds noise.
# An imitation needs more, since no other view of its comments knows the word.
_UNKNOWN_TERM, _UNKNOWN_TO_IMITATION = 0.1, 0.55
# The ridge penalty, against rows of length 1, and the steps of its solver; more steps no longer change the groups.
_PENALTY = 0.4
_SOLVER_STEPS = 12


def _weighted(bag: Bag, weights: Array) -> sparse.csr_array:
    """The bag's rows with columns scaled by `weights`, at length 1."""
    scaled = bag.values @ sparse.diags_array(weights.astype(np.float32))
    return sparse.csr_array(normalize(scaled) if all(scaled.shape) else scaled)


def _main_axes(X: Array, width: int) -> tuple[Array, Array]:
    """Up to `width` principal axes of centred rows, and the spread along each. Those of a handful would betray them."""
    if not X.any() or len(X) < SHARED_BY:
        return np.zeros((X.shape[1], 0), np.float32), np.zeros(0, np.float32)
    size = X.shape[1]
    values, axes = linalg.eigh((X.T @ X).astype(np.float64), subset_by_index=(max(0, size - width), size - 1))
    real = values > 1e-5 * values[-1]
    return axes[:, real].astype(np.float32), np.sqrt(values[real]).astype(np.float32)


def vector_view(model: str | None, vectors: Array, width: int) -> VectorView:
    """Principal components of unit vectors."""
    vectors = unit(vectors)
    center = vectors.sum(axis=0) / (len(vectors) + 1)
    axes = _main_axes(vectors - center, width)[0]
    return VectorView(model, *whole_numbers(axes if axes.size else np.zeros((len(center), 1)), center))


def morpheme_view(batch: Batch, width: int) -> MorphemeView:
    """Principal components of the comments' mean morpheme vectors, with what all comments share taken out."""
    marks, shared = korean.landmarks(), batch.bag("terms").shared(MAX_FEATURES)
    weights = np.sqrt(shared.rarity() / np.float32(1 + np.log(1 + len(batch.texts))))
    bag, cosines = morpheme_bag(batch.tokens, marks, shared.keys, weights)
    rows = _weighted(bag, np.asarray(cosines.any(axis=1)))
    use = rows.sum(axis=0)
    center = use @ cosines / (use.sum() + 1)
    to_vectors = korean.similarities_to_vectors()
    axes, _ = _main_axes(unit(rows @ ((cosines - center) @ to_vectors)), width)
    axes, offset = whole_numbers(to_vectors @ axes, center)
    unknown = _UNKNOWN_SHARE * float(use @ np.linalg.norm(cosines @ axes - offset, axis=1) / (use.sum() + 1))
    kept = shared.frequencies() >= SHARED_BY
    return MorphemeView(marks, axes, offset, shared.keys[kept], weights[kept], unknown)


def latent_view(name: str, bag: Bag, weights: Array, width: int) -> TermView:
    """Latent semantic analysis (Deerwester et al. 1990): the main axes of the weighted counts."""
    rows = _weighted(bag, weights)
    axes = np.zeros((len(bag.keys), width), np.float32)  # columns that stay zero still give unknown terms room
    if rows.nnz:
        rank = min(width, *rows.shape)
        axes[:, :rank] = randomized_svd(rows, rank, n_iter=3, random_state=0, flip_sign=False)[2].T
    return TermView.of(name, bag, axes * weights[:, None], _UNKNOWN_TERM)


def context_view(bag: Bag, vectors: Array, width: int) -> TermView:
    """Each term stands for the mean direction of the comments that hold it.

    A pretrained vector knows what a word means in general; this knows what it is about here, and covers brand names
    and slang. Averaging twice lets the first few axes swamp the rest, so they are shrunk half way to equal spread.
    """
    frequencies, weights = bag.frequencies(), np.sqrt(bag.rarity())
    holders, vectors = bag.values.sign().T, vectors - vectors.mean(axis=0)
    sums = holders @ vectors
    # The mean product of two different comments that hold the term: near 0 for a word that turns up anywhere.
    agreement = np.square(sums).sum(axis=1) - holders @ np.square(vectors).sum(axis=1)
    agreement = np.maximum(agreement, 0) / (frequencies * (frequencies - 1) + _CONTEXT_PRIOR)
    contexts = unit(sums) * (agreement**_FOCUS).astype(np.float32)[:, None]
    rows = _weighted(bag, weights)
    use = rows.sum(axis=0)
    contexts -= use @ contexts / (use.sum() + 1)
    axes, spread = _main_axes(unit(rows @ contexts), width)
    return TermView.of("terms", bag, contexts @ (axes / np.sqrt(spread)) * weights[:, None], _UNKNOWN_TERM)


def informative_rows(bag: Bag, costs: Array, budget: float) -> Array:
    """Rows worth `budget` in all that between them show as many of the terms as possible, the common ones often."""
    holds, worth = bag.values.sign(), np.sqrt(bag.frequencies())
    seen, taken = np.zeros(len(worth)), np.zeros(len(costs), bool)
    random, rounds = np.random.default_rng(0), 12
    for _ in range(rounds):
        # The jitter keeps one round from spending itself on look-alikes.
        gain = holds @ (worth / (1 + seen) ** 1.5) / costs * random.uniform(0.6, 1, len(costs))
        order = np.argsort(np.where(taken, 1, -gain), kind="stable")
        chosen = order[: np.searchsorted(np.cumsum(costs[order]), budget / rounds) + 1]
        taken[chosen] = True
        seen += holds[chosen].sum(axis=0)
    return np.flatnonzero(taken)


def _ridge(rows: sparse.csr_array, targets: Array) -> Array:
    """Ridge coefficients by conjugate gradients on the dual problem, all columns of `targets` at once."""
    columns = rows.T.tocsr()
    dual, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    error = np.square(residual).sum(axis=0) + 1e-20
    for _ in range(_SOLVER_STEPS):
        image = rows @ (columns @ direction) + _PENALTY * direction
        step = error / ((direction * image).sum(axis=0) + 1e-20)
        dual += step * direction
        residual -= step * image
        error, before = np.square(residual).sum(axis=0) + 1e-20, error
        direction = residual + error / before * direction
    return np.asarray(columns @ dual)


def imitating_view(bag: Bag, read: Array, vectors: Array) -> TermView:
    """Predicts a model's vector from a comment's wording, having seen `vectors` for the rows `read`."""
    bag = bag.shared(MAX_FEATURES, among=np.bincount(bag.values[read].indices, minlength=len(bag.keys)) > 0)
    weights = bag.rarity() ** 1.5  # a rare word must be learnt from its few comments, so it is shrunk less
    known = _weighted(Bag(bag.keys, bag.values[read]), weights)
    table = np.hstack(map_blocks(lambda a, b: _ridge(known, vectors[:, a:b].copy()), vectors.shape[1], 48))
    return TermView.of("wording", bag, table * weights[:, None], _UNKNOWN_TO_IMITATION)
