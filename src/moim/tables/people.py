"""Whether a column's values point to people: their names, logins, homes, numbers, birth dates or positions."""

import re
from collections.abc import Sequence

import polars as pl

from moim.core.privacy import korean_names, mask
from moim.core.privacy.english_names import GIVEN, SURNAMES
from moim.tables import words
from moim.tables.numbers import READABLE

# A resident registration number, or a Korean mobile number, whose leading zeros a spreadsheet may have dropped.
PERSONAL_NUMBER = r"^(?:(?:82)?10\d{8}|\d{0,2}(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])[1-8]\d{6})$"

_NAMED = 0.6  # the share of distinct values that must read as names. Lower starts to take in places and dishes
_FULL_NAMES = 0.4  # the lists know fewer of the world's names, so among many values in Latin letters this will do
_COLOURS = ("white", "black", "brown", "green", "gray")
_TEAMS = ("팀", "센터", "부", "과", "실", "점")
_SHORT_NAME = re.compile("[김이박최][건결민별봄빈솔수영율준진철혁현호환훈]")
_KNOWN = GIVEN | SURNAMES
_HANGUL_WORD = re.compile("[가-힣*○]+")
_STARRED_NAME = re.compile(r"[가-힣][*○O][가-힣]|[가-힣]{1,2}[*○]{1,2}|[김이박최정][O0]{2}")
_LATIN_NAME = re.compile(r"[A-Za-zÀ-ɏ'-]{1,24}\.?(?:,? [A-Za-zÀ-ɏ'-]{1,24}\.?){0,3}")
_NOTE = re.compile(r" ?[(\[].*| [-/|] .*")
_PRIVATE = re.compile(
    r"[A-Z]{1,2}\d{7,8}|[A-Z]\d{3}[A-Z]\d{4}"  # passports
    r"|(?:\d{3}|[A-H])(?:동 ?|-)\d{1,2}0[1-9]|@\w{3,30}|[A-Za-z0-9]{2,12}\*{2,}\w*"  # flats, handles, starred logins
    r"|(?i:user|agent|cust(?:omer)?|member|emp(?:loyee)?|staff|patient)[-_ ]?\d{2,}"
    r"|(?i:POINT) ?\(-?\d+\.\d{3,} -?\d+\.\d{3,}\)"
    r"|\(?-?\d\d\.\d{3,}, ?-?\d{1,3}\.\d{3,}\)?"
)
_LOGIN = re.compile(r"[a-z][a-z0-9._-]{3,24}")
# People pick any number for a login. A campaign or a coupon ends in a recent year or a round discount.
_CAMPAIGN = re.compile(r"\D(?:(?:20)?(?:1[89]|2\d)|[1-7][05]|[1-5]000?)$")
_OLDEST, _YOUNGEST, _TYPICAL_BIRTH = 1915, 2016, 2003  # the years between which customers are born, and half before
_GENERATIONS = 5  # the least that the middle half of birth years spans


def personal_share(values: Sequence[str], *, prose: bool) -> float:
    """The share of values with a phone number, an address or the like. Prose counts only if little else is in it."""

    def is_marked(value: str) -> bool:
        masked = mask(value)
        if prose:
            return sum(map(str.isalnum, masked)) < sum(map(str.isalnum, value)) / 2
        return masked != value or bool(_PRIVATE.fullmatch(value))

    return sum(map(is_marked, values)) / len(values)


def are_names(values: Sequence[str], *, expected: bool) -> bool:
    """For distinct values. Less will do where the header lets one expect people."""
    korean = [name for name in map(_korean_name, values) if name]
    known = [word for word in map(_known_name, values) if word]
    if expected:
        given = sum(map(korean_names.is_given_name, values))
        return len(korean) + len(known) + given * (given > 2) >= _NAMED / 2 * len(values)
    # Most Koreans have one of ten surnames. Towns and kinds of things share their last syllable instead.
    usual = sum(name[0] in korean_names.COMMON_SURNAMES for name in korean)
    typical = sum(korean_names.likeness(name) != 1 for name in korean)
    alike = len(korean) > 1 and all(name.endswith(tuple("동식구군성용")) for name in korean)
    named = len(korean) * (usual + typical >= len(korean) and (usual > 0 or typical >= 3) and not alike)
    # Hyde Park and Central Park share their one known word.
    latin = len(known) * (len(set(known)) >= max(2, min(len(known) / 2, 8)))
    return named + latin >= max(2, _NAMED * len(values)) or latin >= max(4, _FULL_NAMES * len(values))


def are_full_names(values: Sequence[str]) -> bool:
    """Whether the values have the form of names in Latin letters, known or not."""
    return all(_LATIN_NAME.fullmatch(value) and " " in value and value.istitle() for value in values)


def are_goods(values: Sequence[str]) -> bool:
    """Whether most values are too long for a person's name, or have a size or a model number among their words."""
    split = [value.split() for value in values]
    goods = sum(len(parts) > 4 or (len(parts) > 2 and any(map(str.isdigit, "".join(parts)))) for parts in split)
    return goods > _NAMED * len(values)


def _korean_name(value: str) -> str | None:
    """The name in 김민수, 김*수, 김민수(콜센터), 영업팀 김민수 or 김민수, 이서연. 홍길동 국밥 is a shop."""
    if _STARRED_NAME.fullmatch(value) or _SHORT_NAME.fullmatch(value):
        return value
    parts = _HANGUL_WORD.findall(_NOTE.sub("", value.partition(",")[0]) or value)
    name = "".join([word.removesuffix("님") for word in parts if not word.endswith(_TEAMS)] or parts)
    return name if korean_names.likeness(name) else None


def _known_name(value: str) -> str | None:
    """The given name or surname by which this reads as a person's name."""
    value = _NOTE.sub("", value)
    if not _LATIN_NAME.fullmatch(value):
        return None
    parts = re.findall(r"[^\s,.]+", value.lower())
    given = parts[1 if "," in value else 0]
    surnames = [word for word in (parts[-1], parts[0]) if word in SURNAMES and word not in _COLOURS]
    return given if given in GIVEN else surnames[0] if surnames and len(parts) > 1 else None


def are_logins(values: Sequence[str]) -> bool:
    """jsmith and minsu.kim hold a name. sunny77 and bluesky1004 each have their own word before a number."""
    logins = [value for value in values if _LOGIN.fullmatch(value)]
    named = [login for login in logins if _holds_name(login)]
    stems = {found[1] for login in logins if (found := re.fullmatch(r"([a-z]{3,}[._]?[a-z]*)\d{2,4}", login))}
    if sum(bool(_CAMPAIGN.search(login)) for login in logins) >= 0.8 * len(logins):
        stems = set()
    return len(named) >= max(3, _NAMED * len(values)) or len(stems) >= max(5, _NAMED * len(values))


def _holds_name(login: str) -> bool:
    parts = re.findall("[a-z]+", login)
    if not login.isalpha() and not _KNOWN.isdisjoint(parts):
        return True
    word = parts[0]
    joined = (word[cut:] in SURNAMES and (cut < 3 or word[:cut] in GIVEN) for cut in range(1, len(word) - 2))
    return any(joined) or word[:-1] in GIVEN or word[:3] in ("kim", "lee")


def are_long_codes(values: pl.Series, name: str) -> bool:
    """Whether whole numbers are phone, account or registration numbers. Amounts vary in length or are round."""
    long = values.filter((values >= 1e7) & (values < 1e18))
    if len(long) < READABLE * len(values) or values.dtype == pl.Float32 or words.AMOUNT.search(name):
        return False
    digits = long.cast(pl.Int64).unique().cast(pl.String)
    if words.ACCOUNT.search(name):
        return True
    if digits.str.ends_with("000").sum() > len(digits) / 2:
        return False
    lengths = digits.str.len_bytes()
    alike = len(digits) >= 8 and lengths.n_unique() == 1 and lengths[0] >= 11
    return bool(alike or digits.str.contains(PERSONAL_NUMBER).sum() >= max(2, READABLE * len(digits)))


def are_personal_numbers(whole: pl.Series) -> bool:
    """For distinct whole numbers: phone or registration numbers, flat numbers, or birth dates such as 850304."""
    digits = whole.cast(pl.String)
    if digits.str.ends_with("000").sum() > len(digits) / 2:
        return False
    if digits.str.contains(PERSONAL_NUMBER).sum() >= max(2, 0.8 * len(digits)):
        return True
    if len(digits) >= 20 and digits.str.contains(r"^1?[2-9]\d\d[2-9]\d{6}$").all():  # North American phones
        return True
    if digits.str.contains(r"^[1-9]\d?(?:0[1-9]|1[0-2])$").all():  # a floor and a door, unless a year and a month
        return (
            len(digits) >= 12
            and (whole // 100).n_unique() >= 5
            and (whole % 100).n_unique() > 1
            and (whole < 1000).any()
        )
    dated = digits.filter(digits.str.contains(r"^(?:19|20)?\d\d(?:0[1-9]|1[0-2])[0-3]\d$"))
    if len(dated) < max(5, 0.8 * len(digits)):
        return False
    full = dated.str.replace(r"^([0-2]\d{5})$", "20${1}").str.replace(r"^(\d{6})$", "19${1}")
    return are_birth_dates(full.str.to_date("%Y%m%d", strict=False))


def are_birth_dates(days: pl.Series) -> bool:
    """Dates scattered over decades that ended long ago. An old series of measurements has even steps instead."""
    counts = days.alias("day").drop_nulls().value_counts().sort("day")
    if len(counts) < 3:
        return False
    years = days.drop_nulls().dt.year()
    years = (years - 100 * (years > _YOUNGEST + 25).cast(pl.Int32)).sort()  # 65 is read as 2065
    first, low, middle, high, last = (years[round(q * (len(years) - 1))] for q in (0.05, 0.25, 0.5, 0.75, 0.95))
    old = first >= _OLDEST and last <= _YOUNGEST and middle <= _TYPICAL_BIRTH and high - low >= _GENERATIONS
    steps = counts["day"].diff().drop_nulls().dt.total_days()
    even_steps = ((steps - steps.median()).abs() <= 3).sum() >= 0.9 * len(steps)
    return bool(old and not (even_steps and counts["count"].unique_counts().top_k(1)[0] >= 0.9 * len(counts)))


def are_positions(one: pl.Series, other: pl.Series, *, numbered: bool) -> bool:
    """Whether two columns are latitude and longitude, in either order, in Korea, the US or one town anywhere."""
    for lat, lon in ((one, other), (other, one)):
        (south, north), (west, east) = _bounds(lat), _bounds(lon)
        korea = 33 <= south < north <= 39 and 124 <= west < east <= 132
        america = 24 <= south < north <= 50 and -125 <= west < east <= -66
        town = 10 <= abs(south) <= 70 and abs(west) <= 180 and 0 < north - south < 1 and 0 < east - west < 1
        if (korea or america) and not (_has_decimals(lat, 2) or _has_decimals(lon, 2)):
            return True
        # Readings of a steady instrument are as narrow, so a town also takes the five to seven decimals of a GPS.
        if town and not numbered and all(_has_decimals(axis, 7) and not _has_decimals(axis, 4) for axis in (lat, lon)):
            return True
    return False


def _bounds(values: pl.Series) -> tuple[float, float]:
    """Without the zeros and strays that stand for an unknown position."""
    known = values.filter(values != 0)
    return known.quantile(0.05) or 0.0, known.quantile(0.95) or 0.0


def _has_decimals(values: pl.Series, most: int) -> bool:
    return bool(((values - values.round(most)).abs() < 1e-11).all())
