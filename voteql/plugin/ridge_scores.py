"""A few columns that sum up what a wide matrix says about the target."""

from typing import Any

import numpy as np

from voteql.core.votes import Array
from voteql.plugin.training import Training
from voteql.threads import check_cancelled, parallel_map

_MOST_CLASS_SCORES = 100
_TOLERANCE = 0.01  # the scores are only features, and tighter ones predict no better
_MOST_ITERATIONS = 100


def ridge_scores(training: Training, X: Any, alpha: float) -> tuple[Array, Array]:
    """(columns, outputs) of slopes, and the training rows' scores, cross-fitted.

    `X` is dense or sparse, with a row for each training row. A new row's scores are its product
    with the slopes. There is one output, or one for each of the commonest of several classes.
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

    It solves the dual problem for all the outputs together, so that a pass over `X` serves them
    all; scikit-learn's `Ridge` takes them one by one.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    shares = (weights / weights.sum()).astype(np.float32)
    roots = np.sqrt(weights / weights.mean()).astype(np.float32)[:, None]

    def centred(values: Array) -> Array:
        return np.asarray(roots * (values - shares @ values), dtype=np.float32)

    def slopes(dual: Array) -> Array:
        weighted = roots * dual.reshape(targets.shape)
        return np.asarray(X.T @ (weighted - shares[:, None] * weighted.sum(axis=0)))

    def kernel_times(dual: Array) -> Array:
        check_cancelled()
        return np.asarray(centred(X @ slopes(dual)).ravel() + alpha * dual)

    kernel = LinearOperator((targets.size, targets.size), kernel_times, dtype=np.float32)
    dual, _ = cg(kernel, centred(targets).ravel(), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
    return slopes(dual)
