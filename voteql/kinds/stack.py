"""Models with members, and the functions that put their decisions together.

An evaluation calls those functions on decisions that it already has, so both give one answer.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voteql.core.aggregation import one_hot
from voteql.core.decision import Decision
from voteql.core.votes import Array, Gives
from voteql.core.winners import reject_below
from voteql.data.frame import Frame
from voteql.kinds.common.aggregator import Vote
from voteql.kinds.learner import Fitted, highest, shares_of, through
from voteql.plan.conditions import Condition
from voteql.plugin.training import Feature
from voteql.registry import registry


@dataclass(frozen=True)
class Voted:
    vote: Vote
    members: tuple[Fitted, ...]
    names: tuple[str, ...]  # of the members, since those with no weight are left out
    transformers: tuple[Any, ...] = ()  # for a rule that reads the features

    def decide(self, frame: Frame) -> Decision:
        decisions = (member.decide(frame) for member in self.members)
        return self.vote.decide(decisions, through(frame, self.transformers))


@dataclass(frozen=True)
class Stacked:
    name: str
    options: dict[str, Any]
    n_classes: int
    members: tuple[Fitted, ...]
    meta: Fitted
    transformers: tuple[Any, ...] | None  # for the columns that pass through, if any do

    def decide(self, frame: Frame) -> Decision:
        decisions = [member.decide(frame) for member in self.members]
        passes = self.transformers is not None
        frame = through(frame, self.transformers or ())
        inputs = stacked(self.name, self.options, self.n_classes, decisions, frame, passes)
        return self.meta.decide(inputs)


def stacked(
    name: str,
    options: dict[str, Any],
    n_classes: int,
    decisions: Sequence[Decision],
    frame: Frame,
    passes: bool,
) -> Frame:
    """The rows as the model after `->` sees them."""
    X = np.asarray(registry()[name].inputs(decisions, n_classes, **options), dtype=float)
    features = (Feature("", "number"),) * X.shape[1]
    if passes:
        return replace(frame, X=np.hstack([X, frame.X]), features=features + frame.features)
    return replace(frame, X=X, features=features)


@dataclass(frozen=True)
class Averaged:
    """The inner folds' fits of one model."""

    models: tuple[Fitted, ...]
    n_classes: int

    def decide(self, frame: Frame) -> Decision:
        return averaged([model.decide(frame) for model in self.models], self.n_classes)


def averaged(decisions: Sequence[Decision], n_classes: int) -> Decision:
    if len(decisions) == 1:
        return decisions[0]
    if not n_classes:
        mean = Decision.of(_mean([each.prediction for each in decisions]))
    elif decisions[0].scores is None:
        mean = Decision.of(
            highest(np.sum([one_hot(d.prediction, n_classes) for d in decisions], 0))
        )
    else:
        scores = _mean([np.asarray(each.scores) for each in decisions])
        mean = Decision.of(highest(scores), scores)
    return replace(mean, rejected=np.any([each.rejected for each in decisions], axis=0))


def _mean(arrays: Sequence[Array]) -> Array:
    # One at a time: numpy's own sum would round differently for a single row.
    return np.asarray(sum(arrays) / len(arrays))


@dataclass(frozen=True)
class Routed:
    name: str
    conditions: tuple[Condition, ...]
    members: tuple[Fitted, ...]
    gives: tuple[Gives, ...]  # of each member
    n_classes: int

    def decide(self, frame: Frame) -> Decision:
        columns = {name: cells[frame.rows] for name, cells in frame.table.conditions.items()}
        branch = branches(self.name, self.conditions, columns)
        parts = [
            (rows, self.members[at].decide(frame.take(rows)), self.gives[at])
            for at in np.unique(branch)
            for rows in [np.flatnonzero(branch == at)]
        ]
        return merged(parts, len(frame), self.n_classes)


def branches(name: str, conditions: Sequence[Condition], columns: dict[str, Array]) -> Array:
    return np.asarray(registry()[name].choose(np.array([it.holds(columns) for it in conditions])))


def merged(parts: Sequence[tuple[Array, Decision, Gives]], rows: int, n_classes: int) -> Decision:
    """One decision from those for some rows each; a later part overwrites an earlier one."""
    prediction = np.zeros(rows, dtype=np.int32 if n_classes else float)
    scores = np.zeros((rows, n_classes)) if n_classes else None
    whole = Decision(prediction, scores, np.zeros(rows, dtype=bool), np.zeros(rows, dtype=bool))
    for at, part, gives in parts:
        prediction[at], whole.rejected[at], whole.tied[at] = (
            part.prediction,
            part.rejected,
            part.tied,
        )
        if scores is not None:
            scores[at] = shares_of(part, gives, n_classes)
    return whole


@dataclass(frozen=True)
class Rejecting:
    model: Fitted
    threshold: float  # infinite where no threshold was safe

    def decide(self, frame: Frame) -> Decision:
        return reject_below(self.model.decide(frame), self.threshold)


@dataclass(frozen=True)
class WithFallback:
    model: Fitted
    fallback: Fitted
    gives: tuple[Gives, Gives]
    n_classes: int

    def decide(self, frame: Frame) -> Decision:
        first = self.model.decide(frame)
        rows = np.flatnonzero(first.rejected)
        second = self.fallback.decide(frame.take(rows)) if len(rows) else first.take(rows)
        return filled(first, second, self.gives, self.n_classes)


def filled(
    first: Decision, second: Decision, gives: tuple[Gives, Gives], n_classes: int
) -> Decision:
    """`second` answers the rows that `first` rejected, and only those."""
    rows = np.arange(len(first.prediction))
    parts = [(rows, first, gives[0]), (rows[first.rejected], second, gives[1])]
    return merged(parts, len(rows), n_classes)
