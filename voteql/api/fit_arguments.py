"""A problem from scikit-learn's arguments: `X`, with the target, weights and groups beside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voteql.api.guests import hosting
from voteql.api.inputs import problem_of
from voteql.core.votes import Array
from voteql.data.cells.labels import find_label
from voteql.data.columns.missing import without_missing
from voteql.data.declared.mentions import missing_values, resolve, target_sources
from voteql.data.declared.patterns import with_patterns_expanded
from voteql.data.declared.target import check_classes, choose_positive
from voteql.data.declared.voters import with_voters
from voteql.data.encoding import encode
from voteql.data.expressions.derived import learn_expressions, with_derived
from voteql.data.inference import infer_schema
from voteql.data.reading import Table, read_table
from voteql.data.roles import Mention, Missing, Roles
from voteql.data.schema import Schema, find_name
from voteql.data.sources.typed_cells import numpy_cells
from voteql.errors import mistake
from voteql.plan.draft import Draft
from voteql.plan.problem import Problem


@dataclass(frozen=True)
class Examples:
    X: Any
    y: Array  # indexes into `labels`, or values
    labels: Array | None
    weights: Array | None
    groups: Array | None  # codes


def problem_from(drafted: Draft, examples: Examples) -> Problem:
    table = read_table(examples.X)
    roles = _roles(drafted.settings.roles, table, examples)
    if examples.weights is not None and not examples.weights.all():
        table = table.take(np.flatnonzero(examples.weights))
    if drafted.settings.roles.where:
        table = _selected(table, roles, drafted.settings.roles, examples)
    schema = infer_schema(table, roles, labelled=False)
    resolved = resolve(with_patterns_expanded(roles, table), table)
    schema = hosting(drafted.guests, _with_classes(schema, table, resolved, examples), table)
    rows = encode(table, schema, "train")
    assert rows.row_numbers is not None
    kept = rows.row_numbers - 1
    rows = replace(rows, y=examples.y[kept])
    if examples.weights is not None:
        rows = replace(rows, weights=examples.weights[kept])
    if examples.groups is not None:
        rows = replace(rows, groups=examples.groups[kept])
        roles = replace(roles, group=Mention("groups"))  # so that the plan honours them
    return problem_of(drafted.with_roles(roles), schema, rows, table.source)


def _roles(roles: Roles, table: Table, examples: Examples) -> Roles:
    """The spec's roles, so that one spec serves both the command line and an estimator."""
    for role, setting, argument, given in (
        (roles.sample_weight, "sample_weight", "sample_weight", examples.weights),
        (roles.group, "group", "groups", examples.groups),
    ):
        if role and given is not None:
            message = f"the spec has `{setting} {role.text}`, and `fit` was given `{argument}` too"
            raise mistake(message, "leave out one of them", role.span)
    # Neither is needed here; but where `X` has them, neither may become a feature.
    unused = [it for it in (roles.target, roles.folds) if it and find_name(it.text, table.names)]
    missing = tuple(_missing_in_features(roles, examples))
    target = roles.target
    return replace(
        roles,
        target=None,
        folds=None,
        drop=(*roles.drop, *unused),
        missing=missing,
        where=None,
        ordinal=tuple(each for each in roles.ordinal if each != target),
        derived=tuple(each for each in roles.derived if each.name != target),
        target_sources=target_sources(roles, table),
    )


def _selected(table: Table, roles: Roles, written: Roles, examples: Examples) -> Table:
    """The rows of `where`, which reads `y` under the name of the spec's target."""
    labelled, target = table, written.target
    if target and not find_name(target.text, table.names):
        y = examples.y if examples.labels is None else examples.labels[examples.y]
        cells = {**table.cells, target.text: numpy_cells(y[table.row_numbers - 1])}
        origin = "array" if table.origin == "numeric array" else table.origin
        labelled = replace(table, cells=cells, origin=origin)
    roles = resolve(replace(roles, where=written.where, ordinal=written.ordinal), labelled)
    schema = Schema(None, "regression", missing=missing_values(roles, labelled))
    _, selected = learn_expressions(without_missing(labelled, schema.missing), roles, schema)
    return table.take(np.searchsorted(table.row_numbers, selected.row_numbers))


def _missing_in_features(roles: Roles, examples: Examples) -> Iterator[Missing]:
    """An estimator's `y` has no blanks, so it must be free of the values that are blanks in it."""
    for missing in roles.missing:
        columns = tuple(column for column in missing.columns if column != roles.target)
        if roles.target in missing.columns or not missing.columns:
            targets = np.unique(examples.y) if examples.labels is None else examples.labels
            for target in map(str, targets.tolist()):
                if find_label(target, missing.values) is not None:
                    message = f"`y` holds `{target}`, which the spec names in `missing`"
                    raise mistake(message, "leave those rows out of `X` and `y`")
        if columns or not missing.columns:
            yield replace(missing, columns=columns)


def _with_classes(schema: Schema, table: Table, roles: Roles, examples: Examples) -> Schema:
    classes = () if examples.labels is None else tuple(map(str, examples.labels))
    counts = Counter[str]()
    if classes:
        counts.update(dict(zip(classes, np.bincount(examples.y).tolist(), strict=True)))
        check_classes(counts, "`y`", roles)
    schema = replace(schema, classes=classes, positive=choose_positive(classes, counts, roles))
    names = {column.name: column.name for column in schema.columns}
    return with_voters(
        schema, with_derived(without_missing(table, schema.missing), schema, names), roles
    )
