"""When a difference between two shares is beyond chance. Changes, trends and comparisons share these rules."""

import numpy as np
from scipy import special
from scipy.stats import hypergeom

from moim.core.types import Array

# A report of data in which nothing differs marks anything at most 1 time in 20. That is divided evenly among its kinds
# of mark: changes since the fit, trends, spikes, comparisons and traits.
FALSE_ALARMS = 0.05 / 5
# A share out of fewer rows than this is flagged and never tested, as in survey tables.
SMALL_BASE = 30


def fisher(hits: Array, base: Array, other_hits: Array, other_base: Array) -> Array:
    """The two-sided p-value of Fisher's exact test, as twice the smaller tail."""
    urn = (base + other_base, hits + other_hits, base)
    higher = hits * other_base > other_hits * base
    return np.minimum(1, 2 * np.where(higher, hypergeom.sf(hits - 1, *urn), hypergeom.cdf(hits, *urn)))


def likelihood_ratio(hits: Array, base: Array, other_hits: Array, other_base: Array) -> Array:
    """The G statistic with Yates's correction. Unlike Fisher's p-value, it can be scaled for overdispersion."""
    share = (hits + other_hits) / np.maximum(base + other_base, 1)
    excess = hits - base * share
    excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    cells = ((base * share, 1), (base * (1 - share), -1), (other_base * share, -1), (other_base * (1 - share), 1))
    return np.asarray(2 * sum(special.kl_div(expected + sign * excess, expected) for expected, sign in cells))
