"""`lda`: linear discriminant analysis."""

from dataclasses import replace
from typing import Any

import numpy as np

from voteql.builtin.learners import estimates
from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.nb import centred_classes, log_priors
from voteql.builtin.learners.shortcuts import with_shortcut
from voteql.plugin import (
    Array,
    Needs,
    Option,
    Training,
    estimator_learner,
    fit_estimator,
    mean_and_deviation,
    options,
)

_LEAST_SHARED_VARIANCE = 1e-8  # of a direction that `lda` uses, in standard units


def _fit(training: Training) -> Layers:
    counts, centres, parts = zip(*centred_classes(training), strict=True)
    means, within = np.array(centres), np.concatenate(parts)
    priors = np.array([len(each) for each in counts]) / len(within)
    spread = mean_and_deviation(within)[1] * np.sqrt(len(within))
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
    intercepts = log_priors(priors) - (slopes * (means + priors @ means) / 2).sum(axis=1)
    if len(means) == 2:
        return Layers.linear(slopes[1] - slopes[0], intercepts[1] - intercepts[0], "probabilities")
    return Layers.linear(slopes, intercepts, "probabilities")


def _train(estimator: Any, training: Training) -> Layers:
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
        train=_train,
        gives="probabilities",
        takes_weights=False,
        estimate=estimates.one_pass,
        needs=Needs(),
    ),
    _fit,
    takes=(),
)
