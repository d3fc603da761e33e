"""Adding the columns of `derive` to a table, and keeping the rows of `where`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from voteql.core.votes import Array
from voteql.data.columns.column import Column, Faults, blank_faults
from voteql.data.columns.missing import blanked
from voteql.data.declared.mentions import derivations_behind, target_in_derive
from voteql.data.expressions.compiler import ExpressionCompiler
from voteql.data.expressions.expression import Expression, ValueKind
from voteql.data.roles import Roles
from voteql.data.schema import Schema, find_name
from voteql.data.sources.typed_cells import number_text, numpy_cells, texts_of
from voteql.data.table import Cells, Table
from voteql.errors import Diagnostic, Span, mistake
from voteql.mistakes import Mistakes

_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # of the years 1 to 9999


def learn_expressions(table: Table, roles: Roles, schema: Schema) -> tuple[Schema, Table]:
    """The schema with its expressions, and the rows of `where` with the derived columns.

    What `where` does not need is learnt after it, so the rows that it leaves out may be untidy.
    """
    kinds: dict[str, ValueKind] = {each.name.text: "number" for each in roles.derived}
    compiled: dict[str, Expression] = {}
    mistakes, same_names = Mistakes(), {name: name for name in table.names}

    def compile_derived(rows: Table, wanted: Sequence[str]) -> Schema:
        earlier: dict[str, ValueKind] = {}
        for each in roles.derived:
            name = each.name.text
            if name in wanted and name not in compiled:
                with mistakes.noted():
                    compiler = ExpressionCompiler(rows, roles, earlier)
                    compiled[name] = compiler.compile(name, each.terms)
                    kinds[name] = compiled[name].kind
            earlier[name] = kinds[name]
        return replace(schema, derived=tuple(compiled[it] for it in kinds if it in compiled))

    if roles.where:
        behind = derivations_behind(roles.where.words, roles)
        schema = compile_derived(table, [each.name.text for each in behind])
        with mistakes.noted():
            compiler = ExpressionCompiler(table, roles, kinds)
            where = compiler.compile(roles.where.name.text, roles.where.terms, condition=True)
            if not mistakes.found:
                schema, rows = replace(schema, where=where), len(table)
                table = table.take(selected_rows(table, schema, same_names, roles.where.name.span))
                schema = replace(schema, unselected_rows=rows - len(table))
    schema = compile_derived(table, list(kinds))
    mistakes.raise_any()
    return schema, with_derived(table, schema, same_names | {name: name for name in kinds})


def target_readers(schema: Schema, roles: Roles, target: str) -> list[Diagnostic]:
    return [
        target_in_derive(target, term.span)
        for written, compiled in zip(roles.derived, schema.derived, strict=True)
        if any(column.name == target for column in compiled.columns)
        for term in written.terms
        if term.kind != "operator" and find_name(term.text, [target])
    ]


def selected_rows(
    table: Table, schema: Schema, found: Mapping[str, str], span: Span | None = None
) -> Array:
    """The positions of the rows where the schema's `where` holds."""
    assert schema.where is not None
    lineage = schema.lineage(column.name for column in schema.where.columns)
    wanted = [*(each for each in schema.derived if each.name in lineage), schema.where]
    values = _computed(table, wanted, schema, found, None)[schema.where.name]
    if not len(rows := np.flatnonzero(values.values == 1)):
        message = f"`where {schema.where.name}` holds for no row of {table.source}"
        raise mistake(
            message, "loosen the condition; a comparison with a blank does not hold", span
        )
    return rows


def with_derived(
    table: Table, schema: Schema, found: Mapping[str, str], faults: Faults | None = None
) -> Table:
    """Adds those that `found` names. An unreadable cell is an error, unless `faults` takes it."""
    if not (wanted := [each for each in schema.derived if each.name in found]):
        return table
    added = _computed(table, wanted, schema, found, faults)
    return replace(table, cells={**table.cells, **added}, derived_names=tuple(added))


def derived_from(operands: Mapping[str, Array], schema: Schema, rows: int) -> Table:
    """The derived columns that the models read, from the values of those behind them."""
    needed = schema.lineage(schema.used)
    wanted = [each for each in schema.derived if each.name in needed]
    cells = _evaluated(wanted, lambda column: operands[column.name], schema, rows)
    return Table("the derived columns", cells, np.arange(1, rows + 1), origin="frame")


def _computed(
    table: Table,
    expressions: Sequence[Expression],
    schema: Schema,
    found: Mapping[str, str],
    faults: Faults | None,
) -> dict[str, Cells]:
    @cache
    def read(column: Column) -> Array:
        if faults is None:
            return column.read_or_refuse(table, found[column.name])
        return blank_faults(column, column.read_all(table, found[column.name]), faults)

    return _evaluated(expressions, read, schema, len(table))


def _evaluated(
    expressions: Sequence[Expression], given: Callable[[Column], Array], schema: Schema, rows: int
) -> dict[str, Cells]:
    computed: dict[str, Cells] = {}
    missing = dict(schema.missing)

    def read(column: Column) -> Array:
        return (
            np.asarray(computed[column.name].values) if column.name in computed else given(column)
        )

    for each in expressions:
        cells = _cells(each.evaluate(read, rows), each.kind)
        computed[each.name] = blanked(cells, missing[each.name]) if each.name in missing else cells
    return computed


def _cells(values: Array, kind: ValueKind) -> Cells:
    if kind != "date":
        return Cells(partial(_texts, values), "number", values)
    real = (values >= _FIRST_SECOND) & (values <= _LAST_SECOND)
    return numpy_cells(np.where(real, np.round(values * 1e6), np.nan).astype("datetime64[us]"))


def _texts(values: Array) -> pl.Series:
    return texts_of((it if it == it else None for it in values.tolist()), number_text)
