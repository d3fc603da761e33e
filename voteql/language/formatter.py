"""The one style of `voteql fmt`. Only spaces, line breaks and last commas change."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from voteql import limits
from voteql.errors import Source, mistake
from voteql.escapes import display_width
from voteql.language.parser import parse, read_words
from voteql.language.statements import CLOSERS, CLOSING
from voteql.language.tokens import SpecToken, tokens

_LINE_WIDTH = 100
_INDENT = "  "


@dataclass(frozen=True)
class _Atom:
    text: str
    spaced: bool  # whether a space comes before it


@dataclass(frozen=True)
class _Comment:
    text: str
    alone: bool  # on a line of its own


@dataclass(frozen=True)
class _Bracket:
    text: str  # all of it, on one line
    spaced: bool
    items: list[list[_Part]]  # each ends with its comma, and then its comments
    is_call: bool
    must_break: bool


_Part = _Atom | _Comment | _Bracket


def format_spec(source: Source) -> str:
    """Raises the syntax errors of a spec that does not parse."""
    parse(source)
    lines = []
    for paragraph in _paragraphs(tokens(source)):
        for statement in _aligned(paragraph):
            page = _Page()
            page.write(statement, "")
            lines += page.lines
        lines.append("")
    text = "\n".join(lines)
    if len(text) > limits.SPEC_CHARACTERS:
        message = f"once formatted, {source.name} would be over the limit of"
        raise mistake(f"{message} {limits.SPEC_CHARACTERS:,} characters", "shorten it with sweeps")
    if _code(Source(source.name, text)) != _code(source):
        message = f"formatting {source.name} would join two of its words, so it is left as it is"
        raise mistake(message, "write each range like `1.0..2`, with no comment inside it")
    return text


def _code(source: Source) -> list[str]:
    return [word for word in read_words(source) if word not in (",", ";", "\n")]


def _paragraphs(stream: Iterator[SpecToken]) -> list[list[list[_Part]]]:
    """The statements and comments between blank lines."""
    paragraphs: list[list[list[_Part]]] = [[]]
    phrase, fresh_line = _Phrase(), True
    for token in stream:
        if token.kind == "break":
            if fresh_line and token.text == "\n":
                paragraphs.append([])
            phrase, fresh_line = _Phrase(), fresh_line or token.text == "\n"
            continue
        if fresh_line or (not phrase.code and token.kind != "comment"):
            paragraphs[-1].append([])
        paragraphs[-1][-1].append(phrase.read(token, stream, fresh_line))
        fresh_line = False
    return [paragraph for paragraph in paragraphs if paragraph]


@dataclass
class _Phrase:
    """A statement, or one item in brackets, as far as it has been read."""

    is_argument: bool = False
    code: list[SpecToken] = field(default_factory=list)
    has_weights: bool = False  # whose commas part no items, and take no space

    def read(self, token: SpecToken, stream: Iterator[SpecToken], fresh_line: bool) -> _Part:
        if token.kind == "comment":
            return _Comment(token.text, alone=fresh_line)
        spaced = not self.code or self._is_spaced(self.code[-1], token)
        follows_name = not spaced and self.code[-1].kind == "name"
        self.code.append(token)
        self.has_weights |= (token.kind, token.text) == ("keyword", "weights")
        if token.text in CLOSING:
            return _bracket(token.text, stream, spaced, holds_arguments=follows_name)
        return _Atom(token.text, spaced)

    def _is_spaced(self, last: SpecToken, token: SpecToken) -> bool:
        if token.text in (",", ":") or ".." in (last.text, token.text):
            return False
        if self.is_argument and len(self.code) <= 2 and [*self.code, token][1].text == "=":
            return False
        if last.text == "-" and not _ends_value(self.code[-2:-1]):
            return token.kind == "number"  # `-1` would be another word
        if token.text in CLOSING:
            first = self.code[0]
            return last.kind != "name" or (first.kind, first.text) == ("keyword", "ordinal")
        return not (last.text == "," and self.has_weights)


def _ends_value(code: list[SpecToken]) -> bool:
    """In a phrase, an opening bracket stands for all up to its closing one."""
    return any(each.kind in ("name", "number", "string") or each.text in CLOSING for each in code)


def _bracket(
    opener: str, stream: Iterator[SpecToken], spaced: bool, holds_arguments: bool
) -> _Bracket:
    items: list[list[_Part]] = [[]]
    phrase = _Phrase(holds_arguments)
    fresh_line = opens_line = has_comma = is_filled = False
    for position, token in enumerate(itertools.takewhile(_is_inside, stream)):
        if token.kind == "break":
            opens_line |= position == 0
        elif token.text == "," and not phrase.has_weights:
            phrase, has_comma = _Phrase(holds_arguments), True
        else:
            if token.text == "->":
                phrase = _Phrase(holds_arguments)
            is_trailing = token.kind == "comment" and not fresh_line
            if not phrase.code and not is_trailing and is_filled:
                items.append([])
                is_filled = False
            is_filled |= token.kind != "comment"
            items[-1].append(phrase.read(token, stream, fresh_line))
        fresh_line = token.kind == "break"

    filled = [item for item in items if _has_code(item)]
    for item, following in itertools.pairwise(filled):
        if not _flat(following).startswith(" ->"):
            _add_comma(item)
    inside = "".join(map(_flat, filled)).lstrip(" ")
    if has_comma and len(filled) == 1 and opener == "(" and not holds_arguments:
        inside += ","  # a tuple of one
    is_call = holds_arguments and opener == "("
    if filled and (inside.endswith(",") or (is_call and len(filled) > 1)):
        _add_comma(filled[-1])
    must_break = (opens_line and bool(filled)) or any(_forces_break(it) for i in items for it in i)
    return _Bracket(opener + inside + CLOSING[opener], spaced, items, is_call, must_break)


def _is_inside(token: SpecToken) -> bool:
    return token.text not in CLOSERS


def _has_code(item: list[_Part]) -> bool:
    return any(not isinstance(part, _Comment) for part in item)


def _forces_break(part: _Part) -> bool:
    return isinstance(part, _Comment) or (isinstance(part, _Bracket) and part.must_break)


def _add_comma(item: list[_Part]) -> None:
    last = max(at for at, part in enumerate(item) if not isinstance(part, _Comment))
    item.insert(last + 1, _Atom(",", spaced=False))


def _flat(parts: list[_Part]) -> str:
    code = (part for part in parts if not isinstance(part, _Comment))
    return "".join(f" {part.text}" if part.spaced else part.text for part in code)


def _aligned(paragraph: list[list[_Part]]) -> Iterator[list[_Part]]:
    """Lines up the `=` of neighbouring statements that open with the same word."""
    heads = {at: _head(parts) for at, parts in enumerate(paragraph) if _has_code(parts)}
    padding: dict[int, int] = {}
    for _, group in itertools.groupby(heads, lambda at: _flat(heads[at][:-1])):
        widths = {at: display_width(_flat(heads[at])) for at in group if heads[at]}
        widest = max(widths.values(), default=0)
        padding |= {at: widest - each for at, each in widths.items()}
    for at, parts in enumerate(paragraph):
        if padding.get(at):
            parts[len(heads[at])] = _Atom(" " * padding[at] + "=", spaced=True)
        yield parts


def _head(statement: list[_Part]) -> list[_Part]:
    """The one or two words before the `=` of a definition."""
    opening = [part.text for part in statement[:3]]
    return statement[: opening.index("=")] if "=" in opening else []


class _Page:
    """The lines of one statement."""

    def __init__(self) -> None:
        self.lines = [""]
        self._commented = False  # nothing more can go on this line

    def write(self, parts: list[_Part], indent: str) -> None:
        widths = [display_width(_flat([part])) for part in parts]
        brackets = [
            each * isinstance(part, _Bracket) for part, each in zip(parts, widths, strict=True)
        ]
        rests = list(itertools.accumulate(reversed(widths)))[::-1]
        widest = list(itertools.accumulate(reversed(brackets), max))[::-1]
        for at, part in enumerate(parts):
            if self._commented or (isinstance(part, _Comment) and part.alone):
                self._new_line(indent)
            if isinstance(part, _Comment):
                self._add(part.text, "  ")
                self._commented = True
                continue
            space = " " if part.spaced else ""
            # On a line that is too long, the widest bracket is the one to break.
            needed = rests[at] if widths[at] == widest[at] else widths[at]
            if isinstance(part, _Bracket) and self._breaks(part, needed):
                self._add(part.text[0], space)
                self._write_items(part, indent + _INDENT)
                self._new_line(indent)
                self._add(part.text[-1], "")
            else:
                self._add(part.text, space)

    def _breaks(self, bracket: _Bracket, needed: int) -> bool:
        return bracket.must_break or (any(bracket.items) and not self._fits(needed))

    def _write_items(self, bracket: _Bracket, indent: str) -> None:
        """A call has one member a line; options and values fill theirs."""
        may_share = False
        for item in bracket.items:
            first = item[0]
            if isinstance(first, _Comment):
                stays = not first.alone
            else:
                stays = may_share and self._fits(display_width(_flat(item)))
            if not stays:
                self._new_line(indent)
            self.write(item, indent)
            may_share = not bracket.is_call and not self.lines[-1].lstrip().startswith(CLOSERS)

    def _fits(self, needed: int) -> bool:
        line = self.lines[-1]
        return display_width(line) + needed - line.isspace() <= _LINE_WIDTH

    def _new_line(self, indent: str) -> None:
        if self.lines[-1].strip():
            self.lines.append("")
        self.lines[-1] = indent
        self._commented = False

    def _add(self, text: str, space: str) -> None:
        self.lines[-1] += space + text if self.lines[-1].strip() else text
