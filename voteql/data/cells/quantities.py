"""One number's text as a value."""

from __future__ import annotations

import re
import unicodedata
from math import isnan, nan

_CURRENCY = r"[A-Z]{0,2}[$¢-¥฿₠-⃀]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD"
_SIGN = re.compile(rf"{_CURRENCY}|[%元円]")
_NUMBER = re.compile(
    rf"(?P<sign>[+-])? ?(?:(?P<prefix>{_CURRENCY}) ?)?(?P<inner_sign>[+-])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][+-]?[0-9]+)?(?P<late_sign>-)?"
    rf"(?: ?(?P<suffix>{_SIGN.pattern})| (?P<word>[^\s0-9]{{1,10}}))?"
)
_INFINITE = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "’": "'"})


def _notation(decimal: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return re.compile(rf"(?P<whole>{thousands}|{lakhs}|[0-9]*)(?:[{decimal}](?P<part>[0-9]*))?")


_WITH_POINT = _notation(".", ",")
_WITH_COMMA = _notation(",", ".")
_GROUP_MARKS = dict.fromkeys(map(ord, ".,' "))


def read_number(text: str) -> tuple[float, float, str]:
    """The value with a decimal point, the value with a decimal comma, and the unit.

    A value is NaN where the text is no number in that notation.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = text.strip().removeprefix("'")  # a spreadsheet's mark for a number kept as text
    bracketed = text.startswith("(") and text.endswith(")")  # an accountant's minus
    match = _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if not match:
        infinite = float(text.replace("∞", "inf")) if _INFINITE.fullmatch(text) else nan
        return infinite, infinite, ""
    signs = [sign for sign in match.group("sign", "inner_sign", "late_sign") if sign]
    if len(signs) + bracketed > 1:
        return nan, nan, ""
    factor = -1 if bracketed or signs == ["-"] else 1
    unit = " ".join(filter(None, match.group("prefix", "suffix", "word")))
    return factor * _value(match, _WITH_POINT), factor * _value(match, _WITH_COMMA), unit


def is_number(text: str) -> bool:
    point, comma, _ = read_number(text)
    return not (isnan(point) and isnan(comma))


def is_sign(unit: str) -> bool:
    """Whether a unit is a per cent or currency sign, and not a word such as `kg`."""
    return _SIGN.fullmatch(unit) is not None


def _value(number: re.Match[str], notation: re.Pattern[str]) -> float:
    digits = notation.fullmatch(number["digits"])
    if not digits:
        return nan
    whole = digits["whole"].translate(_GROUP_MARKS)
    return float(f"{whole}.{digits['part'] or 0}{number['exponent'] or ''}")
