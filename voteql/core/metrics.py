"""The metrics, over the rows that a model answered. They equal scikit-learn's."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array, Task

_SMALLEST_PROBABILITY = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Truth:
    """The right answers. `y` goes past `n_classes` for labels that training never saw."""

    y: Array
    weights: Array | None
    n_classes: int  # 0 in regression
    positive: int | None  # None averages over the classes

    def take(self, rows: Array | slice) -> Truth:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y=self.y[rows], weights=weights)

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def mean(self, by_row: Array) -> float:
        if self.weights is None:
            return float(by_row.sum() / len(by_row))
        return float((by_row * self.weights).sum() / self.weights.sum())


@dataclass(frozen=True)
class Metric:
    """A function of the right answers and a model's output. Nothing else is asked of a metric."""

    name: str
    compute: Callable[[Truth, Array], float]  # from what it needs; NaN where undefined
    needs: Literal["labels", "scores", "probabilities", "values"]
    higher_is_better: bool = True
    about_positive: bool = False

    @property
    def task(self) -> Task:
        return "regression" if self.needs == "values" else "classification"

    @property
    def reads_scores(self) -> bool:
        return self.needs in ("scores", "probabilities")

    def can_judge(self, gives: str) -> bool:
        if self.needs == "scores":
            return gives in ("margins", "shares", "probabilities")
        return self.needs != "probabilities" or gives == "probabilities"

    def read(self, decision: Decision) -> Array | None:
        return decision.scores if self.reads_scores else decision.prediction


def measure(name: str, truth: Truth, decision: Decision, gives: str) -> float | None:
    """None when the model cannot give the metric, or it is undefined on these rows."""
    metric = METRICS[name]
    output = metric.read(decision)
    if output is None or not metric.can_judge(gives):
        return None
    if decision.rejected.any():
        answered = np.flatnonzero(~decision.rejected)
        truth, output = truth.take(answered), output.take(answered, axis=0)
    value = metric.compute(truth, output) if len(output) else math.nan
    return value if math.isfinite(value) else None


def hits(truth: Truth, labels: Array) -> Array:
    right: Array = labels == truth.y
    return right


def squared_errors(truth: Truth, values: Array) -> Array:
    errors: Array = np.square(values - truth.y)
    return errors


def _probability_of_truth(truth: Truth, probabilities: Array) -> Array:
    known = truth.y < probabilities.shape[1]
    given: Array = probabilities[np.arange(len(known)), truth.y * known] * known
    return given.astype(float, copy=False)


def _accuracy(truth: Truth, labels: Array) -> float:
    return truth.mean(hits(truth, labels))


def _log_loss(truth: Truth, probabilities: Array) -> float:
    given = _probability_of_truth(truth, probabilities)
    return truth.mean(-np.log(np.minimum(np.maximum(given, _SMALLEST_PROBABILITY), 1)))


def _brier(truth: Truth, probabilities: Array) -> float:
    squares = np.einsum("ij,ij->i", probabilities, probabilities, dtype=float)
    loss = truth.mean(np.maximum(squares - 2 * _probability_of_truth(truth, probabilities) + 1, 0))
    return loss / 2 if truth.n_classes == 2 else loss


def _mae(truth: Truth, values: Array) -> float:
    return truth.mean(np.abs(values - truth.y))


def _rmse(truth: Truth, values: Array) -> float:
    return math.sqrt(truth.mean(squared_errors(truth, values)))


def _r2(truth: Truth, values: Array) -> float:
    variance = truth.mean(np.square(truth.y - truth.mean(truth.y)))
    if not variance or truth.y.min() == truth.y.max():
        return math.nan
    return 1 - truth.mean(squared_errors(truth, values)) / variance


def _class_totals(truth: Truth, labels: Array) -> tuple[Array, Array, Array]:
    """The weight of each class's right, actual and predicted rows."""
    size = max(truth.n_classes, int(truth.y.max()) + 1, int(labels.max()) + 1)
    right = hits(truth, labels)
    return (
        np.bincount(truth.y, right if truth.weights is None else right * truth.weights, size),
        np.bincount(truth.y, truth.weights, size),
        np.bincount(labels, truth.weights, size),
    )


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


def _f1(truth: Truth, labels: Array) -> float:
    right, actual, predicted = _class_totals(truth, labels)
    either = actual + predicted
    return _ratio(2 * right, either, either > 0, truth.positive)


def _mcc(truth: Truth, labels: Array) -> float:
    totals = _class_totals(truth, labels)
    right, actual, predicted = (each / totals[1].sum() for each in totals)
    if min(np.count_nonzero(actual), np.count_nonzero(predicted)) < 2:
        return 0.0
    spread = (1 - (actual * actual).sum()) * (1 - (predicted * predicted).sum())
    return float(right.sum() - (actual * predicted).sum()) / math.sqrt(spread) if spread > 0 else 0


def _roc_auc(truth: Truth, scores: Array) -> float:
    areas = []
    for positives, negatives in _rankings(truth, scores):
        outranked = positives.cumsum() - positives / 2  # a tie counts for half
        areas.append((outranked / positives.sum() * negatives).sum() / negatives.sum())
    return float(np.mean(areas)) if areas else math.nan


def _average_precision(truth: Truth, scores: Array) -> float:
    areas = []
    for positives, negatives in _rankings(truth, scores):
        precisions = positives.cumsum() / (positives + negatives).cumsum()
        areas.append((precisions * positives).sum() / positives.sum())
    return float(np.mean(areas)) if areas else math.nan


def _rankings(truth: Truth, scores: Array) -> Iterator[tuple[Array, Array]]:
    """For each class that counts: its weight, and the others', at each score from the highest."""
    counts = np.bincount(truth.y, minlength=truth.n_classes)
    for label in range(truth.n_classes) if truth.positive is None else [truth.positive]:
        if not 0 < counts[label] < len(truth.y):
            continue
        order = np.argsort(scores[:, label])[::-1]
        ranked = scores[order, label]
        starts = np.flatnonzero(np.concatenate(([True], ranked[1:] != ranked[:-1])))
        weights = truth.row_weights[order]
        positives = weights * (truth.y[order] == label)
        yield np.add.reduceat(positives, starts), np.add.reduceat(weights - positives, starts)


METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        Metric("accuracy", _accuracy, "labels"),
        Metric("balanced_accuracy", _balanced_accuracy, "labels"),
        Metric("f1", _f1, "labels", about_positive=True),
        Metric("precision", _precision, "labels", about_positive=True),
        Metric("recall", _recall, "labels", about_positive=True),
        Metric("mcc", _mcc, "labels"),
        Metric("roc_auc", _roc_auc, "scores", about_positive=True),
        Metric("average_precision", _average_precision, "scores", about_positive=True),
        Metric("log_loss", _log_loss, "probabilities", higher_is_better=False),
        Metric("brier", _brier, "probabilities", higher_is_better=False),
        Metric("rmse", _rmse, "values", higher_is_better=False),
        Metric("mae", _mae, "values", higher_is_better=False),
        Metric("r2", _r2, "values"),
    )
}
ALWAYS_GIVEN = {"classification": "accuracy", "regression": "rmse"}  # by any model, on any rows
# To rank by where one class dominates, the most telling first. Any model gives the last.
FOR_RARE_CLASSES = ("roc_auc", "log_loss", "balanced_accuracy")
