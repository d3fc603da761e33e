import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

import voteql
from tests.model.tables import customers


@pytest.mark.parametrize("rows", [300, 5_000])
def test_it_is_the_mean_of_the_ranks_and_the_same_in_any_batch(rows):
    a, b, c = np.random.default_rng(0).random((3, rows))
    table = pl.DataFrame({"a": a**6, "b": b.round(1), "y": (c < a).astype(int)})
    model = voteql.fit("target y\nrank(column[a], column[b])", table)
    expected = (rankdata(a) + rankdata(b.round(1)) - 1) / (2 * rows)
    scores = model.predict_proba(table)
    assert_allclose(scores[:, 1], expected, atol=2e-3)  # it keeps 1,000 knots
    assert_array_equal(model.predict_proba(table[7]), scores[7:8])


def test_values_keep_their_units_and_a_blank_abstains():
    table = pl.DataFrame({"a": [1.5, 2.5, 3.5, 4.5], "b": [40.5, None, 10.5, 20.5]})
    model = voteql.fit("rank(column[a], column[b])", table)
    ends = pl.DataFrame({"a": [1.5, 4.5, 99], "b": [10.5, 40.5, None]})
    assert_allclose(model.predict(ends)[1:], (4.5 + 40.5) / 2)
    assert model.predict(ends)[0] == (1.5 + 10.5) / 2


def test_margins_can_be_ranked():
    spec = "target left\nfeatures age, spend\nmetrics roc_auc\nboth = rank(svm, lr)"
    board = voteql.run(spec, customers(200, seed=0)).to_polars()
    assert board.filter(name="both")["roc_auc"][0] > 0.85


@pytest.mark.parametrize("shares", [(0.95, 0.05), (0.5, 0.5), (0.1, 0.8, 0.1)])
def test_each_class_is_answered_about_as_often_as_it_occurs_whatever_one_members_scale(shares):
    random = np.random.default_rng(0)
    y = random.choice(len(shares), 2_000, p=shares)
    signs = 3 * np.eye(len(shares))[y] + random.normal(size=(len(y), len(shares)))
    honest = shares * np.exp(3 * signs)
    columns = {"y": y}
    squashed = honest * np.where(np.arange(len(shares)) == np.argmax(shares), 1, 0.01)
    for name, odds in (("a", honest), ("b", squashed)):
        columns |= {f"{name}.p_{at}": it / odds.sum(axis=1) for at, it in enumerate(odds.T)}
    table = pl.DataFrame(columns)
    answers = voteql.fit("target y\nrank(column[a], column[b])", table).predict(table)
    assert_allclose(np.bincount(answers) / len(y), shares, atol=0.04)
    assert (answers == y).mean() > 0.93
