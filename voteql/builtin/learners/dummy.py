"""Learners that ignore the features."""

import math
from dataclasses import dataclass, replace

import numpy as np

from voteql.builtin.learners.soundness import is_array, is_number
from voteql.plugin import (
    Array,
    Learner,
    Needs,
    Option,
    OptionError,
    Options,
    Task,
    Training,
    options,
)


@dataclass(frozen=True)
class SameAnswer:
    answer: Array | float  # each class's probability, or a value

    def is_sound(self) -> bool:
        return is_number(self.answer) or is_array(self.answer, None)

    def predict(self, X: Array) -> Array:
        return np.full((len(X), *np.shape(self.answer)), self.answer, dtype=float)


def _fit_dummy(training: Training) -> SameAnswer:
    if not training.labels:
        return SameAnswer(float(np.average(training.y, weights=training.weights)))
    totals = np.bincount(training.y, training.weights, len(training.labels))
    return SameAnswer(totals / totals.sum())


def _fit_constant(training: Training, label: str) -> SameAnswer:
    if not training.labels:
        return SameAnswer(float(label))
    return SameAnswer(np.array([each == label for each in training.labels], dtype=float))


def _specialise_constant(task: Task, given: Options, constrained: bool) -> Learner:
    if task == "regression" and not _reads_as_number(given["label"]):
        raise OptionError(
            "label", f"in regression `constant` needs a number, not `{given['label']}`"
        )
    return CONSTANT


def _reads_as_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


DUMMY = Learner(
    name="dummy",
    summary="the class shares, or the mean, whatever the features",
    fit=_fit_dummy,
    needs=Needs(numbers=False, no_gaps=False),
    takes_weights=True,
    sees_all_classes=True,
)
CONSTANT = replace(
    DUMMY,
    name="constant",
    summary="always the given label or number",
    options=(Option("label", options.LABEL, options.REQUIRED, "the answer", ("value",)),),
    positional="label",
    fit=_fit_constant,
    specialise=_specialise_constant,
)
