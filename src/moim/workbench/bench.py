"""What one server holds: its shelf, the open desks, dropped files and the run in progress."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from moim.core.errors import MoimError
from moim.results.options import Options
from moim.workbench.desk import Desk
from moim.workbench.jobs import Job
from moim.workbench.shelf import Shelf
from moim.workbench.uploads import Uploads, has_comments, preview, preview_onto

# What the page may choose. None of them is a path or a model to download.
_READING = ("sheet", "encoding", "header_row")
_CHOICES = (*_READING, "text", "date", "rating", "label", "coded", "by", "columns", "exclude", "n_groups")
_IN_MEMORY = 3  # desks


class Missing(MoimError):
    def __init__(self) -> None:
        super().__init__("There are no such results here. Open them from the start page.")


class Bench:
    def __init__(self, shelf: Shelf, scratch: Path, *, lang: str | None = None, model: str | None = None) -> None:
        self.shelf, self.scratch, self.uploads = shelf, scratch, Uploads(scratch / "uploads")
        self.lang = lang  # None follows the browser
        self.model = model  # for new results of comments
        self.job: Job | None = None
        self.desks: dict[Path, Desk] = {}  # the last used last
        self._lock = threading.RLock()

    def desk(self, name: str) -> Desk:
        if (folder := self.shelf.folders().get(name)) is None:
            raise Missing
        with self._lock:
            self.desks[folder] = desk = self.desks.pop(folder, None) or Desk(folder)
            for other in list(self.desks.values())[:-_IN_MEMORY]:
                other.forget()
        return desk

    def check_idle(self, folder: Path | None = None) -> None:
        if (job := self.job) and job.active and folder in (None, job.folder):
            raise MoimError("A run is in progress. Wait for it, or cancel it.")

    def _asked(self, form: Mapping[str, Any]) -> tuple[list[Path], dict[str, Any]]:
        """The dropped files that a form names, and the options to read or analyse them with."""
        allowed = _READING if form.get("onto") else _CHOICES
        options = {key: value for key, value in dict(form.get("options", {})).items() if key in allowed}
        if form.get("codebook") and not form.get("onto"):
            (options["codebook"],) = self.uploads.paths(form["batch"], [form["codebook"]])
        return self.uploads.paths(form["batch"], form["files"]), options

    def preview(self, form: Mapping[str, Any]) -> dict[str, Any]:
        files, options = self._asked(form)
        codebook = options.pop("codebook", None)
        if form.get("onto"):
            return preview_onto(files, Options(**options), self.desk(form["onto"]).current().result.drafted.roles)
        return preview(files, Options(**options), codebook)

    def start(self, form: Mapping[str, Any], lang: str) -> None:
        """Analyse the files, add them `onto` some results, or without files write those results anew."""
        with self._lock:
            self.check_idle()
            if "files" not in form:
                self.job = Job("learn", self.desk(form["onto"]).folder, lang=lang)
                return
            files, options = self._asked(form)
            if self.model and not form.get("onto") and has_comments(files, Options(**options)):
                options["model"] = self.model
            folder = self.desk(form["onto"]).folder if form.get("onto") else self.shelf.new_folder(files[0])
            self.job = Job("append" if form.get("onto") else "analyze", folder, files=files, lang=lang, options=options)
