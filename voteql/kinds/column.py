"""`column[COL]`: a voter whose answers are already in the table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voteql.core.decision import Decision, highest
from voteql.core.votes import Array, Gives
from voteql.data.frame import Frame
from voteql.data.schema import Schema
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import RowSet
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.plugin.formats import Format
from voteql.stored import require


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnNode(Node):
    tag = "Voter"

    column: str
    positive: int | None  # the class whose probability the column holds

    @property
    def rejects(self) -> bool:
        return False

    @cached_property
    def abstains(self) -> bool:
        return True

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def voter(self) -> Fitted:
        return FittedColumn(self.column, self.gives, self.positive)

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        return builder.add("lazy", self, type(self.voter).decide, self.voter, test.job)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        return builder.add("lazy", self, replace, self.voter)


@dataclass(frozen=True)
class FittedColumn(Fitted):
    column: str
    gives: Gives
    positive: int | None

    def decide(self, frame: Frame) -> Decision:
        return self.read(frame.table.answers_of(self.column)[frame.rows])

    def read(self, cells: Array) -> Decision:
        blank = np.isnan(cells)
        if self.gives == "values":
            decision = Decision.of(cells)
        elif self.gives == "labels":
            decision = Decision.of(np.where(blank, 0, cells).astype(np.int32))
        else:
            chance = np.where(blank, 0.5, cells)
            scores = np.column_stack(
                [1 - chance, chance] if self.positive else [chance, 1 - chance]
            )
            decision = Decision.of(highest(scores), scores)
        return replace(decision, rejected=blank)

    def check_against(self, schema: Schema) -> None:
        require(self.column in schema.voter_names, "a voter is unknown")


FORMATS = (Format.of("column_voter", FittedColumn),)
