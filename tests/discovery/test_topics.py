import json
import runpy
import zipfile
from zlib import crc32

import numpy as np
import polars as pl
import pytest

import moim

SPANS = ["row", "group_name", "start", "end", "confidence"]


def analyze(texts, **options):
    return moim.analyze(pl.DataFrame({"text": texts}), text="text", model="none", **options)


def raised(result):
    """The set of rows that mention each topic, by name."""
    return {name: set(rows) for name, rows in result.mentions.group_by("group_name").agg("row").rows()}


def test_each_subject_is_one_topic_named_in_its_words(fitted_reviews):
    _, table, result = fitted_reviews
    true = table.with_row_index().explode("subjects").drop_nulls("subjects").group_by("subjects").agg("index")
    for subject, rows in true.rows():
        assert [found for name, found in raised(result).items() if subject in name] == [set(rows)]
    assert result.groups["general"].to_list() == [False] * 5 + [True]
    assert raised(result)[result.groups["name"][-1]] == set(np.flatnonzero(table["subjects"].list.len() == 0))


def test_a_span_is_the_clause_that_says_so_whatever_wraps_it(fitted_reviews):
    _, table, result = fitted_reviews
    table = table.filter(pl.col("said").list.len() > 0).head(60)
    plain = table["text"].str.replace_all(" ", "  ").str.normalize("NFD")
    for texts in (table["text"], "@shop <p class='a'>" + plain + "</p>&nbsp; https://example.com/price"):
        mentions = result.model.assign(texts).mentions
        spans = pl.Series([texts[row][a:b] for row, a, b in mentions["row", "start", "end"].rows()])
        spans = spans.str.normalize("NFC").str.replace_all("  ", " ").str.strip_suffix(".")
        by_row = mentions.select("row", span=spans).group_by("row", maintain_order=True).agg(pl.col("span").sort())
        assert by_row["span"].to_list() == table["said"].list.sort().to_list()


def test_mentions_depend_on_neither_batch_nor_order_nor_saving(fitted_reviews, reviews, tmp_path):
    language, table, result = fitted_reviews
    model, fresh = moim.load(result.save(tmp_path / "model.moim")), reviews(language, 12, seed=1)["text"]
    assert model.assign(table["text"]).mentions[SPANS].equals(result.mentions[SPANS])
    alone = pl.concat(model.assign([text]).mentions[SPANS[1:]] for text in fresh)
    assert alone.equals(model.assign(fresh).mentions[SPANS[1:]])
    assert analyze(table["text"].reverse()).groups["name", "mentions"].equals(result.groups["name", "mentions"])


def test_a_folder_gets_the_same_mentions_and_themes(fitted_reviews, reviews, tmp_path, monkeypatch):
    language, _, result = fitted_reviews
    monkeypatch.setattr("moim.pipeline.partitions.PARTITION_ROWS", 70)
    fresh = reviews(language, 200, seed=2).select("text")
    logo = {"ko": " 로고가 최악이에요.", "en": " The logo is awful."}[language]
    fresh = pl.concat([fresh[:30].select(pl.col("text") + logo), fresh[30:]])
    fresh.write_parquet(tmp_path / "next.parquet")
    moim.assign_folder(result.model, tmp_path / "next.parquet", tmp_path / "out")
    here = result.model.assign(fresh)
    assert pl.read_parquet(tmp_path / "out/mentions").equals(here.mentions)
    assert (here.new_themes >= 0).tolist() == [True] * 30 + [False] * 170
    assert here.labels[:30].tolist() == result.model.assign(fresh[:30]["text"].str.strip_suffix(logo)).labels.tolist()


def test_a_topic_that_merely_grew_is_no_theme(fitted_reviews, reviews):
    language, _, result = fitted_reviews
    fresh = reviews(language, 900, seed=3)
    grown = fresh.filter(pl.col("subjects").list.contains(fresh["subjects"].explode().drop_nulls()[0]))
    assert result.model.assign(grown["text"]).summary["new_themes"] == []


def test_a_brand_before_every_comment_changes_nothing(fitted_reviews):
    _, table, result = fitted_reviews
    brands = np.random.default_rng(0).choice(["Norvia", "Kestrel Air", "@tamblo", "누리봄"], len(table))
    assert raised(analyze(pl.Series(brands) + " " + table["text"])) == raised(result)


def test_shuffled_words_have_no_topics(fitted_reviews):
    _, table, result = fitted_reviews
    words = [text.split() for text in table["text"]]
    pool = iter(np.random.default_rng(0).permutation([word for comment in words for word in comment]))
    assert result.verdict == "clear"
    assert analyze([" ".join(next(pool) for _ in comment) for comment in words]).verdict == "none"


def test_stop_words_raise_nothing(reviews):
    groups = analyze(reviews("en")["text"], stop_words=["parking", "valet"]).groups
    assert not groups["words"].str.contains("parking|valet").any()


def test_one_subject_in_two_languages_is_one_topic(reviews):
    table = pl.concat([reviews("ko"), reviews("en")])
    prices = table["subjects"].list.eval(pl.element().is_in(["가격", "price"])).list.any()
    assert set(np.flatnonzero(prices)) in raised(analyze(table["text"])).values()


@pytest.mark.parametrize("options", [{}, {"n_groups": 4}])
def test_the_model_holds_only_what_five_comments_share(options, reviews, tmp_path):
    texts = reviews("en")["text"].unique(maintain_order=True).to_list()
    for i in range(4):
        texts[i] += " Awful zebra quagga."
    result = analyze(texts, **options)
    with zipfile.ZipFile(result.save(tmp_path / "model.moim")) as archive:
        assert b"zebra" not in archive.read("model.json")
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")]
        points = np.load(
            archive.open(json.loads(archive.read("model.json"))["model"]["anchors"]["index"]["points"]["$array"])
        )
    keys = np.concatenate([array for array in arrays if array.dtype == np.int64 and array.ndim == 1])
    assert not np.isin([crc32(b"zebra"), crc32(b"zebra 1.0")], keys).any()
    assert np.isin(crc32(b"fountain 1.0"), keys) and len(points) <= len(texts) / 5


@pytest.mark.parametrize(("name", "least"), [("ko_bank", 0.42), ("ko_restaurants", 0.5), ("en_cebab", 0.5)])
def test_agreement_with_labelled_comments(name, least, data_file):
    table = pl.read_parquet(data_file(f"mentions/{name}.parquet"))
    discovered = runpy.run_path(str(data_file("../score_mentions.py")))["discovered"]
    assert discovered(table, analyze(table["text"]).mentions) > least


def test_a_name_does_not_repeat_its_word_in_a_phrase(data_file):
    names = analyze(pl.read_parquet(data_file("mentions/en_cebab.parquet"))["text"][:700]).groups["name"]
    assert names.str.count_matches("service").max() == 1
