"""The values that a condition compares a column with, coded as that column's cells are."""

from __future__ import annotations

from voteql.data.cells.dates import parse_date
from voteql.data.cells.labels import find_label, is_blank
from voteql.data.columns.category import CategoryColumn
from voteql.data.columns.column import Column
from voteql.data.columns.ordinal import OrdinalColumn
from voteql.data.roles import Term
from voteql.errors import did_you_mean, listing, mistake

A_DATE = 'a date in quotes, like "2024-01-31"'


def coded(value: Term, column: Column) -> float:
    code: float | None
    if isinstance(column, CategoryColumn | OrdinalColumn):
        known = find_label(value.text, column.levels) is not None
        code = column.read(value.text) if known else None
        problem = f"`{column.name}` is never `{value.text}`"
        cure = did_you_mean(value.text, column.levels) or f"it holds {listing(column.levels)}"
    elif column.kind == "text":
        code = None if is_blank(value.text) else column.read(value.text)
        problem, cure = f"`{value.span.text}` is a blank in `{column.name}`", "write `is missing`"
    elif column.kind == "date":
        code = parse_date(value.text) if value.kind == "string" or value.text.isdigit() else None
        problem = f"`{column.name}` holds dates, and `{value.text}` is not one"
        cure = f"write {A_DATE}"
    else:
        code = float(value.text) if value.kind == "number" else None
        problem = f"`{column.name}` holds numbers, and `{value.span.text}` is not one"
        cure = "write a number without quotes, or `is missing`"
    if code is None:
        if value.text.lower() in ("", "missing", "null", "none", "na", "nan"):
            cure = "to test for a blank, write `is missing`"
        raise mistake(problem, cure, value.span)
    return float(code)
