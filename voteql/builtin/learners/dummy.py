"""`dummy`: the baseline that ignores the features."""

import math
from dataclasses import dataclass

import numpy as np

from voteql.builtin.learners import estimates
from voteql.plugin import (
    Array,
    Learner,
    Needs,
    Stored,
    Training,
    is_array,
    require,
)


@dataclass(frozen=True)
class SameAnswer(Stored):
    answer: Array | float  # each class's probability, or a value

    def check(self) -> None:
        if isinstance(self.answer, np.ndarray):
            require(is_array(self.answer, None), "its probabilities are not numbers")
        else:
            require(math.isfinite(self.answer), "its value is not finite")

    def predict(self, X: Array) -> Array:
        return np.full((len(X), *np.shape(self.answer)), self.answer, dtype=float)


def _fit(training: Training) -> SameAnswer:
    if not training.labels:
        return SameAnswer(float(np.average(training.y, weights=training.weights)))
    totals = np.bincount(training.y, training.weights, len(training.labels))
    return SameAnswer(totals / totals.sum())


DUMMY = Learner(
    name="dummy",
    summary="the class shares, or the mean, whatever the features",
    fit=_fit,
    needs=Needs(numbers=False, no_gaps=False, no_text=False),
    estimate=estimates.one_pass,
    takes_weights=True,
    sees_all_classes=True,
)
