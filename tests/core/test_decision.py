from dataclasses import dataclass, replace

import numpy as np

from voteql.core.decision import Decision, averaged, merged


@dataclass(frozen=True)
class WithSpread(Decision):
    spread: np.ndarray | None = None


def values(predictions, spread=None):
    nowhere = np.zeros(len(predictions), dtype=bool)
    spread = None if spread is None else np.array(spread, dtype=float)
    return WithSpread(np.array(predictions, dtype=float), None, nowhere, nowhere, spread=spread)


def test_a_new_field_is_taken_joined_and_averaged():
    one, other = values([1, 2], spread=[10, 20]), values([3, 4], spread=[30, 60])
    assert one.take(np.array([1])).spread.tolist() == [20]
    assert Decision.join([one, other]).spread.tolist() == [10, 20, 30, 60]
    assert averaged([one, other], 0, False).spread.tolist() == [20, 40]


def test_a_merged_field_is_blank_where_the_answering_part_lacks_it():
    first, second = values([1, 2, 3], spread=[10, 20, 30]), values([9])
    whole = merged([(np.arange(3), first, "values"), (np.array([1]), second, "values")], 3, 0)
    assert whole.prediction.tolist() == [1, 9, 3]
    np.testing.assert_array_equal(whole.spread, [10, np.nan, 30])


def test_a_winner_that_is_not_the_top_score_keeps_its_own_confidence():
    decision = Decision.of(np.array([1, 0]), np.array([[0.7, 0.3], [0.9, 0.1]]))
    assert decision.confidence.tolist() == [0.3, 0.9]
    labels = np.array(["yes", "no"])
    public = replace(decision, prediction=labels[decision.prediction], classes=labels)
    assert public.take(slice(0, 1)).confidence.tolist() == [0.3]


def test_fits_that_pass_over_their_top_score_vote_when_averaged():
    scores = np.array([[0.7, 0.3], [0.9, 0.1]])
    fits = [Decision.of(np.array(winners), scores) for winners in ([1, 0], [1, 0], [0, 0])]
    assert averaged(fits, 2, top_score_wins=False).prediction.tolist() == [1, 0]
    assert averaged(fits, 2, top_score_wins=True).prediction.tolist() == [0, 0]
