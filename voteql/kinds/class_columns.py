"""`column[NAME]`, where the table has a column `NAME.p_<class>` for each class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voteql.core.decision import Decision, highest
from voteql.data.cells.labels import find_label
from voteql.data.frame import Frame
from voteql.data.schema import Schema
from voteql.errors import Span, listing, mistake
from voteql.kinds.column import ColumnNode
from voteql.kinds.common.fitted import Fitted
from voteql.plugin.formats import Format
from voteql.stored import require


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassColumnsNode(ColumnNode):
    tag = "ClassColumns"

    by_class: tuple[str, ...]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return self.by_class

    @property
    def voter(self) -> Fitted:
        return FittedClassColumns(self.by_class)


def class_columns_node(
    model: str, by_label: Mapping[str, str], classes: Sequence[str], span: Span
) -> ColumnNode:
    """With two classes, one column is enough."""
    columns = {}
    for label, name in by_label.items():
        if (index := find_label(label, classes)) is None:
            cure = f"the classes are {listing(classes)}"
            raise mistake(
                f"`{name}` is the probability of `{label}`, which is no class", cure, span
            )
        columns[index] = name
    if len(classes) == 2 and len(columns) == 1:
        ((index, name),) = columns.items()
        return ColumnNode(column=name, positive=index, gives="probabilities")
    if absent := [f"{model}.p_{it}" for at, it in enumerate(classes) if at not in columns]:
        cure = f"write `column[{model}]`, and give it a column for each class, if only of zeros"
        raise mistake(f"the voter `{model}` lacks {listing(absent)}", cure, span)
    by_class = tuple(columns[index] for index in range(len(classes)))
    return ClassColumnsNode(column=model, positive=None, by_class=by_class, gives="probabilities")


@dataclass(frozen=True)
class FittedClassColumns(Fitted):
    by_class: tuple[str, ...]

    def decide(self, frame: Frame) -> Decision:
        """A row is scaled to sum to 1. One with a blank, or only zeros, is an abstention."""
        cells = np.array([frame.table.voters[name][frame.rows] for name in self.by_class])
        total = sum(cells[1:], cells[0])  # numpy's own sum would round differently for one row
        blank = ~(total > 0)
        cells[:, blank], total = 1, np.where(blank, len(cells), total)
        scores = np.ascontiguousarray((cells / total).T)
        return replace(Decision.of(highest(scores), scores), rejected=blank)

    def check_against(self, schema: Schema) -> None:
        known = {voter.name for voter in schema.voters if voter.kind == "number"}
        require(known >= set(self.by_class), "a voter is unknown")
        require(len(self.by_class) == len(schema.classes) > 0, "a voter lacks a class")


FORMATS = (Format.of("class_columns_voter", FittedClassColumns),)
