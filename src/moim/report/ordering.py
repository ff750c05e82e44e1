"""The orders in which groups, features and columns are listed."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from moim.core.types import Array
from moim.report.data import Group, Treatment


def by_size(groups: Sequence[Group]) -> list[int]:
    """Positions: new themes, then the other groups, each from the largest down, and a general one last."""
    return sorted(range(len(groups)), key=lambda i: (not groups[i].new, groups[i].general, -groups[i].size))


def kin_order(agreement: Array) -> list[int]:
    """Positions that put groups which the members confuse side by side."""
    if len(agreement) < 2:
        return [0]
    apart = 1 - np.nan_to_num(agreement[np.triu_indices(len(agreement), 1)]).clip(0, 1)
    return list(leaves_list(linkage(apart, "average")).tolist())


def heaviest(loadings: Mapping[str, Sequence[float]], limit: int = 8) -> dict[str, Sequence[float]]:
    """The features that weigh most on the first two principal axes."""
    return dict(sorted(loadings.items(), key=lambda item: -math.hypot(*item[1][:2]))[:limit])


def treated_alike(columns: Sequence[Treatment]) -> list[list[Treatment]]:
    """Columns gathered by what was done to them, the unused ones last."""
    gathered: dict[tuple[str, ...], list[Treatment]] = {}
    for column in sorted(columns, key=lambda column: column.role == "unused"):
        gathered.setdefault((column.role, column.kind, *column.steps), []).append(column)
    return list(gathered.values())
