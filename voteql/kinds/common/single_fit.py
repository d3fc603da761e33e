"""What learners and generators share: each is one fit, and the largest serves every size."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from voteql.core.decision import Decision
from voteql.data.frame import Frame
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job, JobKind, Shards, SizeRequests
from voteql.engine.rows import RowSet
from voteql.kinds.common.config import Config
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.kinds.common.pipe import FittedPipe, Steps, prepare, step_facts, transformed
from voteql.notes import note
from voteql.plugin.definitions import Generator, Learner

_Answer = tuple[Decision, str | None]  # and why it has fewer members than were asked for


class NestedFit(Fitted):
    """A fit that holds those of every smaller size, where its definition has a `nested` option."""

    @abstractmethod
    def first(self, size: int) -> Self: ...

    @abstractmethod
    def decide_each(self, frame: Frame, sizes: Sequence[int]) -> list[Decision]:
        """`sizes` rise."""

    def shortfall(self, size: int | None) -> str | None:
        """Why it is smaller than was asked for, if it is."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class SingleFitNode(Node):
    config: Config[Learner | Generator]
    steps: Steps

    @abstractmethod
    def fit_on(self, frame: Frame) -> NestedFit:
        """Runs inside a job, on rows that `steps` have prepared."""

    @cached_property
    def learns(self) -> bool:
        return True

    @cached_property
    def reads_features(self) -> bool:
        return True

    @property
    def count(self) -> int | None:
        """The value of its `nested` option."""
        option = self.config.definition.nested
        return None if option is None else int(self.config.options[option])

    @property
    def shards(self) -> Shards | None:
        """How its fit can be shared out. The job's arguments are (node, sizes, frame)."""
        return None

    def largest_of(self, sizes: Sequence[int]) -> Self:
        return self.sized(max(sizes)) if sizes else self

    def sized(self, count: int) -> Self:
        options = self.config.options | {str(self.config.definition.nested): count}
        return replace(self, config=replace(self.config, options=options))

    @property
    def family(self) -> Self:
        """Equal for the nodes that differ only in size."""
        return self if self.count is None else self.sized(1)

    def as_fitted(self, salt: int | None) -> Self:
        """With only what bears on the fit itself, so that more nodes share it."""
        return replace(self.family, config=self.family.config.salted(salt), steps=())

    def shared_fit(self, builder: JobBuilder, train: RowSet) -> tuple[Job, SizeRequests]:
        """The one fit that serves its family, and the size that this node asks of it."""
        frame, shared = prepare(builder, self.steps, train).frame, self.as_fitted(builder.salt)
        asks = () if self.count is None else ((builder.sizes_of(shared, frame), self.count),)
        sizes = asks[0][0] if asks else ()
        job = builder.add("fit", self, _fit, shared, sizes, frame, shards=self.shards)
        if job not in builder.fits or (self.count or 0) > (builder.fits[job][0].count or 0):
            builder.fits[job] = self, len(train)
        return job, asks

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        model, asks = self.shared_fit(builder, train)
        frame = transformed(builder, self.steps, train, test)
        kind: JobKind = "predict" if builder.predicts_at_once else "lazy"
        if self.count is None:
            return builder.add(kind, self, _decide, model, frame, stored=True)
        sizes = builder.sizes_of(model, frame)
        each = builder.add(kind, self, _decide_each, model, frame, sizes)
        asks += ((sizes, self.count),)
        return builder.add("light", self, _pick, each, self.count, stored=True, asks=asks)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        steps = prepare(builder, self.steps, train).steps
        return builder.add("light", self, FittedPipe.of, steps, self.own_fit(builder, train))

    def own_fit(self, builder: JobBuilder, train: RowSet) -> Job:
        """This node's share of `shared_fit`, without its steps."""
        model, asks = self.shared_fit(builder, train)
        return builder.add("light", self, _cut_to, model, self.count, asks=asks)

    def facts(self) -> list[str]:
        return step_facts(self.steps)


def _fit(node: SingleFitNode, sizes: Sequence[int], frame: Frame) -> NestedFit:
    model = node.largest_of(sizes).fit_on(frame)
    if not sizes:
        _note_shortfall(model.shortfall(None))
    return model


def _decide(model: Fitted, frame: Frame) -> Decision:
    return model.decide(frame)


def _decide_each(model: NestedFit, frame: Frame, sizes: Sequence[int]) -> dict[int, _Answer]:
    decisions = model.decide_each(frame, sizes)
    return {size: (it, model.shortfall(size)) for size, it in zip(sizes, decisions, strict=True)}


def _pick(answers: dict[int, _Answer], size: int) -> Decision:
    decision, shortfall = answers[size]
    _note_shortfall(shortfall)
    return decision


def _cut_to(model: NestedFit, size: int | None) -> NestedFit:
    if size is None:
        return model
    _note_shortfall(model.shortfall(size))
    return model.first(size)


def _note_shortfall(shortfall: str | None) -> None:
    if shortfall:
        note("stopped early", shortfall)
