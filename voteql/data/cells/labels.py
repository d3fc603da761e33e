"""Which spellings are one value, and which mean a blank."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache

BLANKS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "\\n"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
# These are real answers in a text column, and gaps among numbers or dates.
BLANKS_AMONG_NUMBERS = BLANKS | {"none", "nil", "missing", "-", "--", "–", "—", "."}
# A target can have one of these as a class.
BLANKS_OR_CLASSES = frozenset({"na", "n/a", "null"})
_REGIONS = frozenset({"EU", "EMEA", "APAC", "APJ", "LATAM", "MEA", "MENA"})

_DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_ZERO_FRACTION = re.compile(r"(?<=[0-9])(?:\.0+|,0{1,2})$")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def tidy(text: str) -> str:
    """One form for accents, and single plain spaces between words only."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def is_blank(text: str) -> bool:
    return word_key(text) in BLANKS


def is_gap(text: str) -> bool:
    """Whether it is a blank among numbers or dates."""
    return not text[:1].isdigit() and word_key(text) in BLANKS_AMONG_NUMBERS


def word_key(text: str) -> str:
    return tidy(text).casefold()


def are_fellows_of_na(labels: Collection[str]) -> bool:
    """Among codes of two letters, or sales regions, `NA` is one more, and not a blank."""
    regions = any(label in _REGIONS for label in labels)
    return regions or all(len(label) == 2 and label.isupper() for label in labels)


def without_zero_fraction(text: str) -> str:
    """`12` for `12.0`; any other text as it is."""
    if not text.endswith("0"):
        return text
    whole = _ZERO_FRACTION.sub("", text)
    return whole if whole.lstrip("+-").isdigit() else text


def in_label_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value and anything else by code point, as scikit-learn sorts classes."""
    return _numbers_by_value(sorted(labels))


def in_level_order(levels: Iterable[str]) -> tuple[str, ...]:
    """Like `in_label_order`, but a level keeps its place however its case is written."""
    return _numbers_by_value(sorted(levels, key=lambda level: (level.casefold(), level)))


def _numbers_by_value(texts: list[str]) -> tuple[str, ...]:
    return tuple(sorted(texts, key=Decimal) if all(map(_DECIMAL.fullmatch, texts)) else texts)


def merge_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each spelling, given with its number of rows, to the commonest one of its value."""
    families: defaultdict[str, list[str]] = defaultdict(list)
    for spelling in counts:
        families[_exact_key(spelling).casefold()].append(spelling)
    # Where case is all that the values differ by, it is what the column says.
    only_case = sum(key not in BLANKS for key in families) == 1
    merged = {}
    for family in families.values():
        if len(family) == 1:
            merged[family[0]] = tidy(family[0])
            continue
        forms = {_exact_key(spelling) for spelling in family}
        values = [family]
        if only_case or _are_codes(forms):
            values = [[each for each in family if _exact_key(each) == form] for form in forms]
        for spellings in values:
            rows: Counter[str] = Counter()
            for spelling in spellings:
                rows[tidy(spelling)] += counts[spelling]
            merged |= dict.fromkeys(spellings, max(sorted(rows), key=rows.__getitem__))
    return merged


class LabelIndex:
    """Finds a spelling among known labels: exactly, or else loosely when only one fits."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._exact = {_exact_key(label): index for index, label in enumerate(labels)}
        self._exact |= {label: index for index, label in enumerate(labels)}
        self._loose: dict[str | Decimal, int | None] = {}
        for index, label in enumerate(labels):
            key = _loose_key(label)
            self._loose[key] = None if key in self._loose else index
        self._case_matters = any(
            index is None and isinstance(key, str) for key, index in self._loose.items()
        )

    def find(self, written: str) -> int | None:
        if written in self._exact:
            return self._exact[written]
        form = _exact_key(written)
        if form in self._exact:
            return self._exact[form]
        if self._case_matters and _are_codes({form}):
            return None
        return self._loose.get(_loose_key(written))


@lru_cache(maxsize=256)
def label_index(labels: tuple[str, ...]) -> LabelIndex:
    return LabelIndex(labels)


def find_label(written: str, labels: Sequence[str]) -> int | None:
    """The index of the label that `written` stands for, by the rules that read a file."""
    return label_index(tuple(labels)).find(written)


def _exact_key(text: str) -> str:
    form = without_zero_fraction(tidy(text).translate(_FULL_WIDTH))
    return form[:-1] if form.endswith(".") and form[-2:-1].isalpha() else form


def _loose_key(text: str) -> str | Decimal:
    form = _exact_key(text).casefold()
    form = {"false": "0", "true": "1"}.get(form, form)  # a frame's booleans, once in an array
    return Decimal(form) if _DECIMAL.fullmatch(form) else form


def _are_codes(forms: set[str]) -> bool:
    """Whether case carries meaning in these forms of one text, as in `Aa` or `AaBb`."""
    letters = {letter for form in forms for letter in form.casefold() if letter.isalpha()}
    irregular = [
        form
        for form in forms
        if form not in (form.lower(), form.upper(), form.title(), form.capitalize())
    ]
    return len(letters) == 1 or len(irregular) > (0 if len(letters) == 2 < len(forms) else 1)
