"""Every way of saving one table gives the same numbers, or a message that names the cause."""

import csv
import gzip
import io
import sys
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

import voteql
from tests.data.tables import (
    batches,
    kinds,
    notes,
    predict,
    refusal,
    rows_text,
    saved,
    train,
    unanswered,
)
from voteql.data.reading import read_table
from voteql.data.sources import parquet
from voteql.data.sources import text as text_source

CITIES = ["Oslo", "São Paulo", "Washington, DC"]
NAMES = ["size", "city", "day", "count", "y"]


def make_rows(count):
    random = np.random.default_rng(0)
    return [
        [
            round(float(random.uniform(1, 5000)), 2),
            CITIES[row % 3],
            date(2024, 1, 1) + timedelta(int(random.integers(300))),
            int(random.integers(50)),
            ["no", "yes"][row % 2],
        ]
        for row in range(count)
    ]


def expected(rows):
    return [
        [size, CITIES.index(city), datetime(*day.timetuple()[:3], tzinfo=UTC).timestamp(), count]
        for size, city, day, count, _ in rows
    ]


ROWS = make_rows(150)
CLEAN = rows_text([NAMES, *ROWS])
LINES = CLEAN.splitlines(keepends=True)


def with_line(number, text):
    return "".join([*LINES[: number - 1], text + "\n", *LINES[number - 1 :]])


def as_parquet(rows):
    content = io.BytesIO()
    pl.DataFrame(rows, schema=NAMES, orient="row").write_parquet(content)
    return content.getvalue()


def as_workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons": rows_text([NAMES, *ROWS], ";"),
    "tabs": rows_text([NAMES, *ROWS], "\t"),
    "bars": rows_text([NAMES, *ROWS], "|"),
    "decimal commas": rows_text([NAMES, *ROWS], ";").replace(".", ","),
    "sep line": "sep=;\n" + rows_text([NAMES, *ROWS], ";"),
    "byte-order mark": "\ufeff" + CLEAN,
    "mark and quotes": "\ufeff" + rows_text([NAMES, *ROWS], quoting=csv.QUOTE_ALL),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": "".join(LINES[:130]) + "".join(LINES[130:]).replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty last lines": CLEAN + "\n\n",
    "spaces": rows_text([[f" {cell} " for cell in row] for row in [NAMES, *ROWS]]),
    "spaces before quotes": CLEAN.replace(',"', ', "'),
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,,,\n,,,,\n" + CLEAN,
    "export notes": "Exported:,2024-05-01\nBy:,Ana\n\n" + CLEAN,
    "groups over the header": "What,,When,,\n" + CLEAN,
    "empty row": with_line(120, ""),
    "row of spaces": with_line(3, "   "),
    "bare separators": with_line(5, ",,,,") + ",,,,\n,,,,\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty last field in rows": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "footnote": CLEAN + "Source: our survey\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": as_parquet(ROWS),
    "workbook": as_workbook(Data=[NAMES, *ROWS]),
    "workbook with a title": as_workbook(Notes=[["read me"]], Data=[["Sales"], [], NAMES, *ROWS]),
}


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Large files take another way to the same table."""
    if request.param == "large":
        monkeypatch.setattr(text_source, "CHUNK_BYTES", 64)
        monkeypatch.setattr(text_source, "CHUNK_LINES", 20)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_trains_and_predicts_like_the_clean_file(form, any_size):
    schema, dataset = train(FORMS[form])
    assert kinds(schema) == {"size": "number", "city": "category", "day": "date", "count": "number"}
    assert schema.classes == ("no", "yes")
    assert_array_equal(dataset.X, expected(ROWS))
    assert_array_equal(dataset.y, np.arange(150) % 2)
    X = predict(FORMS[form], train(CLEAN)[0])
    blank = np.isnan(X).all(axis=1)
    assert np.flatnonzero(blank).tolist() == ([3, 151, 152] if form == "bare separators" else [])
    assert_array_equal(X[~blank], expected(ROWS))


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (with_line(2, "m2,name,date,units,class"), ["line 2", "units", "delete it"]),
        (with_line(40, ",".join(NAMES)), ["line 40", "a second header"]),
        (CLEAN + "1,Total,,2,\n", ["line 152", "totals row"]),
        (
            CLEAN + f"{sum(row[0] for row in ROWS):.2f},,,{sum(row[3] for row in ROWS)},\n",
            ["line 152", "sums of their columns"],
        ),
        ("".join(LINES[1:]), ["no header row", "line 1", "add a first line"]),
        (CLEAN.replace("count", "size"), ["`size` is repeated", "columns 1 and 4"]),
        (with_line(3, "1,Oslo,2024-01-01,2,no,7"), ["line 3", "6 fields", "quotes"]),
        (with_line(140, "1,Oslo,2024-01-01,2,no,7"), ["line 140", "6 fields"]),
        (with_line(140, '1,"Oslo,2024-01-01,2,no'), ["line 140", "not closed"]),
        (with_line(140, "inf,Oslo,2024-01-01,2,no"), ["line 140", "infinite", "`size`"]),
        (with_line(4, "1e999,Oslo,2024-01-01,2,no"), ["line 4", "infinite"]),
        (LINES[0], ["no data rows"]),
        ("", ["is empty"]),
        (CLEAN.replace("yes", "no"), ["only one class", "`no`"]),
        (CLEAN.encode("cp1252"), ["line 3", "--encoding"]),
        (CLEAN.encode() + b"1,Z\xfcrich,2024-01-01,2,no\n", ["line 152", "--encoding"]),
        (CLEAN.encode("utf-16"), ["--encoding utf-16"]),
        (CLEAN.encode("utf-16-le"), ["--encoding utf-16"]),
        (FORMS["gzip"][:200], ["damaged or incomplete gzip"]),
        (FORMS["parquet"][:200], ["damaged or incomplete Parquet"]),
        (FORMS["workbook"][:200], ["not a workbook that can be opened"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_faulty_file_is_refused_with_its_cause(content, parts, any_size):
    message = refusal(train, content)
    assert [part for part in parts if part not in message] == [], message


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    assert "no such file" in refusal(read_table, tmp_path / "absent.csv")
    assert "is a directory" in refusal(read_table, tmp_path)


@pytest.mark.parametrize("form", ["clean", "gzip", "parquet", "workbook"])
def test_standard_input(form, monkeypatch):
    content = saved(FORMS[form]).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_array_equal(train(read_table("-"))[1].X, expected(ROWS))


@pytest.mark.parametrize("form", ["clean", "parquet"])
def test_a_path_is_never_a_pattern(form, tmp_path, any_size):
    path = saved(FORMS[form]).rename(tmp_path / "sales [2024] 销售*.csv")
    assert_array_equal(train(path)[1].X, expected(ROWS))


@pytest.mark.parametrize("name", ["x^2", "PAR1", "^s.*$", "*", "two\nlines"])
def test_a_name_is_only_a_name(name, any_size):
    schema, dataset = train(rows_text([[name, *NAMES[1:]], *ROWS]))
    assert schema.columns[0].name == name.replace("\n", " ")
    assert_array_equal(dataset.X, expected(ROWS))


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8"])
def test_other_encodings_and_scripts(encoding):
    content = "年龄,结果\n31,是\n45,否\n27,是\n".encode(encoding)
    schema, dataset = train(content, target="结果", encoding=encoding)
    assert [schema.classes[label] for label in dataset.y] == ["是", "否", "是"]
    assert kinds(schema) == {"年龄": "number"}


def test_a_wrong_or_unknown_encoding_is_named():
    assert "is not ascii text" in refusal(train, CLEAN, encoding="ascii")
    assert "`klingon` is not a text encoding" in refusal(train, CLEAN, encoding="klingon")


def test_sheets_are_picked_by_name_or_number():
    content = as_workbook(Old=[NAMES, *ROWS[:10]], New=[NAMES, *ROWS])
    assert "read the sheet `Old`" in notes(train(content)[1])
    assert [len(train(content, sheet=sheet)[1]) for sheet in ("new", "2", 1)] == [150, 150, 10]
    assert "`Old`, `New`" in refusal(train, content, sheet="Other")
    assert "no sheets" in refusal(train, CLEAN, sheet="New")


def test_a_workbook_keeps_every_digit():
    values = [1.234, 1e-12, 0.1 + 0.2, 123456.789012345]
    content = as_workbook(Data=[["x", "y"], *zip(values, "abab", strict=True)])
    assert train(content)[1].X[:, 0] == pytest.approx(values, rel=1e-15)


def test_what_is_skipped_or_padded_is_noted(any_size):
    assert "`Sales report`" in notes(train(FORMS["title"])[1])
    assert "`Source: our survey` on line 152" in notes(train(FORMS["footnote"])[1])
    short = notes(train(with_line(130, "1,Oslo,2024-01-01"))[1])
    assert "fewer fields than the header, starting on line 130" in short


def test_lines_are_counted_through_titles_gaps_and_quoted_breaks(any_size):
    text = 'Title\n\nx,note,y\n1,"two\nlines",a\n\n2,one,b\ninf,one,a\n'
    assert "line 8" in refusal(train, text)


def test_a_stray_quote_inside_a_value_loses_no_row():
    schema, dataset = train('x,part,y\n1,5" nail,a\n5,bolt,b\n3,5" nail,a\n9,bolt,b\n')
    assert len(dataset) == 4
    assert schema.columns[1].levels == ('5" nail', "bolt")


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021"])
def test_counting_numbers_can_be_names(header):
    assert read_table(saved(f"{header}\n5,7,1\n6,2,0\n")).names == tuple(header.split(","))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("a,b,c,y", "a,b,a,b\nb,b,c,b\na,c,c,c\nb,a,a,a\n"),
        ("city,2020,y", "Oslo,5,a\nRome,3,b\n" * 10),
        ("x,,,y", "1,3,5,a\n2,9,1,b\n7,4,2,a\n"),
    ],
)
def test_an_odd_header_is_told_from_data(header, rows):
    table = read_table(saved(f"{header}\n{rows}"))
    assert (table.names[-1], len(table)) == ("y", rows.count("\n"))
    assert "no header row" in refusal(read_table, saved(rows))


def test_units_are_noticed_with_only_one_number_column():
    assert "line 2" in refusal(train, "x,y\ncm,type\n1,a\n5,b\n3,a\n8,b\n")
    assert len(train("x,y\noops,a\n1,a\n5,b\n3,a\n8,b\n")[1]) == 5


def test_a_value_first_seen_at_row_100_000():
    lines = [f"{row % 97},{row % 89},k{row % 3},{row % 2}\n" for row in range(99_999)]
    schema, dataset = train("".join(["a,b,c,y\n", *lines, "2.5,oops,new,1\n"]))
    assert kinds(schema) == {"a": "number", "b": "number", "c": "category"}
    assert_array_equal(dataset.X[-2:], [[99_998 % 97, 99_998 % 89, 2], [2.5, np.nan, 3]])
    assert "`oops` on line 100001" in notes(dataset)


def test_rows_much_shorter_than_the_first_ones_all_fit():
    values = [10**14 + row for row in range(100)] + [row % 7 for row in range(5_000)]
    text = "x,y\n" + "".join(f"{value},{'ab'[row % 2]}\n" for row, value in enumerate(values))
    assert train(text)[1].X[:, 0].tolist() == values


@pytest.mark.parametrize("form", ["csv", "line breaks", "parquet"])
def test_batches_add_up_to_the_whole(form, monkeypatch):
    monkeypatch.setattr(text_source, "CHUNK_BYTES", 64)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 64)
    rows = make_rows(3_500)
    text = rows_text([NAMES, *rows])
    content = {"csv": text, "line breaks": text.replace(", DC", ",\nDC")}.get(form)
    parts = batches(content or as_parquet(rows), train(CLEAN)[0])
    assert len(parts) > 2
    assert_array_equal(np.vstack([part.X for part in parts]), expected(rows))
    assert_array_equal(np.concatenate([part.row_numbers for part in parts]), np.arange(1, 3_501))


def test_a_later_batch_names_its_own_lines(monkeypatch):
    monkeypatch.setattr(text_source, "CHUNK_BYTES", 64)
    text, schema = rows_text([NAMES, *make_rows(3_000)]).encode(), train(CLEAN)[0]
    assert "line 3002" in unanswered(text + b"inf,Oslo,2024-01-01,2,no\n", schema)
    assert "line 3002" in refusal(predict, text + b"1,Z\xfcrich,2024-01-01,2,no\n", schema)


def test_a_survey_with_a_second_header_that_is_blank_over_its_numbers_is_refused():
    answers = [[1000 + 7 * row, "AB"[row % 2], "xy"[row % 3 > 0]] for row in range(30)]
    head = [["respondent", "q", "y"], ["", "Response", "Open-Ended Response"]]
    assert "a second header" in refusal(train, rows_text(head + answers))
    assert len(train(rows_text([head[0], ["", "A", "x"], *answers]))[1]) == 31


def test_signed_numbers_that_add_up_to_the_last_one_are_no_totals(tmp_path):
    path = tmp_path / "moves.csv"
    path.write_text("move,kind,y\n1,a,up\n-1,b,down\n1,a,up\n-1,b,down\n1,a,up\n1,,up\n")
    assert len(voteql.fit("lr", path).predict(path)) == 6


def test_one_chance_sum_in_a_row_with_most_of_its_texts_is_no_total(tmp_path):
    path = tmp_path / "moves.csv"
    path.write_text("move,kind,side,y\n1,a,l,up\n1,b,r,down\n1,a,l,up\n1,b,l,down\n4,,r,up\n")
    assert len(voteql.fit("lr", path).predict(path)) == 5
