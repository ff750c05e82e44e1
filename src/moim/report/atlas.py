"""Lays out the map: which rows are drawn, where each name goes, and each group's colour."""

import numpy as np

from moim.core.types import Array
from moim.report.data import Level, ReportData

# Every pair stays apart under simulated protanopia, deuteranopia and tritanopia (see tests/report/test_atlas.py).
PALETTE = (
    *("#2f6fde", "#f87c1e", "#28a57d", "#c9115e", "#5b2e9e", "#6cc3f0"),
    *("#e6c229", "#106c52", "#f08cb8", "#8b4407", "#9d86f0", "#0f3d6c"),
)
# Low to high, darkening evenly, so that it also reads in grey.
RAMP = ("#f2cf5b", "#7fbf7b", "#2f9aa0", "#2f5fa8", "#2a1f63")

# A group keeps this many rows in a sample, enough to show its shape, however small its share.
GROUP_FLOOR = 200
# Rows of a group searched for its densest spot; the search is quadratic in them.
_SPOT_ROWS = 200


def sample_rows(data: ReportData, limit: int) -> Array:
    """Positions of at most `limit` non-empty rows, in order: a uniform draw, topped up for the small groups."""
    labels = data.levels[-1].labels
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(data.rows.coordinates[:, 0])))
    by_group = np.argsort(labels[shuffled], kind="stable")
    grouped = labels[shuffled][by_group]
    rank = np.empty_like(by_group)
    rank[by_group] = np.arange(len(grouped)) - np.searchsorted(grouped, grouped)
    floor = min(GROUP_FLOOR, max(1, limit // (2 * len(data.levels[-1].groups))))
    return np.sort(shuffled[np.argsort(rank >= floor, kind="stable")[:limit]])


def name_spots(level: Level, points: Array, positions: Array) -> list[int | None]:
    """For each group, the index among `positions` of a row in its densest part. A mean can fall outside a group."""
    labels = level.labels[positions]
    spots: list[int | None] = []
    for group in range(len(level.groups)):
        members = np.flatnonzero(labels == group)
        members = members[:: len(members) // _SPOT_ROWS + 1]
        x, y = points[positions[members]].T
        squares = np.sort((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
        spots.append(int(members[squares[:, : len(members) // 2 + 1].sum(1).argmin()]) if len(members) else None)
    return spots


def group_colours(data: ReportData) -> dict[str, list[str]]:
    """Each level's colours. A group keeps its colour in its largest part or its parent, and repeats lie far apart."""
    main = _spread(data, data.main, {})
    colours = {}
    for level in data.levels:
        both = (level.labels >= 0) & (data.main.labels >= 0)
        shared = np.zeros((len(level.groups), len(main)))
        np.add.at(shared, (level.labels[both], data.main.labels[both]), 1)
        heirs = {group: main[kin] for group, kin in enumerate(shared.argmax(1)) if shared[:, kin].argmax() == group}
        if len(level.groups) <= len(PALETTE):  # then no colour need repeat
            heirs = {group: c for i, (group, c) in enumerate(heirs.items()) if c not in [*heirs.values()][:i]}
        colours[level.key] = [PALETTE[i] for i in (main if level is data.main else _spread(data, level, heirs))]
    return colours


def _spread(data: ReportData, level: Level, given: dict[int, int]) -> list[int]:
    """Give each group, largest first, the colour whose nearest use on the map is farthest away."""
    drawn = level.labels >= 0
    labels, k = level.labels[drawn], len(level.groups)
    sums = np.stack([np.bincount(labels, axis, k) for axis in data.rows.coordinates[drawn].T], axis=1)
    centres = sums / np.maximum(np.bincount(labels, minlength=k), 1)[:, None]
    gaps = np.full((k, len(PALETTE)), np.inf)
    chosen = [0] * k
    for group in sorted(range(k), key=lambda group: group not in given):
        chosen[group] = colour = given.get(group, int(gaps[group].argmax()))
        gaps[:, colour] = np.minimum(gaps[:, colour], np.hypot(*(centres - centres[group]).T))
    return chosen
