import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.trees.helpers import table, tree
from voteql.trees import TreeGrower, TreeSettings, bin_columns


def labels(fitted, X):
    return fitted.predict(X).argmax(axis=1)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("share", [0.001, 0.0001])
@pytest.mark.parametrize("shape", ["uniform", "normal", "lognormal"])
def test_a_rare_class_at_the_end_of_a_binned_column_is_found(sign, share, shape):
    X = getattr(np.random.default_rng(0), shape)(size=(100_000, 2))
    y = (X[:, 1] > np.quantile(X[:, 1], 1 - share)) * 1
    found = labels(tree(sign * X, y), sign * X)
    assert found[y == 1].mean() >= 0.99
    assert y[found == 1].mean() >= 0.99


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    "values",
    [
        1_700_000_000.0 + np.arange(4096),
        1 + np.arange(50) * np.finfo(float).eps,
        np.arange(50) * 5e-324,
        np.array([-np.inf, -1.7e308, -1.0, 0.0, 1.6e308, 1.7e308, np.inf, np.nan]),
    ],
    ids=["epoch seconds", "neighbouring floats", "denormals", "extremes"],
)
def test_distinct_values_stay_apart(values, splitter):
    X, y = values[:, None], np.random.default_rng(0).permutation(len(values)) % 2
    assert_array_equal(labels(tree(X, y, splitter=splitter), X), y)


def test_a_chain_thousands_deep_is_grown_stored_and_walked():
    # Under alternating classes, the best split always cuts off a single row.
    X, y = np.arange(4000.0)[:, None], np.arange(4000) % 2
    fitted = tree(X, y)
    arrays = fitted.forest.to_arrays()
    assert len(arrays["left"]) == 3999
    assert ((arrays["left"] < 0) | (arrays["right"] < 0)).all()
    assert_array_equal(labels(fitted.forest.from_arrays(arrays), X), y)


def test_xor_is_learnt_though_no_first_split_gains():
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    assert_array_equal(labels(tree(X, y), X), y)


def test_being_missing_can_be_the_only_signal():
    X, y = np.array([[1.0], [1], [np.nan], [np.nan]]), np.array([0, 0, 1, 1])
    assert_array_equal(labels(tree(X, y), np.array([[np.nan], [1], [9]])), [1, 0, 0])


@pytest.mark.parametrize("X", [np.ones((4, 2)), np.full((4, 2), np.nan), np.empty((4, 0))])
def test_columns_that_say_nothing_give_the_weighted_shares(X):
    fitted = tree(X, [0, 0, 2, 2], np.array([9.0, 9, 1, 1]), features="log2")
    assert_allclose(fitted.predict(X), [[0.9, 0, 0.1]] * 4)


def test_one_row_is_enough():
    assert tree([[1.0]], [2.5]).predict(np.zeros((1, 1))) == [2.5]
    assert tree([[1.0]], [0]).predict(np.zeros((1, 1))).tolist() == [[1.0]]


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_weights_changes_nothing(n_classes, scale):
    X, y, weights = table(n_classes)
    expected = tree(X, y, weights, depth=4).predict(X)
    assert_allclose(tree(X, y, weights * scale, depth=4).predict(X), expected)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_weights_of_any_spread_still_give_a_pure_tree(n_classes):
    X, y, _ = table(n_classes)
    fitted = tree(X, y, 10.0 ** np.random.default_rng(0).uniform(-250, 0, len(y)))
    assert_array_equal(labels(fitted, X) if n_classes else fitted.predict(X), y)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_the_units_of_the_target_change_nothing(scale, offset):
    X, y, weights = table(0)
    moved = tree(X, y * scale + offset, weights, depth=4).predict(X)
    assert_allclose((moved - offset) / scale, tree(X, y, weights, depth=4).predict(X), atol=1e-6)


@pytest.mark.parametrize("n_classes", [0, 2, 7])
@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("features", [2, None])
def test_every_kind_of_column_together(n_classes, splitter, features):
    X, y, weights = table(n_classes, rows=5000)
    X[::9, 0] = np.nan
    X[:, 1] = np.arange(5000) % 4096
    X = np.column_stack([X, X[:, 2].round(), X > 1, X < 2, np.ones(5000)])
    options = {"splitter": splitter, "features": features}
    fitted = tree(X, y, weights, **options)
    assert_array_equal(labels(fitted, X) if n_classes else fitted.predict(X), y)

    answers = tree(X, y, weights, min_samples_leaf=5, **options).predict(X)
    assert np.unique(answers, axis=0, return_counts=True)[1].min() >= 5


def test_a_large_table_gives_the_same_tree_in_both_layouts():
    X, y, weights = table(3, rows=30_000, columns=40, gaps=0.01)
    binned = bin_columns(np.column_stack([X, X[:, :3] > 1]), y)
    assert len(binned.codes_by_row) == len(X)
    both, by_column = (
        TreeGrower(each, y, 3, TreeSettings("gini", None, 1, 2, 6, False))
        .grow(weights, 0)
        .to_arrays()
        for each in (binned, binned._replace(codes_by_row=binned.codes_by_row[:0]))
    )
    for name, array in both.items():
        assert_array_equal(array, by_column[name])
