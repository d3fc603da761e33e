"""How a model's answers trade one kind of mistake for another as the threshold moves."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from voteql.core.thresholds import best_other
from voteql.core.truth import Truth
from voteql.core.votes import Array
from voteql.evaluation.comparison import Comparer, Gain
from voteql.evaluation.evidence import Evidence
from voteql.evaluation.record import Outcome

_POINTS = 100
_MOST_CLASSES = 8
_THRESHOLDS = np.append(np.arange(10), np.arange(10, 1001, 10)) / 1000  # finer for a rare class
_TAIL = 0.025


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
    """By the spec's first metric of labels but accuracy; or else by any costs, or F1."""
    if truth.positive is None:
        return None
    named = (it for it in evidence.evaluation.metrics if evidence.metrics[it].reads == "labels")
    name = next((it for it in named if it != "accuracy"), "cost" if truth.costs else "f1")
    metric, thresholds = evidence.metrics[name], _THRESHOLDS
    scores = metric.by_threshold(truth, probabilities, thresholds)
    if np.isnan(scores).all():
        return None
    best = float(thresholds[np.nanargmax(metric.direction * scores)])
    return ThresholdCurve(name, evidence.labels[truth.positive], thresholds, scores, best)


def threshold_gain(comparer: Comparer, model: Outcome, curve: ThresholdCurve) -> Gain | None:
    """What the curve's best threshold would gain, if that is clear by the verdicts' test."""
    positive, moved = comparer.evidence.labels.index(curve.label), []
    for decision in model.decisions:
        scores = np.asarray(decision.scores)
        answers = np.where(
            scores[:, positive] >= curve.best, positive, best_other(scores, positive)
        )
        moved.append(replace(decision, prediction=answers))
    gain = comparer.gain(curve.metric, replace(model, decisions=tuple(moved), metrics={}), model)
    return gain if gain and gain.at_least(_TAIL) > 0 else None
