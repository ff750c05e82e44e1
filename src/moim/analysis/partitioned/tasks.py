"""The work on one partition. A task depends on its arguments alone and may be run twice without harm."""

import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from moim.analysis.encoding import Features
from moim.analysis.model import Model, load
from moim.analysis.partitioned.dataset import Partition
from moim.analysis.pipeline import place_table
from moim.analysis.placing import Totals
from moim.analysis.result import beside
from moim.consensus.anchors import Placement
from moim.consensus.sample import suspects
from moim.core.errors import MoimError
from moim.core.neighbors import NeighborIndex
from moim.core.types import Array
from moim.features.table_layout import Layout
from moim.features.table_moments import Moments
from moim.tables.roles import Roles
from moim.tables.table import Table


@dataclass(frozen=True)
class Drawn:
    """Some rows, each with its position in the data set and the random key that it was drawn by."""

    frame: pl.DataFrame
    positions: Array
    keys: Array

    @classmethod
    def joined(cls, parts: list["Drawn"]) -> "Drawn":
        positions, keys = np.concatenate([p.positions for p in parts]), np.concatenate([p.keys for p in parts])
        return cls(pl.concat([part.frame for part in parts], rechunk=True), positions, keys)

    def take(self, rows: Array) -> "Drawn":
        """Copies, because text would otherwise keep its whole partition in memory and send it along."""
        frame = pl.DataFrame.deserialize(self.frame[rows].serialize())
        return Drawn(frame, self.positions[rows], self.keys[rows])

    def lowest(self, count: int) -> "Drawn":
        """One row for each of the lowest keys."""
        return self.take(np.unique(self.keys, return_index=True)[1][:count])


def _keys(frame: pl.DataFrame, seed: int) -> Array:
    """A uniform 64-bit hash of each row's cells, which sorting the files does not change."""
    return frame.hash_rows(seed).hash(seed).to_numpy(writable=True)


def draw(partition: Partition, share: float, seed: int, by_position: bool = False) -> Drawn:
    """Each row with a chance of `share`, by its cells. Its copies go by position, or all would come or none."""
    frame = partition.read()
    positions, keys = partition.first_row + np.arange(frame.height), _keys(frame, seed)
    copies = ~pl.Series(keys).is_first_distinct().to_numpy() | by_position
    keys[copies] = pl.Series(positions[copies]).hash(seed).hash(seed).to_numpy()
    return Drawn(frame, positions, keys).take(np.flatnonzero(keys <= share * 2.0**64))


def _table(partition: Partition) -> Table:
    return Table(partition.read(), partition.pieces[0].path.name, "parquet")


def measure(partition: Partition, roles: Roles, layout: Layout) -> Moments:
    return Moments.of(layout, roles.typed(_table(partition)))


@dataclass(frozen=True)
class Placing:
    """What `place` found: counts, rows for a second look, and how many partitions an earlier run had done."""

    totals: Totals
    suspects: Drawn
    reused: int


@lru_cache(maxsize=1)
def _model(folder: Path) -> tuple[Model, dict[str, Array]]:
    """A folder's name is the hash of these files, so a worker can keep them."""
    if not folder.is_dir():
        raise MoimError(f"A worker cannot see {folder.parents[1]}. Give an output folder that all machines share.")
    with np.load(folder / "guides.npz") as guides:
        return load(folder / "model.moim"), dict(guides)


@lru_cache(maxsize=1)
def _theme_indexes(folder: Path) -> tuple[NeighborIndex, NeighborIndex]:
    guides = _model(folder)[1]
    return NeighborIndex.build(guides["points"][guides["theme"] >= 0]), NeighborIndex.build(guides["points"])


def _themes(folder: Path, features: Features, placement: Placement) -> Array:
    """A row that is nearer to a new theme than to any anchor follows the nearest row of the sample."""
    themed, sampled = _theme_indexes(folder)
    theme = np.full(len(features.matrix), -1)
    near = np.flatnonzero(themed.query(features.matrix, 1).distances[:, 0] <= placement.neighbors.distances[:, 0])
    if len(near):
        theme[near] = _model(folder)[1]["theme"][sampled.query(features.matrix[near], 1).indices[:, 0]]
    return features.spread(theme, -1)


def _placed_path(folder: Path, partition: Partition) -> Path:
    return folder / f"placed-{partition.number:06}.parquet"


def _write(frame: pl.DataFrame, path: Path, scratch: Path) -> None:
    """Whole or not at all, even if the worker is killed or another runs the same task."""
    temporary = scratch / f"{uuid.uuid4().hex}.tmp"
    with temporary.open("wb") as file:
        frame.write_parquet(file, compression="snappy")
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def place(partition: Partition, folder: Path, n_themes: int, quota: int, seed: int) -> Placing:
    """Assign the rows under the model in `folder` and keep the answers there. At most `quota` suspects come back."""
    (model, guides), table, path = _model(folder), _table(partition), _placed_path(folder, partition)
    kept = None
    with suppress(OSError, pl.exceptions.PolarsError):
        kept = pl.read_parquet(path, glob=False, hive_partitioning=False)
    reused, n_leaves = kept is not None, len(model.leaf_sizes)
    if kept is None:
        features, placement, placed = place_table(model, table)
        kept = model.annotate(features, placed).with_columns(
            leaf=placed.leaf,
            theme=_themes(folder, features, placement) if n_themes else -1,
            suspect=features.spread(suspects(placement, guides["stranded"]), False) if quota else False,
        )
        _write(kept, path, folder)
    theme = kept["theme"].to_numpy()
    leaf = np.where(theme >= 0, n_leaves + theme, kept["leaf"].to_numpy())
    dating = Roles(tuple(column for column in model.roles.columns if column.role == "date"))
    dates = next(iter(dating.typed(table)), None)
    totals = Totals.of(leaf, kept["outlier"].to_numpy() | (theme >= 0), n_leaves + n_themes, dates)
    rows = np.flatnonzero(kept["suspect"].to_numpy())
    doubtful = table.frame[rows]
    # Another seed than the sample's, or the rows that are already in it would come first.
    return Placing(totals, Drawn(doubtful, partition.first_row + rows, _keys(doubtful, seed + 1)).lowest(quota), reused)


def finish(
    partition: Partition, folder: Path, rows: Path, groups: dict[int, tuple[int, str]], themes: list[str] | None
) -> None:
    """Write the input's rows with their groups. `groups` gives the final number and name of each working number."""
    kept = pl.read_parquet(_placed_path(folder, partition), glob=False, hive_partitioning=False)
    numbers, names = zip(*groups.values(), strict=True)
    for column in {"group", "second_group"} & set(kept.columns):
        kept = kept.with_columns(
            pl.col(column).replace(list(groups), list(numbers)),
            pl.col(column).replace_strict(list(groups), list(names), default=None).alias(f"{column}_name"),
        )
    if themes is not None:
        kept = kept.with_columns(new_theme=pl.Series([*themes, None], dtype=pl.String).gather(kept["theme"]))
    frame = beside(partition.read(), kept.drop("leaf", "theme", "suspect"))
    _write(frame, rows / f"part-{partition.number:06}.parquet", folder)
