"""`interval`: its bounds hold as often as they promise, on rows from the same population."""

import numpy as np
import polars as pl
import pytest

import voteql
from voteql.core.conformal import conformal_quantile


def table(rows, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=rows), random.uniform(0.1, 3, rows)
    return pl.DataFrame({"a": a, "b": b, "y": 2 * a + b * random.normal(size=rows)})


TABLE, NEW = table(1200, 0), table(4000, 1)


def holds(decision, y):
    return (decision.lower <= y.to_numpy()) & (y.to_numpy() <= decision.upper)


@pytest.mark.parametrize("model", ["lr", "knn[k=1]", "greedy(lr, knn)", "stack(lr, knn -> lr)"])
def test_bounds_hold_and_widen_where_the_noise_does(model, tmp_path):
    voteql.fit(f"target y\n{model} interval 0.8", TABLE).save(tmp_path / "model.vqm")
    decision = voteql.load(tmp_path / "model.vqm").decide(NEW)
    # The share's standard error is about 0.013, from the training rows and the new ones.
    assert holds(decision, NEW["y"]).mean() == pytest.approx(0.8, abs=0.04)
    width, noise = decision.upper - decision.lower, NEW["b"].to_numpy()
    assert width[noise > 2.5].mean() > 2 * width[noise < 0.6].mean()
    plain = voteql.fit(f"target y\n{model}", TABLE).predict(NEW)
    np.testing.assert_array_equal(decision.prediction, plain)


def test_bounds_follow_a_target_step():
    skewed, new = (it.with_columns(y=pl.col("y").truediv(2).exp()) for it in (TABLE, NEW))
    decision = voteql.fit("target y\nlog_target | knn interval 0.9", skewed).decide(new)
    assert holds(decision, new["y"]).mean() == pytest.approx(0.9, abs=0.03)
    assert decision.lower.min() >= 0
    assert (decision.upper - decision.prediction > decision.prediction - decision.lower).all()


def test_bounds_are_for_new_groups():
    def grouped(seed):
        people = table(300, seed).with_row_index("person")
        return pl.concat([people] * 3)

    model = voteql.fit("target y\ngroup person\nknn[k=1] interval 0.8", grouped(0))
    assert holds(model.decide(NEW), NEW["y"]).mean() == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("copies", [1, 20])
def test_the_quantile_allows_for_few_independent_rows(copies):
    # For uniform errors, a bound is itself the probability that it holds.
    random, units = np.random.default_rng(0), np.repeat(np.arange(25), copies)
    bounds = [conformal_quantile(random.random(25)[units], 0.8, None, units) for _ in range(1500)]
    assert np.mean(bounds) == pytest.approx(0.8, abs=0.02)


def test_run_and_fit_agree_and_add_no_fit_of_a_member():
    spec = "target y\nweighted(lr, knn) interval 0.9"
    outcome = voteql.run(spec, TABLE, test=NEW[:200]).evaluation.outcomes[0]
    fitted = voteql.fit(spec, TABLE).decide(NEW[:200])
    np.testing.assert_allclose(outcome.decisions[0].lower, fitted.lower)
    np.testing.assert_allclose(outcome.decisions[0].upper, fitted.upper)
    plain = voteql.run("target y\nweighted(lr, knn)", TABLE, test=NEW[:200]).evaluation.fits_run
    forests = 4  # that learn the errors' sizes
    assert voteql.run(spec, TABLE, test=NEW[:200]).evaluation.fits_run == plain + forests


def test_a_perfect_model_has_no_width():
    exact = TABLE[:100].with_columns(y=pl.lit(2.5) + (pl.col("a") > 0))
    decision = voteql.fit("target y; task regression; cart interval 0.8", exact).decide(exact)
    np.testing.assert_allclose(decision.lower, decision.upper)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("soft(lr, rf) interval 0.9", "is for regression"),
        ("lr interval 90", "such as 0.9"),
        ("lr interval wide", "such as 0.9"),
        ("let a = log_target | (lr interval 0.9)\na interval 0.8", "has `interval` already"),
    ],
)
def test_mistakes_need_no_table(spec, message):
    with pytest.raises(voteql.VoteQLError, match=message):
        voteql.check(spec)


@pytest.mark.parametrize("labels", [["no", "yes"], [0, 1]])
def test_it_does_not_turn_two_classes_into_amounts(labels):
    classes = TABLE.with_columns(y=pl.Series(labels * 600))
    with pytest.raises(voteql.VoteQLError, match="is for regression"):
        voteql.check("target y\nlr interval 0.9", classes)
    voteql.check(
        "target y\ntask regression\nlr interval 0.9", TABLE.with_columns(y=pl.col("a") // 9)
    )


@pytest.mark.parametrize("shape", ["route(when a > 0 then {}, else {})", "{} else {}"])
def test_models_that_share_out_the_rows_all_have_bounds_or_none(shape):
    bounded = shape.format("(column[b] interval 0.8)", "(lr interval 0.8)")
    assert voteql.fit(f"target y\n{bounded}", TABLE).decide(NEW[:1]).lower is not None
    with pytest.raises(voteql.VoteQLError, match="need the same `interval`"):
        voteql.check(shape.format("column[b]", "(lr interval 0.8)"))
