"""What is written beside a figure: a multiplier such as `K` or `만`, and a unit or a currency."""

import math
import re
import unicodedata
from dataclasses import dataclass

FRACTION = "fraction"  # the unit of a column in which 39% is 0.39
_COUNT = "count"  # the unit of a column in which 5m is five million
AS_WRITTEN = "as written"  # the unit of every column in a model saved by 0.1.0, which converted nothing

KOREAN = {"십": 1e1, "백": 1e2, "천": 1e3, "만": 1e4, "억": 1e8, "조": 1e12}
_ENGLISH = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}
# For each quantity, the size of each unit under all of its spellings. No currency converts to another.
_QUANTITIES: dict[str, dict[str, float]] = {
    "mass": {"mg": 1e-3, "g 그램": 1, "kg kgs 킬로그램": 1e3, "t 톤": 1e6, "oz": 28.349523125, "lb lbs": 453.59237},
    "length": {"mm": 1e-3, "cm 센티": 1e-2, "m 미터": 1, "km 킬로미터": 1e3, "inch 인치": 0.0254},
    "volume": {"ml cc": 1e-3, "cl": 1e-2, "dl": 0.1, "l 리터": 1},
    "energy": {"wh": 1, "kwh": 1e3, "mwh": 1e6},
    "data": {"b byte bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    "time": {
        "ms": 1e-3,
        "s sec secs second seconds 초": 1,
        "min mins minute minutes 분": 60,
        "h hr hrs hour hours 시간": 3600,
        "day days 일": 86_400,
        "week weeks 주": 604_800,
        "month months 개월 달": 2_629_800,
        "yr yrs year years 년": 31_557_600,
    },
    "age": {"세 살": 1},
    "share": {"% 퍼센트": 0.01, FRACTION: 1},
    "KRW": {"₩ \\ 원 krw won": 1},
    "USD": {"$ us$ usd dollar dollars 달러": 1},
    "EUR": {"€ eur euro euros 유로": 1},
    "GBP": {"£ gbp": 1},
    "JPY": {"¥ jpy 엔 円": 1},
}
_PHYSICAL = ("mass", "length", "volume", "energy", "data", "time")
_KNOWN = {
    spelling: (quantity, size)
    for quantity, units in _QUANTITIES.items()
    for spellings, size in units.items()
    for spelling in spellings.split()
}


@dataclass(frozen=True)
class Unit:
    """`만원` is the multiplier 10,000 and the symbol `원`. A symbol that is not known is a quantity of its own."""

    multiplier: float
    symbol: str

    @property
    def quantity(self) -> str:
        return _KNOWN.get(self.symbol, (self.symbol, 1))[0]

    @property
    def size(self) -> float:
        return _KNOWN.get(self.symbol, ("", 1))[1]

    @classmethod
    def of(cls, label: str, quantity: str | None = None) -> Unit:
        """`m` and `b` are metres and bytes, unless the column's `quantity` is given and is another."""
        label = label.lower().strip()
        if label == "m" and quantity == "time":
            return cls(1, "min")
        if label in _KNOWN and (label not in _ENGLISH or quantity in (None, _KNOWN[label][0])):
            return cls(1, label)
        if korean := re.fullmatch("([십백천]?[만억조]|[십백천]) ?(.*)", label):
            return cls(math.prod(map(KOREAN.__getitem__, korean[1])), korean[2])
        if english := re.fullmatch(rf"({'|'.join(_ENGLISH)})(?: +|(?=[^\w/])|$)(.*)", label):
            return cls(1, label) if english[2].startswith("/") else cls(_ENGLISH[english[1]], english[2])
        return cls(1, label)


def is_known(symbol: str) -> bool:
    return symbol in _KNOWN


def factor(label: str, unit: str) -> float | None:
    """What turns a figure with this label into the column's unit, or None if nothing does.

    A bare figure is in that unit already, and a column without a unit takes a figure of any.
    """
    if not label:
        return 1.0
    column = Unit.of(unit)
    cell = Unit.of(label, column.quantity)
    if label.lower() in _ENGLISH and not cell.symbol:
        if label == "m" and unit in ("", FRACTION):
            return 1.0
        # Beside kilograms 5m is no five million, nor is seat 2B beside 1A two billion.
        if column.quantity in _PHYSICAL or re.fullmatch("[a-z]", column.symbol):
            return None
    if not cell.symbol or not column.symbol or (unit == FRACTION and cell.quantity != "share"):
        return cell.multiplier / column.multiplier
    if cell.quantity != column.quantity:
        return None
    return cell.multiplier * cell.size / (column.multiplier * column.size)


def column_unit(labels: dict[str, int], name: str) -> str:
    """The unit in the column's name if the cells agree, or else the commonest of those that the counted labels have."""
    units = {label: Unit.of(label) for label in labels}
    measured = {unit.quantity for label, unit in units.items() if label.lower() not in _ENGLISH}
    counts: dict[Unit, int] = {}
    for label, count in labels.items():
        if label == "m" and "time" in measured:
            unit = Unit(1, "min")
        elif label.lower() in _ENGLISH and units[label].quantity not in measured:
            metres = label == "m" and not any(other.lower() == "k" for other in labels)  # a million is M, or m beside k
            unit = Unit(1, "m" if metres else "")
        else:
            unit = Unit(1, units[label].symbol)
        if unit.symbol:
            counts[unit] = counts.get(unit, 0) + count

    def support(unit: Unit) -> tuple[int, int, str]:
        return sum(n for other, n in counts.items() if other.quantity == unit.quantity), counts[unit], unit.symbol

    commonest, named = max(counts, key=support, default=None), _named_unit(name)
    if commonest is None or (named and Unit.of(named).quantity == commonest.quantity):
        return named or (_COUNT if "m" in labels else "")
    return commonest.symbol


def _named_unit(name: str) -> str:
    """As in `weight (kg)`, `weight_kg` or `매출(단위: 만원)`. Not `item(s)`, `size_l` or `price_min`."""
    found = re.search(r"(?:[(\[](?:단위 ?: ?|in )?|_)([^\s()\[\]_]+)[)\]]?\s*$", unicodedata.normalize("NFKC", name))
    label = found[1].lower() if found else ""
    lone = len(label) == 1 and label.isascii() and label not in "g%$" and not name.lower().endswith("(m)")
    unit = Unit.of(label)
    period = unit.quantity == "time" and name.lower().endswith(f"_{label}")
    return label if is_known(unit.symbol) and not lone and not period else ""
