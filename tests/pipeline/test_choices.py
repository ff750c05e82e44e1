import json

import polars as pl
import pytest

import moim
from moim.cli.commands import main
from moim.core.progress import listening
from moim.results.groups import report_data


@pytest.fixture
def months(tmp_path, customers, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a.csv", "b.csv"]):
        rows = customers(90, seed).with_columns(mark=pl.col("age") // 20).write_csv()
        (tmp_path / name).write_text(f"p,q,r,s,t,u,v\n{rows}")
    return tmp_path


def test_several_files_a_header_row_and_a_rating_go_through_both_commands(months):
    options = ["--rating", "mark", "--header-row", "2"]
    assert main(["analyze", "a.csv", "b.csv", *options, "-o", "fit"]) == 0
    fitted = moim.open("fit")
    assert report_data(fitted.run, fitted.model).command == " ".join(["moim analyze a.csv b.csv", *options])
    assert fitted.rows.height == 180 and "mark" not in fitted.run.roles.features
    assert sorted(fitted.groups["rating"].round()) == [1, 2, 3]
    assert main(["assign", "fit", "b.csv", "a.csv", "--header-row", "2", "-o", "next"]) == 0
    later = moim.open("next")
    assert "b.csv a.csv --header-row 2" in report_data(later.run, later.model).command
    assert json.loads((months / "next/summary.json").read_bytes())["n_rows"] == 180


def test_no_output_replaces_any_of_the_files(months, capsys):
    before = (months / "b.csv").rename(months / "rows.csv").read_bytes()
    assert main(["analyze", "a.csv", "rows.csv", "--header-row", "2", "-o", "."]) == 2
    assert "rows.csv" in capsys.readouterr().err and (months / "rows.csv").read_bytes() == before


def test_the_roles_are_said_before_the_work_starts(customers):
    said = []
    with listening(lambda kind, message: said.append((kind, " ".join(message.split())))):
        moim.analyze(customers(60), label="kind")
    assert said[:4] == [
        ("stage", "Reading the data"),
        ("decision", "Grouped by age, visits, spend, region"),
        ("decision", "Scored against kind"),
        ("decision", "Left out customer_id (identifier)"),
    ]
