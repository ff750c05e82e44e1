import polars as pl
import pytest

import moim
from moim.results import quotes
from moim.results.quotes import telling_rows

# Model-written, with stars.
PLAIN = [("The delivery was fast and the courier was very polite", 5), ("Excellent delivery", 4)]
UNCLEAR = [
    ("The delivery was wonderful, as quick as any that I have ever had", 1),
    ("Last time the delivery was wonderful and came really quickly too", 5),
    ("The delivery came on a Monday morning, as the delivery note said. Lovely!", 5),
]
OTHERS = [(f"The delivery was terrible and late by {days} days", 1) for days in range(2, 12)]
OTHERS += [(f"The price was great for {days} days", 5) for days in range(2, 12)]


def praise_of_delivery(lines, stars=lambda star: star):
    frame = pl.DataFrame({"text": [text for text, _ in lines], "stars": [stars(star) for _, star in lines]})
    codes = pl.DataFrame({"name": ["delivery", "price"], "description": ["delivery, courier", "price"]})
    result = moim.analyze(frame, text="text", rating="stars", codebook=codes, model="none")
    run, mentions = result.drafted, result.model.counted(result.drafted.found.mentions)
    group = mentions.group[0]
    return set(telling_rows(run, mentions, [[("delivery", 1.0)]] * (mentions.group.max() + 1), 1)[group])


@pytest.mark.parametrize("stars", [lambda star: star, lambda star: 6 - star], ids=["upward", "downward"])
def test_only_clear_comments_are_quoted_whichever_way_the_scale_runs(stars):
    assert praise_of_delivery([*PLAIN, *UNCLEAR, *OTHERS], stars) == {0, 1}


def test_a_stray_rating_does_not_stretch_the_scale():
    prices = [(f"The price was great for {days} days", 5) for days in range(12, 212)]
    assert praise_of_delivery([*PLAIN, *UNCLEAR, *OTHERS, *prices, ("The price was great", 99)]) == {0, 1}


def test_only_as_many_comments_are_read_again_as_there_are_words_for(monkeypatch):
    read, plainness = [], quotes.plainness
    monkeypatch.setattr(quotes, "_WORDS", 30)
    monkeypatch.setattr(
        quotes, "plainness", lambda comments, *rest: read.append(comments) or plainness(comments, *rest)
    )
    assert praise_of_delivery([*PLAIN, *OTHERS]) <= {0, 1}
    assert 0 < len(read[0].tokens.ids) <= 30


def test_of_equal_quotes_the_first_row_is_taken():
    assert praise_of_delivery([*[PLAIN[1]] * 300, *OTHERS]) == {0}


def test_a_topic_with_no_clear_comment_is_still_quoted():
    assert praise_of_delivery([*UNCLEAR[1:], *OTHERS]) == {0, 1}
