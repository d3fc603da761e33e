"""Fitting an estimator so that its own splits and early stopping cannot leak."""

from __future__ import annotations

import copy
import inspect
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from voteql.core.votes import Array
from voteql.plugin.training import Training
from voteql.threads import check_cancelled

# liblinear draws from one generator for the whole process, so overlapping fits would not repeat.
_LIBLINEAR = threading.Lock()
_LIBLINEAR_USERS = ("LinearSVC", "LinearSVR", "CalibratedClassifierCV")


def fit_estimator(estimator: Any, training: Training, *, always_split: bool = False) -> Any:
    """The fitted estimator. Where its own splits would leak, or always, it gets the splitter's."""
    parameters = estimator.get_params(deep=False)
    if always_split or training.splitter.constrained:
        if name := leaking_option(estimator):
            raise ValueError(leak_message(name))
        if "cv" in parameters:
            if not (folds := training.splitter.folds(parameters["cv"] or 5)):
                raise ValueError(f"{len(training.y)} rows cannot be split for `cv` without leaking")
            estimator.set_params(cv=folds)
        stopping = parameters.get("early_stopping")
        wanted = len(training.y) > 10_000 if stopping == "auto" else stopping
        if wanted and (share := parameters.get("validation_fraction")):
            if split := validation_split(training, share):
                return _fit_stopping_early(estimator, training, *split)
            estimator.set_params(early_stopping=False)
    shared = type(estimator).__name__ in _LIBLINEAR_USERS or parameters.get("solver") == "liblinear"
    with _LIBLINEAR if shared else nullcontext():
        X, y, weights = _rows(training)
        estimator.fit(X, y, **weights)
    return estimator


def row_weights(training: Training, class_weight: str | Mapping[str, float] | None) -> Array | None:
    """The user's weights and the `class_weight` option together."""
    weights, factors = training.weights, training.class_weights(class_weight)
    if factors is None:
        return weights
    if not factors.any():
        raise ValueError("`class_weight` is zero for every class in the training rows")
    return factors if weights is None else weights * factors


def validation_split(training: Training, size: float) -> tuple[Array, Array] | None:
    """(positions to train on, positions to watch) for early stopping; `size` is a share or a count.

    None if the rows cannot be split, or a class would be missing from those trained on.
    """
    share = size if size < 1 else size / len(training.y)
    split = training.splitter.holdout(share) if share < 1 else None
    if split is None or len(split[1]) < 2:
        return None
    lost = training.labels and len(np.unique(training.y[split[0]])) < len(np.unique(training.y))
    return None if lost else split


def _fit_stopping_early(estimator: Any, training: Training, kept: Array, watched: Array) -> Any:
    X, y, weights = _rows(training, kept)
    X_val, y_val, weights_val = _rows(training, watched)
    if fit_takes(estimator, "X_val"):
        weights |= {f"{name}_val": value for name, value in weights_val.items()}
        return estimator.set_params(early_stopping=True).fit(
            X, y, X_val=X_val, y_val=y_val, **weights
        )
    # A number would restart the stream, and shuffle every epoch alike.
    estimator.set_params(early_stopping=False, random_state=np.random.RandomState(training.seed))
    classes = {"classes": np.arange(len(training.labels))} if training.labels else {}
    best, best_score, idle = estimator, -np.inf, 0
    for _ in range(estimator.max_iter):
        check_cancelled()
        score = estimator.partial_fit(X, y, **weights, **classes).score(X_val, y_val, **weights_val)
        idle = 0 if score >= best_score + (estimator.tol or 0) else idle + 1
        if score > best_score:
            best, best_score = copy.deepcopy(estimator), score
        if idle > estimator.n_iter_no_change:
            break
    return best.set_params(random_state=training.seed)


def leaking_option(estimator: Any) -> str | None:
    """The option that makes it hold out rows of its own choosing, with no way to hand it ours."""
    parameters = estimator.get_params(deep=False)
    name = "early_stopping" if "early_stopping" in parameters else "n_iter_no_change"
    splits = parameters.get(name) and parameters.get("validation_fraction")
    steerable = fit_takes(estimator, "X_val") or hasattr(estimator, "partial_fit")
    return name if splits and not steerable else None


def leak_message(name: str) -> str:
    return f"`{name}` would hold out random rows, which leaks across groups, time or resampled rows"


def fit_takes(estimator: Any, parameter: str) -> bool:
    return parameter in inspect.signature(estimator.fit).parameters


def _rows(
    training: Training, at: Array | slice = slice(None)
) -> tuple[Array, Array, dict[str, Array]]:
    weights = {} if training.weights is None else {"sample_weight": training.weights[at].copy()}
    return read_only(training.X[at]), training.y[at].copy(), weights


def read_only(X: Array) -> Array:
    view = X.view()
    view.flags.writeable = False
    return view
