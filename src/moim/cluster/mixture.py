"""A Gaussian mixture, started from labels."""

import numpy as np

from moim.core.types import Array

STEPS = 10
# Each group's covariance leans on the pooled one as if that came with this many rows per column.
POOLED_ROWS = 10
# The mixture is fitted on this many rows at most, then applied to all.
FITTED_ROWS = 4000


def gaussian_mixture(X: Array, labels: Array, mass: Array) -> tuple[Array, float]:
    """New labels after some steps of expectation-maximisation, and their mean log-likelihood.

    Covariances are shrunk (Friedman 1989), which scikit-learn's are not, so that small groups can be fitted. Rows must
    be in random order. Cost: steps x rows x groups x columns².
    """
    d = X.shape[1]
    upper = np.triu_indices(d)
    twice = np.where(upper[0] == upper[1], 1, 2)

    def terms(rows: Array) -> Array:
        """A Gaussian's log-density is linear in these, so that both steps are one matrix product."""
        rows = rows.astype(np.float64)
        return np.column_stack([np.ones(len(rows)), rows, rows[:, upper[0]] * rows[:, upper[1]]])

    fitted, mass = terms(X[:FITTED_ROWS]), mass[:FITTED_ROWS] / mass[:FITTED_ROWS].mean()
    shares = np.eye(labels.max() + 1)[labels[:FITTED_ROWS]]
    for _ in range(STEPS):
        sums = (shares * mass[:, None]).T @ fitted
        sizes = sums[:, 0] + 1e-9
        means = sums[:, 1 : d + 1] / sizes[:, None]
        scatter = np.empty((len(sizes), d, d))
        scatter[:, upper[0], upper[1]] = scatter[:, upper[1], upper[0]] = sums[:, d + 1 :]
        scatter -= sizes[:, None, None] * means[:, :, None] * means[:, None, :]
        pooled = scatter.sum(axis=0) / len(fitted)
        ridge = np.eye(d) * (np.trace(pooled) / d * min(0.5, 3 * d / len(fitted)) + 1e-9)
        covariances = (scatter + POOLED_ROWS * d * pooled) / (sizes + POOLED_ROWS * d)[:, None, None] + ridge
        precisions = np.linalg.inv(covariances)
        linear = (precisions @ means[:, :, None])[:, :, 0]
        constant = np.log(sizes) - (np.linalg.slogdet(covariances)[1] + (linear * means).sum(axis=1)) / 2
        coefficients = np.column_stack([constant, linear, -precisions[:, upper[0], upper[1]] * twice / 2]).T
        logs = fitted @ coefficients
        peak = logs.max(axis=1, keepdims=True)
        shares = np.exp(np.maximum(logs - peak, -50))
        totals = shares.sum(axis=1, keepdims=True)
        shares /= totals
    blocks = np.array_split(X, len(X) // FITTED_ROWS + 1)
    labels = np.concatenate([(terms(block) @ coefficients).argmax(axis=1) for block in blocks])
    return labels, float(np.average((peak + np.log(totals))[:, 0], weights=mass))
