"""A few columns that sum up what a wide matrix says about the target."""

from typing import Any

import numpy as np

from voteql.core.votes import Array
from voteql.plugin.training import Training
from voteql.threads import check_cancelled, parallel_map

_MOST_CLASS_SCORES = 100
_TOLERANCE = 0.003  # the scores are only features, and tighter ones predict no better
_MOST_ITERATIONS = 100


def ridge_scores(training: Training, X: Any, alpha: float) -> tuple[Array, Array]:
    """(columns, outputs) of slopes, and the training rows' scores, cross-fitted.

    `X` is a numpy or scipy.sparse array of floats, with a row for each training row. A new row's
    scores are its product with the slopes: one, or one for each of the commonest of many classes.
    """
    targets = training.target_columns(_MOST_CLASS_SCORES).T
    if not training.labels:
        targets = (targets - targets.mean()) / (targets.std() or 1)
    weights = np.ones(len(targets)) if training.weights is None else training.weights

    def slopes(rows: Array | None) -> Array:
        if rows is None:
            return _slopes(X, targets, weights, alpha)
        return _slopes(X[rows], targets[rows], weights[rows], alpha)

    def scores(fold: tuple[Array, Array]) -> Array:
        train, test = fold
        return np.asarray(X[test] @ slopes(train))

    folds, crossed = training.splitter.folds(5), np.zeros(targets.shape)
    for (_, test), held_out in zip(folds, parallel_map(scores, folds), strict=True):
        crossed[test] = held_out
    return slopes(None), crossed


def _slopes(X: Any, targets: Array, weights: Array, alpha: float) -> Array:
    """(columns, outputs) from (rows, outputs) of targets, with an unpenalised intercept.

    It solves for all the outputs together, so that a pass over `X` serves them all;
    scikit-learn's `Ridge` takes them one by one, which is three times slower on 77 classes.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    weights = (weights / weights.mean()).astype(np.float32)
    shape, size = (X.shape[1], targets.shape[1]), X.shape[1] * targets.shape[1]

    def moments(values: Array) -> Array:
        centred = values - weights @ values / len(weights)
        return np.asarray(X.T @ (weights[:, None] * centred)).ravel()

    def gram_times(slopes: Array) -> Array:
        check_cancelled()
        return np.asarray(moments(X @ slopes.reshape(shape)) + alpha * slopes)

    # Dividing by the diagonal keeps the number of iterations from growing with the rows.
    diagonal = np.repeat((X * X).T @ weights + alpha, shape[1])
    slopes, _ = cg(
        LinearOperator((size, size), gram_times, dtype=X.dtype),
        moments(targets.astype(X.dtype)),
        rtol=_TOLERANCE,
        maxiter=_MOST_ITERATIONS,
        M=LinearOperator((size, size), lambda residual: residual / diagonal, dtype=X.dtype),
    )
    return np.asarray(slopes).reshape(shape)
