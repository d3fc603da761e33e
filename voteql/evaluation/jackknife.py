"""The standard error of any figure, from its values with one block of rows left out at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.evaluation.t_distribution import t_quantile

_MOST_BLOCKS = 40
_FEWEST_BLOCKS = 10
_ROWS_TO_SCORE = 2_000_000  # each block costs one scoring of nearly all the rows
_STRETCHES = 6  # few and long, since the rows on either side of a cut are still alike


@dataclass(frozen=True)
class StandardError:
    size: float  # infinite where the rows are too few to tell
    freedom: int

    def margin(self, tail: float) -> float:
        return self.size * t_quantile(tail, self.freedom)

    def times(self, factor: float) -> StandardError:
        return StandardError(self.size * factor, self.freedom)


UNKNOWN = StandardError(math.inf, 1)


def partitions(table: Dataset, rows: Array, seed: int) -> list[Array]:
    """Each row's block, once for each way in which the spec says that rows err together."""
    count = min(_MOST_BLOCKS, max(_FEWEST_BLOCKS, _ROWS_TO_SCORE // len(rows)))
    random = np.random.default_rng(abs(seed))

    def dealt(units: Array) -> Array:
        distinct, unit = np.unique(units, return_inverse=True)
        return np.asarray(random.permutation(len(distinct))[unit] % count)

    found = [] if table.groups is None else [dealt(table.groups[rows])]
    if table.times is not None:
        moments, moment = np.unique(table.times[rows], return_inverse=True)
        found.append(moment * _STRETCHES // len(moments))
    return found or [dealt(rows)]


def standard_error(left_out: Array, weights: Array) -> StandardError:
    """For each block, `left_out` holds the figure without it, and `weights` its rows' weight."""
    if len(left_out) < 2 or np.isnan(left_out).any():
        return UNKNOWN
    size = math.sqrt(len(left_out) - 1) * float(left_out.std())
    # Blocks of unequal weight count for fewer than their number.
    effective = weights.sum() ** 2 / np.square(weights).sum()
    return StandardError(size, max(1, round(effective) - 1))
