import datetime as dt
import json
import os
import signal
from functools import partial

import numpy as np
import polars as pl
import psutil
import pytest
from sklearn.metrics import adjusted_rand_score

import moim
from moim.core.errors import MoimError
from moim.core.progress import listening
from moim.pipeline import partitions, tasks
from moim.pipeline.api import analyze_folder, assign_folder
from moim.pipeline.runners import connected

SIZES = [14_000, 9_000, 6_880, 120]


def make_rows(sizes, seed=0):
    """Sorted by group."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = 14 * np.eye(6)[truth] + rng.normal(size=(len(truth), 6))
    day = pl.Series(rng.integers(20_454, 20_454 + 90, len(truth))).cast(pl.Date)
    return pl.DataFrame(X, list("abcdex")).with_columns(n=np.arange(len(truth)), truth=truth, day=day)


def write_files(frame, folder, rows=2_700):
    folder.mkdir(parents=True)
    for number, part in enumerate(frame.iter_slices(rows)):
        part.write_parquet(folder / f"part-{number}.parquet")
    return folder


def rows_of(output):
    return pl.read_parquet(output / "rows")


@pytest.fixture(scope="module", autouse=True)
def small():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitions, "PARTITION_ROWS", 2_500)
        patch.setattr("moim.pipeline.folder.DRIVER_ROWS", 600)
        yield


@pytest.fixture(scope="module")
def streamed(small, tmp_path_factory):
    root = tmp_path_factory.mktemp("streamed")
    folder = write_files(make_rows(SIZES), root / "in")
    return folder, root / "out", analyze_folder(folder, root / "out", label="truth")


def test_every_row_comes_out_in_order_and_the_rare_group_is_found(streamed):
    _, output, result = streamed
    rows, given = rows_of(output), make_rows(SIZES)
    assert rows.select(given.columns).equals(given) and "moim_x" in rows
    assert rows["group"].equals(rows["truth"])
    assert result.groups["size"].to_list() == SIZES and len(result.labels) < 1_000
    assert rows.unique("group").sort("group")["group_name"].equals(result.groups["name"])
    assert {path.name for path in output.iterdir()} == {
        "rows",
        "brief.xlsx",
        "groups.parquet",
        "report.html",
        "summary.json",
        "model.moim",
        "rows.moim",
    }


def test_statistics_and_trends_count_all_rows(streamed):
    _, output, result = streamed
    rows = rows_of(output)
    assert result.model.coder.roles.features == tuple("abcdex")
    encoder = result.model.coder.encoder
    centred = encoder.transform(rows)[:, : np.count_nonzero(encoder.weight)]  # the rest are the far values of noise
    assert np.abs(centred.astype(float).mean(axis=0)).max() < 1e-4
    shares = json.loads((output / "summary.json").read_bytes())["groups"][0]["shares"]
    week = rows.filter(pl.col("day").dt.truncate("1w") == dt.date(2026, 1, 5))
    assert shares["2026-01-05"] == pytest.approx((week["group"] == 0).mean())


def test_assigning_a_folder_equals_assigning_in_memory(streamed, tmp_path):
    fresh = make_rows([1_400, 900, 700, 12, 500], seed=1)
    model = moim.load(streamed[1]).rename({0: "first"}).merge(1, 2)
    result = assign_folder(model, write_files(fresh, tmp_path / "in"), tmp_path / "out")
    rows = rows_of(tmp_path / "out")
    assert rows.drop("new_theme").equals(model.assign(fresh).rows.drop("new_theme"))
    assert adjusted_rand_score(rows["truth"] == 4, rows["new_theme"].is_not_null()) > 0.95
    assert result.groups["size"].sum() == fresh.height


def test_a_changed_unit_is_named_for_a_folder_as_for_a_frame(streamed, tmp_path):
    fresh, model = make_rows([1_400, 900, 700], seed=1).with_columns(pl.col("a") * 1000), moim.load(streamed[1])
    for result in (model.assign(fresh), assign_folder(model, write_files(fresh, tmp_path / "in"), tmp_path / "out")):
        assert "'a'" in result.summary["notes"][0] and result.summary["new_themes"] == []
    assert result.summary["n_outliers"] == rows_of(tmp_path / "out")["outlier"].sum()


def test_a_folders_result_opens_with_the_counts_of_all_rows(streamed):
    opened = moim.open(streamed[1])
    assert opened.summary == streamed[2].summary
    assert opened.merge(0, 1).groups["size"].to_list() == [SIZES[0] + SIZES[1], *SIZES[2:]]


def test_the_sample_is_fair_when_files_repeat_one_another(streamed, tmp_path):
    folder = write_files(pl.concat([make_rows([1_000, 1_000])] * 5), tmp_path / "in", 2_000)
    result = assign_folder(moim.load(streamed[1]), folder, tmp_path / "out")
    assert result.rows["n"].n_unique() > 400


def test_comments(tmp_path):
    rng = np.random.default_rng(0)
    subjects = [
        ["parcel", "courier", "late", "delivery", "tracking"],
        ["refund", "card", "charged", "twice", "invoice"],
    ]
    texts = [" ".join(rng.choice(subjects[i % 2], 4)) for i in range(900)] + [None, ""]
    result = analyze_folder(
        write_files(pl.DataFrame({"text": texts}), tmp_path / "in"), tmp_path / "out", model="none", n_groups=2
    )
    rows = rows_of(tmp_path / "out")
    assert adjusted_rand_score(rows["group"][:900], np.arange(900) % 2) == 1
    assert rows["group"][900:].to_list() == [-1, -1]
    assert rows.equals(result.model.assign(texts).rows.drop("new_theme"))
    assert pl.read_parquet(tmp_path / "out/mentions").equals(result.model.assign(texts).mentions.drop("new_theme"))


def test_a_rerun_reuses_partitions_only_if_nothing_changed(streamed, tmp_path, monkeypatch):
    model, folder = moim.load(streamed[1]), write_files(make_rows([300, 200]), tmp_path / "in", 100)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 100)

    def interrupted(partition, code=tasks.code, **arguments):
        if partition.number == 3:
            raise KeyboardInterrupt
        return code(partition, **arguments)

    def rerun(change):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(tasks, "code", interrupted)
            assign_folder(model, folder, tmp_path / "out")
        change()
        said = []
        with listening(lambda _, message: said.append(message)):
            assign_folder(model, folder, tmp_path / "out")
        return any("Reused 3 of 5" in message for message in said), rows_of(tmp_path / "out")["group"].to_list()

    assert rerun(lambda: None) == (True, [0] * 300 + [1] * 200)
    assert rerun(lambda: make_rows([0, 0, 100]).write_parquet(folder / "part-0.parquet"))[1][:101] == [2] * 100 + [0]
    # What is kept are leaves, which an edit does not change and another recogniser does.
    assert rerun(lambda: model.merge(0, 2)) == (True, [0] * 300 + [1] * 200)
    assert not rerun(lambda: np.negative(points := model.coder.recogniser.coordinates, out=points))[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path, rows: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path, rows: path.write_bytes(b"PAR1" + bytes(300) + path.read_bytes()[304:]), "damaged"),
        (lambda path, rows: rows.drop("b").write_parquet(path), "lacks column 'b'"),
        (lambda path, rows: rows.with_columns(b=pl.lit("x")).write_parquet(path), "but Float64"),
    ],
)
def test_a_bad_file_is_named(tmp_path, spoil, cause):
    rows = make_rows([300])
    spoil(write_files(rows, tmp_path / "in", 100) / "part-1.parquet", rows)
    with pytest.raises(MoimError, match=rf"part-1\.parquet .*{cause}"):
        analyze_folder(tmp_path / "in", tmp_path / "out")


def test_files_may_differ_in_order_and_width_and_lie_in_keyed_folders(tmp_path):
    write_files(pl.DataFrame({"a": [1], "b": [None]}), tmp_path / "month=9")
    write_files(pl.DataFrame({"b": ["x"], "a": [2.5]}), tmp_path / "month=10")
    (tmp_path / "_SUCCESS").touch()
    (partition,) = partitions.partitions_of(tmp_path, tmp_path / "out")
    assert partition.read().rows() == [(1.0, None, "9"), (2.5, "x", "10")]


def test_an_earlier_runs_rows_are_not_overwritten_as_input(streamed):
    with pytest.raises(MoimError, match="overwrite the input"):
        analyze_folder(streamed[1] / "rows", streamed[1])


def test_a_strangers_rows_folder_is_not_replaced(streamed, tmp_path):
    write_files(make_rows([3]), tmp_path / "rows")
    with pytest.raises(MoimError, match="did not write"):
        analyze_folder(streamed[0], tmp_path)


def test_a_sample_is_not_written_as_if_it_were_all_rows(streamed, tmp_path):
    with pytest.raises(MoimError, match="sample"):
        streamed[2].write(tmp_path)


def test_dask_gives_the_same_output_though_a_worker_is_killed(streamed, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    victim = tmp_path / "victim"

    def fatal(task, partition, **arguments):
        """Dies after writing its partition and before answering, the worst moment."""
        answer = task(partition, **arguments)
        if partition.number == 5 and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return answer

    monkeypatch.setattr(tasks, "code", partial(fatal, tasks.code))
    environment = dict(os.environ)
    with connected("local") as client:
        assert os.environ == environment
        processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
        listeners = {c.laddr.ip for process in processes for c in process.net_connections() if c.status == "LISTEN"}
        analyze_folder(streamed[0], tmp_path / "out", scheduler=client, label="truth")
    assert listeners == {"127.0.0.1"} and os.environ == environment
    assert int(victim.read_text()) != os.getpid()
    assert rows_of(tmp_path / "out").equals(rows_of(streamed[1]))
