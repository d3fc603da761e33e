"""`route`: conditions on a row's own values pick the model that answers it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from voteql.core.condition import Condition
from voteql.core.decision import Decision, merged
from voteql.core.votes import Array, Gives
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import RowSet
from voteql.kinds.common.config import Config, check_installed
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.notes import Note
from voteql.plugin.definitions import Router
from voteql.plugin.formats import Format
from voteql.registry import registry
from voteql.stored import require


@dataclass(frozen=True, eq=False, kw_only=True)
class RouteNode(Node):
    tag = "Route"

    config: Config[Router]
    conditions: tuple[Condition, ...]
    members: tuple[Node, ...]  # one for each condition, and then the `else`
    branches: tuple[str, ...] = field(compare=False)  # as they were written

    @cached_property
    def rejects(self) -> bool:
        return any(member.rejects for member in self.members)

    @property
    def answers_by_one_part(self) -> bool:
        return True

    @property
    def interval_level(self) -> float | None:
        levels = {member.interval_level for member in self.members}
        return levels.pop() if len(levels) == 1 else None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        own = (test.column for each in self.conditions for test in each.walk() if test.column)
        return tuple(dict.fromkeys((*own, *super().columns)))

    def role_of(self, position: int) -> str:
        if position == len(self.conditions):
            return "else "
        return f"when {self.branches[position]} then "

    def branch_of(self, rows: RowSet) -> Array:
        return _branch_of(self.config.name, self.conditions, rows.source.table, rows.in_table)

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        taken, parts = self.branch_of(test), []
        for at, own in enumerate(self._training_rows(builder, train)):
            member, rows = self.members[at], np.flatnonzero(taken == at)
            if len(rows):
                parts.append((rows, member.decide(builder, own, test.take(rows)), member.gives))
        return builder.add("light", self, merged, parts, len(test), builder.n_classes)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        branches = zip(self.members, self._training_rows(builder, train), strict=True)
        models = tuple(member.fit(builder, rows) for member, rows in branches)
        gives = tuple(member.gives for member in self.members)
        arguments = self.config.name, self.conditions, models, gives, builder.n_classes
        return builder.add("light", self, FittedRoute, *arguments)

    def _training_rows(self, builder: JobBuilder, train: RowSet) -> list[RowSet]:
        taken, row_sets = self.branch_of(train), []
        for at, branch in enumerate(self.branches):
            rows = np.flatnonzero(taken == at)
            if not len(rows):
                subject = f"`{branch}` of `{self.text}`"
                text = (
                    f"no training row reaches {subject} in some fit, "
                    "so there its model is fitted on all the rows"
                )
                builder.notes.append(Note("empty branch", subject, text))
            own = train.take(rows) if len(rows) else train
            if (voted := train.all_voted) and len(rows):
                own = replace(
                    own, all_voted=voted.take(np.flatnonzero(self.branch_of(voted) == at))
                )
            row_sets.append(own)
        return row_sets


def _branch_of(name: str, conditions: Sequence[Condition], table: Dataset, rows: Array) -> Array:
    columns = {column: cells[rows] for column, cells in table.conditions.items()}
    return np.asarray(registry()[name].choose(np.array([it.holds(columns) for it in conditions])))


@dataclass(frozen=True)
class FittedRoute(Fitted):
    name: str
    conditions: tuple[Condition, ...]
    members: tuple[Fitted, ...]
    gives: tuple[Gives, ...]  # of each member
    n_classes: int

    def decide(self, frame: Frame) -> Decision:
        taken, parts = _branch_of(self.name, self.conditions, frame.table, frame.rows), []
        for at in np.unique(taken):
            rows = np.flatnonzero(taken == at)
            parts.append((rows, self.members[at].decide(frame.take(rows)), self.gives[at]))
        return merged(parts, len(frame), self.n_classes)

    def combiner_names(self) -> tuple[str, ...]:
        return (self.name,)

    def boundaries(self) -> list[tuple[str, tuple[float, ...]]]:
        return [(test.column, test.values) for each in self.conditions for test in each.walk()]

    def check(self) -> None:
        check_installed(self.name, {}, Router)
        counts = {len(self.conditions) + 1, len(self.members), len(self.gives)}
        require(self.conditions and len(counts) == 1, "its conditions and members differ in number")


FORMATS = (Format.of("routed", FittedRoute), Format.of("condition", Condition))
