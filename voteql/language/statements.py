"""Where one statement ends and the next begins, even after a bracket that is never closed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from voteql.language.builder import Word

CLOSING = {"(": ")", "[": "]", "{": "}"}
CLOSERS = tuple(CLOSING.values())
SETTINGS = (
    *("target", "task", "drop", "features", "categorical", "numeric", "id", "group", "time"),
    *("sample_weight", "evaluate", "metrics", "positive", "seed", "dates", "decimal"),
)
SOFT_SETTINGS = ("date", "text", "missing", "costs", "votes")  # these can also name a model
OPENING_WORDS = (*SETTINGS, *SOFT_SETTINGS, "let", "ensemble")
SOFT_CLAUSES = ("threshold", "interval")  # and so can these
CLAUSES = ("weights", "ties", *SOFT_CLAUSES, "reject", "else")
_JOINING = (*CLOSING, ",", "|", "->", "=", "then", "else", "and", "or")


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
    operand = getattr(third, "type", "") in ("NAME", "NUMBER") or third == "reject"
    has_clause = second in CLAUSES and (operand or (second, third) == ("else", "("))
    return second not in ("", "=", "|", "(", "[", ",", "->", *CLOSERS) and not has_clause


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
