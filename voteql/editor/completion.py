"""What can be written at the cursor: the parser says what sort of word, and the registry which."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from voteql.data.columns.category import level_counts
from voteql.data.declared.mentions import in_spec
from voteql.data.declared.target import choose_target
from voteql.data.schema import find_name
from voteql.data.table import Table
from voteql.editor.cursor import PLACEHOLDER, Cursor, cursor_at, defined_name
from voteql.editor.document import Document
from voteql.errors import Source, Span, VoteQLError
from voteql.escapes import printable
from voteql.language import syntax
from voteql.language.builder import TreeBuilder, Word
from voteql.language.parser import accepted, keywords, one_line, parse_statement
from voteql.language.statements import OPENING_WORDS, is_setting
from voteql.language.values import literal
from voteql.mistakes import Mistakes
from voteql.plan.clauses import CLAUSES
from voteql.plan.expressions import FUNCTIONS
from voteql.plan.names import RAW, ROLES, installed
from voteql.plan.ranges import TRIALS
from voteql.plan.settings import SCHEMES, read_settings
from voteql.plugin import options
from voteql.plugin.definitions import Router, Rule, Voter
from voteql.plugin.options import Option
from voteql.registry import Entry, registry
from voteql.report.reference import RAW_SUMMARY, describe_option, options_offered

_MOST_VALUES = 200
_EQUALITIES = ("=", "==", "!=", "in")
_NOWHERE = Span(Source("", ""), 0, 0)


@dataclass(frozen=True)
class Completion:
    label: str
    kind: str  # a role such as "learner", or keyword, model, option, value, column or function
    detail: str
    text: str  # as the spec must have it


def completions(document: Document, offset: int) -> tuple[Span, list[Completion]]:
    """The word to replace, and what could stand there, the likeliest first."""
    cursor = cursor_at(document, offset)
    if cursor is None:
        return Span(document.source, offset, offset), []
    return cursor.span, list(_candidates(cursor))


def _candidates(cursor: Cursor) -> Iterable[Completion]:
    before, expected = cursor.before, accepted(cursor.before)
    if not before:
        return [*_plain("keyword", OPENING_WORDS), *_models(cursor)]
    if "NAME" not in expected:
        return _plain("keyword", sorted(word for word in keywords() if word.upper() in expected))
    if before[-1] == "is" or before[-2:] == ["is", "not"]:
        return _plain("keyword", ["missing", "not"] if before[-1] == "is" else ["missing"])
    if is_setting([*before, cursor.word, *cursor.after]):
        return _in_setting(cursor)
    if (condition := _condition(before)) is not None:
        return _in_condition(cursor, condition)
    if before[-1] in CLAUSES and before[-1].type != "NAME":
        return _plain("value", _clause_words(before[-1]))
    if cursor.owner_at is not None:
        return _in_brackets(cursor, cursor.owner_at, "LPAR" in expected)
    return _models(cursor) if "LPAR" in expected else []


def _plain(kind: str, words: Iterable[str]) -> list[Completion]:
    return [Completion(word, kind, "", word) for word in words]


def _models(cursor: Cursor) -> Iterator[Completion]:
    for name, statement in cursor.named_models.items():
        yield Completion(
            name, "model", one_line(statement[0].span.to(statement[-1].span).text), name
        )
    entries = registry().entries
    if cursor.span.text[:1].isupper():  # only scikit-learn's classes have capitals
        entries = [claims[0] for claims in registry().catalogue.values()] + entries
    for role in ("learner", "combiner", "step"):
        yield from _defined(role, entries)
    yield Completion(RAW, "step", RAW_SUMMARY, RAW)


def _defined(role: str, entries: Iterable[Entry]) -> Iterator[Completion]:
    for found in (each.definition for each in entries if isinstance(each.definition, ROLES[role])):
        for name in (found.name, *found.aliases):
            yield Completion(name, role, found.summary, name)


def _in_brackets(cursor: Cursor, owner_at: int, takes_model: bool) -> Iterator[Completion]:
    name, bracket = cursor.before[owner_at : owner_at + 2]
    owner, item = installed(name), cursor.item
    offered = {
        spelling: option
        for option in (options_offered(owner) if owner else ())
        for spelling in (option.name, *option.aliases)
    }
    if item[1:2] == ["="]:
        if item[0] in offered:
            yield from _option_values(cursor, offered[item[0]])
        return
    if isinstance(owner, Router) and not item:
        yield from _plain("keyword", ["when", "else"])
    elif bracket == "(" and takes_model:
        yield from _models(cursor)
    if owner is None or item:
        return
    if isinstance(owner, Voter):
        yield from _columns(cursor)
        return
    if owner.positional:
        yield from _option_values(cursor, offered[owner.positional])
    yield from _option_names(cursor, options_offered(owner), bracket)
    if ".." in cursor.before[owner_at:]:
        yield from _option_names(cursor, [TRIALS], bracket)
    if more := getattr(owner, "more_options", None):
        others = dict.fromkeys(each for task in owner.tasks for each in more(task))
        yield from (_key(cursor, each, "") for each in others if each not in offered)


def _option_names(cursor: Cursor, offered: Iterable[Option], bracket: str) -> Iterator[Completion]:
    for option in offered:
        detail = describe_option(option)
        if bracket == "[" and option.kind is options.FLAG and not option.default:
            yield Completion(option.name, "option", detail, option.name)
        else:
            yield _key(cursor, option.name, detail)


def _key(cursor: Cursor, name: str, detail: str) -> Completion:
    return Completion(name, "option", detail, name if cursor.after[:1] == ["="] else f"{name}=")


def _option_values(cursor: Cursor, option: Option) -> Iterable[Completion]:
    kind = option.kind
    if kind in (options.COLUMN, options.COLUMNS, options.DIRECTIONS):
        return _columns(cursor)
    if kind is options.LABEL:
        return _labels(cursor)
    if kind is options.METRIC:
        return _defined("metric", registry().entries)
    if kind is options.RULE:
        known = (entry.definition for entry in registry().entries)
        return _plain("value", (each.name for each in known if isinstance(each, Rule)))
    if kind.accepts(PLACEHOLDER):
        return []
    # A kind's description names the words that it takes, as in "one of gini, entropy".
    words = dict.fromkeys(re.findall(r"[A-Za-z][\w.-]*", kind.description))
    return _plain("value", (word for word in words if kind.accepts(literal(_word(word)))))


def _word(text: str) -> syntax.Value:
    return syntax.Value("word", _NOWHERE, text)


def _setting_words(keyword: str) -> Sequence[str]:
    """Those that the checker offers in place of one that it does not know."""
    mistakes = Mistakes()
    read_settings([syntax.Setting(keyword, (_word(PLACEHOLDER),), _NOWHERE)], mistakes)
    return [word for found in mistakes.found for word in found.choices]


def _clause_words(keyword: str) -> Sequence[str]:
    mistakes = Mistakes()
    with mistakes.noted():
        CLAUSES[keyword].check(syntax.Clause(keyword, (_word(PLACEHOLDER),), _NOWHERE))
    return [word for found in mistakes.found for word in found.choices]


def _in_setting(cursor: Cursor) -> Iterable[Completion]:
    keyword, *written = map(str, cursor.before)
    match keyword:
        case "evaluate" if cursor.open_brackets:
            offered = {option.name: option for option in SCHEMES.get(written[0], ())}
            if written[0] == "folds":
                return _columns(cursor)
            if written[-1] != "=":
                return _option_names(cursor, offered.values(), "(")
            return _option_values(cursor, offered[written[-2]]) if written[-2] in offered else []
        case "positive" | "costs":
            return _labels(cursor) if written[-1:] != [":"] else []
        case "ordinal" if cursor.open_brackets:
            return _levels(cursor, _unquoted(cursor.before[1]))
        case "missing":
            return _columns(cursor) if "in" in written else []
        case "derive":
            return _in_expression(cursor, cursor.before[3:]) if written else []
        case "where":
            return _in_expression(cursor, cursor.before[1:])
        case "metrics":
            return [it for it in _defined("metric", registry().entries) if it.text not in written]
        case "seed":
            return []
    return _plain("value", _setting_words(keyword)) or _columns(cursor)


def _condition(before: list[Word]) -> list[Word] | None:
    """The words since the `when` whose condition is being written."""
    for at in reversed(range(len(before))):
        if before[at] == "then":
            break
        if before[at] == "when" and before[at - 1] in ("(", ","):
            return before[at + 1 :]
    return None


def _in_condition(cursor: Cursor, condition: list[Word]) -> list[Completion]:
    compared = _compared_levels(cursor, condition)
    return [*_columns(cursor), *_plain("keyword", ["not"])] if compared is None else compared


def _in_expression(cursor: Cursor, expression: list[Word]) -> list[Completion]:
    compared = _compared_levels(cursor, expression) or []
    return [*compared, *_columns(cursor), *_plain("function", FUNCTIONS)]


def _compared_levels(cursor: Cursor, words: list[Word]) -> list[Completion] | None:
    """The categories that can end the comparison being written; None if none has been begun."""
    for at in reversed(range(1, len(words))):
        if words[at] in ("and", "or"):
            break
        if words[at].type in ("COMPARISON", "_EQUALS", "IN"):
            column = words[max(0, at - 2)] if words[at - 1] == "not" else words[at - 1]
            return _levels(cursor, _unquoted(column)) if words[at] in _EQUALITIES else []
    return None


def _unquoted(word: Word) -> str:
    value: syntax.Value = TreeBuilder().scalar(word)
    return value.text


def _table(cursor: Cursor) -> Table | None:
    with suppress(VoteQLError):
        return cursor.document.table()
    return None


def _columns(cursor: Cursor) -> list[Completion]:
    table = _table(cursor)
    derived = [
        defined_name(words[1:]) for words in cursor.others if words[0] == "derive" and words[1:]
    ]
    names = [*(table.names if table else ()), *(_unquoted(name) for name in derived if name)]
    return [_from_table(cursor, name, "column") for name in names]


def _labels(cursor: Cursor) -> list[Completion]:
    table, settings = _table(cursor), []
    for words in filter(is_setting, cursor.others):
        with suppress(VoteQLError):
            settings.append(parse_statement(words))
    with suppress(VoteQLError):
        if table and (target := choose_target(table, read_settings(settings, Mistakes()).roles)):
            return _levels(cursor, target)
    return []


def _levels(cursor: Cursor, column: str) -> list[Completion]:
    table = _table(cursor)
    name = find_name(column, table.names) if table else None
    if table is None or name is None or len(table.cells[name].spellings.texts) > _MOST_VALUES:
        return []
    return [
        _from_table(cursor, level, "value") for level, _ in level_counts(table, name).most_common()
    ]


def _from_table(cursor: Cursor, name: str, kind: str) -> Completion:
    text = in_spec(name)
    if text == name and (cursor.span.text.startswith('"') or name == "not"):
        text = f'"{name}"'
    return Completion(printable(name), kind, "", text)
