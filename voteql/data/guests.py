"""What models from elsewhere read: a saved one by its own schema, an estimator the raw columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from voteql.data.cells.labels import is_gap
from voteql.data.own_columns import OwnColumn, container_of
from voteql.data.schema import Guest, Schema, find_name
from voteql.data.table import Cells, Table
from voteql.errors import listing, mistake


def with_guests(
    schema: Schema,
    table: Table,
    saved: Sequence[Guest],
    estimators: Mapping[str, Sequence[str] | None],
) -> Schema:
    """`estimators` has the columns that each was fitted on, where it knows them."""
    names: list[str] = []
    for guest in saved:
        _found(guest.name, guest.schema.inputs, schema)
    for name, known in estimators.items():
        names += offered_columns(schema) if known is None else _found(name, known, schema)
    derived = {each.name: each.kind != "date" for each in schema.derived}
    own = tuple(
        (name, derived[name] if name in derived else _holds_numbers(table.cells[name]))
        for name in dict.fromkeys(names)
    )
    return replace(schema, guests=tuple(saved), own=own, container=container_of(table.native))


def offered_columns(schema: Schema) -> list[str]:
    """The table's features, and the columns that are left out only because they say nothing."""
    from voteql.data.columns.usefulness import CONSTANT, EMPTY

    offered = (None, CONSTANT, EMPTY)
    return [it.name for it in schema.columns if schema.left_out.get(it.name) in offered]


def _found(reader: str, wanted: Iterable[str], schema: Schema) -> list[str]:
    columns = [column.name for column in schema.columns]
    names = {name: find_name(name, [*columns, schema.target or ""]) for name in wanted}
    if schema.target is not None and schema.target in names.values():
        message = f"`{reader}` reads `{schema.target}`, which is the target here"
        raise mistake(message, "use a model that was fitted without it")
    if absent := [name for name, found in names.items() if not found]:
        message = f"`{reader}` reads {listing(absent)}, which the table lacks"
        raise mistake(message, f"its columns are {listing(columns)}")
    return [found for found in names.values() if found]


def own_column(table: Table, name: str, numbers: bool) -> OwnColumn:
    native, rows = None if name in table.derived_names else table.native, table.row_numbers - 1
    if isinstance(native, np.ndarray):
        return OwnColumn(native[:, int(name.removeprefix("x"))], rows)
    if native is not None and type(native).__module__.startswith(("pandas", "polars")):
        names = {str(each).strip(): each for each in native.columns}
        if name in names:
            return OwnColumn(native[names[name]], rows)
    cells = table.cells[name]
    if numbers and cells.values is not None:
        return OwnColumn.of(cells.values)
    texts = cells.spellings.texts
    if numbers:
        return OwnColumn.of(cells.spellings.spread([_number(text) for text in texts]))
    words = np.array([None if is_gap(text) else text for text in texts], dtype=object)
    return OwnColumn.of(cells.spellings.spread(words))


def _holds_numbers(cells: Cells) -> bool:
    if cells.values is not None:
        return cells.stored_as == "number"
    return all(is_gap(text) or not np.isnan(_number(text)) for text in cells.spellings.texts)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
