from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from moim.describe.facts import CategoryTrait, NumberTrait, Rating, Shift, Trend
from moim.report import data as d
from moim.report.html import render

NAMES = ["배송 지연", "환불 요청", "앱 로그인 오류", "포장 파손", "쿠폰 적용", "상담원 연결"]


def level(key, labels, names, parents, tag):
    periods = ["2026-01", "2026-02", "2026-03"]
    groups = [
        d.Group(
            name + tag,
            int((labels == g).sum()),
            stability=0.95 - 0.5 * g / len(names),
            parent=parents[g],
            keywords=[(word + tag, 1 / (i + 1)) for i, word in enumerate(name.split())],
            traits=[CategoryTrait("채널" + tag, "앱" + tag, 0.7, 0.4), NumberTrait("평점", (1, 2, 3), (2, 3, 5))],
            ratings=[Rating("평점" + tag, 2.1, 3.0, 18, 500, -0.1 * g, 0.15)],
            trend=Trend(
                "month", periods, [20, 24, 60], [200] * 3, range(3), Shift("2026-03", 0.11, 0.3) if g == 1 else None
            ),
            typical=np.flatnonzero(labels == g)[:3].tolist(),
            borderline=np.flatnonzero(labels == g)[3:5].tolist(),
        )
        for g, name in enumerate(names)
    ]
    board = [
        d.Score("consensus", len(names), 0.5, ari=0.9, ami=0.9),
        d.Score("k-means" + tag, 5, 0.4, 0.8, 0.3, 0.7, 0.8),
    ]
    return d.Level(key, groups, labels, np.eye(len(names)) * 0.8 + 0.1, scoreboard=board)


def build(n=600, k=6, tag="", **changes):
    """The report of `n` comments in `k` round groups, with `tag` appended to every string that a user supplies."""
    rng = np.random.default_rng(0)
    labels = np.arange(n) % k
    names = [NAMES[g % 6] + (f" {g}" if g >= 6 else "") for g in range(k)]
    points = rng.normal(size=(n, 2)) + 9 * np.c_[labels % int(k**0.5 + 1), labels // int(k**0.5 + 1)]
    cells = pl.DataFrame(
        {
            "의견" + tag: [f"{names[g]} 문의 no{i}.{tag}" for i, g in enumerate(labels)],
            "채널" + tag: [channel + tag for channel in rng.choice(["앱", "웹", "전화"], n)],
            "평점": rng.integers(1, 6, n).astype(float),
            "작성일": [date(2026, 1, 1) + timedelta(i % 90) for i in range(n)],
        }
    )
    rows = d.Rows(cells, points, rng.random(n), np.arange(n) % 50 == 7, points[:, ::-1], "의견" + tag, "채널" + tag)
    scores, loadings = {2: 0.3, 3: 0.4, 6: 0.7}, {"평점" + tag: (0.7, -0.2)}
    coarse = level("coarse", labels // 3, names[::3], [None] * k, tag)
    data = d.ReportData(
        f"reviews{tag}.csv",
        n,
        0,
        int(rows.outliers.sum()),
        rows,
        [coarse, level("recommended", labels, names, [g // 3 for g in range(k)], tag)],
        evidence=d.Evidence("clear", 4.5, 1.5, scores, False, (0.5, 0.3, 0.1), loadings),
        columns=[d.Treatment("의견" + tag, "text", "text"), d.Treatment("번호" + tag, "id", "unused")],
        settings={"text": "의견" + tag, "n_groups": None},
        command=f"moim analyze reviews{tag}.csv",
        notes=["A note." + tag],
    )
    return replace(data, **changes)


def build_assigned(before, n=600, n_rows_before=600):
    """An assign run of six equal groups whose earlier shares were `before`; None makes a new theme."""
    data = build(n)
    groups = [
        replace(group, parent=None, stability=None, share_before=share, new=share is None)
        for group, share in zip(data.main.groups, before, strict=True)
    ]
    levels = [d.Level("recommended", groups, data.main.labels)]
    return replace(data, levels=levels, evidence=None, n_rows_before=n_rows_before)


@pytest.fixture
def make_data():
    return build


@pytest.fixture
def make_assigned():
    return build_assigned


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report offline and without WebGL. The test fails on any request, dialog, or message in the console."""
    path, faults = tmp_path / "report.html", []
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 800})
    context.set_default_timeout(60_000)
    page = context.new_page()
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(str(fault)))

    def show(data):
        path.write_text(data if isinstance(data, str) else render(data), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    context.close()
    assert not faults
