"""What is kept of a fit: enough to give new rows the same groups, and nothing of the comments or IDs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from moim.analysis.archive import is_archive, read_archive, write_archive
from moim.analysis.encoding import Encoder, Features, encoder_from_state
from moim.analysis.forks import fork_safe
from moim.analysis.grouping import LEVELS, Grouping
from moim.analysis.placing import Placed
from moim.consensus.anchors import Anchors
from moim.core.errors import MoimError
from moim.core.types import Array, State
from moim.describe.second import second_topics, topic_centers
from moim.tables.outputs import staged
from moim.tables.roles import Roles

if TYPE_CHECKING:
    from moim.analysis.result import Result


@dataclass(eq=False, repr=False)
class Model:
    """The groups of one fit. Get one from `moim.load` or `Result.model`."""

    roles: Roles
    encoder: Encoder
    anchors: Anchors
    anchor_coordinates: Array
    leaf_sizes: Array  # of the fitted rows
    groupings: Mapping[str, Grouping]  # by level, coarsest first
    level: str
    verdict: str
    path: Path | None = None  # where it was loaded from

    @property
    def levels(self) -> dict[str, int]:
        """The number of groups at each level that the data has."""
        return {level: len(grouping.numbers) for level, grouping in self.groupings.items()}

    @property
    def grouping(self) -> Grouping:
        return self.groupings[self.level]

    @property
    def groups(self) -> pl.DataFrame:
        """The group, name, size, share and stability of each group, as fitted."""
        grouping = self.grouping
        sizes = grouping.sizes(self.leaf_sizes)
        columns = {"group": grouping.numbers, "name": grouping.names, "size": sizes, "share": sizes / sizes.sum()}
        return pl.DataFrame(columns | {"stability": grouping.stability})

    def coarser(self) -> Grouping | None:
        """The level above this one, if there is one."""
        above = list(self.groupings).index(self.level) - 1
        return list(self.groupings.values())[above] if above >= 0 else None

    def assign(
        self, data: Any, *, vectors: Any = None, sheet: str | None = None, encoding: str | None = None
    ) -> "Result":
        """Give new rows this model's groups and a place on its map, and look for new themes among them.

        `data` is anything that `analyze` takes; columns match by name. A row's group, confidence, outlier flag and
        place do not depend on the rows that come with it.
        """
        from moim.analysis.pipeline import assign  # which builds on this module

        return assign(self, data, vectors=vectors, sheet=sheet, encoding=encoding)

    def at(self, level: str) -> Self:
        """A copy of the model at another level: "coarse", "recommended" or "fine"."""
        if level not in self.groupings:
            known = ", ".join(f"{name} ({count} groups)" for name, count in self.levels.items())
            raise MoimError(f"This data has no level {level!r}. Choose from {known}.")
        return replace(self, level=level)

    def rename(self, names: Mapping[int | str, str]) -> Self:
        """Rename groups, given by number or by name, in place: `model.rename({0: "Late delivery"})`."""
        self.groupings = {**self.groupings, self.level: self.grouping.renamed(names)}
        return self

    def merge(self, *groups: int | str, name: str | None = None) -> Self:
        """Merge groups in place, under the lowest of their numbers. The other groups keep theirs."""
        self.groupings = {**self.groupings, self.level: self.grouping.merged(groups, self.leaf_sizes, name)}
        return self

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the model, whole or not at all. It replaces only another model."""
        path = file_path(path)
        if path.suffix != ".moim" and path.exists() and path.stat().st_size and not is_archive(path):
            raise MoimError(
                f"Saving the model would overwrite {path}, which is not one. Choose a name such as model.moim."
            )
        with staged(path.parent) as scratch:
            write_archive(self.state(), scratch / path.name)
        return path

    def annotate(self, features: Features, placed: Placed) -> pl.DataFrame:
        """The columns that a run adds to these rows."""
        grouping = self.grouping
        positions = grouping.positions(placed.leaf)
        numbers, names = pl.Series([*grouping.numbers, None]), pl.Series([*grouping.names, None])
        columns = {
            "group": grouping.labels(placed.leaf),
            "group_name": names.gather(positions),
            "confidence": placed.confidence.astype(float).round(4),
            "outlier": placed.outliers,
            "x": placed.coordinates[:, 0].astype(float).round(4),
            "y": placed.coordinates[:, 1].astype(float).round(4),
        }
        if features.encoded is not None:
            centers = topic_centers(self.anchors.index.points, grouping.of_leaf[self.anchors.leaf], len(grouping.names))
            second = features.spread(second_topics(features.matrix, positions[features.first], centers), -1)
            columns |= {"second_group": numbers.gather(second), "second_group_name": names.gather(second)}
        return pl.DataFrame(columns, nan_to_null=True)

    def state(self) -> State:
        return {
            "verdict": self.verdict,
            "level": self.level,
            "levels": {level: grouping.state() for level, grouping in self.groupings.items()},
            "leaf_sizes": self.leaf_sizes,
            "roles": self.roles.state(),
            "encoder": self.encoder.state(),
            "anchors": self.anchors.state(),
            "anchor_coordinates": self.anchor_coordinates,
        }

    @classmethod
    def from_state(cls, state: State) -> "Model":
        roles, anchors = Roles.from_state(state["roles"]), Anchors.from_state(state["anchors"])
        model = cls(
            roles,
            encoder_from_state(state["encoder"], roles, anchors.index.points.shape[1]),
            anchors,
            state["anchor_coordinates"].astype(np.float32),
            state["leaf_sizes"].astype(np.int64, casting="safe"),
            {level: Grouping.from_state(state["levels"][level]) for level in LEVELS if level in state["levels"]},
            state["level"],
            state["verdict"],
        )
        model._check()
        return model

    def _check(self) -> None:
        """Compiled loops trust their indices, so a loaded model's parts must fit one another."""
        anchors, leaves = self.anchors, (len(self.leaf_sizes),)
        count = len(anchors.index.points)
        per_anchor = (anchors.leaf, anchors.group, anchors.confidence, anchors.spacing)
        sound = (
            all(values.shape == (count,) and np.isfinite(values).all() for values in per_anchor)
            and self.anchor_coordinates.shape == (count, 2)
            and np.isfinite(self.anchor_coordinates).all()
            and anchors.leaf.dtype.kind == "i"
            and 0 <= anchors.leaf.min() <= anchors.leaf.max() < leaves[0]
            and anchors.fence > 0
            and self.leaf_sizes.shape == leaves
            and self.leaf_sizes.min() >= 0 < self.leaf_sizes.sum()
            and all(grouping.of_leaf.shape == leaves for grouping in self.groupings.values())
            and all(isinstance(value, str) for column in self.roles.columns for value in vars(column).values())
            and self.level in self.groupings
            and self.verdict in ("clear", "weak", "none")
        )
        if not sound:
            raise ValueError("its parts do not fit together")

    def __repr__(self) -> str:
        return f"<moim.Model: {self.levels[self.level]} groups of {self.leaf_sizes.sum():,} rows, {self.level} level>"


@fork_safe
def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved model, or the one in a run's folder. Nothing in the file is run as code."""
    path = Path(path).expanduser()
    if path.is_dir():
        path /= "model.moim"
    return replace(read_archive(path, Model.from_state), path=path.absolute())


def file_path(path: str | os.PathLike[str]) -> Path:
    """Where to write one file."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise MoimError(f"{path} is a folder. Give the path of a file.")
    return path
