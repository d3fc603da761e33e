"""Written options to values: names matched, kinds checked, sweeps spread out."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from voteql import limits
from voteql.data.cells.labels import find_label
from voteql.data.schema import Schema, find_name
from voteql.errors import Diagnostic, OverLimit, Span, did_you_mean, listing, mistake
from voteql.language.parser import one_line
from voteql.language.statements import CLAUSES
from voteql.language.syntax import Argument, Value
from voteql.language.values import Bound, Pick, check_distinct, literal
from voteql.mistakes import Mistakes
from voteql.plan.ranges import TRIALS, OptionRange, spread, without_trials
from voteql.plugin import options as kinds
from voteql.plugin.options import Kind, Option

LEARNING = kinds.LOSS, kinds.CV, kinds.REFIT  # a fixed rule takes these under `weights learned`
_LARGEST = 2**31 - 1
_UNDECLARED = Kind(
    f"a value with no whole number beyond {_LARGEST:,}",
    lambda value: type(value) is not int or abs(value) <= _LARGEST,
)
# A wrapped estimator's own options are held to the limits too, and to what a model file can hold.
_RESTRICTED = {
    "n_estimators": kinds.whole(1, limits.GENERATED_MEMBERS),
    "cv": kinds.CV.kind | kinds.NONE,
    "categorical_features": Kind(
        "none, and declare such columns with `categorical`",
        lambda value: value in (None, "from_dtype"),
    ),
}


_Written = dict[str, tuple[Option, Value]]


class _JointValues(NamedTuple):
    """Values that go together in one of a sweep's models."""

    values: dict[str, Any]
    picks: tuple[Pick, ...]


@dataclass(frozen=True)
class Signature:
    name: Value
    options: Sequence[Option]
    positional: str | None = None
    more: Callable[[], Sequence[str]] = tuple
    brackets: str = "[]"

    def bind(
        self, arguments: Sequence[Argument], schema: Schema | None, seed: int = 0
    ) -> list[Bound]:
        """`seed` places the points of any ranges, unless the arguments have a seed of their own."""
        mistakes = Mistakes()
        written = self._match(arguments, mistakes)
        trials = _take_trials(written, arguments)
        ranged = {name: pair for name, pair in written.items() if pair[1].kind == "range"}
        others = [pair for name, pair in written.items() if name not in ranged]
        sweeps = [value for _, value in others if value.kind == "sweep"]
        size = math.prod(len(sweep.items) for sweep in sweeps)
        with mistakes.noted():
            if sweeps:
                check_sweep(size, sweeps[-1].span)
            choices = Mistakes.each(lambda pair: _choices(*pair, schema), others)
        mistakes.raise_any()
        if ranged or trials:
            own = written.get(kinds.SEED.name)
            seed = literal(own[1]) if own and own[1].kind == "number" else seed
            choices.append(_points(ranged, trials, seed))
        if ranged and sweeps:
            check_sweep(size * len(choices[-1]), sweeps[-1].span)
        defaults = {option.name: option.default for option in self.options}
        spans = {name: value.span for name, (_, value) in written.items()}
        return [
            Bound(
                defaults | {name: value for each in chosen for name, value in each.values.items()},
                spans,
                tuple(pick for each in chosen for pick in each.picks),
            )
            for chosen in itertools.product(*choices)
        ]

    def _match(self, arguments: Sequence[Argument], mistakes: Mistakes) -> _Written:
        known = {name: each for each in self.options for name in (each.name, *each.aliases)}
        written: _Written = {}
        bare = tuple(argument.value for argument in arguments if argument.key is None)
        if self.positional and known[self.positional].kind is kinds.COLUMNS and bare:
            span = bare[0].span.to(bare[-1].span)
            written[self.positional] = known[self.positional], Value("tuple", span, items=bare)
            arguments = [argument for argument in arguments if argument.key]

        def match(argument: Argument) -> None:
            option, value = self._find(argument, known, written)
            if option.name in written:
                span = (argument.key or value).span
                raise mistake(f"`{option.name}` is set twice", "keep one of them", span)
            written[option.name] = option, value

        with mistakes.noted():
            Mistakes.each(match, arguments)
            for option in self.options:
                if option.default is kinds.REQUIRED and option.name not in written:
                    name = self.name.text
                    cure = f"write `{name}{'…'.join(self.brackets)}` with {option.help}"
                    raise mistake(f"`{name}` needs its `{option.name}`", cure, self.name.span)
        return written

    def _find(
        self, argument: Argument, known: dict[str, Option], written: Collection[str]
    ) -> tuple[Option, Value]:
        key, value = argument.key, argument.value
        if key is None:
            first = known[self.positional] if self.positional else None
            awaited = first and first.default is kinds.REQUIRED and first.name not in written
            is_flag = not awaited and value.text in known and known[value.text].kind.accepts(True)
            takes_words = first and (first.kind is kinds.LABEL or first.kind.accepts(value.text))
            if first and (value.kind != "word" or (takes_words and not is_flag)):
                return first, value
            if value.kind != "word":
                cure = f"write `NAME={value.span.text}`; {self._offer(known)}"
                raise mistake(f"`{self.name.text}` needs this option's name", cure, value.span)
            key, value = value, Value("word", value.span, "true")
        if key.text in known:
            return known[key.text], value
        if key.text == TRIALS.name and known:
            return TRIALS, value
        if key.text in (more := self.more()):
            return Option(key.text, _RESTRICTED.get(key.text, _UNDECLARED), None, ""), value
        cure = did_you_mean(key.text, [*known, *more]) or self._offer(known)
        if key.text in (each.name for each in LEARNING) and self.brackets == "()" and not known:
            cure = "add `weights learned` after the `)`, or leave it out"
        if key.text in CLAUSES and self.brackets == "()":
            cure = f"`{key.text}` is a clause: write it after the `)`, with no `=`"
        raise mistake(f"`{self.name.text}` has no option `{key.text}`", cure, key.span)

    def _offer(self, known: dict[str, Option]) -> str:
        names = [option.name for option in self.options]
        return f"its options are {listing(names)}" if known else "it takes no options"


def check_sweep(size: int, span: Span) -> None:
    if size > limits.SWEEP_MEMBERS:
        message = f"this sweep makes more than the limit of {limits.SWEEP_MEMBERS:,} models"
        raise OverLimit(Diagnostic(message, "try fewer values; sweeps in one model multiply", span))


def spliced(span: Span, picks: Iterable[Pick]) -> str:
    """The text of `span` on one line, with each sweep in it replaced by the value picked."""
    text, start, pieces = span.source.text, span.start, []
    for pick in sorted(picks, key=lambda pick: pick.span.start):
        pieces += [text[start : pick.span.start], pick.text]
        start = pick.span.end
    return "".join(map(one_line, [*pieces, text[start : span.end]]))


def _choices(option: Option, value: Value, schema: Schema | None) -> list[_JointValues]:
    def choice(item: Value) -> _JointValues:
        picks = () if item is value else (_pick(option, value, one_line(item.span.text)),)
        return _JointValues({option.name: _checked(option, item, schema)}, picks)

    return Mistakes.each(choice, value.items if value.kind == "sweep" else [value])


def _pick(option: Option, whole: Value, text: str) -> Pick:
    return Pick(whole.span, text, f"{option.name}={text}")


def _take_trials(written: _Written, arguments: Sequence[Argument]) -> Argument | None:
    # A definition may have its own option of that name.
    if TRIALS.name not in written or written[TRIALS.name][0] is not TRIALS:
        return None
    _, value = written.pop(TRIALS.name)
    return next((each for each in arguments if each.value is value), Argument(None, value))


def _points(ranged: _Written, trials: Argument | None, seed: int) -> list[_JointValues]:
    if trials and not ranged:
        cure = "give an option a range, such as `1..30`, or leave out `trials`"
        raise mistake("`trials` counts the points of ranges, and there are none", cure, trials.span)

    def checked(name: str) -> OptionRange:
        option, value = ranged[name]
        Mistakes.each(lambda end: _checked(option, end, None), value.items)
        return OptionRange.of(option, value)

    def point(texts: tuple[str, ...]) -> _JointValues:
        values, picks = {}, []
        for name, (option, value) in ranged.items():
            text = texts[names.index(name)]
            values[name] = _checked(option, Value("number", value.span, text), None)
            picks.append(_pick(option, value, text))
        return _JointValues(
            values, (*picks, without_trials(trials.span)) if trials else tuple(picks)
        )

    names = sorted(ranged)  # so the order in which they are written moves no point
    count = _checked(TRIALS, trials.value, None) if trials else TRIALS.default
    return [point(texts) for texts in spread(Mistakes.each(checked, names), count, seed)]


def _checked(option: Option, value: Value, schema: Schema | None) -> Any:
    scalar = value.kind in ("number", "word", "string")
    if option.kind is kinds.LABEL and scalar:
        return class_label(value, schema)
    if option.kind is kinds.COLUMN and scalar:
        return _numbers(value, schema)
    if option.kind is kinds.COLUMNS and value.kind == "tuple" and value.items:
        return tuple(dict.fromkeys(Mistakes.each(lambda it: _feature(it, schema), value.items)))
    meant = literal(value)
    if option.kind is kinds.COLUMNS or not option.kind.accepts(meant):
        raise mistake(
            f"`{option.name}` cannot be `{one_line(value.span.text)}`",
            f"give {option.kind.description}",
            value.span,
        )
    if value.kind == "map" and option.name == kinds.CLASS_WEIGHT.name:
        meant = _keyed_by(lambda key: class_label(key, schema), value)
    elif value.kind == "map" and option.kind is kinds.DIRECTIONS:
        meant = _keyed_by(lambda key: _feature(key, schema), value)
    return option.kind.clean(meant)


def _keyed_by(spelling: Callable[[Value], str], written: Value) -> dict[str, Any]:
    keys = Mistakes.each(spelling, written.items[::2])
    check_distinct(keys, written.span)
    return dict(zip(keys, map(literal, written.items[1::2]), strict=True))


def class_label(value: Value, schema: Schema | None) -> str:
    if schema is None or not schema.classes:
        return value.text
    index = find_label(value.text, schema.classes)
    if index is None:
        cure = did_you_mean(value.text, schema.classes)
        cure = cure or f"the classes are {listing(schema.classes)}"
        raise mistake(f"`{value.text}` is not one of the classes", cure, value.span)
    return schema.classes[index]


def _numbers(value: Value, schema: Schema | None) -> str:
    """A column that is read straight from the table, so it need not be a feature."""
    if schema is None:
        return value.text
    columns = {column.name: column for column in schema.conditions}
    column = columns.get(find_name(value.text, columns) or "")
    if column is None:
        raise mistake(f"the spec reads no column `{value.text}`", "name it there", value.span)
    if column.kind != "number":
        cure = f"name a column of numbers, or write `numeric {value.span.text}`"
        raise mistake(f"`{column.name}` does not hold numbers", cure, value.span)
    return column.name


def _feature(value: Value, schema: Schema | None) -> str:
    if value.items or value.kind == "tuple":
        raise mistake("expected a column's name", "separate names with commas", value.span)
    if schema is None:
        return value.text
    columns = {column.name: column for column in schema.columns}
    name = find_name(value.text, [*columns, *filter(None, [schema.target])])
    if name is None:
        cure = did_you_mean(value.text, columns) or f"the columns are {listing(columns)}"
        raise mistake(f"there is no column `{value.text}`", cure, value.span)
    if reason := schema.left_out.get(name) if name in columns else "the target":
        raise mistake(f"`{name}` is not a feature: it is {reason}", "leave it out", value.span)
    return name
