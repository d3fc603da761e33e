"""`nb`: Gaussian naive Bayes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from voteql.builtin.learners import estimates
from voteql.plugin import (
    CLASSIFICATION,
    Array,
    Learner,
    Option,
    Stored,
    Training,
    is_array,
    options,
    require,
    softmax,
)

_CELLS_PER_BLOCK = 2**16
_LEAST_VARIANCE = 1e-100  # keeps `var_smoothing=0` finite
_LEAST_SQUARABLE = 1e-90  # as a variance; well clear of that floor
_PRIORS = options.Kind(
    "a share for each class in label order, summing to 1",
    lambda value: (
        isinstance(value, tuple)
        and all(map(options.NOT_NEGATIVE.accepts, value))
        and abs(sum(value) - 1) < 1e-5
    ),
)


@dataclass(frozen=True)
class Gaussians(Stored):
    means: Array  # (classes, columns)
    precisions: Array  # (classes, columns): 1 / (2 variance), or 0 for a column that is ignored
    offsets: Array  # (classes,)

    def check(self) -> None:
        require(
            is_array(self.offsets, None)
            and is_array(self.means, len(self.offsets), None)
            and is_array(self.precisions, *self.means.shape),
            "its arrays do not match",
        )

    def predict(self, X: Array) -> Array:
        distances = np.empty((len(X), len(self.means)))
        step = max(1, _CELLS_PER_BLOCK // max(1, self.means.size))
        for start in range(0, len(X), step):
            gaps = np.subtract(X[start : start + step, None, :], self.means, order="C")
            gaps *= gaps
            distances[start : start + step] = np.einsum("rkc,kc->rk", gaps, self.precisions)
        np.fmin(distances, np.finfo(float).max, out=distances)
        return softmax(np.subtract(self.offsets, distances, out=distances))


def centred_classes(training: Training) -> Iterator[tuple[Array, Array, Array]]:
    """Each class's weights, its mean, and its rows less that mean."""
    for label in range(len(training.labels)):
        members = np.flatnonzero(training.y == label)
        weights = np.ones(len(members)) if training.weights is None else training.weights[members]
        # About its first row, so that a constant column has a spread of exactly zero.
        first, rows = training.X[members[0]], training.X[members]
        rows -= first
        shift = weights @ rows / weights.sum()
        rows -= shift
        yield weights, first + shift, rows


def _fit(training: Training, var_smoothing: float, priors: Any) -> Gaussians:
    moments = [
        (weights.sum(), mean, weights @ np.square(rows, out=rows) / weights.sum())
        for weights, mean, rows in centred_classes(training)
    ]
    totals, means, variances = map(np.array, zip(*moments, strict=True))
    if priors is not None and len(priors) != len(totals):
        raise ValueError(f"`priors` has {len(priors)} shares, and the rows {len(totals)} classes")
    shares, apart = totals / totals.sum(), means - means[0]
    overall = shares @ (variances + (apart - shares @ apart) ** 2)
    largest = overall.max(initial=0)
    if not _LEAST_SQUARABLE < largest < np.inf and np.ptp(training.X, axis=0).any():
        raise ValueError("the features are too large or too small to square: write `scale | nb`")
    variances += var_smoothing * largest
    # A constant column says nothing about the class.
    variances = np.where(overall > 0, np.maximum(variances, _LEAST_VARIANCE), 1.0)
    offsets = log_priors(np.array(priors or shares)) - 0.5 * np.log(variances).sum(axis=1)
    return Gaussians(means, (overall > 0) * 0.5 / variances, offsets)


def log_priors(priors: Array) -> Array:
    logs: Array = np.log(np.maximum(priors, np.finfo(float).tiny))
    return logs


NB = Learner(
    name="nb",
    summary="Gaussian naive Bayes",
    tasks=CLASSIFICATION,
    options=(
        Option(
            "var_smoothing",
            options.NOT_NEGATIVE,
            1e-9,
            "the share of the largest variance added to all",
        ),
        Option("priors", _PRIORS | options.NONE, None, "by default the shares in the rows"),
    ),
    fit=_fit,
    estimate=estimates.one_pass,
    takes_weights=True,
)
