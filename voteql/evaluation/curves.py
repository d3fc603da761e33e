"""How a model's answers trade one kind of mistake for another as the threshold moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from voteql.core.truth import Truth
from voteql.core.votes import Array
from voteql.evaluation.evidence import Evidence

_POINTS = 100
_MOST_CLASSES = 8


@dataclass(frozen=True)
class ClassCurves:
    """The ROC and precision-recall curves of one class against the rest."""

    label: str
    share: float  # of the rows, which is the precision of a guess
    recall: Array
    false_positive_rate: Array
    precision: Array


@dataclass(frozen=True)
class ThresholdCurve:
    metric: str
    label: str  # the class that is answered from each threshold up
    thresholds: Array
    scores: Array
    best: float  # the threshold that scores best on these rows


def class_curves(evidence: Evidence, truth: Truth, scores: Array) -> list[ClassCurves]:
    """For the positive class; or else for each, if they are few."""
    labels = range(truth.n_classes) if truth.positive is None else [truth.positive]
    found = []
    for label in labels if len(labels) <= _MOST_CLASSES else ():
        right, wrong = (each.cumsum() for each in truth.by_score(label, scores[:, label]))
        if not (right[-1] and wrong[-1]):
            continue
        recall, false_rate = right / right[-1], wrong / wrong[-1]
        # Evenly along the ROC curve, which keeps its steep start in detail.
        kept = np.unique(np.searchsorted(recall + false_rate, np.linspace(0, 2, _POINTS)))
        precision = right / (right + wrong)
        points = recall[kept], false_rate[kept], precision[kept]
        found.append(ClassCurves(evidence.labels[label], float(precision[-1]), *points))
    return found


def threshold_curve(
    evidence: Evidence, truth: Truth, probabilities: Array
) -> ThresholdCurve | None:
    """By the cost, or else the spec's first metric of labels but accuracy, or else F1."""
    if truth.positive is None:
        return None
    named = (it for it in evidence.evaluation.metrics if evidence.metrics[it].reads == "labels")
    name = "cost" if truth.costs else next((it for it in named if it != "accuracy"), "f1")
    metric, thresholds = evidence.metrics[name], np.arange(_POINTS + 1) / _POINTS
    scores = metric.by_threshold(truth, probabilities, thresholds)
    if np.isnan(scores).all():
        return None
    best = float(thresholds[np.nanargmax(metric.direction * scores)])
    return ThresholdCurve(name, evidence.labels[truth.positive], thresholds, scores, best)
