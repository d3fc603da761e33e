"""Mistakes as records, and the exceptions that carry them."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field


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


@dataclass(frozen=True)
class Diagnostic:
    """One mistake: a headline that stands alone, the cure, and the place in the spec."""

    message: str
    help: str | None = None
    span: Span | None = None


class VoteQLError(ValueError):
    """Mistakes in the spec, the data or the options. The command line exits with 2."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        from voteql.escapes import render_diagnostics

        return render_diagnostics(self.diagnostics)


class OverLimit(VoteQLError):
    """A spec past one of the limits. The search for other mistakes stops, as it could take long."""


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
