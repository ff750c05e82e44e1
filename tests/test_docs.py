"""Runs the manual: each page's ```python blocks, in order, in a folder that holds the files they name.

A sample that cannot run here, such as one that joins a cluster, is fenced ```py instead.
"""

import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
SAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def sample_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    demo = pl.read_csv((files("moim.cli") / "demo_data/model_written_comments.csv").read_bytes())
    comments = demo.select(comment="의견", rating="평점", date="작성일")
    comments.filter(pl.col("date") < "2026-06").write_csv("reviews.csv")
    comments.filter(pl.col("date") >= "2026-06").write_csv("next_month.csv")

    rng, kind = np.random.default_rng(0), np.arange(300) % 3
    customers = {
        "customer_id": [f"C{i:05}" for i in range(300)],
        "age": rng.normal(np.array([25, 42, 63])[kind], 4).round(),
        "visits": rng.poisson(np.array([30, 4, 12])[kind]),
        "spend": rng.lognormal(np.array([3, 5.5, 4])[kind], 0.3).round(2),
        "region": rng.choice(["north", "south", "east"], 300),
        "plan": np.array(["free", "premium", "basic"])[kind],
    }
    pl.DataFrame(customers).write_csv("customers.csv")


@pytest.mark.parametrize("page", [p for p in PAGES if SAMPLE.search(p.read_text("utf-8"))], ids=lambda page: page.name)
def test_samples_run(page, sample_files):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for sample in SAMPLE.finditer(text):
        # Blank lines in front make a traceback point at the page's own line.
        exec(compile("\n" * text.count("\n", 0, sample.start(1)) + sample[1], str(page), "exec"), namespace)


def test_links_lead_to_files_that_exist():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
