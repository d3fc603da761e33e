"""One cell's text as a number and what is written beside it."""

from __future__ import annotations

import re
import unicodedata
from math import isnan, nan
from typing import NamedTuple

from voteql.data.cells.units import CLOCK, CURRENCY, SHORT_CLOCK, is_known, is_money, is_scale

_NUMBER = re.compile(
    rf"(?P<sign>[+-])? ?(?:(?P<prefix>{CURRENCY}) ?)?(?P<inner_sign>[+-])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][+-]?[0-9]+)?(?P<late_sign>-)?"
    r"(?P<tail>[^0-9]{0,20}(?:(?<=[mt])[23])?)"
)
_TAIL_WORD = re.compile(rf"\+|%|{CURRENCY}|(?:sq\.? )?[^\s+%$¢-¥₠-⃀]+")
_GLUED_UNIT = re.compile(r"(?!(?:st|nd|rd|th)$)°?[^\W\d_][\w/]+|°|‰")
_CLOCK = re.compile(
    r"(-)?(?:(\d+) days?,? )?(\d{1,4})(?::([0-5]\d))?(?::([0-5]\d))?([.,]\d+)?"
    r"(?: ?([ap])\.?m\.?)?"
)
_PARTS = re.compile(
    r"(?:pt?)?(?:(\d+) ?d(?:ays?)?,? ?t?)?(?:(\d+) ?h(?:rs?|ours?)?,? ?)?"
    r"(?:(\d+) ?m(?:ins?|inutes?)?,? ?)?(?:(\d+(?:\.\d+)?) ?s(?:ecs?|econds?)?)?"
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


class Quantity(NamedTuple):
    """The number as written, in each notation; NaN where it is none in that one."""

    point: float
    comma: float
    unit: str = ""  # with its scale, as in `€ M`; `-` for `80-`, which only its column can explain


_NONE = Quantity(nan, nan)


def read_quantity(text: str) -> Quantity:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = text.strip().removeprefix("'")  # a spreadsheet's mark for a number kept as text
    bracketed = text.startswith("(") and text.endswith(")")  # an accountant's minus
    match = _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if not match or match["tail"].strip().casefold() in ("am", "pm"):
        if _INFINITE.fullmatch(text):
            infinity = float(text.replace("∞", "inf"))
            return Quantity(infinity, infinity)
        return _duration(text.casefold())
    signs = [sign for sign in match.group("sign", "inner_sign", "late_sign") if sign]
    words = _unit_words(match["tail"], match["prefix"]) if match["tail"] or match["prefix"] else []
    if words is None or len(signs) + bracketed > 1:
        return _NONE
    if match["late_sign"] and match["digits"].isdigit() and not words:
        signs, words = [], ["-"]
    sign = -1 if bracketed or signs == ["-"] else 1
    point, comma = _value(match, _WITH_POINT), _value(match, _WITH_COMMA)
    return Quantity(sign * point, sign * comma, " ".join(words))


def is_number(text: str) -> bool:
    point, comma, _ = read_quantity(text)
    return not (isnan(point) and isnan(comma))


def _unit_words(tail: str, prefix: str | None) -> list[str] | None:
    """Scales and one unit. A letter glued on must be a known one, or `12F` and `3rd` would pass."""
    words = [re.sub(r"^sq\.? ", "sq", word) for word in _TAIL_WORD.findall(tail)]
    if words and not tail.startswith(" "):
        glued = words[0] = "k" if words[0] == "K" else words[0]  # only `300 K` may be kelvins
        money = is_money(f"{prefix or ''} {glued}")
        if not (money or is_known(glued) or _GLUED_UNIT.fullmatch(glued)):
            return None
    names = [word for word in words if not is_scale(word) and not is_money(word)]
    if len(names) > 1 or any(len(name) > 10 or not name.isprintable() for name in names):
        return None
    return [prefix, *words] if prefix else words


def _duration(text: str) -> Quantity:
    """`02:31:38`, `3:15 pm`, `1 day, 2:03:04` or `2h 30m`, in seconds."""
    sign, unit = None, CLOCK
    if (match := _CLOCK.fullmatch(text)) and (match[4] or match[7]):
        sign, days, hours, minutes, seconds, fraction, half = match.groups()
        if fraction and not seconds:  # `1:23.45` is a lap time
            hours, minutes, seconds = 0, hours, minutes
        elif half:
            hours = int(hours) % 12 + 12 * (half == "p")
        elif not seconds and not days:
            unit = SHORT_CLOCK
        parts = days, hours, minutes, f"{seconds or 0}{fraction or ''}".replace(",", ".")
    elif (match := _PARTS.fullmatch(text)) and any(match.groups()):
        parts = match[1], match[2], match[3], match[4]
    else:
        return _NONE
    sizes = (86_400, 3600, 60, 1)
    total = sum(float(part or 0) * size for part, size in zip(parts, sizes, strict=True))
    signed = -total if sign else total
    return Quantity(signed, signed, unit)


def _value(number: re.Match[str], notation: re.Pattern[str]) -> float:
    digits = notation.fullmatch(number["digits"])
    if not digits:
        return nan
    whole = digits["whole"].translate(_GROUP_MARKS)
    return float(f"{whole}.{digits['part'] or 0}{number['exponent'] or ''}")
