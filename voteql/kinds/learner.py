"""A learner, such as `lr`: one fit, on prepared columns."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from voteql.core.decision import Decision, highest
from voteql.core.moments import mean_and_deviation
from voteql.core.votes import Array, Gives
from voteql.data.frame import Frame
from voteql.kinds.common.config import Config
from voteql.kinds.common.node import FitCount, Node
from voteql.kinds.common.pipe import training_of
from voteql.kinds.common.single_fit import NestedFit, SingleFitNode
from voteql.plugin.definitions import Learner, Shape
from voteql.plugin.estimate import Estimate
from voteql.plugin.formats import Format
from voteql.plugin.training import NestedPredictor, Predictor
from voteql.stored import are_positions, require


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnerNode(SingleFitNode):
    tag = "Learner"

    config: Config[Learner]
    scales_target: bool

    @property
    def rejects(self) -> bool:
        return False

    @cached_property
    def unweighted_learners(self) -> tuple[Node, ...]:
        return () if self.config.definition.takes_weights else (self,)

    @cached_property
    def fits(self) -> FitCount:
        return FitCount(1, 1)

    def estimate(self, shape: Shape) -> Estimate:
        if estimate := self.config.definition.estimate:
            # A run is not worth losing to a plugin's guess, and the forecast names who gave none.
            with suppress(Exception):
                found = Estimate(*estimate(shape, **self.config.options))
                if all(0 <= figure < np.inf for figure in found):
                    return found
        return Estimate()

    def facts(self) -> list[str]:
        return [*super().facts(), "target scaled*"] if self.scales_target else super().facts()

    def fit_on(self, frame: Frame) -> FittedLearner:
        learner, training = self.config.definition, training_of(frame, self.config.seed)
        fitted = FittedLearner(None, self.gives, len(frame.labels))
        if frame.labels and not learner.sees_all_classes:
            present = np.flatnonzero(np.bincount(training.y))
            if len(present) < len(frame.labels):
                fitted = replace(fitted, classes=present)
                if len(present) == 1:
                    return fitted
                y = np.searchsorted(present, training.y).astype(np.int32)
                training = replace(training, y=y, labels=tuple(frame.labels[at] for at in present))
        if self.scales_target:
            shift, scale = map(float, mean_and_deviation(training.y, training.weights))
            fitted = replace(fitted, shift=shift, scale=scale or 1.0)
            training = replace(training, y=(training.y - shift) / fitted.scale)
        return replace(fitted, predictor=learner.fit(training, **self.config.options))


@dataclass(frozen=True)
class FittedLearner(NestedFit):
    """A learner's predictor, with its answers put back into the table's classes or scale."""

    predictor: Predictor | None  # None where the training rows had one class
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
        outputs = cast(NestedPredictor, self.predictor).predict_each(frame.X, sizes)
        return [self._decision(output, len(frame)) for output in outputs]

    def first(self, size: int) -> Self:
        if self.predictor is None:
            return self
        return replace(self, predictor=cast(NestedPredictor, self.predictor).first(size))

    @property
    def _known_classes(self) -> int:
        return self.n_classes if self.classes is None else len(self.classes)

    def _decision(self, output: Any, rows: int) -> Decision:
        labels, numbers = output if isinstance(output, tuple) else (None, output)
        expected = (rows,) if self.gives in ("values", "labels") else (rows, self._known_classes)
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

    def check(self) -> None:
        require((self.gives == "values") == (self.n_classes == 0), "it has the wrong task")
        require(np.isfinite([self.shift, self.scale]).all(), "its scale is not finite")
        if self.classes is not None:
            listed = are_positions(self.classes) and len(self.classes)
            require(listed and self.classes.max() < self.n_classes, "a class is unknown")
        require(self.predictor is not None or self._known_classes == 1, "it has no predictor")


FORMATS = (Format.of("leaf", FittedLearner),)
