"""`linear_svm`: a linear support vector machine.

A classifier minimises the squared hinge loss by liblinear's trust-region Newton method. As there,
the intercept is penalised like any other coefficient. scikit-learn fits a regressor.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from voteql.builtin.learners.layers import Layers
from voteql.builtin.learners.linear import MAX_ITER, TOL, C, train_linear
from voteql.builtin.learners.shortcuts import with_shortcut
from voteql.plugin import (
    Array,
    Needs,
    Training,
    check_cancelled,
    estimator_learner,
    options,
    parallel_map,
)

_COLUMNS_WORTH_A_MATRIX = 300


def _fit_classifier(training: Training, C: float, max_iter: int, tol: float) -> Layers:
    y, classes = training.y, len(training.labels)
    X = np.column_stack([training.X, np.ones(len(y))])
    costs = C * (np.ones(len(y)) if training.weights is None else training.weights)

    def against_rest(label: int) -> Array:
        members = int(np.count_nonzero(y == label))
        rarer_share = max(1, min(members, len(y) - members)) / len(y)
        return _minimise(X, np.where(y == label, 1.0, -1.0), costs, max_iter, tol * rarer_share)

    parameters = np.array(parallel_map(against_rest, range(classes) if classes > 2 else [1]))
    return Layers.linear(parameters[:, :-1], parameters[:, -1], "margins")


def _minimise(X: Array, signs: Array, costs: Array, most_steps: int, tolerance: float) -> Array:
    def loss_at(parameters: Array) -> tuple[float, Array]:
        shortfalls = np.maximum(1 - signs * (X @ parameters), 0)
        return parameters @ parameters / 2 + costs @ shortfalls**2, shortfalls

    parameters = np.zeros(X.shape[1])
    loss, shortfalls = loss_at(parameters)
    gradient = -2 * (costs * signs) @ X
    radius = _length(gradient)
    goal, steps = tolerance * radius, 0
    curvature = _curvature(X, costs, shortfalls)
    while steps < most_steps and _length(gradient) > goal:
        check_cancelled()
        step, residual = _step_within(radius, gradient, curvature)
        new_loss, shortfalls = loss_at(parameters + step)
        slope = gradient @ step
        gain, promised = loss - new_loss, (step @ residual - slope) / 2
        if not steps:
            radius = min(radius, _length(step))
        radius = _next_radius(radius, _length(step), slope, gain, promised)
        if gain > 1e-4 * promised:
            parameters, loss, steps = parameters + step, new_loss, steps + 1
            gradient = parameters - 2 * (costs * signs * shortfalls) @ X
            curvature = _curvature(X, costs, shortfalls)
        if not max(abs(gain), promised) > 1e-12 * loss:  # all that is left is rounding
            break
    return parameters


def _curvature(X: Array, costs: Array, shortfalls: Array) -> Callable[[Array], Array]:
    """The Hessian times a direction. Only rows inside the margin bend the loss."""
    inside = np.flatnonzero(shortfalls)
    rows, bends = X.take(inside, axis=0), 2 * costs[inside]
    if X.shape[1] > min(len(rows), _COLUMNS_WORTH_A_MATRIX):
        return lambda direction: direction + (bends * (rows @ direction)) @ rows
    rows *= np.sqrt(bends)[:, None]
    hessian: Array = rows.T @ rows + np.eye(X.shape[1])
    return hessian.dot


def _step_within(
    radius: float, gradient: Array, curvature: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """A rough Newton step by conjugate gradients, cut short at `radius`, and its residual."""
    step, residual, direction = np.zeros(len(gradient)), -gradient, -gradient
    size = residual.dot(residual)
    goal = size / 100
    while size > goal:
        bent = curvature(direction)
        length = size / direction.dot(bent)
        further = step + length * direction
        if _length(further) > radius:
            along, room = step @ direction, radius**2 - step @ step
            length = room / (along + np.sqrt(along**2 + room * (direction @ direction)))
            return step + length * direction, residual - length * bent
        step, residual = further, residual - length * bent
        size, last_size = residual.dot(residual), size
        direction = residual + size / last_size * direction
    return step, residual


def _next_radius(radius: float, length: float, slope: float, gain: float, promised: float) -> float:
    """Towards the lowest point of a parabola along the step, if the step kept its promise."""
    bend = -gain - slope
    wanted = length * (max(0.25, -slope / bend / 2) if bend > 0 else 4)
    if gain < 1e-4 * promised:
        return min(wanted, radius / 2)
    if gain < 0.25 * promised:
        return max(radius / 4, min(wanted, radius / 2))
    return max(radius / 4 if gain < 0.75 * promised else radius, min(wanted, 4 * radius))


def _length(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))


LINEAR_SVM = with_shortcut(
    estimator_learner(
        "linear_svm",
        "a linear support vector machine, quick on many rows",
        classifier="sklearn.svm:LinearSVC",
        regressor="sklearn.svm:LinearSVR",
        options=(C, MAX_ITER, TOL, options.CLASS_WEIGHT),
        only_for={"class_weight": "classification"},
        train=partial(train_linear, "margins"),
        gives="margins",
        takes_weights=True,
        needs=Needs(scaled=True, scaled_target=True),
    ),
    _fit_classifier,
    ("C", "max_iter", "tol"),
    suits=lambda task, given: task == "classification",
)
