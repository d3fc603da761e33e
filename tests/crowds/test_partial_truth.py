"""A truth for only some items."""

import polars as pl
import pytest
from pytest import approx

import voteql
from tests.crowds.simulated import VOTES, answers, crowd, wide

SPEC = VOTES + "target truth\n"


def truths(long):
    return dict(zip(long["item"], long["truth"], strict=True))


def test_the_known_are_scored_and_all_are_answered():
    long = crowd(known=0.3)
    results = voteql.run(SPEC + "evaluate kfold(2)\nit = hard(column[*]) ties first", long)
    assert answers(results) == answers(voteql.run(VOTES + "it = hard(column[*]) ties first", long))
    assert answers(results, "actual") == truths(long)
    table = results.predictions()
    assert table["row"].is_sorted()
    by_fold = table.drop_nulls().group_by("fold").agg((pl.col("it") == pl.col("actual")).mean())
    accuracy = results.to_dict()["results"][0]["metrics"]["accuracy"]["mean"]
    assert accuracy == approx(by_fold["it"].mean())


def test_so_too_in_a_wide_table():
    long = crowd(workers=5, known=0.3)
    table = wide(long).with_columns(truth=pl.col("item").replace_strict(truths(long)))
    rule = "it = hard(column[*]) ties first"
    assert answers(voteql.run(f"id item\ntarget truth\n{rule}", table)) == answers(
        voteql.run(SPEC + rule, long)
    )


@pytest.mark.parametrize(
    "rule", ["weighted(column[*])", "hard(column[*]) weights learned", "stack(column[*] -> lr)"]
)
def test_it_teaches_a_trained_rule_to_answer_the_others(rule):
    whole, some = (crowd(1_000, workers=6, votes=4, known=known) for known in (1, 0.3))
    results = voteql.run(f"{SPEC}it = {rule}\nplain = hard(column[*])", some)
    truth, unknown = truths(whole), [item for item, it in truths(some).items() if it is None]
    taught, plain = (
        sum(given[item] == truth[item] for item in unknown) / len(unknown)
        for given in (answers(results), answers(results, "plain"))
    )
    assert taught > plain + 0.03


def test_two_truths_of_one_class_on_one_row_each_are_enough():
    long = crowd()
    cats = long.filter(truth="cat")["item"].unique(maintain_order=True).head(2)
    known = pl.col("item").is_in(cats.implode()) & pl.col("item").is_first_distinct()
    long = long.with_columns(truth=pl.when(known).then("truth"))
    results = voteql.run(SPEC + "it = hard(column[*])", long)
    assert results.to_dict()["evaluation"]["tested_rows"] == 2
    assert set(answers(results).values()) == {"cat", "dog", "fox"}
