"""The folders of results that the workbench may open, and names for new files."""

import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from moim.codebook.codebook import MODEL_FILE
from moim.core.errors import MoimError
from moim.results.run import RUN_FILE

_FORBIDDEN = re.compile('[<>:"|?*\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)")
# Characters of a name, which leaves room within Windows's 260 for a path and Linux's 255 bytes for a name.
_STEM, _SUFFIX = 50, 10


def safe_name(given: str) -> str:
    """A file's own name as every system can store it.

    >>> safe_name("C:\\\\exports\\\\3월: 의견?.xlsx"), safe_name("../../.profile"), safe_name("NUL.csv")
    ('3월_ 의견_.xlsx', 'profile', '_NUL.csv')
    """
    name = _FORBIDDEN.sub("_", re.split(r"[/\\]", unicodedata.normalize("NFC", given))[-1]).strip(". ")
    stem, dot, suffix = name.rpartition(".") if "." in name else (name, "", "")
    name = f"{stem[:_STEM].rstrip('. ')}{dot}{suffix[:_SUFFIX]}".strip(". ") or "data"
    return f"_{name}" if _DEVICE.match(name) else name


def _holds_results(folder: Path) -> bool:
    with suppress(OSError):  # a neighbour that may not be read
        return (folder / RUN_FILE).is_file() and (folder / MODEL_FILE).is_file()
    return False


@dataclass(frozen=True)
class Shelf:
    """The results in `home`, where new ones go, and those that the command was given."""

    home: Path
    given: Path | None = None

    @classmethod
    def of(cls, folder: Path | None) -> Shelf:
        default = Path.home() / "moim"
        if folder is None:
            return cls(default)
        if not (folder := folder.expanduser().resolve()).is_dir():
            raise MoimError(
                f"{folder} is not a folder. Give a folder of results, or none, and drop the file on the page."
            )
        if (folder / MODEL_FILE).exists() and not _holds_results(folder):
            raise MoimError(f"{folder} has no {RUN_FILE}. Give a folder of results, or make one with moim assign.")
        return cls(default, folder) if _holds_results(folder) else cls(folder)

    def folders(self) -> dict[str, Path]:
        """By name. A request picks among these, and never gives a path."""
        inside = self.home.iterdir() if self.home.is_dir() else ()
        found = {path.name: path for path in inside if not path.is_symlink() and _holds_results(path)}
        return found | ({self.given.name: self.given} if self.given else {})

    def new_folder(self, file: Path) -> Path:
        stem = safe_name(file.stem)
        names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
        return next(
            self.home / name for name in names if not (self.home / name).exists() and name not in self.folders()
        )

    def listing(self) -> list[dict[str, Any]]:
        """The last changed first."""
        changed = {name: (path, (path / MODEL_FILE).stat().st_mtime) for name, path in self.folders().items()}
        return [
            {"name": name, "changed": f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M}", "n_rows": _n_rows(path)}
            for name, (path, time) in sorted(changed.items(), key=lambda item: -item[1][1])
        ]


def _n_rows(folder: Path) -> int | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        return int(json.loads((folder / "summary.json").read_bytes())["n_rows"])
    return None
