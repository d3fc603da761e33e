"""`LOW..HIGH` and `trials`."""

import numpy as np
import pytest

import voteql
from tests.language.fuzzing import small_table
from tests.plan.planned import model, plan
from voteql.errors import Source, VoteQLError
from voteql.language.formatter import format_spec


def values(text, option):
    return [node.config.options[option] for node in plan(text).ensembles]


def test_more_trials_keep_the_earlier_ones_however_the_options_are_ordered():
    few = plan("lightgbm[num_leaves=8..128, learning_rate=0.01..0.2, trials=5]").ensembles
    more = plan("lightgbm[trials=9, eta=0.01..0.2, num_leaves=8..128]").ensembles
    assert [node.key for node in few] == [node.key for node in more[:5]]
    assert len({node.key for node in more}) == 9


@pytest.mark.parametrize(
    ("written", "edges"),
    [("0.01..100", [0.01, 0.1, 1, 10, 100]), ("1..9", [1, 3, 5, 7, 9]), ("0.07..0.7", None)],
)
def test_each_quarter_of_the_scale_gets_a_quarter_of_the_points(written, edges):
    edges = edges or np.geomspace(0.07, 0.7, 5)
    counts = np.histogram(values(f"lr[C={written}, trials=16]", "C"), edges)[0]
    assert counts.tolist() == [4, 4, 4, 4]


def test_whole_numbers_include_both_ends_and_come_once():
    assert sorted(values("knn[k=1..5]", "k")) == [1, 2, 3, 4, 5]


def test_a_narrow_range_keeps_its_digits():
    found = values("lr[C=0.99990..0.99999]", "C")
    assert len(set(found)) == 20
    assert 0.9999 <= min(found) < max(found) <= 0.99999


def test_the_seed_moves_the_points():
    moved = values("seed 1\nlightgbm[eta=0.1..1]", "learning_rate")
    assert moved != values("lightgbm[eta=0.1..1]", "learning_rate")
    assert moved == values("lightgbm[eta=0.1..1, seed=1]", "learning_rate")


@pytest.mark.parametrize(
    "text",
    [
        "lr[C=0.1..10, trials=3]",
        "lr[trials=3, C=1e-1 .. 1e1]",
        "bag(cart, frac=.2...9, trials=3)",
        "pca[0.5..0.9, trials=3] | lr",
    ],
)
def test_a_model_is_named_by_the_text_that_makes_it(text):
    nodes = plan(text).ensembles
    assert len(nodes) == 3
    assert [model(node.text).key for node in nodes] == [node.key for node in nodes]


def test_ranges_multiply_with_sweeps_and_are_members():
    members = model(
        "let near = knn[k=1..9, weights={uniform, distance}, trials=3]\nsoft(near)"
    ).members
    assert len(members) == 6
    assert "trials" not in members[0].text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("knn[k=9..1]", "no values between"),
        ("knn[k=0..9]", "`k` cannot be `0`"),
        ("knn[k=1..9, trials=1001]", "from 1 to 1,000"),
        ("knn[k=1..9, trials={1, 2}]", "cannot stand here"),
        ("knn[k=3, trials=5]", "there are none"),
        ("knn[k={1..3, 5}]", "a range cannot stand here"),
        ("lr[C=1..9, max_iter={50, 60}, trials=600]", "limit of 1,000"),
        ("evaluate kfold(2..5)\nlr", "cannot be swept"),
        ("seed 1..2\nlr", "seed"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(VoteQLError, match=message):
        plan(text)


def test_a_name_with_two_dots_is_still_a_name():
    table = small_table()
    table = table.rename({table.columns[0]: "2010..total"})
    assert "2010..total" in voteql.explain("cols[2010..total] | lr", table)


def test_it_is_formatted():
    assert format_spec(Source("", "knn[ k = 1 .. 9 ]")) == "knn[k=1..9]\n"
