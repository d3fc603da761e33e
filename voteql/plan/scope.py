"""What the parts of the planner know in common while they resolve a spec."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from voteql import limits
from voteql.core.votes import Task
from voteql.data.schema import Schema
from voteql.errors import Diagnostic, OverLimit, Span, VoteQLError, mistake
from voteql.language import syntax
from voteql.plan.nodes import Node
from voteql.plan.preparation import Supply
from voteql.plan.signature import Bound, Pick
from voteql.plugin.definitions import Shape
from voteql.plugin.options import OptionError

# A model is resolved once for each pipe that it is used under, so this work can outgrow the plan.
_MOST_RESOLUTIONS = 3 * limits.PLAN_MODELS
_COUNTERPARTS = {"`soft`": "`mean`", "`hard`": "`mean` or `median`", "`mean`": "`soft`"}


@dataclass
class Context:
    shape: Shape
    schema: Schema | None  # None while the spec is checked alone
    seed: int
    constrained: bool  # the spec declares `group` or `time`
    task_span: Span | None
    first_metric: str | None  # of those that the spec names
    notes: list[str] = field(default_factory=list)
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


class Variant(NamedTuple):
    node: Node
    picks: tuple[Pick, ...]


class Scope(Protocol):
    context: Context

    def resolve(self, model: syntax.Model, supply: Supply) -> list[Variant]: ...

    def find(self, name: syntax.Value, role: str) -> Any: ...

    def placed(self, node: Node, model: syntax.Model, text: str) -> Node:
        """`node`, knowing where it was written and what to call itself."""

    def expand(self, recipe: syntax.Spec, span: Span, supply: Supply) -> Node:
        """The last model of a recipe's text, for its use at `span`."""

    def breadth(self, model: syntax.Model, supply: Supply) -> int | None:
        """How many members `model` stands for; None if a mistake in it hides that."""


@contextmanager
def blaming(bound: Bound, whole: Span) -> Iterator[None]:
    """Turn a definition's complaint into a mistake that points at the option."""
    try:
        yield
    except OptionError as error:
        span = bound.spans.get(error.option or "", whole)
        raise mistake(error.message, error.help or "change it, or leave it out", span) from None
