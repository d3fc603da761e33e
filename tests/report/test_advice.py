import numpy as np
import pytest

from tests.evaluation.made_up import Run, guesses
from voteql.report.results import Results


def advice_on(run, scheme="kfold"):
    return Results(run.evaluation(scheme)).to_dict()["advice"]


def chances(logits):
    yes = 1 / (1 + np.exp(-logits))
    return np.column_stack([1 - yes, yes])


@pytest.mark.parametrize(("scheme", "folds"), [("kfold", 5), ("holdout", 1)])
def test_advice_names_the_harmful_member_and_the_copies(scheme, folds):
    random = np.random.default_rng(0)
    y = random.integers(2, size=2000)
    good = guesses(random, y, 2, 2)
    members = {"a": good, "b": good * 0.99 + 0.005, "bad": guesses(random, y, 2, -2)}
    run = Run(y, metrics=("log_loss",), folds=folds).averaged("soft", members)
    harmful, drowned, copies = advice_on(run, scheme)
    assert harmful.startswith("Try the ensemble without `bad`: log_loss -0.")
    assert "drown out `a`" in drowned
    assert copies.startswith("`a` and `b` are near copies (their probabilities correlate at 1.000)")


def test_good_and_different_members_need_no_advice():
    random = np.random.default_rng(0)
    y = random.normal(size=500)
    run = Run(y, (), ("rmse",)).averaged("mean", {n: y + random.normal(size=500) for n in "abc"})
    assert advice_on(run) == []


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "accuracy"])
def test_members_that_always_answer_the_common_class_are_not_copies(metric):
    random = np.random.default_rng(0)
    one, two = 0.4 * random.normal(size=(2, 1000))
    y = (random.random(1000) < chances(one + two - 3)[:, 1]).astype(int)
    run = Run(y, metrics=(metric,)).averaged("soft", {"a": chances(one - 3), "b": chances(two - 3)})
    (soft, *_) = Results(run.evaluation()).to_dict()["results"]
    assert (soft["verdict"]["result"], soft["diversity"]["disagreement"][0][1]) == ("too_close", 0)
    assert advice_on(run) == []


def test_weak_regressors_share_their_residuals_without_being_copies():
    one, two, noise = np.random.default_rng(0).normal(size=(3, 200))
    run = Run(one + two + 20 * noise, (), ("mae",)).averaged("mean", {"a": one, "b": two})
    (mean, *_) = Results(run.evaluation()).to_dict()["results"]
    assert mean["diversity"]["residual_correlation"][0][1] > 0.99
    assert advice_on(run) == []


def test_voters_are_copies_by_their_labels():
    y, row = np.arange(200) % 2, np.arange(200)
    run = Run(y).add("a", y ^ (row < 60)).add("b", y ^ (row < 61)).ensemble("e", y ^ (row < 60))
    assert "near copies (they disagree on 0.5% of rows)" in advice_on(run)[0]


def test_on_one_split_luck_seldom_makes_a_member_look_harmful():
    random, told = np.random.default_rng(0), 0
    for _ in range(40):
        y = random.integers(2, size=200)
        members = {str(name): guesses(random, y, 2, 1) for name in range(8)}
        told += bool(advice_on(Run(y, folds=1).averaged("soft", members), "holdout"))
    assert told <= 2
