import copy
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from polars.testing import assert_frame_equal

import moim
from moim.codebook.archive import read_archive, write_archive

KINDS = ["table", "korean", "english"]
ADDED = ["group", "group_name", "confidence", "outlier", "x", "y"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_repeats_its_fit_for_a_batch_or_one_row(kind, fitted, tmp_path):
    result = fitted(kind)
    model, table = moim.load(result.save(tmp_path / "model.moim")), result.run.table.frame
    again = model.assign(table.select(reversed(table.columns)))
    assert again.rows.select(ADDED).equals(result.rows.select(ADDED))
    assert again.groups.select(result.model.groups.columns).equals(result.model.groups)
    assert (again.new_themes == -1).all()
    for row in (0, 17, 101):
        assert model.assign(table[row]).rows.select(ADDED).equals(result.rows.select(ADDED)[row])
    assert model.save(tmp_path / "copy.moim").read_bytes() == (tmp_path / "model.moim").read_bytes()


def test_a_new_rows_answer_does_not_depend_on_its_batch(fitted, customers):
    model, fresh = fitted("table").model, customers(100, seed=1).drop("kind", "customer_id")
    whole = model.assign(fresh).rows.select(ADDED)
    assert pl.concat(model.assign(fresh[i : i + 1]).rows.select(ADDED) for i in range(10)).equals(whole[:10])
    with pytest.raises(moim.MoimError, match="'age'"):
        model.assign(fresh.drop("age"))


def test_empty_rows_alone_are_assigned_no_group(fitted, tmp_path):
    result = fitted("korean").model.assign(["", "없음"])
    assert result.labels.tolist() == [-1, -1] and result.groups["size"].sum() == 0
    with pytest.raises(moim.MoimError, match="empty"):
        result.write(tmp_path)


def test_a_model_holds_no_comment_and_no_id(fitted, comments, tmp_path):
    saved = fitted("korean").save(tmp_path / "model.moim").read_bytes()
    assert [text for text in comments["의견"] if len(text) > 10 and text.encode() in saved] == []
    saved = fitted("table").save(tmp_path / "model.moim").read_bytes()
    assert b"customer_id" not in saved and b'"007100"' not in saved


def test_assign_shows_what_grew_and_what_is_new(fitted, customers):
    known = customers(300, seed=2)
    grown = pl.concat([known, customers(900, seed=3).filter(kind="retired")])
    novel = known[:30].with_columns(pl.col("age") * 0.05 + 90, pl.col("visits") * 0.05 + 50, spend=pl.lit(40.0))
    result = fitted("table").model.assign(pl.concat([grown, novel]))
    assert result.groups["new"].to_list() == [False, False, False, True]
    retired = result.groups.row(result.labels[len(grown) - 1], named=True)
    assert retired["size"] == grown.filter(kind="retired").height
    assert retired["share_before"] == pytest.approx((customers()["kind"] == "retired").mean())
    assert result.new_themes.tolist() == [-1] * len(grown) + [3] * 30
    assert result.outliers[-30:].all() and set(result.labels) == {0, 1, 2}
    assert result.rows["new_theme"][-1] == result.groups["name"][3]


def test_a_held_back_subject_comes_up_as_a_named_theme(comments):
    coupons = comments["의견"].str.contains("쿠폰")
    known = comments.filter(~coupons)
    model = moim.analyze(known.gather_every(3, 1).vstack(known.gather_every(3, 2))).model
    result = model.assign(pl.concat([known.gather_every(3), comments.filter(coupons)]))
    assert ["쿠폰" in name for name in result.summary["new_themes"]] == [True]
    assert model.assign(known.gather_every(3)).summary["new_themes"] == []
    assert result.summary["n_outliers"] == result.rows["outlier"].sum() < (result.new_themes >= 0).sum()


@pytest.mark.parametrize(("n_korean", "amount"), [(0, "Most"), (200, "Some")])
def test_another_language_is_named_and_is_no_theme(n_korean, amount, fitted, comments, english):
    result = fitted("korean").model.assign([*comments["의견"][:n_korean], *english])
    assert result.summary["new_themes"] == []
    assert result.summary["notes"][0].startswith(f"{amount} of the comments are in English")


@pytest.mark.parametrize("cells", [pl.col("visits") * 1000, pl.lit(None, pl.Float64)], ids=["unit", "blank"])
def test_a_changed_column_is_named_and_makes_no_theme(cells, fitted, customers, tmp_path):
    result = fitted("table").model.assign(customers(seed=5).with_columns(visits=cells))
    assert result.summary["new_themes"] == [] and "'visits'" in result.summary["notes"][0]
    page = result.report(tmp_path / "report.html").read_text("utf-8")
    assert "visits" in page[page.index("<h1>") : page.index('class="board"')]


def test_edits_are_logged_and_undone_after_loading(fitted, tmp_path):
    edited = fitted("korean").rename({0: "a", 1: "b"}).rename({0: "b", 1: "a"}).merge("a", 3, name="c").model
    model = moim.load(edited.save(tmp_path / "model.moim"))
    assert [(edit.action, edit.groups) for edit in model.edits] == [*[("rename", (0, 1))] * 2, ("merge", (1, 3))]
    assert model.grouping.topics == edited.grouping.topics
    assert model.undo().undo().undo().groups.equals(fitted("korean").model.groups)


def test_a_model_that_counted_main_topics_alone_is_compared_on_them(comments, tmp_path):
    fit = moim.analyze(comments, n_groups=9)
    state = read_archive(path := fit.save(tmp_path / "model.moim"), dict)
    write_archive({k: v for k, v in state.items() if k not in ("mentions", "cuts", "edits", "languages")}, path)
    result = moim.load(path).assign(comments)
    assert result.groups["share"].to_list() == pytest.approx(result.groups["share_before"].to_list())
    assert result.mentions.drop("new_theme").equals(fit.mentions)


def test_edits_need_no_refit_and_are_saved(fitted, customers, tmp_path):
    result = fitted("table")
    before = result.labels
    result.merge(1, 0, name="Younger").rename({2: "Older"})
    assert np.array_equal(result.labels, np.where(before == 2, 2, 0))
    model = moim.load(result.write(tmp_path))
    assert model.groups.select("group", "name").rows() == [(0, "Younger"), (2, "Older")]
    assert model.groups["size"].to_list() == [(before < 2).sum(), (before == 2).sum()]
    assert model.assign(customers()).rows["group_name"].equals(result.rows["group_name"])
    assert "Younger" in (tmp_path / "report.html").read_text("utf-8")
    assert fitted("table").levels["recommended"] == 3


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda model: model.rename({7: "x"}), "0, 1, 2"),
        (lambda model: model.rename({0: " "}), "empty"),
        (lambda model: model.rename({0: "x", 1: "x"}), "merge them"),
        (lambda model: model.merge(1, 1), "two or more"),
        (lambda model: model.merge(0, "nothing"), "no group"),
    ],
)
def test_a_bad_edit_changes_nothing(edit, cause, fitted):
    model = fitted("table").model
    with pytest.raises(moim.MoimError, match=cause):
        edit(model)
    assert model.groups.equals(fitted("table").model.groups)


STATES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | arrays.arrays(
        st.sampled_from(["?", "u1", "<i8", ">i4", "<f2", "<f4"]),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
        elements={"allow_nan": False},
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(state=STATES)
def test_any_state_survives_the_archive(state, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "state.moim"
    write_archive({"state": state}, path)
    np.testing.assert_equal(read_archive(path, dict), {"state": state})


@pytest.mark.parametrize("seed", range(4))
def test_any_table_survives_saving(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 80))
    numbers = {f"n{j}": rng.lognormal(size=n) * 10.0 ** rng.integers(-9, 9) for j in range(rng.choice([1, 4, 60]))}
    table = pl.DataFrame(numbers | {"분류 $array": rng.choice(["가", '"b"', "$array"], n)})
    table = table.select(column.set(pl.Series(rng.random(n) < 0.15), None) for column in table)
    result = moim.analyze(table, random_state=seed)
    model = moim.load(result.save(tmp_path / "model.moim"))
    for level in result.levels:
        assert model.at(level).assign(table).rows.select(ADDED).equals(result.at(level).rows.select(ADDED))


def rewritten(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_a_model_is_never_run(fitted, tmp_path):
    np.save(pickled := io.BytesIO(), np.array([Touch(tmp_path / "ran")]), allow_pickle=True)
    path = fitted("table").save(tmp_path / "model.moim")
    with pytest.raises(moim.MoimError, match="damaged"):
        moim.load(rewritten(path, lambda members: members.update({"arrays/0.npy": pickled.getvalue()})))
    assert not (tmp_path / "ran").exists()


def test_a_newer_missing_or_compressed_model_is_named(fitted, tmp_path):
    def newer(members):
        members["model.json"] = json.dumps({"format": "moim-model", "version": 3})

    path = tmp_path / "model.moim"
    with pytest.raises(moim.MoimError, match="Cannot open"):
        moim.load(path)
    with pytest.raises(moim.MoimError, match=r"version 3.*Upgrade"):
        moim.load(rewritten(fitted("table").save(path), newer))
    with pytest.raises(moim.MoimError, match="compressed"):
        moim.load(rewritten(fitted("table").save(path), dict, zipfile.ZIP_DEFLATED))


def test_a_cut_or_flipped_file_is_refused_or_unharmed(fitted, tmp_path):
    path, rng = tmp_path / "model.moim", np.random.default_rng(0)
    sound = fitted("table").save(path).read_bytes()
    for at in rng.integers(len(sound), size=30):
        for content in (sound[:at], sound[:at] + bytes([sound[at] ^ 0x41]) + sound[at + 1 :]):
            path.write_bytes(content)
            try:
                model = moim.load(path)
            except moim.MoimError as error:
                assert "\n" not in str(error)
            else:
                assert model.save(path).read_bytes() == sound


def spots(state, path=()):
    items = state.items() if isinstance(state, dict) else enumerate(state[:2]) if isinstance(state, list) else ()
    for key, value in items:
        yield (*path, key)
        yield from spots(value, (*path, key))


def spoilt(value):
    if isinstance(value, np.ndarray):
        huge = np.full_like(value, 30_000 if value.dtype.itemsize > 1 else 1)
        return [
            None,
            value[:-1],
            value[..., :1],
            value[None],
            huge,
            value.astype(float) * np.nan,
            value.astype(int) - 9,
        ]
    return [None, -1, 10**12, "x", [], {}]


@pytest.mark.parametrize("kind", KINDS)
def test_an_edited_model_is_refused_or_works(kind, fitted, tmp_path):
    result, path, rng = fitted(kind), tmp_path / "model.moim", np.random.default_rng(0)
    sound, rows = read_archive(result.save(path), dict), result.run.table.frame[:3]
    places, refused = list(spots(sound)), 0
    for spot in rng.permutation(len(places))[:24]:
        state = part = copy.deepcopy(sound)
        *parents, key = places[spot]
        for parent in parents:
            part = part[parent]
        choices = spoilt(part[key])
        part[key] = choices[rng.integers(len(choices))]
        write_archive(state, path)
        try:
            assert moim.load(path).assign(rows).rows.height == 3
        except moim.MoimError:
            refused += 1
    assert refused > 12


STORED = [
    *(("version_1", kind) for kind in (*KINDS, "minilm")),
    *(("version_2", k) for k in ("reviews", "stories", "codes", "table")),
]


def test_a_stored_result_still_opens_with_its_edits():
    folder = Path(__file__).parent / "version_2/result"
    result, expected = moim.open(folder), pl.read_csv(folder / "mentions.csv")
    assert_frame_equal(result.mentions.select(expected.columns), expected, check_dtypes=False, abs_tol=0.001)
    assert "mist" in result.groups["name"] and "mist" not in result.undo().undo().groups["name"]


def test_a_stored_result_keeps_its_corrected_tones_its_topic_of_rows_and_its_reading():
    folder = Path(__file__).parent / "version_2/corrected"
    result, expected = moim.open(folder), pl.read_csv(folder / "mentions.csv")
    assert_frame_equal(result.mentions.select(expected.columns), expected, check_dtypes=False, abs_tol=0.001)
    expected = pl.read_csv(folder / "assigned.csv")
    rows = result.model.assign(expected["내용"]).rows
    assert_frame_equal(rows.select(expected.columns), expected, check_dtypes=False, abs_tol=0.02)
    assert result.mentions.filter(row=0)["tone"].unique().to_list() == ["neutral"]
    assert "택배" in result.groups["name"] and "택배" not in result.undo().undo().groups["name"]


@pytest.mark.parametrize(("version", "kind"), STORED)
def test_a_stored_model_still_gives_its_answers(version, kind, request):
    if kind == "minilm":  # the default for English
        request.getfixturevalue("english_model")
    folder = Path(__file__).parent / version
    expected = pl.read_csv(folder / f"{kind}.csv")
    rows = moim.load(folder / f"{kind}.moim").assign(expected[:, : expected.columns.index("group")]).rows
    assert_frame_equal(rows.select(expected.columns), expected, check_dtypes=False, abs_tol=0.02)


@pytest.mark.parametrize(("known", "moved"), [(60, {"age": 150}), (0, {"age": 150, "visits": 55})])
def test_a_batch_that_is_mostly_a_far_group_has_a_new_theme(fitted, customers, known, moved):
    rng = np.random.default_rng(0)
    far = customers(120, 5).filter(kind="student")
    far = far.with_columns(pl.Series(name, rng.normal(mean, 1, far.height)) for name, mean in moved.items())
    result = fitted("table").model.assign(pl.concat([customers(60, 6).head(known // 2), far]))
    assert (result.new_themes[-far.height :] == 3).all() and not result.run.mismatches


def test_a_column_that_has_moved_in_every_row_is_no_theme(fitted, customers):
    result = fitted("table").model.assign(customers(120, 5).with_columns(pl.col("age") + 90))
    assert result.summary["new_themes"] == [] and "'age' lie far outside" in result.summary["notes"][0]
