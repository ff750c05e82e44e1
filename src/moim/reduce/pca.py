"""Principal components. Rows are centred before any product is formed, so a large offset costs no precision."""

from contextlib import nullcontext
from numbers import Real
from typing import Any

import numpy as np
from scipy import linalg
from sklearn import decomposition
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from moim.core.distances import map_work, middle
from moim.core.errors import MoimError
from moim.core.threads import serial_blas
from moim.core.types import Array
from moim.core.validation import adopt, as_matrix, check_choice, check_finite, check_number, check_seed, plain_errors

# Cells centred at a time for the covariance: more amortise each product, fewer stay in cache.
_BLOCK_CELLS = 1 << 20
# Partial covariances held at once are limited to about this many cells.
_PARTIAL_CELLS = 1 << 22
# Up to this many cells BLAS runs on one thread: NumPy's and SciPy's pools, used in turn, spin against each other.
_SERIAL_CELLS = 3_000_000
# Rows x columns² up to which float32 rows are multiplied in float64, as that costs next to nothing.
_FLOAT64_WORK = 2_000_000


def _scatter(X: Array, dtype: Any) -> tuple[Array, Array]:
    """The mean of the rows, and the sum of their outer products about it, in one pass. Blocks add up in float64."""
    (n, d), origin = X.shape, middle(X).astype(dtype)
    step = min(max(_BLOCK_CELLS // d, 1024), 8192)

    def share(start: int, stop: int) -> tuple[Array, Array]:
        sums, products, buffer = np.zeros(d), np.zeros((d, d)), np.empty((min(step, stop - start), d), dtype)
        with np.errstate(all="ignore"):
            for first in range(start, stop, step):
                rows = np.subtract(X[first : min(first + step, stop)], origin, out=buffer[: stop - first])
                sums += np.ones(len(rows), dtype) @ rows
                products += rows.T @ rows
        return sums, products

    (sums, products), *others = map_work(share, n, d * (d / 2 + 32), least=max(512, n * d * d // _PARTIAL_CELLS // 2))
    with np.errstate(all="ignore"):
        for more_sums, more_products in others:
            sums += more_sums
            products += more_products
        products -= np.outer(sums, sums / n)
    if dtype == np.float32 and not 1e-25 < products.trace() < 1e35:  # the squares left float32's range
        return _scatter(X, np.float64)
    return origin + sums / n, products


def _centered(X: Array, dtype: Any) -> tuple[Array, Array]:
    """The mean of the rows, and the rows less it."""
    origin = middle(X)
    rows = np.subtract(X, origin, dtype=dtype)
    rest = np.ones(len(X), dtype) @ rows / len(X)
    rows -= rest
    return origin + rest.astype(np.float64), rows


def largest_eigen(matrix: Array, count: int) -> tuple[Array, Array]:
    """The top eigenvalues of a symmetric matrix, falling, with their vectors as rows."""
    size = len(matrix)
    few = size > 32 and 0 < count <= size // 6
    with serial_blas():  # mostly matrix-vector work, which threads slow down
        values, vectors = (
            linalg.eigh(matrix.T, subset_by_index=(size - count, size - 1), check_finite=False)
            if few
            else np.linalg.eigh(matrix)
        )
    return values[::-1][:count].clip(0), vectors.T[::-1][:count]


Solution = tuple[Array, Array, Array, float]  # the mean, sums of squares along the axes, the axes, and the total


def _by_covariance(X: Array, count: int) -> Solution:
    dtype = X.dtype if X.size * X.shape[1] > _FLOAT64_WORK else np.float64
    mean, scatter = _scatter(X, dtype)
    if not np.isfinite(scatter.trace()):
        check_finite(scatter)
    squares, axes = largest_eigen(scatter, count)
    # An axis's rounding error scales with the columns it draws on, so a column of tiny values is not taken for noise.
    rounding = 4 * np.finfo(dtype).eps + (10 * np.finfo(X.dtype).eps) ** 2  # of the products, and of X itself
    squares[squares <= rounding * (np.square(axes) @ scatter.diagonal())] = 0
    return mean, squares, axes, float(scatter.trace())


def _by_rows(X: Array, count: int) -> Solution:
    """For fewer rows than columns: the same spectrum from the rows' products with each other."""
    mean, rows = _centered(X, np.float64)
    gram = rows @ rows.T
    squares, vectors = largest_eigen(gram, count)
    axes, strong = np.ascontiguousarray(vectors) @ rows, np.count_nonzero(squares > 1e-8 * squares[:1])
    axes[:strong] /= np.sqrt(squares[:strong, None])
    if strong < count:  # rounding bends the faint axes, and the empty ones have no direction yet
        empty = squares <= (len(X) * np.finfo(float).eps + np.finfo(X.dtype).eps ** 2) * squares[0]
        squares[empty], axes[empty] = 0, np.random.default_rng(0).normal(size=(empty.sum(), X.shape[1]))
        faint = axes[strong:] - axes[strong:] @ axes[:strong].T @ axes[:strong]
        axes[strong:] = np.linalg.qr(faint.T)[0].T
    return mean, squares, axes, float(gram.trace())


def _sketch_pays(X: Array, count: int) -> bool:
    """Whether scikit-learn would take a randomised SVD, and that is cheaper than the exact axes."""
    (n, d), small, large = X.shape, min(X.shape), max(X.shape)
    # In multiply-adds at the speed of a matrix product: an eigensolver is far slower than that, and so is a sketch.
    exact, sketch = small * small * (large / 2 + 6 * small), 30 * (count + 16) * n * d + 2e7
    tall = n >= 10 * d and d <= 1000
    return not tall and large > 500 and 0 < count < 0.8 * small and sketch < exact


def signed_axes(axes: Array, dtype: Any) -> Array:
    """Each axis with its largest entry positive; among entries equal but for rounding, the first."""
    sizes = np.abs(axes)
    leading = (sizes >= sizes.max(axis=1, keepdims=True) * (1 - np.finfo(dtype).eps ** 0.5)).argmax(axis=1)
    return np.multiply(axes, np.sign(axes[np.arange(len(axes)), leading])[:, None], dtype=dtype, order="C")


class PCA(decomposition.PCA):
    """Principal component analysis with the parameters and attributes of `sklearn.decomposition.PCA`.

    The full, ARPACK and MLE solvers, and sparse input, run in scikit-learn.

    >>> PCA(1).fit([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]]).components_
    array([[0.6, 0.8]])
    """

    def fit(self, X: Any, y: Any = None) -> PCA:
        """Find the principal axes of the rows of X."""
        return self._fit_matrix(as_matrix(self, X, sparse=True, finite=False))

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """`fit`, then `transform`."""
        X = as_matrix(self, X, sparse=True, finite=False)
        return self._fit_matrix(X)._project(X)

    def transform(self, X: Any) -> Array:
        """The coordinates of the rows along the axes."""
        check_is_fitted(self)
        return self._project(as_matrix(self, X, reset=False, sparse=True))

    def _fit_matrix(self, X: Any) -> PCA:
        self._check_parameters()
        if not isinstance(X, np.ndarray) or self.svd_solver in ("full", "arpack") or self.n_components == "mle":
            return self._fit_in_sklearn(X)
        n, most = len(X), min(X.shape)
        share = self._share()
        count = most if share or self.n_components is None else int(self.n_components)
        if count > most:
            raise MoimError(f"n_components={count} must be between 0 and min(n_samples, n_features)={most}.")

        with serial_blas() if X.shape[1] > 64 and X.size <= _SERIAL_CELLS else nullcontext():
            mean, squares, axes, total = self._solve(X, count)
        if X.dtype == np.float32 and not 1e-25 < total / n < 1e30 and (X[0] != X).any():
            return self._fit_matrix(X.astype(np.float64))  # float32 cannot hold the variances
        if share:
            count = min(int(np.searchsorted(np.cumsum(squares), share * total, side="right")) + 1, count)
        squares, freedom = squares[:count], max(n - 1, 1)
        self._store(mean, axes[:count], X.dtype)
        self.n_samples_, self.n_components_ = n, count
        self.explained_variance_ = (squares / freedom).astype(X.dtype)
        self.explained_variance_ratio_ = (squares / (total or 1)).astype(X.dtype)
        self.singular_values_ = np.sqrt(squares).astype(X.dtype)
        self.noise_variance_ = max(total - float(squares.sum()), 0) / freedom / (most - count) if count < most else 0.0
        return self

    def _store(self, mean: Array, axes: Array, dtype: Any) -> None:
        self.mean_, self.components_ = mean.astype(dtype), signed_axes(axes, dtype)
        self._mean_rest = (mean - self.mean_).astype(dtype)  # what float32 rounds off a large mean

    def _solve(self, X: Array, count: int) -> Solution:
        randomized = self.svd_solver == "randomized" or (self.svd_solver == "auto" and _sketch_pays(X, count))
        if not randomized and X.shape[0] >= X.shape[1]:
            return _by_covariance(X, count)  # which finds values that are not finite without a pass of its own
        check_finite(X)
        if not randomized:
            return _by_rows(X, count)
        if self._share() or not count:
            raise MoimError(f"svd_solver='randomized' needs a whole n_components from 1, not {self.n_components}.")
        mean, rows = _centered(X, X.dtype)
        with plain_errors():
            _, values, axes = randomized_svd(
                rows,
                count,
                n_oversamples=self.n_oversamples,
                n_iter=self.iterated_power,
                power_iteration_normalizer=self.power_iteration_normalizer,
                flip_sign=False,
                random_state=0 if self.svd_solver == "auto" and self.random_state is None else self.random_state,
            )
        return mean, values.astype(np.float64) ** 2, axes, float(np.einsum("ij,ij->i", rows, rows).sum(dtype=float))

    def _fit_in_sklearn(self, X: Any) -> PCA:
        mean, rows = np.zeros(X.shape[1]), X
        if isinstance(X, np.ndarray):
            check_finite(X)
            mean, rows = _centered(X, X.dtype)
        with plain_errors():
            adopt(self, decomposition.PCA(**self.get_params() | {"copy": rows is X}).fit(rows))
        self._store(mean + self.mean_, self.components_, X.dtype)
        return self

    def _project(self, X: Any) -> Array:
        axes = self.components_.T.astype(np.result_type(X.dtype, self.components_.dtype))
        if self.whiten:
            scale = np.sqrt(self.explained_variance_)
            axes *= np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        rest = self._mean_rest @ axes
        if not isinstance(X, np.ndarray):
            return X @ axes - (self.mean_ @ axes + rest)
        scores, step = np.empty((len(X), axes.shape[1]), axes.dtype), max(256, (1 << 16) // X.shape[1])

        def block(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                rows = slice(first, min(first + step, stop))
                np.subtract((X[rows] - self.mean_) @ axes, rest, out=scores[rows])

        map_work(block, len(X), X.shape[1] * (axes.shape[1] + 32), least=step)
        return scores

    def _share(self) -> float | None:
        """The share of the variance to keep, if `n_components` is one."""
        share = float(self.n_components) if isinstance(self.n_components, Real) else 0.0
        return share if 0 < share < 1 else None

    def _check_parameters(self) -> None:
        if not self._share():
            check_number("n_components", self.n_components, 0, whole=True, also=[None, "mle"])
        check_choice("svd_solver", self.svd_solver, ["auto", "full", "covariance_eigh", "arpack", "randomized"])
        check_choice("power_iteration_normalizer", self.power_iteration_normalizer, ["auto", "QR", "LU", "none"])
        check_choice("whiten", self.whiten, [True, False])
        check_choice("copy", self.copy, [True, False])
        check_number("tol", self.tol, 0)
        check_number("iterated_power", self.iterated_power, 0, whole=True, also=["auto"])
        check_number("n_oversamples", self.n_oversamples, 1, whole=True)
        check_seed(self.random_state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags
