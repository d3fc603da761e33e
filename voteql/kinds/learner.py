"""Models with no members."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from voteql.core.aggregation import one_hot
from voteql.core.decision import Decision
from voteql.core.votes import Array, Gives
from voteql.data.frame import Frame


class Fitted(Protocol):
    def decide(self, frame: Frame) -> Decision: ...


@dataclass(frozen=True)
class Leaf:
    """A learner's predictor, with its answers put back into the table's classes or scale."""

    predictor: Any  # None where the training rows had one class
    gives: Gives
    n_classes: int
    classes: Array | None = None  # those that the predictor knows, if not all
    shift: float = 0.0
    scale: float = 1.0

    def decide(self, frame: Frame) -> Decision:
        if self.predictor is None:
            rows = len(frame)
            output = np.zeros(rows, int) if self.gives == "labels" else np.ones((rows, 1))
            return self._decision(output, rows)
        return self._decision(self.predictor.predict(frame.X), len(frame))

    def decide_each(self, frame: Frame, sizes: Sequence[int]) -> list[Decision]:
        if self.predictor is None:
            return [self.decide(frame)] * len(sizes)
        return [
            self._decision(it, len(frame)) for it in self.predictor.predict_each(frame.X, sizes)
        ]

    def first(self, size: int) -> Leaf:
        return (
            self if self.predictor is None else replace(self, predictor=self.predictor.first(size))
        )

    def _decision(self, output: Any, rows: int) -> Decision:
        labels, numbers = output if isinstance(output, tuple) else (None, output)
        known = self.n_classes if self.classes is None else len(self.classes)
        expected = (rows,) if self.gives in ("values", "labels") else (rows, known)
        if np.shape(numbers) != expected:
            raise ValueError(f"it gave {self.gives} of shape {np.shape(numbers)}, not {expected}")
        if not np.isfinite(numbers).all():
            raise ValueError(f"it gave {self.gives} that are not finite numbers")
        if self.gives == "values":
            return Decision.of(np.asarray(numbers, dtype=float) * self.scale + self.shift)
        scores = None if self.gives == "labels" else np.asarray(numbers, dtype=float)
        if labels is None:
            labels = numbers if scores is None else highest(scores)
        labels = np.asarray(labels, dtype=np.int32)
        if self.classes is None:
            return Decision.of(labels, scores)
        if scores is not None:
            # A class that training lacked has no probability, and the lowest margin.
            floor = scores.min(axis=1, keepdims=True) - 1 if self.gives == "margins" else 0.0
            aligned = np.zeros((rows, self.n_classes)) + floor
            aligned[:, self.classes] = scores
            scores = aligned
        return Decision.of(self.classes[labels].astype(np.int32), scores)


def highest(scores: Array) -> Array:
    two = scores.shape[1] == 2  # argmax is slow along so short an axis
    best: Array = scores[:, 1] > scores[:, 0] if two else scores.argmax(axis=1)
    return best.astype(np.int32)


def shares_of(decision: Decision, gives: Gives, n_classes: int) -> Array:
    """Scores from 0 to 1. A model without them is a lone voter, with all the weight."""
    if decision.scores is None or gives in ("labels", "margins"):
        return one_hot(decision.prediction, n_classes)
    return decision.scores


@dataclass(frozen=True)
class ColumnVoter:
    column: str
    gives: Gives
    positive: int | None

    def decide(self, frame: Frame) -> Decision:
        cells = frame.table.voters[self.column][frame.rows]
        blank = np.isnan(cells)
        if self.gives == "values":
            decision = Decision.of(cells)
        elif self.gives == "labels":
            decision = Decision.of(np.where(blank, 0, cells).astype(np.int32))
        else:
            chance = np.where(blank, 0.5, cells)
            scores = np.column_stack(
                [1 - chance, chance] if self.positive else [chance, 1 - chance]
            )
            decision = Decision.of(highest(scores), scores)
        return replace(decision, rejected=blank)


@dataclass(frozen=True)
class Columns:
    """A transformer that keeps some columns."""

    kept: Array

    def transform(self, X: Array) -> Array:
        return X[:, self.kept]


def through(frame: Frame, transformers: Sequence[Any]) -> Frame:
    for transformer in transformers:
        frame = frame.through(transformer)
    return frame


@dataclass(frozen=True)
class Piped:
    transformers: tuple[Any, ...]
    model: Fitted

    def decide(self, frame: Frame) -> Decision:
        return self.model.decide(through(frame, self.transformers))
