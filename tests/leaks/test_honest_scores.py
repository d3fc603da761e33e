"""Where there is nothing to learn, nothing scores above chance."""

import os
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from tests.ensembles.running import decision, noise, outcome, run, score, table

PUBLIC_TABLES = os.environ.get("VOTEQL_PUBLIC_TABLES")


def near_copies():
    """Thirty groups of five near-identical rows, with a coin's label for each group."""
    X, y = noise(30)
    group = np.arange(150) // 5
    return table(X[group] + noise(150, seed=1)[0] / 100, y[group], g=group)


def test_groups_of_near_copies_are_at_chance_once_declared():
    model = "stack(knn[k=1], svm[probability] -> lr)"
    assert score(f"drop g\n{model}", near_copies()) > 0.95
    assert score(f"group g\n{model}", near_copies()) < 0.7  # 30 coins: a deviation of 0.09


def test_a_stack_learns_that_remembering_a_group_is_useless():
    data = near_copies()
    leaky, honest = (
        decision(f"{setting} g\nstack(knn[k=1] -> lr)", data, data.drop("g")).confidence.mean()
        for setting in ("drop", "group")
    )
    assert honest < 0.7 < 0.9 < leaky


def test_a_stack_runs_on_few_shuffled_dated_rows():
    X, _ = noise(60)
    day = np.datetime64("2024-01-01") + np.random.default_rng(0).permutation(60) // 2
    assert score("time day\nstack(lr, nb -> lr)", table(X, X[:, 0] > 0, day=day)) >= 0.6


@pytest.mark.parametrize(
    "model",
    [
        "stack(rf[n=20], et[n=20] -> rf[n=20])",
        f"greedy(cart[features=1, seed={set(range(30))}])",
        f"best(cart[features=1, seed={set(range(30))}])",
        "dynamic(cart, knn[k=1], nb)",
        "select[2] | lr",
    ],
    ids=lambda model: model[:6],
)
def test_noise_is_at_chance(model):
    columns = 200 if model.startswith("select") else 5
    assert score(model, table(*noise(300, columns))) == approx(0.5, abs=0.09)  # three deviations


@pytest.mark.parametrize("member", ["stack(knn[k=1], nb -> lr)", "svm[probability, C=100]"])
def test_resampled_copies_give_no_false_confidence(member):
    data, unseen = table(*noise(300)), table(*noise(300, seed=1))
    assert decision(f"bag({member}, n=3)", data, unseen).confidence.mean() < 0.62


def with_idle_words(rows, seed, y):
    words = np.random.default_rng(seed).integers(3_000, size=(rows, 25))
    remarks = [" ".join(f"w{word}" for word in each) for each in words]
    return table(noise(rows, 1, seed)[0], y, remark=remarks)


def test_an_interval_does_not_learn_errors_from_a_texts_trace_of_the_target():
    y = np.random.default_rng(2).normal(size=2_000)
    data, unseen = with_idle_words(600, 0, y[:600]), with_idle_words(1_400, 1, y[600:])
    bounds = decision("ridge interval 0.9", data, unseen)
    assert np.mean((bounds.lower <= y[600:]) & (y[600:] <= bounds.upper)) == approx(0.9, abs=0.04)


@pytest.mark.parametrize("setting", ["group g", "time g"])
def test_an_out_of_bag_score_is_withheld_where_it_would_leak(setting):
    assert outcome("drop g\nbag(cart)", near_copies()).out_of_bag > 0.8
    assert outcome(f"{setting}\nbag(cart)", near_copies()).out_of_bag is None


def test_a_row_number_in_a_sorted_table_is_left_out():
    X, y = noise(200)
    results = run("cart", table(X, np.sort(y), n=np.arange(1, 201)))
    assert "n" in results.to_dict()["left_out"]
    assert np.mean(results.evaluation.outcomes[0].metrics["accuracy"]) < 0.62


@pytest.mark.skipif(not PUBLIC_TABLES, reason="VOTEQL_PUBLIC_TABLES is not set")
def test_recordings_of_one_patient_inflate_the_score():
    path = Path(PUBLIC_TABLES) / "parkinsons_telemonitoring.csv"
    spec = 'target total_UPDRS\ndrop motor_UPDRS\n{} "subject#"\ngbm'
    assert score(spec.format("drop"), path, "r2") > 0.9
    assert score(spec.format("group"), path, "r2") < 0.1
