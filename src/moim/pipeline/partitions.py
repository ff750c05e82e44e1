"""A folder of Parquet files, cut into partitions that any worker can read for itself."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from moim.core.errors import MoimError
from moim.tables.table import check_cells, check_width

# A partition holds about this many numbers. More amortises a task's overhead; less saves memory.
PARTITION_CELLS = 8_000_000
PARTITION_ROWS = 250_000
_CELLS_PER_BYTE = 4  # text is slow to encode, so its partitions are smaller and spread better over workers
_TEXT = (pl.String, pl.Categorical, pl.Enum)
_SUFFIXES = (".parquet", ".pq", ".parq")


@dataclass(frozen=True)
class Piece:
    """A run of one file's rows. `stamp` changes when the file does; `keys` come from folders such as `month=3`."""

    path: Path
    stamp: str
    start: int
    rows: int
    keys: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Partition:
    number: int
    first_row: int  # its position in the whole data set
    pieces: tuple[Piece, ...]
    schema: pl.Schema

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def read(self) -> pl.DataFrame:
        frames = []
        for piece in self.pieces:
            with _naming(piece.path):
                frame = _scan(piece.path, piece.keys).slice(piece.start, piece.rows).collect()
                if _stamp(piece.path) != piece.stamp:
                    raise MoimError(f"{piece.path} changed during the run. Run again once it is written.")
                frames.append(frame.select(self.schema.names()).cast(self.schema))
                check_cells(frame)
        return pl.concat(frames)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise MoimError(f"{path} is not there. Every worker must see the files under the same path.") from None
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise MoimError(f"{path} is damaged or unreadable ({cause}). Replace it or move it out.") from None


def _scan(path: Path, keys: tuple[tuple[str, str], ...]) -> pl.LazyFrame:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    names = scan.collect_schema().names()
    return scan.with_columns(pl.lit(value).alias(key) for key, value in keys if key not in names)


def _stamp(path: Path) -> str:
    """The size, the time of writing and a hash of the end, where Parquet keeps each column's statistics."""
    status = path.stat()
    with path.open("rb") as file:
        file.seek(max(0, status.st_size - 65_536))
        return f"{status.st_size} {status.st_mtime_ns} {hashlib.sha256(file.read()).hexdigest()}"


def _files(source: Path, output: Path) -> list[Path]:
    """In natural order, so part-10 follows part-9. Hidden files and the results of moim's runs are passed over."""
    found = [source] if source.is_file() else []
    for folder, folders, names in os.walk(source, followlinks=True):
        if Path(folder) == output or {"model.moim", "summary.json"} <= set(names):
            folders[:] = set(folders) - {"rows", "mentions"}
            names = [name for name in names if name not in ("groups.parquet", "mentions.parquet")]
        folders[:] = [name for name in folders if name[0] not in "._"]
        found += [Path(folder, name) for name in names if name.lower().endswith(_SUFFIXES) and name[0] not in "._"]
    if not found:
        raise MoimError(f"There are no .parquet files in {source}. Give a folder that has some, or a single file.")
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path))


def _joint_schema(known: pl.Schema, found: pl.Schema, path: Path, first: Path) -> pl.Schema:
    """Files may differ in the order of columns and the width of numbers, and in nothing else."""
    if odd := sorted(set(known) ^ set(found)):
        verb = "lacks" if odd[0] in known else "has an extra"
        raise MoimError(f"{path} {verb} column {odd[0]!r}, unlike {first.name}. Give all files the same columns.")
    joint = pl.Schema(known)
    for name, dtype in found.items():
        pair = known[name], dtype
        if pair[0] != pair[1]:
            kinds = {"number" if t.is_numeric() else "text" if t in _TEXT else t.base_type() for t in pair}
            if len(kinds - {pl.Null}) > 1:
                raise MoimError(
                    f"Column {name!r} is {dtype} in {path} but {known[name]} in the files before it. Make them alike."
                )
            joint[name] = pl.concat([pl.DataFrame(schema={name: t}) for t in pair], how="vertical_relaxed")[name].dtype
    return joint


def _rows_per_partition(top: pl.DataFrame) -> int:
    others = top.select(~pl.selectors.numeric())
    cells = top.width + _CELLS_PER_BYTE * others.estimated_size() / max(top.height, 1)
    return max(1, min(PARTITION_ROWS, int(PARTITION_CELLS / cells)))


def partitions_of(source: Path, output: Path) -> list[Partition]:
    """Large files are cut and small ones joined. Only each file's footer and first rows are read."""
    files = _files(source, output)
    groups: list[list[Piece]] = []
    schema, room = pl.Schema(), 0
    for path in files:
        folders = (part.partition("=") for part in path.relative_to(source).parts[:-1] if "=" in part)
        keys = tuple((key, unquote(value)) for key, _, value in folders)
        with _naming(path):
            scan = _scan(path, keys)
            found = scan.collect_schema()
            check_width(len(found))
            schema = _joint_schema(schema or found, found, path, files[0])
            whole = Piece(path, _stamp(path), 0, scan.select(pl.len()).collect().item(), keys)
            numeric = all(dtype.is_numeric() for dtype in found.values())
            most = _rows_per_partition(pl.DataFrame(schema=found) if numeric else scan.head(1000).collect())
        count = -(-whole.rows // most)
        for i in range(count):
            start, stop = whole.rows * i // count, whole.rows * (i + 1) // count
            if stop - start > min(room, most // 4):
                groups.append([])
                room = most
            groups[-1].append(replace(whole, start=start, rows=stop - start))
            room -= stop - start
    if not groups:
        raise MoimError(f"The files in {source} have no rows. Give at least one row of data.")
    partitions, first_row = [], 0
    for number, pieces in enumerate(groups):
        partitions.append(Partition(number, first_row, tuple(pieces), schema))
        first_row += partitions[-1].rows
    return partitions
