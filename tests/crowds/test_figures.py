"""What a run tells of the voters."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import voteql
from tests.crowds.simulated import VOTES, answers, crowd
from voteql.data.crowd import Crowd
from voteql.evaluation.voters import krippendorff_alpha
from voteql.plugin import CLASSIFICATION, Learned, TrainedRule, count_votes
from voteql.registry import using

# The worked example in Krippendorff's "Computing Krippendorff's Alpha-Reliability"; 0 is a blank.
OBSERVERS = ["123321412000", "123322412503", "033323422510", "123324412510"]


def counting(figures):
    return TrainedRule(
        name="counting",
        summary="",
        tasks=CLASSIFICATION,
        reads="labels",
        supervised=False,
        fit=lambda held: Learned(figures=figures(held.votes)),
        combine=lambda votes, learned: count_votes(votes),
    )


@pytest.mark.parametrize(("n_classes", "expected"), [(6, 0.743), (0, 0.849)])
def test_alpha_is_the_published_one(n_classes, expected):
    cells = np.array([[int(digit) or np.nan for digit in row] for row in OBSERVERS]).T
    alpha = krippendorff_alpha(Crowd.of_columns(tuple("abcd"), cells), n_classes)
    assert alpha == approx(expected, abs=5e-4)


def test_alpha_is_unknown_where_no_votes_can_differ():
    for cells in (np.ones((3, 2)), np.array([[0, np.nan], [np.nan, 1]])):
        assert krippendorff_alpha(Crowd.of_columns(("a", "b"), cells), 2) is None


def test_each_voter_has_its_votes_its_agreement_and_its_accuracy():
    long = crowd(votes=None, known=0.6)
    results = voteql.run(VOTES + "target truth\nit = hard(column[*])", long)
    label = pl.col("label")
    expected = long.group_by("worker").agg(
        reliability=(label == pl.col("item").replace_strict(answers(results))).mean(),
        votes=pl.len(),
        accuracy=(label == pl.col("truth")).mean(),
    )
    voters = results.to_dict()["results"][0]["voters"]
    assert voters == {row.pop("worker"): approx(row) for row in expected.to_dicts()}
    assert np.diff([each["reliability"] for each in voters.values()]).max() <= 0


def test_the_least_sure_items_come_first_with_or_without_a_truth():
    long = crowd(votes=None, known=0.5)
    shares = long.group_by("item").agg(pl.col("label").unique_counts().max() / pl.len())
    results = voteql.run(VOTES + "target truth\nhard(column[*])", long)
    listed = results.to_dict()["results"][0]["least_sure"]
    assert [each["confidence"] for each in listed] == approx(sorted(shares["label"])[:100])
    assert all(dict(shares.iter_rows())[it["id"]] == approx(it["confidence"]) for it in listed)
    assert f"{listed[0]['id']} " in str(results).partition("To check again")[2]


def test_a_plugins_rule_reports_figures_from_every_items_votes(tmp_path):
    long = crowd(workers=4, known=0.5).with_columns(pl.col("worker").replace("w0", "<b>\x1b[2J"))
    rule = counting(lambda votes: {"seen": votes.values.shape[1], "cast": votes.weights.sum(1)})
    with using(rule):
        results = voteql.run(VOTES + "target truth\ncounting(column[*])", long)
    entry = results.to_dict()["results"][0]
    assert entry["figures"] == {"seen": 300}
    cast = {name: each["cast"] for name, each in entry["voters"].items()}
    assert cast == dict(long["worker"].value_counts().iter_rows())
    assert "seen: 300" in str(results) and "\x1b" not in str(results)
    results.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Krippendorff" in page and "<b>\x1b" not in page and "&lt;b&gt;" in page


def test_a_figure_of_another_length_is_refused():
    rule = counting(lambda votes: {"odd": np.ones(9)})
    with using(rule), pytest.raises(voteql.RunError, match="one for each member"):
        voteql.run(VOTES + "counting(column[*])", crowd(workers=4))
