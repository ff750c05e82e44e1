"""Mixture models of numbers, ordered answers and categories, in four shapes.

    latent classes   every column is independent of the others within a group
    leaning classes  the same, but for one trait that sways all of a row's answers, such as agreeing with everything
    shared factors   the numbers have one covariance in all groups, of as many common factors as BIC allows
    ellipses         the numbers have a covariance for each group

A row's log-density is linear in a fixed set of its terms, so each step of expectation-maximisation is two matrix
products. Cost of a step: rows x groups x terms.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from moim.cluster.columns import Columns, Measured, indicators
from moim.core.types import Array

# A fit ends after this many steps, or when one gains less than a nat.
MOST_STEPS = 30
# A group's spread leans on the pooled one as if that came with this many rows, and in an ellipse one more a column.
PRIOR_ROWS = 2
# The values that a row's leaning, a standard normal, can take.
LEANINGS = np.linspace(-3, 3, 17)


@dataclass(frozen=True)
class Mixture:
    """A fit. `shares` is the posterior of the fitted rows, as groups by rows; `shares_of` gives it for any terms."""

    shape: Shape
    shares: Array
    shares_of: Callable[[Array], Array]
    log_likelihood: float
    parameters: float

    @property
    def n_groups(self) -> int:
        return len(self.shares)

    @property
    def evidence(self) -> float:
        """Minus half the BIC: the log of the marginal likelihood, roughly."""
        return float(self.log_likelihood - self.parameters * np.log(self.shares.shape[1]) / 2)

    def posterior(self, columns: Columns) -> Array:
        """Groups by rows, for rows coded as the fitted ones were."""
        step = len(self.shape.terms)
        blocks = (columns.rows(slice(at, at + step)) for at in range(0, len(columns), step))
        return np.hstack([self.shares_of(self.shape.terms_of(block)) for block in blocks])


def as_shares(labels: Array) -> Array:
    """Groups by rows, from labels."""
    return (np.unique(labels)[:, None] == labels).astype(np.float32)


def _expect(coefficients: Array, terms: Array) -> tuple[Array, float]:
    """The posterior and the log-likelihood."""
    logs = coefficients.astype(np.float32) @ terms.T
    peak = logs.max(axis=0)
    shares = np.exp(np.maximum(logs - peak, -40))
    totals = shares.sum(axis=0)
    return shares / totals, float((peak + np.log(totals)).sum(dtype=np.float64))


class Shape:
    """One kind of mixture, bound to the rows that it is fitted on. The terms are 1, indicators, scores and squares."""

    name: str
    counts_answers = False  # whether an ordered answer has a chance for each value, and is not a Gaussian

    def __init__(self, columns: Columns, measured: Measured) -> None:
        self._measured, self._counted = measured, measured.is_answer & self.counts_answers
        self._grain, n = measured.grain[~self._counted], len(columns)
        self._answers = [measured.answers[j] for j in np.flatnonzero(self._counted).tolist()]
        self._levels = np.array([*measured.levels, *map(len, self._answers)], int)
        self._d, self._hot = len(self._grain), 1 + self._levels.sum()
        self.terms = self.terms_of(columns)
        self._overall = self.terms[:, 1 : self._hot].mean(axis=0, dtype=np.float64) + 1e-9
        self._offset = n * (measured.log_width[~self._counted].sum() - self._d * np.log(2 * np.pi) / 2)

    def terms_of(self, columns: Columns) -> Array:
        scores, answers = self._measured.scores(columns.numbers)
        hot = indicators(np.hstack([columns.codes, answers[:, self._counted]]), self._levels)
        scores = scores[:, ~self._counted]
        return np.hstack([np.ones((len(hot), 1), np.float32), hot, scores, self._squares(scores)])

    def fit(self, shares: Array, steps: int = MOST_STEPS) -> Mixture:
        """Expectation-maximisation from `shares`, which is groups by rows."""
        last = -np.inf
        for _ in range(steps):
            sums = (shares @ self.terms).astype(np.float64)
            constants, weights, common, parameters = self._numbers(sums)
            chances = np.log((sums[:, 1 : self._hot] + self._overall) / (sums[:, :1] + 1))
            coefficients = np.column_stack([constants, chances, weights])
            shares, likelihood = _expect(coefficients, self.terms)
            if abs(likelihood + common - last) < 1:
                break
            last = likelihood + common
        parameters += len(shares) * (self._levels - 1).sum()
        return Mixture(self, shares, lambda terms: _expect(coefficients, terms)[0], likelihood + common, parameters)

    def _numbers(self, sums: Array) -> tuple[Array, Array, float, float]:
        """`_gaussians`, with the groups' sizes."""
        sizes, k, end = sums[:, 0] + 1e-3, len(sums), self._hot + self._d
        found = np.zeros(k), np.empty((k, 0)), 0.0, 0.0
        if self._d:
            found = self._gaussians(sizes, sums[:, self._hot : end] / sizes[:, None], sums[:, end:])
        return found[0] + np.log(sizes / sizes.sum()), found[1], found[2] + self._offset, found[3] + k - 1

    def _squares(self, scores: Array) -> Array:
        raise NotImplementedError

    def _gaussians(self, sizes: Array, means: Array, squares: Array) -> tuple[Array, Array, float, float]:
        """Each group's constant and weights, the log-likelihood that no group changes, and the parameters' number."""
        raise NotImplementedError


class LatentClasses(Shape):
    name, counts_answers = "latent classes", True

    def _squares(self, scores: Array) -> Array:
        return np.square(scores) + self._grain.astype(np.float32)

    def _gaussians(self, sizes: Array, means: Array, squares: Array) -> tuple[Array, Array, float, float]:
        scatter = np.maximum(squares - sizes[:, None] * np.square(means), 1e-6)
        variances = (scatter + PRIOR_ROWS * scatter.sum(axis=0) / sizes.sum()) / (sizes[:, None] + PRIOR_ROWS) + 1e-5
        constants = -(np.log(variances) + np.square(means) / variances).sum(axis=1) / 2
        return constants, np.hstack([means / variances, -0.5 / variances]), 0.0, 2 * means.size


class LeaningClasses(LatentClasses):
    """A value's logit is its group's, plus the row's leaning times a loading (Gollini and Murphy 2014).

    Along an ordered answer the groups differ by straight lines, as in the partial credit model: a parameter each.
    """

    name = "leaning classes"

    def __init__(self, columns: Columns, measured: Measured) -> None:
        super().__init__(columns, measured)
        self._starts = np.cumsum(self._levels) - self._levels
        self._value = np.concatenate([np.zeros(measured.levels.sum()), *self._answers])
        self._is_ordered = np.arange(len(self._value)) >= measured.levels.sum()

    def fit(self, shares: Array, steps: int = MOST_STEPS) -> Mixture:
        hot, k, last = self.terms[:, 1 : self._hot], len(shares), -np.inf
        prior = np.exp(-np.square(LEANINGS) / 2)
        prior /= prior.sum()
        logits, loadings = np.tile(np.log(self._overall), (k, 1)), np.zeros(hot.shape[1])
        leaning, sizes = self._first_leaning(shares), np.outer(shares.sum(axis=1), prior)
        for step in range(steps):
            sums = (np.vstack([shares, leaning], dtype=np.float32) @ self.terms).astype(np.float64)
            for _ in range(1 if step else 3):
                logits, loadings = self._improved(logits, loadings, sums[:, 1 : self._hot], sizes)
            constants, weights, common, parameters = self._numbers(sums[:k])
            coefficients = np.column_stack([constants, logits, weights])
            coefficients = np.vstack([coefficients, np.concatenate([[0], loadings, np.zeros(weights.shape[1])])])
            joint = np.log(prior) - np.log(self._chances(logits, loadings)[1]).sum(axis=2)
            expect = partial(_expect_leaning, coefficients.astype(np.float32), joint)
            shares, leaning, sizes, likelihood = expect(self.terms)
            if abs(likelihood + common - last) < 1:
                break
            last = likelihood + common
        free, answers = self._levels - 1, len(self._answers)
        categories = free[: len(free) - answers].sum()
        parameters += 2 * free.sum() + (k - 1) * (categories + answers)
        return Mixture(self, shares, lambda terms: expect(terms)[0], likelihood + common, parameters)

    def _first_leaning(self, shares: Array) -> Array:
        """A few power iterations towards the main axis of what the groups leave unexplained."""
        hot = self.terms[:, 1 : self._hot]
        means = shares @ hot / (shares.sum(axis=1, keepdims=True) + 1e-3)
        axis = self._value + ~self._is_ordered * np.cos(np.arange(len(self._value)))
        for _ in range(5):
            axis = axis.astype(np.float32)
            leaning = hot @ axis - means @ axis @ shares
            leaning /= leaning.std() + 1e-9
            pull = leaning @ hot - shares @ leaning @ means
            axis = np.where(
                self._is_ordered, self._value * np.repeat(self._sums(self._value * pull), self._levels), pull
            )
        return leaning * np.float32(0.8)

    def _sums(self, values: Array) -> Array:
        """Over each column's values."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def _chances(self, logits: Array, loadings: Array) -> tuple[Array, Array]:
        """Groups by leanings by values; and what each column's odds were divided by."""
        odds = np.exp(logits)[:, None] * np.exp(np.outer(LEANINGS, loadings))
        totals = self._sums(odds)
        return odds / np.repeat(totals, self._levels, axis=2), totals

    def _improved(self, logits: Array, loadings: Array, counts: Array, sizes: Array) -> tuple[Array, Array]:
        """A damped Newton step in the groups' logits, then in what they share, then in the loadings."""

        def slopes(missing: Array, chances: Array, weights: Array) -> Array:
            """`chances` and `weights` are for the cells that each line of `missing` sums over."""
            spreads = self._sums(chances * np.square(self._value)) - np.square(self._sums(chances * self._value))
            steps = _damped(self._sums(missing * self._value), (weights[:, None] @ spreads)[:, 0])
            return self._value * np.repeat(steps, self._levels, axis=1)

        chances = self._chances(logits, loadings)[0]
        expected = (sizes[:, None] @ chances)[:, 0]
        missing = counts[:-1] - expected
        logits = logits + np.where(self._is_ordered, slopes(missing, chances, sizes), _damped(missing, expected))
        powers = (sizes * LEANINGS ** np.arange(3)[:, None, None]).reshape(3, -1)
        if self._answers:
            chances = self._chances(logits, loadings)[0].reshape(1, sizes.size, -1)
            loadings = loadings + slopes(counts[-1] - powers[1] @ chances, chances, powers[2:])[0]
        # A value's logit and its loading move together, as the intercept and slope of a regression do.
        total, mean, square = powers @ self._chances(logits, loadings)[0].reshape(sizes.size, -1)
        missing, centre = counts[:-1].sum(axis=0) - total, mean / (total + 1e-9)
        tilt = _damped(counts[-1] - mean - centre * missing, square - centre * mean)
        return logits + _damped(missing, total) - centre * tilt, loadings + tilt


def _damped(gradient: Array, curvature: Array) -> Array:
    return np.clip(gradient / (curvature + 1), -1, 1)


def _expect_leaning(coefficients: Array, joint: Array, terms: Array) -> tuple[Array, Array, Array, float]:
    """The posterior, each row's expected leaning, the rows in each group at each leaning, and the log-likelihood.

    The density is a product of group by row, leaning by row and group by leaning, so no array has all three sides.
    """
    logs = (coefficients @ terms.T).astype(np.float64)
    of_group = joint.mean(axis=1, keepdims=True)
    of_leaning = (joint - of_group).max(axis=0)
    groups, leanings = logs[:-1] + of_group, np.outer(LEANINGS, logs[-1]) + of_leaning[:, None]
    peaks = groups.max(axis=0), leanings.max(axis=0)
    groups, leanings = np.exp(np.maximum(groups - peaks[0], -200)), np.exp(np.maximum(leanings - peaks[1], -200))
    pairs = np.exp(np.maximum(joint - of_group - of_leaning, -200))
    shares = groups * (pairs @ leanings)
    totals = shares.sum(axis=0)
    groups /= totals
    return (
        np.maximum(shares / totals, 1e-17).astype(np.float32),
        LEANINGS @ (leanings * (pairs.T @ groups)),
        pairs * (groups @ leanings.T),
        float((np.log(totals) + peaks[0] + peaks[1]).sum()),
    )


class SharedFactors(Shape):
    name = "shared factors"

    def __init__(self, columns: Columns, measured: Measured) -> None:
        super().__init__(columns, measured)
        scores = self.terms[:, self._hot :].astype(np.float64)
        self._moments = scores.T @ scores / len(scores) + np.diag(self._grain + 1e-4)

    def _squares(self, scores: Array) -> Array:
        return scores[:, :0]

    def _gaussians(self, sizes: Array, means: Array, squares: Array) -> tuple[Array, Array, float, float]:
        n, d = len(self.terms), self._d
        within = self._moments - (means.T * sizes) @ means / n
        # What the other columns leave unexplained is in proportion to a column's own noise (Jöreskog 1963).
        unit = np.sqrt(np.abs(np.diag(np.linalg.inv(within))))
        values, vectors = np.linalg.eigh(within * np.outer(unit, unit))
        values, factors = np.maximum(values, 1e-9), np.arange(d)[::-1]
        rest = np.cumsum(values) / (d - factors)  # the mean of the eigenvalues that are no factors
        logs = np.cumsum(np.log(values))
        determinants = (d - factors) * np.log(rest) + logs[-1] - logs
        costs = np.minimum(d + factors * d - factors * (factors - 1) / 2, d * (d + 1) / 2)
        best = int(np.argmin(n * determinants + costs * np.log(n)))
        values[: best + 1] = rest[best]
        precision = (vectors / values) @ vectors.T * np.outer(unit, unit)
        linear = means @ precision
        common = -n * (determinants[best] - 2 * np.log(unit).sum() + np.sum(precision * self._moments)) / 2
        return -(linear * means).sum(axis=1) / 2, linear, common, means.size + costs[best]


class Ellipses(Shape):
    name = "ellipses"

    def _squares(self, scores: Array) -> Array:
        i, j = self._upper = np.triu_indices(scores.shape[1])
        return scores[:, i] * scores[:, j] + (self._grain[i] * (i == j)).astype(np.float32)

    def _gaussians(self, sizes: Array, means: Array, squares: Array) -> tuple[Array, Array, float, float]:
        d, (i, j) = self._d, self._upper
        scatter = np.empty((len(sizes), d, d))
        scatter[:, i, j] = scatter[:, j, i] = squares
        scatter -= sizes[:, None, None] * means[:, :, None] * means[:, None, :]
        prior = PRIOR_ROWS + d  # shrinkage (Friedman 1989) lets a small group be fitted
        covariances = (scatter + prior * scatter.sum(axis=0) / sizes.sum()) / (sizes + prior)[:, None, None]
        precisions = np.linalg.inv(covariances + 1e-4 * np.eye(d))
        linear = (precisions @ means[:, :, None])[:, :, 0]
        constants = (np.linalg.slogdet(precisions)[1] - (linear * means).sum(axis=1)) / 2
        quadratic = precisions[:, i, j] * np.where(i == j, -0.5, -1)
        return constants, np.hstack([linear, quadratic]), 0.0, means.size + squares.size
