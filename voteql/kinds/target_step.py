"""A target step, such as `log_target | M`: M learns in other units, and answers in the table's."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.frame import Frame
from voteql.data.schema import Schema
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import RowSet
from voteql.errors import Span, counted, mistake
from voteql.kinds.common.config import Config
from voteql.kinds.common.fitted import Answerer, Fitted
from voteql.kinds.common.node import Node
from voteql.kinds.common.pipe import StepOwner
from voteql.plugin import options
from voteql.plugin.definitions import TargetStep
from voteql.plugin.formats import Format
from voteql.plugin.training import TargetTransformer
from voteql.stored import Stored, require


def column_option(step: TargetStep) -> str | None:
    return next((option.name for option in step.options if option.kind is options.COLUMN), None)


def add_target_step(model: Node, config: Config[TargetStep], written: str, span: Span) -> Node:
    for part in model.walk():
        if not part.parts and not part.learns:
            message = f"`{part.text}` is not fitted here, so `{written}` cannot change its units"
            raise mistake(message, f"put `{written} |` before the fitted models alone", span)
    text = f"{written} | {model.text}"
    return TargetStepNode(config=config, model=model, written=written, gives="values", text=text)


@dataclass(frozen=True, eq=False, kw_only=True)
class TargetStepNode(Node):
    tag = "TargetStep"

    config: Config[TargetStep]
    model: Node
    written: str = field(compare=False)

    @property
    def column(self) -> str | None:
        option = column_option(self.config.definition)
        return self.config.options[option] if option else None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.column, *super().columns))))

    @property
    def units_of_parts(self) -> str:
        return self.config.key

    @property
    def rejects(self) -> bool:
        return self.model.rejects

    @property
    def interval_level(self) -> float | None:
        return self.model.interval_level

    @cached_property
    def compared_with(self) -> tuple[Node, ...]:
        """Its model's members, each under this step, so that all are scored in the same units."""
        members = () if self.opaque else self.model.compared_with
        return tuple(
            replace(self, model=member, text=f"{self.written} | {member.text}", piped=member.piped)
            for member in members
        )

    def facts(self) -> list[str]:
        return [f"after {self.written}"]

    def _fitted_step(self, builder: JobBuilder, train: RowSet) -> tuple[Job, RowSet]:
        """The job that gives its `Units`, and the training rows in those."""
        owner = StepOwner.of(self.config, self.column)
        units = builder.add("lazy", owner, _fit_units, self.config, self.column, train.job)
        if self.config.definition.keeps_units:
            return units, train
        frame = builder.add("lazy", owner, _converted, self.config.name, units, train.job)
        return units, train.remade(frame)

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        units, converted = self._fitted_step(builder, train)
        decision = self.model.decide(builder, converted, test)
        return builder.add("light", self, _in_own_units, units, decision, test.job)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        units, converted = self._fitted_step(builder, train)
        model = self.model.fit(builder, converted)
        return builder.add("light", self, FittedTargetStep, units, model)


@dataclass(frozen=True)
class Units(Stored):
    """A fitted target step, with the column that it reads."""

    transformer: TargetTransformer
    column: str | None

    def cells(self, table: Dataset, rows: Array) -> Array | None:
        return table.conditions[self.column][rows] if self.column else None

    def backward(self, values: Array, table: Dataset, rows: Array) -> Array:
        return np.asarray(self.transformer.backward(values, self.cells(table, rows)), dtype=float)


def _fit_units(config: Config[TargetStep], column: str | None, frame: Frame) -> Units:
    cells = frame.table.conditions[column][frame.rows] if column else None
    option = column_option(config.definition)
    others = {name: value for name, value in config.options.items() if name != option}
    return Units(config.definition.fit(frame.y, cells, **others), column)


def _converted(name: str, units: Units, frame: Frame) -> Frame:
    with np.errstate(all="ignore"):
        y = np.asarray(units.transformer.forward(frame.y, units.cells(frame.table, frame.rows)))
    if len(refused := np.flatnonzero(~np.isfinite(y))):
        numbers, first = frame.table.row_numbers, refused[0]
        row = frame.rows[first] + 1 if numbers is None else numbers[frame.rows[first]]
        more = f", and {counted(len(refused) - 1, 'other')}" if len(refused) > 1 else ""
        message = f"`{name}` cannot take the target {frame.y[first]:g} in row {row:,}{more}"
        raise mistake(message, f"leave such rows out with `where`, or leave out `{name}`")
    return frame.with_target(y, (*frame.table.target_steps, units.backward))


def _in_own_units(units: Units, decision: Decision, frame: Frame) -> Decision:
    backward = partial(units.backward, table=frame.table, rows=frame.rows)
    decision = replace(decision, prediction=backward(decision.prediction))
    if decision.lower is None or decision.upper is None:
        return decision
    ends = backward(decision.lower), backward(decision.upper)  # a negative divisor swaps them
    return replace(decision, lower=np.minimum(*ends), upper=np.maximum(*ends))


@dataclass(frozen=True)
class FittedTargetStep(Fitted):
    units: Units
    model: Fitted

    def decide(self, frame: Frame) -> Decision:
        return self._ask(self.model.decide, frame)

    def _ask(self, answerer: Answerer, frame: Frame) -> Decision:
        return _in_own_units(self.units, answerer(frame), frame)

    def answerers(self) -> list[Answerer]:
        return [partial(self._ask, answerer) for answerer in self.model.answerers()]

    def member_names(self, node: Node) -> list[str]:
        return self.model.member_names(node.parts[0])

    def check_against(self, schema: Schema) -> None:
        known = (None, *(column.name for column in schema.conditions))
        require(self.units.column in known and not schema.classes, "a target step is misplaced")


FORMATS = (Format.of("target_step", FittedTargetStep), Format.of("units", Units))
