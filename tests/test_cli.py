import itertools
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

import moim
from moim.cli import main
from moim.codebook.codebook import Codebook

OUTPUTS = ["brief.xlsx", "groups.csv", "model.moim", "report.html", "rows.csv", "rows.moim", "summary.json"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command beside shops.csv, and returns its exit code, output and error output."""
    monkeypatch.chdir(tmp_path)
    X, kind = make_blobs([40, 30, 20], centers=[(0, 0), (20, 0), (0, 20)], random_state=0)
    shops = {"id": [f"{i:05}" for i in range(90)], "x": X[:, 0], "[red]sales\x1b[2J": X[:, 1], "group": kind}
    pl.DataFrame(shops).write_csv("shops.csv")
    return lambda *arguments: (main(list(arguments)), *capsys.readouterr())


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def test_analyze_writes_the_folder_and_tells_what_it_found(run, tmp_path):
    code, out, err = run("analyze", "shops.csv", "--label", "group")
    assert (code, err) == (0, "")
    assert list(contents(tmp_path / "shops-moim")) == OUTPUTS
    assert all(
        part in out for part in ("Voting", "Verdict: clear. 3 groups in 90 rows", "id (identifier)", "ARI 1.000")
    )
    assert "[red]sales" in out and "\x1b" not in out
    rows, given = (pl.read_csv(name, infer_schema=False) for name in ("shops-moim/rows.csv", "shops.csv"))
    assert rows.columns[4:] == ["moim_group", "group_name", "confidence", "outlier", "moim_x", "y"]
    assert rows[:, :4].equals(given) and rows["moim_group"].equals(given["group"])
    summary = json.loads((tmp_path / "shops-moim/summary.json").read_bytes())
    assert (summary["verdict"], summary["n_rows"], summary["ari"]) == ("clear", 90, 1)


def test_noise_is_called_noise_first(run):
    np.save("noise.npy", np.random.default_rng(0).random((300, 4)))
    assert run("analyze", "noise.npy")[1].split("\n\n")[1].startswith("Verdict: none.")


def test_stop_words_come_from_a_list_or_a_file(run, tmp_path):
    subjects = ["parcel late courier lost tracking", "password login locked reset account"]
    notes = [" ".join(words) for subject in subjects for words in itertools.permutations(subject.split(), 3)]
    (tmp_path / "notes.txt").write_text("\n".join(notes))
    (tmp_path / "stop.txt").write_text("parcel\n\nlogin\n")
    lists = ["--stop-words", "stop.txt", "--stop-words", "late,locked"]
    assert run("analyze", "notes.txt", "--model", "none", "-k", "2", *lists)[0] == 0
    keywords = set(re.findall(r"\w+", " ".join(pl.read_csv("notes-moim/groups.csv")["keywords"])))
    assert {"courier", "password"} <= keywords and not {"parcel", "login", "late", "locked"} & keywords


def test_edit_then_assign(run, tmp_path):
    run("analyze", "shops.csv", "--exclude", "group,id", "-o", "fit")
    assert run("merge", "fit/model.moim", "0", "1", "--name", "Large")[0] == 0
    assert run("rename", "fit", "2", "Small")[0] == 0
    assert run("rename", "fit", "Small", "Tiny", "-o", "other.moim")[0] == 0
    assert "Tiny" in run("groups", "other.moim")[1]
    for target in ("shops.csv", "fit/rows.csv"):
        assert "would overwrite" in run("rename", "fit", "2", "Tiny", "-o", target)[2]
    assert "model comes first" in run("assign", "shops.csv", "fit")[2]
    (tmp_path / "fit/rows.tsv").write_text("the user's own copy")
    code, out, _ = run("assign", "fit/model.moim", "shops.csv", "-o", "fit", "--format", "xlsx")
    assert code == 0 and "No new themes" in out
    assert list(contents(tmp_path / "fit")) == sorted(["rows.tsv", *(n.replace(".csv", ".xlsx") for n in OUTPUTS)])
    rows = pl.read_excel("fit/rows.xlsx")
    assert sorted(rows.group_by("moim_group", "group_name").len().rows()) == [(0, "Large", 70), (2, "Small", 20)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("analyze missing.csv", "missing.csv"),
        ("analyze empty.csv", "empty"),
        ("analyze shops.csv --text comment", "'id', 'x'"),
        ("analyze shops.csv -k 0", "1 or more"),
        ("analyze shops.csv -k many", "-k"),
        ("analyze shops.csv --format doc", "xlsx"),
        ("analyze shops.csv --lang fr", "ko or en"),
        ("analyze shops.csv -o shops.csv", "file is in the way"),
        ("analyze rows.csv -o .", "overwrite the input"),
        ("assign shops.csv shops.csv", "not a moim model"),
        ("analyze shops.csv --scheduler local", "Parquet"),
        ("analyse shops.csv", "analyze"),
    ],
)
def test_a_mistake_exits_2_with_one_line(arguments, cause, run, tmp_path):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "rows.csv").write_bytes((tmp_path / "shops.csv").read_bytes())
    before = contents(tmp_path)
    code, out, err = run(*arguments.split())
    assert code == 2 and cause in err and err.count("\n") == 1
    assert "Voting" not in out and contents(tmp_path) == before


@pytest.mark.parametrize(("fault", "code"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left on device"), 2)])
def test_a_run_that_fails_leaves_the_earlier_results(fault, code, run, tmp_path, monkeypatch):
    def fail(*_):
        raise fault

    run("analyze", "shops.csv", "-o", "out")
    before = contents(tmp_path / "out")
    monkeypatch.setattr("moim.results.folder.write_run", fail)
    assert run("analyze", "shops.csv", "-o", "out", "-k", "2")[0] == code
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("name", [name for name in OUTPUTS if not name.endswith(".moim")])
@pytest.mark.parametrize("over_a_run", [False, True])
def test_a_file_that_moim_did_not_write_is_not_replaced(name, over_a_run, run, tmp_path):
    run("analyze", "shops.csv", "-o", "out") if over_a_run else (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("the user's own")
    before = contents(tmp_path / "out")
    code, out, err = run("analyze", "shops.csv", "-o", "out")
    assert code == 2 and "did not write" in err and "Voting" not in out
    assert contents(tmp_path / "out") == before


def test_analysing_again_is_refused_if_it_would_erase_edits(run, tmp_path):
    for _ in range(2):
        assert run("analyze", "shops.csv", "-o", "out")[0] == 0
    run("rename", "out", "0", "Large")
    before = contents(tmp_path / "out")
    code, out, err = run("analyze", "shops.csv", "-o", "out")
    assert code == 2 and "moim assign out" in err and "Voting" not in out
    assert contents(tmp_path / "out") == before


def test_two_renames_at_once_both_hold(run, monkeypatch):
    def slow(self, path, save=Codebook.save):
        time.sleep(0.3)  # the other has loaded the model by now, unless it is kept waiting
        return save(self, path)

    run("analyze", "shops.csv", "-o", "out")
    monkeypatch.setattr(Codebook, "save", slow)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(main, [["rename", "out", "0", "A"], ["rename", "out/model.moim", "1", "B"]])) == [0, 0]
    assert moim.load("out").groups["name"][:2].to_list() == ["A", "B"]


def test_a_file_open_in_excel_is_named_before_the_analysis(run, monkeypatch):
    def held(path, mode="r", *rest, open=Path.open, **options):
        if path.name == "rows.xlsx" and "+" in mode:
            raise PermissionError(13, "Permission denied", str(path))
        return open(path, mode, *rest, **options)

    run("analyze", "shops.csv", "-o", "out", "--format", "xlsx")
    monkeypatch.setattr("moim.tables.outputs._WINDOWS", True)
    monkeypatch.setattr(Path, "open", held)
    code, out, err = run("analyze", "shops.csv", "-o", "out", "--format", "xlsx")
    assert code == 2 and "rows.xlsx" in err and "Voting" not in out


def test_a_name_with_brackets_is_no_pattern_on_windows(tmp_path, monkeypatch):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.chdir(tmp_path)
    Path("리뷰1.moim").touch()
    monkeypatch.setattr("typer.core.os", Windows())
    monkeypatch.setattr(sys, "argv", ["moim", "groups", "리뷰[1].moim"])
    monkeypatch.setattr("moim.cli.commands._load", lambda path, _: sys.exit(path.name))
    with pytest.raises(SystemExit, match=r"리뷰\[1\]"):
        main()


def test_the_demo_needs_no_network(run, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.socket", None)
    code, out, _ = run("demo")
    assert code == 0 and "model-written" in out and "▲ rising" in out
    assert json.loads((tmp_path / "moim-demo/digits/summary.json").read_bytes())["ami"] > 0.8
    assert list(contents(tmp_path / "moim-demo/comments")) == sorted([*OUTPUTS, "mentions.csv", "codebook.csv"])


def test_help_and_import_load_nothing_heavy():
    heavy = "{'numpy', 'polars', 'numba', 'scipy', 'sklearn'} & set(sys.modules)"
    script = f"import sys, moim.cli; moim.cli.main(['analyze', '--help']); moim.cli.main(['--version']); print({heavy})"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True).stdout
    assert out.splitlines()[-2:] == [f"moim {moim.__version__}", "set()"]
