"""The report as a reader uses it, in headless Chromium."""

import csv
import itertools
from dataclasses import replace

import numpy as np
import polars as pl

import moim
from moim.codebook.mentions import Mentions
from moim.report.assets import STATIC
from moim.report.html import notebook_html, page_values, render, templates

MARKUP = """</script><b class="planted">x</b><img class='planted' src=x><!-- $n {n}"""


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def picture(page):
    settle(page)
    return page.evaluate("document.querySelector('#map canvas').toDataURL()")


def names(page):
    settle(page)
    return page.locator("#names button:visible")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(encoding="utf-8", newline="") as file:
        assert file.read(1) == "\ufeff"
        return list(csv.DictReader(file))


def hover_near(page, name):
    """Move away from a group's name until a point is under the pointer."""
    page.locator("#map").scroll_into_view_if_needed()
    x, y = centre(name)
    for dy in (22, -22, 34, -34, 46, -46, 58, -58, 70, -70):
        page.mouse.move(x, y + dy)
        if page.is_visible("#tip"):
            return x, y + dy
    raise AssertionError("no point near the name")


def test_search_lists_and_downloads_masked_rows(open_report, make_data):
    data = make_data()
    texts = data.rows.cells["의견"].to_list()
    texts[10], texts[11] = '=_= 별로, "정말"\n010-1234-5678', "별로 (Refund)"
    cells = data.rows.cells.with_columns(의견=pl.Series(texts))
    page = open_report(replace(data, rows=replace(data.rows, cells=cells)))
    before = picture(page)

    page.fill("#search", "별로")
    assert page.locator("#rows mark").all_inner_texts() == ["별로", "별로"]
    assert picture(page) != before
    rows = downloaded(page)
    assert [row["의견"] for row in rows] == ["""'=_= 별로, "정말"\n***-****-****""", "별로 (Refund)"]
    assert (rows[0]["row"], rows[0]["group"], rows[0]["group_name"]) == ("11", "4", "쿠폰 적용")

    page.fill("#search", "(refund")
    assert page.locator("#rows tbody tr").count() == 1
    page.fill("#search", "no such words")
    assert page.inner_text("#found a") == "No comments match"
    page.keyboard.press("Escape")
    assert page.is_hidden("#rows")
    assert picture(page) == before


def test_hover_click_and_lasso_find_the_rows_under_them(open_report, make_data):
    page = open_report(make_data())
    name = names(page).filter(has_text="환불 요청")
    point = hover_near(page, name)
    hovered = page.inner_text("#tip p")
    assert hovered.startswith("환불 요청 문의")

    page.mouse.click(*point)
    assert page.locator("#rows td.is-text").first.inner_text() == hovered
    assert page.inner_text("#rows h2") == "환불 요청 100 comments"
    page.click("#more")
    assert page.locator("#rows tbody tr").count() == 100

    page.click("#clear")
    page.click("#lasso")
    x, y = centre(names(page).filter(has_text="환불 요청"))
    page.mouse.move(x - 130, y - 110)
    page.mouse.down()
    for dx, dy in [(130, -110), (130, 110), (-130, 110)]:
        page.mouse.move(x + dx, y + dy)
    page.mouse.up()
    rows = downloaded(page)
    assert len(rows) >= 95
    assert {row["group_name"] for row in rows} == {"환불 요청"}


def test_picking_a_topic_lists_every_comment_that_mentions_it_and_marks_the_words(open_report, make_data):
    data = make_data()
    texts = data.rows.cells["의견"].to_list()
    texts[0], texts[2] = "😀 010 1234 5678 늦고, 환불도 안 돼요", "아무 말"
    rows, labels = np.delete(np.arange(600), 2), np.where(np.arange(600) == 2, -1, data.main.labels)
    start = texts[0].index("환불")
    second = Mentions.of(np.array([0]), 1, start=start, end=start + 3)
    mentions = Mentions.joined([Mentions.of(rows, labels[rows], end=[len(texts[row]) for row in rows]), second])
    groups = [replace(group, typical=[0]) for group in data.main.groups]
    level = replace(data.main, groups=groups, labels=labels, mentions=mentions)
    cells = data.rows.cells.with_columns(의견=pl.Series(texts))
    page = open_report(replace(data, rows=replace(data.rows, cells=cells), levels=[level]))
    assert page.locator(".quotes mark").all_text_contents() == ["환불도"]

    page.click(".ranking button[data-group='1']")
    assert page.inner_text("#rows h2") == "환불 요청 101 comments"
    assert downloaded(page)[-1]["mentions"] == "배송 지연; 환불 요청"
    page.fill("#search", "늦고")
    assert page.locator("#rows mark.span").all_inner_texts() == ["환불도"]
    page.keyboard.press("Escape")
    page.fill("#search", "아무")
    assert page.inner_text("#rows td.group").strip() == "No topic"


def test_levels_views_colours_and_zoom_work_by_keyboard(open_report, make_data):
    page, channels = open_report(data := make_data()), data.rows.cells["채널"].value_counts().sort("채널").rows()
    assert names(page).count() == page.locator(".ranking button:visible").count() == 6
    seen = {picture(page)}
    for control, key in [("#levels :checked", "ArrowLeft"), ("#views :checked", "ArrowRight"), ("#map", "+")]:
        page.press(control, key)
        seen.add(picture(page))
    page.press("#map", "0")
    for column in ("Confidence", "작성일", "평점", "채널"):
        page.select_option("#colour", label=column)
        seen.add(picture(page))
    assert len(seen) == 8
    assert names(page).count() == page.locator(".groups summary:visible").count() == 2
    assert page.locator("#legend button").all_text_contents() == [*(f"{c}{n}" for c, n in channels), "Outliers12"]

    page.press(".ranking button:visible >> nth=0", "Enter")
    assert page.inner_text("#rows h2") == "배송 지연 300 comments"
    page.press("#legend .outliers", "Enter")
    assert page.inner_text("#rows h2") == "배송 지연 · Outliers 4 comments"
    page.keyboard.press("Escape")
    page.press("#legend .outliers", "Enter")
    assert page.locator("#rows tbody tr").count() == 12
    page.press(".leaves a >> nth=4", "Enter")
    assert page.is_visible("#group-recommended-4 .body")


def test_markup_shows_as_text_everywhere(open_report, make_data):
    page = open_report(make_data(tag=MARKUP))
    page.select_option("#colour", label="채널" + MARKUP)
    page.fill("#search", "<b")
    hover_near(page, names(page).first)
    assert page.locator(".planted").count() == 0
    assert MARKUP in page.title()
    places = (
        ".source #tip #names #legend #colour #rows .ranking .keywords .traits .quotes .tree .heat .members #columns"
    )
    for place in [*places.split(), "#loadings", "#settings"]:
        assert MARKUP in page.locator(place).first.text_content().replace("\n", " "), place


def test_markup_in_a_real_tables_cells_header_and_file_name_shows_as_text(open_report, tmp_path):
    kind = np.arange(120) % 2
    noise = np.random.default_rng(0).normal(size=(2, 120))
    table = {"a" + MARKUP: noise[0] + 20 * kind, "b": noise[1] + 20 * kind, "c": np.array([MARKUP, "plain"])[kind]}
    pl.DataFrame(table).write_csv(path := tmp_path / "<b class=planted>x.csv")
    page = open_report(moim.analyze(path, label="c").report(tmp_path / "made.html").read_text("utf-8"))
    page.click(".ranking button:visible >> nth=0")
    assert page.locator(".planted").count() == 0
    assert page.inner_text(".source") == path.name
    for place in ("#groups", "#rows", "#columns", "#loadings"):
        assert MARKUP in page.text_content(place), place


def test_names_never_overlap_and_a_narrow_window_does_not_scroll_sideways(open_report, make_data):
    page = open_report(make_data(n=2000, k=60))
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        boxes = names(page).evaluate_all("(nodes) => nodes.map((node) => node.getBoundingClientRect())")
        assert len(boxes) >= 10
        for a, b in itertools.combinations(boxes, 2):
            assert a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_pictures_show_and_a_single_row_draws(open_report, make_data):
    data = make_data(n=1, k=1)
    rows = replace(data.rows, cells=pl.DataFrame(), text=None, label=None, images=np.arange(64)[None])
    page = open_report(replace(data, rows=rows))
    names(page).click()
    assert page.evaluate("document.querySelector('#rows img').decode().then(() => true)")
    assert page.locator(".pictures img:visible").evaluate("(image) => image.naturalWidth") == 8


def test_counts_in_a_sampled_report_say_that_they_are_the_samples(open_report, make_data):
    page = open_report(render(make_data(), max_bytes=10_000))
    page.fill("#search", "환불")
    assert page.inner_text("#rows h2").endswith("comments in the sample")


def test_an_assign_report_lists_its_changes(open_report, make_assigned):
    page = open_report(render(make_assigned([0.3, 0.05, 0.17, 0.16, 0.32, None]), "ko"))
    assert page.inner_text("h1") == "의견 600건에서 새 주제 1개가 나타났습니다."
    listed = [page.locator(f"#{key} a").all_inner_texts() for key in ("new_themes", "grew", "shrank")]
    assert listed == [["상담원 연결"], ["환불 요청"], ["쿠폰 적용", "배송 지연"]]


def test_the_notebook_frame_works_in_its_sandbox(open_report, make_data):
    frame = open_report('<meta charset="utf-8">' + notebook_html(make_data())).frame_locator("iframe")
    frame.locator("#group-recommended-1 .body a").click()
    assert frame.locator("#rows h2").inner_text() == "환불 요청 100 comments"


def test_topics_sort_by_size_complaints_or_impact_with_the_general_one_last(open_report, make_data):
    data = make_data()
    counts = [5, 40, 99, 30, 10, 20]
    groups = [replace(g, negative=counts[i], general=i == 2) for i, g in enumerate(data.main.groups)]
    page = open_report(replace(data, levels=[replace(data.main, groups=groups)]))
    for order, numbers in [("Complaints", "135402"), ("Impact", "543102"), ("Size", "013452")]:
        page.click(f"#sort >> text={order}")
        assert "".join(page.locator(".groups summary > .n").all_inner_texts()) == numbers
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_topics_that_the_user_made_are_shown_like_any_other(open_report, fitted, tmp_path):
    result = fitted("korean").drop(2).add("택배", words="택배").add("고래", words="고래").move("택배", "물류")
    page = open_report(result.report(tmp_path / "edited.html", lang="en").read_text("utf-8"))
    page.click(".ranking button:visible >> text=택배")
    assert page.inner_text("#rows h2") == f"택배 {result.groups.filter(name='택배')['mentions'].item()} comments"
    assert not {"None", "nan", "NaN", "null"} & set(page.inner_text("body").split())


def test_a_served_page_can_extend_the_report_and_follow_its_state(browser, make_data):
    child = """{% extends "page.html" %}{% block policy %}{% endblock %}
    {% block toolbar %}<output></output>{% endblock %}
    {% block scripts %}<script type="module">
    import "/static/page.js";
    import { choose, selection, state, subscribe } from "/static/state.js";
    subscribe((changed) => (document.querySelector("output").value = [...changed, selection.rows.length]));
    choose({ query: "환불" });
    </script>{% endblock %}"""
    html = templates().from_string(child).render(page_values(make_data()))
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.route("**/", lambda route: route.fulfill(body=html, content_type="text/html"))
        page.route("**/static/*", lambda route: route.fulfill(path=STATIC / route.request.url.rpartition("/")[2]))
        page.goto("http://report.test/")
        assert (page.input_value("#search"), page.inner_text("output")) == ("환불", "query,100")
        page.click("#legend .outliers")
        assert page.inner_text("output") == "filter,4"
