"""`ramps`: each number becomes its robustly scaled value, and a ramp across each of its bins."""

from dataclasses import dataclass

import numpy as np

from voteql.plugin import (
    Array,
    Feature,
    FittedStep,
    Option,
    Step,
    Stored,
    Training,
    is_array,
    options,
    require,
)

_MOST_RAMPS = 256  # over all the columns, so that a wide table costs little more than it did
_FARTHEST = 3.0  # a scaled value bends smoothly towards this, however far out it lies


@dataclass(frozen=True)
class Ramped(Stored):
    """The columns in their order, then the ramps. Each ramp rises from -1/2 to 1/2."""

    centres: Array
    spreads: Array
    ramped: Array  # the column of each ramp
    starts: Array
    widths: Array

    def check(self) -> None:
        columns, ramps = np.size(self.centres), np.size(self.ramped)
        scaled = is_array(self.centres, columns) and is_array(self.spreads, columns)
        require(scaled and (self.spreads > 0).all(), "its spreads do not match its centres")
        known = is_array(self.ramped, ramps, kinds="i") and ramps <= _MOST_RAMPS
        require(known and np.isin(self.ramped, range(columns)).all(), "its ramps are misplaced")
        bounded = is_array(self.starts, ramps) and is_array(self.widths, ramps)
        require(bounded and (self.widths > 0).all(), "its ramps have no width")

    def transform(self, X: Array) -> Array:
        scaled = (X - self.centres) / self.spreads
        ramps = np.clip((X[:, self.ramped] - self.starts) / self.widths, 0, 1) - 0.5
        return np.hstack([scaled / np.hypot(1, scaled / _FARTHEST), ramps])


def _quantiles(training: Training, shares: Array | list[float]) -> Array:
    quantiles: Array = np.quantile(
        training.X, shares, axis=0, weights=training.weights, method="inverted_cdf"
    )
    return quantiles


def _fit(training: Training, bins: int) -> FittedStep:
    numbers = np.array([feature.kind != "indicator" for feature in training.features])
    lowest, low, median, high, highest = _quantiles(training, [0, 0.25, 0.5, 0.75, 1])
    # The range stands in where half the values or more are equal.
    spreads = np.where(high > low, high - low, (highest - lowest) / 2)
    spreads = np.where(numbers & (spreads > 0), spreads, 1)
    bins = min(bins, _MOST_RAMPS // max(1, numbers.sum()))
    edges = _quantiles(training, np.linspace(0, 1, bins + 1)).T
    widths = np.diff(edges)
    kept = (widths > 0) & numbers[:, None]
    kept &= kept.sum(axis=1, keepdims=True) > 1  # a lone ramp would repeat the value
    ramped = np.nonzero(kept)[0]
    ramps = (Feature(training.features[at].name, "number") for at in ramped)
    return FittedStep(
        Ramped(np.where(numbers, median, 0), spreads, ramped, edges[:, :-1][kept], widths[kept]),
        (*training.features, *ramps),
    )


RAMPS = Step(
    name="ramps",
    summary="each number robustly scaled, and as a ramp across each of its quantile bins",
    options=(Option("bins", options.whole(0, _MOST_RAMPS), 8, "the most ramps for a column"),),
    positional="bins",
    fit=_fit,
    provides=("scaled",),
    fits_target=False,
)
