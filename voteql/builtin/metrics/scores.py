"""Metrics of a model's probabilities, or of any scores that rank the rows."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from voteql.plugin import Array, Metric, Truth

_SMALLEST_PROBABILITY = float(np.finfo(float).eps)


def _probability_of_truth(truth: Truth, probabilities: Array) -> Array:
    known = truth.y < probabilities.shape[1]
    given: Array = probabilities[np.arange(len(known)), truth.y * known] * known
    return given.astype(float, copy=False)


def _log_loss(truth: Truth, probabilities: Array) -> float:
    given = _probability_of_truth(truth, probabilities)
    return truth.mean(-np.log(np.minimum(np.maximum(given, _SMALLEST_PROBABILITY), 1)))


def _brier(truth: Truth, probabilities: Array) -> float:
    squares = np.einsum("ij,ij->i", probabilities, probabilities, dtype=float)
    loss = truth.mean(np.maximum(squares - 2 * _probability_of_truth(truth, probabilities) + 1, 0))
    return loss / 2 if truth.n_classes == 2 else loss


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
    """For the positive class, or else each, unless it has none of these rows or all."""
    counts = np.bincount(truth.y, minlength=truth.n_classes)
    for label in range(truth.n_classes) if truth.positive is None else [truth.positive]:
        if 0 < counts[label] < len(truth.y):
            yield truth.by_score(label, scores[:, label])


_of_ranks = partial(
    Metric,
    reads="scores",
    higher_is_better=True,
    bounds=(0, 1),
    takes_weights=True,
    uses_positive=True,
)
_loss = partial(
    Metric, reads="probabilities", higher_is_better=False, bounds=(0, math.inf), takes_weights=True
)

METRICS = (
    _of_ranks(name="roc_auc", summary="the area under the ROC curve", compute=_roc_auc),
    _of_ranks(
        name="average_precision",
        summary="the area under the precision-recall curve",
        compute=_average_precision,
    ),
    _loss(name="log_loss", summary="the cross entropy of the probabilities", compute=_log_loss),
    _loss(name="brier", summary="the squared error of the probabilities", compute=_brier),
)
