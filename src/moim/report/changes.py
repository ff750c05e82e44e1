"""Which groups grew or shrank between a model's fit and an assign run."""

import numpy as np

from moim.describe.chance import FALSE_ALARMS, fisher
from moim.report.data import ReportData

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
    chance = fisher(sizes, np.array(n_now), np.round(before * n_before), np.array(n_before))
    moved = (chance < FALSE_ALARMS / len(groups)) & (np.abs(change) >= MIN_CHANGE * before)
    return [
        int(sign) * (not (group.share_before is None or group.new or group.general))
        for group, sign in zip(groups, np.sign(change) * moved, strict=True)
    ]
