"""The rows of a test table that the models were trained on."""

import math

import numpy as np

from voteql.core.draws import row_keys
from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.evaluation.record import Overlap

_STANDARD_ERRORS = 3


def find_overlap(trained: Dataset, tested: Dataset) -> Overlap | None:
    """None if no test row equals a training row."""
    known, counts = np.unique(_keys(trained), return_counts=True)
    keys = _keys(tested)
    repeated = known[np.searchsorted(known, keys) % len(known)] == keys
    if not repeated.any():
        return None
    # Where columns have few values, new rows repeat old ones too, and as often as a training row
    # repeats another. That says nothing when all do, so the same table twice is told apart.
    expected = counts[counts > 1].sum() / len(trained)
    error = math.sqrt(expected * (1 - expected) * (1 / len(trained) + 1 / len(tested)))
    same_table = np.array_equal(np.sort(keys), np.repeat(known, counts))
    by_chance = repeated.mean() <= expected + _STANDARD_ERRORS * error and not same_table
    return Overlap(repeated, bool(by_chance))


def _keys(table: Dataset) -> Array:
    assert table.y is not None
    keys = row_keys(np.column_stack([table.X, *table.voters.values(), table.y]))
    return keys ^ table.id_hashes if table.crowd and table.id_hashes is not None else keys
