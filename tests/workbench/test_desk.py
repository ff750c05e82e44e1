"""The workbench as an analyst uses it, in a browser against the real server."""

import base64
import re

import numpy as np
import polars as pl
import pytest

import moim

expect = pytest.importorskip("playwright.sync_api").expect

DROP = """(node, [name, content]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name));
  const event = new Event("drop", { bubbles: true, cancelable: true });
  node.dispatchEvent(Object.assign(event, { dataTransfer }));
}"""

# Firefox does not tell its driver of a download that a script makes.
KEEP_DOWNLOADS = """() => {
  const make = URL.createObjectURL;
  URL.createObjectURL = (blob) => make((window.offered = blob));
}"""

# Nor can its driver emulate paper.
AS_PRINTED = """() => {
  for (const { media } of [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules])) {
    if (media) media.mediaText = media.mediaText.replace("screen", "speech").replace("print", "screen");
  }
}"""


def drop(page, target, name, frame):
    page.wait_for_load_state()  # a page that is reloading has no script yet to take the file
    page.locator(target).evaluate(DROP, [name, base64.b64encode(frame.write_csv().encode()).decode()])
    expect(page.locator("#run")).to_be_enabled()


def saved(page, n):
    expect(page.locator("#saved")).to_contain_text(f"✓ {n} edit")
    expect(page.locator("#comments")).not_to_have_attribute("aria-busy", "true")


def submit(page, n, **fields):
    for name, value in fields.items():
        page.fill(f"#ask [name={name}]", value)
    page.click("#ask [type=submit]")
    saved(page, n)


def pick(page, opener, name, n):
    page.click(opener)
    page.fill("#picker input", name)
    page.keyboard.press("Enter")
    saved(page, n)


def topic(page, number):
    page.click(f"[data-key=topic-{number}]")
    expect(page.locator("#comments")).to_have_attribute("aria-busy", "false")


def size(page, number):
    return int(page.inner_text(f"[data-key=topic-{number}] .n"))


def said(result, row):
    return dict(result.mentions.filter(row=row)["group", "tone"].rows())


def test_a_file_is_previewed_cancelled_and_run_with_a_codebook(visit, server, comments, tmp_path):
    page = visit("")
    drop(page, "#drop", "3월: 의견.csv", comments[:120])
    expect(page.locator("#preview td.is-text").first).to_have_text(comments["의견"][0])
    assert [select.input_value() for select in page.locator("#preview select").all()] == [
        "date",
        "context",
        "rating",
        "text",
    ]
    page.select_option("#preview select >> nth=1", "date")
    expect(page.locator("#intake .error")).to_contain_text("holds no dates")
    page.select_option("#preview select >> nth=1", "unused")
    expect(page.locator("#preview th.is-unused")).to_have_count(1)
    (codes := tmp_path / "codes.csv").write_text("name,words\nDelivery,배송\nRefund,환불\n", "utf-8")
    page.evaluate("document.querySelector('#codebook-option input').click = () => {}")  # the system's dialog
    page.click("#add-codebook")
    page.set_input_files("#codebook-option input", codes)
    expect(page.locator("#codes")).to_contain_text("2 codes: Delivery, Refund")

    page.click("#run")
    page.click("#stop")
    expect(page.locator("#job")).to_be_hidden()
    assert server.bench.job.state == "cancelled" and len(list(server.home.iterdir())) == 3

    page.click("#run")
    expect(page.locator("#stages")).to_contain_text("Reading the comments")
    page.reload()  # the run goes on, and is shown again
    expect(page.locator("#topics")).to_contain_text("Refund", timeout=240_000)
    result = server.saved("3월_ 의견")
    assert result.codebook["name"].sort().to_list() == ["Delivery", "Refund"] and "채널" not in result.run.frame
    page.click("[data-tab=review]")
    expect(page.locator("#card .why")).to_contain_text("edge of one of your codes")
    assert server.get("results/3월_ 의견/review")[0]["row"] in result.summary["code_next"]


def test_next_months_file_is_dropped_on_earlier_results_and_its_theme_adopted(visit, server, month):
    server.edit("shop", "rename", group=0, name="Mine")
    page = visit("")
    drop(page, "[data-name=shop]", "december.csv", month)
    page.click("#run")
    expect(page.locator("#notices")).to_contain_text(f"Added {month.height} rows", timeout=240_000)
    page.click("#job-close")
    page.click(".themes button")
    n = int(page.inner_text(".themes .n"))
    page.click("#topic .primary")
    submit(page, 2, name="Logo")
    expect(page.locator("#topic h2")).to_contain_text("Logo")
    expect(page.locator("#comments")).to_contain_text("december.csv · Row")
    groups = server.saved("shop").groups
    assert groups["name"][0] == "Mine" and groups.filter(name="Logo")["mentions"][0] >= n >= 15


def test_topics_are_renamed_merged_split_regrouped_dropped_reworded_and_restored(visit, server):
    page, start = visit("results/shop/"), server.saved("shop")
    topic(page, 0)
    first, second = size(page, 0), size(page, 1)
    page.click("#do-rename")
    page.fill("#ask [name=name]", start.groups["name"][1])
    page.keyboard.press("Enter")
    expect(page.locator("#ask .error")).to_contain_text("Two groups would be called")
    submit(page, 1, name="Mine")
    page.click("#do-merge")
    page.check("#ask [value='1']")
    submit(page, 2)
    assert first < size(page, 0) <= first + second
    page.click("#do-split")
    submit(page, 3)
    assert size(page, 0) == first
    topic(page, 0)
    pick(page, "#do-move", "Service", 4)
    expect(page.locator("#topic h2")).to_have_text("Service › Mine")

    page.fill("#add-words", "쿠폰")
    page.keyboard.press("Enter")
    saved(page, 5)
    more = size(page, 0)
    assert more > first and page.inner_text("[data-key=topic-0] .tag") == f"+{more - first}"
    page.click("[aria-label='Strike ‘쿠폰’']")
    saved(page, 6)
    expect(page.locator("#toast")).to_contain_text(f"{more} → {size(page, 0)}")
    assert size(page, 0) <= first
    page.click("#do-drop")
    submit(page, 7)
    actions = [edit.action for edit in server.saved("shop").model.edits]
    assert actions == ["rename", "merge", "split", "move", "reword", "reword", "drop"]
    for left in range(6, 0, -1):
        page.keyboard.press("Control+z")
        saved(page, left)
    assert server.saved("shop").labels.tolist() == start.labels.tolist()


def test_comments_are_paged_marked_corrected_and_made_a_topic(visit, server, comments):
    page = visit("results/shop/#order=file")
    page.click("#next")
    expect(page.locator("#pager input")).to_have_value("2")
    page.press("#pager input", "Control+a")
    page.keyboard.type("13\n")
    expect(page.locator("#comments .text").last).to_have_text(comments["의견"][-1])

    page.fill("#find", "택배")
    holding = comments["의견"].str.contains("택배").arg_true().to_list()
    expect(page.locator("#comments li")).to_have_count(len(holding))
    page.click("#make-topic")
    submit(page, 1, name="Courier")
    lines = server.saved("shop").mentions.filter(group_name="Courier")
    assert lines["row"].to_list() == holding
    marks = page.locator("#comments mark.span").all_inner_texts()
    assert marks and set(marks) <= {comments["의견"][row][a:b] for row, a, b in lines["row", "start", "end"].rows()}

    number, other = lines["group"][0], server.saved("shop").groups.row(5, named=True)
    page.select_option("#comments li >> nth=0 >> select >> nth=0", "positive")
    saved(page, 2)
    pick(page, "#comments li >> nth=1 >> .chip button >> nth=0", other["name"], 3)
    expect(page.locator("#comments li >> nth=1")).to_have_class("left")  # it stays in sight
    result = server.saved("shop")
    assert said(result, holding[0])[number] == "positive"
    assert other["group"] in said(result, holding[1]) and number not in said(result, holding[1])

    topic(page, 0)
    page.check("#tick-page")
    page.click("#listed-bar .link")  # those of every page
    page.select_option("#listed-bar select", "neutral")
    saved(page, 4)
    assert set(server.saved("shop").mentions.filter(group=0)["tone"]) == {"neutral"}


def test_a_lasso_on_the_reports_map_becomes_a_topic(visit, server):
    page = visit("results/shop/report")
    page.click("#lasso")
    page.locator("#map").evaluate("(map) => map.scrollIntoView({ block: 'end' })")
    box = page.locator("#map").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + 2)
    page.mouse.down()
    for x, y in [(0.3, 0.99), (0.005, 0.99), (0.005, 0.005)]:
        page.mouse.move(box["x"] + box["width"] * x, box["y"] + box["height"] * y)
    page.mouse.up()
    n = int(page.inner_text("#rows h2 small").split()[0])
    page.click("#lasso-topic")
    expect(page.locator("#ask")).to_contain_text(f"all {n} comments")
    submit(page, 1, name="West")
    result = server.saved("shop")
    assert set(np.argsort(result.coordinates[:, 0])[: n - 5]) <= set(result.mentions.filter(group_name="West")["row"])
    page.click("[data-tab=report]")
    expect(page.locator(".ranking")).to_contain_text("West")
    page.click("#undo")
    expect(page.locator(".ranking")).not_to_contain_text("West")


def test_the_review_queue_works_from_the_keyboard(visit, server, comments):
    start = server.saved("shop")
    page, rows = visit("results/shop/#tab=review"), start.to_review()["row"]

    def press(*keys, then):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#card .text")).to_have_text(comments["의견"][rows[then]])

    press(then=0)
    press("Enter", then=1)
    press("ArrowRight", then=2)
    had = said(start, rows[2])
    wanted = next(line for line in start.groups.to_dicts() if line["group"] not in had)
    press("1", "/", then=2)
    page.keyboard.insert_text(wanted["name"])
    press("Enter", then=2)
    expect(page.locator("#card li[aria-current=true]")).to_contain_text(wanted["name"])
    press("d", "Enter", then=3)
    result = server.saved("shop")
    assert result.corrected[rows[:3]].tolist() == [True, False, True] and said(result, rows[0]) == said(start, rows[0])
    assert said(result, rows[2]) == dict(list(had.items())[1:]) | {wanted["group"]: "positive"}
    press("Control+z", then=2)
    assert said(server.saved("shop"), rows[2]) == had


def test_an_edit_survives_a_reload_is_downloaded_and_stops_a_stale_tab(visit, server):
    stale, page = visit("results/shop/#topic=0"), visit("results/shop/#topic=0")
    stale.evaluate("addEventListener('focus', (event) => event.stopImmediatePropagation(), true)")
    stale.click("#do-drop")
    page.click("#do-merge")
    page.check("#ask [value='1']")
    submit(page, 1, name="Both")
    stale.locator("#ask [type=submit]").evaluate("(node) => node.click()")
    expect(stale.locator("#toast")).to_contain_text("changed elsewhere")
    expect(stale.locator("#topic h2")).to_contain_text("Both")
    assert [edit.action for edit in server.saved("shop").model.edits] == ["merge"]

    page.reload()
    expect(page.locator("#topic h2")).to_contain_text("Both")
    page.evaluate(KEEP_DOWNLOADS)
    for file in ("brief.xlsx", "report.html", "rows.csv"):
        page.click("#finish")
        page.click(f"[data-file='{file}']")
        expect(page.locator("#toast")).to_contain_text(f"Downloaded shop-{file}")
    assert "Both" in pl.read_csv(page.evaluate("offered.text()").encode())["group_name"]


def test_users_text_stays_text_and_korean_is_whole_on_a_phone(visit, server, month):
    markup, name = month["의견"][-1].rpartition("6789 ")[2], "<img class=planted src=x> #1 100%"
    server.edit("months", "add", name=markup, description=markup, words=["연락처", markup])
    server.edit("months", "move", group=markup, parent=f"{markup}!")
    (server.home / "months").rename(server.home / name)
    page = visit("")
    page.set_viewport_size({"width": 390, "height": 800})
    page.click("#language")
    expect(page.locator("html")).to_have_attribute("lang", "ko")

    def check():
        assert page.locator(".planted").count() == 0 and page.evaluate("document.documentElement.scrollWidth") <= 390
        text = page.locator("body").evaluate("(body) => body.innerText").replace(markup, "").replace(name, "")
        assert set(re.findall("[A-Za-z]{2,}", text.replace(str(server.home), ""))) <= {
            *("moim", "English", "CSV", "Parquet", "JSON", "shop", "table", "data", "Enter", "csv", "br")
        }

    check()
    drop(page, "#drop", "<br>.csv", month.reverse().rename({"채널": markup}))
    check()
    page.click("#intake [data-close]")
    page.get_by_text(name).click()
    page.click("#show-topics")
    page.locator("#topics button", has_text=markup).click()
    expect(page.locator("#comments .text", has_text=markup)).to_contain_text("***-****-****")
    check()
    page.click("#saved")
    check()


def test_a_tables_groups_are_read_and_merged(visit, server):
    page = visit("results/table/#topic=0")
    page.fill("#find", "north")
    rows = server.saved("table").rows
    expect(page.locator("#listed-bar b")).to_have_text(f"{rows.filter(group=0, region='north').height} rows")
    assert "customer_id" not in page.inner_text("#comments") and page.locator("[data-tab=review]").count() == 0
    page.click("#do-merge")
    page.check("#ask [value='1']")
    submit(page, 1)
    assert size(page, 0) == (rows["group"] < 2).sum()


def test_the_desk_and_its_report_follow_the_level_and_the_filters(visit, server, comments):
    result = server.saved("shop")
    coarse, part = result.at("coarse"), result.groups.row(1, named=True)
    page = visit("results/shop/#topic=1")
    page.click("#level >> text=Coarse")
    expect(page.locator(f"[data-key=topic-{part['parent']}]")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#topics button")).to_have_count(coarse.groups.height + 1)
    page.click("#tones >> text=Complaint")
    complaints = coarse.groups.filter(group=part["parent"])["negative"][0]
    expect(page.locator("#listed-bar b")).to_have_text(f"{complaints} comments")
    page.fill("#find", "2026")  # only the dates hold it
    expect(page.locator("#pager")).to_have_text("No comment matches.")

    page.click("[data-tab=report]")
    expect(page.locator(".live .headline:visible")).to_contain_text(f"{coarse.groups.height} topics")
    board = page.inner_text(".members:visible")
    page.click("#levels >> text=Recommended")
    assert page.inner_text(".members:visible") != board
    assert "× chance" in page.inner_text("#chance") and page.locator("#chance .bar u").count()
    page.fill("#search", "2026")
    assert page.inner_text("#found a") == "No comments match"
    page.fill("#search", "")
    page.select_option("#colour", label="작성일")
    days = comments["작성일"].filter(result.labels >= 0)
    assert page.inner_text("#legend .scale").split() == [days.min(), days.max()]
    page.click(".ranking button[data-group='1']:visible")
    page.select_option("#colour", label="평점")
    page.click("#legend button >> nth=0")
    n = (comments["평점"][result.mentions.filter(group=1)["row"]] == 1).sum()
    assert page.inner_text("#rows h2") == f"{part['name']} · 1 {n} comments"
    page.click("#read-all")
    expect(page.locator("#listed-bar b")).to_have_text(f"{n} comments")


def test_noise_under_a_title_keeps_its_row_numbers_language_and_columns(visit, server, tmp_path):
    cells = np.random.default_rng(0).random((120, 12)).round(3)
    lines = pl.DataFrame(cells, [f"문항{letter}" for letter in "가나다라마바사아자차카타"]).write_csv()
    (path := tmp_path / "잡음.csv").write_text(f"제목\n\n{lines}", "utf-8")
    result = moim.analyze(path, n_groups=2)
    assert result.verdict == "none"
    result.write(server.home / "noise")
    page = visit("results/noise/#order=file")
    expect(page.locator("#comments .facts").first).to_contain_text(f"Row 4문항가 {cells[0, 0]}")
    assert page.is_visible("#doubt") and "Recommended" not in page.inner_text("body")
    assert not re.search("높음|낮음|그룹", page.inner_text("body"))

    page.click("[data-tab=report]")
    expect(page.locator(".live .verdict-none").first).to_be_visible()
    assert not re.search("Recommended|What sets it apart|높음|낮음|그룹", page.inner_text("body"))
    page.fill("#search", "0")
    page.evaluate(KEEP_DOWNLOADS)
    page.click("#download")
    assert pl.read_csv(page.evaluate("offered.text()").encode())["row"].to_list() == list(range(4, 124))

    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator("#rows .sideways")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    page.evaluate(AS_PRINTED)
    cells = page.locator("#rows tbody tr >> nth=0 >> td:visible")
    assert cells.count() == 12 + 3 and all(
        cell.bounding_box()["x"] + cell.bounding_box()["width"] <= 700 for cell in cells.all()
    )
    assert "first 50 of 120" in page.inner_text("#listed:visible") and page.is_hidden("#bar")
