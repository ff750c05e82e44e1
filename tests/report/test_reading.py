"""What a new reader tries first, in Chromium: levels, filters, downloads, paper, a phone and both languages."""

import csv
import re
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import moim
from moim.describe.crosstabs import crosstab
from moim.describe.facts import Membership

HANGUL = "[가-힣]+"
# Names of programs, methods and formats, which are the same in Korean.
SYMBOLS = {"moim", "SNE", "PCA", "ARI", "AMI", "CSV", "DBSCAN", "csv"}
# All the text of every level, closed or open, and what is only read aloud. Commands and options are code.
ALL_TEXT = """() => {
  const body = document.body.cloneNode(true);
  for (const node of body.querySelectorAll("script, noscript, pre, code")) node.remove();
  const texts = [], walker = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) texts.push(walker.currentNode.data);
  for (const node of body.querySelectorAll("*")) texts.push(node.title, node.ariaLabel, node.placeholder, node.alt);
  return texts.join(" ");
}"""
PAST_THE_EDGE = """(nodes) => nodes.filter((node) => node.getBoundingClientRect().right > innerWidth).length"""


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))")


def page_of(result, lang, tmp_path):
    return result.report(tmp_path / "made.html", lang=lang).read_text("utf-8")


def foreign_words(page, pattern, own):
    """Words on the page, with some rows listed, that are not in the user's `own` text. Names may be cut short."""
    page.click(".ranking button:visible >> nth=0")
    return {word for word in re.findall(pattern, page.evaluate(ALL_TEXT)) if word not in own and word not in SYMBOLS}


@pytest.fixture(scope="module")
def tables(customers, tmp_path_factory):
    """By language: a table under a title, with a blank row, a total and a column of noise; and its result."""
    english = customers(150).drop("customer_id")
    english = english.with_columns(joined=pl.Series([date(2025, 1, 1) + timedelta(i * 7 % 360) for i in range(150)]))
    korean = english.rename(dict(zip(english.columns, ["나이", "방문", "지출", "지역", "유형", "가입일"], strict=True)))
    made = {}
    for lang, frame, title in [("en", english, "Customers"), ("ko", korean, "고객")]:
        lines = frame.write_csv().splitlines()
        lines = [title, "", *lines[:11], ",,,,,", *lines[11:], "Total,1,1,,,"]
        (path := tmp_path_factory.mktemp(lang) / f"{title}.csv").write_text("\n".join(lines), "utf-8")
        made[lang] = path, moim.analyze(path, label=frame.columns[4], period="quarter", by=frame.columns[5])
    return made


def test_everything_follows_the_level(open_report, fitted, tmp_path):
    result = fitted("korean")
    coarse, page = result.at("coarse"), open_report(page_of(result, "en", tmp_path))
    parents = result.model.parents()
    parent = max(parents, key=parents.count)
    parts = result.groups.filter(np.array(parents) == parent).sort("size", descending=True)["name"]
    name = coarse.groups["name"][parent].removesuffix(" 등")
    assert parts[0].split(" · ")[0] in name

    page.click(f".ranking button:visible:has(.name:text-is('{parts[-1]}'))")
    before = page.inner_text(".members:visible")
    page.click("#levels >> text=Coarse")
    assert f"shown as {coarse.groups.height} topics" in page.inner_text(".headline:visible")
    assert page.inner_text("#rows h2").startswith(name)
    assert page.inner_text(".members:visible") != before
    lines = [line.split("\t") for line in page.locator(".members:visible tr").all_inner_texts()[1:]]
    assert lines[0][:3] == ["Consensus", str(coarse.groups.height), f"{coarse.scoreboard['silhouette'][0]:.2f}"]
    votes = result.run.fit.diagnostics.votes
    cut = coarse.model.grouping.of_leaf[votes.leaf]
    assert sorted(line[3] for line in lines[1:]) == sorted(f"{adjusted_rand_score(cut, v):.2f}" for v in votes.labels)

    page.click("#levels >> text=Recommended")
    assert page.inner_text("#rows h2").startswith(parts[-1])


def test_search_legend_dates_and_evidence(open_report, make_data):
    data = make_data()
    cells = data.rows.cells.with_columns(pl.col("작성일").replace(date(2026, 1, 1), date(2019, 5, 6)))
    page = open_report(replace(data, rows=replace(data.rows, cells=cells)))
    page.fill("#search", "전화")  # a value of another column
    assert page.inner_text("#found a") == "No comments match"
    page.keyboard.press("Escape")

    page.click(".ranking button[data-group='4']:visible")
    page.select_option("#colour", label="평점")
    counts = cells.filter(data.main.labels == 4)["평점"].value_counts().sort("평점")["count"].to_list()
    assert page.locator("#legend .dotted small").all_inner_texts() == list(map(str, counts))
    page.click("#legend button >> nth=1")
    assert page.inner_text("#rows h2") == f"쿠폰 적용 · 2 {counts[1]} comments"

    page.select_option("#colour", label="작성일")
    assert page.inner_text("#legend .scale").split() == ["2019-05-06", "2026-03-31"]
    assert page.inner_text("#rows h2") == "쿠폰 적용 100 comments"

    assert page.locator("#chance b").all_inner_texts() == ["3 × chance", "1 × chance"]
    assert page.locator("#chance .ticks span").all_inner_texts() == ["0", "2×", "4×"]
    bar, mark = (page.locator(f"#chance .bar {part}").first.bounding_box() for part in "iu")
    assert mark["x"] - bar["x"] == pytest.approx(bar["width"] / 3, abs=2)
    scores = ["Score (1 is the best)", "1", "0.5", "0", "0.30", "2", "0.40", "3", "0.70", "6", "Number of topics"]
    assert page.locator("#why-k :is(.axis, .y span, b, small):visible").all_inner_texts() == scores
    assert page.locator("#variance .y span").all_inner_texts() == ["50%", "25%", "0%"]


def test_downloads_carry_the_files_own_row_numbers(open_report, tables, tmp_path):
    path, result = tables["en"]
    folder = result.write(tmp_path / "out")
    lines = path.read_text("utf-8").splitlines()
    (later := tmp_path / "later.csv").write_text("\n".join([lines[2], lines[3], lines[4].replace("2025", "2026")]))
    moim.append(folder, later)  # its first row is there already
    page = open_report((folder / "report.html").read_text("utf-8"))
    page.fill("#search", "202")
    with page.expect_download() as download:
        page.click("#download")
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["file"], int(row["row"])) for row in rows] == [
        *(("Customers.csv", number) for number in (*range(4, 14), *range(15, 155))),
        ("later.csv", 3),
    ]
    assert all(lines[int(row["row"]) - 1].endswith(f"{row['kind']},{row['joined']}") for row in rows[:-1])
    assert page.inner_text("#rows td.n >> nth=0") == "Customers.csv · 4"


def test_paper_and_a_phone_lose_nothing_unsaid(open_report, make_data):
    data = make_data(n=720, k=36)
    more = {f"a rather long question {j}": np.arange(720) * 1234.5 for j in range(20)}
    stores = pl.Series("store", [f"a_store_with_a_long_name_{i % 12}" for i in range(720)])
    members = Membership(np.arange(720), data.main.labels, 36, np.arange(720))
    level = replace(data.main, crosstabs=[crosstab(stores, members, np.zeros(720), tested=np.ones(36, bool))])
    rows = replace(data.rows, cells=data.rows.cells.hstack(pl.DataFrame(more)))
    page = open_report(replace(data, rows=rows, levels=[level]))
    page.fill("#search", "문의")

    page.set_viewport_size({"width": 390, "height": 800})
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    hides = "(box) => [box.scrollWidth > box.clientWidth + 1, box.previousElementSibling.checkVisibility()]"
    boxes = [box.evaluate(hides) for box in page.locator(".scroll:visible").all()]
    assert all(hidden == cued for hidden, cued in boxes) and sum(hidden for hidden, _ in boxes) >= 3
    assert page.locator(".heat:visible text").first.bounding_box()["height"] >= 11

    on_screen = page.evaluate("document.querySelector('canvas').width")
    page.evaluate("addEventListener('beforeprint', () => (window.printed = document.querySelector('canvas').width))")
    page.pdf(page_ranges="1")
    settle(page)
    assert page.evaluate("[window.printed, document.querySelector('canvas').width]") == [3 * 680, on_screen]

    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    assert page.locator("#rows tbody tr >> nth=0 >> td:visible").count() == 24 + 3
    assert page.locator("td, .heat").evaluate_all(PAST_THE_EDGE) == 0
    assert page.inner_text("#listed:visible") == "The first 50 of 720 are listed; the download has all."
    last, board = page.locator(".ranking li:visible >> nth=35"), page.locator(".ranking").bounding_box()
    assert last.bounding_box()["y"] < board["y"] + board["height"] and last.evaluate_all(PAST_THE_EDGE) == 0


def test_noise_recommends_nothing(open_report, make_data):
    data = make_data()
    page = open_report(replace(data, evidence=replace(data.evidence, verdict="none")))
    settle(page)
    assert not re.search("Recommended|What sets it apart|Stable", page.evaluate(ALL_TEXT))
    dots = "(nodes) => nodes.map((node) => getComputedStyle(node, '::before').backgroundColor)"
    assert len(set(page.locator("#groups .dotted, #nesting .dotted").evaluate_all(dots))) == 1
    assert page.locator("#names button:visible").count() == page.locator("#why-k .chosen").count() == 0
    page.select_option("#colour", "group")
    settle(page)
    assert page.locator("#names button:visible").count() == 6


def test_a_tables_page_is_in_one_language(open_report, tables, tmp_path):
    for lang, pattern, (path, result) in [("ko", "[A-Za-z]{2,}", tables["en"]), ("en", HANGUL, tables["ko"])]:
        page = open_report(page_of(result, lang, tmp_path))
        assert foreign_words(page, pattern, path.read_text("utf-8")) == set()
        assert len(page.locator(".notes li").all_inner_texts()) >= 3
        text = page.inner_text("body")
        assert all(word in text for word in {"ko": ["2025년 4분기", "age 높음"], "en": ["2025 Q4", "High 나이"]}[lang])


def test_a_page_of_comments_is_in_one_language(open_report, fitted, english, comments, tmp_path):
    page = open_report(page_of(fitted("english").drop(0), "ko", tmp_path))
    assert foreign_words(page, "[A-Za-z]{2,}", " ".join(["text", *english])) == set()

    result = fitted("korean").drop(2)
    page = open_report(page_of(result, "en", tmp_path))
    names = {name.strip() for name in page.locator(".ranking .name").all_text_contents()}
    assert "other" in names and "기타" in result.groups["name"]
    assert not [name for name in names if re.search(r"^기타| 등$", name)]
    # Names and keywords are the comments' words, though in their dictionary forms.
    own = " ".join([comments.write_csv(), *names, *page.locator(".keywords li").all_text_contents()])
    assert foreign_words(page, HANGUL, own) == set()
