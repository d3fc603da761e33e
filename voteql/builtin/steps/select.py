"""`select`: the columns most related to the target."""

import numpy as np

from voteql.builtin.steps.cols import keeping
from voteql.builtin.steps.scale import Rescaled
from voteql.plugin import (
    Array,
    FittedStep,
    Option,
    Step,
    Training,
    mean_and_deviation,
    one_hot,
    options,
)


def _fit(training: Training, k: int | float) -> FittedStep:
    """By the share of a column's variance that the target explains, which ranks as F does."""
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    X = _standardised(training.X, weights)
    if training.labels:
        basis = one_hot(training.y, len(training.labels))
    else:
        basis = _standardised(training.y[:, None], weights)
    sizes = np.maximum(weights @ basis**2, 1e-300)
    explained = (((basis.T * weights) @ X) ** 2 / sizes[:, None]).sum(axis=0)
    explained[np.ptp(X, axis=0) == 0] = -1
    best = np.argsort(-explained, kind="stable")[: options.share_of(k, X.shape[1])]
    return keeping(training, np.sort(best))


def _standardised(X: Array, weights: Array) -> Array:
    mean, deviation = mean_and_deviation(X, weights)
    return Rescaled(mean, np.where(deviation > 0, deviation, 1)).transform(X)


SELECT = Step(
    name="select",
    summary="the columns most related to the target, by an F-test",
    options=(Option("k", options.whole() | options.PART, 10, "how many, or what share"),),
    positional="k",
    fit=_fit,
    keeps_names=True,
)
