"""What the name under the cursor means, and where it is defined."""

from __future__ import annotations

from voteql.editor.cursor import Cursor, cursor_at, defined_name
from voteql.editor.document import Document
from voteql.errors import Span
from voteql.language.builder import Word
from voteql.language.parser import accepted
from voteql.plan.names import RAW, installed
from voteql.report.reference import describe, describe_option, options_offered


def definition(document: Document, offset: int) -> Span | None:
    """The name in the statement that defines the model under the cursor."""
    cursor = cursor_at(document, offset)
    statement = _definition_of(cursor) if cursor else None
    name = defined_name(statement) if statement else None
    return Span(document.source, name.span.start, name.span.end) if name else None


def hover(document: Document, offset: int) -> tuple[Span, str] | None:
    """A named model's statement, or what `voteql list` says of a name or an option."""
    cursor = cursor_at(document, offset)
    if cursor is None:
        return None
    name = cursor.span.text
    if statement := _definition_of(cursor):
        return cursor.span, statement[0].span.to(statement[-1].span).text
    is_metric = cursor.before[:1] == ["metrics"] or cursor.item == ["metric", "="]
    if (is_metric or _is_model(cursor)) and (name == RAW or installed(name)):
        return cursor.span, describe(name)
    owner = None if cursor.owner_at is None else installed(cursor.before[cursor.owner_at])
    for option in options_offered(owner) if owner and not cursor.item else ():
        if name in (option.name, *option.aliases):
            return cursor.span, f"{name}: {describe_option(option)}"
    return None


def _is_model(cursor: Cursor) -> bool:
    kinds = accepted(cursor.before)
    is_key = cursor.after[:1] == ["="]
    return {"NAME", "LPAR"} <= kinds and "STRING" not in kinds and not is_key


def _definition_of(cursor: Cursor) -> list[Word] | None:
    is_combiner = cursor.after[:1] == ["("]
    if is_combiner or not _is_model(cursor):
        return None
    return cursor.named_models.get(cursor.span.text)
