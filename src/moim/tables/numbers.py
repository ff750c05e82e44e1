"""Numbers as people write them: `1,234`, `1.234,5`, `12%`, `₩5,000`, `(30)`, `39.1 mm`."""

from dataclasses import dataclass

import polars as pl

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", "inf", "-inf"}
    | {"infinity", "-infinity", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_NO_NUMBER = [
    *MISSING,
    "missing",
    "unknown",
    "없음",
    "미상",
    "모름",
    "결측",
    "무응답",
    "미응답",
    "해당없음",
    "해당 없음",
]
_LONGEST = 48  # bytes in a number with its unit

_PARTS = (
    r"^(?<open>[-+(]?) ?(?<currency>(?:US)?[\p{Sc}\\]|KRW|USD|EUR)? ?(?<sign>-?)"
    r"(?<digits>[.,]?[0-9]+(?:[.,][0-9]+|[ '’][0-9]{3})*\.?)(?<power>[eE][-+]?[0-9]+)?"
    r" ?(?<unit>[\p{L}\p{Sc}%°][\p{L}/.]{0,6}[23]?)?(?<close>[-)]?)$"
)
_GROUPED = r"[1-9][0-9]{0,2}(?:[%s '’][0-9]{2,3})*[%s '’][0-9]{3}"
_VALID = {
    ".": rf"^(?:[0-9]*|{_GROUPED % (',', ',')})(?:\.[0-9]*)?$",
    ",": rf"^(?:[0-9]*|{_GROUPED % ('.', '.')})(?:,[0-9]*)?$".replace("{2,3}", "{3}"),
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
    rest = column.filter(plain.is_null()).drop_nulls()
    if rest.str.strip_chars().str.head(_LONGEST).str.to_lowercase().is_in(_NO_NUMBER).all():
        # Only 1.234 could be anything but what it seems, and any other use of a point settles that.
        dotted = column.filter(plain.is_not_null() & column.str.contains(".", literal=True))
        if dotted.is_empty():
            return Numbers({".": plain, ",": plain}, plain.count())
        if not dotted.head(100).str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$").all():
            return Numbers({".": plain, ",": plain.clear(len(plain))}, plain.count())
    return _read_formatted(column)


def plain_numbers(column: pl.Series) -> pl.Series:
    """The column as numbers if that loses nothing, and otherwise as it is."""
    for dtype in (pl.Int64, pl.Float64):
        numbers = column.cast(dtype, strict=False)
        if numbers.count() == column.count() and (dtype == pl.Int64 or not (numbers.abs() >= 2**53).any()):
            return numbers
    return column


def _read_formatted(column: pl.Series) -> Numbers:
    cells = column.filter(column.str.len_bytes() <= _LONGEST).unique()
    clean = cells.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    parts = clean.str.extract_groups(_PARTS).struct.unnest()
    units = parts["unit"].str.to_lowercase().drop_nulls()
    # 5 kg and 300 g cannot be compared, so only the commonest unit is read.
    unit = pl.col("unit").is_null() | (pl.col("unit").str.to_lowercase() == (units.mode().min() or ""))
    negative = pl.col("open").is_in(["-", "("]) | (pl.col("sign") == "-") | (pl.col("close") == "-")
    paired = (pl.col("open") == "(") == (pl.col("close") == ")")
    values = {}
    for mark, valid in _VALID.items():
        digits = pl.col("digits").str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".", literal=True)
        number = (digits + pl.col("power").fill_null("")).cast(pl.Float64, strict=False)
        signed = pl.when(negative).then(-number).otherwise(number)
        parsed = parts.select(pl.when(unit & paired & pl.col("digits").str.contains(valid)).then(signed)).to_series()
        values[mark] = column.replace_strict(cells, _finite(parsed), default=None, return_dtype=pl.Float64)
    missing = cells.filter(clean.str.to_lowercase().is_in(_NO_NUMBER))
    return Numbers(values, column.count() - int(column.is_in(missing.implode()).sum()))
