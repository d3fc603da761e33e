"""A small fingerprint of a training table, by which its rows are recognised later."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from voteql.core.draws import row_keys
from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.stored import Stored

_KEPT = 256
_FEWEST_COLUMNS = 16
_FEWEST_COMPARED = 5
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class RowSketch(Stored):
    """The smallest of the rows' hashes: a sample that any other table draws in the same way."""

    smallest: tuple[int, ...]
    total: int  # of all the hashes
    repeated: float  # the share of rows that equal another
    width: int  # the first columns, which are hashed: enough to tell its rows apart, if any are

    @staticmethod
    def of(table: Dataset) -> RowSketch:
        columns, width = _columns(table), _FEWEST_COLUMNS
        while True:
            keys = _keys(columns[:width])
            distinct, counts = np.unique(keys, return_counts=True)
            if width >= len(columns) or len(distinct) >= 0.999 * len(table):
                break
            width *= 4
        repeated = float(counts[counts > 1].sum() / len(keys))
        return RowSketch(tuple(distinct[:_KEPT].tolist()), int(keys.sum()), repeated, width)

    def share_seen(self, table: Dataset) -> float | None:
        """About how much of `table` is rows of the training table; None if that cannot be told."""
        keys = _keys(_columns(table)[: self.width])
        if int(keys.sum()) == self.total:
            return 1.0
        sample = set(keys.tolist())
        if len(self.smallest) == _KEPT:
            sample = {key for key in sample if key <= self.smallest[-1]}
            if len(sample) < _FEWEST_COMPARED:
                return None
        # New rows equal old ones by chance, about as often as those equal each other.
        if self.repeated > 0.5:
            return None
        excess = len(sample.intersection(self.smallest)) / len(sample) - self.repeated
        error = math.sqrt((self.repeated * (1 - self.repeated) + 0.01) / len(sample))
        return excess / (1 - self.repeated) if excess > _STANDARD_ERRORS * error else 0.0


def _columns(table: Dataset) -> list[Array]:
    return [*table.X.T, *table.conditions.values(), *table.voters.values()] or [table.X]


def _keys(columns: list[Array]) -> Array:
    """Of 32 bits, so that JSON holds them and their sum exactly."""
    return row_keys(np.column_stack(columns)) >> np.uint64(32)
