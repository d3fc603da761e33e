"""The metrics, over the rows that a model answered. They equal scikit-learn's."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array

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
    name: str
    task: Literal["classification", "regression"]
    higher_is_better: bool
    needs: Literal["labels", "scores", "probabilities", "values"]
    about_positive: bool
    compute: Callable[[Truth, Array], float]  # from what it needs; NaN where undefined

    def can_judge(self, gives: str) -> bool:
        if self.needs == "scores":
            return gives in ("margins", "shares", "probabilities")
        return self.needs != "probabilities" or gives == "probabilities"

    def read(self, decision: Decision) -> Array | None:
        return decision.prediction if self.needs in ("labels", "values") else decision.scores


def measure(name: str, truth: Truth, decision: Decision, gives: str) -> float | None:
    """None when the model cannot give the metric, or it is undefined on these rows."""
    metric = METRICS[name]
    output = metric.read(decision)
    if output is None or not metric.can_judge(gives):
        return None
    if decision.rejected.any():
        answered = ~decision.rejected
        truth, output = truth.take(answered), output[answered]
    value = metric.compute(truth, output) if len(output) else math.nan
    return value if math.isfinite(value) else None


def hits(truth: Truth, labels: Array) -> Array:
    right: Array = labels == truth.y
    return right


def log_losses(truth: Truth, probabilities: Array) -> Array:
    given = _probability_of_truth(truth, probabilities)
    losses: Array = -np.log(np.minimum(np.maximum(given, _SMALLEST_PROBABILITY), 1))
    return losses


def brier_losses(truth: Truth, probabilities: Array) -> Array:
    squares = np.einsum("ij,ij->i", probabilities, probabilities, dtype=float)
    losses: Array = np.maximum(squares - 2 * _probability_of_truth(truth, probabilities) + 1, 0)
    return losses / 2 if truth.n_classes == 2 else losses


def absolute_errors(truth: Truth, values: Array) -> Array:
    errors: Array = np.abs(values - truth.y)
    return errors


def squared_errors(truth: Truth, values: Array) -> Array:
    errors: Array = np.square(values - truth.y)
    return errors


def _probability_of_truth(truth: Truth, probabilities: Array) -> Array:
    known = truth.y < probabilities.shape[1]
    given: Array = probabilities[np.arange(len(known)), truth.y * known] * known
    return given.astype(float, copy=False)


def _row_mean(by_row: Callable[[Truth, Array], Array], truth: Truth, output: Array) -> float:
    return truth.mean(by_row(truth, output))


def _rmse(truth: Truth, values: Array) -> float:
    return math.sqrt(truth.mean(squared_errors(truth, values)))


def _r2(truth: Truth, values: Array) -> float:
    variance = truth.mean(np.square(truth.y - truth.mean(truth.y)))
    if not variance or truth.y.min() == truth.y.max():
        return math.nan
    return 1 - truth.mean(squared_errors(truth, values)) / variance


def class_totals(truth: Truth, labels: Array) -> Array:
    """(3, classes): the weight of each class's right, actual and predicted rows."""
    size = max(truth.n_classes, int(truth.y.max()) + 1, int(labels.max()) + 1)
    right = hits(truth, labels)
    totals = np.empty((3, size))
    totals[0] = np.bincount(
        truth.y, right if truth.weights is None else right * truth.weights, size
    )
    totals[1] = np.bincount(truth.y, truth.weights, size)
    totals[2] = np.bincount(labels, truth.weights, size)
    return totals


def _ratio(part: Array, whole: Array, counts: Array, positive: int | None) -> float:
    """For the positive class, or averaged over those that `counts` marks. 0 of 0 is 0."""
    ratios = part / np.where(whole > 0, whole, 1)
    if positive is None:
        return float(ratios[counts].sum() / np.count_nonzero(counts))
    return float(ratios[positive]) if counts[positive] else math.nan


def _balanced_accuracy(totals: Array, positive: int | None) -> float:
    return _ratio(totals[0], totals[1], totals[1] > 0, None)


def _precision(totals: Array, positive: int | None) -> float:
    return _ratio(totals[0], totals[2], totals[1] + totals[2] > 0, positive)


def _recall(totals: Array, positive: int | None) -> float:
    present = totals[1] + totals[2] if positive is None else totals[1]
    return _ratio(totals[0], totals[1], present > 0, positive)


def _f1(totals: Array, positive: int | None) -> float:
    either = totals[1] + totals[2]
    return _ratio(2 * totals[0], either, either > 0, positive)


def _mcc(totals: Array, positive: int | None) -> float:
    right, actual, predicted = totals / totals[1].sum()
    if min(np.count_nonzero(actual), np.count_nonzero(predicted)) < 2:
        return 0.0
    spread = (1 - (actual * actual).sum()) * (1 - (predicted * predicted).sum())
    return float(right.sum() - (actual * predicted).sum()) / math.sqrt(spread) if spread > 0 else 0


def _of_totals(score: Callable[[Array, int | None], float], truth: Truth, labels: Array) -> float:
    return score(class_totals(truth, labels), truth.positive)


@dataclass(frozen=True)
class Ranking:
    """One class against the rest, with a level for each distinct score, from the highest down."""

    order: Array  # of the rows
    starts: Array  # where each level begins in `order`
    positives: Array  # the weight at each level
    negatives: Array

    @staticmethod
    def of(truth: Truth, scores: Array, label: int) -> Ranking:
        order = np.argsort(scores[:, label])[::-1]
        ranked = scores[order, label]
        starts = np.flatnonzero(np.concatenate(([True], ranked[1:] != ranked[:-1])))
        weights = truth.row_weights[order]
        positives = weights * (truth.y[order] == label)
        by_level = (np.add.reduceat(each, starts) for each in (positives, weights - positives))
        return Ranking(order, starts, *by_level)

    def outranked(self) -> Array:
        """For each level, the share of positives above it, counting half of those level with it."""
        share: Array = (self.positives.cumsum() - self.positives / 2) / self.positives.sum()
        return share

    def precisions(self) -> Array:
        precisions: Array = self.positives.cumsum() / (self.positives + self.negatives).cumsum()
        return precisions

    def roc_auc(self) -> float:
        return float((self.outranked() * self.negatives).sum() / self.negatives.sum())

    def average_precision(self) -> float:
        return float((self.precisions() * self.positives).sum() / self.positives.sum())


def ranked_classes(truth: Truth) -> list[int]:
    """The classes that a ranking metric averages over: those with rows both in and out."""
    counts = np.bincount(truth.y, minlength=truth.n_classes)
    wanted = range(truth.n_classes) if truth.positive is None else [truth.positive]
    return [label for label in wanted if 0 < counts[label] < len(truth.y)]


def _of_rankings(score: Callable[[Ranking], float], truth: Truth, scores: Array) -> float:
    values = [score(Ranking.of(truth, scores, label)) for label in ranked_classes(truth)]
    return sum(values) / len(values) if values else math.nan


ROW_MEANS = {
    "accuracy": hits,
    "log_loss": log_losses,
    "brier": brier_losses,
    "mae": absolute_errors,
}
OF_TOTALS = {
    "balanced_accuracy": _balanced_accuracy,
    "f1": _f1,
    "precision": _precision,
    "recall": _recall,
    "mcc": _mcc,
}
_OF_RANKINGS = {"roc_auc": Ranking.roc_auc, "average_precision": Ranking.average_precision}
_COMPUTE: dict[str, Callable[[Truth, Array], float]] = {
    **{name: partial(_row_mean, by_row) for name, by_row in ROW_MEANS.items()},
    **{name: partial(_of_totals, score) for name, score in OF_TOTALS.items()},
    **{name: partial(_of_rankings, score) for name, score in _OF_RANKINGS.items()},
    "rmse": _rmse,
    "r2": _r2,
}


def _metric(
    name: str,
    needs: Literal["labels", "scores", "probabilities", "values"],
    loss: bool = False,
    about_positive: bool = False,
) -> Metric:
    if needs == "values":
        return Metric(name, "regression", not loss, needs, about_positive, _COMPUTE[name])
    return Metric(name, "classification", not loss, needs, about_positive, _COMPUTE[name])


METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        _metric("accuracy", "labels"),
        _metric("balanced_accuracy", "labels"),
        _metric("f1", "labels", about_positive=True),
        _metric("precision", "labels", about_positive=True),
        _metric("recall", "labels", about_positive=True),
        _metric("mcc", "labels"),
        _metric("roc_auc", "scores", about_positive=True),
        _metric("average_precision", "scores", about_positive=True),
        _metric("log_loss", "probabilities", loss=True),
        _metric("brier", "probabilities", loss=True),
        _metric("rmse", "values", loss=True),
        _metric("mae", "values", loss=True),
        _metric("r2", "values"),
    )
}
