"""Where one statement ends and the next begins, even after a bracket that is never closed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from voteql.errors import Span
from voteql.language.builder import Word

CLOSING = {"(": ")", "[": "]", "{": "}"}
CLOSERS = tuple(CLOSING.values())
SETTINGS = (
    *("target", "task", "drop", "features", "categorical", "numeric", "id", "group", "time"),
    *("sample_weight", "evaluate", "metrics", "positive", "seed", "dates", "decimal"),
)
WITH_EXPRESSIONS = ("derive", "where")
# These can also name a model.
SOFT_SETTINGS = ("date", "text", "missing", "costs", "votes", "ordinal", *WITH_EXPRESSIONS)
OPENING_WORDS = (*SETTINGS, *SOFT_SETTINGS, "let", "ensemble")
SOFT_CLAUSES = ("threshold", "interval")  # and so can these
CLAUSES = ("weights", "ties", *SOFT_CLAUSES, "reject", "else")
_JOINING = (*CLOSING, ",", "|", "->", "=", "then", "else", "and", "or")
_SIGNS = {"+": "PLUS", "-": "MINUS"}
_OPERATORS = (*_JOINING, "not", "+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")


def split_statements(words: Iterable[Word]) -> Iterator[list[Word]]:
    lines: list[list[Word]] = [[]]
    for word in words:
        if word != "\n":
            lines[-1].append(word)
        elif lines[-1]:
            lines.append([])
    lines = [line for line in lines if line]
    start = 0
    while start < len(lines):
        end = _balanced_end(lines, start) or _likely_end(lines, start)
        for statement in _at_semicolons([word for line in lines[start:end] for word in line]):
            if is_setting(statement):
                statement[0].type = statement[0].upper()
            yield statement
        start = end


def is_setting(words: Sequence[Word]) -> bool:
    """`date sold` is one; `date = lr`, `date | rf` and `date else rf` are about a model."""
    first, second, third = [*words[:3], "", ""][:3]
    if first not in SOFT_SETTINGS:
        return first in SETTINGS
    if (first, second) == ("where", "("):
        return True
    operand = getattr(third, "type", "") in ("NAME", "NUMBER") or third == "reject"
    has_clause = second in CLAUSES and (operand or (second, third) == ("else", "("))
    return second not in ("", "=", "|", "(", "[", ",", "->", *CLOSERS) and not has_clause


def with_signs_apart(words: Iterable[Word]) -> Iterator[Word]:
    """In an expression, the `+1` of `x+1` is an operator and a number."""
    opening, last, depth = None, None, 0
    for word in words:
        if word.type == "_BREAK":
            opening = opening if depth else None
            yield word
            continue
        signed = word.type == "NUMBER" and word[0] in _SIGNS
        if (
            signed
            and opening in WITH_EXPRESSIONS
            and last is not opening
            and last not in _OPERATORS
        ):
            start = word.span.start
            yield _piece(_SIGNS[word[0]], replace(word.span, end=start + 1))
            yield _piece("NUMBER", replace(word.span, start=start + 1))
        else:
            yield word
        opening, last, depth = opening or word, word, deeper(depth, word)


def _piece(kind: str, span: Span) -> Word:
    word = Word(kind, span.text)
    word.span = span
    return word


def deeper(depth: int, word: Word) -> int:
    return max(0, depth + (word in CLOSING) - (word in CLOSERS))


def _balanced_end(lines: list[list[Word]], start: int) -> int | None:
    depth = 0
    for at in range(start, len(lines)):
        for word in lines[at]:
            depth = deeper(depth, word)
        if not depth:
            return at + 1
    return None


def _likely_end(lines: list[list[Word]], start: int) -> int:
    indent = lines[start][0].span.column
    for at in range(start + 1, len(lines)):
        first, *rest = lines[at]
        keyed = first in OPENING_WORDS and rest[:1] != ["="]
        keyed = keyed and (first not in SOFT_SETTINGS or is_setting(lines[at]))
        outdented = first.span.column <= indent
        named = outdented and rest[:1] == ["="]
        joined = lines[at - 1][-1] in _JOINING or first in (*CLOSERS, *_JOINING)
        if keyed or named or (outdented and not joined):
            return at
    return len(lines)


def _at_semicolons(words: list[Word]) -> Iterator[list[Word]]:
    depth = start = 0
    for at, word in enumerate(words):
        depth = deeper(depth, word)
        if word == ";" and not depth:
            yield from filter(None, [words[start:at]])
            start = at + 1
    yield from filter(None, [words[start:]])
