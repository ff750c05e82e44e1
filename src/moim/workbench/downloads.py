"""The files that the page offers."""

from pathlib import Path
from typing import Any

from moim.core.errors import MoimError
from moim.report.workbook import write_workbook
from moim.results.groups import report_data
from moim.results.result import Result
from moim.tables.write import write_table

_TABLES = ("rows.xlsx", "rows.csv", "mentions.xlsx", "codebook.xlsx")


def write_download(result: Result[Any], name: str, folder: Path, lang: str) -> Path:
    """Returns its path: a table that Excel cannot hold becomes a CSV file."""
    if name == "report.html":
        return result.report(folder / name, lang)
    if name == "brief.xlsx":
        write_workbook(report_data(result.run, result.model), folder / name, lang)
        return folder / name
    if name not in _TABLES:
        raise MoimError(f"There is no file {name!r} to download.")
    table, _, format = name.partition(".")
    if table != "codebook" and result.run.is_sample:
        raise MoimError("This result holds a sample of a folder's rows. To write them all, use assign_folder.")
    return write_table(result.rows_for(format) if table == "rows" else getattr(result, table), folder / name)
