"""The work on one partition. A task depends on its arguments alone and may be run twice without harm."""

import os
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moim.codebook.archive import read_archive, write_archive
from moim.codebook.codebook import Codebook
from moim.codebook.coder import Coder
from moim.codebook.mentions import Totals
from moim.codebook.recogniser import Recognition
from moim.codebook.vocabulary import Surges
from moim.consensus.sample import suspects
from moim.core.errors import MoimError
from moim.core.neighbors import NeighborIndex
from moim.core.types import Array
from moim.features.encoding import Features
from moim.features.table_layout import Layout
from moim.features.table_moments import Moments
from moim.pipeline.assign import with_themes
from moim.pipeline.partitions import Partition
from moim.results.rows import added_columns, beside, mentions_frame
from moim.tables.codings import coded_cells
from moim.tables.roles import Roles
from moim.tables.table import Table

CODER_FILE = "coder.moim"


@dataclass(frozen=True)
class Drawn:
    """Some rows, each with its position in the data set and the random key that it was drawn by."""

    frame: pl.DataFrame
    positions: Array
    keys: Array

    @classmethod
    def joined(cls, parts: list[Drawn]) -> Drawn:
        positions, keys = np.concatenate([p.positions for p in parts]), np.concatenate([p.keys for p in parts])
        return cls(pl.concat([part.frame for part in parts], rechunk=True), positions, keys)

    def take(self, rows: Array) -> Drawn:
        """Copies, because text would otherwise keep its whole partition in memory and send it along."""
        frame = pl.DataFrame.deserialize(self.frame[rows].serialize())
        return Drawn(frame, self.positions[rows], self.keys[rows])

    def lowest(self, count: int) -> Drawn:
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


def coded(partition: Partition, column: str, quota: int, seed: int) -> Drawn:
    """At most `quota` of the rows that the user has coded."""
    frame = partition.read()
    rows = np.flatnonzero(coded_cells(frame[column]).is_not_null())
    return Drawn(frame[rows], partition.first_row + rows, _keys(frame[rows], seed)).lowest(quota)


def _table(partition: Partition) -> Table:
    return Table(partition.read(), partition.pieces[0].path.name, "parquet")


def measure(partition: Partition, roles: Roles, layout: Layout) -> Moments:
    return Moments.of(layout, roles.typed(_table(partition)))


@dataclass(frozen=True)
class Coded:
    """What `code` found: counts, rows for a second look, and how many partitions an earlier run had done."""

    totals: Totals
    suspects: Drawn
    reused: int


@lru_cache(maxsize=1)
def _coder(work: Path) -> tuple[Coder, dict[str, Array]]:
    """The coder and its guides. A folder's name is their hash, so a worker can keep them."""
    if not work.is_dir():
        raise MoimError(f"A worker cannot see {work.parents[2]}. Give an output folder that all machines share.")
    return read_archive(work / CODER_FILE, lambda state: (Coder.from_state(state), state["guides"]))


_codebook = lru_cache(maxsize=1)(Codebook.read)


@lru_cache(maxsize=1)
def _theme_indexes(work: Path) -> tuple[NeighborIndex, NeighborIndex]:
    guides = _coder(work)[1]
    return NeighborIndex.build(guides["points"][guides["theme"] >= 0]), NeighborIndex.build(guides["points"])


def _sampled_themes(work: Path, features: Features, found: Recognition) -> Array:
    """By the themes' words; or a row that is nearer to a theme than to any anchor follows the sample's nearest row."""
    coder, guides = _coder(work)
    if "keys" in guides and features.encoded:
        theme = Surges(guides["keys"], guides["theme"]).themes(features.encoded.tokens, coder.language)
        return guides["numbers"][theme]
    themed, sampled = _theme_indexes(work)
    theme, known = np.full(len(features.matrix), -1), found.placement
    reach = known.neighbors.distances[:, 0] if known else np.inf
    if len(near := np.flatnonzero(themed.query(features.matrix, 1).distances[:, 0] <= reach)):
        theme[near] = guides["theme"][sampled.query(features.matrix[near], 1).indices[:, 0]]
    return theme


def _kept(work: Path, partition: Partition) -> tuple[Recognition, Array]:
    """What `code` found in a partition, and its suspects."""
    path = work / f"{partition.number:06}.moim"
    return read_archive(path, lambda state: (Recognition.from_state(state), state["suspects"]), "result")


def _write(write: Callable[[Path], Any], path: Path, work: Path) -> None:
    """Whole or not at all, even if the worker is killed or another runs the same task."""
    write(temporary := work / f"{uuid.uuid4().hex}.tmp")
    with temporary.open("rb+") as file:
        os.fsync(file.fileno())
    temporary.replace(path)


def code(partition: Partition, work: Path, quota: int, seed: int) -> Coded:
    """Code the rows by the coder in `work` and keep the answers there. At most `quota` suspects come back."""
    (coder, guides), table, reused = _coder(work), _table(partition), False
    with suppress(MoimError):
        (found, rows), reused = _kept(work, partition), True
    if not reused:
        features, found = coder.code(table)
        rows = np.empty(0, np.intp)
        if "stranded" in guides and found.placement:
            rows = np.flatnonzero(features.spread(suspects(found.placement, guides["stranded"]), False))
        if "theme" in guides:
            found = with_themes(coder, features, found, _sampled_themes(work, features, found), guides)
        state = found.state() | {"suspects": rows, "nearest": None}
        _write(lambda path: write_archive(state, path, kind="result"), work / f"{partition.number:06}.moim", work)
    wanted = coder.roles.date, coder.roles.rating
    cells = Roles(tuple(column for column in coder.roles.columns if column.name in wanted)).typed(table)
    totals = found.totals(cells, coder.roles)
    doubtful = table.frame[rows]
    # Another seed than the sample's, or the rows that are already in it would come first.
    return Coded(totals, Drawn(doubtful, partition.first_row + rows, _keys(doubtful, seed + 1)).lowest(quota), reused)


def write_rows(partition: Partition, work: Path, model: Path, themes: Sequence[str] | None) -> None:
    """Write the partition's rows, and its mentions if they are comments, under the names of the saved `model`."""
    codebook, found = _codebook(model), _kept(work, partition)[0]
    tables = {"rows": beside(partition.read(), added_columns(codebook, found, themes))}
    if codebook.coder.roles.text is not None:
        tables["mentions"] = mentions_frame(codebook, found, themes, partition.first_row)
    for name, frame in tables.items():
        (work / name).mkdir(exist_ok=True)
        path = work / name / f"part-{partition.number:06}.parquet"
        _write(partial(frame.write_parquet, compression="snappy"), path, work)
