"""t-SNE: the estimator, the map of a neighbour graph, and a place on that map for new rows."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import manifold
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from moim.core.errors import MoimError
from moim.core.jit import kernel
from moim.core.neighbors import Neighbors
from moim.core.neighbors_metric import MetricSearch, copies_in
from moim.core.simd import item
from moim.core.threads import map_blocks, thread_limit
from moim.core.types import Array
from moim.core.validation import as_matrix, check_choice, check_finite, check_number, plain_errors
from moim.reduce.pca import PCA
from moim.reduce.tsne_affinities import joint_affinities, reordered
from moim.reduce.tsne_descent import Schedule, descend
from moim.reduce.tsne_sample import head_start, needs_head_start

_STEPS = 300  # by default; twice as many lower the divergence by about 2%
_SMALL_ROWS = 1000  # up to here steps cost so little that the default is doubled
_MOST_EXACT_ROWS = 15_000  # method="exact" holds all pairs of rows several times over
_START_SPREAD = 1e-4  # scikit-learn's
_PLACING_NEIGHBORS = 10  # more cost time as their square and change little
_PLACING_RADIUS = 3.0  # map units: neighbours farther than this from the chosen one hardly count


def map_of_graph(neighbors: Neighbors, start: Array, seed: int = 0) -> Array:
    """An (n, 2) float32 t-SNE map for people to look at, from a neighbour graph and a rough start of any scale."""
    n, k = neighbors.indices.shape
    if n < 2:
        return np.zeros((n, 2), np.float32)
    plane = np.zeros((n, 2))
    plane[:, : start.shape[1]] = start[:, :2]
    plane -= plane.mean(axis=0)
    # Plain t-SNE packs a large map into a disc. Some lasting exaggeration keeps gaps between its groups.
    lasting = float(np.interp(np.log10(n), [3, 4.3], [1, 1.5]))
    schedule = Schedule(steps=200, final_exaggeration=lasting, angle=0.6)
    neighbors, order, rank = reordered(neighbors)
    affinities = joint_affinities(neighbors, perplexity=max(k / 2, 1))
    positions = descend(affinities, plane[order] / (plane.std() or 1), schedule, seed=seed)[0]
    return np.ascontiguousarray(positions.T[rank])


@kernel
def _place(indices: Array, distances: Array, coordinates: Array, weights: Array, out: Array) -> None:
    """Choose the neighbour with the most others around it on the map, then average those. Cost: k² a row.

    Neighbours weigh as their distance to the power -4 (Shepard 1968), so a row close to a fitted one lands close to it.
    """
    k, axes = indices.shape[1], coordinates.shape[1]
    for row in range(indices.shape[0]):
        for j in range(k):
            ratio = distances[row, 0] / distances[row, j] if distances[row, j] > distances[row, 0] else 1.0
            weights[0, j] = ratio * ratio * ratio * ratio
        most = 0.0
        for i in range(k):
            support = 0.0
            for j in range(k):
                apart = _PLACING_RADIUS**2
                for axis in range(axes):
                    step = item(coordinates, item(indices, row * k + i) * axes + axis)
                    step -= item(coordinates, item(indices, row * k + j) * axes + axis)
                    apart += step * step
                weights[1, j] = weights[0, j] / (apart * apart)
                support += weights[1, j]
            if support > most:
                most = support
                for axis in range(axes):
                    mean = 0.0
                    for j in range(k):
                        mean += weights[1, j] * coordinates[indices[row, j], axis]
                    out[row, axis] = mean / support


def place(neighbors_in_fitted: Neighbors, fitted_coordinates: Array) -> Array:
    """Put new rows on a t-SNE map, each by its own neighbours alone.

    A row lands among those of its neighbours that lie together, never between two groups of them. A row at distance 0
    from a fitted one lands on it.
    """
    coordinates = np.array(fitted_coordinates, np.float32, order="C")
    indices = np.ascontiguousarray(neighbors_in_fitted.indices[:, :_PLACING_NEIGHBORS])
    distances = neighbors_in_fitted.distances[:, :_PLACING_NEIGHBORS]
    placed = coordinates[indices[:, 0]]
    new = np.flatnonzero(distances[:, 0] > 0)

    def block(start: int, stop: int) -> None:
        rows = new[start:stop]
        out = placed[rows]
        weights = np.empty((2, _PLACING_NEIGHBORS))
        _place(indices[rows], distances[rows], coordinates, weights, out)
        placed[rows] = out

    map_blocks(block, len(new), 8192)
    return placed


@dataclass(eq=False, repr=False)
class TSNE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """t-SNE (van der Maaten and Hinton 2008) with the parameters of `sklearn.manifold.TSNE`, and `transform`.

    Equal rows are mapped once and share the position. A perplexity too large for the rows is lowered, and
    `perplexity_` is the one used. `max_iter="auto"` takes 300 steps: 600 on a small input, and on a very large one
    120 from the map of a sample. The neighbours of a large input are approximate unless `exact_neighbors` is set.
    Three or more components go to scikit-learn.

    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> TSNE(random_state=0).fit(X[::2]).transform(X[1::2]).shape
    (75, 2)
    """

    n_components: int = 2
    _: KW_ONLY
    perplexity: float = 30.0
    early_exaggeration: float = 12.0
    learning_rate: float | str = "auto"
    max_iter: int | str = "auto"
    n_iter_without_progress: int = 300
    min_grad_norm: float = 1e-7
    metric: Any = "euclidean"
    metric_params: dict[str, Any] | None = None
    init: str | Array = "pca"
    verbose: int = 0
    random_state: Any = None
    method: str = "barnes_hut"
    angle: float = 0.5
    n_jobs: int | None = None
    exact_neighbors: bool = False

    def fit(self, X: Any, y: Any = None) -> TSNE:
        """Map the rows of X into `embedding_`."""
        self._check_parameters()
        X = as_matrix(self, X, sparse=True)
        self._check_against(X)
        with thread_limit(self.n_jobs):
            is_graph = self.metric == "precomputed" and sparse.issparse(X)  # whose equal rows need not be one point
            self._first, inverse = (np.arange(X.shape[0]),) * 2 if is_graph else copies_in(X)
            n = len(self._first)
            if n < X.shape[0]:
                X = X[np.ix_(self._first, self._first)] if self.metric == "precomputed" else X[self._first]
            self.perplexity_ = self.perplexity if self.perplexity < n else max((n - 1) / 3, 1)
            usual_rate = max(n / self.early_exaggeration / 4, 50)
            self.learning_rate_ = usual_rate if self.learning_rate == "auto" else float(self.learning_rate)
            self._search = MetricSearch(X, self.metric, self.metric_params, exact=self.exact_neighbors)
            if n == 1:
                embedding, self.kl_divergence_, self.n_iter_ = np.zeros((1, self.n_components), np.float32), 0.0, 0
            elif self.n_components > 2:
                embedding = self._embed_by_sklearn(X)
            else:
                embedding = self._embed(X, self.learning_rate_ / usual_rate)
        self.embedding_ = embedding[inverse]
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Map the rows of X, and return `embedding_`."""
        return self.fit(X).embedding_

    def transform(self, X: Any) -> Array:
        """Place new rows on the fitted map, each among its nearest fitted rows. A fitted row gets its own position."""
        check_is_fitted(self, "embedding_")
        X = as_matrix(self, X, reset=False, sparse=True)
        if self.metric == "precomputed" and len(self._first) < X.shape[1]:
            X = X[:, self._first]
        k = min(_PLACING_NEIGHBORS, len(self._first), int(3 * self.perplexity_ + 1))
        with thread_limit(self.n_jobs):
            return place(self._search.neighbors(k, X), self.embedding_[self._first])

    def _check_parameters(self) -> None:
        check_number("n_components", self.n_components, 1, whole=True)
        check_number("perplexity", self.perplexity, 1e-9)
        check_number("early_exaggeration", self.early_exaggeration, 1)
        check_number("learning_rate", self.learning_rate, 1e-9, also=["auto"])
        check_number("max_iter", self.max_iter, 1, whole=True, also=["auto"])
        check_number("n_iter_without_progress", self.n_iter_without_progress, -1, whole=True)
        check_number("min_grad_norm", self.min_grad_norm, 0)
        check_number("angle", self.angle, 0)
        check_number("n_jobs", self.n_jobs, -np.inf, whole=True, also=[None])
        check_choice("method", self.method, ["barnes_hut", "exact"])
        if self.angle > 1:
            raise MoimError(f"angle={self.angle!r} is not valid; give a number from 0 to 1.")
        if not isinstance(self.init, np.ndarray):
            check_choice("init", self.init, ["pca", "random"])

    def _check_against(self, X: Any) -> None:
        if self.method == "exact" and X.shape[0] > _MOST_EXACT_ROWS:
            raise MoimError(f'method="exact" takes at most {_MOST_EXACT_ROWS:,} rows; use method="barnes_hut".')
        if isinstance(self.init, np.ndarray):
            if self.init.shape != (shape := (X.shape[0], self.n_components)):
                raise MoimError(f"init has shape {self.init.shape}; give one position for each row, {shape}.")
            check_finite(self.init)
        elif self.metric == "precomputed" and self.init == "pca":
            raise MoimError('The parameter init="pca" cannot be used with metric="precomputed"; use init="random".')
        if self.metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise MoimError(f'X has shape {X.shape}; with metric="precomputed" give a square distance matrix.')

    def _start(self, X: Any, random: np.random.RandomState) -> Array:
        if isinstance(self.init, np.ndarray):
            return self.init[self._first]
        start = _START_SPREAD * random.standard_normal((X.shape[0], self.n_components))
        if self.init == "pca":
            count = min(self.n_components, *X.shape)
            X = X.toarray() if sparse.issparse(X) and count == min(X.shape) else X
            axes = PCA(count, random_state=random).set_output(transform="default").fit_transform(X).astype(np.float64)
            start *= 1e-4  # a trace of noise stays, for the components that X has no axis for
            start[:, :count] += _START_SPREAD * axes / (axes[:, 0].std() or 1)
        return start

    def _embed(self, X: Any, rate_ratio: float) -> Array:
        exact, n = self.method == "exact", X.shape[0]
        with plain_errors():
            random = check_random_state(self.random_state)
        neighbors = self._search.neighbors(n - 1 if exact else min(n - 1, int(3 * self.perplexity_ + 1)))
        neighbors, order, rank = reordered(neighbors)
        affinities = joint_affinities(neighbors, self.perplexity_)
        del neighbors
        usual_steps = 2 * _STEPS if n <= _SMALL_ROWS else _STEPS
        schedule = Schedule(
            steps=usual_steps if self.max_iter == "auto" else int(self.max_iter),
            exaggeration=self.early_exaggeration,
            rate=1.25 * rate_ratio / (rate_ratio + 0.25),  # 1 at the usual rate, and never past what is stable
            angle=0.0 if exact else float(self.angle),
            least_gradient=self.min_grad_norm,
            patience=self.n_iter_without_progress,
        )

        def report(step: int, divergence: float) -> None:
            print(f"[t-SNE] KL divergence after {step} iterations: {divergence:.4f}")

        start, seed = self._start(X, random)[order], random.randint(2**31)
        if self.max_iter == "auto" and needs_head_start(affinities):
            start, schedule = head_start(affinities, start, schedule, seed=seed)
        reporter = report if self.verbose else None
        positions, self.n_iter_, objective = descend(affinities, start, schedule, seed=seed, report=reporter)
        self.kl_divergence_ = objective.divergence(positions)
        return positions[: self.n_components, rank].T

    def _embed_by_sklearn(self, X: Any) -> Array:
        if callable(self.metric):
            self._search.neighbors(1, X[:100])  # refuses negative distances, which scikit-learn would square
        options = self.get_params() | {"perplexity": self.perplexity_}
        del options["exact_neighbors"]
        if self.max_iter == "auto":
            del options["max_iter"]
        with plain_errors():
            options["init"] = self._start(X, check_random_state(self.random_state)).astype(np.float32)
            fitted = manifold.TSNE(**options).fit(X)
        self.kl_divergence_, self.n_iter_ = fitted.kl_divergence_, fitted.n_iter_
        return fitted.embedding_

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
