"""Settling in training what `1,234` and `01/02/2024` mean, or refusing to guess."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from voteql.data.cells.dates import day_text
from voteql.data.columns.readings import Readings, has_fractions, likely_kind, readings
from voteql.errors import mistake

if TYPE_CHECKING:
    from voteql.data.table import Table

DESCRIPTIONS = {
    "point": "a decimal point",
    "comma": "a decimal comma",
    "day_first": "the day first",
    "month_first": "the month first",
}
_NOTATIONS = {"number": ("point", "comma"), "date": ("day_first", "month_first")}
_SETTINGS = {"number": "decimal", "date": "dates"}
_REWRITE = {
    "number": "write its numbers with a decimal point and no thousands separators",
    "date": "write its dates like 2024-01-31",
}


def learn_notation(table: Table, name: str, kind: str, read: Readings, declared: str | None) -> Any:
    """What the column itself proves, else what the spec says, else what the others prove."""
    notations, (first, second) = _NOTATIONS[kind], read.proofs
    if first is not None and second is not None:
        raise mistake(
            f"`{name}` mixes two notations: {table.quote(name, first)} has "
            f"{DESCRIPTIONS[notations[0]]}, and {table.quote(name, second)} has "
            f"{DESCRIPTIONS[notations[1]]}",
            f"{_REWRITE[kind]}, or leave it out with `drop`",
        )
    if proven := _proven(table, name, kind):
        if kind == "date" and declared not in (None, proven):
            raise mistake(
                f"the spec says `dates {declared}`, but `{name}` has "
                f"{table.quote(name, first or second or 0)}",
                f"write `dates {proven}`, or {_REWRITE[kind]}",
            )
        return proven
    if declared or read.torn is None:
        return declared
    if len(shown := habits(table, kind)) == 1:
        return min(shown)
    if not shown and kind == "number" and _point_is_safe(table, name, read):
        return "point"
    either = " or ".join(
        f"{value:.10g}" if kind == "number" else day_text(value)
        for value in (read.first[read.torn], read.second[read.torn])
    )
    cure = " or ".join(f"`{_SETTINGS[kind]} {notation}`" for notation in notations)
    raise mistake(
        f"`{name}` is ambiguous: {table.quote(name, read.torn)} could be {either}",
        f"add {cure} to the spec",
    )


def habits(table: Table, kind: str) -> set[str]:
    """The notations that the table's columns prove."""

    def proven() -> set[str]:
        given = (name for name in table.names if name not in table.derived_names)
        names = (name for name in given if likely_kind(table, name) == kind)
        return set(filter(None, (_proven(table, name, kind) for name in names)))

    return table.remember(("habits", kind, None), proven)


def _proven(table: Table, name: str, kind: str) -> str | None:
    read = readings(table, name, kind)
    if kind == "number" and table.cells[name].stored_as == "number":
        return "point" if has_fractions(read.first[:1000]) else None
    first, second = read.proofs
    return None if (first is None) == (second is None) else _NOTATIONS[kind][first is None]


def _point_is_safe(table: Table, name: str, read: Readings) -> bool:
    """`1.234` is a fraction, except with the separators that go with a decimal comma."""
    if (np.abs(read.first) > np.abs(read.second)).any():
        return False
    # Thousands show as `950` beside `1.234`; fixed decimals would have made it `950.000`.
    among_hundreds = ((read.first == read.second) & (np.abs(read.first) >= 100)).any()
    return table.separator != ";" and not (table.separator == "\t" and among_hundreds)
