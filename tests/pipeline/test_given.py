import itertools

import polars as pl
import pytest
from rich.console import Console

import moim
from moim.cli.findings import findings
from moim.pipeline.given import read_codebook, with_coding

OPENINGS = ["The price is too high", "The staff were rude", "The zorb broke", "Parking was hard", "The music was loud"]
ENDINGS = itertools.product(["today", "again", "here", "sadly", "once"], ["I think", "you know", "to be fair", "oh"])
TEXTS = [f"{opening} {a}, {b}." for a, b in ENDINGS for opening in OPENINGS]
# The first is against its words, and must stand.
CODED = ["staff ; GADGET", "Staff", "Gadget", None, None, *["Price", "Staff", "Gadget", "none", "none"] * 11]
DATA = pl.DataFrame({"text": TEXTS, "mine": CODED + [""] * (len(TEXTS) - len(CODED))})
CODES = pl.DataFrame({"name": ["Price", "Staff", "Gadget"], "parent": ["Shop", "Shop", None]})


def names_of(mentions, row):
    return mentions.filter(row=row)["group_name"].to_list()


def test_codes_are_learnt_and_the_coding_stands(tmp_path):
    result = moim.analyze(DATA, codebook=CODES, coded="mine", model="none")
    assert names_of(result.mentions, 0) == ["Staff", "Gadget"]
    assert [names_of(result.mentions, row) for row in (95, 96, 97)] == [["Price"], ["Staff"], ["Gadget"]]
    assert result.mentions.select((pl.col("end") > pl.col("start")).all()).item()
    assert set(result.at("coarse").groups["name"]) >= {"Shop", "Gadget"}
    assert result.groups.filter(name="Staff")["quality"].item() > 0.8
    assert "mine" not in result.run.frame
    assert set(result.summary["code_next"]) <= {3, 4, *range(len(CODED), len(TEXTS))}
    opened = moim.open(result.write(tmp_path / "out"))
    assert opened.mentions.equals(result.mentions)
    assert names_of(opened.model.assign([TEXTS[97]]).mentions, 0) == ["Gadget"]


def test_what_fits_no_code_is_suggested_and_can_be_adopted(data_file, tmp_path):
    texts = pl.read_parquet(data_file("mentions/en_hotels.parquet")).select("text").head(500)
    result = moim.analyze(texts, codebook=["Price", "Breakfast"], model="none")
    themed = result.rows.drop_nulls("new_theme")
    assert set(themed["group_name"]) == {"general comments"}
    result = moim.open(result.write(tmp_path / "out"))
    result.adopt(theme := next(name for name in result.run.themes if "location" in name.lower()))
    assert result.groups.filter(name=theme)["mentions"].item() >= themed.filter(new_theme=theme).height >= 5


def test_a_folder_is_coded_as_a_frame_is(tmp_path):
    (tmp_path / "in").mkdir()
    DATA.write_parquet(tmp_path / "in/a.parquet")
    moim.analyze_folder(tmp_path / "in", tmp_path / "out", coded="mine", model="none")
    mentions = pl.read_parquet(tmp_path / "out/mentions/*.parquet")
    assert (names_of(mentions, 0), names_of(mentions, 97)) == (["Staff", "Gadget"], ["Gadget"])


def test_a_korean_outline_and_cells_as_typed(tmp_path):
    lines = '코드,대분류,소분류,설명,키워드,제외어\n101,배송,배송 지연,늦게 옴,"늦다, 지연",빠르다\n'
    lines += "102,,포장,,,\n201,결제,교환/환불,,,\n999,기타,기타,,,\n"
    (tmp_path / "codes.csv").write_bytes(lines.encode("cp949"))
    given = read_codebook(tmp_path / "codes.csv")
    assert [(c.name, c.parent) for c in given.codes] == [("배송 지연", "배송"), ("포장", "배송"), ("교환/환불", "결제")]
    assert (given.codes[0].words, given.codes[0].not_words, given.other) == (("늦다", "지연"), ("빠르다",), "기타")
    cells = pl.Series(
        "c", ["배송지연/포장", "교환/환불", "201, 101", "['포장']", "배송 > 포장", "없음", "999", " ", None]
    )
    assert with_coding(given, cells).coding.read(cells).to_list() == [[0, 1], [2], [2, 0], [1], [1], [], [], None, None]
    with pytest.raises(moim.MoimError, match="nearest: '배송 지연'"):
        with_coding(given, pl.Series("c", ["배송 지언"]))


def test_no_edit_overrules_the_coding(tmp_path):
    data = pl.concat([DATA, DATA.head(1)])
    result = moim.open(moim.analyze(data, codebook=CODES, coded="mine", model="none").write(tmp_path))
    coded = pl.col("row").is_in(data["mine"].fill_null("").str.len_chars().cast(bool).arg_true().to_list())
    before = result.mentions.filter(coded)
    result.add("Noise", words="music").reword("Staff", not_words="rude").correct(95, "Gadget")
    assert result.mentions.filter(coded).equals(before)
    assert (names_of(result.mentions, 99), "Staff" in names_of(result.mentions, 96)) == (["Noise"], False)
    result.correct(0, "Price").rename({"Staff": "People"}).drop("Gadget")
    assert (names_of(result.mentions, 0), names_of(result.mentions, 100)) == (["Price"], ["People"])


def test_the_coding_of_new_rows_stands(tmp_path):
    result = moim.analyze(DATA, codebook=CODES, coded="mine", model="none")
    out = result.rename({"Staff": "People"}).add("Noise", words="music").write(tmp_path / "out")
    texts = [f"The music was loud, {end}." for end in ("yes", "very", "alas", "really", "wow")]
    new = pl.DataFrame({"text": texts, "Mine": ["Staff", "people", "Price; Noise", "none", None]})
    wanted = [["People"], ["People"], ["Price", "Noise"], ["general comments"], ["Noise"]]
    (tmp_path / "in").mkdir()
    new.write_parquet(tmp_path / "in/a.parquet")
    moim.assign_folder(moim.load(out), tmp_path / "in", tmp_path / "parts")
    for mentions in (moim.append(out, new).mentions, pl.read_parquet(tmp_path / "parts/mentions/*.parquet")):
        assert [names_of(mentions, row) for row in range(5)] == wanted
    history = moim.open(out).reword("Price", words="loud")
    assert [names_of(history.mentions, 100 + row) for row in range(4)] == wanted[:4]
    assert names_of(history.undo().undo().add("Cars", words="parking").mentions, 102) == ["Price"]


def test_a_result_s_codebook_starts_the_next_analysis(fitted, comments, tmp_path):
    start = fitted("korean").rename({0: "=느린 배송"})
    for kind in ("csv", "xlsx"):
        assert read_codebook(start.write(tmp_path / kind, kind) / f"codebook.{kind}") == read_codebook(start.codebook)
    again = moim.analyze(comments.head(600), codebook=tmp_path / "xlsx/codebook.xlsx", model="none")
    assert set(again.codebook["name", "parent"].rows()) == set(start.codebook["name", "parent"].rows())
    assert (again.rows["group_name"] == start.rows["group_name"].head(600)).mean() > 0.6


def test_a_codebook_run_is_edited_and_learnt(comments, tmp_path):
    codes = {"배송": "배송이 늦음", "가격": "가격이 비쌈"}
    result = moim.open(moim.analyze(comments.head(600), codebook=codes, model="none").write(tmp_path, "csv"))
    start, (first, second) = result.mentions, result.run.themes[:2]
    result.add("쿠폰 사용", words="쿠폰").split("배송", words="택배", name="택배사").correct(0, "가격").adopt(first)
    assert (result.groups.filter(pl.col("name").is_in(["쿠폰 사용", "택배사", first]))["mentions"] > 0).sum() == 3
    result = moim.open(result.write(tmp_path, "csv"))
    assert moim.open(tmp_path).undo().undo().undo().undo().mentions.equals(start)
    more = pl.DataFrame({"name": [second, "기타"]})
    lines = pl.concat([result.codebook, more], how="diagonal").with_columns(pl.col("name").replace("가격", "값"))
    lines.rename({"name": "이름", "words": "키워드"}).write_csv(tmp_path / "codebook.csv")
    assert [line.split()[0] for line in moim.learn(tmp_path)] == ["Renamed", "Adopted"]
    assert names_of(moim.open(tmp_path).mentions, 0)[-1] == "값"


def test_numbers_may_have_a_point_and_names_may_not_be_lost():
    lines = pl.DataFrame({"number": ["1.0"], "name": ["Price"], "words": ["cost"], "parent": ["Shop"]})
    assert read_codebook(lines).lines[0]["group"] == "1"
    with pytest.raises(moim.MoimError, match="no column of names"):
        read_codebook(lines.drop("name"))


@pytest.mark.parametrize(
    ("coded", "english", "korean"), [("mine", "agree well", "잘 맞습니다"), (None, "Too few", "검증하지 못했")]
)
def test_the_verdict_is_about_the_codes(coded, english, korean, tmp_path):
    result = moim.analyze(DATA if coded else TEXTS, codebook=CODES, coded=coded, model="none")
    with (console := Console(width=300)).capture() as captured:
        console.print(*findings(result))
    en, ko = (result.report(tmp_path / f"{lang}.html", lang).read_text("utf-8") for lang in ("en", "ko"))
    assert english in captured.get() and english in en and korean in ko
    assert "beat chance" not in en and "than chance" not in en and "우연보다" not in ko and "shuffled" not in en
    assert ("Quality" in captured.get()) == ("</b>Quality<" in en) == ("</b>일치도<" in ko) == bool(coded)
    if coded:
        quality = f"{result.groups.filter(name='Staff')['quality'].item():.2f}"
        assert quality in captured.get() and f"<b>{quality}</b>Quality" in en
