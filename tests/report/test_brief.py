"""Every figure of the first screen and the workbook, worked out again from `mentions` and `rows`."""

import datetime as dt
import html
import re
import shlex
import shutil
import subprocess
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import moim
from moim.cli import main
from moim.report.words import percent
from moim.report.workbook import write_workbook

CLAUSES = {
    "배송": (["배송이 빨라서 좋아요", "배송이 정말 빠르네요"], ["배송이 너무 늦어요", "배송이 늦어서 짜증나요"]),
    "가격": (["가격이 저렴해서 좋아요", "가격이 착해서 만족해요"], ["가격이 너무 비싸요", "가격이 비싸서 별로예요"]),
    "직원": (["직원이 친절해요", "직원이 친절해서 좋았어요"], ["직원이 불친절해요", "직원이 무례해서 최악이에요"]),
    "포장": (["포장이 꼼꼼해서 좋아요", "포장이 깔끔해요"], ["포장이 찢어져서 별로예요", "포장이 엉망이에요"]),
    "맛": (["맛이 훌륭해요", "맛이 정말 좋아요"], ["맛이 별로예요", "맛이 너무 없어요"]),
    "주차": (["주차가 편해요", "주차장이 넓어서 좋아요"], ["주차가 불편해요", "주차장이 좁아서 힘들어요"]),
}


def make_reviews(n=900):
    """Model-written. Delivery is worse from May and costs stars, and one store is known for its parking."""
    rng, rows = np.random.default_rng(0), []
    for i in range(n):
        day = dt.date(2026, 1, 1) + dt.timedelta(i * 181 // n)
        store = rng.choice(["강남", "=분당", "신촌", None], p=[0.5, 0.43, 0.02, 0.05])
        weights = np.array([5 if day.month > 4 else 1, 1, 1, 1, 2, 3 if store == "강남" else 0.3])
        topics = rng.choice(list(CLAUSES), rng.integers(1, 4), replace=False, p=weights / weights.sum())
        bad = [rng.random() < (0.9 if topic == "배송" else 0.3) for topic in topics]
        clauses = [rng.choice(CLAUSES[topic][int(b)]) for topic, b in zip(topics, bad, strict=True)]
        stars = int(np.clip(5 - 2 * sum(bad) - rng.integers(2), 1, 5)) if rng.random() < 0.7 else None
        rows.append((day, store, stars, ". ".join(clauses) + ". 010-9876-5432" * (i % 3 == 0) if i != 5 else ""))
    return pl.DataFrame(rows, ["작성일", "매장", "별점", "의견"], orient="row")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    result = moim.analyze(make_reviews(), by="매장", period="month")
    folder = result.write(tmp_path_factory.mktemp("brief"), lang="en")
    rows = pd.DataFrame(result.rows.to_dicts()).query("의견 != ''")
    rows["month"] = [f"{day:%Y-%m}" for day in rows["작성일"]]
    return result, folder, rows, pd.DataFrame(result.mentions.to_dicts())


def having(written, name, tone=None):
    """Whether each row mentions the topic."""
    rows, mentions = written[2:]
    return rows.index.isin(mentions.row[(mentions.group_name == name) & ((mentions.tone == tone) | (tone is None))])


def impact(written, name):
    stars, inside = written[2]["별점"], having(written, name)
    n, a, b = stars.count(), stars[inside].dropna(), stars[~inside].dropna()
    share, gap = len(a) / n, a.mean() - b.mean()
    margin = 1.96 * np.sqrt(share**2 * (a.sem() ** 2 + b.sem() ** 2) + gap**2 * share * (1 - share) / n)
    return stars.mean() - b.mean(), margin, len(a)


def tables(sheet):
    """The sheet's blocks of lines by title, each starting with its heads."""
    found, lines = {}, [list(line) for line in sheet.iter_rows(values_only=True)]
    for i, (first, *rest) in enumerate(lines[:-1]):
        if first and not any(rest) and any(lines[i + 1][1:]):
            rest = (j for j in range(i + 1, len(lines)) if not any(lines[j][1:]) and len(str(lines[j][0])) != 1)
            found[first] = lines[i + 1 : next(rest, len(lines))]
    return found


def test_the_groups_and_the_crosstab_follow_from_the_mentions(written):
    result, _, rows, _ = written
    for group in result.groups.iter_rows(named=True):
        expected = [having(written, group["name"], tone).sum() for tone in (None, "positive", "negative")]
        assert [group["mentions"], group["positive"], group["negative"]] == expected
        if group["mentions"]:
            value, margin, rated = impact(written, group["name"])
            assert (group["impact"], group["rated"]) == (pytest.approx(value), rated)
            assert rated < 30 or group["impact_margin"] == pytest.approx(margin, rel=0.05)
    table = result.crosstab("매장")
    for line in table.iter_rows(named=True):
        inside, own = having(written, line["name"]), rows["매장"].fillna("") == (line["value"] or "")
        assert (line["base"], line["count"], line["small_base"]) == (own.sum(), inside[own].sum(), own.sum() < 30)
        assert line["negative"] == having(written, line["name"], "negative")[own].sum()
        if line["mark"]:
            known = rows["매장"].notna()
            assert stats.fisher_exact(pd.crosstab(own[known], inside[known])).pvalue < 0.001
    assert table.filter(pl.col("name").str.contains("주차"), value="강남")["mark"][0] == "higher"
    assert moim.open(written[1]).crosstab("매장").equals(table)


def test_the_first_screen_follows_from_the_mentions(written, open_report):
    result, folder, rows, mentions = written
    page, n = open_report((folder / "report.html").read_text("utf-8")), len(rows)
    tops = {}
    for tone in ("negative", "positive"):
        items = page.locator(f".tone.{tone} details:visible").all()
        names = [item.locator("h3").inner_text() for item in items]
        counts = [having(written, name, tone).sum() for name in names]
        assert counts == sorted(counts, reverse=True)
        assert counts[0] == mentions[mentions.tone == tone].group_name.value_counts().max()
        tops[tone] = names[0], counts[0]
        for item, name, count in zip(items, names, counts, strict=True):
            assert item.locator(".count, b").all_inner_texts() == [f"{count} comments", percent(count / n)]
            lines = mentions[(mentions.group_name == name) & (mentions.tone == tone)]
            spans = {rows["의견"][line.row][line.start : line.end] for line in lines.itertuples()}
            assert len(marked := set(item.locator("mark").all_text_contents())) == 3
            assert marked <= {span.replace("010-9876-5432", "***-****-****") for span in spans}
    (late, count), liked = tops["negative"], tops["positive"][0]
    assert page.inner_text("h1:visible") == f"The top complaint is “{late}”, and the top praise is “{liked}”."
    assert ("배송" in late, "맛" in liked) == (True, True)

    for item in page.locator(".impacts li:visible").all():
        value, margin, rated = impact(written, item.locator("a").inner_text())
        shown = list(
            map(float, re.findall(r"-?[\d.]+", " ".join(item.locator("small, b").all_inner_texts()).replace("−", "-")))
        )
        assert shown == pytest.approx([rated, value, margin], abs=0.007)
    assert (
        page.inner_text(".impacts h2 small:visible")
        == f"mean {rows['별점'].mean():.2f} of {rows['별점'].count()} rated"
    )

    def around(name, since):
        sides = [
            rows[(rows.month >= since) == after].assign(own=having(written, name)[(rows.month >= since) == after])
            for after in (False, True)
        ]
        return [percent(side.own.mean()) for side in sides] + [f"{side['별점'][side.own].mean():.1f}" for side in sides]

    for item in page.locator(".changing li:visible").all():
        since = re.search(r"since (\S+)", text := item.locator(".moved").inner_text())[1]
        assert text == "{} → {} · since {since} · 별점 {} → {}".format(
            *around(item.locator("a").inner_text(), since), since=since
        )

    value, _, rated = impact(written, late)
    parking = next(name for name in result.groups["name"] if "주차" in name)
    here, overall = having(written, parking)[rows["매장"] == "강남"].mean(), having(written, parking).mean()
    assert page.locator(".sentences li:visible").all_inner_texts() == [
        f"{count} comments, {percent(count / n)} of all, complain about “{late}”.",
        f"“{late}” pulls 별점 down the most: the mean of {rows['별점'].mean():.2f} would be {-value:.2f} higher "
        f"without its {rated} rated comments.",
        "“{}” has risen from {} of the comments to {} since 2026-05.".format(late, *around(late, "2026-05")[:2]),
        f"“{parking}” stands out where 매장 is 강남: {percent(here)} of those comments, "
        f"against {percent(overall)} of all.",
    ]
    summary = [line[0] for line in openpyxl.load_workbook(folder / "brief.xlsx")["Summary"].iter_rows(values_only=True)]
    assert summary[2:6] == page.locator(".sentences li:visible").all_inner_texts()

    lines = [line.locator("th, td").all_text_contents() for line in page.locator(".crosstab tr:visible").all()]
    stores = [head.split()[0] for head in lines[0][2:]]
    assert stores == ["강남", "=분당", "신촌", "(blank)"]
    for name, *cells in lines[1:]:
        inside = having(written, name)
        shares = [inside.mean(), *(inside[rows["매장"].fillna("(blank)") == store].mean() for store in stores)]
        assert [cell.rstrip("▲▼") for cell in cells] == list(map(percent, shares))


def test_the_workbook_follows_from_the_mentions(written):
    result, folder, rows, mentions = written
    book, n = openpyxl.load_workbook(folder / "brief.xlsx"), len(rows)
    summary = tables(book["Summary"])
    for title, tone in (("Top complaints", "negative"), ("Top praise", "positive"), ("Largest topics", None)):
        assert len(summary[title]) > 3
        for name, count, share, *_ in summary[title][1:]:
            assert (count, share) == (having(written, name, tone).sum(), pytest.approx(count / n))
    for name, *figures in summary["Impact on 별점"][1:]:
        assert figures[:3] == pytest.approx(impact(written, name), abs=0.002)
    for name, count, share, negative, positive, rated, mean, *rest in tables(book["Topics"])["Topics"][1:]:
        stars = rows["별점"][having(written, name)]
        assert [count, negative, positive] == [having(written, name, t).sum() for t in (None, "negative", "positive")]
        assert [share, rated, mean or np.nan] == pytest.approx([count / n, stars.count(), stars.mean()], nan_ok=True)
        assert rest[0] is None or rest[:2] == pytest.approx(impact(written, name)[:2], abs=0.002)

    compared = tables(book["Comparison 1"])
    stores = [rows["매장"].fillna("(blank)") == store for store in compared["Share"][0][2:]]
    stores.insert(0, rows["month"] > "")
    assert compared["Share"][1][1:] == [own.sum() for own in stores]
    for name, *shares in compared["Share"][2:]:
        assert shares == pytest.approx([having(written, name)[own].mean() for own in stores])
    for title, tone in (("Count", None), ("Complaints", "negative"), ("Praise", "positive")):
        for name, *counts in compared[title][1:]:
            assert counts == [having(written, name, tone)[own].sum() for own in stores]
    for j, own in enumerate(stores[1:], 2):
        counts = [having(written, line[j])[own].sum() for line in compared["Top five of each"][1:] if line[j]]
        assert counts == mentions[mentions.row.isin(rows.index[own])].group_name.value_counts().tolist()[:5]

    periods = tables(book["By period"])
    assert [line[0] for line in periods["Count"][1:]] == sorted(set(rows.month))
    for (month, base, *counts), (_, _, *shares) in zip(periods["Count"][1:], periods["Share"][1:], strict=True):
        own = rows.month == month
        assert [base, *counts] == [own.sum(), *(having(written, name)[own].sum() for name in periods["Count"][0][2:])]
        assert shares == pytest.approx(np.divide(counts, base))

    for name, tone, number, text in list(book["Quotes"].iter_rows(values_only=True))[1:]:
        assert number - 1 in rows.index[having(written, name, "negative" if tone == "Complaints" else "positive")]
        assert text == rows["의견"][number - 1].replace("010-9876-5432", "***-****-****")
    flags = pl.read_excel(folder / "brief.xlsx", sheet_name="0-1 by row")
    assert flags["Row"].to_list() == list(range(1, len(result.labels) + 1))
    for name in result.groups["name"]:
        column = flags["general comments" if name == "일반 의견" else name]
        assert np.flatnonzero(column).tolist() == rows.index[having(written, name)].tolist()
    assert {cell.data_type for sheet in book for line in sheet for cell in line} == {"s", "n"}


def test_a_tables_workbook_has_the_segments_side_by_side(fitted, tmp_path):
    result = fitted("table")
    rows, book = result.rows, openpyxl.load_workbook(result.write(tmp_path) / "brief.xlsx")
    heads, *lines = tables(book["Summary"])["Groups side by side"]
    parts = [rows, *(rows.filter(group_name=name) for name in heads[2:] if name)]
    figures = {line[0]: line[1 : len(parts) + 1] for line in lines}
    assert figures["Count"] == [part.height for part in parts]
    assert figures["age"] == pytest.approx([part["age"].median() for part in parts])
    assert figures["kind: student"] == pytest.approx([(part["kind"] == "student").mean() for part in parts])
    assert not any("customer_id" in name for name in figures)


@pytest.mark.parametrize("tag", ["{=1+1}", "<r><t>&</r>", "Summary!A1", " 010-9876-5432"])
def test_users_text_stays_masked_text_in_the_workbook(make_data, tmp_path, tag):
    data = make_data(tag=tag)
    groups = [replace(group, name=tag if i == 0 else group.name) for i, group in enumerate(data.main.groups)]
    write_workbook(replace(data, levels=[replace(data.main, groups=groups)]), path := tmp_path / "brief.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(path) for line in sheet for cell in line]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert tag.replace("010-9876-5432", "***-****-****").strip() in {str(cell.value).strip() for cell in cells}
    with zipfile.ZipFile(path) as parts:
        assert not any(b"9876-5432" in parts.read(name) for name in parts.namelist())


def test_libreoffice_opens_the_workbook_with_its_charts(written, tmp_path):
    if not (office := shutil.which("soffice")):
        pytest.skip("this test needs LibreOffice Calc's soffice on PATH")
    command = [office, f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to", "fods"]
    subprocess.run([*command, "--outdir", tmp_path, written[1] / "brief.xlsx"], check=True, timeout=300)
    opened = (tmp_path / "brief.fods").read_text("utf-8")
    assert sorted(re.findall(r'<chart:chart [^>]*chart:class="chart:(\w+)"', opened)) == ["bar"] * 5 + ["line"]
    assert 'chart:error-category="cell-range"' in opened
    assert 'office:value="900"' in opened.partition('table:name="0-1 by row"')[2]


def test_a_comparison_shows_no_column_that_is_left_out(written, customers):
    with pytest.raises(moim.MoimError, match="holds the comments"):
        written[0].crosstab("의견")
    people = customers().with_columns(email=pl.format("user{}@example.com", pl.int_range(pl.len()) % 3))
    for column, cause in (("email", "left out"), ("customer_id", "left out"), ("shop", "no column")):
        with pytest.raises(moim.MoimError, match=cause):
            moim.analyze(people, by=column)
    with pytest.raises(moim.MoimError, match="month, quarter"):
        moim.analyze(people, period="fortnight")


def test_the_printed_commands_repeat_the_run(english, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my data").mkdir()
    with pd.ExcelWriter("my data/a.xlsx") as book:
        pd.DataFrame({"other": [1, 2]}).to_excel(book, sheet_name="first", index=False)
        pd.DataFrame({"text": english, "shop": ["a", "b"] * 75}).to_excel(book, sheet_name="June", index=False)
    np.save("v.npy", np.random.default_rng(0).normal(size=(150, 8)) + 9 * np.eye(8)[np.arange(150) % 3])
    shared = ["my data/a.xlsx", "--sheet", "June", "--vectors", "v.npy", "--by", "shop", "--lang", "ko"]
    for folder, command in (("a-moim", ["analyze", *shared]), ("a-assigned", ["assign", "a-moim", *shared])):
        assert main(command) == 0
        page = (tmp_path / folder / "report.html").read_text("utf-8")
        printed = shlex.split(html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))
        assert main([*printed[1:], "-o", f"{folder}-again"]) == 0
        assert (tmp_path / f"{folder}-again/report.html").read_text("utf-8") == page


def test_a_folders_impacts_count_all_rows_and_its_comparisons_say_that_they_are_a_samples(
    customers, tmp_path, monkeypatch
):
    monkeypatch.setattr("moim.pipeline.folder.DRIVER_ROWS", 300)
    rows = customers(1200).with_columns(stars=(pl.col("age") // 15).replace(2, None))
    (tmp_path / "in").mkdir()
    for i, part in enumerate(rows.iter_slices(400)):
        part.write_parquet(tmp_path / f"in/{i}.parquet")
    result = moim.analyze_folder(tmp_path / "in", tmp_path / "out", rating="stars", label="kind", by="kind")
    rows = pl.read_parquet(tmp_path / "out/rows")
    for group, rated, value in result.groups.select("group", "rated", "impact").rows():
        assert rated == rows.filter(group=group)["stars"].count()
        assert value == pytest.approx(rows["stars"].mean() - rows.remove(group=group)["stars"].mean())
    assert result.crosstab("kind")["from_sample"].all()
    sampled = f"From a sample of {len(result.labels)} rows."
    assert sampled in (tmp_path / "out/report.html").read_text("utf-8")
    assert sampled in [line[0].value for line in openpyxl.load_workbook(tmp_path / "out/brief.xlsx")["Comparison 1"]]
    later = moim.load(tmp_path / "out").assign(rows.head(100)).groups
    assert later["rating_before"].to_list() == pytest.approx(result.groups["rating"].to_list())


def test_a_workbook_shows_the_first_values_of_a_long_comparison(written, tmp_path, monkeypatch):
    monkeypatch.setattr("moim.report.workbook._VALUES", 2)
    book = openpyxl.load_workbook(written[0].write(tmp_path / "out", lang="en") / "brief.xlsx")
    (sheet,) = (sheet for sheet in book if "매장" in str(sheet["A1"].value))
    assert sheet.max_column == 4
