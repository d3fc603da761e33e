"""The neighbour search beside SciPy's k-d tree, building included, on one thread."""

from functools import partial

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from benchmarks.timing import duration, geometric_mean, in_turn, row, table, times
from voteql.neighbours import NeighbourIndex

K = 7
POWERS = {"Euclidean": 2, "Manhattan": 1}


def _tables():
    random = np.random.default_rng(0)
    for columns in (2, 3, 5, 8):
        yield f"{columns} continuous columns", random.normal(size=(50_000, columns))
    yield "4 columns of counts", random.poisson(5, size=(50_000, 4)).astype(float)
    yield "6 ratings from 1 to 5", random.integers(1, 6, size=(50_000, 6)).astype(float)


def _ours(X, queries, power):
    return NeighbourIndex(X, power).nearest(queries, K)[0]


def _scipy(X, queries, power):
    return KDTree(X, balanced_tree=False).query(queries, K, p=power)[1]


def _scipy_in_order(X, queries, power):
    """Equal distances go by row number, which lets one search serve every smaller k."""
    tree, nearest = KDTree(X, balanced_tree=False), np.empty((len(queries), K), int)
    unsettled, k = np.arange(len(queries)), K + 1
    while len(unsettled):
        distances, rows = tree.query(queries[unsettled], k, p=power)
        nearest[unsettled] = np.take_along_axis(rows, np.lexsort((rows, distances))[:, :K], axis=1)
        unsettled, k = unsettled[distances[:, K - 1] == distances[:, -1]], 4 * k
    return nearest


def main():
    table("Neighbours", "distance", "table", "VoteQL", "SciPy", "SciPy, ties by row")
    with threadpool_limits(1):
        for distance, power in POWERS.items():
            gains = []
            for name, X in _tables():
                arguments = X[10_000:], X[:10_000], power
                searches = [partial(each, *arguments) for each in (_ours, _scipy, _scipy_in_order)]
                searches[0]()  # loads compiled code
                (ours, *peers), (found, _, expected) = in_turn(*searches, seconds=0.3)
                assert np.array_equal(found, expected)
                gains.append([peer / ours for peer in peers])
                row(distance, name, duration(ours), *map(times, gains[-1]))
            means = [times(geometric_mean(each)) for each in zip(*gains, strict=True)]
            row(distance, "**geometric mean**", "", *means)
