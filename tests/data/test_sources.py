"""Formats other than CSV keep their types, and every way of splitting text keeps its rows."""

import csv
import io
import random
from datetime import time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal
from pyarrow import parquet
from sklearn.datasets import dump_svmlight_file

from tests.data.tables import batches, kinds, notes, predict, refusal, rows_text, saved, train
from tests.data.test_files import as_workbook
from voteql.data.file_options import DEFAULT_OPTIONS
from voteql.data.reading import read_batches, read_table
from voteql.data.sources import text as text_source

X = np.random.default_rng(0).normal(size=(24, 2)).round(2)
ROWS = [[*row, "ab"[number % 2]] for number, row in enumerate(X.tolist())]
PLAIN = rows_text([["u", "v", "y"], *ROWS])
ARFF_HEAD = "% about\n@RELATION r\n@attribute 'u' real\n@attribute v INTEGER\n@attribute y {a, b}\n"
ALIKE = {
    "spaces": PLAIN.replace(",", " "),
    "aligned": "  " + PLAIN.replace(",", "  \t ").replace("\n", "\n  "),
    "r row names": "u\tv\ty\n" + rows_text([[7 * n, *row] for n, row in enumerate(ROWS)], "\t"),
    "arff": ARFF_HEAD + "@data\n" + rows_text(ROWS),
    "arff with spaces": ARFF_HEAD + "@data\n" + rows_text(ROWS, " ").replace("\n", ", % so\n"),
    "sparse arff": ARFF_HEAD + "@data\n" + "".join("{{0 {},1 {},2 {}}}\n".format(*r) for r in ROWS),
    "qualtrics": PLAIN.replace("\n", '\nU?,V?,Y?\n"{""ImportId"":""a""}",b,c\n', 1),
}


@pytest.mark.parametrize("form", ALIKE)
def test_other_forms_of_text_read_like_the_csv(form):
    schema, dataset = train(ALIKE[form])
    assert (schema.inputs, schema.classes) == (("u", "v"), ("a", "b"))
    assert_array_equal(dataset.X, X)
    assert_array_equal(predict(ALIKE[form], train(PLAIN)[0]), X)


def test_without_a_header_columns_go_by_position():
    assert "--no-header" in refusal(train, rows_text(ROWS))
    schema, dataset = train(rows_text(ROWS), target="column_3", header=False)
    assert schema.inputs == ("column_1", "column_2")
    assert_array_equal(dataset.X, X)


def test_a_bad_arff_line_is_named():
    assert "line 8" in refusal(train, ARFF_HEAD + "@data\n1,2,a\n1,2,c\n")


def test_libsvm_leaves_out_zeros_and_even_whole_columns():
    content = io.BytesIO()
    dump_svmlight_file(X * (X > 0), np.arange(24) % 2 * 2 - 1, content, zero_based=False)
    schema, dataset = train(content.getvalue())
    assert (schema.inputs, schema.classes) == (("x1", "x2"), ("-1", "1"))
    assert np.allclose(dataset.X, X * (X > 0))
    assert_array_equal(predict("0 2:5\n0 2:6\n", schema), [[0, 5], [0, 6]])


@pytest.mark.parametrize("seed", range(20))
def test_any_batches_hold_the_rows_that_python_finds(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(text_source, "CHUNK_BYTES", draw.randrange(1, 400))
    monkeypatch.setattr(text_source, "CHUNK_LINES", draw.randrange(10, 30))
    cells = ['5" nail', '"1 High St\nLeeds"', '"a,b"', '"say ""no"""', "", "bolt", '"x\n\ny,z"']
    cells = draw.sample(cells, draw.randrange(2, 7))
    lines = [",".join(draw.choices(cells, k=3)) for _ in range(200)]
    text = "\n".join(["p,q,r", "bolt,nut,pin", *lines, ""])
    schema, _ = train("p,q,r,y\nk,l,m,a\nl,m,k,b\nk,l,m,b\nl,m,k,a\n")
    expected = list(csv.reader(io.StringIO(text)))[1:]
    path = saved(text)
    for tables in (read_batches(path, DEFAULT_OPTIONS, schema), [read_table(path, schema=schema)]):
        columns = ([each.text.to_list() for each in table.cells.values()] for table in tables)
        rows = [[cell or "" for cell in row] for part in columns for row in zip(*part, strict=True)]
        assert rows == expected


@pytest.mark.parametrize(
    ("last", "rows"), [("u3", 3), ("Source: a survey", 2), ("```", 2), (",,", 3)]
)
def test_a_short_last_row_is_no_footnote(last, rows):
    assert len(predict(f"id,u,v\nu1,1,2\nu2,3,4\n{last}\n", train(PLAIN)[0])) == rows


def test_a_long_row_cannot_hide_an_empty_line():
    table = read_table(saved("u,v,y\n" + "1,2,a\n" * 200 + "3,4,b,,\n\n5,6,a\n"))
    assert table.cells["u"].text.to_list()[199:] == ["1", "3", "5"]


def test_units_stop_a_prediction_but_words_in_a_real_row_do_not():
    schema, _ = train(rows_text([["u", "v", "kind", "y"], *([*row, row[2]] for row in ROWS)]))
    assert "row of units" in refusal(predict, "u,v,kind\ncm,kg,\n1,2,a\n", schema)
    (dataset,) = batches("u,v,kind\nYes,No,b\n1,2,a\n", schema)
    assert dataset.unreadable.tolist() == [True, False]


def test_a_row_of_questions_never_becomes_a_class():
    answers = [[f"2024-01-{day:02}", "ab"[day % 2]] for day in range(1, 29)]
    assert "line 2" in refusal(train, rows_text([["day", "y"], ["When?", "Why?"], *answers]))
    assert len(train(rows_text([["day", "y"], ["unknown", "a"], *answers]))[1]) == 29


def test_a_workbook_keeps_text_times_and_merged_cells():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "[h]:mm"})
        sheet.write_row(0, 0, ["site", "took", "sum", "y"])
        for row in range(1, 9):
            sheet.write_datetime(row, 1, timedelta(hours=5 * row), clock)
            sheet.write_formula(row, 2, "=1", None, "#N/A" if row == 1 else row**2)
            sheet.write_string(row, 3, ["250.1", "250.10"][row % 2])
        sheet.merge_range(1, 0, 4, 0, "north")
        sheet.merge_range(5, 0, 8, 0, "south")
    schema, dataset = train(content.getvalue())
    assert set(schema.classes) == {"250.1", "250.10"}
    assert_array_equal(dataset.X[[0, 3, 7]], [[0, 18e3, np.nan], [0, 72e3, 16], [1, 144e3, 64]])


def test_any_mistake_in_a_workbook_offers_its_other_sheets():
    content = as_workbook(Pivot=[["k", "n"], ["a", 2], ["b", 3]], Data=[["u", "v", "y"], *ROWS])
    message = refusal(train, content)
    assert all(part in message for part in ("`Pivot`", "`Data`", "--sheet")), message
    assert "sheet" not in notes(train(content, sheet="Data")[1])


@pytest.mark.parametrize("stored", [False, True])
def test_arrow_types_and_a_pandas_index(stored):
    zone = timezone(timedelta(hours=5, minutes=30))
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["1970-01-01 06:00", "1970-01-01 07:00"]).tz_localize(zone),
            "big": [2**62, 2**61 + 1],
            "at": [time(1), time(0, 2)],
            "y": ["a", "b"],
        },
        index=pd.Index([1.5, 0.25], name="key"),
    )
    exact = pa.array([Decimal("1.25"), Decimal(3)], pa.decimal256(50, 2))
    source = pa.Table.from_pandas(frame).add_column(0, "exact", exact)
    if stored:
        parquet.write_table(source, content := io.BytesIO())
        source = content.getvalue()
    schema, dataset = train(source, target=None)
    assert schema.target == "y" and kinds(schema)["when"] == "date"
    assert_array_equal(dataset.X, [[1.25, 1_800, 2.0**62, 3_600], [3, 5_400, 2.0**61, 120]])


def test_another_encoding_is_suggested_than_the_one_that_failed():
    message = refusal(train, PLAIN.encode() + b"1,2,\x81\n", encoding="cp1252")
    assert "--encoding gbk" in message and "--encoding cp1252" not in message
