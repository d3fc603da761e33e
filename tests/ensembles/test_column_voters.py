"""Voters whose answers are already in the table."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn.linear_model import LogisticRegression

import voteql
from tests.ensembles.running import decision, example, means, outcome, run

VOTES = pl.DataFrame(
    [
        ("cat", "cat", "dog", "cat"),
        ("dog", None, "dog", "dog"),
        ("cat", None, None, "dog"),
        ("cat", "dog", "owl", "owl"),
        (None, None, None, "cat"),
    ],
    schema=["a", "b", "c", "y"],
    orient="row",
)
VOTERS = "(column[a], column[b], column[c])"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (f"majority{VOTERS}", ["cat", "dog", None, None, None]),
        (f"hard{VOTERS} ties reject", ["cat", "dog", "cat", None, None]),
        (f"hard{VOTERS} weights 1,1,3", ["dog", "dog", "cat", "owl", None]),
    ],
)
def test_without_a_target_the_decisions_are_written(rule, expected):
    data = VOTES.drop("y").with_columns(key=pl.Series(list("vwxyz")))
    predictions = run(f"id key\nvote = {rule}", data).predictions()
    assert predictions["vote"].to_list() == expected
    assert predictions["key"].to_list() == list("vwxyz")
    assert "actual" not in predictions.columns


def test_with_a_target_a_blank_is_an_abstention():
    data = pl.concat([VOTES] * 5)
    first = run(f"target y\nmajority{VOTERS}", data, data).to_dict()["results"][0]
    assert (first["coverage"], first["metrics"]["accuracy"]["mean"]) == approx((0.4, 1))


def test_values_are_averaged_over_those_who_answered():
    data = pl.DataFrame({"a": [1.5, None, None], "b": [2.5, 4.5, None], "c": [8.0, 5.5, None]})
    predictions = run(f"vote = mean{VOTERS}", data.with_row_index("n")).predictions()
    assert predictions["vote"].to_list() == [4.0, 5.0, None]


def test_a_learner_needs_a_target():
    with pytest.raises(voteql.VoteQLError, match="target"):
        run("hard(column[a], column[b], column[c], lr)", VOTES.drop("y"))


def test_a_probability_column_feeds_a_soft_vote():
    data, settings = example("churn"), "target churn\nfeatures tenure, calls\n"
    expected = (decision(f"{settings}lr", data, data).scores[:, 1] + data["p_model_c"]) / 2
    mixed = decision(f"{settings}soft(lr, column[p_model_c])", data, data)
    assert_allclose(mixed.scores[:, 1], expected)


def test_a_stack_learns_from_columns():
    data = example("churn").drop_nulls()
    X = data.select(pl.col("model_a", "model_b") == "yes", "p_model_c").to_numpy()
    oracle = LogisticRegression().fit(X, data["churn"])
    members = "column[model_a], column[model_b], column[p_model_c]"
    spec = f"target churn\nstack({members} -> raw | lr, logits=false)"
    assert_allclose(decision(spec, data, data).scores, oracle.predict_proba(X), atol=2e-3)


def test_learned_rules_find_the_reliable_column():
    random = np.random.default_rng(0)
    y = random.integers(3, size=600)
    said = {
        name: np.where(random.random(600) < skill, y, random.integers(3, size=600))
        for name, skill in {"a": 0.2, "b": 0.9, "c": 0.2}.items()
    }
    spec = f"target y\nlearnt = hard{VOTERS} weights learned\nplain = hard{VOTERS}\nbest{VOTERS}"
    scores = means(run(spec, pl.DataFrame({**said, "y": y})))
    assert scores["learnt"] == scores[f"best{VOTERS}"] == scores["column[b]"] > scores["plain"]


def test_a_column_that_mostly_abstains_is_not_best_on_the_strength_of_others():
    random = np.random.default_rng(0)
    y = random.integers(2, size=600)
    a, b, c = (np.where(random.random(600) < 0.8, y, 1 - y) for _ in range(3))
    rare = pl.Series(y).scatter(np.arange(6, 600), None)
    data = pl.DataFrame({"a": a, "b": b, "c": c, "rare": rare, "y": y})
    chosen = outcome("target y\nbest(column[a], column[b], column[c], column[rare])", data, data)
    assert_array_equal(chosen.decisions[0].rejected, False)


def test_a_member_that_abstains_can_be_boosted():
    data = pl.DataFrame({"a": [1.5, None, 3.5, 4.5] * 5, "y": [1.5, 2.5, 3.5, 4.5] * 5})
    answers = decision("target y\ntask regression\nboost(column[a], n=3)", data, data)
    assert_array_equal(answers.prediction, data["a"].to_numpy())


@pytest.mark.parametrize(
    ("spec", "columns"),
    [
        ("hard(column[*])", ["m_1", "m_2", '"m [3]"', "other"]),
        ("drop other\nhard(column[*])", ["m_1", "m_2", '"m [3]"']),
        ("hard(column[m_*]) weights 1, 2", ["m_1", "m_2"]),
        ('hard(column["m [*]"], column[*er])', ['"m [3]"', "other"]),
        ('hard(column[{"*_2", other}])', ["m_2", "other"]),
        ("let all = column[m_*]\nhard(all) weights 1, 2", None),
    ],
)
def test_a_pattern_is_a_member_for_each_column_that_can_vote(spec, columns):
    votes = ["cat", "dog", "dog"] * 10
    names = ["m_1", "m_2", "m [3]", "other", "label"]
    data = pl.DataFrame({"item_id": [f"q{n}" for n in range(30)], **dict.fromkeys(names, votes)})
    members = run(spec, data).to_dict()["results"][0]["members"]
    assert members == ([f"column[{it}]" for it in columns] if columns else ["all[m_1]", "all[m_2]"])


def test_a_pattern_that_matches_nothing_or_too_few_is_a_mistake():
    with pytest.raises(voteql.VoteQLError, match=r"no voter in .* matches `z\*`"):
        run("hard(column[z*])", VOTES)
    with pytest.raises(voteql.VoteQLError, match="2 weights for 3 members"):
        run("target y\nhard(column[*]) weights 1, 2", VOTES)
