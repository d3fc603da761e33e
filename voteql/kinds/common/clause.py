"""What the models that a clause makes have in common: each changes one model's answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from voteql.data.schema import Schema
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import InnerSplit, RowSet
from voteql.errors import VoteQLError, mistake
from voteql.kinds.common.context import Context
from voteql.kinds.common.fitted import Answerer, Fitted
from voteql.kinds.common.node import FitCount, Node
from voteql.kinds.common.out_of_fold import out_of_fold
from voteql.kinds.common.pipe import Steps
from voteql.language import syntax
from voteql.language.values import Bound


class ClauseCall(NamedTuple):
    """A clause as it was written, with all that its builder may need."""

    written: syntax.Clause
    context: Context
    seed: int
    options: Bound  # those of the rule that `weights learned` takes over
    steps: Steps  # make numbers with no gaps of the columns that reach the clause
    model_of: Callable[[str], Node]  # plans a model, written in VoteQL, for such numbers


def already_has(node: Node, clause: syntax.Clause) -> VoteQLError:
    cure = "name the model without that clause, and add it where it is wanted"
    return mistake(f"`{node.text}` has `{clause.keyword}` already", cure, clause.span)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClauseNode(Node):
    model: Node

    @property
    def compared_with(self) -> tuple[Node, ...]:
        return () if self.opaque else (*(self.model.compared_with or [self.model]), *self.parts[1:])

    @property
    def rivals(self) -> tuple[Node, ...]:
        own = dict(zip(self.model.compared_with, self.model.rivals, strict=True))
        return tuple(own.get(member, member) for member in self.compared_with)

    @property
    def layers(self) -> tuple[Node, ...]:
        return (self, *self.model.layers)

    @property
    def interval_level(self) -> float | None:
        return self.model.interval_level

    @cached_property
    def learns(self) -> bool:
        return self.inner_split is not None or super().learns


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOutClauseNode(ClauseNode):
    """A clause that, given a `split`, learns from its model's answers on unseen training rows."""

    split: InnerSplit | None

    @cached_property
    def rejects(self) -> bool:
        return self.model.rejects

    @cached_property
    def learns(self) -> bool:
        return self.split is not None or self.model.learns

    @property
    def inner_split(self) -> InnerSplit | None:
        return None if self.model.learns_out_of_fold else self.split

    @cached_property
    def fits(self) -> FitCount:
        return FitCount.of([self.model], self.inner_split.fits if self.inner_split else 1)

    def held_out_decision(self, builder: JobBuilder, train: RowSet) -> tuple[Job, RowSet]:
        assert self.split is not None
        if self.model.learns_out_of_fold:
            return self.model.cross_fit(builder, train, self.split)
        (decision,), rows = out_of_fold(builder, self, [self.model], train)
        return decision, rows


@dataclass(frozen=True)
class FittedClause(Fitted):
    """Its members are its model's, and then any other model that it has."""

    model: Fitted

    def answerers(self) -> list[Answerer]:
        return [*self.model.answerers(), *(other.decide for other in self.parts[1:])]

    def remarks(self, schema: Schema) -> list[str]:
        return self.model.remarks(schema)

    def member_names(self, node: Node) -> list[str]:
        model, *others = node.parts
        return [*self.model.member_names(model), *(other.text for other in others)]
