"""`auto` on tables of every shape, and the specs that it stands for."""

import re
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

import voteql
from voteql.builtin.learners.auto import AUTO
from voteql.plugin import Shape

SHAPES = [
    Shape("classification" if classes else "regression", rows, 10, classes, weighted, timed)
    for classes in (0, 2, 10, 1_000)
    for rows in (20, 2_000, 20_000, 5_000_000)
    for weighted, timed in ((False, False), (True, False), (True, True))
]


def table(rows, task="classification", columns=3):
    """`y` follows `x0`, which the other columns say nothing about."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    frame["x0"] += np.resize([-4, 4], rows)
    frame["x1"] = frame["x1"].mask(frame.index % 7 == 0)
    frame["colour"] = random.choice(["red", "green", "blue"], rows)
    y = frame["x0"] if task == "regression" else np.where(frame["x0"] > 0, "high", "low")
    return frame.assign(y=y)


def assert_learnt(model, task, columns=3):
    new = table(200, task, columns)[100:].assign(visit=15)
    if task == "regression":
        assert root_mean_squared_error(new["y"], model.predict(new)) < new["y"].std() / 2
    else:
        assert (model.predict(new) == new["y"]).mean() > 0.9


@pytest.mark.parametrize("shape", SHAPES, ids=lambda it: "-".join(map(str, astuple(it)[1:7])))
@pytest.mark.parametrize("effort", ["normal", "high"])
def test_a_portfolio_suits_the_tables_it_is_given(shape, effort):
    frame = table(40, shape.task).assign(w=np.resize([1, 2, 3], 40), t=np.arange(40))
    settings = f"target y\n{'sample_weight' if shape.weighted else 'drop'} w\ntime t"
    # `x0` is noted as a likely leak.
    assert voteql.check(f"{settings}\n{AUTO.spec(shape, effort)}", frame.drop(columns="x0")) == ()


@pytest.mark.parametrize("rows", [2_000, 20_000, 5_000_000])
def test_the_portfolios_for_more_rows_learn(rows):
    text = AUTO.spec(Shape("classification", rows, 4, 2, True))
    frame = table(90).assign(w=np.resize([1, 2, 3], 90))
    assert_learnt(voteql.fit(f"target y\nsample_weight w\n{text}", frame), "classification")


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("rows", "columns"), [(20, 3), (40, 150)])
def test_few_rows(task, rows, columns):
    assert_learnt(voteql.fit("target y\nauto", table(rows, task, columns)), task, columns)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("role", ["group", "time"])
def test_groups_and_time(task, role):
    frame = table(60, task).assign(visit=np.arange(60) // 4)
    assert_learnt(voteql.fit(f"target y\n{role} visit\nauto", frame), task)


def trees_boosted(rows, classes):
    text = AUTO.spec(Shape("classification", rows, 16, classes, False))
    return classes * sum(map(int, re.findall(r"lightgbm\[\s*n=(\d+)", text)))


@pytest.mark.parametrize("rows", [1_000, 20_000, 1_000_000])
def test_one_class_more_never_makes_a_cliff_of_boosting(rows):
    trees = np.array([trees_boosted(rows, classes) for classes in range(3, 100)])
    assert np.abs(np.diff(trees)).max() < 0.3 * trees.max()
    assert trees[-1] == 0


def test_many_classes():
    places = np.arange(200) % 40
    frame = pd.DataFrame({"across": places % 8, "down": places // 8, "y": places.astype(str)})
    model = voteql.fit("task classification\ntarget y\nauto", frame)
    assert (model.predict(frame) == frame["y"]).all()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_high_effort(task):
    assert_learnt(voteql.fit("target y\nauto[effort=high]", table(30, task)), task)


def test_the_explained_spec_gives_the_same_model(tmp_path):
    frame = table(50)
    text = AUTO.spec(Shape("classification", 50, 4, 2, False))
    assert text.strip() in voteql.explain("target y\nauto", frame)
    voteql.fit("target y\nauto", frame).save(tmp_path / "auto.vqm")
    np.testing.assert_array_equal(
        voteql.load(tmp_path / "auto.vqm").predict_proba(frame),
        voteql.fit(f"target y\n{text}", frame).predict_proba(frame),
    )


def test_it_beats_a_random_forest_at_classification():
    X, y = make_classification(1_200, 8, n_informative=5, n_classes=3, random_state=0)
    models = voteql.VoteQLClassifier("auto"), RandomForestClassifier(random_state=0)
    ours, theirs = (
        log_loss(y[200:], m.fit(X[:200], y[:200]).predict_proba(X[200:])) for m in models
    )
    assert ours < theirs


def test_it_beats_a_random_forest_at_regression():
    X, y = make_friedman1(1_200, noise=1, random_state=0)
    models = voteql.VoteQLRegressor("auto"), RandomForestRegressor(random_state=0)
    ours, theirs = (m.fit(X[:200], y[:200]).score(X[200:], y[200:]) for m in models)
    assert ours > theirs
