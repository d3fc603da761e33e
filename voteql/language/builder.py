"""Builds the syntax tree as the parser reduces each rule of the grammar."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from lark import Token, Transformer, v_args

from voteql.errors import Span, mistake
from voteql.language.syntax import (
    Argument,
    Branch,
    Call,
    Clause,
    Claused,
    Group,
    Model,
    Name,
    Operation,
    Pipe,
    Setting,
    Statement,
    Test,
    Value,
)

_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|["'\\nrt])""")


class Word(Token):
    """A token that knows its place in the spec."""

    span: Span


def _cover(first: Any, last: Any) -> Span:
    span: Span = first.span.to(last.span)
    return span


def _only(kind: type, parts: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(part for part in parts if isinstance(part, kind))


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    if code[0] == "u":
        return chr(int(code[1:], 16)).encode(errors="replace").decode()
    return {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)


def _scalar(token: Word | Value) -> Value:
    if isinstance(token, Value):
        return token
    if token.type == "STRING":
        return Value("string", token.span, _ESCAPE.sub(_unescape, token[1:-1]))
    return Value("number" if token.type == "NUMBER" else "word", token.span, str(token))


def _negated(test: Test, span: Span) -> Test:
    return test.parts[0] if test.operator == "not" else Test("not", span, parts=(test,))


def _check_missing(word: Word) -> None:
    if word != "missing":
        cure = "write `is missing`, or compare with `=`"
        raise mistake(f"`is` cannot be followed by `{word}`", cure, word.span)


@v_args(inline=True)
class TreeBuilder(Transformer[Token, Any]):
    def scalar(self, token: Word) -> Value:
        return _scalar(token)

    key = word = column = pattern = scalar

    def sequence(self, *parts: Any) -> Value:
        return Value("tuple", _cover(parts[0], parts[-1]), items=parts[1:-1])

    def sweep(self, *parts: Any) -> Value:
        return Value("sweep", _cover(parts[0], parts[-1]), items=parts[1:-1])

    def range(self, low: Word, high: Word) -> Value:
        return Value("range", _cover(low, high), items=(_scalar(low), _scalar(high)))

    def mapping(self, *parts: Any) -> Value:
        items = tuple(item for pair in parts[1:-1] for item in pair)
        return Value("map", _cover(parts[0], parts[-1]), items=items)

    def pair(self, key: Value, value: Value) -> tuple[Value, Value]:
        return key, value

    def option(self, key: Value, value: Value) -> Argument:
        return Argument(key, value)

    def bare(self, value: Value) -> Argument:
        return Argument(None, value)

    def setting(self, keyword: Word, *values: Value) -> Setting:
        return Setting(str(keyword), values, _cover(keyword, values[-1]))

    def missing(self, keyword: Word, *parts: Any) -> Setting:
        end = next((at for at, part in enumerate(parts) if isinstance(part, Word)), len(parts))
        span = _cover(keyword, parts[-1])
        return Setting(str(keyword), parts[:end], span, columns=parts[end + 1 :])

    def ordinal(self, keyword: Word, *parts: Any) -> Setting:
        end = next(at for at, part in enumerate(parts) if isinstance(part, Word))
        span = _cover(keyword, parts[-1])
        return Setting(str(keyword), parts[end + 1 : -1], span, columns=parts[:end])

    def derive(self, keyword: Word, *parts: Any) -> Setting:
        return Setting(str(keyword), parts[:-1], _cover(keyword, parts[-1]), expression=parts[-1])

    where = derive

    def evaluate(self, keyword: Word, name: Word, *rest: Any) -> Setting:
        span = _cover(keyword, rest[-1] if rest else name)
        return Setting(str(keyword), (_scalar(name),), span, _only(Argument, rest))

    def definition(self, *parts: Any) -> Statement:
        tokens = {token.type: token for token in parts[:-1]}
        name = _scalar(tokens["NAME"]) if "NAME" in tokens else None
        return Statement(name, parts[-1], reported="LET" not in tokens)

    def claused(self, model: Model, *rest: Any) -> Claused:
        fallback = None if isinstance(rest[-1], Clause) else rest[-1]
        return Claused(model, _only(Clause, rest), fallback, _cover(model, rest[-1]))

    def clause(self, keyword: Word, *values: Word | Value) -> Clause:
        return Clause(str(keyword), tuple(map(_scalar, values)), _cover(keyword, values[-1]))

    def pipe(self, *terms: Model) -> Model:
        *steps, model = terms
        return Pipe(tuple(steps), model, _cover(terms[0], model)) if steps else model

    def use(self, name: Word, *rest: Any) -> Name:
        return Name(_scalar(name), _only(Argument, rest), _cover(name, rest[-1] if rest else name))

    def group(self, opening: Word, model: Model, closing: Word) -> Group:
        return Group(model, _cover(opening, closing))

    def call(self, name: Word, *rest: Any) -> Call:
        members: list[Model] = []
        meta = arrow = None
        for item in rest[1:-1]:
            if isinstance(item, Word) and not arrow:
                arrow = item
            elif arrow and not meta and isinstance(item, Model):
                meta = item
            elif arrow and not (meta and isinstance(item, Argument)):
                cure = "write the members, then `->` and one model, then options as `name=value`"
                raise mistake("`->` must be followed by exactly one model", cure, arrow.span)
            elif isinstance(item, Model):
                members.append(item)
        branches, options = _only(Branch, rest), _only(Argument, rest)
        return Call(_scalar(name), tuple(members), branches, meta, options, _cover(name, rest[-1]))

    def branch(self, keyword: Word, *rest: Any) -> Branch:
        return Branch(rest[0] if len(rest) > 1 else None, rest[-1], _cover(keyword, rest[-1]))

    def condition(self, *parts: Any) -> Test:
        return Test(str(parts[1]), _cover(parts[0], parts[-1]), parts=parts[::2])

    conjunction = condition

    def negation(self, keyword: Word, test: Test) -> Test:
        return _negated(test, _cover(keyword, test))

    def enclosed(self, opening: Word, test: Test, closing: Word) -> Test:
        return Test(test.operator, _cover(opening, closing), test.column, test.values, test.parts)

    def equals(self) -> str:
        return "="

    def comparison(self, column: Value, operator: str, value: Value) -> Test:
        return Test(str(operator).replace("==", "="), _cover(column, value), column, (value,))

    def membership(self, column: Value, *rest: Any) -> Test:
        test = Test("in", _cover(column, rest[-1]), column, _only(Value, rest))
        return _negated(test, test.span) if rest[0].type == "NOT" else test

    def blankness(self, column: Value, *rest: Word) -> Test:
        _check_missing(rest[-1])
        test = Test("missing", _cover(column, rest[-1]), column)
        return _negated(test, test.span) if rest[1].type == "NOT" else test

    def infix(self, left: Any, operator: str, right: Any) -> Operation:
        return Operation(str(operator).replace("==", "="), (left, right), _cover(left, right))

    def prefix(self, operator: Word, operand: Any) -> Operation:
        name = "negative" if operator == "-" else "not"
        return Operation(name, (operand,), _cover(operator, operand))

    def function(self, name: Word, *rest: Any) -> Operation:
        return Operation(str(name), rest[1:-1], _cover(name, rest[-1]), self.scalar(name))

    def bracketed(self, opening: Word, inside: Any, closing: Word) -> Any:
        if isinstance(inside, Value):
            return Operation("()", (inside,), _cover(opening, closing))
        return replace(inside, span=_cover(opening, closing))

    def one_of(self, operand: Any, *rest: Any) -> Operation:
        test = Operation("in", (operand, *_only(Value, rest)), _cover(operand, rest[-1]))
        return Operation("not", (test,), test.span) if rest[0].type == "NOT" else test

    def is_blank(self, operand: Any, *rest: Word) -> Operation:
        _check_missing(rest[-1])
        test = Operation("missing", (operand,), _cover(operand, rest[-1]))
        return Operation("not", (test,), test.span) if rest[1].type == "NOT" else test
