import base64
import io
import json
import re
import string
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from PIL import Image

from moim.core.errors import MoimError
from moim.report.cells import pictures
from moim.report.html import render
from moim.report.redact import CELL_LENGTH, redact
from moim.report.words import apart, number, percent, strings


def payload(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html, re.DOTALL)[1])


def headline(html):
    return re.search("<h1>(.*?)</h1>", html)[1]


def test_no_string_of_the_users_leaks_a_personal_number(make_data):
    html = render(make_data(tag=" 010-9876-5432 kim@example.com"))
    assert "9876-5432" not in html
    assert "example.com" not in html
    assert payload(html)["columns"][0]["values"][0] == "배송 지연 문의 no0. ***-****-**** ***@*******.***"


def test_clipping_leaves_no_half_number():
    assert redact("가" * (CELL_LENGTH - 10) + "010-9876-5432 끝").endswith("가***-****-*…")
    assert redact("a\ud800") == "a?"


def test_the_language_follows_the_data_unless_chosen(make_data):
    korean = make_data(language="ko")
    assert headline(render(korean)) == "의견 600건에서 뚜렷한 주제 6개를 찾았습니다."
    assert headline(render(korean, "en")) == "These 600 comments fall into 6 clear topics."
    assert 'lang="en"' in render(make_data(language="ja"))
    with pytest.raises(MoimError, match="ko or en"):
        render(korean, "fr")


def test_both_languages_have_the_same_sentences_and_blanks():
    def blanks(lang, section):
        nouns = strings(lang)["nouns"]
        assert nouns["text"].keys() == nouns["table"].keys()
        return {
            key: {name for _, name, _, _ in string.Formatter().parse("".join(text)) if name} - set(nouns["text"])
            for key, text in strings(lang)[section].items()
        }

    for section in ("page", "script", "codes"):
        assert blanks("ko", section) == blanks("en", section)


def test_noise_is_called_noise_first_and_no_group_is_called_stable(make_data):
    data = make_data()
    html = render(replace(data, evidence=replace(data.evidence, verdict="none")))
    assert headline(html) == "No real topics were found in 600 comments."
    assert "stability firm" not in html


def test_an_assign_report_owns_up_to_a_poor_fit_and_to_a_model_of_noise(make_assigned):
    data = make_assigned([1 / 6] * 6)
    assert headline(render(data)) == "No notable change was found in 600 comments."
    assert headline(render(replace(data, n_outliers=400))) == "The known topics are a poor fit for 600 comments."
    assert "do not rely" in render(replace(data, verdict_before="none"))
    assert "do not rely" not in render(replace(data, verdict_before="clear"))


def test_the_headline_does_not_vouch_for_a_number_that_the_user_chose(make_data):
    data = make_data()
    html = render(replace(data, evidence=replace(data.evidence, k_given=True)))
    assert headline(html) == "These 600 comments have clear structure, and are shown as 6 topics."


def test_long_comments_are_sampled_to_the_budget_and_the_report_says_so(make_data):
    data = make_data(n=3000)
    cells = data.rows.cells.with_columns(pl.col("의견") + "<가" * 2000)
    html = render(replace(data, rows=replace(data.rows, cells=cells)), max_bytes=1_000_000)
    assert 900_000 < len(html.encode()) < 1_200_000
    assert f"Showing a sample: {len(payload(html)['numbers'])} of 3,000 comments" in html
    assert "Showing a sample" not in render(data)


def test_empty_rows_and_missing_cells_are_left_off_the_map(make_data):
    data = make_data(n_empty=1)
    for level in data.levels:
        level.labels[-1] = -1
    data.rows.coordinates[-1] = np.nan
    cells = data.rows.cells.with_columns(평점=pl.Series([np.nan, np.inf, None] + [0.1] * 597, dtype=pl.Float32))
    packed = payload(render(replace(data, rows=replace(data.rows, cells=cells))))
    assert packed["numbers"] == list(range(1, 600))
    assert packed["columns"][2]["values"][:4] == [None, None, None, 0.1]


def test_pictures_decode_to_their_pixels():
    pixels = np.arange(64).reshape(1, 64) % 16
    (url,) = pictures(pixels, np.array([0]))
    decoded = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))))
    assert np.array_equal(decoded, pixels.reshape(8, 8) * 17)


def test_numbers_read_plainly():
    assert [percent(x) for x in (0, 1e-5, 0.034, 0.34, 0.998, 0.99999, 1)] == [
        *("0%", "<0.1%", "3.4%", "34%", "99.8%", ">99.9%", "100%")
    ]
    assert [number(x) for x in (2008.0, 123456.7, 216.54, 0.012345, None)] == [
        "2008",
        "123,457",
        "216.5",
        "0.0123",
        "–",
    ]


def test_figures_that_differ_never_look_the_same():
    assert apart(37.46, 37.54) == ("37.46", "37.54")
    assert apart(0.121, 0.124, percent) == ("12.1%", "12.4%")
    assert apart(37.5, 37.5) == ("37.5", "37.5")


def test_a_topic_that_grew_shows_what_its_rating_did(make_assigned):
    data = make_assigned([0.05, *[1 / 6] * 5])
    groups = [replace(group, rating_before=3.3) for group in data.main.groups]
    html = render(replace(data, levels=[replace(data.main, groups=groups)]))
    assert "grew from 5.0% of the comments to 17%. Its mean 평점 went from 3.3 to 2.1." in html
    assert "18 of 100 rated" in html


def test_the_general_group_and_an_arbitrary_split_are_never_findings(make_data):
    data = make_data()
    groups = [replace(group, negative=10 * i, general=i == 5) for i, group in enumerate(data.main.groups)]
    data = replace(data, levels=[data.levels[0], replace(data.main, groups=groups)])
    assert headline(render(data)) == "The top complaint is “쿠폰 적용”."
    assert "상담원 연결" not in render(data).partition('id="overview"')[0]
    body = render(replace(data, evidence=replace(data.evidence, verdict="none"))).partition("<body")[2]
    assert not re.search("Top complaints|Recommended|What sets it apart|Rising|Impact", body)


def test_rendering_does_not_load_plotly():
    code = "import sys, moim.report.html; sys.exit('plotly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
