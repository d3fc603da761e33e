"""Held-out probabilities, and the curves drawn from them."""

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn import metrics as sk
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import voteql
from voteql.cli import main
from voteql.evaluation import evaluator

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 2))
Y = np.where(X[:, 0] + RANDOM.normal(size=400) > 1, "bad", "good")
TABLE = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y})


def test_they_are_those_of_cross_val_predict():
    found = voteql.run("target y\nvote = hard(nb, svm, lr)", TABLE).predictions(proba=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    expected = cross_val_predict(GaussianNB(), X, Y, cv=folds, method="predict_proba")
    assert_allclose(found.select("nb.p_bad", "nb.p_good"), expected, atol=1e-6)
    assert_allclose(found["nb.confidence"], expected.max(axis=1), atol=1e-6)
    assert set(found["vote.confidence"].round(2)) == {0.67, 1}
    assert [name for name in found.columns if name.startswith("svm")] == ["svm"]


def test_a_large_run_keeps_its_members_only_if_asked(monkeypatch, tmp_path):
    monkeypatch.setattr(evaluator, "_KEPT_CELLS", 0)
    monkeypatch.setattr(evaluator, "_FEW_MEMBERS", 0)
    spec, data, out = "target y\nsoft(nb, lr)", tmp_path / "t.csv", tmp_path / "p.csv"
    with pytest.warns(UserWarning, match="pass `proba=True`"):
        assert "soft(nb, lr).p_bad" in voteql.run(spec, TABLE).predictions(proba=True)
    TABLE.write_csv(data)
    command = ["run", "-e", spec, str(data), "--proba"]
    assert "add `--predictions" in CliRunner().invoke(main, command).stderr
    CliRunner().invoke(main, [*command, "--predictions", str(out)])
    assert "nb.p_bad" in pl.read_csv(out)


@pytest.mark.parametrize(("metric", "kept"), [("accuracy", False), ("log_loss", True)])
def test_a_huge_run_keeps_a_few_members_only_for_a_verdict(monkeypatch, metric, kept):
    spec = f"target y\nmetrics {metric}\nevaluate holdout(0.5)\nsoft(nb, lr)"
    expected = voteql.run(spec, TABLE).to_dict()["results"][0]["verdict"]
    monkeypatch.setattr(evaluator, "_KEPT_CELLS", 0)
    monkeypatch.setattr(evaluator, "_MOST_CELLS", 0)
    found = voteql.run(spec, TABLE).to_dict()["results"][0]
    assert found["verdict"] == expected
    assert ("leave_one_out" in found) == kept


@pytest.mark.parametrize("costs", ["", "costs {bad: 4}\n"])
def test_the_curves_are_scikit_learns(costs):
    results = voteql.run(f"target y\n{costs}nb", TABLE)
    found, bad = results.to_dict()["results"][0], Y == "bad"
    chance = results.predictions(proba=True)["nb.p_bad"].to_numpy()
    (curves,) = found["class_curves"]

    def points(first, second):
        return set(map(tuple, np.round([first, second], 9).T))

    roc = sk.roc_curve(bad, chance, drop_intermediate=False)
    assert points(curves["false_positive_rate"], curves["recall"]) <= points(*roc[:2])
    precision_recall = sk.precision_recall_curve(bad, chance)
    assert points(curves["precision"], curves["recall"]) <= points(*precision_recall[:2])
    assert len(curves["recall"]) > 50

    curve = found["threshold_curve"]
    answers = [chance >= threshold for threshold in curve["thresholds"][::10]]
    f1 = [sk.f1_score(bad, each) for each in answers]
    cost = [np.mean(4 * (bad & ~each) + (~bad & each)) for each in answers]
    assert_allclose(curve["scores"][::10], cost if costs else f1)
