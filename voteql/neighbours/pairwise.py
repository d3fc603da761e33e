"""Nearest rows by any of SciPy's distances, comparing every pair."""

import numpy as np

from voteql.core.votes import Array
from voteql.threads import parallel_map

_PAIRS_PER_BLOCK = 2**19


def nearest_pairwise(metric: str, X: Array, queries: Array, k: int) -> tuple[Array, Array]:
    """(queries, k) of row numbers and of distances, nearest first."""
    from scipy.spatial.distance import cdist

    indexes, distances = np.empty((len(queries), k), np.intp), np.empty((len(queries), k))
    step = max(1, _PAIRS_PER_BLOCK // len(X))

    def search(start: int) -> None:
        block = slice(start, start + step)
        found = cdist(queries[block], X, metric)
        found[np.isnan(found)] = 0.0  # braycurtis between two rows of zeros
        rows, near = np.nonzero(found <= np.partition(found, k - 1)[:, k - 1 : k])
        order = np.lexsort((found[rows, near], rows))
        kept = order[np.searchsorted(rows, np.arange(len(found)))[:, None] + np.arange(k)]
        indexes[block], distances[block] = near[kept], found[rows[kept], near[kept]]

    parallel_map(search, range(0, len(queries), step))
    return indexes, distances
