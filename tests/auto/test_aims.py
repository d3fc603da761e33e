"""`auto` under a metric, and under `time`."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, mean_absolute_error

import voteql
from voteql.errors import VoteQLError


def prices(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pl.DataFrame({"x": x, "y": np.exp(4 + x / 2 + 1.3 * random.normal(size=rows))})


def risks(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pl.DataFrame({"x": x, "y": np.where(x + random.logistic(size=rows) > 2.5, "bad", "ok")})


def test_under_mae_it_finds_the_median():
    new = prices(3_000, 1)
    model = voteql.fit("auto[metric=mae] interval 0.9", prices(300, 0))
    least = mean_absolute_error(new["y"], np.exp(4 + new["x"] / 2))
    assert mean_absolute_error(new["y"], model.predict(new)) < 1.03 * least


def test_under_f1_it_has_a_threshold_and_a_clause_replaces_that():
    table, new = risks(300, 0), risks(3_000, 1)
    aimed, given = (voteql.fit(f"metrics f1\nauto{it}", table) for it in ("", " threshold 0.5"))
    chances = aimed.predict_proba(new)
    np.testing.assert_array_equal(given.predict_proba(new), chances)
    np.testing.assert_array_equal(given.predict(new) == "bad", chances[:, 0] >= 0.5)
    ours, theirs = (f1_score(new["y"], it.predict(new), pos_label="bad") for it in (aimed, given))
    assert ours > theirs + 0.1


@pytest.mark.parametrize("metric", ["f1", "cost", "accuracy", "roc_auc", "kappa", "recall"])
@pytest.mark.parametrize("use", ["auto threshold 0.2", "soft(auto, lr)", "auto reject below 0.7"])
def test_clauses_suit_every_metric(metric, use):
    spec = f'costs {{"bad": 5, "ok": 1}}\nmetrics {metric}\n{use}'
    assert voteql.check(spec, risks(200, 0)) == ()


@pytest.mark.parametrize(
    ("spec", "ending"),
    [
        ('costs {"bad": 5, "ok": 1}\nauto', ") threshold costs"),
        ("metrics log_loss\nauto[metric=f2]", ") threshold learned"),
    ],
)
def test_the_threshold_follows_the_aim(spec, ending):
    assert ending in voteql.explain(spec, risks(200, 0))


@pytest.mark.parametrize(
    ("metric", "message"), [("fl", "no metric `fl`"), ("cost", "needs the cost")]
)
def test_its_metric_is_checked(metric, message):
    with pytest.raises(VoteQLError, match=message):
        voteql.check(f"auto[metric={metric}]", risks(200, 0))


def test_a_date_does_not_run_away_in_the_new_year(tmp_path):
    days = np.datetime64("2021-03-01") + np.arange(400)
    y = np.random.default_rng(0).normal(size=400) + np.sin(np.arange(400) / 20)
    table = pl.DataFrame({"day": days, "y": y})
    voteql.fit("target y\ntime day\nlr", table[:200]).save(tmp_path / "model.vqm")
    model = voteql.load(tmp_path / "model.vqm")
    later = pl.DataFrame({"day": days[200] + np.arange(0, 9_000, 7)})
    assert np.abs(model.predict(later)).max() < np.abs(y).max()


def test_no_member_runs_far_outside_its_targets():
    x = np.linspace(0, 1, 60)
    table = pl.DataFrame({"x": x, "y": 10 * x + np.resize([0, 0.1], 60)})
    far = pl.DataFrame({"x": [-1e3, 1e3], "y": [0.0, 10.0]})
    answers = voteql.run("auto", table, test=far).predictions()
    assert np.abs(np.asarray(answers)[:, 3:].astype(float) - 5).max() < 8


def test_later_periods_count_for_more():
    """One voter is right in the first half, and the other in the second."""
    step = np.random.default_rng(0).permutation(200)
    y, early = np.sin(step), step < 100
    table = pl.DataFrame({"step": step, "old": y + ~early, "new": y + early, "y": y})
    spec = "target y\ntime step\ngreedy(column[old], column[new], periods=4)"
    row = {"step": 200, "old": 0.0, "new": 1.0}
    assert voteql.fit(spec, table).predict(pl.DataFrame([row]))[0] == pytest.approx(7 / 10)
