"""What changed: between a model's fit and an assign run, and over the rows' own dates."""

from dataclasses import dataclass

import numpy as np

from moim.describe.chance import FALSE_ALARMS, fisher
from moim.report.data import Level, ReportData

# With many rows every wobble is significant; a share must also move by this part of itself to matter.
MIN_CHANGE = 0.1


@dataclass(frozen=True)
class Move:
    """A change in a group's share that is beyond chance."""

    group: int
    kind: str  # "new", "grew" or "shrank" since the fit; "rising", "falling" or "spike" among these rows
    before: float | None
    after: float
    count: int = 0  # the rows of a new theme or a spike
    when: str = ""
    ratings: tuple[float, float] | None = None  # the group's mean before and after


def moves(data: ReportData, level: Level) -> list[Move]:
    """New themes, changes since the fit, trends and then spikes. Of each, rises come first, and the largest first."""
    found, since_fit = [], [0] * len(level.groups) if data.evidence else directions(data)

    def both(before: float | None, after: float | None) -> tuple[float, float] | None:
        return None if before is None or after is None else (before, after)

    for i, (group, direction) in enumerate(zip(level.groups, since_fit, strict=True)):
        share, trend = group.size / data.n_grouped, group.trend
        if group.new:
            found.append(Move(i, "new", None, share, group.size))
        elif direction:
            ratings = both(group.rating_before, group.ratings[0].inside if group.ratings else None)
            found.append(Move(i, "grew" if direction > 0 else "shrank", group.share_before, share, ratings=ratings))
        if trend and (shift := trend.shift):
            kind, ratings = (
                "rising" if trend.direction > 0 else "falling",
                both(shift.rating_before, shift.rating_after),
            )
            found.append(Move(i, kind, shift.before, shift.after, when=shift.since, ratings=ratings))
        if trend and (spike := trend.spike):
            usual = (sum(trend.counts) - spike.count) / (sum(trend.bases) - spike.base)
            found.append(Move(i, "spike", usual, spike.count / spike.base, spike.count, spike.day))
    kinds = ["new", "grew", "shrank", "rising", "falling", "spike"]
    return sorted(found, key=lambda move: (kinds.index(move.kind), -move.count, -abs(move.after - (move.before or 0))))


def directions(data: ReportData) -> list[int]:
    """For each group of the opening level: 1 if its share grew, -1 if it shrank, otherwise 0.

    Fisher's exact test, since many groups are small, with Bonferroni's correction.
    """
    groups, n_now, n_before = data.main.groups, data.n_grouped, data.n_rows_before or 0
    sizes = np.array([group.size for group in groups])
    before = np.array([group.share_before or 0.0 for group in groups])
    change = sizes / n_now - before
    chance = fisher(sizes, np.array(n_now), np.round(before * n_before), np.array(n_before))
    moved = (chance < FALSE_ALARMS / len(groups)) & (np.abs(change) >= MIN_CHANGE * before)
    return [
        int(sign) * (not (group.share_before is None or group.new or group.general))
        for group, sign in zip(groups, np.sign(change) * moved, strict=True)
    ]
