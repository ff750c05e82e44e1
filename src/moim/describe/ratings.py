"""Each group's mean rating, and what the group does to the mean of all."""

import numpy as np
from scipy import special

from moim.core.types import Array
from moim.describe.facts import Membership, Rating


def ratings(column: str, members: Membership, moments: Array) -> list[Rating | None]:
    """`moments` has, for each row, how many ratings it stands for, their sum and the sum of their squares.

    Impact is the mean of all less the mean without the group, which is the group's share of the ratings times its gap
    to the rest. Its 95% margin allows for the error in both, by the delta method.
    """
    rows, groups = members.with_base()
    sums = np.column_stack([np.bincount(groups, each[rows], members.k + 1) for each in moments.T])
    (n, total, _), found = sums[-1], list[Rating | None]()
    for inside in sums[:-1]:
        if not (rated := int(inside[0])):
            found.append(None)
            continue
        impact = margin = None
        if rated < n:
            outside, share = sums[-1] - inside, rated / n
            gap = inside[1] / rated - outside[1] / outside[0]
            # A few ratings may all be alike by luck, so each side's spread gets one observation of the overall spread.
            error = sum((_scatter(side) + _scatter(sums[-1]) / n) / side[0] ** 2 for side in (inside, outside))
            variance = share**2 * error + gap**2 * share * (1 - share) / n
            impact = float(share * gap)
            margin = float(special.stdtrit(max(1, min(rated, n - rated) - 1), 0.975) * np.sqrt(variance))
        found.append(Rating(column, float(inside[1] / rated), float(total / n), rated, int(n), impact, margin))
    return found


def _scatter(moments: Array) -> float:
    """The sum of squares about the mean."""
    return max(0.0, float(moments[2] - moments[1] ** 2 / moments[0]))
