"""`else`: a second model that answers the rows which the first rejected."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voteql.core.decision import Decision, merged
from voteql.core.votes import Gives
from voteql.data.frame import Frame
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import RowSet
from voteql.errors import mistake
from voteql.kinds.common.clause import ClauseNode, FittedClause
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node, shared_gives
from voteql.kinds.common.requirements import require_one_interval
from voteql.plugin.formats import Format


def add_fallback(node: Node, fallback: Node) -> Node:
    if not (node.rejects or node.abstains):
        cure = "add `reject below 0.8`, vote with `majority`, or leave out the `else`"
        raise mistake(f"`{node.text}` rejects no rows for `else` to answer", cure, fallback.span)
    require_one_interval("else", (node, fallback))
    return FallbackNode(model=node, fallback=fallback, gives=shared_gives((node, fallback)))


@dataclass(frozen=True, eq=False, kw_only=True)
class FallbackNode(ClauseNode):
    tag = "Else"

    fallback: Node

    @cached_property
    def rejects(self) -> bool:
        return self.model.rejects and self.fallback.rejects

    @cached_property
    def abstains(self) -> bool:
        return self.fallback.abstains or self.fallback.rejects

    @property
    def answers_by_one_part(self) -> bool:
        return True

    def role_of(self, position: int) -> str:
        return "else " if position else ""

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        both = [part.decide(builder, train, test) for part in self.parts]
        gives = self.model.gives, self.fallback.gives
        return builder.add("light", self, _fall_back, *both, gives, builder.n_classes)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        both = [part.fit(builder, train) for part in self.parts]
        gives = self.model.gives, self.fallback.gives
        return builder.add("light", self, FittedFallback, *both, gives, builder.n_classes)


def _fall_back(
    first: Decision, second: Decision, gives: tuple[Gives, Gives], n_classes: int
) -> Decision:
    return _filled(first, second.take(np.flatnonzero(first.rejected)), gives, n_classes)


def _filled(
    first: Decision, second: Decision, gives: tuple[Gives, Gives], n_classes: int
) -> Decision:
    """`second` answers the rows that `first` rejected, and only those."""
    rows = np.arange(len(first.prediction))
    parts = [(rows, first, gives[0]), (rows[first.rejected], second, gives[1])]
    return merged(parts, len(rows), n_classes)


@dataclass(frozen=True)
class FittedFallback(FittedClause):
    fallback: Fitted
    gives: tuple[Gives, Gives]
    n_classes: int

    def decide(self, frame: Frame) -> Decision:
        first = self.model.decide(frame)
        rows = np.flatnonzero(first.rejected)
        second = self.fallback.decide(frame.take(rows)) if len(rows) else first.take(rows)
        return _filled(first, second, self.gives, self.n_classes)


FORMATS = (Format.of("with_fallback", FittedFallback),)
