"""Random numbers that are a pure function of a row, so that batches and order cannot matter."""

import numpy as np

from voteql.core.votes import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_CACHED_CELLS = 2**15


def scramble(keys: Array) -> Array:
    """SplitMix64's output function: each bit of a key affects every bit of the result."""
    keys = keys + _GOLDEN
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: Array = keys ^ (keys >> np.uint64(31))
    return mixed


def row_keys(X: Array) -> Array:
    """A 64-bit key for each row; equal rows have equal keys."""
    if X.size > _CACHED_CELLS and len(X) > 1:
        return np.concatenate([row_keys(X[: len(X) // 2]), row_keys(X[len(X) // 2 :])])
    # Equal values must have equal bits: there is one zero, and one blank.
    bits = np.where(np.isnan(X), np.inf, X + 0.0).view(np.uint64)
    by_column = scramble(np.arange(X.shape[1], dtype=np.uint64))
    keys: Array = scramble(bits ^ by_column).sum(axis=1, dtype=np.uint64)
    return keys


def draws(keys: Array, salt: int) -> Array:
    """A uniform number in [0, 1) for each key."""
    salted = keys.astype(np.uint64) ^ scramble(np.array([salt % 2**64], dtype=np.uint64))
    uniform: Array = (scramble(salted) >> np.uint64(11)) * 2.0**-53
    return uniform
