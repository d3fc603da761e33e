"""A dict is read without a table where it can be, and must be answered as a table's row is."""

import random
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import voteql
from voteql.data.encoding import encode
from voteql.data.reading import read_table
from voteql.data.records import plain_record

ROWS = range(300)
TABLE = pl.DataFrame(
    {
        "id": [f"u{row}" for row in ROWS],
        "size": [np.sin(row) for row in ROWS],
        "price": [f"{row * 7 % 90},5 €" for row in ROWS],
        "share": [f"{row * 13 % 100}%" for row in ROWS],
        "day": [f"{2000 + row % 23}-{1 + row % 12:02}-{1 + row % 25:02}" for row in ROWS],
        "city": [["Oslo", "Rome", "12", None][row % 4] for row in ROWS],
        "member": [row % 3 == 0 for row in ROWS],
        "grade": [["low", "high"][row % 7 > 2] for row in ROWS],
        "y": [["no", "yes"][int(np.sin(row) > 0)] for row in ROWS],
    }
)
SPEC = """target y; id id; ordinal grade (low, high)
route(when size > 0 then lr, else hard(constant[yes], constant[no]))"""
CELLS = [
    None, np.nan, np.inf, -np.inf, "", " ", "NA", "many", -1, 0, 12, 12.0, 0.25, 1e300, True, False,
    "12", "1.5", "2,5", "7%", "3 kg", " oslo", "Paris", "true", "high", "2020-02-03", 20200203,
    np.float32(0.5), np.int64(12), date(2020, 2, 3), Decimal("1.5"), b"Oslo",
]  # fmt: skip


@pytest.fixture(scope="module")
def model():
    return voteql.fit(SPEC, TABLE)


def test_rows_alone_are_answered_as_in_their_table(model):
    records = TABLE.to_dicts()
    assert all(plain_record(record, model.trained.schema) for record in records)
    whole, alone = model.decide(TABLE), [model.decide(record) for record in records]
    assert whole.tied.any()
    assert [each.prediction[0] for each in alone] == whole.prediction.tolist()
    assert np.array_equal([each.scores[0] for each in alone], whole.scores)


def test_any_cell_is_read_as_in_a_table_or_left_to_it(model):
    schema, draw, quick = model.trained.schema, random.Random(0), 0
    for name in TABLE.columns:
        for cell in CELLS:
            record = TABLE.row(draw.choice(ROWS), named=True) | {name: cell}
            if plain := plain_record(record, schema):
                table = encode(read_table(record, schema=schema), schema, "predict")
                assert not table.notes and table.unreadable is None, (name, cell)
                assert np.array_equal(plain.X, table.X, equal_nan=True), (name, cell)
                assert np.array_equal(plain.id_hashes, table.id_hashes), (name, cell)
                quick += 1
    assert quick > 100


def test_names_that_match_only_loosely_are_still_found(model):
    for record in TABLE.head(40).to_dicts():
        for name in ("id", "city"):
            renamed = {key.upper() if key == name else key: cell for key, cell in record.items()}
            assert model.predict(renamed) == model.predict(record)
