"""A mistake that comes of a guessed task offers the other task, and only then."""

import numpy as np
import polars as pl
import pytest

import voteql

RANDOM = np.random.default_rng(0)
RATINGS = pl.DataFrame({name: RANDOM.integers(1, 6, 200) for name in ("a", "b", "c", "stars")})
WORDS = RATINGS.with_columns(stars=pl.format("grade {}", "stars"))
CODES = RATINGS.with_columns(stars=np.arange(200) % 40)


def cures(spec, table):
    with pytest.raises(voteql.VoteQLError) as caught:
        voteql.check(spec, table)
    return [each.help for each in caught.value.diagnostics]


@pytest.mark.parametrize(
    ("spec", "table", "task"),
    [
        ("median(column[a], column[b], column[c])", RATINGS, "regression"),
        ("median(column[a], column[b], column[c])", RATINGS.drop("stars"), "regression"),
        ("median(column[a], column[b])", RATINGS.with_columns(pl.col("a") + 0.5), "regression"),
        ("median(column[a], column[b])", RATINGS.with_columns(pl.col("a") + 3), "regression"),
        ("greedy(column[a], column[b])", RATINGS, "regression"),
        ("bag(svm, by=median)", RATINGS, "regression"),
        ("gbm[loss=absolute_error]", RATINGS, "regression"),
        ("constant[2.5]", RATINGS, "regression"),
        ("target stars; rf[class_weight=balanced]", CODES, "classification"),
    ],
)
def test_the_other_task_comes_first_and_is_a_cure(spec, table, task):
    assert all(cure.startswith(f"write `task {task}`") for cure in cures(spec, table))
    voteql.check(f"task {task}\n{spec}", table)


@pytest.mark.parametrize(
    ("spec", "table"),
    [
        ("median(svm, lr)", WORDS),
        ("task classification; median(svm, lr)", RATINGS),
        ("categorical stars; median(svm, lr)", RATINGS),
        ("soft(column[a], column[b])", RATINGS),
        ("cols[absent] | lr", RATINGS),
    ],
)
def test_it_is_not_offered_where_it_would_not_help(spec, table):
    assert not any("task" in cure for cure in cures(spec, table))
