"""The expressions of `derive`, and the conditions of `route`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce

import numpy as np

from voteql.plugin import Part
from voteql_onnx.arithmetic import is_among, log, log1p, looked_up, maximum, minimum
from voteql_onnx.graph import Graph, Value
from voteql_onnx.refusal import refusal

_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # of the years 1 to 9999
_COUNTS = 4_096

_COMPARISONS: dict[str, Callable[..., Value]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": Value.equals,
    "!=": lambda a, b: ~a.equals(b),
}
_UNARY: dict[str, Callable[[Value], Value]] = {
    "log": lambda a: _exact_for_counts(np.log, a, log(a)),
    "log1p": lambda a: _exact_for_counts(np.log1p, a, log1p(a)),
    "sqrt": lambda a: a.apply("Sqrt"),
    "abs": abs,
    "negative": operator.neg,
    "not": lambda a: 1 - a,
    "missing": lambda a: a.is_blank().as_number(),
}
_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": minimum,
    "max": maximum,
    "and": lambda a, b: (a.equals(0) | b.equals(0)).choose(0, a * b),
    "or": lambda a, b: (a.equals(1) | b.equals(1)).choose(1, a + b),
}


def evaluated(expression: Part, read: Callable[[Part], Value], graph: Graph) -> Value:
    """A step with no finite result gives a blank, and so does a comparison with one."""
    stack: list[Value] = []
    for each in expression.instructions:
        if each.column:
            value = read(each.column)
        elif each.operator == "constant":
            value = graph.value(each.values[0])
        elif each.operator == "in":
            cells = stack.pop()
            value = cells.is_blank().choose(np.nan, is_among(cells, each.values).as_number())
        elif each.operator in _UNARY:
            value = _UNARY[each.operator](stack.pop())
        elif each.operator in _BINARY:
            value = _BINARY[each.operator](stack.pop(-2), stack.pop())
        elif each.operator in _COMPARISONS:
            a, b = stack.pop(-2), stack.pop()
            outcome = _COMPARISONS[each.operator](a, b).as_number()
            value = (a.is_blank() | b.is_blank()).choose(np.nan, outcome)
        else:
            raise refusal(f"`{each.operator}`, in the derived column `{expression.name}`,")
        stack.append(value.apply("IsInf").choose(np.nan, value))
    result = graph.for_each_row(stack.pop())
    if expression.kind != "date":
        return result
    real = (result >= _FIRST_SECOND) & (result <= _LAST_SECOND)
    return real.choose((result * 1e6).apply("Round") / 1e6, np.nan)


def _exact_for_counts(function: np.ufunc, x: Value, computed: Value) -> Value:
    """A tree's cut between log 2 and log 8 is log 4, so the last digit of that picks its side."""
    is_count = (x >= 1) & (x <= _COUNTS) & x.equals(x // 1)
    table = function(np.arange(1.0, _COUNTS + 1))
    return is_count.choose(looked_up(table, is_count.choose(x - 1, 0)), computed)


def inexact_columns(expressions: Iterable[Part]) -> set[str]:
    """Those with a logarithm in them, whose last digit depends on the runtime."""
    names: set[str] = set()
    for expression in expressions:
        for each in expression.instructions:
            if each.operator in ("log", "log1p") or (each.column and each.column.name in names):
                names.add(expression.name)
    return names


def holds(condition: Part, columns: Mapping[str, Value]) -> Value:
    return _truth(condition, columns).equals(1)


def _truth(condition: Part, columns: Mapping[str, Value]) -> Value:
    """1, 0, or a half where a blank leaves it unknown."""
    if parts := [_truth(part, columns) for part in condition.parts]:
        if condition.operator == "not":
            return 1 - parts[0]
        return reduce(minimum if condition.operator == "and" else maximum, parts)
    cells = columns[condition.column]
    if condition.operator == "missing":
        return cells.is_blank().as_number()
    if condition.operator == "in":
        matches = is_among(cells, condition.values)
    else:
        matches = _COMPARISONS[condition.operator](cells, condition.values[0])
    return cells.is_blank().choose(0.5, matches.as_number())
