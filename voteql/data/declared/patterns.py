"""`column[oof_*]`: the columns that a pattern stands for."""

from __future__ import annotations

from dataclasses import replace

from voteql.data.columns.kinds import kind_of
from voteql.data.columns.usefulness import (
    FREE_TEXT,
    IDENTIFIER,
    ROW_LABEL,
    ROW_NUMBER,
    reason_to_leave_out,
)
from voteql.data.declared.mentions import SINGLE_ROLES
from voteql.data.roles import TARGET_NAMES, WILDCARD, Mention, Roles
from voteql.data.schema import find_name, find_names
from voteql.data.table import Table
from voteql.errors import listing, mistake

_ABOUT_THE_ROW = (ROW_NUMBER, ROW_LABEL, IDENTIFIER, FREE_TEXT)


def with_patterns_expanded(roles: Roles, table: Table) -> Roles:
    """A pattern passes over the target and the columns that have another role."""
    if not any(WILDCARD in each.text for each in roles.voters):
        return roles
    others = [roles.target, *(getattr(roles, role) for role in SINGLE_ROLES)]
    taken = {find_name(each.text, table.names) for each in others if each}
    if roles.target is None:
        taken |= {name for name in table.names if name.casefold() in TARGET_NAMES}
    free = [name for name in table.names if name not in taken]
    voters = []
    for each in roles.voters:
        if WILDCARD not in each.text or each.text in table.cells:
            voters.append(each)
            continue
        names = find_names(each.text, free)
        if each.text == WILDCARD:
            dropped = {find_name(it.text, table.names) for it in roles.drop}
            names = [name for name in names if name not in dropped and _can_vote(table, name)]
        if not names:
            cure = f"its columns are {listing(table.names)}"
            raise mistake(f"no voter in {table.source} matches `{each.text}`", cure, each.span)
        voters += [Mention(name, each.span) for name in names]
    return replace(roles, voters=tuple(voters))


def _can_vote(table: Table, name: str) -> bool:
    kind = kind_of(table, name)
    return kind != "date" and reason_to_leave_out(table, name, kind, table) not in _ABOUT_THE_ROW
