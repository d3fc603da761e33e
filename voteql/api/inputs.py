"""A spec and a table, checked against each other: where every command starts."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voteql.api.guests import drafted_with, hosting
from voteql.data.dataset import NO_TARGET, UNANSWERED, Dataset
from voteql.data.file_options import DEFAULT_OPTIONS, FileOptions
from voteql.data.roles import Mention, Roles
from voteql.data.schema import Schema
from voteql.errors import Source, VoteQLError, counted, listing, mistake
from voteql.language.parser import parse, read_spec
from voteql.language.syntax import Spec
from voteql.mistakes import Mistakes
from voteql.notes import Note
from voteql.plan.draft import Draft
from voteql.plan.metrics import check_target
from voteql.plan.problem import Problem

if TYPE_CHECKING:
    from voteql.data.table import Table

SpecLike = str | os.PathLike[str] | Spec  # a str is the spec's text
_NAMING_COLUMNS = ("target", "drop", "features", "categorical", "numeric", "id", "group", "time")


def parsed(spec: SpecLike) -> Spec:
    if isinstance(spec, Spec):
        return spec
    if isinstance(spec, os.PathLike):
        return parse(read_spec(Path(spec)))
    if not isinstance(spec, str):
        raise TypeError(f"a spec is text or a pathlib.Path, not {type(spec).__name__}")
    if spec.endswith(".vq") and "\n" not in spec and "#" not in spec:
        raise mistake(f"`{spec}` looks like a file's name", "pass it as a `pathlib.Path`")
    return parse(Source("<spec>", spec))


def read_problem(
    spec: SpecLike,
    data: Any,
    target: str | None = None,
    options: FileOptions = DEFAULT_OPTIONS,
    by: str | None = None,
    models: Mapping[str, Any] | None = None,
) -> Problem:
    """The spec's mistakes and any missing columns are reported together."""
    drafted = drafted_with(parsed(spec), models)
    if target is not None:
        drafted = drafted.with_roles(replace(drafted.settings.roles, target=Mention(target)))
    mistakes = Mistakes()
    mistakes.found = dict.fromkeys(drafted.mistakes)
    if not _names_columns(drafted.settings.roles):
        mistakes.raise_any()

    from voteql.data.declared.long_form_hint import long_form_hint
    from voteql.data.inference import infer_schema
    from voteql.data.reading import read_table
    from voteql.data.table import admitting

    with mistakes.noted():
        table = read_table(data, options, id=drafted.settings.roles.id)
        hint = long_form_hint(table, drafted.settings.roles)
        with admitting(hint or ""):
            schema = infer_schema(table, drafted.settings.roles)
        schema = hosting(drafted.guests, schema, table)
        if drafted.mistakes:
            # The table settles the task, and shows the mistakes that depend on its columns.
            drafted.plan(schema, len(table), schema.sample_weight is not None)
    mistakes.raise_any()

    from voteql.data.encoding import encode
    from voteql.data.joins import joined_folds
    from voteql.data.segments import segmented

    with admitting(hint or ""):
        dataset = segmented(encode(table, schema, "train"), table, schema, by)
        if hint:
            dataset = replace(dataset, notes=(Note("long form", "", hint), *dataset.notes))
        folds = joined_folds(table, schema, dataset)
        problem = replace(problem_of(drafted, schema, dataset, table.source), joined_folds=folds)
        return _with_all_rows(problem, table)


def _with_all_rows(problem: Problem, table: Table) -> Problem:
    """Where the answers come from voters, a row with no target is answered all the same."""
    from voteql.data.encoding import encode

    schema, known = problem.schema, problem.table
    by_voters = schema.crowd or not any(node.reads_features for node in problem.plan.ensembles)
    notes = tuple(note for note in known.notes if note.topic != NO_TARGET)
    if not (schema.voter_names and by_voters) or notes == known.notes:
        return problem
    all_rows = encode(table, schema, "answer")
    text = (
        f"`{schema.target}` is known for {len(known):,} of "
        f"{counted(len(all_rows), 'item' if schema.crowd else 'row')}; the others are not scored"
    )
    unreadable = (note for note in all_rows.notes if note.topic == UNANSWERED)
    notes = (*notes, Note(NO_TARGET, table.source, text), *unreadable)
    return replace(problem, table=replace(known, notes=notes), all_rows=all_rows)


def problem_of(drafted: Draft, schema: Schema, table: Dataset, source: str) -> Problem:
    if drafted.mistakes:
        raise VoteQLError(*drafted.mistakes)
    plan = drafted.plan(schema, len(table), table.weights is not None)
    if table.y is not None:
        plan = replace(plan, notes=(*plan.notes, *check_target(plan.metric_spans, table.y)))
    return Problem(plan, schema, table, source)


def announced(problem: Problem) -> Problem:
    """The command line's heading names the columns left out. A program has to be told."""
    from voteql.data.columns.usefulness import JUDGEMENTS

    judged = {name: why for name, why in problem.schema.left_out.items() if why in JUDGEMENTS}
    if not judged:
        return problem
    named = "; ".join(
        f"{listing((name for name in judged if judged[name] == why), most=100)} ({why})"
        for why in dict.fromkeys(judged.values())
    )
    text = (
        f"left out {named}; to keep a column, name it in `numeric` or `categorical`, "
        "and to silence this, in `drop`"
    )
    warnings.warn(text, UserWarning, stacklevel=3)
    notes = (Note("left out", "", text), *problem.table.notes)
    return replace(problem, table=replace(problem.table, notes=notes))


def _names_columns(roles: Roles) -> bool:
    others: list[object] = [roles.sample_weight, roles.folds, roles.conditions, roles.voters]
    others += [roles.date, roles.text, roles.ordinal, roles.derived, roles.where, roles.votes]
    others += [missing.columns for missing in roles.missing]
    return any(others) or any(getattr(roles, role) for role in _NAMING_COLUMNS)
