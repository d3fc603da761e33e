"""`ridge`: least squares, with or without a penalty."""

from functools import partial

import numpy as np

from voteql.builtin.learners import estimates
from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.linear import train_linear
from voteql.builtin.learners.shortcuts import with_shortcut
from voteql.plugin import (
    Array,
    Needs,
    Option,
    Training,
    estimator_learner,
    options,
)

_LEAST_SPREAD = 1e-6  # of a direction that least squares uses, against the widest
_LEAST_PENALTY = 1e-9  # against the largest sum of squares, for the normal equations to be stable


def fit_least_squares(training: Training, alpha: float = 0.0) -> Layers:
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    centre, level = weights @ training.X / weights.sum(), weights @ training.y / weights.sum()
    X, y = training.X - centre, training.y - level
    if training.weights is not None:
        X *= np.sqrt(weights)[:, None]
        y *= np.sqrt(weights)
    if not alpha:
        slopes = np.linalg.lstsq(X, y, rcond=_LEAST_SPREAD)[0]
    elif X.shape[1] <= len(X):
        slopes = _solve_penalised(X.T @ X, y @ X, alpha)
    else:
        slopes = _solve_penalised(X @ X.T, y, alpha) @ X
    return Layers.linear(slopes, level - centre @ slopes, "values")


def _solve_penalised(squares: Array, targets: Array, alpha: float) -> Array:
    stable = alpha > _LEAST_PENALTY * squares.max(initial=0)
    squares[np.diag_indices_from(squares)] += alpha
    return np.linalg.solve(squares, targets) if stable else np.linalg.lstsq(squares, targets)[0]


RIDGE = with_shortcut(
    estimator_learner(
        "ridge",
        "least squares with shrunken coefficients",
        regressor="sklearn.linear_model:Ridge",
        options=(Option("alpha", options.NOT_NEGATIVE, 1.0, "the strength of the shrinking"),),
        train=partial(train_linear, "values"),
        gives="values",
        takes_weights=True,
        estimate=estimates.one_pass,
        needs=Needs(scaled=True),
    ),
    fit_least_squares,
    ("alpha",),
)
