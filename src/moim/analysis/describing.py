"""What the rows say about each group: a name, keywords or traits, examples, ratings and a trend."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from moim.analysis.encoding import Encoder, Features
from moim.analysis.grouping import Grouping
from moim.analysis.placing import Placed, Totals
from moim.core.types import Array
from moim.describe.profiles import over_represented, profile_table, ratings
from moim.describe.topics import N_BORDERLINE, N_TYPICAL, describe_topics
from moim.describe.trends import trends
from moim.features.table import TableEncoder
from moim.report.data import Group
from moim.tables.roles import Roles

# A table's typical rows are sought among this many of a group's.
_CANDIDATES = 2_000


def language_of(roles: Roles, encoder: Encoder) -> str:
    """The comments' language, or that of a table's column names."""
    if not isinstance(encoder, TableEncoder):
        return encoder.language
    korean = sum(bool(re.search("[가-힣ᄀ-ᇿ]", name)) for name in roles.features)
    return "ko" if 3 * korean >= len(roles.features) else "en"


def portray(
    features: Features,
    placed: Placed,
    labels: Array,
    k: int,
    roles: Roles,
    encoder: Encoder,
    taken: Collection[str] = (),
) -> list[Group]:
    """Names, and the keywords or traits and examples, of groups 0 to k - 1. Rows labelled -1 serve as contrast."""
    first = features.first
    if features.encoded is not None:
        topics = describe_topics(features.encoded, labels[first], placed.confidence[first], k, taken=taken)
        return [
            Group(
                t.name, 0, keywords=t.keywords, typical=_rows(first, t.typical), borderline=_rows(first, t.borderline)
            )
            for t in topics
        ]
    rest = (labels < 0) & (features.inverse >= 0)
    columns, language = features.frame.select(roles.features), language_of(roles, encoder)
    profiles = profile_table(columns, np.where(rest, k, labels), k + int(rest.any()), language)[:k]
    scale = 2 if getattr(encoder, "image_side", None) else 1  # pictures take less room than rows of figures
    groups = []
    for group, profile in enumerate(profiles):
        typical, borderline = _examples(features, placed, np.flatnonzero(labels == group), scale)
        name = f"{profile.name} +" if profile.name in taken else profile.name
        groups.append(Group(name, 0, traits=profile.traits, typical=typical, borderline=borderline))
    return groups


def _rows(first: Array, matrix_rows: tuple[int, ...]) -> list[int]:
    return [int(first[row]) for row in matrix_rows]


def _examples(features: Features, placed: Placed, rows: Array, scale: int) -> tuple[list[int], list[int]]:
    """The rows nearest the group's mean and those of least confidence, no two of them by the same anchor."""
    rows = rows[np.unique(placed.anchor[rows], return_index=True)[1]][:_CANDIDATES]
    if not len(rows):
        return [], []
    points = features.matrix[features.inverse[rows]].astype(float)
    distance = np.linalg.norm(points - points.mean(axis=0), axis=1)
    typical = rows[np.argsort(distance / (0.5 + placed.confidence[rows]), kind="stable")[: N_TYPICAL * scale]]
    doubtful = rows[np.lexsort((-distance, placed.confidence[rows].round(2)))]
    return typical.tolist(), doubtful[~np.isin(doubtful, typical)][: N_BORDERLINE * scale].tolist()


def explain(
    groups: list[Group], frame: pl.DataFrame, labels: Array, grouping: Grouping, roles: Roles, totals: Totals
) -> list[Group]:
    """Add what the columns that were not clustered say about each group."""
    k, days = len(groups), totals.days
    means = ratings(_present(frame, roles.rating), labels, k)
    common = over_represented(_present(frame, roles.label, *roles.context), labels, k)
    moves = trends(days["day"], grouping.positions(days["leaf"].to_numpy()), k, days["count"].to_numpy())
    return [
        replace(group, traits=(*group.traits, *traits), ratings=rated, trend=trend)
        for group, traits, rated, trend in zip(groups, common, means, moves, strict=True)
    ]


def _present(frame: pl.DataFrame, *names: str | None) -> pl.DataFrame:
    return pl.DataFrame([frame[name] for name in names if name and name in frame])
