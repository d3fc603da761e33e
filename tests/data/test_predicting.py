"""Reading new rows with a saved schema."""

import copy
import hashlib
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.data.tables import batches, columns_text, notes, predict, refusal, train, unanswered
from voteql.data.schema import Schema

TRAINING = columns_text(
    ";",
    key=["a1", "a2", "a3", "a4"],
    rating=["good", "average", "good", "poor"],
    price=["1,5 €", "2 €", "7 €", "4 €"],
    day=["13/01/2024", "01/02/2024", "05/02/2024", "09/03/2024"],
    y=["no", "yes", "no", "no"],
)
SCHEMA = train(TRAINING, id="key")[0]
STORED = json.loads(json.dumps(SCHEMA.to_json()))


@pytest.mark.parametrize("key", STORED)
def test_a_damaged_schema_is_refused(key):
    with pytest.raises(ValueError, match=f"`{key}`"):
        Schema.restored(STORED | {key: {"a": 1}})


@pytest.mark.parametrize("position", range(len(SCHEMA.columns)))
def test_a_damaged_column_is_refused(position):
    for key in STORED["columns"][position]:
        stored = copy.deepcopy(STORED)
        stored["columns"][position][key] = {"a": 1}
        with pytest.raises(ValueError, match="`columns`"):
            Schema.restored(stored)


def test_columns_are_matched_by_name():
    text = "extra,DAY, price ,rating\nq,02/01/1970,3,poor\n"
    assert predict(text, SCHEMA).tolist() == [[2, 3, 86_400]]
    assert "no column `price`" in refusal(predict, "day,rating\n02/01/1970,poor\n", SCHEMA)


def test_blanks_and_new_levels_keep_their_rows():
    (dataset,) = batches("rating,price,day\n-,-,-\n,2,\nsuperb,,\nNA,NA,NA\nGOOD,1,\n", SCHEMA)
    nan = np.nan
    assert_array_equal(dataset.X[:, :2], [[-1, nan], [nan, 2], [-1, nan], [nan, nan], [1, 1]])
    assert "2 values that training never saw" in notes(dataset)
    assert "every feature is blank in 1 row, starting on line 5" in notes(dataset)


def test_an_empty_line_is_a_row_only_where_there_is_one_column():
    one, _ = train(columns_text(x=[4, 9]))
    assert_array_equal(predict("x\n1\n\n3\n\n", one), [[1], [np.nan], [3]])
    two, _ = train(columns_text(x=[4.5, 9], z=[1, 7]))
    assert_array_equal(predict("x,z\n1.5,2\n\n3,4\n", two), [[1.5, 2], [3, 4]])
    rows = predict("x,z\n" + "1.5,2\n" * 200 + "NaN,NaN\n", two)
    assert_array_equal(rows[199:], [[1.5, 2], [np.nan, np.nan]])


def test_ordinary_last_rows_are_not_taken_for_totals():
    assert len(predict("rating,price,day\ngood,1,\npoor,2,\naverage,3,\n", SCHEMA)) == 3
    counts, _ = train(columns_text(x=[4, 9]))
    assert len(predict("x\n1\n1\n1\n1\n4\n", counts)) == 5


def test_a_column_of_the_wrong_kind_or_unit_is_not_read():
    assert "holds numbers, but has `good` on line 2" in unanswered(
        "rating,price,day\n1,good,\n2,poor,\n", SCHEMA
    )
    assert "numbers in `€`, but has `$3`" in unanswered("rating,price,day\ngood,$3,\n", SCHEMA)


def test_ids_keep_their_spelling_and_a_lasting_hash():
    (dataset,) = batches("key,rating,price,day\n12,good,1,\n12.0,good,1,\n012,good,1,\n", SCHEMA)
    assert dataset.ids.tolist() == ["12", "12.0", "012"]
    twelve = int.from_bytes(hashlib.blake2b(b"12", digest_size=8).digest(), "little")
    assert [int(each) == twelve for each in dataset.id_hashes] == [True, True, False]


@pytest.mark.parametrize("last", ["4,5,6", "4,5"])
def test_a_row_of_blanks_is_a_row(last):
    schema, _ = train(columns_text(a=[4, 9], b=[1, 7], c=[2, 5]))
    (dataset,) = batches(f"a,b,c\n1,2,3\n,,\n{last}\n,,\n", schema)
    assert len(dataset) == 4 and "every feature is blank in 2 rows" in notes(dataset)
