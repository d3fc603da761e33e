"""Matching the columns that a spec names to a table's header."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING

from voteql.data.cells.labels import word_key
from voteql.data.roles import Formula, Mention, Roles
from voteql.data.schema import find_name
from voteql.errors import Diagnostic, Span, VoteQLError, did_you_mean, listing

if TYPE_CHECKING:  # checking a spec alone never loads Polars
    from voteql.data.table import Table

SINGLE_ROLES = ("id", "group", "time", "sample_weight", "folds")
_KIND_ROLES = ("categorical", "numeric", "date", "text", "ordinal")
_LIST_ROLES = ("drop", "features", *_KIND_ROLES, "conditions", "voters", "votes")
_CLASHES = (
    ("drop", "features"),
    *combinations(_KIND_ROLES, 2),
    *((role, "sample_weight") for role in _KIND_ROLES if role != "numeric"),
    ("time", "text"),
    *((role, "features") for role in ("id", "group", "sample_weight", "folds")),
)
_BARE_WORD = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


def resolve(roles: Roles, table: Table) -> Roles:
    """The same roles with every column spelt as the header spells it."""
    mistakes = [
        Diagnostic(
            f"{table.source} already has a column `{name}`",
            "give the derived column another name, and `drop` this one if it is not wanted",
            each.name.span,
        )
        for each in roles.derived
        if (name := find_name(each.name.text, table.names))
    ]
    names = (*table.names, *(each.name.text for each in roles.derived))

    def found(mention: Mention) -> Mention:
        name = find_name(mention.text, names)
        if name is None:
            mistakes.append(missing_column(mention, table, names))
        return replace(mention, text=name or mention.text)

    for role in ("target", *SINGLE_ROLES):
        if mention := getattr(roles, role):
            roles = replace(roles, **{role: found(mention)})  # type: ignore[arg-type]
    for role in _LIST_ROLES:
        mentions = tuple(dict.fromkeys(map(found, getattr(roles, role))))
        roles = replace(roles, **{role: mentions})  # type: ignore[arg-type]
    missing = (replace(each, columns=tuple(map(found, each.columns))) for each in roles.missing)
    roles = replace(roles, missing=tuple(missing))
    for first, second in _CLASHES:
        mistakes += [
            Diagnostic(
                f"`{mention.text}` is named in both `{first}` and `{second}`",
                "remove it from one of them",
                mention.span,
            )
            for mention in _mentions(roles, second)
            if mention in _mentions(roles, first)
        ]
    if roles.target:
        mistakes += target_clashes(roles, roles.target.text)
    if mistakes:
        raise VoteQLError(*mistakes)
    return roles


def missing_values(roles: Roles, table: Table) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each column with the values that are blanks in it. An id is kept unless it is named."""
    names = roles.id, roles.folds, *roles.votes[:2]
    every = [name for name in table.names if Mention(name) not in names]
    values: dict[str, tuple[str, ...]] = {}
    for missing in roles.missing:
        for name in [column.text for column in missing.columns] or every:
            values[name] = values.get(name, ()) + missing.values
    return tuple(values.items())


def target_clashes(roles: Roles, target: str) -> list[Diagnostic]:
    uses = {role: f"`{role}`" for role in (*SINGLE_ROLES, "drop", "features", "date", "text")}
    uses |= {"conditions": "a condition or a target step", "voters": "`column[...]`"}
    uses |= {"votes": "`votes`"}
    return [
        Diagnostic(
            f"`{target}` is the target, so it cannot be used in {use}",
            "name another column here, or another target",
            mention.span,
        )
        for role, use in uses.items()
        for mention in _mentions(roles, role)
        if mention.text == target
    ]


def target_in_derive(target: str, span: Span) -> Diagnostic:
    cure = (
        "it is unknown when predicting; to transform it, use `log_target`, `relative` or `offset`"
    )
    return Diagnostic(f"`{target}` is the target, so it cannot be used in `derive`", cure, span)


def derivations_behind(names: Iterable[str], roles: Roles) -> list[Formula]:
    """The derived columns among these names, and those that they are derived from."""
    named, behind = set(map(word_key, names)), []
    for each in reversed(roles.derived):
        if word_key(each.name.text) in named:
            behind.append(each)
            named.update(map(word_key, each.words))
    return behind


def target_sources(roles: Roles, table: Table) -> tuple[Mention, ...]:
    """What would give a derived target away: its sources, and all else derived from them."""
    behind = derivations_behind([roles.target.text] if roles.target else [], roles)
    names = (*table.names, *(each.name.text for each in behind))
    found = (find_name(word, names) for each in behind for word in each.words)
    sources = list(filter(None, found))
    for each in roles.derived:
        if each not in behind and any(find_name(word, sources) for word in each.words):
            sources.append(each.name.text)
    return tuple(map(Mention, sources))


def missing_column(mention: Mention, table: Table, candidates: Iterable[str]) -> Diagnostic:
    help = did_you_mean(mention.text, candidates) or f"its columns are {listing(table.names)}"
    if len(table.names) == 1 and table.origin == "file":
        help += "; fields must be separated by commas, semicolons, tabs or bars"
    return Diagnostic(f"{table.source} has no column `{mention.text}`", help, mention.span)


def in_spec(name: str) -> str:
    """A column's name as a spec must write it, on one line whatever it holds."""
    if _BARE_WORD.fullmatch(name):
        return name
    quoted = json.dumps(name, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in quoted)


def _mentions(roles: Roles, role: str) -> tuple[Mention, ...]:
    value = getattr(roles, role)
    return value if isinstance(value, tuple) else (value,) if value else ()
