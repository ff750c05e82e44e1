import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from moim.core.errors import MoimError
from moim.tables import outputs
from moim.tables.outputs import check_writable, locked, staged

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and fork")


@pytest.fixture
def folder(tmp_path):
    for name in ("a", "b", "mine"):
        (tmp_path / name).write_text("old")
    return tmp_path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write_both(folder, error=None, **options):
    with staged(folder, **options) as scratch:
        (scratch / "a").write_text("new")
        if error:
            raise error
        (scratch / "b").write_text("new")


def test_outputs_replace_only_their_own(folder):
    (folder / "stale").touch()
    (folder / ".moim-writing-999999999-x").mkdir()
    write_both(folder, stale=["stale", "mine"], inputs=[folder / "mine"])
    assert contents(folder) == {"a": "new", "b": "new", "mine": "old"}


@pytest.mark.parametrize(
    ("error", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), MoimError)]
)
def test_a_failure_leaves_the_earlier_results(folder, error, seen):
    with pytest.raises(seen):
        write_both(folder, error)
    assert contents(folder) == dict.fromkeys(("a", "b", "mine"), "old")


def test_ctrl_c_waits_for_the_last_file(folder, monkeypatch):
    def swap(*arguments, swap=outputs._swap):
        signal.raise_signal(signal.SIGINT)
        swap(*arguments)

    monkeypatch.setattr(outputs, "_swap", swap)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write_both(folder)
    signal.signal(signal.SIGINT, before)
    assert contents(folder) == {"a": "new", "b": "new", "mine": "old"}


def test_an_input_is_never_replaced(folder):
    with pytest.raises(MoimError, match="overwrite the input"):
        write_both(folder, inputs=[folder / "b"])
    assert contents(folder)["a"] == "old"


def refuse(monkeypatch, method, when):
    """Make a method of Path fail as Windows does."""
    real = getattr(Path, method)

    def refusing(*arguments, **options):
        if when(*arguments):
            raise PermissionError(errno.EACCES, "Access is denied", str(arguments[0]))
        return real(*arguments, **options)

    monkeypatch.setattr(Path, method, refusing)


@pytest.mark.parametrize("links", [True, False])
def test_a_file_open_in_excel_is_named_and_undoes_the_others(folder, monkeypatch, links):
    refuse(monkeypatch, "replace", lambda source, target: folder / "b" in (source, target))
    refuse(monkeypatch, "hardlink_to", lambda *_: not links)
    with pytest.raises(MoimError, match="open in Excel") as error, staged(folder, stale=["mine"]) as scratch:
        for name in ("a", "added", "b"):
            (scratch / name).write_text("new")
    assert f"{folder / 'b'}:" in str(error.value)
    assert contents(folder) == dict.fromkeys(("a", "b", "mine"), "old")


def test_an_error_while_writing_names_the_file_and_not_its_draft(folder):
    with pytest.raises(MoimError) as error, staged(folder) as scratch:
        raise OSError(errno.ENOSPC, "No space", str(scratch / "a"))
    assert f"{folder / 'a'}: No space" in str(error.value)


def test_a_folder_in_the_way_of_a_file_is_kept(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "mine").touch()
    with pytest.raises(MoimError):
        write_both(tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["a", "mine"]


KILLED = """
import itertools, os, signal, sys
from pathlib import Path
from moim.tables.outputs import staged

for moment in itertools.count():
    folder = Path(sys.argv[1], str(moment))
    (folder / "rows").mkdir(parents=True)
    for name in ("model.moim", "rows/0", "rows/1", "rows.csv"):
        (folder / name).write_text("old")
    if not os.fork():
        steps = itertools.count()  # every call that touches a file is audited first
        sys.addaudithook(lambda event, _: next(steps) == moment and os.kill(os.getpid(), signal.SIGKILL))
        with staged(folder, stale=["rows.csv"]) as scratch:
            (scratch / "rows").mkdir()
            for name in ("model.moim", "rows/0"):
                (scratch / name).write_text("new")
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


@posix
def test_a_kill_at_any_moment_leaves_every_file_whole(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=True, timeout=120)
    seen = set()
    for folder in tmp_path.iterdir():
        texts = tuple((folder / name).read_text() for name in ("model.moim", "rows/0"))
        seen.add((*texts, sum((folder / name).exists() for name in ("rows/1", "rows.csv"))))
        write_both(folder)  # the dead run holds no lock, and what it left is cleared away
        assert not list(folder.glob(".*"))
    assert seen == {("old", "old", 2), ("new", "old", 2), ("new", "new", 2), ("new", "new", 1), ("new", "new", 0)}


@posix
def test_a_private_file_stays_private(folder):
    (folder / "a").chmod(0o600)
    with staged(folder) as scratch:
        (scratch / "a").write_text("new")
        (scratch / "added").write_text("new")
        assert scratch.parent.stat().st_mode & 0o077 == 0
    assert (folder / "a").stat().st_mode & 0o777 == 0o600
    assert (folder / "added").stat().st_mode == (folder / "mine").stat().st_mode


def test_on_windows_outputs_inherit_the_rights_of_their_folder(folder, monkeypatch):
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(outputs, "_WINDOWS", True)
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: modes.append(mode) or mkdir(path, mode))
    write_both(folder)
    assert set(modes) == {0o777}


@pytest.mark.parametrize("save", [write_both, lambda folder: check_writable([folder / "out" / "rows.csv"])])
def test_an_unwritable_folder_is_named_at_the_first_refusal(folder, monkeypatch, save):
    tries = []
    refuse(monkeypatch, "mkdir", lambda path, *_: path.parent == folder and not tries.append(path))
    with pytest.raises(MoimError, match="folder that you may write to") as error:
        save(folder)
    assert f"{folder}:" in str(error.value) and len(tries) == 1


def test_the_early_check_names_a_file_open_in_excel_and_changes_nothing(folder, monkeypatch):
    monkeypatch.setattr(outputs, "_WINDOWS", True)
    refuse(monkeypatch, "open", lambda path, mode="r", *_: path == folder / "b" and "+" in mode)
    check_writable([folder, folder / "a", folder / "not" / "yet"])
    with pytest.raises(MoimError, match="open in Excel") as error:
        check_writable([folder / "a", folder / "b"])
    assert f"{folder / 'b'}:" in str(error.value)
    with pytest.raises(MoimError, match="Cannot write"):
        check_writable([folder / "a" / "below a file"])
    assert contents(folder) == dict.fromkeys(("a", "b", "mine"), "old")


COUNTING = """
import sys
from pathlib import Path
from moim.tables.outputs import locked, staged

def count(folder, name):
    for _ in range(40):
        with locked(folder / name):
            number = int((folder / "model.moim").read_text())
            with staged(folder) as scratch:
                (scratch / "model.moim").write_text(str(number + 1))
"""


def test_simultaneous_edits_are_all_kept_and_leave_no_lock_behind(tmp_path):
    (tmp_path / "model.moim").write_text("0")
    program = COUNTING + "print(flush=True); count(Path(sys.argv[1]), sys.argv[2])"
    exec(COUNTING, names := {})
    start = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen([*start, "."], stdout=-1) as a, subprocess.Popen([*start, "model.moim"], stdout=-1) as b:
        a.stdout.readline(), b.stdout.readline()
        with ThreadPoolExecutor() as threads:
            list(threads.map(names["count"], [tmp_path] * 2, [".", "model.moim"]))
    assert contents(tmp_path) == {"model.moim": "160"}


def test_locking_what_does_not_exist_creates_nothing(tmp_path):
    with locked(tmp_path / "out"):
        assert not list(tmp_path.iterdir())
