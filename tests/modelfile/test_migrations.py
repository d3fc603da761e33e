"""A schema of format 1 reads cells as release 0.1.0 did, from which these values were taken."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.data.tables import predict, rows_text, unanswered
from voteql.data.schema import Schema
from voteql.modelfile.migrations import migrated

DAY = 86_400


def format_1(kind, **fields):
    blank = {"levels": [], "reason": None, "notation": None, "unit": ""}
    columns = [
        blank | {"name": "x", "kind": kind} | fields,
        blank | {"name": "z", "kind": "number"},
    ]
    schema = {
        "task": "classification", "classes": ["no", "yes"], "positive": 1, "target": "y",
        "id": None, "group": None, "time": None, "sample_weight": None, "folds": None,
        "columns": columns, "conditions": [], "voters": [], "measures": [],
    }  # fmt: skip
    return Schema.restored(migrated({"format": 1, "schema": schema})["schema"])


def table(cells):
    return rows_text([["x", "z"], *([cell, 3] for cell in cells)])


@pytest.mark.parametrize(
    ("kind", "fields", "values"),
    [
        ("number", {"unit": "%"}, {"12%": 12, "12": 12, "0": 0, "7.5 %": 7.5}),
        ("number", {}, {"12%": 12, "$5": 5, "80-": -80, "Yes": np.nan, "02:31:38": np.nan}),
        ("number", {"unit": "kg"}, {"5 kg": 5, "5": 5, "500 g": np.nan}),
        ("number", {"unit": "k€"}, {"5 k€": 5, "5": 5}),
        ("number", {"notation": "comma"}, {"1.234": 1234, "2,5": 2.5, "2.5": 2.5}),
        ("date", {"notation": "day_first"}, {"03/01/1970": 2 * DAY, "01/13/1970": 12 * DAY}),
        ("date", {}, {"1/31/55": 31_076 * DAY, "soon": np.nan}),
        ("category", {"levels": ["60kg", "70kg"]}, {"70kg": 1, "80kg": -1}),
    ],
)
def test_cells_keep_their_values(kind, fields, values):
    schema = format_1(kind, **fields)
    assert not unanswered(table(values), schema)
    assert_array_equal(predict(table(values), schema)[:, 0], list(values.values()))


def test_a_bare_fraction_is_still_in_doubt_among_per_cents():
    assert "per cents" in unanswered(table(["0.12"]), format_1("number", unit="%"))
