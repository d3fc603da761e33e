"""Typical rows made from a model's summary, and rows that mix their cells with real ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from voteql.core.votes import Array
from voteql.data.columns.category import UNSEEN, CategoryColumn
from voteql.data.columns.column import Column
from voteql.data.dataset import Dataset
from voteql.data.expressions.derived import derived_from
from voteql.data.own_columns import OwnColumn
from voteql.data.schema import Guest, Schema, find_name
from voteql.errors import mistake


def typical_rows(schema: Schema, positions: Callable[[str], Array]) -> Dataset:
    """`positions` says where each row lies, from 0 to 1, among a column's training cells."""
    if schema.summary is None:
        message = "this model, or a saved one in it, has no summary of its training columns"
        raise mistake(message, "fit it again with this release")
    summaries = {summary.name: summary for summary in schema.summary.columns}
    summarised = {column.name: column for column in reversed(schema.read_columns)}

    def cells(column: Column) -> Array:
        typical = summaries[column.name].at(positions(column.name))
        return _recoded(typical, summarised[column.name], column)

    def raw(name: str, numbers: bool) -> OwnColumn:
        if name not in summaries:
            return OwnColumn.of(np.empty(0))  # it says nothing, so each row keeps its own
        column, typical = summarised[name], cells(summarised[name])
        if isinstance(column, CategoryColumn):
            # An encoder may refuse a new level or a blank, so the first level stands in.
            levels = np.array(column.levels, dtype=float if numbers else object)
            return OwnColumn.of(levels[np.nan_to_num(typical).clip(0).astype(int)])
        if not numbers and column.kind != "text":
            message = f"an estimator reads `{name}` as text, and no typical cell of that is known"
            raise mistake(message, "give it the column as numbers")
        return OwnColumn.of(typical if numbers else np.full(len(typical), "", dtype=object))

    X = np.empty((len(positions("")), len(schema.features)))
    for at, feature in enumerate(schema.features):
        X[:, at] = cells(feature)
    return Dataset(
        X,
        conditions={it.name: cells(it) for it in schema.conditions},
        voters={it.name: _as_votes(it, cells(it)) for it in schema.voters},
        operands={it.name: cells(it) for it in schema.operands},
        guests={it.key: typical_rows(it.schema, positions) for it in schema.guests},
        own={name: raw(name, numbers) for name, numbers in schema.own},
    )


def _as_votes(voter: Column, cells: Array) -> Array:
    return np.where(cells == UNSEEN, np.nan, cells) if voter.kind == "category" else cells


def _recoded(cells: Array, summarised: Column, column: Column) -> Array:
    """A column that is read in two ways is summarised in the first."""
    if column == summarised:
        return cells
    if not isinstance(summarised, CategoryColumn):
        return cells if column.kind == summarised.kind else np.full(len(cells), np.nan)
    if column.kind == "text":
        return np.full(len(cells), np.nan)
    values = np.array([*map(column.read, summarised.levels), UNSEEN], dtype=float)
    recoded = np.where(np.isnan(cells), np.nan, values[np.nan_to_num(cells).astype(int)])
    return np.where(np.isinf(recoded), np.nan, recoded)


def hybrids(
    schema: Schema,
    real: Dataset,
    typical: Dataset,
    pairs: tuple[Array, Array],
    from_real: Mapping[str, Array],
) -> Dataset:
    """A row for each pair of a real row and a typical one. `from_real` says whose cell it has."""
    rows, partners = pairs

    def mixed(name: str, cells: Array, others: Array) -> Array:
        return np.where(from_real[name], cells[rows], others[partners])

    operands = {it: mixed(it, real.operands[it], typical.operands[it]) for it in real.operands}
    derived = derived_from(operands, schema, len(rows))

    def column(it: Column, cells: Array, others: Array) -> Array:
        if it.source in derived.cells:
            return it.read_all(derived, it.source)
        return mixed(it.source, cells, others)

    X = np.empty((len(rows), len(schema.features)), order="F")
    for at, feature in enumerate(schema.features):
        X[:, at] = column(feature, real.X[:, at], typical.X[:, at])
    conditions, voters = (
        {it.name: column(it, cells[it.name], others[it.name]) for it in columns}
        for columns, cells, others in (
            (schema.conditions, real.conditions, typical.conditions),
            (schema.voters, real.voters, typical.voters),
        )
    )

    def raw(name: str) -> OwnColumn:
        if name in derived.cells:
            return OwnColumn.of(np.asarray(derived.cells[name].values))
        if not len(others := typical.own[name].cells("numpy")):
            return real.own[name][rows]
        return OwnColumn.of(mixed(name, real.own[name].cells("numpy"), others))

    def hosted(guest: Guest) -> Dataset:
        tables = real.guests[guest.key], typical.guests[guest.key]
        return hybrids(guest.schema, *tables, pairs, _by_its_names(guest, from_real))

    return Dataset(
        X,
        conditions=conditions,
        voters=voters,
        texts=real.texts,
        guests={guest.key: hosted(guest) for guest in schema.guests},
        own={name: raw(name) for name in real.own},
    )


def _by_its_names(guest: Guest, from_real: Mapping[str, Array]) -> dict[str, Array]:
    names = {name: find_name(name, from_real) for name in guest.schema.inputs}
    if None in names.values():
        message = f"`{guest.name}` reads a derived column, so its reasons cannot be traced"
        raise mistake(message, "give the table that column itself")
    return {name: from_real[str(ours)] for name, ours in names.items()}
