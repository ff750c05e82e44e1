"""What a table's columns say about groups: names, the columns that set them apart, and categories.

`labels` holds each row's group, from 0 to k - 1, or -1 for a row to leave out.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl
from scipy import special

from moim.cluster.columns import FEW_VALUES
from moim.core.privacy import mask, mask_contacts
from moim.core.types import Array
from moim.describe.chance import FALSE_ALARMS
from moim.describe.facts import CategoryTrait, Description, Membership, Money, NumberTrait
from moim.features.answers import answer_scales, ranks_of
from moim.tables import words

_TRAITS = 5
# Effects run from -1 to 1: the chance that a group's row is above another row, less the chance that it is below.
_SHOWN_EFFECT, _NAMED_EFFECT = 0.2, 0.3
_RANKED_CELLS = 500_000  # effects come from a sample of about this many cells; the figures shown come from all rows
_MEANINGLESS = 32  # with this many columns that are only numbered, as pixels are, their names would say nothing
_LIFT = 1.3  # how much commoner an over-represented category is

_MOST = 0.6  # a value names a group only if this share of all the group's rows have it
_REPEATS = 0.9  # groups repeat a column if this share of each has a value of its own

_MONEY = re.compile(
    r"\b(revenue|sales|spend(ing)?|spent|amount|monetary|charges|purchases? value|ltv|clv)\b|매출|[가-힣]액|지출"
)
_NO_TOTAL = re.compile(
    r"\b(average|avg|mean|median|per|rate|ratio|score|share|days?|count|min|max)\b|%|평균|[율률]|잔액"
)
_TOTAL = re.compile(r"\b(total|lifetime|annual)\b|총|합계|누적")

PHRASES = {
    "en": {
        "high": "high {}",
        "low": "low {}",
        "mid": "mid {}",
        "up": "{} or higher",
        "down": "{} or lower",
        "blank": "no answer",
        "skipped": "Left most questions unanswered",
        "answered": "Answered the questions",
        "often": "More often {}",
        "plain": "Near the average",
        "group": "Group {}",
        "tier": "{} (tier)",
    },
    "ko": {
        "high": "{} 높음",
        "low": "{} 낮음",
        "mid": "{} 중간",
        "up": "{} 이상",
        "down": "{} 이하",
        "blank": "무응답",
        "skipped": "대부분 무응답",
        "answered": "응답 완료",
        "often": "{} 비중 높음",
        "plain": "평균에 가까움",
        "group": "그룹 {}",
        "tier": "{} (편의상 구간)",
    },
}


@dataclass(frozen=True)
class _Contrast:
    """A number, or some values of a column, and its effect in each group."""

    column: str
    value: str | None
    effect: Array
    shares: Array | None = None  # of a value: in each group, then overall
    chosen: bool = False  # the user let its column in, so only contact details are masked
    in_numbers: bool = False  # the values are a run of a number's


def profile_table(
    features: pl.DataFrame, labels: Array, k: int, language: str = "en", chosen: Collection[str] = ()
) -> list[Description]:
    """Each group's name, no two alike, and the features that set it apart, in their own units."""
    phrases = PHRASES.get(language, PHRASES["en"])
    numeric = features.select(pl.selectors.numeric())
    if words.numbered_names(numeric.columns, max(_MEANINGLESS, 0.9 * features.width)):
        return [Description(phrases["group"].format(group)) for group in range(k)]
    members = [np.flatnonzero(labels == group) for group in range(k)]
    few, scales, blanks = {c.name for c in numeric if _has_few(c)}, answer_scales(features), np.zeros(k)
    contrasts = _number_contrasts(numeric.drop(few), members)
    for column in features:
        if column.name in scales or column.name in few:
            contrasts += _run_contrasts(column, scales.get(column.name), labels, k, phrases)
        elif not column.dtype.is_numeric():
            contrasts += _category_contrasts(column, labels, k, column.name in chosen)
        if column.null_count():
            table = np.bincount(labels[column.is_null().to_numpy() & (labels >= 0)], minlength=k)[None]
            contrasts += _value_contrasts(column.name, [phrases["blank"]], table, labels)
            blanks += table[0] > _MOST * np.bincount(labels[labels >= 0], minlength=k)
    ranked = [_strongest(contrasts, group) for group in range(k)]

    @cache
    def column_of(name: str) -> tuple[Array, tuple[float, float, float]]:
        values = features[name].to_numpy()
        return values, _quartiles(values[labels >= 0])

    def trait(contrast: _Contrast, group: int) -> NumberTrait | CategoryTrait:
        name = contrast.column
        if contrast.value is not None and contrast.shares is not None and not contrast.in_numbers:
            return CategoryTrait(name, contrast.value, float(contrast.shares[group]), float(contrast.shares[-1]))
        values, overall = column_of(name)
        return NumberTrait(name, _quartiles(values[members[group]]), overall)

    return [
        Description(name, traits=tuple(trait(contrast, group) for contrast in ranked[group][:_TRAITS]))
        for group, name in enumerate(_names(ranked, contrasts, phrases, skipped=blanks > max(features.width / 2, 1)))
    ]


def as_tier(name: str, language: str) -> str:
    """The name of a slice that is no real group."""
    return PHRASES.get(language, PHRASES["en"])["tier"].format(name)


def _has_few(numbers: pl.Series) -> bool:
    return numbers.head(1000).n_unique() <= FEW_VALUES and 0 < numbers.drop_nulls().n_unique() <= FEW_VALUES


def _quartiles(values: Array) -> tuple[float, float, float]:
    ordered = np.sort(values[values == values])  # np.quantile takes ten times as long on a small group
    low, median, high = np.interp(
        np.multiply([0.25, 0.5, 0.75], len(ordered) - 1), np.arange(len(ordered)), ordered
    ).tolist()
    return low, median, high


def _number_contrasts(numeric: pl.DataFrame, members: list[Array]) -> list[_Contrast]:
    """Rank-biserial correlations, which neither a column's unit nor its outliers can sway."""
    sizes = np.array([len(rows) for rows in members])
    most = max(50, _RANKED_CELLS // max(1, numeric.width * len(members)))
    drawn = [rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)] for rows in members]
    groups = np.repeat(np.arange(len(members)), [len(rows) for rows in drawn])
    stands_for = (sizes / np.clip(sizes, 1, most))[groups]
    contrasts = []
    for column in numeric[np.concatenate(drawn)] if numeric.width else ():
        values = column.to_numpy()
        known = values == values
        rank, weight = np.unique(values[known], return_inverse=True)[1], stands_for[known]
        ties = np.bincount(rank, weight)
        total, inside = ties.sum(), np.bincount(groups[known], weight, len(members))
        above = np.bincount(groups[known], weight * (2 * np.cumsum(ties) - ties - total)[rank], len(members))
        # A few rows that have the number say nothing of a group that mostly lacks it.
        effect = above / np.maximum(inside * (total - inside), 1) * (inside > sizes / 2)
        contrasts.append(_Contrast(column.name, None, effect))
    return contrasts


def _crosstab(column: pl.Series, labels: Array, k: int) -> tuple[list[str], Array]:
    """The column's values in order, and how many rows of each group have each."""
    rows = pl.DataFrame({"value": column.cast(pl.String), "group": labels}).drop_nulls().filter(pl.col("group") >= 0)
    counts = rows.group_by("value", "group").len()
    values = counts.group_by("value").agg(pl.col("len").sum()).top_k(1000, by=["len", "value"])["value"].sort()
    counts = counts.join(values.to_frame().with_row_index(), on="value")
    table = np.zeros((len(values), k))
    table[counts["index"].to_numpy(), counts["group"].to_numpy()] = counts["len"].to_numpy()
    return values.to_list(), table


def _value_contrasts(
    column: str, values: list[str], table: Array, labels: Array, known: Array | None = None
) -> list[_Contrast]:
    """`table` is values by groups. A share is of all the group's rows, against the others' `known` rows."""
    sizes, totals = np.bincount(labels[labels >= 0], minlength=table.shape[1]), table.sum(axis=1, keepdims=True)
    known = sizes if known is None else known
    inside, others = table / np.maximum(sizes, 1), known.sum() - known
    effect = np.maximum(inside - (totals - table) / np.maximum(others, 1), 0) * (others > (sizes.sum() - sizes) / 4)
    shares = np.hstack([inside, totals / max(sizes.sum(), 1)])
    return [_Contrast(column, values[j], effect[j], shares[j]) for j in np.flatnonzero(effect.max(axis=1) > 0)]


def _category_contrasts(column: pl.Series, labels: Array, k: int, chosen: bool) -> list[_Contrast]:
    values, table = _crosstab(column, labels, k)
    found = _value_contrasts(column.name, values, table, labels, known=table.sum(axis=0))
    return [replace(contrast, chosen=chosen) for contrast in found]


def _run_contrasts(
    column: pl.Series, scale: dict[str, int] | None, labels: Array, k: int, phrases: dict[str, str]
) -> list[_Contrast]:
    """Of every run of neighbouring values in a column of ordered answers, or of a few numbers."""
    cells = pl.DataFrame({"cell": column, "rank": ranks_of(column, scale) if scale else column, "group": labels})
    cells = cells.filter(pl.col("group") >= 0).drop_nulls()
    steps = cells.group_by("rank").agg(pl.col("cell").min()).sort("rank")
    texts = steps["cell"].to_list() if scale else [f"{value:,.10g}" for value in steps["cell"]]
    table = np.zeros((len(texts) + 1, k))
    np.add.at(table, (np.searchsorted(steps["rank"], cells["rank"]) + 1, cells["group"].to_numpy()), 1)
    below = table.cumsum(axis=0)

    def worded(first: int, last: int) -> str:
        if first == last:
            return texts[first]
        if scale and (first == 0 or last == len(texts) - 1):
            return phrases["up"].format(texts[first]) if first else phrases["down"].format(texts[last])
        return f"{texts[first]}–{texts[last]}"

    # Shorter runs come first, and so win ties.
    runs = [(first, first + more) for more in range(len(texts) - 1) for first in range(len(texts) - more)]
    counts = np.reshape([below[last + 1] - below[first] for first, last in runs], (-1, k))
    found = _value_contrasts(column.name, [worded(*run) for run in runs], counts, labels, known=below[-1])
    return [replace(contrast, in_numbers=not scale) for contrast in found]


def _strongest(contrasts: list[_Contrast], group: int) -> list[_Contrast]:
    """The contrasts worth showing for a group, strongest first and one for each column.

    A category wins a near tie: it is the plainer statement.
    """
    best: dict[str, _Contrast] = {}
    for contrast in sorted(contrasts, key=lambda c: -round(abs(c.effect[group]), 6) * (1.1 if c.value else 1)):
        if abs(contrast.effect[group]) >= _SHOWN_EFFECT:
            best.setdefault(contrast.column, contrast)
    return list(best.values())


def _is_nameable(contrast: _Contrast, group: int) -> bool:
    return contrast.shares is None or bool(contrast.shares[group] > _MOST)


def _short(text: str, chosen: bool = False) -> str:
    """Masked, on one line, and if long without its closing bracket of details."""
    text = " ".join((mask_contacts if chosen else mask)(text).split())
    if len(text) > 24:
        text = re.sub(r"(?<=\S) ?\([^()]{8,}\)$", "", text)
    return text if len(text) <= 40 else f"{text[:39]}…"


def _phrase(contrast: _Contrast, group: int, phrases: dict[str, str]) -> str:
    # After a long question, the option or the row of the grid is all that tells one column from the next.
    column = _short(re.sub(r"^.{20,}(?: - (.+)|\[(.+)\])$", r"\1\2", contrast.column))
    if contrast.value is not None:
        return f"{column}: {_short(contrast.value, contrast.chosen)}"
    effect = contrast.effect[group]
    return phrases["mid" if abs(effect) < _NAMED_EFFECT else "high" if effect > 0 else "low"].format(column)


def _names(
    ranked: list[list[_Contrast]], contrasts: list[_Contrast], phrases: dict[str, str], *, skipped: Array
) -> list[str]:
    """The two strongest contrasts. Groups that share those add the one in which they differ most."""
    chosen = [
        [c for c in strongest if abs(c.effect[group]) >= _NAMED_EFFECT and _is_nameable(c, group)][:2]
        for group, strongest in enumerate(ranked)
    ]
    parts = [[_phrase(contrast, group, phrases) for contrast in used] for group, used in enumerate(chosen)]
    meanings = [frozenset(part) for part in parts]
    for group, used in enumerate(chosen):
        twins = [other for other, meaning in enumerate(meanings) if meaning == meanings[group] and other != group]
        spare = [c for c in contrasts if c.column not in {u.column for u in used} and _is_nameable(c, group)] * bool(
            twins
        )
        gaps = [np.abs(c.effect[twins] - c.effect[group]).min() for c in spare]
        if max(gaps, default=0) >= _SHOWN_EFFECT:
            parts[group].append(_phrase(spare[int(np.argmax(gaps))], group, phrases))
    names = [re.sub(r"^(high|low|mid)\b", lambda word: word[0].title(), ", ".join(part)) for part in parts]
    for group, strongest in enumerate(ranked):
        if skipped[group]:
            names[group] = phrases["skipped"]
        elif not names[group] and (commoner := [c for c in strongest if c.value is not None]):
            names[group] = phrases["often"].format(_phrase(commoner[0], group, phrases))
    names = [name or phrases["answered" if skipped.any() else "plain"] for name in names]
    return [f"{name} ({names[:i].count(name) + 1})" if names.count(name) > 1 else name for i, name in enumerate(names)]


def money_shares(columns: pl.DataFrame, members: Membership) -> list[Money | None]:
    """Each group's share of the column that is named like money: a total if there is one, or else the largest."""
    keys = {column.name: words.key(column.name) for column in columns.select(pl.selectors.numeric())}
    named = [
        columns[name].cast(pl.Float64) for name, key in keys.items() if _MONEY.search(key) and not _NO_TOTAL.search(key)
    ]
    amounts = [column for column in named if column.sum() > 0 and not _has_few(column)]
    if not amounts:
        return [None] * members.k
    column = max(amounts, key=lambda column: (bool(_TOTAL.search(keys[column.name])), column.sum()))
    rows, groups = members.with_base()
    sums = np.bincount(groups, np.nan_to_num(column.to_numpy()[rows]), members.k + 1)
    return [Money(column.name, float(total / sums[-1])) if sums[-1] > 0 else None for total in sums[:-1]]


def repeated_column(columns: pl.DataFrame, labels: Array, k: int) -> str | None:
    """The column whose values are the groups over again, if there is one."""
    sizes = np.bincount(labels[labels >= 0], minlength=k)
    for column in columns:
        if k > 1 and column.head(1000).n_unique() <= 2 * k:
            table = _crosstab(column, labels, k)[1]
            pure = table.size and (table.max(axis=0) >= _REPEATS * sizes).all()
            if pure and len(set(table.argmax(axis=0))) == k:
                return column.name
    return None


def number_traits(columns: pl.DataFrame, labels: Array, k: int) -> list[Sequence[NumberTrait | CategoryTrait]]:
    """The numbers, among columns that were not clustered, that set each group apart."""
    numeric = columns.select(pl.selectors.numeric())
    return [each.traits for each in profile_table(numeric, labels, k)] if numeric.width else [()] * k


def over_represented(columns: pl.DataFrame, members: Membership) -> list[Sequence[CategoryTrait]]:
    """The values of the text columns that are commoner in each group than chance allows, largest excess first."""
    k, (rows, labels) = members.k, members.with_base()
    found: list[list[CategoryTrait]] = [[] for _ in range(k)]
    categories, sizes = columns.select(pl.col(pl.String)), np.bincount(members.group, minlength=k)  # blanks count
    for column in categories:
        values, table = _crosstab(column.gather(rows), labels, k + 1)
        table, overall = table[:, :k], table[:, k] / max(len(members.base), 1)
        inside = table / np.maximum(sizes, 1)
        commoner = (inside >= _LIFT * overall[:, None]) | (inside >= overall[:, None] + _SHOWN_EFFECT)
        for j, group in zip(*np.nonzero(commoner & (inside >= 0.05) & (table >= 3)), strict=True):
            chance = special.bdtrc(table[j, group] - 1, int(sizes[group]), overall[j])
            if chance < FALSE_ALARMS / (table.size * categories.width):
                found[group].append(CategoryTrait(column.name, values[j], float(inside[j, group]), float(overall[j])))
    return [tuple(sorted(traits, key=lambda trait: trait.overall - trait.inside)[:_TRAITS]) for traits in found]
