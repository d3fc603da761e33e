"""A document's mistakes, each with a place, and the edits that mend them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

from voteql.api.run import check
from voteql.data.declared.mentions import in_spec
from voteql.editor.document import Document
from voteql.errors import Diagnostic, Source, Span, VoteQLError
from voteql.language.parser import parse

_SUGGESTION = re.compile(r"did you mean `(.+?)`\?")
_QUOTED = re.compile("`([^`]+)`")


@dataclass(frozen=True)
class Diagnosis:
    mistakes: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()


def diagnose(document: Document, with_table: bool = True) -> Diagnosis:
    """What `voteql check` finds. A table that cannot be read is a warning, and is left out."""
    first_line = document.table_path or Span(document.source, 0, 0)
    table = None
    mistakes: list[Diagnostic] = []
    warnings: list[Diagnostic] = []
    try:
        table = document.table() if with_table else None
    except VoteQLError as error:
        warnings += error.diagnostics
    try:
        spec = parse(document.source)
        if table is not None:
            check(spec, table)
        # Without the table, since notes on its columns are not about any line of the spec.
        warnings += [Diagnostic(note, span=_subject(note, document)) for note in check(spec)]
    except VoteQLError as error:
        mistakes += error.diagnostics

    def placed(diagnostic: Diagnostic) -> Diagnostic:
        is_here = diagnostic.span and diagnostic.span.source == document.source
        return diagnostic if is_here else replace(diagnostic, span=first_line)

    return Diagnosis(tuple(map(placed, mistakes)), tuple(map(placed, warnings)))


def warm_up() -> None:
    """Load now what would hold up an edit: an unknown name is sought in all of scikit-learn."""
    diagnose(Document(Source("", "Unknown"), Path()))


def _subject(note: str, document: Document) -> Span | None:
    """Where the spec has the first thing that the note quotes."""
    if quoted := _QUOTED.search(note):
        for word in (word for statement in document.statements for word in statement):
            if quoted[1].startswith(word) and document.source.text.startswith(
                quoted[1], word.span.start
            ):
                return replace(word.span, end=word.span.start + len(quoted[1]))
    return None


def quick_fix(document: Document, diagnostic: Diagnostic) -> str | None:
    """The text to put in the diagnostic's span, where its help asks "did you mean"."""
    meant = _SUGGESTION.search(diagnostic.help or "")
    if meant is None:
        return None
    words = [word.span for statement in document.statements for word in statement]
    return in_spec(meant[1]) if diagnostic.span in words else None
