"""The mixtures as members: where one fits the rows, it chooses the level and draws the groups."""

from dataclasses import dataclass

import numpy as np

from moim.cluster.columns import Columns
from moim.cluster.mixture import Mixture
from moim.cluster.mixture_check import is_gaussian
from moim.cluster.mixture_search import MOST_GROUPS, Mixtures, best_of, search
from moim.consensus.ballots import renumbered
from moim.consensus.landmarks import JUDGED_ROWS, draw_landmarks
from moim.consensus.members import Vote
from moim.consensus.views import SHAPE_DIMENSIONS
from moim.core.types import Array

# Labels drawn from a posterior stand for a mixture in the tree and in the groups' stability.
DRAWS = 4
# In a shape, a string of Gaussians can follow any curve, each gaining little. So there a mixture is believed only if
# its last group gains this many times its price.
LAST_GAIN = 3.0
# Among numbers, a group beyond those that the graph found pays this much more than BIC's price, since a mixture also
# adds groups to mend their shape.
SURCHARGE = 0.75


@dataclass(frozen=True)
class MixtureModel:
    """The mixtures of some rows, and the one with the best BIC among those of two groups or more."""

    mixtures: Mixtures
    best: Mixture

    def at(self, k: int) -> Mixture:
        return self.best if k == self.best.n_groups else best_of(self.mixtures.at(k))

    def posterior(self, k: int) -> Array:
        return self.at(k).posterior(self.mixtures.columns)

    def can_draw(self, k: int) -> bool:
        """Whether the mixture of k groups puts a row in each."""
        return 1 < k <= MOST_GROUPS and len(np.unique(self.posterior(k).argmax(axis=0))) == k

    def scores(self) -> dict[int, float]:
        """Each level's gain in BIC over the worst level, the best being 1."""
        evidence = {k: best_of(fits).evidence for k, fits in sorted(self.mixtures.fits.items())}
        worst = min(evidence.values())
        return {k: (value - worst + 1) / (max(evidence.values()) - worst + 1) for k, value in evidence.items() if k > 1}

    def rivals(self) -> list[int]:
        """The next best level, if the price of two parameters would change the order."""
        others = {
            k: best_of(fits).evidence for k, fits in self.mixtures.fits.items() if k not in (1, self.best.n_groups)
        }
        least = self.best.evidence - np.log(len(self.mixtures.fitted))
        return [k for k in sorted(others, key=others.__getitem__)[-1:] if others[k] > least]

    def finalists(self, k: int) -> tuple[list[Vote], Array]:
        """Each shape's vote, and its posterior probability by BIC."""
        fits = self.mixtures.at(k)
        odds = np.exp([fit.evidence - best_of(fits).evidence for fit in fits])
        labels = (renumbered(fit.posterior(self.mixtures.columns).argmax(axis=0)) for fit in fits)
        return [Vote(fit.shape.name, found) for fit, found in zip(fits, labels, strict=True)], odds / odds.sum()

    def draws(self, k: int, seed: int) -> list[Vote]:
        """Votes on every level up to k, which differ as much as the mixture is unsure."""
        rng, votes = np.random.default_rng(seed), []
        for level in [j for j in sorted(self.mixtures.fits) if 1 < j <= k]:
            bounds = self.posterior(level).cumsum(axis=0)[:-1]
            drawn = ((bounds < rng.random(bounds.shape[1])).sum(axis=0) for _ in range(DRAWS))
            votes += [Vote("mixture", renumbered(labels)) for labels in drawn]
        return votes


def fitting_model(columns: Columns, counts: Array, *, by_graph: int, seed: int) -> MixtureModel | None:
    """The mixtures, if they are to be believed before the graph, which found `by_graph` groups.

    They always are on mostly categories and ordered answers, whose neighbours are too often tied to say much.
    """
    too_many = MOST_GROUPS - 1  # the search cannot show that so many are enough
    if not columns.is_discrete and by_graph >= too_many:
        return None
    mixtures = search(columns, draw_landmarks(counts, most=JUDGED_ROWS), seed)
    best = mixtures.best()
    if columns.is_discrete:
        return MixtureModel(mixtures, best)
    sample = mixtures.columns.rows(mixtures.fitted)
    if best.n_groups >= too_many or not is_gaussian(sample, best.shares, seed):
        return None
    price = (best.log_likelihood - best.evidence) / best.n_groups
    fits = [best_of(fits) for k, fits in mixtures.fits.items() if k > 1]
    best = max(fits, key=lambda fit: fit.evidence - SURCHARGE * price * max(fit.n_groups - by_graph, 0))
    last_gain = best.evidence - best_of(mixtures.fits[best.n_groups - 1]).evidence + price
    is_shape = columns.numbers.shape[1] + columns.codes.shape[1] <= SHAPE_DIMENSIONS
    if best.evidence < best_of(mixtures.fits[1]).evidence or (is_shape and last_gain < LAST_GAIN * price):
        return None
    return MixtureModel(mixtures, best)
