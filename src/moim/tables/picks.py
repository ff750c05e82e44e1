"""The choices that compare columns with one another: the comments, if there are any, the rating and the date."""

import math
from collections.abc import Sequence

from moim.tables import ratings, words
from moim.tables.columns import Column
from moim.tables.numbers import READABLE
from moim.tables.profile import Profile, n_words

type Candidates = Sequence[tuple[Profile, Column]]

_TABLE = 3  # this many columns can be grouped by themselves, so text that most rows lack does not take over
_MEASURED = 8  # with this many columns of numbers, a file is a table even if every row has some prose
_NAMED = 3  # how much a header such as "comment" counts for. Higher would let a short title beat an unnamed body


def is_survey(columns: Candidates) -> bool:
    """Whether several columns are closed questions."""
    closed = [(p, column) for p, column in columns if column.role == "feature"]
    asked = (p.in_survey or c.form in ("tick", "option") or _is_worded(p) or _is_scale(p) for p, c in closed)
    return sum(asked) >= _TABLE


def find_comments(columns: Candidates, *, beside: bool) -> tuple[str | None, list[str]]:
    """The column of comments if the file is about them, and the other open questions, best first.

    `beside` says that the file has columns about people too.
    """
    numbers = sum(column.kind == "number" for _, column in columns)
    closed = numbers + sum(column.kind == "category" for _, column in columns)
    prose = [p for p, column in columns if column.kind == "text"]
    plain = [p for p, c in columns if p.is_words and not c.form and c.reason != "metadata" and c.kind != "date"]
    if any(
        p.named(words.COMMENT) and not p.is_reply
        for p, c in columns
        if c.kind in ("text", "empty") or _are_short_comments(p)
    ):
        # Staff write more than customers do.
        prose, plain = ([p for p in each if not p.is_reply] for each in (prose, plain))
    if not prose and numbers < _TABLE and closed - numbers < _MEASURED:
        prose = [p for p in plain if _are_short_comments(p)]
    if not prose and not numbers and closed < 2:
        # With nothing else to go by, even short or repeated answers are the comments.
        alone = len(columns) == 1 and not beside
        prose = [p for p in plain if p.distinct and (alone or p.named(words.COMMENT) or p.length > 1)]
    prose.sort(key=_worth, reverse=True)
    survey = is_survey(columns)

    def takes_over(p: Profile) -> bool:
        named = p.named(words.COMMENT) or p.named(words.SUBJECT)
        if p.named(words.OTHER_BOX):
            return closed < 2 and p.length >= 2
        if closed < _TABLE or (p.named(words.REVIEW) and not p.is_question):
            return True
        if p.filled < len(p.cells) / 2:
            return named and numbers < _TABLE and not survey
        titles = p.share(r"^(?:[^\p{Ll}\p{Lo}\s]\S*(?: (?:of|and|for|de))? ?)+$") > 0.5  # as the names of firms are
        return named or (numbers < _MEASURED and (p.written >= 0.3 or p.length >= (7 if titles else 4)))

    comments = next(filter(takes_over, prose), None)
    others = [p for p in prose if p is not comments and not (p.named(words.DERIVED) or p.machine_made > 0.5)]
    return comments.cells.name if comments else None, [p.cells.name for p in others if not p.named(words.OTHER_BOX)]


def _are_short_comments(p: Profile) -> bool:
    """For answers that repeat as a category's values do: the header is a plain name for comments, not a question."""
    named = any(found.end() == len(p.key) for found in words.COMMENT.finditer(p.key))
    if not (named and p.is_words) or p.distinct < 3 or _is_worded(p):
        return False
    asked = p.is_question or len(p.key.split()) > 3 or p.key.endswith(("answer", "response", "응답"))
    return (p.has_many or not asked) and n_words(p.sample.unique()) > 1


def _worth(p: Profile) -> float:
    """More rows, more of them different, longer and more like sentences. A cleaned copy has fewer letters."""
    letters = float(p.sample.str.count_matches(r"[\p{L}.!?]").mean() or 0)  # type: ignore[arg-type]
    named = p.named(words.COMMENT) and not (p.named(words.TITLE) or p.named(words.DERIVED))
    made = 1 - 0.9 * max(p.machine_made, p.named(words.DERIVED))
    varied = math.sqrt(p.distinct * p.filled) / len(p.cells)
    return math.sqrt(letters) * varied * (0.25 + p.written) * made * (_NAMED if named else 1)


def _is_worded(p: Profile) -> bool:
    return p.is_words and p.share_that(ratings.is_worded) >= READABLE


def _is_scale(p: Profile) -> bool:
    return p.is_whole and p.filled > 0 and p.bounds[0] == 1 and p.bounds[1] in (5, 7)


def find_rating(columns: Sequence[Profile]) -> str | None:
    """The column whose header says so most surely, or else the first whose cells can only be ratings."""
    ranked = []
    for p in columns:
        rank = next((i for i, pattern in enumerate(words.RATINGS) if p.named(pattern)), len(words.RATINGS))
        evident = _is_worded(p) or (p.is_words and p.share_that(ratings.is_drawn) >= READABLE)
        named = rank < len(words.RATINGS) and (p.is_question or not p.named(words.NOT_RATING))
        if (evident or named) and "rank" not in p.key.split() and "순위" not in p.key and _are_ratings(p, evident):
            ranked.append((rank, p.cells.name))
    return min(ranked, key=lambda pair: pair[0], default=(0, None))[1]


def _are_ratings(p: Profile, evident: bool) -> bool:
    """Likes and credit scores have no such bounds, and a yes or no is no scale."""
    values = p.ratings.drop_nulls().to_numpy()
    return len(values) > 0 and (
        evident or (len(values) >= p.filled / 2 and values.min() >= 0 and 1 < values.max() <= 100)
    )


def rank_dates(columns: Sequence[Profile]) -> list[str]:
    """In the file's order, except that the dates of replies, edits and ends, and mostly blank ones, come last."""
    ranked = sorted(columns, key=lambda p: (p.cells.count() < len(p.cells) / 2, p.is_reply or p.named(words.EDITED)))
    return [p.cells.name for p in ranked]
