"""A column of text as numbers in one unit, and the cells that stand for no number."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from moim.tables.figures import MARKS, read_figures
from moim.tables.units import AS_WRITTEN, FRACTION, Unit, column_unit, factor

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", "inf", "-inf"}
    | {"_", "infinity", "-infinity", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_NO_ANSWER = ("missing", "unknown", "없음", "미상", "모름", "결측", "무응답", "미응답", "해당없음", "해당 없음")
_NO_NUMBER = pl.Series([[*MISSING, *_NO_ANSWER]])
_PAST_NO_NUMBER = 1 + max(map(len, _NO_NUMBER[0]))
READABLE = 0.8  # the share of filled cells that must be numbers, or dates, for the rest to count as slips
_LONGEST = 48  # bytes in a number with its unit
# What statistics packages and old databases write for no answer.
_CODES = frozenset(
    {sign * (10.0**digits - less) for sign in (1, -1) for digits in range(2, 10) for less in (1, 2, 3)}
    | {-9.0, -99.9, -999.9, -9999.9, -99.99, -999.99, 99.9, 999.9, 9999.9}
)
_GLANCE = 500  # cells that tell whether a column may hold numbers
_CODE_GAP = 2.0  # in ranges of the other values. Lower would take a price of 999 or an age of 99 for a code


@dataclass(frozen=True)
class Numbers:
    """A column of text read as numbers in one `unit`, under either decimal mark.

    `values[mark]` is null where a cell is missing or unreadable, and `filled` counts the cells that are not missing.
    `symbols` has one for each unit or currency in the cells, and `foreign` counts those that do not convert.
    """

    values: dict[str, pl.Series]
    filled: int
    unit: str = ""
    symbols: tuple[str, ...] = ()
    foreign: int = 0

    def read(self, mark: str) -> int:
        return self.values[mark].count()

    @property
    def mark(self) -> str | None:
        """The decimal mark under which more cells make sense, if there is one."""
        point, comma = self.read("."), self.read(",")
        return None if point == comma else "." if point > comma else ","

    @property
    def readable(self) -> bool:
        return max(self.read("."), self.read(",")) >= max(1, READABLE * self.filled)

    @property
    def ambiguous(self) -> bool:
        return self.mark is None and not self.values["."].equals(self.values[","])


def _finite(column: pl.Series) -> pl.Series:
    finite = column.is_finite()
    return column if finite.all() else column.set(~finite.fill_null(True), None)


def read_numbers(column: pl.Series, unit: str | None = None) -> Numbers:
    """The cells in `unit`, or by default in the one that they and the column's name show.

    `AS_WRITTEN`, figures are not converted, and only those with the commonest label or none are read.
    """
    plain = _finite(column.cast(pl.Float64, strict=False))
    if plain.count() < column.count() and not is_missing(column.filter(plain.is_null())).all():
        return _read_formatted(column, unit)
    # Only 1.234 could be anything but what it seems, and any other use of a point settles that.
    pointed = column.filter(column.str.contains(r"[0-9]\.|\.[0-9]")).head(100)
    if len(pointed) and pointed.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$").all():
        return _read_formatted(column, unit)
    values = {".": plain, ",": plain.clear(len(plain)) if len(pointed) else plain}
    return Numbers(values, plain.count(), plain_unit(plain) if unit is None else unit)


def common_mark(columns: Iterable[Numbers]) -> str | None:
    """The decimal mark of the columns that show theirs, if they agree."""
    marks = {column.mark for column in columns if column.readable} - {None}
    return marks.pop() if len(marks) == 1 else None


def plain_unit(values: pl.Series) -> str:
    """The unit of bare numbers. A workbook keeps percentages as fractions, and its next export may not."""
    low, high = values.min(), values.max()
    fractions = values.dtype.is_float() and low is not None and low >= -1 and 0 < high <= 1  # type: ignore[operator]
    named = column_unit({}, values.name)
    return FRACTION if fractions and named in ("", "%") else named


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.head(_PAST_NO_NUMBER).str.to_lowercase().is_in(_NO_NUMBER)


def plain_numbers(column: pl.Series) -> pl.Series:
    """The column as numbers if that loses nothing, and otherwise as it is."""
    for dtype in (pl.Int64, pl.Float64):
        numbers = column.cast(dtype, strict=False)
        if numbers.count() == column.count() and (dtype == pl.Int64 or not (numbers.abs() >= 2**53).any()):
            return numbers
    return column


def find_sentinels(values: pl.Series) -> str:
    """The codes such as -999 that stand for no answer: far from all other values, or the only negative ones."""
    if _CODES.isdisjoint(round(float(end or 0), 2) for end in (values.min(), values.max())):  # type: ignore[arg-type]
        return ""
    values = (values.cast(pl.String) if values.dtype == pl.Float32 else values).drop_nulls().cast(pl.Float64)
    coded = values.is_in(list(_CODES))
    others = values.filter(~coded)
    if others.n_unique() < 2:
        return ""
    low, high = others.min(), others.max()
    assert isinstance(low, float) and isinstance(high, float)
    # A few amounts with gaps between them are a price list, whose top may well be 99.
    priced = others.n_unique() < min(10, high - low)
    gap, found = _CODE_GAP * (high - low), []
    for code, count in values.filter(coded).alias("code").value_counts().sort("code").rows():
        repeated = count >= max(2, len(values) / 500)
        apart = code < low - gap or (code > high + gap and not priced)
        if (apart or (code < 0 <= low and code < -9)) and (repeated or code <= -999):
            found.append(f"{code:.10g}")
    return " ".join(found)


def _read_formatted(column: pl.Series, unit: str | None) -> Numbers:
    short = column.filter(column.str.len_bytes() <= _LONGEST)
    missing = is_missing(short)
    filled, short = column.count() - int(missing.sum()), short.filter(~missing)
    if unit is None and len(short) > 10 * _GLANCE:  # spares the parsing of long columns of dates and codes
        glance = short.sample(_GLANCE, seed=0)
        if read_figures(glance, bounds=True)["count"].sum() < _GLANCE / 2:
            short = short.clear()
    cells = read_figures(short, bounds=unit != AS_WRITTEN)
    if cells.is_empty():
        return Numbers(dict.fromkeys(MARKS, column.clear().cast(pl.Float64).clear(len(column))), filled)
    labels = dict(cells.group_by("label").agg(pl.col("count").sum()).rows())
    if unit is None:
        unit = _unit(cells, labels, column.name)
    if unit != AS_WRITTEN:
        factors = {label: factor(label, unit) for label in labels}
        scale = cells["label"].replace_strict(factors, return_dtype=pl.Float64)
    else:
        suffix = cells["suffix"].str.to_lowercase()
        scale = suffix.replace_strict({suffix.filter(suffix != "").mode().min() or "": 1.0, "": 1.0}, default=None)
    values = {}
    for mark in MARKS:
        number = (cells[mark] * scale).round_sig_figs(15).zip_with((scale != 1).fill_null(True), cells[mark])
        values[mark] = column.replace_strict(cells["cell"], _finite(number), default=None, return_dtype=pl.Float64)
    units = (Unit.of(label, Unit.of(unit).quantity) for label in sorted(labels))
    symbols = {(found.quantity, found.size): found.symbol for found in units if found.symbol}
    return Numbers(values, filled, unit, tuple(symbols.values()), int(cells["count"].filter(scale.is_null()).sum()))


def _unit(cells: pl.DataFrame, labels: dict[str, int], name: str) -> str:
    """Beside 39%, a bare 46 is a percentage and a bare 0.46 a fraction: whichever brings the two closer."""
    unit = column_unit(labels, name)
    sizes = cells.select("label", size=pl.coalesce(".", ",").abs()).filter(pl.col("size") > 0)
    bare, percent = (sizes.filter(label=label)["size"].median() for label in ("", "%"))
    if unit == "%" and isinstance(bare, float) and isinstance(percent, float) and bare < min(percent / 10, 2):
        return FRACTION
    return unit
