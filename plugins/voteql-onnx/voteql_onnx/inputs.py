"""The graph's inputs, and the coded columns that a schema makes of them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from onnx import TensorProto, numpy_helper

from voteql.plugin import Part
from voteql_onnx.arithmetic import is_among
from voteql_onnx.expressions import evaluated
from voteql_onnx.graph import ML, Graph, Value
from voteql_onnx.refusal import refusal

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
        unit = self.readers[0].unit if self.readers else ""
        return f"a number{f', in {unit}' if unit else ''}; NaN is a blank"


@dataclass(frozen=True)
class Rows:
    """A table as a model reads it: a level is its index, a date its seconds, and a blank NaN."""

    X: Value
    conditions: Mapping[str, Value]
    voters: Mapping[str, Value]
    guests: Mapping[str, Rows]

    def seen_as(self, X: Value) -> Rows:
        return replace(self, X=X)


def inputs_of(schema: Part) -> list[Input]:
    readers: dict[str, list[Part]] = {name: [] for name in schema.inputs}
    for column in _readers(schema):
        readers.get(_source(column), []).append(column)
    return [Input(name, _holds(name, its), tuple(its)) for name, its in readers.items()]


def _readers(schema: Part) -> Iterator[Part]:
    yield from (*schema.features, *schema.conditions, *schema.voters)
    for expression in schema.derived:
        yield from (each.column for each in expression.instructions if each.column)
    for guest in schema.guests:
        yield from _readers(guest.schema)


def _source(column: Part) -> str:
    return str(column.fields.get("part_of") or column.name)


def _holds(name: str, readers: list[Part]) -> Holds:
    kinds = {column.format for column in readers}
    if "date" not in kinds:
        return "number" if kinds <= {"number"} else "string"
    if len(kinds) > 1:
        raise refusal(f"`{name}`, which is read both as a date and as something else,")
    return "date"


def spellings(words: Iterable[str]) -> list[str]:
    """ONNX only matches whole strings, so the usual ways of writing each word are listed."""
    forms = []
    for word in words:
        forms += [word, word.lower(), word.upper(), word.title(), word.capitalize()]
        if word.lstrip("-").isdigit():
            forms.append(f"{word}.0")
    return list(dict.fromkeys(each for it in forms for each in (it, f" {it}", f"{it} ")))


class Reader:
    """Declares the inputs, and notes the rows that VoteQL would leave unanswered."""

    def __init__(self, graph: Graph, inputs: Iterable[Input]) -> None:
        self._graph = graph
        self._cells: dict[str, Value] = {}
        self._strings: set[Value] = set()
        self.unreadable = graph.never
        self.expects_unreadable = False  # from anything but an infinite number
        for each in inputs:
            element = TensorProto.STRING if each.holds == "string" else TensorProto.DOUBLE
            self._cells[each.name] = graph.input(each.name, element, each.description)
            if each.holds == "string":
                self._strings.add(self._cells[each.name])

    def rows(self, schema: Part) -> Rows:
        graph, cells = self._graph, dict(self._cells)
        expressions = {each.name: each for each in schema.derived}

        def read(column: Part, is_voter: bool = False) -> Value:
            name = _source(column)
            if name in expressions:
                cells[name] = evaluated(expressions.pop(name), read, graph)
            if name not in cells:
                raise refusal(f"a saved member's `{name}`, which this table names otherwise,")
            return self._coded(column, cells[name], schema, is_voter)

        return Rows(
            graph.side_by_side([read(column) for column in schema.features]),
            {column.name: read(column) for column in schema.conditions},
            {column.name: read(column, is_voter=True) for column in schema.voters},
            {guest.key: self.rows(guest.schema) for guest in schema.guests},
        )

    def _coded(self, column: Part, cells: Value, schema: Part, is_voter: bool) -> Value:
        # No step that reads text is translated, and a bare number is in its column's first unit.
        if column.format == "text" or column.fields.get("part_of"):
            return self._graph.for_each_row(np.nan)
        if column.format in ("number", "date"):
            values = self._numbers(cells, column, schema)
            faulty = self._out_of_range(values, column, is_voter and bool(schema.classes))
            self.expects_unreadable |= faulty.is_possible or cells in self._strings
            faulty |= values.apply("IsInf")
        else:
            strict = is_voter or column.format == "ordinal"
            values = self._codes(cells, column, schema, _UNREADABLE if strict else _UNSEEN)
            faulty = values.apply("IsInf") if strict else self._graph.never
            self.expects_unreadable |= strict
        self.unreadable |= faulty
        return faulty.choose(np.nan, values)

    def _numbers(self, cells: Value, column: Part, schema: Part) -> Value:
        if cells in self._strings:
            is_number = cells.apply("RegexFullMatch", pattern=_NUMBER)
            digits = is_number.choose(cells, self._graph.tensor(np.array([["0"]], dtype=object)))
            words = _mapped(cells, _known(column, schema, ()), _UNREADABLE)
            cells = is_number.choose(digits.as_number(), words)
        if (missing := schema.missing_numbers.get(column.name)) is None:
            return cells
        return is_among(cells, missing).choose(np.nan, cells)

    def _out_of_range(self, values: Value, column: Part, are_chances: bool) -> Value:
        faulty = (values < 0) | (values > 1) if are_chances else self._graph.never
        low, high = column.fields.get("bare_sizes", (0.0, sys.float_info.max))
        if low > 0 or high < sys.float_info.max:  # it may have lost its `%`
            faulty |= (abs(values) > high) | ((abs(values) < low) & (abs(values) > 0))
        return faulty

    def _codes(self, cells: Value, column: Part, schema: Part, otherwise: float) -> Value:
        known = _known(column, schema, column.levels)
        known = {text: otherwise if code == _UNSEEN else code for text, code in known.items()}
        if cells in self._strings:
            return _mapped(cells, known, otherwise)
        numbers = {number: known[text] for text in known if (number := _number(text)) == number}
        return cells.is_blank().choose(np.nan, _mapped(cells, numbers, otherwise))


def _known(column: Part, schema: Part, levels: Iterable[str]) -> dict[str, float]:
    read: Callable[[str], float] = column.read
    known = {text: float(read(text)) for text in spellings([*levels, *_BLANKS])}
    return known | dict.fromkeys(spellings(dict(schema.missing).get(column.name, ())), np.nan)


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
