"""The rows of a table, parted by the values of one column."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.column import Column
from voteql.data.columns.date import DateColumn
from voteql.data.columns.kinds import are_codes, kind_of
from voteql.data.columns.missing import without_missing
from voteql.data.columns.number import measure_column
from voteql.data.columns.ordinal import OrdinalColumn
from voteql.data.dataset import Dataset, Segments
from voteql.data.declared.long_form import LongForm
from voteql.data.declared.mentions import missing_column
from voteql.data.expressions.derived import with_derived
from voteql.data.roles import Mention, Roles
from voteql.data.schema import Schema, find_name
from voteql.data.table import Table
from voteql.errors import VoteQLError, mistake

_MOST_VALUES = 24  # more numbers than this are cut into bands, and more dates into periods
_BANDS = 5
_MOST_SEGMENTS = 100
_Coded = tuple[list[str], NDArray[Any]]  # names; and for each row an index into them, or NaN


def segmented(encoded: Dataset, table: Table, schema: Schema, by: str | None) -> Dataset:
    """`encoded`, with its segments by any column of the table that it was made from."""
    if by is None:
        return encoded
    if encoded.y is None:
        raise mistake("with no target there are no scores to part by a column", "leave out `--by`")
    derived = [each.name for each in schema.derived]
    name = find_name(by, derived) or by
    found = {it: it if it in derived else _name_in(table, it) for it in schema.lineage([name])}
    name = found[name]
    missing = dict(schema.missing)
    table = without_missing(table, [(it, missing[it]) for it in found.values() if it in missing])
    if schema.crowd:
        names = [find_name(it, table.names) or it for it in schema.crowd.names]
        long_form = LongForm.of(table, names)
        long_form.refuse_varying(map(Mention, found.values()))
        table = long_form.items
    if encoded.row_numbers is not None:
        table = table.take(np.searchsorted(table.row_numbers, encoded.row_numbers))
    table = with_derived(table, schema, found, faults={})
    column = _column(table, name, schema)
    values = column.read_all(table, name)
    values = np.where(np.isfinite(values), values, np.nan)
    if isinstance(column, CategoryColumn):
        names, codes = _commonest(list(column.levels), values)
    elif isinstance(column, OrdinalColumn):
        names, codes = _commonest(list(column.levels), values - 1)
    else:
        names, codes = _periods(values) if column.kind == "date" else _bands(values)
    codes = np.nan_to_num(codes, nan=len(names)).astype(int)
    return replace(encoded, segments=Segments(name, (*names, "(blank)"), codes))


def _name_in(table: Table, written: str) -> str:
    if (name := find_name(written, table.names)) is None:
        raise VoteQLError(missing_column(Mention(written), table, table.names))
    return name


def _column(table: Table, name: str, schema: Schema) -> Column:
    """Numbers, dates and ranks are read as in training, where it read them."""
    trained = {it.name: it for it in (*schema.columns, *schema.measures) if it.kind != "ignored"}
    if name in trained and trained[name].kind in ("number", "date", "ordinal"):
        return trained[name]
    names = name in trained or name in (schema.group, schema.folds, schema.target)
    kind = "category" if names or are_codes(table, name) else kind_of(table, name)
    if kind == "number":
        return measure_column(table, name, Roles())
    return (DateColumn if kind == "date" else CategoryColumn).learn(table, name, Roles())


def _commonest(names: list[str], codes: NDArray[Any]) -> _Coded:
    if len(names) <= _MOST_SEGMENTS:
        return names, codes
    known = ~np.isnan(codes)
    counts = np.bincount(codes[known].astype(int), minlength=len(names))
    kept = np.sort(np.argsort(-counts, kind="stable")[: _MOST_SEGMENTS - 1])
    renumbered = np.full(len(names), len(kept))
    renumbered[kept] = np.arange(len(kept))
    codes[known] = renumbered[codes[known].astype(int)]
    return [*(names[at] for at in kept), f"({len(names) - len(kept):,} rarer values)"], codes


def _bands(values: NDArray[Any]) -> _Coded:
    """Each value alone; or bands of about equal size, named for their least and greatest."""
    known = values[~np.isnan(values)]
    lows = distinct = np.unique(known)
    if len(distinct) > _MOST_VALUES:
        shares = np.arange(1, _BANDS) / _BANDS
        tops = np.searchsorted(distinct, np.quantile(known, shares, method="lower"))
        lows = distinct[np.unique(np.append(tops + 1, 0) % len(distinct))]
    highs = distinct[np.roll(np.searchsorted(distinct, lows), -1) - 1]
    ends = np.column_stack([lows, highs])
    names = [
        f"{low:.12g}" if low == high else f"{low:.12g} to {high:.12g}"
        for low, high in (_rounded(ends) if len(distinct) > _MOST_VALUES else ends)
    ]
    return names, _by_start(lows, values)


def _rounded(values: NDArray[Any]) -> NDArray[Any]:
    """To the fewest decimal places, from two, that keep them apart."""
    tries = (np.round(values, places) for places in range(2, 12))
    return next((it for it in tries if len(np.unique(it)) == len(np.unique(values))), values)


def _periods(seconds: NDArray[Any]) -> _Coded:
    """Days, or else months, or else years."""
    moments = seconds[~np.isnan(seconds)].astype("datetime64[s]")
    for unit in "DMY":
        starts = np.unique(moments.astype(f"datetime64[{unit}]"))
        if len(starts) <= _MOST_VALUES:
            break
    codes = _by_start(starts.astype("datetime64[s]").astype(float), seconds)
    return _commonest(list(map(str, starts)), codes)


def _by_start(starts: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.isnan(values), np.nan, np.searchsorted(starts, values, side="right") - 1)
