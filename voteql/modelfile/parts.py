"""A trained model as plain `Part`s, for tools that translate it. docs/model-files.md has them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.column import Column
from voteql.data.columns.missing import missing_numbers
from voteql.data.expressions.expression import Expression, Instruction
from voteql.data.schema import Guest, Schema, find_name
from voteql.data.summary import ColumnSummary, TrainingSummary
from voteql.modelfile.contents import all_formats
from voteql.modelfile.probes import made_up
from voteql.plugin import Part, Stored
from voteql.trained import TrainedModel

# The manifest holds these as JSON, so they have no format to name them.
_RECORDS: dict[type, str] = {
    Guest: "guest",
    Expression: "expression",
    Instruction: "instruction",
    TrainingSummary: "summary",
    ColumnSummary: "column_summary",
}


def parts_of(trained: TrainedModel) -> Part:
    names = "name", "spec", "schema", "fitted", "gives", "rejects", "labels"
    fields = {name: getattr(trained, name) for name in names}
    return Part("model", _Describer().plain(fields | {"probes": _probes(trained)}))


def _probes(trained: TrainedModel) -> dict[str, Any]:
    table = made_up(trained.fitted, trained.schema, typical=False)
    features = zip(trained.schema.features, table.X.T, strict=True)
    cells = {column.name: cells for column, cells in features if column.kind != "text"}
    return {**cells, **table.conditions, **table.voters}


def _with_classes(voter: Column, schema: Schema) -> Column:
    return replace(voter, levels=schema.classes) if isinstance(voter, CategoryColumn) else voter


def _guest_inputs(schema: Schema) -> dict[str, str | None]:
    names = [column.name for column in schema.columns]
    return {it: find_name(it, names) for guest in schema.guests for it in guest.schema.inputs}


class _Describer:
    def __init__(self) -> None:
        self._formats = {format.type: format for format in all_formats()}
        # Holds each object too, so that no temporary's id is used again.
        self._described: dict[int, tuple[Part, object]] = {}

    def plain(self, value: Any) -> Any:
        if id(value) in self._described:
            return self._described[id(value)][0]
        if type(value) in (list, tuple):
            return tuple(map(self.plain, value))
        if type(value) is dict:
            return {key: self.plain(item) for key, item in value.items()}
        if isinstance(value, np.ndarray):
            view = value.view()
            view.flags.writeable = False
            return view
        if (described := self._describe(value)) is None:
            return self.plain(value.state()) if isinstance(value, Stored) else value
        part = Part(described[0], self.plain(described[1]))
        self._described[id(value)] = part, value
        return part

    def _describe(self, value: Any) -> tuple[str, dict[str, Any]] | None:
        if format := self._formats.get(type(value)):
            state = format.dump(value)
            return format.name, state if type(state) is dict else {"state": state}
        if isinstance(value, Column):
            column = getattr(value, "ordinal", value)  # an ordinal column's feature only wraps it
            return column.kind, column.state() | {"read": column.read}
        if isinstance(value, Schema):
            return "schema", value.state() | {
                "inputs": value.inputs,
                "features": value.features,
                "voters": tuple(_with_classes(voter, value) for voter in value.voters),
                "guest_inputs": _guest_inputs(value),
                "missing_numbers": {name: missing_numbers(it) for name, it in value.missing},
            }
        if type(value) in _RECORDS:
            return _RECORDS[type(value)], value.state()
        return None
