import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.evaluation.made_up import Run, guesses, known_metrics, measure
from voteql.evaluation.findings import Findings
from voteql.evaluation.t_distribution import t_quantile
from voteql.plugin import Metric
from voteql.report.results import Results
from voteql.testing import using


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 29, 399, 5000])
def test_the_t_quantile_equals_scipys(freedom):
    tails = [0.4, 0.025, 0.025 / 30, 1e-5]
    found = [t_quantile(tail, freedom) for tail in tails]
    assert found == pytest.approx(stats.t.isf(tails, freedom), rel=1e-6)


def answers_for(metric, random, rows, n_classes):
    """The truth, the classes, and a way to make another model's answers."""
    if known_metrics()[metric].reads == "values":
        y = random.normal(size=rows)
        return y, (), lambda: y + random.normal(size=rows) / 2
    y = random.integers(n_classes, size=rows)
    return y, tuple("abc"[:n_classes]), lambda: guesses(random, y, n_classes, 1).round(1) + 0.01


def gain_of(run, scheme, seed=0):
    findings = Findings(replace(run.evaluation(scheme), seed=seed))
    return findings.comparer.gain(run.metrics[0], *findings.evaluation.outcomes)


@pytest.mark.parametrize("metric", ["accuracy", "f1", "roc_auc", "log_loss", "rmse"])
def test_the_jackknife_agrees_with_a_bootstrap(metric):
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
    # One estimate from 40 blocks is good to 11%, so take several deals of the rows.
    errors = [gain_of(run, "test", seed).error.size for seed in range(12)]
    assert np.mean(errors) == pytest.approx(naive, rel=0.12)


def test_k_fold_uses_nadeau_and_bengios_corrected_variance():
    y, classes, answer = answers_for("accuracy", np.random.default_rng(2), 200, 2)
    run = Run(y, classes, folds=10).add("one", answer()).ensemble("both", answer())
    one, both = (np.array(each.metrics["accuracy"]) for each in run.outcomes)
    error = np.sqrt((1 / 10 + 20 / 180) * np.var(both - one, ddof=1))
    verdict = Findings(run.evaluation()).ensembles[0].verdict
    assert verdict.method == "corrected t-test"
    assert verdict.interval == pytest.approx(stats.t.interval(0.95, 9, (both - one).mean(), error))


def test_copies_of_a_row_in_a_group_are_no_new_evidence():
    y, classes, answer = answers_for("accuracy", np.random.default_rng(3), 20, 2)
    one, both = answer(), answer()
    rows = np.repeat(np.arange(20), 20)
    single = Run(y, classes, folds=1).add("one", one).ensemble("both", both)
    copied = Run(y[rows], classes, folds=1, groups=rows)
    copied.add("one", one[rows]).ensemble("both", both[rows])
    assert gain_of(copied, "test").error.size == pytest.approx(gain_of(single, "test").error.size)


@pytest.mark.parametrize("scheme", ["given", "time"])
def test_a_site_or_period_is_one_unit_however_many_rows_it_has(scheme):
    y = np.zeros(4000, dtype=int)
    run = Run(y, folds=4).add("one", np.arange(4000) % 4 == 0).ensemble("both", y)
    error = gain_of(run, scheme).error
    assert error.size == pytest.approx(np.std([1, 0, 0, 0], ddof=1) * np.sqrt(1 / 4 + 1 / 3))
    assert error.freedom == 3


def test_three_sites_that_agree_on_every_row_are_still_only_three():
    y = np.zeros(3000, dtype=int)
    run = Run(y, folds=3).add("one", 1 - y).ensemble("both", y)
    assert gain_of(run, "given").error.size == np.inf


def median_error(truth, values):
    return float(np.median(np.abs(values - truth.y)))


@pytest.mark.parametrize(("scheme", "folds"), [("kfold", 5), ("holdout", 1)])
def test_a_metric_that_is_only_a_function_gets_a_verdict(scheme, folds):
    metric = Metric(
        name="median_error",
        summary="",
        compute=median_error,
        reads="values",
        higher_is_better=False,
    )
    random = np.random.default_rng(0)
    y = random.normal(size=2000)
    members = {name: y + 5000 * random.normal(size=2000) for name in "abcd"}
    with using(metric):
        run = Run(y, (), (metric.name,), folds).averaged("e", members)
        results = Results(run.evaluation(scheme))
    verdict = results.to_dict()["results"][0]["verdict"]
    assert (verdict["result"], verdict["metric"]) == ("better", "median_error")
    # The mean of four halves the error, whose median is 0.674 of its standard deviation.
    assert verdict["interval"][0] < -0.674 * 2500 < verdict["interval"][1]
    assert re.search(r"median_error -1,\d{3} ", str(results))


def test_an_unknown_metric_fails():
    y = np.arange(20) % 2
    findings = Findings(Run(y, folds=1).add("one", y).ensemble("both", y).evaluation("test"))
    with pytest.raises(KeyError, match="lift"):
        findings.comparer.gain("lift", *findings.evaluation.outcomes)
