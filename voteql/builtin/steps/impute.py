"""`impute`: blanks become the column's mean."""

from dataclasses import dataclass

import numpy as np

from voteql.plugin import (
    Array,
    FittedStep,
    Needs,
    Step,
    Stored,
    Training,
    is_array,
    require,
    weighted_average,
)


@dataclass(frozen=True)
class Filled(Stored):
    fills: Array

    def check(self) -> None:
        require(is_array(self.fills, None, finite=False), "its fills are not numbers")

    def transform(self, X: Array) -> Array:
        blank = np.isnan(X)
        return np.where(blank, self.fills, X) if blank.any() else X


def _fit(training: Training) -> FittedStep:
    X, weights = training.X, training.weights
    fills = weighted_average(X, weights)
    for column in np.flatnonzero(~np.isfinite(fills)):
        known = ~np.isnan(X[:, column])
        shares = np.ones(known.sum()) if weights is None else weights[known]
        fills[column] = X[known, column] @ (shares / shares.sum())
    return FittedStep(Filled(fills), training.features)


IMPUTE = Step(
    name="impute",
    summary="blanks become the column's mean (added where needed)",
    fit=_fit,
    needs=Needs(no_gaps=False),
    provides=("no_gaps",),
    keeps_names=True,
    fits_target=False,
)
