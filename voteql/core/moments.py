"""Means and deviations that hold in any unit."""

import numpy as np

from voteql.core.votes import Array

_SMALLEST_TO_SQUARE = 1e-150


def mean_and_deviation(values: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Of a vector or of each column, even where the squares would overflow or vanish."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean, deviation = _moments(values, weights)
    unsafe = ~np.isfinite(deviation) | (deviation < _SMALLEST_TO_SQUARE)
    if unsafe.any():
        some = values[..., unsafe]
        units = np.maximum(np.abs(some).max(axis=0), np.finfo(float).tiny)
        mean[unsafe], deviation[unsafe] = np.multiply(_moments(some / units, weights), units)
    return mean, deviation


def weighted_average(values: Array, weights: Array | None) -> Array:
    """Of a vector or of each column. `np.average` would first copy the whole table."""
    return np.asarray(values.mean(axis=0) if weights is None else weights @ values / weights.sum())


def _moments(values: Array, weights: Array | None) -> tuple[Array, Array]:
    mean = weighted_average(values, weights)
    squares = values - mean
    np.square(squares, out=squares)
    return mean, np.asarray(np.sqrt(weighted_average(squares, weights)))
