"""The conditions of a route, checked against the columns' types."""

from __future__ import annotations

from collections.abc import Sequence

from voteql import limits
from voteql.core.condition import COMPARISONS, Condition
from voteql.data.cells.dates import parse_date
from voteql.data.declared.literals import A_DATE, coded
from voteql.data.roles import Term
from voteql.data.schema import find_name
from voteql.errors import mistake
from voteql.kinds.common.context import Context
from voteql.language.parser import too_deep
from voteql.language.syntax import Branch, Test, Value
from voteql.language.values import literal
from voteql.mistakes import Mistakes


def compile_branches(branches: Sequence[Branch], context: Context) -> tuple[Condition, ...]:
    seen: set[Condition | str] = set()

    def compiled(test: Test) -> Condition:
        condition = _compile(test, context)
        meaning = test.span.text if context.schema is None else condition
        if meaning in seen:
            cure = "an earlier `when` is the same; change one of them"
            raise mistake("no row can reach this condition", cure, test.span)
        seen.add(meaning)
        return condition

    return tuple(Mistakes.each(compiled, [branch.test for branch in branches if branch.test]))


def _compile(test: Test, context: Context, depth: int = 1) -> Condition:
    if depth > limits.NESTING_DEPTH:
        raise too_deep(test.span)
    if test.column is None:
        parts = Mistakes.each(lambda part: _compile(part, context, depth + 1), test.parts)
        return Condition(test.operator, parts=tuple(parts))
    Mistakes.each(literal, test.values)
    schema, ordinal = context.schema, find_name(test.column.text, context.ordinals)
    if test.operator in COMPARISONS and not ordinal and not _has_order(bound := test.values[0]):
        message = f"`{test.operator}` needs a number or a date, and `{bound.span.text}` is neither"
        raise mistake(message, f"write a number without quotes, or {A_DATE}", bound.span)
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
            "compare it with `=`, `!=` or `in`, or give their order with `ordinal`",
            test.span,
        )
    values = Mistakes.each(
        lambda value: coded(Term(value.kind, value.text, value.span), column), test.values
    )
    return Condition(test.operator, name, tuple(values))


def _has_order(value: Value) -> bool:
    return value.kind == "number" or (value.kind == "string" and parse_date(value.text) is not None)
