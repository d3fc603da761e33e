"""Columns with more values than a histogram has bins, where the signal lies inside the bins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from tests.trees.helpers import tree
from voteql import VoteQLRegressor
from voteql.trees.bins import MAX_BINS, bin_columns


def codes(n_codes, rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.integers(n_codes, size=rows)
    assert len(np.unique(x)) > MAX_BINS
    return x[:, None] * 1.0, random.normal(size=n_codes)[x] + 0.3 * random.normal(size=rows)


def wave(periods, rows):
    random = np.random.default_rng(0)
    x = random.random(rows, np.float32).astype(float)
    return x[:, None], np.sin(2 * np.pi * periods * x) + 0.1 * random.normal(size=rows)


def held_out_score(model, X, y):
    return model.fit(X[5000:], y[5000:]).score(X[:5000], y[:5000])


PEERS = {
    "cart": DecisionTreeRegressor(),
    "cart[min_samples_leaf=5]": DecisionTreeRegressor(min_samples_leaf=5),
    "rf[n=4]": ensemble.RandomForestRegressor(4, random_state=0),
    "et[n=4]": ensemble.ExtraTreesRegressor(4, random_state=0),
    "bag(cart, n=4)": ensemble.BaggingRegressor(n_estimators=4, random_state=0),
    "boost(cart, n=3)": ensemble.AdaBoostRegressor(
        DecisionTreeRegressor(), n_estimators=3, random_state=0
    ),
}


@pytest.mark.parametrize("spec", PEERS)
@pytest.mark.parametrize("table", [codes(4200, 30_000), wave(700, 25_000)], ids=["codes", "wave"])
def test_every_tree_model_scores_as_scikit_learn_does(spec, table):
    expected = held_out_score(PEERS[spec], *table)
    assert expected > 0.7
    # The two draw different samples, which moves a score by up to 0.02.
    assert held_out_score(VoteQLRegressor(spec), *table) > expected - 0.025


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_each_of_100_000_codes_gets_its_own_mean(splitter):
    X, y = codes(100_000, 150_000)
    _, code, counts = np.unique(X[:, 0], return_inverse=True, return_counts=True)
    means = np.bincount(code, y) / counts
    assert_allclose(tree(X, y, splitter=splitter).predict(X), means[code], atol=1e-12)


def test_a_column_of_noise_wins_no_more_splits_than_in_an_exact_search():
    losses = []
    for seed in range(3):
        X, y = codes(4200, 25_000, seed)
        X = np.column_stack([X, np.random.default_rng(9).random(len(X), np.float32)])
        ours = r2_score(y[:5000], tree(X[5000:], y[5000:]).predict(X[:5000]))
        losses.append(held_out_score(DecisionTreeRegressor(random_state=0), X, y) - ours)
    # Opening too few bins loses 0.1.
    assert np.mean(losses) < 0.04


def test_only_columns_with_signal_inside_their_bins_are_detailed():
    X, y = codes(4200, 25_000)
    noise = np.random.default_rng(1).random(len(y))
    assert_array_equal(bin_columns(np.column_stack([X, noise]), y).detailed, [1, 0])
    assert not bin_columns(noise[:, None], y + noise).detailed.any()
    grid = np.arange(512 * 40.0)
    assert bin_columns(grid[:, None], np.sin(2 * np.pi * grid / 40)).detailed.all()


def test_detail_that_another_column_masks_is_still_found():
    X, y = codes(4200, 45_000)
    flag = np.random.default_rng(1).integers(2, size=len(y))
    X, y = np.column_stack([X, flag]), np.where(flag, 3 + y, -y)
    assert not bin_columns(X[5000:], y[5000:]).detailed.any()
    expected = held_out_score(DecisionTreeRegressor(), X, y)
    assert held_out_score(VoteQLRegressor("cart"), X, y) > expected - 0.01


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("edge", [7_777, 12_345, 20_001])
def test_a_step_is_cut_at_its_exact_place(n_classes, edge):
    X = np.random.default_rng(0).permutation(30_000)[:, None] * 1.0
    above = X[:, 0] >= edge
    y = above * (n_classes - 1) if n_classes else above * 1.0
    answers = tree(X, y, depth=1).predict(np.array([[edge - 0.6], [edge - 0.4]]))
    assert_array_equal(answers[:, -1] if n_classes else answers, [0, 1])


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_gaps_weights_and_leaf_sizes_hold_inside_bins(n_classes, splitter):
    random = np.random.default_rng(0)
    X = random.lognormal(sigma=3, size=(12_000, 1))
    y = random.integers(n_classes, size=len(X)) if n_classes else random.normal(size=len(X))
    X[::10], y[::10] = np.nan, y[0]
    weights = random.lognormal(size=len(X))
    answers = tree(X, y, weights, splitter=splitter).predict(X)
    assert_array_equal(answers.argmax(axis=1) if n_classes else answers, y)

    y = random.normal(size=len(X))
    answers = tree(X, y, weights, splitter=splitter, min_samples_leaf=4).predict(X)
    means, leaf, sizes = np.unique(answers, return_inverse=True, return_counts=True)
    assert sizes.min() >= 4
    assert_allclose(means, np.bincount(leaf, weights * y) / np.bincount(leaf, weights))
