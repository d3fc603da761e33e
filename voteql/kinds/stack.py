"""`stack` and `blend`: a model that learns from its members' out-of-fold answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from voteql.core.decision import Decision
from voteql.data.frame import Frame
from voteql.digests import later_field
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import InnerSplit, RowSet
from voteql.kinds.common.config import Config, check_installed, combiner_config
from voteql.kinds.common.fitted import Answerer, Fitted
from voteql.kinds.common.node import FitCount, Node
from voteql.kinds.common.out_of_fold import cross_fitted, member_decision, member_fit, out_of_fold
from voteql.kinds.common.pipe import (
    Steps,
    prepare,
    step_facts,
    through,
    training_output,
    transformed,
    transformers_of,
)
from voteql.plugin.definitions import Stacker
from voteql.plugin.formats import Format
from voteql.plugin.training import AnyTransformer, Feature, FittedStep
from voteql.registry import registry
from voteql.stored import require

# Added to both sides of the odds, so that a tree's 0 or 1 does not outweigh every other member.
_DOUBT = 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class StackNode(Node):
    tag = "Stack"

    config: Config[Stacker]
    members: tuple[Node, ...]
    meta: Node
    split: InnerSplit
    steps: Steps | None  # prepare the columns that pass through; None if none do
    logits: tuple[int, ...] | None = later_field()  # the members that are read as log-odds

    @property
    def compared_with(self) -> tuple[Node, ...]:
        return () if self.opaque else self.members

    @cached_property
    def rejects(self) -> bool:
        return self.meta.rejects

    @cached_property
    def abstains(self) -> bool:
        return self.meta.abstains

    @cached_property
    def reads_features(self) -> bool:
        return self.steps is not None or any(member.reads_features for member in self.members)

    @property
    def inner_split(self) -> InnerSplit:
        return self.split

    @cached_property
    def fits(self) -> FitCount:
        return FitCount.of(self.members, self.split.fits).plus(self.meta.fits)

    def facts(self) -> list[str]:
        facts = step_facts(self.steps)
        return [*facts, "probabilities as logits"] if self.logits else facts

    def role_of(self, position: int) -> str:
        return "-> " if position == len(self.members) else ""

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        decisions = [member_decision(builder, self, it, train, test) for it in self.members]
        frame = transformed(builder, self.steps, train, test)
        inputs = self._meta_rows(builder, decisions, frame, test)
        return self.meta.decide(builder, self._meta_training_rows(builder, train), inputs)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        members = tuple(member_fit(builder, self, member, train) for member in self.members)
        meta = self.meta.fit(builder, self._meta_training_rows(builder, train))
        steps = None if self.steps is None else prepare(builder, self.steps, train).steps
        arguments = self.config, builder.n_classes, members, meta, steps, self.logits or ()
        return builder.add("light", self, FittedStack.of, *arguments)

    @property
    def learns_out_of_fold(self) -> bool:
        return True

    def cross_fit(
        self, builder: JobBuilder, train: RowSet, split: InnerSplit
    ) -> tuple[Job, RowSet]:
        rows = out_of_fold(builder, self, self.members, train)[1]
        inputs = self._meta_training_rows(builder, train)
        decision, answered = cross_fitted(builder, self, split, inputs, self.meta.decide)
        return decision, rows.take(answered.positions)

    @property
    def interval_level(self) -> float | None:
        return self.meta.interval_level

    def _meta_training_rows(self, builder: JobBuilder, train: RowSet) -> RowSet:
        decisions, rows = out_of_fold(builder, self, self.members, train)
        frame = training_output(builder, self.steps, train, rows)
        return self._meta_rows(builder, decisions, frame, rows)

    def _meta_rows(
        self, builder: JobBuilder, decisions: list[Job], frame: Job, rows: RowSet
    ) -> RowSet:
        arguments = self.config.name, self.config.options, builder.n_classes, decisions, frame
        passthrough, logits = self.steps is not None, self.logits or ()
        return rows.remade(builder.add("lazy", self, _meta_frame, *arguments, passthrough, logits))


def _meta_frame(
    name: str,
    options: dict[str, Any],
    n_classes: int,
    decisions: Sequence[Decision],
    frame: Frame,
    passthrough: bool,
    logits: tuple[int, ...],
) -> Frame:
    """The rows as the model after `->` sees them."""
    decisions = [_as_logits(it) if at in logits else it for at, it in enumerate(decisions)]
    stacker = combiner_config(registry()[name], options, 0)
    X = np.asarray(stacker.definition.inputs(decisions, n_classes, **stacker.options), dtype=float)
    features = (Feature("", "number"),) * X.shape[1]
    if passthrough:
        return replace(frame, X=np.hstack([X, frame.X]), features=features + frame.features)
    return replace(frame, X=X, features=features)


def _as_logits(decision: Decision) -> Decision:
    assert decision.scores is not None
    odds = (decision.scores + _DOUBT) / (1 - decision.scores + _DOUBT)
    return replace(decision, scores=np.log(odds))


@dataclass(frozen=True)
class FittedStack(Fitted):
    name: str
    options: dict[str, Any]
    n_classes: int
    members: tuple[Fitted, ...]
    meta: Fitted
    transformers: tuple[AnyTransformer, ...] | None  # for the columns that pass through, if any do
    logits: tuple[int, ...] = ()

    @staticmethod
    def of(
        config: Config[Stacker],
        n_classes: int,
        members: tuple[Fitted, ...],
        meta: Fitted,
        steps: Sequence[FittedStep] | None,
        logits: tuple[int, ...],
    ) -> FittedStack:
        transformers = None if steps is None else transformers_of(steps)
        return FittedStack(
            config.name, config.options, n_classes, members, meta, transformers, logits
        )

    def decide(self, frame: Frame) -> Decision:
        return self.meta.decide(self._inputs(frame))

    def _inputs(self, frame: Frame) -> Frame:
        decisions = [member.decide(frame) for member in self.members]
        passed, passthrough = through(frame, self.transformers or ()), self.transformers is not None
        arguments = self.name, self.options, self.n_classes, decisions, passed
        return _meta_frame(*arguments, passthrough, self.logits)

    def answerers(self) -> list[Answerer]:
        return [member.decide for member in self.members]

    def member_names(self, node: Node) -> list[str]:
        return [member.text for member in node.parts[:-1]]

    def combiner_names(self) -> tuple[str, ...]:
        return (self.name,)

    def probe(self, frame: Frame) -> Iterator[Decision]:
        yield self.decide(frame)
        for member in self.members:
            yield from member.probe(frame)
        yield from self.meta.probe(self._inputs(frame))

    def check(self) -> None:
        check_installed(self.name, self.options, Stacker)
        require(self.members, "it has no members")
        require(set(self.logits) <= set(range(len(self.members))), "`logits` names no member")


FORMATS = (Format.of("stacked", FittedStack),)
