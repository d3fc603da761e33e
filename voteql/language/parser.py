"""Text to a syntax tree, with a diagnostic for each statement that does not parse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedToken
from lark.lark import PostLex

from voteql import limits
from voteql.errors import Diagnostic, OverLimit, Source, Span, VoteQLError, mistake
from voteql.language.builder import TreeBuilder, Word
from voteql.language.statements import (
    CLOSERS,
    CLOSING,
    SOFT_CLAUSES,
    split_statements,
    with_signs_apart,
)
from voteql.language.syntax import Setting, Spec, Statement
from voteql.language.syntax_errors import ParseFailure, explain

_MOST_MISTAKES = 20


class _KeepEveryToken(PostLex):
    always_accept = ("_BREAK", "STRAY")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@cache
def _parser() -> Lark:
    packaged = Path(__file__).with_name("voteql.lark")
    # A wheel carries the grammar beside this file; an editable install reads the checkout's.
    grammar = packaged if packaged.exists() else packaged.parents[2] / "grammar" / packaged.name
    # Building the parser's tables takes longer than starting Python does. They are kept beside the
    # bytecode and not in Lark's shared temporary folder, since whoever can write them can run code.
    tables = packaged.with_name("__pycache__") / "voteql.lalr"
    with suppress(OSError):
        tables.parent.mkdir(exist_ok=True)
    return Lark(
        grammar.read_text(encoding="utf-8"),
        start="statement",
        parser="lalr",
        lexer="basic",
        postlex=_KeepEveryToken(),
        transformer=TreeBuilder(),
        maybe_placeholders=False,
        cache=str(tables),
    )


def read_spec(path: Path) -> Source:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return Source(str(path), file.read(limits.SPEC_CHARACTERS + 1))
    except OSError as failure:
        cure = "give the path of a spec file, or the spec itself with -e"
        raise mistake(f"cannot read the spec {path}: {failure.strerror}", cure) from None
    except UnicodeDecodeError:
        raise mistake(f"the spec {path} is not UTF-8 text", "save it as UTF-8") from None


def parse(source: Source) -> Spec:
    """Raises every syntax error together, without waiting for numpy or the plugins to load."""
    if len(source.text) > limits.SPEC_CHARACTERS:
        raise mistake(
            f"the spec is longer than the limit of {limits.SPEC_CHARACTERS:,} characters",
            "shorten it with sweeps; or, if this is the table, give the spec first",
            Span(source, 0, 1),
        )
    parsed: list[Setting | Statement] = []
    mistakes: list[Diagnostic] = []
    for words in split_statements(read_words(source)):
        try:
            parsed.append(parse_statement(words))
        except VoteQLError as error:
            mistakes += error.diagnostics
            if len(mistakes) >= _MOST_MISTAKES:
                break
    if mistakes:
        raise VoteQLError(*mistakes)
    settings = tuple(each for each in parsed if isinstance(each, Setting))
    statements = tuple(each for each in parsed if isinstance(each, Statement))
    return Spec(settings, statements, Span(source, 0, len(source.text)))


def read_words(source: Source) -> Iterator[Word]:
    return with_signs_apart(_lexed(source))


def _lexed(source: Source) -> Iterator[Word]:
    for token in _parser().lex(source.text):
        word = Word(token.type, token.value)
        start = token.start_pos or 0
        word.span = Span(source, start, start + len(token))
        yield word


def too_deep(span: Span) -> VoteQLError:
    message = f"the spec is nested deeper than the limit of {limits.NESTING_DEPTH} levels"
    cure = "use fewer brackets, steps, clauses or names inside one another"
    return OverLimit(Diagnostic(message, cure, span))


def parse_statement(words: list[Word]) -> Any:
    parser = _parser().parse_interactive()
    unclosed: list[int] = []
    at = 0
    try:
        for word in words:
            _feed(parser, word)
            if word in CLOSING:
                unclosed.append(at)
            elif word in CLOSERS:
                unclosed.pop()
            if len(unclosed) > limits.NESTING_DEPTH:
                raise too_deep(word.span)
            at += 1
        return parser.feed_token(Token("$END", ""))
    except UnexpectedToken:
        raise VoteQLError(
            explain(ParseFailure(words, at, unclosed, accepted(words[:at])))
        ) from None


def _feed(parser: Any, word: Word) -> None:
    if word in SOFT_CLAUSES and word.upper() in parser.choices():
        word.type = word.upper()
    parser.feed_token(word)


def accepted(words: list[Word]) -> set[str]:
    """The terminals that can follow these words: none, if they hold a mistake."""
    # A parser that has failed has reduced too far to know every way on, so start a new one.
    parser = _parser().parse_interactive()
    try:
        for word in words:
            _feed(parser, word)
    except (UnexpectedToken, VoteQLError):
        return set()
    terminals: set[str] = parser.accepts()  # type: ignore[no-untyped-call]
    return terminals


@cache
def keywords() -> frozenset[str]:
    """Every keyword of the grammar, with those that are declared and marked where they stand."""
    patterns = {each.name: each.pattern.value for each in _parser().terminals}
    used = {each.name for rule in _parser().rules for each in rule.expansion if each.is_term}
    spellings = (patterns.get(name, name.lower()) for name in used)
    return frozenset(filter(str.isidentifier, spellings))


@lru_cache(maxsize=64)
def one_line(text: str) -> str:
    """A piece of a spec without its comments and line breaks."""
    if "\n" not in text:
        return text
    string, comment = (_parser().get_terminal(name).pattern.value for name in ("STRING", "COMMENT"))
    bare = re.sub(f"({string})|{comment}", lambda found: found[1] or "", text)
    first, *middle, last = bare.split("\n")
    joined = "\n".join([first.rstrip(), *filter(None, map(str.strip, middle)), last.lstrip()])
    return re.sub(r"(?<=[(\[{])\n|,?\n(?=[)\]}])", "", joined).replace("\n", " ")
