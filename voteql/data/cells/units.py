"""What is written beside a number: a scale, a unit, or both."""

from __future__ import annotations

import re
from functools import lru_cache
from math import prod

CLOCK = "h:m:s"  # the unit of `02:31:38` and `2h 31m`, which are seconds
SHORT_CLOCK = "h:m"  # the same for `02:31`
CURRENCY = r"[A-Z]{0,2}[$¢-¥฿₠-⃀]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|Rs\.?|[元円]"

_SCALES = {
    "+": 1, "%": 0.01, "percent": 0.01, "‰": 0.001, "k K thousand": 1e3, "M mn Mn million": 1e6,
    "B bn Bn billion": 1e9, "tn trillion": 1e12, "万": 1e4, "亿": 1e8, "lakh lakhs": 1e5,
    "crore crores Cr": 1e7,
}  # fmt: skip
_YEAR = 365.25 * 86_400
# The units of each measure, with their sizes. Letters standing alone must have this case.
_MEASURES: dict[str, dict[str, float]] = {
    "mass": {
        "µg μg mcg": 1e-6, "mg": 1e-3, "g gm gram": 1, "kg kilo kilogram": 1e3, "t tonne": 1e6,
        "oz ounce": 28.349523125, "lb pound": 453.59237,
    },
    "length": {
        "mm": 1e-3, "cm": 0.01, "m metre meter": 1, "km kilometre kilometer": 1e3,
        "in inch inche": 0.0254, "ft foot feet": 0.3048, "yd yard": 0.9144, "mi mile": 1609.344,
    },
    "area": {"m2 sqm": 1, "ft2 sqft": 0.09290304, "ha": 1e4, "acre": 4046.8564224, "km2": 1e6},
    "volume": {"ml cc cm3": 1e-3, "cl": 0.01, "dl": 0.1, "l L litre liter": 1, "m3": 1e3},
    "time": {
        "ms": 1e-3, f"s sec second {CLOCK} {SHORT_CLOCK}": 1, "min minute": 60, "h hr hour": 3600,
        "d day": 86_400, "wk week": 604_800, "mo month": _YEAR / 12, "y yr year": _YEAR,
    },
    "speed": {"m/s": 3.6, "km/h kph kmph": 1, "mph": 1.609344, "kn knot": 1.852},
    "power": {"W watt": 1, "kw": 1e3, "hp bhp": 745.7, "ps": 735.49875},
    "data": {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "voltage": {"V volt": 1, "kv": 1e3},
    "celsius": {"°c": 1},
    "fahrenheit": {"°f": 1},
}  # fmt: skip
_SCALE_OF = {word: float(scale) for words, scale in _SCALES.items() for word in words.split()}
_SCALE_OF |= {word.title(): scale for word, scale in _SCALE_OF.items() if len(word) > 3}
_UNITS = {
    word: (measure, size)
    for measure, units in _MEASURES.items()
    for words, size in units.items()
    for word in words.split()
}
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "Rs.": "Rs"}


def is_known(word: str) -> bool:
    return word in _SCALE_OF or _key(word) in _UNITS


def is_scale(word: str) -> bool:
    return word in _SCALE_OF


def is_money(unit: str) -> bool:
    return measure_of(unit).startswith("money ")


def is_convertible(unit: str) -> bool:
    """Whether it is money or a unit of a known measure, and not just any word."""
    return is_money(unit) or measure_of(unit) in _MEASURES


def measure_of(unit: str) -> str:
    """Units of one measure convert to each other. A bare number or a scale has none."""
    return _analysed(unit)[0]


def scale_of(unit: str) -> float:
    return _analysed(unit)[2]


def without_scale(unit: str) -> str:
    return _analysed(unit)[3]


@lru_cache(maxsize=1024)
def conversion(written: str, wanted: str) -> float | None:
    """What one of `written` is in `wanted`; None where they cannot be compared."""
    measure, size, scale, _ = _analysed(written)
    wanted_measure, wanted_size, wanted_scale, _ = _analysed(wanted)
    if measure == wanted_measure:
        return size * scale / (wanted_size * wanted_scale)
    if not measure:  # `3K` may be money or a count, but beside `5 m` or `2 GB` it is in doubt
        return scale if scale == 1 or (scale > 1 and wanted_measure not in _MEASURES) else None
    # A currency is only the format of a sheet's cell, so a bare column takes it.
    return scale if is_money(written) and not wanted_measure else None


@lru_cache(maxsize=1024)
def _analysed(unit: str) -> tuple[str, float, float, str]:
    """The measure, the size within it, the scale, and the unit without its scale."""
    words = unit.split()
    money = [word for word in words if re.fullmatch(CURRENCY, word)]
    scales = _SCALE_OF | {"m": 1e6, "b": 1e9, "T": 1e12} if money else _SCALE_OF
    scale = prod(scales.get(word, 1.0) for word in words)
    if not (names := [word for word in words if word not in scales]):
        return "", 1, scale, ""
    name = " ".join(names)
    if names == money:
        return "money " + " ".join(sorted({_SIGNS.get(it, it) for it in money})), 1, scale, name
    return *_UNITS.get(_key(name), (f"word {_key(name)}", 1)), scale, name


def _key(word: str) -> str:
    """`Kgs.` is `kg`."""
    word = word.removesuffix(".")
    if len(word) < 2 or word.casefold() in _UNITS:
        return word if len(word) < 2 else word.casefold()
    return word.casefold().removesuffix("s")
