from dataclasses import replace

import numpy as np
import pytest

from tests.evaluation import simulation
from tests.evaluation.made_up import Run, guesses
from voteql.evaluation.findings import Findings
from voteql.report.results import Results


def verdict_of(run, scheme="kfold"):
    return Findings(run.evaluation(scheme)).ensembles[0].verdict


def right_on(random, y, share):
    return np.where(random.random(len(y)) < share, y, 1 - y)


@pytest.mark.parametrize("members", [2, 5, 15])
@pytest.mark.parametrize(("scheme", "folds"), [("kfold", 5), ("holdout", 1)])
def test_equal_models_are_seldom_told_apart(scheme, folds, members):
    random, claims = np.random.default_rng(members), 0
    for _ in range(200):
        y = random.integers(2, size=150)
        run = Run(y, folds=folds)
        for member in range(members):
            run.add(str(member), right_on(random, y, 0.8))
        run.ensemble("all", right_on(random, y, 0.8))
        claims += verdict_of(run, scheme).result != "too_close"
    assert claims <= 10


@pytest.mark.parametrize("design", simulation.DESIGNS.values(), ids=simulation.DESIGNS)
def test_false_claims_are_rare_under_every_scheme(design):
    claims = 0
    for question in ("false claim, noise", "false claim, skill", "noise beats dummy"):
        found = 40 * simulation.rate(design, "accuracy", *simulation.QUESTIONS[question], runs=40)
        assert found <= 6  # a true rate of 5% passes 997 times in 1,000
        claims += found
    assert claims <= 0.05 * 120 + 2


@pytest.mark.parametrize("design", simulation.DESIGNS.values(), ids=simulation.DESIGNS)
def test_a_real_gain_is_found_under_every_scheme(design):
    # Three sites or two folds can show only a gain that hardly varies between them.
    least = 0.05 if design.units == 3 or design.folds == 2 else 0.3
    assert simulation.rate(design, "log_loss", *simulation.QUESTIONS["real gain found"], 30) > least


def test_a_coin_does_not_beat_a_dummy_that_leave_one_out_makes_always_wrong():
    y, coin = np.arange(40) % 2, np.arange(40) // 2 % 2
    run = Run(y, folds=40).add("coin", coin).add("dummy", 1 - y, "baseline")
    assert Findings(run.evaluation()).beats_baseline is False


def test_more_models_do_not_turn_a_lead_into_nothing():
    y, row = (np.arange(1000) >= 700).astype(int), np.arange(1000)
    # In the five folds, it gains 4, 6, 8, 10 and 12 rows on the dummy.
    lead = (y == 1) & ((row - 700) // 5 < 4 + 2 * (row % 5))
    run = Run(y).add("lr", lead.astype(int)).add("dummy", 0 * y, "baseline")
    assert Findings(run.evaluation()).beats_baseline is True
    for copy in range(12):
        run.ensemble(str(copy), 0 * y)
    results = Results(run.evaluation())
    assert results.to_dict()["beats_baseline"] is None
    assert "`lr` leads the dummy baseline by accuracy, but narrowly" in str(results)
    assert "Nothing" not in str(results)


@pytest.mark.parametrize(("scheme", "folds"), [("kfold", 5), ("holdout", 1), ("given", 6)])
@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
@pytest.mark.parametrize(("skill", "result"), [(3, "better"), (1, "worse")])
def test_a_real_difference_is_found(scheme, folds, metric, skill, result):
    random = np.random.default_rng(0)
    y = random.integers(2, size=3000)
    run = Run(y, metrics=(metric,), folds=folds)
    run.add("weak", guesses(random, y, 2, 0.5)).add("strong", guesses(random, y, 2, 2))
    run.ensemble("both", guesses(random, y, 2, skill))
    _, strong, both = (np.mean(each.metrics[metric]) for each in run.outcomes)
    verdict = verdict_of(run, scheme)
    assert (verdict.result, verdict.best_member) == (result, "strong")
    assert verdict.difference == pytest.approx(both - strong)
    assert verdict.interval[0] < verdict.difference < verdict.interval[1]


def test_a_rejecting_ensemble_gains_nothing_by_skipping_the_hard_rows():
    y, hard = np.zeros(500, dtype=int), np.arange(500) < 200
    run = Run(y).add("one", hard.astype(int)).ensemble("picky", y, rejected=hard)
    verdict = verdict_of(run)
    assert (verdict.result, verdict.difference, verdict.coverage) == ("too_close", 0, 0.6)


def test_no_answered_row_means_no_verdict():
    y = np.arange(20) % 2
    assert verdict_of(Run(y).add("one", y).ensemble("mute", y, rejected=y >= 0)) is None


def test_one_more_right_row_in_each_of_two_folds_proves_nothing():
    y = np.zeros(20, dtype=int)
    run = Run(y, folds=2).add("one", (np.arange(20) < 2).astype(int)).ensemble("both", y)
    assert verdict_of(run).result == "too_close"


@pytest.mark.parametrize("rows", [1, 3])
def test_a_few_rows_give_no_interval(rows):
    y = np.zeros(rows, dtype=int)
    verdict = verdict_of(Run(y, folds=1).add("one", 1 - y).ensemble("both", y), "test")
    assert (verdict.result, verdict.difference, verdict.interval) == ("too_close", 1, None)


def test_the_metric_is_the_first_that_can_be_compared():
    random = np.random.default_rng(0)
    y = random.integers(2, size=100)
    scores = guesses(random, y, 2, 1)
    run = Run(y, metrics=("log_loss",), folds=1).add("labels", y).add("scores", scores)
    run.ensemble("soft", guesses(random, y, 2, 1)).ensemble("hard", y)
    soft, hard = (each.verdict for each in Findings(run.evaluation("test")).ensembles)
    assert (soft.metric, soft.best_member, soft.not_compared) == ("log_loss", "scores", ("labels",))
    assert (hard.metric, hard.best_member, hard.not_compared) == ("accuracy", "labels", ())

    # A very large run keeps its members' fold scores, but not their probabilities.
    slim = replace(run.outcomes[1].decisions[0], scores=None)
    run.outcomes[1] = replace(run.outcomes[1], decisions=(slim,))
    assert verdict_of(run, "test").metric == "accuracy"


@pytest.mark.parametrize(("share", "beaten"), [(0.5, False), (0.75, True)])
def test_one_lucky_member_in_thirty_does_not_beat_the_dummy(share, beaten):
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    run = Run(y, folds=1).add("dummy", np.zeros_like(y), "baseline")
    for member in range(30):
        run.add(str(member), right_on(random, y, share))
    assert bool(Findings(run.evaluation("holdout")).beats_baseline) is beaten
