"""Ridge regression on a sparse matrix, for many targets at once."""

import numpy as np

from voteql.builtin.steps.words.terms import Sparse
from voteql.plugin import Array, check_cancelled

_TOLERANCE = 0.01  # the scores are only features, and tighter ones predict no better
_MOST_ITERATIONS = 100


def ridge_slopes(X: Sparse, targets: Array, weights: Array, alpha: float) -> Array:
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
