"""Whatever the user gives, to a `Table`."""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from moim.core.errors import MoimError
from moim.tables import values
from moim.tables.chats import read_chat
from moim.tables.delimited import read_delimited, read_text
from moim.tables.spss import read_spss
from moim.tables.stack import stacked
from moim.tables.table import Table, check_cells, check_memory, check_width, column_names
from moim.tables.workbook import read_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_TABLE = re.compile(r"(?i)\.([ct]sv|txt|xls[xmb]?|ods|parquet|pq|jsonl?|ndjson|np[yz]|z?sav)$")
_KINDS = "CSV, TSV, Excel, Parquet, JSON, JSON Lines, SPSS, .txt, .npy or .npz"
_NOT_TEXT = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"RIFF", b"II*\0", b"MM\0*"): "a picture or a recording",
    (b"%PDF-",): "a PDF",
    (b"\x1f\x8b",): "a gzip archive",
    (b"PK\3\4", b"\xd0\xcf\x11\xe0"): "a workbook or an archive",
}
_DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RecursionError,
    NotImplementedError,
    ValueError,
)


def as_table(
    data: Any, *, sheet: str | int | None = None, encoding: str | None = None, header_row: int | None = None
) -> Table:
    """Read a path, a pandas or polars frame, an array, a list of paths, comments or records, or a dict of columns.

    `sheet` picks a workbook's sheet, or an array of an .npz file. `header_row` is the row with the columns' names,
    from 1, or 0 if there is none. Data from memory keeps every row.
    """
    if isinstance(data, Table):
        return data
    if paths := paths_of(data):
        wanted = None if sheet is None else str(sheet)
        table = stacked([_checked(_read_file(path, wanted, encoding, header_row)) for path in paths])
        given = {"--sheet": sheet, "--encoding": encoding, "--header-row": header_row}
        return replace(table, flags=tuple(str(word) for pair in given.items() if pair[1] is not None for word in pair))
    if header_row is not None:
        raise MoimError("A header row can be picked only in a CSV file or a workbook. Leave it out.")
    return _checked(Table(_from_memory(data)))


def paths_of(data: Any) -> list[Path]:
    """The files that `data` names. Strings in a list are comments, unless all are named like tables and one exists."""
    if isinstance(data, str | os.PathLike):
        return [Path(data).expanduser()]
    if not isinstance(data, list | tuple):
        return []
    if all(isinstance(item, os.PathLike) or (isinstance(item, str) and _TABLE.search(item)) for item in data):
        paths = [Path(item).expanduser() for item in data]
        if any(isinstance(item, os.PathLike) for item in data) or any(map(os.path.isfile, paths)):
            return paths
    return []


def _checked(table: Table) -> Table:
    if table.frame.is_empty():
        cause = "has a header but no rows" if table.format in ("csv", "tsv", "xlsx") else "has no rows"
        raise MoimError(f"{'The data' if table.name == 'data' else table.name} {cause}. Give at least one row of data.")
    check_width(table.frame.width)
    if (names := column_names(table.frame.columns)) != table.frame.columns:
        table = replace(table, frame=pl.DataFrame(map(pl.Series.alias, table.frame, names, strict=True)))
    check_cells(table.frame)
    return table


def _from_memory(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if hasattr(data, "to_frame"):
        data = data.to_frame(data.name or "text")
    if isinstance(data, pl.DataFrame):
        return data
    if hasattr(data, "iloc"):
        return values.from_pandas(data)
    if hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    if hasattr(data, "toarray"):
        check_memory(data.shape[0] * data.shape[1] * data.dtype.itemsize)
        return values.from_array(data.toarray())
    if hasattr(data, "__array__"):
        return values.from_array(np.asarray(data))
    if isinstance(data, Mapping):
        return values.from_columns(data)
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        return values.from_items(list(data))
    raise MoimError(f"Cannot read a {type(data).__name__}. Give a path, a data frame, an array or a list of comments.")


def _read_file(path: Path, sheet: str | None, encoding: str | None, header_row: int | None) -> Table:
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise MoimError(f"{path} is a folder. For Parquet files in it, call moim.analyze_folder or assign_folder.")
        with path.open("rb") as file:
            start = file.read(8)
        if not start:
            raise MoimError(f"{path.name} is empty. Give a file with at least one row of data.")
        check_memory(path.stat().st_size)
        if suffix in _WORKBOOKS:
            return read_workbook(path, sheet, header_row)
        if header_row is not None and suffix not in (".csv", ".tsv", ".txt") and _TABLE.search(suffix):
            raise MoimError(f"{path.name} has no header row to pick. Leave the option out.")
        if suffix in (".npy", ".npz"):
            return _read_arrays(path, sheet)
        if sheet is not None:
            raise MoimError(f"{path.name} has no sheets. Leave --sheet out.")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in (".sav", ".zsav"):
            return read_spss(path, encoding)
        for marks, kind in _NOT_TEXT.items():
            if start.startswith(marks):
                raise MoimError(f"{path.name} is {kind}, not a text table. Give {_KINDS}, under its true suffix.")
        if suffix in (".json", ".jsonl", ".ndjson"):
            return _read_json(path, encoding)
        if suffix == ".txt" and header_row is None:
            return _read_lines(path, encoding)
        return read_delimited(path, encoding, header_row)
    except MoimError:
        raise
    except OSError as error:
        raise MoimError(f"Cannot open {str(path)[:200]!r}: {error.strerror or error}. Check the path.") from None
    except _DAMAGE as error:
        cause = str(error).strip().partition("\n")[0][:200]
        # Many systems export a web page or a CSV file under the suffix .xls, which only Excel forgives.
        cure = "Open it in Excel and save it as .xlsx or CSV, unlocked" if suffix in _WORKBOOKS else "Save it again"
        raise MoimError(f"{path.name} is damaged, locked or not a {suffix} file ({cause}). {cure}.") from None


def _read_parquet(path: Path) -> Table:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    check_width(len(scan.collect_schema()))
    top = scan.head(1000).collect()
    check_memory(int(top.estimated_size() / max(top.height, 1) * scan.select(pl.len()).collect().item()))
    return Table(scan.collect(), path.name, "parquet")


def _read_lines(path: Path, encoding: str | None) -> Table:
    """One comment a line, unless the lines are a chat, or have tabs, as Excel saves a table, or only numbers."""
    text, notes = read_text(path, encoding)
    lines = re.split(r"\r\n|\r|\n", text.rstrip())
    if chat := read_chat(lines):
        return Table(chat[0], path.name, "csv", (*notes, chat[1]))
    tabbed = "\t" in lines[0] and sum("\t" in line for line in lines) > 0.8 * len(lines)
    if len(lines) > 1 and (tabbed or all(re.fullmatch(r"[-+.,;\deE ]+", line) for line in lines[1:200])):
        return read_delimited(path, encoding, None)
    return Table(pl.DataFrame({"text": lines if any(lines) else []}), path.name, "csv", notes)


def _read_json(path: Path, encoding: str | None) -> Table:
    """One document or one a line, whatever the suffix says."""
    text, notes = read_text(path, encoding)
    decoder, space = json.JSONDecoder(strict=False), re.compile(r"\s*")
    documents, position = [], len(text) - len(text.lstrip())
    try:
        while position < len(text):
            document, end = decoder.raw_decode(text, position)
            documents.append(document)
            position = space.match(text, end).end()  # type: ignore[union-attr]
    except json.JSONDecodeError as error:
        raise MoimError(f"Line {error.lineno} of {path.name} is not valid JSON ({error.msg}). Correct it.") from None
    is_json = path.suffix.lower() == ".json"
    whole = len(documents) == 1 and (is_json or isinstance(documents[0], list))
    frame = _from_document(documents[0]) if whole else values.from_items(documents)
    return Table(frame, path.name, "json" if is_json else "jsonl", notes)


def _from_document(document: Any) -> pl.DataFrame:
    """A list of rows, bare or under a key, or an object of columns as pandas writes it."""
    if not isinstance(document, dict):
        return values.from_items(document if isinstance(document, list) else [document])
    parts = list(document.values())
    lists = [part for part in parts if isinstance(part, list)]
    if {"columns", "data"} <= document.keys():
        return values.from_items([dict(zip(document["columns"], row, strict=True)) for row in document["data"]])
    if len(lists) == len(parts) and not any(isinstance(item, dict | list) for part in lists for item in part[:1]):
        return values.from_columns(document)
    if lists:
        return values.from_items(max(lists, key=len))
    if not all(isinstance(part, dict) for part in parts):
        return values.from_items([document])
    rows = dict.fromkeys(key for part in parts for key in part)
    if all(key.isdigit() for key in rows):
        return values.from_columns({name: [part.get(key) for key in rows] for name, part in document.items()})
    return values.from_items([{"key": key} | part for key, part in document.items()])


def _read_arrays(path: Path, wanted: str | None) -> Table:
    """The .npy array, or X or else the largest of an .npz file. Nothing is unpickled."""
    try:
        if path.suffix.lower() == ".npy":
            return Table(values.from_array(np.lib.format.open_memmap(path, "r")), path.name, "parquet")
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            members = archive.zip.infolist() if archive.zip else []
            sizes = {member.filename.removesuffix(".npy"): member.file_size for member in members}
            name = wanted or ("X" if "X" in sizes else max(sizes, key=sizes.__getitem__))
            if name not in sizes:
                raise MoimError(f"There is no array {name!r}. The arrays are: {', '.join(map(repr, sizes))}.")
            check_memory(sum(sizes.values()))
            frame = values.from_array(np.asarray(archive[name]))
            beside = {key: np.asarray(archive[key]) for key in sizes if key != name}
    except ValueError as error:
        if not re.search("pickle|Python objects", str(error)):
            raise
        raise MoimError(
            f"{path.name} is not a plain array, and pickles are never opened. Save numbers or strings."
        ) from None
    extras = [values.series_of(key, array.tolist()) for key, array in beside.items() if array.shape == (frame.height,)]
    notes = (f"Read array {name!r}; --sheet picks another.",) if beside else ()
    return Table(frame.with_columns(extras), path.name, "parquet", notes, aside=tuple(extra.name for extra in extras))
