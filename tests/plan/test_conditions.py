"""Conditions on the file's own values, against SQLite, which treats blanks the same way."""

import itertools
import sqlite3

import numpy as np
import polars as pl
import pytest

from voteql.api.inputs import read_problem

ROWS = list(
    itertools.product([-1.5, 0, 2, None], ["a", "b c", None], ["2024-01-05", "2024-03-20", None])
)
CONDITIONS = [
    *(f"x {operator} 0" for operator in ("<", "<=", "=", "!=", ">=", ">")),
    "x = -1.5",
    "x in (0, 2)",
    "x not in (0, 7)",
    "not x < 0",
    "x is missing",
    "kind is not missing",
    "kind = 'b c'",
    "KIND != 'a'",
    "kind in ('a', 'b c')",
    "day < '2024-02-01'",
    "day = '2024-03-20'",
    "x > 0 or kind = 'a' and day > '2024-02-01'",
    "not (x > 0 or kind = 'a')",
    "not (x > 0 and kind = 'a')",
    "not x > 0 and not kind is missing or day is missing",
]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_condition_holds_where_it_does_in_sql(condition):
    database = sqlite3.connect(":memory:")
    database.execute("create table cells (x, kind, day)")
    database.executemany("insert into cells values (?, ?, ?)", ROWS)
    query = f"select rowid - 1 from cells where {condition.replace('missing', 'null')}"
    expected = [row for (row,) in database.execute(query)]
    database.close()

    table = pl.DataFrame(ROWS, schema=["x", "kind", "day"], orient="row")
    table = table.with_columns(label=pl.Series(["no", "yes"] * (len(ROWS) // 2)))
    problem = read_problem(f"route(when {condition} then lr, else nb)", table)
    holds = problem.plan.ensembles[0].conditions[0].holds(problem.table.conditions)
    assert np.flatnonzero(holds).tolist() == expected
