"""Test rows with one column shuffled, for permutation importance."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.data.schema import Schema, find_name
from voteql.engine.rows import RowSet


def shuffled(test: RowSet, schema: Schema, column: str, seed: int) -> RowSet:
    arguments = test.job, schema, column, seed
    rows = test.remade(test.source.graph.add("lazy", None, _shuffled_frame, *arguments))
    table = _shuffled_table(test.source.table, schema, test.in_table, column, seed)
    return replace(rows, source=replace(rows.source, table=table))


def _order(rows: Array, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(len(rows))


def _shuffled_frame(frame: Frame, schema: Schema, column: str, seed: int) -> Frame:
    X = _shuffled_features(frame.X, schema, column, _order(frame.rows, seed))
    return replace(frame, X=X, table=_shuffled_table(frame.table, schema, frame.rows, column, seed))


def _shuffled_features(X: Array, schema: Schema, column: str, donors: Array) -> Array:
    X = X.copy(order="K")
    for at, feature in enumerate(schema.features):
        if feature.name == column:
            X[:, at] = X[donors, at]
    return X


def _shuffled_table(table: Dataset, schema: Schema, rows: Array, column: str, seed: int) -> Dataset:
    """Routes, voters and models from elsewhere read the table, not the features."""
    donors = np.arange(len(table))
    donors[rows] = rows[_order(rows, seed)]

    def mixed(columns: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**columns, column: columns[column][donors]} if column in columns else columns

    guests = {}
    for guest in schema.guests:
        own, name = table.guests[guest.key], find_name(column, guest.schema.inputs) or ""
        own = replace(own, X=_shuffled_features(own.X, guest.schema, name, donors))
        guests[guest.key] = _shuffled_table(own, guest.schema, rows, name, seed)
    columns = {name: mixed(getattr(table, name)) for name in ("conditions", "voters", "own")}
    return replace(table, guests=guests, **columns)  # type: ignore[arg-type]
