"""A row's outcome depends on that row and on training: not on its batch, nor on its source."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import voteql
from tests.data.tables import (
    batches,
    columns_text,
    noise,
    refusal,
    rows_text,
    saved,
    train,
    unanswered,
)
from voteql.cli import main

TRAINING = {
    "point": ["1.5", "20", "unknown", "7.25"],
    "comma": ["1,5", "20", "3", "7,25"],
    "thousands": ["1,234.5", "20", "3", "7"],
    "whole": ["3750", "1200", "80", "9000"],
    "share": ["12%", "40%", "3%", "7.5%"],
    "mass": ["12 kg", "500 g", "3 kg", "7 kg"],
    "day_first": ["13/01/2024", "01/02/2024", "05/05/2023", "06/07/2023"],
    "iso": ["2024-01-13", "2024-02-01", "2023-05-05", "2023-07-06"],
    "city": ["Oslo", "Rome", "007", "Oslo"],
}
NUMBERS = ["1.234", "2.5", "0.12", "12", "950", "", "1e3", "-7", "1234.5"]
DATES = ["2024-01-31", "2023-12-01", ""]
MIXED = [
    *NUMBERS, *DATES, "1,234", "2,5", "1.234,5", "12%", "5 kg", "3 km", "$5", "Yes", "unknown",
    "NA", "-", "inf", "03/04/2024", "02/13/2024", "13/02/2024", "20240131", "oslo", "7", "1:02:03",
]  # fmt: skip


def outcomes(source, schema):
    """Each row's features, or infinities where it gets no answer."""
    return np.vstack(
        [
            each.X
            if each.unreadable is None
            else np.where(each.unreadable[:, None], np.inf, each.X)
            for each in batches(source, schema)
        ]
    )


def as_file(cells, separator=","):
    return rows_text([["x", "z"], *([cell, 3] for cell in cells)], separator)


def as_parquet(cells):
    content = io.BytesIO()
    pl.DataFrame({"x": cells, "z": 3}).write_parquet(content)
    return content.getvalue()


SOURCES = [
    as_file,
    lambda cells: as_file(cells, ";"),
    as_parquet,
    lambda cells: pl.DataFrame({"x": cells, "z": 3}),
    lambda cells: pd.DataFrame({"x": cells, "z": 3}),
    lambda cells: np.array([[cell, 3] for cell in cells], dtype=object),
]


@pytest.mark.parametrize("column", TRAINING)
def test_a_row_is_read_alike_alone_in_any_batch_and_from_any_source(column):
    schema, _ = train(columns_text(x=TRAINING[column], z=noise(4)))
    alone = {cell: outcomes(as_file([cell]), schema)[0] for cell in MIXED}
    assert 0 < sum(np.isinf(row[0]) for row in alone.values()) < len(MIXED) or column == "city"
    random = np.random.default_rng(0)
    # Long batches, and those of plain numbers or dates, take the quicker ways of reading.
    for pool, size in [(MIXED, 3), (MIXED, 600), (NUMBERS, 3), (NUMBERS, 150), (DATES, 150)]:
        for source in SOURCES:
            cells = random.choice(pool, size).tolist()
            assert_array_equal(outcomes(source(cells), schema), [alone[cell] for cell in cells])


@pytest.mark.parametrize("column", ["point", "thousands", "share", "mass", "city"])
def test_a_stored_number_is_read_as_its_text_is(column):
    schema, _ = train(columns_text(x=TRAINING[column], z=noise(4)))
    values = [0.12, 12.0, 7.0, -7.5, np.nan, np.inf]
    for source in SOURCES[2:]:
        assert_array_equal(outcomes(source(values), schema), outcomes(as_file(values), schema))


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_what_may_be_thousands_is_no_fraction_after_whole_numbers(separator, mark):
    text = columns_text(separator, x=TRAINING["whole"], z=noise(4))
    cells = [cell.replace(".", mark) for cell in ("3.750", "4.000", "90.000", "3.75", "3750.500")]
    read = outcomes(as_file(cells, separator), train(text)[0])[:, 0]
    assert read.tolist() == [np.inf, np.inf, 90, 3.75, 3750.5]
    assert "no mark for thousands" in unanswered(as_file(cells, separator), train(text)[0])
    declared, _ = train(text, decimal="point" if mark == "." else "comma")
    assert outcomes(as_file(cells, separator), declared)[0, 0] == 3.75
    assert outcomes(pl.DataFrame({"x": [3.125], "z": 3}), train(text)[0])[0, 0] == 3.125


@pytest.fixture(scope="module")
def model():
    x = np.arange(40) % 7
    return voteql.fit("lr", saved(columns_text(x=x, z=noise(40), y=np.where(x > 3, "hi", "lo"))))


def test_python_rejects_an_unreadable_row_or_raises(model):
    rows = pd.DataFrame({"x": ["6", "Yes", None], "z": 500})
    decision = model.decide(rows)
    assert decision.rejected.tolist() == [False, True, False]
    assert np.isnan(decision.scores[1]).all()
    for method in (model.predict, model.predict_proba):
        assert "`Yes` on row 2" in refusal(method, rows)


def test_the_command_names_an_unreadable_row_and_answers_the_rest(model, tmp_path):
    model.save(tmp_path / "model.vqm")
    rows = saved("x,z\n6,500\nYes,500\n0,500\n")
    result = CliRunner().invoke(main, ["predict", str(tmp_path / "model.vqm"), str(rows)])
    answers = [row["prediction"] for row in csv.DictReader(io.StringIO(result.stdout))]
    assert answers == ["hi", "", "lo"]
    assert "`Yes` on line 3" in result.stderr
