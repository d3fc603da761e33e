"""From an expression as written to one that can be computed, checked against the columns' types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from voteql.core.condition import COMPARISONS
from voteql.data.cells.dates import parse_date
from voteql.data.cells.labels import LabelIndex, find_label, is_gap, word_key
from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.date import DateColumn
from voteql.data.columns.kinds import are_codes, kind_of
from voteql.data.columns.number import NumberColumn, measure_column
from voteql.data.columns.ordinal import OrdinalColumn
from voteql.data.declared.literals import A_DATE, coded
from voteql.data.declared.mentions import in_spec, missing_column
from voteql.data.expressions.expression import Expression, Instruction, OperandColumn, ValueKind
from voteql.data.roles import Mention, Roles, Term
from voteql.data.schema import find_name
from voteql.data.table import Table
from voteql.errors import Span, VoteQLError, mistake
from voteql.mistakes import Mistakes

_SECONDS_A_DAY = Instruction("constant", (86_400,))
_ARTICLED = {"number": "a number", "date": "a date", "condition": "a condition"}


@dataclass(frozen=True)
class _Typed:
    kind: ValueKind
    instructions: tuple[Instruction, ...]
    span: Span


# A name or number stays a `Term` until its operator shows whether it is a column or a label.
_Operand = _Typed | Term


@dataclass(frozen=True)
class ExpressionCompiler:
    table: Table
    roles: Roles
    derived: Mapping[str, ValueKind]  # the derived columns that may be read

    def compile(self, name: str, terms: Sequence[Term], condition: bool = False) -> Expression:
        stack: list[_Operand] = []
        for term in terms:
            if term.operands:
                stack[-term.operands :] = [self._applied(term, stack[-term.operands :])]
            else:
                stack.append(term)
        whole = self._condition(stack[0]) if condition else self._value(stack[0])
        return Expression(name, whole.kind, whole.instructions)

    def _applied(self, term: Term, operands: list[_Operand]) -> _Operand:
        operator = term.text
        if operator == "()":
            return replace(operands[0], span=term.span)
        if operator in (*COMPARISONS, "=", "!=", "in"):
            return self._comparison(term, operands[0], operands[1:])
        if operator == "missing":
            column = self._column(operands[0])
            if isinstance(column, CategoryColumn):
                return _joined(term, "condition", [_labels(column, [], term.span)])
            return _joined(term, "condition", [self._value(operands[0])])
        if operator in ("and", "or", "not"):
            return _joined(term, "condition", Mistakes.each(self._condition, operands))
        values = Mistakes.each(self._value, operands)
        if any(each.kind == "date" for each in values):
            return _with_dates(term, values)
        return _joined(term, "number", values)

    def _comparison(self, term: Term, left: _Operand, others: list[_Operand]) -> _Typed:
        written = [each for each in others if isinstance(each, Term)]
        names_column = bool(written) and term.text != "in" and self._name(written[0]) is not None
        by_label = bool(written) and term.text not in COMPARISONS
        column = self._column(left, as_labels=by_label and not names_column)
        if isinstance(column, CategoryColumn) and by_label:
            if names_column and find_label(written[0].text, column.levels) is None:
                message = (
                    f"`{column.name}` holds categories, which cannot be compared with a column"
                )
                raise mistake(message, "compare it with one of its values", written[0].span)
            first = _labels(column, written, left.span)
            column = first.instructions[0].column
        else:
            first = self._value(left)
        if isinstance(column, CategoryColumn | OrdinalColumn) and names_column:
            names_column = find_label(written[0].text, column.levels) is None
        if names_column or not written:
            second = self._value(others[0])
            if (first.kind == "date") != (second.kind == "date"):
                message = f"`{term.text}` cannot compare a date with a number"
                raise mistake(message, f"use {A_DATE}, or subtract two dates", term.span)
            return _joined(term, "condition", [first, second])
        if column is None:
            column = (DateColumn if first.kind == "date" else NumberColumn)(left.span.text)
        if column.kind == "number" and term.text != "in" and _is_name(written[0]):
            raise self._no_column(written[0])
        codes = tuple(Mistakes.each(lambda value: coded(value, column), written))
        if term.text == "in":
            return _Typed("condition", (*first.instructions, Instruction("in", codes)), term.span)
        return _joined(term, "condition", [first, _constant(first.kind, codes[0], term.span)])

    def _condition(self, operand: _Operand) -> _Typed:
        if (value := self._value(operand)).kind != "condition":
            message = f"a condition is needed, and `{value.span.text}` is {_ARTICLED[value.kind]}"
            raise mistake(message, "compare it with something, as in `price > 0`", value.span)
        return value

    def _value(self, operand: _Operand) -> _Typed:
        if isinstance(operand, _Typed):
            return operand
        if operand.kind == "number":
            return _constant("number", float(operand.text), operand.span)
        column = self._column(operand)
        if column is None:
            if operand.kind == "string" and (seconds := parse_date(operand.text)) is not None:
                return _constant("date", seconds, operand.span)
            raise self._no_column(operand)
        if isinstance(column, CategoryColumn):
            return _flag(column, operand.span)
        kind = self.derived.get(column.name, "date" if column.kind == "date" else "number")
        return _Typed(kind, (Instruction("column", column=column),), operand.span)

    def _name(self, operand: _Operand) -> str | None:
        if isinstance(operand, _Typed) or operand.kind == "number":
            return None
        return find_name(operand.text, (*self.table.names, *self.derived))

    def _column(self, operand: _Operand, as_labels: bool = False) -> OperandColumn | None:
        """Numbers that are a category to the models are still numbers in arithmetic."""
        if (name := self._name(operand)) is None:
            return None
        if name in self.derived:
            return DateColumn(name) if self.derived[name] == "date" else NumberColumn(name)
        table, roles, mention = self.table, self.roles, Mention(name)
        if mention in roles.ordinal:
            return OrdinalColumn.learn(table, name, roles)
        if mention in roles.numeric:
            return measure_column(table, name, roles)
        kind = "date" if mention in roles.date else kind_of(table, name)
        if kind == "category" or (as_labels and self._is_coded(name, kind)):
            return table.remember(
                (name, "levels"), lambda: CategoryColumn.learn(table, name, roles)
            )
        return (DateColumn.learn if kind == "date" else measure_column)(table, name, roles)

    def _is_coded(self, name: str, kind: str) -> bool:
        declared = Mention(name) in self.roles.categorical
        return declared or (kind == "number" and are_codes(self.table, name))

    def _no_column(self, term: Term) -> VoteQLError:
        names = (*self.table.names, *self.derived)
        diagnostic = missing_column(Mention(term.text, term.span), self.table, names)
        if find_name(term.text, (each.name.text for each in self.roles.derived)):
            return VoteQLError(replace(diagnostic, help="derive it on an earlier line"))
        first, minus, _ = term.text.partition("-")
        if term.kind == "word" and minus and find_name(first, names):
            cure = f"a name may hold `-`; to subtract, write `{term.text.replace('-', ' - ')}`"
            return VoteQLError(replace(diagnostic, help=cure))
        return VoteQLError(diagnostic)


def _is_name(term: Term) -> bool:
    return term.kind == "word" and not is_gap(term.text)


def _joined(term: Term, kind: ValueKind, operands: Sequence[_Typed]) -> _Typed:
    """An operator of more than two operands, such as `min`, takes them one after another."""
    (first, *rest), operator = operands, Instruction(term.text)
    after = [step for each in rest for step in (*each.instructions, operator)] or [operator]
    return _Typed(kind, (*first.instructions, *after), term.span)


def _constant(kind: ValueKind, value: float, span: Span) -> _Typed:
    return _Typed(kind, (Instruction("constant", (value,)),), span)


def _with_dates(term: Term, values: list[_Typed]) -> _Typed:
    """Dates are held in seconds, and their differences in days."""
    dates = [each.kind == "date" for each in values]
    if all(dates) and term.text in ("min", "max"):
        return _joined(term, "date", values)
    if all(dates) and term.text == "-":
        return _scaled(_joined(term, "number", values), "/")
    if not all(dates) and (term.text == "+" or (term.text == "-" and dates[0])):
        return _joined(
            term, "date", [it if it.kind == "date" else _scaled(it, "*") for it in values]
        )
    raise mistake(
        f"`{term.span.text}` cannot be computed: `{values[dates.index(True)].span.text}` is a date",
        "subtract two dates to get days, or add days to a date",
        term.span,
    )


def _scaled(value: _Typed, operator: str) -> _Typed:
    return replace(value, instructions=(*value.instructions, _SECONDS_A_DAY, Instruction(operator)))


def _labels(column: CategoryColumn, written: Sequence[Term], span: Span) -> _Typed:
    """The column with only the levels that could be taken for these: it may hold private text."""
    Mistakes.each(lambda value: coded(value, column), written)
    keys = {word_key(value.text) for value in written}
    alike = LabelIndex([value.text for value in written])
    found = {find_label(value.text, column.levels) for value in written}
    levels = tuple(
        level
        for at, level in enumerate(column.levels)
        if at in found or word_key(level) in keys or alike.find(level) is not None
    )
    kept = CategoryColumn(column.name, levels=levels)
    return _Typed("number", (Instruction("column", column=kept),), span)


def _flag(column: CategoryColumn, span: Span) -> _Typed:
    """A column of true and false is a condition. No other category is a value."""
    if not set(map(word_key, column.levels)) <= {"true", "false"}:
        name, example = in_spec(column.name), in_spec(column.levels[0][:40])
        raise mistake(
            f"`{column.name}` holds categories, and a number or a date is needed",
            f"compare it, as in `({name} = {example})`, or name it in `ordinal` or `numeric`",
            span,
        )
    flag = Instruction("column", column=OrdinalColumn(column.name, levels=("false", "true")))
    return _Typed("condition", (flag, Instruction("in", (2,))), span)
