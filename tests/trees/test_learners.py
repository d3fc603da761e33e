import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.trees.helpers import defaults, table, training, tree
from voteql.builtin.learners.trees import CART, ET, RF, STUMP
from voteql.plugin import OptionError, Shape


def refit(X, y, **options):
    return CART.prepare(training(X, y), **defaults(CART) | options)


def columns_used(fitted):
    return fitted.forest.to_arrays()["column"].tolist()


def test_a_stump_has_one_split():
    X, y, _ = table(2)
    assert len(columns_used(STUMP.fit(training(X, y), **defaults(STUMP)))) == 1


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_counts_act_as_copies_of_rows(n_classes):
    X, y, _ = table(n_classes, rows=1000)
    counts = np.random.default_rng(0).poisson(1, len(y))
    copied = tree(X.repeat(counts, axis=0), y.repeat(counts), depth=3)
    assert_allclose(refit(X, y, depth=3)(counts, 0, None).predict(X), copied.predict(X))


@pytest.mark.parametrize(
    ("features", "drawn"), [(1, 1), (1.0, 32), (None, 32), (0.5, 16), ("sqrt", 5), ("log2", 5)]
)
def test_each_split_chooses_among_the_given_number_of_columns(features, drawn):
    X = table(0, rows=40, columns=32)[0]
    grow = refit(X, (X[:, 7] > 0) * 1, depth=1, features=features)
    found = [columns_used(grow(np.ones(40), seed, None)) == [7] for seed in range(1500)]
    share = drawn / 32
    assert np.mean(found) == pytest.approx(share, abs=3 * np.sqrt(share * (1 - share) / 1500))


def test_a_tree_keeps_to_the_columns_it_is_allowed():
    X, y, weights = table(2)
    assert set(columns_used(refit(X, y)(weights, 0, np.array([4, 1])))) == {1, 4}


def test_random_thresholds_are_uniform_over_the_values():
    X = np.array([[0.0], [1], [2], [10]])
    grow = refit(X, [0, 1, 0, 1], depth=1, splitter="random")
    drawn = [grow(np.ones(4), seed, None).forest.to_arrays()["threshold"] for seed in range(500)]
    assert_allclose(np.quantile(drawn, [0.1, 0.5, 0.9]), [1, 5, 9], atol=0.7)


def test_a_sample_of_only_weightless_classes_still_gives_a_tree():
    X = np.arange(3.0)[:, None]
    fitted = refit(X, [0, 0, 1], class_weight={"0": 0})(np.array([1.0, 1, 0]), 0, None)
    assert fitted.predict(X).tolist() == [[1, 0]] * 3


@pytest.mark.parametrize("weights", [[0, 0], [1, -1], [1, np.nan], [1, np.inf], [1]])
def test_unsound_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        refit([[0], [1]], [0, 1])(np.array(weights), 0, None)


@pytest.mark.parametrize(
    ("task", "option", "value"),
    [
        ("regression", "criterion", "gini"),
        ("classification", "criterion", "squared_error"),
        ("regression", "class_weight", "balanced"),
    ],
)
def test_an_option_of_the_other_task_is_a_mistake(task, option, value):
    with pytest.raises(OptionError, match=task) as caught:
        CART.specialise(task, {option: value}, False)
    assert caught.value.option == option


@pytest.mark.parametrize(
    ("recipe", "options", "text"),
    [
        (RF, {}, "bag(cart[features=sqrt], n=100, frac=1.0, replace=true)"),
        (RF, {"features": None, "n": 5, "frac": 0.5}, "bag(cart, n=5, frac=0.5, replace=true)"),
        (
            ET,
            {"features": 1},
            "bag(cart[features=1, splitter=random], n=100, frac=1.0, replace=false)",
        ),
        (
            RF,
            {"features": 1.0, "class_weight": {'É"\\\n': 2}},
            r'bag(cart[features=1.0, class_weight={"É\u0022\u005c\u000a": 2}], '
            "n=100, frac=1.0, replace=true)",
        ),
    ],
)
def test_forests_are_written_as_bags(recipe, options, text):
    shape = Shape("classification", 10, 3, 2, False)
    assert recipe.spec(shape, **defaults(recipe) | options) == f"{text} ties first"


def test_a_regression_forest_tries_every_column_and_has_no_ties():
    text = RF.spec(Shape("regression", 10, 3, 0, False), **defaults(RF) | {"depth": 8})
    assert text == "bag(cart[depth=8], n=100, frac=1.0, replace=true)"
