"""`constant`: always the same label or number."""

import math
from dataclasses import replace

import numpy as np

from voteql.builtin.learners.dummy import DUMMY, SameAnswer
from voteql.plugin import (
    Learner,
    Option,
    OptionError,
    Options,
    Task,
    Training,
    options,
)


def _fit(training: Training, label: str) -> SameAnswer:
    if not training.labels:
        return SameAnswer(float(label))
    return SameAnswer(np.array([each == label for each in training.labels], dtype=float))


def _specialise(task: Task, given: Options, constrained: bool) -> Learner:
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


CONSTANT = replace(
    DUMMY,
    name="constant",
    summary="always the given label or number",
    options=(Option("label", options.LABEL, options.REQUIRED, "the answer", ("value",)),),
    positional="label",
    fit=_fit,
    specialise=_specialise,
)
