"""Mistakes as records, the exceptions that carry them, and their text."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from voteql.escapes import display_width, printable

_CONTEXT = 100
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Source:
    """A spec's text and the name that messages call it by."""

    name: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Span:
    """The characters `start:end` of a spec."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def to_dict(self) -> dict[str, Any]:
        after = Span(self.source, self.end, self.end)
        return {
            "file": self.source.name,
            "start": self.start,
            "end": self.end,
            "line": self.line,
            "column": self.column,
            "end_line": after.line,
            "end_column": after.column,
        }


@dataclass(frozen=True)
class Diagnostic:
    """One mistake: a headline that stands alone, the cure, and the place in the spec."""

    message: str
    help: str | None = None
    span: Span | None = None
    choices: tuple[str, ...] = field(default=(), compare=False)  # the words that may stand there

    def to_dict(self) -> dict[str, Any]:
        return {
            "message": self.message,
            "help": self.help,
            "span": self.span and self.span.to_dict(),
        }


class VoteQLError(ValueError):
    """Mistakes in the spec, the data or the options. The command line exits with 2."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return render_diagnostics(self.diagnostics)


class OverLimit(VoteQLError):
    """A spec past one of the limits. The search for other mistakes stops, as it could take long."""


class DriftWarning(UserWarning):
    """A column of the rows to predict is grossly unlike it was in training."""


class RunError(RuntimeError):
    """A sound spec that could not be carried out. The command line exits with 1."""


def mistake(message: str, help: str | None = None, span: Span | None = None) -> VoteQLError:
    return VoteQLError(Diagnostic(message, help, span))


def did_you_mean(word: str, known: Iterable[str], closeness: float = 0.6) -> str | None:
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_folded, 1, closeness)
    return f"did you mean `{by_folded[close[0]]}`?" if close else None


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names in backticks, cut short when there are many."""
    quoted = [f"`{name}`" for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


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
        f"{gutter} | {' ' * display_width(before)}{'^' * max(1, display_width(marked))}",
    ]
