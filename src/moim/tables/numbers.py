"""Numbers as people write them: `1,234`, `1.234,5`, `12%`, `₩5,000`, `(30)`, `39.1 mm`."""

from dataclasses import dataclass

import polars as pl

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", "inf", "-inf"}
    | {"infinity", "-infinity", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_NO_ANSWER = ("missing", "unknown", "없음", "미상", "모름", "결측", "무응답", "미응답", "해당없음", "해당 없음")
_NO_NUMBER = pl.Series([[*MISSING, *_NO_ANSWER]])
_LONGEST = 48  # bytes in a number with its unit

_BEFORE = r"^[-+(]? ?(?:(?:US)?[\p{Sc}\\]|KRW|USD|EUR)? ?-?"
_AFTER = r"(?:[eE][-+]?[0-9]+)? ?(?:[\p{L}\p{Sc}%°][\p{L}/.]*)?[-)]?$"
_FORMS = {
    ".": _BEFORE + r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[, '’][0-9]{2,3})*[, '’][0-9]{3})(?:\.[0-9]*)?|\.[0-9]+)" + _AFTER,
    ",": _BEFORE + r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+)(?:,[0-9]+)?|,[0-9]+)" + _AFTER,
}


@dataclass(frozen=True)
class Numbers:
    """A column of text read as numbers, under either decimal mark.

    `values[mark]` is null where a cell is missing or unreadable, and `filled` counts the cells that are not missing.
    """

    values: dict[str, pl.Series]
    filled: int

    def read(self, mark: str) -> int:
        return self.values[mark].count()

    @property
    def mark(self) -> str | None:
        """The decimal mark under which more cells make sense, if there is one."""
        point, comma = self.read("."), self.read(",")
        return None if point == comma else "." if point > comma else ","

    @property
    def ambiguous(self) -> bool:
        return self.mark is None and not self.values["."].equals(self.values[","])


def _finite(column: pl.Series) -> pl.Series:
    finite = column.is_finite()
    return column if finite.all() else column.set(~finite.fill_null(True), None)


def read_numbers(column: pl.Series) -> Numbers:
    plain = _finite(column.cast(pl.Float64, strict=False))
    if plain.count() < column.count() and not is_missing(column.filter(plain.is_null())).all():
        return _read_formatted(column)
    # Only 1.234 could be anything but what it seems, and any other use of a point settles that.
    pointed = column.str.contains(r"[0-9]\.|\.[0-9]")
    if not pointed.any():
        return Numbers({".": plain, ",": plain}, plain.count())
    if column.filter(pointed).head(100).str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$").all():
        return _read_formatted(column)
    return Numbers({".": plain, ",": plain.clear(len(plain))}, plain.count())


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.head(_LONGEST).str.strip_chars().str.to_lowercase().is_in(_NO_NUMBER)


def plain_numbers(column: pl.Series) -> pl.Series:
    """The column as numbers if that loses nothing, and otherwise as it is."""
    for dtype in (pl.Int64, pl.Float64):
        numbers = column.cast(dtype, strict=False)
        if numbers.count() == column.count() and (dtype == pl.Int64 or not (numbers.abs() >= 2**53).any()):
            return numbers
    return column


def _read_formatted(column: pl.Series) -> Numbers:
    filled = column.count() - int(is_missing(column.filter(column.str.len_bytes() <= _LONGEST)).sum())
    cells = column.filter((column.str.len_bytes() <= _LONGEST) & column.str.contains(r"^\P{L}*(?:[A-Z]{2,3}\W*)?\d"))
    cells = cells.unique()
    clean = cells.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    fitting = {mark: clean.str.contains(form) for mark, form in _FORMS.items()}
    if not any(fits.any() for fits in fitting.values()):
        return Numbers(dict.fromkeys(_FORMS, column.clear().cast(pl.Float64).clear(len(column))), filled)
    front = clean.str.replace(r"[^0-9]+$", "")
    digits = front.str.replace(r"^[^0-9.,]+", "")
    # 5 kg and 300 g cannot be compared, so only the commonest unit is read.
    unit = clean.str.strip_prefix(front).str.strip_chars(" .-)").str.to_lowercase()
    usable = (unit == "") | (unit == (unit.filter(unit != "").mode().min() or ""))
    usable &= clean.str.starts_with("(") == clean.str.ends_with(")")
    sign = 1 - 2 * clean.str.contains(r"^\(|^[^0-9]*-|-$").cast(pl.Float64)
    values = {}
    for mark, fits in fitting.items():
        number = digits.str.replace_many(dict.fromkeys(".,'’ ", "") | {mark: "."}).cast(pl.Float64, strict=False)
        number = _finite(number * sign).set(~(fits & usable), None)
        values[mark] = column.replace_strict(cells, number, default=None, return_dtype=pl.Float64)
    return Numbers(values, filled)
