"""The numbers of groups that are looked at, and how near two of them are."""

from math import isqrt

import numpy as np

from moim.consensus.views import FEW_ROWS
from moim.core.types import Array

MOST_GROUPS = 130
# The ratio between the granularities at which members vote. Smaller steps cost time and change little.
STEP = 1.25


def most_groups(counts: Array) -> int:
    """The finest level worth a look. Copies add to it only where there are few distinct rows."""
    return min(MOST_GROUPS, len(counts), isqrt(2 * min(counts.sum(), max(len(counts), FEW_ROWS))))


def granularities(most: int) -> list[int]:
    """A geometric series from 2, which leaves out no small number."""
    ks = [2]
    while ks[-1] <= most:
        ks.append(max(ks[-1] + 1, int(STEP * ks[-1])))
    return ks[:-1]


def steps_between(ks: Array, k: Array | int) -> Array:
    return np.abs(np.log(ks / k)) / np.log(STEP)


def nearness(ks: Array, k: int) -> Array:
    """How much votes with `ks` groups have to say about a level of k. The nearest count in full."""
    distances = np.square(steps_between(ks, k))
    return np.exp(distances.min() - distances)
