"""Diagnostics and users' text as plain lines for a terminal."""

import re
import unicodedata
from collections.abc import Iterable

from voteql.errors import Diagnostic, Span

_CONTROLS = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_CONTEXT = 100
_LONGEST_QUOTE = 300


def printable(text: str) -> str:
    """Spell out control characters, so that a label cannot move the cursor or recolour it."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def render_diagnostics(diagnostics: Iterable[Diagnostic]) -> str:
    return "\n\n".join(map(_render, diagnostics))


def _render(diagnostic: Diagnostic) -> str:
    lines = [f"error: {_shortened(diagnostic.message)}"]
    if diagnostic.span:
        lines += _excerpt(diagnostic.span)
    if diagnostic.help:
        lines.append(f"help: {_shortened(diagnostic.help)}")
    return "\n".join(lines)


def _shortened(sentence: str) -> str:
    pieces = sentence.split("`")
    pieces[1::2] = [q[:_CONTEXT] + "…" if len(q) > _LONGEST_QUOTE else q for q in pieces[1::2]]
    return printable("`".join(pieces))


def _excerpt(span: Span) -> list[str]:
    start = span.column - 1
    line = span.source.text[span.start - start :].partition("\n")[0].rstrip("\r").replace("\t", " ")
    end = start + min(span.end - span.start, _CONTEXT)
    before = printable(line[max(0, start - _CONTEXT) : start])
    marked = printable(line[start:end])
    after = printable(line[end : end + _CONTEXT])
    gutter = " " * len(str(span.line))
    return [
        f"{gutter}--> {printable(span.source.name)}:{span.line}:{span.column}",
        f"{gutter} |",
        f"{span.line} | {before}{marked}{after}",
        f"{gutter} | {' ' * _width(before)}{'^' * max(1, _width(marked))}",
    ]


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else not unicodedata.combining(char)
        for char in text
    )
