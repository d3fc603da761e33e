import contextlib
import random
from collections import Counter

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tests.modelfile.mutations import mutate
from voteql.errors import VoteQLError
from voteql.plugin import Format

X = np.random.default_rng(0).random((60, 4))
Y = np.arange(60) % 3
SLICE = Format("slice", slice, lambda part: [part.start, part.stop], lambda ends: slice(*ends))


def outcomes(file, payload, rounds, use):
    """How many mutants were opened and refused. Anything else fails, or ends, the test run."""
    original, tally = file.write(payload, [SLICE]), Counter()
    for seed in range(rounds):
        file.path.write_bytes(mutate(original, random.Random(seed)))
        try:
            loaded = file.read([SLICE])
        except VoteQLError:
            tally["refused"] += 1
            continue
        tally["opened"] += 1
        with contextlib.suppress(Exception):
            use(loaded)
    return tally


def test_mutated_plain_data_opens_or_is_refused(file):
    payload = {"a": [X[:3], Y > 1, b"raw"], 1: (slice(np.str_("x"), 2**70), float("inf"), "y" * 70)}
    tally = outcomes(file, payload, 1_000, repr)
    assert min(tally["opened"], tally["refused"]) > 100


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(max_depth=3, random_state=0),
        GradientBoostingClassifier(n_estimators=1, random_state=0),
        HistGradientBoostingRegressor(max_iter=1, random_state=0),
        KNeighborsClassifier(),
        SVC(),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_mutated_estimator_never_crashes_the_interpreter(file, estimator):
    tally = outcomes(file, estimator.fit(X, Y), 100, lambda loaded: loaded.predict(X))
    assert min(tally["opened"], tally["refused"]) > 10
