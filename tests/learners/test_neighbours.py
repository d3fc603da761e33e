import numpy as np
import pytest
from numpy.testing import assert_array_equal

from voteql.neighbours import NeighbourIndex, nearest_pairwise
from voteql.threads import Budget, working

TABLES = {
    "normal": lambda X: X,
    "many ties": np.round,
    "all alike": np.ones_like,
    "near ties": lambda X: X.round() + X * 1e-9,
    "far from zero": lambda X: X + 1e12,
    "outliers": lambda X: X * np.where(X[:, :1] > 2, 1e25, 1),
    "unequal columns": lambda X: X * 10.0 ** (6 * (np.arange(X.shape[1]) % 3)),
    "underflowing": lambda X: X * 1e-170,
    "overflowing": lambda X: X * 1e200,
}


def naive(X, queries, k, power=2):
    sums = np.zeros((len(queries), len(X)))
    with np.errstate(over="ignore"):
        for column in range(X.shape[1]):
            gaps = abs(queries[:, column, None] - X[:, column])
            sums = np.maximum(sums, gaps) if power == np.inf else sums + gaps**power
    rows = sums.argsort(axis=1, kind="stable")[:, :k]
    return rows, np.take_along_axis(sums, rows, axis=1)


@pytest.mark.parametrize("change", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("columns", [1, 3, 40])
def test_it_equals_a_naive_search_in_large_batches_and_small(change, columns):
    both = change(np.random.default_rng(0).normal(size=(5600, columns)))
    X, queries = both[:5300], both[5200:]
    index = NeighbourIndex(X)
    rows, distances = naive(X, queries[::10], 9)
    with working(Budget(2)):
        large = [each[::10] for each in index.nearest(queries, 9)]
    for found in (large, index.nearest(queries[::10], 9)):
        assert_array_equal(found[0], rows)
        assert_array_equal(found[1], distances)


@pytest.mark.parametrize("power", [1, 2, np.inf])
@pytest.mark.parametrize("rows", [1, 63, 64, 65, 129, 321, 1000])
def test_any_number_of_rows_can_all_be_found(rows, power):
    X = np.random.default_rng(rows).integers(4, size=(rows, 3)) * 1.0
    queries = np.vstack([X[:5] + 0.5, np.full(3, 1e30)])
    for k in {1, min(5, rows), rows}:
        assert_array_equal(
            NeighbourIndex(X, power).nearest(queries, k), naive(X, queries, k, power)
        )


def test_pairwise_metrics_order_ties_by_row():
    X = np.random.default_rng(0).integers(2, size=(200, 4)) * 1.0
    rows, distances = nearest_pairwise("hamming", X, X, 30)
    assert_array_equal((rows, distances * 4), naive(X, X, 30))


@pytest.mark.parametrize(
    ("queries", "k", "message"),
    [([[0, np.nan]], 1, "finite"), ([[0]], 1, "2 columns"), ([[0, 0]], 4, "among 3 rows")],
)
def test_bad_queries_are_refused(queries, k, message):
    with pytest.raises(ValueError, match=message):
        NeighbourIndex(np.zeros((3, 2))).nearest(np.array(queries), k)
