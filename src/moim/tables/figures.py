"""Numbers as people write them: `1.234,5`, `₩5,000`, `(30)`, `14.6K`, `1억 2천만`, `4명 이상`, `10~19`, `0:01:30`."""

import re

import polars as pl

from moim.tables.units import KOREAN, factor

MARKS = (".", ",")
_START = r"^\s*(?:\P{L}*(?:[A-Z]{2,3}\W*)?|약 ?|(?i:under|below|over|above|about|\w+ than|up to|at least) \W?)\d"
_CURRENCY = r"(?:US)?[\p{Sc}\\]|KRW|USD|EUR|GBP|JPY"
_BEFORE = rf"^[-+(]? ?(?:{_CURRENCY})? ?-?"
_AFTER = rf"(?:[eE][-+]?[0-9]+)? ?(?:[\p{{L}}\p{{Sc}}%°][\p{{L}}/.]*(?: ?(?:{_CURRENCY}|[원명개건회]))?)?[-)]?$"
_FORMS = {
    ".": _BEFORE + r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[, '’][0-9]{2,3})*[, '’][0-9]{3})(?:\.[0-9]*)?|\.[0-9]+)" + _AFTER,
    ",": _BEFORE + r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+)(?:,[0-9]+)?|,[0-9]+)" + _AFTER,
}
_UNDER, _OVER = r"^(?:<|under|below|less than) ?| ?미만$", r"^(?:>|over|above|more than) ?| ?초과$"
_INCLUSIVE = (
    r"^(?:[<>]=|[≤≥~약]|up to|at least|about) ?|"
    r" ?(?:이상|이하|이내|[+~]|(?:or|and) (?:more|less|\w+er|above|below|up))$"
)
_BOUND = f"(?i){_INCLUSIVE}|{_UNDER}|{_OVER}"

CLOCK = r"^\s*(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)\s*$"
_FIGURE = r"(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?"
_KOREAN_SUM = rf"(-?)[₩\\]?((?:{_FIGURE} ?[십백천만억조]+ ?)+(?:{_FIGURE})?) ?([가-힣]*)"
_TIME_SUM = r"(?:(\d+) ?(?:시간|hr?s?) ?)?(?:(\d+) ?(?:분|m|mins?) ?)?(?:(\d+) ?(?:초|s|secs?))?"
_RANGE = r"(.+?) ?(?:[~∼–-]|to|이상 ?[~-]?|초과 ?[~-]?) ?([$₩€£]?\d.*)"
_COMPOUND = rf"^-?[$₩€£\\]?{_FIGURE} ?(?:[가-힣a-zA-Z%][가-힣a-zA-Z ]*[~∼–-]?|[~∼–-]) ?[$₩€£]?\d[^-:/]*$|{CLOCK}"
# An exponent, or the number of a flat or a phone: a range such as 100-199 has round ends.
_NOT_COMPOUND = r"^[^a-zA-Z]*\d[eE][-+]?\d+$|^\d*[2-9]-\d{3,}$|^\d+-\d{2,}[1-8]$"


def read_figures(column: pl.Series, *, bounds: bool) -> pl.DataFrame:
    """Each distinct `cell` that is a number: its `count`, its figure under each mark, and its `label`.

    The label is the `suffix` and any currency in front. With `bounds`, `4명 이상` and compounds are numbers too.
    """
    cells = column.filter(column.str.contains(_START)).alias("cell").value_counts()
    clean = cells["cell"].str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    nudge, point_only = pl.zeros(len(clean), eager=True), pl.repeat(False, len(clean), eager=True)
    if bounds and clean.str.contains(f"{_BOUND}|{_COMPOUND}").any():
        # Under 5 comes before 5, and over 5 after it.
        nudge += clean.str.contains(f"(?i){_OVER}") * 0.5 - clean.str.contains(f"(?i){_UNDER}") * 0.5
        nudge = nudge.set(clean.str.contains("[<>]="), 0)
        clean = clean.str.replace_all(_BOUND, "")
        compound = (clean.str.contains(_COMPOUND) & ~clean.str.contains(_NOT_COMPOUND)).arg_true()
        sums = [_simplified(cell) for cell in clean.gather(compound)]
        simple = pl.Series([f"{found[0]!r} {found[1]}".strip() if found else "" for found in sums], dtype=pl.String)
        clean, nudge = clean.scatter(compound, simple), nudge.scatter(compound, 0.0)
        point_only = point_only.scatter(compound, True)
    text = pl.col("clean")
    front = text.str.replace(r"[^0-9]+$", "")
    suffix = text.str.strip_prefix(front).str.strip_chars(" .-)")
    sign = 1 - 2 * text.str.contains(r"^\(|^[^0-9]*-|-$").cast(pl.Float64)

    def figure(mark: str) -> pl.Expr:
        digits = front.str.replace(r"^[^0-9.,]+", "").str.replace_many(dict.fromkeys(".,'’ ", "") | {mark: "."})
        number = digits.cast(pl.Float64, strict=False) * sign
        return pl.when(text.str.contains(_FORMS[mark])).then(number + pl.col("nudge") * number.abs().clip(0, 1))

    return (
        cells.with_columns(clean=clean, nudge=nudge, point_only=point_only)
        .filter(text.str.contains("|".join(_FORMS.values())), text.str.starts_with("(") == text.str.ends_with(")"))
        .select(
            "cell",
            "count",
            figure(".").alias("."),
            pl.when("point_only").then(figure(".")).otherwise(figure(",")).alias(","),
            suffix=suffix,
            currency=text.str.extract(rf"^[-+( ]*({_CURRENCY})").fill_null(""),
        )
        .with_columns(label=_label(pl.col("suffix"), pl.col("currency")))
    )


def _label(suffix: pl.Expr, currency: pl.Expr) -> pl.Expr:
    """`$5K` is labelled `K $`, and `₩5,000원` has its currency once."""
    repeated = suffix.str.contains(r"(?i)(원|krw|usd|eur)$")
    return pl.when(repeated).then(suffix).otherwise((suffix + " " + currency).str.strip_chars())


def _simplified(cell: str) -> tuple[float, str] | None:
    """A sum such as `1억 2천만` or `1시간 30분`, or the middle of a range, as one figure and its label."""
    if single := re.fullmatch(rf"([$₩€£]?)({_FIGURE}) ?([^\d\s~∼–-]*)", cell):
        return float(single[2].replace(",", "")), f"{single[3]} {single[1]}".strip()
    if time := re.fullmatch(CLOCK, cell) or re.fullmatch(_TIME_SUM, cell):
        hours, minutes, seconds = (float(part or 0) for part in time.groups())
        return (hours * 3600 + minutes * 60 + seconds, "s") if time[3] else (hours * 60 + minutes, "min")
    if korean := re.fullmatch(_KOREAN_SUM, cell):
        total = group = 0.0  # 2천5백만 is a group of 2,500, times 만
        for digits, powers in re.findall(rf"({_FIGURE}) ?([십백천만억조]*)", korean[2]):
            group += float(digits.replace(",", "")) * (KOREAN[powers[0]] if powers[:1] in ("십", "백", "천") else 1)
            if powers[-1:] in ("만", "억", "조"):
                total, group = total + group * KOREAN[powers[-1]], 0.0
        return (total + group) / (-1e4 if korean[1] else 1e4), f"만{korean[3]}"
    ends = re.fullmatch(_RANGE, cell)
    low, high = (_simplified(ends[1]), _simplified(ends[2])) if ends else (None, None)
    if not low or not high or not (scale := factor(low[1], high[1])) or low[0] * scale >= high[0]:
        return None
    return (low[0] * scale + high[0]) / 2, high[1] or low[1]
