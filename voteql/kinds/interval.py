"""`interval 0.9`: bounds round a value, from the model's errors on rows that it has not seen.

A small forest learns how large those errors are from the features and the prediction. Its own
out-of-fold sizes then set the one factor that makes the bounds hold often enough.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from voteql.core.conformal import conformal_quantile
from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.data.frame import Frame
from voteql.data.splits import Splitter
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import InnerSplit, RowSet
from voteql.errors import counted, mistake
from voteql.kinds.common.clause import ClauseCall, FittedClause, HeldOutClauseNode, already_has
from voteql.kinds.common.fitted import Answerer, Fitted
from voteql.kinds.common.node import FitCount, Node
from voteql.kinds.common.out_of_fold import cross_fitted
from voteql.kinds.common.pipe import (
    Steps,
    prepare,
    through,
    training_output,
    transformed,
    transformers_of,
)
from voteql.kinds.target_step import TargetStepNode
from voteql.language import syntax
from voteql.language.values import literal
from voteql.notes import note
from voteql.plugin import options
from voteql.plugin.formats import Format
from voteql.plugin.training import AnyTransformer, Feature, FittedStep
from voteql.stored import Stored, require

_ERROR_MODEL = "et[n=20, min_samples_leaf=10, features=1.0]"
_ERROR_FOLDS = 3
# The forest's sizes are noisy, so bounds that follow them only most of the way are narrower.
_POWER = 0.8
_LEAST_SIZE = 0.02  # of the mean error, so that no row is taken to be certain


def check_clause(clause: syntax.Clause) -> None:
    level = clause.values[0]
    if not options.PART.accepts(literal(level)):
        cure = "give the share of rows that the bounds should hold, such as 0.9"
        raise mistake(f"`interval` cannot be `{level.text}`", cure, level.span)


def add_clause(node: Node, call: ClauseCall) -> Node:
    clause = call.written
    if node.interval_level:
        raise already_has(node, clause)
    text = f"{node.text} {clause.span.text}"
    if isinstance(node, TargetStepNode):  # bounds in its units keep within what it can give
        return replace(node, model=add_clause(node.model, call), text=text, opaque=False)
    return IntervalNode(
        model=node,
        level=float(clause.values[0].text),
        split=InnerSplit(call.seed),
        error_model=call.model_of(_ERROR_MODEL),
        steps=call.steps if node.reads_features else None,
        gives="values",
        text=text,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class IntervalNode(HeldOutClauseNode):
    tag = "Interval"

    level: float
    split: InnerSplit
    error_model: Node
    steps: Steps | None  # prepare the features for `error_model`; None if it has none

    @property
    def interval_level(self) -> float:
        return self.level

    @property
    def compared_with(self) -> tuple[Node, ...]:
        """Not its own model, whose answers it leaves as they are."""
        return () if self.opaque else self.model.compared_with

    @cached_property
    def reads_features(self) -> bool:
        return self.model.reads_features

    @cached_property
    def fits(self) -> FitCount:
        return super().fits.plus(FitCount.of([self.error_model], _ERROR_FOLDS + 1))

    def role_of(self, position: int) -> str:
        return "errors by " if position else ""

    def _calibration(self, builder: JobBuilder, train: RowSet) -> tuple[RowSet, Job]:
        """The rows that `error_model` learns from, and the job that gives the `Spread`."""
        decision, rows = self.held_out_decision(builder, train)
        frame = training_output(builder, self.steps, train, rows)
        arguments = decision, frame, self.steps is not None
        errors = rows.remade(builder.add("lazy", self, _error_frame, *arguments))
        split = replace(self.split, cv=_ERROR_FOLDS)
        sizes, checked = cross_fitted(builder, self, split, errors, self.error_model.decide)
        arguments_of_spread = self.level, sizes, checked.job, train.job
        return errors, builder.add("lazy", self, _spread, *arguments_of_spread)

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        errors, spread = self._calibration(builder, train)
        decision = self.model.decide(builder, train, test)
        arguments = decision, transformed(builder, self.steps, train, test), self.steps is not None
        inputs = test.remade(builder.add("lazy", self, _error_inputs, *arguments))
        sizes = self.error_model.decide(builder, errors, inputs)
        return builder.add("light", self, Spread.bounded, spread, decision, sizes)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        errors, spread = self._calibration(builder, train)
        models = self.model.fit(builder, train), self.error_model.fit(builder, errors)
        steps = None if self.steps is None else prepare(builder, self.steps, train).steps
        return builder.add("light", self, FittedInterval.of, *models, spread, steps)


def _error_inputs(decision: Decision, frame: Frame, with_features: bool) -> Frame:
    X = np.where(decision.rejected, 0, decision.prediction)[:, None]
    features = (Feature("", "number"),)
    if with_features:
        return replace(frame, X=np.hstack([X, frame.X]), features=features + frame.features)
    return replace(frame, X=X, features=features)


def _error_frame(decision: Decision, frame: Frame, with_features: bool) -> Frame:
    errors = np.abs(frame.y - decision.prediction)
    answered = ~decision.rejected
    if not answered.any():
        raise mistake("no training row has an answer to learn an `interval` from")
    # The rows were split before anything ran, so an unanswered one borrows another's error.
    errors[~answered] = np.resize(errors[answered], np.count_nonzero(~answered))
    return _error_inputs(decision, frame, with_features).with_target(errors)


@dataclass(frozen=True)
class Spread(Stored):
    """From the size of a row's likely error to its bounds."""

    level: float
    factor: float
    least_size: float
    power: float
    never_negative: bool  # as every training target was

    def reach(self, sizes: Array) -> Array:
        reach: Array = self.factor * (np.maximum(sizes, 0) + self.least_size) ** self.power
        return reach

    def bounded(self, decision: Decision, sizes: Decision) -> Decision:
        values = np.where(decision.rejected, np.nan, decision.prediction)
        reach = self.reach(sizes.prediction)
        lower = values - reach
        if self.never_negative:
            lower = np.where(values >= 0, np.maximum(lower, 0), lower)
        return replace(decision, lower=lower, upper=values + reach)

    def check(self) -> None:
        numbers = np.array([self.factor, self.least_size, self.power])
        sound = 0 < self.level < 1 and np.isfinite(numbers).all() and numbers.min() >= 0
        require(sound, "its bounds are unsound")


def _spread(level: float, sizes: Decision, errors: Frame, training: Frame) -> Spread:
    if level * (len(errors) + 1) > len(errors):
        held = counted(len(errors), "held-out row")
        note("few errors", f"has {held}, too few to keep to {level:g}: it takes the largest error")
    least_size = _LEAST_SIZE * float(errors.y.mean()) or 1.0
    spread = Spread(level, 1.0, least_size, _POWER, bool(training.y.min() >= 0))
    units = Splitter(errors.table, errors.rows, False, 0).units
    ratios = errors.y / spread.reach(sizes.prediction)
    return replace(spread, factor=conformal_quantile(ratios, level, errors.weights, units))


@dataclass(frozen=True)
class FittedInterval(FittedClause):
    error_model: Fitted
    spread: Spread
    transformers: tuple[AnyTransformer, ...] | None

    @staticmethod
    def of(
        model: Fitted, error_model: Fitted, spread: Spread, steps: Sequence[FittedStep] | None
    ) -> FittedInterval:
        transformers = None if steps is None else transformers_of(steps)
        return FittedInterval(model, error_model, spread, transformers)

    def decide(self, frame: Frame) -> Decision:
        decision = self.model.decide(frame)
        prepared = through(frame, self.transformers or ())
        inputs = _error_inputs(decision, prepared, self.transformers is not None)
        return self.spread.bounded(decision, self.error_model.decide(inputs))

    def answerers(self) -> list[Answerer]:
        return self.model.answerers()

    def member_names(self, node: Node) -> list[str]:
        return self.model.member_names(node.parts[0])

    def outline(self, node: Node) -> dict[str, Any]:
        return {"name": node.text, "members": [self.model.outline(node.parts[0])]}

    def probe(self, frame: Frame) -> Iterator[Decision]:
        decision = self.decide(frame)
        for bound in (decision.lower, decision.upper):
            yield replace(decision, prediction=np.asarray(bound))
        yield from self.model.probe(frame)


FORMATS = (Format.of("with_interval", FittedInterval), Format.of("spread", Spread))
