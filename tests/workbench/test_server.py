"""The real server, over HTTP."""

import ast
import io
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import moim
from moim.cli import main
from moim.core.errors import MoimError
from moim.workbench import uploads
from moim.workbench.jobs import Job
from moim.workbench.shelf import Shelf, safe_name
from moim.workbench.words import strings


def put(server, name, content, batch=1):
    return server.send("PUT", f"uploads/{batch}", content, name=name)


def preview(server, name, content, **form):
    kept = put(server, name, content).json["name"]
    return server.send("POST", "preview", {"batch": 1, "files": [kept]} | form)


def test_only_the_token_from_this_host_and_origin_gets_in(server):
    port, token = server.parts.port, server.parts.path
    edit = {"action": "drop", "arguments": {"group": 0}, "revision": server.get("results/shop/state")["revision"]}
    refused = [
        *((prefix, {}) for prefix in ("/", "/wrong/", token[:-2] + "/", token[:-1] + "x/", "/토큰/")),
        *((token, {"Host": host}) for host in ("shop.example", f"shop.example:{port}", "127.0.0.1", "localhost:1")),
        *((token, {"Origin": origin}) for origin in ("http://shop.example", "null", "http://127.0.0.1:1")),
    ]
    calls = [("GET", path, None) for path in ("", "static/workbench/desk.js", "results/shop/files/rows.csv")]
    for prefix, headers in refused:
        for method, path, body in [*calls, ("POST", "results/shop/edits", edit), ("PUT", "uploads/1", b"a")]:
            response = server.send(method, prefix + path, body, headers)
            assert response.status == 403 and token.encode() not in response.body
    assert not server.saved("shop").model.edits
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert server.send("POST", "results/shop/edits", edit, own).status == 200
    assert "script-src 'self';" in server.send("GET", "").getheader("content-security-policy")


def test_it_reads_and_writes_only_its_own_results(server, tmp_path):
    (server.home / "table").rename(tmp_path / "private")
    (server.home / "link").symlink_to(tmp_path / "private")
    for name in ("..%2Fprivate", "%2E%2E", "link", str(tmp_path / "private").replace("/", "%2F"), "..%5Cprivate"):
        assert server.send("GET", f"results/{name}/state").status == 404
    for path in ("static/../app.py", "static/workbench/..%2Fapp.py", "results/shop/files/..%2Fmodel.moim"):
        assert server.send("GET", path).status == 404
    assert server.send("GET", "results/shop/files/model.moim").status == 400
    assert server.send("POST", "job", {"onto": "../private"}).status == 404
    assert server.send("POST", "preview", {"batch": 1, "files": [str(server.home / "shop/rows.csv")]}).status == 400
    assert server.edit("shop", "write", folder=str(tmp_path / "out")).status == 400
    assert put(server, "../../../escaped.csv", b"a").json == {"name": "escaped.csv"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "private"]


@pytest.mark.parametrize(
    "name", ["con", "AUX.tar.gz", "a:b.csv", "..", " . ", "가" * 300 + ".xlsx", "a\0\n.csv", "x. "]
)
def test_a_files_name_is_one_that_windows_takes(name):
    safe = safe_name(name)
    assert re.fullmatch(r"[\w][\w.]*(?<!\.)", safe) and len(safe.encode()) < 200 and safe_name(safe) == safe
    assert safe.partition(".")[0].lower() not in ("con", "aux")


def test_a_large_upload_is_refused_unread_and_leaves_nothing(server, monkeypatch):
    claimed = server.send("PUT", "uploads/1", headers={"Content-Length": str(10**12)}, name="a.csv")
    assert claimed.status == 413 and "500 MB" in claimed.json["error"]
    monkeypatch.setattr(uploads, "MAX_BYTES", 1000)
    assert put(server, "a.csv", iter([b"x" * 600] * 2)).status == 413  # in chunks, with no length
    assert [put(server, name, b"x" * 600).status for name in ("a.csv", "b.csv", "a.csv")] == [200, 413, 200]
    for batch in range(2, 9):
        put(server, "c.csv", b"x", batch)
    assert len(list(server.bench.uploads.root.rglob("*.csv"))) == 4


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", b""), ("a.csv", b"x,y\n"), ("a.csv", b"\x89PNG\r\n\x1a\n00"), ("a.xlsx", b"<html>")]
)
def test_a_bad_file_gets_the_commands_message(name, content, server, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MoimError) as caught:
        moim.analyze(tmp_path / name)
    assert preview(server, name, content).json == {"error": str(caught.value)}
    server.send("PUT", "language", {"lang": "ko"})
    assert re.match(f"{name} 파일", preview(server, name, content).json["error"])


def test_people_are_hidden_from_the_preview_the_comments_and_the_search(server, comments):
    names = [family + given for family in "김이박최" for given in ("민수", "서연", "지훈", "하은", "도윤")]
    frame = comments[:40].with_columns(고객명=pl.Series(names * 2), 의견=pl.col("의견") + " 010-2345-6789")
    response = preview(server, "a.csv", frame.write_csv().encode("cp949"))
    roles = {column["name"]: column["role"] for column in response.json["columns"]}
    assert roles == {"작성일": "date", "채널": "context", "평점": "rating", "의견": "text", "고객명": "unused"}
    assert not re.search("민수|2345", str(response.json))
    (row,) = server.get("results/months/comments", search="연락처 환불")["rows"]
    assert "***-****-****" in row["text"] and server.get("results/months/comments", search="2345")["total"] == 0


def test_pages_hold_every_row_once_and_agree_with_the_result(server):
    result = server.saved("months")
    texts, mentions = result.rows["의견"], result.mentions.filter(pl.col("new_theme").is_null())

    def listed(start=0, **query):
        page = server.get("results/months/comments", start=start, **query)
        return [row["row"] for row in page["rows"]] + (
            listed(page["next"], **query) if page["next"] < page["total"] else []
        )

    assert listed(order="file") == np.flatnonzero(result.labels >= 0).tolist()
    assert (
        sorted(listed(search="배송 늦")) == (texts.str.contains("배송") & texts.str.contains("늦")).arg_true().to_list()
    )
    for order in ("typical", "doubtful", "newest"):
        wanted = mentions.filter(group=0, tone="negative")["row"].to_list()
        assert sorted(listed(topic=0, tone="negative", order=order)) == wanted
    assert result.rows["작성일"][listed(order="newest")].is_sorted(descending=True)
    assert listed(file=1) == [row for row in listed() if result.rows["작성일"][row] == "2026-12-24"]
    topics = pl.DataFrame(server.get("results/months/state")["topics"])
    assert topics["number", "size", "negative"].rows() == result.groups["group", "mentions", "negative"].rows()
    assert np.allclose(topics["rating"], result.groups["rating"])


def test_a_lasso_over_a_sample_takes_in_the_rows_that_are_not_drawn(server):
    x = server.saved("shop").coordinates[:, 0]
    left, drawn = x < np.nanmedian(x), np.flatnonzero(~np.isnan(x))[::3]
    lasso = {"inside": drawn[left[drawn]].tolist(), "outside": drawn[~left[drawn]].tolist(), "view": "tsne"}
    key = server.send("POST", "results/shop/lasso", lasso).json
    server.edit("shop", "correct", None, key, rows="listed", similar=False)
    assert (server.saved("shop").corrected == left).mean() > 0.9


def test_a_stale_failed_or_unsaved_edit_changes_nothing(server, monkeypatch):
    old = server.get("results/shop/state")["revision"]
    server.saved("shop").merge(0, 1).save_edits(server.home / "shop")  # as a script or a command would
    assert server.edit("shop", "drop", old, group=0).status == 409
    assert server.send("GET", "results/shop/comments", topic=0, revision=old).status == 409
    state = server.get("results/shop/state")
    assert [edit["action"] for edit in state["edits"]] == ["merge"]
    assert "already a group" in server.edit("shop", "add", name=state["topics"][0]["name"]).json["error"]
    assert server.edit("shop", "rename", group=0).status == 400

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("moim.codebook.codebook.write_archive", full)
    assert "No space left" in server.edit("shop", "correct", rows=[0], topics=[5]).json["error"]
    assert server.get("results/shop/state") == state and not server.saved("shop").corrected.any()


def test_downloads_have_the_last_edit_even_if_the_folders_files_are_in_use(server):
    (server.home / "shop/rows.csv").write_text("changed in Excel")
    for name in ("One", "=Two"):
        server.edit("shop", "rename", group=0, name=name)
        assert name.encode() in server.get("results/shop/files/report.html")
    assert b"=Two" in server.get("results/shop/report") and b"'=Two" in server.get("results/shop/files/rows.csv")
    for file in ("brief", "rows", "mentions", "codebook"):
        sheets = pl.read_excel(
            io.BytesIO(server.get(f"results/shop/files/{file}.xlsx")), sheet_id=0, infer_schema_length=0
        )
        assert any("=Two" in row for sheet in sheets.values() for row in sheet.rows())
    assert server.get("results/shop/folder") | {"path": ""} == {"path": "", "behind": True, "changed": ["rows.csv"]}


def test_edits_outlive_a_killed_server_and_ctrl_c_updates_the_folder(home, connect, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for stop, name in [(signal.SIGKILL, "Before"), (signal.SIGINT, "After")]:
        command = [sys.executable, "-m", "moim", "open", home / "shop", "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                url = process.stdout.readline().split()[-1]
                assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/results/shop/", url)
                server = connect(url.removesuffix("results/shop/"), home)
                assert server.send("GET", "results/table/state").status == 404  # a neighbour that it was not given
                assert server.edit("shop", "add", name=name, rows=[len(name)]).status == 200
            finally:
                process.send_signal(stop)
                process.communicate()
    assert process.returncode == 0 and not list(tmp_path.glob("moim-workbench-*"))
    assert pl.read_csv(home / "shop/rows.csv")["group_name"][5:7].to_list() == ["After", "Before"]


def test_a_run_that_has_begun_to_write_is_not_cancelled_halfway(server):
    server.edit("table", "rename", group=0, name="Mine")
    server.bench.job = job = Job("learn", server.home / "table", lang="en")
    assert "in progress" in server.edit("table", "undo").json["error"]
    while job.state == "running":
        time.sleep(0.01)
    assert server.send("DELETE", "job").json["state"] == "done"
    assert "Mine" in (server.home / "table/groups.csv").read_text("utf-8")
    assert not server.get("results/table/folder")["behind"]


def test_the_servers_model_reads_comments_and_spares_tables(server, comments):
    server.bench.model = "none"
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), ["height", "width", "depth"])
    for name, frame, model in (("said", comments[:150], "none"), ("sizes", table, None)):
        put(server, f"{name}.csv", frame.write_csv().encode())
        assert server.send("POST", "job", {"batch": 1, "files": [f"{name}.csv"]}).status == 200
        while server.bench.job.active:
            time.sleep(0.05)
        assert server.saved(name).summary["settings"].get("model") == model


def test_where_results_live(home, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Shelf.of(None).new_folder(Path("3월.xlsx")) == tmp_path / "moim" / "3월" and not Shelf.of(None).listing()
    assert Shelf.of(home).new_folder(Path("shop.csv")) == home / "shop (2)"
    assert main(["open", str(home / "shop/rows.csv")]) == 2 and "is not a folder" in capsys.readouterr().err


def test_both_languages_have_every_word_and_translate_what_the_code_says():
    en, ko, package = strings("en"), strings("ko"), Path(moim.__file__).parent
    for part in ("page", "table"):
        blanks = [
            {key: set(re.findall(r"\{\w+\}", str(text))) for key, text in each[part].items()} for each in (en, ko)
        ]
        assert blanks[0] == blanks[1]
    pages = "".join(
        path.read_text("utf-8") for kind in ("js", "html") for path in package.glob(f"workbench/*/*.{kind}")
    )
    assert {*re.findall(r'say\("(\w+)"', pages), *re.findall(r"\bw\.(\w+)", pages)} <= en["page"].keys()
    trees = (ast.parse(path.read_text("utf-8")) for path in package.rglob("*.py"))
    said = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    pieces = {piece.strip(" .,:;·") for form in ko["messages"] for piece in re.split(r"\{\w+\}|(?<=\.) ", form)}
    assert [piece for piece in pieces if piece not in said] == []
