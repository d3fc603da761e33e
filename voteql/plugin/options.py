"""Options, and the kinds of value they accept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from voteql import limits


class OptionError(ValueError):
    """Raised by a definition's `specialise`; the planner points at the option in the spec."""

    def __init__(self, option: str | None, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.option, self.message, self.help = option, message, help


@dataclass(frozen=True)
class Kind:
    """A set of values. `clean` gives equal values one spelling, so that they share their fits."""

    description: str
    accepts: Callable[[Any], bool]
    clean: Callable[[Any], Any] = lambda value: value

    def __or__(self, other: Kind) -> Kind:
        return Kind(
            f"{self.description}, or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
            lambda value: (self if self.accepts(value) else other).clean(value),
        )


class _Required:
    def __repr__(self) -> str:
        return "required"


REQUIRED: Any = _Required()


@dataclass(frozen=True)
class Option:
    name: str
    kind: Kind
    default: Any
    help: str
    aliases: tuple[str, ...] = ()
    later: bool = False  # added after a release: at its default it moves no key, and so no tie


def whole(least: int = 1, most: int = 2**31 - 1) -> Kind:
    return Kind(
        f"a whole number from {least:,} to {most:,}",
        lambda value: type(value) is int and least <= value <= most,
    )


def number(description: str, holds: Callable[[float], bool]) -> Kind:
    return Kind(description, lambda value: type(value) in (int, float) and holds(value), float)


def one_of(*words: str) -> Kind:
    listed = words[0] if len(words) == 1 else "one of " + ", ".join(words)
    return Kind(listed, lambda value: value in words)


FLAG = Kind("true or false", lambda value: isinstance(value, bool))
NONE = Kind("none", lambda value: value is None)
POSITIVE = number("a number above 0", lambda value: value > 0)
NOT_NEGATIVE = number("a number from 0", lambda value: value >= 0)
SHARE = number("a share above 0, up to 1.0", lambda value: 0 < value <= 1)
PART = number("a share between 0 and 1", lambda value: 0 < value < 1)
# The planner checks these against the table or the registry, and passes on their own spelling.
LABEL = Kind("a class label", lambda value: isinstance(value, str))
COLUMN = Kind("a column's name", lambda value: isinstance(value, str))
COLUMNS = Kind("column names", lambda value: isinstance(value, tuple) and len(value) > 0)
RULE = Kind("the name of a rule", lambda value: isinstance(value, str))
METRIC = Kind("the name of a metric", lambda value: isinstance(value, str))
CLASS_WEIGHTS = Kind(
    'balanced, or a map such as {"yes": 5, "no": 1}',
    lambda value: (
        value in (None, "balanced")
        or (
            isinstance(value, dict)
            and all(map(NOT_NEGATIVE.accepts, value.values()))
            and any(value.values())
        )
    ),
)
DIRECTIONS = Kind(
    'a map such as {"income": 1, "debt": -1}, of 1 to rise, -1 to fall or 0 for either',
    lambda value: (
        value is None
        or (
            isinstance(value, dict)
            and all(type(each) is int and abs(each) <= 1 for each in value.values())
        )
    ),
    lambda value: {name: way for name, way in (value or {}).items() if way} or None,
)

SEEDS = whole(0, 2**32 - 1)
# The engine reads this option, and hands its effect on as `Training.seed`.
SEED = Option("seed", SEEDS, None, "replaces the spec's seed", ("random_state",))
# The engine reads these too, where a combiner declares them. Any trained one has CV and REFIT.
CV = Option("cv", whole(2, limits.FOLDS), None, "how many inner folds")
REFIT = Option("refit", FLAG, True, "false averages the inner folds' models instead of refitting")
HOLDOUT = Option("holdout", PART, 0.1, "the share of rows that the combiner learns from")
PASSTHROUGH = Option("passthrough", FLAG, False, "hand on the table's columns as well")
LOGITS = Option(
    "logits", FLAG | NONE, None, "probabilities as log-odds; by default for `lr` and two classes"
)
LOSS = Option("metric", METRIC, None, "what to improve; by default the spec's first metric")

CLASS_WEIGHT = Option("class_weight", CLASS_WEIGHTS, None, "how much each class counts")
MONOTONE = Option(
    "monotone",
    DIRECTIONS,
    None,
    "columns that may only raise, or only lower, the answer",
    ("monotonic_cst", "monotone_constraints"),
    later=True,
)


def share_of(amount: int | float, total: int) -> int:
    """A count as it is, or a share of `total`; at least one, and at most all."""
    return min(total, max(1, amount if isinstance(amount, int) else int(amount * total)))
