"""From a training table and what the spec says about it to a schema."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from voteql.core.votes import Task
from voteql.data.cells.labels import in_label_order
from voteql.data.columns.category import CategoryColumn, level_counts
from voteql.data.columns.column import IgnoredColumn
from voteql.data.columns.kinds import are_codes, kind_of, mixture_note, typing_notes
from voteql.data.columns.missing import without_missing
from voteql.data.columns.number import measure_column
from voteql.data.columns.odd_rows import refuse_odd_rows
from voteql.data.columns.ordinal import OrdinalColumn
from voteql.data.columns.readings import readings
from voteql.data.columns.usefulness import (
    CONSTANT,
    EMPTY,
    FREE_TEXT,
    IDENTIFIER,
    ROW_NUMBER,
    is_named_as_identifier,
    reason_to_leave_out,
)
from voteql.data.declared.long_form import LongForm
from voteql.data.declared.mentions import (
    SINGLE_ROLES,
    in_spec,
    missing_values,
    resolve,
    target_clashes,
    target_sources,
)
from voteql.data.declared.patterns import with_patterns_expanded
from voteql.data.declared.row_roles import time_column, weights_of
from voteql.data.declared.target import check_classes, choose_positive, choose_target, read_target
from voteql.data.declared.voters import labels_of_voters, with_voters
from voteql.data.expressions.derived import learn_expressions, target_readers
from voteql.data.roles import JOINED, Mention, Roles
from voteql.data.schema import KINDS, AnyColumn, Schema
from voteql.data.table import Table, admitting
from voteql.errors import VoteQLError, listing, mistake
from voteql.mistakes import Mistakes
from voteql.notes import Note

_ROLE_REASONS = {
    "id": "the id",
    "group": "the group",
    "sample_weight": "the sample weight",
    "folds": "the folds",
}


def infer_schema(table: Table, roles: Roles, *, labelled: bool = True) -> Schema:
    """Type every column. Without `labelled`, the target is not in the table."""
    with admitting(table.doubt):
        return _inferred(table, roles, labelled)


def _inferred(table: Table, roles: Roles, labelled: bool) -> Schema:
    roles = with_patterns_expanded(roles, table)
    roles = replace(roles, target_sources=roles.target_sources or target_sources(roles, table))
    roles = resolve(roles if labelled else replace(roles, target=None), table)
    missing = missing_values(roles, table)
    table = without_missing(table, missing)
    refuse_odd_rows(table, [name for name in table.names if kind_of(table, name) == "number"])
    schema = Schema(None, "classification", missing=missing)
    if roles.votes:
        long_form = LongForm.of(table, (each.text for each in roles.votes))
        items, roles = long_form.for_items(roles)
        return long_form.completed(_typed(items, schema, roles, labelled, long_form), roles)
    return _typed(table, schema, roles, labelled)


def _typed(
    whole: Table, schema: Schema, roles: Roles, labelled: bool, long_form: LongForm | None = None
) -> Schema:
    schema, table = learn_expressions(whole, roles, schema)
    target = choose_target(table, roles) if labelled else None
    if target and (
        clashes := target_clashes(roles, target) + target_readers(schema, roles, target)
    ):
        raise VoteQLError(*clashes)
    schema, rows = _outcome(table, replace(schema, target=target), roles, labelled, long_form)
    notes = list(schema.notes)
    columns = _columns(rows, whole, target, roles, notes)
    features = {it.name: it for it in columns if not isinstance(it, IgnoredColumn)}
    time = (time_column(rows, roles.time, roles),) if roles.time else ()
    schema = replace(
        schema,
        columns=columns,
        conditions=tuple(
            features.get(name) or KINDS[_kind(rows, name, roles)].learn(rows, name, roles)
            for name in (mention.text for mention in roles.conditions)
        ),
        measures=schema.measures + time,
        notes=tuple(notes),
    )
    return with_voters(schema, rows, roles)


def _outcome(
    table: Table, schema: Schema, roles: Roles, labelled: bool, long_form: LongForm | None
) -> tuple[Schema, Table]:
    """The schema with all but its columns, and the rows that training will keep."""
    name = schema.target
    target = None if name is None else read_target(table, name, roles)
    keep = target.present if target else np.ones(len(table), dtype=bool)
    if not keep.any():
        raise mistake(
            f"the target `{name}` is blank in every row of {table.source}",
            "train on rows whose target is known",
            roles.target.span if roles.target else None,
        )
    rows = table.take(np.flatnonzero(keep))
    measures = [target.measure] if target and target.measure else []
    if roles.sample_weight:
        measures.append(measure_column(rows, roles.sample_weight.text, roles))
        rows = rows.take(np.flatnonzero(weights_of(rows, measures[-1].name, measures[-1])))
    task: Task = target.task if target else roles.task or "classification"
    counts: Counter[str] = Counter()
    notes = list(target.notes if target else ())
    if target and name is not None and task == "classification":
        counts = level_counts(rows, name, target.real_blanks)
        if long_form:
            counts = long_form.with_voted_classes(name, counts, roles)
        check_classes(counts, f"the target `{name}`", roles)
        notes += typing_notes(rows, CategoryColumn(name)) + mixture_note(rows, name)
    elif target is None and labelled:
        task, counts = long_form.labels(roles) if long_form else labels_of_voters(rows, roles)
    classes = in_label_order(counts)
    if name is not None and Mention(name) in roles.ordinal:
        classes = tuple(sorted(classes, key=OrdinalColumn.learn(rows, name, roles).read))
    named = {role: mention.text for role in SINGLE_ROLES if (mention := getattr(roles, role))}
    positive = choose_positive(classes, counts, roles) if labelled else None
    schema = replace(schema, task=task, classes=classes, positive=positive, **named)
    return replace(schema, measures=tuple(measures), notes=tuple(notes)), rows


def _declared_kind(name: str, roles: Roles) -> str | None:
    declared = {
        "category": roles.categorical,
        "number": roles.numeric,
        "date": roles.date,
        "text": roles.text,
        "ordinal": roles.ordinal,
    }
    return next((kind for kind, names in declared.items() if Mention(name) in names), None)


def _kind(table: Table, name: str, roles: Roles) -> str:
    if declared := _declared_kind(name, roles):
        return declared
    key = name, "kind", roles.time == Mention(name), roles.decimal
    return table.remember(key, lambda: _undeclared_kind(table, name, roles))


def _undeclared_kind(table: Table, name: str, roles: Roles) -> str:
    kind = kind_of(table, name)
    if kind == "category" and reason_to_leave_out(table, name, kind, table) == FREE_TEXT:
        return "text"
    if kind != "number" or roles.time == Mention(name) or not are_codes(table, name):
        return kind
    if roles.decimal == "comma" and readings(table, name, kind).proofs[1] is not None:
        return kind
    # Codes that seldom recur would be left out, and their order may be worth something.
    lost = reason_to_leave_out(table, name, "category", table) == IDENTIFIER
    return kind if lost and not is_named_as_identifier(table, name) else "category"


def _columns(
    rows: Table, whole: Table, target: str | None, roles: Roles, notes: list[Note]
) -> tuple[AnyColumn | IgnoredColumn, ...]:
    reasons = {name: _reason(rows, whole, name, roles) for name in rows.names if name != target}
    if all(reasons.values()) and roles.reads_features and not (roles.only_voters or roles.votes):
        reasons = _last_resort(reasons, rows, notes)

    def column(name: str) -> AnyColumn | IgnoredColumn:
        reason = reasons[name]
        return IgnoredColumn(name, reason=reason) if reason else _feature(rows, name, roles, notes)

    return tuple(Mistakes.each(column, list(reasons)))


def _reason(rows: Table, whole: Table, name: str, roles: Roles) -> str | None:
    """Why the column is not a feature."""
    mention = Mention(name)
    if mention in roles.features:
        return None
    for role, reason in _ROLE_REASONS.items():
        if getattr(roles, role) == mention:
            return reason
    if mention in roles.drop:
        return "dropped"
    if roles.votes and not roles.reads_features:
        return "read by no model"
    if name in rows.joined_names and (roles.features or not _declared_kind(name, roles)):
        return JOINED
    if roles.features:
        return "not among the features"
    if _declared_kind(name, roles):
        return None
    if mention in roles.target_sources:
        return (
            "shares a source with the target"
            if name in rows.derived_names
            else "a source of the target"
        )
    if rows.origin == "numeric array" or name in rows.derived_names:
        return None
    return reason_to_leave_out(rows, name, _kind(rows, name, roles), whole)


def _last_resort(
    reasons: dict[str, str | None], rows: Table, notes: list[Note]
) -> dict[str, str | None]:
    """With nothing better, a constant still gives the class shares, and a counter a trend."""
    for allowed in (CONSTANT, ROW_NUMBER):
        if kept := [name for name, reason in reasons.items() if reason == allowed]:
            text = f"kept {listing(kept)}, though {allowed}, for want of any other feature"
            notes.append(Note("kept", "", text))
            return reasons | dict.fromkeys(kept)
    left_out = "; ".join(f"`{name}` is {reason}" for name, reason in list(reasons.items())[:8])
    if not reasons:
        raise mistake(
            f"{rows.source} has only one column, so there is nothing to learn from",
            "add feature columns, separated by commas, semicolons, tabs or bars",
        )
    usable = any(reason != EMPTY for reason in reasons.values())
    raise mistake(
        f"{rows.source} has no column to learn from: {left_out}",
        "name the columns to use with `features`" if usable else "fill in at least one of them",
    )


def _feature(rows: Table, name: str, roles: Roles, notes: list[Note]) -> AnyColumn:
    for setting, kind in (("numeric", "number"), ("date", "serial")):
        for mention in getattr(roles, setting):
            if mention.text == name and not len(readings(rows, name, kind).known):
                raise mistake(
                    f"`{name}` is named in `{setting}` and has no {_kind(rows, name, roles)}s: "
                    f"it starts with {rows.quote(name, 0)}",
                    f"remove it from `{setting}`, or write `drop {in_spec(name)}`",
                    mention.span,
                )
    column = KINDS[_kind(rows, name, roles)].learn(rows, name, roles)
    if column.kind == "category" and Mention(name) not in roles.categorical:
        notes += mixture_note(rows, name)
    if column.kind != "text" and name not in rows.derived_names:
        notes += typing_notes(rows, column)
    return column
