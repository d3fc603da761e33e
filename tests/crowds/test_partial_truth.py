"""A truth for only some items."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import voteql
from tests.crowds.simulated import VOTES, answers, crowd, wide
from voteql.plugin import Learned, Option, TrainedRule, count_votes, options
from voteql.registry import using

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


def test_a_voter_with_no_learned_weight_still_answers_where_nobody_else_does():
    results = voteql.run(SPEC + "it = best(column[*])", crowd(workers=8, votes=2, known=0.5))
    assert None not in answers(results).values()


def test_a_semi_supervised_rule_sees_all_the_votes_and_no_truth_that_it_is_scored_on():
    seen = []
    rule = TrainedRule(
        name="spy",
        summary="",
        options=(Option("gold", options.FLAG, False, ""),),
        reads="labels",
        supervised=False,
        semi_supervised="gold",
        fit=lambda held, gold: seen.append(held.y) or Learned(),
        combine=lambda votes, learned, gold: count_votes(votes),
    )
    with using(rule):
        table = voteql.run(SPEC + "spy(column[*], gold=true)", crowd(known=0.5)).predictions()
    actual = table["actual"].replace_strict({"cat": 0, "dog": 1, "fox": 2}).fill_null(-1)
    folds = table["fold"].fill_null(-1).to_numpy()
    expected = [np.where(folds == fold, -1, actual).tolist() for fold in range(6)]
    assert sorted(y.tolist() for y in seen) == sorted(expected)


@pytest.mark.parametrize("scheme", ["evaluate holdout(0.3)", "time number"])
def test_under_any_scheme_each_selected_item_is_answered_once(scheme):
    long = crowd(known=0.5).with_columns(number=pl.col("item").str.slice(1).cast(int))
    table = voteql.run(f"{SPEC}{scheme}\nwhere number < 200\nhard(column[*])", long).predictions()
    assert sorted(table["item"]) == sorted(f"q{at}" for at in range(200))
