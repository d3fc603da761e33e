"""Each step gives the columns that scikit-learn's transformer does."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn import decomposition, feature_selection, impute, preprocessing
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import voteql
from tests.ensembles.running import noise, run, score, table
from tests.leaks.spying import spying

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(160, 6)) @ RANDOM.normal(size=(6, 6)) * [1, 10, 100, 1, 1, 0.1] + 5
LABELS = np.digitize(X[:, 0] + X[:, 3] + RANDOM.normal(size=160), [9, 11])
VALUES = X[:, 4] - X[:, 1] / 10 + RANDOM.normal(size=160)


def seen(steps, train, test, settings=""):
    """The columns that a learner is given, in training and at prediction."""
    with spying() as fits:
        run(f"{settings}\n{steps} | spy", train, test)
    (fit,) = fits
    return fit.training.X, fit.tested[0]


@pytest.mark.parametrize(
    ("steps", "oracle", "y"),
    [
        ("scale", preprocessing.StandardScaler(), LABELS),
        ("minmax", preprocessing.MinMaxScaler(), LABELS),
        ("quantile", preprocessing.QuantileTransformer(n_quantiles=120), LABELS),
        ("raw | pca[3]", decomposition.PCA(3), LABELS),
        ("pca[0.9]", make_pipeline(preprocessing.StandardScaler(), decomposition.PCA(0.9)), LABELS),
        ("select[2]", feature_selection.SelectKBest(k=2), LABELS),
        ("select[0.5]", feature_selection.SelectKBest(feature_selection.f_regression, k=3), VALUES),
    ],
)
def test_a_step_is_fitted_on_the_training_rows(steps, oracle, y):
    trained, tested = seen(steps, table(X[:120], y[:120]), table(X[120:], y[120:]))
    assert_allclose(trained, oracle.fit_transform(X[:120], y[:120]), atol=1e-6)
    assert_allclose(tested, oracle.transform(X[120:]), atol=1e-6)


def test_pca_with_more_columns_than_rows():
    wide = np.random.default_rng(1).normal(size=(12, 30))
    data = table(wide, np.arange(12) % 2)
    oracle = decomposition.PCA(4, svd_solver="full").fit_transform(wide)
    assert_allclose(seen("raw | pca[4]", data, data)[1], oracle, atol=1e-9)


def test_blanks_become_the_training_mean():
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    _, tested = seen("impute", table(gappy[:120], LABELS[:120]), table(gappy[120:], LABELS[120:]))
    assert_allclose(tested, impute.SimpleImputer().fit(gappy[:120]).transform(gappy[120:]))


@pytest.mark.parametrize("steps", ["scale", "pca[3]", "select[2]"])
def test_a_weight_counts_as_copies_of_its_row(steps):
    copies = np.random.default_rng(1).integers(1, 6, len(X))
    weighted, rows = table(X, LABELS, w=copies), np.repeat(np.arange(len(X)), copies)
    expected = seen(steps, table(X[rows], LABELS[rows]), table(X, LABELS))[1]
    assert_allclose(seen(steps, weighted, weighted, "sample_weight w")[1], expected, atol=1e-9)


def test_cols_keeps_the_named_columns():
    assert_array_equal(seen("cols[x1, x4]", table(X, LABELS), table(X, LABELS))[1], X[:, [1, 4]])


def test_categories_become_indicators_and_a_new_one_matches_none():
    train = pl.DataFrame({"colour": ["blue", "green", "red"] * 10, "y": ["a", "b"] * 15})
    test = pl.DataFrame({"colour": ["red", "blue", "mauve", None], "y": ["a"] * 4})
    oracle = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    expected = oracle.fit(train.select("colour")).transform(test.select("colour"))
    assert_array_equal(seen("encode", train, test)[1], expected)


def test_dates_become_their_parts():
    days = pl.Series("day", np.datetime64("1969-11-03") + np.arange(0, 900, 11))
    data = pl.DataFrame({"day": days, "y": ["a", "b"] * 41})
    parts = [days.cast(int), days.dt.month() - 1, days.dt.day() - 1, days.dt.weekday() - 1]
    assert_array_equal(seen("encode", data, data)[1], np.column_stack(parts))


def many_levels(rows, levels, effect):
    random = np.random.default_rng(0)
    level = random.integers(levels, size=rows)
    y = effect * random.normal(size=levels)[level] + random.normal(size=rows)
    return pl.DataFrame({"shop": [f"shop_{each}" for each in level], "y": y})


def test_many_levels_become_smoothed_target_means():
    data = many_levels(2_000, 200, effect=1)
    trained, tested = seen("encode", data, data)
    oracle = preprocessing.TargetEncoder(smooth=10.0, cv=KFold(5, shuffle=True, random_state=0))
    assert_allclose(trained, oracle.fit_transform(data.select("shop"), data["y"]))
    assert_allclose(tested, oracle.transform(data.select("shop")))


def test_target_means_hold_nothing_of_their_own_row():
    data = many_levels(12_000, 3_000, effect=0)
    trained, tested = seen("encode", data, data)
    assert abs(np.corrcoef(trained[:, 0], data["y"])[0, 1]) < 0.05
    assert np.corrcoef(tested[:, 0], data["y"])[0, 1] > 0.4  # what a leak would look like
    assert score("lr", data, "r2") == pytest.approx(0, abs=0.01)


def test_thousands_of_levels_are_learnt_in_little_memory():
    data = many_levels(40_000, 4_000, effect=2)
    run("lr", many_levels(500, 100, effect=2))  # imports are not the table's memory
    tracemalloc.start()
    r2 = score("lr", data, "r2")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert r2 > 0.7
    assert peak < 40e6  # a 0/1 column for each level would take 1,280 MB


def test_cols_never_hands_on_a_column_that_it_does_not_name():
    X, y = noise(60)
    with pytest.raises(voteql.RunError, match="left none of those that it names"):
        run("select[1] | cols[x1] | lr", table(np.column_stack([y + X[:, 0] / 9, X[:, 1]]), y))


def test_quantile_gives_equal_values_their_mean_rank():
    values = np.log(np.random.default_rng(0).integers(1, 60, size=(120, X.shape[1])))
    rows = table(values, LABELS[:120])
    trained, _ = seen("quantile", rows, rows)
    assert_allclose(trained, (rankdata(values, axis=0) - 1) / 119, atol=1e-12)
