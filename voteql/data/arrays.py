"""A numeric array as a dataset, by position and with no parsing."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.dataset import Dataset
from voteql.data.schema import Schema
from voteql.errors import counted, listing, mistake


def plain_dataset(X: Any, schema: Schema) -> Dataset | None:
    """Rows to predict, if they need no reading. A float64 array of the features is not copied."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub" and len(X) > 0
    if not (plain and schema.takes_any_number and schema.id is None):
        return None
    values = features = X.astype(np.float64, copy=False)
    conditions: dict[str, NDArray[Any]] = {}
    if not X.shape[1] == len(schema.features) == len(schema.inputs) or schema.conditions:
        position = {name: at for at, name in enumerate(names_by_position(X.shape[1], schema))}
        features = values[:, [position[column.name] for column in schema.features]]
        conditions = {column.name: values[:, position[column.name]] for column in schema.conditions}
    if np.isinf(values).any():
        return None
    return Dataset(features, row_numbers=np.arange(1, len(X) + 1), conditions=conditions)


def names_by_position(width: int, schema: Schema) -> tuple[str, ...]:
    """What an array's columns stand for: all those of training, or only those that are used."""
    if width == len(schema.given):
        return tuple(column.name for column in schema.given)
    if width == len(schema.inputs):
        return schema.inputs
    raise mistake(
        f"the array has {counted(width, 'column')}, and training had {len(schema.given)}",
        f"give {listing(column.name for column in schema.given)}, in that order",
    )
