"""Where the cursor stands in a statement that may not parse."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from voteql import limits
from voteql.editor.document import Document
from voteql.errors import Source, Span
from voteql.language.builder import Word
from voteql.language.statements import CLOSERS, CLOSING
from voteql.language.tokens import tokens

PLACEHOLDER = "placeholder"  # a name that means nothing
_QUOTES = ('"', "'")


@dataclass(frozen=True)
class Cursor:
    document: Document
    span: Span  # the word that it touches; empty if there is none
    earlier: list[list[Word]]  # the statements before its own
    before: list[Word]  # the words of its own statement
    word: Word  # a stand-in for the word that it touches
    after: list[Word]
    others: list[list[Word]]  # every statement but its own

    @cached_property
    def open_brackets(self) -> list[int]:
        """Positions in `before`, the innermost last."""
        opened = []
        for at, word in enumerate(self.before):
            if word in CLOSING:
                opened.append(at)
            elif word in CLOSERS and opened:
                opened.pop()
        return opened

    @cached_property
    def owner_at(self) -> int | None:
        """The position of the name whose brackets these are, as `knn` in `knn[k={1, `."""
        for at in reversed(self.open_brackets):
            if at and self.before[at] != "{" and self.before[at - 1].type == "NAME":
                return at - 1
        return None

    @cached_property
    def item(self) -> list[Word]:
        """The words so far of the owner's current member or option."""
        start = 0 if self.owner_at is None else self.owner_at + 2
        depth, words = 0, []
        for word in self.before[start:]:
            depth += (word in CLOSING) - (word in CLOSERS)
            words.append(word)
            if word == "," and not depth:
                words = []
        return words

    @property
    def named_models(self) -> dict[str, list[Word]]:
        """Each name that can be used here, with its statement."""
        return {str(name): words for words in self.earlier if (name := defined_name(words))}


def defined_name(statement: list[Word]) -> Word | None:
    words = statement[1:] if statement[0] in ("let", "ensemble") else statement
    return words[0] if words[1:2] == ["="] else None


def cursor_at(document: Document, offset: int) -> Cursor | None:
    """None inside a comment, or in a text that is too long to be a spec."""
    if len(document.source.text) > limits.SPEC_CHARACTERS:
        return None
    span = _word_at(document.source, offset)
    if span is None:
        return None
    # A name in place of the word makes the statement whole enough to find, and its keywords so.
    text = document.source.text
    stand_in = PLACEHOLDER + " "
    filled = Source(document.source.name, text[: span.start] + stand_in + text[span.end :])
    statements = Document(filled, document.folder).statements
    for number, words in enumerate(statements):
        for at, word in enumerate(words):
            if word.span.start == span.start:
                earlier, later = statements[:number], statements[number + 1 :]
                before, after = words[:at], words[at + 1 :]
                return Cursor(document, span, earlier, before, word, after, earlier + later)
    return None


def _word_at(source: Source, offset: int) -> Span | None:
    start = source.text.rfind("\n", 0, offset) + 1
    line = Source(source.name, source.text[start:].partition("\n")[0])
    column = offset - start
    for token in tokens(line):
        first, last = token.span.start, token.span.end
        if token.kind == "comment" and first < column:
            return None
        if token.text in _QUOTES and first < column:  # a string that is not closed yet
            return Span(source, start + first, offset)
        if token.kind in ("keyword", "name", "number", "string") and first <= column <= last:
            return Span(source, start + first, start + last)
    return Span(source, offset, offset)
