"""What goes into a rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Task = Literal["classification", "regression"]
Gives = Literal["values", "labels", "margins", "shares", "probabilities"]


@dataclass(frozen=True)
class Votes:
    """The members' answers on some rows.

    `values` is (members, rows) of class indexes or numbers, or (members, rows, classes) of
    probabilities. `weights` is (members, 1), or (members, rows) with a zero wherever a member
    abstained. `n_classes` is 0 for regression.
    """

    values: Array
    weights: Array
    n_classes: int
    features: Array | None = None

    def take(self, rows: Array) -> Votes:
        weights = self.weights[:, rows] if self.weights.shape[1] > 1 else self.weights
        features = None if self.features is None else self.features[rows]
        return Votes(self.values[:, rows], weights, self.n_classes, features)

    def sparse(self) -> SparseVotes:
        members, rows = self.values.shape[:2]
        at_row, member = np.nonzero(np.broadcast_to(self.weights, (members, rows)).T)
        values = self.values[member, at_row]
        return SparseVotes(at_row, member, values, rows, members, self.n_classes)


@dataclass(frozen=True)
class SparseVotes:
    """Only the votes that were cast: each array has an entry for each, in the order of the rows."""

    rows: Array
    members: Array  # -1 for a voter that training never saw
    values: Array
    n_rows: int
    n_members: int
    n_classes: int

    def sparse(self) -> SparseVotes:
        return self

    def counts(self) -> Array:
        """(rows, classes): how many votes each class got."""
        cells = self.rows * self.n_classes + self.values
        return np.bincount(cells, minlength=self.n_rows * self.n_classes).reshape(self.n_rows, -1)
