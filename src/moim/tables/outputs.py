"""A run's output files appear together or not at all."""

import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import psutil

from moim.core.errors import MoimError

_PREFIX = ".moim-writing-"


def check_not_input(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse if writing any of `targets`, files or folders, would replace one of `inputs`."""
    held = [(source, place) for source in inputs for place in (source, *source.resolve().parents) if place.exists()]
    for target in targets:
        for source, place in held:
            if target.exists() and target.samefile(place):
                raise MoimError(f"Writing {target} would overwrite the input {source}. Choose another place with -o.")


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


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a full disk or a locked file into a message."""
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        if not isinstance(error, OSError) and not re.search("os error|IO error", str(error)):  # Polars wraps some
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise MoimError(
            f"Cannot write to {folder}: {cause}. Earlier results are intact; free some space, "
            "close programs that hold them, or choose another place."
        ) from None


@contextmanager
def staged(folder: Path, *, inputs: Iterable[Path] = (), stale: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose contents move into `folder` if the block succeeds, and are dropped if it does not.

    Nothing in `inputs` is ever replaced. `stale` names outputs of an earlier run that must not outlive this one, such
    as its rows in another format. Other files in `folder` are left alone.
    """
    inputs = list(inputs)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for left in folder.glob(f"{_PREFIX}*"):  # by a run that was killed
            owner = left.name.removeprefix(_PREFIX).partition("-")[0]
            if owner.isdigit() and not psutil.pid_exists(int(owner)):
                shutil.rmtree(left, ignore_errors=True)
        scratch = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-", dir=folder))
        try:
            (new := scratch / "new").mkdir()
            yield new
            names = sorted(path.name for path in new.iterdir())
            check_not_input((folder / name for name in names), inputs)
            for name in set(stale) - set(names):
                with suppress(MoimError):
                    check_not_input([folder / name], inputs)
                    names.append(name)
            for path in filter(Path.is_file, new.rglob("*")):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            with _uninterrupted():
                _swap(names, new, folder, scratch / "old")
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _swap(names: list[str], new: Path, folder: Path, old: Path) -> None:
    """Move the new files in. If one cannot be replaced, as when Excel has it open, put the earlier ones back."""
    old.mkdir()
    done: list[tuple[Path, Path]] = []
    try:
        for name in names:
            for source, target in ((folder / name, old / name), (new / name, folder / name)):
                if source.exists():
                    source.rename(target)
                    done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            target.rename(source)
        raise
