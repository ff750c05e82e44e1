import contextlib
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import moim
from moim.results.groups import report_data

SUBJECTS = [
    ["the delivery was late", "shipping was quick", "the courier lost my delivery"],
    ["the price is too expensive", "cheap for the price", "the cost is fair"],
    ["the staff were rude", "the waiter was friendly", "helpful staff"],
    ["the pizza was delicious", "the food was bland", "tasty food"],
    ["the room was dirty", "a clean bathroom", "spotless and clean"],
]


def make_reviews(n=500, seed=0, extra=()):
    rng = np.random.default_rng(seed)
    texts = []
    for i in range(n):
        clauses = [rng.choice(SUBJECTS[each]) for each in rng.choice(5, rng.integers(2, 4), replace=False)]
        clauses += [rng.choice(extra)] if extra and i % 4 == 0 else []
        texts.append(". ".join(clauses) + f". Visit {i}.")
    return pl.DataFrame({"review": texts})


@pytest.fixture(scope="module")
def _reviews():
    result = moim.analyze(make_reviews(), text="review", model="none")
    assert result.model.coder.recogniser.KIND == "cues"
    return result


@pytest.fixture
def get(fitted, _reviews):
    return lambda kind: _reviews.at("recommended") if kind == "reviews" else fitted(kind)


def texts_of(result):
    return result.run.frame[result.run.roles.text]


def rows_of(result, name):
    return set(result.mentions.filter(group_name=name)["row"])


def holding(result, word):
    return set(texts_of(result).str.contains(word).arg_true())


def assert_same(a, b):
    assert a.levels == b.levels
    for level in a.levels:
        for name in ("rows", "groups", "mentions", "codebook"):
            assert_frame_equal(getattr(a.at(level), name), getattr(b.at(level), name))
        assert_frame_equal(a.model.at(level).groups, b.model.at(level).groups)


def assert_nested(result):
    cuts = [each.of_leaf for each in result.model.groupings.values()]
    for coarse, fine in pairwise(cuts):
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))
    assert all(len(set(each.names)) == len(each) for each in result.model.groupings.values())


@pytest.mark.parametrize(("kind", "word"), [("korean", "택배"), ("reviews", "courier")])
def test_an_added_topic_holds_everywhere_and_leaves_the_others_alone(kind, word, get, tmp_path):
    result = get(kind)
    before = result.groups.select("group", "name", "mentions")
    result.add("Mine", words=[word])
    assert result.groups.select(before.columns)[:-1].equals(before)
    model = moim.load(result.save(tmp_path / "model.moim"))
    for level in result.levels:
        assert rows_of(result.at(level), "Mine") == rows_of(model.at(level).assign(result.run.table.frame), "Mine")
        assert rows_of(result.at(level), "Mine") == holding(result, word)
    lines = result.mentions.filter(group_name="Mine")
    assert all(word in texts_of(result)[row][a:b] for row, a, b in lines["row", "start", "end"].rows())
    assert "negative" in lines["tone"] and model.groups["share"][-1] == result.groups["share"][-1] > 0


def test_a_topic_is_learnt_from_its_name(get):
    result = get("reviews").add("Pizza")
    assert rows_of(result, "Pizza") >= holding(result, "pizza") and result.codebook["words"][-1]


@pytest.mark.parametrize("kind", ["table", "korean", "reviews"])
def test_a_dropped_group_is_gone_at_every_level(kind, get):
    result = get(kind)
    alone = result.mentions.filter(pl.len().over("row") == 1, group=0)["row"].to_numpy()
    before, leaves = result.groups, result.model.grouping.of_leaf == 0
    result.drop(0)
    counted = "size" if kind == "table" else "mentions"
    kept = result.groups.filter(~pl.col("general"))
    assert kept["group", "name", counted].equals(
        before.filter(pl.col("group").is_in(kept["group"].implode()))["group", "name", counted]
    )
    assert set(result.labels[alone]) <= set(result.groups.filter("general")["group"])
    for each in result.model.groupings.values():
        assert all(each.topics[i].general for i in each.of_leaf[: len(leaves)][leaves])


@pytest.mark.parametrize("kind", ["table", "korean", "reviews"])
def test_splitting_a_merged_group_gives_its_parts(kind, get):
    result, start = get(kind).merge(0, 1, name="Both").split("Both"), get(kind)
    assert result.rows["group_name"].equals(start.rows["group_name"])
    assert result.groups["group"][-1] == len(start.groups)  # no number is given twice


def test_a_split_by_words_keeps_a_comment_of_both_parts_in_both(get):
    result = get("reviews")
    name = result.codebook.filter(pl.col("words").str.contains("delivery"))["name"][0]
    before = rows_of(result, name)
    result.split(name, words=["courier"], name="Courier")
    assert rows_of(result, "Courier") == holding(result, "courier")
    assert rows_of(result, name) | rows_of(result, "Courier") == before
    assert rows_of(result, name) >= holding(result, "delivery")


def test_an_edit_of_the_fitted_rows_may_follow_one_made_on_other_rows(get, tmp_path):
    get("reviews").write(tmp_path)
    moim.load(tmp_path).assign(make_reviews(20, seed=1)).add("Pizza", words=["pizza"]).save(tmp_path / "model.moim")
    result = moim.open(tmp_path).add("Courier", words=["courier"])
    saved = moim.load(result.save(tmp_path / "saved.moim"))
    assert saved.groups["size"].to_list() == result.groups["size"].to_list()


def test_confidence_is_that_of_the_main_topic_left_by_a_drop(get):
    result = get("reviews").drop(0)
    np.testing.assert_allclose(result.confidence, result.rows["confidence"], atol=1e-4)


def test_an_append_that_is_refused_adds_no_row(get, tmp_path):
    before = (get("reviews").write(tmp_path) / "rows.moim").read_bytes()
    with pytest.raises(moim.MoimError, match="is empty"):
        moim.append(tmp_path, ["", "..."])
    assert (tmp_path / "rows.moim").read_bytes() == before


def test_a_drop_does_not_make_a_report_speak_of_words(get):
    def by_words(result):
        return report_data(result.run, result.model).by_words

    assert by_words(get("reviews")) and not by_words(get("table").drop(0))


def test_words_come_and_go(get):
    result = get("reviews").add("Mine", words="pizza, waiter")
    assert rows_of(result.reword("Mine", words="waiter, bathroom"), "Mine") == holding(result, "waiter|bathroom")
    result.reword("Mine", not_words=["courier"])
    assert rows_of(result, "Mine") == holding(result, "waiter|bathroom") - holding(result, "courier")


@pytest.mark.parametrize("kind", ["table", "korean"])
def test_a_parent_counts_its_children(kind, get, tmp_path):
    result = get(kind).move(0, "Family").move(2, "Family")
    assert result.groups.filter(parent_name="Family")["group"].to_list() == [0, 2]
    main = result.at("coarse").rows["group_name"] == "Family"
    assert np.array_equal(main.fill_null(False), np.isin(result.labels, [0, 2]))
    assert_same(moim.open(result.write(tmp_path)), result)
    assert_same(result.undo().undo(), get(kind))


def test_a_correction_teaches_and_stays_out_of_the_model(get, tmp_path):
    result = get("korean")
    texts, before = texts_of(result), result.labels
    row = texts.index_of("과일이 정말 신선하고 달아요")
    target = int((before[row] + 1) % 3)
    result.correct(row, [target])
    assert result.mentions.filter(row=row)["group"].to_list() == [target]
    moved = np.flatnonzero(result.labels != before)
    assert texts.gather(moved).n_unique() > 1 and set(before[moved]) == {before[row]}
    assert texts.gather(moved).str.contains("신선").all()
    model = moim.load(result.write(tmp_path))
    assert np.array_equal(model.assign(result.run.table.frame).labels[moved], result.labels[moved])
    assert texts[row].encode() not in (tmp_path / "model.moim").read_bytes()
    with pytest.raises(moim.MoimError, match="corrected rows"):
        model.assign(result.run.table.frame).write(tmp_path)


def test_the_model_keeps_no_word_of_one_corrected_comment(get, tmp_path):
    texts = [*make_reviews(60)["review"], "zebrafish quokka", "zebrafish quokka!", "a zebrafish quokka"]
    result = get("reviews").model.assign(texts).correct(60, 0)
    assert result.labels[60] == 0 and b"zebrafish" not in result.save(tmp_path / "model.moim").read_bytes()


def test_a_later_correction_does_not_overrule_an_earlier_one(get):
    result = get("korean")
    first, last = map(
        texts_of(result).index_of, ["마트보다 과일이 신선하고 맛도 좋습니다", "과일이 정말 신선하고 달아요"]
    )
    own = int(result.labels[first])
    assert result.correct(first, own).correct(last, (own + 1) % 3).labels[first] == own


@pytest.mark.parametrize("kind", ["korean", "reviews"])
def test_an_adopted_theme_is_a_topic_next_month(kind, get, comments, tmp_path):
    def month(seed):
        if kind == "reviews":
            return make_reviews(300, seed, extra=["the new logo is ugly", "bring back the old logo", "awful logo"])
        rng = np.random.default_rng(seed)
        parts = (
            ["새 로고", "바뀐 로고", "로고 아이콘"],
            ["디자인이", "색깔이", "모양이"],
            ["촌스러워요", "이상해요", "별로예요", "못생겼어요"],
        )
        return [*comments["의견"][seed::4], *(" ".join(map(rng.choice, parts)) for _ in range(60))]

    result = moim.open(get(kind).model.assign(month(1)).write(tmp_path))
    theme = result.groups.filter("new").row(0, named=True)
    rows = set(np.flatnonzero(result.new_themes == theme["group"]))
    result.adopt(theme["group"], "Logo").write(tmp_path)
    assert rows_of(result, "Logo") >= rows and theme["name"] not in result.run.themes
    assert result.groups.filter(name="Logo")["negative"][0] > len(rows) / 3
    later = moim.load(tmp_path).assign(month(2))
    wanted = holding(later, "logo|로고")
    assert len(rows_of(later, "Logo") ^ wanted) <= 0.1 * len(wanted) and (later.new_themes[list(wanted)] < 0).all()
    assert theme["name"] in moim.open(tmp_path).undo().groups["name"]


def test_a_version_1_model_takes_edits(comments, tmp_path):
    models = (moim.load(path) for path in sorted((Path(__file__).parents[1] / "codebook/version_1").glob("*.moim")))
    model = next(each for each in models if each.coder.roles.text and each.coder.language == "ko")
    result = model.assign(comments["의견"][:200].to_list()).add("Mine", words="택배").drop(1).correct(0, "Mine")
    assert_same(moim.open(result.write(tmp_path)), result)
    assert result.undo().undo().undo().model.groups.equals(model.groups)


@pytest.mark.parametrize(
    ("kind", "edit", "cause"),
    [
        ("table", lambda r: r.add("x", words="y"), "needs comments"),
        ("table", lambda r: r.correct(0, 1), "needs comments"),
        ("table", lambda r: r.undo(), "no edit"),
        ("korean", lambda r: r.adopt(3), "no new theme"),
        ("korean", lambda r: r.add(r.groups["name"][0]), "already"),
        ("korean", lambda r: r.correct(10**6, 0), "no row"),
        ("korean", lambda r: r.correct(0, r.groups["name"][1] + "오"), "nearest"),
        ("korean", lambda r: r.split(0, words="고래"), "No comment"),
    ],
)
def test_a_bad_edit_is_named_and_changes_nothing(kind, edit, cause, get):
    result = get(kind)
    with pytest.raises(moim.MoimError, match=cause):
        edit(result)
    assert_same(result, get(kind))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["table", "korean", "reviews"])
def test_any_edits_survive_saving_and_are_all_undone(kind, seed, get, tmp_path):
    rng, result = np.random.default_rng(seed), get(kind)
    start = result.save(tmp_path / "start.moim").read_bytes()

    def group():
        return int(rng.choice(result.model.grouping.numbers))

    def word():
        return str(
            rng.choice(["택배", "환불", "앱", "쿠폰"] if kind == "korean" else ["pizza", "late", "staff", "clean"])
        )

    edits = [
        lambda name: result.rename({group(): name}),
        lambda name: result.merge(group(), group()),
        lambda name: result.drop(group()),
        lambda name: result.move(group(), [name, "Family", None][rng.integers(3)]),
        lambda name: result.split(group()),
        lambda name: result.split(group(), words=word(), name=name),
        lambda name: result.add(name, words=word()),
        lambda name: result.reword(group(), words=word(), not_words=word()),
        lambda name: result.correct(int(rng.integers(200)), [group() for _ in range(rng.integers(3))]),
        lambda name: result.undo(),
    ]
    for step, choice in enumerate(rng.permutation(2 * len(edits)) % len(edits)):
        result = result.at(str(rng.choice([*result.levels, "recommended"])))
        with contextlib.suppress(moim.MoimError):
            edits[choice](f"Name {step}")
        assert_nested(result)
        if step % 10 == 9:
            opened = moim.open(result.write(tmp_path / "out"))
            assert_same(opened, result)
            result = opened
    assert len(result.model.edits) > 2
    assert result.model.groups["share"].to_list() == pytest.approx(result.groups["share"].to_list())
    while result.model.edits:
        result.undo()
    assert_same(result, get(kind))
    assert moim.load(result.at("recommended").write(tmp_path / "out")).path.read_bytes() == start


def test_a_folder_is_assigned_with_every_edit(get, tmp_path, monkeypatch):
    monkeypatch.setattr("moim.pipeline.partitions.PARTITION_ROWS", 90)
    monkeypatch.setattr("moim.pipeline.folder.DRIVER_ROWS", 150)
    result = get("reviews").add("Mine", words="pizza").drop(0)
    make_reviews().write_parquet(tmp_path / "reviews.parquet")
    sampled = moim.assign_folder(result.model, tmp_path / "reviews.parquet", tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out/mentions").drop("new_theme").equals(result.mentions)
    assert moim.open(tmp_path / "out").groups["mentions"].equals(result.groups["mentions"])
    with pytest.raises(moim.MoimError, match="sample"):
        sampled.add("More", words="staff")
