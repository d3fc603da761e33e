"""What is known while a spec's models are checked and built."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from voteql import limits
from voteql.core.truth import Costs
from voteql.core.votes import Gives, Task
from voteql.data.schema import Guest, Schema
from voteql.errors import Diagnostic, OverLimit, Span, VoteQLError, mistake
from voteql.kinds.common.fitted import Fitted
from voteql.notes import Note
from voteql.plugin.definitions import Shape
from voteql.plugin.metric import Metric

# A model is resolved once for each pipe that it is used under, so this work can outgrow the plan.
_MOST_RESOLUTIONS = 3 * limits.PLAN_MODELS
_COUNTERPARTS = {"`soft`": "`mean`", "`hard`": "`mean` or `median`", "`mean`": "`soft`"}


class SavedModel(NamedTuple):
    guest: Guest
    fitted: Fitted
    gives: Gives
    rejects: bool


@dataclass(frozen=True)
class Guests:
    """Models from elsewhere: saved ones by their path as written, and estimators by name."""

    saved: Mapping[str, SavedModel] = field(default_factory=dict)
    estimators: Mapping[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.saved or self.estimators)


@dataclass
class Context:
    shape: Shape
    schema: Schema | None  # None while the spec is checked alone
    seed: int
    constrained: bool  # the spec declares `group` or `time`
    task_span: Span | None
    metrics: tuple[Metric, ...]  # those that the spec names
    costs: Costs | None
    guests: Guests
    metric_spans: dict[str, Span | None] = field(default_factory=dict)  # where each is first used
    ordinals: tuple[str, ...] = ()  # the columns whose labels have an order
    notes: list[Note] = field(default_factory=list)
    recipes: dict[str, str] = field(default_factory=dict)
    resolved: int = 0

    @property
    def task(self) -> Task:
        return self.shape.task

    def check_task(self, what: str, tasks: tuple[Task, ...], span: Span | None) -> None:
        if self.task in tasks:
            return
        instead = _COUNTERPARTS.get(what)
        cure = f"{f'use {instead}' if instead else 'leave it out'}, or write `task {tasks[0]}`"
        if cause := self.task_span:
            change = f"use {instead}" if instead else "change one of them"
            cure = f"`{cause.text}` on line {cause.line} makes it {self.task}; {change}"
        raise mistake(f"{what} is for {tasks[0]}, and the task is {self.task}", cure, span)

    def spend(self, resolutions: int, span: Span) -> None:
        self.resolved += resolutions
        if self.resolved > _MOST_RESOLUTIONS:
            raise too_large(span)


def too_large(span: Span) -> VoteQLError:
    message = f"the spec expands to more than the limit of {limits.PLAN_MODELS:,} models"
    cure = "use fewer; a named model counts again wherever it is used"
    return OverLimit(Diagnostic(message, cure, span))
