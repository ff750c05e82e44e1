"""Ratings as sites and surveys write them: `★★★☆☆`, `4/5`, `별표 5개 만점에 1개`, `width: 80%`, `매우 만족`."""

import re
import unicodedata

import polars as pl

from moim.tables.cells import as_text

_N = r"(\d{1,3}(?:[.,]\d+)?)"
_LONGEST = 120  # bytes in a rating with its words
# These are ratings under any header.
_DRAWN = re.compile(r"([★⭐🌟]*)(½?)[☆✩]*")
_WIDTH = re.compile(rf"(?:style=\W?)?width ?: ?{_N} ?%\W*")
_OUT_OF = re.compile(
    rf"(?:rated |rating:? |별점:? ?|평점:? ?)?{_N} ?(?:stars? |점 ?)?(?:/|out of|of) ?"
    r"(?:5|10|100|five)(?:\.0)? ?(?:stars?|점)?\.?"
    rf"|(?:별[표점]? ?|평점 ?|총 ?)?(?:5|10) ?[개점] ?(?:만점에|만점 중에?|중에?) ?{_N} ?[개점]\D*"
    rf"|(?:별[표점]? ?|평점 ?|rated |[★⭐] ?){_N} ?(?:[개점]|stars?)?|{_N} ?(?:stars?|[★⭐])"
)
# A point of a scale, with or without its label. Alone, these might as well be the codes of a category.
_POINT = re.compile(rf"{_N} ?점?(?: ?[-–:.=)(\[]? ?(?<=[^\d])[^\W\d]\D*)?|[^\W\d]\D* ?[-–:=(] ?{_N}점?\)?")
_LABELLED = re.compile(r"(?:\d|10)점? ?[-–:=(] ?[^\W\d]\D*|[^\W\d]\D* ?[-–:=(] ?(?:\d|10)점?\)?")
_VERY = r"(?:very|extremely|highly|completely|매우|아주|정말)"
_SOME = r"(?:somewhat|slightly|fairly|moderately|mostly|다소|약간|조금|대체로)?"
_ENDING = r"(?:함|한다|하다|합니다|해요|이다|입니다|이에요|스럽다|스러움|[한인]편(?:이다)?|하는편(?:이다)?)?"
_BAD = r"(?:dissatisfied|unsatisfied|unhappy|bad|poor|불만족?|나쁨|나쁘다|별로(?:예요|에요)?)"
_GOOD = r"(?:satisfied|happy|good|만족|좋음|좋다|좋아요)"
# From 1 to 5, for cells without their spaces.
_WORDS = [
    re.compile(f"(?:{pattern}){_ENDING}")
    for pattern in (
        f"{_VERY}{_BAD}|notatallsatisfied|terrible|awful|최악|전혀만족하지않(?:음|는다)",
        f"{_SOME}{_BAD}|not(?:so|very)?satisfied|(?:별로)?만족하지않(?:음|는다)",
        r"neutral|neither\w+nor\w+satisfied|average|fair|ok(?:ay)?|보통|그저그렇다|그저그럼|그냥그래요",
        f"{_SOME}{_GOOD}",
        f"{_VERY}{_GOOD}|excellent|great|최고(?:예요|에요)?",
    )
]
_UNRATED = re.compile(r"(?:not|un)?offered|(?:not|un)rated|notapplicable|dontknow|잘?모르겠(?:다|음)")


def read_ratings(cells: pl.Series) -> pl.Series:
    """Each cell's rating, by itself. Words and CSS widths are put on a scale of five, and figures stay as they are."""
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64)
        return values.set(~values.is_finite().fill_null(True), None)
    text = as_text(cells)
    distinct = text.filter(text.str.len_bytes() <= _LONGEST).unique()
    plain = distinct.str.strip_chars().cast(pl.Float64, strict=False)
    read = (_rating(_plain(cell)) if figure is None else figure for cell, figure in zip(distinct, plain, strict=True))
    values = read_ratings(pl.Series(list(read), dtype=pl.Float64))
    return text.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)


def is_drawn(cell: str) -> bool:
    """Whether the cell is a rating whatever its column is called."""
    cell = _plain(cell)
    return bool(_DRAWN.fullmatch(cell.replace(" ", "")) or _WIDTH.fullmatch(cell) or _OUT_OF.fullmatch(cell))


def is_labelled(cell: str) -> bool:
    """Whether the cell is like `10 - Extremely likely`."""
    return bool(_LABELLED.fullmatch(_plain(cell)))


def is_worded(cell: str) -> bool:
    """Whether the cell says how satisfied somebody was, or that they did not say."""
    return _of_words(_plain(cell)) is not None or bool(_UNRATED.fullmatch(re.sub(r"\W", "", _plain(cell))))


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).replace("\ufe0f", "").lower().split())


def _of_words(cell: str) -> float | None:
    letters = re.sub(r"[\W\d①-⑩]|withcomment$", "", cell.replace(" ", ""))
    return next((float(point) for point, pattern in enumerate(_WORDS, 1) if pattern.fullmatch(letters)), None)


def _rating(cell: str) -> float | None:
    if cell and (stars := _DRAWN.fullmatch(cell.replace(" ", ""))):
        return len(stars[1]) + len(stars[2]) / 2
    if width := _WIDTH.fullmatch(cell):
        return float(width[1].replace(",", ".")) / 20
    # "1. 매우 만족" is the first option, and not the lowest rating.
    if re.match(r"\d[.)]", cell) and (worded := _of_words(cell)):
        return worded
    if figure := _OUT_OF.fullmatch(cell) or _POINT.fullmatch(cell):
        return float(next(filter(None, figure.groups())).replace(",", "."))
    return _of_words(cell)
