"""Euclidean search in many dimensions.

A single-precision matrix product gives a lower bound on every squared distance, with all of its
rounding allowed for. Only rows whose bound is low enough are then measured, in double precision,
so the product decides how long the search takes and never what it finds.
"""

import numpy as np

from voteql.core.votes import Array
from voteql.native.compiler import inlined, kernel
from voteql.native.intrinsics import lowest_bit
from voteql.neighbours.heaps import beats, replace_worst

_BOUNDS_PER_TILE = 2**17
_RUN = 64  # bounds that are tested together
_FAR = 2.0**20  # a query beyond this is drawn in, which can only lower its bounds
_UNDERFLOW = 2.0**-100


class BruteForce:
    def __init__(self, X: Array) -> None:
        self._X = X
        sample = X[:: max(1, len(X) // 31)]
        self._centre = np.sort(sample, axis=0)[len(sample) // 2] / 2
        reach = max(X.max(initial=0), -X.min(initial=0), 2.0**-300)
        self._scale = 2.0 ** -int(np.frexp(reach)[1])
        self._shrink = 1 - (X.shape[1] + 8) * 2.0**-22
        self._terms = np.zeros((-(-len(X) // _RUN) * _RUN, X.shape[1] + 1), np.float32)
        _fill_terms(X, self._centre, self._scale, self._shrink, self._terms)

    def search(self, queries: Array, distances: Array, rows: Array) -> None:
        """Offer every row that could matter to each query's heap."""
        terms = np.empty((len(queries), self._terms.shape[1]), np.float32)
        _fill_terms(queries, self._centre, self._scale, self._shrink, terms)
        norms = terms[:, -1].astype(float)
        terms *= -2
        terms[:, -1] = 1
        step = max(1, _BOUNDS_PER_TILE // len(queries) // _RUN) * _RUN
        for start in range(0, len(self._X), step):
            bounds = terms @ self._terms[start : start + step].T
            _search_tile(bounds, norms, self._scale / 2, self._X, start, queries, distances, rows)


@kernel
def _fill_terms(X: Array, centre: Array, scale: float, shrink: float, terms: Array) -> None:
    """Each row about the centre, then its shrunken squared norm. Halving avoids overflow."""
    for row in range(len(X)):
        norm = 0.0
        for column in range(X.shape[1]):
            value = min(max((X[row, column] / 2 - centre[column]) * scale, -_FAR), _FAR)
            terms[row, column] = value
            norm += value * value
        terms[row, -1] = norm * shrink


@kernel
def _search_tile(
    all_bounds: Array,
    norms: Array,
    scale: float,
    X: Array,
    start: int,
    queries: Array,
    all_distances: Array,
    all_rows: Array,
) -> None:
    for query in range(len(queries)):
        _search_one(
            all_bounds[query], norms[query], scale, X, start, queries[query],
            all_distances[query], all_rows[query],
        )  # fmt: skip


@inlined
def _search_one(
    bounds: Array,
    norm: float,
    scale: float,
    X: Array,
    start: int,
    query: Array,
    distances: Array,
    rows: Array,
) -> None:
    for run in range(0, len(bounds), _RUN):
        if distances[0] == 0:  # later rows lose ties
            return
        limit = np.float32(distances[0] * scale * scale - norm + _UNDERFLOW)
        passed = np.int64(0)
        for at in range(_RUN):
            passed |= np.int64(bounds[np.uint64(run + at)] <= limit) << at
        while passed:
            row = start + run + lowest_bit(passed)
            passed &= passed - 1
            if row >= len(X):
                return
            distance = 0.0
            for column in range(len(query)):
                gap = query[column] - X[np.uint64(row), column]
                distance += gap * gap
            if beats(distance, row, distances[0], rows[0]):
                replace_worst(distances, rows, len(rows), distance, row)
