"""Some rows of a dataset, with their columns as the steps so far have left them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from voteql.core.draws import row_keys
from voteql.core.votes import Array
from voteql.data.dataset import Dataset


@dataclass(frozen=True)
class Frame:
    X: Array
    table: Dataset
    rows: Array  # positions in `table`; resampling repeats them
    weights: Array | None = None
    labels: tuple[str, ...] = ()  # empty for regression
    features: tuple[Any, ...] = ()  # describes `X`, where something is to be fitted on it
    _latest: list[tuple[object, Frame]] = field(default_factory=list, init=False, repr=False)

    @staticmethod
    def of(table: Dataset, labels: tuple[str, ...] = (), features: tuple[Any, ...] = ()) -> Frame:
        weights = _rescaled(table.weights) if table.relative_weights else table.weights
        return Frame(table.X, table, np.arange(len(table)), weights, labels, features)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def y(self) -> Array:
        return np.empty(0) if self.table.y is None else self.table.y[self.rows]

    @property
    def times(self) -> Array | None:
        return None if self.table.times is None else self.table.times[self.rows]

    def with_target(self, y: Array, target_steps: tuple[Callable[..., Array], ...] = ()) -> Frame:
        """The same rows, to learn other values from."""
        whole = np.full(len(self.table), np.nan)
        whole[self.rows] = y
        return replace(self, table=replace(self.table, y=whole, target_steps=target_steps))

    def in_own_units(self, values: Array) -> Array:
        """Values in the units of `y`, in those of the table's target."""
        for backward in reversed(self.table.target_steps):
            values = backward(values, self.table, self.rows)
        return values

    def take(self, positions: Array | slice) -> Frame:
        weights = None if self.weights is None else self.weights[positions]
        if self.table.relative_weights:
            weights = _rescaled(weights)
        X = take_rows(self.X, positions)
        return Frame(X, self.table, self.rows[positions], weights, self.labels, self.features)

    def through(self, transformer: Any) -> Frame:
        """Members mostly start with the same steps, so the latest result is kept for the next."""
        for used, result in self._latest[:]:
            if used is transformer:
                return result
        result = Frame(self.transformed(transformer), self.table, self.rows, self.weights)
        self._latest[:] = [(transformer, result)]
        return result

    def transformed(self, transformer: Any) -> Array:
        """`X` after a `Transformer` or a `TextTransformer`."""
        if hasattr(transformer, "transform_text"):
            return np.asarray(transformer.transform_text(self.X, self.table.texts), dtype=float)
        return np.asarray(transformer.transform(self.X))

    def keys(self, positions: Array) -> Array:
        """A number for each row that depends only on its original features and its id."""
        rows = self.rows[positions]
        keys = row_keys(self.table.X[rows])
        return keys if self.table.id_hashes is None else keys ^ self.table.id_hashes[rows]

    def __reduce__(self) -> tuple[Any, ...]:
        # Between Dask workers a frame travels with its own rows of the table, not all of them.
        own, rows = np.unique(self.rows, return_inverse=True)
        table = self.table[own]
        return Frame, (self.X, table, rows, self.weights, self.labels, self.features)


def _rescaled(weights: Array | None) -> Array | None:
    """To a mean of 1 among these rows, so that held-out rows cannot change a fit's penalty."""
    if weights is None or not weights.any():
        return weights
    shares: Array = weights / weights.max()  # equal weights become exactly 1
    shares /= shares.mean()
    return shares


def take_rows(X: Array, positions: Array | slice) -> Array:
    """Keeps the layout: gathering rows across a column-major table is several times slower."""
    if isinstance(positions, slice):
        return X[positions]
    return X.T.take(positions, axis=1).T if X.flags.fnc else X.take(positions, axis=0)
