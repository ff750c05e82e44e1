"""A folder of results: which of its files are moim's to replace, and replacing them together."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from moim.codebook.archive import is_archive, read_archive
from moim.codebook.codebook import MODEL_FILE, Codebook
from moim.codebook.edits import Edit
from moim.core.errors import MoimError
from moim.core.progress import notice, stage
from moim.core.threads import meanwhile
from moim.report.data import ReportData
from moim.report.workbook import write_workbook
from moim.results.edited import edited
from moim.results.groups import report_data
from moim.results.rows import codebook_frame
from moim.results.run import RUN_FILE, Run, stamps, store_corrections, stored_corrections, write_run
from moim.results.summary import groups_frame, summarise
from moim.tables.outputs import check_not_input, check_writable, locked, staged
from moim.tables.write import FORMATS, write_table

_REPORT, _BRIEF, _SUMMARY = "report.html", "brief.xlsx", "summary.json"
_REPORT_MARK = " · moim</title>".encode()
_PARTITIONED = ("rows", "mentions")
_TABLES = [
    *(f"{name}.{kind}" for name in ("rows", "groups", "mentions", "codebook") for kind in FORMATS),
    *_PARTITIONED,
]


def write_report(run: Run, codebook: Codebook, path: Path, lang: str | None) -> None:
    """It replaces only a web page."""
    check_not_input([path], run.inputs)
    if path.suffix.lower() not in (".html", ".htm") and path.exists() and path.stat().st_size and not _is_report(path):
        raise MoimError(f"The report would overwrite {path}, which is not one. Choose a name such as {_REPORT}.")
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(_page(report_data(run, codebook), lang))


def _page(data: ReportData, lang: str | None) -> bytes:
    from moim.report.html import render

    return render(data, lang).encode(errors="replace")


def _write_findings(drafted: Run, run: Run, codebook: Codebook, folder: Path, *, format: str, lang: str | None) -> None:
    """All but the rows and the summary. Packing mostly compresses, and so leaves Python to the report."""
    for level in codebook.draft:  # or both threads would describe it
        drafted.descriptions.at(level)
    with meanwhile(lambda: write_run(drafted, codebook, folder / RUN_FILE)):
        data = report_data(run, codebook)
    with meanwhile(lambda: write_workbook(data, folder / _BRIEF, lang)):
        (folder / _REPORT).write_bytes(_page(data, lang))
    codebook.write(folder / MODEL_FILE)
    write_table(groups_frame(run, codebook).with_columns(pl.selectors.float().round(4)), folder / f"groups.{format}")
    if run.roles.text is not None:
        write_table(codebook_frame(codebook), folder / f"codebook.{format}")


def write_folder(
    drafted: Run,
    codebook: Codebook,
    folder: Path,
    *,
    write_rows: Callable[[Path], None],
    format: str,
    lang: str | None,
    taken_in: Sequence[str] = (),
) -> None:
    """Write every output, or none. `write_rows` puts the rows and mentions in the scratch folder that it is given.

    The user's changes to the tables `taken_in` are in the codebook by now. A copy of each stays, under another name.
    """
    run = edited(drafted, codebook)
    with locked(folder), staged(folder, inputs=run.inputs, stale=[*_own_tables(folder), *taken_in]) as scratch:
        stage("Writing the report")
        with meanwhile(lambda: write_rows(scratch)):
            _write_findings(drafted, run, codebook, scratch, format=format, lang=lang)
            stage("Writing the rows")
        tables = [name for name in _TABLES if (scratch / name).exists()]
        checksums = {name: _checksum(scratch / name) for name in (*tables, _BRIEF) if name not in _PARTITIONED}
        summary = summarise(run, codebook) | {"tables": tables, "checksums": checksums}
        text = json.dumps(summary, ensure_ascii=False, indent=2)
        (scratch / _SUMMARY).write_bytes(f"{text}\n".encode(errors="backslashreplace"))
        _check_replaceable(folder, tables, codebook.known_edits, taken_in)
        if (stored_corrections(folder / RUN_FILE) & set(stamps(codebook.edits))) - run.corrections.keys():
            raise MoimError(
                f"{folder} has corrected rows that this run would erase. To add rows to them, use --append. "
                "Otherwise choose another folder with -o."
            )
        for name in taken_in:
            shutil.copy2(folder / name, scratch / _spare_name(folder, name))
        _keep_unlogged_model(folder, scratch, codebook)


def write_edits(drafted: Run, codebook: Codebook, folder: Path) -> None:
    """The model goes last: corrected rows without their edit are never read, so a kill between the two does no harm."""
    with locked(folder):
        _check_edits_kept(folder, codebook.known_edits)
        store_corrections(drafted, codebook, folder / RUN_FILE)
        codebook.save(folder / MODEL_FILE)


def check_folder(
    folder: Path,
    *,
    format: str,
    inputs: Sequence[Path],
    edits: Sequence[Edit] = (),
    partitioned: bool = False,
    taken_in: Sequence[str] = (),
) -> None:
    """Refuse before the work what `write_folder` would refuse after it."""
    if format not in FORMATS:
        raise MoimError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if any(place.is_file() for place in (folder, *folder.parents)):
        raise MoimError(f"Cannot make the folder {folder}, since a file is in the way. Choose another with -o.")
    tables = [f"groups.{format}", "rows" if partitioned else f"rows.{format}"]
    tables += [
        name for name in _summary(folder).get("tables", ()) if name in (f"mentions.{format}", f"codebook.{format}")
    ]
    paths = [folder / name for name in (_REPORT, _BRIEF, _SUMMARY, MODEL_FILE, RUN_FILE, *tables)]
    check_not_input(paths, inputs)
    check_writable([*paths, *(folder / name for name in _summary(folder).get("tables", ()) if name in _TABLES)])
    _check_replaceable(folder, tables, edits, taken_in)


def _check_replaceable(folder: Path, tables: Sequence[str], edits: Sequence[Edit], taken_in: Sequence[str]) -> None:
    """Nothing is lost if every file in the way is as moim wrote it, and the new model has the old one's edits."""
    own = {
        _REPORT: _is_report,
        _SUMMARY: lambda _: bool(_summary(folder)),
        MODEL_FILE: lambda path: is_archive(path, or_damaged=True),
        RUN_FILE: lambda path: is_archive(path, "result", or_damaged=True),
    }
    for name in (*tables, _BRIEF, *own):
        if (path := folder / name).exists() and name not in taken_in and not own.get(name, _is_own_table)(path):
            learnable = name in _summary(folder).get("tables", ()) and path.stem in ("rows", "codebook")
            raise MoimError(
                f"Writing would replace {path}, which moim did not write or which was changed since. "
                + f"If you edited its topics, run moim learn {folder} first. " * learnable
                + "Move it, or choose another folder with -o."
            )
    _check_edits_kept(folder, edits)


def _check_edits_kept(folder: Path, edits: Sequence[Edit]) -> None:
    if lost := [edit for edit in _logged_edits(folder) or () if edit not in edits]:
        raise MoimError(
            f"{folder / MODEL_FILE} has edits ({len(lost)}) that this run would erase. To keep them, run "
            f"moim assign {folder} FILE. To start again, choose another folder with -o, or delete that file."
        )


def _logged_edits(folder: Path) -> list[Edit] | None:
    """None if there is no model, or one without a log that can be read."""
    with suppress(MoimError):
        return read_archive(folder / MODEL_FILE, lambda state: list(map(Edit.from_state, state["edits"])))
    return None


def _keep_unlogged_model(folder: Path, scratch: Path, codebook: Codebook) -> None:
    """A model from a release that logged no edits may hold some, so a copy stays."""
    old = folder / MODEL_FILE
    if (
        old.exists()
        and _logged_edits(folder) is None
        and not (codebook.path and codebook.path.resolve() == old.resolve())
    ):
        name = _spare_name(folder, MODEL_FILE)
        shutil.copy2(old, scratch / name)
        notice(f"The earlier model may hold edits, and is kept as {folder / name}.")


def _spare_name(folder: Path, name: str) -> str:
    stem, _, suffix = name.partition(".")
    return next(spare for number in count(1) if not (folder / (spare := f"{stem}.{number}.{suffix}")).exists())


def written_format(folder: Path) -> str | None:
    """Of the last run's tables."""
    return next((name.partition(".")[2] for name in _summary(folder).get("tables", ()) if "groups." in name), None)


def changed_tables(folder: Path) -> list[str]:
    """The last run's tables that were changed since, and its rows or codebook if saved since in another format."""
    tables = _summary(folder).get("tables", ())
    changed = [name for name in (*tables, _BRIEF) if name in (*_TABLES, _BRIEF) and (folder / name).is_file()]
    saved_as = [folder / f"{stem}.{kind}" for stem in ("rows", "codebook") for kind in FORMATS if tables]
    changed += [p.name for p in saved_as if p.is_file() and p.stat().st_mtime >= (folder / _SUMMARY).stat().st_mtime]
    return [name for name in dict.fromkeys(changed) if not _is_own_table(folder / name)]


def _summary(folder: Path) -> dict[str, Any]:
    """The last run's, or nothing."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        summary = json.loads((folder / _SUMMARY).read_bytes())
        if summary["moim"] and isinstance(summary["tables"], list):
            return summary
    return {}


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(8192)


def _is_own_table(path: Path) -> bool:
    summary = _summary(path.parent)
    if path.name in _PARTITIONED:
        return path.is_dir() and all(summary and part.match("part-??????.parquet") for part in path.glob("[!.]*"))
    if path.name not in (*summary.get("tables", ()), *summary.get("checksums", ())) or not path.is_file():
        return False
    return "checksums" not in summary or summary["checksums"].get(path.name) == _checksum(path)


def _own_tables(folder: Path) -> list[str]:
    """The last run's tables, which must not outlive it unless the user has changed them."""
    return [name for name in _summary(folder).get("tables", ()) if name in _TABLES and _is_own_table(folder / name)]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
