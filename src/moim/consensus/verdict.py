"""Whether the groups shown are real: how well they separate, beside as many groups drawn in data that has none."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from moim.cluster.columns import Columns
from moim.cluster.communities import communities
from moim.cluster.kmeans import kmeans
from moim.cluster.mixture import LeaningClasses, Mixture
from moim.cluster.mixture_search import Mixtures, best_of
from moim.consensus.ballots import Ballots, one_hot
from moim.consensus.landmarks import draw_landmarks
from moim.consensus.reference import Reference, dithered
from moim.consensus.tree import average_linkage
from moim.consensus.views import NEIGHBORS, standardised
from moim.core.neighbors import Neighbors, edge_matrix, neighbor_graph
from moim.core.threads import map_tasks
from moim.core.types import Array

# Rows in the sample whose graph is judged. More would notice fainter groups, and cost time.
ROWS = 2000
# The data must beat the best of this many references.
DRAWS = 3
# It must do so by this share, which covers the ways in which real noise differs from the reference, and by this many
# standard errors.
MARGIN = 0.05
ERRORS = 2.0
# Edges fade with the distance to this neighbour. The tight scale sees thin shapes, and the loose one faint valleys.
TIGHT, LOOSE = 3, 10
# The weight added to a cut. Less makes more of a gap that no edge crosses, which few rows also leave by chance.
LEAST_CUT = 0.2
# Clear groups have this many times that lead.
CLEAR_MARGIN = 2
# Groups with this adjusted Rand index to a category are its values over again.
SAME_GROUPS = 0.8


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
        return self.margin >= CLEAR_MARGIN and self.found - self.reference >= MARGIN


UNJUDGED = Structure(0, 0, 1)


def judge_mixture(mixtures: Mixtures, fit: Mixture, seed: int) -> Structure:
    """Separation is how many times likelier the groups make a row than one group does.

    Two camps are also the two ends of a leaning, which takes most of their credit, so they are judged without it too.
    """
    structure = _likelihood_gain(mixtures, fit, seed)
    if structure.margin <= 1 and isinstance(fit.shape, LeaningClasses) and fit.n_groups == 2:
        return _likelihood_gain(mixtures, mixtures.shapes[0].fit(fit.shares), seed)
    return structure


def _likelihood_gain(mixtures: Mixtures, fit: Mixture, seed: int) -> Structure:
    shape, n = type(fit.shape), len(mixtures.fitted)
    reference = Reference(mixtures.columns.rows(mixtures.fitted))
    one = fit.shape.fit(np.ones((1, n), np.float32))

    def gain(draw: int) -> float:
        drawn = Mixtures(reference.draw(np.random.default_rng([seed, draw])), np.arange(n), seed, [shape])
        return best_of(drawn.at(fit.n_groups)).log_likelihood - drawn.fits[1][0].log_likelihood

    best = max(*map_tasks(gain, range(DRAWS)), 0)
    chance = MARGIN * best + ERRORS * np.sqrt(max(fit.parameters - one.parameters, 1))
    return Structure((fit.log_likelihood - one.log_likelihood) / n, best / n, chance / n)


def judge_graph(columns: Columns, counts: Array, labels: Array, seed: int) -> Structure:
    """Separation is how many times fewer of the neighbours' edges the groups cut than shuffled groups would."""
    rows = draw_landmarks(counts, most=ROWS)
    sample, k = columns.rows(rows), len(np.unique(labels[rows]))
    if k < 2:
        return UNJUDGED
    reference, rng = Reference(sample), np.random.default_rng(seed)
    spaces = [standardised(dithered(of, rng).matrix())[0] for of in (sample, *map(reference.draw, [rng] * DRAWS))]
    graph, *graphs = map_tasks(lambda points: neighbor_graph(points, NEIGHBORS), spaces)
    slices = map_tasks(lambda points: kmeans(points, k, seed=seed).labels, spaces[1:])

    def at_scale(reach: int) -> Structure:
        def best_cut(draw: int) -> tuple[float, float]:
            affinity = _affinity(graphs[draw], reach)
            return max(_separation(affinity, tried) for tried in (slices[draw], _joined_communities(affinity, k, seed)))

        best, error = max(map_tasks(best_cut, range(DRAWS)))
        found = _separation(_affinity(graph, reach), labels[rows])[0]
        return Structure(found, best, MARGIN * (1 + best) + ERRORS * error)

    if (structure := at_scale(LOOSE)).margin >= CLEAR_MARGIN:
        return structure
    return max(structure, at_scale(TIGHT), key=lambda structure: structure.margin)


def judge_category(columns: Columns, counts: Array, labels: Array) -> Structure:
    """For groups that are a category's values, which part any reference as well: their separation in the numbers.

    That shows something to find, and not that the groups lie apart, so it is never clear.
    """
    rows = draw_landmarks(counts, most=ROWS)
    for codes in columns.codes[rows].T if columns.numbers.size else ():
        if Ballots.of([codes]).agreement(labels[rows])[0] > SAME_GROUPS:
            points = standardised(dithered(columns.rows(rows), np.random.default_rng(0)).numbers)[0]
            found, error = _separation(_affinity(neighbor_graph(points, NEIGHBORS), LOOSE), codes)
            return Structure(found, 0, max(MARGIN + ERRORS * error, found / np.sqrt(CLEAR_MARGIN)))
    return UNJUDGED


def _affinity(graph: Neighbors, reach: int) -> sparse.csr_array:
    """A Gaussian of the distance, in units of each end's own spacing (Zelnik-Manor and Perona 2004)."""
    spacing = graph.distances[:, :reach].max(axis=1) + np.float32(1e-6)
    edges = edge_matrix(graph.indices, np.exp(-np.square(graph.distances) / spacing[graph.indices] / spacing[:, None]))
    return edges.maximum(edges.T)


def _joined_communities(affinity: sparse.csr_array, k: int, seed: int) -> Array:
    labels = communities(affinity, max(1, k / 4), seed)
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
