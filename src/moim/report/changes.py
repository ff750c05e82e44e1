"""Which groups grew or shrank between a model's fit and an assign run."""

import numpy as np
from scipy.stats import hypergeom

from moim.report.data import ReportData

# The chance that a run in which nothing changed reports any change.
FALSE_ALARM = 0.05
# With many rows every wobble is significant; a share must also move by this part of itself to matter.
MIN_CHANGE = 0.1


def directions(data: ReportData) -> list[int]:
    """For each group of the opening level: 1 if its share grew, -1 if it shrank, otherwise 0.

    Fisher's exact test, since many groups are small, with Bonferroni's correction.
    """
    groups, n_now, n_before = data.main.groups, data.n_rows - data.n_empty, data.n_rows_before or 0
    sizes = np.array([group.size for group in groups])
    before = np.array([group.share_before or 0.0 for group in groups])
    change = sizes / n_now - before
    urn = (n_now + n_before, sizes + np.round(before * n_before), n_now)
    chance = 2 * np.where(change > 0, hypergeom.sf(sizes - 1, *urn), hypergeom.cdf(sizes, *urn))
    moved = (chance < FALSE_ALARM / len(groups)) & (np.abs(change) >= MIN_CHANGE * before)
    return [
        int(sign) * (not (group.new or group.general))
        for group, sign in zip(groups, np.sign(change) * moved, strict=True)
    ]
