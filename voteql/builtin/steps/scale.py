"""`scale`: each column gets a mean of 0 and a deviation of 1."""

from dataclasses import dataclass

import numpy as np

from voteql.plugin import (
    Array,
    FittedStep,
    Step,
    Stored,
    Training,
    is_array,
    mean_and_deviation,
    require,
)


@dataclass(frozen=True)
class Rescaled(Stored):
    shift: Array
    scale: Array

    def check(self) -> None:
        require(is_array(self.shift, None, finite=False), "its shifts are not numbers")
        require(is_array(self.scale, len(self.shift), finite=False), "its scales do not match")

    def transform(self, X: Array) -> Array:
        shifted: Array = X - self.shift
        shifted /= self.scale
        return shifted


def rescaled(training: Training, shift: Array, scale: Array) -> FittedStep:
    """Indicators stay as they are, and a constant column is only shifted."""
    indicator = np.array([feature.kind == "indicator" for feature in training.features])
    constant = scale <= 1e-14 * np.abs(shift)
    transformer = Rescaled(np.where(indicator, 0, shift), np.where(indicator | constant, 1, scale))
    return FittedStep(transformer, training.features)


def _fit(training: Training) -> FittedStep:
    return rescaled(training, *mean_and_deviation(training.X, training.weights))


SCALE = Step(
    name="scale",
    summary="mean 0 and deviation 1",
    fit=_fit,
    provides=("scaled",),
    keeps_names=True,
    fits_target=False,
)
