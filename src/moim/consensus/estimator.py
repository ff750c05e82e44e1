"""The consensus as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from moim.cluster.relevance import noise_columns, sample_rows
from moim.consensus.ballots import by_size
from moim.consensus.fit import Consensus, fit_consensus
from moim.consensus.members import cast_votes
from moim.consensus.policy import ARRAYS
from moim.consensus.sample import fit_rows
from moim.core.errors import MoimError
from moim.core.rows import distinct_rows
from moim.core.threads import map_blocks
from moim.core.types import Array
from moim.core.validation import as_matrix, check_number, plain_errors
from moim.reduce.pca import PCA

# Wider data is seen through its first principal axes, which drops mostly noise. The user's own members get all of it.
WIDE = 100
AXES = 50
# The axes come from this many rows at most.
AXIS_ROWS = 20_000


class _Space:
    """X as narrow float32 rows, moved and scaled as a whole so that no offset or unit costs digits."""

    def __init__(self, X: Any) -> None:
        # Sparse rows are read in the columns that they use, and as dense rows if those are few.
        self._columns = np.unique(X.indices) if sparse.issparse(X) and X.nnz else np.arange(X.shape[1])
        self.noise = self._columns[:0]
        if not sparse.issparse(read := self._read(X)):
            noise = noise_columns(read[rows := sample_rows(read.T)], np.empty((len(rows), 0)), lambda j: read[:, j])
            self.noise, self._columns = self._columns[noise], self._columns[~noise]
        X = self._read(X)
        sample = X[distinct_rows(X).first[:AXIS_ROWS]]
        if sparse.issparse(X):
            self._origin = np.asarray(sample.mean(axis=0, dtype=np.float64)).ravel()
        else:
            self._origin = np.median(sample[:1000], axis=0).astype(np.float64)
        self._scale = 2.0 ** -np.clip(np.frexp(max(float(X.max()), -float(X.min())))[1], -1000, 1000)
        self._axes = None
        if X.shape[1] > WIDE and sample.shape[0] > 1:
            pca = PCA(min(AXES, sample.shape[0] - 1), random_state=0).fit(sample)
            self._axes = np.ascontiguousarray(pca.components_.T, np.float64)

    def _read(self, X: Any) -> Any:
        X = X[:, self._columns] if len(self._columns) < X.shape[1] else X
        return X.toarray() if sparse.issparse(X) and X.shape[1] <= WIDE else X

    def of(self, X: Any) -> Array:
        X = self._read(X)
        offset = None if self._axes is None else np.einsum("i,ij->j", self._origin, self._axes)
        points = np.empty((X.shape[0], X.shape[1] if self._axes is None else self._axes.shape[1]), np.float32)

        def block(start: int, stop: int) -> None:
            rows = X[start:stop]
            if self._axes is None:
                rows = np.asarray(rows - self._origin)
            elif sparse.issparse(rows):
                rows = rows @ self._axes - offset
            else:
                rows = (rows - self._origin) @ self._axes
            points[start:stop] = rows * self._scale

        map_blocks(block, X.shape[0], 2048)
        return points


class ConsensusClustering(ClusterMixin, BaseEstimator):
    """Many algorithms vote on the groups, and on how many there are.

    Parameters
    ----------
    n_clusters : the number of groups, or None to choose it.
    members : scikit-learn clusterers to vote in place of the built-in ones. They are cloned, and weighed by evidence.
    random_state : the seed. The groups depend neither on the order of the rows nor on the number of threads.

    Attributes
    ----------
    labels_ : each row's group; 0 is the largest.
    confidence_ : from 0 to 1 for each row.
    outliers_ : rows far from their neighbours, which still have a group.
    n_clusters_ : the number of groups.
    verdict_ : "clear", "weak" or "none".
    stability_ : from 0 to 1 for each group.
    levels_ : the number of groups at "recommended" and, where the data has them, at "coarse" and "fine".
    scoreboard_ : for each member its name, groups, silhouette, agreement with the consensus and weight.
    noise_columns_ : the columns that go with no other and have no valley of their own, which were left out.
    notes_ : sentences on a close call between two levels, or on why there are fewer groups than asked for.

    >>> from sklearn.datasets import make_moons
    >>> ConsensusClustering().fit(make_moons(200, noise=0.05, random_state=0)[0]).n_clusters_
    2
    """

    def __init__(self, n_clusters: int | None = None, members: Sequence[Any] | None = None, random_state: Any = 0):
        self.n_clusters = n_clusters
        self.members = members
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        check_number("n_clusters", self.n_clusters, 1, whole=True, also=[None])
        if self.members is not None and not (isinstance(self.members, list | tuple) and self.members):
            raise MoimError("members must be a list of at least one scikit-learn clusterer, or None.")
        with plain_errors():
            seed = int(check_random_state(self.random_state).randint(2**31 - 2**20))
        X = as_matrix(self, X, sparse=True)
        self._space = _Space(X)
        points = self._space.of(X)

        def vote(rows: Array, counts: Array) -> Consensus:
            given = None if self.members is None else cast_votes(self.members, X[rows], counts, seed)
            return fit_consensus(
                points[rows], counts=counts, n_clusters=self.n_clusters, given=given, policy=ARRAYS, seed=seed
            )

        consensus, placement = fit_rows(points, vote, seed=seed)
        self._anchors, self._tree, self._leaf = consensus.anchors, consensus.tree, placement.leaf
        self.levels_, self.verdict_, self.notes_ = consensus.levels, consensus.verdict, consensus.notes
        self.noise_columns_ = self._space.noise
        self.n_clusters_ = k = self.levels_["recommended"]
        self.labels_, self.confidence_, self.outliers_ = self.labels_at(k), placement.confidence, placement.outlier
        self.stability_ = consensus.stability(k)[np.argsort(self._order(k))]
        fields = ("name", "n_groups", "silhouette", "agreement", "weight")
        self.scoreboard_ = [{field: getattr(member, field) for field in fields} for member in consensus.members]
        return self

    def labels_at(self, level: str | int) -> Array:
        """The fitted rows' groups at one of `levels_`, or with any number of groups, without a refit. Levels nest."""
        check_is_fitted(self)
        check_number("level", level, 1, whole=True, also=self.levels_)
        return self._groups(self.levels_[level] if isinstance(level, str) else level)[self._leaf]

    def predict(self, X: Any) -> Array:
        """The group of each new row, by its nearest fitted rows."""
        check_is_fitted(self)
        rows = self._space.of(as_matrix(self, X, reset=False, sparse=True))
        return self._groups(self.n_clusters_)[self._anchors.assign(rows).leaf]

    def _order(self, k: int) -> Array:
        return by_size(self._tree.cut(k), np.bincount(self._leaf, minlength=self._tree.n_leaves))

    def _groups(self, k: int) -> Array:
        """Each leaf's group, with 0 the largest."""
        return self._order(k)[self._tree.cut(k)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
