"""Applying a schema to a table, by column name and without typing anything again."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from voteql.data.arrays import names_by_position
from voteql.data.cells.labels import (
    BLANKS_OR_CLASSES,
    in_label_order,
    is_gap,
    label_index,
    merge_spellings,
    tidy,
    word_key,
)
from voteql.data.columns.category import UNSEEN, CategoryColumn
from voteql.data.columns.column import Column, Faults, blank_faults
from voteql.data.columns.missing import without_missing
from voteql.data.columns.number import NumberColumn
from voteql.data.columns.odd_rows import refuse_odd_rows
from voteql.data.columns.text import texts_of
from voteql.data.dataset import NO_TARGET, UNANSWERED, Dataset
from voteql.data.declared.long_form import LongForm
from voteql.data.declared.mentions import in_spec, missing_column
from voteql.data.declared.row_roles import memberships, times_of, weights_of
from voteql.data.declared.voters import bad_vote, votes_of
from voteql.data.expressions.derived import selected_rows, with_derived
from voteql.data.guests import own_column
from voteql.data.ids import ids_of
from voteql.data.roles import JOINED, Mention
from voteql.data.schema import Schema, find_name
from voteql.data.table import Table, admitting, shown
from voteql.errors import Diagnostic, VoteQLError, counted, listing, mistake
from voteql.notes import Note, once_each

Purpose = Literal["train", "test", "predict", "answer"]
_MOST_NAMED = 50  # unreadable rows in one batch


def encode(table: Table, schema: Schema, purpose: Purpose) -> Dataset:
    """`train` and `test` leave out rows with no target or no weight; `predict` keeps them all.

    `answer` is `predict` on the rows that `where` selects.
    A cell that cannot be read as in training is an error, but in `predict` it only marks its row.
    """
    with admitting(table.doubt):
        return _encoded(table, schema, purpose)


def _encoded(given: Table, schema: Schema, purpose: Purpose) -> Dataset:
    found = _find_columns(given, schema, purpose)
    notes = [*given.notes, *(schema.notes if purpose == "train" else ())]
    table = without_missing(
        given, [(found[it], values) for it, values in schema.missing if it in found]
    )
    if schema.crowd:
        return _encode_items(table, schema, found, purpose)
    if purpose != "train":
        numbers = [found[it.name] for it in schema.given if it.kind == "number"]
        levels = (level for it in schema.columns if it.kind == "category" for level in it.levels)
        refuse_odd_rows(table, numbers, levels)
    if schema.where and purpose != "predict":
        selected = selected_rows(table, schema, found)
        if purpose == "test" and len(selected) < len(table):
            rows = counted(len(table) - len(selected), "row")
            text = f"`where {schema.where.name}` leaves out {rows} of {table.source}"
            notes.append(Note("where", table.source, text))
        table = table.take(selected)
    purpose = "predict" if purpose == "answer" else purpose
    faults: Faults = {}
    table = with_derived(table, schema, found, faults if purpose == "predict" else None)
    if purpose == "predict":
        dataset = _with_inputs(Dataset(np.empty(0)), table, schema, found, notes, purpose, faults)
        return _with_guests(dataset, given, table, schema, found, purpose)
    measures = {column.name: column for column in schema.measures}
    y = weights = None
    unseen: tuple[str, ...] = ()
    if schema.target is not None:
        name, measure = found[schema.target], measures.get(schema.target)
        if measure and schema.task == "regression":
            y = measure.read_or_refuse(table, name)
        else:
            strays = measure.blanks if isinstance(measure, NumberColumn) else None
            y, unseen = _labels(table, name, schema, strays)
        # In training, only rows of zero weight can have a new label, and they are left out.
        if unseen := unseen if purpose == "test" else ():
            rows = counted(int((y >= len(schema.classes)).sum()), "row")
            text = (
                f"{table.source} has labels that training never saw, so no model can get its "
                f"{rows} with them right: {listing(unseen)}"
            )
            notes.append(Note("new labels", table.source, text))
        table, y = _with_target(table, name, y, schema, notes)
    if schema.sample_weight is not None:
        weights = weights_of(table, found[schema.sample_weight], measures[schema.sample_weight])
        if len(kept := np.flatnonzero(weights)) < len(table):
            text = f"left out {counted(len(table) - len(kept), 'row')} of zero weight"
            notes.append(Note("zero weight", table.source, text))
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
        dataset = replace(dataset, times=times_of(table, found[schema.time], measures[schema.time]))
    dataset = _with_inputs(dataset, table, schema, found, notes, purpose, faults)
    return _with_guests(dataset, given, table, schema, found, purpose)


def _encode_items(table: Table, schema: Schema, found: dict[str, str], purpose: Purpose) -> Dataset:
    assert schema.crowd
    long_form = LongForm.of(table, (found[name] for name in schema.crowd.names))
    long_form.refuse_varying(Mention(found[it]) for it in found if it not in schema.crowd.names)
    own_id = None if schema.id == schema.crowd.item else schema.id
    items = encode(long_form.items, replace(schema, crowd=None, id=own_id), purpose)
    return long_form.with_votes(items, schema)


def _find_columns(table: Table, schema: Schema, purpose: Purpose) -> dict[str, str]:
    """The table's name for each column of the schema that is wanted and there."""
    needed: list[str | None] = [*schema.used]
    optional = [schema.id]
    if purpose != "predict":
        needed += [schema.target, schema.sample_weight]
        needed += [column.name for column in schema.where.columns] if schema.where else []
        (needed if purpose == "train" else optional).extend([schema.group, schema.time])
    if purpose == "train":
        needed.append(schema.folds)
    derived = {each.name for each in schema.derived}
    required = schema.lineage(filter(None, needed))
    every = [*(column.name for column in schema.given), schema.target]
    wanted = [name for name in every if name and name in required and name not in derived]
    sought = schema.lineage(filter(None, needed + optional)) - derived
    if _goes_by_position(table, schema, purpose):
        names = names_by_position(len(table.names), schema)
        table_names = dict(zip(names, table.names, strict=True))
    else:
        # A column that training knew under its own name cannot stand in for another.
        known = {column.name for column in schema.columns} | {schema.target}
        spare = [name for name in table.names if name not in known]
        table_names = {
            name: match
            for name in sought
            if (match := name if name in table.cells else find_name(name, spare))
        }
    if missing := [name for name in wanted if name not in table_names]:
        spare = [name for name in table.names if name not in table_names.values()]
        joined = any(schema.left_out.get(name) == JOINED for name in missing)
        if len(missing) > 3 or joined:
            raise mistake(
                f"{table.source} lacks {counted(len(missing), 'column')} that training had: "
                f"{listing(missing, most=40)}",
                "training joined such columns from other files; give those with `--join`"
                if joined
                else f"its columns are {listing(table.names)}",
            )
        raise VoteQLError(*(missing_column(Mention(name), table, spare) for name in missing))
    for name in filter(None, optional):
        if (lineage := schema.lineage([name])) - derived <= table_names.keys():
            required |= lineage
    return {name: name if name in derived else table_names[name] for name in required}


def _goes_by_position(table: Table, schema: Schema, purpose: Purpose) -> bool:
    """Whether names cannot be matched, because one side was an array and had none."""
    if table.origin == "file" or purpose != "predict":
        return False
    unnamed = all(column.name == f"x{at}" for at, column in enumerate(schema.given))
    matched = any(name in table.cells for name in schema.inputs)
    return table.origin != "frame" or (unnamed and schema.target is None and not matched)


def _with_inputs(
    dataset: Dataset,
    table: Table,
    schema: Schema,
    found: dict[str, str],
    notes: list[Note],
    purpose: Purpose,
    faults: Faults,
) -> Dataset:
    def values(column: Column, votes: bool = False) -> NDArray[Any]:
        name = found[column.source]
        read = votes_of(table, name, column, schema) if votes else column.read_all(table, name)
        if column.kind == "category" and not votes:
            notes.extend(_new_levels(table, name, read) if purpose != "train" else ())
            return read
        return blank_faults(column, read, faults)

    def complaint(column: Column, row: int) -> Diagnostic:
        if column in schema.voters:
            return bad_vote(table, found[column.source], row, column, schema)
        return column.complaint(table, found[column.source], row)

    X = np.empty((len(table), len(schema.features)), order="F")
    for position, column in enumerate(schema.features):
        X[:, position] = values(column)
    conditions = {column.name: values(column) for column in schema.conditions}
    voters = {column.name: values(column, votes=True) for column in schema.voters}
    operands = {
        it.name: blank_faults(it, it.read_all(table, found[it.name]), {}) for it in schema.operands
    }
    if faults and purpose != "predict":
        raise VoteQLError(*(complaint(column, rows[0]) for column, rows in faults.items()))
    unreadable = None
    if faults:
        unreadable = np.zeros(len(table), dtype=bool)
        unreadable[np.concatenate(list(faults.values()))] = True
        rows = np.flatnonzero(unreadable)
        for row in rows[:_MOST_NAMED]:
            column = next(column for column, unread in faults.items() if row in unread)
            text = f"a row has no answer: {complaint(column, row).message}"
            notes.append(Note(UNANSWERED, str(table.row_numbers[row]), text))
        if len(rest := rows[_MOST_NAMED:]):
            text = f"{counted(len(rest), 'more row')} cannot be read, from {table.place(rest[0])}"
            notes.append(Note(UNANSWERED, str(table.row_numbers[rest[0]]), text))
    if purpose == "predict" and X.shape[1] > 1 and len(empty := _blank_rows(X, unreadable)):
        text = (
            f"every feature is blank in {counted(len(empty), 'row')}, "
            f"starting on {table.place(empty[0])}"
        )
        notes.append(Note("blank rows", table.source, text))
    ids = id_hashes = None
    if schema.id in found:
        ids, id_hashes = ids_of(table.cells[found[schema.id]].text.to_list())
    return replace(
        dataset,
        X=X,
        ids=ids,
        id_hashes=id_hashes,
        row_numbers=table.row_numbers,
        conditions=conditions,
        voters=voters,
        operands=operands,
        texts={
            column.name: texts_of(table, found[column.source], cells)
            for column, cells in zip(schema.features, X.T, strict=True)
            if column.kind == "text"
        },
        unreadable=unreadable,
        notes=once_each(notes),
    )


def _with_guests(
    dataset: Dataset,
    given: Table,
    table: Table,
    schema: Schema,
    found: dict[str, str],
    purpose: Purpose,
) -> Dataset:
    """They read the cells as `given`, before this spec's `missing`, and `table`'s derived ones."""
    if not (schema.guests or schema.own):
        return dataset
    kept = given.take(np.searchsorted(given.row_numbers, table.row_numbers))
    derived = {name: table.cells[name] for name in table.derived_names}
    table = replace(table, cells={**kept.cells, **derived})
    own = {name: own_column(table, found[name], numbers) for name, numbers in schema.own}
    if table.origin != "file":  # an array's columns now have the names that they stand for
        renamed = {name: table.cells[its] for name, its in found.items()}
        table = replace(table, cells={**table.cells, **renamed}, origin="frame")
    guests = {guest.key: _encoded(table, guest.schema, "predict") for guest in schema.guests}
    notes = [*dataset.notes, *(note for each in guests.values() for note in each.notes)]
    masks = [it.unreadable for it in (dataset, *guests.values()) if it.unreadable is not None]
    if masks and purpose != "predict":
        first = next(note.text for note in notes if note.topic == UNANSWERED)
        raise mistake(f"from a saved model, {first}", "write the column as it was in its training")
    unreadable = np.any(masks, axis=0) if masks else None
    return replace(dataset, guests=guests, own=own, unreadable=unreadable, notes=once_each(notes))


def _new_levels(table: Table, name: str, codes: NDArray[Any]) -> list[Note]:
    if not (unseen := codes == UNSEEN).any():
        return []
    new = set(map(tidy, table.cells[name].spellings.take(np.flatnonzero(unseen)).texts))
    text = (
        f"`{name}` has {counted(len(new), 'value')} that training never saw, "
        f"such as {shown(min(new))}"
    )
    return [Note("new levels", name, text)]


def _blank_rows(X: NDArray[Any], unreadable: NDArray[Any] | None) -> NDArray[Any]:
    blank = np.isnan(X[:, 0])
    rows = np.flatnonzero(blank if unreadable is None else blank & ~unreadable)
    return np.compress(np.isnan(X[rows]).all(axis=1), rows)


def _labels(
    table: Table, name: str, schema: Schema, strays: tuple[str, ...] | None
) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Class indexes with NaN for none, and the labels that training never saw.

    `strays` are the words that were blanks among labels that are numbers.
    """
    spellings, column = table.cells[name].spellings, CategoryColumn(name, levels=schema.classes)
    codes = {text: column.read(text) for text in spellings.texts}
    new = {text: spellings.counts[text] for text, code in codes.items() if code == UNSEEN}
    if strays is not None:
        blanks = [text for text in new if is_gap(text) or word_key(text) in strays]
        codes |= dict.fromkeys(blanks, np.nan)
        new = {text: rows for text, rows in new.items() if text not in blanks}
    unseen = in_label_order(set(merge_spellings(new).values()))
    codes |= {text: len(schema.classes) + (label_index(unseen).find(text) or 0) for text in new}
    return spellings.spread(np.array(list(codes.values()), dtype=np.float64)), unseen


def _with_target(
    table: Table, name: str, y: NDArray[Any], schema: Schema, notes: list[Note]
) -> tuple[Table, NDArray[Any]]:
    absent = np.isnan(y)
    if absent.all():
        raise mistake(
            f"the target `{name}` is blank in every row of {table.source}",
            "give rows whose target is known; `voteql predict` takes rows without one",
        )
    if absent.any():
        rows = np.flatnonzero(absent)
        written = table.cells[name].take(rows).spellings.texts
        words = sorted(set(map(str.strip, written)) - {""})
        note = f"left out {counted(len(rows), 'row')} with no target, from {table.place(rows[0])}"
        if words:
            note += f", taking {listing(words, most=4)} for a blank"
        if schema.classes and {word.casefold() for word in words} & BLANKS_OR_CLASSES:
            note += f" (if it is a class, write `categorical {in_spec(name)}`)"
        notes.append(Note(NO_TARGET, table.source, note))
        table, y = table.take(np.flatnonzero(~absent)), y[~absent]
    return table, y.astype(np.int32 if schema.task == "classification" else np.float64)
