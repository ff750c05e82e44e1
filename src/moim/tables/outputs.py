"""Saving without loss: a run's files replace the earlier ones together, and none is ever missing or half written."""

import os
import re
import secrets
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import psutil
from filelock import FileLock, Timeout

from moim.core.errors import MoimError
from moim.core.progress import stage

_SCRATCH = ".moim-writing-"
_LOCK = ".moim-lock"
_WINDOWS = os.name == "nt"


def check_not_input(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse if writing any of `targets`, files or folders, would replace one of `inputs`."""
    held = [(source, place) for source in inputs for place in (source, *source.resolve().parents) if place.exists()]
    for target in targets:
        for source, place in held:
            if target.exists() and target.samefile(place):
                raise MoimError(f"Writing {target} would overwrite the input {source}. Choose another place with -o.")


def check_writable(paths: Iterable[Path]) -> None:
    """Refuse now, not after the analysis, if one of these files or folders cannot be written. They need not exist."""
    for path in paths:
        with writing_to(path):
            if _WINDOWS and path.is_file():  # elsewhere a file can be replaced whoever has it open
                path.open("rb+").close()
            folder = path if path.is_dir() else next(filter(Path.exists, path.absolute().parents), path)
        with writing_to(folder):
            _make_scratch(folder).rmdir()


@contextmanager
def writing_to(path: Path, scratch: Path | None = None) -> Iterator[None]:
    """Turn a full disk or a locked file into a message. A file in `scratch` is named by its place in `path`."""
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        if not isinstance(error, OSError) and not re.search("os error|IO error", str(error)):  # Polars wraps some
            raise
        if scratch and (file := Path(str(getattr(error, "filename", "")))).is_relative_to(scratch):
            path /= file.relative_to(scratch)
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        if not isinstance(error, PermissionError):
            cure = "Free some space if the disk is full, or choose another place."
        elif os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises in a folder that cannot be read)
            cure = "Close it if it is open in Excel or another program, or choose another place."
        else:
            cure = "Choose a folder that you may write to."
        raise MoimError(f"Cannot write to {path}: {cause}. {cure} Earlier results are intact.") from None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make other processes and threads wait while a model file, or a folder of results, is read, changed and saved.

    A file shares the lock of its folder. It may be taken again by its holder, and a killed holder lets go. A path that
    does not exist has nothing to lose, and is not locked.
    """
    if not path.exists():
        yield
        return
    folder = (path if path.is_dir() else path.parent).resolve()
    lock = FileLock(folder / _LOCK, is_singleton=True)
    with writing_to(folder):
        try:
            lock.acquire(timeout=1)
        except Timeout:
            stage(f"Waiting for another run to finish with {folder}")
            lock.acquire()
    try:
        yield
    finally:
        # On Windows filelock removes the file itself. Elsewhere whoever waits notices that it has gone.
        if lock.lock_counter == 1 and not _WINDOWS:
            with suppress(OSError):
                (folder / _LOCK).unlink()
        lock.release()


@contextmanager
def staged(folder: Path, *, inputs: Iterable[Path] = (), stale: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose contents move into `folder` if the block succeeds, and are dropped if it does not.

    Nothing in `inputs` is ever replaced. `stale` names outputs of an earlier run that must not outlive this one, such
    as its rows in another format. Other files in `folder` are left alone.
    """
    inputs = list(inputs)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for left in folder.glob(f"{_SCRATCH}*"):  # by a run that was killed
            owner = left.name.removeprefix(_SCRATCH).partition("-")[0]
            if owner.isdigit() and not psutil.pid_exists(int(owner)):
                shutil.rmtree(left, ignore_errors=True)
        scratch = _make_scratch(folder)
    try:
        with writing_to(folder, new := scratch / "new"):
            new.mkdir()
            yield new
            names = {path.name for path in new.iterdir()}
            check_not_input((folder / name for name in names), inputs)
            for name in set(stale) - names:
                with suppress(MoimError):
                    check_not_input([folder / name], inputs)
                    names.add(name)
            for path in filter(Path.is_file, new.rglob("*")):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            with locked(folder), _uninterrupted():
                _swap(list(_moves(names, new, folder)), scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _make_scratch(folder: Path) -> Path:
    """A folder that hides files until they have their final mode.

    On Windows, mode 700 would give them an owner-only ACL for good; there they inherit that of `folder`.
    """
    scratch = folder / f"{_SCRATCH}{os.getpid()}-{secrets.token_hex(4)}"
    scratch.mkdir(0o777 if _WINDOWS else 0o700)
    return scratch


def _moves(names: Iterable[str], new: Path, folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each source and its target. No system replaces a folder in one step, so its files go one by one."""
    for name in sorted(names):
        source, target = new / name, folder / name
        if source.is_dir() and target.is_dir():
            yield from _moves({path.name for path in (*source.iterdir(), *target.iterdir())}, source, target)
        elif source.exists() or target.exists():
            yield source, target


def _swap(moves: list[tuple[Path, Path]], scratch: Path) -> None:
    """Replace each target in one step, then remove those with no source. If one fails, put the earlier ones back."""
    undo: list[tuple[Path, Path]] = []
    try:
        for number, (source, target) in enumerate(sorted(moves, key=lambda move: not move[0].exists())):
            backup = scratch / str(number)
            with writing_to(target):
                if not source.exists():
                    target.replace(backup)
                    undo.append((backup, target))
                elif target.exists():
                    _copy_access(target, source)
                    _back_up(target, backup)
                    source.replace(target)
                    undo.append((backup, target))
                else:
                    source.replace(target)
                    undo.append((target, source))
    except MoimError:
        for source, target in reversed(undo):
            with suppress(OSError):  # one that cannot go back must not keep the others from it
                source.replace(target)
        raise


def _copy_access(old: Path, new: Path) -> None:
    if not _WINDOWS:
        with suppress(OSError):  # not one of this user's groups
            os.chown(new, -1, old.stat().st_gid)
        with suppress(OSError):  # a drive without modes
            shutil.copymode(old, new)


def _back_up(file: Path, backup: Path) -> None:
    try:
        backup.hardlink_to(file)
    except OSError:  # USB sticks and some network drives have no links
        shutil.copyfile(file, backup)
        _copy_access(file, backup)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and a polite kill until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    before = {s: signal.signal(s, lambda number, _: caught.append(number)) for s in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
