"""A recogniser that gives any number of mentions, each with a span, gets every output from the same code."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import moim
from moim.codebook.coder import RECOGNISERS
from moim.codebook.mentions import Mentions
from moim.codebook.recogniser import Recognition
from moim.codebook.topics import Grouping, Topic
from moim.pipeline.draft import Draft
from moim.results.diagnostics import Diagnostics

WORDS = ["great", "parcel", "courier", "refund", "login"]


@dataclass(frozen=True)
class ByWords:
    KIND, n_leaves = "words", len(WORDS)
    width: int

    def recognise(self, features):
        hits = [
            (row, WORDS.index(hit[0]), *hit.span())
            for row, text in enumerate(features.texts)
            for hit in re.finditer("|".join(WORDS), text or "")
        ]
        row, leaf, start, end = np.array(hits).T
        coordinates, outliers = features.spread(features.matrix[:, :2], np.nan), np.zeros(len(features.texts), bool)
        return Recognition(Mentions.of(row, leaf, start=start, end=end), coordinates, outliers)

    def state(self):
        return {"width": self.width}

    @classmethod
    def from_state(cls, state):
        return cls(state["width"])


def draft_by_words(features, encoder, options):
    recogniser = ByWords(features.matrix.shape[1])
    fine = tuple(Topic(i, word, 1, (word,), general=i == 0) for i, word in enumerate(WORDS))
    broad = (fine[0], Topic(1, "", 1, ("parcel", "courier")), *fine[3:])
    return Draft(
        recogniser=recogniser,
        found=recogniser.recognise(features),
        levels={"recommended": Grouping(np.array([0, 1, 1, 2, 3]), broad), "fine": Grouping(np.arange(5), fine)},
        verdict="clear",
        diagnostics=Diagnostics(structure=2, reference=1),
    )


@pytest.fixture
def reviews(monkeypatch):
    monkeypatch.setitem(RECOGNISERS, "words", ByWords)
    monkeypatch.setattr("moim.pipeline.fit.draft_topics", draft_by_words)
    rng = np.random.default_rng(0)
    words = [*WORDS, "great", "great", "weather", "window", "garden"]
    texts = [None, *(" and the ".join(rng.choice(words, rng.integers(1, 5))) for _ in range(399))]
    days = pl.Series(20_454 + rng.integers(2, size=400)).cast(pl.Date)
    return pl.DataFrame({"text": texts, "rating": rng.integers(1, 6, 400), "day": days})


def check_counts(result, reviews):
    for group, topic in zip(result.summary["groups"], result.model.grouping.topics, strict=False):
        says = pl.col("text").str.contains("|".join(topic.words))
        if topic.general:
            says &= ~pl.col("text").str.contains("|".join(WORDS[1:]))
        assert group["mentions"] == reviews.filter(says).height
        assert group["share"] == pytest.approx(group["mentions"] / 399)
        by_day = reviews.group_by("day").agg(says.mean()).sort("day")["text"]
        assert list(group["shares"].values()) == pytest.approx(by_day.to_list())
        if len(result.labels) == 400:
            assert group["rating"] == pytest.approx(reviews.filter(says)["rating"].mean())
            assert group["size"] == (result.labels == group["group"]).sum()


def test_every_figure_follows_from_the_mentions(reviews, tmp_path):
    result = moim.analyze(reviews, text="text", model="none")
    assert result.groups["general"].to_list() == [False, False, False, True] and result.groups["name"][0]
    assert result.summary["n_empty"] == 1 < (result.labels < 0).sum()
    fine = result.at("fine").mentions
    assert [reviews["text"][r][a:b] for r, a, b in fine["row", "start", "end"].rows()] == fine["group_name"].to_list()
    opened = moim.open(result.write(tmp_path))
    for each in (result, opened, opened.at("fine"), opened.at("fine").merge("refund", "login")):
        check_counts(each, reviews)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "3 clear topics" in page and '<mark class="span">refund</mark>' in page
    assert len(result.figure().data) == 5


def test_a_folder_gives_the_same_mentions(reviews, tmp_path, monkeypatch):
    monkeypatch.setattr("moim.pipeline.partitions.PARTITION_ROWS", 90)
    monkeypatch.setattr("moim.pipeline.folder.DRIVER_ROWS", 150)
    reviews.write_parquet(tmp_path / "reviews.parquet")
    result = moim.analyze_folder(tmp_path / "reviews.parquet", tmp_path / "out", text="text", model="none")
    assert pl.read_parquet(tmp_path / "out/mentions").equals(result.model.assign(reviews).mentions.drop("new_theme"))
    for level in result.levels:
        check_counts(result.at(level), reviews)


def test_a_theme_is_a_mention_beside_any_others(reviews):
    texts = [f"coupon {ending} {'!' * i}" for i in range(10) for ending in ("", "and the refund")]
    result = moim.analyze(reviews, text="text", model="none").model.assign([*texts, "login"])
    assert result.labels[0] == -1 and result.new_themes.tolist() == [4] * 20 + [-1]
    mentions = dict(result.groups["name", "mentions"].rows())
    assert (mentions["coupon"], mentions["refund"], mentions["login"]) == (20, 10, 1)


def test_a_theme_has_the_tone_of_its_comments(reviews):
    texts = [f"{word} coupon {'!' * i}" for i in range(10) for word in ("terrible", "wonderful")]
    mentions = moim.analyze(reviews, text="text", model="none").model.assign([*texts, "login"]).mentions
    assert mentions.filter(mentions["row"] < 20)["tone"].to_list() == ["negative", "positive"] * 10
