"""Under `sample_weight COL` only ratios matter; `sample_weight=` means what scikit-learn's does."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import voteql
from tests.ensembles.running import outcome, table

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 3))
VALUES = X @ [1, -2, 0.5] + RANDOM.normal(size=120)
WEIGHTS = RANDOM.uniform(0.2, 3, 120)
RIDGE = "features x0, x1, x2\nsample_weight w\nraw | ridge[alpha=30]"


def ridge(weights, rows=slice(None)):
    return Ridge(alpha=30).fit(X[rows], VALUES[rows], sample_weight=weights)


@pytest.mark.parametrize("scale", [1e-300, 1 / WEIGHTS.sum(), 1e300, 5e307])
@pytest.mark.parametrize("model", ["lr", "svm", "stack(lr, nb -> lr)"])
def test_a_run_ignores_the_scale(model, scale):
    spec = f"target y\nsample_weight w\n{model}"
    expected = outcome(spec, table(X, VALUES > 0, w=WEIGHTS))
    scaled = outcome(spec, table(X, VALUES > 0, w=WEIGHTS * scale))
    # A weight's last bit can move an SVM by as much as its solver's tolerance.
    assert_allclose(scaled.decisions[0].scores, expected.decisions[0].scores, atol=2e-3)
    assert_allclose(scaled.metrics["accuracy"], expected.metrics["accuracy"])


@pytest.mark.parametrize("model", ["lr", "bag(scale | lr)", "boost(lr, n=3)"])
def test_equal_weights_are_no_weights(model):
    data = table(X, VALUES > 0, w=np.full(120, 0.003))
    weighted, plain = (outcome(f"{line} w\n{model}", data) for line in ("sample_weight", "drop"))
    assert_allclose(weighted.decisions[0].scores, plain.decisions[0].scores, atol=1e-6)


def test_a_fit_has_a_mean_weight_of_one_among_the_rows_that_count():
    data = table(X, VALUES, w=np.r_[np.zeros(60), WEIGHTS[60:] * 1e-9])
    expected = ridge(WEIGHTS[60:] / WEIGHTS[60:].mean(), slice(60, None)).predict(X)
    assert_allclose(voteql.fit(RIDGE, data).predict(data), expected)
    estimator = voteql.VoteQLRegressor(RIDGE).fit(data.drop("y"), VALUES)
    assert_allclose(estimator.predict(data), expected)


def test_the_weights_of_held_out_rows_do_not_reach_a_fit():
    data = table(X, VALUES, w=WEIGHTS * np.repeat([1e9, 1], 60), site=np.repeat(["a", "b"], 60))
    expected = ridge(WEIGHTS[60:] / WEIGHTS[60:].mean(), slice(60, None)).predict(X[:60])
    assert_allclose(
        outcome(f"evaluate folds(site)\n{RIDGE}", data).decisions[0].prediction, expected
    )


def test_an_estimators_argument_keeps_its_scale():
    estimator = voteql.VoteQLRegressor("raw | ridge[alpha=30]").fit(X, VALUES, WEIGHTS / 100)
    assert_allclose(estimator.predict(X), ridge(WEIGHTS / 100).predict(X))


def test_an_infinite_weight_is_refused():
    data = table(X, VALUES, w=WEIGHTS).with_columns(w=pl.col("w").replace(WEIGHTS[3], np.inf))
    with pytest.raises(voteql.VoteQLError, match="`w`"):
        voteql.fit(RIDGE, data)
