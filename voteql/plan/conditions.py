"""The conditions of a route: checked against the columns' types, and tested on rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from voteql import limits
from voteql.core.votes import Array
from voteql.data.cells.dates import parse_date
from voteql.data.cells.labels import find_label
from voteql.data.schema import Column, Schema, find_name
from voteql.errors import did_you_mean, listing, mistake
from voteql.language.parser import too_deep
from voteql.language.syntax import Branch, Test, Value
from voteql.mistakes import Mistakes
from voteql.plan.signature import literal

_DATE = 'a date in quotes, like "2024-01-31"'
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


@dataclass(frozen=True)
class Condition:
    operator: str
    column: str = ""
    values: tuple[float, ...] = ()  # coded as the column is
    parts: tuple[Condition, ...] = ()

    def walk(self) -> Iterator[Condition]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def holds(self, columns: Mapping[str, Array]) -> Array:
        truth: Array = self._truth(columns) == 1
        return truth

    def _truth(self, columns: Mapping[str, Array]) -> Array:
        """1, 0, or a half where a blank leaves it unknown, as in SQL."""
        if self.parts:
            parts = np.array([part._truth(columns) for part in self.parts])
            if self.operator == "not":
                return np.asarray(1 - parts[0])
            return np.asarray(parts.min(axis=0) if self.operator == "and" else parts.max(axis=0))
        cells = columns[self.column]
        if self.operator == "missing":
            return np.asarray(np.isnan(cells), dtype=float)
        if self.operator in _COMPARISONS:
            matches = _COMPARISONS[self.operator](cells, self.values[0])
        else:
            matches = np.isin(cells, self.values, invert=self.operator == "!=")
        return np.where(np.isnan(cells), 0.5, matches)


def compile_branches(branches: Sequence[Branch], schema: Schema | None) -> tuple[Condition, ...]:
    seen: set[Condition | str] = set()

    def compiled(test: Test) -> Condition:
        condition = _compile(test, schema)
        meaning = test.span.text if schema is None else condition
        if meaning in seen:
            cure = "an earlier `when` is the same; change one of them"
            raise mistake("no row can reach this condition", cure, test.span)
        seen.add(meaning)
        return condition

    return tuple(Mistakes.each(compiled, [branch.test for branch in branches if branch.test]))


def _compile(test: Test, schema: Schema | None, depth: int = 1) -> Condition:
    if depth > limits.NESTING_DEPTH:
        raise too_deep(test.span)
    if test.column is None:
        parts = Mistakes.each(lambda part: _compile(part, schema, depth + 1), test.parts)
        return Condition(test.operator, parts=tuple(parts))
    Mistakes.each(literal, test.values)
    if test.operator in _COMPARISONS and not _has_order(bound := test.values[0]):
        message = f"`{test.operator}` needs a number or a date, and `{bound.span.text}` is neither"
        raise mistake(message, f"write a number without quotes, or {_DATE}", bound.span)
    if schema is None:
        return Condition(test.operator, test.column.text)
    columns = {column.name: column for column in schema.conditions}
    name = find_name(test.column.text, columns)
    if name is None:
        cure = "a condition reads one of the table's columns"
        raise mistake(f"there is no column `{test.column.text}`", cure, test.column.span)
    column = columns[name]
    if column.kind == "category" and test.operator in _COMPARISONS:
        raise mistake(
            f"`{test.operator}` needs numbers or dates, and `{name}` holds categories",
            "compare it with `=`, `!=` or `in`",
            test.span,
        )
    values = Mistakes.each(lambda value: _coded(value, column), test.values)
    return Condition(test.operator, name, tuple(values))


def _has_order(value: Value) -> bool:
    return value.kind == "number" or (value.kind == "string" and parse_date(value.text) is not None)


def _coded(value: Value, column: Column) -> float:
    coded: float | None
    if column.kind == "category":
        coded = find_label(value.text, column.levels)
        problem = f"`{column.name}` is never `{value.text}`"
        cure = did_you_mean(value.text, column.levels) or f"it holds {listing(column.levels)}"
    elif column.kind == "date":
        coded = parse_date(value.text) if value.kind == "string" else None
        problem = f"`{column.name}` holds dates, and `{value.text}` is not one"
        cure = f"write {_DATE}"
    else:
        coded = float(value.text) if value.kind == "number" else None
        problem = f"`{column.name}` holds numbers, and `{value.span.text}` is not one"
        cure = "write a number without quotes, or `is missing`"
    if coded is None:
        if value.text.lower() in ("", "missing", "null", "none", "na", "nan"):
            cure = "to test for a blank, write `is missing`"
        raise mistake(problem, cure, value.span)
    return float(coded)
