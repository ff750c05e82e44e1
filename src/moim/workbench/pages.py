"""The three documents: the start, the desk, and the report with the workbench's bar."""

from pathlib import Path
from typing import Any

from moim.report import assets
from moim.report.html import page_values, templates
from moim.results.groups import report_data
from moim.results.result import Result
from moim.workbench.reading import PAGE_ROWS
from moim.workbench.uploads import MAX_BYTES
from moim.workbench.words import words

# Of rows on the map: fewer than the file has, since it is drawn anew after edits, and the desk has every row.
_MAP_BYTES = 3_000_000
# Modules import the report's as "../report/NAME.js".
STATIC = {
    f"{package}/{path.name}": path
    for package, folder in (("report", assets.STATIC), ("workbench", Path(__file__).parent / "static"))
    for path in folder.iterdir()
}


def render(template: str, *, root: str, lang: str, name: str = "", has_text: bool = True, **values: Any) -> bytes:
    """`root` is the path that holds the token, and `name` that of the open results."""
    w = words(lang, has_text=has_text)
    config = {"root": root, "name": name, "words": w, "maxBytes": MAX_BYTES, "pageRows": PAGE_ROWS}
    own = {"w": w, "lang": lang, "root": root, "name": name, "has_text": has_text, "config": config}
    return templates("moim.workbench").get_template(template).render(values | own).encode(errors="replace")


def report(result: Result[Any], *, root: str, lang: str, name: str, revision: str) -> bytes:
    values = page_values(report_data(result.run, result.model), lang, max_bytes=_MAP_BYTES)
    values["payload"] |= {"revision": revision}
    has_text = result.run.corpus is not None
    return render("report.html", root=root, lang=lang, name=name, has_text=has_text, sheets=assets.STYLES, **values)
