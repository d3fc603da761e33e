"""Metrics of the class that a model answers."""

import math
from functools import partial

import numpy as np

from voteql.plugin import Array, Metric, Truth


def _accuracy(truth: Truth, labels: Array) -> float:
    return truth.mean(labels == truth.y)


def _cost(truth: Truth, labels: Array) -> float:
    assert truth.costs is not None
    # A class that training never saw costs what any other does that `costs` leaves out.
    costs = np.vstack([truth.costs, np.ones(truth.n_classes)])
    return truth.mean(costs[np.minimum(truth.y, truth.n_classes), labels])


def _class_totals(truth: Truth, labels: Array) -> tuple[Array, Array, Array]:
    """The weight of each class's right, actual and predicted rows."""
    size = max(truth.n_classes, int(truth.y.max()) + 1, int(labels.max()) + 1)
    right = labels == truth.y
    return (
        np.bincount(truth.y, right if truth.weights is None else right * truth.weights, size),
        np.bincount(truth.y, truth.weights, size),
        np.bincount(labels, truth.weights, size),
    )


def _class_shares(truth: Truth, labels: Array) -> tuple[Array, Array, Array]:
    right, actual, predicted = _class_totals(truth, labels)
    total = actual.sum()
    return right / total, actual / total, predicted / total


def _ratio(part: Array, whole: Array, counts: Array, positive: int | None) -> float:
    """For the positive class, or averaged over those that `counts` marks. 0 of 0 is 0."""
    ratios = part / np.where(whole > 0, whole, 1)
    if positive is None:
        return float(ratios[counts].sum() / np.count_nonzero(counts))
    return float(ratios[positive]) if counts[positive] else math.nan


def _balanced_accuracy(truth: Truth, labels: Array) -> float:
    right, actual, _ = _class_totals(truth, labels)
    return _ratio(right, actual, actual > 0, None)


def _precision(truth: Truth, labels: Array) -> float:
    right, actual, predicted = _class_totals(truth, labels)
    return _ratio(right, predicted, actual + predicted > 0, truth.positive)


def _recall(truth: Truth, labels: Array) -> float:
    right, actual, predicted = _class_totals(truth, labels)
    present = actual + predicted if truth.positive is None else actual
    return _ratio(right, actual, present > 0, truth.positive)


def _f_score(beta: float, truth: Truth, labels: Array) -> float:
    right, actual, predicted = _class_totals(truth, labels)
    either = beta**2 * actual + predicted
    return _ratio((1 + beta**2) * right, either, either > 0, truth.positive)


def _mcc(truth: Truth, labels: Array) -> float:
    right, actual, predicted = _class_shares(truth, labels)
    if min(np.count_nonzero(actual), np.count_nonzero(predicted)) < 2:
        return 0.0
    spread = (1 - (actual * actual).sum()) * (1 - (predicted * predicted).sum())
    return float(right.sum() - (actual * predicted).sum()) / math.sqrt(spread) if spread > 0 else 0


def _kappa(truth: Truth, labels: Array) -> float:
    right, actual, predicted = _class_shares(truth, labels)
    by_chance = float((actual * predicted).sum())
    return (float(right.sum()) - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan


def _quadratic_kappa(truth: Truth, labels: Array) -> float:
    _, actual, predicted = _class_shares(truth, labels)
    rank = np.cumsum(actual + predicted > 0, dtype=float)  # among the classes in these rows
    by_chance = float(actual @ np.square(rank[:, None] - rank) @ predicted)
    observed = truth.mean(np.square(rank[truth.y] - rank[labels]))
    return 1 - observed / by_chance if by_chance else math.nan


_metric = partial(Metric, reads="labels", higher_is_better=True, bounds=(0, 1), takes_weights=True)
_correlation = partial(_metric, bounds=(-1, 1))
_of_positive = partial(_metric, uses_positive=True)

METRICS = (
    _metric(name="accuracy", summary="the share of right answers", compute=_accuracy),
    _metric(
        name="balanced_accuracy",
        summary="the mean of each class's recall",
        compute=_balanced_accuracy,
    ),
    _of_positive(
        name="f1",
        summary="the harmonic mean of precision and recall",
        compute=partial(_f_score, 1),
    ),
    _of_positive(
        name="f2", summary="as f1, but recall matters twice as much", compute=partial(_f_score, 2)
    ),
    _of_positive(
        name="precision", summary="the share of positive answers that are right", compute=_precision
    ),
    _of_positive(
        name="recall", summary="the share of positive rows that are found", compute=_recall
    ),
    _correlation(name="mcc", summary="Matthews correlation coefficient", compute=_mcc),
    _correlation(name="kappa", summary="Cohen's kappa: agreement beyond chance", compute=_kappa),
    _correlation(
        name="quadratic_kappa",
        summary="weighted kappa for ordered classes, where a far miss counts most",
        compute=_quadratic_kappa,
    ),
    _metric(
        name="cost",
        summary="the mean cost of a row, under the setting `costs`",
        compute=_cost,
        higher_is_better=False,
        bounds=(-math.inf, math.inf),  # a right answer may bring a gain
        uses_costs=True,
    ),
)
