"""The syntax tree: what was written, and where. Nodes are equal only to themselves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from voteql.errors import Span


@dataclass(frozen=True, eq=False)
class Value:
    """A scalar has `text`, unquoted. A map's `items` alternate keys and values."""

    kind: Literal["number", "word", "string", "tuple", "map", "sweep", "range"]
    span: Span
    text: str = ""
    items: tuple[Value, ...] = ()


@dataclass(frozen=True, eq=False)
class Argument:
    key: Value | None
    value: Value

    @property
    def span(self) -> Span:
        return (self.key or self.value).span.to(self.value.span)


@dataclass(frozen=True, eq=False)
class Name:
    """`name` or `name[options]`: a learner, a step, or a named model."""

    name: Value
    options: tuple[Argument, ...]
    span: Span

    def with_option(self, name: str, written: str) -> str:
        """Its text, with `written` in place of any option called `name`."""
        spans = [each.span for each in self.options if (each.key or each.value).text != name]
        return f"{self.name.text}[{', '.join([*(span.text for span in spans), written])}]"


@dataclass(frozen=True, eq=False)
class Test:
    """A condition: `and`, `or` and `not` have parts; the others, a column and values."""

    operator: str
    span: Span
    column: Value | None = None
    values: tuple[Value, ...] = ()
    parts: tuple[Test, ...] = ()


@dataclass(frozen=True, eq=False)
class Branch:
    test: Test | None  # None for `else`
    model: Model
    span: Span


@dataclass(frozen=True, eq=False)
class Call:
    name: Value
    members: tuple[Model, ...]
    branches: tuple[Branch, ...]
    meta: Model | None
    options: tuple[Argument, ...]
    span: Span


@dataclass(frozen=True, eq=False)
class Pipe:
    steps: tuple[Model, ...]
    model: Model
    span: Span


@dataclass(frozen=True, eq=False)
class Group:
    model: Model
    span: Span


@dataclass(frozen=True, eq=False)
class Clause:
    keyword: str
    values: tuple[Value, ...]
    span: Span


@dataclass(frozen=True, eq=False)
class Claused:
    model: Model
    clauses: tuple[Clause, ...]
    fallback: Model | None
    span: Span


Model = Name | Call | Pipe | Group | Claused


@dataclass(frozen=True, eq=False)
class Operation:
    """A part of an expression. Among its operands, a word or string is a column or a label."""

    operator: str
    operands: tuple[Operation | Value, ...]
    span: Span
    function: Value | None = None  # the name, in a call


@dataclass(frozen=True, eq=False)
class Setting:
    keyword: str
    values: tuple[Value, ...]
    span: Span
    options: tuple[Argument, ...] = ()
    columns: tuple[Value, ...] = ()  # where the values are about some columns
    expression: Operation | Value | None = None


@dataclass(frozen=True, eq=False)
class Statement:
    name: Value | None
    model: Model
    reported: bool


@dataclass(frozen=True, eq=False)
class Spec:
    settings: tuple[Setting, ...]
    statements: tuple[Statement, ...]
    span: Span

    def walk(self) -> Iterator[Model | Test]:
        for statement in self.statements:
            yield from walk(statement.model)


def walk(model: Model) -> Iterator[Model | Test]:
    """Every model and condition in `model`, in the order written."""
    pending: list[Model | Test | None] = [model]
    while pending:
        if part := pending.pop():
            yield part
            pending += reversed(_parts(part))


def _parts(whole: Model | Test) -> list[Model | Test | None]:
    match whole:
        case Call():
            branches = [part for each in whole.branches for part in (each.test, each.model)]
            return [*whole.members, *branches, whole.meta]
        case Pipe():
            return [*whole.steps, whole.model]
        case Group():
            return [whole.model]
        case Claused():
            return [whole.model, whole.fallback]
        case Test():
            return [*whole.parts]
    return []
