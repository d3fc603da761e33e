import numpy as np
import pytest

from tests.trees.helpers import forest, table
from voteql.builtin.learners.trees import voteql_formats
from voteql.trees import Forest

(FORMAT,) = voteql_formats()


def stump():
    """Stored by hand, so that a change to the format fails here."""
    whole = {"n_columns": [2], "width": [2], "tree_splits": [1], "tree_leaves": [2], "column": [1]}
    whole |= {"left": [-1], "right": [-2], "leaf_terms": [1, 2], "output": [0, 0, 1]}
    rest = {"threshold": [0.5], "missing_left": [True], "value": [1, 0.25, 0.75]}
    return {name: np.array(items) for name, items in (whole | rest).items()}


def test_the_stored_form_keeps_its_meaning():
    fitted = FORMAT.load({"classifies": True, "arrays": stump()})
    X = np.array([[9, 0.5], [0, 0.6], [0, np.nan]])
    assert FORMAT.name == "trees"
    assert fitted.predict(X).tolist() == [[1, 0], [0.25, 0.75], [1, 0]]


@pytest.mark.parametrize(
    ("name", "items", "message"),
    [
        ("left", [0], "points backwards"),
        ("left", [1], "outside its tree"),
        ("right", [-3], "outside its tree"),
        ("right", [2**32 - 2], "has a value outside"),
        ("column", [2], "has a value outside 0 to 1"),
        ("column", [-1], "has a value outside 0 to 1"),
        ("column", [1.0], "has type float64"),
        ("output", [0, 0, 2], "has a value outside 0 to 1"),
        ("leaf_terms", [0, 3], "has a value outside 1 to 2"),
        ("tree_splits", [2**31 - 1], "has 1 items"),
        ("tree_leaves", [0], "has a value outside"),
        ("threshold", [np.nan], "threshold is NaN"),
        ("threshold", [[0.5]], "not a vector"),
        ("value", [1, np.inf, 0], "not finite"),
        ("value", [1.0], "has 1 items, not 3"),
        ("extra", [1], "expected the arrays"),
    ],
)
def test_unsound_arrays_are_refused(name, items, message):
    with pytest.raises(ValueError, match=message):
        Forest.from_arrays(stump() | {name: np.array(items)})


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"classifies": "yes", "arrays": stump()}, "`classifies` is invalid"),
        ({"classifies": False, "arrays": stump()}, "too many outputs"),
        ({"classifies": True, "arrays": stump() | {"width": np.array([5000])}}, "too many outputs"),
    ],
)
def test_an_unsound_state_is_refused(state, message):
    with pytest.raises(ValueError, match=message):
        FORMAT.load(state)


def test_a_damaged_forest_is_refused_or_safe_to_walk():
    X, y, _ = table(3, rows=40, gaps=0.1)
    sound = forest(X, y, 3, min_samples_leaf=3).forest.to_arrays()
    random = np.random.default_rng(0)
    refused = 0
    for name in random.choice(sorted(set(sound) - {"n_columns"}), 600):
        damaged = sound[name].copy()
        damaged[random.integers(len(damaged))] = random.integers(-12, 12)
        try:
            trees = Forest.from_arrays(sound | {name: damaged})
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(trees.predict(X)).all()
    assert 100 < refused < 500
