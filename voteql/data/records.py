"""One row, given as a dict, as a dataset: each column reads its cell, and no table is built."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from voteql.data.columns.category import UNSEEN
from voteql.data.columns.column import UNREADABLE, Column
from voteql.data.dataset import Dataset
from voteql.data.ids import ids_of
from voteql.data.schema import Schema, find_name


def plain_record(record: Any, schema: Schema) -> Dataset | None:
    """None for a row that needs the whole of `encode`, as for a note or a mistake."""
    if type(record) is not dict or not schema.reads_cells_alone:
        return None
    features, conditions = _read(record, schema.features), _read(record, schema.conditions)
    if features is None or conditions is None or all(value != value for value in features):
        return None
    ids = hashes = None
    if type(cell := record.get(schema.id)) in (str, int):
        ids, hashes = ids_of([str(cell)])
    elif schema.id and find_name(schema.id, map(str, record)):
        return None
    return Dataset(
        np.array([features], dtype=float),
        ids=ids,
        id_hashes=hashes,
        row_numbers=np.array([1]),
        conditions={
            column.name: np.array([value], dtype=float)
            for column, value in zip(schema.conditions, conditions, strict=True)
        },
    )


def _read(record: dict[Any, Any], columns: Iterable[Column]) -> list[float] | None:
    values = []
    for column in columns:
        if column.source not in record:
            return None
        value = column.read_cell(record[column.source])
        if abs(value) == UNREADABLE or (value == UNSEEN and column.kind == "category"):
            return None
        values.append(value)
    return values
