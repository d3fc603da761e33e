"""What written values mean."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from voteql.errors import Diagnostic, Span, VoteQLError, did_you_mean, listing, mistake
from voteql.language.syntax import Value

_WORDS = {"true": True, "false": False, "none": None}
_MOST_DIGITS = 18  # a longer number may not fit in 64 bits, so is read as a decimal


@dataclass(frozen=True)
class Pick:
    """One value of a sweep: what to write in place of `span`, and how to name the choice."""

    span: Span
    text: str
    label: str


@dataclass(frozen=True)
class Bound:
    """A value for each option, as one of the models of a sweep has them."""

    values: dict[str, Any]  # defaults included
    spans: dict[str, Span]  # of those that were written
    picks: tuple[Pick, ...]


def labels_of(picks: Sequence[Pick]) -> str:
    return ", ".join(pick.label for pick in picks if pick.label)


def literal(value: Value) -> Any:
    match value.kind:
        case "number":
            if not math.isfinite(float(value.text)):
                raise mistake("this number is too large", "write a smaller one", value.span)
            whole = value.text.lstrip("+-").isdigit() and len(value.text) <= _MOST_DIGITS
            return int(value.text) if whole else float(value.text)
        case "word":
            return _WORDS.get(value.text.lower(), value.text)
        case "tuple":
            return tuple(map(literal, value.items))
        case "map":
            keys = [key.text for key in value.items[::2]]
            check_distinct(keys, value.span)
            return dict(zip(keys, map(literal, value.items[1::2]), strict=True))
        case "range":
            cure = "give a range to one option, as in `knn[k=1..30]`"
            raise mistake("a range cannot stand here", cure, value.span)
        case "sweep":
            cure = "sweep whole values, such as `{(64, 32), (16, 8)}`"
            raise mistake("a sweep cannot stand here", cure, value.span)
    return value.text


def check_distinct(keys: list[str], span: Span) -> None:
    if len(set(keys)) < len(keys):
        raise mistake("this map has a key twice", "keep one of them", span)


def check_word(value: Value, what: str, known: Sequence[str]) -> str:
    if value.text not in known:
        cure = did_you_mean(value.text, known) or f"choose from {listing(known, most=20)}"
        message = f"there is no {what} `{value.text}`"
        raise VoteQLError(Diagnostic(message, cure, value.span, tuple(known)))
    return value.text
