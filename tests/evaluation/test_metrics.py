from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sk

from tests.evaluation.made_up import known_metrics, measure
from voteql.core.decision import Decision
from voteql.core.truth import Truth


def classified(n_classes, weighted, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(n_classes, size=200).astype(np.int32)
    # Coarse, so that many scores tie.
    counts = random.integers(4, size=(200, n_classes)) + 2 * np.eye(n_classes)[y] + 0.5
    scores = counts / counts.sum(axis=1, keepdims=True)
    weights = random.uniform(0.1, 3, 200) if weighted else None
    costs = random.uniform(0, 9, (n_classes, n_classes)).tolist()
    truth = Truth(y, weights, n_classes, 1 if n_classes == 2 else None, costs)
    return truth, Decision.of(scores.argmax(axis=1), scores)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_classification_metrics_equal_scikit_learns(n_classes, weighted):
    truth, decision = classified(n_classes, weighted)
    y, labels, w = truth.y, decision.prediction, {"sample_weight": truth.weights}
    scores = decision.scores[:, 1] if n_classes == 2 else decision.scores
    average = {"average": "binary" if n_classes == 2 else "macro", **w}
    expected = {
        "accuracy": sk.accuracy_score(y, labels, **w),
        "balanced_accuracy": sk.balanced_accuracy_score(y, labels, **w),
        "f1": sk.f1_score(y, labels, **average),
        "f2": sk.fbeta_score(y, labels, beta=2, **average),
        "kappa": sk.cohen_kappa_score(y, labels, **w),
        "quadratic_kappa": sk.cohen_kappa_score(y, labels, weights="quadratic", **w),
        "cost": (sk.confusion_matrix(y, labels, normalize="all", **w) * truth.costs).sum(),
        "precision": sk.precision_score(y, labels, **average),
        "recall": sk.recall_score(y, labels, **average),
        "mcc": sk.matthews_corrcoef(y, labels, **w),
        "roc_auc": sk.roc_auc_score(y, scores, multi_class="ovr", **w),
        "average_precision": sk.average_precision_score(y, scores, **w),
        "log_loss": sk.log_loss(y, scores, **w),
        "brier": sk.brier_score_loss(y, scores, **w),
    }
    names = [name for name, metric in known_metrics().items() if metric.reads != "values"]
    found = {name: measure(name, truth, decision, "probabilities") for name in names}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_regression_metrics_equal_scikit_learns(weighted):
    y, noise, weights = np.random.default_rng(0).uniform(1, 9, (3, 50))
    y[weights < 2] = 0 if weighted else 1
    w = {"sample_weight": weights if weighted else None}
    expected = {
        "rmse": sk.root_mean_squared_error(y, y + noise, **w),
        "mae": sk.mean_absolute_error(y, y + noise, **w),
        "rmsle": sk.root_mean_squared_log_error(y, y + noise, **w),
        "mape": sk.mean_absolute_percentage_error(y, y + noise, **w),
        "poisson_deviance": sk.mean_poisson_deviance(y, y + noise, **w),
        "r2": sk.r2_score(y, y + noise, **w),
    }
    truth, decision = Truth(y, w["sample_weight"], 0, None), Decision.of(y + noise)
    found = {name: measure(name, truth, decision, "values") for name in expected}
    assert found == pytest.approx(expected)


def test_a_value_with_no_logarithm_counts_as_zero():
    truth, decision = Truth(np.array([0, 2, 5.0]), None, 0, None), Decision.of(np.array([1, -7, 4]))
    rmsle = sk.root_mean_squared_log_error(truth.y, [1, 0, 4])
    poisson = sk.mean_poisson_deviance(truth.y, [1, np.finfo(float).eps, 4])
    assert measure("rmsle", truth, decision, "values") == pytest.approx(rmsle)
    assert measure("poisson_deviance", truth, decision, "values") == pytest.approx(poisson)


def test_quadratic_kappa_with_a_class_absent():
    y, labels = np.random.default_rng(0).choice([0, 1, 4], (2, 50))
    found = measure("quadratic_kappa", Truth(y, None, 5, None), Decision.of(labels), "labels")
    assert found == pytest.approx(sk.cohen_kappa_score(y, labels, weights="quadratic"))


@pytest.mark.parametrize("takes_weights", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_by_threshold_equal_a_naive_loop(n_classes, weighted, takes_weights):
    truth, decision = classified(n_classes, weighted)
    truth, scores = replace(truth, positive=1), decision.scores
    thresholds = np.unique([0, 1, *scores[::9, 1]])
    rest = np.where(np.arange(n_classes) == 1, -1, scores).argmax(axis=1)
    for metric in (each for each in known_metrics().values() if each.reads == "labels"):
        naive = [metric.compute(truth, np.where(scores[:, 1] >= at, 1, rest)) for at in thresholds]
        found = replace(metric, takes_weights=takes_weights).by_threshold(truth, scores, thresholds)
        assert found == pytest.approx(naive, nan_ok=True), metric.name


def test_a_positive_class_among_many_stands_against_the_rest():
    truth, decision = classified(5, weighted=False)
    truth = replace(truth, positive=3)
    f1 = sk.f1_score(truth.y == 3, decision.prediction == 3)
    auc = sk.roc_auc_score(truth.y == 3, decision.scores[:, 3])
    assert measure("f1", truth, decision, "labels") == pytest.approx(f1)
    assert measure("roc_auc", truth, decision, "margins") == pytest.approx(auc)


def test_only_answered_rows_count():
    truth, decision = classified(2, weighted=True)
    kept = np.arange(200) % 3 > 0
    expected = sk.log_loss(truth.y[kept], decision.scores[kept], sample_weight=truth.weights[kept])
    found = measure("log_loss", truth, replace(decision, rejected=~kept), "probabilities")
    assert found == pytest.approx(expected)
    nothing = replace(decision, rejected=np.ones(200, dtype=bool))
    assert {measure(name, truth, nothing, "probabilities") for name in known_metrics()} == {None}


def test_a_label_that_training_never_saw_is_always_wrong():
    truth = Truth(np.array([0, 1, 2, 3]), None, 3, None, ((0, 5, 5), (5, 0, 5), (7, 5, 0)))
    scores = np.array([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.5, 0.2, 0.3], [0.3, 0.3, 0.4]])
    decision, padded = Decision.of(scores.argmax(axis=1)), np.pad(scores, ((0, 0), (0, 1)))
    expected = {
        "accuracy": 0.5,
        "cost": (7 + 1) / 4,
        "f1": sk.f1_score(truth.y, decision.prediction, average="macro"),
        "log_loss": sk.log_loss(truth.y, padded),
        "brier": sk.brier_score_loss(truth.y, padded),
    }
    decision = replace(decision, scores=scores)
    found = {name: measure(name, truth, decision, "probabilities") for name in expected}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "gives", "y", "expected"),
    [
        ("log_loss", "shares", [0, 1], None),
        ("brier", "margins", [0, 1], None),
        ("roc_auc", "labels", [0, 1], None),
        ("roc_auc", "margins", [0, 1], 0.5),
        ("roc_auc", "margins", [0, 0], None),
        ("recall", "labels", [0, 0], None),
        ("f1", "labels", [0, 0], None),
        ("precision", "labels", [0, 1], 0),
        ("mcc", "labels", [0, 1], 0),
        ("kappa", "labels", [0, 0], None),
        ("quadratic_kappa", "labels", [0, 0], None),
        ("r2", "values", [1, 1], None),
    ],
)
def test_what_a_constant_answer_scores(name, gives, y, expected):
    decision = Decision.of(np.array([0, 0]), np.array([[1, -np.inf], [1, -np.inf]]))
    assert measure(name, Truth(np.array(y), None, 2, 1), decision, gives) == expected
