"""A matrix product whose every row is the same alone as in any batch."""

import numpy as np

from voteql.plugin import Array

# BLAS picks its order of addition by shape, and treats the rows at a ragged edge differently.
TILE = 48


def product(X: Array, weights: Array) -> Array:
    """`X @ weights`, computed in tiles of one shape."""
    (rows, inputs), outputs = X.shape, weights.shape[1]
    tiles, rest = divmod(rows, TILE)
    out = np.empty((tiles + bool(rest), TILE, outputs))
    if tiles:
        whole = np.ascontiguousarray(X[: rows - rest], float).reshape(tiles, TILE, inputs)
        np.matmul(whole, weights, out=out[:tiles])
    if rest:
        padded = np.zeros((TILE, inputs))
        padded[:rest] = X[-rest:]
        np.matmul(padded, weights, out=out[-1])
    return out.reshape(len(out) * TILE, outputs)[:rows]
