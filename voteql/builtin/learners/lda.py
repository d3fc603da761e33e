"""Classifiers that model each class as a Gaussian."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.shortcuts import with_shortcut
from voteql.builtin.learners.soundness import is_array
from voteql.plugin import (
    CLASSIFICATION,
    Array,
    Learner,
    Needs,
    Option,
    Training,
    estimator_learner,
    fit_estimator,
    options,
    softmax,
)

_CELLS_PER_BLOCK = 2**16
_LEAST_VARIANCE = 1e-100  # keeps `var_smoothing=0` finite
_LEAST_SHARED_VARIANCE = 1e-8  # of a direction that `lda` uses, in standard units
_PRIORS = options.Kind(
    "a share for each class in label order, summing to 1",
    lambda value: (
        isinstance(value, tuple)
        and all(map(options.NOT_NEGATIVE.accepts, value))
        and abs(sum(value) - 1) < 1e-5
    ),
)


@dataclass(frozen=True)
class Gaussians:
    means: Array  # (classes, columns)
    precisions: Array  # (classes, columns): 1 / (2 variance), or 0 for a column that is ignored
    offsets: Array  # (classes,)

    def is_sound(self) -> bool:
        return (
            is_array(self.offsets, None)
            and is_array(self.means, len(self.offsets), None)
            and is_array(self.precisions, *self.means.shape)
        )

    def predict(self, X: Array) -> Array:
        distances = np.empty((len(X), len(self.means)))
        step = max(1, _CELLS_PER_BLOCK // max(1, self.means.size))
        for start in range(0, len(X), step):
            gaps = np.subtract(X[start : start + step, None, :], self.means, order="C")
            gaps *= gaps
            distances[start : start + step] = np.einsum("rkc,kc->rk", gaps, self.precisions)
        return softmax(self.offsets - np.fmin(distances, np.finfo(float).max))


def _classes(training: Training) -> Iterator[tuple[Array, Array, Array]]:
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


def _fit_nb(training: Training, var_smoothing: float, priors: Any) -> Gaussians:
    moments = [
        (weights.sum(), mean, weights @ np.square(rows, out=rows) / weights.sum())
        for weights, mean, rows in _classes(training)
    ]
    totals, means, variances = map(np.array, zip(*moments, strict=True))
    if priors is not None and len(priors) != len(totals):
        raise ValueError(f"`priors` has {len(priors)} shares, and the rows {len(totals)} classes")
    if not np.isfinite(variances).all():
        raise ValueError("the features are too large to square, and need scaling")
    shares, apart = totals / totals.sum(), means - means[0]
    overall = shares @ (variances + (apart - shares @ apart) ** 2)
    variances += var_smoothing * overall.max(initial=0)
    # A constant column says nothing about the class.
    variances = np.where(overall > 0, np.maximum(variances, _LEAST_VARIANCE), 1.0)
    offsets = _log(np.array(priors or shares)) - 0.5 * np.log(variances).sum(axis=1)
    return Gaussians(means, (overall > 0) * 0.5 / variances, offsets)


def _fit_lda(training: Training) -> Layers:
    counts, centres, parts = zip(*_classes(training), strict=True)
    means, within = np.array(centres), np.concatenate(parts)
    priors = np.array([len(each) for each in counts]) / len(within)
    spread = np.sqrt(np.einsum("rc,rc->c", within, within))
    if not spread.any():
        return _nearest_point(means, priors)
    units = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)
    within *= units
    if len(within) >= len(units):
        variances, directions = np.linalg.eigh(within.T @ within)
    else:
        directions, spreads, _ = np.linalg.svd(within.T, full_matrices=False)
        variances = spreads**2
    kept = variances > _LEAST_SHARED_VARIANCE
    sphering = units[:, None] * directions[:, kept] * np.sqrt(len(within) / variances[kept])
    return _discriminants(means, (means - priors @ means) @ sphering @ sphering.T, priors)


def _nearest_point(points: Array, priors: Array) -> Layers:
    """For classes that are one point each: the spread between them stands in for that within."""
    variances = (points - points[0]).var(axis=0)
    slopes = (points - priors @ points) / np.where(variances > 0, variances, np.inf)
    return _discriminants(points, slopes, priors)


def _discriminants(means: Array, slopes: Array, priors: Array) -> Layers:
    intercepts = _log(priors) - (slopes * (means + priors @ means) / 2).sum(axis=1)
    if len(means) == 2:
        return Layers.linear(slopes[1] - slopes[0], intercepts[1] - intercepts[0], "probabilities")
    return Layers.linear(slopes, intercepts, "probabilities")


def _train_lda(estimator: Any, training: Training) -> Layers:
    X, y = training.X, training.y
    firsts, counts = np.unique(y, return_index=True, return_counts=True)[1:]
    if (X[firsts[y]] == X).all():
        return _nearest_point(X[firsts], np.array(estimator.priors or counts / len(y)))
    if estimator.shrinkage is not None and estimator.solver == "svd":  # which cannot shrink
        estimator.set_params(solver="lsqr")
    varies = np.ptp(X, axis=0) > 0
    with np.errstate(invalid="ignore", divide="ignore"):  # classes may share their mean
        fitted = fit_estimator(estimator, replace(training, X=X[:, varies]))
    coefficients = np.zeros((len(fitted.coef_), X.shape[1]))
    coefficients[:, varies] = fitted.coef_
    return Layers.linear(coefficients, fitted.intercept_, "probabilities")


def _log(priors: Array) -> Array:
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
    fit=_fit_nb,
    takes_weights=True,
)
LDA = with_shortcut(
    estimator_learner(
        "lda",
        "linear discriminant analysis",
        classifier="sklearn.discriminant_analysis:LinearDiscriminantAnalysis",
        options=(
            Option(
                "shrinkage",
                options.number("a number from 0 to 1", lambda value: 0 <= value <= 1)
                | options.one_of("auto")
                | options.NONE,
                None,
                "how far the covariance is drawn towards a sphere",
            ),
        ),
        seeded=False,
        train=_train_lda,
        gives="probabilities",
        takes_weights=False,
        needs=Needs(),
    ),
    _fit_lda,
    takes=(),
)
