"""`voteql.combine` against a naive loop over rows, in exact arithmetic where ties matter."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import voteql
from voteql import combine

SEEDS = range(40)
ROWS = 30


def tenths(random, members):
    """Weights as whole tenths, which floats cannot hold exactly; often all equal."""
    weights = random.integers(0, 4, members) if random.random() < 0.7 else np.full(members, 10)
    weights[random.integers(members)] += not weights.any()
    return weights


def ballots(seed):
    random = np.random.default_rng(seed)
    members, count = random.integers(1, 9), random.choice([2, 3, 5, 40])
    kinds = (
        np.arange(count),
        np.arange(count) * 7 - 9,
        np.char.add("c", np.arange(count).astype(str)),
    )
    votes = kinds[seed % 3][random.integers(count, size=(members, ROWS))]
    if seed % 2:
        votes = np.where(random.random(votes.shape) < 0.3, None, votes.astype(object))
    return votes, tenths(random, members)


def totals_of(row, weights):
    totals = {}
    for label, weight in zip(row, weights, strict=True):
        if label is not None and weight:
            totals[label] = totals.get(label, 0) + Fraction(int(weight), int(weights.sum()))
    return totals


@pytest.mark.parametrize("seed", SEEDS)
def test_plurality(seed):
    votes, weights = ballots(seed)
    drawn, first, careful = (
        combine("hard", votes, weights / 10, seed=seed, ties=ties)
        for ties in ("random", "first", "reject")
    )
    for at, row in enumerate(votes.T):
        totals = totals_of(row, weights)
        leaders = [label for label, total in totals.items() if total == max(totals.values())]
        assert drawn.rejected[at] == first.rejected[at] == (not leaders)
        assert careful.rejected[at] == (len(leaders) != 1)
        assert drawn.tied[at] == (len(leaders) > 1)
        assert_allclose(drawn.scores[at], [float(totals.get(it, 0)) for it in drawn.classes])
        if leaders:
            assert drawn.prediction[at] in leaders
            assert first.prediction[at] == min(leaders)


@pytest.mark.parametrize("seed", SEEDS)
def test_majority(seed):
    votes, weights = ballots(seed)
    decision = combine("majority", votes, weights / 10)
    for at, row in enumerate(votes.T):
        winners = [label for label, total in totals_of(row, weights).items() if total * 2 > 1]
        assert winners == ([] if decision.rejected[at] else [decision.prediction[at]])


# Each takes a list in which a member's number appears once for each tenth of its weight.
NAIVE = {
    "soft": statistics.fmean,
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "product": lambda numbers: math.prod(number**0.1 for number in numbers),
}


def assert_naive(rule, random, votes):
    weights = tenths(random, len(votes))
    weights = np.minimum(weights, 1) if rule in ("min", "max") else weights
    votes[random.random(votes.shape[:2]) < random.choice([0, 0.3])] = np.nan
    decision = combine(rule, votes, weights / 10)
    for at in range(ROWS):
        copies = np.repeat(votes[:, at].reshape(len(votes), -1), weights, axis=0)
        cast = copies[~np.isnan(copies[:, 0])]
        assert decision.rejected[at] == (not len(cast))
        if not len(cast):
            continue
        expected = np.array([NAIVE[rule](column) for column in cast.T.tolist()])
        if votes.ndim == 2:
            assert decision.prediction[at] == pytest.approx(expected[0])
        else:
            assert_allclose(decision.scores[at], expected / expected.sum())
            assert decision.prediction[at] == expected.argmax()


@pytest.mark.parametrize("rule", ["soft", "median", "min", "max", "product"])
def test_probabilities(rule):
    for random in map(np.random.default_rng, SEEDS):
        shape = random.integers(1, 8), ROWS
        assert_naive(rule, random, random.dirichlet(np.ones(random.integers(2, 6)), shape))


@pytest.mark.parametrize("rule", ["mean", "median", "min", "max"])
def test_values(rule):
    for random in map(np.random.default_rng, SEEDS):
        assert_naive(rule, random, random.normal(size=(random.integers(1, 8), ROWS)).round(1))


def test_ties_are_drawn_evenly_among_the_tied_and_follow_the_seed():
    votes = np.repeat([[0], [0], [2], [2], [3], [3], [1]], 60_000, axis=1)
    drawn = combine("hard", votes, seed=1).prediction
    assert_allclose(np.bincount(drawn) / len(drawn), [1 / 3, 0, 1 / 3, 1 / 3], atol=0.01)
    assert_array_equal(combine("hard", votes[:, :500], seed=1).prediction, drawn[:500])
    other = combine("hard", votes, seed=2).prediction
    assert (other == drawn).mean() == pytest.approx(1 / 3, abs=0.01)


def test_soft_ties_go_to_the_more_probable_class():
    votes = [[[0.9, 0.1], [0.6, 0.4]], [[0.4, 0.6], [0.1, 0.9]]]
    assert combine("hard", votes, ties="soft").prediction.tolist() == [0, 1]


def test_more_members_than_a_byte_can_count():
    votes = np.repeat([0, 1], [300, 100])[:, None]
    assert_allclose(combine("hard", votes).scores, [[0.75, 0.25]])


def test_a_tenth_and_two_tenths_tie_with_three():
    votes, weights = [["a"], ["a"], ["b"]], [0.1, 0.2, 0.3]
    assert combine("hard", votes, weights).tied.all()
    assert combine("majority", votes, weights).rejected.all()


def test_a_product_of_flat_contradictions_is_a_tie():
    decision = combine("product", [[[1.0, 0.0]], [[0.0, 1.0]]])
    assert decision.tied.all()
    assert_allclose(decision.scores, [[0.5, 0.5]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("hrad", [[0]]), "did you mean `hard`"),
        (("greedy", [[0]]), "no fixed rule"),
        (("hard", [0, 1]), r"shape \(2,\)"),
        (("hard", [[0, 1], [0]]), "differ in length"),
        (("hard", [[0], [1]], [1]), "1 weights for 2 members"),
        (("hard", [[0], [1]], [1, -1]), "none negative"),
        (("hard", [[0], [1]], [0, 0]), "not all zero"),
        (("min", [[0], [1]], [1, 2]), "does not weigh"),
        (("soft", [[0], [1]]), "needs probabilities"),
        (("mean", [["a"], ["b"]]), "needs numbers"),
        (("mean", [[np.inf], [1]]), "infinite"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(voteql.VoteQLError, match=message):
        combine(*arguments)


FRAMES = {
    "pandas": pd.DataFrame,
    "nullable pandas": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "categorical pandas": lambda columns: pd.DataFrame(columns).astype("category"),
    "repeated names": lambda columns: pd.DataFrame(columns).set_axis(["judge"] * 3, axis=1),
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
@pytest.mark.parametrize(("a", "b"), [("cat", "dog"), (3, 7), (False, True)])
def test_a_data_frames_rows_are_items(make, a, b):
    judges = {"ann": [a, b, b, None], "bo": [a, a, None, None], "cy": [b, b, a, b]}
    decision = combine("hard", make(judges), weights=[3, 2, 2])
    assert decision.prediction.tolist() == [a, b, b, b]
    assert decision.classes.tolist() == [a, b]


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_a_data_frame_of_values(make):
    judges = {"ann": [1, None], "bo": [2.5, 4.0], "cy": [9.0, None]}
    assert combine("median", make(judges)).prediction.tolist() == [2.5, 4.0]


def test_whole_labels_stay_whole_beside_a_null():
    judges = pl.DataFrame({"ann": [2**53 + 1, None], "bo": [2**53 + 1, 5]})
    assert combine("hard", judges).prediction.tolist() == [2**53 + 1, 5]
