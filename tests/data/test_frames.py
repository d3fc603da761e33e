"""Data frames and arrays take the same path as files."""

import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from tests.data.tables import columns_text, kinds, predict, refusal, saved, train
from voteql.data.arrays import plain_dataset
from voteql.data.encoding import encode
from voteql.data.inference import infer_schema
from voteql.data.reading import read_table
from voteql.data.roles import Roles

COLUMNS = {
    "size": [1.234, None, 3.5, 1e-7],
    "count": [4, 9, None, 2],
    "city": ["Oslo", None, "Rome", "oslo "],
    "member": [True, False, False, True],
    "day": [datetime(2024, 1, 2, 3, 4), datetime(2024, 2, 1), None, datetime(1960, 5, 6)],
    "y": [1, 0, 1, 0],
}
FRAMES = {
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas arrow": lambda: pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas zoned": lambda: pd.DataFrame(COLUMNS).assign(
        day=lambda frame: frame.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS),
    "pyarrow": lambda: pa.table(COLUMNS),
}


def unlabelled(source):
    table = read_table(source)
    schema = infer_schema(table, Roles(), labelled=False)
    return schema, encode(table, schema, "train")


def encode_array(X, schema):
    return plain_dataset(X, schema) or encode(read_table(X), schema, "predict")


@pytest.mark.parametrize("library", FRAMES)
def test_a_frame_reads_like_its_file(library):
    from_file, expected = train(columns_text(**COLUMNS))
    schema, dataset = train(FRAMES[library]())
    assert (kinds(schema), schema.classes) == (kinds(from_file), ("0", "1"))
    assert_array_equal(dataset.X, expected.X)
    assert_array_equal(predict(FRAMES[library](), from_file), expected.X)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"zip": pd.Categorical([10, 9, 10])}),
        pl.DataFrame({"zip": pl.Series(["10", "9", "10"], dtype=pl.Categorical)}),
    ],
)
def test_a_categorical_type_is_honoured(frame):
    assert unlabelled(frame)[0].columns[0].levels == ("9", "10")


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "uint8", "bool", ">f8"])
@pytest.mark.parametrize("rows", [1, 30])
def test_a_numeric_array_keeps_every_column_and_value(dtype, rows):
    X = np.column_stack([np.arange(rows), np.ones(rows), np.arange(rows) % 3]).astype(dtype)
    X.setflags(write=False)
    schema, dataset = unlabelled(X)
    assert_array_equal(dataset.X, X)
    assert_array_equal(encode_array(X, schema).X, X)


def test_an_array_of_objects_is_typed_like_a_file():
    X = np.array([[1.234, "u"], [None, "v"], [3, "u"]], dtype=object)
    schema, dataset = unlabelled(X)
    assert_array_equal(dataset.X, [[1.234, 0], [np.nan, 1], [3, 0]])
    assert_array_equal(encode_array(X, schema).X, dataset.X)


def test_arrays_and_frames_stand_in_for_each_other_by_position():
    frame = pd.DataFrame({"one": 1.0, "x": [3.5, 2, 8], "flag": [True, False, True]})
    schema, dataset = unlabelled(frame)
    assert_array_equal(encode_array(frame.to_numpy(float), schema).X, dataset.X)
    assert_array_equal(predict(frame, unlabelled(frame.to_numpy(float))[0]), frame.to_numpy(float))


def test_faulty_arrays_and_frames_are_refused():
    schema, _ = unlabelled(np.eye(3))
    assert "2 columns, and training had 3" in refusal(encode_array, np.eye(2), schema)
    infinite = encode_array(np.array([[0, np.inf, 0], [0, 1, 0]]), schema)
    assert infinite.unreadable.tolist() == [True, False]
    for array in (np.ones(3), np.ones((0, 3)), np.ones((3, 0)), np.eye(3) * 1j):
        assert "has shape" in refusal(read_table, array)
    assert "repeated" in refusal(read_table, pd.DataFrame([[1, 2]], columns=["a", "a"]))
    assert "no data rows" in refusal(read_table, pd.DataFrame({"a": []}))
    assert "type `set`" in refusal(read_table, {1})


def test_reading_a_file_imports_no_heavy_library():
    script = (
        "import sys; from voteql.data import reading, starter;"
        "starter.starter_spec(reading.read_table(sys.argv[1]), 'y');"
        "print({'sklearn', 'pandas', 'pyarrow', 'narwhals'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, saved(columns_text(**COLUMNS))]
    assert subprocess.check_output(command, text=True).strip() == "set()"
