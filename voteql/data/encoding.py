"""Applying a schema to a table, by column name and without typing anything again."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from voteql.data.arrays import names_by_position
from voteql.data.cells.labels import (
    BLANKS,
    BLANKS_OR_CLASSES,
    in_label_order,
    label_index,
    merge_spellings,
    tidy,
)
from voteql.data.cells.quantities import is_number
from voteql.data.columns.column import UNSEEN, level_codes, measured, stray_rows
from voteql.data.columns.kinds import kind_of, unit_of
from voteql.data.columns.odd_rows import refuse_odd_rows
from voteql.data.columns.readings import readings
from voteql.data.dataset import Dataset
from voteql.data.declared.mentions import in_spec, missing_column
from voteql.data.declared.row_roles import ids_of, memberships, times_of, weights_of
from voteql.data.declared.voters import votes_of
from voteql.data.roles import Mention
from voteql.data.schema import Column, Schema, find_name
from voteql.data.table import Table, shown
from voteql.errors import Diagnostic, VoteQLError, counted, listing, mistake
from voteql.notes import texts

Purpose = Literal["train", "test", "predict"]


def encode(table: Table, schema: Schema, purpose: Purpose) -> Dataset:
    """`train` and `test` leave out rows with no target or no weight; `predict` keeps them all."""
    found = _find_columns(table, schema, purpose)
    notes = [*texts(table.notes), *(schema.notes if purpose == "train" else ())]
    if purpose != "train":
        numbers = [found[column.name] for column in schema.features if column.kind == "number"]
        levels = (level for column in schema.features for level in column.levels)
        refuse_odd_rows(table, numbers, levels)
    if purpose == "predict":
        return _with_inputs(Dataset(np.empty(0)), table, schema, found, notes, purpose)
    measures = {column.name: column for column in schema.measures}

    def measure(name: str) -> Column:
        return measures.get(name, Column(name, "number"))

    y = weights = None
    unseen: tuple[str, ...] = ()
    if schema.target is not None:
        name = found[schema.target]
        if schema.task == "regression":
            y = measured(table, name, measure(schema.target), notes, _peers(schema, found))
        else:
            y, unseen = _labels(table, name, schema, purpose, notes)
        table, y = _with_target(table, name, y, schema, notes)
    if schema.sample_weight is not None:
        name = found[schema.sample_weight]
        weights = weights_of(table, name, measure(schema.sample_weight), notes)
        if len(kept := np.flatnonzero(weights)) < len(table):
            notes.append(f"left out {counted(len(table) - len(kept), 'row')} of zero weight")
            table, weights, y = table.take(kept), weights[kept], None if y is None else y[kept]
    dataset = Dataset(
        np.empty(0), y, weights, unseen_labels=unseen, relative_weights=weights is not None
    )
    if schema.group in found:
        groups, names = memberships(table, found[schema.group], "group")
        dataset = replace(dataset, groups=groups, group_names=names)
    if schema.folds in found:
        dataset = replace(dataset, folds=memberships(table, found[schema.folds], "fold")[0])
    if schema.time in found:
        times = times_of(table, found[schema.time], measure(schema.time), notes)
        dataset = replace(dataset, times=times)
    return _with_inputs(dataset, table, schema, found, notes, purpose)


def _find_columns(table: Table, schema: Schema, purpose: Purpose) -> dict[str, str]:
    """The table's name for each column of the schema that is wanted and there."""
    needed: list[str | None] = [*schema.inputs]
    optional = [schema.id]
    if purpose != "predict":
        needed += [schema.target, schema.sample_weight]
        (needed if purpose == "train" else optional).extend([schema.group, schema.time])
    if purpose == "train":
        needed.append(schema.folds)
    if _goes_by_position(table, schema, purpose):
        names = names_by_position(len(table.names), schema)
        table_names = dict(zip(names, table.names, strict=True))
    else:
        # A column that training knew under its own name cannot stand in for another.
        known = {column.name for column in schema.columns} | {schema.target}
        spare = [name for name in table.names if name not in known]
        table_names = {
            name: match
            for name in filter(None, needed + optional)
            if (match := name if name in table.cells else find_name(name, spare))
        }
    wanted = dict.fromkeys(filter(None, needed))
    if missing := [name for name in wanted if name not in table_names]:
        spare = [name for name in table.names if name not in table_names.values()]
        if len(missing) > 3:
            raise mistake(
                f"{table.source} lacks {counted(len(missing), 'column')} that training had: "
                f"{listing(missing, most=40)}",
                f"its columns are {listing(table.names)}",
            )
        raise VoteQLError(*(missing_column(Mention(name), table, spare) for name in missing))
    return {
        name: match for name, match in table_names.items() if name in wanted or name in optional
    }


def _goes_by_position(table: Table, schema: Schema, purpose: Purpose) -> bool:
    """Whether names cannot be matched, because one side was an array and had none."""
    if table.origin == "file" or purpose != "predict":
        return False
    unnamed = all(column.name == f"x{at}" for at, column in enumerate(schema.columns))
    matched = any(name in table.cells for name in schema.inputs)
    return table.origin != "frame" or (unnamed and schema.target is None and not matched)


def _peers(schema: Schema, found: dict[str, str]) -> list[tuple[str, Column]]:
    return [(found[column.name], column) for column in schema.features]


def _with_inputs(
    dataset: Dataset,
    table: Table,
    schema: Schema,
    found: dict[str, str],
    notes: list[str],
    purpose: Purpose,
) -> Dataset:
    peers = _peers(schema, found)
    mistakes: list[Diagnostic] = []

    def values(column: Column) -> NDArray[Any]:
        name = found[column.name]
        if column.kind != "category":
            return measured(table, name, column, notes, peers)
        spellings = table.cells[name].spellings
        codes = level_codes(table, name, column.levels)
        if purpose != "train" and UNSEEN in codes:
            new = [tidy(spellings.texts[at]) for at in np.flatnonzero(codes == UNSEEN)]
            notes.append(
                f"`{name}` has {counted(len(new), 'value')} that training never saw, "
                f"such as {shown(min(new))}"
            )
        return spellings.spread(codes)

    X = np.empty((len(table), len(schema.features)), order="F")
    for position, column in enumerate(schema.features):
        try:
            X[:, position] = values(column)
        except VoteQLError as error:
            mistakes += error.diagnostics
    if mistakes:
        raise VoteQLError(*mistakes)
    if purpose == "predict" and X.shape[1] > 1 and len(empty := _blank_rows(X)):
        notes.append(
            f"every feature is blank in {counted(len(empty), 'row')}, "
            f"starting on {table.place(empty[0])}"
        )
    conditions = {column.name: values(column) for column in schema.conditions}
    voters = {
        voter.name: votes_of(table, found[voter.name], voter, schema, notes)
        for voter in schema.voters
    }
    ids, id_hashes = ids_of(table, found[schema.id]) if schema.id in found else (None, None)
    return replace(
        dataset,
        X=X,
        ids=ids,
        id_hashes=id_hashes,
        row_numbers=table.row_numbers,
        conditions=conditions,
        voters=voters,
        notes=tuple(dict.fromkeys(notes)),
    )


def _blank_rows(X: NDArray[Any]) -> NDArray[Any]:
    rows = np.flatnonzero(np.isnan(X[:, 0]))
    return np.compress(np.isnan(X[rows]).all(axis=1), rows)


def _labels(
    table: Table, name: str, schema: Schema, purpose: Purpose, notes: list[str]
) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Class indexes with NaN for none, and the labels that training never saw."""
    spellings = table.cells[name].spellings
    codes = level_codes(table, name, schema.classes)
    new = Counter({spellings.texts[at]: 0 for at in np.flatnonzero(codes == UNSEEN)})
    if new and all(map(is_number, schema.classes)) and kind_of(table, name) == "number":
        read = readings(table, name, "number")
        for at in np.unique(spellings.codes[stray_rows(read, unit_of(read))]):
            if new.pop(spellings.texts[at], None) is not None:
                codes[at] = np.nan
    # In training, only rows of zero weight can have a new label, and they are left out.
    if not new or purpose == "train":
        return spellings.spread(codes), ()
    new.update({text: spellings.counts[text] for text in new})
    unseen = in_label_order(set(merge_spellings(new).values()))
    index = label_index(unseen)
    for at in np.flatnonzero(codes == UNSEEN):
        codes[at] = len(schema.classes) + (index.find(spellings.texts[at]) or 0)
    notes.append(
        f"{table.source} has labels that training never saw, so no model can get its "
        f"{counted(new.total(), 'row')} with them right: {listing(unseen)}"
    )
    return spellings.spread(codes), unseen


def _with_target(
    table: Table, name: str, y: NDArray[Any], schema: Schema, notes: list[str]
) -> tuple[Table, NDArray[Any]]:
    absent = np.isnan(y)
    if absent.all():
        raise mistake(
            f"the target `{name}` is blank in every row of {table.source}",
            "give rows whose target is known; `voteql predict` takes rows without one",
        )
    if absent.any():
        rows = np.flatnonzero(absent)
        written = table.cells[name].text.gather(rows).str.strip_chars().fill_null("")
        words = sorted(set(written.to_list()) - {""})
        note = f"left out {counted(len(rows), 'row')} with no target, from {table.place(rows[0])}"
        if words:
            note += f", taking {listing(words, most=4)} for a blank"
        if schema.classes and {word.casefold() for word in words} - (BLANKS - BLANKS_OR_CLASSES):
            note += f" (if it is a class, write `categorical {in_spec(name)}`)"
        notes.append(note)
        table, y = table.take(np.flatnonzero(~absent)), y[~absent]
    return table, y.astype(np.int32 if schema.task == "classification" else np.float64)
