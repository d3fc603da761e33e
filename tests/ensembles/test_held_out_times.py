import numpy as np
import pytest
from numpy.testing import assert_array_equal

import voteql
from tests.ensembles.running import noise, table
from voteql.plugin import Learned, TrainedRule
from voteql.testing import using

DAYS = np.random.default_rng(0).permutation(60).astype(float)
DATA = table(noise(60)[0], DAYS + 0.5, day=DAYS)  # so a row's target tells its time


def seen_by_a_rule(spec):
    seen = []

    def fit(held_out):
        seen.append(held_out)
        return Learned()

    spy = TrainedRule(name="spy", summary="", fit=fit, combine=lambda votes, _: votes.values[0])
    with using(spy):
        voteql.run(spec, DATA, jobs=1)
    assert seen
    return seen


@pytest.mark.parametrize(
    "model", ["spy(lr, knn)", "stack(spy(lr, knn), dummy -> lr)", "bag(spy(lr, knn), n=2)"]
)
def test_a_trained_rule_gets_each_rows_time(model):
    for held_out in seen_by_a_rule(f"time day; evaluate holdout(0.2); {model}"):
        assert_array_equal(held_out.times, held_out.y - 0.5)


def test_there_are_no_times_unless_the_spec_declares_them():
    assert all(held_out.times is None for held_out in seen_by_a_rule("spy(lr, knn)"))
