"""The columns that describe rows instead of feeding models: id, group, time, weight, folds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.cells.labels import (
    are_fellows_of_na,
    in_level_order,
)
from voteql.data.cells.units import CLOCK, SHORT_CLOCK
from voteql.data.columns.category import CategoryColumn, level_counts
from voteql.data.columns.column import Column
from voteql.data.columns.date import DateColumn
from voteql.data.columns.kinds import kind_of
from voteql.data.columns.number import NumberColumn, measure_column
from voteql.data.columns.ordinal import OrdinalColumn
from voteql.data.columns.readings import has_fractions, readings
from voteql.data.declared.mentions import in_spec
from voteql.data.roles import Mention, Roles
from voteql.data.table import Table
from voteql.errors import counted, mistake

_DAY = 86_400


def weights_of(table: Table, name: str, column: Column) -> NDArray[Any]:
    weights = column.read_or_refuse(table, name)
    _refuse(table, name, "the sample weight", ~(weights >= 0), "a weight of zero or more")
    if not weights.any():
        raise mistake(
            f"the sample weight `{name}` is zero in every row of {table.source}",
            "give some rows a weight above zero",
        )
    shares: NDArray[Any] = weights / weights.max()  # so that no sum or square overflows
    return shares


def time_column(
    table: Table, time: Mention, roles: Roles
) -> NumberColumn | DateColumn | OrdinalColumn:
    """A column whose values are in the order of time, or an error."""
    name = time.text
    if time in roles.ordinal:
        return OrdinalColumn.learn(table, name, roles)
    if time in roles.numeric or (
        name in table.derived_names and table.cells[name].stored_as != "date"
    ):
        return measure_column(table, name, roles)
    kind = "date" if time in roles.date else kind_of(table, name)
    if kind == "date":
        return DateColumn.learn(table, name, roles)
    cure = "write its dates like 2024-01-31 or 2024-01-31 14:30"
    if kind == "category":
        words = readings(table, name, "date").words
        example = table.quote(name, words[0] if len(words) else 0)
        message = f"the time `{name}` must hold dates or numbers, and has {example}"
        raise mistake(message, cure, time.span)
    column = measure_column(table, name, roles)
    if doubt := _doubt_about_order(column, column.read_or_refuse(table, name)):
        raise mistake(
            f"the time `{name}` may not be in order: {table.quote(name, 0)} looks like {doubt}",
            f"{cure}; or, if a larger value is always later, write `numeric {in_spec(name)}`",
            time.span,
        )
    return column


def times_of(table: Table, name: str, column: Column) -> NDArray[Any]:
    times = column.read_or_refuse(table, name)
    _refuse(table, name, "the time", np.isnan(times), "a time")
    return times


def memberships(table: Table, name: str, role: str) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Each row's group or fold, as an index into their sorted names; and those names."""
    levels = level_counts(table, name)
    if are_fellows_of_na(levels):
        levels = level_counts(table, name, real=("NA",))
    names = in_level_order(levels)
    codes = CategoryColumn(name, levels=names).read_all(table, name)
    _refuse(table, name, f"the {role}", np.isnan(codes), f"a {role}")
    return codes.astype(np.int64), names


def _doubt_about_order(column: NumberColumn, times: NDArray[Any]) -> str | None:
    times = times[~np.isnan(times)]
    if not len(times):
        return None
    if column.unit in (CLOCK, SHORT_CLOCK):
        # In the file's order, such times are of one day.
        shuffled = times.max() < _DAY and (np.diff(times) < 0).any()
        return "a time of day with no date" if shuffled else None
    if has_fractions(times):
        return _dotted_date(np.unique(times))
    if np.ptp(times) < 100 or not 10_000 < times.min() <= times.max() < 1e8:
        return None
    digits = np.unique(times).astype(np.int64)
    start, year = np.divmod(digits, 10_000)
    if _mostly((year >= 1900) & (year < 2100) & ((start <= 12) | (start > 100))):
        return "a date whose year is last"
    middle, last = np.divmod(year, 100)
    if np.isin(start, (19, 20)).all() and last.max() <= 53:
        return None  # a year and its month or week, as in 202401
    low, high = np.minimum(start, middle), np.maximum(start, middle)
    return "a date of six digits" if _mostly((low >= 1) & (low <= 12) & (high <= 31)) else None


def _dotted_date(times: NDArray[Any]) -> str | None:
    """What numbers like `3.2024`, `31.01` or `2024.10` may be, if that is another order."""
    whole, part = np.divmod(np.round(times * 10_000), 10_000)
    if np.isin(whole, range(1, 13)).all() and np.isin(part, range(1900, 2100)).all():
        return "a month and a year" if np.ptp(part) else None
    if np.isin(whole, range(1, 32)).all() and np.isin(part, range(100, 1300, 100)).all():
        return "a day and a month" if np.ptp(part) else None
    unpadded = np.isin(part, [*range(1000, 10_000, 1000), 1100, 1200]).all()
    if unpadded and np.isin(whole, range(1500, 2100)).all() and (part % 1000).any():
        return "a year and a month" if part.max() > 1200 else None
    return None


def _mostly(mask: NDArray[Any]) -> bool:
    return bool(mask.mean() > 0.9)


def _refuse(table: Table, name: str, role: str, bad: NDArray[Any], wanted: str) -> None:
    if bad.any():
        raise mistake(
            f"{role} `{name}` is unusable in {counted(int(bad.sum()), 'row')}, "
            f"starting with {table.quote(name, int(bad.argmax()))}",
            f"give every row {wanted}, or remove those rows",
        )
