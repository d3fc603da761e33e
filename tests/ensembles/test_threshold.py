"""`threshold`, against the same rule applied by hand to the model's own probabilities."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

import voteql


def table(rows, seed=0, classes=2):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    risk = X @ [1.2, -0.6] + random.logistic(size=rows)
    y = np.where(risk > 3, "bad", np.where((risk > 0) & (classes == 3), "fair", "good"))
    return pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})


TABLE, NEW = table(1500), table(4000, 1)


def test_only_the_answer_changes():
    plain, moved = (voteql.fit(f"target y\nlr {it}", TABLE) for it in ("", "threshold 0.2"))
    chances = plain.predict_proba(NEW)
    np.testing.assert_array_equal(moved.predict_proba(NEW), chances)
    np.testing.assert_array_equal(moved.predict(NEW), np.where(chances[:, 0] >= 0.2, "bad", "good"))
    answered = np.where(chances[:, 0] >= 0.2, chances[:, 0], chances[:, 1])
    np.testing.assert_array_equal(moved.decide(NEW).confidence, answered)


def test_among_many_classes_the_likeliest_other_answers():
    model = voteql.fit("target y\npositive bad\nlr threshold 0.2", table(600, classes=3))
    chances = model.predict_proba(NEW)
    others = model.classes_[1:][chances[:, 1:].argmax(axis=1)]
    np.testing.assert_array_equal(model.predict(NEW), np.where(chances[:, 0] >= 0.2, "bad", others))


def test_costs_pick_the_cheapest_class():
    costs = '{"bad": {"fair": 4, "good": 10}, "fair": 2, "good": 1}'
    model = voteql.fit(f"target y\ncosts {costs}\nlr threshold costs", table(600, classes=3))
    expected = model.predict_proba(NEW) @ [[0, 4, 10], [2, 0, 2], [1, 1, 0]]
    np.testing.assert_array_equal(model.predict(NEW), model.classes_[expected.argmin(axis=1)])


@pytest.mark.parametrize("model", ["lr", "weighted(lr, nb)", "stack(lr, nb -> lr)"])
def test_a_learned_threshold_is_nearly_the_best_in_hindsight(model, tmp_path):
    voteql.fit(f"target y\nmetrics roc_auc, f1\n{model} threshold learned", TABLE).save(
        tmp_path / "model.vqm"
    )
    fitted, bad = voteql.load(tmp_path / "model.vqm"), NEW["y"].to_numpy() == "bad"
    chances = fitted.predict_proba(NEW)[:, 0]
    best = max(f1_score(bad, chances >= it) for it in np.arange(0.05, 0.6, 0.05))
    assert f1_score(bad, fitted.predict(NEW) == "bad") > best - 0.02 > f1_score(bad, chances >= 0.5)


def test_it_is_learned_from_rows_that_the_model_did_not_see():
    # On its own rows the forest separates noise perfectly, and 0.5 would seem the best.
    noise = TABLE[:600].with_columns(y=pl.col("y").shuffle(0))
    model = voteql.fit("target y\nmetrics f2\nrf[n=30] threshold learned", noise)
    assert model.trained.outline["threshold"] < 0.1
    assert any("threshold" in note for note in model.notes)


def test_a_learned_rule_beneath_it_aims_at_probabilities():
    def chances(model):
        return voteql.fit(f"target y\nmetrics f1\n{model}", TABLE).predict_proba(NEW)

    expected = chances("greedy(lr, knn[k=1], metric=log_loss)")
    np.testing.assert_array_equal(chances("greedy(lr, knn[k=1]) threshold 0.2"), expected)
    assert not np.array_equal(chances("greedy(lr, knn[k=1])"), expected)


def test_it_adds_no_fit_to_a_learned_rule():
    def fits(clause):
        spec = f"target y\nmetrics f1\nweighted(lr, nb) {clause}"
        return voteql.run(spec, TABLE).evaluation.fits_run

    assert fits("threshold learned") == fits("")


def test_run_shows_it_and_agrees_with_fit():
    spec = """target y; metrics f1
    ensemble it = hard((lr threshold learned), (nb threshold 0.2), knn) ties first
    ensemble careful = soft(lr, nb) threshold learned reject below 0.4 else knn"""
    results = voteql.run(spec, TABLE, test=NEW[:300])
    for name in ("it", "careful"):
        expected = voteql.fit(spec, TABLE, only=name).predict(NEW[:300])
        assert results.predictions()[name].to_list() == list(expected)
    assert "Learned threshold: 0." in str(results)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("svm threshold 0.2", r"needs probabilities.*\n(.*\n)*.*svm\[probability\]"),
        ("hard(lr, rf) threshold 0.2", "needs probabilities"),
        ("lr threshold 20", "cannot be `20`"),
        ("lr threshold learnt", "did you mean `learned`"),
        ("lr threshold costs", "needs the cost of each mistake"),
        ("metrics roc_auc\nlr threshold learned", "a metric that reads labels"),
        ("mean(lr, rf) threshold 0.2", "is for classification"),
        ("let a = lr threshold 0.2\na threshold 0.3", "has `threshold` already"),
        ("soft(lr threshold 0.2, rf)", "in parentheses"),
        ("lr threshold", "`threshold learned` or"),
    ],
)
def test_mistakes_need_no_table(spec, message):
    with pytest.raises(voteql.VoteQLError, match=message):
        voteql.check(spec)


def test_many_classes_need_a_positive_one():
    with pytest.raises(voteql.VoteQLError, match="positive LABEL"):
        voteql.check("target y\nlr threshold 0.2", table(600, classes=3))


def test_the_words_of_the_new_clauses_still_name_models():
    voteql.check("let threshold = lr\ninterval = soft(threshold, rf)\nthreshold threshold 0.2")
