"""`minmax`: each column runs from 0 to 1."""

import numpy as np

from voteql.builtin.steps.scale import rescaled
from voteql.plugin import (
    FittedStep,
    Step,
    Training,
)


def _fit(training: Training) -> FittedStep:
    return rescaled(training, training.X.min(axis=0), np.ptp(training.X, axis=0))


MINMAX = Step(
    name="minmax",
    summary="each column from 0 to 1",
    fit=_fit,
    provides=("scaled",),
    keeps_names=True,
    fits_target=False,
)
