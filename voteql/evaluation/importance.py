"""Test rows with one column shuffled, for permutation importance."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.engine.rows import RowSet


def shuffled(test: RowSet, column: str, seed: int) -> RowSet:
    rows = test.remade(test.source.graph.add("lazy", None, _shuffled_frame, test.job, column, seed))
    table = _shuffled_table(test.source.table, test.in_table, column, seed)
    return replace(rows, source=replace(rows.source, table=table))


def _order(rows: Array, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(len(rows))


def _shuffled_frame(frame: Frame, column: str, seed: int) -> Frame:
    X = frame.X.copy(order="K")
    for at, feature in enumerate(frame.features):
        if feature.name == column:
            X[:, at] = X[_order(frame.rows, seed), at]
    return replace(frame, X=X, table=_shuffled_table(frame.table, frame.rows, column, seed))


def _shuffled_table(table: Dataset, rows: Array, column: str, seed: int) -> Dataset:
    """Routes and voters read the table, not the features."""

    def mixed(columns: Mapping[str, Array]) -> Mapping[str, Array]:
        if column not in columns:
            return columns
        cells = columns[column].copy()
        cells[rows] = cells[rows[_order(rows, seed)]]
        return {**columns, column: cells}

    return replace(table, conditions=mixed(table.conditions), voters=mixed(table.voters))
