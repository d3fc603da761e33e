"""The graph's inputs, and the coded columns that a schema makes of them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from onnx import TensorProto, numpy_helper

from voteql.plugin import Array, Part
from voteql_onnx.arithmetic import is_among
from voteql_onnx.expressions import evaluated, inexact_columns
from voteql_onnx.graph import ML, Graph, Value
from voteql_onnx.refusal import refusal
from voteql_onnx.rows import Rows

Holds = Literal["number", "date", "string"]

_UNSEEN, _UNREADABLE = -1.0, np.inf
_BLANKS = ("", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "NaN", "NaT", "null", "\\N")
_NUMBER = r" *[+-]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30}) *"


@dataclass(frozen=True)
class Input:
    name: str
    holds: Holds
    readers: tuple[Part, ...]  # the columns that are made of it

    @property
    def description(self) -> str:
        if self.holds == "string":
            return "a category; an empty string is a blank"
        if self.holds == "date":
            return "a date, as seconds since 1970 in UTC; NaN is a blank"
        if any(map(_is_per_cent, self.readers)):
            return "a fraction, such as 0.07 for 7%; NaN is a blank"
        unit = self.readers[0].unit if self.readers else ""
        return f"a number{f', in {unit}' if unit else ''}; NaN is a blank"


def inputs_of(schema: Part) -> list[Input]:
    readers: dict[str, list[Part]] = {name: [] for name in schema.inputs}
    for name, column in _readers(schema):
        if name in readers:
            readers[name].append(column)
    return [Input(name, _holds(name, its), tuple(its)) for name, its in readers.items()]


def _readers(schema: Part) -> Iterator[tuple[str, Part]]:
    """Each column, after the name of the one that it is made of."""
    operands = (it.column for each in schema.derived for it in each.instructions if it.column)
    for column in (*schema.features, *schema.conditions, *schema.voters, *operands):
        yield _source(column), column
    for guest in schema.guests:
        for name, column in _readers(guest.schema):
            if name in guest.schema.inputs:
                yield schema.guest_inputs[name], column


def _source(column: Part) -> str:
    return str(column.fields.get("part_of") or column.name)


def _holds(name: str, readers: list[Part]) -> Holds:
    kinds = {column.format for column in readers}
    if "date" not in kinds:
        return "number" if kinds <= {"number"} else "string"
    if len(kinds) > 1:
        raise refusal(f"`{name}`, which is read both as a date and as something else,")
    return "date"


def _spellings(words: Iterable[str]) -> list[str]:
    """ONNX only matches whole strings, so the usual ways of writing each word are listed."""
    forms = []
    for word in words:
        forms += [word, word.lower(), word.upper(), word.title(), word.capitalize()]
        if word.lstrip("-").isdigit():
            forms.append(f"{word}.0")
    return list(dict.fromkeys(each for it in forms for each in (it, f" {it}", f"{it} ")))


@dataclass(frozen=True)
class _Cells:
    """A column before it is coded."""

    value: Value
    are_strings: bool = False

    def without(self, words: Iterable[str], numbers: Array) -> _Cells:
        if not self.are_strings:
            return _Cells(is_among(self.value, numbers).choose(np.nan, self.value))
        listed = _mapped(self.value, dict.fromkeys(_spellings(words), 1.0), 0.0) > 0
        return replace(self, value=listed.choose(self.value.graph.string(""), self.value))

    def numbers(self, column: Part) -> Value:
        if not self.are_strings:
            return self.value
        is_number = self.value.apply("RegexFullMatch", pattern=_NUMBER)
        digits = is_number.choose(self.value, self.value.graph.string("0"))
        words = {text: float(column.read(text)) for text in _spellings(_BLANKS)}
        return is_number.choose(digits.as_number(), _mapped(self.value, words, _UNREADABLE))

    def codes(self, column: Part, otherwise: float) -> Value:
        read = {text: float(column.read(text)) for text in _spellings([*column.levels, *_BLANKS])}
        known = {text: code for text, code in read.items() if code != _UNSEEN}
        if self.are_strings:
            return _mapped(self.value, known, otherwise)
        numbers = {number: known[text] for text in known if (number := _number(text)) == number}
        return self.value.is_blank().choose(np.nan, _mapped(self.value, numbers, otherwise))


class Reader:
    """Declares the inputs, and notes the rows that VoteQL would leave unanswered."""

    def __init__(self, graph: Graph, inputs: Iterable[Input], schema: Part) -> None:
        self._graph = graph
        self.unreadable = graph.never
        self.expects_unreadable = False  # from anything but an infinite number
        given = {}
        for each in inputs:
            are_strings = each.holds == "string"
            element = TensorProto.STRING if are_strings else TensorProto.DOUBLE
            given[each.name] = _Cells(
                graph.input(each.name, element, each.description), are_strings
            )
        self.rows = self._rows(schema, given.__getitem__)

    def _rows(self, schema: Part, given: Callable[[str], _Cells]) -> Rows:
        derived, missing = {each.name: each for each in schema.derived}, dict(schema.missing)

        @cache
        def cells(name: str) -> _Cells:
            its = (
                _Cells(evaluated(derived[name], read, self._graph))
                if name in derived
                else given(name)
            )
            return (
                its.without(missing[name], schema.missing_numbers[name]) if name in missing else its
            )

        def read(column: Part, is_vote: bool = False) -> Value:
            return self._coded(column, cells(_source(column)), is_vote)

        def for_guest(name: str) -> _Cells:
            """This spec's `missing` is not a saved member's."""
            own = schema.guest_inputs[name]
            return cells(own) if own in derived else given(own)

        inexact = inexact_columns(schema.derived)
        return Rows(
            self._graph.side_by_side([read(column) for column in schema.features]),
            {at for at, column in enumerate(schema.features) if column.name in inexact},
            {column.name: read(column) for column in schema.conditions},
            {column.name: read(column, bool(schema.classes)) for column in schema.voters},
            {guest.key: self._rows(guest.schema, for_guest) for guest in schema.guests},
        )

    def _coded(self, column: Part, cells: _Cells, is_vote: bool) -> Value:
        """A vote is a class, or a probability."""
        # No step that reads text is translated, and a bare number is in its column's first unit.
        if column.format == "text" or column.fields.get("part_of"):
            return self._graph.for_each_row(np.nan)
        if column.format == "category" and not is_vote:
            return cells.codes(column, _UNSEEN)
        if column.format in ("category", "ordinal"):
            values, outside = cells.codes(column, _UNREADABLE), self._graph.never
        else:
            values = cells.numbers(column)
            outside = (values < 0) | (values > 1) if is_vote else self._graph.never
            if _is_per_cent(column):  # one so large has lost its `%`
                outside |= abs(values) > column.bare_sizes[1]
        self.expects_unreadable |= outside.is_possible or cells.are_strings
        self.unreadable |= (faulty := outside | values.apply("IsInf"))
        return faulty.choose(np.nan, values)


def _is_per_cent(column: Part) -> bool:
    return column.format == "number" and column.bare_sizes[1] < sys.float_info.max


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _mapped(cells: Value, known: dict[str, float] | dict[float, float], otherwise: float) -> Value:
    keys = list(known)
    array = np.array(keys, dtype=object if keys and isinstance(keys[0], str) else float)
    return cells.apply(
        "LabelEncoder",
        domain=ML,
        keys_tensor=numpy_helper.from_array(array),
        values_tensor=numpy_helper.from_array(np.array(list(known.values()), dtype=float)),
        default_tensor=numpy_helper.from_array(np.array([otherwise])),
    )
