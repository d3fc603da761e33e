"""Keeps columns and targets within the range of numbers that LightGBM can tell apart."""

import math
from dataclasses import dataclass

import numpy as np

from voteql.plugin import Array, mean_and_deviation

# LightGBM reads a value up to 1e-35 as zero, and puts no threshold beyond 1e300.
_SMALLEST_VALUE, _LARGEST_VALUE = 1e-34, 1e299
# It keeps targets and their gradients in single precision.
_SMALLEST_TARGET, _LARGEST_TARGET = 1e-15, 1e15
_SMALLEST_RATE = 1e-4  # under a log link, a lower mean leaves too little curvature for any split


@dataclass(frozen=True)
class ColumnRanks:
    """Columns out of range are fitted as ranks, which a tree splits as it would the values."""

    values: dict[int, Array]  # the distinct values of each such column

    @staticmethod
    def of(X: Array) -> "ColumnRanks":
        sizes = np.abs(X)
        outside = ((sizes > 0) & (sizes < _SMALLEST_VALUE)) | (sizes > _LARGEST_VALUE)
        columns = np.flatnonzero(outside.any(axis=0)).tolist()
        return ColumnRanks({at: np.unique(X[~np.isnan(X[:, at]), at]) for at in columns})

    def ranked(self, X: Array) -> Array:
        if not self.values:
            return X
        X = X.copy()
        for column, values in self.values.items():
            known = ~np.isnan(X[:, column])
            X[known, column] = np.searchsorted(values, X[known, column]) + 1
        return X

    def unranked(self, columns: Array, thresholds: Array) -> Array:
        """The splits' thresholds among the original values."""
        thresholds = thresholds.copy()
        for column, values in self.values.items():
            splits, ranks = columns == column, np.arange(1, len(values) + 1)
            thresholds[splits] = np.interp(thresholds[splits], ranks, values, -np.inf, np.inf)
        return thresholds


def target_in_range(y: Array, log_link: bool, standardise: bool) -> tuple[Array, float, float]:
    """The target to fit, then the offset and scale that turn the trees' sums back.

    Options such as `lambda_l1` are in the target's units, so those change only where they must,
    or under `standardise`.
    """
    mean, deviation = map(float, mean_and_deviation(y))
    if log_link:
        unit = 1.0 if _SMALLEST_RATE < mean < _LARGEST_TARGET else mean
        return y / unit, math.log(unit), 1.0
    # Single precision would lose small changes in a large target.
    offset, scale = float(np.median(y)), 1.0
    if deviation and (standardise or not _SMALLEST_TARGET < deviation < _LARGEST_TARGET):
        scale = deviation
    return (y - offset) / scale, offset, scale
