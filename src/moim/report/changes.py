"""Which groups grew or shrank between a model's fit and an assign run."""

import math
from statistics import NormalDist

from moim.report.data import ReportData

# The chance that a run in which nothing changed reports any change.
FALSE_ALARM = 0.05
# With many rows every wobble is significant; a share must also move by this part of itself to matter.
MIN_CHANGE = 0.1


def directions(data: ReportData) -> list[int]:
    """For each group of the opening level: 1 if its share grew, -1 if it shrank, otherwise 0.

    A two-proportion test on the arcsine scale, which holds for small counts, with Bonferroni's correction.
    """
    groups, n_rows = data.main.groups, data.n_rows - data.n_empty
    error = math.sqrt(1 / n_rows + 1 / (data.n_rows_before or math.inf)) / 2
    bound = error * NormalDist().inv_cdf(1 - FALSE_ALARM / 2 / len(groups))
    result = []
    for group in groups:
        now, before = group.size / n_rows, group.share_before
        if group.new or before is None or abs(now - before) < MIN_CHANGE * before:
            result.append(0)
        else:
            gap = math.asin(math.sqrt(now)) - math.asin(math.sqrt(before))
            result.append((gap > bound) - (gap < -bound))
    return result
