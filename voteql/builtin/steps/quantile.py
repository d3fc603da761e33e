"""`quantile`: each value becomes its rank among the training rows."""

from dataclasses import dataclass

import numpy as np

from voteql.plugin import (
    Array,
    FittedStep,
    Step,
    Stored,
    Training,
    are_positions,
    is_array,
    require,
)

_QUANTILES = 1_000


@dataclass(frozen=True)
class Ranked(Stored):
    columns: Array
    quantiles: Array  # a row for each of `columns`

    def check(self) -> None:
        require(are_positions(self.columns), "its columns are not distinct positions")
        matching = is_array(self.quantiles, len(self.columns), None, finite=False)
        require(matching, "its quantiles do not match its columns")

    def transform(self, X: Array) -> Array:
        ranked, levels = np.array(X, order="F"), np.linspace(0, 1, self.quantiles.shape[1])
        for column, edges in zip(self.columns, self.quantiles, strict=True):
            # From both ends, so that a run of equal values lands in the middle of its ranks.
            upward = np.interp(X[:, column], edges, levels)
            downward = np.interp(-X[:, column], -edges[::-1], levels[::-1])
            ranked[:, column] = (upward + downward) / 2
        return ranked


def _evenly_spaced(ordered: Array, count: int) -> Array:
    """`np.quantile` rounds its positions, which can leave a value just outside its own run."""
    rows, parts = np.divmod(np.arange(count) * (len(ordered) - 1), count - 1)
    below, above = ordered[rows], ordered[rows + (parts > 0)]
    quantiles: Array = below + (above - below) * (parts / (count - 1))[:, None]
    return quantiles


def _fit(training: Training) -> FittedStep:
    columns = np.flatnonzero([feature.kind != "indicator" for feature in training.features])
    if not len(columns):
        return FittedStep(None)
    levels = np.linspace(0, 1, min(_QUANTILES, max(2, len(training.X))))
    X = training.X[:, columns]
    if training.weights is None:
        quantiles = _evenly_spaced(np.sort(X, axis=0), len(levels))
    else:
        quantiles = np.quantile(X, levels, axis=0, weights=training.weights, method="inverted_cdf")
    return FittedStep(Ranked(columns, np.ascontiguousarray(quantiles.T)), training.features)


QUANTILE = Step(
    name="quantile",
    summary="each value's rank, 0 to 1",
    fit=_fit,
    provides=("scaled",),
    keeps_names=True,
    fits_target=False,
)
