"""The settings `derive` and `where`, checked as far as they can be without the table."""

from __future__ import annotations

import re
from collections.abc import Iterator

from voteql import limits
from voteql.core.condition import COMPARISONS
from voteql.data.declared.mentions import target_in_derive
from voteql.data.roles import Formula, Mention, Roles, Term
from voteql.data.schema import find_name
from voteql.errors import Diagnostic, OverLimit, VoteQLError, mistake
from voteql.language.parser import one_line
from voteql.language.syntax import Operation, Setting, Value
from voteql.language.values import check_word, literal
from voteql.mistakes import Mistakes

_OF_ONE = ("log", "log1p", "sqrt", "abs")
_OF_SEVERAL = ("min", "max")
FUNCTIONS = (*_OF_ONE, *_OF_SEVERAL)
_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d{4}")
_TESTS = (*COMPARISONS, "=", "!=", "in")


def read_formula(setting: Setting, roles: Roles) -> Formula:
    """`roles` holds the settings above this one."""
    expression = setting.expression
    assert expression is not None
    parts = list(_operands_first(expression))
    if len(parts) > limits.EXPRESSION_TERMS:
        limit = f"the limit of {limits.EXPRESSION_TERMS:,} names, numbers and operators"
        message, cure = f"this expression is over {limit}", "derive some of its parts first"
        raise mistake(message, cure, parts[limits.EXPRESSION_TERMS].span)
    terms = tuple(Mistakes.each(_term, parts))
    if not setting.values:
        return Formula(Mention(one_line(expression.span.text), expression.span), terms)
    name = Mention(setting.values[0].text, setting.values[0].span)
    if not name.text.strip():
        raise mistake("a derived column needs a name", "write `derive NAME = …`", name.span)
    if len(roles.derived) == limits.DERIVED_COLUMNS:
        message = f"the spec derives more than the limit of {limits.DERIVED_COLUMNS:,} columns"
        raise OverLimit(Diagnostic(message, "derive fewer", name.span))
    if find_name(name.text, (each.name.text for each in roles.derived)):
        raise mistake(f"`{name.text}` is derived twice", "give one another name", name.span)
    return Formula(name, terms)


def check_no_target(setting: Setting, target: Mention) -> None:
    """A name after `=` or `in` may be a label, which only the table can tell."""
    assert setting.expression is not None
    parts = list(_operands_first(setting.expression))
    tests = (it for it in parts if isinstance(it, Operation) and it.operator in _TESTS)
    labels = {label for test in tests for label in test.operands[1:]}
    for value in (part for part in parts if isinstance(part, Value) and part not in labels):
        if value.kind != "number" and value.text == target.text:
            raise VoteQLError(target_in_derive(target.text, value.span))


def _operands_first(whole: Operation | Value) -> Iterator[Operation | Value]:
    """Without recursion, since a long sum is as deep as it is long."""
    pending, order = [whole], []
    while pending:
        order.append(part := pending.pop())
        pending += part.operands if isinstance(part, Operation) else ()
    return reversed(order)


def _term(part: Operation | Value) -> Term:
    if isinstance(part, Value):
        literal(part)
        return Term(part.kind, part.text, part.span)
    count = len(part.operands)
    if _DATE.fullmatch(part.span.source.text, part.span.start, part.span.end):
        raise mistake("a date needs quotes", 'write it like "2024-01-31"', part.span)
    if part.function:
        name = check_word(part.function, "function", FUNCTIONS)
        if not (count == 1 if name in _OF_ONE else count > 1):
            wanted = "one value" if name in _OF_ONE else "two or more values of the same row"
            example = "x" if name in _OF_ONE else "x, 0"
            message = f"`{name}` takes {wanted}, and has {count}"
            raise mistake(message, f"write it like `{name}({example})`", part.span)
    return Term("operator", part.operator, part.span, count)
