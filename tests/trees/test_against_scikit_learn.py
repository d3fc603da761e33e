import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.trees.helpers import table, tree

TASKS = [(2, "gini"), (2, "entropy"), (5, "gini"), (26, "gini"), (5, "log_loss"), (0, None)]


def oracle(X, y, weights, criterion=None, **options):
    options = {{"depth": "max_depth"}.get(name, name): value for name, value in options.items()}
    if y.dtype.kind == "f":
        return DecisionTreeRegressor(random_state=0, **options).fit(X, y, weights).predict
    fitted = DecisionTreeClassifier(criterion=criterion or "gini", random_state=0, **options)
    return fitted.fit(X, y, weights).predict_proba


# Uneven weights keep splits from tying, except those that part a node's rows in the same way.
@pytest.mark.parametrize(("n_classes", "criterion"), TASKS)
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    "options",
    [
        {"depth": 1},
        {"depth": 4},
        {"min_samples_leaf": 7},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 25},
        {"min_samples_split": 0.2},
        {"min_impurity_decrease": 0.006},
        {},
    ],
    ids=str,
)
def test_the_training_rows_fall_in_the_same_leaves(n_classes, criterion, gaps, options):
    X, y, weights = table(n_classes, gaps=gaps)
    ours = tree(X, y, weights, criterion=criterion, **options)
    assert_allclose(ours.predict(X), oracle(X, y, weights, criterion, **options)(X), atol=1e-9)


@pytest.mark.parametrize(("n_classes", "criterion"), TASKS)
@pytest.mark.parametrize("rows", [600, 4096])
def test_new_rows_meet_the_same_thresholds(n_classes, criterion, rows):
    X, y, weights = table(n_classes, rows)
    new = table(n_classes, seed=1)[0]
    options = {"criterion": criterion, "min_samples_leaf": 40}
    expected = oracle(X, y, weights, **options)(new)
    assert_allclose(tree(X, y, weights, **options).predict(new), expected, atol=1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("weighted", [True, False])
def test_indicator_columns_split_like_any_other(n_classes, weighted):
    X, y, weights = table(n_classes, rows=2000)
    levels = np.digitize(X[:, 0], np.linspace(-2, 2, 30))
    X = np.column_stack([X[:, 1:], np.eye(31)[levels], 1 - np.eye(31)[(levels + y > 9) * 1][:, 0]])
    weights = weights if weighted else None
    options = {"min_samples_leaf": 30, "depth": 6 if weighted else 3}
    expected = oracle(X, y, weights, **options)(X)
    assert_allclose(tree(X, y, weights, **options).predict(X), expected, atol=1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_a_gap_first_met_at_prediction_takes_the_larger_branch(n_classes):
    X, y, _ = table(n_classes, rows=601)
    new = table(n_classes, gaps=0.3, seed=1)[0]
    assert_allclose(tree(X, y, depth=2).predict(new), oracle(X, y, None, depth=2)(new))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0, 2: 0.5}])
def test_class_weights_multiply_row_weights(class_weight):
    X, y, weights = table(6)
    y = np.minimum(y, 2)
    if class_weight == "balanced":
        factors = 1 / np.bincount(y, weights)
    else:
        factors = np.array([class_weight.get(label, 1) for label in range(3)])
        class_weight = {str(label): factor for label, factor in class_weight.items()}
    ours = tree(X, y, weights, depth=3, class_weight=class_weight)
    assert_allclose(ours.predict(X), oracle(X, y, weights * factors[y], depth=3)(X))
