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
from voteql.data.declared.answer_columns import is_beside_answers, probability_columns
from voteql.data.declared.mentions import SINGLE_ROLES
from voteql.data.roles import TARGET_NAMES, WILDCARD, Mention, Roles
from voteql.data.schema import find_name, find_names
from voteql.data.table import Table
from voteql.errors import listing, mistake

_ABOUT_THE_ROW = (ROW_NUMBER, ROW_LABEL, IDENTIFIER, FREE_TEXT)
# What a file of predictions calls its copy of the target.
_TRUTH_NAMES = {
    *TARGET_NAMES,
    "y",
    "y_true",
    "ytrue",
    "true",
    "truth",
    "true_label",
    "ground_truth",
}


def with_patterns_expanded(roles: Roles, table: Table) -> Roles:
    """A pattern passes over the target and the columns that have another role.

    A name that no column has stands for its columns `NAME.p_<class>`.
    """
    if all(each.text in table.cells for each in roles.voters):
        return roles
    others = [roles.target, *(getattr(roles, role) for role in SINGLE_ROLES)]
    taken = {find_name(each.text, table.names) for each in others if each}
    if roles.target is None:
        taken |= {name for name in table.names if name.casefold() in TARGET_NAMES}
    taken |= {
        name
        for file in table.joined
        for name, its_own in file.names.items()
        if its_own.casefold() in _TRUTH_NAMES
    }
    free = [it for it in table.names if it not in taken and not is_beside_answers(it, table.cells)]
    models = probability_columns(free)
    voters = []
    for each in roles.voters:
        if WILDCARD not in each.text and find_name(each.text, table.names):
            voters.append(each)
            continue
        names = [each.text] if each.text in table.cells else find_names(each.text, free)
        names += [it for model in find_names(each.text, models) for it in models[model].values()]
        if each.text == WILDCARD:
            names = _all_voters(names, roles, table)
        if not names and WILDCARD in each.text:
            cure = f"its columns are {listing(table.names)}"
            raise mistake(f"no voter in {table.source} matches `{each.text}`", cure, each.span)
        voters += [Mention(name, each.span) for name in names] or [each]
    return replace(roles, voters=tuple(voters))


def _all_voters(names: list[str], roles: Roles, table: Table) -> list[str]:
    """Beside joined files, the own columns of a table with a target are its features."""
    named_target = any(name.casefold() in TARGET_NAMES for name in table.names)
    if table.joined and (roles.target or named_target or not roles.only_voters):
        names = [name for name in names if name in table.joined_names]
    dropped = {find_name(it.text, table.names) for it in roles.drop}
    return [name for name in names if name not in dropped and _can_vote(table, name)]


def _can_vote(table: Table, name: str) -> bool:
    kind = kind_of(table, name)
    return kind != "date" and reason_to_leave_out(table, name, kind, table) not in _ABOUT_THE_ROW
