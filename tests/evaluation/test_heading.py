"""What a real run says about its own basis, in each of its outputs."""

import numpy as np
import polars as pl
import pytest

import voteql


def table(rows=400, rare=0.5, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    signal = X[:, 0] + 2 * random.normal(size=rows)
    outcome = np.where(signal > np.quantile(signal, 1 - rare), "bad", "good")
    return pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "outcome": outcome})


def prose(results):
    return " ".join(str(results).split())


def assert_shown(results, text):
    assert text in prose(results)
    assert text in results._repr_html_()


def test_a_rare_class_is_ranked_by_a_metric_that_sees_it():
    results = voteql.run("soft(lr, nb)", table(2000, rare=0.05))
    found = results.to_dict()
    assert found["evaluation"]["metrics"] == ["roc_auc", "accuracy", "log_loss"]
    assert (found["results"][-1]["rank"], found["beats_baseline"]) == (4, True)
    assert_shown(results, "roc_auc, since one class, good, is 95.0% of the table")


@pytest.mark.parametrize(
    ("spec", "rare", "first"),
    [
        ("soft(lr, nb)", 0.3, "accuracy"),
        ("metrics accuracy\nsoft(lr, nb)", 0.1, "accuracy"),
        ("hard(lr, nb)", 0.1, "roc_auc"),
        ("evaluate kfold(60)\nnb", 0.1, "log_loss"),
        ("target outcome\nhard(nb, column[judge])", 0.1, "balanced_accuracy"),
    ],
)
def test_the_first_metric_can_rank_every_model(spec, rare, first):
    data = table(60, rare).select(pl.col("outcome").reverse().alias("judge"), pl.all())
    found = voteql.run(spec, data).to_dict()
    assert found["evaluation"]["metrics"][0] == first
    assert all(each["rank"] for each in found["results"])


@pytest.mark.parametrize("rows", [400, 50])
def test_training_rows_get_no_verdict(rows):
    results = voteql.run("soft(knn[k=1], nb, lr)", table(), test=table().head(rows))
    found = results.to_dict()
    assert (found["evaluation"]["overlapping_rows"], found["advice"]) == (rows, [])
    assert ("verdict" in found["results"][0], found["beats_baseline"]) == (False, None)
    assert_shown(results, f"{rows} of {rows} test rows also in the training table")
    assert_shown(results, "No verdict, as most test rows are training rows")


def test_a_verdict_leaves_out_the_training_rows():
    new = table(seed=1)
    mixed, clean = (
        voteql.run("soft(knn[k=1], nb)", table(), test=test)
        for test in (pl.concat([table().head(150), new]), new)
    )
    found, expected = (each.to_dict()["results"][0]["verdict"] for each in (mixed, clean))
    assert found["difference"] == pytest.approx(expected["difference"])
    assert_shown(mixed, "150 of 550 test rows")
    assert_shown(mixed, "leaving out the training rows")
    assert "Overlap" not in str(clean)


def test_new_rows_that_repeat_old_ones_by_chance_are_judged():
    train, test = (table(seed=seed).with_columns(pl.col("a", "b", "c").sign()) for seed in (0, 1))
    results = voteql.run("soft(lr, nb)", train, test=test)
    assert "verdict" in results.to_dict()["results"][0]
    assert_shown(results, "about as many as its own repeated rows would suggest")
    assert "No verdict" in str(voteql.run("soft(lr, nb)", train, test=train))


@pytest.mark.parametrize(
    ("spec", "target", "values", "guessed"),
    [
        ("knn", None, ["x", "y"], ["target"]),
        ("knn", None, [1, 2, 3], ["target", "task"]),
        ("knn", "outcome", list(range(100, 160)), ["task"]),
        ("knn", "outcome", [0.5, 1.25, 7.0], []),
        ("target outcome\ntask regression\nknn", None, [1, 2, 3], []),
        ("target outcome\nsoft(knn, nb)", None, [1, 2, 3], []),
    ],
)
def test_the_heading_says_what_was_guessed(spec, target, values, guessed):
    outcome = np.random.default_rng(0).permutation(np.resize(values, 60))
    results = voteql.run(spec, table(60).with_columns(outcome=outcome), target=target)
    assert results.to_dict()["guessed"] == guessed
    for output in (prose(results), results._repr_html_()):
        assert [each for each in ("target", "task") if f"the {each} (" in output] == guessed


def test_the_heading_says_when_only_some_rows_are_tested():
    data = table().with_columns(day=np.arange(400) // 20 * 3, person=np.arange(400) % 20)
    results = voteql.run("target outcome\ngroup person\ntime day\nnb", data)
    assert_shown(results, f"only {len(results.predictions())} of 400 rows are tested")
    assert "only" not in prose(voteql.run("nb", table()))
