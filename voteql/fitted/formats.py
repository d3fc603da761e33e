"""How fitted models are stored. Model files hold these names and fields, so they never change.

A field added later needs a default here, for the files that lack it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from voteql import limits
from voteql.kinds.common.aggregator import Vote
from voteql.kinds.generator import Generated
from voteql.kinds.learner import Columns, ColumnVoter, Leaf, Piped
from voteql.kinds.stack import Averaged, Rejecting, Routed, Stacked, Voted, WithFallback
from voteql.plan.combiners import combiner_use
from voteql.plan.conditions import Condition
from voteql.plugin.definitions import Generator, Router, Rule, Stacker, TrainedRule
from voteql.plugin.formats import Format
from voteql.plugin.options import REQUIRED
from voteql.registry import registry
from voteql.stored import require

Check = Callable[[Any], object]


def checked_fields(state: Any, fields: Mapping[str, Check]) -> dict[str, Any]:
    require(type(state) is dict and state.keys() == fields.keys(), "it has the wrong fields")
    for name, check in fields.items():
        require(check(state[name]), f"`{name}` is invalid")
    return dict(state)


def of_type(*kinds: type) -> Check:
    return lambda value: type(value) in kinds


def whole(least: int, most: int) -> Check:
    return lambda value: isinstance(value, int | np.integer) and least <= value <= most


def tuple_of(check: Check, least: int = 0) -> Check:
    return lambda value: type(value) is tuple and len(value) >= least and all(map(check, value))


def dict_of(check: Check) -> Check:
    return lambda value: (
        type(value) is dict and all(type(key) is str and check(it) for key, it in value.items())
    )


def optional(check: Check) -> Check:
    return lambda value: value is None or check(value)


def floats(dimensions: int) -> Check:
    return lambda value: (
        type(value) is np.ndarray and value.dtype == np.float64 and value.ndim == dimensions
    )


def positions(value: Any) -> bool:
    """Distinct, so that picking them never makes a table wider."""
    is_list = type(value) is np.ndarray and value.dtype.kind == "i" and value.ndim == 1
    return bool(is_list and len(set(value.tolist())) == len(value) and value.min(initial=0) >= 0)


def _one_of(*words: str) -> Check:
    return lambda value: type(value) is str and value in words


def _can(method: str) -> Check:
    return lambda value: callable(getattr(value, method, None))


def _finite(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


TEXT = of_type(str)
GIVES = _one_of("values", "labels", "margins", "shares", "probabilities")
MODEL = of_type(
    Leaf, ColumnVoter, Piped, Generated, Voted, Stacked, Averaged, Routed, Rejecting, WithFallback
)
_CLASS_COUNT = whole(0, limits.CLASSES)
_TRANSFORMERS = tuple_of(_can("transform"))
_OPTIONS = dict_of(lambda value: True)
# For each operator, the allowed numbers of values and of parts.
_NONE, _ONE, _SOME = range(1), range(1, 2), range(1, 2**31)
_OPERANDS = {
    **dict.fromkeys(("<", "<=", ">", ">=", "=", "!="), (_ONE, _NONE)),
    "in": (_SOME, _NONE),
    "missing": (_NONE, _NONE),
    "not": (_NONE, _ONE),
    **dict.fromkeys(("and", "or"), (_NONE, _SOME)),
}


def _format(
    name: str, cls: type, finish: Callable[[Any], Any] | None, /, **fields: Check
) -> Format:
    """`finish` checks the fields against each other, and returns the object to use."""

    def load(state: Any) -> Any:
        loaded = cls(**checked_fields(state, fields))
        return finish(loaded) if finish else loaded

    return Format(name, cls, lambda it: {field: getattr(it, field) for field in fields}, load)


def _definition(name: str, *kinds: type) -> Any:
    definition = registry()[name]
    require(isinstance(definition, kinds), f"`{name}` is another kind of thing")
    return definition


def _completed(definition: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """The options, with the default for each that the definition has gained since."""
    declared = {option.name: option for option in definition.options}
    for name, value in stored.items():
        option = declared.get(name)
        known = option and (value == option.default or option.kind.accepts(value))
        require(known, f"the installed `{definition.name}` does not take that `{name}`")
    values = definition.defaults | stored
    options = combiner_use(definition, values, 0).options
    for name, value in options.items():
        require(value is not REQUIRED, f"the installed `{definition.name}` needs `{name}`")
    return options


def _leaf(leaf: Leaf) -> Leaf:
    require((leaf.gives == "values") == (leaf.n_classes == 0), "it has the wrong task")
    if leaf.classes is not None:
        require(len(leaf.classes) and leaf.classes.max() < leaf.n_classes, "a class is unknown")
    one_class = (leaf.n_classes if leaf.classes is None else len(leaf.classes)) == 1
    require(leaf.predictor is not None or one_class, "it has no predictor")
    return leaf


def _vote(vote: Vote) -> Vote:
    kinds = (Generator,) if vote.member_gives else (Rule, TrainedRule)
    vote = replace(vote, options=_completed(_definition(vote.name, *kinds), vote.options))
    require(isinstance(vote.rule, Rule | TrainedRule), "it votes by something that is no rule")
    require(any(vote.weights), "no member has any weight")
    return vote


def _generated(generated: Generated) -> Generated:
    expected = len(generated) if generated.joined is None else 0
    require(len(generated.members) == expected, "its members and weights differ in number")
    return generated


def _voted(voted: Voted) -> Voted:
    counts = {len(voted.members), len(voted.names), len(voted.vote.weights)}
    require(len(counts) == 1, "its members, names and weights differ in number")
    return voted


def _stacked(stack: Stacked) -> Stacked:
    return replace(stack, options=_completed(_definition(stack.name, Stacker), stack.options))


def _routed(route: Routed) -> Routed:
    _definition(route.name, Router)
    counts = {len(route.conditions) + 1, len(route.members), len(route.gives)}
    require(len(counts) == 1, "its conditions and members differ in number")
    return route


def _condition(condition: Condition) -> Condition:
    values, parts = _OPERANDS[condition.operator]
    fitting = len(condition.values) in values and len(condition.parts) in parts
    require(fitting, f"`{condition.operator}` has the wrong operands")
    return condition


FORMATS = (
    _format(
        "leaf",
        Leaf,
        _leaf,
        predictor=optional(_can("predict")),
        gives=GIVES,
        n_classes=_CLASS_COUNT,
        classes=optional(positions),
        shift=_finite,
        scale=_finite,
    ),
    _format(
        "column_voter", ColumnVoter, None, column=TEXT, gives=GIVES, positive=optional(_CLASS_COUNT)
    ),
    _format("columns", Columns, None, kept=positions),
    _format("piped", Piped, None, transformers=_TRANSFORMERS, model=MODEL),
    _format(
        "vote",
        Vote,
        _vote,
        name=TEXT,
        options=_OPTIONS,
        reads=_one_of("labels", "ballots", "scores"),
        n_classes=_CLASS_COUNT,
        ties=_one_of("random", "first", "soft", "reject"),
        salt=of_type(int),
        weights=tuple_of(lambda weight: _finite(weight) and weight >= 0),
        arrays=dict_of(lambda value: isinstance(value, np.ndarray | np.generic)),
        member_gives=optional(GIVES),
    ),
    _format(
        "generated",
        Generated,
        _generated,
        vote=of_type(Vote),
        members=tuple_of(MODEL),
        joined=optional(_can("add")),
        stopped=optional(TEXT),
    ),
    _format(
        "voted",
        Voted,
        _voted,
        vote=of_type(Vote),
        members=tuple_of(MODEL),
        names=tuple_of(TEXT),
        transformers=_TRANSFORMERS,
    ),
    _format(
        "stacked",
        Stacked,
        _stacked,
        name=TEXT,
        options=_OPTIONS,
        n_classes=_CLASS_COUNT,
        members=tuple_of(MODEL, least=1),
        meta=MODEL,
        transformers=optional(_TRANSFORMERS),
    ),
    _format("averaged", Averaged, None, models=tuple_of(MODEL, least=1), n_classes=_CLASS_COUNT),
    _format(
        "routed",
        Routed,
        _routed,
        name=TEXT,
        conditions=tuple_of(of_type(Condition), least=1),
        members=tuple_of(MODEL),
        gives=tuple_of(GIVES),
        n_classes=_CLASS_COUNT,
    ),
    _format(
        "rejecting",
        Rejecting,
        None,
        model=MODEL,
        threshold=lambda value: type(value) is float and value >= 0,
    ),
    _format(
        "with_fallback",
        WithFallback,
        None,
        model=MODEL,
        fallback=MODEL,
        gives=lambda value: tuple_of(GIVES)(value) and len(value) == 2,
        n_classes=_CLASS_COUNT,
    ),
    _format(
        "condition",
        Condition,
        _condition,
        operator=_one_of(*_OPERANDS),
        column=TEXT,
        values=tuple_of(of_type(float)),
        parts=tuple_of(of_type(Condition)),
    ),
)
