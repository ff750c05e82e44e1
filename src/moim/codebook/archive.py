"""A state of JSON values and numeric arrays as one ZIP file. Reading it runs no code."""

import io
import json
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from moim import __version__
from moim.core.errors import MoimError
from moim.core.types import Array, State

# The newest version of each kind of file that this release reads.
VERSIONS = {"model": 2, "result": 1}
_CURES = {
    "model": "Copy it again, or make a new one with moim analyze.",
    "result": "Run moim assign on the data again.",
}
_ARRAY = "$array"
# Equal arrays of up to this many bytes share a member. A long log of edits has thousands, and each member costs time.
_SMALL = 1024


def write_archive(state: State, path: Path, *, kind: str = "model") -> None:
    """The same state always gives the same bytes."""
    small: dict[object, str] = {}
    with zipfile.ZipFile(path, "w") as archive:

        def store(value: Array | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name = f"arrays/{len(archive.filelist)}.npy"
            if value.nbytes <= _SMALL:
                first = small.setdefault((value.dtype, value.shape, value.tobytes()), name)
                if first != name:
                    return {_ARRAY: first}
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=value.nbytes > 1 << 30) as member:
                np.save(member, np.asarray(value, order="C"), allow_pickle=False)
            return {_ARRAY: name}

        index = {"format": f"moim-{kind}", "version": VERSIONS[kind], "written_by": f"moim {__version__}", kind: state}
        text = json.dumps(index, default=store, ensure_ascii=False, allow_nan=False)
        archive.writestr(zipfile.ZipInfo(f"{kind}.json"), text.encode(errors="backslashreplace"))


def is_archive(path: Path, kind: str = "model", *, or_damaged: bool = False) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{kind}.json" in archive.namelist()
    except OSError, zipfile.BadZipFile:
        return or_damaged


def read_archive[T](path: Path, build: Callable[[State], T], kind: str = "model") -> T:
    """`build` of the saved state. Whatever it cannot make sense of is reported as damage."""
    try:
        size = path.stat().st_size
        file = path.open("rb")
    except OSError as error:
        raise MoimError(f"Cannot open the {kind} {path}: {error.strerror}. Give a folder that moim wrote.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            return build(_read_state(archive, size, path, kind))
    except _Newer:
        raise
    except Exception as error:  # every part of a stranger's file may be of the wrong type, shape or range
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:120]
        raise MoimError(f"{path} is damaged or is not a moim {kind} ({cause}). {_CURES[kind]}") from error


class _Newer(MoimError):
    """A sound file that this release cannot read."""


def _read_state(archive: zipfile.ZipFile, size: int, path: Path, kind: str) -> State:
    index = json.loads(text := _read_member(archive, f"{kind}.json"))
    if index["format"] != f"moim-{kind}" or index["version"] < 1:
        raise ValueError("unknown format")
    if index["version"] > VERSIONS[kind]:
        raise _Newer(
            f"{path} is a version {int(index['version'])} {kind} and moim {__version__} reads up to "
            f"version {VERSIONS[kind]}. Upgrade moim to open it."
        )
    if sum(member.file_size for member in archive.filelist) > size:
        raise ValueError("its parts are larger than the file")

    @cache
    def array(name: str) -> Array:
        values = np.lib.format.read_array(io.BytesIO(_read_member(archive, name)), allow_pickle=False)
        if values.dtype.kind not in "biuf" or np.isnan(values).any():
            raise ValueError(f"{name} holds something other than numbers")
        return np.asarray(values, values.dtype.newbyteorder("="), order="C")

    def restore(value: State) -> Any:
        if value.keys() != {_ARRAY}:
            return value
        return values.copy() if (values := array(value[_ARRAY])).nbytes <= _SMALL else values

    # Parsing it again is several times quicker than walking a result's long lists of words.
    return dict(json.loads(text, object_hook=restore)[kind])


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Members are never compressed, so a small file cannot unpack into a large one."""
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed")
    return archive.read(name)
