"""The conditions of a route, checked against the columns' types."""

from __future__ import annotations

from collections.abc import Sequence

from voteql import limits
from voteql.core.condition import COMPARISONS, Condition
from voteql.data.cells.dates import parse_date
from voteql.data.cells.labels import find_label, is_blank
from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.column import Column
from voteql.data.schema import Schema, find_name
from voteql.errors import did_you_mean, listing, mistake
from voteql.language.parser import too_deep
from voteql.language.syntax import Branch, Test, Value
from voteql.language.values import literal
from voteql.mistakes import Mistakes

_DATE = 'a date in quotes, like "2024-01-31"'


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
    if test.operator in COMPARISONS and not _has_order(bound := test.values[0]):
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
    if column.kind in ("category", "text") and test.operator in COMPARISONS:
        held = "text" if column.kind == "text" else "categories"
        raise mistake(
            f"`{test.operator}` needs numbers or dates, and `{name}` holds {held}",
            "compare it with `=`, `!=` or `in`",
            test.span,
        )
    values = Mistakes.each(lambda value: _coded(value, column), test.values)
    return Condition(test.operator, name, tuple(values))


def _has_order(value: Value) -> bool:
    return value.kind == "number" or (value.kind == "string" and parse_date(value.text) is not None)


def _coded(value: Value, column: Column) -> float:
    coded: float | None
    if isinstance(column, CategoryColumn):
        coded = find_label(value.text, column.levels)
        problem = f"`{column.name}` is never `{value.text}`"
        cure = did_you_mean(value.text, column.levels) or f"it holds {listing(column.levels)}"
    elif column.kind == "text":
        coded = None if is_blank(value.text) else column.read(value.text)
        problem, cure = f"`{value.span.text}` is a blank in `{column.name}`", "write `is missing`"
    elif column.kind == "date":
        coded = parse_date(value.text) if value.kind == "string" or value.text.isdigit() else None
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
