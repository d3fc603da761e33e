from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import ensemble
from sklearn.model_selection import KFold

from tests.trees.helpers import defaults, forest, table, training
from voteql.builtin.learners.trees import CART
from voteql.threads import Budget, parallel_map, working

DATA = Path(__file__).parents[3] / "shared" / "data"
CLASSES = {
    "adult": "class",
    "bank_marketing": "y",
    "breast_cancer_wisconsin": "Class",
    "german_credit": "default",
    "glass": "Type",
    "horse_colic": "surgical_lesion",
    "letter": "lettr",
    "magic": "class",
    "penguins": "species",
    "penguins_raw": "Species",
    "pima_diabetes": "diabetes",
    "telco_churn": "Churn",
    "titanic": "Survived",
    "winequality_white": "quality",
}
VALUES = {
    "bike_sharing_daily": "cnt",
    "california_housing": "median_house_value",
    "concrete": "strength",
    "parkinsons_telemonitoring": "total_UPDRS",
}


def losses(X, y, extra):
    """Each row's out-of-fold error, under our forest and scikit-learn's."""
    classifies = y.dtype.kind == "i"
    name = ("ExtraTrees" if extra else "RandomForest") + (
        "Classifier" if classifies else "Regressor"
    )
    options = {
        "features": "sqrt" if classifies else None,
        "splitter": "random" if extra else "best",
    }
    ours, theirs = np.empty_like(y), np.empty_like(y)
    for train, test in KFold(2, shuffle=True, random_state=0).split(X):
        answers = forest(X[train], y[train], 30, not extra, **options).predict(X[test])
        ours[test] = answers.argmax(axis=1) if classifies else answers
        oracle = getattr(ensemble, name)(30, random_state=0).fit(X[train], y[train])
        theirs[test] = oracle.predict(X[test])
    return [
        (answers != y) * 1.0 if classifies else (answers - y) ** 2 for answers in (ours, theirs)
    ]


def assert_within_noise(ours, theirs):
    standard_error = np.std(ours - theirs) / np.sqrt(len(ours))
    assert ours.mean() <= theirs.mean() + 3 * standard_error


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("extra", [False, True])
def test_forests_are_as_accurate_as_scikit_learns(n_classes, extra):
    X, y, _ = table(n_classes, rows=2000, gaps=0.05)
    assert_within_noise(*losses(X, y, extra))


@pytest.mark.skipif(not DATA.is_dir(), reason="the public tables are not beside the project")
@pytest.mark.parametrize(("name", "target"), (CLASSES | VALUES).items())
def test_forests_are_as_accurate_on_real_tables(name, target):
    separator = ";" if name in ("bank_marketing", "winequality_white") else ","
    frame = pd.read_csv(DATA / f"{name}.csv", sep=separator, na_values=["?", " "])
    frame = frame.sample(min(len(frame), 1200), random_state=0)
    y = frame.pop(target)
    y = y.to_numpy(float) if name in VALUES else pd.factorize(y)[0]
    names = [text for text in frame.select_dtypes(exclude="number") if frame[text].nunique() > 50]
    X = pd.get_dummies(frame.drop(columns=names)).to_numpy(float)
    assert_within_noise(*losses(X, y, extra=False))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_any_number_of_threads_grows_the_same_forest(n_classes, splitter):
    X, y, _ = table(n_classes, rows=6000, columns=50, gaps=0.05)
    stored = []
    for jobs in (1, 2, 5):
        with working(Budget(jobs)):
            fitted = forest(X, y, 7, spread=parallel_map, features=3, splitter=splitter)
        stored.append(fitted.forest.to_arrays())
    for name, array in stored[0].items():
        assert_array_equal(stored[1][name], array)
        assert_array_equal(stored[2][name], array)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_a_batch_grows_the_trees_that_single_calls_do(n_classes):
    X, y, _ = table(n_classes, gaps=0.05)
    options = {"features": 2, "class_weight": "balanced" if n_classes else None}
    refit = CART.prepare(training(X, y), **defaults(CART) | options)
    random = np.random.default_rng(0)
    weights = random.poisson(1, (4, len(y))).astype(float)
    samples = weights, [7, 8, 9, 10], [random.permutation(5)[:3] for _ in weights]
    alone = list(map(refit, *samples))
    for batched, single in zip(refit.batch(*samples), alone, strict=True):
        assert_array_equal(batched.predict(X), single.predict(X))

    weights[2] = 0
    with pytest.raises(ValueError, match="not all zero"):
        refit.batch(*samples)


def test_extra_trees_favour_no_column_in_a_tie():
    X, y = np.repeat(np.arange(200.0)[:, None], 11, axis=1), np.arange(200.0) % 7
    counts = np.bincount(forest(X, y, 30, False, splitter="random").forest.to_arrays()["column"])
    # The last three are searched apart from the first eight, and win a tie somewhat more often.
    assert len(counts) == 11
    assert counts.max() < 2 * counts.min()
