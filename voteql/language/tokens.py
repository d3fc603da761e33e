"""A spec as tokens, comments included, each with the part that it plays where it stands."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Literal

from voteql.errors import Source, Span, VoteQLError
from voteql.language.builder import Word
from voteql.language.parser import keywords, parse_statement, read_words
from voteql.language.statements import split_statements
from voteql.language.syntax import Value

TokenKind = Literal["keyword", "name", "number", "string", "symbol", "comment", "break", "stray"]
_KINDS: dict[str, TokenKind] = {
    "NAME": "name",
    "PATTERN": "name",
    "NUMBER": "number",
    "STRING": "string",
    "_BREAK": "break",
    "STRAY": "stray",
}


@dataclass(frozen=True)
class SpecToken:
    kind: TokenKind
    span: Span

    @property
    def text(self) -> str:
        return self.span.text


def tokens(source: Source) -> Iterator[SpecToken]:
    """All but the spaces, whether or not the spec parses."""
    words = list(read_words(source))
    names = {start for statement in split_statements(words) for start in _names(statement)}
    end = 0
    for word in words:
        yield from _comment(Span(source, end, word.span.start))
        end = word.span.end
        if word in keywords():
            yield SpecToken("name" if word.span.start in names else "keyword", word.span)
        else:
            yield SpecToken(_KINDS.get(word.type, "symbol"), word.span)
    yield from _comment(Span(source, end, len(source.text)))


def _comment(gap: Span) -> Iterator[SpecToken]:
    """Between two words there are only spaces, and perhaps one comment."""
    if "#" in gap.text:
        start, end = gap.text.index("#"), len(gap.text.rstrip())
        yield SpecToken("comment", Span(gap.source, gap.start + start, gap.start + end))


def _names(statement: list[Word]) -> Iterator[int]:
    """Where a word names something, as `time` does in `target time`."""
    try:
        pending = [parse_statement(statement)]
    except VoteQLError:
        return
    while pending:
        part = pending.pop()
        if isinstance(part, Value) and part.kind == "word":
            yield part.span.start
        elif isinstance(part, tuple):
            pending += part
        elif is_dataclass(part) and not isinstance(part, Span):
            pending += [getattr(part, field.name) for field in fields(part)]
