import csv
import io

import numpy as np
import polars as pl
import pytest

from tests.data.tables import refusal, saved
from voteql.data.reading import read_table
from voteql.report import table_files
from voteql.report.table_files import distinct_name, write_table

FORMULAS = ["=1+1", "+A1", "-a1", "-2+3", "@SUM(1)", "\t=1", " =1", "＝1", "-cmd|x!A0", "'=A1"]


def content(*parts, path=""):
    file = io.BytesIO()
    write_table(parts, file, path)
    return file.getvalue()


def written(*parts):
    return list(csv.reader(io.StringIO(content(*parts).decode(), newline="")))


@pytest.mark.parametrize("text", FORMULAS)
def test_a_formula_becomes_text_in_cells_and_headers(text):
    assert written({text: [text, None], "n": [1, 2]}) == [
        ["'" + text, "n"],
        ["'" + text, "1"],
        ["", "2"],
    ]


@pytest.mark.parametrize(
    "text", ["-1", "+", "-", "+1", "--", "-1.5e-3", "-1,5", "-5%", "A+", "007", 'a,"b"\nc', "猫"]
)
def test_other_text_stays_as_it_is(text):
    assert written({text: [text, "=1"]}) == [[text], [text], ["'=1"]]


@pytest.mark.parametrize("text", ["+ve", "-Kx0", "@u1", "+44 20 7900", "'-1'", "'tis"])
def test_a_label_that_can_do_nothing_is_unchanged_both_ways(text):
    assert written({"id": [text]}) == [["id"], [text]]
    assert read_table(saved(f"id,y\n{text},1\n")).cells["id"].at(0) == text


def test_escapes_are_counted_once_over_all_batches(caplog):
    assert len(written({"=a": ["=1", "x"]}, {"=a": ["=1", None]})) == 5
    assert ["before 3 texts" in each.message for each in caplog.records] == [True]


@pytest.mark.parametrize("path", ["out.csv", "out.parquet", "OUT.XLSX"])
def test_what_is_written_reads_back_exactly(path):
    texts = [*FORMULAS, "007", "1.10", "{=A1}", "http://a.b", "<r>a</r>", "_x0041_", "a\x01b"]
    part = {"=id": texts, "p": np.arange(len(texts)) / 8}
    table = read_table(saved(content(part, part, path=path)))
    assert table.cells["=id"].text.to_list() == 2 * texts
    assert list(map(float, table.cells["p"].text)) == 2 * part["p"].tolist()


def test_a_sheet_is_never_cut_short(monkeypatch):
    monkeypatch.setattr(table_files, "_SHEET_ROWS", 3)
    assert "not fit" in refusal(content, {"a": [1, 2]}, {"a": [3, 4]}, path="a.xlsx")
    assert "not fit" in refusal(content, {"a": ["x" * 2**15]}, path="a.xlsx")


def test_every_kind_of_column():
    columns = {
        "objects": np.array([None, "=a"], dtype=object),
        "texts": np.array(["=a", "b"]),
        "series": pl.Series(["=a", None], dtype=pl.Categorical),
        "floats": np.array([-0.1, np.nan]),
        "mixed": np.array([None, -2.5], dtype=object),
        "flags": np.array([True, False]),
        "blank": [None, None],
    }
    assert written(columns)[1:] == [
        ["", "'=a", "'=a", "-0.1", "", "true", ""],
        ["'=a", "b", "", "", "-2.5", "false", ""],
    ]


def test_no_rows_still_gives_the_header():
    assert written({"a": [], "b": np.array([])}) == [["a", "b"]]


def test_a_taken_name_is_numbered():
    assert distinct_name("row", {"row", "row_2"}) == "row_3"
