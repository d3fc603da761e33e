"""`lr`: logistic regression with scikit-learn's objective and solver, or least squares."""

from functools import partial
from typing import Any

import numpy as np

from voteql.builtin.learners import estimates
from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.linear import MAX_ITER, TOL, C, train_linear
from voteql.builtin.learners.ridge import fit_least_squares
from voteql.builtin.learners.shortcuts import with_shortcut
from voteql.plugin import (
    Array,
    Needs,
    Training,
    check_cancelled,
    estimator_learner,
    note,
    options,
    row_weights,
)

_LOGISTIC_OPTIONS = ("C", "max_iter", "tol", "class_weight")
_CELLS_PER_BLOCK = 2**16  # a block is still in cache when the gradient reads it again


def _fit(training: Training, **given: Any) -> Layers:
    return _fit_logistic(training, **given) if training.labels else fit_least_squares(training)


def _fit_logistic(
    training: Training, C: float, max_iter: int, tol: float, class_weight: Any
) -> Layers:
    from scipy.optimize import minimize

    X, y, classes = training.X, training.y, len(training.labels)
    weights = row_weights(training, class_weight)
    weights = np.ones(len(y)) if weights is None else weights
    total, outputs = weights.sum(), classes if classes > 2 else 1
    block_loss = _multinomial if classes > 2 else _binomial
    step = max(256, _CELLS_PER_BLOCK // max(X.shape[1], outputs))

    def objective(flat: Array) -> tuple[float, Array]:
        check_cancelled()
        parameters = flat.reshape(-1, outputs)
        slopes, intercepts = parameters[:-1], parameters[-1:]
        loss, gradient = float(np.vdot(slopes, slopes)) / (2 * C), parameters / C
        gradient[-1] = 0
        for start in range(0, len(y), step):
            block = slice(start, start + step)
            sums = slopes.T @ X[block].T
            sums += intercepts.T
            losses, errors = block_loss(sums, y[block])
            errors *= weights[block]
            loss += float(losses @ weights[block])
            gradient[:-1] += (errors @ X[block]).T
            gradient[-1] += errors.sum(axis=1)
        return loss / total, gradient.ravel() / total

    settings = {"maxiter": max_iter, "maxls": 50, "gtol": tol, "ftol": 64 * np.finfo(float).eps}
    start = np.zeros((X.shape[1] + 1) * outputs)
    found = minimize(objective, start, method="L-BFGS-B", jac=True, options=settings)
    if found.nit >= max_iter:
        note("not converged", "stopped short of the optimum: raise `max_iter`")
    parameters = found.x.reshape(-1, outputs)
    return Layers.linear(parameters[:-1].T, parameters[-1], "probabilities")


def _binomial(sums: Array, y: Array) -> tuple[Array, Array]:
    """Each row's loss, and its slope in each of the (outputs, rows) of sums."""
    odds = np.exp(-abs(sums))  # of the less likely class
    losses = np.log1p(odds) + np.maximum(sums, 0) - y * sums
    return losses[0], 0.5 + np.copysign(1 / (1 + odds) - 0.5, sums) - y


def _multinomial(sums: Array, y: Array) -> tuple[Array, Array]:
    truth = y, np.arange(len(y))
    sums -= sums.max(axis=0)
    errors = np.exp(sums)
    totals = errors.sum(axis=0)
    errors /= totals
    errors[truth] -= 1
    return np.log(totals) - sums[truth], errors


LR = with_shortcut(
    estimator_learner(
        "lr",
        "logistic regression, or least squares",
        classifier="sklearn.linear_model:LogisticRegression",
        regressor="sklearn.linear_model:LinearRegression",
        options=(C, MAX_ITER, TOL, options.CLASS_WEIGHT),
        only_for=dict.fromkeys(_LOGISTIC_OPTIONS, "classification"),
        train=partial(train_linear, "probabilities"),
        gives="probabilities",
        takes_weights=True,
        prefers_logits=True,
        estimate=estimates.linear,
        needs=Needs(scaled=True),
    ),
    _fit,
    _LOGISTIC_OPTIONS,
    modules=("scipy.optimize",),
)
