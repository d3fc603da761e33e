import lightgbm
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import voteql
from tests.ensembles.running import table

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 3))
WAVY = X[:, 1] + np.sin(4 * X[:, 1]) - X[:, 2] + RANDOM.normal(size=600)
TOWN = RANDOM.choice(list("abc"), 600)
GRID = np.linspace(-2, 2, 25)


def data(y):
    """The category comes first, so that encoding moves the numbers to other positions."""
    return table(X, y, town=TOWN).select("town", pl.exclude("town"))


def steps_along_x1(spec, y, label=None):
    """(steps, rows) of changes in the answer as x1 rises and all else stays."""
    model = voteql.fit(spec, data(y))
    rows = pl.concat(data(y).head(30).with_columns(x1=at) for at in GRID)
    if label is None:
        answers = model.predict(rows)
    else:
        answers = model.predict_proba(rows)[:, sorted(set(y)).index(label)]
    return np.diff(np.reshape(answers, (len(GRID), -1)), axis=0)


@pytest.mark.parametrize(
    "model",
    [
        "gbm[n=20, {}]",
        "lightgbm[n=20, extra_trees, path_smooth=2, {}]",
        "lightgbm[n=20, objective=huber, {}]",
        "cols[x2, x1] | quantile | gbm[n=20, {}]",
        "select[2] | gbm[n=20, {}]",
        "bag(gbm[n=10, {}], n=6, features=0.6)",
        "stack(dummy -> gbm[n=20, {}], passthrough=true)",
    ],
)
def test_a_value_follows_the_named_column(model):
    free = steps_along_x1(model.format("monotone=none"), WAVY)
    held = steps_along_x1(model.format('monotone={"x1": 1}'), WAVY)
    assert free.min() < 0 <= held.min() < held.max()


@pytest.mark.parametrize(
    ("setting", "low", "high", "cut", "rising"),
    [
        ("", "good", "bad", 1, "bad"),  # the rarer class
        ("", "0", "1", -1, "1"),  # though it is the commoner
        ("positive a;", "b", "a", -1, "a"),
        ("positive b;", "a", "b", -1, "b"),
    ],
)
def test_with_two_classes_it_is_about_the_positive_one(setting, low, high, cut, rising):
    y, spec = np.where(cut < WAVY, high, low), setting + 'gbm[n=20, monotone={"x1": 1}]'
    steps = steps_along_x1(spec, y, rising)
    assert 0 <= steps.min() < steps.max()
    assert any(f"the probability of `{rising}`" in note for note in voteql.check(spec, data(y)))


def test_the_estimator_gives_lightgbms_own_fit():
    ours = voteql.VoteQLRegressor('lightgbm[n=10, monotone={"x1": 1, "x2": -1}]').fit(X, WAVY)
    theirs = lightgbm.LGBMRegressor(n_estimators=10, monotone_constraints=[0, 1, -1], verbose=-1)
    assert_allclose(ours.predict(X), theirs.fit(X, WAVY).predict(X), atol=1e-5)
