"""`votes ITEM, VOTER, LABEL`."""

import tracemalloc
from collections import Counter

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import voteql
from tests.crowds.simulated import VOTES, answers, crowd, wide
from voteql import limits


def by_item(long):
    return {item: list(votes["label"]) for (item,), votes in long.group_by("item")}


def test_a_majority_is_of_the_votes_cast():
    long = crowd(workers=150, votes=None)
    expected = {}
    for item, labels in by_item(long).items():
        label, count = Counter(labels).most_common(1)[0]
        expected[item] = label if 2 * count > len(labels) else None
    assert answers(voteql.run(VOTES + "it = majority(column[*])", long)) == expected


def test_confidence_is_the_share_of_the_votes_cast_in_the_order_of_first_rows():
    long = crowd(workers=150, votes=None)
    votes = by_item(long)
    items = long["item"].unique(maintain_order=True)
    expected = [max(Counter(votes[item]).values()) / len(votes[item]) for item in items]
    assert voteql.fit(VOTES + "hard(column[*])", long).decide(long).confidence == approx(expected)


@pytest.mark.parametrize(
    "rule",
    [
        "hard(column[*]) ties reject",
        "hard(column[*]) weights 1, 2, 0, 4, 5, 6, 7, 8 ties first",
        "hard(column[w7], column[w2]) ties first",
        "hard(hard(column[w1]), column[w2], column[w3]) ties first",
    ],
)
def test_it_answers_as_the_wide_table_does(rule):
    long = crowd(workers=8, votes=None)
    assert answers(voteql.run(f"{VOTES}it = {rule}", long)) == answers(
        voteql.run(f"id item\nit = {rule}", wide(long))
    )


@pytest.mark.parametrize(("rule", "oracle"), [("mean", np.mean), ("median", np.median)])
def test_values_are_combined(rule, oracle):
    long = crowd(votes=None).drop("truth")
    long = long.with_columns(label=np.random.default_rng(0).normal(size=len(long)))
    expected = {item: oracle(values) for item, values in by_item(long).items()}
    assert answers(voteql.run(f"{VOTES}it = {rule}(column[*])", long)) == approx(expected)


def test_probabilities_are_combined():
    long = crowd(votes=None).drop("truth")
    long = long.with_columns(label=np.random.default_rng(0).random(len(long)))
    expected = long.group_by("item", maintain_order=True).agg(pl.mean("label"))["label"]
    assert_allclose(voteql.fit(VOTES + "soft(column[*])", long).predict_proba(long)[:, 1], expected)


def test_a_blank_is_no_vote_and_a_voters_last_word_counts(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text(
        "item,worker,label,seconds\n007,a,no,1\n7,a,no,2\n007,b,,3\n007,a,yes,4\n8,b,?,5\n7,b,-1,6\n"
    )
    results = voteql.run(VOTES + "missing -1 in label\nit = majority(column[*])", path)
    assert answers(results) == {"007": "yes", "7": "no", "8": None}
    document = results.to_dict()
    assert document["left_out"]["seconds"] == "not the same within an item"
    assert "left out 1 vote whose voter answers the same item" in document["notes"][0]


def test_a_saved_model_reads_a_long_table_and_hears_new_voters(tmp_path):
    voteql.fit(VOTES + "hard(column[*])", crowd()).save(tmp_path / "all.vqm")
    voteql.fit(VOTES + "hard(column[w1*])", crowd()).save(tmp_path / "some.vqm")
    new = pl.DataFrame(
        {
            "label": ["cat", "fox", "dog", "fox"],
            "item": [*"aaba"],
            "worker": ["w1", "x", "w10", "y"],
        }
    )
    assert voteql.load(tmp_path / "all.vqm").predict(new).tolist() == ["fox", "dog"]
    assert voteql.load(tmp_path / "some.vqm").predict(new).tolist() == ["cat", "dog"]


def test_a_learner_reads_the_columns_that_describe_items():
    long = crowd().with_columns(size=pl.col("truth").replace_strict({"cat": 1, "dog": 5, "fox": 3}))
    results = voteql.run(VOTES + "target truth\nmajority(column[*]) else lr", long)
    vote, *_, tree, _ = results.to_dict()["results"]
    assert (vote["coverage"], tree["metrics"]["accuracy"]["mean"]) == (1, 1)


def test_memory_follows_the_votes():
    items, random = 40_000, np.random.default_rng(0)
    everyone = pl.DataFrame({"item": 0, "worker": range(4_000), "label": 1})
    sparse = pl.DataFrame(
        {"item": range(1, items), "worker": random.integers(4_000, size=items - 1), "label": 0}
    )
    long = pl.concat([everyone, sparse], how="vertical_relaxed")
    voteql.run(VOTES + "hard(column[*])", crowd()).to_dict()  # so that imports are not counted
    tracemalloc.start()
    voteql.run(VOTES + "hard(column[*])", long).to_dict()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < items * 4_000 / 4  # a quarter of a byte for each cell of the wide table


@pytest.mark.parametrize(
    ("spec", "change", "message"),
    [
        ("votes item, worker\nhard(column[*])", {}, "three different columns"),
        ("votes item, wroker, label\nhard(column[*])", {}, "no column `wroker`"),
        (VOTES + "hard(column[ann])", {}, "there is no voter `ann`"),
        (VOTES + "target label\nhard(column[*])", {}, "cannot be used in `votes`"),
        (VOTES + "target truth\ngroup worker\nhard(column[*])", {}, "does not describe an item"),
        (VOTES + "target truth\nlr", {}, "no column describes the items"),
        (VOTES + "target truth\nhard(column[*])", {"truth": "label"}, "must be the same for all"),
        (
            VOTES + "target truth\nhard(column[*])",
            {"truth": pl.col("truth") + "s"},
            "the target `truth` has none of those",
        ),
        (VOTES + "hard(column[*])", {"worker": pl.lit("")}, "the voter `worker` is blank"),
        (VOTES + "hard(column[*])", {"item": pl.lit("")}, "the item `item` is blank"),
    ],
)
def test_mistakes(spec, change, message):
    with pytest.raises(voteql.VoteQLError, match=message):
        voteql.run(spec, crowd().with_columns(**change))


def test_limits():
    many = np.arange(limits.VOTERS + 1)
    long = pl.DataFrame(
        {"item": many // 2, "worker": many, "label": many % 2, "truth": many // 2 % 2}
    )
    with pytest.raises(voteql.VoteQLError, match="10,001 voters, and the limit is 10,000"):
        voteql.run(VOTES + "hard(column[*])", long)
    with pytest.raises(voteql.VoteQLError, match="needs a cell for each of 9,000 voters"):
        voteql.run(VOTES + "target truth\nweighted(column[*])", long.head(9_000))


@pytest.mark.parametrize("names", [("item", "worker"), ("question", "who")])
def test_a_long_table_without_the_setting_is_pointed_out(names):
    long = crowd().drop("truth").rename(dict(zip(("item", "worker"), names, strict=True)))
    cure = f"write `votes {names[0]}, {names[1]}, label`"
    assert cure in voteql.run("hard(column[label])", long).to_dict()["notes"][0]
    for spec in ("hard(column[*])", "hard(column[w1], column[w2])"):
        with pytest.raises(voteql.VoteQLError, match=cure):
            voteql.run(spec, long)


def test_a_wide_table_is_not():
    table = wide(crowd(workers=5, votes=5))
    for spec in ("hard(column[*])", "hard(column[w1])"):
        assert not voteql.run(f"id item\n{spec}", table).to_dict()["notes"]
