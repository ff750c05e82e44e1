"""Whether the groups shown are real: how well they separate, beside as many groups drawn in data that has none."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from moim.cluster.columns import Columns
from moim.cluster.communities import communities
from moim.cluster.mixture import LeaningClasses, Mixture
from moim.cluster.mixture_search import Mixtures, best_of
from moim.consensus.ballots import SAME_GROUPS, Ballots, one_hot
from moim.consensus.evidence import LEAST_CUT
from moim.consensus.grid import MOST_GROUPS
from moim.consensus.landmarks import JUDGED_ROWS, draw_landmarks
from moim.consensus.members import SCALES
from moim.consensus.models import MixtureModel
from moim.consensus.reference import Reference, dithered
from moim.consensus.tree import average_linkage
from moim.consensus.views import NEIGHBORS, closeness_of, standardised
from moim.core.neighbors import neighbor_graph
from moim.core.threads import map_tasks
from moim.core.types import Array

# The data must beat the best of this many references.
DRAWS = 3
# It must do so by these shares, which cover the ways in which real noise differs from the reference, and by chance.
GAIN_MARGIN, CUT_MARGIN = 0.05, 0.1
# Clear groups have this many times that lead.
CLEAR_MARGIN = 2


@dataclass(frozen=True)
class Structure:
    """Logarithms: how well the groups separate, the same for the references, and the lead that chance could give."""

    found: float
    reference: float
    chance: float

    @property
    def margin(self) -> float:
        """The groups' lead, where 1 is the most that chance would give."""
        return float((self.found - self.reference) / self.chance)

    @property
    def is_wide(self) -> bool:
        """Whether the lead is clear. In many rows, a slight flaw of the reference is also far beyond chance."""
        return self.margin >= CLEAR_MARGIN and self.found - self.reference >= GAIN_MARGIN


UNJUDGED = Structure(0, 0, 1)


def judge(columns: Columns, counts: Array, labels: Array, model: MixtureModel | None, seed: int) -> Structure:
    """By the measure of whatever drew the groups."""
    structure = _by_mixture(model.mixtures, model.best, seed) if model else _by_graph(columns, counts, labels, seed)
    if structure.margin <= 1 and (repeated := _by_category(columns, counts, labels)).margin > 1:
        return repeated
    return structure


def _by_mixture(mixtures: Mixtures, fit: Mixture, seed: int) -> Structure:
    """Separation is how many times likelier the groups make a row than one group does.

    Two camps are also the two ends of a leaning, which takes most of their credit, so they are judged without it too.
    """
    structure = _likelihood_gain(mixtures, fit, seed)
    if structure.margin <= 1 and isinstance(fit.shape, LeaningClasses) and fit.n_groups == 2:
        return _likelihood_gain(mixtures, mixtures.shapes[0].fit(fit.shares), seed)
    return structure


def _likelihood_gain(mixtures: Mixtures, fit: Mixture, seed: int) -> Structure:
    n = len(mixtures.fitted)
    one = fit.shape.fit(np.ones((1, n), np.float32))
    reference = Reference(mixtures.columns.rows(mixtures.fitted))
    best = max(*map_tasks(partial(_gain_by_chance, reference, fit, seed), range(DRAWS)), 0)
    chance = GAIN_MARGIN * best + 2 * np.sqrt(max(fit.parameters - one.parameters, 1))
    return Structure((fit.log_likelihood - one.log_likelihood) / n, best / n, chance / n)


def _gain_by_chance(reference: Reference, fit: Mixture, seed: int, draw: int) -> float:
    columns = reference.draw(np.random.default_rng([seed, draw]))
    drawn = Mixtures(columns, np.arange(len(columns)), seed, [type(fit.shape)])
    return best_of(drawn.at(fit.n_groups)).log_likelihood - drawn.fits[1][0].log_likelihood


def _by_graph(columns: Columns, counts: Array, labels: Array, seed: int) -> Structure:
    """Separation is how many times fewer of the neighbours' edges the groups cut than shuffled groups would."""
    rows = draw_landmarks(counts, most=JUDGED_ROWS)
    sample, k = columns.rows(rows), len(np.unique(labels[rows]))
    if k < 2:
        return UNJUDGED
    reference = Reference(sample)

    def separation(draw: int) -> tuple[float, float]:
        """Draw 0 is the data itself."""
        rng = np.random.default_rng([seed, draw])
        edges = _edges(dithered(reference.draw(rng) if draw else sample, rng).matrix())
        return _separation(edges, _joined_communities(edges, k, seed) if draw else labels[rows])

    (found, _), *references = map_tasks(separation, range(1 + DRAWS))
    best, error = max(references)
    return Structure(found, best, CUT_MARGIN + error)


def _by_category(columns: Columns, counts: Array, labels: Array) -> Structure:
    """For groups that are a category's values, which part any reference as well: their separation in the numbers.

    That shows something to find, and not that the groups lie apart, so it is never clear.
    """
    rows = draw_landmarks(counts, most=JUDGED_ROWS)
    for codes in columns.codes[rows].T if columns.numbers.size else ():
        if Ballots.of([codes]).agreement(labels[rows])[0] > SAME_GROUPS:
            numbers = dithered(columns.rows(rows), np.random.default_rng(0)).numbers
            found, error = _separation(_edges(numbers), codes)
            return Structure(found, 0, max(CUT_MARGIN + error, found / np.sqrt(CLEAR_MARGIN)))
    return UNJUDGED


def _edges(points: Array) -> sparse.csr_array:
    return closeness_of(neighbor_graph(standardised(points)[0], NEIGHBORS), SCALES["fine"])


def _joined_communities(affinity: sparse.csr_array, k: int, seed: int) -> Array:
    labels = communities(affinity, min(k, MOST_GROUPS) / 2, seed)
    gather = one_hot(labels)
    edges = (gather.T @ affinity @ gather).toarray()
    volumes = edges.sum(axis=1, dtype=np.float64) + 1e-9
    return average_linkage(edges / np.outer(volumes, volumes), volumes).cut(k)[labels]


def _separation(affinity: sparse.csr_array, labels: Array) -> tuple[float, float]:
    """The logarithm, and its standard error if cut edges were counts."""
    gather = one_hot(labels)
    edges = (gather.T @ affinity @ gather).toarray().astype(np.float64)
    cut = (edges.sum() - edges.trace()) / 2
    by_chance = (edges.sum() - np.square(edges.sum(axis=1)).sum() / edges.sum()) / 2
    return float(np.log((by_chance + LEAST_CUT) / (cut + LEAST_CUT))), float(1 / np.sqrt(cut + 1))
