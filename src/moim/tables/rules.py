"""What a column is: the first rule that its profile meets. The manual prints this table."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from moim.tables import people, ratings, words
from moim.tables.cells import as_categories, as_text
from moim.tables.columns import Column, Form, Kind, Role
from moim.tables.dates import read_days
from moim.tables.levels import LEVELS
from moim.tables.numbers import READABLE
from moim.tables.profile import FEW, Profile, n_words

_COVERED = 2 / 3  # a category whose commonest values cover less of its rows than this is too fine to cluster by
# Distinct whole numbers count the rows if their range is at most this many times the rows; higher takes in scores.
# That they are in order says nothing, since a file may be sorted by a score.
_GAPPY = 1.2
_COINCIDENCES = 10  # measurements would repeat this often by chance: that none does happens once in 20,000 columns
_MARKS = ("1", "x", "o", "v", "y", "yes", "true", "checked", "selected", "on", "✓", "✔", "○", "●", "예", "선택", "체크")
_CONTACT = (
    r"^\s*(?:\S+@\S+\.\S+|https?://\S+|\+?\(?[0-9]{2,4}\)?[-. ][0-9]{2,4}[-. ][-0-9 ]{4,}|[0-9]{6}-[0-9*]{7})\s*$|"
    r"^[\W\d]*(?:\S+ )?\S+[시군구] (?:\S+ ){0,2}\S+[로길동읍면리가] ?\d|"
    r"(?i)^\d+ (?:\S+ ){1,3}(?:street|st|avenue|ave|road|rd|boulevard|blvd|lane|ln|drive|dr)\b"
)


@dataclass(frozen=True)
class RoleRule:
    """A column `when` this holds. One that is left out has its kind for a reason, unless it is given another."""

    when: str
    holds: Callable[[Profile], object]
    kind: Kind
    role: Role = "unused"
    reason: str = ""
    form: Form = ""


def _is_tick_box(p: Profile) -> bool:
    if not p.is_lone or (p.values is not None and not (p.is_whole and 0 < p.bounds[0] <= LEVELS)):
        return False
    label = as_categories(p.cells if p.values is None else p.values).drop_nulls()[0].lower()
    return p.beside_lone or label in _MARKS or bool(words.key(label) and p.key.endswith(words.key(label)))


def _is_dates(p: Profile) -> bool:
    if p.values is not None:
        return p.named(words.DATE) and read_days(p.present).first.count() == p.filled
    return not p.is_words or (p.share(r"^.{0,16}\d\d") >= READABLE and p.days.first.count() >= READABLE * p.filled > 0)


def _is_constant(p: Profile) -> bool:
    if len(p.cells) < 2 or p.values is None:
        return len(p.cells) > 1 and p.distinct == 1
    low, high = p.bounds
    return high - low <= 1e-15 * abs(high) and high < 2**53


def _is_drawn_rating(p: Profile) -> bool:
    if not p.is_words:
        return False
    bare, labelled = p.share(r"^\s*\d\d?(\.0)?\s*$"), p.share_that(ratings.is_labelled)
    return p.share_that(ratings.is_drawn) >= READABLE or (min(bare, labelled) > 0 and bare + labelled >= READABLE)


def _is_code(p: Profile) -> bool:
    """Whether numbers or words are written or named as codes are."""
    if not p.is_whole:
        return p.is_words and p.named(words.IDENTIFIER)
    padded = p.cells.dtype == pl.String and p.cells.str.contains(r"^\s*(?:0\d+|\+\d{9,})\s*$").sum() > p.filled / 20
    return padded or p.named(words.IDENTIFIER)


def _is_identifier(p: Profile) -> bool:
    if not _is_code(p) or (p.is_words and not p.has_many):
        return False
    return p.distinct > (p.filled / 3 if p.named(words.CODE) else min(FEW, p.filled / (2 if p.is_words else 3)))


def _is_long_code(p: Profile) -> bool:
    if not p.is_whole:
        return p.is_words and p.share(_CONTACT) > 0.5
    low, high = p.bounds
    if high >= 1e7 and people.are_long_codes(p.present, p.key):
        return True
    if (low < 1e8 and high < 1e15) or p.distinct < max(8, 0.99 * p.filled):
        return False
    exact = high >= 1e15 and not (p.cells.dtype.is_float() or as_text(p.cells).str.contains("[eE.]").any())
    return exact or (len(f"{low:.0f}") == len(f"{high:.0f}") and high - low < 0.1 * high)


def _is_row_number(p: Profile) -> bool:
    if not p.is_whole or p.distinct < max(8, 0.99 * p.filled) or any(map(p.named, (words.AMOUNT, *words.RATINGS))):
        return False
    span = p.bounds[1] - p.bounds[0] + 1
    by_chance = p.filled**2 / (2 * span)  # the repeats among measurements, at their most spread out
    unrepeated = by_chance >= _COINCIDENCES * (1 + p.filled - p.distinct)
    return unrepeated or 0.9 < span / (p.distinct * p.n_rows / len(p.cells)) < _GAPPY


def _is_measured(p: Profile) -> bool:
    if not p.is_whole:
        return p.values is not None
    if p.is_flag or _is_code(p):
        return False
    low, high = p.bounds
    serial = low >= 1e4 and high - low < low / 100 and not p.named(words.AMOUNT) and p.distinct < p.filled / 5
    return not ((serial or p.named(words.CODED) or p.named(words.PERIOD)) and p.distinct <= FEW)


def _is_multi_select(p: Profile) -> bool:
    if not p.is_words or not p.options.labels:
        return False
    clauses = p.options.separator in ",\n" and p.named(words.COMMENT) and n_words(pl.Series(p.options.labels)) >= 2
    return p.named(words.MULTIPLE) or not clauses or p.written < 0.5


def _is_thing(p: Profile) -> bool:
    if p.named(words.TITLE) and not p.key.startswith(("product", "item")):
        return False
    named = p.named(words.THING) and not (p.is_question or p.named(words.COMMENT))
    return named or (p.named(words.NAME) and people.are_goods(p.sample.unique().to_list()))


def _is_free_text(p: Profile) -> bool:
    if p.is_words and p.is_reply and p.length >= 6:
        return True  # however few the templates that staff answer from
    if not (p.is_words and p.has_many) or p.named(words.NAME) or (_is_thing(p) and p.written < 0.5):
        return False
    if p.named(words.COMMENT) and not p.is_question:
        return p.length >= 1.5
    if p.is_varied:
        return p.length >= (1.5 if p.is_question or p.named(words.COMMENT) else 2.5)
    # A closed question has many values too once people type under "Other", but a few of them take most rows.
    return p.length >= 3 and p.written >= 0.3 and p.covered(FEW // 2) < _COVERED


def _hardly_repeats(p: Profile) -> bool:
    if not p.is_words:
        return False
    if _is_thing(p):
        return p.distinct > max(0.9 * p.filled, 2)
    if p.named(words.NAME) and p.has_many:
        return p.distinct > p.filled / 10
    return p.distinct > max(p.counts.sum() / 2, 5) or p.distinct == p.counts.sum() > 2


RULES = (
    RoleRule("Lists, bytes or times of day", lambda p: p.unusable, "other"),
    RoleRule(
        "A tick box: blanks and one value, which is a mark, ends the header, or has another such column beside it",
        _is_tick_box, "category", "feature", form="tick",
    ),
    RoleRule(
        "Numbers in a series of 16 or more numbered columns, such as pixels",
        lambda p: p.in_block and p.values is not None, "number", "feature",
    ),
    RoleRule("No value", lambda p: not p.filled and p.distinct < 2, "empty"),
    RoleRule("A header such as `customer_id`, `이름` or `생년월일`", lambda p: p.named(words.PERSONAL), "id"),
    RoleRule("[Dates](files.md#numbers-and-dates)", _is_dates, "date", reason="other_date"),
    RoleRule("One value", _is_constant, "constant"),
    RoleRule(
        "A timer or a display order; in a survey, also progress, status, duration, language and the like",
        lambda p: p.named(words.TIMER) or (p.in_survey and p.named(words.PARADATA)), "id", reason="metadata",
    ),
    RoleRule("Numbers of an array without names", lambda p: p.unnamed and p.values is not None, "number", "feature"),
    RoleRule(
        "[Ratings](#ratings) such as `★★★` or `4/5`; a scale with labelled ends",
        _is_drawn_rating, "number", "feature", form="rating",
    ),
    RoleRule("Phone, account or registration numbers; e-mail, web or street addresses", _is_long_code, "id"),
    RoleRule(
        "`00123`, or a header such as `order_no`, with over 20 values. A code such as `reason_cd` or `상품코드` "
        "may have one for every three rows",
        _is_identifier, "id",
    ),
    RoleRule(
        "Row numbers: distinct whole numbers that fill their range, or lie too close never to repeat by chance, "
        "unless named like a score or an amount",
        _is_row_number, "id",
    ),
    RoleRule(
        "Numbers, unless they are codes: those of the last rule but one, two neighbouring values, or up to 20 that "
        "run like `10001`, `10002` or are under a header such as `region`",
        _is_measured, "number", "feature",
    ),
    RoleRule(
        "Multi-select: up to 30 options, combined with `;`, `|`, commas or line breaks",
        _is_multi_select, "category", "feature", form="option",
    ),
    RoleRule(
        'What was typed under "Other"',
        lambda p: p.is_words and p.named(words.OTHER_BOX) and p.has_many, "text", reason="other_text",
    ),
    RoleRule(
        "Freely written: many different cells of several words, and not under a header such as `product` or `상품명`",
        _is_free_text, "text", reason="other_text",
    ),
    RoleRule("Words that hardly repeat. Names of products need only repeat now and then", _hardly_repeats, "id"),
    RoleRule("A header such as `year` or `연도`", lambda p: p.named(words.PERIOD), "category", "context", "period"),
    RoleRule(
        "The 30 commonest values cover under two thirds of the cells",
        lambda p: p.covered(LEVELS) < _COVERED, "category", "context", "many_levels",
    ),
    RoleRule("Over three quarters blank", lambda p: p.counts.sum() < len(p.cells) / 4, "category", "context", "sparse"),
    RoleRule("Anything else", lambda p: True, "category", "feature"),
)  # fmt: skip


def ruled(profile: Profile) -> Column:
    rule = next(rule for rule in RULES if rule.holds(profile))
    return Column(
        name=profile.cells.name,
        kind=rule.kind,
        role=rule.role,
        reason=rule.reason or (rule.kind if rule.role == "unused" else "detected"),
        style=profile.style,
        unit=profile.unit,
        sentinels=profile.sentinels if rule.role != "unused" else "",
        form=rule.form,
    )
