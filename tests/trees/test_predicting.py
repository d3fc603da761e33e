import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.trees.helpers import forest, table
from voteql.trees import Forest, TreeNodes


def walk(arrays, X):
    """The sum over trees, read from the stored arrays one row and one split at a time."""
    sums = np.zeros((len(X), arrays["width"][0]))
    first_term = np.cumsum([0, *arrays["leaf_terms"].tolist()])
    first_split = first_leaf = 0
    for n_splits, n_leaves in zip(arrays["tree_splits"], arrays["tree_leaves"], strict=True):
        for row, values in enumerate(X):
            child = 0 if n_splits else -1
            while child >= 0:
                at = first_split + child
                value = values[arrays["column"][at]]
                left = value <= arrays["threshold"][at]
                left = arrays["missing_left"][at] if np.isnan(value) else left
                child = int(arrays["left" if left else "right"][at])
            leaf = first_leaf + ~child
            for term in range(first_term[leaf], first_term[leaf + 1]):
                sums[row, arrays["output"][term]] += arrays["value"][term]
        first_split, first_leaf = first_split + int(n_splits), first_leaf + int(n_leaves)
    return sums


@pytest.fixture(scope="module", params=[(0, None), (3, None), (3, 3), (2, 1)], ids=str)
def trees(request):
    n_classes, depth = request.param
    X, y, _ = table(n_classes, gaps=0.1)
    return forest(X, y, 11, features=2, depth=depth).forest


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("rows", [0, 1, 7, 200])
def test_prediction_agrees_with_a_naive_walk(trees, rows, gaps):
    X = table(0, rows, gaps=gaps, seed=1)[0]
    assert_allclose(trees.predict(X), walk(trees.to_arrays(), X) / 11)


def test_a_row_gets_the_same_bits_in_any_batch_or_layout(trees):
    X = table(0, 60_000, seed=1)[0]
    X[5000::7, 0] = np.nan
    expected = trees.predict(X)
    assert_array_equal(trees.predict(np.asfortranarray(X)), expected)
    assert_array_equal(trees.predict(X[::-3]), expected[::-3])
    for size in (1, 31, 1000):
        assert_array_equal(trees.predict(X[-size:]), expected[-size:])


def test_ranges_of_trees_add_up_to_the_whole(trees):
    X = table(0, seed=1)[0]
    sums = np.zeros((trees.width, len(X))).T
    trees.add(X, sums, 0, 4)
    assert_array_equal(sums / 4, trees.first(4).predict(X))
    trees.add(X, sums, 4, 4)
    trees.add(X, sums, 4)
    assert_array_equal(sums / 11, trees.predict(X))


def test_joined_forests_keep_their_trees(trees):
    X = table(0, seed=1)[0]
    joined = Forest.join([trees.first(3), trees])
    assert_allclose(joined.predict(X) * 14, trees.first(3).predict(X) * 3 + trees.predict(X) * 11)


def test_stored_and_pickled_forests_predict_the_same(trees):
    X = table(0, gaps=0.2, seed=1)[0]
    assert_array_equal(Forest.from_arrays(trees.to_arrays()).predict(X), trees.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(trees)).predict(X), trees.predict(X))


def test_trees_grown_elsewhere_are_adopted():
    split = TreeNodes([1, 0], [0.5, 2.0], [False, True], [1, -1], [-3, -2], [10, 20, 30], output=1)
    leaf = TreeNodes([], [], [], [], [], [[2, 4]])
    X = np.array([[2, 0.5], [3, 0], [np.nan, 0], [0, np.nan]])
    sums = Forest.from_nodes([split, leaf], 2, 2).predict(X) * 2
    assert sums.tolist() == [[2, 14], [2, 24], [2, 14], [2, 34]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda trees: trees.predict(np.zeros((3, 4))), "read 5 columns"),
        (lambda trees: trees.add(np.zeros((3, 5)), np.zeros((2, 9))), "out must be"),
        (lambda trees: trees.add(np.zeros((3, 5)), np.zeros((3, 1)), 0, 12), "0 to 12 of 11"),
        (lambda trees: trees.first(0), "first 0 of 11"),
    ],
)
def test_misuse_is_refused_before_a_kernel_runs(trees, call, message):
    with pytest.raises(ValueError, match=message):
        call(trees)
