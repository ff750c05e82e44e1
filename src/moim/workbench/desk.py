"""One open folder of results. An edit is made on a copy and saved, and only then does anyone see it."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from moim.codebook.codebook import MODEL_FILE, Codebook
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.pipeline import api
from moim.results.folder import changed_tables
from moim.results.result import Result
from moim.results.run import RUN_FILE, as_written
from moim.tables.outputs import locked
from moim.workbench.reading import Reading
from moim.workbench.search import searched

# The public calls that the page may make, with the arguments that it sends.
EDITS: Mapping[str, Callable[..., object]] = {
    "rename": lambda result, group, name: result.rename({group: name}),
    "merge": lambda result, groups, name=None: result.merge(*groups, name=name),
    "correct": lambda result, rows, tones=(), **change: result.correct(rows, **{"tone": dict(tones)} | change),
    **{name: getattr(Result, name) for name in ("add", "split", "drop", "move", "reword", "adopt", "undo")},
}
_SELECTIONS = 50  # are remembered


class Stale(MoimError):
    def __init__(self) -> None:
        super().__init__("The topics were changed elsewhere, so this was not done. Look again, and repeat it.")


def _contents(model: Codebook) -> object:
    """The log alone would miss a new description."""
    return model.edits, {level: each.topics for level, each in model.groupings.items()}


@dataclass(frozen=True)
class Revision:
    """A result that is never edited again, and the files that it matches."""

    result: Result[Any]
    files: object
    readings: dict[str, Reading] = field(default_factory=dict)  # by level
    reports: dict[tuple[str, str], bytes] = field(default_factory=dict)  # by level and language

    @cached_property
    def key(self) -> str:
        """The same for the same topics and rows, in any tab and after a restart."""
        told = _contents(self.result.model), self.result.drafted.frame.height
        return hashlib.sha256(ascii(told).encode()).hexdigest()[:16]

    def level(self, wanted: str | None) -> str:
        """Undoing may take a level away."""
        return wanted if wanted and wanted in self.result.levels else str(self.result.model.level)


class Desk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()  # a result's caches are not for two threads
        self._revision: Revision | None = None
        self._selections: dict[str, Array] = {}
        self._edited = False

    def forget(self) -> None:
        """Free the memory. The next request opens the folder again."""
        self._revision = None

    def _files(self) -> object:
        stats = ((self.folder / name).stat() for name in (MODEL_FILE, RUN_FILE))
        return [(stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in stats]

    def current(self) -> Revision:
        """Opened again if a command, a script or a run has changed the folder."""
        if (revision := self._revision) and revision.files == self._files():
            return revision
        with self._lock:
            if not (revision := self._revision) or revision.files != self._files():
                self._revision = revision = Revision(files=self._files(), result=api.open(self.folder))
                if corpus := (run := revision.result.drafted).corpus:  # now, and not in the first search or edit
                    _ = searched(run), corpus.clauses, corpus.first
            return revision

    def reading(self, revision: Revision, level: str | None) -> Reading:
        if (level := revision.level(level)) not in revision.readings:
            with self._lock:
                revision.readings[level] = Reading(revision.result.at(level))
        return revision.readings[level]

    @contextmanager
    def using(self, revision: Revision, level: str | None) -> Iterator[Result[Any]]:
        """A copy of the result, for any of its calls."""
        with self._lock:
            yield revision.result.at(revision.level(level))

    def edit(self, action: str, arguments: Mapping[str, Any], *, seen: str, level: str | None) -> Array:
        """Returns the rows that it changed. `seen` is the revision whose numbers the arguments use."""
        with self._lock, locked(self.folder):
            if (old := self.current()).key != seen:
                raise Stale
            before, result = self.reading(old, level), old.result.at(old.level(level))
            EDITS[action](result, **arguments)
            opens_at = old.result.model.level
            result = result.at(opens_at) if opens_at in result.levels else result
            after = self.reading(new := Revision(result, None), level)
            result.save_edits(self.folder)
            self._revision, self._edited = Revision(result, self._files(), new.readings), True
            return after.changed_since(before)

    def followers(self, changed: Array, listed: list[int]) -> Array:
        """The rows that an edit changed, besides those that it listed and their copies."""
        corpus = self.current().result.drafted.corpus
        return changed[~np.isin(corpus.inverse[changed], corpus.inverse[listed])] if corpus and listed else changed

    def select(self, rows: Array) -> str:
        """A name for some rows, by which the page can ask for them."""
        key = hashlib.sha256(rows.tobytes()).hexdigest()[:12]
        self._selections = dict([*self._selections.items(), (key, rows)][-_SELECTIONS:])
        return key

    def selected(self, key: str) -> Array:
        if key not in self._selections:
            raise MoimError("That selection is no longer known. Select the comments again.")
        return self._selections[key]

    def is_behind(self) -> bool:
        """Whether the folder's own report and tables lack some edits."""
        model = self.current().result.model
        return _contents(as_written(self.folder / RUN_FILE, model)) != _contents(model)

    def changed_in_excel(self) -> list[str]:
        return changed_tables(self.folder)

    def tidy(self, lang: str | None) -> None:
        """Bring them up to date, unless that would take in changes made in Excel, which nobody asked for."""
        if self._edited and self.is_behind():
            if changed := self.changed_in_excel():
                raise MoimError(f"To take in your changes to {' and '.join(changed)} too, run moim learn.")
            api.learn(self.folder, lang=lang)
