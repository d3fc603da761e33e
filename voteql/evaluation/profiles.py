"""Where one model is right and wrong: by class, by confidence, by value and by branch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from voteql.core.decision import Decision
from voteql.core.truth import Truth
from voteql.core.votes import Array
from voteql.evaluation.curves import ClassCurves, ThresholdCurve, class_curves, threshold_curve
from voteql.evaluation.evidence import Evidence
from voteql.evaluation.record import Outcome

_CALIBRATION_BINS = 10
_COVERAGE_POINTS = 50
_SCATTER_POINTS = 500


@dataclass(frozen=True)
class Confusion:
    actual: tuple[str, ...]
    predicted: tuple[str, ...]
    counts: Array  # (actual, predicted)
    rejected: Array  # for each actual label


@dataclass(frozen=True)
class Calibration:
    label: str | None  # whose probability it is; None for whichever class was predicted
    predicted: Array
    observed: Array
    rows: Array


@dataclass(frozen=True)
class ErrorCoverage:
    """The error if only the rows with at least each confidence were answered."""

    confidence: Array
    coverage: Array
    error: Array


@dataclass(frozen=True)
class Scatter:
    actual: Array
    predicted: Array
    lower: Array | None
    upper: Array | None


@dataclass(frozen=True)
class Profile:
    confusion: Confusion | None = None
    calibration: Calibration | None = None
    error_coverage: ErrorCoverage | None = None
    predicted_actual: Scatter | None = None
    class_curves: Sequence[ClassCurves] = ()
    threshold_curve: ThresholdCurve | None = None


@dataclass(frozen=True)
class BranchScores:
    condition: str
    rows: int
    metrics: Mapping[str, float | None]


def profile(evidence: Evidence, outcome: Outcome) -> Profile:
    if not evidence.labelled:
        return Profile()
    whole = evidence.decision(outcome)
    answered = np.flatnonzero(~whole.rejected)
    if not evidence.classifies:
        random = np.random.default_rng(abs(evidence.evaluation.seed))
        shown = np.sort(random.permutation(answered)[:_SCATTER_POINTS])
        some = whole.take(shown)
        scatter = Scatter(evidence.truth.y[shown], some.prediction, some.lower, some.upper)
        return Profile(predicted_actual=scatter)
    confusion = _confusion(evidence, outcome)
    if whole.scores is None or not len(answered):
        return Profile(confusion)
    rows = answered if whole.rejected.any() else slice(None)  # a slice copies nothing
    truth, decision, scores = evidence.truth.take(answered), whole.take(rows), whole.scores[rows]
    confidence = np.asarray(decision.confidence)
    return Profile(
        confusion,
        _calibration(evidence, truth, decision, confidence)
        if outcome.gives == "probabilities"
        else None,
        _error_coverage(truth, decision, confidence, len(evidence.rows)),
        class_curves=class_curves(evidence, truth, scores),
        threshold_curve=None
        if outcome.gives == "margins"
        else threshold_curve(evidence, truth, scores),
    )


def branches(evidence: Evidence, outcome: Outcome) -> list[BranchScores]:
    if outcome.branch_taken is None:
        return []
    decision, taken = evidence.decision(outcome), outcome.branch_taken[evidence.rows]
    found = []
    for branch, condition in enumerate(outcome.branches):
        rows = np.flatnonzero(taken == branch)
        metrics = {
            name: evidence.metrics[name].measure(
                evidence.truth.take(rows), decision.take(rows), outcome.gives
            )
            for name in evidence.evaluation.metrics
        }
        found.append(BranchScores(condition, len(rows), metrics))
    return found


def _confusion(evidence: Evidence, outcome: Outcome) -> Confusion:
    shape = len(evidence.labels), evidence.n_classes + 1
    cells = np.ravel_multi_index((evidence.truth.y, evidence.answers([outcome])[0]), shape)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    classes = evidence.evaluation.schema.classes
    return Confusion(evidence.labels, classes, counts[:, :-1], counts[:, -1])


def _calibration(
    evidence: Evidence, truth: Truth, decision: Decision, confidence: Array
) -> Calibration:
    label, predicted, happened = None, confidence, decision.prediction == truth.y
    if truth.positive is not None and decision.scores is not None:
        label = evidence.labels[truth.positive]
        predicted, happened = decision.scores[:, truth.positive], truth.y == truth.positive
    bins = np.clip((predicted * _CALIBRATION_BINS).astype(int), 0, _CALIBRATION_BINS - 1)
    weights, rows = truth.row_weights, np.bincount(bins)
    total, said, seen = (
        np.bincount(bins, weights * values)[rows > 0] for values in (1, predicted, happened)
    )
    return Calibration(label, said / total, seen / total, rows[rows > 0])


def _error_coverage(
    truth: Truth, decision: Decision, confidence: Array, all_rows: int
) -> ErrorCoverage:
    order = np.argsort(-confidence)
    ranked, weights = confidence[order], truth.row_weights[order]
    wrong = (decision.prediction != truth.y)[order]
    cuts = np.linspace(0, len(ranked) - 1, _COVERAGE_POINTS + 1).astype(int)[1:]
    # No threshold can part rows of equal confidence.
    kept = np.searchsorted(-ranked, -ranked[cuts], side="right")
    kept = kept[np.diff(kept, prepend=0) > 0]
    errors = (wrong * weights).cumsum() / weights.cumsum()
    return ErrorCoverage(ranked[kept - 1], kept / all_rows, errors[kept - 1])
