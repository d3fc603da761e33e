"""One date's text as seconds since 1970, in UTC."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from math import isnan, nan

import numpy as np

from voteql.data.cells.labels import without_zero_fraction

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
}
LAST_YEAR = 2068  # of those that two digits can stand for, as POSIX has it
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10,
    "aedt": 11, "edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7,
    "pst": -8,
}  # fmt: skip
_SERIAL = re.compile(r"\s*[0-9]+(?:[.,][0-9]+)?\s*")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T\d{4}")
_YEAR_AFTER_CLOCK = re.compile(
    r"( \d\d:\d\d:\d\d(?: [a-z]{3,4}| [+-]\d{4})?)( \d{4})$"
)  # as in ctime
_CLOCK = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
    rf" ?({'|'.join(_ZONES)})?(?:([+-])(\d\d?):?(\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:[-/.] ?| ?[年년] ?)(\d\d?)(?:[-/.] ?| ?[月월] ?)(\d\d?)[日일.]?"
)
_YEAR = r"((?:1[5-9]|20)\d\d)"
_YEAR_MONTH = re.compile(rf"{_YEAR}(?:(?:[-/]|-?m)(\d\d?)|年(\d\d?)月)")
_MONTH_YEAR = re.compile(rf"(\d\d?)[-/]{_YEAR}")
_QUARTER = re.compile(rf"{_YEAR}[-/ ]?q([1-4])|(?:q([1-4])|([1-4])q)[-/ ]?{_YEAR}")
_WEEK = re.compile(rf"{_YEAR}[- ]?w(\d\d)")
# A number loses the zero of `01022020`. No month is 18, so the two forms never overlap.
_DIGITS = re.compile(r"((?:1[89]|20)\d\d)([01]\d)(\d\d)|(\d\d?)(\d\d)((?:19|20)\d\d)")
# A dotted date with a short year must be padded, or `1.2.10` would be one.
_YEAR_LAST = re.compile(
    r"(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d)|(\d\d?)\. ?(\d\d?)\. ?(\d{4})|(\d\d)\.(\d\d)\.(\d\d)"
)
_SHORT_PARTS = re.compile(r"\s*(\d\d)[-/.](\d\d?)[-/.](\d\d)(?!\d)")
_MONTH_SHORT_YEAR = re.compile(r"\s*[a-z]{3}-(\d\d)\s*", re.IGNORECASE)  # a spreadsheet's `Jan-85`
_WORD_OR_NUMBER = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d]+)")


def parse_date(text: str) -> float | None:
    """An ISO date, with or without a time. One with no zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def read_date(text: str, last_year: int = LAST_YEAR, serial: bool = False) -> tuple[float, float]:
    """The value with the day first and with the month first; NaN where there is none."""
    count = float(text.replace(",", ".")) if serial and _SERIAL.fullmatch(text) else nan
    if not isnan(seconds := _serial(count)):
        return seconds, seconds
    if _ISO.match(text) and (moment := parse_date(text)) is not None:
        return moment, moment
    text = without_zero_fraction(" ".join(text.casefold().split()))
    text, seconds = _YEAR_AFTER_CLOCK.sub(r"\2\1", text), 0.0
    if clock := _CLOCK.search(text):
        text, seconds = text[: clock.start()], _seconds(clock)
    day_first, month_first = _read_day(text, last_year) if len(text) < 40 else (nan, nan)
    return day_first + seconds, month_first + seconds


def is_date(text: str) -> bool:
    return not all(map(isnan, read_date(text)))


def day_text(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s"))[:10]


def year_may_be_first(texts: Iterable[str]) -> re.Match[str] | None:
    """One of these dates, if all could be like `24-01-31` and the last part varies as days do."""
    matches = [match for text in texts if (match := _SHORT_PARTS.match(text))]
    if any(isnan(_midnight(match[1], match[2], match[3])) for match in matches):
        return None
    firsts, lasts = ({match[part] for match in matches} for part in (1, 3))
    return matches[0] if len(lasts) > max(3, 2 * len(firsts)) else None


def may_lack_years(texts: Iterable[str]) -> bool:
    """Whether the numbers in texts like `Jan-20` may be days, and are no short run of years."""
    ends = {int(match[1]) for text in texts if (match := _MONTH_SHORT_YEAR.fullmatch(text))}
    if not ends or not 1 <= min(ends) <= max(ends) <= 31:
        return False
    return max(ends) - min(ends) >= min(len(ends), 20)


def _serial(number: float) -> float:
    """By its size: a year, a spreadsheet's count of days, or Unix seconds or milliseconds."""
    if 1000 <= number < 2300:
        return _midnight(int(number), 1, 1) if number.is_integer() else nan
    if 2300 <= number < 100_000:
        return round((number - 25_569) * 86_400)
    if 1e8 <= number < 1e13:
        return number if number < 1e11 else number / 1000
    return nan


def _seconds(clock: re.Match[str]) -> float:
    hour, minute, second, half, named, sign, zone_hour, zone_minute = clock.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    if hours > 24 or int(minute) > 59:
        return nan
    zone = int(zone_hour or 0) * 3600 + int(zone_minute or 0) * 60
    local = hours * 3600 + int(minute) * 60 + float((second or "0").replace(",", "."))
    local -= 3600 * _ZONES.get(named, 0)
    return local + zone if sign == "-" else local - zone


@lru_cache(maxsize=4096)
def _read_day(text: str, last_year: int) -> tuple[float, float]:
    text = _WEEKDAY.sub("", text)
    digits = _DIGITS.fullmatch(text)
    if match := _YEAR_LAST.fullmatch(text) or (digits if digits and digits[4] else None):
        first, second, year = filter(None, match.groups())
        return _midnight(year, second, first, last_year), _midnight(year, first, second, last_year)
    if match := _YEAR_FIRST.fullmatch(text) or digits:
        day = _midnight(match[1], match[2], match[3])
    elif match := _YEAR_MONTH.fullmatch(text):
        day = _midnight(match[1], match[2] or match[3], 1)
    elif match := _MONTH_YEAR.fullmatch(text):
        day = _midnight(match[2], match[1], 1)
    elif match := _QUARTER.fullmatch(text):
        day = _midnight(match[1] or match[5], 3 * int(match[2] or match[3] or match[4]) - 2, 1)
    elif match := _WEEK.fullmatch(text):
        day = parse_date(f"{match[1]}-W{match[2]}") or nan
    else:
        day = _with_month_name(text, last_year)
    return day, day


def _with_month_name(text: str, last_year: int) -> float:
    parts = _WORD_OR_NUMBER.findall(text)
    numbers = [number for number, _ in parts if number]
    words = [word for _, word in parts if word and word != "of"]
    if len(words) != 1 or words[0] not in _MONTHS:
        return nan
    month = _MONTHS[words[0]]
    match numbers:
        case [year] if len(year) == 4:
            return _midnight(year, month, 1)
        case [year] if _MONTH_SHORT_YEAR.fullmatch(text):
            return _midnight(year, month, 1, last_year)
        case [year, day] if len(year) == 4:
            return _midnight(year, month, day)
        case [day, year] if len(year) in (2, 4):
            return _midnight(year, month, day, last_year)
    return nan


def _midnight(
    year: str | int, month: str | int, day: str | int, last_year: int = LAST_YEAR
) -> float:
    full_year = int(year) if len(str(year)) == 4 else last_year - (last_year - int(year)) % 100
    try:
        return datetime(full_year, int(month), int(day), tzinfo=UTC).timestamp()
    except (ValueError, OverflowError):
        return nan
