"""Linear models."""

from functools import partial
from typing import Any

import numpy as np

from voteql.builtin.learners.linear_svm import fit_hinge
from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.lr import fit_logistic
from voteql.builtin.learners.shortcuts import with_shortcut
from voteql.plugin import (
    Gives,
    Needs,
    Option,
    Training,
    estimator_learner,
    fit_estimator,
    options,
)

C = Option("C", options.POSITIVE, 1.0, "the cost of errors; lower is smoother")
_MAX_ITER = Option("max_iter", options.whole(), 1000, "the most steps that the solver takes")
_TOL = Option("tol", options.NOT_NEGATIVE, 1e-4, "how near the optimum the solver stops")
_LOGISTIC_OPTIONS = ("C", "max_iter", "tol", "class_weight")
_LEAST_SPREAD = 1e-6  # of a direction that least squares uses, against the widest
_LEAST_PENALTY = 1e-9  # against the largest sum of squares, for the normal equations to be stable


def _train(gives: Gives, estimator: Any, training: Training) -> Layers:
    fitted = fit_estimator(estimator, training)
    return Layers.linear(fitted.coef_, fitted.intercept_, gives if training.labels else "values")


def _fit_squares(training: Training, alpha: float = 0.0) -> Layers:
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    centre, level = weights @ training.X / weights.sum(), weights @ training.y / weights.sum()
    X, y = training.X - centre, training.y - level
    if training.weights is not None:
        X *= np.sqrt(weights)[:, None]
        y *= np.sqrt(weights)
    rows, columns = X.shape
    if not alpha:
        slopes = np.linalg.lstsq(X, y, rcond=_LEAST_SPREAD)[0]
    else:
        squares = X.T @ X if columns <= rows else X @ X.T
        stable = alpha > _LEAST_PENALTY * squares.max(initial=0)
        squares.flat[:: len(squares) + 1] += alpha
        solve: Any = np.linalg.solve if stable else lambda a, b: np.linalg.lstsq(a, b)[0]
        slopes = solve(squares, y @ X) if columns <= rows else solve(squares, y) @ X
    return Layers.linear(slopes, level - centre @ slopes, "values")


def _fit_lr(training: Training, **given: Any) -> Layers:
    return fit_logistic(training, **given) if training.labels else _fit_squares(training)


def _fit_linear_svm(training: Training, **given: Any) -> Layers:
    if training.labels:
        return fit_hinge(training, **given)
    from voteql.builtin.learners.absolute import fit_absolute

    return fit_absolute(training, **given)


LR = with_shortcut(
    estimator_learner(
        "lr",
        "logistic regression, or least squares",
        classifier="sklearn.linear_model:LogisticRegression",
        regressor="sklearn.linear_model:LinearRegression",
        options=(C, _MAX_ITER, _TOL, options.CLASS_WEIGHT),
        only_for=dict.fromkeys(_LOGISTIC_OPTIONS, "classification"),
        train=partial(_train, "probabilities"),
        gives="probabilities",
        takes_weights=True,
        needs=Needs(scaled=True),
    ),
    _fit_lr,
    _LOGISTIC_OPTIONS,
    modules=("scipy.optimize",),
)
RIDGE = with_shortcut(
    estimator_learner(
        "ridge",
        "least squares with shrunken coefficients",
        regressor="sklearn.linear_model:Ridge",
        options=(Option("alpha", options.NOT_NEGATIVE, 1.0, "the strength of the shrinking"),),
        train=partial(_train, "values"),
        gives="values",
        takes_weights=True,
        needs=Needs(scaled=True),
    ),
    _fit_squares,
    ("alpha",),
)
LINEAR_SVM = with_shortcut(
    estimator_learner(
        "linear_svm",
        "a linear support vector machine, quick on many rows",
        classifier="sklearn.svm:LinearSVC",
        regressor="sklearn.svm:LinearSVR",
        options=(C, _MAX_ITER, _TOL, options.CLASS_WEIGHT),
        only_for={"class_weight": "classification"},
        train=partial(_train, "margins"),
        gives="margins",
        takes_weights=True,
        needs=Needs(scaled=True, scaled_target=True),
    ),
    _fit_linear_svm,
    ("C", "max_iter", "tol"),
)
