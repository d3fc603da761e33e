from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.evaluation.made_up import Run, guesses
from voteql.core.decision import Decision
from voteql.core.metrics import METRICS, Truth, measure
from voteql.evaluation.findings import Findings
from voteql.evaluation.influence import influences
from voteql.evaluation.t_distribution import t_quantile


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 29, 399, 5000])
def test_the_t_quantile_equals_scipys(freedom):
    tails = [0.4, 0.025, 0.025 / 30, 1e-5]
    found = [t_quantile(tail, freedom) for tail in tails]
    assert found == pytest.approx(stats.t.isf(tails, freedom), rel=1e-6)


def answers_for(metric, random, rows, n_classes):
    """The truth, the classes, and a way to make another model's answers."""
    if METRICS[metric].task == "regression":
        y = random.normal(size=rows)
        return y, (), lambda: y + random.normal(size=rows) / 2
    y = random.integers(n_classes, size=rows)
    return y, tuple("abc"[:n_classes]), lambda: guesses(random, y, n_classes, 1).round(1) + 0.01


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("metric", METRICS)
def test_influence_is_the_slope_of_the_metric_by_each_rows_weight(metric, n_classes):
    random = np.random.default_rng(0)
    y, classes, answer = answers_for(metric, random, 30, n_classes)
    truth = Truth(y, random.uniform(0.5, 2, 30), len(classes), 1 if len(classes) == 2 else None)
    output = answer()
    decision = Decision.of(output.argmax(axis=1), output) if classes else Decision.of(output)

    def score(weights):
        return measure(metric, replace(truth, weights=weights), decision, "probabilities")

    whole = score(truth.weights)
    slopes = [(score(truth.weights + nudge) - whole) / 1e-6 for nudge in np.eye(30) * 1e-6]
    found = influences(metric, truth, METRICS[metric].read(decision), whole)
    assert found == pytest.approx(np.array(slopes) * truth.weights.sum(), abs=1e-4)


def gain_of(run, scheme):
    findings = Findings(run.evaluation(scheme))
    return findings.comparer.gain(run.metrics[0], *findings.evaluation.outcomes)


@pytest.mark.parametrize("metric", ["accuracy", "f1", "roc_auc", "log_loss", "rmse"])
def test_the_bootstrap_agrees_with_rescoring_every_resample(metric):
    random = np.random.default_rng(1)
    y, classes, answer = answers_for(metric, random, 300, 2)
    run = Run(y, classes, (metric,), folds=1).add("one", answer()).ensemble("both", answer())

    def difference(rows):
        one, both = (
            measure(metric, run.truth.take(rows), each.decisions[0].take(rows), each.gives)
            for each in run.outcomes
        )
        return both - one

    naive = np.std([difference(random.integers(300, size=300)) for _ in range(600)])
    # Both are estimates from random draws, each good to about 3%.
    assert gain_of(run, "holdout").error == pytest.approx(naive, rel=0.12)


def test_k_fold_uses_nadeau_and_bengios_corrected_variance():
    y, classes, answer = answers_for("accuracy", np.random.default_rng(2), 200, 2)
    run = Run(y, classes, folds=10).add("one", answer()).ensemble("both", answer())
    one, both = (np.array(each.metrics["accuracy"]) for each in run.outcomes)
    error = np.sqrt((1 / 10 + 20 / 180) * np.var(both - one, ddof=1))
    verdict = Findings(run.evaluation()).ensembles[0].verdict
    assert verdict.method == "corrected t-test"
    assert verdict.interval == pytest.approx(stats.t.interval(0.95, 9, (both - one).mean(), error))


@pytest.mark.parametrize("role", ["groups", "times"])
def test_copies_of_a_row_are_no_new_evidence(role):
    y, classes, answer = answers_for("accuracy", np.random.default_rng(3), 20, 2)
    one, both = answer(), answer()
    rows = np.repeat(np.arange(20), 20)
    keys = {"groups": rows, "times": np.arange(400.0)}
    single = Run(y, classes, folds=1).add("one", one).ensemble("both", both)
    copied = Run(y[rows], classes, folds=1, **{role: keys[role]})
    copied.add("one", one[rows]).ensemble("both", both[rows])
    assert gain_of(copied, "test").error == pytest.approx(gain_of(single, "test").error, rel=0.1)


def test_groups_that_are_whole_folds_still_vary():
    y = np.zeros(40, dtype=int)
    run = Run(y, folds=4, groups=np.arange(40) % 4)
    run.add("one", np.arange(40) % 4 == 0).ensemble("both", y)
    assert gain_of(run, "given").error == pytest.approx(stats.sem([1, 0, 0, 0]), rel=0.1)
