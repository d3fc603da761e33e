import ctypes
import re
import sys

import lightgbm
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import voteql
from tests.ensembles import running
from tests.learners.fitting import Splits, fit, oracle_scores, table, weights_for
from voteql.registry import registry
from voteql.threads import Budget, parallel_map, working


@pytest.mark.parametrize(
    ("classes", "given"),
    [
        (2, {}),
        (3, {"num_leaves": 7, "lambda_l2": 2.0, "extra_trees": True}),
        (2, {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction_bynode": 0.6}),
        (0, {"objective": "regression"}),
        (0, {"objective": "poisson"}),
    ],
)
def test_lightgbm_equals_its_own_package(classes, given):
    X, y = table(classes, 400)
    y = y if classes else np.exp(y / 3)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    cls = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    oracle = cls(n_estimators=10, random_state=0, n_jobs=1, verbose=-1, **given)
    oracle.fit(X, y, sample_weight=weights_for(y))
    found = fit("lightgbm", X, y, weights_for(y), n=10, **given).predict(X)
    assert_allclose(found, oracle_scores(oracle, X), atol=1e-6)  # targets are single precision


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_gbm_grows_the_trees_that_scikit_learn_does(classes):
    X, y = table(classes, 400)
    X = X.round(1)  # few enough values for a bin each
    # LightGBM estimates a leaf's rows from its curvature, so that limit must not bind.
    given = {"min_samples_leaf": 1, "l2_regularization": 5.0, "max_leaf_nodes": 4}
    cls = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    expected = oracle_scores(cls(max_iter=5, **given).fit(X, y), X)
    assert_allclose(fit("gbm", X, y, n=5, **given).predict(X), expected, atol=1e-5)


def test_gbm_estimates_a_quantile():
    X, y = table(0, 1000)
    above = fit("gbm", X, y, n=40, loss="quantile", quantile=0.9).predict(X) > y
    assert above.mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("name", ["gbm", "lightgbm"])
@pytest.mark.parametrize(
    ("offset", "scale"), [(1e9, 1), (0, 1e-40), (0, 1e40), (0, 1e-300), (0, 1e300)]
)
def test_the_units_of_the_target_do_not_matter(name, offset, scale):
    X, y = table(0)
    found = fit(name, X, offset + scale * y, n=10).predict(X)
    assert_allclose((found - offset) / scale, fit(name, X, y, n=10).predict(X), atol=1e-4)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
@pytest.mark.parametrize("scale", [1e-300, 1e-8, 1e14, 1e40])
def test_nor_do_they_under_a_log_link(loss, scale):
    X, y = table(0)
    y = np.exp(y / 3)
    found = fit("gbm", X, scale * y, n=10, loss=loss).predict(X)
    assert_allclose(found / scale, fit("gbm", X, y, n=10, loss=loss).predict(X), rtol=1e-4)


@pytest.mark.parametrize("name", ["gbm", "lightgbm"])
@pytest.mark.parametrize(
    "spread", [lambda x: 10 ** (-3 * x), lambda x: (x - 50) * 1e-40, lambda x: (x + 1) * 1e305]
)
def test_tiny_and_huge_values_are_told_apart(name, spread):
    steps = np.arange(3000.0) % 100
    steps[::7] = np.nan
    X, y = spread(steps)[:, None], np.where(np.isnan(steps), 2, steps // 20 % 2).astype(int)
    assert_array_equal(fit(name, X, y, n=20).predict(X).argmax(axis=1), y)


def test_a_missing_openmp_library_is_named(monkeypatch):
    def fail(*_):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "voteql.builtin.learners.lightgbm.booster", raising=False)
    monkeypatch.setattr(ctypes.cdll, "LoadLibrary", fail)
    with pytest.raises(voteql.VoteQLError, match="`libgomp1` on Debian"):
        voteql.fit("gbm", running.table(*table(2)))


def test_a_gap_never_seen_in_training_follows_most_rows():
    X = np.arange(200.0)[:, None]
    fitted = fit("gbm", X, (X[:, 0] > 40).astype(int), depth=1)
    assert fitted.predict(np.array([[np.nan], [0]])).argmax(axis=1).tolist() == [1, 0]


def test_a_negative_target_is_named_under_a_log_link():
    with pytest.raises(ValueError, match="poisson loss needs a positive target"):
        fit("gbm", *table(0), loss="poisson")


@pytest.mark.parametrize(
    ("name", "given", "rounds"),
    [
        ("gbm", {"early_stopping": True, "n_iter_no_change": 3}, 4),
        ("lightgbm", {"early_stopping_rounds": 3}, 1),
    ],
)
def test_early_stopping_watches_the_rows_that_the_splitter_chose(name, given, rounds):
    X, y = table(2, 400)
    y[300:] = 1 - y[300:]  # so every round makes the watched rows worse
    stopped = fit(name, X, y, splits=Splits(400, True), validation_fraction=0.25, **given)
    assert_array_equal(stopped.predict(X), fit(name, X[:300], y[:300], n=rounds).predict(X))


@pytest.mark.parametrize(("rows", "asked"), [(10_000, []), (10_001, [0.1])])
def test_gbm_stops_early_on_large_tables_only(rows, asked):
    splits = Splits(rows)
    fit("gbm", *table(2, rows, 2), splits=splits, n=1)
    assert splits.asked == asked


@pytest.mark.parametrize("classes", [0, 3])
def test_threads_change_nothing(classes):
    X, y = table(classes, 12_000, 40)
    X[:, 20:] = X[:, 20:] > 1.5

    def answers(_):
        return fit("gbm", X, y, weights_for(y), n=2).predict(X)

    alone = answers(0)
    with working(Budget(3)):
        for found in (answers(0), *parallel_map(answers, range(2))):
            assert_array_equal(found, alone)


def test_no_option_names_a_file_a_host_or_threads():
    learner = registry()["lightgbm"]
    names = {name for option in learner.options for name in (option.name, *option.aliases)}
    assert not names & {"machines", "output_model", "forcedsplits_filename", "num_threads"}
    assert learner.more_options is None


def test_the_round_that_ended_early_stopping_is_reported():
    X, y = table(0)
    frame = {"a": X[:, 0], "b": X[:, 1], "y": y}
    model = voteql.fit("lightgbm[n=500, early_stopping_rounds=7]", pl.DataFrame(frame))
    (said,) = model.notes
    last, best = map(int, re.findall(r"\d+", said.partition("stopped early")[2]))
    assert 7 < last == best + 7 < 500
